//! A training loop for problems that fit in one batch.

use burn::optim::{AdamConfig, GradientsParams};
use burn::prelude::*;

/// The result of [`fit`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fitted<M> {
    /// The module after the last step.
    pub model: M,
    /// `[steps]`: the summed loss before each step.
    pub losses: Tensor<1>,
}

/// Descends the sum of the elements of `loss` by Adam, at a rate that falls evenly from `rate` to zero.
/// The module must be on a device with autodiff, and nothing is read back.
///
/// A tensor that `loss` carries from one step to the next, such as a running mean or a simulation's
/// state, must be [detached](Tensor::detach). Otherwise its graph grows with every step.
///
/// # Panics
/// If `steps` is 0.
///
/// ```
/// use burn::module::Param;
/// use burn::prelude::*;
///
/// let start = Param::from_tensor(Tensor::<1>::zeros([1], &Device::flex().autodiff()));
/// let fitted = burn_geometry_layers::fit(start, 100, 0.2, |x| (x.val() - 3.0).square());
/// assert!((fitted.model.val().into_scalar::<f32>() - 3.0).abs() < 0.05);
/// ```
#[track_caller]
pub fn fit<M: Module>(
    mut model: M,
    steps: usize,
    rate: f64,
    mut loss: impl FnMut(&M) -> Tensor<1>,
) -> Fitted<M> {
    assert!(steps > 0, "fit: `steps` must be at least 1, got 0");
    let (mut optimiser, mut losses) = (AdamConfig::new().with_epsilon(1e-10).init(), Vec::new());
    for step in 0..steps {
        let loss = loss(&model).sum();
        let gradients = GradientsParams::from_grads(loss.backward(), &model);
        model = optimiser.step(rate * (1.0 - step as f64 / steps as f64), model, gradients);
        losses.push(loss.without_autodiff());
    }
    Fitted { model, losses: Tensor::cat(losses, 0) }
}

//! Training one module on several devices, local or remote.

use burn::module::{ModuleVisitor, Param};
use burn::optim::{GradientsParams, MultiGradientsParams};
use burn::prelude::*;

use crate::Error;
use crate::device::fetch;

/// Differentiates the sum of one loss from each of `devices` by the parameters of `module`.
///
/// `loss` is given each device's number and a copy of the module on it, with autodiff. For a mean
/// over the whole batch, it must weigh its result by that device's share. All devices are set to
/// work before any is waited for. The gradients come back to the module's device, where the
/// optimiser's `step_multi` adds them up.
///
/// # Errors
/// If a remote device fails or its server is lost.
///
/// ```
/// use burn::module::Param;
/// use burn::optim::SgdConfig;
/// use burn::prelude::*;
/// use burn_geometry_models::parallel;
///
/// let (devices, targets) = ([Device::flex(), Device::flex()], [1.0, 5.0]);
/// let guess = Param::from_tensor(Tensor::<1>::zeros([1], &devices[0].clone().autodiff()));
/// let gradients = parallel::gradients(&guess, &devices, |number, guess| {
///     (guess.val() - targets[number]).square() / 2.0
/// })?;
/// let guess = SgdConfig::new().init().step_multi(0.5, guess, gradients);
/// assert_eq!(guess.val().into_scalar::<f32>(), 3.0);
/// # Ok::<(), burn_geometry_models::Error>(())
/// ```
pub fn gradients<M: Module>(
    module: &M,
    devices: &[Device],
    mut loss: impl FnMut(usize, &M) -> Tensor<1>,
) -> Result<MultiGradientsParams, Error> {
    let Some(home) = module.devices().pop().map(Device::without_autodiff) else {
        return Ok(MultiGradientsParams::default());
    };
    let differentiate = |(number, device): (usize, &Device)| {
        let copy = module.clone().fork(&device.clone().autodiff());
        let gradients = GradientsParams::from_grads(loss(number, &copy).backward(), &copy);
        if *device != home {
            // A failure here fails the next read too, which reports it.
            drop(device.flush());
        }
        gradients
    };
    let queued: Vec<_> = devices.iter().enumerate().map(differentiate).collect();
    let bring_home = |gradients| {
        let mut courier = Courier { home: &home, gradients, outcome: Ok(()) };
        module.visit(&mut courier);
        courier.outcome.map(|()| (courier.gradients, home.clone()))
    };
    Ok(MultiGradientsParams {
        grads: queued.into_iter().map(bring_home).collect::<Result<_, _>>()?,
    })
}

/// `GradientsParams::to_device`, but with an error where that panics.
struct Courier<'a> {
    home: &'a Device,
    gradients: GradientsParams,
    outcome: Result<(), Error>,
}

impl ModuleVisitor for Courier<'_> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        if let (Ok(()), Some(gradient)) = (&self.outcome, self.gradients.remove::<D>(param.id)) {
            self.outcome =
                fetch(gradient, self.home).map(|moved| self.gradients.register(param.id, moved));
        }
    }
}

use burn::prelude::*;
use burn::tensor::activation::relu;

/// The mean of `(|g| - 1)²` over a field's `gradients`, whose last axis holds their components. It is
/// zero for a true distance field. Its own gradient is finite where `g` is zero.
///
/// ```
/// use burn::prelude::*;
///
/// let gradients = Tensor::<2>::from_floats([[3.0, 4.0], [0.0, 1.0]], &Device::flex());
/// assert_eq!(burn_geometry_models::layers::eikonal_loss(gradients).into_scalar::<f32>(), 8.0);
/// ```
pub fn eikonal_loss<const D: usize>(gradients: Tensor<D>) -> Tensor<1> {
    ((gradients.square().sum_dim(D - 1) + 1e-12).sqrt() - 1.0).square().mean()
}

/// The mean squared amount by which signed `distances`, positive in free space, fall short of
/// `margin`. A NaN distance, such as padding, counts as clear and gets no gradient. So does that of a
/// prediction that has diverged, which [`clearance_loss_masked`] tells apart.
///
/// ```
/// use burn::prelude::*;
///
/// let distances = Tensor::<1>::from_floats([-1.0, 5.0], &Device::flex());
/// assert_eq!(burn_geometry_models::layers::clearance_loss(distances, 1.0).into_scalar::<f32>(), 2.0);
/// ```
pub fn clearance_loss<const D: usize>(distances: Tensor<D>, margin: f64) -> Tensor<1> {
    let distances = distances.clone().mask_fill(distances.is_nan(), margin);
    relu(margin - distances).square().mean()
}

/// Like [`clearance_loss`], but the mean is over the `distances` where `mask`, of the same shape, is
/// set. The others reach neither the result, `[1]`, nor a gradient.
///
/// A NaN among the counted distances gives NaN, and a mask that counts none gives +inf. Both have
/// gradient zero.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry_models::layers::clearance_loss_masked;
///
/// # let device = Device::flex();
/// let distances = Tensor::<1>::from_floats([-1.0, 5.0, f32::NAN], &device);
/// let loss = |mask: [bool; 3]| {
///     clearance_loss_masked(distances.clone(), Tensor::from_bool(mask, &device), 1.0).into_scalar::<f32>()
/// };
/// assert_eq!(loss([true, true, false]), 2.0);
/// assert!(loss([true, true, true]).is_nan());
/// ```
#[track_caller]
pub fn clearance_loss_masked<const D: usize>(
    distances: Tensor<D>,
    mask: Tensor<D, Bool>,
    margin: f64,
) -> Tensor<1> {
    let (expected, got, dtype) = (distances.dims(), mask.dims(), distances.dtype());
    assert!(
        got == expected,
        "clearance_loss_masked: `mask` must have shape {expected:?}, got {got:?}"
    );
    if expected.contains(&0) {
        return distances.sum() + f32::INFINITY;
    }
    let is_nan = distances.clone().is_nan().bool_and(mask.clone()).any();
    let is_skipped = mask.clone().bool_not().bool_or(is_nan.clone().expand(expected));
    let shortfalls = relu(margin - distances.mask_fill(is_skipped, f32::INFINITY));
    // A ratio of means, since a sum or a count may overflow f16.
    let share = mask.clone().float().mean().cast(dtype);
    let is_empty = mask.any().bool_not();
    (shortfalls.square().mean() / share.mask_fill(is_empty.clone(), 1.0))
        .mask_fill(is_empty, f32::INFINITY)
        .mask_fill(is_nan, f32::NAN)
}

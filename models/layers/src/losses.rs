use burn::prelude::*;
use burn::tensor::activation::relu;

/// The mean of `(|g| - 1)²` over a field's `gradients`, whose last axis holds their components. It is
/// zero for a true distance field. Its own gradient is finite where `g` is zero.
///
/// ```
/// use burn::prelude::*;
///
/// let gradients = Tensor::<2>::from_floats([[3.0, 4.0], [0.0, 1.0]], &Device::flex());
/// assert_eq!(burn_geometry_layers::eikonal_loss(gradients).into_scalar::<f32>(), 8.0);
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
/// assert_eq!(burn_geometry_layers::clearance_loss(distances, 1.0).into_scalar::<f32>(), 2.0);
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
/// use burn_geometry_layers::clearance_loss_masked;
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

/// The mean of `|g - n|²` over a field's `gradients` at points of its surface, `[B, Q, 1, D]`, and the unit
/// `normals` there, `[B, Q, D]`, which point outwards. It is of shape `[1]`, and differentiable by both. A NaN
/// normal is padding and is not counted, so only padding gives 0.
///
/// ```
/// use burn::prelude::*;
///
/// let up = Tensor::<3>::from_floats([[[0.0, 1.0]]], &Device::flex());
/// let loss = burn_geometry_layers::normal_loss(-up.clone().unsqueeze_dim(2), up);
/// assert_eq!(loss.into_scalar::<f32>(), 4.0);
/// ```
#[track_caller]
pub fn normal_loss(gradients: Tensor<4>, normals: Tensor<3>) -> Tensor<1> {
    let (normals, got) = (normals.unsqueeze_dim::<4>(2), gradients.dims());
    let expected = normals.dims();
    assert!(got == expected, "normal_loss: `gradients` must have shape {expected:?}, got {got:?}");
    let is_padding = normals.clone().is_nan().any_dim(3);
    let share = is_padding.clone().bool_not().float().mean().cast(normals.dtype()).clamp_min(1e-9);
    (gradients - normals).mask_fill(is_padding.expand(got), 0.0).square().sum_dim(3).mean() / share
}

/// The mean squared second derivatives of a `field`, `[B, C, *spatial]`, summed over all pairs of axes,
/// as `[1]`. It is zero for an affine field. `spacings` are those of its samples along each spatial axis.
///
/// It is differentiable by the field. A derivative along an axis with too few samples for it counts as zero.
///
/// # Panics
/// Unless there is one positive spacing for each spatial axis.
///
/// ```
/// use burn::prelude::*;
///
/// let parabola = Tensor::<3>::from_floats([[[0.0, 4.0, 16.0, 36.0]]], &Device::flex());
/// assert_eq!(burn_geometry_layers::bending_energy(parabola, &[2.0]).into_scalar::<f32>(), 4.0);
/// ```
#[track_caller]
pub fn bending_energy<const D: usize>(field: Tensor<D>, spacings: &[f64]) -> Tensor<1> {
    assert!(
        spacings.len() + 2 == D && spacings.iter().all(|&spacing| spacing > 0.0),
        "bending_energy: `spacings` must be one positive number for each spatial axis, got {spacings:?}"
    );
    let dims = field.dims();
    let difference = |tensor: Tensor<D>, axis: usize| {
        let len = tensor.dims()[axis] - 1;
        tensor.clone().narrow(axis, 1, len) - tensor.narrow(axis, 0, len)
    };
    let pairs = (2..D).flat_map(|a| (a..D).map(move |b| (a, b)));
    let terms =
        pairs.filter(|&(a, b)| dims[a].min(dims[b]) > 1 + usize::from(a == b)).map(|(a, b)| {
            let weight =
                if a == b { 1.0 } else { 2.0 } / (spacings[a - 2] * spacings[b - 2]).powi(2);
            difference(difference(field.clone(), a), b).square().mean() * weight
        });
    terms.reduce(|sum, term| sum + term).unwrap_or_else(|| field.clone().sum() * 0.0)
}

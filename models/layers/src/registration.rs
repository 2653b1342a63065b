//! What image registration needs besides a deformation. Displacements are in voxels, `[B, rank, *spatial]`,
//! as [`warp`](ndimage::warp) takes them.

use burn::prelude::*;
use burn::tensor::module::avg_pool2d;
use burn::tensor::ops::AvgPoolOptions;
use burn_geometry::ndimage::{self, Mode, SplineOptions};

/// A window whose variance is this share of the square of its image's mean deviation is half flat. Unlike
/// the image's variance, that is not swayed by a few bright voxels.
const FLAT: f64 = 1e-3;
/// More would scale an f32 velocity below its rounding.
pub(super) const MOST_SQUARINGS: usize = 24;

/// One minus the mean squared local normalised cross-correlation of two batches of images, `[B, C, *spatial]`,
/// as `[B]`. It is near 0 where one image is, within each window, a linear function of the other. So it ignores
/// changes of contrast and brightness that are slow beside a window.
///
/// `window` is the odd number of voxels along each spatial axis, and is cut at the border. Either batch may be 1.
/// The loss is differentiable by both. A NaN spoils its own row.
///
/// A window is flat, and counts as uncorrelated, if it varies by under 3% of its image's mean deviation. So the least
/// loss is about the share of the image that is flat. Clamp intensities to the range that matters, as for CT.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry_layers::{correlation_loss, shapes};
///
/// let image = shapes::checks(32, &Device::flex());
/// let loss = correlation_loss(image.clone(), 900.0 - image * 500.0, &[9, 9]);
/// assert!(loss.into_scalar::<f32>() < 0.01);
/// ```
#[track_caller]
pub fn correlation_loss<const D: usize>(a: Tensor<D>, b: Tensor<D>, window: &[usize]) -> Tensor<1> {
    let (own, other) = (a.dims(), b.dims());
    assert!(
        own[1..] == other[1..]
            && (own[0] == other[0] || own[0].min(other[0]) == 1)
            && !own.contains(&0),
        "correlation_loss: `a` and `b` must have one shape with no empty axis, got {own:?} and {other:?}"
    );
    assert!(
        window.len() + 2 == D && window.iter().all(|size| size % 2 == 1),
        "correlation_loss: `window` must be one odd size for each spatial axis, got {window:?}"
    );
    let [a, b] = [a, b].map(standardised);
    let local = |image: Tensor<D>| {
        (2..D).fold(image, |image, axis| running_mean(image, axis, window[axis - 2]))
    };
    let (mean_a, mean_b) = (local(a.clone()), local(b.clone()));
    let covariance = local(a.clone() * b.clone()) - mean_a.clone() * mean_b.clone();
    let variance = |image: Tensor<D>, mean: Tensor<D>| {
        let deviation = (2..D).fold(image.clone().abs(), Tensor::mean_dim);
        (local(image.square()) - mean.square()).clamp_min(0.0) + (deviation.square() + 1e-6) * FLAT
    };
    let squares =
        (covariance.square() / (variance(a, mean_a) * variance(b, mean_b))).clamp_max(1.0);
    1.0 - squares.flatten::<2>(1, D - 1).mean_dim(1).squeeze_dim(1)
}

/// With mean 0 and mean deviation 1 in each channel, so that local variances keep their digits. The loss does
/// not depend on the scale, which therefore needs no gradient.
fn standardised<const D: usize>(images: Tensor<D>) -> Tensor<D> {
    let (dims, values) = (images.dims(), images.flatten::<3>(2, D - 1));
    // The mean of a constant image would be off by its rounding.
    let values = values.clone() - values.detach().narrow(2, 0, 1);
    let centred = values.clone() - values.mean_dim(2);
    (centred.clone() / (centred.detach().abs().mean_dim(2) + 1e-10)).reshape(dims)
}

fn running_mean<const D: usize>(images: Tensor<D>, axis: usize, size: usize) -> Tensor<D> {
    let dims = images.dims();
    let [before, after]: [usize; 2] =
        [&dims[..axis], &dims[axis + 1..]].map(|sizes| sizes.iter().product());
    let size = size.min(2 * dims[axis] - 1);
    let options = AvgPoolOptions::new([size, 1])
        .with_stride([1, 1])
        .with_padding([size / 2, 0])
        .with_count_include_pad(false);
    avg_pool2d(images.reshape([before, 1, dims[axis], after]), options).reshape(dims)
}

/// The determinant of the Jacobian of `x + displacements(x)`, as `[B, 1, *spatial]`: how much each voxel
/// grows. The map folds where it is not positive. It is the same whatever the sizes of the voxels.
///
/// `displacements` are in voxels, `[B, rank, *spatial]`. Derivatives are central differences, and
/// one-sided at the border. The result is differentiable.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry_layers::{jacobian_determinant, shapes};
///
/// let growth = jacobian_determinant(shapes::swirl(32, 2.0, &Device::flex()));
/// assert!(growth.min().into_scalar::<f32>() > 0.0);
/// ```
#[track_caller]
pub fn jacobian_determinant<const D: usize>(displacements: Tensor<D>) -> Tensor<D> {
    check_field("jacobian_determinant", "displacements", &displacements);
    let column = |axis: usize| {
        let slopes = slopes(displacements.clone(), axis + 2);
        (0..D - 2).map(|own| slopes.clone().narrow(1, own, 1) + f64::from(own == axis)).collect()
    };
    determinant((0..D - 2).map(column).collect())
}

#[track_caller]
fn check_field<const D: usize>(op: &str, argument: &str, field: &Tensor<D>) {
    let dims = field.dims();
    assert!(
        D > 2 && dims[1] + 2 == D && !dims.contains(&0),
        "{op}: `{argument}` must have shape [B, rank, *spatial] with no empty axis, got {dims:?}"
    );
}

fn slopes<const D: usize>(field: Tensor<D>, axis: usize) -> Tensor<D> {
    let len = field.dims()[axis] - 1;
    if len == 0 {
        return field.zeros_like();
    }
    let steps = field.clone().narrow(axis, 1, len) - field.narrow(axis, 0, len);
    let [first, last] = [0, len - 1].map(|place| steps.clone().narrow(axis, place, 1));
    (Tensor::cat(vec![first, steps.clone()], axis) + Tensor::cat(vec![steps, last], axis)) / 2.0
}

/// By Laplace's expansion along the last row.
fn determinant<const D: usize>(mut rows: Vec<Vec<Tensor<D>>>) -> Tensor<D> {
    let last = rows.pop().expect("there is an axis");
    let terms = last.into_iter().enumerate().map(|(column, entry)| {
        if rows.is_empty() {
            return entry;
        }
        let minor = rows.iter().map(|row| [&row[..column], &row[column + 1..]].concat());
        entry
            * determinant(minor.collect())
            * if (rows.len() + column).is_multiple_of(2) { 1.0 } else { -1.0 }
    });
    terms.reduce(|sum, term| sum + term).expect("there is an axis")
}

/// The displacements after flowing along a steady `velocity` for unit time, by scaling and squaring (Arsigny
/// and others, 2006). Both are in voxels, `[B, rank, *spatial]`. The map of a field that is smooth beside its voxels does not fold, and
/// that of `-velocity` is its inverse.
///
/// The flow takes `2^squarings` steps, each of which should be under half a voxel; 7 is usual, and 24 the
/// most. Beyond the border the field goes on as it is there. The result is differentiable.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry_layers::integrate_velocity;
///
/// let drift = Tensor::<4>::full([1, 2, 8, 8], 3.0, &Device::flex());
/// assert!((integrate_velocity(drift, 7) - 3.0).abs().max().into_scalar::<f32>() < 1e-5);
/// ```
#[track_caller]
pub fn integrate_velocity<const D: usize>(velocity: Tensor<D>, squarings: usize) -> Tensor<D> {
    check_field("integrate_velocity", "velocity", &velocity);
    assert!(
        squarings <= MOST_SQUARINGS,
        "integrate_velocity: `squarings` must not exceed {MOST_SQUARINGS}, got {squarings}"
    );
    let options = SplineOptions::default().with_order(1).with_mode(Mode::Nearest);
    (0..squarings).fold(velocity / f64::from(1 << squarings), |step, _| {
        ndimage::warp(step.clone(), step.clone(), &options) + step
    })
}

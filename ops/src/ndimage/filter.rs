use burn::tensor::kind::Numeric;
use burn::tensor::{DType, Device, Tensor};
use burn_geometry_kernels::ndimage::{
    Filter, FilterInputs, FilterOutputs, HIGHEST_ORDER, LONGEST_AXIS, MOST_AXES, Pad,
};

use super::FilterOptions;
use crate::backend::{Arg, Launch, Want};
use crate::check::require;

/// The coefficients of the splines through the images `input`, `[B, C, *spatial]`, in the same
/// shape. They are f64 where [sums are](super#conventions), and f32 otherwise.
///
/// It is differentiable by a float input. To sample one spline often, [`Spline`](super::Spline)
/// does this for you, with the margins that some modes need.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage;
///
/// # let device = Device::flex();
/// let samples = Tensor::<3>::from_floats([[[2.0, 4.0, 2.0]]], &device);
/// let coefficients = ndimage::spline_filter(samples, &Default::default());
/// let expected = Tensor::from_floats([[[0.0, 6.0, 0.0]]], &device);
/// assert!(coefficients.all_close(expected, None, Some(1e-5)));
/// ```
#[track_caller]
pub fn spline_filter<const D: usize, K: Numeric>(
    input: Tensor<D, K>,
    options: &FilterOptions,
) -> Tensor<D> {
    const OP: &str = "ndimage::spline_filter";
    check_images(OP, &input.dims(), options.order);
    along(OP, input, (0..D - 2).collect(), options)
}

/// Like [`spline_filter`], along spatial axis `axis` alone. A negative one counts from the last.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage;
///
/// # let device = Device::flex();
/// let samples = Tensor::<4>::from_floats([[[[2.0, 4.0, 2.0], [1.0, 1.0, 1.0]]]], &device);
/// let coefficients = ndimage::spline_filter1d(samples, -1, &Default::default());
/// let expected = Tensor::from_floats([[[[0.0, 6.0, 0.0], [1.0, 1.0, 1.0]]]], &device);
/// assert!(coefficients.all_close(expected, None, Some(1e-5)));
/// ```
#[track_caller]
pub fn spline_filter1d<const D: usize, K: Numeric>(
    input: Tensor<D, K>,
    axis: isize,
    options: &FilterOptions,
) -> Tensor<D> {
    const OP: &str = "ndimage::spline_filter1d";
    check_images(OP, &input.dims(), options.order);
    along(OP, input, vec![spatial_axis(OP, "axis", axis, D - 2)], options)
}

#[track_caller]
fn along<const D: usize, K: Numeric>(
    op: &'static str,
    input: Tensor<D, K>,
    axes: Vec<usize>,
    options: &FilterOptions,
) -> Tensor<D> {
    let (dtype, float) = (input.dtype(), precision(input.dtype(), &input.device()));
    let images = Arg::from(input);
    match options.order.into() {
        0 | 1 if dtype.is_float() => images.tensor::<D, burn::tensor::Float>().cast(float),
        0 | 1 => {
            images.tensor::<D, burn::tensor::Int>().cast(burn::tensor::FloatDType::from(float))
        }
        order => {
            let mode = options.mode.for_kernels();
            prefilter(op, images, Filter { order, mode, pad: Pad::None, fill: 0.0, axes }, float)
                .tensor()
        }
    }
}

/// Runs `filter` on images that have been checked, giving coefficients of type `float`.
#[track_caller]
pub(super) fn prefilter(op: &'static str, images: Arg, filter: Filter, float: DType) -> Arg {
    let inputs = FilterInputs { input: images, ..Default::default() };
    prefilter_over(op, inputs, filter, float, Arg::default())
}

/// The same for the active images alone, whose coefficients replace those in `previous`.
#[track_caller]
pub(crate) fn prefilter_over(
    op: &'static str,
    inputs: FilterInputs<Arg>,
    filter: Filter,
    float: DType,
    previous: Arg,
) -> Arg {
    let mut shape = inputs.input.shape();
    filter.axes.iter().for_each(|axis| shape[2 + axis] += 2 * filter.pad.margin());
    let outputs = FilterOutputs { coefficients: Want::new(shape, float).over(previous) };
    let launch = Launch { name: op, device: inputs.input.device(), float };
    launch.run(filter, inputs, outputs).coefficients
}

/// The type in which sums over an image of `dtype` are taken.
pub(super) fn precision(dtype: DType, device: &Device) -> DType {
    let is_wide_integer = !dtype.is_float() && dtype.size() > 2;
    let is_double = dtype == DType::F64 || is_wide_integer && device.supports_dtype(DType::F64);
    if is_double { DType::F64 } else { DType::F32 }
}

#[track_caller]
pub(super) fn check_images(op: &str, dims: &[usize], order: u8) {
    check_spatial(op, "input", dims, dims.get(2..).unwrap_or_default());
    require!(op, "order", usize::from(order) <= HIGHEST_ORDER, "be 0 to {HIGHEST_ORDER}", order);
}

/// Checks the `spatial` axes of an argument with the shape `dims`.
#[track_caller]
pub(super) fn check_spatial(op: &str, argument: &str, dims: &[usize], spatial: &[usize]) {
    let has_rank = (1..=MOST_AXES).contains(&spatial.len());
    require!(op, argument, has_rank, "have 1 to {MOST_AXES} spatial axes after two others", dims);
    let is_short = spatial.iter().all(|&size| size <= LONGEST_AXIS);
    require!(op, argument, is_short, "have at most {LONGEST_AXIS} samples on an axis", dims);
}

/// One of `rank` spatial axes, counted from the last if negative.
#[track_caller]
pub(super) fn spatial_axis(op: &str, argument: &str, axis: isize, rank: usize) -> usize {
    let exists = (-(rank as isize)..rank as isize).contains(&axis);
    require!(op, argument, exists, "be among the {rank} spatial axes", axis);
    axis.rem_euclid(rank as isize) as usize
}

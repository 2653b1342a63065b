use burn::tensor::Tensor;
use burn_geometry_kernels::curve::{self as kernel, FramesInputs, FramesOutputs};

use super::Curves;
use crate::backend::{Arg, Launch, Want};
use crate::options::options;
use crate::{Padding, check};

options! {
    /// The options of [`frames`] and [`offset`].
    FrameOptions {
        /// What fills the slots beyond a row's count.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// The result of [`frames`]. Its mask is [`Curves::mask`].
///
/// In 3-D, z is up: normals are level, and headings and curvatures are those seen from above.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frames {
    /// `[B, N, D]`: the unit vector from each point's predecessor to its successor.
    pub tangents: Tensor<3>,
    /// `[B, N, D]`: the unit vector to the left of the tangent.
    pub normals: Tensor<3>,
    /// `[B, N]`: the tangent's angle from the x axis, in `(-pi, pi]`.
    pub headings: Tensor<2>,
    /// `[B, N]`: the curvature of the circle through each point and its neighbours, positive in a
    /// left turn.
    pub curvatures: Tensor<2>,
}

/// The tangent, normal, heading and signed curvature at each point.
///
/// All are differentiable by the points. A point's neighbours are the nearest that differ from it,
/// so repeating a point changes nothing. An open curve's end has the direction of its segment and
/// the curvature of its neighbour. A quantity that is undefined, as where a curve turns straight
/// back or is one point, is zero. Next to a non-finite point it is padding.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves};
///
/// # let device = Device::flex();
/// let on_circle = [[[2.0, 0.0], [0.0, 2.0], [-2.0, 0.0], [0.0, -2.0]]];
/// let curves = Curves::closed(Tensor::from_floats(on_circle, &device));
/// let curvatures = curve::frames(&curves, &Default::default()).curvatures;
/// assert!((curvatures - 0.5).abs().max().into_scalar::<f32>() < 1e-6);
/// ```
#[track_caller]
pub fn frames(curves: &Curves, options: &FrameOptions) -> Frames {
    let launch = Launch::like("curve::frames", &curves.points);
    let [rows, capacity, dimensions] = curves.points.dims();
    let wanted = FramesOutputs {
        tangents: launch.floats([rows, capacity, dimensions]),
        normals: launch.floats([rows, capacity, dimensions]),
        headings: launch.floats([rows, capacity]),
        curvatures: launch.floats([rows, capacity]),
        ..Default::default()
    };
    let results = run(&launch, curves, Arg::default(), options, wanted);
    Frames {
        tangents: results.tangents.tensor(),
        normals: results.normals.tensor(),
        headings: results.headings.tensor(),
        curvatures: results.curvatures.tensor(),
    }
}

/// Moves each point along its [normal](Frames::normals) by its entry of `widths`, `[B, N]`: to the
/// left if positive. The result has the same counts.
///
/// It is differentiable by the points and the widths. A point without a normal stays in place,
/// and one with a non-finite width is padding.
/// Where a width exceeds the radius of a turn the result loops over itself.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves};
///
/// # let device = Device::flex();
/// let centre = Curves::open(Tensor::from_floats([[[0.0, 0.0], [4.0, 0.0]]], &device));
/// let left = curve::offset(&centre, Tensor::from_floats([[1.0, 2.0]], &device), &Default::default());
/// assert_eq!(left.points().into_data(), TensorData::from([[[0.0f32, 1.0], [4.0, 2.0]]]));
/// ```
#[track_caller]
pub fn offset(curves: &Curves, widths: Tensor<2>, options: &FrameOptions) -> Curves {
    let launch = Launch::like("curve::offset", &curves.points);
    let dims = curves.points.dims();
    check::shape(launch.name, "widths", &widths.dims(), &dims[..2]);
    let wanted = FramesOutputs { offsets: launch.floats(dims), ..Default::default() };
    let points = run(&launch, curves, widths.into(), options, wanted).offsets.tensor();
    Curves { points, ..curves.clone() }
}

#[track_caller]
fn run(
    launch: &Launch,
    curves: &Curves,
    widths: Arg,
    options: &FrameOptions,
    wanted: FramesOutputs<Want>,
) -> FramesOutputs<Arg> {
    let op = kernel::Frames { closed: curves.closed, zero_padding: options.padding.is_zero() };
    launch.run(
        op,
        FramesInputs { points: curves.points().into(), counts: curves.counts().into(), widths },
        wanted,
    )
}

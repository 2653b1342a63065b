use burn::tensor::Tensor;
use burn_geometry_kernels::sdf::{Sample, SampleInputs, SampleOutputs};
use serde::{Deserialize, Serialize};

use super::SdfGrid;
use crate::backend::{Arg, Launch, is_tracked};
use crate::options::options;
use crate::{Queries, check};

/// What a grid holds beyond its box.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outside {
    /// The value at the nearest point of the box. The gradient output keeps the edge cell's slope,
    /// whereas autodiff gives the value's true derivative, which is zero along a clamped axis.
    #[default]
    Clamp,
    /// That value plus the distance to the box, up to 1e37. The gradient output is the value's
    /// true derivative, and descending it leads back inside.
    ///
    /// This overestimates a distance, since the way to a surface need not pass the nearest point of
    /// the box. Do not take it for a safe step or clearance: make the grid cover those queries.
    Extend,
}

options! {
    /// The options of [`sample`] and [`sample_with_gradient`].
    SampleOptions {
        /// What the grid holds beyond its box.
        outside, with_outside: Outside = Outside::Clamp;
    }
}

/// The result of [`sample_with_gradient`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GridSamples {
    /// `[B, Q, C]`
    pub values: Tensor<3>,
    /// `[B, Q, C, D]`, by world coordinates. On a plane of a linear grid it is the slope of the cell
    /// above, or at the far edge of the last cell. An axis of one node has no slope.
    pub gradients: Tensor<4>,
}

/// Samples grids, by their [`Interpolation`](super::Interpolation), at `points` of shape
/// `[B, Q, D]`, giving `[B, Q, C]` in the points' dtype.
///
/// It is differentiable by the points and by the grid's values, origin and spacing. A NaN point
/// gives NaN and sends back no gradient, so padded points are safe. An infinite one is outside. A
/// grid of infinite values gives them, with no slope.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::sdf::{self, SdfGrid};
///
/// # let device = Device::flex();
/// let values = Tensor::<4>::from_floats([[[[0.0, 2.0], [4.0, 6.0]]]], &device);
/// let grid = SdfGrid::new(values, Tensor::zeros([1, 2], &device), Tensor::ones([1, 2], &device));
/// let points = Tensor::<3>::from_floats([[[0.5, 0.25]]], &device);
/// assert_eq!(sdf::sample(&grid, points, &Default::default()).into_scalar::<f32>(), 2.0);
/// ```
#[track_caller]
pub fn sample(grid: &SdfGrid, points: impl Into<Queries<3>>, options: &SampleOptions) -> Tensor<3> {
    run("sdf::sample", grid, points.into(), options, false).value.tensor()
}

/// Like [`sample`], and gives the field's spatial gradient from the same launch.
///
/// The gradient has a backward pass of its own, so a loss on it, such as an eikonal loss, trains.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::sdf::{self, SdfGrid};
///
/// # let device = Device::flex();
/// let values = Tensor::<4>::from_floats([[[[0.0, 2.0], [4.0, 6.0]]]], &device);
/// let grid = SdfGrid::new(values, Tensor::zeros([1, 2], &device), Tensor::ones([1, 2], &device));
/// let points = Tensor::<3>::from_floats([[[0.5, 0.25]]], &device);
/// let sampled = sdf::sample_with_gradient(&grid, points, &Default::default());
/// assert_eq!(sampled.gradients.into_data(), TensorData::from([[[[2.0f32, 4.0]]]]));
/// ```
#[track_caller]
pub fn sample_with_gradient(
    grid: &SdfGrid,
    points: impl Into<Queries<3>>,
    options: &SampleOptions,
) -> GridSamples {
    let results = run("sdf::sample_with_gradient", grid, points.into(), options, true);
    GridSamples { values: results.value.tensor(), gradients: results.gradient.tensor() }
}

#[track_caller]
fn run(
    op: &'static str,
    grid: &SdfGrid,
    queries: Queries<3>,
    options: &SampleOptions,
    gradient: bool,
) -> SampleOutputs<Arg> {
    let queries = queries.at_points();
    let launch = Launch::like(op, &queries.values);
    let (shape, [rows, count, dimensions]) = (grid.shape(), queries.values.dims());
    check::coordinates(op, "points", &queries.values, &[grid.dimensions()]);
    queries.check_maps(op, "points", shape[0]);
    let saves = !gradient && shape[1] == 1 && is_tracked(&queries.values);
    launch.run(
        Sample { extend: options.outside == Outside::Extend, cubic: grid.coefficients.is_some() },
        SampleInputs {
            values: grid.coefficients.as_ref().unwrap_or(&grid.values).clone(),
            origin: grid.origin().into(),
            spacing: grid.spacing().into(),
            points: queries.values.into(),
            index: queries.index.into(),
        },
        SampleOutputs {
            value: launch.floats([rows, count, shape[1]]),
            gradient: launch.floats([rows, count, shape[1], dimensions]).only_if(gradient),
            derivative: launch.floats([rows, count, dimensions]).saved().only_if(saves),
        },
    )
}

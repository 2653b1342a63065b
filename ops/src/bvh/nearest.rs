use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::bvh::{self as kernel, NearestInputs, NearestOutputs};

use super::SegmentBvh;
use crate::backend::Want;
use crate::options::options;
use crate::{Padding, Queries};

options! {
    /// The options of [`nearest`].
    NearestOptions {
        /// Whether distances are negative in the interior of [rings](super::Kind::Ring).
        signed, with_signed: bool = false;
        /// Whether to give the nearest points.
        points, with_points: bool = true;
        /// What stands for a nearest point that does not exist.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// The result of [`nearest`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Nearest {
    /// `[B, Q]`: the distance to the nearest segment, which for a polygon is its boundary.
    pub distances: Tensor<2>,
    /// `[B, Q, 2]`: the nearest point on that segment, unless [declined](NearestOptions::points).
    pub points: Option<Tensor<3>>,
    /// `[B, Q]`: that segment's [number](super::Geometries), the lowest in a tie, or -1.
    pub segments: Tensor<2, Int>,
}

impl Nearest {
    /// Which queries found a segment, `[B, Q]`.
    pub fn mask(&self) -> Tensor<2, Bool> {
        self.segments.clone().greater_equal_elem(0)
    }
}

/// Finds the nearest segment to each of `points`, of shape `[B, Q, 2]` and the vertices' dtype.
///
/// Distances and nearest points are differentiable by the queries and by the vertices; a query on
/// a segment has distance 0 and gradient zero. An empty geometry is
/// infinitely far, as is anything beyond 1e19.
/// A non-finite query, or a geometry with a non-finite vertex, gives NaN. Neither has a segment, a
/// nearest point or a gradient.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::bvh::{self, Geometries, Kind, NearestOptions, SegmentBvh};
///
/// # let device = Device::flex();
/// let square = [[[0.0, 0.0], [4.0, 0.0], [4.0, 4.0], [0.0, 4.0]]];
/// let bvh = SegmentBvh::new(&Geometries::new(Tensor::from_floats(square, &device), Kind::Ring));
/// let points = Tensor::<3>::from_floats([[[5.0, 2.0], [3.0, 2.0]]], &device);
/// let found = bvh::nearest(&bvh, points, &NearestOptions::default().with_signed(true));
/// assert_eq!(found.distances.into_data(), TensorData::from([[1.0f32, -1.0]]));
/// ```
#[track_caller]
pub fn nearest(
    bvh: &SegmentBvh,
    points: impl Into<Queries<3>>,
    options: &NearestOptions,
) -> Nearest {
    let launch = bvh.launch("bvh::nearest");
    let queries = bvh.checked(launch.name, "points", points.into(), 2);
    let [rows, count, _] = queries.values.dims();
    let results = launch.run(
        kernel::Nearest {
            forest: bvh.forest(),
            signed: options.signed,
            zero_padding: options.padding.is_zero(),
            grids: None,
        },
        NearestInputs {
            points: queries.values.into(),
            index: queries.index.into(),
            ..bvh.nearest_inputs()
        },
        NearestOutputs {
            distance: launch.floats([rows, count]),
            nearest: launch.floats([rows, count, 2]).only_if(options.points),
            segment: launch.ints([rows, count]),
            hits: Want::new([rows, count, 2], DType::I32).saved(),
        },
    );
    Nearest {
        distances: results.distance.tensor(),
        points: results.nearest.optional(),
        segments: results.segment.tensor(),
    }
}

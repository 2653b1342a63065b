use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::bvh::{Cast, CastInputs, CastOutputs};

use super::SegmentBvh;
use crate::backend::{Arg, Want};
use crate::options::{options, range};
use crate::{Padding, Queries, check};

options! {
    /// The options of [`ray_cast`] and [`lidar`].
    RayOptions {
        /// The farthest distance that is still a hit, or `None` for no limit.
        #[serde(with = "crate::options::range")]
        range, with_range: Option<f64> = None;
        /// Whether to give the normals.
        normals, with_normals: bool = true;
        /// What stands for the normal of a miss.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// What rays hit. `D` is the rank of the distances, and `N` is `D + 1`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hits<const D: usize, const N: usize> {
    /// The length of each ray up to its first hit; +inf on a miss, and NaN for a bad ray.
    pub distances: Tensor<D>,
    /// The [number](super::Geometries) of the segment hit, the lowest in a tie, or -1.
    pub segments: Tensor<D, Int>,
    /// That segment's unit normal, facing the ray, on a last axis of 2, unless
    /// [declined](RayOptions::normals).
    pub normals: Option<Tensor<N>>,
}

impl<const D: usize, const N: usize> Hits<D, N> {
    /// Which rays hit.
    pub fn mask(&self) -> Tensor<D, Bool> {
        self.segments.clone().greater_equal_elem(0)
    }
}

/// Casts rays from `origins` along `directions`, both `[B, Q, 2]`, and gives `[B, Q]` hits.
/// Directions need not have unit length.
///
/// Touching a vertex is a hit, and no ray slips between two segments that share one. An origin on
/// a wall gives 0. A ray along a wall hits its nearer end, with a normal against the ray.
///
/// Distances and normals are differentiable by the origins, directions and vertices; a miss, and a
/// distance of 0, have gradient zero. A non-finite ray or geometry, or a zero direction, gives NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};
///
/// # let device = Device::flex();
/// let wall = Tensor::<3>::from_floats([[[3.0, -1.0], [3.0, 1.0]]], &device);
/// let bvh = SegmentBvh::new(&Geometries::new(wall, Kind::Line));
/// let directions = Tensor::from_floats([[[1.0, 0.0], [0.0, 1.0]]], &device);
/// let hits = bvh::ray_cast(&bvh, directions.zeros_like(), directions, &Default::default());
/// assert_eq!(hits.distances.into_data(), TensorData::from([[3.0, f32::INFINITY]]));
/// ```
#[track_caller]
pub fn ray_cast(
    bvh: &SegmentBvh,
    origins: impl Into<Queries<3>>,
    directions: Tensor<3>,
    options: &RayOptions,
) -> Hits<2, 3> {
    const OP: &str = "bvh::ray_cast";
    let origins = bvh.checked(OP, "origins", origins.into(), 2);
    let dims = origins.values.dims();
    check::shape(OP, "directions", &directions.dims(), &dims);
    check::same_dtype(OP, "directions", directions.dtype(), origins.values.dtype());
    let rays = CastInputs {
        origins: origins.values.into(),
        directions: directions.into(),
        index: origins.index.into(),
        ..Default::default()
    };
    cast(OP, bvh, rays, [dims[0], dims[1]], options)
}

/// Casts a fan of `K` beams from each of `poses`, `[B, Q, 3]` as (x, y, heading), and gives
/// `[B, Q, K]` hits. `angles`, `[K]`, are radians anticlockwise from the heading.
///
/// The rays are never stored. They behave as in [`ray_cast`], with gradients to the poses, the
/// angles and the vertices. A heading or an angle beyond 1e6, or 1e12 in f64, gives NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::bvh::{self, Geometries, Kind, RayOptions, SegmentBvh};
///
/// # let device = Device::flex();
/// let room = [[[0.0, 0.0], [8.0, 0.0], [8.0, 4.0], [0.0, 4.0]]];
/// let bvh = SegmentBvh::new(&Geometries::new(Tensor::from_floats(room, &device), Kind::Loop));
/// let poses = Tensor::<3>::from_floats([[[2.0, 1.0, 0.0]]], &device);
/// let angles = Tensor::from_floats([0.0, std::f32::consts::FRAC_PI_2], &device);
/// let hits = bvh::lidar(&bvh, poses, angles, &RayOptions::default().with_range(5.0));
/// assert_eq!(hits.distances.into_data(), TensorData::from([[[f32::INFINITY, 3.0]]]));
/// ```
#[track_caller]
pub fn lidar(
    bvh: &SegmentBvh,
    poses: impl Into<Queries<3>>,
    angles: Tensor<1>,
    options: &RayOptions,
) -> Hits<3, 4> {
    const OP: &str = "bvh::lidar";
    // The headings are needed too, so they count as a third coordinate.
    let poses = bvh.checked(OP, "poses", Queries { posed: None, ..poses.into() }, 3);
    check::precise(OP, "angles", angles.dtype());
    let ([rows, count, _], [beams]) = (poses.values.dims(), angles.dims());
    let rays = CastInputs {
        poses: poses.values.into(),
        angles: angles.into(),
        index: poses.index.into(),
        ..Default::default()
    };
    cast(OP, bvh, rays, [rows, count, beams], options)
}

#[track_caller]
fn cast<const D: usize, const N: usize>(
    op: &'static str,
    bvh: &SegmentBvh,
    rays: CastInputs<Arg>,
    dims: [usize; D],
    options: &RayOptions,
) -> Hits<D, N> {
    let (launch, range) = (bvh.launch(op), range::checked(op, options.range));
    let [labels, reals, vertices] = bvh.buffers();
    let results = launch.run(
        Cast { forest: bvh.forest(), range, zero_padding: options.padding.is_zero() },
        CastInputs { labels, reals, vertices, ..rays },
        CastOutputs {
            distance: launch.floats(dims),
            segment: launch.ints(dims),
            normal: launch.floats([&dims[..], &[2]].concat()).only_if(options.normals),
            hits: Want::new([dims[0], dims[1..].iter().product(), 2], DType::I32).saved(),
        },
    );
    Hits {
        distances: results.distance.tensor(),
        segments: results.segment.tensor(),
        normals: results.normal.optional(),
    }
}

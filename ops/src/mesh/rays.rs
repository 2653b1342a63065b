use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::mesh::{Cast, CastInputs, CastOutputs};

use super::MeshBvh;
use crate::backend::{Arg, Launch, Want};
use crate::options::{options, range};
use crate::{Padding, Queries, check};

options! {
    /// The options of [`ray_cast`] and [`occluded`].
    RayOptions in mesh {
        /// The farthest distance that is still a hit, or `None` for no limit.
        #[serde(with = "range")]
        range, with_range: Option<f64> = None;
        /// Whether to give the normals.
        normals, with_normals: bool = true;
        /// Whether to give the barycentric coordinates.
        barycentrics, with_barycentrics: bool = true;
        /// What stands for the normal and the coordinates of a miss.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// What rays hit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hits {
    /// `[B, Q]`: the length of each ray up to its first hit; +inf on a miss, and NaN for a bad ray.
    pub distances: Tensor<2>,
    /// `[B, Q]`: the number of the face hit, the lowest in a tie, or -1.
    pub faces: Tensor<2, Int>,
    /// `[B, Q, 3]`: the weights of the face's corners in the point hit, unless
    /// [declined](RayOptions::barycentrics).
    pub barycentrics: Option<Tensor<3>>,
    /// `[B, Q, 3]`: the face's unit normal, unless [declined](RayOptions::normals). It follows the
    /// order of the corners, and not the ray.
    pub normals: Option<Tensor<3>>,
}

impl Hits {
    /// Which rays hit, `[B, Q]`.
    pub fn mask(&self) -> Tensor<2, Bool> {
        self.faces.clone().greater_equal_elem(0)
    }
}

/// Casts rays from `origins` along `directions`, both `[B, Q, 3]`. Directions need not have unit length.
///
/// A face is hit from either side. No ray slips between two faces that share an edge or a vertex. An
/// origin on a face gives 0. A ray that runs within a face's plane, or through a face with no area,
/// misses it or hits a point of it, as rounding decides. Rounding also chooses between different
/// triangles that overlap in one plane. The normal of a face with no area is zero.
///
/// All float results are differentiable by the origins, directions and vertices, and a miss has
/// gradient zero. A non-finite ray, a zero direction or an [improper](super) mesh gives NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::{self, MeshBvh, Meshes};
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// let origins = Tensor::<3>::from_floats([[[1.0, 1.0, 3.0]; 2]], &device);
/// let down_and_up = Tensor::from_floats([[[0.0, 0.0, -1.0], [0.0, 0.0, 1.0]]], &device);
/// let hits = mesh::ray_cast(&MeshBvh::new(&triangle), origins, down_and_up, &Default::default());
/// assert_eq!(hits.distances.into_data(), TensorData::from([[3.0, f32::INFINITY]]));
/// ```
#[track_caller]
pub fn ray_cast(
    bvh: &MeshBvh,
    origins: impl Into<Queries<3>>,
    directions: Tensor<3>,
    options: &RayOptions,
) -> Hits {
    let (launch, [rows, count, _]) = (bvh.launch("mesh::ray_cast"), directions.dims());
    let outputs = CastOutputs {
        distance: launch.floats([rows, count]),
        face: launch.ints([rows, count]),
        weights: launch.floats([rows, count, 3]).only_if(options.barycentrics),
        normal: launch.floats([rows, count, 3]).only_if(options.normals),
        hits: Want::new([rows, count], DType::I32).saved(),
        ..Default::default()
    };
    let results = cast(&launch, bvh, origins.into(), directions, options, outputs);
    Hits {
        distances: results.distance.tensor(),
        faces: results.face.tensor(),
        barycentrics: results.weights.optional(),
        normals: results.normal.optional(),
    }
}

/// Whether each ray of [`ray_cast`] has a hit, as `[B, Q]`. This is faster, since any hit ends the
/// search. A bad ray has none. Of the options, only the range applies.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::{self, MeshBvh, Meshes, RayOptions};
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// let origins = Tensor::<3>::from_floats([[[1.0, 1.0, 1.0], [1.0, 1.0, 3.0]]], &device);
/// let down = Tensor::from_floats([[[0.0, 0.0, -1.0]; 2]], &device);
/// let near = mesh::occluded(&MeshBvh::new(&triangle), origins, down, &RayOptions::default().with_range(2.0));
/// assert_eq!(near.into_data().iter::<bool>().collect::<Vec<_>>(), [true, false]);
/// ```
#[track_caller]
pub fn occluded(
    bvh: &MeshBvh,
    origins: impl Into<Queries<3>>,
    directions: Tensor<3>,
    options: &RayOptions,
) -> Tensor<2, Bool> {
    let (launch, [rows, count, _]) = (bvh.launch("mesh::occluded"), directions.dims());
    let outputs = CastOutputs { blocked: launch.bools([rows, count]), ..Default::default() };
    cast(&launch, bvh, origins.into(), directions, options, outputs).blocked.tensor()
}

#[track_caller]
fn cast(
    launch: &Launch,
    bvh: &MeshBvh,
    origins: Queries<3>,
    directions: Tensor<3>,
    options: &RayOptions,
    outputs: CastOutputs<Want>,
) -> CastOutputs<Arg> {
    let Queries { values: origins, index, .. } = bvh.checked(launch.name, "origins", origins);
    check::shape(launch.name, "directions", &directions.dims(), &origins.dims());
    check::same_dtype(launch.name, "directions", directions.dtype(), origins.dtype());
    let ([labels, reals, vertices], range) =
        (bvh.buffers(), range::checked(launch.name, options.range));
    let (origins, directions, index) = (origins.into(), directions.into(), index.into());
    launch.run(
        Cast { forest: bvh.forest(), range, zero_padding: options.padding.is_zero() },
        CastInputs { labels, reals, vertices, origins, directions, index },
        outputs,
    )
}

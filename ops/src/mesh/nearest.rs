use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::mesh::{
    self as kernel, NearestInputs, NearestOutputs, Winding, WindingInputs, WindingOutputs,
};

use super::MeshBvh;
use crate::backend::Want;
use crate::options::{max_distance, options};
use crate::{Padding, Queries};

options! {
    /// The options of [`nearest`].
    NearestOptions in mesh {
        /// Whether distances are negative where the [winding number](winding_number) is above a half,
        /// or below minus a half.
        signed, with_signed: bool = false;
        /// The farthest that a face is looked for, or `None` for no limit. A limit speeds up queries
        /// that lie beyond it, and gives them an infinite distance, which has a sign as any other does.
        #[serde(with = "max_distance")]
        max_distance, with_max_distance: Option<f64> = None;
        /// Whether to give the nearest points.
        points, with_points: bool = true;
        /// Whether to give their barycentric coordinates.
        barycentrics, with_barycentrics: bool = true;
        /// What stands for a nearest point that does not exist, and for its coordinates.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// The result of [`nearest`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Nearest {
    /// `[B, Q]`: the distance to the nearest face.
    pub distances: Tensor<2>,
    /// `[B, Q, 3]`: the nearest point on that face, unless [declined](NearestOptions::points).
    pub points: Option<Tensor<3>>,
    /// `[B, Q]`: that face's number in its mesh, the lowest in a tie, or -1.
    pub faces: Tensor<2, Int>,
    /// `[B, Q, 3]`: the weights of the face's corners in that point, unless
    /// [declined](NearestOptions::barycentrics).
    pub barycentrics: Option<Tensor<3>>,
}

impl Nearest {
    /// Which queries found a face, `[B, Q]`.
    pub fn mask(&self) -> Tensor<2, Bool> {
        self.faces.clone().greater_equal_elem(0)
    }
}

/// Finds the nearest face to each of `points`, of shape `[B, Q, 3]` and the vertices' dtype.
///
/// All float results are differentiable by the queries and by the vertices. A query on a face, or
/// within rounding of it, has distance 0 and gradient zero. A mesh without faces is infinitely far,
/// as is anything beyond 1e19. A non-finite query, or an [improper](super) mesh, gives NaN. Neither
/// has a face, a nearest point or a gradient.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::{self, MeshBvh, Meshes};
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// let points = Tensor::<3>::from_floats([[[1.0, 2.0, 5.0]]], &device);
/// let found = mesh::nearest(&MeshBvh::new(&triangle), points, &Default::default());
/// assert_eq!(found.distances.into_scalar::<f32>(), 5.0);
/// assert_eq!(found.barycentrics.unwrap().into_data(), TensorData::from([[[0.25f32, 0.25, 0.5]]]));
/// ```
#[track_caller]
pub fn nearest(bvh: &MeshBvh, points: impl Into<Queries<3>>, options: &NearestOptions) -> Nearest {
    let launch = bvh.launch("mesh::nearest");
    let queries = bvh.checked(launch.name, "points", points.into());
    let ([rows, count, _], [labels, reals, vertices]) = (queries.values.dims(), bvh.buffers());
    let (points, index) = (queries.values.into(), queries.index.into());
    let results = launch.run(
        kernel::Nearest {
            forest: bvh.forest(),
            signed: options.signed,
            max_distance: max_distance::checked(launch.name, options.max_distance),
            zero_padding: options.padding.is_zero(),
            grids: None,
        },
        NearestInputs { labels, reals, vertices, points, index, ..Default::default() },
        NearestOutputs {
            distance: launch.floats([rows, count]),
            face: launch.ints([rows, count]),
            nearest: launch.floats([rows, count, 3]).only_if(options.points),
            weights: launch.floats([rows, count, 3]).only_if(options.barycentrics),
            hits: Want::new([rows, count], DType::I32).saved(),
        },
    );
    Nearest {
        distances: results.distance.tensor(),
        points: results.nearest.optional(),
        faces: results.face.tensor(),
        barycentrics: results.weights.optional(),
    }
}

/// How often each mesh wraps round each of `points`, `[B, Q, 3]`, as `[B, Q]`.
///
/// This generalised winding number is 1 inside a closed mesh and 0 outside. It is -1 inside one that
/// is inside out, and changes smoothly across a hole. Distant faces are summed in groups, which is
/// good to a few hundredths. It has no gradient. A non-finite query, or an [improper](super) mesh,
/// gives NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::{self, MeshBvh, Meshes};
///
/// # let device = Device::flex();
/// let corners = [[[0.0, 0.0, 0.0], [3.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 4.0]]];
/// let faces = Tensor::from_ints([[[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]], &device);
/// let tetrahedron = Meshes::new(Tensor::from_floats(corners, &device), faces);
/// let inside = Tensor::<3>::full([1, 1, 3], 0.5, &device);
/// let number = mesh::winding_number(&MeshBvh::new(&tetrahedron), inside);
/// assert!((number.into_scalar::<f32>() - 1.0).abs() < 1e-5);
/// ```
#[track_caller]
pub fn winding_number(bvh: &MeshBvh, points: impl Into<Queries<3>>) -> Tensor<2> {
    let launch = bvh.launch("mesh::winding_number");
    let queries = bvh.checked(launch.name, "points", points.into());
    let ([rows, count, _], [labels, reals, _]) = (queries.values.dims(), bvh.buffers());
    let inputs =
        WindingInputs { labels, reals, points: queries.values.into(), index: queries.index.into() };
    let outputs = WindingOutputs { numbers: launch.floats([rows, count]).constant() };
    launch.run(Winding { forest: bvh.forest() }, inputs, outputs).numbers.tensor()
}

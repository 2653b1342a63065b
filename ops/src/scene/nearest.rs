use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::scene::{self as kernel, NearestOutputs};

use super::{Scene, Viewpoints};
use crate::backend::{Arg, Want};
use crate::options::{max_distance, options};
use crate::{Padding, check};

options! {
    /// The options of [`nearest`].
    NearestOptions in scene {
        /// Whether distances are negative inside a body. The result is then the least over the bodies, so
        /// within several it belongs to the one that the point is deepest in.
        signed, with_signed: bool = false;
        /// The farthest that a body is looked for, or `None` for no limit. What lies beyond is infinitely
        /// far. A signed distance inside a body is found at any depth.
        #[serde(with = "max_distance")]
        max_distance, with_max_distance: Option<f64> = None;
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
    /// `[B, Q]`: the distance to the nearest body.
    pub distances: Tensor<2>,
    /// `[B, Q, D]`: the nearest point on it, in the world, unless [declined](NearestOptions::points).
    pub points: Option<Tensor<3>>,
    /// `[B, Q]`: that body's number in its world, the lowest in a tie, or -1.
    pub bodies: Tensor<2, Int>,
    /// `[B, Q]`: the number of the face or segment in that body's shape, or -1.
    pub primitives: Tensor<2, Int>,
}

impl Nearest {
    /// Which queries found a body, `[B, Q]`.
    pub fn mask(&self) -> Tensor<2, Bool> {
        self.bodies.clone().greater_equal_elem(0)
    }
}

/// Finds the nearest body to each of `points`, `[B, Q, D]`, or to the position of each of some poses.
///
/// A body's inside is that of [`mesh::nearest`](crate::mesh::nearest) or
/// [`bvh::nearest`](crate::bvh::nearest), but an open mesh has none in front of its faces. So all the air
/// over a terrain that faces up is outside. Close a terrain if all the ground must be inside.
///
/// A query on a body has distance 0 and gradient zero. A world without bodies is infinitely far. A
/// non-finite query, or an [improper](super) world, gives NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::Poses;
/// use burn_geometry::mesh::MeshData;
/// use burn_geometry::scene::{self, Bodies, Scene, Shapes};
///
/// # let device = Device::flex();
/// // A large triangle, raised to z = 2.
/// let roof = MeshData::new(vec![[-8.0, -8.0, 0.0], [8.0, -8.0, 0.0], [0.0, 8.0, 0.0]], vec![[0, 1, 2]]);
/// let raised = Poses::at(Tensor::from_floats([[[0.0, 0.0, 2.0]]], &device));
/// let bodies = Bodies::new(Tensor::zeros([1, 1], &device), raised);
/// let scene = Scene::new(Shapes::upload(&[roof], &device), &bodies);
/// let found = scene::nearest(&scene, Tensor::<3>::zeros([1, 1, 3], &device), &Default::default());
/// assert_eq!(found.distances.into_scalar::<f32>(), 2.0);
/// ```
#[track_caller]
pub fn nearest(scene: &Scene, points: impl Into<Viewpoints>, options: &NearestOptions) -> Nearest {
    let (launch, viewpoints, dimensions) =
        (scene.launch("scene::nearest"), points.into(), scene.dimensions());
    let [rows, count, _] = viewpoints.queries.values.dims();
    // The kernel reads the positions of poses in place.
    match viewpoints.queries.posed {
        Some(own) => {
            check::shape(launch.name, "points", &[rows, count, own], &[rows, count, dimensions])
        }
        None => {
            check::coordinates(launch.name, "points", &viewpoints.queries.values, &[dimensions])
        }
    }
    let (scene, inputs) = scene.asked(launch.name, "points", viewpoints, Arg::default());
    let results = launch.run(
        kernel::Nearest {
            scene,
            signed: options.signed,
            max_distance: max_distance::checked(launch.name, options.max_distance),
            zero_padding: options.padding.is_zero(),
        },
        inputs,
        NearestOutputs {
            distance: launch.floats([rows, count]),
            body: launch.ints([rows, count]),
            part: launch.ints([rows, count]),
            nearest: launch.floats([rows, count, dimensions]).only_if(options.points),
            hits: Want::new([rows, count, 4], DType::I32).saved(),
        },
    );
    Nearest {
        distances: results.distance.tensor(),
        points: results.nearest.optional(),
        bodies: results.body.tensor(),
        primitives: results.part.tensor(),
    }
}

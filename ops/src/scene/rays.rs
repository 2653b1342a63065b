use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::scene::{Cast, CastOutputs};

use super::{Scene, Viewpoints};
use crate::Padding;
use crate::backend::Want;
use crate::options::{options, range};
use crate::sensor::{Camera, Lidar, Rays};

options! {
    /// The options of [`ray_cast`].
    RayOptions in scene {
        /// The farthest distance that is still a hit, or `None` for no limit.
        #[serde(with = "range")]
        range, with_range: Option<f64> = None;
        /// Whether to give the normals.
        normals, with_normals: bool = true;
        /// What stands for the normal of a miss.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// What rays hit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hits {
    /// `[B, Q]`: the length of each ray up to its first hit; +inf on a miss, and NaN for a bad ray.
    pub distances: Tensor<2>,
    /// `[B, Q]`: the number of the body hit, the lowest in a tie, or -1.
    pub bodies: Tensor<2, Int>,
    /// `[B, Q]`: the number of the face or segment in that body's shape, or -1.
    pub primitives: Tensor<2, Int>,
    /// `[B, Q, D]`: its unit normal in the world, unless [declined](RayOptions::normals). A face's
    /// follows the order of its corners, and a segment's faces the ray.
    pub normals: Option<Tensor<3>>,
}

impl Hits {
    /// Which rays hit, `[B, Q]`.
    pub fn mask(&self) -> Tensor<2, Bool> {
        self.bodies.clone().greater_equal_elem(0)
    }
}

/// Casts rays from `origins` along `directions`, both `[B, Q, D]`. Directions need not have unit length.
/// Poses may serve as origins, and do not turn the directions.
///
/// A ray meets each body as it would in [`mesh::ray_cast`](crate::mesh::ray_cast) or
/// [`bvh::ray_cast`](crate::bvh::ray_cast), and lengths are in the world's units. A miss, and a ray
/// along a wall, have gradient zero. A non-finite ray, a zero direction or an [improper](super) world
/// gives NaN.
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
/// let up = Tensor::<3>::from_floats([[[0.0, 0.0, 1.0]]], &device);
/// let hits = scene::ray_cast(&scene, up.zeros_like(), up, &Default::default());
/// assert_eq!(hits.distances.into_scalar::<f32>(), 2.0);
/// ```
#[track_caller]
pub fn ray_cast(
    scene: &Scene,
    origins: impl Into<Viewpoints>,
    directions: Tensor<3>,
    options: &RayOptions,
) -> Hits {
    const OP: &str = "scene::ray_cast";
    let (mut viewpoints, far): (Viewpoints, _) =
        (origins.into(), range::checked(OP, options.range));
    viewpoints.queries = viewpoints.queries.at_points();
    let rays = Rays::given(OP, viewpoints.queries.clone(), directions, scene.dimensions(), far);
    let wanted = SensorOptions { labels: true, normals: options.normals, padding: options.padding };
    let Readings { distances, bodies, primitives, normals } =
        cast(OP, "origins", scene, viewpoints, rays, &wanted);
    let (bodies, primitives) = bodies.zip(primitives).expect("labels were asked for");
    Hits { distances, bodies, primitives, normals }
}

options! {
    /// The options of [`lidar`] and [`depth`].
    SensorOptions in scene {
        /// Whether to give the body, and the face or segment, that each ray hits.
        labels, with_labels: bool = false;
        /// Whether to give the normals.
        normals, with_normals: bool = false;
        /// What stands for the normal of a miss.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// What a sensor reads. `RANK` is that of the distances, and `NEXT` is one more.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Readings<const RANK: usize, const NEXT: usize> {
    /// Each ray's range or depth; the sensor's value for a miss, or NaN for a bad ray.
    pub distances: Tensor<RANK>,
    /// On [request](SensorOptions::labels): the number of the body hit, or -1.
    pub bodies: Option<Tensor<RANK, Int>>,
    /// On the same request: the number of the face or segment in that body's shape, or -1.
    pub primitives: Option<Tensor<RANK, Int>>,
    /// On [request](SensorOptions::normals): the [normal](Hits::normals) in the world, on a last axis of `D`.
    pub normals: Option<Tensor<NEXT>>,
}

/// What a lidar reads from each of `[B, Q]` poses, as `[B, Q, N]`.
///
/// The rays are never stored. They behave as in [`ray_cast`], with gradients to the poses and the
/// lidar's own tensors too. The [module](super) has an example.
#[track_caller]
pub fn lidar(
    scene: &Scene,
    poses: impl Into<Viewpoints>,
    lidar: &Lidar,
    options: &SensorOptions,
) -> Readings<3, 4> {
    let viewpoints = poses.into();
    let rays = lidar.sweep("scene::lidar", viewpoints.queries.clone(), scene.dimensions());
    cast("scene::lidar", "poses", scene, viewpoints, rays, options)
}

/// What a camera reads of a scene in space from each of `[B, Q]` poses, as `[B, Q, height, width]`. Its
/// pixels behave as the beams of [`lidar`] do.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::Poses;
/// use burn_geometry::mesh::MeshData;
/// use burn_geometry::scene::{self, Bodies, Scene, Shapes};
/// use burn_geometry::sensor::Camera;
///
/// # let device = Device::flex();
/// // A large triangle, raised to z = 2.
/// let roof = MeshData::new(vec![[-8.0, -8.0, 0.0], [8.0, -8.0, 0.0], [0.0, 8.0, 0.0]], vec![[0, 1, 2]]);
/// let raised = Poses::at(Tensor::from_floats([[[0.0, 0.0, 2.0]]], &device));
/// let bodies = Bodies::new(Tensor::zeros([1, 1], &device), raised);
/// let scene = Scene::new(Shapes::upload(&[roof], &device), &bodies);
/// let eye = Poses::at(Tensor::zeros([1, 1, 3], &device));
/// let image = scene::depth(&scene, &eye, &Camera::spanning([6, 8], 1.0, &device), &Default::default());
/// assert!((image.distances - 2.0).abs().max().into_scalar::<f32>() < 1e-5);
/// ```
#[track_caller]
pub fn depth(
    scene: &Scene,
    poses: impl Into<Viewpoints>,
    camera: &Camera,
    options: &SensorOptions,
) -> Readings<4, 5> {
    let viewpoints = poses.into();
    let rays = camera.sweep("scene::depth", viewpoints.queries.clone(), scene.dimensions());
    cast("scene::depth", "poses", scene, viewpoints, rays, options)
}

#[track_caller]
fn cast<const RANK: usize, const NEXT: usize>(
    op: &'static str,
    argument: &str,
    scene: &Scene,
    viewpoints: Viewpoints,
    rays: Rays,
    options: &SensorOptions,
) -> Readings<RANK, NEXT> {
    let (launch, shape) = (scene.launch(op), rays.shape());
    let outputs = CastOutputs {
        distance: launch.floats(shape.clone()),
        body: launch.ints(shape.clone()).only_if(options.labels),
        part: launch.ints(shape.clone()).only_if(options.labels),
        normal: launch.floats([shape, vec![scene.dimensions()]].concat()).only_if(options.normals),
        hits: Want::new(rays.records(1), DType::I32).saved(),
    };
    let (scene, inputs) =
        scene.asked(op, argument, Viewpoints { queries: rays.starts, ..viewpoints }, rays.aims);
    let op = Cast { scene, sweep: rays.sweep, zero_padding: options.padding.is_zero() };
    let results = launch.run(op, inputs, outputs);
    Readings {
        distances: results.distance.tensor(),
        bodies: results.body.optional(),
        primitives: results.part.optional(),
        normals: results.normal.optional(),
    }
}

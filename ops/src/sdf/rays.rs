use burn::tensor::Tensor;
use burn_geometry_kernels::sdf::{Cast, CastInputs, CastOutputs};

use super::SdfGrid;
use super::grid::check_grids;
use crate::backend::{Arg, Launch};
use crate::check::require;
use crate::options::{options, range};
use crate::sensor::{Camera, Lidar, Rays};
use crate::{Mask, Queries};

/// What stops a ray in each of `G` grids: the set cells of a mask, or the zero of a field.
///
/// An [`SdfGrid`] of one channel converts into this. A ray then stops where the field first crosses
/// zero, from either side, so the field need not be a distance. For a linear grid that place is exact.
/// In a cubic one, a ray may pass a fold that it barely cuts, for less than a quarter of a cell. A cell with
/// a value that is not finite stops nothing.
///
/// All beyond a grid is free. A grid whose origin is not finite, or whose spacing is not finite and
/// positive, reads NaN.
#[derive(Clone, Debug)]
pub struct Obstacles {
    grid: SdfGrid,
    is_mask: bool,
}

impl Obstacles {
    /// The set nodes of an occupancy `mask` of shape `[G, 1, ny, nx]` or `[G, 1, nz, ny, nx]`, which is
    /// placed as an [`SdfGrid`] is.
    ///
    /// A set node fills the closed box of one spacing round it, so no ray slips between two that share
    /// only a corner. A ray that starts in one reads 0.
    #[track_caller]
    pub fn from_mask<const RANK: usize, K: Mask>(
        mask: Tensor<RANK, K>,
        origin: Tensor<2>,
        spacing: Tensor<2>,
    ) -> Self {
        check_grids("Obstacles::from_mask", "mask", &mask.dims(), &origin, &spacing);
        Self { grid: SdfGrid::linear(mask.into(), origin, spacing), is_mask: true }
    }

    #[track_caller]
    fn cast(self, op: &'static str, argument: &str, rays: Rays) -> Arg {
        let (Self { grid, is_mask }, launch) = (self, Launch::like(op, &rays.starts.values));
        require!(op, "obstacles", grid.shape()[1] == 1, "have one channel", grid.shape());
        rays.starts.check_maps(op, argument, grid.shape()[0]);
        let outputs = CastOutputs {
            distance: launch.floats(rays.shape()),
            hits: launch.floats(rays.records(2)).saved(),
        };
        let op = Cast { sweep: rays.sweep, is_mask, cubic: grid.coefficients.is_some() };
        let inputs = CastInputs {
            values: grid.coefficients.unwrap_or(grid.values),
            origin: grid.origin.into(),
            spacing: grid.spacing.into(),
            starts: rays.starts.values.into(),
            aims: rays.aims,
            index: rays.starts.index.into(),
        };
        launch.run(op, inputs, outputs).distance
    }
}

impl From<&SdfGrid> for Obstacles {
    fn from(grid: &SdfGrid) -> Self {
        Self { grid: grid.clone(), is_mask: false }
    }
}

impl From<&Self> for Obstacles {
    fn from(obstacles: &Self) -> Self {
        obstacles.clone()
    }
}

options! {
    /// The options of [`ray_cast`].
    RayOptions in sdf {
        /// The farthest distance that is still a hit, or `None` for no limit.
        #[serde(with = "range")]
        range, with_range: Option<f64> = None;
    }
}

/// Walks rays from `origins` along `directions`, both `[B, Q, D]`, cell by cell to the first of the
/// [`Obstacles`]. It gives their lengths, `[B, Q]`, and +inf on a miss. Directions need not have unit length.
///
/// A length is differentiable by its ray, by the grid's origin and spacing, and by a field's values.
/// A miss, a length of 0 and a ray that only grazes have gradient zero. A non-finite ray, or a zero
/// direction, gives NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::sdf::{self, SdfGrid};
///
/// # let device = Device::flex();
/// let values = Tensor::<4>::from_floats([[[[3.0, 1.0, -3.0], [3.0, 1.0, -3.0]]]], &device);
/// let field = SdfGrid::new(values, Tensor::zeros([1, 2], &device), Tensor::ones([1, 2], &device));
/// let east = Tensor::<3>::from_floats([[[1.0, 0.0]]], &device);
/// let lengths = sdf::ray_cast(&field, east.zeros_like(), east, &Default::default());
/// assert_eq!(lengths.into_scalar::<f32>(), 1.25);
/// ```
#[track_caller]
pub fn ray_cast(
    obstacles: impl Into<Obstacles>,
    origins: impl Into<Queries<3>>,
    directions: Tensor<3>,
    options: &RayOptions,
) -> Tensor<2> {
    const OP: &str = "sdf::ray_cast";
    let (obstacles, far) = (obstacles.into(), range::checked(OP, options.range));
    let rays = Rays::given(OP, origins.into(), directions, obstacles.grid.dimensions(), far);
    obstacles.cast(OP, "origins", rays).tensor()
}

/// What a lidar reads from each of `[B, Q]` [poses](crate::Poses), as `[B, Q, N]`.
///
/// The rays are never stored. They behave as in [`ray_cast`], with gradients to the poses and the
/// lidar's own tensors too.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::Poses;
/// use burn_geometry::sdf::{self, Obstacles};
/// use burn_geometry::sensor::Lidar;
///
/// # let device = Device::flex();
/// let map = Tensor::<4, Int>::from_ints([[[[1, 0, 0, 0, 1]]]], &device);
/// let walls = Obstacles::from_mask(map, Tensor::zeros([1, 2], &device), Tensor::ones([1, 2], &device));
/// let robot = Poses::at(Tensor::from_floats([[[1.0, 0.0]]], &device));
/// let ranges = sdf::lidar(&walls, &robot, &Lidar::circle(4, &device).with_miss(9.0));
/// assert_eq!(ranges.into_data(), TensorData::from([[[2.5f32, 9.0, 0.5, 9.0]]]));
/// ```
#[track_caller]
pub fn lidar(
    obstacles: impl Into<Obstacles>,
    poses: impl Into<Queries<3>>,
    lidar: &Lidar,
) -> Tensor<3> {
    let obstacles = obstacles.into();
    let rays = lidar.sweep("sdf::lidar", poses.into(), obstacles.grid.dimensions());
    obstacles.cast("sdf::lidar", "poses", rays).tensor()
}

/// What a camera reads of 3-D grids from each of `[B, Q]` [poses](crate::Poses), as
/// `[B, Q, height, width]`. Its pixels behave as the beams of [`lidar`] do, so depth images can train a field.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::Poses;
/// use burn_geometry::sdf::{self, SdfGrid};
/// use burn_geometry::sensor::Camera;
///
/// # let device = Device::flex();
/// // A field that is zero on the plane z = 2.
/// let values = Tensor::<1>::from_floats([1.0, -1.0], &device).reshape([1, 1, 2, 1, 1]).expand([1, 1, 2, 2, 2]);
/// let origin = Tensor::from_floats([[-4.0, -4.0, -2.0]], &device);
/// let field = SdfGrid::new::<5>(values, origin, Tensor::full([1, 3], 8.0, &device));
/// let eye = Poses::at(Tensor::zeros([1, 1, 3], &device));
/// let image = sdf::depth(&field, &eye, &Camera::spanning([6, 8], 1.0, &device));
/// assert!((image - 2.0).abs().max().into_scalar::<f32>() < 1e-5);
/// ```
#[track_caller]
pub fn depth(
    obstacles: impl Into<Obstacles>,
    poses: impl Into<Queries<3>>,
    camera: &Camera,
) -> Tensor<4> {
    let obstacles = obstacles.into();
    let rays = camera.sweep("sdf::depth", poses.into(), obstacles.grid.dimensions());
    obstacles.cast("sdf::depth", "poses", rays).tensor()
}

//! Signed distance fields, or any other fields, on vertex-centred grids.

mod bake;
mod file;
mod grid;
mod level_set;
mod rays;
mod sample;
mod transform;

pub use bake::{GridLayout, Region, bake};
pub use grid::{Interpolation, SdfGrid};
pub use level_set::{Contours, LevelSetOptions, Surface, contours, surface};
pub use rays::{Obstacles, RayOptions, depth, lidar, ray_cast};
pub use sample::{GridSamples, Outside, SampleOptions, sample, sample_with_gradient};
pub use transform::{
    TransformOptions, Transformed, distance_transform, distance_transform_with_nearest,
};

/// Another name for [`GridSamples`].
#[doc(no_inline)]
pub use GridSamples as Sampled;

pub(crate) use transform::transform;

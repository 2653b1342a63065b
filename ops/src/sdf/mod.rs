//! Signed distance fields, or any other fields, on vertex-centred grids.

mod bake;
mod file;
mod grid;
mod sample;
mod transform;

pub use bake::{GridLayout, Region, bake};
pub use grid::{Interpolation, SdfGrid};
pub use sample::{Outside, SampleOptions, Sampled, sample, sample_with_gradient};
pub use transform::{TransformOptions, distance_transform};

//! Triangle meshes.

mod gradients;
mod measures;
mod pitfalls;
mod queries;

use burn_geometry::mesh::NearestOptions;

fn signed() -> NearestOptions {
    NearestOptions::default().with_signed(true)
}

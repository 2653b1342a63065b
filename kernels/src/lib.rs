//! The CubeCL kernels behind [burn-geometry](https://docs.rs/burn-geometry).
//!
//! This crate is not a public API: it changes with every release of burn-geometry.
//!
//! The public modules are the families of ops. They import from `hierarchy`, `grid` and `sensor`, which import
//! from `primitive`, and all import from `runtime` and `math`. No module imports from one above it.

#[macro_use]
extern crate burn_geometry_macros;

pub mod bvh;
pub mod cloud;
pub mod contact;
pub mod curve;
mod descriptor;
pub mod flag;
mod grid;
mod hierarchy;
mod math;
pub mod mesh;
pub mod ndimage;
mod op;
pub mod pose;
mod primitive;
mod runtime;
pub mod scene;
pub mod sdf;
mod sensor;

pub use descriptor::Descriptor;
pub use hierarchy::{ForestShape, Layout};
pub use math::Dtype;
pub use op::{Op, Slots};
pub use runtime::{Buffer, Exec, size_refusal};
pub use sensor::{Pattern, Sweep};

/// What a file of kernels needs.
mod prelude {
    pub use cubecl::prelude::*;
    pub use serde::{Deserialize, Serialize};

    pub(crate) use crate::math::*;
    pub(crate) use crate::op::{Backward, Op, slots};
    pub(crate) use crate::runtime::*;
}

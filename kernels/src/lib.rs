//! The CubeCL kernels behind [burn-geometry](https://docs.rs/burn-geometry).
//!
//! This crate is not a public API: it changes with every release of burn-geometry.
//!
//! The public modules are the families of ops. They stand on `hierarchy`, `grid` and `sensor`,
//! those on `primitive`, and all on `runtime` and `math`. A floor imports only from those below it.

pub mod bvh;
pub mod cloud;
pub mod contact;
pub mod curve;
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

pub use hierarchy::{ForestShape, Layout};
pub use op::{Descriptor, Op, Slots};
pub use runtime::{Buffer, Dtype, Exec, size_refusal};
pub use sensor::{Pattern, Sweep};

/// What a file of kernels needs.
mod prelude {
    pub use cubecl::prelude::*;
    pub use serde::{Deserialize, Serialize};

    pub(crate) use crate::math::*;
    pub(crate) use crate::op::{Backward, Op, slots};
    pub(crate) use crate::runtime::*;
}

//! The CubeCL kernels behind [burn-geometry](https://docs.rs/burn-geometry).
//!
//! This crate is not a public API: it changes with every release of burn-geometry.

pub mod bvh;
pub mod curve;
pub mod flag;
mod math;
pub mod ndimage;
mod op;
mod runtime;
pub mod sdf;

pub use op::{Descriptor, Op, Slots};
pub use runtime::{Buffer, Dtype, Exec, size_refusal};

/// What a file of kernels needs.
mod prelude {
    pub use cubecl::prelude::*;
    pub use serde::{Deserialize, Serialize};

    pub(crate) use crate::math::*;
    pub(crate) use crate::op::{Backward, Op, slots};
    pub(crate) use crate::runtime::*;
}

//! Models built on [burn-geometry](burn_geometry), and the work behind the `burn-geometry` command.
//!
//! - [`layers`] are Burn modules and losses over the ops, and [`fit`] trains them. They come from
//!   the crate `burn-geometry-layers`, which compiles less.
//! - [`parallel`] combines the gradients of several devices.
//! - [`race`] trains a driver by reinforcement learning, all on the device.
//! - [`track`] reads and generates circuits, and `map` reads occupancy maps and finds the circuit in them.
//! - [`raceline`] trains the line of least bending or time around them.
//! - [`device`] picks a device by name, [`shapes`] makes up inputs and [`plot`] draws tensors.
#![cfg_attr(docsrs, feature(doc_cfg))]

pub mod device;
mod error;
#[cfg(feature = "maps")]
pub mod map;
mod output;
pub mod parallel;
mod picture;
pub mod plot;
pub mod race;
pub mod raceline;
pub mod track;

#[doc(inline)]
pub use burn_geometry_layers as layers;
pub use error::Error;
#[doc(inline)]
pub use layers::{Fitted, fit, shapes};

//! Models built on [burn-geometry](burn_geometry), and the work behind the `burn-geometry` command.
//!
//! - [`layers`] are Burn modules and losses over the ops, and [`fit`] trains them.
//! - [`parallel`] combines the gradients of several devices.
//! - [`race`] trains a driver by reinforcement learning, all on the device.
//! - [`track`] reads and generates circuits, and `map` reads occupancy maps and finds the circuit in them.
//! - [`raceline`] trains the line of least bending or time around them.
//! - [`device`] picks a device by name, [`shapes`] makes up inputs and [`plot`] draws tensors.

mod config;
pub mod device;
mod error;
mod fit;
pub mod layers;
#[cfg(feature = "maps")]
pub mod map;
mod output;
pub mod parallel;
mod picture;
pub mod plot;
pub mod race;
pub mod raceline;
pub mod shapes;
pub mod track;

pub use error::Error;
pub use fit::{Fitted, fit};

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Readme;

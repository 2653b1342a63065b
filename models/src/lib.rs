//! Models built on [burn-geometry](burn_geometry), and the work behind the `burn-geometry` command.
//!
//! - [`track`] reads and generates circuits.
//! - [`raceline`] trains the line of least bending around them.
//! - [`device`] picks a device by name.

pub mod device;
mod error;
mod output;
mod picture;
pub mod raceline;
pub mod track;

pub use error::Error;

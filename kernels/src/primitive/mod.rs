//! The geometry of one box, segment, triangle or ray, with the adjoints of what it gives.

mod bounds;
mod cuboid;
mod ray;
mod segment;
mod sight;
mod triangle;

pub use bounds::*;
pub use cuboid::*;
pub use ray::*;
pub use segment::*;
pub use sight::*;
pub use triangle::*;

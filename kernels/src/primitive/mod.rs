//! The geometry of one box, segment, triangle or ray, with the adjoints of what it gives.

mod bounds;
mod ray;
mod segment;
mod sight;
mod triangle;

pub use bounds::*;
pub use ray::*;
pub use segment::*;
pub use sight::*;
pub use triangle::*;

//! Contact between convex shapes: how far apart they are, and how much they overlap.

mod area;
mod collider;
mod gap;
mod overlap;
mod pairs;
mod separation;
mod volume;

pub use collider::Kind;
pub use overlap::{Overlap, OverlapOutputs};
pub use pairs::{PairInputs, Pairing};
pub use separation::{Separation, SeparationOutputs};

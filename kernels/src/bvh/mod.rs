//! Bounding-volume hierarchies over the segments of planar geometries.

mod binning;
mod build;
mod link;
mod nearest;
mod nearest_adjoint;
mod order;
mod ranges;
mod segment;
mod tree;
mod walk;

pub use build::{Build, BuildInputs, BuildOutputs};
pub use link::{Kind, Link, LinkInputs, LinkOutputs};
pub use nearest::{Nearest, NearestInputs, NearestOutputs};
pub use tree::node_records;

//! Bounding-volume hierarchies over the segments of planar geometries.

mod binning;
mod build;
mod cast;
mod crossings;
mod link;
mod nearest;
mod nearest_adjoint;
mod order;
mod pair;
mod pair_search;
mod ranges;
mod ray;
pub(crate) mod segment;
mod split;
mod tree;
mod walk;

pub use build::{Build, BuildInputs, BuildOutputs};
pub use cast::{Cast, CastInputs, CastOutputs};
pub use crossings::{Crossings, CrossingsInputs, CrossingsOutputs};
pub use link::{Kind, Link, LinkInputs, LinkOutputs};
pub use nearest::{Nearest, NearestInputs, NearestOutputs};
pub use pair::{Pair, PairInputs, PairOutputs};
pub use tree::{ForestShape, node_records};

//! Queries on the segments of planar geometries.

mod build;
mod cast;
mod closest;
mod crossings;
mod interior;
mod link;
mod nearest;
mod nearest_adjoint;
mod pair;
mod pair_search;
mod slots;
mod strike;

pub use build::{Build, BuildInputs, BuildOutputs};
pub use cast::{Cast, CastInputs, CastOutputs};
pub use crossings::{Crossings, CrossingsInputs, CrossingsOutputs};
pub use link::{Kind, Link, LinkInputs, LinkOutputs};
pub use nearest::{Nearest, NearestInputs, NearestOutputs};
pub use pair::{Pair, PairInputs, PairOutputs};
pub use slots::{SEGMENTS, SWEPT_SEGMENTS};

pub(crate) use interior::encloses;
pub(crate) use nearest::nearest_slot;
pub(crate) use strike::first_strike;

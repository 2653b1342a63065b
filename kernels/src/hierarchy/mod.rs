//! Bounding-volume hierarchies over any shapes, in the plane or in space.
//!
//! A family [arranges](arrange) its shapes by a point of each, stores them in the slots of a
//! [`Forest`] in that order, and [fits](fit) the boxes. A refit leaves out the first step. Each
//! query is then a [`Probe`] that [`advance`] takes from leaf to leaf.

mod arrange;
mod beam;
mod binning;
mod bulk;
mod fit;
mod forest;
mod sieve;
mod slabs;
mod split;
mod tree;
mod walk;

pub use forest::{ForestShape, Layout};

pub(crate) use arrange::{Effort, Order, arrange};
pub(crate) use beam::Beam;
pub(crate) use binning::{Errands, coherent_order};
pub(crate) use fit::{FitBundle, Leaves, fit};
pub(crate) use forest::{Forest, ForestExpand};
pub(crate) use sieve::{SIFTED, Sieve, sift_for_best};
pub(crate) use tree::{LEAF, Site, Tree};
pub(crate) use walk::{Best, Probe, Walk, advance, anyone, squared_limit};

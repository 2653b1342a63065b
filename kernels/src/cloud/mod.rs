//! Point clouds: neighbours, the Chamfer distance and samples.

mod build;
mod chamfer;
mod farthest;
mod gather;
mod neighbours;
mod ranking;
mod search;

pub use build::{Build, BuildInputs, BuildOutputs, point_layout};
pub use chamfer::{Chamfer, ChamferInputs, ChamferOutputs, Meeting};
pub use farthest::{Farthest, FarthestOutputs};
pub use gather::{Gather, GatherInputs, GatherOutputs};
pub use neighbours::{Neighbours, NeighboursInputs, NeighboursOutputs};
pub use ranking::MOST_NEIGHBOURS;

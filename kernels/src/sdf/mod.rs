//! Vertex-centred grids.

mod bricks;
mod cases;
mod cast;
mod cell;
mod crossed;
mod cubic;
mod envelope;
mod first_axis;
mod fours;
mod interior;
mod level_set;
mod root;
mod sample;
mod sample_adjoint;
mod transform;

pub use cast::{Cast, CastInputs, CastOutputs};
pub use level_set::{LevelSet, LevelSetInputs, LevelSetOutputs};
pub use sample::{Sample, SampleInputs, SampleOutputs};
pub use transform::{Transform, TransformInputs, TransformOutputs};

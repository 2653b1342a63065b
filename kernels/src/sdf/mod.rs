//! Vertex-centred grids.

mod bricks;
mod cell;
mod cubic;
mod envelope;
mod first_axis;
mod sample;
mod sample_adjoint;
mod transform;

pub use sample::{Sample, SampleInputs, SampleOutputs};
pub use transform::{Transform, TransformInputs, TransformOutputs};

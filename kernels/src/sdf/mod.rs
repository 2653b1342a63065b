//! Vertex-centred grids.

mod cell;
mod cubic;
mod sample;
mod sample_adjoint;
mod transform;

pub use sample::{Sample, SampleInputs, SampleOutputs};
pub use transform::{Transform, TransformInputs, TransformOutputs};

//! Vertex-centred grids.

mod cell;
mod sample;
mod sample_adjoint;

pub use sample::{Sample, SampleInputs, SampleOutputs};

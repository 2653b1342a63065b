//! Polylines: arc length, sampling along it, channels and frames.

mod arc_length;
mod carry;
mod frames;
mod fused;
mod plan;
mod polyline;
mod sample;
mod sample_adjoint;

pub use arc_length::{ArcLength, ArcLengthInputs, ArcLengthOutputs};
pub use carry::{Carry, CarryInputs, CarryOutputs, Policy};
pub use frames::{Frames, FramesInputs, FramesOutputs};
pub use plan::Rule;
pub use sample::{Sample, SampleInputs, SampleOutputs};

//! Polylines: arc length, sampling along it, channels and frames.

mod arc_length;
mod carry;
mod frames;
mod frenet;
mod fused;
mod fused_adjoint;
mod plan;
mod polyline;
mod progress;
mod sample;
mod sample_adjoint;
mod shared_rows;
mod stencil;
mod window;

pub use arc_length::{ArcLength, ArcLengthInputs, ArcLengthOutputs};
pub use carry::{Carry, CarryInputs, CarryOutputs, Policy};
pub use frames::{Frames, FramesInputs, FramesOutputs};
pub use frenet::{Project, ProjectInputs, ProjectOutputs};
pub use plan::Rule;
pub use progress::{Progress, ProgressInputs, ProgressOutputs};
pub use sample::{Sample, SampleInputs, SampleOutputs};
pub use window::{Window, WindowInputs, WindowOutputs};

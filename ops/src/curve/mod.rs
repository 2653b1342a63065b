//! Open and closed polylines in 2-D and 3-D.
//!
//! Gradients are total: they flow through segment lengths and through where each sample falls,
//! with only indices and counts held fixed. A segment of no length has derivative zero.

mod arc_length;
mod channels;
mod curves;
mod frames;
mod frenet;
mod interpolate;
mod resample;

pub use arc_length::{ArcLength, ArcLengthOptions, arc_length};
pub use channels::{Policy, Table, resample_channels};
pub use curves::Curves;
pub use frames::{FrameOptions, Frames, frames, offset};
pub use frenet::{
    FrenetOptions, Projected, ReferencePaths, progress, project, project_near, unproject,
};
pub use interpolate::{InterpolateOptions, Interpolated, interpolate};
pub use resample::{
    ResampleOptions, Resampled, arc_resample, resample_constant_spacing, resample_uniform,
};

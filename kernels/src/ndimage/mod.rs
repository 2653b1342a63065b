//! B-spline interpolation of N-D images, with the conventions of `scipy.ndimage`.

mod bands;
mod blocks;
mod filter;
mod filter_pass;
mod interior;
mod positions;
mod sample;
mod sample_adjoint;
mod sampler;
mod separable;
mod stretch;
mod tiles;
mod window;

pub use crate::grid::{HIGHEST_ORDER, MARGIN, MOST_AXES, Mode};
pub use filter::{Filter, FilterInputs, FilterOutputs, Pad};
pub use positions::{Mapping, Ratio, Turn};
pub use sample::{Sample, SampleInputs, SampleOutputs};

/// The most samples along an axis. Twice this, and a far position on top, still fit an `i32`.
pub const LONGEST_AXIS: usize = 1 << 28;

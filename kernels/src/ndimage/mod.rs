//! B-spline interpolation of N-D images, with the conventions of `scipy.ndimage`.

mod basis;
mod boundary;
mod filter;
mod filter_pass;
mod positions;
mod sample;
mod sample_adjoint;
mod sampler;
mod separable;
mod stretch;

pub use boundary::Mode;
pub use filter::{Filter, FilterInputs, FilterOutputs, MARGIN, Pad};
pub use positions::{Mapping, Ratio, Turn};
pub use sample::{Sample, SampleInputs, SampleOutputs};

pub(crate) use basis::{Basis, PerAxis, Stencil};
pub(crate) use positions::{Place, as_lines};

/// The most spatial axes.
pub const MOST_AXES: usize = 5;
/// The highest order.
pub const HIGHEST_ORDER: usize = 5;
/// The most samples along an axis. Twice this, and a far position on top, still fit an `i32`.
pub const LONGEST_AXIS: usize = 1 << 28;

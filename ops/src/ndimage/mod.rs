//! N-D spline interpolation with the names and results of `scipy.ndimage`, batched and
//! differentiable.
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry::ndimage::{self, Mode, SplineOptions};
//!
//! # let device = Device::flex();
//! let images = Tensor::<4>::ones([8, 3, 32, 32], &device);
//! let options = SplineOptions::default().with_order(3).with_mode(Mode::Nearest);
//! assert_eq!(ndimage::zoom(images, 2.0, &options).dims(), [8, 3, 64, 64]);
//! ```
//!
//! # Conventions
//!
//! - **Images** are `[B, C, *spatial]` with one to five spatial axes, each of at most 2²⁸ samples.
//!   Batch and channel axes are never interpolated, and an `axis` argument counts spatial axes only.
//! - **Positions** are in index order and in voxels, with sample `i` at `i`. Beyond ±2³⁰ they count
//!   as ±2³⁰. A NaN position gives NaN, or 0 in an integer result, and sends back no gradient.
//! - **Dtypes.** A result has its input's kind and dtype; [`Spline`] offers others. Integer results
//!   round half away from zero and saturate, and at order 0 they are the input's values exactly.
//!   Sums are taken in f64 if the image or the positions are f64, and for integers wider than 16
//!   bits where the device has f64; otherwise in f32.
//! - **Gradients** reach a float image, through the prefilter, and every tensor of positions. A
//!   result that is `cval`, or that a non-finite `cval` reaches, sends back none.
//! - **Non-finite samples** spoil the results whose taps touch them. With the prefilter that
//!   includes some dozens of samples around them, where SciPy spoils whole lines.

mod affine;
mod edt;
mod field;
mod filter;
mod options;
mod per_axis;
mod rotate;
mod spline;
mod zoom;

pub use affine::{Affine, affine_transform};
pub use edt::{Edt, EdtOptions, distance_transform_edt};
pub use field::{SplineSamples, map_coordinates, warp};
pub use filter::{spline_filter, spline_filter1d};
pub use options::{FilterOptions, Mode, ParseModeError, SplineOptions};
pub use per_axis::PerAxis;
pub use rotate::{Rotation, rotate};
pub use spline::Spline;
pub use zoom::{Zoom, shift, zoom, zoom_shift};

/// Another name for [`SplineSamples`].
#[doc(no_inline)]
pub use SplineSamples as Sampled;

pub(crate) use filter::prefilter_over;

//! Addresses, stencils and walks on grids, for `sdf` and `ndimage`.

mod basis;
mod boundary;
mod march;
mod place;
mod sites;

pub use boundary::Mode;

pub(crate) use basis::{Axis, Basis, PerAxis, Stencil, Terms};
pub(crate) use boundary::{Endless, Extension};
pub(crate) use march::{March, on_axes};
pub(crate) use place::*;
pub(crate) use sites::Sites;

use crate::runtime::Buffer;

/// The most spatial axes.
pub const MOST_AXES: usize = 5;
/// The highest order.
pub const HIGHEST_ORDER: usize = 5;
/// The coefficients that a padded spline has beyond each end of an axis.
pub const MARGIN: usize = 12;

/// Grids or images as `[B * C, lines, x]`.
pub(crate) fn as_lines(images: &Buffer) -> Buffer {
    images.grouped(2, images.shape.len().saturating_sub(1))
}

//! Contact between convex shapes: how far apart they are, and how much they overlap.
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry::contact::{self, Colliders};
//!
//! # let device = Device::flex();
//! // Two boxes as (x, y, width, height, angle).
//! let left = Colliders::rectangles(Tensor::from_floats([[[0.0, 0.0, 4.0, 2.0, 0.0]]], &device));
//! let right = Colliders::rectangles(Tensor::from_floats([[[3.0, 0.0, 4.0, 2.0, 0.0]]], &device));
//! let contact = contact::separation(&left, &right, &Default::default());
//! assert_eq!(contact.distances.into_scalar::<f32>(), -1.0);
//! assert_eq!(contact::iou(&left, &right, &Default::default()).iou.into_scalar::<f32>(), 1.0 / 7.0);
//! ```
//!
//! The two sides of a call may be of different kinds. They have the same dimensions and dtype, and either
//! may have one row for all. Results are exact but for rounding, which follows the size of a pair and
//! not its distance from the origin.
//!
//! A collider is *improper* if one of its numbers is not finite, a size or a radius is negative, or its
//! quaternion is zero. Its pairs give NaN and no gradient, so NaN serves as padding.

mod colliders;
mod iou;
mod separation;

pub use colliders::Colliders;
pub use iou::{IouOptions, Overlap, iou, iou_all_pairs};
pub use separation::{Separation, SeparationOptions, separation, separation_all_pairs};

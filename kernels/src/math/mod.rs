//! The scalars, vectors and poses that every family shares.

mod angle;
mod element;
mod pose;
mod real;
mod vector;

pub use element::Dtype;
pub use real::Real;

pub(crate) use angle::*;
pub(crate) use element::{Element, Quad, QuadExpand};
pub(crate) use pose::*;
pub(crate) use real::*;
pub(crate) use vector::*;

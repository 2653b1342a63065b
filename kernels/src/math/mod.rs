//! Scalars, vectors and row conventions that every family shares.

mod angle;
mod real;
mod rows;
mod vector;

pub use real::Real;

pub(crate) use angle::*;
pub(crate) use real::*;
pub(crate) use rows::*;
pub(crate) use vector::*;

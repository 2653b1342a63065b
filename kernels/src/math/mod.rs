//! Scalars, vectors, poses and row conventions that every family shares.

mod angle;
mod pose;
mod real;
mod rows;
mod vector;

pub use real::Real;

pub(crate) use angle::*;
pub(crate) use pose::*;
pub(crate) use real::*;
pub(crate) use rows::*;
pub(crate) use vector::*;

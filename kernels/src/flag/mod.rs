//! Masks.

mod copy_rows;
mod count_mask;
mod splice;

pub use copy_rows::*;
pub use count_mask::*;
pub use splice::{Splice, SpliceInputs, SpliceOutputs};

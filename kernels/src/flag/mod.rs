//! Masks.

mod copy_rows;
mod count_mask;

pub use copy_rows::*;
pub use count_mask::*;

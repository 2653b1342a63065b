//! A position among the nodes of one axis.

use crate::prelude::*;

/// Positions are clamped to this, so that they fit an `i32` with an index added.
pub const FARTHEST: f32 = (1 << 30) as f32;

/// A position along one axis.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Place<R: Real> {
    pub whole: i32,
    /// From 0 to 1.
    pub fraction: R,
    pub is_nan: bool,
}

#[cube]
impl<R: Real> Place<R> {
    /// The place `distance` beyond node `node`.
    #[host_inline]
    pub fn new(node: i32, distance: R) -> Place<R> {
        let bounded = within::<R>(distance, R::new(-FARTHEST), R::new(FARTHEST));
        let whole = R::round_down(bounded);
        Place::<R> {
            whole: node + R::to_signed(whole),
            fraction: bounded - whole,
            is_nan: is_nan::<R>(distance),
        }
    }
}

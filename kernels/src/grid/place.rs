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

/// An [`Interior`] ends here at the latest, since an f32 with an exponent of 23 holds a lower index in its last bits.
const INDICES: usize = 1 << 23;

/// For shortcuts: the positions from an axis's first node to just before its last, where no boundary mode has a say.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Interior<R: Real> {
    pub end: R,
}

#[cube]
impl<R: Real> Interior<R> {
    #[host_inline]
    pub fn new(nodes: usize) -> Interior<R> {
        Interior::<R> { end: R::from_index(lesser(greater(nodes, 1usize) - 1, INDICES)) }
    }

    /// NaN is tested by its bits, since under fast math it may pass a comparison.
    #[host_inline]
    pub fn holds(self, position: R) -> bool {
        (position >= zero::<R>()) & (position < self.end) & !is_nan::<R>(position)
    }

    /// The index and the fraction of a position that an interior holds.
    #[host_inline]
    pub fn split(position: R) -> (usize, R) {
        // The last bits of this sum are the index. A cast would also test for saturation.
        let raised = R::to_single(R::round_down(position)) + comptime!(INDICES as f32);
        (unsigned(single_bits(raised)) as usize % INDICES, position - R::round_down(position))
    }
}

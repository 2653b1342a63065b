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

/// For the CPU's shortcuts: the positions from an axis's first node to just before its last, where no boundary
/// mode has a say.
#[derive(Clone, Copy)]
pub struct Interior<R> {
    end: R,
}

impl<R: Real> Interior<R> {
    /// It ends here at the latest, since an f32 with an exponent of 23 holds a lower index in its last bits.
    const INDICES: usize = 1 << 23;

    #[host_inline]
    pub fn new(nodes: usize) -> Self {
        Self { end: R::from_index(nodes.saturating_sub(1).min(Self::INDICES)) }
    }

    #[host_inline]
    pub fn holds(self, position: R) -> bool {
        (position >= zero()) & (position < self.end)
    }

    /// The index and the fraction of a position that an interior holds.
    #[host_inline]
    pub fn split(position: R) -> (usize, R) {
        // The last bits of this sum are the index. A cast would also test for saturation.
        let raised = R::to_single(R::round_down(position)) + Self::INDICES as f32;
        (raised.to_bits() as usize % Self::INDICES, position - R::round_down(position))
    }
}

//! Which colliders of two sets meet.

use super::collider::{Collider, Colliders, Kind};
use crate::prelude::*;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pairing {
    pub kinds: [Kind; 2],
    pub dimensions: usize,
    /// Whether each left collider meets every right one of its row, and not just its match.
    pub all: bool,
    /// The rows, lines and columns of a result. Matched pairs have one column.
    pub shape: [usize; 3],
    pub zero_padding: bool,
}

slots!(PairInputs {
    /// `[B, N, lanes]`, or `[B, N, V, 2]` for polygons. Axes of size 1 broadcast.
    left,
    /// `[B, N]`
    left_counts,
    right,
    right_counts,
});

arguments! {
    pub struct Pairs<R: Real> {
        pub left: Colliders<R>,
        pub right: Colliders<R>,
        pub columns: Divisor,
        #[cube(comptime)]
        pub all: bool,
    }
}

impl<R: Real> Pairs<R> {
    pub fn new(pairing: Pairing, inputs: &PairInputs<Buffer>) -> Self {
        let Pairing { kinds, dimensions, all, shape, .. } = pairing;
        Self {
            left: Colliders::new(&inputs.left, &inputs.left_counts, kinds[0], dimensions),
            right: Colliders::new(&inputs.right, &inputs.right_counts, kinds[1], dimensions),
            columns: Divisor::new(shape[2]),
            all,
        }
    }
}

/// Two colliders with one anchor.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Pair<R: Real> {
    pub left: Collider<R>,
    pub right: Collider<R>,
}

#[cube]
impl<R: Real> Pairs<R> {
    #[host_inline]
    pub fn at(&self, row: usize, line: usize, column: usize) -> Pair<R> {
        let left = self.left.read(row, line);
        let right = self.right.read(row, if comptime!(self.all) { column } else { line });
        Pair::<R>::new(left, right)
    }
}

#[cube]
impl<R: Real> Pair<R> {
    #[host_inline]
    pub fn new(left: Collider<R>, right: Collider<R>) -> Pair<R> {
        Pair::<R> { left, right: right.anchored(left.anchor) }
    }

    #[host_inline]
    pub fn is_proper(self) -> bool {
        self.left.is_proper && self.right.is_proper
    }

    /// Whether both have a point, which a polygon without vertices lacks.
    #[host_inline]
    pub fn has_points(self) -> bool {
        self.left.corners > 0 && self.right.corners > 0
    }

    /// The pair's extent, which tolerances for rounding are relative to.
    #[host_inline]
    pub fn size(self) -> R {
        let (left, right) = (self.left.core, self.right.core);
        (left.half + right.half + (right.centre - left.centre).absolute()).largest()
    }
}

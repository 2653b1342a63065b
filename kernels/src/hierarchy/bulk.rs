//! Judges the cuts of a node by how bulky they leave its children, for a [thorough](super::Effort) build.

use super::arrange::Spots;
use crate::prelude::*;
use crate::primitive::Box3;

/// The spots by which a child's box is estimated. With half as many, the errors cancel the gain.
pub const SAMPLES: usize = 32;
/// A node's trials: each of two children, for a cut along each of three axes.
pub const TRIALS: usize = 6;

/// The squared girth of a box. It follows the surface area, which decides how many rays meet the box
/// (Goldsmith and Salmon, 1987), but also tells a long flat box from a square one.
#[cube]
#[host_inline]
pub fn bulk<R: Real>(sides: V3<R>) -> f32 {
    let girth = R::to_single(sides.x + sides.y + sides.z);
    girth * girth
}

/// Some slots that are spread evenly over a range.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Sampling {
    first: usize,
    stride: usize,
    rest: usize,
    count: usize,
}

#[cube]
impl Sampling {
    /// `count` of the `len` slots from `first` on.
    #[host_inline]
    pub fn new(first: usize, len: usize, count: usize) -> Sampling {
        Sampling { first, stride: len / count, rest: len % count, count }
    }

    /// Every slot from `first` on.
    pub fn every(first: usize) -> Sampling {
        Sampling { first, stride: 1usize, rest: 0usize, count: 1usize }
    }

    #[host_inline]
    pub fn slot(self, sample: usize) -> usize {
        // Evenly spaced samples of a regular mesh could all lie on one line.
        let jitter = sample * sample * 37 % greater(self.stride, 1usize);
        self.first + sample * self.stride + sample * self.rest / self.count + jitter
    }
}

/// A node whose spots lie at `first..end` of three sorted lists, and whose right child begins at `middle`.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Cut {
    pub first: usize,
    pub middle: usize,
    pub end: usize,
}

#[cube]
impl Cut {
    /// The bits of the bulk in one of the [`TRIALS`]. Each lane of `keys` is a list, and a key's
    /// bits in `mask` say which of the `sampling` it stands for.
    pub fn trial<R: Real>(
        self,
        trial: usize,
        keys: &View<u32>,
        mask: u32,
        spots: &Spots<R>,
        sampling: Sampling,
    ) -> u32 {
        let is_right = trial % 2 == 1;
        let first = select(is_right, self.middle, self.first);
        let len = select(is_right, self.end, self.middle) - first;
        let mut extent = Box3::<R>::empty();
        let count = lesser(len, SAMPLES);
        for sample in 0..count {
            let place = select(len > SAMPLES, sample * (len - 1) / (SAMPLES - 1), sample);
            let number = keys.lane(0usize, first + place, trial / 2) & mask;
            extent = extent.union(Box3::<R>::at(spots.at(sampling.slot(number as usize))));
        }
        u32::reinterpret(select(len > 0, bulk::<R>(extent.high - extent.low), 0.0f32))
    }
}

/// The axis with the least bulk, given the trials of all nodes.
#[cube]
pub fn best_trial(trials: &View<u32>, node: usize) -> usize {
    let mut best = 0usize;
    let mut least = i32::MAX.runtime();
    #[unroll]
    for axis in 0..3usize {
        let first = node * TRIALS + 2 * axis;
        let (left, right) = (trials.at(0usize, first), trials.at(0usize, first + 1));
        // Bulks are compared as bits, so that all units choose the same axis even if one is NaN.
        let own = single_bits(f32::reinterpret(left) + f32::reinterpret(right));
        best = select(own < least, axis, best);
        least = lesser(own, least);
    }
    best
}

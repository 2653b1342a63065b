//! Sorts keys in shared memory, and searches sorted ones.

use cubecl::prelude::*;

use super::{TeamShape, View};
use crate::math::{Element, differ};

/// Shared memory serves this many words at once, if each lies in another bank.
const BANKS: usize = 32;

/// Batcher's bitonic sort of `lists` separate lists, one in each lane of `keys`. `len` must be
/// [agreed](super::agreed), and the slots beyond it must hold the highest keys. Waits for the cube
/// before and after.
#[cube]
pub fn team_sort(
    keys: &View<u32>,
    len: usize,
    unit: usize,
    #[comptime] shape: TeamShape,
    #[comptime] lists: usize,
) {
    sync_cube();
    let mut run = 1usize;
    while run < len {
        let mut gap = run;
        while gap > 0 {
            #[unroll]
            for chunk in 0..comptime!(shape.per_unit / 2) {
                let pair = chunk * shape.units + unit;
                let low = 2 * pair - (pair & (gap - 1));
                let high = low ^ select(gap == run, 2 * run - 1, gap);
                // Half of the units take the high slot first, so that no two of a plane meet in one bank.
                let is_turned = (pair & (BANKS / 2) != 0) & (gap < BANKS);
                let (one, other) = (select(is_turned, high, low), select(is_turned, low, high));
                #[unroll]
                for list in 0..lists {
                    let (a, b) = (keys.lane(0usize, one, list), keys.lane(0usize, other, list));
                    if differ(b < a, is_turned) {
                        keys.set_lane(0usize, one, list, b);
                        keys.set_lane(0usize, other, list, a);
                    }
                }
            }
            sync_cube();
            gap /= 2;
        }
        run *= 2;
    }
}

/// How many of the first `len` keys of a sorted row are below `key`.
#[cube]
#[host_inline]
pub fn count_below<T: Element>(keys: &View<T>, row: usize, len: usize, key: T) -> usize {
    let mut below = 0usize;
    let mut candidates = len + 1;
    while candidates > 1 {
        let half = candidates / 2;
        below += select(keys.at(row, below + half - 1) < key, half, 0usize);
        candidates -= half;
    }
    below
}

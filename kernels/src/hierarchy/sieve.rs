//! The search for the best of shapes that are costly to score.
//!
//! A stop's shapes first pass a cheap test without branches. It leaves so few that the lanes of a
//! plane mostly score theirs together.

use super::{Best, Forest, LEAF, Probe, Tree, Walk, advance};
use crate::prelude::*;

/// The slots that are sifted at once: a bit for each.
pub const SIFTED: usize = 32;

#[cube]
pub trait Sieve<R: Real>: Probe<R> {
    /// False only if the slot's score is over the `limit`.
    fn passes(probe: &Self, forest: &Forest<R>, slot: usize, limit: R) -> bool;

    fn score(probe: &Self, forest: &Forest<R>, slot: usize) -> R;
}

/// Improves on `best` until the walk ends, or else until it has any shape.
#[cube]
#[inline(always)]
pub fn sift_for_best<R: Real, S: Sieve<R>>(
    best: &mut Best<R>,
    walk: &mut Walk,
    forest: &Forest<R>,
    tree: Tree,
    probe: &mut S,
    #[comptime] stops_at_any: bool,
) {
    let mut limit = best.score;
    while advance::<R, S>(walk, forest, tree, probe, limit) {
        let (start, end) = walk.distinct_slots::<R>(forest, tree);
        let mut first = start;
        while first < end {
            let mut due = sift::<R, S>(forest, &*probe, best.score, first, end);
            while due != 0 {
                let slot = first + due.trailing_zeros() as usize;
                best.consider(forest, slot, S::score(&*probe, forest, slot));
                due &= due - 1;
            }
            first += SIFTED;
        }
        limit = select(stops_at_any.runtime() && best.exists(), -one::<R>(), best.score);
    }
}

/// A bit for each slot that passes, of the first [`SIFTED`] before the `end`.
#[cube]
#[inline(always)]
fn sift<R: Real, S: Sieve<R>>(
    forest: &Forest<R>,
    probe: &S,
    limit: R,
    first: usize,
    end: usize,
) -> u32 {
    let count = lesser(end - first, SIFTED);
    let mut due = 0u32;
    let mut done = 0usize;
    // Unrolled tests of triangles take long to compile, and gain nothing.
    if comptime!(forest.layout.slot_records == 1) {
        while done + LEAF <= count {
            let mut leaf = 0u32;
            #[unroll]
            for index in 0..LEAF {
                leaf |=
                    (S::passes(probe, forest, first + done + index, limit) as u32) << index as u32;
            }
            due |= leaf << done as u32;
            done += LEAF;
        }
    }
    for index in done..count {
        due |= (S::passes(probe, forest, first + index, limit) as u32) << index as u32;
    }
    due
}

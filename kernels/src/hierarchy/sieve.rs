//! The search for the best of shapes that are costly to score.
//!
//! At each node where the walk stops, the shapes first take a cheap test without branches, and only those that
//! pass are scored. So few pass that the units of a plane mostly do their scoring at the same time.

use super::{Best, Forest, LEAF, Probe, Tree, Walk, advance};
use crate::prelude::*;

/// The slots that take the cheap test at once. Each gets one bit of a mask.
pub const SIFTED: usize = 32;

#[cube]
pub trait Sieve<R: Real>: Probe<R> {
    /// False only if the slot's score is over the `limit`.
    fn passes(probe: &Self, forest: &Forest<R>, slot: usize, limit: R) -> bool;

    fn score(probe: &Self, forest: &Forest<R>, slot: usize) -> R;
}

/// Improves on `best` until the walk ends. With `stops_at_any`, it ends after the first stop that
/// finds a shape.
#[cube]
#[host_inline]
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

/// Tests up to [`SIFTED`] slots of `first..end`, and sets a bit for each that passes.
#[cube]
#[host_inline]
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
    // Only the smallest shapes are unrolled. Unrolled tests of triangles take too many registers,
    // and those in f64 would overflow a GPU's instruction cache.
    if comptime!(forest.layout.slot_records == 1 && R::DTYPE.size() == 4) {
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

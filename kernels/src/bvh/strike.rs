//! The walk that finds the first segment on a ray.

use crate::hierarchy::{Beam, Best, Forest, LEAF, Tree, Walk, advance};
use crate::prelude::*;
use crate::primitive::Ray;

/// The segments that are sifted at once: a bit for each.
const SIFTED: usize = 32;

/// The first segment within `range`, scored by its distance.
#[cube]
#[inline(always)]
pub fn first_strike<R: Real>(forest: &Forest<R>, tree: Tree, ray: Ray<R>, range: R) -> Best<R> {
    let mut probe = Beam::<R>::new(forest, tree, ray.origin.lifted(), ray.direction.lifted());
    // One far vertex blunts the sieve, but the boxes still prune.
    let reach = forest.rectangle(tree.base + 1).reach(ray.origin);
    let slack = rounding::<R>() * reach + R::new(1e-30f32);
    let mut best = Best::<R>::up_to(range);
    let levels = comptime!((SIFTED / LEAF).ilog2() as usize).runtime();
    let mut walk = Walk::above_leaves::<R>(forest, tree, levels);
    while advance::<R, Beam<R>>(&mut walk, forest, tree, &mut probe, best.score) {
        let (start, end) = walk.distinct_slots::<R>(forest, tree);
        let mut first = start;
        while first < end {
            let mut due = sift::<R>(forest, ray, slack, first, lesser(end - first, SIFTED));
            while due != 0 {
                let slot = first + due.trailing_zeros() as usize;
                let (a, b) = forest.segment(slot);
                best.consider(forest, slot, ray.strike(a, b).distance);
                due &= due - 1;
            }
            first += SIFTED;
        }
    }
    best
}

/// A bit for each of `count` slots whose segment comes within `slack` of the ray's line. It has no
/// branches, and leaves so few that the lanes of a plane mostly try theirs together.
#[cube]
#[inline(always)]
fn sift<R: Real>(forest: &Forest<R>, ray: Ray<R>, slack: R, first: usize, count: usize) -> u32 {
    let line = ray.direction.cross(ray.origin);
    let (low, high) = (line - slack, line + slack);
    let mut due = 0u32;
    let mut done = 0usize;
    while done + LEAF <= count {
        let mut leaf = 0u32;
        #[unroll]
        for index in 0..LEAF {
            leaf |= spans::<R>(forest, ray, first + done + index, low, high) << index as u32;
        }
        due |= leaf << done as u32;
        done += LEAF;
    }
    for index in done..count {
        due |= spans::<R>(forest, ray, first + index, low, high) << index as u32;
    }
    due
}

#[cube]
#[inline(always)]
fn spans<R: Real>(forest: &Forest<R>, ray: Ray<R>, slot: usize, low: R, high: R) -> u32 {
    let (a, b) = forest.segment(slot);
    let (start, end) = (ray.direction.cross(a), ray.direction.cross(b));
    ((lesser(start, end) <= high) & (greater(start, end) >= low)) as u32
}

//! The walk that finds the first segment on a ray.

use crate::hierarchy::{Beam, Best, Forest, LEAF, Probe, SIFTED, Sieve, Tree, Walk, sift_for_best};
use crate::prelude::*;
use crate::primitive::Ray;

/// The first segment within `range`, scored by its distance.
#[cube]
#[host_inline]
pub fn first_strike<R: Real>(forest: &Forest<R>, tree: Tree, ray: Ray<R>, range: R) -> Best<R> {
    let beam = Beam::<R>::new(forest, tree, ray.origin.lifted(), ray.direction.lifted());
    let (line, slack) = (ray.direction.cross(ray.origin), beam.slack);
    let mut probe = Strip::<R> { beam, ray, low: line - slack, high: line + slack };
    let mut best = Best::<R>::up_to(range);
    let levels = comptime!((SIFTED / LEAF).ilog2() as usize).runtime();
    let mut walk = Walk::above_leaves::<R>(forest, tree, levels);
    sift_for_best::<R, Strip<R>>(&mut best, &mut walk, forest, tree, &mut probe, false);
    best
}

/// A ray, and the edges of a thin strip round its line.
#[derive(CubeType)]
struct Strip<R: Real> {
    beam: Beam<R>,
    ray: Ray<R>,
    low: R,
    high: R,
}

#[cube]
impl<R: Real> Probe<R> for Strip<R> {
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        probe.beam.entry(forest.bounds(place), false)
    }
}

#[cube]
impl<R: Real> Sieve<R> for Strip<R> {
    #[host_inline]
    fn passes(probe: &Self, forest: &Forest<R>, slot: usize, _limit: R) -> bool {
        let (a, b) = forest.segment(slot);
        let (start, end) = (probe.ray.direction.cross(a), probe.ray.direction.cross(b));
        (lesser(start, end) <= probe.high) & (greater(start, end) >= probe.low)
    }

    #[host_inline]
    fn score(probe: &Self, forest: &Forest<R>, slot: usize) -> R {
        let (a, b) = forest.segment(slot);
        probe.ray.strike(a, b).distance
    }
}

//! The walk to a point's nearest neighbours.

use crate::hierarchy::{Best, Forest, Probe, Sieve, Tree, Walk, advance};
use crate::prelude::*;
use crate::primitive::HUGE;

/// Scores nodes by their squared distance from a point.
#[derive(CubeType)]
pub struct Search<R: Real> {
    point: V3<R>,
    /// The neighbour that a point must beat.
    pub last: Best<R>,
}

#[cube]
impl<R: Real> Probe<R> for Search<R> {
    /// A node that can only tie is skipped unless it holds a point with a lower number. Otherwise a
    /// query would try all the points of a cloud that has collapsed to one place.
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        let mut bound = probe.square(forest.bounds(place).clamp(probe.point));
        if bound == probe.last.score && forest.note(place) >= probe.last.number {
            bound = R::new(HUGE);
        }
        bound
    }
}

#[cube]
impl<R: Real> Sieve<R> for Search<R> {
    #[host_inline]
    fn passes(probe: &Self, forest: &Forest<R>, slot: usize, limit: R) -> bool {
        probe.score_of(forest, slot) <= limit
    }

    #[host_inline]
    fn score(probe: &Self, forest: &Forest<R>, slot: usize) -> R {
        probe.score_of(forest, slot)
    }
}

#[cube]
impl<R: Real> Search<R> {
    /// For the points whose squared distance is at most `limit`.
    #[host_inline]
    pub fn new(point: V3<R>, limit: R) -> Search<R> {
        Search::<R> { point, last: Best::<R>::up_to(limit) }
    }

    #[host_inline]
    fn square(&self, point: V3<R>) -> R {
        (point - self.point).dot(point - self.point)
    }

    /// The squared distance of a slot's point, plus its [penalty](super::build).
    #[host_inline]
    pub fn score_of(&self, forest: &Forest<R>, slot: usize) -> R {
        let record = forest.shape(slot, 0usize);
        self.square(V3::<R>::of(record)) + record.w
    }

    /// Moves on to the next leaf that may hold a better point, if there is one.
    #[host_inline]
    pub fn advance(&mut self, walk: &mut Walk, forest: &Forest<R>, tree: Tree) -> bool {
        let limit = self.last.score;
        advance::<R, Search<R>>(walk, forest, tree, self, limit)
    }

    /// Makes a slot's point the `last` if it is better, and says whether it was.
    #[host_inline]
    pub fn consider(&mut self, forest: &Forest<R>, slot: usize) -> bool {
        let score = self.score_of(forest, slot);
        self.last.consider(forest, slot, score)
    }
}

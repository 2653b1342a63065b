//! The walk to a point's nearest neighbours.

use crate::hierarchy::{Best, Forest, Probe, Tree, Walk, advance};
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
        let mut bound = probe.score(forest.bounds(place).clamp(probe.point));
        if bound == probe.last.score && forest.note(place) >= probe.last.number {
            bound = R::new(HUGE);
        }
        bound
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
    fn score(&self, point: V3<R>) -> R {
        (point - self.point).dot(point - self.point)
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
        let score = self.score(V3::<R>::of(forest.shape(slot, 0usize)));
        self.last.consider(forest, slot, score)
    }
}

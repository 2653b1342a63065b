//! The walk to a point's nearest neighbours.

use super::ranking::precedes;
use crate::hierarchy::{Best, Forest, Probe, Tree, Walk, advance};
use crate::prelude::*;

/// Scores nodes by their squared distance from a point.
#[derive(CubeType)]
pub struct Search<R: Real> {
    point: V3<R>,
    /// The neighbour that a point must beat.
    pub last: Best<R>,
}

#[cube]
impl<R: Real> Probe<R> for Search<R> {
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        probe.score(forest.bounds(place).clamp(probe.point))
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

    /// The slots to try now. There are none if they can only tie, and have no lower number. The walk then climbs
    /// past all such nodes, since otherwise a query would try every point of a cloud that has collapsed to one place.
    #[host_inline]
    pub fn slots(&mut self, walk: &mut Walk, forest: &Forest<R>, tree: Tree) -> (usize, usize) {
        let (first, end) = walk.slots(tree);
        let is_futile = self.is_futile(forest, tree.base + walk.node as usize);
        let mut climbs = is_futile;
        while climbs && walk.node > 1 {
            climbs = self.is_futile(forest, tree.base + walk.node as usize / 2);
            if climbs {
                walk.climb();
            }
        }
        (first, select(is_futile, first, end))
    }

    #[host_inline]
    fn is_futile(&mut self, forest: &Forest<R>, place: usize) -> bool {
        let mut is_futile = Search::<R>::bound(self, forest, place) >= self.last.score;
        if is_futile {
            is_futile = forest.note(place) >= self.last.number;
        }
        is_futile
    }

    /// A slot's score and number.
    #[host_inline]
    pub fn candidate(&self, forest: &Forest<R>, slot: usize) -> (R, i32) {
        let (point, number) = forest.numbered_point(slot);
        (self.score(point), number)
    }

    /// Makes a slot's point the `last` if it is better.
    #[host_inline]
    pub fn consider(&mut self, forest: &Forest<R>, slot: usize) {
        let (score, number) = self.candidate(forest, slot);
        if precedes::<R>(score, number, self.last.score, self.last.number, false) {
            self.last.score = score;
            self.last.number = number;
        }
    }
}

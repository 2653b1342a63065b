//! The sorted lists of a search for `k` neighbours. Their indices are constants, so a GPU holds them in registers.

use super::search::Search;
use crate::hierarchy::{Forest, LEAF};
use crate::prelude::*;
use crate::primitive::HUGE;

pub const MOST_NEIGHBOURS: usize = 128;

type List<T> = Local<T, MOST_NEIGHBOURS>;

/// The best points so far, by score and then by number. An empty place has the number `i32::MAX`.
#[derive(CubeType)]
pub struct Ranking<R: Real> {
    pub scores: List<R>,
    pub numbers: List<i32>,
    #[cube(comptime)]
    k: usize,
}

#[cube]
impl<R: Real> Ranking<R> {
    #[host_inline]
    pub fn up_to(limit: R, #[comptime] k: usize) -> Ranking<R> {
        let mut ranking = Ranking::<R> { scores: List::<R>::new(), numbers: List::<i32>::new(), k };
        #[unroll]
        for place in 0..k {
            ranking.scores[place] = limit;
            ranking.numbers[place] = i32::MAX;
        }
        ranking
    }

    /// The newcomer takes its place, and pushes those behind it on by one.
    #[host_inline]
    pub fn insert(&mut self, score: R, number: i32) {
        let mut moving_score = score;
        let mut moving_number = number;
        #[unroll]
        for place in 0..self.k {
            let (held, owner) = (self.scores[place], self.numbers[place]);
            let is_ahead = (score < held) | ((score == held) & (number < owner));
            self.scores[place] = select(is_ahead, moving_score, held);
            self.numbers[place] = select(is_ahead, moving_number, owner);
            moving_score = select(is_ahead, held, moving_score);
            moving_number = select(is_ahead, owner, moving_number);
        }
    }
}

/// The lowest scores so far, without their points. A whole leaf joins them through Batcher's bitonic
/// networks, which have no branches and cost about as much as one [insertion](Ranking::insert).
#[derive(CubeType)]
pub struct Lowest<R: Real> {
    scores: List<R>,
    #[cube(comptime)]
    k: usize,
}

#[cube]
impl<R: Real> Lowest<R> {
    #[host_inline]
    pub fn up_to(limit: R, #[comptime] k: usize) -> Lowest<R> {
        let mut scores = List::<R>::new();
        #[unroll]
        for place in 0..comptime!(k.next_power_of_two()) {
            scores[place] = limit;
        }
        Lowest::<R> { scores, k }
    }

    /// A score that `k` points do not exceed, even if they are scored again and round differently.
    #[host_inline]
    pub fn limit(&self) -> R {
        self.scores[comptime!(self.k - 1)] * (one::<R>() + rounding::<R>())
    }

    /// Takes the scores of up to a leaf of the slots `first..end`, and gives the lowest of them.
    #[host_inline]
    pub fn take(&mut self, search: &Search<R>, forest: &Forest<R>, first: usize, end: usize) -> R {
        let mut leaf = Local::<R, LEAF>::new();
        #[unroll]
        for index in 0..LEAF {
            let score = search.score_of(forest, lesser(first + index, end - 1));
            leaf[index] = select(first + index < end, score, R::new(HUGE));
        }
        #[unroll]
        for level in 0..comptime!(LEAF.ilog2() as usize) {
            #[unroll]
            for stage in 0..comptime!(LEAF.ilog2() as usize) {
                #[unroll]
                for pair in 0..comptime!(LEAF / 2) {
                    if stage <= level {
                        let (low, high) =
                            bitonic_pair(pair, 1usize << level, (1usize << level) >> stage);
                        let (a, b) = (leaf[low], leaf[high]);
                        leaf[low] = lesser(a, b);
                        leaf[high] = greater(a, b);
                    }
                }
            }
        }
        let len = comptime!(self.k.next_power_of_two());
        #[unroll]
        for index in 0..comptime!(len.min(LEAF)) {
            self.scores[len - 1 - index] = lesser(self.scores[len - 1 - index], leaf[index]);
        }
        #[unroll]
        for stage in 0..comptime!(len.ilog2() as usize) {
            #[unroll]
            for pair in 0..comptime!(len / 2) {
                let (low, high) = bitonic_pair(pair, len.runtime(), len.runtime() >> (stage + 1));
                let (a, b) = (self.scores[low], self.scores[high]);
                self.scores[low] = lesser(a, b);
                self.scores[high] = greater(a, b);
            }
        }
        leaf[0usize]
    }
}

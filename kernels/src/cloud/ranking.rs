//! A query's nearest points so far, as a sorted list that a GPU holds in registers.

use crate::hierarchy::LEAF;
use crate::prelude::*;

pub const MOST_NEIGHBOURS: usize = 128;

/// Whether one point ranks before another: by its score, and then by its number. Neither is negative.
/// With `has_wide_integers`, an f32 and its number are compared as one integer, which takes fewer instructions.
#[cube]
#[host_inline]
pub fn precedes<R: Real>(
    score: R,
    number: i32,
    other_score: R,
    other_number: i32,
    #[comptime] has_wide_integers: bool,
) -> bool {
    if comptime!(has_wide_integers && R::DTYPE == Dtype::F32) {
        key::<R>(score, number) < key::<R>(other_score, other_number)
    } else {
        (score < other_score) | ((score == other_score) & (number < other_number))
    }
}

#[cube]
#[host_inline]
fn key<R: Real>(score: R, number: i32) -> u64 {
    // CubeCL merges two casts through u32 into one that extends the sign.
    ((unsigned(single_bits(R::to_single(score))) as u64) << 32u64) | unsigned(number) as u64
}

/// The first `k` places are the list. The next [`LEAF`] hold newcomers until they are merged into it.
#[derive(CubeType)]
pub struct Ranking<R: Real> {
    pub scores: Local<R, { MOST_NEIGHBOURS + LEAF }>,
    /// `i32::MAX` where there is no point yet.
    pub numbers: Local<i32, { MOST_NEIGHBOURS + LEAF }>,
    #[cube(comptime)]
    k: usize,
    #[cube(comptime)]
    has_wide_integers: bool,
}

#[cube]
impl<R: Real> Ranking<R> {
    #[host_inline]
    pub fn up_to(
        limit: R,
        #[comptime] k: usize,
        #[comptime] has_wide_integers: bool,
    ) -> Ranking<R> {
        let mut scores = Local::<R, { MOST_NEIGHBOURS + LEAF }>::new();
        let mut numbers = Local::<i32, { MOST_NEIGHBOURS + LEAF }>::new();
        #[unroll]
        for place in 0..k {
            scores[place] = limit;
            numbers[place] = i32::MAX.runtime();
        }
        Ranking::<R> { scores, numbers, k, has_wide_integers }
    }

    #[host_inline]
    fn is_ahead_of(&self, place: usize, score: R, number: i32) -> bool {
        let (held, owner) = (self.scores[place], self.numbers[place]);
        precedes::<R>(score, number, held, owner, comptime!(self.has_wide_integers))
    }

    #[host_inline]
    pub fn set(&mut self, place: usize, score: R, number: i32) {
        self.scores[place] = score;
        self.numbers[place] = number;
    }

    /// Inserts one point, if it belongs in the list. This suits a CPU, which skips the places before it.
    #[host_inline]
    pub fn insert(&mut self, score: R, number: i32) {
        let mut place = self.k.runtime();
        while place > 0 && self.is_ahead_of(place - 1, score, number) {
            self.set(place, self.scores[place - 1], self.numbers[place - 1]);
            place -= 1;
        }
        self.set(place, score, number);
    }

    /// Merges the newcomers into the list. This suits a GPU, where a plane would pay for an insertion
    /// whenever one of its units makes one.
    #[allow(clippy::needless_range_loop, reason = "a kernel unrolls only ranges")]
    #[host_inline]
    pub fn merge(&mut self) {
        let steps = comptime!(network(self.k));
        #[unroll]
        for step in 0..comptime!(steps.len()) {
            self.order(comptime!(steps[step].0).runtime(), comptime!(steps[step].1).runtime());
        }
    }

    #[host_inline]
    fn order(&mut self, early: usize, late: usize) {
        let (score, number) = (self.scores[late], self.numbers[late]);
        let (held, owner) = (self.scores[early], self.numbers[early]);
        let swaps = self.is_ahead_of(early, score, number);
        self.set(early, select(swaps, score, held), select(swaps, number, owner));
        self.set(late, select(swaps, held, score), select(swaps, owner, number));
    }
}

/// The pairs of places that a merge puts in order, one after another (Batcher, 1968).
fn network(k: usize) -> Vec<(usize, usize)> {
    let halvings = |size: usize| (0..size.ilog2()).rev().map(|power| 1usize << power);
    let mut steps = Vec::new();
    // Odd-even merges sort the newcomers.
    for run in halvings(LEAF).rev() {
        for gap in halvings(2 * run) {
            let is_paired = |low: &usize| {
                (low & gap == 0) == (gap == run) && low / (2 * run) == (low + gap) / (2 * run)
            };
            steps.extend((0..LEAF).filter(is_paired).map(|low| (k + low, k + low + gap)));
        }
    }
    // The best of them replace the worst of the list, which then rises and falls.
    steps.extend((0..k.min(LEAF)).map(|turn| (k - 1 - turn, k + turn)));
    // A bitonic merge sorts that, as if the lowest scores came before it to fill a power of two.
    let missing = k.next_power_of_two() - k;
    for gap in halvings(k + missing) {
        let lows = (0..k).filter(|low| (low + missing) & gap == 0);
        steps.extend(lows.map(|low| (low, low + gap)));
    }
    steps
}

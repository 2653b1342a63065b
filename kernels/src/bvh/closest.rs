//! The nearest two segments of two geometries.
//!
//! The units of a plane share out one geometry's segments, and each walks the other's
//! hierarchy. After every round they all adopt the least of their limits. Before that they share out whole runs of
//! segments, and drop those whose box is too far away. The winner is the least of
//! (distance, left segment, right segment), and pruning keeps ties. So it does not depend on the
//! number of units, which is 1 on the CPU and without plane ops.

use super::slots::Vicinity;
use crate::hierarchy::{Best, Forest, LEAF, Probe, Sieve, Tree, Walk, advance, sift_for_best};
use crate::prelude::*;
use crate::primitive::{Box2, HUGE, approach, segments_meet};

/// The units that share one pair, and which of them this is.
#[derive(CubeType)]
pub struct PairTeam {
    pub unit: usize,
    pub units: usize,
    #[cube(comptime)]
    pub is_plane: bool,
}

#[cube]
impl PairTeam {
    #[host_inline]
    pub fn alone() -> PairTeam {
        PairTeam { unit: 0usize, units: 1usize, is_plane: false }
    }

    pub fn plane() -> PairTeam {
        let units = lesser(PLANE_DIM, CUBE_DIM) as usize;
        PairTeam { unit: UNIT_POS_PLANE as usize, units, is_plane: true }
    }

    #[host_inline]
    fn least<T: Element>(&self, value: T) -> T {
        if comptime!(self.is_plane) { plane_min(value) } else { value }
    }

    /// The least `value` of the units that `compete`.
    #[host_inline]
    fn least_of(&self, competes: bool, value: i32) -> i32 {
        self.least::<i32>(select(competes, value, i32::MAX.runtime()))
    }

    /// Whether this unit holds the least score. Not every device reduces f64, so that is compared
    /// in three f32 parts.
    #[host_inline]
    fn holds_least<R: Real>(&self, score: R) -> bool {
        let mut holds = true;
        let mut rest = score;
        #[unroll]
        for _part in 0..comptime!(if R::DTYPE.size() == 8 { 3usize } else { 1usize }) {
            let part = select(holds, R::to_single(rest), HUGE.runtime());
            let lowest = self.least::<f32>(part);
            holds = holds && part == lowest;
            rest = (rest - R::from_single(lowest)) * R::new(16_777_216.0f32);
        }
        holds
    }

    /// Of some evenly spaced vertices, gives the nearest to a point, and whether there is any.
    #[host_inline]
    fn nearest_sample<R: Real>(
        &self,
        forest: &Forest<R>,
        tree: Tree,
        point: V2<R>,
    ) -> (V2<R>, bool) {
        let samples = comptime!(if self.is_plane { 256usize } else { 32usize });
        let stride = tree.size.div_ceil(samples.runtime());
        // A key is a squared distance whose last bits are replaced by the sample's number.
        let mut key = i32::MAX.runtime();
        let mut sample = self.unit;
        while sample * stride < tree.size {
            let (vertex, _) = forest.segment(tree.start + sample * stride);
            let square = single_bits(R::to_single((vertex - point).dot(vertex - point)));
            if forest.slot(tree.start + sample * stride).first >= 0 {
                key = lesser(key, (square & -(samples as i32)) | sample as i32);
            }
            sample += self.units;
        }
        key = self.least::<i32>(key);
        let mut nearest = point;
        if key != i32::MAX {
            let winner = (key & (samples as i32 - 1)) as usize;
            let (vertex, _) = forest.segment(tree.start + winner * stride);
            nearest = vertex;
        }
        (nearest, key != i32::MAX)
    }

    /// A positive score that some two segments do not exceed. Going to and fro between the nearest
    /// vertices usually comes so close to the least score that it prunes all but a few segments.
    #[host_inline]
    fn first_limit<R: Real>(
        &self,
        forest: &Forest<R>,
        tree: Tree,
        other: &Forest<R>,
        target: Tree,
    ) -> R {
        let extent = other.rectangle(target.base + 1);
        let centre = extent.low.lerp(extent.high, R::new(0.5f32));
        let (facing, _) = self.nearest_sample::<R>(forest, tree, centre);
        let (theirs, has_theirs) = self.nearest_sample::<R>(other, target, facing);
        let (ours, has_ours) = self.nearest_sample::<R>(forest, tree, theirs);
        let square = (ours - theirs).dot(ours - theirs) * (one::<R>() + rounding::<R>());
        select(has_ours && has_theirs, square + R::new(f32::MIN_POSITIVE), R::new(HUGE))
    }
}

/// An f32 that is at least `x`.
#[cube]
fn rounded_up<R: Real>(x: R) -> f32 {
    let nearest = R::to_single(x);
    let above = nearest + (nearest.abs() * f32::EPSILON + f32::MIN_POSITIVE);
    select(R::from_single(nearest) < x, above, nearest)
}

/// Scores a geometry's segments by their squared distance from the segment `ab`.
#[derive(CubeType)]
struct Span<R: Real> {
    a: V2<R>,
    b: V2<R>,
    around: Vicinity<R>,
    prunes: bool,
}

#[cube]
impl<R: Real> Probe<R> for Span<R> {
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        Vicinity::<R>::bound(&mut probe.around, forest, place)
    }
}

#[cube]
impl<R: Real> Sieve<R> for Span<R> {
    #[host_inline]
    fn passes(probe: &Self, forest: &Forest<R>, slot: usize, limit: R) -> bool {
        let (c, d) = forest.segment(slot);
        (probe.around.bounds.separation_squared(Box2::<R>::between(c, d)) <= limit) | !probe.prunes
    }

    #[host_inline]
    fn score(probe: &Self, forest: &Forest<R>, slot: usize) -> R {
        let (c, d) = forest.segment(slot);
        let apart = approach::<R>(probe.a, probe.b, c, d).squared;
        select(segments_meet::<R>(probe.a, probe.b, c, d), zero::<R>(), apart)
    }
}

/// The nearest segments that a unit has seen.
#[derive(CubeType)]
pub struct Closest<R: Real> {
    pub score: R,
    /// Their first vertices, or `i32::MAX`.
    pub left: i32,
    pub right: i32,
    /// Their second vertices.
    pub left_end: i32,
    pub right_end: i32,
}

#[cube]
impl<R: Real> Closest<R> {
    #[host_inline]
    pub fn none() -> Closest<R> {
        Closest::<R> {
            score: R::new(0.5f32 * HUGE),
            left: i32::MAX.runtime(),
            right: i32::MAX.runtime(),
            left_end: 0i32,
            right_end: 0i32,
        }
    }

    /// Walks `other` once for each of this unit's segments of `tree`. Those belong to the pair's right
    /// geometry if `swapped`.
    pub fn search(
        &mut self,
        forest: &Forest<R>,
        tree: Tree,
        other: &Forest<R>,
        target: Tree,
        team: &PairTeam,
        #[comptime] swapped: bool,
    ) {
        let mut limit = lesser(team.first_limit::<R>(forest, tree, other, target), self.score);
        // A run is a node with a slot for each unit, or else a leaf.
        let levels = (greater(team.units / LEAF, 1usize) as u32).trailing_zeros() as usize;
        let runs = greater(tree.first_stop(levels), 1usize);
        let mut batch = runs;
        while batch < 2 * runs && limit > zero::<R>() {
            let run = batch + team.unit;
            let mut is_due = run < 2 * runs;
            if is_due && runs > 1 {
                let mut around = Vicinity::<R> { bounds: forest.rectangle(tree.base + run) };
                let mut walk = Walk::new::<R>(other, target);
                is_due = advance::<R, Vicinity<R>>(&mut walk, other, target, &mut around, limit);
            }
            let mut next = team.least_of(is_due, run as i32);
            while next != i32::MAX && limit > zero::<R>() {
                let (first, end) = tree.slots(next as usize);
                limit = self.search_run(forest, first, end, other, target, team, limit, swapped);
                next = team.least_of(is_due && run as i32 > next, run as i32);
            }
            batch += team.units;
        }
    }

    /// Does so for the slots `first..end`, and gives the limit that is left.
    #[allow(clippy::too_many_arguments, reason = "a kernel's struct cannot borrow the forests")]
    #[host_inline]
    fn search_run(
        &mut self,
        forest: &Forest<R>,
        first: usize,
        end: usize,
        other: &Forest<R>,
        target: Tree,
        team: &PairTeam,
        given_limit: R,
        #[comptime] swapped: bool,
    ) -> R {
        let mut limit = given_limit;
        let mut round = first;
        while round < end && limit > zero::<R>() {
            let slot = lesser(round + team.unit, end - 1);
            let own = forest.slot(slot);
            if round + team.unit < end && own.first >= 0 {
                let (a, b) = forest.segment(slot);
                let around = Vicinity::<R> { bounds: Box2::<R>::between(a, b) };
                let mut probe = Span::<R> { a, b, around, prunes: other.prunes(target) };
                let mut walk = Walk::new::<R>(other, target);
                let mut best = Best::<R>::up_to(limit);
                sift_for_best::<R, Span<R>>(&mut best, &mut walk, other, target, &mut probe, false);
                if best.exists() {
                    let found = other.slot(best.slot);
                    let left = select(swapped, found.first, own.first);
                    let right = select(swapped, own.first, found.first);
                    let is_earlier = left < self.left || (left == self.left && right < self.right);
                    if best.score < self.score || is_earlier {
                        limit = best.score;
                        self.score = best.score;
                        self.left = left;
                        self.right = right;
                        self.left_end = select(swapped, found.second, own.second);
                        self.right_end = select(swapped, own.second, found.second);
                    }
                }
            }
            // Rounding up to f32 leaves a limit that is still safe.
            limit = lesser(self.score, R::from_single(team.least::<f32>(rounded_up::<R>(limit))));
            round += team.units;
        }
        limit
    }

    /// Takes the vertices of the winner among all units. The score stays the unit's own.
    #[host_inline]
    pub fn adopt_least(&mut self, team: &PairTeam) {
        let is_nearest = team.holds_least::<R>(self.score);
        let left = team.least_of(is_nearest, self.left);
        let ties = is_nearest && self.left == left;
        let right = team.least_of(ties, self.right);
        let wins = ties && self.right == right;
        self.left_end = team.least_of(wins, self.left_end);
        self.right_end = team.least_of(wins, self.right_end);
        self.left = left;
        self.right = right;
    }
}

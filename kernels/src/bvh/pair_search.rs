//! Finds the nearest two segments of each pair of geometries.
//!
//! The units of a plane, which the code calls lanes, share out the smaller geometry's segments, and
//! each walks the larger one's hierarchy. After every round they all adopt the least of their
//! bounds. The winner is the least of (distance, left segment, right segment), and pruning keeps
//! ties. So it does not depend on the number of units, which is 1 on the CPU and without plane ops.

use super::interior::encloses;
use super::link::LEADS;
use super::slots::Vicinity;
use crate::hierarchy::{Forest, Tree, Walk, advance};
use crate::prelude::*;
use crate::primitive::{Box2, HUGE, approach, segments_meet};

/// A pair's record holds the vertices of its nearest left and right segments. If there are none, it
/// begins with one of these codes.
pub const SKIPPED: i32 = -1;
pub const INVALID: i32 = -2;
pub const APART: i32 = -3;
pub const TOUCHING: i32 = -4;

arguments! {
    pub struct PairSearch<R: Real> {
        pub left: Forest<R>,
        pub right: Forest<R>,
        /// On entry, each holds its pair's two geometries, or a code for why it has none. The
        /// search overwrites it with the pair's record.
        pub records: View<i32>,
        pub left_segment: Out<i32>,
        pub right_segment: Out<i32>,
    }
}

impl<R: Real> PairSearch<R> {
    pub fn launch(self, exec: &Exec, pairs: usize) {
        match exec.gpu.as_ref().and_then(|gpu| Some((gpu, gpu.limits.plane?))) {
            Some((gpu, lanes)) => gpu.teams(exec, pairs, lanes, self),
            None => exec.each_costly(pairs, self),
        }
    }
}

// SAFETY: an item reads and writes the record and segments of its own pair.
#[cube]
unsafe impl<R: Real> Item for PairSearch<R> {
    fn run(args: &Self, _row: usize, pair: usize) {
        args.solve(pair, 0usize, 1usize, true, false);
    }
}

// SAFETY: one unit writes the job's own pair, after a barrier that all reach once they have read
// it.
#[cube]
unsafe impl<R: Real> Team for PairSearch<R> {
    /// A cube is meant to be one plane. Should the planes be smaller, each solves the whole pair.
    fn run(args: &Self, pair: usize, unit: usize) {
        args.solve(
            pair,
            UNIT_POS_PLANE as usize,
            lesser(PLANE_DIM, CUBE_DIM) as usize,
            unit == 0,
            true,
        );
    }
}

#[cube]
#[host_inline]
fn least<T: Element>(value: T, #[comptime] planes: bool) -> T {
    if planes { plane_min(value) } else { value }
}

/// Whether this unit holds the plane's least score. Not every device reduces f64, so that is
/// compared in three f32 parts.
#[cube]
#[host_inline]
fn holds_least<R: Real>(score: R, #[comptime] planes: bool) -> bool {
    let mut holds = true;
    let mut rest = score;
    #[unroll]
    for _part in 0..comptime!(if R::DTYPE.size() == 8 { 3usize } else { 1usize }) {
        let part = select(holds, R::to_single(rest), HUGE.runtime());
        let lowest = least::<f32>(part, planes);
        holds = holds && part == lowest;
        rest = (rest - R::from_single(lowest)) * R::new(16_777_216.0f32);
    }
    holds
}

/// An f32 that is at least `x`.
#[cube]
fn rounded_up<R: Real>(x: R) -> f32 {
    let nearest = R::to_single(x);
    let above = nearest + (nearest.abs() * f32::EPSILON + f32::MIN_POSITIVE);
    select(R::from_single(nearest) < x, above, nearest)
}

/// The nearest segments that a unit has seen.
#[derive(CubeType)]
struct Closest<R: Real> {
    score: R,
    /// Their first vertices, or `i32::MAX`.
    left: i32,
    right: i32,
    /// Their second vertices.
    left_end: i32,
    right_end: i32,
}

#[cube]
impl<R: Real> PairSearch<R> {
    #[host_inline]
    fn solve(
        &self,
        pair: usize,
        lane: usize,
        lanes: usize,
        writes: bool,
        #[comptime] planes: bool,
    ) {
        let record = self.records.quad(0usize, pair);
        if planes {
            sync_storage();
        }
        let mut state = record.x;
        let mut left_end = 0i32;
        let mut right = 0i32;
        let mut right_end = 0i32;
        let mut left_segment = NO_INDEX.runtime();
        let mut right_segment = NO_INDEX.runtime();
        if record.x >= 0 {
            let (ours, theirs) =
                (self.left.tree(record.x as usize), self.right.tree(record.y as usize));
            if !(self.left.is_sound(ours) && self.right.is_sound(theirs)) {
                state = INVALID.runtime();
            } else if self.either_contains(ours, theirs, lane, lanes, planes) {
                state = TOUCHING.runtime();
            } else {
                let mut closest = Closest::<R> {
                    score: R::new(0.5f32 * HUGE),
                    left: i32::MAX.runtime(),
                    right: i32::MAX.runtime(),
                    left_end: 0i32,
                    right_end: 0i32,
                };
                if ours.size <= theirs.size {
                    search::<R>(
                        &mut closest,
                        &self.left,
                        ours,
                        &self.right,
                        theirs,
                        lane,
                        lanes,
                        false,
                        planes,
                    );
                } else {
                    search::<R>(
                        &mut closest,
                        &self.right,
                        theirs,
                        &self.left,
                        ours,
                        lane,
                        lanes,
                        true,
                        planes,
                    );
                }

                let nearest = holds_least::<R>(closest.score, planes);
                state = least::<i32>(select(nearest, closest.left, i32::MAX.runtime()), planes);

                let tied = nearest && closest.left == state;
                right = least::<i32>(select(tied, closest.right, i32::MAX.runtime()), planes);
                let wins = tied && closest.right == right;
                left_end = least::<i32>(select(wins, closest.left_end, i32::MAX.runtime()), planes);
                right_end =
                    least::<i32>(select(wins, closest.right_end, i32::MAX.runtime()), planes);
                if least::<i32>((closest.score > zero::<R>()) as i32, planes) == 0 {
                    state = TOUCHING.runtime();
                } else if state == i32::MAX {
                    state = APART.runtime();
                } else {
                    left_segment = state - ours.start as i32;
                    right_segment = right - theirs.start as i32;
                }
            }
        }
        if writes && state != SKIPPED {
            self.records.set_quad(
                0usize,
                pair,
                Quad::<i32>::new(state, left_end, right, right_end),
            );
            self.left_segment.set_of(pair, left_segment);
            self.right_segment.set_of(pair, right_segment);
        }
    }

    #[host_inline]
    fn either_contains(
        &self,
        ours: Tree,
        theirs: Tree,
        lane: usize,
        lanes: usize,
        #[comptime] planes: bool,
    ) -> bool {
        let mut outside = 1i32;
        if self
            .left
            .rectangle(ours.base + 1)
            .separation_squared(self.right.rectangle(theirs.base + 1))
            == zero::<R>()
        {
            let within = has_part_within::<R>(&self.left, ours, &self.right, theirs, lane, lanes)
                || has_part_within::<R>(&self.right, theirs, &self.left, ours, lane, lanes);
            outside = least::<i32>(select(within, 0i32, 1i32), planes);
        }
        outside == 0
    }
}

/// Whether a connected piece in this unit's share begins in the other geometry's interior. A piece
/// that begins outside and enters must cross the boundary, which the search finds.
#[cube]
fn has_part_within<R: Real>(
    forest: &Forest<R>,
    tree: Tree,
    other: &Forest<R>,
    area: Tree,
    lane: usize,
    lanes: usize,
) -> bool {
    let mut within = false;
    let mut probe = Vicinity::<R> { bounds: other.rectangle(area.base + 1) };
    let mut walk = Walk::new::<R>(forest, tree);
    while !within && advance::<R, Vicinity<R>>(&mut walk, forest, tree, &mut probe, zero::<R>()) {
        let (first, end) = walk.distinct_slots::<R>(forest, tree);
        for slot in first..end {
            if !within && slot % lanes == lane && forest.slot(slot).flags & LEADS != 0 {
                let (start, _) = forest.segment(slot);
                within = encloses::<R>(other, area, start);
            }
        }
    }
    within
}

/// Walks `other` once for each of this unit's segments of `tree`. Those belong to the pair's right
/// geometry if `swapped`.
#[cube]
#[allow(clippy::too_many_arguments)]
fn search<R: Real>(
    closest: &mut Closest<R>,
    forest: &Forest<R>,
    tree: Tree,
    other: &Forest<R>,
    target: Tree,
    lane: usize,
    lanes: usize,
    #[comptime] swapped: bool,
    #[comptime] planes: bool,
) {
    let mut limit = closest.score;
    let mut round = 0usize;
    while round < tree.size && limit > zero::<R>() {
        let own = forest.slot(tree.start + lesser(round + lane, tree.size - 1));
        if round + lane < tree.size && own.first >= 0 {
            let (a, b) = forest.segment(tree.start + round + lane);
            let mut probe = Vicinity::<R> { bounds: Box2::<R>::between(a, b) };
            let mut walk = Walk::new::<R>(other, target);
            while limit > zero::<R>()
                && advance::<R, Vicinity<R>>(&mut walk, other, target, &mut probe, limit)
            {
                let (first, end) = walk.distinct_slots::<R>(other, target);
                for slot in first..end {
                    let (c, d) = other.segment(slot);
                    if probe.bounds.separation_squared(Box2::<R>::between(c, d)) <= limit
                        || !other.prunes(target)
                    {
                        let score = select(
                            segments_meet::<R>(a, b, c, d),
                            zero::<R>(),
                            approach::<R>(a, b, c, d).squared,
                        );
                        let found = other.slot(slot);
                        let (left, right) = (
                            select(swapped, found.first, own.first),
                            select(swapped, own.first, found.first),
                        );
                        let earlier =
                            left < closest.left || (left == closest.left && right < closest.right);
                        if found.first >= 0 && score <= limit && (score < closest.score || earlier)
                        {
                            limit = score;
                            closest.score = score;
                            closest.left = left;
                            closest.right = right;
                            closest.left_end = select(swapped, found.second, own.second);
                            closest.right_end = select(swapped, own.second, found.second);
                        }
                    }
                }
            }
        }
        // Rounding up to f32 leaves a bound that is still safe.
        limit = lesser(closest.score, R::from_single(least::<f32>(rounded_up::<R>(limit), planes)));
        round += lanes;
    }
}

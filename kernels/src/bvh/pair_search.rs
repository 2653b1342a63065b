//! Finds whether each pair of geometries touches, and else its [closest](super::closest) segments.

use super::closest::{Closest, PairTeam};
use super::interior::encloses;
use super::link::LEADS;
use super::slots::Vicinity;
use crate::hierarchy::{Forest, Tree, Walk, advance, anyone};
use crate::prelude::*;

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
            Some((gpu, units)) => gpu.teams(exec, pairs, units, self),
            None => exec.each_costly::<_, ()>(pairs, 32, self),
        }
    }
}

// SAFETY: an item reads and writes the record and segments of its own pair.
#[cube]
unsafe impl<R: Real> Item for PairSearch<R> {
    fn run(args: &Self, _row: usize, pair: usize) {
        args.solve(pair, args.records.quad(0usize, pair), &PairTeam::alone(), true);
    }
}

// SAFETY: one unit reads and writes the job's own pair, and hands it to the others before a barrier.
#[cube]
unsafe impl<R: Real> Team for PairSearch<R> {
    /// A cube is meant to be one plane. Should the planes be smaller, each solves the whole pair.
    fn run(args: &Self, pair: usize, unit: usize) {
        // Another unit could otherwise read the record after the first has overwritten it.
        let record = View::<i32>::shared(1usize, 4usize);
        if unit == 0 {
            record.set_quad(0usize, 0usize, args.records.quad(0usize, pair));
        }
        sync_cube();
        args.solve(pair, record.quad(0usize, 0usize), &PairTeam::plane(), unit == 0);
    }
}

#[cube]
impl<R: Real> PairSearch<R> {
    #[host_inline]
    fn solve(&self, pair: usize, record: Quad<i32>, team: &PairTeam, writes: bool) {
        // The steps follow one another, and are not nested. A GPU has only so many registers for branches.
        let is_due = record.x >= 0;
        let ours = self.left.tree(select(is_due, record.x, 0i32) as usize);
        let theirs = self.right.tree(select(is_due, record.y, 0i32) as usize);
        let mut state = record.x;
        if is_due && !(self.left.is_sound(ours) && self.right.is_sound(theirs)) {
            state = INVALID.runtime();
        }
        if self.either_contains(ours, theirs, team, state >= 0) {
            state = TOUCHING.runtime();
        }
        // Searching right from left and left from right compile to two copies, and a GPU's instruction cache holds
        // only one. So a plane keeps to the first, unless it would take more than one round to look at the left geometry's runs.
        let swaps = ours.size > greater(theirs.size, team.units * team.units);
        let mut closest = Closest::<R>::none();
        if state >= 0 && !swaps {
            closest.search(&self.left, ours, &self.right, theirs, team, false);
        }
        if state >= 0 && swaps {
            closest.search(&self.right, theirs, &self.left, ours, team, true);
        }
        let mut left_segment = NO_INDEX.runtime();
        let mut right_segment = NO_INDEX.runtime();
        if state >= 0 {
            closest.adopt_least(team);
            state = closest.left;
            if anyone(closest.score <= zero::<R>(), comptime!(team.is_plane)) {
                state = TOUCHING.runtime();
            } else if state == i32::MAX {
                state = APART.runtime();
            } else {
                left_segment = state - ours.start as i32;
                right_segment = closest.right - theirs.start as i32;
            }
        }
        if writes && state != SKIPPED {
            let record =
                Quad::<i32>::new(state, closest.left_end, closest.right, closest.right_end);
            self.records.set_quad(0usize, pair, record);
            self.left_segment.set_of(pair, left_segment);
            self.right_segment.set_of(pair, right_segment);
        }
    }

    #[host_inline]
    fn either_contains(&self, ours: Tree, theirs: Tree, team: &PairTeam, is_due: bool) -> bool {
        let (left, right) = (&self.left, &self.right);
        let (own, other) = (left.rectangle(ours.base + 1), right.rectangle(theirs.base + 1));
        let mut contains = false;
        if is_due && own.separation_squared(other) == zero::<R>() {
            contains = has_part_within::<R>(left, ours, right, theirs, team)
                || has_part_within::<R>(right, theirs, left, ours, team);
        }
        contains
    }
}

/// Whether a connected piece begins in the other geometry's interior. A piece
/// that begins outside and enters must cross the boundary, which the search finds.
#[cube]
fn has_part_within<R: Real>(
    forest: &Forest<R>,
    tree: Tree,
    other: &Forest<R>,
    area: Tree,
    team: &PairTeam,
) -> bool {
    let mut within = false;
    let mut probe = Vicinity::<R> { bounds: other.rectangle(area.base + 1) };
    // A plane tests a piece for each unit in the time of one, so its walk stops at nodes that hold many pieces.
    let levels =
        (team.units as u32).trailing_zeros() as usize + comptime!(2 * usize::from(team.is_plane));
    let mut walk = Walk::above_leaves::<R>(forest, tree, levels);
    while !within && advance::<R, Vicinity<R>>(&mut walk, forest, tree, &mut probe, zero::<R>()) {
        let (first, end) = walk.distinct_slots::<R>(forest, tree);
        let mut slot = first + team.unit;
        let mut goes_on = true;
        while goes_on {
            // The units first skip to their next pieces. The vote makes them test those at the same time.
            // A GPU may evaluate both sides of `&&`, so the slot is clamped.
            while slot < end && forest.slot(lesser(slot, end - 1)).flags & LEADS == 0 {
                slot += team.units;
            }
            goes_on = anyone(slot < end, comptime!(team.is_plane));
            if slot < end {
                let (start, _) = forest.segment(slot);
                within = encloses::<R>(other, area, start);
                slot += team.units;
            }
            within = anyone(within, comptime!(team.is_plane));
            goes_on &= !within;
        }
    }
    within
}

//! Sorts records by key, within ranges.
//!
//! It is a merge sort in which every record finds its own place, by counting the smaller records of
//! each run that it merges with. That takes no shared memory and few launches.

use cubecl::prelude::*;

use super::{Buffer, Dtype, Exec, In, Item, Out, Quad, Ranges, arguments};
use crate::math::{is_active, lesser};

/// The runs that one launch merges.
const WAYS: usize = 8;

impl Exec {
    /// Sorts each active range of each row of `records`, which are `[B, N, 2]` distinct pairs of
    /// `i32`, by the second of a pair and then the first. No range is longer than `longest`.
    pub(crate) fn sort(
        &self,
        records: &Buffer,
        ranges: &Ranges,
        longest: usize,
        active: &In<i32>,
    ) -> Buffer {
        let mut targets = [(); 2].map(|()| self.scratch(Dtype::I32, &records.shape));
        let (mut sorted, mut run) = (records.clone(), 1);
        while run < longest {
            // Runs of one need no search, so the first launch can afford more of them.
            let merged = run * if run == 1 { 4 * WAYS } else { WAYS };
            let kernel = Merge {
                ranges: ranges.clone(),
                active: active.clone(),
                runs: sorted.input().whole_items(),
                run,
                merged,
                target: targets[0].output().whole_items(),
            };
            self.each(records.dim(0), records.dim(1), kernel);
            (sorted, run) = (targets[0].clone(), merged);
            targets.reverse();
        }
        sorted
    }
}

arguments! {
    struct Merge {
        ranges: Ranges,
        active: In<i32>,
        runs: In<i32>,
        run: usize,
        merged: usize,
        target: Out<i32>,
    }
}

// SAFETY: the records are distinct, which gives each a place of its own.
#[cube]
unsafe impl Item for Merge {
    fn run(args: &Self, row: usize, item: usize) {
        let range = args.ranges.holding(item);
        if is_active(&args.active, range) {
            let first = item - (item - args.ranges.start(range)) % args.merged;
            let end = lesser(first + args.merged, args.ranges.start(range + 1));
            let record = args.runs.quad(row, item);
            let mut place = first;
            for run in range_stepped(first, end, args.run) {
                place += args.count_below(record, row, run, lesser(args.run, end - run));
            }
            args.target.set_quad(row, place, record);
        }
    }
}

#[cube]
impl Merge {
    #[inline(always)]
    fn count_below(&self, record: Quad<i32>, row: usize, first: usize, len: usize) -> usize {
        let mut below = 0usize;
        let mut candidates = len + 1;
        while candidates > 1 {
            let half = candidates / 2;
            let other = self.runs.quad(row, first + below + half - 1);
            below += select(precedes(other, record), half, 0usize);
            candidates -= half;
        }
        below
    }
}

/// The order of [`Exec::sort`].
#[cube]
#[inline(always)]
pub fn precedes(first: Quad<i32>, second: Quad<i32>) -> bool {
    (first.y < second.y) | ((first.y == second.y) & (first.x < second.x))
}

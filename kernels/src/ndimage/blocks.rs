//! The CPU's schedule for the [interior](super::interior).
//!
//! It places a block of points, and then goes through the channels one at a time. Taken together, channels
//! whose size is a power of two would push each other out of the cache.

use std::ops::Range;

use super::interior::{Nodes, Placed};
use super::positions::Point;
use super::sampler::{Line, Sampler, Site};
use crate::grid::{Basis, PerAxis};
use crate::prelude::*;

/// The most points of a [`Block`].
pub const BLOCK: usize = 64;

/// Some points of a line that lie among the nodes, with their columns.
pub struct Block<'a, R: Real> {
    sampler: &'a Sampler<R>,
    start: Line,
    nodes: &'a Nodes<R>,
    placed: &'a [(usize, Placed<R>)],
}

impl<R: Real> Block<'_, R> {
    /// Each point, in order.
    #[host_inline]
    pub fn points(&self) -> impl Iterator<Item = Point> {
        self.placed
            .iter()
            .map(|&(x, _)| self.sampler.positions.point(self.start.row, self.start.line, x))
    }

    /// Calls `visit` with each point's number in the block and its site, for each channel in turn.
    #[host_inline]
    pub fn visit(&self, mut visit: impl FnMut(usize, &Site<R>, usize)) {
        for channel in 0..self.sampler.share() {
            for (number, (x, placed)) in self.placed.iter().enumerate() {
                visit(
                    number,
                    &self.sampler.inner_site(self.nodes, self.start, *x, placed),
                    channel,
                );
            }
        }
    }
}

impl<R: Real> Sampler<R> {
    /// For [`Hints`]: the interiors of pictures and of volumes, and then the [basis's cases](Basis::is_case).
    pub const SHORTCUTS: usize = 2;
    pub const CASES: usize = Self::SHORTCUTS + Basis::CASES;

    #[host_inline]
    pub fn is_case(&self, case: usize) -> bool {
        match case.checked_sub(Self::SHORTCUTS) {
            Some(case) => self.basis.is_case(case),
            None => self.has_interior(2 + case),
        }
    }

    /// Gives `take` the points of a line that lie among the nodes, and leaves the others to `usual`.
    #[host_inline]
    pub fn in_blocks(
        &self,
        launch_row: usize,
        columns: Range<usize>,
        usual: impl Fn(usize),
        take: impl Fn(&Block<R>),
    ) {
        let start = self.start_of_line(launch_row);
        let nodes = self.nodes(start);
        let mut placed = [(0, self.place_among(&nodes, &PerAxis::new())); BLOCK];
        for first in columns.clone().step_by(BLOCK) {
            let mut count = 0;
            for x in first..columns.end.min(first + BLOCK) {
                placed[count % BLOCK] = (x, self.place_among(&nodes, &self.read(start, x)));
                if placed[count % BLOCK].1.is_within { count += 1 } else { usual(x) }
            }
            take(&Block { sampler: self, start, nodes: &nodes, placed: &placed[..count] });
        }
    }
}

/// Gives [`Hints`] to a kernel that has a sampler, and the methods `is_usual`, `is_plain` and `take` for its
/// cases, its shortcut and a [`Block`] of that.
macro_rules! site_hints {
    ($kernel:ident, $($sampler:ident).+) => {
        impl<R: Real> Hints<Self> for $kernel<R> {
            const CASES: usize = Sampler::<R>::CASES;
            const SHORTCUTS: usize = Sampler::<R>::SHORTCUTS;

            #[host_inline]
            fn is_case(kernel: &Self, case: usize) -> bool {
                kernel.$($sampler).+.is_case(case) && kernel.is_usual()
            }

            #[host_inline]
            fn suits_shortcut(kernel: &Self) -> bool {
                kernel.$($sampler).+.positions.field.reads_plainly() && kernel.is_plain()
            }

            fn channels(kernel: &Self) -> usize {
                kernel.$($sampler).+.share()
            }

            #[host_inline]
            fn shortcut(kernel: &Self, row: usize, items: std::ops::Range<usize>, usual: impl Fn(usize)) {
                kernel.$($sampler).+.in_blocks(row, items, usual, inlined!(|block| kernel.take(block)));
            }
        }
    };
}
pub(super) use site_hints;

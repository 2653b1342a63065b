//! The CPU's shortcut for `map_coordinates` of pictures and volumes at order 1.
//!
//! It works out only once what a line's points share, and skips the rules of the boundary for those that lie among
//! the nodes. It places a block of points, and then goes through the channels one at a time. Taken together, channels
//! whose size is a power of two would push each other out of the cache.

use std::ops::Range;

use super::positions::{Point, Source};
use super::sampler::{Line, Sampler, Site};
use crate::grid::{Basis, Interior, Stencil};
use crate::prelude::*;

/// The most points of a [`Block`].
pub const BLOCK: usize = 64;
/// The shortcut's ranks are 2 and this.
const HIGHEST_RANK: usize = 3;

/// Some points of a line that lie among the nodes.
pub struct Block<'a, R: Real> {
    sampler: &'a Sampler<R>,
    start: Line,
    strides: [usize; HIGHEST_RANK],
    placed: &'a [Placed<R>],
}

#[derive(Clone, Copy)]
struct Placed<R> {
    x: usize,
    /// Of the lowest corner of the point's cell, in a channel.
    offset: usize,
    fractions: [R; HIGHEST_RANK],
}

impl<R: Real> Block<'_, R> {
    /// Each point, in order.
    #[host_inline]
    pub fn points(&self) -> impl Iterator<Item = Point> {
        self.placed.iter().map(|placed| self.point(placed))
    }

    #[host_inline]
    fn point(&self, placed: &Placed<R>) -> Point {
        self.sampler.positions.point(self.start.row, self.start.line, placed.x)
    }

    /// Calls `visit` with each point's number in the block and its site, for each channel in turn.
    #[host_inline]
    pub fn visit(&self, mut visit: impl FnMut(usize, &Site<R>, usize)) {
        let (basis, Line { base, channel_row, .. }) = (&self.sampler.basis, self.start);
        for channel in 0..self.sampler.share() {
            for (number, placed) in self.placed.iter().enumerate() {
                let mut stencil = Stencil::new();
                for axis in 0..basis.rank {
                    basis.place_within(
                        &mut stencil,
                        axis,
                        self.strides[axis],
                        placed.fractions[axis],
                    );
                }
                let (point, base) = (self.point(placed), base + placed.offset);
                let site =
                    Site { point, stencil, base, channel_row, is_real: true, is_outside: false };
                visit(number, &site, channel);
            }
        }
    }
}

impl<R: Real> Sampler<R> {
    /// For [`Hints`]: the shortcut's two ranks, and then the [basis's cases](Basis::is_case).
    pub const SHORTCUTS: usize = 2;
    pub const CASES: usize = Self::SHORTCUTS + Basis::CASES;

    #[host_inline]
    pub fn is_case(&self, case: usize) -> bool {
        if case >= Self::SHORTCUTS {
            return self.basis.is_case(case - Self::SHORTCUTS);
        }
        let Self { positions, basis, carried, .. } = self;
        let has_coordinates = positions.source == Source::Coordinates && positions.rank == 2 + case;
        basis.is_multilinear(2 + case) && has_coordinates && carried.is_empty()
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
        let (basis, start) = (&self.basis, self.start_of_line(launch_row));
        let (mut strides, mut interiors) = ([1; HIGHEST_RANK], [Interior::new(0); HIGHEST_RANK]);
        for axis in 0..basis.rank {
            let along = &basis.axes[axis];
            interiors[axis] =
                Interior::new(if start.is_real { along.ends.size as usize } else { 0 });
            // A CPU's images are dense.
            strides[axis] = if axis + 1 < basis.rank { along.stride } else { 1 };
        }
        let mut placed = [Placed { x: 0, offset: 0, fractions: [zero(); HIGHEST_RANK] }; BLOCK];
        for first in columns.clone().step_by(BLOCK) {
            let mut count = 0;
            for x in first..columns.end.min(first + BLOCK) {
                let point = self.positions.point(start.row, start.line, x);
                let (own, mut is_within) = (&mut placed[count % BLOCK], true);
                (own.x, own.offset) = (x, 0);
                for axis in 0..basis.rank {
                    let position = self.positions.read(&point, axis);
                    let (index, fraction) = Interior::split(position);
                    own.offset += index * strides[axis];
                    own.fractions[axis] = fraction;
                    is_within &= interiors[axis].holds(position);
                }
                if is_within { count += 1 } else { usual(x) }
            }
            take(&Block { sampler: self, start, strides, placed: &placed[..count] });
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

//! Each point's nearest distinct neighbours. Equal points in a row make a run, and a list of the
//! runs' starts finds both neighbours at once, however long the run.

use super::polyline::Polylines;
use crate::prelude::*;

arguments! {
    pub struct Stencils<R: Real> {
        pub lines: Polylines<R>,
        /// `[B, N]`: the number of runs that start at or before each point.
        ranks: In<i32>,
        /// `[B, N]`: the first point of each run. A loop's last run may go on past its end.
        starts: In<i32>,
    }
}

impl<R: Real> Stencils<R> {
    pub fn new(exec: &Exec, points: &Buffer, counts: &Buffer, closed: bool) -> Self {
        let (rows, capacity, absent) = (points.dim(0), points.dim(1), Buffer::default());
        let lines = Polylines::new(points, counts, &absent, closed);
        let marks = exec.scratch(Dtype::I32, &[rows, capacity]);
        exec.each(rows, capacity, MarkRuns { lines: lines.clone(), marks: marks.output() });
        let starts = exec.compact(&marks, &absent, &absent);
        Self { lines, ranks: marks.input(), starts: starts.input() }
    }
}

arguments! {
    struct MarkRuns<R: Real> {
        lines: Polylines<R>,
        marks: Out<i32>,
    }
}

// SAFETY: an item writes its own mark.
#[cube]
unsafe impl<R: Real> Item for MarkRuns<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let lines = &args.lines;
        let size = counted(&lines.counts, row, lines.capacity);
        let mut begins = false;
        if item < size {
            let before = point::<R>(&lines.points, row, select(item > 0, item, size) - 1);
            begins = !point::<R>(&lines.points, row, item).equals(before)
                || (item == 0 && !lines.closed.runtime());
        }
        args.marks.set(row, item, begins as i32);
    }
}

/// A point with its neighbours. Where it lacks one, as at the end of an open line, the point itself stands in.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Stencil<R: Real> {
    pub before: usize,
    pub middle: usize,
    pub after: usize,
    pub point: V3<R>,
    pub arriving: V3<R>,
    pub leaving: V3<R>,
    pub chord: V3<R>,
}

#[cube]
impl<R: Real> Stencils<R> {
    #[host_inline]
    pub fn size(&self, row: usize) -> usize {
        counted(&self.lines.counts, row, self.lines.capacity)
    }

    /// The runs of a row. A loop of equal points has none.
    #[host_inline]
    fn runs(&self, row: usize) -> usize {
        self.ranks.at(row, self.lines.capacity - 1) as usize
    }

    #[host_inline]
    pub fn around(&self, row: usize, middle: usize) -> Stencil<R> {
        let (runs, closed) = (self.runs(row), self.lines.closed.runtime());
        let mut before = middle;
        let mut after = middle;
        if runs > 0 {
            let rank = self.ranks.at(row, middle) as usize;
            let start = self.starts.at(row, select(rank > 0, rank, runs) - 1) as usize;
            let next = self.starts.at(row, select(rank < runs, rank, 0usize)) as usize;
            before = select(start > 0, start, select(closed, self.size(row), middle + 1)) - 1;
            after = select(rank < runs || closed, next, middle);
        }
        let first = point::<R>(&self.lines.points, row, before);
        let centre = point::<R>(&self.lines.points, row, middle);
        let last = point::<R>(&self.lines.points, row, after);
        Stencil::<R> {
            before,
            middle,
            after,
            point: centre,
            arriving: centre - first,
            leaving: last - centre,
            chord: last - first,
        }
    }

    /// The stencil that gives a point its curvature: an open line's ends take their neighbour's.
    #[host_inline]
    pub fn bend(&self, row: usize, item: usize) -> Stencil<R> {
        let mut middle = item;
        if !self.lines.closed {
            let run = self.ranks.at(row, item) as usize - 1;
            let inner = lesser(greater(run, 1usize), greater(self.runs(row), 2usize) - 2);
            middle = select(inner == run, item, self.starts.at(row, inner) as usize);
        }
        self.around(row, middle)
    }
}

#[cube]
impl<R: Real> Stencil<R> {
    #[host_inline]
    pub fn is_finite(self) -> bool {
        self.arriving.is_finite() && self.leaving.is_finite()
    }

    /// Of the circle through the three points (Menger), seen from above.
    #[host_inline]
    pub fn curvature(self) -> R {
        let turn = self.arriving.plan().unit().cross(self.leaving.plan().unit());
        (turn + turn) * reciprocal_or_zero::<R>(self.chord.plan().length())
    }
}

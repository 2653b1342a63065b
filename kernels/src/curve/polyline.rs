//! A ragged batch of polylines, and the search along one.

use crate::prelude::*;

arguments! {
    pub struct Polylines<R: Real> {
        pub points: In<R>,
        pub counts: In<i32>,
        pub active: In<i32>,
        pub capacity: usize,
        #[cube(comptime)]
        pub closed: bool,
    }
}

impl<R: Real> Polylines<R> {
    pub fn new(points: &Buffer, counts: &Buffer, active: &Buffer, closed: bool) -> Self {
        Self {
            points: points.input().whole_items(),
            counts: counts.input(),
            active: active.input(),
            capacity: points.dim(1),
            closed,
        }
    }

    /// For [`Hints`]: planar, and without a mask.
    #[host_inline]
    pub fn is_usual(&self) -> bool {
        self.points.has_lanes(2) && self.active.has_lanes(0)
    }
}

/// One polyline. Its vertices are numbered after any non-finite points were dropped.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Line {
    pub row: usize,
    pub size: usize,
    /// Whether vertices are found through a table of the kept points.
    pub compacted: bool,
    pub closed: bool,
}

#[cube]
impl Line {
    /// The same line. A constant for `compacted` lets a compiler drop the other case.
    #[host_inline]
    pub fn with_compacted(self, compacted: bool) -> Line {
        Line { row: self.row, size: self.size, compacted, closed: self.closed }
    }

    /// A lone vertex has one segment, of no length.
    #[host_inline]
    pub fn segments(self) -> usize {
        self.size - select(self.closed || self.size < 2, 0usize, 1usize)
    }

    /// The vertex that a segment ends at.
    #[host_inline]
    pub fn next(self, segment: usize) -> usize {
        select(segment + 1 < self.size, segment + 1, 0usize)
    }

    /// The segment that ends at a vertex. It does not exist at the start of an open line.
    #[host_inline]
    pub fn previous(self, vertex: usize) -> usize {
        select(vertex == 0, self.size, vertex) - 1
    }

    /// A vertex's index among the row's points.
    #[host_inline]
    pub fn source(self, kept: &View<i32>, vertex: usize) -> usize {
        if self.compacted { kept.at(self.row, vertex) as usize } else { vertex }
    }
}

#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Segment<R: Real> {
    /// The indices of its ends among the row's points.
    pub first: usize,
    pub second: usize,
    pub start: V3<R>,
    pub end: V3<R>,
}

#[cube]
impl<R: Real> Segment<R> {
    #[host_inline]
    pub fn chord(self) -> V3<R> {
        self.end - self.start
    }
}

#[cube]
impl<R: Real> Polylines<R> {
    #[host_inline]
    pub fn line(&self, row: usize, kept: &View<i32>) -> Line {
        Line {
            row,
            size: counted(&self.counts, row, self.capacity),
            compacted: kept.is_present(),
            closed: self.closed.runtime(),
        }
    }

    #[host_inline]
    pub fn segment(&self, line: Line, kept: &View<i32>, index: usize) -> Segment<R> {
        let (first, second) = (line.source(kept, index), line.source(kept, line.next(index)));
        Segment::<R> {
            first,
            second,
            start: point::<R>(&self.points, line.row, first),
            end: point::<R>(&self.points, line.row, second),
        }
    }

    /// The square of the step from entry `index - 1` of the arc lengths to entry `index`. That is the length of
    /// the segment that ends there, or 0 at the start and beyond the end. The line must not be empty.
    #[host_inline]
    pub fn squared_step(&self, line: Line, kept: &View<i32>, index: usize) -> R {
        // No branch, so that a GPU can have the loads of several steps in flight.
        let clamped = lesser(greater(index, 1usize), line.segments());
        let segment = self.segment(line, kept, clamped - 1);
        let mut square = segment.chord().dot(segment.chord());
        if comptime!(R::DTYPE == Dtype::F64) {
            // Points beyond the range of f32 count as infinite, however close together they are.
            let is_real = segment.start.is_finite() && segment.end.is_finite();
            square = select(is_real, square, R::not_a_number());
        }
        select(clamped == index, square, zero::<R>())
    }

    /// Whether a slot is counted and holds a finite point.
    #[host_inline]
    pub fn keeps(&self, row: usize, slot: usize) -> bool {
        slot < counted(&self.counts, row, self.capacity)
            && point::<R>(&self.points, row, slot).is_finite()
    }
}

/// The segment that holds arc length `along`. A vertex belongs to the segment that ends there.
#[cube]
#[host_inline]
pub fn search<R: Real>(arcs: &View<R>, line: Line, along: R) -> usize {
    let mut first = 0usize;
    let room = arcs.shared_len();
    if comptime!(room > 0) {
        // In shared memory, arc lengths stay level beyond the line's end. So the search can cover
        // the whole view, in steps that are known at compile time.
        let levels = comptime!(room.ilog2() as usize);
        #[unroll]
        for level in 0..levels + 1 {
            let step =
                comptime!(if level == 0 { room - (1 << levels) } else { 1 << (levels - level) });
            if arcs.at(0usize, first + step) < along {
                first += step;
            }
        }
    } else {
        let mut candidates = line.segments();
        while candidates > 1 {
            let half = candidates / 2;
            first = foreseen(arcs.at(line.row, first + half) < along, first + half, first);
            candidates -= half;
        }
    }
    first
}

/// How far `along` lies from arc length `start` to `end`, in `0..=1`.
#[cube]
#[host_inline]
pub fn fraction<R: Real>(along: R, start: R, end: R) -> R {
    let inside =
        select(along < end, lesser((along - start) / (end - start), one::<R>()), one::<R>());
    select(along > start, inside, zero::<R>())
}

/// The [`fraction`] of a place that is known to lie on its segment, given the reciprocal of the segment's length. It
/// saves a division for each sample, but may miss 1 by a rounding, so only gradients use it.
#[cube]
pub fn inner_fraction<R: Real>(along: R, start: R, per_length: R) -> R {
    (along - start) * per_length
}

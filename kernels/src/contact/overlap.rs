//! The overlap of each pair, and its share of their union.
//!
//! When all pairs are tried, most are far apart, and a plane would wait for any unit whose pair is
//! not. So a cheap test of bounding balls first marks the pairs that may overlap, and only those
//! are dealt out to the units. A CPU measures a pair as soon as it passes that test.

use super::collider::Colliders;
use super::pairs::{Pair, PairInputs, Pairing, Pairs, PairsExpand};
use super::volume::{shared_volume, volume_adjoint};
use crate::prelude::*;

/// A band is this many lines of the result. One item tests a column of a band, and marks each line with a bit.
const BAND: usize = 32;
/// Fewer pairs than this are not worth handing to another thread.
const TASK_PAIRS: usize = 2048;

#[derive(Serialize, Deserialize)]
pub struct Overlap(pub Pairing);

slots!(OverlapOutputs {
    /// `[B, N]` or `[B, N, M]` each
    iou,
    size,
});

impl Op for Overlap {
    const NAME: &'static str = "contact::overlap";
    type Inputs<T: Default> = PairInputs<T>;
    type Outputs<T: Default> = OverlapOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &PairInputs<Buffer>,
        outputs: &OverlapOutputs<Buffer>,
    ) {
        let ([rows, lines, columns], pairs) = (self.0.shape, Pairs::<R>::new(self.0, inputs));
        let results = Results { iou: outputs.iou.output(), size: outputs.size.output() };
        let zero_padding = self.0.zero_padding;
        if !self.0.all {
            let kernel = Measure { pairs, results, marks: Marks::default(), zero_padding };
            return exec.each(rows, lines, kernel);
        }
        let enclose = |colliders: &Colliders<R>, values: &Buffer| {
            let balls = exec.scratch(R::DTYPE, &[values.dim(0), values.dim(1), 4]);
            let kernel =
                Enclose { colliders: colliders.clone(), balls: balls.output().whole_items() };
            exec.each(values.dim(0), values.dim(1), kernel);
            balls.input().whole_items()
        };
        let (left_balls, right_balls) =
            (enclose(&pairs.left, &inputs.left), enclose(&pairs.right, &inputs.right));
        let mut measure = Measure { pairs, results, marks: Marks::default(), zero_padding };
        if exec.gpu.is_none() {
            return measure.band_by_band(&left_balls, &right_balls, self.0.shape);
        }
        let bands = lines.div_ceil(BAND);
        let [due, ends] =
            [Dtype::U32, Dtype::I32].map(|dtype| exec.scratch(dtype, &[rows * bands, columns]));
        let sift = Sift {
            left_balls,
            right_balls,
            bands: Divisor::new(bands),
            lines,
            due: due.output(),
            counts: ends.output(),
            results: measure.results.clone(),
        };
        exec.each(rows * bands, columns, sift);
        exec.scan::<i32>(&ends, &Buffer::default(), false);
        measure.marks =
            Marks { due: due.input(), ends: ends.input(), bands: Divisor::new(bands), columns };
        exec.each(rows * bands, columns, measure);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let [rows, lines, columns] = self.0.shape;
        let kernel = OverlapAdjoint::<R> {
            pairs: Pairs::new(self.0, &pass.inputs),
            iou: pass.from_outputs.iou.gradient(),
            size: pass.from_outputs.size.gradient(),
            to_left: pass.to_inputs.left.in_rows().sum_for(rows),
            to_right: pass.to_inputs.right.in_rows().sum_for(rows),
        };
        exec.each(rows, lines * columns, kernel);
    }
}

arguments! {
    /// Gives each collider a centre and a radius, which is negative if it is improper.
    struct Enclose<R: Real> {
        colliders: Colliders<R>,
        balls: Out<R>,
    }
}

// SAFETY: an item writes its own ball.
#[cube]
unsafe impl<R: Real> Item for Enclose<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let collider = args.colliders.read(row, item);
        let core = collider.core;
        let radius = (core.half + core.centre.absolute()).length() * (one::<R>() + rounding::<R>());
        args.balls.set_quad(
            row,
            item,
            collider.anchor.with(select(collider.is_proper, radius, -one::<R>())),
        );
    }
}

/// Whether two balls meet, or either collider is improper.
#[cube]
#[host_inline]
fn may_overlap<R: Real>(left: Quad<R>, right: Quad<R>) -> bool {
    let (offset, reach) = (V3::<R>::of(left) - V3::<R>::of(right), left.w + right.w);
    (offset.dot(offset) <= reach * reach) | (lesser(left.w, right.w) < zero::<R>())
}

#[cube]
impl<R: Real> Pairs<R> {
    /// The size of a proper pair's overlap, and that of its union if there is an overlap.
    #[inline]
    fn overlap(&self, pair: Pair<R>) -> V2<R> {
        let (left, right) = (pair.left.core, pair.right.core);
        let mut sizes = V2::<R> { x: zero::<R>(), y: one::<R>() };
        if pair.has_points()
            && (right.centre - left.centre).length() <= left.half.length() + right.half.length()
            && greater(left.clearance(right), right.clearance(left))
                <= pair.size() * rounding::<R>()
        {
            let own = if comptime!(self.left.dimensions == 2) {
                let (a, b) = (self.left.signed_area(pair.left), self.right.signed_area(pair.right));
                V3::<R>::new(a, b, self.shared_area(pair)).absolute()
            } else {
                V3::<R>::new(left.volume(), right.volume(), shared_volume::<R>(left, right))
            };
            let shared = lesser(own.z, lesser(own.x, own.y));
            let union = greater(own.x, own.y) + (lesser(own.x, own.y) - shared);
            sizes = V2::<R> { x: shared, y: union }
                .or(shared > zero::<R>() && is_finite::<R>(union), sizes);
        }
        sizes
    }
}

arguments! {
    struct Results<R: Real> {
        iou: Out<R>,
        size: Out<R>,
    }
}

#[cube]
impl<R: Real> Results<R> {
    #[host_inline]
    fn set(&self, row: usize, line: usize, column: usize, iou: R, size: R) {
        self.iou.set_lane(row, line, column, iou);
        self.size.set_lane(row, line, column, size);
    }
}

arguments! {
    /// Gives all pairs no overlap, and marks those that may have one.
    struct Sift<R: Real> {
        left_balls: In<R>,
        right_balls: In<R>,
        /// The bands of a row.
        bands: Divisor,
        lines: usize,
        due: Out<u32>,
        counts: Out<i32>,
        results: Results<R>,
    }
}

// SAFETY: an item writes the marks and results of its own band, in its own column.
#[cube]
unsafe impl<R: Real> Item for Sift<R> {
    #[host_inline]
    fn run(args: &Self, band: usize, column: usize) {
        let (row, number) = args.bands.div_mod(band);
        let (first, right) = (number * BAND, args.right_balls.quad(row, column));
        let mut due = 0u32;
        for line in first..lesser(first + BAND, args.lines) {
            let is_due = may_overlap::<R>(args.left_balls.quad(row, line), right);
            due |= (is_due as u32) << (line - first) as u32;
            args.results.set(row, line, column, zero::<R>(), zero::<R>());
        }
        args.due.set(band, column, due);
        args.counts.set(band, column, due.count_ones() as i32);
    }
}

arguments! {
    /// The marks of each column of a band, and their running count along the band.
    #[derive(Default)]
    struct Marks {
        due: In<u32>,
        ends: In<i32>,
        bands: Divisor,
        columns: usize,
    }
}

arguments! {
    struct Measure<R: Real> {
        pairs: Pairs<R>,
        /// Absent for matched pairs.
        marks: Marks,
        results: Results<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes the results of its own pair, or of every `columns`-th marked pair of its own band.
#[cube]
unsafe impl<R: Real> Item for Measure<R> {
    #[host_inline]
    fn run(args: &Self, band: usize, item: usize) {
        if comptime!(args.pairs.all) {
            let marks = &args.marks;
            let (row, number) = marks.bands.div_mod(band);
            let marked = marks.ends.at(band, marks.columns - 1) as usize;
            for rank in range_stepped(item, marked, marks.columns) {
                let column =
                    count_below::<i32>(&marks.ends, band, marks.columns - 1, rank as i32 + 1);
                let mut due = marks.due.at(band, column);
                for _later in rank + 1..marks.ends.at(band, column) as usize {
                    due &= due - 1;
                }
                let line = number * BAND + due.trailing_zeros() as usize;
                args.measure(args.pairs.at(row, line, column), row, line, column);
            }
        } else {
            args.measure(args.pairs.at(band, item, 0usize), band, item, 0usize);
        }
    }
}

#[cube]
impl<R: Real> Measure<R> {
    fn measure(&self, pair: Pair<R>, row: usize, line: usize, column: usize) {
        let mut size = padding::<R>(self.zero_padding.runtime());
        let mut iou = padding::<R>(self.zero_padding.runtime());
        if pair.is_proper() {
            let sizes = self.pairs.overlap(pair);
            size = sizes.x;
            // A GPU's division may round upwards.
            iou = lesser(sizes.x / sizes.y, one::<R>());
        }
        self.results.set(row, line, column, iou, size);
    }
}

impl<R: Real> Measure<R> {
    /// The CPU's schedule for all pairs. It writes zeros in the order that they lie in memory, and reads a
    /// collider only once for each band.
    fn band_by_band(&self, left: &In<R>, right: &In<R>, [rows, lines, columns]: [usize; 3]) {
        let bands = if columns > 0 { lines.div_ceil(BAND) } else { 0 };
        let measure_band = |band: usize| {
            let (row, first) = (band / bands, band % bands * BAND);
            let band = first..lines.min(first + BAND);
            for line in band.clone() {
                (0..columns).for_each(|column| self.results.set(row, line, column, zero(), zero()));
            }
            let (balls, colliders): (Vec<_>, Vec<_>) =
                band.map(|line| (left.quad(row, line), self.pairs.left.read(row, line))).unzip();
            for column in 0..columns {
                let (ball, mut other) = (right.quad(row, column), None);
                let marks = balls.iter().rev().map(|&own| may_overlap(own, ball) as u32);
                let mut due = marks.fold(0, |due, mark| 2 * due + mark);
                while due != 0 {
                    let turn = due.trailing_zeros() as usize;
                    let other = *other.get_or_insert_with(|| self.pairs.right.read(row, column));
                    self.measure(Pair::new(colliders[turn], other), row, first + turn, column);
                    due &= due - 1;
                }
            }
        };
        // SAFETY: a call writes the results of its own band.
        unsafe {
            each_row(rows * bands, TASK_PAIRS / (lines.min(BAND) * columns).max(1), measure_band)
        }
    }
}

arguments! {
    struct OverlapAdjoint<R: Real> {
        pairs: Pairs<R>,
        iou: In<R>,
        size: In<R>,
        to_left: Sum<R>,
        to_right: Sum<R>,
    }
}

// SAFETY: an item writes only through sums, which are row sums only if each row has its own.
#[cube]
unsafe impl<R: Real> Item for OverlapAdjoint<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let (pairs, (line, column)) = (&args.pairs, args.pairs.columns.div_mod(item));
        let (by_iou, by_size) =
            (args.iou.lane(row, line, column), args.size.lane(row, line, column));
        if !(by_iou == zero::<R>() && by_size == zero::<R>()) {
            let pair = pairs.at(row, line, column);
            let mut sizes = V2::<R>::splat(zero::<R>());
            if pair.is_proper() {
                sizes = pairs.overlap(pair);
            }
            if sizes.x > zero::<R>() {
                let by_own = -by_iou / sizes.y * (sizes.x / sizes.y);
                let by = V2::<R> { x: by_size + by_iou / sizes.y - by_own, y: by_own };
                let (left, right, slack) = (pair.left, pair.right, pair.size() * rounding::<R>());
                if comptime!(pairs.left.dimensions == 2) {
                    pairs.left.area_adjoint(&args.to_left, left, &pairs.right, right, by, slack);
                    pairs.right.area_adjoint(&args.to_right, right, &pairs.left, left, by, slack);
                } else {
                    pairs.left.add_to(
                        &args.to_left,
                        left,
                        &volume_adjoint::<R>(left.core, right.core, by, slack),
                    );
                    pairs.right.add_to(
                        &args.to_right,
                        right,
                        &volume_adjoint::<R>(right.core, left.core, by, slack),
                    );
                }
            }
        }
    }
}

//! Cumulative arc length, in as many launches as it takes: for the CPU and for long rows.

use super::polyline::Polylines;
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct ArcLength {
    pub closed: bool,
    pub zero_padding: bool,
    /// Whether the arc lengths go on to the end of the last segment and then stay level.
    pub unpadded: bool,
}

slots!(ArcLengthInputs {
    /// `[B, N, D]`
    points,
    counts,
});
slots!(ArcLengthOutputs {
    /// `[B, N]`, or `[B, N + 1]` if `unpadded`.
    cumulative,
    /// `[B]`
    lengths,
});

impl Op for ArcLength {
    const NAME: &'static str = "curve::arc_length";
    type Inputs<T: Default> = ArcLengthInputs<T>;
    type Outputs<T: Default> = ArcLengthOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &ArcLengthInputs<Buffer>,
        outputs: &ArcLengthOutputs<Buffer>,
    ) {
        let rows = inputs.points.dim(0);
        let measured = Measured::<R>::new(
            exec,
            &inputs.points,
            &inputs.counts,
            &Buffer::default(),
            self.closed,
            false,
        );
        let slots = outputs.cumulative.dim(1).max(1);
        let kernel = Publish {
            measured,
            cumulative: outputs.cumulative.output(),
            lengths: outputs.lengths.output(),
            zero_padding: self.zero_padding,
            unpadded: self.unpadded,
        };
        exec.each(rows, slots, kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let ArcLengthInputs { points, counts } = &pass.inputs;
        let absent = Buffer::default();
        let measured = Measured::<R>::new(exec, points, counts, &absent, self.closed, false);
        let (rows, capacity) = (points.dim(0), points.dim(1));
        let tensions = Tensions::new::<R>(exec, rows, capacity, capacity);
        let kernel = ArcLengthAdjointBySteps {
            measured: measured.clone(),
            cumulative: pass.from_outputs.cumulative.gradient(),
            tensions: tensions.terms.row_sum(true),
            buckets: tensions.buckets,
            unpadded: self.unpadded,
        };
        exec.each(rows, capacity + usize::from(self.unpadded), kernel);
        exec.clear(&pass.to_inputs.points);
        tensions.release(
            exec,
            measured,
            &absent,
            &pass.from_outputs.lengths,
            &pass.to_inputs.points,
        );
    }
}

arguments! {
    /// Polylines with their arc lengths in device memory.
    pub struct Measured<R: Real> {
        pub lines: Polylines<R>,
        /// `[B, N]`: the points that were kept, if any may be dropped.
        pub kept: View<i32>,
        /// `[B, N + 1]`: 0, then the arc length at the end of each segment.
        pub arcs: View<R>,
    }
}

impl<R: Real> Measured<R> {
    pub fn new(
        exec: &Exec,
        points: &Buffer,
        counts: &Buffer,
        active: &Buffer,
        closed: bool,
        drops: bool,
    ) -> Self {
        let (rows, capacity) = (points.dim(0), points.dim(1));
        // Most batches have nothing to drop, and the CPU can see that from their lengths.
        if drops && exec.gpu.is_none() {
            let whole = Self::new(exec, points, counts, active, closed, false);
            if (0..rows)
                .all(|row| !is_active(&whole.lines.active, row) || is_finite(whole.length(row)))
            {
                return whole;
            }
        }
        let mut lines = Polylines::<R>::new(points, counts, active, closed);
        let mut kept = Buffer::default();
        if drops && points.is_present() {
            let marks = exec.scratch(Dtype::I32, &[rows, capacity]);
            let sizes = exec.scratch(Dtype::I32, &[rows]);
            exec.each(rows, capacity, MarkKept { lines: lines.clone(), marks: marks.output() });
            kept = exec.compact(&marks, active, &sizes);
            lines.counts = sizes.input();
        }
        let arcs = exec.scratch(R::DTYPE, &[rows, capacity + 1]);
        let steps = Steps { lines: lines.clone(), kept: kept.input(), steps: arcs.output() };
        exec.each_hinted(rows, capacity + 1, steps);
        exec.scan::<R>(&arcs, active, true);
        Self { lines, kept: kept.input(), arcs: arcs.input() }
    }

    /// For [`Hints`].
    #[host_inline]
    pub fn is_usual(&self) -> bool {
        self.lines.is_usual() && self.kept.has_lanes(0)
    }
}

#[cube]
impl<R: Real> Measured<R> {
    #[host_inline]
    pub fn length(&self, row: usize) -> R {
        self.arcs.at(row, self.lines.capacity)
    }
}

arguments! {
    struct MarkKept<R: Real> {
        lines: Polylines<R>,
        marks: Out<i32>,
    }
}

// SAFETY: an item writes its own mark.
#[cube]
unsafe impl<R: Real> Item for MarkKept<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        if is_active(&args.lines.active, row) {
            args.marks.set(row, item, args.lines.keeps(row, item) as i32);
        }
    }
}

arguments! {
    struct Steps<R: Real> {
        lines: Polylines<R>,
        kept: In<i32>,
        steps: Out<R>,
    }
}

impl<R: Real> Hints<Self> for Steps<R> {
    const CASES: usize = 1;

    #[host_inline]
    fn is_case(kernel: &Self, _: usize) -> bool {
        kernel.lines.is_usual() && kernel.kept.has_lanes(0)
    }
}

// SAFETY: an item writes its own step.
#[cube]
unsafe impl<R: Real> Item for Steps<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        if is_active(&args.lines.active, row) {
            let line = args.lines.line(row, &args.kept);
            let step = if line.size > 0 {
                R::root(args.lines.squared_step(line, &args.kept, item))
            } else {
                zero::<R>()
            };
            args.steps.set(row, item, step);
        }
    }
}

arguments! {
    struct Publish<R: Real> {
        measured: Measured<R>,
        cumulative: Out<R>,
        lengths: Out<R>,
        #[cube(comptime)]
        zero_padding: bool,
        #[cube(comptime)]
        unpadded: bool,
    }
}

// SAFETY: an item writes its own slot, and the first of a row also that row's length.
#[cube]
unsafe impl<R: Real> Item for Publish<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let line = args.measured.lines.line(row, &args.measured.kept);
        let length = args.measured.length(row);
        let pad = padding::<R>(args.zero_padding.runtime());
        let real = (item < line.size || args.unpadded.runtime()) && is_finite::<R>(length);
        args.cumulative.set(row, item, select(real, args.measured.arcs.at(row, item), pad));
        if item == 0 {
            args.lengths.set_of(row, select(is_finite::<R>(length), length, pad));
        }
    }
}

/// The gradients by the lengths of all segments, called tensions. They are stored as the terms of a
/// prefix sum: a term at `buckets + j` reaches segment `j` and those after it. The first `buckets`
/// terms thus reach all segments. There are several so that atomic additions to them contend less.
pub struct Tensions {
    pub terms: Buffer,
    pub buckets: usize,
}

impl Tensions {
    pub fn new<R: Real>(exec: &Exec, rows: usize, capacity: usize, samples_per_row: usize) -> Self {
        let buckets = samples_per_row.div_ceil(64).max(1).next_power_of_two();
        Self { terms: exec.scratch(R::DTYPE, &[rows, buckets + capacity]), buckets }
    }

    /// Adds to `points` their gradient through these tensions and through the total `lengths`.
    pub fn release<R: Real>(
        self,
        exec: &Exec,
        measured: Measured<R>,
        active: &Buffer,
        lengths: &Buffer,
        points: &Buffer,
    ) {
        exec.scan::<R>(&self.terms, active, false);
        // Here the arc lengths only say which rows are finite. When points have been dropped, the
        // kernel does without them, to stay within WebGPU's limit on buffers.
        let measured = match measured.kept.is_present() {
            true => Measured { arcs: View::default(), ..measured },
            false => measured,
        };
        let kernel = ArcLengthAdjointByPoints {
            measured,
            tensions: self.terms.input(),
            buckets: self.buckets,
            lengths: lengths.input(),
            points: points.workspace().whole_items(),
        };
        exec.each_hinted(points.dim(0), points.dim(1), kernel);
    }
}

arguments! {
    struct ArcLengthAdjointBySteps<R: Real> {
        measured: Measured<R>,
        cumulative: In<R>,
        tensions: Sum<R>,
        buckets: usize,
        #[cube(comptime)]
        unpadded: bool,
    }
}

// SAFETY: an item only adds to the tensions of its row.
#[cube]
unsafe impl<R: Real> Item for ArcLengthAdjointBySteps<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let size = args.measured.lines.line(row, &args.measured.kept).size;
        if item > 0 && (item < size || args.unpadded.runtime()) {
            // A vertex's arc length is the sum of the segments before it. So its gradient is added
            // to all segments, and subtracted from its own segment onwards.
            let gradient = args.cumulative.at(row, item);
            args.tensions.add(row, item & (args.buckets - 1), 0usize, gradient);
            if item < size {
                args.tensions.add(row, args.buckets + item, 0usize, -gradient);
            }
        }
    }
}

arguments! {
    struct ArcLengthAdjointByPoints<R: Real> {
        measured: Measured<R>,
        tensions: In<R>,
        buckets: usize,
        lengths: In<R>,
        points: View<R>,
    }
}

impl<R: Real> Hints<Self> for ArcLengthAdjointByPoints<R> {
    const CASES: usize = 1;

    #[host_inline]
    fn is_case(kernel: &Self, _: usize) -> bool {
        kernel.measured.is_usual() && kernel.points.has_lanes(2)
    }
}

// SAFETY: an item updates the point of its own vertex, and no two vertices have one point.
#[cube]
unsafe impl<R: Real> Item for ArcLengthAdjointByPoints<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let (lines, kept) = (&args.measured.lines, &args.measured.kept);
        if is_active(&lines.active, row) {
            let line = lines.line(row, kept);
            if item < line.size && is_finite::<R>(args.measured.length(row)) {
                let source = line.source(kept, item);
                let mut gradient = point::<R>(&args.points, row, source);
                #[unroll]
                for side in 0..2usize {
                    let index = select(side == 0, line.previous(item), item);
                    if index < line.segments() {
                        let tension =
                            args.lengths.of(row) + args.tensions.at(row, args.buckets + index);
                        gradient += lines.segment(line, kept, index).chord().unit()
                            * select(side == 0, tension, -tension);
                    }
                }
                set_point::<R>(&args.points, row, source, gradient);
            }
        }
    }
}

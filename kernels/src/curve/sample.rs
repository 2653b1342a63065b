//! Samples polylines along their arc length: every resampler, and `interpolate`.

use super::arc_length::Measured;
use super::plan::{Plan, Planner, Rule, Station};
use super::polyline::{Line, Polylines, fraction, search};
use super::{fused, fused_adjoint, sample_adjoint};
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub rule: Rule,
    /// M, the samples that a row has room for.
    pub slots: usize,
    pub closed: bool,
    pub zero_padding: bool,
}

slots!(SampleInputs {
    /// `[C, N, D]`
    points,
    /// `[C]`
    counts,
    /// `[C]` or `[1]`
    active,
    /// `[B, M]` arc lengths. Without them, B is C.
    arc_lengths,
    /// `[B]`
    index,
});
slots!(SampleOutputs {
    /// `[B, M, D]`
    points,
    tangents,
    /// `[B, M]`
    i0,
    i1,
    frac,
    mask,
    /// `[C]`
    counts,
    real_counts,
    truncated,
    lengths,
});

impl Sample {
    /// The rows of samples.
    pub(super) fn rows(&self, inputs: &SampleInputs<Buffer>) -> usize {
        if self.rule == Rule::Given { inputs.arc_lengths.dim(0) } else { inputs.points.dim(0) }
    }

    pub(super) fn planner<R: Real>(&self, inputs: &SampleInputs<Buffer>) -> Planner<R> {
        Planner::new(self.rule, &inputs.arc_lengths, self.slots)
    }

    pub(super) fn measure<R: Real>(
        &self,
        exec: &Exec,
        inputs: &SampleInputs<Buffer>,
    ) -> Measured<R> {
        Measured::new(
            exec,
            &inputs.points,
            &inputs.counts,
            &inputs.active,
            self.closed,
            self.rule == Rule::Fill,
        )
    }
}

impl Op for Sample {
    const NAME: &'static str = "curve::sample";
    type Inputs<T: Default> = SampleInputs<T>;
    type Outputs<T: Default> = SampleOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &SampleInputs<Buffer>,
        outputs: &SampleOutputs<Buffer>,
    ) {
        let samples = Samples::<R> {
            points: outputs.points.output().whole_items(),
            tangents: outputs.tangents.output().whole_items(),
            i0: outputs.i0.output(),
            i1: outputs.i1.output(),
            frac: outputs.frac.output(),
            mask: outputs.mask.output(),
            zero_padding: self.zero_padding,
        };
        let summary = Summary::<R> {
            counts: outputs.counts.output(),
            real_counts: outputs.real_counts.output(),
            truncated: outputs.truncated.output(),
            lengths: outputs.lengths.output(),
            zero_padding: self.zero_padding,
        };
        if fused::forward(self, exec, inputs, &samples, &summary) {
            return;
        }
        let curves = inputs.points.dim(0);
        let (measured, planner) = (self.measure::<R>(exec, inputs), self.planner(inputs));
        let maps = Maps::new(&inputs.index, curves);
        let place = Place { measured: measured.clone(), planner: planner.clone(), maps, samples };
        exec.each_hinted(self.rows(inputs), self.slots, place);
        exec.each(curves, 1, Summarise { measured, planner, summary });
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        if !fused_adjoint::backward::<R>(self, exec, pass) {
            sample_adjoint::backward::<R>(self, exec, pass);
        }
    }
}

arguments! {
    pub struct Samples<R: Real> {
        points: Out<R>,
        tangents: Out<R>,
        i0: Out<i32>,
        i1: Out<i32>,
        frac: Out<R>,
        mask: Out<i32>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

/// The segment whose direction is the tangent at `along`. That is `found`, except at the very
/// start, where segments of no length are skipped.
#[cube]
#[host_inline]
pub fn tangent_segment<R: Real>(arcs: &View<R>, line: Line, along: R, found: usize) -> usize {
    if along > zero::<R>() {
        found
    } else {
        lesser(search::<R>(arcs, line, R::new(f32::MIN_POSITIVE)), line.segments() - 1)
    }
}

#[cube]
impl<R: Real> Samples<R> {
    #[host_inline]
    #[allow(clippy::too_many_arguments)]
    pub fn write(
        &self,
        lines: &Polylines<R>,
        kept: &View<i32>,
        arcs: &View<R>,
        line: Line,
        station: Station<R>,
        row: usize,
        slot: usize,
    ) {
        if station.real {
            let index = search::<R>(arcs, line, station.along);
            let frac = fraction::<R>(
                station.along,
                arcs.at(line.row, index),
                arcs.at(line.row, index + 1),
            );
            let segment = lines.segment(line, kept, index);
            set_point::<R>(&self.points, row, slot, segment.start.lerp(segment.end, frac));
            self.write_table(row, slot, segment.first as i32, segment.second as i32, frac);
            if self.tangents.is_present() {
                let heading = tangent_segment::<R>(arcs, line, station.along, index);
                set_point::<R>(
                    &self.tangents,
                    row,
                    slot,
                    lines.segment(line, kept, heading).chord().unit(),
                );
            }
        } else {
            self.pad(row, slot);
        }
    }

    #[host_inline]
    fn pad(&self, row: usize, slot: usize) {
        let pad = padding::<R>(self.zero_padding.runtime());
        set_point::<R>(&self.points, row, slot, V3::<R>::splat(pad));
        set_point::<R>(&self.tangents, row, slot, V3::<R>::splat(pad));
        self.write_table(row, slot, -1i32, -1i32, pad);
    }

    #[host_inline]
    fn write_table(&self, row: usize, slot: usize, i0: i32, i1: i32, frac: R) {
        self.i0.set(row, slot, i0);
        self.i1.set(row, slot, i1);
        self.frac.set(row, slot, frac);
        self.mask.set(row, slot, (i0 >= 0) as i32);
    }
}

arguments! {
    pub struct Summary<R: Real> {
        counts: Out<i32>,
        real_counts: Out<i32>,
        truncated: Out<i32>,
        lengths: Out<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

#[cube]
impl<R: Real> Summary<R> {
    pub fn write(&self, line: Line, plan: Plan<R>) {
        let pad = padding::<R>(self.zero_padding.runtime());
        self.counts.set_of(line.row, plan.count as i32);
        self.real_counts.set_of(line.row, line.size as i32);
        self.truncated.set_of(line.row, plan.truncated as i32);
        self.lengths.set_of(line.row, select(is_finite::<R>(plan.length), plan.length, pad));
    }
}

arguments! {
    struct Place<R: Real> {
        measured: Measured<R>,
        planner: Planner<R>,
        maps: Maps,
        samples: Samples<R>,
    }
}

impl<R: Real> Hints<Self> for Place<R> {
    const CASES: usize = 1;

    #[host_inline]
    fn is_case(kernel: &Self, _: usize) -> bool {
        let Samples { points, tangents, mask, .. } = &kernel.samples;
        let resamples =
            kernel.planner.given.has_lanes(0) && tangents.has_lanes(0) && mask.has_lanes(0);
        resamples && kernel.measured.is_usual() && kernel.maps.is_implicit() && points.has_lanes(2)
    }
}

// SAFETY: an item writes only the results at its own row and place.
#[cube]
unsafe impl<R: Real> Item for Place<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let measured = &args.measured;
        let curve = args.maps.of(row);
        if !args.maps.has(curve) {
            args.samples.pad(row, item);
        } else if is_active(&measured.lines.active, curve) {
            let line = measured.lines.line(curve, &measured.kept);
            let plan = args.planner.plan(line, measured.length(curve));
            let station = args.planner.station(line, plan, row, item);
            args.samples.write(
                &measured.lines,
                &measured.kept,
                &measured.arcs,
                line,
                station,
                row,
                item,
            );
        }
    }
}

arguments! {
    struct Summarise<R: Real> {
        measured: Measured<R>,
        planner: Planner<R>,
        summary: Summary<R>,
    }
}

// SAFETY: a row's one item writes that row's summary.
#[cube]
unsafe impl<R: Real> Item for Summarise<R> {
    fn run(args: &Self, row: usize, _item: usize) {
        if is_active(&args.measured.lines.active, row) {
            let line = args.measured.lines.line(row, &args.measured.kept);
            args.summary.write(line, args.planner.plan(line, args.measured.length(row)));
        }
    }
}

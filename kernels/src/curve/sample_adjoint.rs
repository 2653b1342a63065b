//! The gradient of a sample, and the schedule that scatters it.
//!
//! A sample at arc length `t` on segment `i` is `a + f (b - a)`, with `f = (t - s_i) / l_i` and
//! `s_i` the sum of the lengths before `l_i`. Its gradient reaches `a` and `b` directly, and every
//! length through `f`: the earlier ones through `s_i`, and all through the total in `t`.

use super::arc_length::{Measured, Tensions};
use super::plan::Planner;
use super::polyline::{fraction, search};
use super::sample::{Sample, tangent_segment};
use crate::prelude::*;

/// One sample's gradients by the ends of its segment and by its arc length.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Pull<R: Real> {
    pub start: V3<R>,
    pub end: V3<R>,
    /// The gradient by the sample's arc length.
    pub slide: R,
}

arguments! {
    pub struct Incoming<R: Real> {
        pub points: In<R>,
        frac: In<R>,
    }
}

impl<R: Real> Incoming<R> {
    pub fn new(pass: &Backward<Sample>) -> Self {
        Self {
            points: pass.from_outputs.points.gradient().whole_items(),
            frac: pass.from_outputs.frac.gradient(),
        }
    }
}

#[cube]
impl<R: Real> Incoming<R> {
    /// `gradient` is by the sample's point, and `inverse` is the reciprocal of the segment's length, or 0.
    #[host_inline]
    pub fn pull(
        &self,
        gradient: V3<R>,
        row: usize,
        slot: usize,
        tangent: V3<R>,
        inverse: R,
        frac: R,
    ) -> Pull<R> {
        let mut slide = gradient.dot(tangent);
        if self.frac.is_present() {
            slide += self.frac.at(row, slot) * inverse;
        }
        // Stretching the segment does not move a sample at a fixed arc length, so that part of the
        // gradient is removed.
        let end = (gradient - tangent * slide) * frac;
        Pull::<R> { start: gradient - end, end, slide }
    }
}

pub fn backward<R: Real>(op: &Sample, exec: &Exec, pass: &Backward<Sample>) {
    let Backward { inputs, from_outputs, to_inputs, .. } = pass;
    let (curves, rows) = (inputs.points.dim(0), op.rows(inputs));
    let measured = op.measure::<R>(exec, inputs);
    let maps = Maps::new(&inputs.index, curves);
    let disjoint = maps.are_disjoint(rows);
    let tense_curves = if to_inputs.points.is_present() { curves } else { 0 };
    let samples_per_curve = (rows * op.slots).div_ceil(curves.max(1));
    let tensions = Tensions::new::<R>(exec, tense_curves, inputs.points.dim(1), samples_per_curve);
    let kernel = SampleAdjoint {
        measured: measured.clone(),
        planner: op.planner(inputs),
        maps,
        incoming: Incoming::new(pass),
        tangents: from_outputs.tangents.gradient().whole_items(),
        points: to_inputs.points.row_sum(disjoint),
        tensions: tensions.terms.row_sum(disjoint),
        buckets: tensions.buckets,
        given: to_inputs.arc_lengths.output(),
    };
    exec.each_hinted(rows, op.slots, kernel);
    if to_inputs.points.is_present() {
        tensions.release(exec, measured, &inputs.active, &from_outputs.lengths, &to_inputs.points);
    }
}

arguments! {
    struct SampleAdjoint<R: Real> {
        measured: Measured<R>,
        planner: Planner<R>,
        maps: Maps,
        incoming: Incoming<R>,
        tangents: In<R>,
        points: Sum<R>,
        tensions: Sum<R>,
        buckets: usize,
        given: Out<R>,
    }
}

impl<R: Real> Hints<Self> for SampleAdjoint<R> {
    const CASES: usize = 1;

    #[host_inline]
    fn is_case(kernel: &Self, _: usize) -> bool {
        let resamples = kernel.planner.given.has_lanes(0)
            && kernel.tangents.has_lanes(0)
            && kernel.given.has_lanes(0);
        resamples
            && kernel.measured.is_usual()
            && kernel.maps.is_implicit()
            && kernel.incoming.points.has_lanes(2)
    }
}

// SAFETY: an item writes only at its own place, and adds the rest through sums. Those are row sums
// only where each row has a map to itself.
#[cube]
unsafe impl<R: Real> Item for SampleAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let (lines, kept, arcs) = (&args.measured.lines, &args.measured.kept, &args.measured.arcs);
        let curve = args.maps.of(row);
        let mut by_given = zero::<R>();
        if args.maps.has(curve) && is_active(&lines.active, curve) {
            let line = lines.line(curve, kept);
            let plan = args.planner.plan(line, args.measured.length(curve));
            let station = args.planner.station(line, plan, row, item);
            if station.real {
                let dimensions = lines.points.width();
                let index = search::<R>(arcs, line, station.along);
                let frac =
                    fraction::<R>(station.along, arcs.at(curve, index), arcs.at(curve, index + 1));
                let segment = lines.segment(line, kept, index);
                let chord = segment.chord();
                let inverse = reciprocal_or_zero::<R>(chord.length());
                let pull = args.incoming.pull(
                    point::<R>(&args.incoming.points, row, item),
                    row,
                    item,
                    chord * inverse,
                    inverse,
                    frac,
                );
                add_point::<R>(&args.points, curve, segment.first, pull.start, dimensions);
                add_point::<R>(&args.points, curve, segment.second, pull.end, dimensions);
                let bucket = (row * args.planner.slots + item) & (args.buckets - 1);
                args.tensions.add(
                    curve,
                    bucket,
                    0usize,
                    (station.by_length - one::<R>()) * pull.slide,
                );
                args.tensions.add(curve, args.buckets + index, 0usize, pull.slide);
                by_given = pull.slide * station.by_given;

                if args.tangents.is_present() {
                    let heading = lines.segment(
                        line,
                        kept,
                        tangent_segment::<R>(arcs, line, station.along, index),
                    );
                    let turn = heading.chord().unit_adjoint(point::<R>(&args.tangents, row, item));
                    add_point::<R>(
                        &args.points,
                        curve,
                        heading.first,
                        turn * -one::<R>(),
                        dimensions,
                    );
                    add_point::<R>(&args.points, curve, heading.second, turn, dimensions);
                }
            }
        }
        args.given.set(row, item, by_given);
    }
}

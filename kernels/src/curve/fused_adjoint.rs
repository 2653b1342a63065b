//! The gradient by [rows in shared memory](super::shared_rows). Their samples are in order, so each
//! segment gathers its own, with no search and no atomics.

use super::plan::{Plan, Rule};
use super::polyline::{Line, inner_fraction};
use super::sample::Sample;
use super::sample_adjoint::{Incoming, Pull};
use super::shared_rows::{Loaded, Seat, SharedRows};
use crate::prelude::*;

/// This schedule is refused if a row has more samples than both of these allow, since a few units
/// would be left with a long loop.
const SAMPLES_PER_POINT: usize = 16;
const FEW_SAMPLES: usize = 768;
/// The most samples in deterministic mode. One segment may gather them all in a plain float sum,
/// and with more it would drift, which that mode promises not to do.
const DETERMINISTIC_SAMPLES: usize = 4096;

/// Runs the backward pass if this schedule suits it.
pub fn backward<R: Real>(op: &Sample, exec: &Exec, pass: &Backward<Sample>) -> bool {
    let dimensions = pass.inputs.points.dim(2);
    let most_samples = FEW_SAMPLES.max(SAMPLES_PER_POINT * pass.inputs.points.dim(1));
    let drifts = exec.deterministic && op.slots > DETERMINISTIC_SAMPLES;
    let suits = op.rule != Rule::Given && op.slots <= most_samples && !drifts;
    let Some(gpu) = exec.gpu.as_ref().filter(|_| suits) else { return false };
    let Some(rows) = SharedRows::<R>::new(op, gpu, &pass.inputs, 2 + dimensions) else {
        return false;
    };
    let (cubes, units) = rows.cubes();
    let kernel = SampleRowAdjoint {
        stages: op.slots <= rows.shape.capacity(),
        rows,
        incoming: Incoming::new(pass),
        lengths: pass.from_outputs.lengths.gradient(),
        points: pass.to_inputs.points.output().whole_items(),
        dimensions,
    };
    gpu.teams(exec, cubes, units, kernel);
    true
}

arguments! {
    struct SampleRowAdjoint<R: Real> {
        rows: SharedRows<R>,
        incoming: Incoming<R>,
        lengths: In<R>,
        points: Out<R>,
        #[cube(comptime)]
        dimensions: usize,
        /// Whether a row's incoming gradients fit in shared memory.
        #[cube(comptime)]
        stages: bool,
    }
}

/// The summed gradients of the samples on one segment.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Gathered<R: Real> {
    pull: Pull<R>,
    tangent: V3<R>,
    /// The part of their gradient that goes equally to the length of every segment.
    common: R,
}

// SAFETY: a unit writes its own vertices of its team's row, and `is_due` is the same in all units of a cube.
#[cube]
unsafe impl<R: Real> Team for SampleRowAdjoint<R> {
    fn run(args: &Self, job: usize, unit: usize) {
        let (rows, seat) = (&args.rows, args.rows.seat(job, unit));
        // `gather` writes the slots before this one. The loop below zeroes those that it leaves.
        let mut covered = 0usize;
        let mut compacted = false;
        if rows.is_due(seat) {
            let vectors = rows.slots(seat, args.dimensions);
            let loaded = args.load(&vectors, seat);
            let is_measured = is_finite::<R>(loaded.length);
            let line = Line {
                row: seat.row,
                size: select(is_measured, loaded.line.size, 0usize),
                compacted: rows.planner.drops.runtime() && loaded.line.compacted,
                closed: loaded.line.closed,
            };
            args.gather(&loaded, &vectors, line, seat);
            compacted = line.compacted && is_measured;
            covered = select(compacted, 0usize, line.size);
        }
        let units = comptime!(rows.shape.units).runtime();
        for slot in range_stepped(covered + seat.unit, rows.lines.capacity, units) {
            if seat.exists && !(compacted && rows.keeps(seat, slot)) {
                set_point::<R>(&args.points, seat.row, slot, V3::<R>::splat(zero::<R>()));
            }
        }
    }
}

#[cube]
impl<R: Real> SampleRowAdjoint<R> {
    /// Loads the row, and stages its incoming gradients in `vectors` if they fit. All their loads are in
    /// flight while the row is measured. Otherwise each segment would wait for its samples' loads one by one.
    fn load(&self, vectors: &View<R>, seat: Seat) -> Loaded<R> {
        let (shape, last) =
            (comptime!(self.rows.shape), greater(self.rows.planner.slots, 1usize) - 1);
        let chunks = comptime!(if self.stages { shape.per_unit } else { 0 });
        let mut gradients = Sequence::<V3<R>>::new();
        #[unroll]
        for chunk in 0..chunks {
            let slot = lesser(chunk * shape.units + seat.unit, last);
            gradients.push(point::<R>(&self.incoming.points, seat.row, slot));
        }
        let loaded = self.rows.load(seat);
        #[unroll]
        for chunk in 0..chunks {
            let held = &gradients[chunk];
            let gradient = V3::<R> { x: held.x, y: held.y, z: held.z };
            set_point::<R>(vectors, 0usize, chunk * shape.units + seat.unit, gradient);
        }
        if self.stages {
            sync_cube();
        }
        loaded
    }

    /// Writes the gradient of every vertex of the line. A unit keeps its segments in registers.
    /// `vectors` hold the staged gradients, and later those of the segments' ends.
    fn gather(&self, loaded: &Loaded<R>, vectors: &View<R>, line: Line, seat: Seat) {
        let (shape, unit) = (comptime!(self.rows.shape), seat.unit);
        let tensions = self.rows.slots(seat, 1usize);
        let plan = self.rows.planner.plan(line, loaded.length);
        let mut segments = Sequence::<Gathered<R>>::new();
        let mut common = zero::<R>();
        #[unroll]
        for chunk in 0..shape.per_unit {
            let segment = self.segment(loaded, vectors, line, plan, chunk * shape.units + unit);
            tensions.set(0usize, chunk * shape.units + unit, segment.pull.slide);
            common += segment.common;
            segments.push(segment);
        }

        team_scan::<R>(&tensions, &loaded.ends, unit, shape);
        loaded.arcs.set(0usize, unit, common);
        let singly = comptime!(TeamShape { per_unit: 1, ..shape });
        team_scan::<R>(&loaded.arcs, &loaded.ends, unit, singly);
        let base = loaded.arcs.at(0usize, shape.units.runtime() - 1) + self.lengths.of(line.row);

        #[unroll]
        for chunk in 0..shape.per_unit {
            let (index, segment) = (chunk * shape.units + unit, &segments[chunk]);
            let stretch = segment.tangent * (base + tensions.at(0usize, index));
            set_point::<R>(vectors, 0usize, index, segment.pull.end + stretch);
        }
        sync_cube();
        #[unroll]
        for chunk in 0..shape.per_unit {
            let (vertex, segment) = (chunk * shape.units + unit, &segments[chunk]);
            if vertex < line.size {
                let stretch = segment.tangent * (base + tensions.at(0usize, vertex));
                let arriving = point::<R>(vectors, 0usize, line.previous(vertex));
                let total = segment.pull.start - stretch + arriving;
                set_point::<R>(&self.points, line.row, line.source(&loaded.kept, vertex), total);
            }
        }
    }

    /// Sums the gradients of the samples on segment `index`. It gives zeros if the line has no such segment.
    fn segment(
        &self,
        loaded: &Loaded<R>,
        staged: &View<R>,
        line: Line,
        plan: Plan<R>,
        index: usize,
    ) -> Gathered<R> {
        let (lines, planner) = (&self.rows.lines, &self.rows.planner);
        let nothing = V3::<R>::splat(zero::<R>());
        let mut total = nothing;
        let mut end = nothing;
        let mut tangent = nothing;
        let mut slide = zero::<R>();
        let mut common = zero::<R>();
        if index < line.segments() {
            let chord = lines.segment(line, &loaded.kept, index).chord();
            let inverse = reciprocal_or_zero::<R>(chord.length());
            tangent = chord * inverse;
            let (from, to) = (loaded.arcs.at(0usize, index), loaded.arcs.at(0usize, index + 1));
            let per_arc = reciprocal_or_zero::<R>(to - from);
            let mut slot = select(index == 0, 0usize, plan.samples_up_to(from));
            loop {
                let station = planner.station(line, plan, line.row, slot);
                if !(station.real & (station.along <= to)) {
                    break;
                }
                let frac = inner_fraction::<R>(station.along, from, per_arc);
                let gradient = if self.stages {
                    point::<R>(staged, 0usize, slot)
                } else {
                    point::<R>(&self.incoming.points, line.row, slot)
                };
                let pull = self.incoming.pull(gradient, line.row, slot, tangent, inverse, frac);
                total += gradient;
                end += pull.end;
                slide += pull.slide;
                common += (station.by_length - one::<R>()) * pull.slide;
                slot += 1;
            }
        }
        Gathered::<R> { pull: Pull::<R> { start: total - end, end, slide }, tangent, common }
    }
}

//! The GPU's schedule for rows that fit in a cube: arc lengths stay in shared memory, so that a
//! pass reads and writes each tensor once.

use super::plan::{Plan, Planner, Rule};
use super::polyline::{Line, Polylines, fraction};
use super::sample::{Sample, SampleInputs, Samples, Summary};
use super::sample_adjoint::Incoming;
use crate::prelude::*;

/// With more samples than this to a shared slot, one cube would leave the GPU idle.
const SAMPLES_PER_SLOT: usize = 8;

/// The cube that holds a row with `floats` shared values for each point, if one does.
fn team<R: Real>(
    op: &Sample,
    exec: &Exec,
    inputs: &SampleInputs<Buffer>,
    floats: usize,
) -> Option<Rows<R>> {
    let shape = TeamShape::holding(
        exec.gpu.as_ref()?,
        inputs.points.dim(1) + 1,
        4 + floats * R::DTYPE.size(),
    )?;
    let own_curves = Maps::new(&inputs.index, inputs.points.dim(0)).are_disjoint(op.rows(inputs));
    let suits =
        own_curves && inputs.points.is_present() && op.slots <= SAMPLES_PER_SLOT * shape.capacity();
    suits.then(|| Rows {
        lines: Polylines::new(&inputs.points, &inputs.counts, &inputs.active, op.closed),
        planner: op.planner(inputs),
        shape,
    })
}

/// Runs the forward pass if this schedule suits it.
pub fn forward<R: Real>(
    op: &Sample,
    exec: &Exec,
    inputs: &SampleInputs<Buffer>,
    samples: &Samples<R>,
    summary: &Summary<R>,
) -> bool {
    let (Some(gpu), Some(rows)) = (&exec.gpu, team::<R>(op, exec, inputs, 1)) else {
        return false;
    };
    let units = rows.shape.units;
    gpu.teams(
        op.rows(inputs),
        units,
        SampleRow { rows, samples: samples.clone(), summary: summary.clone() },
    );
    true
}

/// Runs the backward pass if this schedule suits it. Samples must be in order, so that each
/// segment can gather its own, with no search and no atomics.
pub fn backward<R: Real>(op: &Sample, exec: &Exec, pass: &Backward<Sample>) -> bool {
    let dimensions = pass.inputs.points.dim(2);
    let rows =
        team::<R>(op, exec, &pass.inputs, 2 + 2 * dimensions).filter(|_| op.rule != Rule::Given);
    let (Some(gpu), Some(rows)) = (&exec.gpu, rows) else {
        return false;
    };
    let units = rows.shape.units;
    let kernel = GatherRow {
        rows,
        incoming: Incoming::new(pass),
        lengths: pass.from_outputs.lengths.gradient(),
        points: pass.to_inputs.points.output().whole_items(),
        dimensions,
    };
    gpu.teams(op.rows(&pass.inputs), units, kernel);
    true
}

arguments! {
    struct Rows<R: Real> {
        lines: Polylines<R>,
        planner: Planner<R>,
        #[cube(comptime)]
        shape: TeamShape,
    }
}

/// A row in shared memory.
#[derive(CubeType)]
struct Loaded<R: Real> {
    line: Line,
    length: R,
    kept: View<i32>,
    arcs: View<R>,
    /// Scratch for scans.
    ends: View<R>,
}

#[cube]
impl<R: Real> Rows<R> {
    fn load(&self, row: usize, unit: usize) -> Loaded<R> {
        let shape = comptime!(self.shape);
        let capacity = comptime!(shape.capacity());
        let arcs = View::<R>::shared(capacity, 1usize);
        let ends = View::<R>::shared(shape.units, 1usize);
        let kept =
            View::<i32>::shared(comptime!(if self.planner.drops { capacity } else { 1 }), 1usize);
        let closed = self.lines.closed.runtime();
        let mut size = counted(&self.lines.counts, row, self.lines.capacity);
        let mut compacted = false;
        let mut length =
            self.measure(Line { row, size, compacted: false, closed }, &kept, &arcs, &ends, unit);
        // Most rows have nothing to drop, and a finite length proves it.
        if self.planner.drops.runtime() && !is_finite::<R>(length) {
            size = self.compact(row, &kept, &arcs, &ends, unit);
            compacted = true;
            length = self.measure(
                Line { row, size, compacted: true, closed },
                &kept,
                &arcs,
                &ends,
                unit,
            );
        }
        Loaded::<R> { line: Line { row, size, compacted, closed }, length, kept, arcs, ends }
    }

    /// Fills `arcs` and gives the line's length.
    fn measure(
        &self,
        line: Line,
        kept: &View<i32>,
        arcs: &View<R>,
        ends: &View<R>,
        unit: usize,
    ) -> R {
        let shape = comptime!(self.shape);
        let mut length = zero::<R>();
        if line.size > 0 {
            // All loads come first, because a root hides a branch that they cannot move across.
            let mut squares = Array::<R>::new(shape.per_unit);
            #[unroll]
            for chunk in 0..shape.per_unit {
                squares[chunk] = self.lines.squared_step(line, kept, chunk * shape.units + unit);
            }
            #[unroll]
            for chunk in 0..shape.per_unit {
                arcs.set(0usize, chunk * shape.units + unit, R::root(squares[chunk]));
            }
            team_scan::<R>(arcs, ends, unit, shape);
            length = arcs.at(0usize, line.segments());
        }
        length
    }

    /// Fills `kept` and gives the number of points in it. Floats count these few exactly.
    fn compact(
        &self,
        row: usize,
        kept: &View<i32>,
        ranks: &View<R>,
        ends: &View<R>,
        unit: usize,
    ) -> usize {
        let shape = comptime!(self.shape);
        let capacity = comptime!(shape.capacity());
        sync_cube();
        for slot in range_stepped(unit, capacity.runtime(), shape.units.runtime()) {
            ranks.set(0usize, slot, select(self.lines.keeps(row, slot), one::<R>(), zero::<R>()));
        }
        team_scan::<R>(ranks, ends, unit, shape);
        for slot in range_stepped(unit, self.lines.capacity, shape.units.runtime()) {
            if self.lines.keeps(row, slot) {
                kept.set(0usize, R::to_index(ranks.at(0usize, slot)) - 1, slot as i32);
            }
        }
        let size = R::to_index(ranks.at(0usize, capacity - 1));
        sync_cube();
        size
    }
}

arguments! {
    struct SampleRow<R: Real> {
        rows: Rows<R>,
        samples: Samples<R>,
        summary: Summary<R>,
    }
}

#[cube]
impl<R: Real> Team for SampleRow<R> {
    fn run(args: &Self, job: usize, unit: usize) {
        let (lines, planner) = (&args.rows.lines, &args.rows.planner);
        if is_active(&lines.active, job) {
            let loaded = args.rows.load(job, unit);
            let plan = planner.plan(loaded.line, loaded.length);
            if unit == 0 {
                args.summary.write(loaded.line, plan);
            }
            if planner.drops.runtime() && loaded.line.compacted {
                args.write(&loaded, loaded.line.with_compacted(true), plan, unit);
            } else {
                args.write(&loaded, loaded.line.with_compacted(false), plan, unit);
            }
        }
    }
}

#[cube]
impl<R: Real> SampleRow<R> {
    fn write(&self, loaded: &Loaded<R>, line: Line, plan: Plan<R>, unit: usize) {
        let (lines, planner) = (&self.rows.lines, &self.rows.planner);
        for slot in range_stepped(unit, planner.slots, comptime!(self.rows.shape.units).runtime()) {
            let station = planner.station(line, plan, line.row, slot);
            self.samples.write(lines, &loaded.kept, &loaded.arcs, line, station, line.row, slot);
        }
    }
}

arguments! {
    struct GatherRow<R: Real> {
        rows: Rows<R>,
        incoming: Incoming<R>,
        lengths: In<R>,
        points: Out<R>,
        #[cube(comptime)]
        dimensions: usize,
    }
}

/// What the backward pass keeps of each segment in shared memory.
#[derive(CubeType)]
struct Gathered<R: Real> {
    /// The gradient of its first vertex, but for what goes through lengths.
    direct: View<R>,
    tangents: View<R>,
    tensions: View<R>,
}

#[cube]
impl<R: Real> Team for GatherRow<R> {
    fn run(args: &Self, job: usize, unit: usize) {
        let lines = &args.rows.lines;
        let shape = comptime!(args.rows.shape);
        let capacity = comptime!(shape.capacity());
        let gathered = Gathered::<R> {
            direct: View::<R>::shared(capacity, args.dimensions),
            tangents: View::<R>::shared(capacity, args.dimensions),
            tensions: View::<R>::shared(capacity, 1usize),
        };
        // The slots before this one all get a gradient.
        let mut covered = 0usize;
        let mut compacted = false;
        if is_active(&lines.active, job) {
            let loaded = args.rows.load(job, unit);
            if is_finite::<R>(loaded.length) && loaded.line.size > 0 {
                if args.rows.planner.drops.runtime() && loaded.line.compacted {
                    args.gather(&loaded, &gathered, loaded.line.with_compacted(true), unit);
                    compacted = true;
                } else {
                    args.gather(&loaded, &gathered, loaded.line.with_compacted(false), unit);
                    covered = loaded.line.size;
                }
            }
        }
        for slot in range_stepped(covered + unit, lines.capacity, shape.units.runtime()) {
            if !(compacted && lines.keeps(job, slot)) {
                set_point::<R>(&args.points, job, slot, V3::<R>::splat(zero::<R>()));
            }
        }
    }
}

#[cube]
impl<R: Real> GatherRow<R> {
    /// Writes the gradient of every vertex of the line.
    fn gather(&self, loaded: &Loaded<R>, gathered: &Gathered<R>, line: Line, unit: usize) {
        let shape = comptime!(self.rows.shape);
        let units = shape.units.runtime();
        let (direct, tangents, tensions) =
            (&gathered.direct, &gathered.tangents, &gathered.tensions);
        let common = self.gather_segments(loaded, gathered, line, unit);

        // What lies beyond the line's end is arbitrary, and reaches no earlier sum.
        team_scan::<R>(tensions, &loaded.ends, unit, shape);
        loaded.arcs.set(0usize, unit, common);
        team_scan::<R>(
            &loaded.arcs,
            &loaded.ends,
            unit,
            comptime!(TeamShape { per_unit: 1, ..shape }),
        );
        let base = loaded.arcs.at(0usize, units - 1) + self.lengths.of(line.row);
        for vertex in range_stepped(unit, line.size, units) {
            let previous = line.previous(vertex);
            let gradient = point::<R>(direct, 0usize, vertex)
                + point::<R>(tangents, 0usize, previous) * (base + tensions.at(0usize, previous))
                - point::<R>(tangents, 0usize, vertex) * (base + tensions.at(0usize, vertex));
            set_point::<R>(&self.points, line.row, line.source(&loaded.kept, vertex), gradient);
        }
    }

    /// Fills `gathered`, and gives this unit's share of the gradient by every length alike. The
    /// last vertex of an open line gets a segment of zeros.
    fn gather_segments(
        &self,
        loaded: &Loaded<R>,
        gathered: &Gathered<R>,
        line: Line,
        unit: usize,
    ) -> R {
        let (lines, planner) = (&self.rows.lines, &self.rows.planner);
        let plan = planner.plan(line, loaded.length);
        let nothing = V3::<R>::splat(zero::<R>());
        let mut common = zero::<R>();
        let units = comptime!(self.rows.shape.units).runtime();
        // Backwards, so that the vertex that a segment ends at is ready before the segment is.
        let chunks = line.size.div_ceil(units);
        let mut to_first = nothing;
        for chunk in 0..chunks {
            let index = (chunks - 1 - chunk) * units + unit;
            let mut to_end = nothing;
            if index < line.size {
                let chord = lines
                    .segment(line, &loaded.kept, index)
                    .chord()
                    .or(index < line.segments(), nothing);
                let inverse = reciprocal_or_zero::<R>(chord.length());
                let tangent = chord * inverse;
                let (from, to) = (loaded.arcs.at(0usize, index), loaded.arcs.at(0usize, index + 1));
                let mut to_start = nothing;
                let mut slide = zero::<R>();
                for slot in
                    select(index == 0, 0usize, plan.samples_up_to(from))..plan.samples_up_to(to)
                {
                    let station = planner.station(line, plan, line.row, slot);
                    let pull = self.incoming.pull(
                        line.row,
                        slot,
                        tangent,
                        inverse,
                        fraction::<R>(station.along, from, to),
                    );
                    to_start += pull.start;
                    to_end += pull.end;
                    slide += pull.slide;
                    common += (station.by_length - one::<R>()) * pull.slide;
                }
                set_point::<R>(&gathered.direct, 0usize, index, to_start);
                set_point::<R>(&gathered.tangents, 0usize, index, tangent);
                gathered.tensions.set(0usize, index, slide);
            }
            sync_cube();
            if index + 1 < line.size {
                set_point::<R>(
                    &gathered.direct,
                    0usize,
                    index + 1,
                    point::<R>(&gathered.direct, 0usize, index + 1) + to_end,
                );
            }
            to_first = to_end.or(index + 1 == line.size, to_first);
        }
        if unit == (line.size - 1) % units {
            set_point::<R>(
                &gathered.direct,
                0usize,
                0usize,
                point::<R>(&gathered.direct, 0usize, 0usize) + to_first,
            );
        }
        common
    }
}

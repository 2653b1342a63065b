//! Samples [rows in shared memory](super::shared_rows).

use super::plan::Plan;
use super::polyline::Line;
use super::sample::{Sample, SampleInputs, Samples, Summary};
use super::shared_rows::{Loaded, SharedRows};
use crate::prelude::*;

/// Runs the forward pass if this schedule suits it.
pub fn forward<R: Real>(
    op: &Sample,
    exec: &Exec,
    inputs: &SampleInputs<Buffer>,
    samples: &Samples<R>,
    summary: &Summary<R>,
) -> bool {
    let Some(gpu) = &exec.gpu else { return false };
    let Some(rows) = SharedRows::new(op, gpu, inputs, 1) else { return false };
    let (cubes, units) = rows.cubes();
    gpu.teams(
        exec,
        cubes,
        units,
        SampleRow { rows, samples: samples.clone(), summary: summary.clone() },
    );
    true
}

arguments! {
    struct SampleRow<R: Real> {
        rows: SharedRows<R>,
        samples: Samples<R>,
        summary: Summary<R>,
    }
}

// SAFETY: a unit writes its own slots of its team's row, and `is_due` is the same in all units of a cube.
#[cube]
unsafe impl<R: Real> Team for SampleRow<R> {
    fn run(args: &Self, job: usize, unit: usize) {
        let (seat, planner) = (args.rows.seat(job, unit), &args.rows.planner);
        if args.rows.is_due(seat) {
            let loaded = args.rows.load(seat);
            if seat.is_active {
                let plan = planner.plan(loaded.line, loaded.length);
                if seat.unit == 0 {
                    args.summary.write(loaded.line, plan);
                }
                if planner.drops.runtime() && loaded.line.compacted {
                    args.write(&loaded, loaded.line.with_compacted(true), plan, seat.unit);
                } else {
                    args.write(&loaded, loaded.line.with_compacted(false), plan, seat.unit);
                }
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

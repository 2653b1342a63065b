//! Rows whose arc lengths a cube keeps in shared memory, so that a pass reads and writes each
//! tensor once. A team of units takes one row, and for short rows several teams share a cube. All
//! teams of a cube must pass the same barriers, so a team without a row works on an empty line.

use super::plan::Planner;
use super::polyline::{Line, Polylines};
use super::sample::{Sample, SampleInputs};
use crate::prelude::*;

/// The teams to choose from: their units, and the slots that each unit takes.
const SHAPES: [(usize, usize); 7] =
    [(8, 3), (16, 5), (32, 5), (64, 5), (128, 5), (256, 5), (256, 9)];
const SAMPLES_PER_SLOT: usize = 8;

arguments! {
    pub struct SharedRows<R: Real> {
        pub lines: Polylines<R>,
        pub planner: Planner<R>,
        count: usize,
        #[cube(comptime)]
        pub shape: TeamShape,
        /// The teams of a cube.
        #[cube(comptime)]
        teams: usize,
    }
}

impl<R: Real> SharedRows<R> {
    /// The rows of a call with `floats` shared values for each point, if this schedule suits them.
    pub fn new(
        op: &Sample,
        gpu: &Gpu,
        inputs: &SampleInputs<Buffer>,
        floats: usize,
    ) -> Option<Self> {
        let (count, len) = (op.rows(inputs), inputs.points.dim(1) + 1);
        let needed = len.max(op.slots.div_ceil(SAMPLES_PER_SLOT));
        let shapes = SHAPES.map(|(units, per_unit)| TeamShape { units, per_unit });
        let shape = shapes.into_iter().find(|shape| shape.capacity() >= needed)?;
        let teams = (gpu.limits.least_units / shape.units).max(1);
        let suits = Maps::new(&inputs.index, inputs.points.dim(0)).are_disjoint(count)
            && inputs.points.is_present()
            && shape.fits(gpu, teams * (4 + floats * R::DTYPE.size()));
        suits.then(|| Self {
            lines: Polylines::new(&inputs.points, &inputs.counts, &inputs.active, op.closed),
            planner: op.planner(inputs),
            count,
            shape,
            teams,
        })
    }

    /// The cubes of a launch, and the units of each.
    pub fn cubes(&self) -> (usize, usize) {
        (self.count.div_ceil(self.teams), self.teams * self.shape.units)
    }
}

/// A unit's seat: its team within the cube, its place within that team, and the team's row.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Seat {
    team: usize,
    /// The unit's position within its team.
    pub unit: usize,
    pub row: usize,
    /// False for the spare teams of the last cube.
    pub exists: bool,
    pub is_active: bool,
}

/// A row in shared memory.
#[derive(CubeType)]
pub struct Loaded<R: Real> {
    pub line: Line,
    pub length: R,
    pub kept: View<i32>,
    pub arcs: View<R>,
    /// Scratch for scans.
    pub ends: View<R>,
}

#[cube]
impl<R: Real> SharedRows<R> {
    pub fn seat(&self, job: usize, unit: usize) -> Seat {
        let (units, is_alone) = (comptime!(self.shape.units), comptime!(self.teams == 1).runtime());
        let team = select(is_alone, 0usize, unit / units);
        let exists = is_alone || job * self.teams + team < self.count;
        let row = select(exists, job * self.teams + team, 0usize);
        let is_active = exists && is_active(&self.lines.active, row);
        Seat { team, unit: unit - team * units, row, exists, is_active }
    }

    /// Whether the cube may have work, which all its units agree on.
    pub fn is_due(&self, seat: Seat) -> bool {
        if comptime!(self.teams > 1) {
            true.runtime()
        } else {
            is_cube_active(&self.lines.active, seat.row)
        }
    }

    /// A team's own shared memory, with `lanes` values for each slot.
    pub fn slots(&self, seat: Seat, #[comptime] lanes: usize) -> View<R> {
        let capacity = comptime!(self.shape.capacity());
        View::<R>::shared(comptime!(self.teams * capacity), lanes).part(capacity, seat.team)
    }

    pub fn load(&self, seat: Seat) -> Loaded<R> {
        let (shape, teams) = (comptime!(self.shape), comptime!(self.teams));
        let capacity = comptime!(shape.capacity());
        let room = comptime!(if self.planner.drops { capacity } else { 1 });
        let all_arcs = View::<R>::shared(comptime!(teams * capacity), 1usize);
        let arcs = all_arcs.part(capacity, seat.team);
        let ends =
            View::<R>::shared(comptime!(teams * shape.units), 1usize).part(shape.units, seat.team);
        let kept = View::<i32>::shared(comptime!(teams * room), 1usize).part(room, seat.team);
        let (row, closed) = (seat.row, self.lines.closed.runtime());
        let mut size =
            select(seat.is_active, counted(&self.lines.counts, row, self.lines.capacity), 0usize);
        let mut compacted = false;
        self.measure(Line { row, size, compacted: false, closed }, &kept, &arcs, &ends, seat.unit);

        if self.planner.drops {
            // Most cubes have nothing to drop, and finite lengths prove it.
            let mut total = zero::<R>();
            #[unroll]
            for team in 0..teams {
                total += all_arcs.at(0usize, (team + 1) * capacity - 1);
            }
            if agreed(is_finite::<R>(total) as usize) == 0 {
                // A row with a finite length has nothing to drop. Its team repeats the work only to
                // pass the same barriers.
                compacted = !is_finite::<R>(arcs.at(0usize, capacity - 1));
                size = select(compacted, self.compact(seat, &kept, &arcs, &ends), size);
                self.measure(Line { row, size, compacted, closed }, &kept, &arcs, &ends, seat.unit);
            }
        }
        let length = arcs.at(0usize, capacity - 1);
        Loaded::<R> { line: Line { row, size, compacted, closed }, length, kept, arcs, ends }
    }

    /// Fills `arcs`, which stay level beyond the line's end.
    fn measure(&self, line: Line, kept: &View<i32>, arcs: &View<R>, ends: &View<R>, unit: usize) {
        let shape = comptime!(self.shape);
        // All loads come first, because a square root compiles to a branch that loads cannot move across.
        let mut squares = Array::<R>::new(shape.per_unit);
        if line.size > 0 {
            #[unroll]
            for chunk in 0..shape.per_unit {
                squares[chunk] = self.lines.squared_step(line, kept, chunk * shape.units + unit);
            }
        }
        #[unroll]
        for chunk in 0..shape.per_unit {
            arcs.set(0usize, chunk * shape.units + unit, R::root(squares[chunk]));
        }
        team_scan::<R>(arcs, ends, unit, shape);
    }

    /// Fills `kept` and gives the number of points in it. The ranks are floats, which are exact for
    /// so few points.
    fn compact(&self, seat: Seat, kept: &View<i32>, ranks: &View<R>, ends: &View<R>) -> usize {
        let shape = comptime!(self.shape);
        let (capacity, units) = (comptime!(shape.capacity()), shape.units.runtime());
        sync_cube();
        for slot in range_stepped(seat.unit, capacity.runtime(), units) {
            ranks.set(0usize, slot, select(self.keeps(seat, slot), one::<R>(), zero::<R>()));
        }
        team_scan::<R>(ranks, ends, seat.unit, shape);
        for slot in range_stepped(seat.unit, self.lines.capacity, units) {
            if self.keeps(seat, slot) {
                kept.set(0usize, R::to_index(ranks.at(0usize, slot)) - 1, slot as i32);
            }
        }
        let size = R::to_index(ranks.at(0usize, capacity - 1));
        sync_cube();
        size
    }

    pub fn keeps(&self, seat: Seat, slot: usize) -> bool {
        seat.is_active && self.lines.keeps(seat.row, slot)
    }
}

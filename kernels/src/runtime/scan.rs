//! Prefix sums along rows.
//!
//! Arc lengths are searched, so the sums of non-negative terms must never decrease and must stay
//! level over a zero, rounding included. Most parallel scans promise neither. Sklansky's (1960)
//! promises both, because the upper half of each run is raised by the very value that the lower
//! half ends on, and its error grows only with the logarithm of the length.

use cubecl::prelude::*;
use num_traits::AsPrimitive;

use super::agreement::is_cube_active;
use super::gpu::Gpu;
use super::host::each_row;
use super::rows::is_active;
use super::{Buffer, Exec, In, Item, Out, Team, View, arguments, constant_fields};
use crate::math::{Dtype, Element};

/// The units of a team that scans a short row, those of one that scans a tile of a long row, and
/// the values that each unit takes.
const SHORT_TEAM: usize = 32;
const LONG_TEAM: usize = 128;
const PER_UNIT: usize = 9;

/// The size of a team that holds a run of values in shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TeamShape {
    /// A power of two.
    pub units: usize,
    /// The values that each unit takes. If it is odd, neighbouring units read different banks.
    pub per_unit: usize,
}
constant_fields!(TeamShape);

impl TeamShape {
    pub fn fits(self, gpu: &Gpu, bytes: usize) -> bool {
        self.units <= gpu.limits.most_units
            && (self.capacity() + self.units) * bytes <= gpu.limits.shared_bytes
    }

    pub fn capacity(self) -> usize {
        self.units * self.per_unit
    }

    /// The rounds of a scan across the team's units.
    fn levels(self) -> usize {
        assert!(self.units.is_power_of_two(), "a team of {} units cannot scan", self.units);
        self.units.ilog2() as usize
    }
}

/// Replaces the shared `values` by their inclusive prefix sums. `ends` is shared scratch with one
/// element for each unit. Waits for the cube before and after.
#[cube]
pub fn team_scan<T: Element>(
    values: &View<T>,
    ends: &View<T>,
    unit: usize,
    #[comptime] shape: TeamShape,
) {
    let (levels, per_unit) = (comptime!(shape.levels()), comptime!(shape.per_unit));
    let mut sums = Array::<T>::new(per_unit);
    let mut end = T::from_int(0);
    sync_cube();
    #[unroll]
    for index in 0..per_unit {
        end += values.at(0usize, unit * per_unit + index);
        sums[index] = end;
    }
    ends.set(0usize, unit, end);

    #[unroll]
    for level in 0..levels {
        let half = 1usize << level;
        sync_cube();
        if unit & half != 0 {
            let below = ends.at(0usize, unit / half * half - 1);
            #[unroll]
            for index in 0..per_unit {
                sums[index] += below;
            }
            end += below;
            ends.set(0usize, unit, end);
        }
    }

    #[unroll]
    for index in 0..per_unit {
        values.set(0usize, unit * per_unit + index, sums[index]);
    }
    sync_cube();
}

arguments! {
    /// Scans each tile of each row by itself.
    struct ScanTiles<T: Element> {
        terms: In<T>,
        sums: View<T>,
        totals: Out<T>,
        active: In<i32>,
        len: usize,
        tiles: usize,
        #[cube(comptime)]
        shape: TeamShape,
    }
}

// SAFETY: a job keeps to its own tile and total, and `team_scan` waits before and after.
#[cube]
unsafe impl<T: Element> Team for ScanTiles<T> {
    fn run(args: &Self, job: usize, unit: usize) {
        let shape = comptime!(args.shape);
        let capacity = comptime!(shape.capacity());
        let values = View::<T>::shared(capacity, 1usize);
        let ends = View::<T>::shared(shape.units, 1usize);
        let (row, tile) = (job / args.tiles, job % args.tiles);
        if is_cube_active(&args.active, row) {
            #[unroll]
            for chunk in 0..shape.per_unit {
                let slot = chunk * shape.units + unit;
                let index = min(tile * capacity + slot, args.len - 1);
                let term = if args.terms.is_present() {
                    args.terms.at(row, index)
                } else {
                    args.sums.at(row, index)
                };
                values.set(
                    0usize,
                    slot,
                    select(tile * capacity + slot < args.len, term, T::from_int(0)),
                );
            }
            team_scan::<T>(&values, &ends, unit, shape);
            #[unroll]
            for chunk in 0..shape.per_unit {
                let slot = chunk * shape.units + unit;
                if tile * capacity + slot < args.len {
                    args.sums.set(row, tile * capacity + slot, values.at(0usize, slot));
                }
            }
            if unit == 0 {
                args.totals.set(row, tile, values.at(0usize, capacity - 1));
            }
        }
    }
}

arguments! {
    /// Raises each tile by the sum of those before it.
    struct JoinTiles<T: Element> {
        sums: View<T>,
        totals: In<T>,
        ends: In<T>,
        active: In<i32>,
        tile_len: usize,
        #[cube(comptime)]
        monotone: bool,
    }
}

// SAFETY: an item updates its own element, from buffers that none writes.
#[cube]
unsafe impl<T: Element> Item for JoinTiles<T> {
    fn run(args: &Self, row: usize, item: usize) {
        let tile = item / args.tile_len;
        if tile > 0 && is_active(&args.active, row) {
            let local = args.sums.at(row, item);
            let mut sum = args.ends.at(row, tile - 1) + local;
            if args.monotone {
                // The next tile starts from `end`, so this one must reach it and not pass it.
                let end = args.ends.at(row, tile);
                sum = select(local == args.totals.at(row, tile) || sum > end, end, sum);
            }
            args.sums.set(row, item, sum);
        }
    }
}

impl Exec {
    /// Replaces each active row of `values` by its inclusive prefix sums. `monotone` says that no
    /// term is negative.
    pub(crate) fn scan<T: Element>(&self, values: &Buffer, active: &Buffer, monotone: bool) {
        match &self.gpu {
            Some(gpu) => self.scan_tiles::<T>(gpu, &Buffer::default(), values, active, monotone),
            None => scan_on_host::<T>(values, active),
        }
    }

    /// Scans `terms` into `sums`, or `sums` in place if `terms` is absent.
    fn scan_tiles<T: Element>(
        &self,
        gpu: &Gpu,
        terms: &Buffer,
        sums: &Buffer,
        active: &Buffer,
        monotone: bool,
    ) {
        let (rows, len) = (sums.dim(0), sums.dim(1));
        let units = if len <= SHORT_TEAM * PER_UNIT { SHORT_TEAM } else { LONG_TEAM };
        let shape = TeamShape { units: units.min(gpu.limits.units), per_unit: PER_UNIT };
        let tiles = len.div_ceil(shape.capacity());
        let per_tile = || self.scratch(T::DTYPE, &[rows, if tiles > 1 { tiles } else { 0 }]);
        let totals = per_tile();
        let kernel = ScanTiles::<T> {
            terms: terms.input(),
            sums: sums.workspace(),
            totals: totals.output(),
            active: active.input(),
            len,
            tiles,
            shape,
        };
        gpu.teams(self, rows * tiles, shape.units, kernel);
        if tiles > 1 {
            let ends = per_tile();
            self.scan_tiles::<T>(gpu, &totals, &ends, active, monotone);
            let join = JoinTiles::<T> {
                sums: sums.workspace(),
                totals: totals.input(),
                ends: ends.input(),
                active: active.input(),
                tile_len: shape.capacity(),
                monotone,
            };
            self.each(rows, len, join);
        }
    }
}

/// The CPU has f64, in which a running sum is accurate enough for narrower types. For f64 itself, what
/// each addition loses is carried along (Knuth's two-sum).
fn scan_on_host<T: Element>(values: &Buffer, active: &Buffer) {
    let (rows, len) = (values.dim(0), values.dim(1));
    let (values, active) = (values.workspace::<T>(), active.input::<i32>());
    let scan_row = |row| {
        let (mut sum, mut lost) = (0.0, 0.0);
        for index in 0..if is_active(&active, row) { len } else { 0 } {
            let (before, term): (f64, f64) = (sum, AsPrimitive::as_(values.at(row, index)));
            sum += term;
            let mut total = sum;
            if T::DTYPE == Dtype::F64 && sum.is_finite() {
                let taken = sum - before;
                lost += (before - (sum - taken)) + (term - taken);
                total += lost;
            }
            values.set(row, index, T::from_float(total));
        }
    };
    // SAFETY: a call keeps to its own row of a dense buffer.
    unsafe { each_row(rows, (1 << 14) / len.max(1), scan_row) }
}

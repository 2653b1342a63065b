//! The gradient by the coefficients of pictures and volumes, added up tile by tile.
//!
//! Under a smooth mapping, neighbouring output points share most of their taps. So a cube adds the terms of one
//! tile of points in a [`Window`] of shared memory, and adds only the totals to the global sum.
//!
//! Terms go straight to the global sum if the tile's taps do not fit the window, or if a point's
//! gradient is not finite or so small beside a shared scale that it would lose digits.

use super::sample::Sample;
use super::sample_adjoint::Incoming;
use super::sampler::{Sampler, Site};
use super::window::{Window, WindowShape};
use crate::grid::PerAxis;
use crate::prelude::*;

/// A cube has `COLUMNS` by `LINES` units. Each takes `TURNS` points: on further lines in 2-D, and
/// on further layers in 3-D.
const COLUMNS: usize = 32;
const LINES: usize = 8;
const TURNS: usize = 4;
const UNITS: usize = COLUMNS * LINES;
const MOST_CELLS: usize = 4096;
/// The bits of a word that one point may fill, so that a whole tile cannot overflow it.
const HEADROOM: usize = 30 - (UNITS * TURNS).ilog2() as usize;

/// Computes the gradient into `target` if tiles suit the call, and says whether they did. The call
/// has `rows` sets of positions.
pub fn spread<R: Real>(
    op: &Sample,
    exec: &Exec,
    rows: usize,
    sampler: &Sampler<R>,
    incoming: &Incoming<R>,
    target: &Buffer,
) -> bool {
    let gpu = match &exec.gpu {
        // Through WGSL the window is slower than global atomics alone.
        Some(gpu) if !gpu.limits.tunes_for_wgsl && R::DTYPE == Dtype::F32 => gpu,
        _ => return false,
    };
    let rank = op.axes.len();
    let (size, tile) = match op.shape[..] {
        [height, width] => ([1, height, width], [1, LINES * TURNS, COLUMNS]),
        [depth, height, width] => ([depth, height, width], [TURNS, LINES, COLUMNS]),
        _ => return false,
    };
    let tiles = [0, 1, 2].map(|axis| size[axis].div_ceil(tile[axis]));
    let [points, jobs] = [size, tiles].map(|sides| sides.iter().product::<usize>());
    let is_exact = gpu.sums_in_fixed_point(exec, R::DTYPE);
    let cell_bytes = if is_exact { 12 } else { 8 };
    let cells = MOST_CELLS.min((gpu.limits.shared_bytes - 64) / cell_bytes) / GROUP * GROUP;
    // The cells that one channel of a tile needs, if the mapping moves each point by at most one node.
    let window: usize =
        tile.iter().filter(|&&side| side > 1).map(|side| side + op.order + 1).product();
    let mut sampler = sampler.clone();
    let groups = rows * sampler.share_out(cells * 7 / 8 / window);
    let suits = (op.order > 0 && window <= cells && UNITS <= gpu.limits.units)
        && (rank == op.shape.len() && rank == target.shape.len() - 2)
        && (2 * points >= jobs * UNITS * TURNS && 4 * groups * points >= gpu.limits.busy_units);
    if suits {
        sampler.basis = sampler.basis.by_index();
        let taps = (op.order + 1).pow(rank as u32);
        let fine_bits = HEADROOM - taps.next_power_of_two().ilog2() as usize;
        let kernel = SampleAdjointInTiles {
            sampler,
            incoming: incoming.clone(),
            values: target.reshaped(&[1, 1, target.len()]).sum(),
            strides: sequence(target.strides[2..].iter().copied()),
            size: sequence(size),
            tiles: sequence(tiles.map(Divisor::new)),
            turns: TURNS,
            window: WindowShape { cells, fine_bits, is_exact },
            has_planes: gpu.limits.plane.is_some(),
        };
        gpu.teams(exec, groups * jobs, UNITS, kernel);
    }
    suits
}

arguments! {
    struct SampleAdjointInTiles<R: Real> {
        sampler: Sampler<R>,
        incoming: Incoming<R>,
        values: Sum<R>,
        strides: Sequence<usize>,
        /// The output's depth, height and width, in points and in tiles.
        size: Sequence<usize>,
        tiles: Sequence<Divisor>,
        /// It is always `TURNS`. As a constant its loops would be unrolled, which costs more in
        /// registers than it saves.
        turns: usize,
        #[cube(comptime)]
        window: WindowShape,
        #[cube(comptime)]
        has_planes: bool,
    }
}

/// The box of coefficients that a tile reaches, and the scale of its terms.
#[derive(CubeType)]
struct Reach<R: Real> {
    first: PerAxis<usize>,
    sides: PerAxis<usize>,
    /// The cells of one channel, or 0 if the box does not fit the window.
    cells: usize,
    /// The value of 1 in the window's fixed point, which is a power of two, and its reciprocal.
    quantum: R,
    per_quantum: R,
}

/// Divides without an integer division. It is exact for numbers as small as a window's indices.
#[cube]
fn small_quotient(number: usize, divisor: usize) -> usize {
    ((number as f32 + 0.5f32) * (1.0f32 / divisor as f32)) as usize
}

// SAFETY: a job writes only through a sum and its own shared atomics, and no barrier has a condition.
#[cube]
unsafe impl<R: Real> Team for SampleAdjointInTiles<R> {
    fn run(args: &Self, job: usize, unit: usize) {
        let reach = args.survey(job, unit);
        let window = Window::<R>::onto(&args.values, comptime!(args.window));
        args.each_cell(&window, &reach, job, unit, false);
        sync_cube();
        for turn in 0..args.turns {
            args.add(&window, &reach, job, unit, turn);
        }
        sync_cube();
        args.each_cell(&window, &reach, job, unit, true);
    }
}

#[cube]
impl<R: Real> SampleAdjointInTiles<R> {
    /// A unit's point in a turn, and whether it has terms to add: it lies in the output, and samples the image.
    fn site(&self, job: usize, unit: usize, turn: usize) -> (Site<R>, bool) {
        let (band, across) = self.tiles[2usize].div_mod(job);
        let (slab, down) = self.tiles[1usize].div_mod(band);
        let (group, deep) = self.tiles[0usize].div_mod(slab);
        let is_flat = comptime!(self.sampler.basis.rank == 2).runtime();
        let z = select(is_flat, 0usize, deep * TURNS + turn);
        let y = select(is_flat, down * TURNS + turn, down) * LINES + unit / COLUMNS;
        let x = across * COLUMNS + unit % COLUMNS;
        let (depth, height, width) = (self.size[0usize], self.size[1usize], self.size[2usize]);
        let line = (group * depth + lesser(z, depth - 1)) * height + lesser(y, height - 1);
        let site = self.sampler.site(line, lesser(x, width - 1));
        let counts = (z < depth) & (y < height) & (x < width) & site.is_real & !site.is_outside;
        (site, counts)
    }

    /// Bounds the total size of a point's terms, channel by channel. Gives the f32 bits of the
    /// smallest bound that is not zero, and of the largest.
    fn bounds(&self, site: &Site<R>) -> (i32, i32) {
        let rank = comptime!(self.sampler.basis.rank);
        let mut least = i32::MAX.runtime();
        let mut most = 0i32;
        for channel in 0..self.sampler.share() {
            let (weight, direction) = self.incoming.at(site, channel, rank);
            let mut size = R::absolute(weight);
            #[unroll]
            for axis in 0..rank {
                size += R::new(2.0f32) * R::absolute(direction[axis]);
            }
            let bits = single_bits(R::to_single(size)) & i32::MAX;
            least = select(bits == 0, least, lesser(least, bits));
            most = greater(most, bits);
        }
        (least, most)
    }

    /// Finds the box of coefficients that the tile reaches, and a scale that fits its largest finite term.
    fn survey(&self, job: usize, unit: usize) -> Reach<R> {
        let (basis, rank) = (&self.sampler.basis, comptime!(self.sampler.basis.rank));
        // All records are maxima: of each axis's lowest index with its bits flipped, which finds
        // the minimum; of each axis's highest index; and of the finite bounds on the terms.
        let count = comptime!(2 * rank + 1);
        let records = Shared::<[Atomic<i32>]>::new_slice(count);
        if unit < count {
            records[checked(&records, unit)].store(-i32::MAX);
        }
        let mut own = Array::<i32>::new(count);
        #[unroll]
        for record in 0..count {
            own[record] = -i32::MAX;
        }
        for turn in 0..self.turns {
            let (site, counts) = self.site(job, unit, turn);
            let (_, most) = self.bounds(&site);
            if counts && is_finite::<f32>(single_from_bits(most)) {
                #[unroll]
                for axis in 0..rank {
                    let (low, high) = basis.reach::<R>(&site.stencil, axis);
                    own[axis] = greater(own[axis], -1i32 - low as i32);
                    own[rank + axis] = greater(own[rank + axis], high as i32);
                }
                own[2 * rank] = greater(own[2 * rank], most);
            }
        }
        sync_cube();
        #[unroll]
        for record in 0..count {
            let highest =
                if comptime!(self.has_planes) { plane_max(own[record]) } else { own[record] };
            let leads =
                if comptime!(self.has_planes) { UNIT_POS_PLANE == 0 } else { true.runtime() };
            if leads {
                records[checked(&records, record)].fetch_max(highest);
            }
        }
        sync_cube();

        let mut first = PerAxis::<usize>::new();
        let mut sides = PerAxis::<usize>::new();
        let largest = records[checked(&records, 2 * rank)].load();
        let mut cells = select(largest > 0, 1usize, 0usize);
        #[unroll]
        for axis in 0..rank {
            first[axis] =
                select(largest > 0, -1i32 - records[checked(&records, axis)].load(), 0i32) as usize;
            sides[axis] = greater(records[checked(&records, rank + axis)].load(), 0i32) as usize
                + 1
                - first[axis];
            cells = lesser(cells * lesser(sides[axis], 2 * MOST_CELLS), 2 * MOST_CELLS);
        }
        let mut exponent = greater((largest >> 23) + 1 - comptime!(HEADROOM as i32), 1i32);
        if comptime!(self.window.is_exact) {
            exponent = single_bits(1.0f32) >> 23;
        }
        Reach::<R> {
            first,
            sides,
            cells: select(cells * self.sampler.share() <= self.window.cells, cells, 0usize),
            quantum: R::from_single(single_from_bits(exponent << 23)),
            per_quantum: R::from_single(single_from_bits((254 - exponent) << 23)),
        }
    }

    /// Adds the terms of one point to the window, or to the global sum if the window cannot hold them.
    fn add(&self, window: &Window<R>, reach: &Reach<R>, job: usize, unit: usize, turn: usize) {
        let (sampler, rank) = (&self.sampler, comptime!(self.sampler.basis.rank));
        let (mut site, counts) = self.site(job, unit, turn);
        let (least, most) = self.bounds(&site);
        let coarse =
            reach.quantum * R::new(comptime!((1 << (HEADROOM - self.window.fine_bits)) as f32));
        let keeps_digits = comptime!(self.window.is_exact).runtime()
            | (least >= single_bits(R::to_single(coarse)));
        let is_held = (reach.cells > 0) & keeps_digits & is_finite::<f32>(single_from_bits(most));
        if counts && most > 0 {
            let mut stride = 1usize;
            #[unroll]
            for back in 0..rank {
                let axis = comptime!(rank - 1 - back);
                let first = select(is_held, reach.first[axis], 0usize);
                let step = select(is_held, stride, self.strides[axis]);
                sampler.basis.lay_out::<R>(&mut site.stencil, axis.runtime(), first, step);
                stride *= reach.sides[axis];
            }
            if is_held {
                for channel in 0..sampler.share() {
                    let (weight, mut direction) = self.incoming.at(&site, channel, rank);
                    #[unroll]
                    for axis in 0..rank {
                        direction[axis] *= reach.per_quantum;
                    }
                    let (base, weight) = (channel * reach.cells, weight * reach.per_quantum);
                    sampler.basis.scatter::<R, Window<R>>(
                        &site.stencil,
                        window,
                        0usize,
                        base,
                        weight,
                        &direction,
                        comptime!(self.incoming.is_directed),
                    );
                }
            } else {
                self.incoming.spread(sampler, &site, &self.values);
            }
        }
    }

    /// Opens or `closes` the window's cells for the coefficients that the tile reaches.
    fn each_cell(
        &self,
        window: &Window<R>,
        reach: &Reach<R>,
        job: usize,
        unit: usize,
        #[comptime] closes: bool,
    ) {
        let (sampler, rank) = (&self.sampler, comptime!(self.sampler.basis.rank));
        let (site, _) = self.site(job, unit, 0usize);
        for cell in range_stepped(unit, reach.cells, UNITS.runtime()) {
            let mut rest = cell;
            let mut offset = site.base;
            #[unroll]
            for back in 0..rank {
                let axis = comptime!(rank - 1 - back);
                let outer =
                    select(back + 1 < rank, small_quotient(rest, reach.sides[axis]), 0usize);
                offset +=
                    (reach.first[axis] + rest - outer * reach.sides[axis]) * self.strides[axis];
                rest = outer;
            }
            for channel in 0..sampler.share() {
                let (own, offset) =
                    (channel * reach.cells + cell, offset + channel * sampler.channel_stride);
                if closes {
                    window.close(own, &self.values, offset, reach.quantum);
                } else {
                    window.open(own, &self.values, offset);
                }
            }
        }
    }
}

//! The top levels of the [order](super::arrange) on a GPU, whose nodes are too large for a cube.
//!
//! Each round sorts every node of one level into thin slabs across one axis. The boundaries
//! between slabs, called fences, come from samples of the node, so slabs hold about equally many shapes.
//!
//! The sort is stable, so the order is the same on every run. Each cube sorts one tile, a subtree that fits its
//! shared memory. A scan of the counts then says where each tile's share of each slab goes.

use super::arrange::{Effort, Order, Spots, key_of, offset_of, widest};
use super::bulk::{Cut, Sampling, TRIALS, best_trial};
use super::tree::{LEAF, Site, Tree};
use crate::prelude::*;

/// The number of samples taken of a node, which is also that of its slabs. The last slab holds the empty slots.
const SLABS: usize = 256;
/// Among the sorted samples, the cut between a node's children lies within this many of where it is
/// expected. That is four standard deviations.
const NEAR_CUT: usize = 32;
/// When fences crowd round the cut, every `KNOT_STEP`-th sample near it is a knot, and the space
/// between two knots is divided into `PIECE` equal slabs.
const KNOT_STEP: usize = 8;
const PIECE: usize = SLABS * KNOT_STEP / (2 * NEAR_CUT);
/// Within a tile, a sort key has the slab in its high bits and the slot in these low ones.
const SLOT_BITS: u32 = 16;
const SLOT: u32 = (1 << SLOT_BITS) - 1;
/// The low bits of a sample's key, which hold its number.
const SAMPLE: u32 = SLABS as u32 - 1;
/// The key of a slot without a shape.
const EMPTY: u32 = u32::MAX;

/// Divides nodes until each subtree fits a team of this `shape`. Such a subtree is a tile.
pub fn down_to<R: Real>(
    exec: &Exec,
    gpu: &Gpu,
    site: &Site,
    mut spots: Spots<R>,
    shape: TeamShape,
) -> Order {
    let levels = if spots.effort == Effort::Quick { 3 } else { 1 };
    let (capacity, jobs) = (shape.capacity(), site.jobs(shape.capacity()));
    let table = |dtype| exec.scratch(dtype, &[site.slots / (capacity / 2), SLABS]);
    let (fences, local_ends) = (table(Dtype::U32), table(Dtype::I32));
    let counts = table(Dtype::I32).reshaped(&[1, fences.len()]);
    let sorted = exec.scratch(Dtype::I32, &[1, site.slots, 2]);
    let order = exec.scratch(Dtype::I32, &[site.slots]);
    let units = gpu.limits.units.min(SLABS / 2);
    let sampling = TeamShape { units, per_unit: SLABS / units };
    let tiles = site.longest.div_ceil(LEAF).next_power_of_two() * LEAF / capacity;
    for depth in (0..tiles.ilog2()).step_by(levels) {
        let level = Level { site: site.clone(), width: 1 << depth, capacity };
        let survey = Survey {
            level: level.clone(),
            spots: spots.clone(),
            fences: fences.output(),
            counts: counts.output(),
            rows: fences.dim(0),
            shape: sampling,
            halves: levels == 1,
        };
        gpu.teams(exec, jobs, units, survey);
        let sort = SortTile {
            level: level.clone(),
            spots: spots.clone(),
            fences: fences.input(),
            sorted: sorted.output().whole_items(),
            counts: counts.output(),
            local_ends: local_ends.output(),
            shape,
        };
        gpu.teams(exec, jobs, shape.units, sort);
        exec.scan::<i32>(&counts, &Buffer::default(), false);
        let deal = Deal {
            level,
            sorted: sorted.input().whole_items(),
            ends: counts.input(),
            local_ends: local_ends.input(),
            order: order.output(),
        };
        exec.each(1, site.slots, deal);
        spots.order = Order { shapes: order.input() };
    }
    spots.order
}

arguments! {
    /// The level of the trees that has `width` nodes. `capacity` is the most slots in a tile.
    struct Level {
        site: Site,
        width: usize,
        capacity: usize,
    }
}

/// A tile, and its ancestor on the level that is being divided.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Tile {
    /// Whether the tile exists, and the node has several tiles and so must still be divided.
    is_due: bool,
    first: usize,
    len: usize,
    node_first: usize,
    node_len: usize,
    /// The slots of the node's left child.
    left_len: usize,
    /// The tables of fences and counts have a row for each tile. These are the node's first row,
    /// its number of rows, and this tile's place among them.
    node_row: usize,
    rows: usize,
    place: usize,
}

#[cube]
impl Tile {
    /// Where this tile's count for a slab is stored. A node's counts are ordered by slab and then
    /// by tile, so that their scan gives sorted positions.
    fn counter(self, slab: usize) -> usize {
        self.node_row * SLABS + slab * self.rows + self.place
    }
}

#[cube]
impl Level {
    /// The tile whose root is node `root`. A root of 0 means that there is no tile.
    fn tile(&self, tree: Tree, root: usize) -> Tile {
        let tiles = tree.subtrees(self.capacity);
        let (own, rows) = (greater(root, tiles), greater(tiles / self.width, 1usize));
        let ((first, end), (node_first, node_end)) = (tree.slots(own), tree.slots(own / rows));
        let (_, middle) = tree.slots(select(rows > 1, own / rows * 2, own));
        Tile {
            is_due: root > 0 && rows > 1,
            first,
            len: end - first,
            node_first,
            node_len: node_end - node_first,
            left_len: middle - node_first,
            // Each of several tiles is over half full, so the rows of two trees do not overlap.
            node_row: tree.start / (self.capacity / 2) + (own - tiles) / rows * rows,
            rows,
            place: own % rows,
        }
    }

    fn job(&self, job: usize) -> Tile {
        let (_, tree, root) = self.site.job(job, self.capacity);
        self.tile(tree, root)
    }
}

arguments! {
    /// Samples a node and writes its fences along the axis that it chooses. The last entry holds that axis,
    /// and no fence.
    struct Survey<R: Real> {
        level: Level,
        spots: Spots<R>,
        fences: Out<u32>,
        /// The tiles' counts, and their `rows`. Zeroing them here saves each round a launch.
        counts: Out<i32>,
        rows: usize,
        /// Whether the round only halves the node. The fences then crowd round that one cut, to
        /// place it precisely.
        #[cube(comptime)]
        halves: bool,
        #[cube(comptime)]
        shape: TeamShape,
    }
}

// SAFETY: a job zeroes its own row of counts. Only a node's first tile writes fences, on the node's own row,
// and the cube agrees on that.
#[cube]
unsafe impl<R: Real> Team for Survey<R> {
    fn run(args: &Self, job: usize, unit: usize) {
        let (shape, axes, tile) =
            (comptime!(args.shape), comptime!(args.spots.axes), args.level.job(job));
        let keys = View::<u32>::shared(SLABS, axes);
        if job < args.rows {
            for slab in range_stepped(unit, SLABS.runtime(), shape.units.runtime()) {
                args.counts.set(0usize, job * SLABS + slab, 0i32);
            }
        }
        if agreed((tile.is_due && tile.place == 0) as usize) == 1 {
            let anchor = args.spots.anchor(tile.node_first, tile.node_len);
            let sampling = Sampling::new(tile.node_first, tile.node_len, SLABS.runtime());
            for sample in range_stepped(unit, SLABS.runtime(), shape.units.runtime()) {
                let spot = args.spots.at(sampling.slot(sample));
                #[unroll]
                for axis in 0..axes {
                    let key = key_of::<R>((spot - anchor).along(axis)) & !SAMPLE | sample as u32;
                    keys.set_lane(0usize, sample, axis, select(spot.is_finite(), key, EMPTY));
                }
            }
            team_sort(&keys, SLABS.runtime(), unit, shape, axes);
            let occupied = count_below::<u32>(&keys, 0usize, SLABS.runtime(), EMPTY);
            let cut = (tile.left_len as f32 / tile.node_len as f32 * SLABS as f32) as usize;
            let axis = if comptime!(args.spots.effort == Effort::Thorough) {
                let trials = View::<u32>::shared(TRIALS, 1usize);
                if unit < TRIALS {
                    let node = Cut { first: 0usize, middle: lesser(cut, occupied), end: occupied };
                    trials.set(
                        0usize,
                        unit,
                        node.trial::<R>(unit, &keys, SAMPLE, &args.spots, sampling),
                    );
                }
                sync_cube();
                best_trial(&trials, 0usize)
            } else {
                widest(&keys, 0usize, greater(occupied, 1usize), EMPTY, axes)
            };
            for slab in range_stepped(unit, SLABS.runtime(), shape.units.runtime()) {
                let mut fence = keys.lane(0usize, slab, axis);
                if args.halves {
                    let knot = greater(cut, NEAR_CUT) - NEAR_CUT + slab / PIECE * KNOT_STEP;
                    let low = keys.lane(0usize, lesser(knot, SLABS - 1), axis);
                    let high = keys.lane(0usize, lesser(knot + KNOT_STEP, SLABS - 1), axis);
                    let share = (slab % PIECE) as f32 / PIECE as f32;
                    let between =
                        key_of::<f32>(lerp::<f32>(offset_of(low), offset_of(high), share));
                    fence = select(high == EMPTY, low, between);
                }
                args.fences.set(tile.node_row, slab, select(slab + 1 < SLABS, fence, axis as u32));
            }
        }
    }
}

arguments! {
    struct SortTile<R: Real> {
        level: Level,
        spots: Spots<R>,
        fences: In<u32>,
        /// Each slot's shape and slab.
        sorted: Out<i32>,
        counts: Out<i32>,
        /// Where each slab ends in each tile.
        local_ends: Out<i32>,
        #[cube(comptime)]
        shape: TeamShape,
    }
}

// SAFETY: a job writes its own tile's slots, counts and row, and the cube agrees on the tile's length.
#[cube]
unsafe impl<R: Real> Team for SortTile<R> {
    fn run(args: &Self, job: usize, unit: usize) {
        let (shape, tile) = (comptime!(args.shape), args.level.job(job));
        let keys = View::<u32>::shared(comptime!(shape.capacity()), 1usize);
        let len = agreed(select(tile.is_due, tile.len, 0usize));
        if len > 0 {
            let anchor = args.spots.anchor(tile.node_first, tile.node_len);
            let axis = args.fences.at(tile.node_row, SLABS.runtime() - 1) as usize;
            #[unroll]
            for chunk in 0..shape.per_unit {
                let slot = chunk * shape.units + unit;
                let spot = args.spots.at(tile.first + lesser(slot, len - 1));
                let key = key_of::<R>((spot - anchor).along(axis));
                let slab =
                    count_below::<u32>(&args.fences, tile.node_row, SLABS.runtime() - 2, key);
                let slab = select(spot.is_finite(), slab, SLABS.runtime() - 1) as u32;
                keys.set(0usize, slot, select(slot < len, slab << SLOT_BITS | slot as u32, EMPTY));
            }
            team_sort(&keys, len, unit, shape, 1usize);
            for slot in range_stepped(unit, len, shape.units.runtime()) {
                let key = keys.at(0usize, slot);
                let number = args.spots.order.shape_in(tile.first + (key & SLOT) as usize);
                let record = Quad::<i32>::new(number as i32, (key >> SLOT_BITS) as i32, 0i32, 0i32);
                args.sorted.set_quad(0usize, tile.first + slot, record);
            }
            for slab in range_stepped(unit, SLABS.runtime(), shape.units.runtime()) {
                let start = count_below::<u32>(&keys, 0usize, len, (slab as u32) << SLOT_BITS);
                let end = count_below::<u32>(&keys, 0usize, len, (slab as u32 + 1) << SLOT_BITS);
                args.counts.set(0usize, tile.counter(slab), (end - start) as i32);
                args.local_ends.set(tile.node_row + tile.place, slab, end as i32);
            }
        }
    }
}

arguments! {
    /// Moves each shape of the sorted tiles to its place in its node.
    struct Deal {
        level: Level,
        sorted: In<i32>,
        ends: In<i32>,
        local_ends: In<i32>,
        order: Out<i32>,
    }
}

// SAFETY: the counts of a node add up to its slots, so the places are a permutation of them.
#[cube]
unsafe impl Item for Deal {
    fn run(args: &Self, _row: usize, slot: usize) {
        let (level, site) = (&args.level, &args.level.site);
        if site.is_due(slot) {
            let tree = site.tree(site.geometries.holding(slot));
            let tile = level.tile(tree, tree.node_above(slot, tree.subtrees(level.capacity)));
            if tile.is_due {
                let record = args.sorted.quad(0usize, slot);
                let (slab, start) = (record.y as usize, tile.node_row * SLABS);
                let before =
                    select(start > 0, args.ends.at(0usize, greater(start, 1usize) - 1), 0i32);
                let end = (args.ends.at(0usize, tile.counter(slab)) - before) as usize;
                let local_end = args.local_ends.at(tile.node_row + tile.place, slab) as usize;
                args.order
                    .set_of(tile.node_first + end + (slot - tile.first) - local_end, record.x);
            } else if level.width == 1 {
                args.order.set_of(slot, slot as i32);
            }
        }
    }
}

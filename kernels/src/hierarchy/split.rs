//! The lower levels of the [order](super::arrange) on a GPU. A cube takes a subtree into shared memory, and
//! sorts its shapes into one list for each axis. On each level, every node then cuts the list of one
//! axis in two. The other lists are partitioned stably to match, so all stay sorted (Wald and Havran, 2006).

use super::arrange::{Effort, Spots, key_of, widest};
use super::bulk::{Cut, Sampling, TRIALS, best_trial};
use super::tree::{Site, Tree};
use crate::prelude::*;

/// The low bits of a sort key, which hold the shape's number within the subtree. The high bits are
/// the leading bits of its spot's offset from the [anchor](Spots::anchor).
const NUMBER: u32 = (1 << 11) - 1;
/// The key of an empty slot, which sorts after every offset. It is also the mask of a key's offset bits.
const EMPTY: u32 = !NUMBER;
/// Up to two lists are partitioned at once. Each counts in its own half of a word, so one scan serves both.
const HALF_BITS: u32 = 16;
const HALF: u32 = (1 << HALF_BITS) - 1;

/// Picks the team with the least capacity that holds `longest` slots, or the one with the most if
/// none does. Among equals it takes the one with the most units. The capacity is a power of two.
pub fn team(gpu: &Gpu, longest: usize, axes: usize) -> TeamShape {
    let shapes = [(32, 2), (128, 2), (256, 2), (256, 4), (512, 2), (256, 8), (1024, 2)];
    let shapes = shapes.into_iter().map(|(units, per_unit)| TeamShape { units, per_unit });
    let fitting = shapes.filter(|shape| shape.fits(gpu, (axes + 2) * size_of::<u32>()));
    let shortfall = |shape: &TeamShape| longest.saturating_sub(shape.capacity());
    let best = fitting.min_by_key(|shape| (shortfall(shape), shape.capacity(), shape.per_unit));
    best.expect("every GPU runs the smallest")
}

/// Refines the spots' order within each of the subtrees that fill a cube.
pub fn within_cubes<R: Real>(
    exec: &Exec,
    gpu: &Gpu,
    site: &Site,
    spots: Spots<R>,
    shape: TeamShape,
    order: &Buffer,
) {
    let kernel = Split { site: site.clone(), spots, order: order.output(), shape };
    gpu.teams(exec, site.jobs(shape.capacity()), shape.units, kernel);
}

arguments! {
    struct Split<R: Real> {
        site: Site,
        spots: Spots<R>,
        order: Out<i32>,
        #[cube(comptime)]
        shape: TeamShape,
    }
}

/// A subtree in shared memory. Its slots are counted from its first.
#[derive(CubeType)]
struct Subtree {
    tree: Tree,
    root: usize,
    first: usize,
    len: usize,
    /// One sorted list for each axis, each in a lane of its own.
    keys: View<u32>,
    /// For each shape, whether it goes to the right.
    sides: View<u32>,
    counts: View<u32>,
    ends: View<u32>,
    unit: usize,
}

// SAFETY: a job writes its own subtree's slots, and its loops depend on the subtree's size alone.
#[cube]
unsafe impl<R: Real> Team for Split<R> {
    fn run(args: &Self, job: usize, unit: usize) {
        let (shape, axes) = (comptime!(args.shape), comptime!(args.spots.axes));
        let capacity = comptime!(shape.capacity());
        let (_, tree, root) = args.site.job(job, capacity.runtime());
        let (first, end) = tree.slots(greater(root, 1usize));
        let len = agreed(select(root > 0, end - first, 0usize));
        if len > 0 {
            let subtree = Subtree {
                tree,
                root,
                first,
                len,
                keys: View::<u32>::shared(capacity, axes),
                sides: View::<u32>::shared(capacity, 1usize),
                counts: View::<u32>::shared(capacity, 1usize),
                ends: View::<u32>::shared(shape.units, 1usize),
                unit,
            };
            args.encode(&subtree);
            team_sort(&subtree.keys, len, unit, shape, axes);
            let width = agreed(tree.leftmost / tree.subtrees(capacity.runtime()));
            subtree.divide::<R>(&args.spots, width, shape);
            for slot in range_stepped(unit, subtree.len, shape.units.runtime()) {
                let number = (subtree.keys.at(0usize, slot) & NUMBER) as usize;
                args.order.set_of(first + slot, args.spots.order.shape_in(first + number) as i32);
            }
        }
    }
}

#[cube]
impl<R: Real> Split<R> {
    fn encode(&self, subtree: &Subtree) {
        let shape = comptime!(self.shape);
        let anchor = self.spots.anchor(subtree.first, subtree.len);
        #[unroll]
        for chunk in 0..shape.per_unit {
            let slot = chunk * shape.units + subtree.unit;
            let spot = self.spots.at(subtree.first + lesser(slot, subtree.len - 1));
            #[unroll]
            for axis in 0..comptime!(self.spots.axes) {
                let key = key_of::<R>((spot - anchor).along(axis)) & EMPTY;
                let key = select(slot < subtree.len && spot.is_finite(), key, EMPTY);
                subtree.keys.set_lane(0usize, slot, axis, key | slot as u32);
            }
        }
    }
}

#[cube]
impl Subtree {
    /// Divides the subtree's nodes level by level. Its deepest level has room for `width` leaves.
    fn divide<R: Real>(&self, spots: &Spots<R>, width: usize, #[comptime] shape: TeamShape) {
        let (axes, is_thorough) =
            (comptime!(spots.axes), comptime!(spots.effort == Effort::Thorough));
        let (occupied, others) =
            (count_below::<u32>(&self.keys, 0usize, self.len, EMPTY), comptime!(axes - 1));
        let mut nodes = Array::<usize>::new(shape.per_unit);
        let mut firsts = Array::<usize>::new(shape.per_unit);
        let mut ends = Array::<usize>::new(shape.per_unit);
        let mut middles = Array::<usize>::new(shape.per_unit);
        let mut halved = Array::<usize>::new(shape.per_unit);
        let mut moving = Array::<u32>::new(comptime!(shape.per_unit * others));
        #[unroll]
        for chunk in 0..shape.per_unit {
            nodes[chunk] = self.root;
            ends[chunk] = occupied;
        }
        let mut level = 1usize;
        while level < width {
            if is_thorough {
                self.try_axes::<R>(spots, level, occupied, shape);
            }
            #[unroll]
            for chunk in 0..shape.per_unit {
                let slot = chunk * shape.units + self.unit;
                if slot < occupied {
                    middles[chunk] = lesser(self.middle(nodes[chunk]), ends[chunk]);
                    halved[chunk] = if is_thorough {
                        best_trial(&self.counts, nodes[chunk] - self.root * level)
                    } else {
                        widest(&self.keys, firsts[chunk], ends[chunk], EMPTY, axes)
                    };
                    let number = self.keys.lane(0usize, slot, halved[chunk]) & NUMBER;
                    self.sides.set(0usize, number as usize, (slot >= middles[chunk]) as u32);
                    #[unroll]
                    for other in 0..others {
                        let list = other + (other >= halved[chunk]) as usize;
                        moving[chunk * others + other] = self.keys.lane(0usize, slot, list);
                    }
                }
            }
            sync_cube();
            #[unroll]
            for chunk in 0..shape.per_unit {
                let slot = chunk * shape.units + self.unit;
                let mut sides = 0u32;
                #[unroll]
                for other in 0..others {
                    sides |=
                        self.side(moving[chunk * others + other]) << (HALF_BITS * other as u32);
                }
                self.counts.set(0usize, slot, select(slot < occupied, sides, 0u32));
            }
            team_scan::<u32>(&self.counts, &self.ends, self.unit, shape);
            #[unroll]
            for chunk in 0..shape.per_unit {
                let slot = chunk * shape.units + self.unit;
                if slot < occupied {
                    let (first, middle) = (firsts[chunk], middles[chunk]);
                    let before =
                        select(first > 0, self.counts.at(0usize, greater(first, 1usize) - 1), 0u32);
                    let counts = self.counts.at(0usize, slot) - before;
                    #[unroll]
                    for other in 0..others {
                        let key = moving[chunk * others + other];
                        let rightward = ((counts >> (HALF_BITS * other as u32)) & HALF) as usize;
                        let place =
                            select(self.side(key) == 1, middle + rightward - 1, slot - rightward);
                        let list = other + (other >= halved[chunk]) as usize;
                        self.keys.set_lane(0usize, place, list, key);
                    }
                    let is_right = slot >= middle;
                    nodes[chunk] = 2 * nodes[chunk] + is_right as usize;
                    firsts[chunk] = select(is_right, middle, first);
                    ends[chunk] = select(is_right, ends[chunk], middle);
                }
            }
            sync_cube();
            level *= 2;
        }
    }

    /// Where a node's right child begins. For a leaf it is the end.
    fn middle(&self, node: usize) -> usize {
        let (_, end) = self.tree.slots(select(node < self.tree.leaves, 2 * node, node));
        end - self.first
    }

    /// Overwrites `counts` with the trials of each node on a level, and waits for the cube. `level` is its number of nodes.
    fn try_axes<R: Real>(
        &self,
        spots: &Spots<R>,
        level: usize,
        occupied: usize,
        #[comptime] shape: TeamShape,
    ) {
        let each = Sampling::every(self.first);
        for trial in range_stepped(self.unit, level * TRIALS, shape.units.runtime()) {
            let node = self.root * level + trial / TRIALS;
            let (first, end) = self.tree.slots(node);
            let cut = Cut {
                first: lesser(first - self.first, occupied),
                middle: lesser(self.middle(node), occupied),
                end: lesser(end - self.first, occupied),
            };
            self.counts.set(
                0usize,
                trial,
                cut.trial::<R>(trial % TRIALS, &self.keys, NUMBER, spots, each),
            );
        }
        sync_cube();
    }

    fn side(&self, key: u32) -> u32 {
        self.sides.at(0usize, (key & NUMBER) as usize)
    }
}

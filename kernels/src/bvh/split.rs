//! Orders segments as a k-d tree does (Bentley, 1975): each node's slots are divided between its
//! children along the axis on which their middles spread most. Sibling boxes then hardly overlap.
//!
//! The order decides how fast a query is, and never its result.

use super::build::{Site, Source};
use super::tree::{Bounds, LEAF, Tree};
use crate::prelude::*;

/// A key is a coordinate above the number of a segment.
const NUMBER_BITS: u32 = 12;
const NUMBER: u32 = (1 << NUMBER_BITS) - 1;
const LEVELS: u32 = 19;
/// Above every coordinate, so that empty slots come last.
const EMPTY: u32 = 1 << (LEVELS + NUMBER_BITS);

/// The widest of the smallest cubes that hold `longest` slots, or else of the largest. Its
/// capacity is a power of two.
pub fn team(gpu: &Gpu, longest: usize) -> TeamShape {
    let shapes = [(32, 2), (128, 2), (256, 2), (256, 4), (512, 2), (256, 8), (1024, 2)];
    let shapes = shapes.into_iter().map(|(units, per_unit)| TeamShape { units, per_unit });
    let fitting = shapes.filter(|shape| shape.fits(gpu, 4 * size_of::<u32>()));
    let shortfall = |shape: &TeamShape| longest.saturating_sub(shape.capacity());
    let best = fitting.min_by_key(|shape| (shortfall(shape), shape.capacity(), shape.per_unit));
    best.expect("every GPU runs the smallest")
}

/// Refines the source's order within each of the subtrees that fill a cube.
pub fn on_gpu<R: Real>(
    gpu: &Gpu,
    site: &Site<R>,
    source: Source<R>,
    shape: TeamShape,
    order: &Buffer,
) {
    let jobs = site.forest.vertices / (shape.capacity() / 2) + site.forest.geometries;
    // Only the trees' shapes are needed, and WebGPU has no room to bind their contents.
    let mut site = site.clone();
    (site.forest.nodes, site.forest.ends) = Default::default();
    gpu.teams(jobs, shape.units, Split { site, source, order: order.output(), shape });
}

pub fn on_host<R: Real>(site: &Site<R>, source: &Source<R>, order: &Buffer) {
    let order = order.output::<i32>();
    let arrange = |geometry| {
        if !is_active(&site.active, geometry) {
            return;
        }
        let tree = site.shape(geometry);
        let slots = tree.start..tree.start + tree.size;
        let (mut middles, mut empty) = (Vec::new(), Vec::new());
        for vertex in slots.clone() {
            match source.middle(vertex) {
                (middle, true) => middles.push((middle, vertex)),
                _ => empty.push(vertex),
            }
        }
        divide(tree, 1, &mut middles);
        let vertices = middles.into_iter().map(|(_, vertex)| vertex).chain(empty);
        slots.zip(vertices).for_each(|(slot, vertex)| order.set_of(slot, vertex as i32));
    };
    // SAFETY: a call writes the slots of its own geometry, and geometries do not overlap.
    unsafe { each_row(site.forest.geometries, 1, arrange) }
}

fn divide<R: Real>(tree: Tree, node: usize, middles: &mut [(V2<R>, usize)]) {
    if middles.len() <= LEAF {
        return;
    }
    let (first, end) = tree.slots(2 * node);
    let left = middles.len().min(end - first);
    if left < middles.len() {
        let spots = middles.iter().map(|&(middle, _)| Bounds::between(middle, middle));
        let extent = spots.fold(Bounds::empty(), Bounds::union);
        let is_wide = extent.high.x - extent.low.x >= extent.high.y - extent.low.y;
        let along = |(middle, _): &(V2<R>, usize)| if is_wide { middle.x } else { middle.y };
        middles.select_nth_unstable_by(left, |a, b| {
            along(a).partial_cmp(&along(b)).expect("middles are finite")
        });
    }
    let (left, right) = middles.split_at_mut(left);
    divide(tree, 2 * node, left);
    divide(tree, 2 * node + 1, right);
}

arguments! {
    /// Sorts a subtree's segments by x and by y. Each level then halves one list of each node, and
    /// partitions the other to match, which keeps both sorted (Wald and Havran, 2006).
    struct Split<R: Real> {
        site: Site<R>,
        source: Source<R>,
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
    /// In lane 0 by x, and in lane 1 by y.
    keys: View<u32>,
    /// For each segment, whether it goes to the right.
    sides: View<u32>,
    counts: View<u32>,
    ends: View<u32>,
    unit: usize,
}

// SAFETY: a job writes its own subtree's slots, and its loops depend on the subtree's size alone.
#[cube]
unsafe impl<R: Real> Team for Split<R> {
    fn run(args: &Self, job: usize, unit: usize) {
        let shape = comptime!(args.shape);
        let capacity = comptime!(shape.capacity());
        let (geometry, number) = args.site.owner(job, comptime!(capacity / 2).runtime());
        let tree = args.site.shape(geometry);
        let subtrees = greater(tree.leftmost * LEAF / capacity, 1usize);
        let root = subtrees + lesser(number, subtrees - 1);
        let (first, end) = tree.slots(root);
        let is_due = number < subtrees && is_active(&args.site.active, geometry);
        let len = agreed(select(is_due, end - first, 0usize));
        if len > 0 {
            let subtree = Subtree {
                tree,
                root,
                first,
                len,
                keys: View::<u32>::shared(capacity, 2usize),
                sides: View::<u32>::shared(capacity, 1usize),
                counts: View::<u32>::shared(capacity, 1usize),
                ends: View::<u32>::shared(shape.units, 1usize),
                unit,
            };
            args.encode(&subtree);
            subtree.sort(shape);
            subtree.divide(agreed(tree.leftmost / subtrees), shape);
            for slot in range_stepped(unit, subtree.len, shape.units.runtime()) {
                let number = (subtree.keys.at(0usize, slot) & NUMBER) as usize;
                args.order.set_of(first + slot, args.source.vertex_in(first + number) as i32);
            }
        }
    }
}

#[cube]
impl<R: Real> Split<R> {
    fn encode(&self, subtree: &Subtree) {
        let shape = comptime!(self.shape);
        let mut xs = Array::<R>::new(shape.per_unit);
        let mut ys = Array::<R>::new(shape.per_unit);
        let mut real = 0u32;
        let mut extent = Bounds::<R>::empty();
        #[unroll]
        for chunk in 0..shape.per_unit {
            let slot = chunk * shape.units + subtree.unit;
            if slot < subtree.len {
                let (middle, exists) =
                    self.source.middle(self.source.vertex_in(subtree.first + slot));
                if exists {
                    xs[chunk] = middle.x;
                    ys[chunk] = middle.y;
                    real |= 1u32 << chunk as u32;
                    extent = extent.union(Bounds::<R>::between(middle, middle));
                }
            }
        }
        let extent = subtree.union::<R>(extent, shape);
        #[unroll]
        for chunk in 0..shape.per_unit {
            let slot = chunk * shape.units + subtree.unit;
            let (x, y) = extent.cell(V2::<R> { x: xs[chunk], y: ys[chunk] }, LEVELS.runtime());
            let exists = (real >> chunk as u32) & 1 == 1;
            subtree.keys.set_lane(
                0usize,
                slot,
                0usize,
                select(exists, x << NUMBER_BITS, EMPTY) | slot as u32,
            );
            subtree.keys.set_lane(
                0usize,
                slot,
                1usize,
                select(exists, y << NUMBER_BITS, EMPTY) | slot as u32,
            );
        }
        sync_cube();
    }
}

#[cube]
impl Subtree {
    /// The union of all units' boxes, to the precision of f32. It borrows the other arrays.
    fn union<R: Real>(&self, own: Bounds<R>, #[comptime] shape: TeamShape) -> Bounds<R> {
        let mut bounds = own;
        let mut half = shape.units.runtime();
        while half > 0 {
            if self.unit < half {
                if half < shape.units {
                    bounds = bounds.union(self.box_of::<R>(self.unit + half));
                }
                self.keys.set_lane(0usize, self.unit, 0usize, as_word::<R>(bounds.low.x));
                self.keys.set_lane(0usize, self.unit, 1usize, as_word::<R>(bounds.low.y));
                self.sides.set(0usize, self.unit, as_word::<R>(bounds.high.x));
                self.counts.set(0usize, self.unit, as_word::<R>(bounds.high.y));
            }
            sync_cube();
            half /= 2;
        }
        let all = self.box_of::<R>(0usize);
        sync_cube();
        all
    }

    fn box_of<R: Real>(&self, unit: usize) -> Bounds<R> {
        let (x, y) = (self.keys.lane(0usize, unit, 0usize), self.keys.lane(0usize, unit, 1usize));
        let (right, top) = (self.sides.at(0usize, unit), self.counts.at(0usize, unit));
        Bounds::<R> {
            low: V2::<R> { x: from_word::<R>(x), y: from_word::<R>(y) },
            high: V2::<R> { x: from_word::<R>(right), y: from_word::<R>(top) },
        }
    }

    /// Batcher's bitonic sort of both lists. The slots beyond `len` have the highest keys.
    fn sort(&self, #[comptime] shape: TeamShape) {
        let mut run = 1usize;
        while run < self.len {
            let mut gap = run;
            while gap > 0 {
                #[unroll]
                for chunk in 0..comptime!(shape.per_unit / 2) {
                    let pair = chunk * shape.units + self.unit;
                    let low = 2 * pair - (pair & (gap - 1));
                    let high = low ^ select(gap == run, 2 * run - 1, gap);
                    #[unroll]
                    for list in 0..2usize {
                        let (a, b) =
                            (self.keys.lane(0usize, low, list), self.keys.lane(0usize, high, list));
                        self.keys.set_lane(0usize, low, list, lesser(a, b));
                        self.keys.set_lane(0usize, high, list, greater(a, b));
                    }
                }
                sync_cube();
                gap /= 2;
            }
            run *= 2;
        }
    }

    /// The number of slots that hold a segment.
    fn occupied(&self, #[comptime] shape: TeamShape) -> usize {
        let mut count = 0usize;
        let mut step = comptime!(shape.capacity()).runtime();
        while step > 0 {
            if count + step <= self.len {
                count += select(self.keys.at(0usize, count + step - 1) < EMPTY, step, 0usize);
            }
            step /= 2;
        }
        count
    }

    /// Divides every level of a subtree that is `width` leaves wide at its deepest.
    fn divide(&self, width: usize, #[comptime] shape: TeamShape) {
        let occupied = self.occupied(shape);
        let mut nodes = Array::<usize>::new(shape.per_unit);
        let mut firsts = Array::<usize>::new(shape.per_unit);
        let mut ends = Array::<usize>::new(shape.per_unit);
        let mut middles = Array::<usize>::new(shape.per_unit);
        let mut others = Array::<usize>::new(shape.per_unit);
        let mut moving = Array::<u32>::new(shape.per_unit);
        #[unroll]
        for chunk in 0..shape.per_unit {
            nodes[chunk] = self.root;
            ends[chunk] = occupied;
        }
        let mut level = 1usize;
        while level < width {
            #[unroll]
            for chunk in 0..shape.per_unit {
                let slot = chunk * shape.units + self.unit;
                if slot < occupied {
                    let (first, end) = (firsts[chunk], ends[chunk]);
                    let child =
                        select(nodes[chunk] < self.tree.leaves, 2 * nodes[chunk], nodes[chunk]);
                    let (_, divide) = self.tree.slots(child);
                    middles[chunk] = lesser(divide - self.first, end);
                    let is_wide =
                        self.spread(first, end, 0usize) >= self.spread(first, end, 1usize);
                    others[chunk] = is_wide as usize;
                    let number = self.keys.lane(0usize, slot, 1 - others[chunk]) & NUMBER;
                    self.sides.set(0usize, number as usize, (slot >= middles[chunk]) as u32);
                    moving[chunk] = self.keys.lane(0usize, slot, others[chunk]);
                }
            }
            sync_cube();
            #[unroll]
            for chunk in 0..shape.per_unit {
                let slot = chunk * shape.units + self.unit;
                let side = self.sides.at(0usize, (moving[chunk] & NUMBER) as usize);
                self.counts.set(0usize, slot, select(slot < occupied, side, 0u32));
            }
            team_scan::<u32>(&self.counts, &self.ends, self.unit, shape);
            #[unroll]
            for chunk in 0..shape.per_unit {
                let slot = chunk * shape.units + self.unit;
                if slot < occupied {
                    let (first, middle) = (firsts[chunk], middles[chunk]);
                    let before =
                        select(first > 0, self.counts.at(0usize, greater(first, 1usize) - 1), 0u32);
                    let rightward = (self.counts.at(0usize, slot) - before) as usize;
                    let goes_right = self.sides.at(0usize, (moving[chunk] & NUMBER) as usize) == 1;
                    let place = select(goes_right, middle + rightward - 1, slot - rightward);
                    self.keys.set_lane(0usize, place, others[chunk], moving[chunk]);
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

    fn spread(&self, first: usize, end: usize, list: usize) -> u32 {
        self.keys.lane(0usize, end - 1, list) - self.keys.lane(0usize, first, list)
    }
}

#[cube]
fn as_word<R: Real>(x: R) -> u32 {
    u32::reinterpret(R::to_single(x))
}

#[cube]
fn from_word<R: Real>(word: u32) -> R {
    R::from_single(f32::reinterpret(word))
}

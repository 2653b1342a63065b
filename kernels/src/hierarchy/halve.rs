//! The top levels of the [order](super::arrange) on a GPU, whose nodes are too large for a cube.
//!
//! The shapes are sorted once along each axis. Each level then halves one list of each node, and
//! partitions the others to match, which keeps all sorted (Wald and Havran, 2006).

use super::arrange::{Order, Spots, sortable};
use super::tree::{LEAF, Site};
use crate::prelude::*;

/// The key of a slot without a shape, so that those come last.
const EMPTY: i32 = i32::MAX;

/// Divides nodes until none has more than `capacity` slots.
pub fn down_to<R: Real>(exec: &Exec, site: &Site, spots: &Spots<R>, capacity: usize) -> Order {
    let (axes, slots) = (spots.axes, site.slots);
    let [keys, mut spare] = [(); 2].map(|()| exec.scratch(Dtype::I32, &[axes, slots, 2]));
    let encode =
        Encode { site: site.clone(), spots: spots.clone(), keys: keys.output().whole_items() };
    exec.each(axes, slots, encode);
    let mut lists = exec.sort(&keys, &site.geometries, site.longest, &site.active);
    let ranks = exec.scratch(Dtype::I32, &[axes, slots]);
    let subtrees = site.longest.div_ceil(LEAF).next_power_of_two() * LEAF / capacity;
    for depth in 0..subtrees.ilog2() {
        let level = Level {
            site: site.clone(),
            lists: lists.input().whole_items(),
            width: 1 << depth,
            capacity,
        };
        let keys = keys.input().whole_items();
        exec.each(axes, slots, Mark { level: level.clone(), keys, axes, marks: ranks.output() });
        exec.scan::<i32>(&ranks, &Buffer::default(), false);
        let target = spare.output().whole_items();
        exec.each(axes, slots, Partition { level, ranks: ranks.input(), target });
        std::mem::swap(&mut lists, &mut spare);
    }
    Order { shapes: lists.reshaped(&[slots, 2]).input() }
}

arguments! {
    /// Gives each shape, on each axis, a record of its number and its key.
    struct Encode<R: Real> {
        site: Site,
        spots: Spots<R>,
        keys: Out<i32>,
    }
}

// SAFETY: an item writes its own record.
#[cube]
unsafe impl<R: Real> Item for Encode<R> {
    fn run(args: &Self, axis: usize, shape: usize) {
        if args.site.is_due(shape) {
            let tree = args.site.tree(args.site.geometries.holding(shape));
            let spot = args.spots.at(shape);
            let offset = (spot - args.spots.anchor(tree.start, tree.size)).along(axis);
            let key = select(spot.is_finite(), sortable(single_bits(R::to_single(offset))), EMPTY);
            args.keys.set_quad(axis, shape, Quad::<i32>::new(shape as i32, key, 0i32, 0i32));
        }
    }
}

arguments! {
    /// The level of `width` nodes, with the records of each node sorted along each axis.
    struct Level {
        site: Site,
        lists: In<i32>,
        width: usize,
        capacity: usize,
    }
}

#[cube]
impl Level {
    /// The first slot of the node above a slot, that of its right child, and its end. A node that is
    /// small enough has nothing on the right.
    fn node_above(&self, slot: usize) -> (usize, usize, usize) {
        let tree = self.site.tree(self.site.geometries.holding(slot));
        let divides = self.width < tree.subtrees(self.capacity);
        let node = tree.node_above(slot, select(divides, self.width, 1usize));
        let (first, end) = tree.slots(node);
        let (_, middle) = tree.slots(select(divides, 2 * node, node));
        (first, middle, end)
    }

    /// The last slot of a node that holds a shape, or else its first.
    fn last_occupied(&self, first: usize, end: usize) -> usize {
        let mut last = end - 1;
        if self.lists.quad(0usize, last).y == EMPTY {
            last = first;
            let mut candidates = end - first;
            while candidates > 1 {
                let half = candidates / 2;
                last += select(self.lists.quad(0usize, last + half).y == EMPTY, 0usize, half);
                candidates -= half;
            }
        }
        last
    }

    fn offset(&self, axis: usize, slot: usize) -> f32 {
        single_from_bits(sortable(self.lists.quad(axis, slot).y))
    }
}

arguments! {
    /// Marks the records that go to the right.
    struct Mark {
        level: Level,
        keys: In<i32>,
        marks: Out<i32>,
        #[cube(comptime)]
        axes: usize,
    }
}

// SAFETY: an item writes its own mark.
#[cube]
unsafe impl Item for Mark {
    fn run(args: &Self, list: usize, slot: usize) {
        let level = &args.level;
        let (first, middle, end) = level.node_above(slot);
        let mut goes_right = false;
        if middle < end && level.site.is_due(slot) {
            let last = level.last_occupied(first, end);
            let mut widest = 0usize;
            let mut spread = 0i32;
            #[unroll]
            for axis in 0..args.axes {
                // As bits, even NaN compares alike in all items.
                let own = single_bits(level.offset(axis, last) - level.offset(axis, first));
                widest = select(own > spread, axis, widest);
                spread = greater(own, spread);
            }
            let record = args.keys.quad(widest, level.lists.quad(list, slot).x as usize);
            goes_right = !precedes(record, level.lists.quad(widest, middle));
        }
        args.marks.set(list, slot, goes_right as i32);
    }
}

arguments! {
    struct Partition {
        level: Level,
        /// The marks up to and including each.
        ranks: In<i32>,
        target: Out<i32>,
    }
}

#[cube]
impl Partition {
    fn marks_before(&self, list: usize, slot: usize) -> usize {
        select(slot > 0, self.ranks.at(list, greater(slot, 1usize) - 1) as usize, 0usize)
    }
}

// SAFETY: a node's lists hold the same shapes, so each has as many marks as the right child has slots,
// and the places are a permutation of the node's slots.
#[cube]
unsafe impl Item for Partition {
    fn run(args: &Self, list: usize, slot: usize) {
        if args.level.site.is_due(slot) {
            let (first, middle, _) = args.level.node_above(slot);
            let before = args.marks_before(list, slot);
            let rightward = before - args.marks_before(list, first);
            let goes_right = args.ranks.at(list, slot) as usize > before;
            let place = select(goes_right, middle + rightward, slot - rightward);
            args.target.set_quad(list, place, args.level.lists.quad(list, slot));
        }
    }
}

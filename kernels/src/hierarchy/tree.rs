//! The shape of a hierarchy.
//!
//! A geometry has a slot for each shape that it has room for, ordered so that neighbours lie close
//! together. Every `LEAF` slots make a leaf of a binary heap: node `k` has children `2k` and `2k + 1`.
//! Sizes alone fix the shape, so a geometry is rebuilt in place, and there are no pointers to chase.

use super::ForestShape;
use crate::prelude::*;

pub const LEAF: usize = 8;

/// The hierarchy of one geometry.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Tree {
    /// The first slot.
    pub start: usize,
    pub size: usize,
    /// The leaves are nodes `leaves..2 * leaves`.
    pub leaves: usize,
    /// The leftmost leaf, which begins the deepest level.
    pub leftmost: usize,
    /// Where this tree's node 0 lies among the nodes of all trees.
    pub base: usize,
}

/// Computes [`Tree::base`]. Each geometry gets room for one extra leaf, because its last leaf may
/// be partly full.
#[cube]
#[host_inline]
pub fn base_of(geometry: usize, start: usize) -> usize {
    2 * (start / LEAF + geometry)
}

#[cube]
impl Tree {
    /// The first slot under a node, and the end of them.
    #[host_inline]
    pub fn slots(self, node: usize) -> (usize, usize) {
        let height =
            ((node as u32).leading_zeros() - (self.leftmost as u32).leading_zeros()) as usize;
        (self.slot_below(node << height), self.slot_below((node + 1) << height))
    }

    /// The first of the nodes that lie so many `levels` above the deepest. If that is `n`, the nodes
    /// `n..2n` cover all slots. It is 0 if the tree is too low.
    #[host_inline]
    pub fn first_stop(self, levels: usize) -> usize {
        lesser(self.leaves, self.leftmost >> levels)
    }

    /// The slots of a leaf, and none for another node.
    #[host_inline]
    pub fn own_slots(self, node: usize) -> (usize, usize) {
        let (first, end) = self.slots(node);
        (first, select(node < self.leaves, first, end))
    }

    /// The first slot under node number `place` of the deepest level, counted as if that level were
    /// full. Where it ends early, each leaf of the level above covers two such numbers.
    #[host_inline]
    fn slot_below(self, place: usize) -> usize {
        let number = lesser(place - self.leftmost, (place + 2 * self.leaves) / 2 - self.leftmost);
        self.start + lesser(LEAF * number, self.size)
    }

    /// The node above a slot, on the level that has `width` nodes.
    #[host_inline]
    pub fn node_above(self, slot: usize, width: usize) -> usize {
        let deepest = self.leftmost + (slot - self.start) / LEAF;
        greater(deepest, 2 * (deepest - self.leaves)) / (self.leftmost / width)
    }

    /// The number of nodes on the highest level where none has more than `capacity` slots.
    /// `capacity` is a power of two.
    #[host_inline]
    pub fn subtrees(self, capacity: usize) -> usize {
        greater(self.leftmost / (capacity / LEAF), 1usize)
    }
}

arguments! {
    /// The hierarchies under construction.
    pub struct Site {
        pub geometries: Ranges,
        pub active: In<i32>,
        pub slots: usize,
        /// The slots of the largest geometry.
        pub longest: usize,
    }
}

impl Site {
    /// Without `offsets`, all geometries have one size.
    pub fn new(shape: ForestShape, offsets: &Buffer, active: &Buffer) -> Self {
        let ForestShape { geometries, slots, longest, .. } = shape;
        let geometries = Ranges::new(offsets, geometries, slots);
        Self { geometries, active: active.input(), slots, longest }
    }

    /// A number of jobs that is enough to give one to each [subtree](Tree::subtrees) of that `capacity`.
    pub fn jobs(&self, capacity: usize) -> usize {
        self.slots / (capacity / 2) + self.geometries.count
    }
}

#[cube]
impl Site {
    /// Gives the geometry of one of the [jobs](Self::jobs), its tree, and the root of the job's
    /// subtree. The root is 0 if the job is spare or the geometry is inactive.
    #[host_inline]
    pub fn job(&self, job: usize, capacity: usize) -> (usize, Tree, usize) {
        let geometry = self.geometries.last_at(job, capacity / 2, 1usize);
        let tree = self.tree(geometry);
        let (number, subtrees) =
            (job - tree.start / (capacity / 2) - geometry, tree.subtrees(capacity));
        let is_due = number < subtrees && is_active(&self.active, geometry);
        (geometry, tree, select(is_due, subtrees + number, 0usize))
    }

    #[host_inline]
    pub fn is_due(&self, slot: usize) -> bool {
        !self.active.is_present() || is_active(&self.active, self.geometries.holding(slot))
    }

    pub fn tree(&self, geometry: usize) -> Tree {
        let (start, size) = (self.geometries.start(geometry), self.geometries.size(geometry));
        let leaves = greater(size.div_ceil(LEAF), 1usize);
        let leftmost = 1usize << ((32 - ((leaves - 1) as u32).leading_zeros()) as usize);
        Tree { start, size, leaves, leftmost, base: base_of(geometry, start) }
    }
}

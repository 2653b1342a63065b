//! How the hierarchies of a set of geometries are stored, in two buffers of four-word records.
//!
//! `labels` has a header for each geometry, then a label for each slot, and then each node's
//! [sole](Forest::sole) slot and [note](Forest::note). A label begins with the shape's number, or
//! -1 in an empty slot. The family that owns the shapes defines the rest.
//!
//! `reals` has each node's box, then whatever else the family keeps of each node, and then each slot's
//! coordinates. With the boxes first, a compiler sees that those of two siblings lie at one address.

use super::tree::{Tree, base_of};
use crate::prelude::*;
use crate::primitive::{Box2, Box3, HUGE};

const PACKET_QUERIES_PER_SLOT: usize = 4;

/// The records that a family's shapes and nodes take in a forest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    pub axes: usize,
    pub slot_records: usize,
    /// A node's box takes one record in 2-D, and one and a half in 3-D. The family defines the rest.
    pub node_records: usize,
    /// The bits of a label's last word that tell two shapes with the same coordinates apart.
    pub tag: i32,
}
constant_fields!(Layout);

impl Layout {
    pub fn has_heights(self) -> bool {
        self.axes == 3
    }
}

/// What kernels need to know of a set besides its buffers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ForestShape {
    pub layout: Layout,
    pub geometries: usize,
    pub slots: usize,
    /// The slots of the largest geometry.
    pub longest: usize,
    /// Geometries of at most this many slots are searched by brute force.
    pub brute_force: usize,
}

impl ForestShape {
    fn nodes(self) -> usize {
        base_of(self.geometries, self.slots)
    }

    pub fn labels(self) -> [usize; 2] {
        [self.geometries + self.slots + self.nodes(), 4]
    }

    pub fn reals(self) -> [usize; 2] {
        [self.slots * self.layout.slot_records + self.nodes() * self.layout.node_records, 4]
    }
}

arguments! {
    pub struct Forest<R: Real> {
        labels: View<i32>,
        reals: View<R>,
        pub geometries: usize,
        pub slots: usize,
        nodes: usize,
        brute_force: usize,
        #[cube(comptime)]
        pub layout: Layout,
        /// Whether the units of a plane walk together as one [packet](Self::in_packets).
        #[cube(comptime)]
        pub packets: bool,
    }
}

impl<R: Real> Forest<R> {
    pub fn new(labels: &Buffer, reals: &Buffer, shape: ForestShape) -> Self {
        Self {
            labels: labels.flattened().input().whole_items(),
            reals: reals.flattened().input().whole_items(),
            geometries: shape.geometries,
            slots: shape.slots,
            nodes: shape.nodes(),
            brute_force: shape.brute_force.min(shape.slots),
            layout: shape.layout,
            packets: false,
        }
    }

    /// The slots' records alone, without labels or nodes.
    pub fn of_slots(records: &Buffer, shape: ForestShape) -> Self {
        Self { nodes: 0, ..Self::new(&Buffer::default(), records, shape) }
    }

    /// Turns on packets if the device has plane ops and the queries are dense enough. Each row has `queries`
    /// queries, ordered so that neighbours lie close together. In a packet, a plane visits every node that any
    /// of its units needs, so no unit waits for another (Günther and others, 2007).
    pub fn in_packets(self, exec: &Exec, queries: usize) -> Self {
        let has_planes = exec.gpu.as_ref().is_some_and(|gpu| gpu.limits.plane.is_some());
        let is_dense = queries * self.geometries >= PACKET_QUERIES_PER_SLOT * self.slots;
        Self { packets: has_planes && is_dense, ..self }
    }

    /// Whether a CPU reads and writes the records [plainly](View::reads_plainly).
    #[host_inline]
    pub fn is_plain(&self) -> bool {
        let reads = self.labels.reads_plainly() && self.reals.reads_plainly();
        reads && self.labels.writes_plainly() && self.reals.writes_plainly()
    }

    pub fn writable(labels: &Buffer, reals: &Buffer, shape: ForestShape) -> Self {
        Self {
            labels: labels.flattened().workspace().whole_items(),
            reals: reals.flattened().workspace().whole_items(),
            ..Self::new(labels, reals, shape)
        }
    }
}

#[cube]
impl<R: Real> Forest<R> {
    #[host_inline]
    pub fn tree(&self, geometry: usize) -> Tree {
        let header = self.labels.record(geometry);
        Tree {
            start: header.x as usize,
            size: header.y as usize,
            leaves: header.z as usize,
            leftmost: header.w as usize,
            base: base_of(geometry, header.x as usize),
        }
    }

    /// Whether the geometry is large enough for its boxes to be worth testing.
    #[host_inline]
    pub fn prunes(&self, tree: Tree) -> bool {
        tree.size > self.brute_force
    }

    /// Whether every shape of the geometry is finite.
    #[host_inline]
    pub fn is_sound(&self, tree: Tree) -> bool {
        self.rectangle(tree.base + 1).high.x < R::new(HUGE)
    }

    #[host_inline]
    pub fn label(&self, slot: usize) -> Quad<i32> {
        self.labels.record(self.geometries + slot)
    }

    #[host_inline]
    pub fn set_label(&self, slot: usize, label: Quad<i32>) {
        self.labels.set_record(self.geometries + slot, label);
    }

    #[host_inline]
    fn slot_record(&self, slot: usize, record: usize) -> usize {
        self.nodes * comptime!(self.layout.node_records)
            + slot * comptime!(self.layout.slot_records)
            + record
    }

    #[host_inline]
    pub fn shape(&self, slot: usize, record: usize) -> Quad<R> {
        self.reals.record(self.slot_record(slot, record))
    }

    #[host_inline]
    pub fn set_shape(&self, slot: usize, record: usize, value: Quad<R>) {
        self.reals.set_record(self.slot_record(slot, record), value);
    }

    /// A `place` is a node's number plus its tree's base. Records are stored in twos, and an odd last one alone.
    #[host_inline]
    fn node_record(&self, place: usize, record: usize) -> usize {
        let earlier = record - record % 2;
        let together = lesser(comptime!(self.layout.node_records).runtime() - earlier, 2usize);
        earlier * self.nodes + place * together + record % 2
    }

    #[host_inline]
    pub fn node(&self, place: usize, record: usize) -> Quad<R> {
        self.reals.record(self.node_record(place, record))
    }

    #[host_inline]
    pub fn set_node(&self, place: usize, record: usize, value: Quad<R>) {
        self.reals.set_record(self.node_record(place, record), value);
    }

    /// A node's box from above.
    #[host_inline]
    pub fn rectangle(&self, place: usize) -> Box2<R> {
        let sides = self.node(place, 0usize);
        Box2::<R> {
            low: V2::<R> { x: sides.x, y: sides.y },
            high: V2::<R> { x: sides.z, y: sides.w },
        }
    }

    /// A node's box, which in the plane has no height.
    #[host_inline]
    pub fn bounds(&self, place: usize) -> Box3<R> {
        let rectangle = self.rectangle(place);
        let mut bounds = Box3::<R> { low: rectangle.low.lifted(), high: rectangle.high.lifted() };
        if comptime!(self.layout.has_heights()) {
            let heights = self.node(place, 1usize);
            bounds.low.z = heights.x;
            bounds.high.z = heights.y;
        }
        bounds
    }

    /// The union of the children's boxes, which for a leaf is empty.
    #[host_inline]
    pub fn children_bounds(&self, tree: Tree, node: usize) -> Box3<R> {
        let mut bounds = Box3::<R>::empty();
        if node < tree.leaves {
            bounds = self.bounds(tree.base + 2 * node).union(self.bounds(tree.base + 2 * node + 1));
        }
        bounds
    }

    /// Writes a node's box, sole slot and note, and for the root also the geometry's header. In
    /// 3-D, the box's second record has room for two `spare` numbers.
    #[host_inline]
    pub fn fit(
        &self,
        geometry: usize,
        tree: Tree,
        node: usize,
        bounds: Box3<R>,
        spare: V2<R>,
        note: i32,
    ) {
        let (place, low, high) = (tree.base + node, bounds.low, bounds.high);
        let label = Quad::<i32>::new(self.find_sole(tree, node), note, 0i32, 0i32);
        self.labels.set_record(self.geometries + self.slots + place, label);
        self.set_node(place, 0usize, Quad::<R>::new(low.x, low.y, high.x, high.y));
        if comptime!(self.layout.has_heights()) {
            self.set_node(place, 1usize, Quad::<R>::new(low.z, high.z, spare.x, spare.y));
        }
        if node == 1 {
            let (start, size) = (tree.start as i32, tree.size as i32);
            let header = Quad::<i32>::new(start, size, tree.leaves as i32, tree.leftmost as i32);
            self.labels.set_record(geometry, header);
        }
    }

    /// If all slots under a node hold copies of one shape, gives the slot of the lowest-numbered copy, and else
    /// -1. Boxes cannot tell copies apart, so without this a query would try them all. Copies agree in every
    /// word of their records, so a cloud has none.
    #[host_inline]
    pub fn sole(&self, place: usize) -> i32 {
        self.labels.record(self.geometries + self.slots + place).x
    }

    /// An integer that the family keeps of a node.
    #[host_inline]
    pub fn note(&self, place: usize) -> i32 {
        self.labels.record(self.geometries + self.slots + place).y
    }

    /// Finds a node's sole slot, from its slots or else from its children's.
    #[host_inline]
    fn find_sole(&self, tree: Tree, node: usize) -> i32 {
        let mut sole = NO_INDEX.runtime();
        if node < tree.leaves {
            let left = tree.base + 2 * node;
            sole = self.lower_copy(self.sole(left), self.sole(left + 1));
        } else {
            let (first, end) = tree.slots(node);
            // A lone slot is compared with itself, which tests that it holds a shape.
            let mut slot = select(first + 1 < end, first + 1, first);
            sole = select(first < end, first as i32, sole);
            while slot < end && sole >= 0 {
                sole = self.lower_copy(sole, slot as i32);
                slot += 1;
            }
        }
        sole
    }

    /// Of two slots that hold copies of one shape, the one with the lower number; else -1.
    #[host_inline]
    fn lower_copy(&self, first: i32, second: i32) -> i32 {
        let mut lower = NO_INDEX.runtime();
        if lesser(first, second) >= 0 {
            let (ours, theirs) = (self.label(first as usize), self.label(second as usize));
            let tag = comptime!(self.layout.tag);
            let mut same = lesser(ours.x, theirs.x) >= 0 && (ours.w ^ theirs.w) & tag == 0;
            #[unroll]
            for record in 0..comptime!(self.layout.slot_records) {
                let (a, b) =
                    (self.shape(first as usize, record), self.shape(second as usize, record));
                same &= (a.x == b.x) & (a.y == b.y) & (a.z == b.z) & (a.w == b.w);
            }
            lower = select(same, select(ours.x <= theirs.x, first, second), lower);
        }
        lower
    }
}

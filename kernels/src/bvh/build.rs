//! Builds hierarchies: orders each geometry's segments, packs them into leaves and fits the boxes.

use super::link::{EXISTS, NON_ZERO, STEP};
use super::order::hilbert_order;
use super::ranges::Ranges;
use super::split;
use super::tree::{Bounds, Forest, HUGE, LEAF, Slot, Tree, leaf_places};
use crate::prelude::*;

/// The levels that one launch fits.
const LEVELS: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Build {
    pub geometries: usize,
    /// The vertices of the largest geometry.
    pub longest: usize,
    /// Whether rings are filled by the non-zero rule, and not the even-odd one.
    pub non_zero: bool,
}

slots!(BuildInputs {
    /// `[.., 2]`, V in all.
    vertices,
    /// `[G, V / G]`: sweeps each segment into a road this wide at its vertices.
    widths,
    /// `[V]`
    links,
    /// `[G + 1]`
    offsets,
    active,
});
slots!(BuildOutputs {
    /// `[node_records, 4]`
    nodes,
    /// `[1, V, 4]`, or `[2, V, 4]` with widths.
    ends,
});

impl Op for Build {
    const NAME: &'static str = "bvh::build";
    type Inputs<T: Default> = BuildInputs<T>;
    type Outputs<T: Default> = BuildOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &BuildInputs<Buffer>,
        outputs: &BuildOutputs<Buffer>,
    ) {
        let vertices = outputs.ends.dim(1);
        let site = Site {
            forest: Forest::<R>::writable(&outputs.nodes, &outputs.ends, self.geometries),
            geometries: Ranges::new(&inputs.offsets, self.geometries, vertices),
            active: inputs.active.input(),
        };
        let source = |order: &Buffer| Source {
            vertices: inputs.vertices.flattened().input().whole_items(),
            links: inputs.links.input(),
            order: order.input(),
        };
        let unordered = source(&Buffer::default());
        if self.longest <= LEAF {
            return self.fill(exec, &site, inputs, unordered);
        }
        let order = exec.scratch(Dtype::I32, &[vertices]);
        match &exec.gpu {
            None => split::on_host(&site, &unordered, &order),
            Some(gpu) => {
                let shape = split::team(gpu, self.longest);
                let mut coarse = Buffer::default();
                // What is too large for a cube is first cut up along a curve through its box.
                if self.longest > shape.capacity() {
                    self.fill(exec, &site, inputs, unordered);
                    coarse = hilbert_order(exec, &site, self.longest);
                }
                split::on_gpu(gpu, &site, source(&coarse), shape, &order);
            }
        }
        self.fill(exec, &site, inputs, source(&order));
    }
}

impl Build {
    fn fill<R: Real>(
        &self,
        exec: &Exec,
        site: &Site<R>,
        inputs: &BuildInputs<Buffer>,
        source: Source<R>,
    ) {
        let places = leaf_places(self.geometries, site.forest.vertices);
        let rule = if self.non_zero { NON_ZERO } else { 0 };
        let pack = Pack { site: site.clone(), source, widths: inputs.widths.input(), rule };
        exec.each_costly(places, pack);
        let inner_levels = self.longest.div_ceil(LEAF).next_power_of_two().ilog2() as usize;
        for depth in (0..inner_levels).step_by(LEVELS).rev() {
            exec.each(1, places, Fit { site: site.clone(), first_node: 1 << depth });
        }
    }
}

arguments! {
    /// The hierarchies under construction.
    pub struct Site<R: Real> {
        pub forest: Forest<R>,
        pub geometries: Ranges,
        pub active: In<i32>,
    }
}

#[cube]
impl<R: Real> Site<R> {
    /// The geometry that owns a place, and the place's number within it, where each has one for
    /// every `per` vertices and one to spare.
    #[inline(always)]
    pub fn owner(&self, place: usize, per: usize) -> (usize, usize) {
        let geometry = self.geometries.last_at(place, per, 1usize);
        (geometry, place - self.geometries.start(geometry) / per - geometry)
    }

    pub fn shape(&self, geometry: usize) -> Tree {
        let (start, size) = (self.geometries.start(geometry), self.geometries.size(geometry));
        let leaves = greater(size.div_ceil(LEAF), 1usize);
        let mut leftmost = 1usize;
        while leftmost < leaves {
            leftmost *= 2;
        }
        Tree { start, size, leaves, leftmost, boxes: self.forest.first_box(geometry, start) }
    }
}

arguments! {
    /// The segments, and the order that they are taken in, which if absent is their own.
    pub struct Source<R: Real> {
        vertices: In<R>,
        links: In<i32>,
        order: In<i32>,
    }
}

arguments! {
    /// Fills the slots and the box of each leaf.
    struct Pack<R: Real> {
        site: Site<R>,
        source: Source<R>,
        widths: In<R>,
        /// The flag of the fill rule.
        rule: i32,
    }
}

// SAFETY: an item writes its own leaf's slots and box, and the first leaf's also the header, which
// none reads.
#[cube]
unsafe impl<R: Real> Item for Pack<R> {
    fn run(args: &Self, _row: usize, place: usize) {
        let forest = &args.site.forest;
        let (geometry, number) = args.site.owner(place, LEAF.runtime());
        let tree = args.site.shape(geometry);
        if number < tree.leaves && is_active(&args.site.active, geometry) {
            if number == 0 {
                forest.set_tree(geometry, tree);
            }
            let (first, end) = tree.slots(tree.leaves + number);
            let mut bounds = Bounds::<R>::empty();
            for slot in first..end {
                bounds = bounds.union(args.fill_slot(geometry, tree, slot));
            }
            forest.set_bounds(tree, tree.leaves + number, bounds);
        }
    }
}

#[cube]
impl<R: Real> Source<R> {
    /// The vertex that a slot's segment starts at.
    #[inline(always)]
    pub fn vertex_in(&self, slot: usize) -> usize {
        if self.order.is_present() { self.order.of(slot) as usize } else { slot }
    }

    /// The middle of the segment that starts at a vertex, and whether there is a finite one.
    #[inline(always)]
    pub fn middle(&self, first: usize) -> (V2<R>, bool) {
        let (flags, second) = self.link(first);
        let middle = (self.vertex(first) + self.vertex(second)) * R::new(0.5f32);
        (middle, flags & EXISTS != 0 && middle.is_finite())
    }

    #[inline(always)]
    fn vertex(&self, index: usize) -> V2<R> {
        point::<R>(&self.vertices, 0usize, index).plan()
    }

    /// The flags and the second vertex of the segment that starts at a vertex.
    #[inline(always)]
    fn link(&self, first: usize) -> (i32, usize) {
        let link = self.links.of(first);
        let flags = link & (STEP - 1);
        (flags, (first as i32 + (link - flags) / STEP) as usize)
    }

    /// The next segment with a length after the one from `first` to `second`, if there is one.
    fn successor(&self, first: usize, second: usize) -> i32 {
        let mut found = NO_INDEX.runtime();
        let mut start = second;
        while start != first {
            let (flags, end) = self.link(start);
            let moves = flags & EXISTS != 0 && !self.vertex(start).equals(self.vertex(end));
            found = select(moves, start as i32, found);
            start = select(moves || flags & EXISTS == 0, first, end);
        }
        found
    }
}

#[cube]
impl<R: Real> Pack<R> {
    fn fill_slot(&self, geometry: usize, tree: Tree, slot: usize) -> Bounds<R> {
        let (forest, source) = (&self.site.forest, &self.source);
        let first = source.vertex_in(slot);
        let (flags, second) = source.link(first);
        let exists = flags & EXISTS != 0;
        let (a, b) = (source.vertex(first), source.vertex(second));
        let successor = if exists && !a.equals(b) {
            source.successor(first, second)
        } else {
            NO_INDEX.runtime()
        };
        forest.set_slot(
            slot,
            Slot {
                first: select(exists, first as i32, -1i32),
                second: second as i32,
                flags: flags | self.rule,
                successor,
            },
        );
        forest.ends.set_quad(0usize, slot, Quad::<R> { x: a.x, y: a.y, z: b.x, w: b.y });
        let half = R::new(0.5f32);
        let at_a = self.widths.at(geometry, first - tree.start) * half;
        let at_b = self.widths.at(geometry, second - tree.start) * half;
        if forest.swept {
            forest.ends.set_quad(
                1usize,
                slot,
                Quad::<R> { x: at_a, y: at_b, z: zero::<R>(), w: zero::<R>() },
            );
        }

        let mut bounds = Bounds::<R>::empty();
        if exists {
            bounds = Bounds::<R>::around(V2::<R>::splat(zero::<R>()), R::new(HUGE));
            if a.is_finite() && b.is_finite() && is_finite::<R>(at_a) && is_finite::<R>(at_b) {
                bounds = Bounds::<R>::around(a, greater(at_a, zero::<R>()))
                    .union(Bounds::<R>::around(b, greater(at_b, zero::<R>())));
            }
        }
        bounds
    }
}

arguments! {
    /// Fits the boxes of `LEVELS` levels, from the one that starts at `first_node` down.
    struct Fit<R: Real> {
        site: Site<R>,
        first_node: usize,
    }
}

// SAFETY: an item writes the boxes of its own subtree, from those and from boxes of earlier
// launches.
#[cube]
unsafe impl<R: Real> Item for Fit<R> {
    fn run(args: &Self, _row: usize, place: usize) {
        let forest = &args.site.forest;
        let (geometry, root) = args.site.owner(place, LEAF.runtime());
        if root >= args.first_node
            && root < 2 * args.first_node
            && is_active(&args.site.active, geometry)
        {
            let tree = forest.tree(geometry);
            for height in 0..LEVELS {
                let width = 1usize << (LEVELS - 1 - height);
                for node in root * width..lesser((root + 1) * width, tree.leaves) {
                    forest.set_bounds(
                        tree,
                        node,
                        forest.bounds(tree, 2 * node).union(forest.bounds(tree, 2 * node + 1)),
                    );
                }
            }
        }
    }
}

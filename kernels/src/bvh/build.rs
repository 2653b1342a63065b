//! Builds or refits the hierarchies of a set's segments.

use super::link::{EXISTS, FILLED, NON_ZERO, followed};
use crate::hierarchy::{Effort, Forest, ForestShape, Leaves, Order, Site, Tree, arrange, fit};
use crate::prelude::*;
use crate::primitive::Box3;

#[derive(Serialize, Deserialize)]
pub struct Build {
    pub forest: ForestShape,
    /// Whether rings are filled by the non-zero rule, and not the even-odd one.
    pub non_zero: bool,
}

slots!(BuildInputs {
    /// `[.., 2]`, V in all.
    vertices,
    /// `[G, V / G]`: sweeps each segment into a road this wide at its vertices.
    widths,
    /// `[V]`. Without them, the slots keep their segments, and only follow the vertices.
    links,
    /// `[G + 1]`
    offsets,
    active,
});
slots!(BuildOutputs { labels, reals });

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
        let site = Site::new(self.forest, &inputs.offsets, &inputs.active);
        let forest = Forest::<R>::writable(&outputs.labels, &outputs.reals, self.forest);
        let source = Source {
            site: site.clone(),
            vertices: inputs.vertices.flattened().input().whole_items(),
            links: inputs.links.input(),
        };
        let locate = |spots| exec.each(1, site.slots, Locate { source: source.clone(), spots });
        let order = match inputs.links.is_present() {
            true => arrange::<R>(exec, &site, 2, Effort::Careful, locate),
            false => Order::default(),
        };
        let rule = if self.non_zero { NON_ZERO } else { 0 };
        let widths = inputs.widths.input();
        exec.each(1, site.slots, Store { source, order, widths, rule, forest: forest.clone() });
        fit(exec, &site, Segments { forest });
    }
}

arguments! {
    struct Source<R: Real> {
        site: Site,
        vertices: In<R>,
        links: In<i32>,
    }
}

#[cube]
impl<R: Real> Source<R> {
    #[host_inline]
    fn vertex(&self, index: usize) -> V2<R> {
        point::<R>(&self.vertices, 0usize, index).plan()
    }
}

arguments! {
    struct Locate<R: Real> {
        source: Source<R>,
        spots: Out<R>,
    }
}

// SAFETY: an item writes its own spot.
#[cube]
unsafe impl<R: Real> Item for Locate<R> {
    #[host_inline]
    fn run(args: &Self, _row: usize, first: usize) {
        let source = &args.source;
        if source.site.is_due(first) {
            let (flags, second) = followed(source.links.of(first), first);
            let spot = source.vertex(first).lerp(source.vertex(second), R::new(0.484_375f32));
            let spot = spot.or(flags & EXISTS != 0, V2::<R>::splat(R::not_a_number()));
            set_point::<R>(&args.spots, 0usize, first, spot.lifted());
        }
    }
}

arguments! {
    /// Fills the slots.
    struct Store<R: Real> {
        source: Source<R>,
        order: Order,
        widths: In<R>,
        /// The flag of the fill rule.
        rule: i32,
        forest: Forest<R>,
    }
}

// SAFETY: an item reads and writes only its own slot.
#[cube]
unsafe impl<R: Real> Item for Store<R> {
    #[host_inline]
    fn run(args: &Self, _row: usize, slot: usize) {
        let (forest, source) = (&args.forest, &args.source);
        if source.site.is_due(slot) {
            if source.links.is_present() {
                let first = args.order.shape_in(slot);
                let (flags, second) = followed(source.links.of(first), first);
                let number = select(flags & EXISTS != 0, first as i32, NO_INDEX);
                let link = source.links.of(slot);
                forest.set_label(
                    slot,
                    Quad::<i32>::new(number, second as i32, link, flags | args.rule),
                );
            }
            let label = forest.slot(slot);
            let (first, second) = (
                select(label.first < 0, label.second, label.first) as usize,
                label.second as usize,
            );
            let (a, b) = (source.vertex(first), source.vertex(second));
            forest.set_shape(slot, 0usize, Quad::<R>::new(a.x, a.y, b.x, b.y));
            if comptime!(forest.layout.has_heights()) {
                let geometry = source.site.geometries.holding(slot);
                let start = source.site.geometries.start(geometry);
                let widths = V2::<R> {
                    x: args.widths.at(geometry, first - start),
                    y: args.widths.at(geometry, second - start),
                };
                forest.set_shape(
                    slot,
                    1usize,
                    (widths * R::new(0.5f32)).lifted().with(zero::<R>()),
                );
            }
        }
    }
}

arguments! {
    /// A node's note is not 0 if a contour under it ends without closing.
    struct Segments<R: Real> {
        forest: Forest<R>,
    }
}

// SAFETY: `Forest::fit` keeps to the node, and no call writes the slots that this reads.
#[cube]
unsafe impl<R: Real> Leaves for Segments<R> {
    fn fit(leaves: &Self, geometry: usize, tree: Tree, node: usize) {
        let forest = &leaves.forest;
        let mut bounds = forest.children_bounds(tree, node);
        let mut loose_ends = 0i32;
        if node < tree.leaves {
            loose_ends = forest.note(tree.base + 2 * node) | forest.note(tree.base + 2 * node + 1);
        }
        let (first, end) = tree.own_slots(node);
        for slot in first..end {
            let (start, stop) = forest.segment(slot);
            let mut a = start.lifted();
            let mut b = stop.lifted();
            if comptime!(forest.layout.has_heights()) {
                let (at_a, at_b) = forest.radii(slot);
                a.z = at_a;
                b.z = at_b;
            }
            let own = forest.slot(slot);
            if own.first >= 0 {
                if own.flags & FILLED != 0 {
                    loose_ends |= (forest.slot(own.second as usize).link & EXISTS) ^ EXISTS;
                }
                bounds =
                    bounds.union(Box3::<R>::between(a, b).loosened(a.is_finite() && b.is_finite()));
            }
        }
        forest.fit(geometry, tree, node, bounds, V2::<R>::splat(zero::<R>()), loose_ends);
    }
}

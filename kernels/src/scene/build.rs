//! Builds the hierarchy over each world's bodies. Of a shape it reads only the outermost box.

use super::SceneShape;
use super::body::{Body, RECORDS};
use crate::hierarchy::{Effort, Forest, Leaves, Order, Site, Tree, arrange, fit};
use crate::prelude::*;
use crate::primitive::Box3;

const MOST_PARTS: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Build {
    pub scene: SceneShape,
}

slots!(BuildInputs {
    shape_labels,
    shape_reals,
    /// `[B, K]`
    shapes,
    /// `[B, K, 3 or 7]`
    poses,
    /// `[B, K]`
    scales,
    active,
});

slots!(BuildOutputs { labels, reals });

impl Op for Build {
    const NAME: &'static str = "scene::build";
    type Inputs<T: Default> = BuildInputs<T>;
    type Outputs<T: Default> = BuildOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &BuildInputs<Buffer>,
        outputs: &BuildOutputs<Buffer>,
    ) {
        let shape = self.scene.bodies;
        let site = Site::new(shape, &Buffer::default(), &inputs.active);
        let (worlds, room) = (shape.geometries, shape.longest);
        let records = exec.scratch(R::DTYPE, &[1, shape.slots * RECORDS, 4]);
        let place = Place::<R> {
            library: Forest::new(&inputs.shape_labels, &inputs.shape_reals, self.scene.shapes),
            shapes: inputs.shapes.input(),
            poses: inputs.poses.input(),
            scales: inputs.scales.input(),
            active: inputs.active.input(),
            room,
            records: records.output().whole_items(),
        };
        exec.each(worlds, room, place);
        let placed = Placed::<R> {
            unsorted: Forest::of_slots(&records, shape),
            active: inputs.active.input(),
            room,
        };
        let locate = |spots| exec.each(worlds, room, Locate { placed: placed.clone(), spots });
        let order = arrange::<R>(exec, &site, shape.layout.axes, Effort::Careful, locate);
        let forest = Forest::<R>::writable(&outputs.labels, &outputs.reals, shape);
        exec.each(worlds, room, Store { placed, order, forest: forest.clone() });
        fit(exec, &site, Bodies { forest });
    }
}

arguments! {
    /// Writes each body's records, in the order of their numbers.
    struct Place<R: Real> {
        library: Forest<R>,
        shapes: In<i32>,
        poses: In<R>,
        scales: In<R>,
        active: In<i32>,
        room: usize,
        records: Out<R>,
    }
}

// SAFETY: an item writes the records of its own body.
#[cube]
unsafe impl<R: Real> Item for Place<R> {
    fn run(args: &Self, world: usize, number: usize) {
        if is_active(&args.active, world) {
            let (library, dimensions) = (&args.library, comptime!(args.library.layout.axes));
            let (shape, scale) = (args.shapes.at(world, number), args.scales.at(world, number));
            let pose =
                Pose::<R>::read(&args.poses, world, number, dimensions.runtime(), dimensions);
            let is_known = shape >= 0 && (shape as usize) < library.geometries;
            let body =
                Body::<R> { pose, scale, shape: select(is_known, shape, 0i32) as usize, number };
            let mut bounds = Box3::<R>::empty();
            let mut is_proper = is_known && pose.is_finite() && is_finite::<R>(scale);
            if is_proper {
                let tree = library.tree(body.shape);
                is_proper = scale > R::new(f32::MIN_POSITIVE) && library.is_sound(tree);
                if tree.size > 0 && !library.bounds(tree.base + 1).is_empty() {
                    bounds = body.cover(library.bounds(tree.base + 1));
                    is_proper = is_proper && bounds.low.is_finite() && bounds.high.is_finite();
                    if is_proper && comptime!(dimensions == 3).runtime() {
                        bounds = cover_parts::<R>(body, library, tree);
                    }
                }
            }
            if !is_proper && shape != NO_INDEX {
                bounds = bounds.loosened(false);
            }
            body.write(&args.records, world * args.room + number, bounds);
        }
    }
}

/// A body's box, as the union of the turned boxes of up to `MOST_PARTS` nodes of its shape. That is much
/// tighter than the box round the turned root, and a ray that enters a box in vain pays for setting up a walk.
#[cube]
fn cover_parts<R: Real>(body: Body<R>, library: &Forest<R>, tree: Tree) -> Box3<R> {
    let parts = lesser(greater(tree.leftmost / 2, 1usize), MOST_PARTS);
    let mut bounds = Box3::<R>::empty();
    for node in parts..2 * parts {
        let part = library.bounds(tree.base + node);
        if !part.is_empty() {
            bounds = bounds.union(body.cover(part));
        }
    }
    bounds
}

arguments! {
    struct Placed<R: Real> {
        /// The bodies' records in the order of their numbers.
        unsorted: Forest<R>,
        active: In<i32>,
        room: usize,
    }
}

arguments! {
    struct Locate<R: Real> {
        placed: Placed<R>,
        spots: Out<R>,
    }
}

// SAFETY: an item writes its own spot.
#[cube]
unsafe impl<R: Real> Item for Locate<R> {
    fn run(args: &Self, world: usize, number: usize) {
        let slot = world * args.placed.room + number;
        if is_active(&args.placed.active, world) {
            let bounds = args.placed.unsorted.body_bounds(slot);
            let spot = V3::<R>::splat(R::not_a_number()).or(bounds.is_empty(), bounds.centre());
            set_point::<R>(&args.spots, 0usize, slot, spot);
        }
    }
}

arguments! {
    /// Fills the slots.
    struct Store<R: Real> {
        placed: Placed<R>,
        order: Order,
        forest: Forest<R>,
    }
}

// SAFETY: an item writes only its own slot.
#[cube]
unsafe impl<R: Real> Item for Store<R> {
    fn run(args: &Self, world: usize, item: usize) {
        let (unsorted, first) = (&args.placed.unsorted, world * args.placed.room);
        if is_active(&args.placed.active, world) {
            let source = args.order.shape_in(first + item);
            let is_absent = unsorted.body_bounds(source).is_empty();
            let number = select(is_absent, NO_INDEX, (source - first) as i32);
            args.forest.set_label(first + item, Quad::<i32>::new(number, 0i32, 0i32, 0i32));
            #[unroll]
            for record in 0..RECORDS {
                args.forest.set_shape(first + item, record, unsorted.shape(source, record));
            }
        }
    }
}

arguments! {
    struct Bodies<R: Real> {
        forest: Forest<R>,
    }
}

// SAFETY: `Forest::fit` keeps to the node, and this reads its slots or its children.
#[cube]
unsafe impl<R: Real> Leaves for Bodies<R> {
    fn fit(leaves: &Self, world: usize, tree: Tree, node: usize) {
        let forest = &leaves.forest;
        let mut bounds = forest.children_bounds(tree, node);
        let (first, end) = tree.own_slots(node);
        for slot in first..end {
            bounds = bounds.union(forest.body_bounds(slot));
        }
        forest.fit(world, tree, node, bounds, V2::<R>::splat(zero::<R>()), 0i32);
    }
}

//! Builds the hierarchies of clouds. A slot holds a point and its number, and a node's note is the lowest
//! point number under it. A slot's label has the number twice, but the first is -1 for padding.

use crate::hierarchy::{
    Effort, Forest, ForestExpand, ForestShape, Layout, Leaves, Order, Site, Tree, arrange, fit,
};
use crate::prelude::*;
use crate::primitive::Box3;

/// A slot stores its number in the bits of an f32, so that a search needs no second load. Adding this makes
/// those the bits of a normal float, which every device preserves.
const NUMBER_BIAS: i32 = 1 << 23;

pub fn point_layout(dimensions: usize) -> Layout {
    Layout { axes: dimensions, slot_records: 1, node_records: dimensions - 1, tag: 0 }
}

#[derive(Serialize, Deserialize)]
pub struct Build {
    pub forest: ForestShape,
}

slots!(BuildInputs {
    /// `[G, N, D]`
    points,
    /// `[G]`
    counts,
});
slots!(BuildOutputs { labels, reals });

impl Op for Build {
    const NAME: &'static str = "cloud::build";
    type Inputs<T: Default> = BuildInputs<T>;
    type Outputs<T: Default> = BuildOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &BuildInputs<Buffer>,
        outputs: &BuildOutputs<Buffer>,
    ) {
        let site = Site::new(self.forest, &Buffer::default(), &Buffer::default());
        let (rows, clouds) =
            (self.forest.geometries, Clouds::<R>::new(&inputs.points, &inputs.counts));
        let locate = |spots| exec.each(rows, clouds.room, Locate { clouds: clouds.clone(), spots });
        let order = arrange::<R>(exec, &site, self.forest.layout.axes, Effort::Quick, locate);
        let forest = Forest::<R>::writable(&outputs.labels, &outputs.reals, self.forest);
        exec.each(rows, clouds.room, Store { clouds, order, forest: forest.clone() });
        fit(exec, &site, Points { forest });
    }
}

arguments! {
    pub struct Clouds<R: Real> {
        points: In<R>,
        counts: In<i32>,
        pub room: usize,
    }
}

impl<R: Real> Clouds<R> {
    pub fn new(points: &Buffer, counts: &Buffer) -> Self {
        Self { points: points.input().whole_items(), counts: counts.input(), room: points.dim(1) }
    }
}

#[cube]
impl<R: Real> Clouds<R> {
    #[host_inline]
    pub fn count(&self, row: usize) -> usize {
        counted(&self.counts, row, self.room)
    }

    #[host_inline]
    pub fn at(&self, row: usize, number: usize) -> V3<R> {
        point::<R>(&self.points, row, number)
    }
}

arguments! {
    struct Locate<R: Real> {
        clouds: Clouds<R>,
        spots: Out<R>,
    }
}

// SAFETY: an item writes its own spot.
#[cube]
unsafe impl<R: Real> Item for Locate<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, number: usize) {
        let is_real = number < args.clouds.count(row);
        let spot = args.clouds.at(row, number).or(is_real, V3::<R>::splat(R::not_a_number()));
        set_point::<R>(&args.spots, 0usize, row * args.clouds.room + number, spot);
    }
}

arguments! {
    struct Store<R: Real> {
        clouds: Clouds<R>,
        order: Order,
        forest: Forest<R>,
    }
}

// SAFETY: an item writes only its own slot.
#[cube]
unsafe impl<R: Real> Item for Store<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let first = row * args.clouds.room;
        let number = args.order.shape_in(first + item) - first;
        let is_real = number < args.clouds.count(row);
        let label = select(is_real, number as i32, NO_INDEX);
        args.forest.set_label(first + item, Quad::<i32>::new(label, number as i32, 0i32, 0i32));
        let point = args.clouds.at(row, number).or(is_real, V3::<R>::splat(R::infinite()));
        let tag = R::from_single(single_from_bits(number as i32 + NUMBER_BIAS));
        args.forest.set_shape(first + item, 0usize, point.with(tag));
    }
}

#[cube]
impl<R: Real> Forest<R> {
    /// A slot's point and its number. Padding lies at infinity.
    #[host_inline]
    pub fn numbered_point(&self, slot: usize) -> (V3<R>, i32) {
        let record = self.shape(slot, 0usize);
        (V3::<R>::of(record), single_bits(R::to_single(record.w)) - NUMBER_BIAS)
    }
}

arguments! {
    struct Points<R: Real> {
        forest: Forest<R>,
    }
}

// SAFETY: `Forest::fit` keeps to the node, and this reads its slots or its children.
#[cube]
unsafe impl<R: Real> Leaves for Points<R> {
    fn fit(leaves: &Self, row: usize, tree: Tree, node: usize) {
        let forest = &leaves.forest;
        let mut bounds = forest.children_bounds(tree, node);
        let mut lowest = i32::MAX.runtime();
        if node < tree.leaves {
            lowest =
                lesser(forest.note(tree.base + 2 * node), forest.note(tree.base + 2 * node + 1));
        }
        let (first, end) = tree.own_slots(node);
        for slot in first..end {
            let (number, point) = (forest.label(slot).x, V3::<R>::of(forest.shape(slot, 0usize)));
            if number >= 0 {
                bounds = bounds.union(Box3::<R>::at(point).loosened(point.is_finite()));
                lowest = lesser(lowest, number);
            }
        }
        forest.fit(row, tree, node, bounds, V2::<R>::splat(zero::<R>()), lowest);
    }
}

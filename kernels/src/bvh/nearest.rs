//! The nearest segment to each of some points, or to each node of a grid.

use super::interior::encloses;
use super::nearest_adjoint;
use crate::grid::Sites;
use crate::hierarchy::{
    Best, Errands, Forest, ForestShape, Probe, Tree, Walk, advance, coherent_order,
};
use crate::prelude::*;
use crate::primitive::{Box2, HUGE, foot, lies_on, swept_foot};

#[derive(Serialize, Deserialize)]
pub struct Nearest {
    pub forest: ForestShape,
    /// Whether distances within rings are negative.
    pub signed: bool,
    pub zero_padding: bool,
    /// `[G, 1, ny, nx]`, if the queries are the nodes of a grid for each geometry.
    pub grids: Option<[usize; 4]>,
}

slots!(NearestInputs {
    labels,
    reals,
    /// What the hierarchy was built from. Only gradients need them.
    vertices,
    widths,
    /// `[B, Q, 2]`
    points,
    /// `[B]`
    index,
    /// `[G, 2]` or `[1, 2]`, for grids.
    origin,
    spacing,
    active,
});
slots!(NearestOutputs {
    /// `[B, Q]`, or `[G, 1, ny, nx]`.
    distance,
    /// `[B, Q, 2]`
    nearest,
    /// `[B, Q]`
    segment,
    /// `[B, Q, 2]`, for the backward pass: the segment's first vertex or -1, and twice its second
    /// plus 1 if the distance is negative.
    hits,
});

impl Op for Nearest {
    const NAME: &'static str = "bvh::nearest";
    type Inputs<T: Default> = NearestInputs<T>;
    type Outputs<T: Default> = NearestOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &NearestInputs<Buffer>,
        outputs: &NearestOutputs<Buffer>,
    ) {
        let queries = Sites::<R>::new(&inputs.points, self.grids, &inputs.origin, &inputs.spacing);
        let (rows, items) = (queries.rows, queries.count());
        let forest = Forest::new(&inputs.labels, &inputs.reals, self.forest);
        let maps = Maps::new(&inputs.index, self.forest.geometries);
        let kernel = Search {
            order: coherent_order(exec, &forest, Errands::Points(&inputs.points), &maps).input(),
            forest,
            queries,
            maps,
            active: inputs.active.input(),
            distance: outputs.distance.in_rows().output(),
            nearest: outputs.nearest.output().whole_items(),
            segment: outputs.segment.output(),
            hits: outputs.hits.output().whole_items(),
            signed: self.signed,
            zero_padding: self.zero_padding,
        };
        exec.each(rows, items, kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        nearest_adjoint::backward::<R>(self, exec, pass);
    }
}

/// Scores segments by their squared distance from a point, and swept ones by signed distance.
#[derive(CubeType)]
struct Proximity<R: Real> {
    point: V2<R>,
}

#[cube]
impl<R: Real> Probe<R> for Proximity<R> {
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        let bounds = forest.bounds(place);
        let squared = bounds.plan().separation_squared(Box2::<R>::at(probe.point));
        let is_swept = comptime!(forest.layout.has_heights());
        if is_swept { R::root(squared) - bounds.high.z } else { squared }
    }
}

/// The nearest segment whose score is at most `limit`.
#[cube]
#[host_inline]
pub fn nearest_slot<R: Real>(forest: &Forest<R>, tree: Tree, point: V2<R>, limit: R) -> Best<R> {
    let mut probe = Proximity::<R> { point };
    let mut best = Best::<R>::up_to(limit);
    let mut walk = Walk::new::<R>(forest, tree);
    while advance::<R, Proximity<R>>(&mut walk, forest, tree, &mut probe, best.score) {
        let (first, end) = walk.distinct_slots::<R>(forest, tree);
        for slot in first..end {
            let (a, b) = forest.segment(slot);
            let score = if comptime!(forest.layout.has_heights()) {
                let (at_a, at_b) = forest.radii(slot);
                let centre = swept_foot::<R>(a, b, at_b - at_a, point);
                centre.offset.length() - lerp::<R>(at_a, at_b, centre.t)
            } else {
                let offset = foot::<R>(a, b, point).offset;
                offset.dot(offset)
            };
            best.consider(forest, slot, score);
        }
    }
    best
}

arguments! {
    struct Search<R: Real> {
        order: In<i32>,
        forest: Forest<R>,
        queries: Sites<R>,
        maps: Maps,
        active: In<i32>,
        distance: Out<R>,
        nearest: Out<R>,
        segment: Out<i32>,
        hits: Out<i32>,
        #[cube(comptime)]
        signed: bool,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes the results of one query, and the order is a permutation of them.
#[cube]
unsafe impl<R: Real> Item for Search<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, launched: usize) {
        let item =
            if args.order.is_present() { args.order.at(row, launched) as usize } else { launched };
        let mut first = NO_INDEX.runtime();
        let mut second = 0i32;
        if is_active(&args.active, row) {
            let forest = &args.forest;
            let geometry = args.maps.of(row);
            let query = args.queries.position(row, item).plan();
            let mut distance = R::not_a_number();
            let mut nearest = V2::<R>::splat(padding::<R>(args.zero_padding.runtime()));
            let mut segment = NO_INDEX.runtime();
            if args.maps.has(geometry)
                && query.is_finite()
                && forest.is_sound(forest.tree(geometry))
            {
                let tree = forest.tree(geometry);
                let best = nearest_slot::<R>(forest, tree, query, R::new(HUGE));
                distance = R::infinite();
                if best.exists() {
                    let (a, b) = forest.segment(best.slot);
                    let is_thin = comptime!(!forest.layout.has_heights());
                    let is_on = is_thin.runtime() && lies_on::<R>(a, b, query);
                    let score = select(is_on, zero::<R>(), best.score);
                    let inside = args.signed.runtime()
                        && score > zero::<R>()
                        && encloses::<R>(forest, tree, query);
                    let unsigned = if is_thin { R::root(score) } else { score };
                    distance = select(inside, -unsigned, unsigned);
                    nearest = query.or(is_on, a.lerp(b, foot::<R>(a, b, query).t));
                    segment = best.number - tree.start as i32;
                    first = best.number;
                    second = 2 * forest.slot(best.slot).second + inside as i32;
                }
            }
            let (line, column) = args.queries.place(item);
            args.distance.set_lane(row, line, column, distance);
            set_point::<R>(&args.nearest, row, item, nearest.lifted());
            args.segment.set(row, item, segment);
        }
        args.hits.set_quad(row, item, Quad::<i32>::new(first, second, 0i32, 0i32));
    }
}

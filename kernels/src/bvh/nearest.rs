//! The nearest segment to each of some points, or to each node of a grid.

use super::binning::coherent_order;
use super::nearest_adjoint;
use super::segment::{foot, lies_on, swept_foot};
use super::tree::{Bounds, Forest, HUGE, Tree};
use super::walk::{Probe, Walk, advance, encloses};
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Nearest {
    pub forest: super::ForestShape,
    /// Whether distances within rings are negative.
    pub signed: bool,
    pub zero_padding: bool,
    /// `[ny, nx]`, if the queries are the nodes of a grid for each geometry.
    pub grid: Option<[usize; 2]>,
}

slots!(NearestInputs {
    nodes,
    ends,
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

arguments! {
    pub struct Queries<R: Real> {
        points: In<R>,
        origin: In<R>,
        spacing: In<R>,
        columns: usize,
    }
}

impl Nearest {
    /// The queries, their rows, and the number in each row.
    pub(super) fn queries<R: Real>(
        &self,
        inputs: &NearestInputs<Buffer>,
    ) -> (Queries<R>, usize, usize) {
        let (rows, [lines, columns]) = match self.grid {
            Some(shape) => (self.forest.geometries, shape),
            None => (inputs.points.dim(0), [inputs.points.dim(1), 1]),
        };
        let queries = Queries {
            points: inputs.points.input().whole_items(),
            origin: inputs.origin.flattened().input().whole_items(),
            spacing: inputs.spacing.flattened().input().whole_items(),
            columns,
        };
        (queries, rows, lines * columns)
    }

    /// Distances as `[rows, lines, columns]`.
    pub(super) fn as_lines(&self, distance: &Buffer) -> Buffer {
        distance.grouped(1, if self.grid.is_some() { 3 } else { 2 })
    }
}

#[cube]
impl<R: Real> Queries<R> {
    /// The line and column of a query's distance.
    #[inline(always)]
    pub fn place(&self, item: usize) -> (usize, usize) {
        let line = if self.points.is_present() { item } else { item / self.columns };
        (line, item - line * self.columns)
    }

    #[inline(always)]
    pub fn node(&self, item: usize) -> V2<R> {
        let (line, column) = self.place(item);
        V2::<R> { x: R::from_index(column), y: R::from_index(line) }
    }

    #[inline(always)]
    pub fn position(&self, row: usize, item: usize) -> V2<R> {
        if self.points.is_present() {
            point::<R>(&self.points, row, item).plan()
        } else {
            point::<R>(&self.origin, 0usize, row).plan()
                + self.node(item).times(point::<R>(&self.spacing, 0usize, row).plan())
        }
    }
}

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
        let (queries, rows, items) = self.queries::<R>(inputs);
        let forest = Forest::new(&inputs.nodes, &inputs.ends, self.forest);
        let maps = Maps::new(&inputs.index, self.forest.geometries);
        let kernel = Search {
            order: coherent_order(exec, &forest, &inputs.points, 1, &maps).input(),
            forest,
            queries,
            maps,
            active: inputs.active.input(),
            distance: self.as_lines(&outputs.distance).output(),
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
pub struct Proximity<R: Real> {
    pub point: V2<R>,
    pub swept: bool,
}

#[cube]
impl<R: Real> Probe<R> for Proximity<R> {
    #[inline(always)]
    fn bound(probe: &Self, bounds: Bounds<R>) -> R {
        let spot = Bounds::<R> { low: probe.point, high: probe.point };
        let squared = bounds.separation_squared(spot);
        if probe.swept {
            // Nothing in a box is deeper around the point than the box itself.
            let gaps = bounds.gaps(spot);
            R::root(squared) + lesser(greater(gaps.x, gaps.y), zero::<R>())
        } else {
            squared
        }
    }
}

/// The best segment that a walk found.
#[derive(CubeType)]
pub struct Best<R: Real> {
    pub score: R,
    pub slot: usize,
    /// Its first vertex, or `i32::MAX` if there is none.
    pub vertex: i32,
}

#[cube]
impl<R: Real> Best<R> {
    #[inline(always)]
    pub fn none() -> Best<R> {
        // Below the score of an empty box.
        Best::<R> { score: R::new(0.5f32 * HUGE), slot: 0usize, vertex: i32::MAX.runtime() }
    }

    #[inline(always)]
    pub fn exists(&self) -> bool {
        self.vertex != i32::MAX
    }

    /// Takes the slot if it is better. Ties go to the lowest vertex.
    #[inline(always)]
    pub fn consider(&mut self, forest: &Forest<R>, slot: usize, score: R) {
        if score <= self.score {
            let vertex = forest.slot(slot).first;
            if vertex >= 0 && (score < self.score || vertex < self.vertex) {
                self.score = score;
                self.slot = slot;
                self.vertex = vertex;
            }
        }
    }
}

#[cube]
#[inline(always)]
pub fn nearest_slot<R: Real>(forest: &Forest<R>, tree: Tree, point: V2<R>) -> Best<R> {
    let probe = Proximity::<R> { point, swept: forest.swept.runtime() };
    let mut best = Best::<R>::none();
    let mut walk = Walk::new::<R>(forest, tree);
    while advance::<R, Proximity<R>>(&mut walk, forest, tree, &probe, best.score) {
        let (first, end) = walk.slots(tree);
        for slot in first..end {
            let (a, b) = forest.segment(slot);
            let score = if forest.swept {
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
        queries: Queries<R>,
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
    #[inline(always)]
    fn run(args: &Self, row: usize, unit: usize) {
        let item = if args.order.is_present() { args.order.at(row, unit) as usize } else { unit };
        let mut first = NO_INDEX.runtime();
        let mut second = 0i32;
        if is_active(&args.active, row) {
            let forest = &args.forest;
            let geometry = args.maps.of(row);
            let query = args.queries.position(row, item);
            let mut distance = R::not_a_number();
            let mut nearest = V2::<R>::splat(padding::<R>(args.zero_padding.runtime()));
            let mut segment = NO_INDEX.runtime();
            if args.maps.has(geometry)
                && query.is_finite()
                && forest.is_sound(forest.tree(geometry))
            {
                let tree = forest.tree(geometry);
                let best = nearest_slot::<R>(forest, tree, query);
                distance = R::infinite();
                if best.exists() {
                    let (a, b) = forest.segment(best.slot);
                    let is_on = !forest.swept.runtime() && lies_on::<R>(a, b, query);
                    let score = select(is_on, zero::<R>(), best.score);
                    let inside = args.signed.runtime()
                        && score > zero::<R>()
                        && encloses::<R>(forest, tree, query);
                    let unsigned = if forest.swept { score } else { R::root(score) };
                    distance = select(inside, -unsigned, unsigned);
                    nearest = query.or(is_on, a.lerp(b, foot::<R>(a, b, query).t));
                    segment = best.vertex - tree.start as i32;
                    first = best.vertex;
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

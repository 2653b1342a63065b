//! The nearest triangle to each of some points, or to each node of a grid.

use super::winding::encloses;
use crate::grid::Sites;
use crate::hierarchy::{
    Best, Errands, Forest, ForestShape, Probe, Sieve, Tree, Walk, coherent_order, sift_for_best,
    squared_limit,
};
use crate::prelude::*;
use crate::primitive::Box3;

/// A grid is computed in bricks of nodes. Neighbouring units take the nodes of a brick's lowest
/// layer, whose walks are nearly the same. Each then climbs through the layers, and starts every
/// search from the triangle and the side that it found just below. Bricks are as tall as they can
/// be, within `BRICK_LAYERS`, while a GPU still gets `FEWEST_UNITS` items.
const BRICK_COLUMNS: usize = 8;
const BRICK_LINES: usize = 4;
const BRICK_LAYERS: [usize; 2] = [4, 32];
const FEWEST_UNITS: usize = 1 << 19;
const BRICK_UNITS: usize = BRICK_COLUMNS * BRICK_LINES;

#[derive(Serialize, Deserialize)]
pub struct Nearest {
    pub forest: ForestShape,
    pub signed: bool,
    pub max_distance: f64,
    pub zero_padding: bool,
    /// `[G, nz, ny, nx]`, if the queries are the nodes of a grid for each mesh.
    pub grids: Option<[usize; 4]>,
}

slots!(NearestInputs {
    labels,
    reals,
    /// Unread: gradients go to them.
    vertices,
    /// `[B, Q, 3]`
    points,
    /// `[B]`
    index,
    /// `[G, 3]` or `[1, 3]`, for grids.
    origin,
    spacing,
    active,
});
slots!(NearestOutputs {
    /// `[B, Q]`, or `[G, 1, nz, ny, nx]`.
    distance,
    /// `[B, Q]`
    face,
    /// `[B, Q, 3]` each
    nearest,
    weights,
    /// `[B, Q]`, for the backward pass: twice the slot, plus 1 if the distance is negative; or -1.
    hits,
});

impl Op for Nearest {
    const NAME: &'static str = "mesh::nearest";
    type Inputs<T: Default> = NearestInputs<T>;
    type Outputs<T: Default> = NearestOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &NearestInputs<Buffer>,
        outputs: &NearestOutputs<Buffer>,
    ) {
        let queries = Sites::<R>::new(&inputs.points, self.grids, &inputs.origin, &inputs.spacing);
        let forest = Forest::new(&inputs.labels, &inputs.reals, self.forest);
        let maps = Maps::new(&inputs.index, self.forest.geometries);
        let fewest = if exec.gpu.is_some() { FEWEST_UNITS } else { 1 };
        let layers =
            (queries.rows * queries.count() / fewest).clamp(BRICK_LAYERS[0], BRICK_LAYERS[1]);
        let bricks = self.grids.map(|[_, nz, ny, nx]| {
            nx.div_ceil(BRICK_COLUMNS) * ny.div_ceil(BRICK_LINES) * nz.div_ceil(layers)
        });
        let (rows, items) =
            (queries.rows, bricks.map_or(queries.count(), |count| count * BRICK_UNITS));
        let order = coherent_order(exec, &forest, Errands::Points(&inputs.points), &maps);
        let coherent = if bricks.is_some() || order.is_present() { queries.count() } else { 0 };
        let kernel = Search {
            order: order.input(),
            forest: forest.in_packets(exec, coherent),
            layers,
            queries,
            maps,
            active: inputs.active.input(),
            limit: squared_limit(self.max_distance),
            distance: outputs.distance.in_rows().output(),
            face: outputs.face.output(),
            nearest: outputs.nearest.output().whole_items(),
            weights: outputs.weights.output().whole_items(),
            hits: outputs.hits.output(),
            bakes: bricks.is_some(),
            signed: self.signed,
            zero_padding: self.zero_padding,
        };
        exec.each(rows, items, kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let Backward { inputs, outputs, from_outputs, to_inputs } = pass;
        let queries = Sites::<R>::new(&inputs.points, self.grids, &inputs.origin, &inputs.spacing);
        let (rows, items) = (queries.rows, queries.count());
        let disjoint = Maps::new(&inputs.index, self.forest.geometries).are_disjoint(rows);
        let kernel = NearestAdjoint {
            forest: Forest::new(&inputs.labels, &inputs.reals, self.forest),
            room: Divisor::new(self.forest.longest),
            queries,
            hits: outputs.hits.input(),
            distance: from_outputs.distance.in_rows().gradient(),
            nearest: from_outputs.nearest.gradient().whole_items(),
            weights: from_outputs.weights.gradient().whole_items(),
            to_vertices: to_inputs.vertices.row_sum(disjoint),
            to_points: to_inputs.points.output().whole_items(),
            to_origin: to_inputs.origin.flattened().sum(),
            to_spacing: to_inputs.spacing.flattened().sum(),
        };
        exec.each(rows, items, kernel);
    }
}

/// Scores nodes by their squared distance from a point.
#[derive(CubeType)]
struct Proximity<R: Real> {
    point: V3<R>,
}

#[cube]
impl<R: Real> Probe<R> for Proximity<R> {
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        let boxed = forest.bounds(place).separation_squared(Box3::<R>::at(probe.point));
        greater(forest.patch(place).separation_squared(probe.point), boxed)
    }
}

#[cube]
impl<R: Real> Sieve<R> for Proximity<R> {
    #[host_inline]
    fn passes(probe: &Self, forest: &Forest<R>, slot: usize, limit: R) -> bool {
        !forest.sorted_triangle(slot).seen_from(probe.point).is_beyond(limit)
    }

    #[host_inline]
    fn score(probe: &Self, forest: &Forest<R>, slot: usize) -> R {
        square_to::<R>(forest, slot, probe.point)
    }
}

#[cube]
#[host_inline]
fn square_to<R: Real>(forest: &Forest<R>, slot: usize, point: V3<R>) -> R {
    let offset = forest.sorted_triangle(slot).closest(point).offset;
    offset.dot(offset)
}

/// Makes `best` the nearest triangle, scored by its squared distance, if that is better.
#[cube]
#[host_inline]
pub fn improve<R: Real>(best: &mut Best<R>, forest: &Forest<R>, tree: Tree, point: V3<R>) {
    let mut probe = Proximity::<R> { point };
    let mut walk = Walk::in_packets::<R>(forest, tree);
    sift_for_best::<R, Proximity<R>>(best, &mut walk, forest, tree, &mut probe, false);
}

arguments! {
    struct Search<R: Real> {
        order: In<i32>,
        forest: Forest<R>,
        queries: Sites<R>,
        maps: Maps,
        active: In<i32>,
        /// The layers of a brick.
        layers: usize,
        /// The square of the largest distance.
        limit: R,
        distance: Out<R>,
        face: Out<i32>,
        nearest: Out<R>,
        weights: Out<R>,
        hits: Out<i32>,
        #[cube(comptime)]
        bakes: bool,
        #[cube(comptime)]
        signed: bool,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes the results of its own queries. Bricks do not overlap, and the order is a
// permutation.
#[cube]
unsafe impl<R: Real> Item for Search<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, launched: usize) {
        let mut last =
            Answer::<R> { query: V3::<R>::zero(), clearance: zero::<R>(), hit: NO_INDEX.runtime() };
        if args.bakes {
            let (nx, ny, nz) = (args.queries.nx, args.queries.ny, args.queries.nz);
            let (brick, lane) = (launched / BRICK_UNITS, launched % BRICK_UNITS);
            let (across, up) = (nx.div_ceil(BRICK_COLUMNS), ny.div_ceil(BRICK_LINES));
            let x = brick % across * BRICK_COLUMNS + lane % BRICK_COLUMNS;
            let y = brick / across % up * BRICK_LINES + lane / BRICK_COLUMNS;
            let bottom = brick / across / up * args.layers;
            if x < nx && y < ny {
                for z in bottom..lesser(bottom + args.layers, nz) {
                    args.answer(row, (z * ny + y) * nx + x, &mut last);
                }
            }
        } else {
            let item = if args.order.is_present() {
                args.order.at(row, launched) as usize
            } else {
                launched
            };
            args.answer(row, item, &mut last);
        }
    }
}

/// A query's result, from which the item's next query of the same mesh starts.
#[derive(CubeType)]
struct Answer<R: Real> {
    query: V3<R>,
    /// The distance without its sign.
    clearance: R,
    hit: i32,
}

#[cube]
impl<R: Real> Search<R> {
    /// Writes a query's results, and makes it the `last`.
    #[host_inline]
    fn answer(&self, row: usize, item: usize, last: &mut Answer<R>) {
        let mut hit = NO_INDEX.runtime();
        if is_active(&self.active, row) {
            let (forest, query) = (&self.forest, self.queries.position(row, item));
            let mut distance = R::not_a_number();
            let mut face = NO_INDEX.runtime();
            let mut nearest = V3::<R>::splat(padding::<R>(self.zero_padding.runtime()));
            let mut weights = nearest;
            if forest.answers(&self.maps, row) && query.is_finite() {
                let tree = forest.tree(self.maps.of(row));
                let mut best = Best::<R>::up_to(self.limit);
                if last.hit >= 0 {
                    let slot = last.hit as usize / 2;
                    best.consider(forest, slot, square_to::<R>(forest, slot, query));
                }
                improve::<R>(&mut best, forest, tree, query);
                distance = R::infinite();
                if best.exists() {
                    let triangle = forest.triangle(best.slot);
                    let closest = triangle.settled(query);
                    distance = closest.offset.length();
                    face = best.number;
                    nearest = query.or(distance == zero::<R>(), triangle.point_at(closest.weights));
                    weights = closest.weights;
                }
                let mut inside = false;
                if self.signed.runtime() && distance != zero::<R>() {
                    // A closed mesh's winding number changes only at its faces. No face lies nearer to a query
                    // than its distance, so two queries are on the same side if those two balls overlap.
                    let gap = (query - last.query).length() * R::new(1.01f32);
                    let is_joined = last.clearance > gap * R::new(0.01f32)
                        && distance > gap * R::new(0.01f32)
                        && last.clearance + distance > gap;
                    inside = last.hit % 2 == 1;
                    if !(last.hit >= 0 && is_joined && forest.is_closed(tree)) {
                        inside = encloses::<R>(forest, tree, query, true);
                    }
                }
                last.query = query;
                last.clearance = distance;
                distance = select(inside, -distance, distance);
                hit = select(best.exists(), 2 * best.slot as i32 + inside as i32, hit);
            }
            let (line, column) = self.queries.place(item);
            self.distance.set_lane(row, line, column, distance);
            self.face.set(row, item, face);
            set_point::<R>(&self.nearest, row, item, nearest);
            set_point::<R>(&self.weights, row, item, weights);
        }
        self.hits.set(row, item, hit);
        last.hit = hit;
    }
}

arguments! {
    struct NearestAdjoint<R: Real> {
        forest: Forest<R>,
        /// The slots of a mesh.
        room: Divisor,
        queries: Sites<R>,
        hits: In<i32>,
        distance: In<R>,
        nearest: In<R>,
        weights: In<R>,
        to_vertices: Sum<R>,
        to_points: Out<R>,
        to_origin: Sum<R>,
        to_spacing: Sum<R>,
    }
}

// SAFETY: an item writes only at its own place, and adds the rest through sums. That of the vertices
// is a row sum only where each row has a mesh to itself.
#[cube]
unsafe impl<R: Real> Item for NearestAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let hit = args.hits.at(row, item);
        let mut by_query = V3::<R>::zero();
        if hit >= 0 {
            let slot = hit as usize / 2;
            let (triangle, (line, column)) = (args.forest.triangle(slot), args.queries.place(item));
            let by_distance = args.distance.lane(row, line, column);
            let (by_corners, pull) = triangle.closest_adjoint(
                triangle.settled(args.queries.position(row, item)),
                select(hit % 2 == 1, -by_distance, by_distance),
                point::<R>(&args.nearest, row, item),
                point::<R>(&args.weights, row, item),
            );
            let (mesh, _) = args.room.div_mod(slot);
            args.forest.face(slot).add_to::<R>(&args.to_vertices, mesh, by_corners);
            args.queries.add_to_grid(&args.to_origin, &args.to_spacing, row, item, pull);
            by_query = pull;
        }
        set_point::<R>(&args.to_points, row, item, by_query);
    }
}

//! The nearest body to each of some points. With signs, that is the one that a point is deepest in.

use super::viewpoints::Viewpoints;
use super::worlds::{Found, QueryInputs, SceneShape, Worlds, WorldsAdjoint};
use crate::hierarchy::{Best, Forest, Probe, Tree, Walk, advance};
use crate::mesh::Face;
use crate::prelude::*;
use crate::primitive::{Box3, HUGE};
use crate::{bvh, mesh};

#[derive(Serialize, Deserialize)]
pub struct Nearest {
    pub scene: SceneShape,
    pub signed: bool,
    pub max_distance: f64,
    pub zero_padding: bool,
}

slots!(NearestOutputs {
    /// `[B, Q]` each
    distance,
    body,
    part,
    /// `[B, Q, D]`
    nearest,
    /// `[B, Q, 4]`, for the backward pass. The slot is doubled, plus 1 if the distance is negative.
    hits,
});

impl Op for Nearest {
    const NAME: &'static str = "scene::nearest";
    type Inputs<T: Default> = QueryInputs<T>;
    type Outputs<T: Default> = NearestOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &QueryInputs<Buffer>,
        outputs: &NearestOutputs<Buffer>,
    ) {
        let (viewpoints, points) = Viewpoints::new::<R>(exec, self.scene, inputs);
        let kernel = Search {
            worlds: Worlds::new(self.scene, inputs),
            viewpoints,
            points: points.input(),
            limit: R::from_float(self.max_distance.min(HUGE.into())),
            distance: outputs.distance.output(),
            body: outputs.body.output(),
            part: outputs.part.output(),
            nearest: outputs.nearest.output().whole_items(),
            hits: outputs.hits.output().whole_items(),
            signed: self.signed,
            zero_padding: self.zero_padding,
        };
        exec.each(points.dim(0), points.dim(1), kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let Backward { inputs, outputs, from_outputs, to_inputs } = pass;
        let kernel = NearestAdjoint::<R> {
            worlds: WorldsAdjoint::new(self.scene, inputs, to_inputs),
            points: inputs.starts.input(),
            hits: outputs.hits.input().whole_items(),
            distance: from_outputs.distance.gradient(),
            nearest: from_outputs.nearest.gradient().whole_items(),
            to_points: to_inputs.starts.row_sum(true),
        };
        exec.each(inputs.starts.dim(0), inputs.starts.dim(1), kernel);
    }
}

/// Scores boxes by their distance from a point.
#[derive(CubeType)]
struct Proximity<R: Real> {
    point: V3<R>,
    /// The score of a box that holds the point.
    within: R,
}

#[cube]
impl<R: Real> Proximity<R> {
    #[host_inline]
    fn score(&self, bounds: Box3<R>) -> R {
        let squared = bounds.separation_squared(Box3::<R>::at(self.point));
        select(squared > zero::<R>(), R::root(squared), self.within)
    }
}

#[cube]
impl<R: Real> Probe<R> for Proximity<R> {
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        probe.score(forest.bounds(place))
    }
}

/// Whether a point is inside a shape. A point outside the shape's box never is, even where the
/// overlapping faces of an open mesh wind round it.
#[cube]
#[host_inline]
fn encloses<R: Real>(shapes: &Forest<R>, tree: Tree, point: V3<R>) -> bool {
    let mut inside = shapes.bounds(tree.base + 1).clamp(point).equals(point);
    if inside {
        inside = if comptime!(shapes.layout.has_heights()) {
            // A negative winding number counts only for a closed mesh, which is then inside out.
            // Open terrain gives one to the air in a valley.
            mesh::encloses::<R>(shapes, tree, point, shapes.is_closed(tree))
        } else {
            bvh::encloses::<R>(shapes, tree, point.plan())
        };
    }
    inside
}

/// A shape's nearest part, scored by its squared distance, which is at most `limit`.
#[cube]
#[host_inline]
fn nearest_part<R: Real>(shapes: &Forest<R>, tree: Tree, point: V3<R>, limit: R) -> Best<R> {
    if comptime!(shapes.layout.has_heights()) {
        let mut best = Best::<R>::up_to(limit);
        mesh::improve::<R>(&mut best, shapes, tree, point);
        best
    } else {
        bvh::nearest_slot::<R>(shapes, tree, point.plan(), limit)
    }
}

arguments! {
    struct Search<R: Real> {
        worlds: Worlds<R>,
        viewpoints: Viewpoints,
        points: In<R>,
        limit: R,
        distance: Out<R>,
        body: Out<i32>,
        part: Out<i32>,
        nearest: Out<R>,
        hits: Out<i32>,
        #[cube(comptime)]
        signed: bool,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

#[cube]
impl<R: Real> Search<R> {
    #[host_inline]
    fn search(&self, found: &mut Found<R>, point: V3<R>, world: usize, ignored: i32) {
        let (bodies, shapes) = (&self.worlds.bodies, &self.worlds.shapes);
        let (tree, signed) = (bodies.tree(world), self.signed.runtime());
        let mut probe =
            Proximity::<R> { point, within: select(signed, R::new(-HUGE), zero::<R>()) };
        let mut walk = Walk::new::<R>(bodies, tree);
        while advance::<R, Proximity<R>>(&mut walk, bodies, tree, &mut probe, found.body.score) {
            let (first, end) = walk.slots(tree);
            for slot in first..end {
                let bound = probe.score(bodies.body_bounds(slot));
                if bound <= found.body.score && bodies.label(slot).x != ignored {
                    let body = bodies.body(slot);
                    let (own, local) =
                        (shapes.tree(body.shape), body.inward(point - body.pose.position));
                    let inside = signed && encloses::<R>(shapes, own, local);
                    let reach = greater(found.body.score, zero::<R>()) / body.scale;
                    let limit = reach * reach * (one::<R>() + rounding::<R>());
                    let part =
                        nearest_part::<R>(shapes, own, local, select(inside, R::new(HUGE), limit));
                    let distance = R::root(part.score) * body.scale;
                    found.consider(bodies, slot, &part, select(inside, -distance, distance));
                }
            }
        }
    }
}

// SAFETY: an item writes the results of its own query.
#[cube]
unsafe impl<R: Real> Item for Search<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let (worlds, dimensions) = (&args.worlds, comptime!(args.worlds.bodies.layout.axes));
        let query = vector_at::<R>(&args.points, row, item, 0usize, dimensions);
        let (world, ignored) = args.viewpoints.of::<R>(&args.points, row, item);
        let mut found = Found::<R> { body: Best::<R>::up_to(args.limit), part: 0usize };
        let mut distance = R::not_a_number();
        if query.is_finite() && worlds.answers(world) {
            args.search(&mut found, query, world, ignored);
            distance = R::infinite();
        }
        let mut nearest = V3::<R>::splat(padding::<R>(args.zero_padding.runtime()));
        let mut part = NO_INDEX.runtime();
        let mut slot = NO_INDEX.runtime();
        let mut vertices = Face { a: part, b: part, c: part };
        if found.body.exists() {
            let (body, (face, triangle)) =
                (worlds.bodies.body(found.body.slot), worlds.corners(found.part));
            let closest = triangle.settled(body.inward(query - body.pose.position));
            let length = closest.offset.length() * body.scale;
            let inside = found.body.score < zero::<R>() && length > zero::<R>();
            let on_body = body.pose.position + body.outward(triangle.point_at(closest.weights));
            distance = select(inside, -length, length);
            nearest = query.or(length == zero::<R>(), on_body);
            part = worlds.part_number(body, found.part);
            slot = 2 * found.body.slot as i32 + inside as i32;
            vertices = face;
        }
        args.distance.set(row, item, distance);
        args.body.set(row, item, select(found.body.exists(), found.body.number, NO_INDEX));
        args.part.set(row, item, part);
        set_point::<R>(&args.nearest, row, item, nearest);
        args.hits.set_quad(row, item, Quad::<i32>::new(slot, vertices.a, vertices.b, vertices.c));
    }
}

arguments! {
    struct NearestAdjoint<R: Real> {
        worlds: WorldsAdjoint<R>,
        points: In<R>,
        hits: In<i32>,
        distance: In<R>,
        nearest: In<R>,
        to_points: Sum<R>,
    }
}

// SAFETY: an item writes only through sums, which are row sums only if each row has its own.
#[cube]
unsafe impl<R: Real> Item for NearestAdjoint<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let (hit, dimensions) =
            (args.hits.quad(row, item), comptime!(args.worlds.bodies.layout.axes));
        if hit.x >= 0 {
            let slot = hit.x as usize / 2;
            let body = args.worlds.bodies.body(slot);
            let (turn, triangle) = (body.pose.turn, args.worlds.triangle(body, hit));
            let query = vector_at::<R>(&args.points, row, item, 0usize, dimensions);
            let local = body.inward(query - body.pose.position);
            let closest = triangle.settled(local);
            // The world's results are `scale` times those in the shape's frame, so the gradients by these gain that factor.
            let by_length =
                args.distance.at(row, item) * select(hit.x % 2 == 1, -body.scale, body.scale);
            let by_foot = turn.undo(point::<R>(&args.nearest, row, item)) * body.scale;
            let (by_corners, by_local) =
                triangle.closest_adjoint(closest, by_length, by_foot, V3::<R>::zero());
            let (foot, per_scale) = (local + closest.offset, one::<R>() / body.scale);
            let force = turn.apply(by_foot - by_local) * per_scale;
            let torque = turn.apply(foot.cross(by_foot) - local.cross(by_local));
            let growth =
                by_length * closest.offset.length() + by_foot.dot(foot) - by_local.dot(local);
            args.worlds.add(
                slot,
                hit,
                by_corners,
                Wrench::<R> { force, torque },
                growth * per_scale,
            );
            let by_query = turn.apply(by_local) * per_scale;
            add_vector::<R>(&args.to_points, row, item, 0usize, by_query, dimensions);
        }
    }
}

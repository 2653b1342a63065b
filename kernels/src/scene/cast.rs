//! The first body on each of some rays.

use super::viewpoints::Viewpoints;
use super::worlds::{Found, QueryInputs, SceneShape, Worlds, WorldsAdjoint};
use crate::bvh::first_strike;
use crate::hierarchy::{Beam, Best, Walk, advance};
use crate::mesh::{Face, pierce};
use crate::prelude::*;
use crate::primitive::{Ray, Sight, Triangle};
use crate::sensor::{Aim, Rays, Shot, Sweep};

#[derive(Serialize, Deserialize)]
pub struct Cast {
    pub scene: SceneShape,
    pub sweep: Sweep,
    pub zero_padding: bool,
}

slots!(CastOutputs {
    /// `[B, Q, ..]` each, with the axes of a query's rays.
    distance,
    body,
    part,
    /// The same with a last axis of `D`.
    normal,
    /// `[B, rays, 4]`, for the backward pass.
    hits,
});

impl Op for Cast {
    const NAME: &'static str = "scene::cast";
    type Inputs<T: Default> = QueryInputs<T>;
    type Outputs<T: Default> = CastOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &QueryInputs<Buffer>,
        outputs: &CastOutputs<Buffer>,
    ) {
        let (viewpoints, starts) = Viewpoints::new::<R>(exec, self.scene, inputs);
        let kernel = Trace::<R> {
            worlds: Worlds::new(self.scene, inputs),
            viewpoints,
            rays: Rays::new(self.sweep, &starts, &inputs.aims),
            distance: outputs.distance.in_rows().output(),
            body: outputs.body.in_rows().output(),
            part: outputs.part.in_rows().output(),
            normal: outputs.normal.in_rows().output().whole_items(),
            hits: outputs.hits.output().whole_items(),
            zero_padding: self.zero_padding,
        };
        exec.each(starts.dim(0), starts.dim(1) * self.sweep.units(), kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let Backward { inputs, outputs, from_outputs, to_inputs } = pass;
        let rows = inputs.starts.dim(0);
        let kernel = CastAdjoint::<R> {
            worlds: WorldsAdjoint::new(self.scene, inputs, to_inputs),
            rays: Rays::new(self.sweep, &inputs.starts, &inputs.aims),
            hits: outputs.hits.input().whole_items(),
            distance: from_outputs.distance.in_rows().gradient(),
            normal: from_outputs.normal.in_rows().gradient().whole_items(),
            to_starts: to_inputs.starts.sum_for(rows),
            to_aims: self.sweep.aims(&to_inputs.aims).sum_for(rows),
        };
        exec.each(rows, inputs.starts.dim(1) * self.sweep.units(), kernel);
    }
}

arguments! {
    struct Trace<R: Real> {
        worlds: Worlds<R>,
        viewpoints: Viewpoints,
        rays: Rays<R>,
        distance: Out<R>,
        body: Out<i32>,
        part: Out<i32>,
        normal: Out<R>,
        hits: Out<i32>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes the results of at most one ray, which no other item has.
#[cube]
unsafe impl<R: Real> Item for Trace<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let shot = args.rays.shot(item);
        if shot.exists {
            args.trace(row, shot);
        }
    }
}

#[cube]
impl<R: Real> Trace<R> {
    /// The part of a ray from the near limit on, in the frame of a body's shape.
    #[host_inline]
    fn local_ray(&self, aim: Aim<R>, slot: usize) -> (V3<R>, V3<R>) {
        let body = self.worlds.bodies.body(slot);
        let offset = aim.pose.position - body.pose.position + aim.vector * self.rays.near;
        (body.inward(offset), body.pose.turn.undo(aim.vector))
    }

    /// Scores bodies by the length of the ray beyond the near limit.
    #[host_inline]
    fn search(&self, found: &mut Found<R>, aim: Aim<R>, world: usize, ignored: i32) {
        let (bodies, shapes) = (&self.worlds.bodies, &self.worlds.shapes);
        let (tree, is_solid) = (bodies.tree(world), comptime!(bodies.layout.has_heights()));
        let origin = aim.pose.position + aim.vector * self.rays.near;
        let mut probe = Beam::<R>::new(bodies, tree, origin, aim.vector.unit());
        let mut walk = Walk::new::<R>(bodies, tree);
        while advance::<R, Beam<R>>(&mut walk, bodies, tree, &mut probe, found.body.score) {
            let (first, end) = walk.slots(tree);
            for slot in first..end {
                let entry = probe.entry(bodies.body_bounds(slot), is_solid);
                if entry <= found.body.score && bodies.label(slot).x != ignored {
                    let (body, (start, along)) = (bodies.body(slot), self.local_ray(aim, slot));
                    let range = found.body.score / body.scale * (one::<R>() + rounding::<R>());
                    let own = shapes.tree(body.shape);
                    let part = if comptime!(bodies.layout.has_heights()) {
                        let mut best = Best::<R>::up_to(range);
                        pierce::<R>(
                            &mut best,
                            shapes,
                            own,
                            Sight::<R>::new(start, along),
                            false,
                            false,
                        );
                        best
                    } else {
                        let ray = Ray::<R> { origin: start.plan(), direction: along.plan().unit() };
                        first_strike::<R>(shapes, own, ray, range)
                    };
                    found.consider(bodies, slot, &part, part.score * body.scale);
                }
            }
        }
    }

    #[host_inline]
    fn trace(&self, row: usize, shot: Shot) {
        let (rays, worlds) = (&self.rays, &self.worlds);
        let aim = rays.aim(row, shot);
        let (world, ignored) = self.viewpoints.of::<R>(&rays.starts, row, shot.query);
        let body =
            Best::<R>::up_to((rays.far * (one::<R>() + rounding::<R>()) - rays.near) * aim.stretch);
        let mut found = Found::<R> { body, part: 0usize };
        let mut distance = R::not_a_number();
        if aim.is_proper && worlds.answers(world) {
            self.search(&mut found, aim, world, ignored);
            let reading = lesser(rays.near + found.body.score / aim.stretch, rays.far);
            distance = select(found.body.exists(), reading, rays.miss);
        }
        let mut normal = V3::<R>::splat(padding::<R>(self.zero_padding.runtime()));
        let mut part = NO_INDEX.runtime();
        let mut slot = NO_INDEX.runtime();
        let mut vertices = Face { a: part, b: part, c: part };
        if found.body.exists() {
            let (body, (face, triangle)) =
                (worlds.bodies.body(found.body.slot), worlds.corners(found.part));
            part = worlds.part_number(body, found.part);
            slot = found.body.slot as i32;
            vertices = face;
            let (facing, _) = triangle.flux().polar();
            normal = facing;
            if comptime!(rays.dimensions == 2) {
                let (start, along) = self.local_ray(aim, found.body.slot);
                let ray = Ray::<R> { origin: start.plan(), direction: along.plan().unit() };
                let (from, to) = (triangle.a.plan(), triangle.b.plan());
                let strike = ray.strike(from, to);
                normal = ray.normal(to - from, strike).lifted();
                slot = select(strike.glancing, NO_INDEX, slot);
            }
            normal = body.pose.turn.apply(normal);
        }
        let number = select(found.body.exists(), found.body.number, NO_INDEX);
        self.distance.set_lane(row, shot.line, shot.column, distance);
        self.body.set_lane(row, shot.line, shot.column, number);
        self.part.set_lane(row, shot.line, shot.column, part);
        set_point::<R>(&self.normal, row, shot.item, normal);
        self.hits.set_quad(
            row,
            shot.item,
            Quad::<i32>::new(slot, vertices.a, vertices.b, vertices.c),
        );
    }
}

arguments! {
    struct CastAdjoint<R: Real> {
        worlds: WorldsAdjoint<R>,
        rays: Rays<R>,
        hits: In<i32>,
        distance: In<R>,
        normal: In<R>,
        to_starts: Sum<R>,
        to_aims: Sum<R>,
    }
}

// SAFETY: an item writes only through sums, which are row sums only if each row has its own.
#[cube]
unsafe impl<R: Real> Item for CastAdjoint<R> {
    fn run(args: &Self, row: usize, launched: usize) {
        let shot = args.rays.shot(launched);
        if shot.exists && args.hits.quad(row, shot.item).x >= 0 {
            let (hit, aim) = (args.hits.quad(row, shot.item), args.rays.aim(row, shot));
            let body = args.worlds.bodies.body(hit.x as usize);
            let (turn, corners) = (body.pose.turn, args.worlds.triangle(body, hit));
            let (start, along) =
                (body.inward(aim.pose.position - body.pose.position), body.inward(aim.vector));
            let mut triangle = corners;
            let mut by_normal = turn.undo(point::<R>(&args.normal, row, shot.item));
            if comptime!(args.rays.dimensions == 2) {
                // The segment stands up as a wall, whose normal must face the ray.
                let height = (corners.b - corners.a).length();
                let upright = Triangle::<R> {
                    a: corners.a,
                    b: corners.b,
                    c: corners.c + V3::<R>::on_axis(2usize, height),
                };
                by_normal = by_normal * -sign::<R>(upright.flux().dot(along));
                triangle = upright;
            }
            let (normal, _) = triangle.flux().polar();
            let per_approach = reciprocal_or_zero::<R>(normal.dot(along));
            let reading = normal.dot(triangle.a - start) * per_approach;
            let spot = start + along * reading;
            // Only motion across the face changes where the ray meets it.
            let push = normal * (args.distance.lane(row, shot.line, shot.column) * per_approach);
            let shares = triangle.slopes().along(spot - triangle.a);
            let weights = shares + V3::<R>::on_axis(0usize, one::<R>());
            let by_flux = triangle.flux().polar_adjoint(by_normal);
            let by_corners = triangle.flux_adjoint(by_flux).sharing(push, weights);
            let force = turn.apply(push) * (one::<R>() / body.scale);
            let torque = turn.apply(spot.cross(push) + normal.cross(by_normal));
            let by_scale = push.dot(spot) / body.scale;
            args.worlds.add(
                hit.x as usize,
                hit,
                by_corners,
                Wrench::<R> { force, torque },
                by_scale,
            );
            let pull = force * -one::<R>();
            args.rays.add_to(&args.to_starts, &args.to_aims, row, shot, aim, reading, pull);
        }
    }
}

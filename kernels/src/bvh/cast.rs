//! Casts given rays, or fans of them from poses.

use super::strike::first_strike;
use crate::hierarchy::{Errands, Forest, ForestShape, coherent_order};
use crate::prelude::*;
use crate::primitive::{HUGE, Ray};

/// Sorted poses, alike in place and heading, go in bundles of this many. Neighbouring units take
/// the same beam of each pose in a bundle, so that they walk alike.
const BUNDLE: usize = 8;

#[derive(Serialize, Deserialize)]
pub struct Cast {
    pub forest: ForestShape,
    pub range: f64,
    pub zero_padding: bool,
}

slots!(CastInputs {
    labels,
    reals,
    /// Only gradients need them.
    vertices,
    /// `[B, Q, 2]` each, for given rays.
    origins,
    directions,
    /// `[B, Q, 3]` and `[K]`, for fans.
    poses,
    angles,
    /// `[B]`
    index,
});
slots!(CastOutputs {
    /// `[B, Q]`, or `[B, Q, K]` for fans.
    distance,
    segment,
    /// The same with a last axis of 2.
    normal,
    /// `[B, Q * K, 2]`, for the backward pass: the segment's vertices, or -1.
    hits,
});

arguments! {
    struct Rays<R: Real> {
        /// Origins, or poses.
        starts: In<R>,
        directions: In<R>,
        angles: In<R>,
        beams: Divisor,
    }
}

impl<R: Real> Rays<R> {
    /// The rays, their rows, and the number in each row.
    fn new(inputs: &CastInputs<Buffer>) -> (Self, usize, usize) {
        let starts = if inputs.poses.shape.is_empty() { &inputs.origins } else { &inputs.poses };
        let rays = Self {
            starts: starts.input().whole_items(),
            directions: inputs.directions.input().whole_items(),
            angles: inputs.angles.input(),
            beams: Divisor::new(inputs.angles.dim(0)),
        };
        (rays, starts.dim(0), starts.dim(1) * inputs.angles.dim(0))
    }
}

#[cube]
impl<R: Real> Rays<R> {
    /// The query that a ray belongs to, and its beam.
    #[host_inline]
    fn place(&self, item: usize) -> (usize, usize) {
        let (query, beam) = self.beams.div_mod(item);
        (
            select(self.angles.is_present(), query, item),
            select(self.angles.is_present(), beam, 0usize),
        )
    }

    /// A ray, and whether it is proper: finite, and with a direction.
    #[host_inline]
    fn ray(&self, row: usize, item: usize) -> (Ray<R>, bool) {
        let (query, beam) = self.place(item);
        let start = point::<R>(&self.starts, row, query);
        let angle = unwound::<R>(start.z) + unwound::<R>(self.angles.of(beam));
        let given = point::<R>(&self.directions, row, query).plan();
        let direction =
            if self.angles.is_present() { direction_of::<R>(angle) } else { given.unit() };
        let proper = start.is_finite()
            && is_finite::<R>(angle)
            && given.is_finite()
            && direction.dot(direction) > R::new(0.5f32);
        (Ray::<R> { origin: start.plan(), direction }, proper)
    }
}

/// Normals as `[B, rays, 2]`.
fn as_rays(normals: &Buffer) -> Buffer {
    normals.grouped(1, normals.shape.len().saturating_sub(1))
}

impl Op for Cast {
    const NAME: &'static str = "bvh::cast";
    type Inputs<T: Default> = CastInputs<T>;
    type Outputs<T: Default> = CastOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &CastInputs<Buffer>,
        outputs: &CastOutputs<Buffer>,
    ) {
        let (rays, rows, mut items) = Rays::<R>::new(inputs);
        let forest = Forest::new(&inputs.labels, &inputs.reals, self.forest);
        let maps = Maps::new(&inputs.index, self.forest.geometries);
        let (poses, beams) = (inputs.poses.dim(1), inputs.angles.dim(0));
        let order = coherent_order(exec, &forest, Errands::Fans(&inputs.poses, beams), &maps);
        if order.is_present() {
            items = poses.next_multiple_of(BUNDLE) * beams;
        }
        let kernel = Trace {
            order: order.input(),
            poses,
            beams,
            forest,
            rays,
            maps,
            range: R::from_float(self.range.min(HUGE.into())),
            distance: outputs.distance.output(),
            segment: outputs.segment.output(),
            normal: as_rays(&outputs.normal).output().whole_items(),
            hits: outputs.hits.output().whole_items(),
            zero_padding: self.zero_padding,
        };
        exec.each(rows, items, kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let Backward { inputs, outputs, from_outputs, to_inputs } = pass;
        let (rays, rows, items) = Rays::<R>::new(inputs);
        let disjoint = Maps::new(&inputs.index, self.forest.geometries).are_disjoint(rows);
        let kernel = CastAdjoint {
            rays,
            vertices: inputs.vertices.flattened().input().whole_items(),
            hits: outputs.hits.input().whole_items(),
            distance: from_outputs.distance.gradient(),
            normal: as_rays(&from_outputs.normal).gradient().whole_items(),
            to_vertices: to_inputs.vertices.flattened().row_sum(disjoint),
            to_origins: to_inputs.origins.output().whole_items(),
            to_directions: to_inputs.directions.output().whole_items(),
            to_poses: to_inputs.poses.row_sum(true),
            to_angles: to_inputs.angles.sum(),
        };
        exec.each(rows, items, kernel);
    }
}

arguments! {
    struct Trace<R: Real> {
        order: In<i32>,
        poses: usize,
        beams: usize,
        forest: Forest<R>,
        rays: Rays<R>,
        maps: Maps,
        range: R,
        distance: Out<R>,
        segment: Out<i32>,
        normal: Out<R>,
        hits: Out<i32>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes the results of at most one ray, and the order is a permutation of the
// poses.
#[cube]
unsafe impl<R: Real> Item for Trace<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, launched: usize) {
        let mut item = launched;
        let mut exists = true;
        if args.order.is_present() {
            let (bundle, beam) = args.rays.place(launched / BUNDLE);
            let place = bundle * BUNDLE + launched % BUNDLE;
            exists = place < args.poses;
            item = args.order.at(row, lesser(place, args.poses - 1)) as usize * args.beams + beam;
        }
        if exists {
            args.trace(row, item);
        }
    }
}

#[cube]
impl<R: Real> Trace<R> {
    #[host_inline]
    fn trace(&self, row: usize, item: usize) {
        let forest = &self.forest;
        let geometry = self.maps.of(row);
        let (ray, proper) = self.rays.ray(row, item);
        let mut distance = R::not_a_number();
        let mut normal = V2::<R>::splat(padding::<R>(self.zero_padding.runtime()));
        let mut segment = NO_INDEX.runtime();
        let mut first = NO_INDEX.runtime();
        let mut second = 0i32;
        if proper && self.maps.has(geometry) && forest.is_sound(forest.tree(geometry)) {
            let tree = forest.tree(geometry);
            let best = first_strike::<R>(forest, tree, ray, self.range);
            distance = R::infinite();
            if best.exists() {
                distance = best.score;
                segment = best.number - tree.start as i32;
                first = best.number;
                second = forest.slot(best.slot).second;
                if self.normal.is_present() {
                    let (a, b) = forest.segment(best.slot);
                    normal = ray.normal(b - a, ray.strike(a, b));
                }
            }
        }
        let (query, beam) = self.rays.place(item);
        self.distance.set_lane(row, query, beam, distance);
        self.segment.set_lane(row, query, beam, segment);
        set_point::<R>(&self.normal, row, item, normal.lifted());
        self.hits.set_quad(row, item, Quad::<i32>::new(first, second, 0i32, 0i32));
    }
}

arguments! {
    struct CastAdjoint<R: Real> {
        rays: Rays<R>,
        vertices: In<R>,
        hits: In<i32>,
        distance: In<R>,
        normal: In<R>,
        to_vertices: Sum<R>,
        to_origins: Out<R>,
        to_directions: Out<R>,
        to_poses: Sum<R>,
        to_angles: Sum<R>,
    }
}

// SAFETY: origins and directions have one item each, which writes them. The rest goes through sums,
// and that of the vertices is a row sum only where each row has a geometry to itself.
#[cube]
unsafe impl<R: Real> Item for CastAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let hit = args.hits.quad(row, item);
        let (query, beam) = args.rays.place(item);
        let nothing = V2::<R>::splat(zero::<R>());
        let mut by_origin = nothing;
        let mut by_given = nothing;
        if hit.x >= 0 {
            let (first, second) = (hit.x as usize, hit.y as usize);
            let a = point::<R>(&args.vertices, 0usize, first).plan();
            let b = point::<R>(&args.vertices, 0usize, second).plan();
            let (ray, _) = args.rays.ray(row, item);
            let strike = ray.strike(a, b);
            let normal = ray.normal(b - a, strike);

            // Only motion across the wall changes where the ray meets it.
            let moves = strike.distance > zero::<R>() && strike.distance < R::new(HUGE);
            let by_distance = args.distance.lane(row, query, beam)
                * reciprocal_or_zero::<R>(normal.dot(ray.direction));
            let by_wall = (normal * by_distance).or(moves, nothing);
            let by_normal = point::<R>(&args.normal, row, item).plan();
            let by_chord = nothing
                .or(strike.glancing, (b - a).unit_adjoint(by_normal.left() * -ray.facing(b - a)));
            let by_direction =
                nothing - by_wall * strike.distance - by_normal.or(strike.glancing, nothing);
            by_origin = nothing - by_wall;
            by_given =
                point::<R>(&args.rays.directions, row, query).plan().unit_adjoint(by_direction);

            add_point::<R>(
                &args.to_vertices,
                0usize,
                first,
                (by_wall * (one::<R>() - strike.t) - by_chord).lifted(),
                2usize,
            );
            add_point::<R>(
                &args.to_vertices,
                0usize,
                second,
                (by_wall * strike.t + by_chord).lifted(),
                2usize,
            );
            let by_angle = ray.direction.cross(by_direction);
            add_point::<R>(
                &args.to_poses,
                row,
                query,
                V3::<R> { x: by_origin.x, y: by_origin.y, z: by_angle },
                3usize,
            );
            args.to_angles.add(beam, 0usize, 0usize, by_angle);
        }
        set_point::<R>(&args.to_origins, row, query, by_origin.lifted());
        set_point::<R>(&args.to_directions, row, query, by_given.lifted());
    }
}

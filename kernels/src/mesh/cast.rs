//! The first triangle on each of some rays, or whether there is one.

use crate::hierarchy::{
    Beam, Best, Errands, Forest, ForestShape, Probe, Sieve, Tree, Walk, coherent_order,
    sift_for_best,
};
use crate::prelude::*;
use crate::primitive::{HUGE, Sight};

#[derive(Serialize, Deserialize)]
pub struct Cast {
    pub forest: ForestShape,
    pub range: f64,
    pub zero_padding: bool,
}

slots!(CastInputs {
    labels,
    reals,
    /// Unread: gradients go to them.
    vertices,
    /// `[B, Q, 3]` each
    origins,
    directions,
    /// `[B]`
    index,
});
slots!(CastOutputs {
    /// `[B, Q]` each
    distance,
    face,
    /// `[B, Q, 3]` each
    weights,
    normal,
    /// `[B, Q]`, for the backward pass: the slot, or -1.
    hits,
    /// `[B, Q]`. It is asked for alone, and lets a walk end at any hit.
    blocked,
});

arguments! {
    struct Rays<R: Real> {
        forest: Forest<R>,
        origins: In<R>,
        directions: In<R>,
    }
}

impl<R: Real> Rays<R> {
    fn new(op: &Cast, inputs: &CastInputs<Buffer>) -> Self {
        Self {
            forest: Forest::new(&inputs.labels, &inputs.reals, op.forest),
            origins: inputs.origins.input().whole_items(),
            directions: inputs.directions.input().whole_items(),
        }
    }
}

#[cube]
impl<R: Real> Rays<R> {
    #[host_inline]
    fn sight(&self, row: usize, item: usize) -> Sight<R> {
        Sight::<R>::new(
            point::<R>(&self.origins, row, item),
            point::<R>(&self.directions, row, item),
        )
    }
}

impl Op for Cast {
    const NAME: &'static str = "mesh::cast";
    type Inputs<T: Default> = CastInputs<T>;
    type Outputs<T: Default> = CastOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &CastInputs<Buffer>,
        outputs: &CastOutputs<Buffer>,
    ) {
        let (rays, maps) =
            (Rays::<R>::new(self, inputs), Maps::new(&inputs.index, self.forest.geometries));
        let errands = Errands::Rays(&inputs.origins, &inputs.directions);
        let kernel = Trace {
            order: coherent_order(exec, &rays.forest, errands, &maps).input(),
            rays,
            maps,
            range: R::from_float(self.range.min(HUGE.into())),
            distance: outputs.distance.output(),
            face: outputs.face.output(),
            weights: outputs.weights.output().whole_items(),
            normal: outputs.normal.output().whole_items(),
            hits: outputs.hits.output(),
            blocked: outputs.blocked.output(),
            tests_slabs: exec.gpu.is_some(),
            stops_at_any: outputs.blocked.is_present(),
            zero_padding: self.zero_padding,
        };
        exec.each(inputs.origins.dim(0), inputs.origins.dim(1), kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let Backward { inputs, outputs, from_outputs, to_inputs } = pass;
        let (rows, items) = (inputs.origins.dim(0), inputs.origins.dim(1));
        let disjoint = Maps::new(&inputs.index, self.forest.geometries).are_disjoint(rows);
        let kernel = CastAdjoint {
            rays: Rays::<R>::new(self, inputs),
            room: Divisor::new(self.forest.longest),
            hits: outputs.hits.input(),
            distance: from_outputs.distance.gradient(),
            weights: from_outputs.weights.gradient().whole_items(),
            normal: from_outputs.normal.gradient().whole_items(),
            to_vertices: to_inputs.vertices.row_sum(disjoint),
            to_origins: to_inputs.origins.output().whole_items(),
            to_directions: to_inputs.directions.output().whole_items(),
        };
        exec.each(rows, items, kernel);
    }
}

/// Looks for a triangle that a ray meets before the `best`: the first, or else any. Testing the nodes' slabs
/// as well as their boxes pays only where a plane waits for the slowest of its scattered rays.
#[cube]
#[host_inline]
pub fn pierce<R: Real>(
    best: &mut Best<R>,
    forest: &Forest<R>,
    tree: Tree,
    sight: Sight<R>,
    #[comptime] tests_slabs: bool,
    #[comptime] stops_at_any: bool,
) {
    let beam = Beam::<R>::new(forest, tree, sight.origin, sight.direction);
    let mut probe = Needle::<R> { beam, sight, tests_slabs };
    let mut walk = Walk::new::<R>(forest, tree);
    sift_for_best::<R, Needle<R>>(best, &mut walk, forest, tree, &mut probe, stops_at_any);
}

/// A ray in two forms: a beam to test boxes, and a sight to test triangles.
#[derive(CubeType)]
struct Needle<R: Real> {
    beam: Beam<R>,
    sight: Sight<R>,
    #[cube(comptime)]
    tests_slabs: bool,
}

#[cube]
impl<R: Real> Probe<R> for Needle<R> {
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        let (entry, exit) = probe.beam.span(forest.bounds(place), true);
        let mut meets = entry <= exit;
        if comptime!(probe.tests_slabs) {
            meets &= !forest.clears_slab(place, probe.sight, entry, exit, probe.beam.slack);
        }
        select(meets, entry, R::new(HUGE))
    }
}

#[cube]
impl<R: Real> Sieve<R> for Needle<R> {
    #[host_inline]
    fn passes(probe: &Self, forest: &Forest<R>, slot: usize, _limit: R) -> bool {
        probe.sight.may_pierce(forest.sorted_triangle(slot), probe.beam.slack)
    }

    #[host_inline]
    fn score(probe: &Self, forest: &Forest<R>, slot: usize) -> R {
        probe.sight.pierce(forest.sorted_triangle(slot)).distance
    }
}

arguments! {
    struct Trace<R: Real> {
        order: In<i32>,
        rays: Rays<R>,
        maps: Maps,
        range: R,
        distance: Out<R>,
        face: Out<i32>,
        weights: Out<R>,
        normal: Out<R>,
        hits: Out<i32>,
        blocked: Out<i32>,
        #[cube(comptime)]
        tests_slabs: bool,
        #[cube(comptime)]
        stops_at_any: bool,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes the results of one ray, and the order is a permutation of them.
#[cube]
unsafe impl<R: Real> Item for Trace<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, launched: usize) {
        let item =
            if args.order.is_present() { args.order.at(row, launched) as usize } else { launched };
        let (forest, sight) = (&args.rays.forest, args.rays.sight(row, item));
        let mut best = Best::<R>::up_to(args.range);
        let mut distance = R::not_a_number();
        if forest.answers(&args.maps, row) && sight.is_proper() {
            let tree = forest.tree(args.maps.of(row));
            pierce::<R>(&mut best, forest, tree, sight, args.tests_slabs, args.stops_at_any);
            distance = select(best.exists(), best.score, R::infinite());
        }
        let mut weights = V3::<R>::splat(padding::<R>(args.zero_padding.runtime()));
        let mut normal = weights;
        if best.exists() {
            let triangle = forest.triangle(best.slot);
            let (direction, _) = triangle.flux().polar();
            weights = forest.piercing(best.slot, sight).weights;
            normal = direction;
        }
        args.distance.set(row, item, distance);
        args.face.set(row, item, select(best.exists(), best.number, NO_INDEX));
        set_point::<R>(&args.weights, row, item, weights);
        set_point::<R>(&args.normal, row, item, normal);
        args.hits.set(row, item, select(best.exists(), best.slot as i32, NO_INDEX));
        args.blocked.set(row, item, best.exists() as i32);
    }
}

arguments! {
    struct CastAdjoint<R: Real> {
        rays: Rays<R>,
        /// The slots of a mesh.
        room: Divisor,
        hits: In<i32>,
        distance: In<R>,
        weights: In<R>,
        normal: In<R>,
        to_vertices: Sum<R>,
        to_origins: Out<R>,
        to_directions: Out<R>,
    }
}

// SAFETY: an item writes only at its own place, and adds to the vertices through a sum. That is a row
// sum only where each row has a mesh to itself.
#[cube]
unsafe impl<R: Real> Item for CastAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let hit = args.hits.at(row, item);
        let mut by_origin = V3::<R>::zero();
        let mut by_direction = V3::<R>::zero();
        if hit >= 0 {
            let (forest, sight) = (&args.rays.forest, args.rays.sight(row, item));
            let triangle = forest.triangle(hit as usize);
            let piercing = forest.piercing(hit as usize, sight);
            if piercing.distance < R::new(HUGE) {
                let by_weights = point::<R>(&args.weights, row, item);
                by_origin = sight.pierce_adjoint(triangle, args.distance.at(row, item), by_weights);
                let given = point::<R>(&args.rays.directions, row, item);
                by_direction = given.polar_adjoint(by_origin * piercing.distance);
            }
            let by_flux = triangle.flux().polar_adjoint(point::<R>(&args.normal, row, item));
            let by_corners =
                triangle.flux_adjoint(by_flux).sharing(by_origin * -one::<R>(), piercing.weights);
            let (mesh, _) = args.room.div_mod(hit as usize);
            forest.face(hit as usize).add_to::<R>(&args.to_vertices, mesh, by_corners);
        }
        set_point::<R>(&args.to_origins, row, item, by_origin);
        set_point::<R>(&args.to_directions, row, item, by_direction);
    }
}

//! The gradients of a distance and of a nearest point, for the segment that the walk found.

use super::nearest::Nearest;
use crate::grid::Sites;
use crate::prelude::*;
use crate::primitive::{foot, lies_on, swept_foot};

pub fn backward<R: Real>(op: &Nearest, exec: &Exec, pass: &Backward<Nearest>) {
    let Backward { inputs, outputs, from_outputs, to_inputs } = pass;
    let queries = Sites::<R>::new(&inputs.points, op.grids, &inputs.origin, &inputs.spacing);
    let (rows, items) = (queries.rows, queries.count());
    let disjoint = Maps::new(&inputs.index, op.forest.geometries).are_disjoint(rows);
    let kernel = NearestAdjoint {
        queries,
        vertices: inputs.vertices.flattened().input().whole_items(),
        widths: inputs.widths.input(),
        row_vertices: inputs.widths.dim(1),
        hits: outputs.hits.input().whole_items(),
        distance: from_outputs.distance.in_rows().gradient(),
        nearest: from_outputs.nearest.gradient().whole_items(),
        to_vertices: to_inputs.vertices.flattened().row_sum(disjoint),
        to_widths: to_inputs.widths.row_sum(disjoint),
        to_points: to_inputs.points.output().whole_items(),
        to_origin: to_inputs.origin.flattened().sum(),
        to_spacing: to_inputs.spacing.flattened().sum(),
    };
    exec.each(rows, items, kernel);
}

arguments! {
    struct NearestAdjoint<R: Real> {
        queries: Sites<R>,
        vertices: In<R>,
        widths: In<R>,
        row_vertices: usize,
        hits: In<i32>,
        distance: In<R>,
        nearest: In<R>,
        to_vertices: Sum<R>,
        to_widths: Sum<R>,
        to_points: Out<R>,
        to_origin: Sum<R>,
        to_spacing: Sum<R>,
    }
}

// SAFETY: an item writes only at its own place, and adds the rest through sums. Those are row sums
// only where each row has a map to itself.
#[cube]
unsafe impl<R: Real> Item for NearestAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let hit = args.hits.quad(row, item);
        let mut by_query = V2::<R>::splat(zero::<R>());
        if hit.x >= 0 {
            let (first, second) = (hit.x as usize, (hit.y / 2) as usize);
            let (a, b) = (
                point::<R>(&args.vertices, 0usize, first).plan(),
                point::<R>(&args.vertices, 0usize, second).plan(),
            );
            let query = args.queries.position(row, item).plan();
            let (line, column) = args.queries.place(item);
            let by_distance = args.distance.lane(row, line, column)
                * select(hit.y % 2 == 1, -one::<R>(), one::<R>());

            let is_on = lies_on::<R>(a, b, query);
            let mut closest = foot::<R>(a, b, query).settled(is_on);
            let mut away = closest.away(b - a);
            if args.widths.is_present() {
                let (at_a, at_b) =
                    (first - row * args.row_vertices, second - row * args.row_vertices);
                let half = R::new(0.5f32);
                let growth = (args.widths.at(row, at_b) - args.widths.at(row, at_a)) * half;
                let centre = swept_foot::<R>(a, b, growth, query);
                closest = centre.settled(is_on && centre.is_interior());
                away = closest.offset.unit() * -one::<R>();
                args.to_widths.add(
                    row,
                    at_a,
                    0usize,
                    by_distance * (closest.t - one::<R>()) * half,
                );
                args.to_widths.add(row, at_b, 0usize, -by_distance * closest.t * half);
            }
            let by_nearest = point::<R>(&args.nearest, row, item).plan();
            let pull = closest.adjoint(b - a, away * by_distance, by_nearest, zero::<R>());
            pull.add_to(&args.to_vertices, 0usize, first, second);
            by_query = pull.query;
            args.queries.add_to_grid(
                &args.to_origin,
                &args.to_spacing,
                row,
                item,
                by_query.lifted(),
            );
        }
        set_point::<R>(&args.to_points, row, item, by_query.lifted());
    }
}

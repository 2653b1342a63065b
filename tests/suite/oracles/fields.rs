use burn::prelude::*;
use burn_geometry::Padding;
use burn_geometry::sdf::{self, LevelSetOptions, Obstacles, RayOptions, SdfGrid, TransformOptions};

use super::{Case, Replay};
use crate::support::solid::Solid;
use crate::support::{floats, gradient, largest, read};

pub fn replay_of(op: &str) -> Option<Replay> {
    Some(match op {
        "surface" => surface,
        "contours" => contours,
        "grid_rays" => |case| match case.input("mask").shape.len() {
            2 => grid_rays::<4>(case),
            _ => grid_rays::<5>(case),
        },
        "nearest_feature" => |case| match case.input("mask").shape.len() {
            2 => nearest_feature::<4>(case),
            _ => nearest_feature::<5>(case),
        },
        _ => return None,
    })
}

fn grid<const RANK: usize>(case: &Case) -> (SdfGrid, LevelSetOptions) {
    let [origin, spacing] =
        ["origin", "spacing"].map(|name| floats(&case.numbers(name), [1, RANK - 2]));
    let options =
        LevelSetOptions::default().with_level(case.number("level")).with_padding(Padding::Zero);
    (SdfGrid::new(case.input("grid").floats::<RANK>().require_grad(), origin, spacing), options)
}

/// Each expected vertex must have one of its own among the first `count`.
fn check_vertices<const RANK: usize>(
    case: &Case,
    grid: &SdfGrid,
    vertices: Tensor<3>,
    count: usize,
) {
    let (expected, all) = (&case.expected("vertices").values, read(&vertices));
    let mut left: Vec<&[f64]> = all.chunks(RANK - 2).take(count).collect();
    assert_eq!(left.len(), expected.len() / (RANK - 2), "{}: the number of vertices", case.name);
    for wanted in expected.chunks(RANK - 2) {
        let is_it = |vertex: &&[f64]| {
            vertex.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= 1e-5 * largest(expected))
        };
        let place = left.iter().position(is_it);
        left.swap_remove(
            place.unwrap_or_else(|| panic!("{}: no vertex is at {wanted:?}", case.name)),
        );
    }
    if case.expects("grad_grid") {
        let by_grid = gradient(vertices.square().sum() / 2.0, &grid.values::<RANK>());
        case.check("grad_grid", &by_grid, 1e-3 * largest(&case.expected("grad_grid").values));
    }
}

fn check_measure(case: &Case, name: &str, actual: f64, share: f64) {
    if case.expects(name) {
        case.check(name, &[actual], share * largest(&case.expected(name).values));
    }
}

fn surface(case: &Case) {
    let ((grid, options), nodes) = (grid::<5>(case), case.input("grid").values.len());
    let meshes = sdf::surface(&grid, [3 * nodes, 5 * nodes], &options).meshes;
    let solid = Solid::of(&meshes, 0);
    check_vertices::<5>(case, &grid, meshes.vertices(), solid.vertices.len());
    solid.assert_closed();
    assert!(solid.faces.is_empty() || solid.volume() > 0.0, "{}: it faces inwards", case.name);
    check_measure(case, "area", solid.area(), 0.01);
    check_measure(case, "volume", solid.volume(), 0.01);
    check_measure(case, "euler", solid.vertices.len() as f64 - solid.faces.len() as f64 / 2.0, 0.0);
}

fn contours(case: &Case) {
    let (grid, options) = grid::<4>(case);
    let found = sdf::contours(&grid, 2 * case.input("grid").values.len(), &options);
    let (vertices, count) = (found.geometries.vertices::<3>(), read(&found.counts)[0] as usize);
    check_vertices::<4>(case, &grid, vertices.clone(), count);
    let (places, mut next) = (read(&vertices), read(&found.geometries.successors().unwrap()));
    let at = |vertex: usize| [places[2 * vertex], places[2 * vertex + 1]];
    let segments: Vec<_> =
        (0..count).map(|vertex| (at(vertex), at(next[vertex] as usize))).collect();
    next[..count].sort_by(f64::total_cmp);
    assert!(
        (0..count).all(|vertex| next[vertex] == vertex as f64),
        "{}: it is not closed",
        case.name
    );
    let area: f64 = segments.iter().map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum();
    assert!(count == 0 || area > 0.0, "{}: the inside is on the right", case.name);
    check_measure(
        case,
        "length",
        segments.iter().map(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1])).sum(),
        1e-5,
    );
}

fn nearest_feature<const RANK: usize>(case: &Case) {
    let (mask, steps, expected) =
        (case.input("mask"), case.numbers("spacing"), &case.expected("distance").values);
    let (spacing, options) =
        (floats(&steps, [1, RANK - 2]), TransformOptions::default().with_signed(false));
    let found = sdf::distance_transform_with_nearest(
        mask.ints::<RANK>(),
        spacing.zeros_like(),
        spacing,
        &options,
    );
    let tolerance = |node: usize| Some(1e-5 * expected[node]);
    case.compare("distance", &read(&found.grid.values::<RANK>()), expected, tolerance);
    let to_nearest = |(mut node, nearest): (usize, f64)| {
        let (mut nearest, mut square) = (nearest as usize, 0.0);
        assert_eq!(mask.values[nearest], 1.0, "{}: node {nearest} is not set", case.name);
        for (size, step) in mask.shape.iter().rev().zip(&steps) {
            square += ((node % size).abs_diff(nearest % size) as f64 * step).powi(2);
            (node, nearest) = (node / size, nearest / size);
        }
        f64::sqrt(square)
    };
    let distances: Vec<f64> =
        read(&found.indices).into_iter().enumerate().map(to_nearest).collect();
    case.compare("the distance to the nearest", &distances, expected, tolerance);
}

fn grid_rays<const RANK: usize>(case: &Case) {
    let [origin, spacing] =
        ["origin", "spacing"].map(|name| floats(&case.numbers(name), [1, RANK - 2]));
    let walls = Obstacles::from_mask(case.input("mask").ints::<RANK>(), origin, spacing);
    let [origins, directions] =
        ["origins", "directions"].map(|name| case.input(name).floats::<3>());
    let options = RayOptions::default().with_range(case.number("max_distance"));
    let lengths = read(&sdf::ray_cast(walls, origins, directions, &options));
    case.check_untied("distance", &lengths, 1e-5 * largest(&case.input("origins").values));
}

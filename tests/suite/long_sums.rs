//! Millions of terms that meet in one element of a gradient do not drift.

use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};
use burn_geometry::curve::{self, Curves, ReferencePaths};
use burn_geometry::ndimage::{self, SplineOptions, Zoom};
use burn_geometry::{sdf, with_deterministic_gradients};

use crate::sdf::unit_grid;
use crate::support::*;

/// Checks the mean gradient by `input` of the `count` results of `op`.
#[track_caller]
fn assert_mean<const D: usize, const R: usize>(
    input: Tensor<D>,
    expected: &[f64],
    op: impl FnOnce(Tensor<D>) -> Tensor<R>,
) {
    let input = input.require_grad();
    let results = with_deterministic_gradients(|| op(input.clone()));
    assert_close(&gradient(results.mean(), &input), expected, 1e-4);
}

fn copies(point: [f64; 2], count: usize) -> Tensor<3> {
    row(&[point]).expand([1, count, 2])
}

fn segment() -> Tensor<3> {
    row(&[[0.0, 0.0], [1.0, 0.0]])
}

fn wall(vertices: Tensor<3>) -> SegmentBvh {
    SegmentBvh::new(&Geometries::new(vertices, Kind::Line))
}

/// Plain f32 sums of so many terms are off by a hundredth.
const MANY: usize = 1 << 20;

#[test]
fn ten_million_queries_beside_one_segment() {
    assert_mean(segment(), &[0.0, -0.7, 0.0, -0.3], |vertices| {
        bvh::nearest(&wall(vertices), copies([0.3, 1.0], 10_000_000), &Default::default()).distances
    });
}

#[test]
fn rays_and_projections() {
    let origins = || copies([0.3, 1.0], MANY);
    assert_mean(segment(), &[0.0, -0.7, 0.0, -0.3], |vertices| {
        let down = copies([0.0, -1.0], MANY);
        bvh::ray_cast(&wall(vertices), origins(), down, &Default::default()).distances
    });
    assert_mean(segment(), &[0.0, -0.7, 0.0, -0.3], |points| {
        let path = ReferencePaths::new(&Curves::open(points));
        curve::project(&path, origins(), &Default::default()).offsets
    });
}

#[test]
fn samples_of_a_curve() {
    assert_mean(segment(), &[0.25; 4], |points| {
        curve::arc_resample(&Curves::open(points), MANY, &Default::default()).points
    });
    assert_mean(segment(), &[0.5, 0.35, 0.0, 0.15], |points| {
        let places = floats(&[0.3], [1, 1]).expand([1, MANY]);
        curve::interpolate(&Curves::open(points), places, &Default::default()).points
    });
}

#[test]
fn samples_of_grids_and_images() {
    let (image, weights) = (|| floats(&[0.0; 4], [1, 1, 2, 2]), [0.49, 0.21, 0.21, 0.09]);
    let linear = SplineOptions::default().with_order(1);
    assert_mean(image(), &weights, |values| {
        sdf::sample(&unit_grid(values), copies([0.3; 2], MANY), &Default::default())
    });
    assert_mean(image(), &weights, |image| {
        ndimage::map_coordinates(image, copies([0.3; 2], MANY).transpose(), &linear)
    });
    assert_mean(image(), &[0.25; 4], |image| ndimage::zoom(image, Zoom::to([2, MANY]), &linear));
    assert_mean(image(), &[0.25; 4], |image| ndimage::zoom(image, Zoom::to([MANY, 2]), &linear));
}

#[test]
fn small_terms_beside_a_large_one() {
    let values = floats(&[0.0], [1, 1, 1, 1]).require_grad();
    let sampled = with_deterministic_gradients(|| {
        sdf::sample(&unit_grid(values.clone()), copies([0.0; 2], MANY), &Default::default())
    });
    let mut weights = vec![7e-10; MANY];
    weights[0] = 1.0;
    let total = gradient((sampled * floats(&weights, [1, MANY, 1])).sum(), &values);
    assert_close(&total, &[weights.iter().sum()], 1e-5);
}

/// The manual's bound holds for float atomics, and the errors that it quotes are printed.
#[test]
fn a_sum_in_any_order_is_within_a_rounding_for_each_term() {
    for count in [1_000, 100_000, 10_000_000] {
        let vertices = segment().require_grad();
        let found =
            bvh::nearest(&wall(vertices.clone()), copies([0.3, 1.0], count), &Default::default());
        let gradient = gradient(found.distances.mean(), &vertices);
        println!("{count} terms: {} and {}", gradient[1], gradient[3]);
        let bound = count as f64 * f64::from(f32::EPSILON) / 2.0;
        assert_close(&[gradient[1] / -0.7, gradient[3] / -0.3], &[1.0; 2], bound);
    }
}

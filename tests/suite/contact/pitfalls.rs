//! The pairs that other libraries have got wrong.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use burn::prelude::*;
use burn_geometry::contact::{self, Colliders, IouOptions};

use super::boxes;
use crate::support::*;

fn one(numbers: &[f64]) -> Colliders {
    boxes(floats(numbers, [1, 1, numbers.len()]))
}

fn upright(centre: [f64; 3], sizes: [f64; 3], yaw: f64) -> Vec<f64> {
    [&centre[..], &sizes, &[0.0, 0.0, (yaw / 2.0).sin(), (yaw / 2.0).cos()]].concat()
}

#[track_caller]
fn assert_iou(left: &[f64], right: &[f64], expected: f64, tolerance: f64) {
    for (left, right) in [(left, right), (right, left)] {
        let iou = contact::iou(&one(left), &one(right), &Default::default()).iou;
        assert_values(&iou, &[expected], tolerance);
        assert!(read(&iou)[0] <= 1.0);
    }
}

#[test]
fn equal_and_nearly_equal_rectangles_overlap_wholly() {
    let own = [700.0, 300.0, 90.0, 20.0, 0.7];
    assert_iou(&own, &own, 1.0, 1e-6);
    assert_iou(&own, &[700.0, 300.0, 90.0, 20.0, 0.7 + PI], 1.0, 2e-6);
    assert_iou(&own, &[700.0, 300.0, 20.0, 90.0, 0.7 + FRAC_PI_2], 1.0, 2e-6);
    assert_iou(&own, &[700.0, 300.0, 90.0001, 20.0, 0.700_001], 0.999_997, 2e-6);
}

#[test]
fn nearly_parallel_rectangles_that_are_apart_share_nothing() {
    let (left, right) = ([900.0, 700.0, 10.0, 40.0, 1.0], [908.0, 712.0, 9.0, 36.0, 1.02]);
    assert_iou(&left, &right, 0.0, 0.0);
    assert_values(
        &contact::separation(&one(&left), &one(&right), &Default::default()).distances,
        &[4.560_994],
        2e-5,
    );
}

#[test]
fn rectangles_may_cross_at_their_centres() {
    assert_iou(&[0.0, 0.0, 6.0, 2.0, 0.3], &[0.0, 0.0, 6.0, 2.0, 0.3 + FRAC_PI_2], 0.2, 1e-6);
    assert_iou(&[0.0, 0.0, 2.0, 2.0, 0.0], &[0.0, 0.0, 2.0, 2.0, FRAC_PI_4], 0.5f64.sqrt(), 1e-6);
}

#[test]
fn boxes_may_have_coplanar_faces_or_no_size() {
    let [left, right] =
        [[0.0; 3], [1.0, 0.5, 0.0]].map(|centre| upright(centre, [4.0, 2.0, 2.0], 0.0));
    assert_iou(&left, &right, 9.0 / 23.0, 1e-6);
    let overlap = contact::iou(&one(&left), &one(&right), &IouOptions::default().with_sizes(true));
    assert_values(&overlap.sizes.unwrap(), &[9.0], 1e-5);
    assert_iou(&left, &upright([0.0; 3], [0.0; 3], 0.0), 0.0, 0.0);
}

#[test]
fn boxes_keep_their_digits_far_from_the_origin() {
    let at = |height| upright([30_000.0, -50_000.0, height], [2.0, 1.0, 1.0], 0.5);
    assert_iou(&at(100.0), &at(100.0), 1.0, 1e-6);
    assert_iou(&at(100.0), &at(100.25), 0.6, 1e-6);
}

#[test]
fn touching_boxes_have_the_normal_of_their_faces() {
    let at = |height| one(&upright([0.0, 0.0, height], [2.0, 4.0, 3.0], 0.0));
    for (height, distance, normal) in
        [(3.0, 0.0, [0.0, 0.0, 1.0]), (2.75, -0.25, [0.0, 0.0, 1.0]), (0.0, -2.0, [1.0, 0.0, 0.0])]
    {
        let found = contact::separation(&at(0.0), &at(height), &Default::default());
        assert_values(&found.distances, &[distance], 1e-6);
        assert_values(&found.normals.unwrap(), &normal, 1e-6);
        if height > 0.0 {
            assert_values(&found.left_points.unwrap(), &[0.0, 0.0, 1.5], 1e-6);
        }
    }
    let pair = [one(&[0.0, 0.0, 2.0, 2.0, 0.0]), one(&[-5.0, 0.0, 2.0, 6.0, 0.0])];
    for first in [0, 1] {
        assert_values(
            &contact::separation(&pair[first], &pair[1 - first], &Default::default()).distances,
            &[3.0],
            1e-6,
        );
    }
}

#[test]
fn the_gradient_parts_equal_boxes_and_leaves_their_overlap_at_its_best() {
    for numbers in [vec![1.0, 2.0, 4.0, 2.0, 0.3], upright([1.0, 2.0, 3.0], [4.0, 2.0, 3.0], 0.3)] {
        let own: Tensor<3> = floats(&numbers, [1, 1, numbers.len()]).require_grad();
        let found = contact::separation(&one(&numbers), &boxes(own.clone()), &Default::default());
        let mut moved = numbers.clone();
        for (place, slope) in moved.iter_mut().zip(gradient(found.distances.sum(), &own)).take(2) {
            *place += 2.0 * slope;
        }
        assert_values(
            &contact::separation(&one(&numbers), &one(&moved), &Default::default()).distances,
            &[0.0],
            1e-5,
        );
        let iou = contact::iou(&one(&numbers), &boxes(own.clone()), &Default::default()).iou;
        assert_close(&gradient(iou.sum(), &own), &vec![0.0; numbers.len()], 1e-5);
    }
}

#[test]
fn a_vertex_that_is_repeated_but_for_rounding_changes_no_gradient() {
    let mut corners = vec![[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [0.0, -1.0]];
    let own = floats(&[0.8, 0.3, 1.5, 1.0, 0.2], [1, 1, 5]).require_grad();
    let slopes = |corners: &[[f64; 2]]| {
        let polygon = Colliders::polygons(row(corners).unsqueeze());
        gradient(contact::iou(&polygon, &boxes(own.clone()), &Default::default()).iou.sum(), &own)
    };
    let expected = slopes(&corners);
    corners.push([1.0, 1.7e-7]);
    assert_close(&slopes(&corners), &expected, 1e-5);
}

#[test]
fn a_small_collider_keeps_its_digits_on_a_vast_floor() {
    let floor = one(&upright([-499.96, 0.0, -0.5], [1000.0, 1000.0, 1.0], 0.0));
    let centre = floats(&[0.0, 0.0, 0.101], [1, 1, 3]).require_grad();
    let ball = Colliders::spheres(centre.clone(), floats(&[0.1], [1, 1]));
    let normals = contact::separation(&floor, &ball, &Default::default()).normals.unwrap();
    assert_close(&gradient(normals.sum(), &centre), &[0.0; 3], 1e-6);
    let sunk = one(&upright([-400.0, 3.0, 0.0], [0.1; 3], 0.4));
    for (left, right) in [(&floor, &sunk), (&sunk, &floor)] {
        assert_values(
            &contact::iou(left, right, &IouOptions::default().with_sizes(true)).sizes.unwrap(),
            &[5e-4],
            1e-8,
        );
    }
}

//! Rings under the non-zero rule.

use burn::prelude::*;
use burn_geometry::bvh::{self, FillRule, Geometries, Kind, NearestOptions, Pairs, SegmentBvh};
use burn_geometry::sdf::{self, GridLayout, Region};

use crate::pitfalls::square;
use crate::support::*;

fn signed(bvh: &SegmentBvh, points: Tensor<3>) -> Tensor<2> {
    bvh::nearest(bvh, points, &NearestOptions::default().with_signed(true)).distances
}

/// Two squares that overlap around (3, 3): winding alike, and then against each other.
fn overlapping() -> Geometries {
    let (first, second, mut backwards) = (square(0.0, 4.0), square(2.0, 6.0), square(2.0, 6.0));
    backwards.reverse();
    let vertices = [first, second, first, backwards].concat();
    Geometries::multipart(floats(vertices.as_flattened(), [2, 2, 4, 2]), Kind::Ring)
}

#[test]
fn every_op_takes_rings_that_wind_alike_for_a_union() {
    let spot = || floats(&[3.0; 4], [2, 1, 2]);
    let post = SegmentBvh::new(&Geometries::new(spot(), Kind::Points));
    for (rule, expected) in [(FillRule::EvenOdd, [1.0, 1.0]), (FillRule::NonZero, [-1.0, 1.0])] {
        let set = overlapping().with_fill_rule(rule).with_vertices(overlapping().vertices::<4>());
        let rings = SegmentBvh::new(&set);
        assert_values(&signed(&rings, spot()), &expected, 0.0);
        let layout = GridLayout::new([1, 1], spot().squeeze_dim(1), floats(&[1.0; 2], [1, 2]));
        assert_values(&sdf::bake(&Region::polygons(&rings), &layout).values::<4>(), &expected, 0.0);
        let pairs = Pairs::new(ints(&[0, 1]), ints(&[0, 1]));
        let apart = bvh::distance(&post, &rings, &pairs, &Default::default()).distances;
        assert_values(&apart, &expected.map(|distance| f64::max(distance, 0.0)), 0.0);
    }
}

#[test]
fn an_update_changes_the_rule_of_active_geometries_alone() {
    let alike =
        Geometries::multipart(overlapping().vertices::<4>().select(0, ints(&[0, 0])), Kind::Ring);
    let rings = SegmentBvh::new(&alike)
        .update(&alike.with_fill_rule(FillRule::NonZero), bools(&[false, true]));
    assert_values(&signed(&rings, floats(&[3.0; 4], [2, 1, 2])), &[1.0, -1.0], 0.0);
}

#[test]
fn the_sign_is_that_of_the_winding_angle() {
    let mut random = Random::new(133);
    let (tangle, points) = (random.points(90, -5.0, 5.0), random.points(500, -5.0, 5.0));
    let rings = Geometries::multipart(floats(tangle.as_flattened(), [1, 3, 30, 2]), Kind::Ring);
    let rings = SegmentBvh::new(&rings.with_fill_rule(FillRule::NonZero));
    for ([x, y], distance) in points.iter().zip(read(&signed(&rings, row(&points)))) {
        let swept = |first: usize| {
            let second = first / 30 * 30 + (first + 1) % 30;
            let [[a, b], [c, d]] =
                [first, second].map(|end| [tangle[end][0] - x, tangle[end][1] - y]);
            (a * d - b * c).atan2(a * c + b * d)
        };
        assert_eq!(distance < 0.0, (0..90).map(swept).sum::<f64>().abs() > 1.0, "at {x}, {y}");
    }
}

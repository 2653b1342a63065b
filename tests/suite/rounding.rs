//! Results that rounding, or a large scale or angle, must not decide.

use std::f64::consts::TAU;

use burn::prelude::*;
use burn::tensor::DType;
use burn_geometry::bvh::{self, Geometries, Kind, NearestOptions, Pairs, SegmentBvh};
use burn_geometry::curve::{self, Curves, Policy, ReferencePaths, Table};
use burn_geometry::sdf::{self, GridLayout, Region};

use crate::pitfalls::square;
use crate::support::*;

fn precisions() -> impl Iterator<Item = DType> {
    [DType::F32, DType::F64].into_iter().filter(|&dtype| has_dtype(dtype, "rounding"))
}

#[test]
fn a_length_within_rounding_of_a_multiple_is_that_multiple() {
    for (dtype, tenths) in precisions().flat_map(|dtype| [1, 3, 7].map(|tenths| (dtype, tenths))) {
        let multiples: Vec<f64> = (1..=60).map(f64::from).collect();
        let resample = |make: fn(Tensor<3>) -> Curves, points: Vec<f64>| {
            let curves = make(floats_as(&points, [60, points.len() / 120, 2], dtype));
            let spacing = f64::from(tenths) / 10.0;
            curve::resample_constant_spacing(&curves, spacing, 240, &Default::default())
        };
        let sides = || multiples.iter().map(|multiple| multiple * f64::from(tenths) / 10.0);
        let lines =
            resample(Curves::open, sides().flat_map(|side| [0.0, 0.0, side, 0.0]).collect());
        assert_values(&(lines.counts - 1), &multiples, 0.0);
        let points = read(&lines.points);
        let ends = read(&floats_as(&sides().collect::<Vec<_>>(), [60], dtype));
        for (row, end) in ends.into_iter().enumerate() {
            assert_eq!(points[row * 480 + 2 * (row + 1)], end, "the end of row {row}");
        }
        let squares = sides().flat_map(|side| square(0.0, side)).flatten();
        let loops = resample(Curves::closed, squares.collect());
        assert_values(&loops.counts, &multiples.iter().map(|k| 4.0 * k).collect::<Vec<_>>(), 0.0);
        assert_values(&loops.truncated, &[0.0; 60], 0.0);
    }
}

#[test]
fn many_short_segments_do_not_carry_a_length_past_its_multiple() {
    for (dtype, steps) in precisions().flat_map(|dtype| [200, 1000].map(|steps| (dtype, steps))) {
        let count = |make: fn(Tensor<3>) -> Curves, corners: &[[f64; 2]], spacing| {
            let side = |ends: &[[f64; 2]]| {
                let (a, b) = (ends[0], ends[1]);
                let at = move |t: f64| [0, 1].map(|axis| a[axis] + (b[axis] - a[axis]) * t);
                (0..steps).map(move |step| at(f64::from(step) / f64::from(steps)))
            };
            let mut points: Vec<_> = corners.windows(2).flat_map(side).collect();
            points.extend(corners.last());
            let curves = make(floats_as(points.as_flattened(), [1, points.len(), 2], dtype));
            read(
                &curve::resample_constant_spacing(&curves, spacing, 99, &Default::default()).counts,
            )
        };
        assert_eq!(count(Curves::open, &[[0.0; 2], [0.54, 0.72]], 0.1), [10.0]);
        assert_eq!(count(Curves::closed, &square(0.0, 0.9), 0.3), [12.0]);
    }
}

#[test]
fn a_length_further_from_a_multiple_is_not() {
    let count = |curves: Curves| {
        read(&curve::resample_constant_spacing(&curves, 0.1, 99, &Default::default()).counts)
    };
    assert_eq!(count(Curves::open(row(&[[0.0; 2], [0.899_998, 0.0]]))), [9.0]);
    assert_eq!(count(Curves::closed(row(&[[0.0; 2], [0.450_001, 0.0]]))), [10.0]);
}

/// Slanted triangles, each with a point exactly on its first side.
fn points_on_sides() -> (Vec<f64>, Vec<f64>) {
    let mut random = Random::new(130);
    let mut cases = vec![([0.0, 0.0, 7.0, 21.0, 9.0, -30.0], [1.0, 3.0])];
    cases.extend((1..400).map(|_| {
        let [x, y, dx, dy] = [99, 99, 40, 40].map(|end| 1.0 + random.below(end) as f64);
        let (before, after) = (1.0 + random.below(9) as f64, 1.0 + random.below(9) as f64);
        let ends = [-before, after].map(|steps| [x + steps * dx, y - steps * dy]);
        ([ends[0][0], ends[0][1], ends[1][0], ends[1][1], x + dy, y + dx], [x, y])
    }));
    (cases.iter().flat_map(|case| case.0).collect(), cases.iter().flat_map(|case| case.1).collect())
}

#[test]
fn a_point_on_a_segment_is_at_distance_zero_with_no_gradient() {
    let (corners, spots) = points_on_sides();
    for dtype in precisions() {
        let vertices = floats_as(&corners, [400, 3, 2], dtype).require_grad();
        let points = floats_as(&spots, [400, 1, 2], dtype).require_grad();
        let rings = SegmentBvh::new(&Geometries::new(vertices.clone(), Kind::Ring));
        let found =
            bvh::nearest(&rings, points.clone(), &NearestOptions::default().with_signed(true));
        assert_eq!(bits(&found.distances), [0; 400]);
        assert_values(&found.points.unwrap(), &spots, 0.0);
        let gradients = found.distances.sum().backward();
        assert_values(&points.grad(&gradients).unwrap(), &[0.0; 800], 0.0);
        assert_values(&vertices.grad(&gradients).unwrap(), &[0.0; 2400], 0.0);

        let loops = Curves::closed(vertices.detach());
        let posts = SegmentBvh::new(&Geometries::new(points.clone().detach(), Kind::Points));
        let each = ints(&(0..400).collect::<Vec<_>>());
        let (walls, pairs) = (SegmentBvh::new(&(&loops).into()), Pairs::new(each.clone(), each));
        let apart = bvh::distance(&walls, &posts, &pairs, &Default::default());
        assert_values(&apart.distances, &[0.0; 400], 0.0);
        let projected = curve::project(&ReferencePaths::new(&loops), points, &Default::default());
        assert_values(&projected.offsets, &[0.0; 400], 0.0);
    }
}

#[test]
fn a_node_on_a_centreline_pulls_it_to_neither_side() {
    let (corners, spots) = points_on_sides();
    let origins = floats(&spots, [400, 2]).require_grad();
    let road =
        Region::roads(&Curves::open(floats(&corners, [400, 3, 2])), floats(&[2.0; 1200], [400, 3]));
    let layout = GridLayout::new([1, 1], origins.clone(), floats(&[1.0; 2], [1, 2]));
    let depths = sdf::bake(&road, &layout).values::<4>();
    assert_values(&depths, &[-1.0; 400], 1e-4);
    assert_close(&gradient(depths.sum(), &origins), &[0.0; 800], 0.0);
}

/// Lengths from each planar op, over `scale`, and their gradients by the curve.
fn measured_at(scale: f64) -> Vec<f64> {
    let points = (row(&[[0.0, 0.0], [4.0, 0.0], [5.0, -3.0]]) * scale).require_grad();
    let (query, widths) = (row(&[[1.0, 3.0]]) * scale, floats(&[1.0, 2.0, 1.5], [1, 3]) * scale);
    let curves = Curves::open(points.clone());
    let walls = SegmentBvh::new(&(&curves).into());
    let post = SegmentBvh::new(&Geometries::new(query.clone(), Kind::Points));
    let steps = floats(&[1.0, 2.0], [1, 2]) * scale;
    let layout = GridLayout::new([1, 1], query.clone().squeeze_dim(1), steps.clone());
    let mask = bools(&(0..20).map(|node| node % 7 == 3).collect::<Vec<_>>());
    let transformed = sdf::distance_transform(
        mask.reshape([1, 1, 5, 4]),
        steps.clone(),
        steps,
        &Default::default(),
    );
    let projected =
        curve::project(&ReferencePaths::new(&curves), query.clone(), &Default::default());
    let pair = Pairs::new(ints(&[0]), ints(&[0]));
    let lengths = Tensor::cat(
        vec![
            sdf::bake(&Region::roads(&curves, widths.clone()), &layout).values::<4>().flatten(0, 3),
            bvh::nearest(&walls, query.clone(), &Default::default()).distances.flatten(0, 1),
            bvh::distance(&walls, &post, &pair, &Default::default()).distances,
            bvh::ray_cast(&walls, query, row(&[[0.3, -1.0]]) * scale, &Default::default())
                .distances
                .flatten(0, 1),
            curve::arc_resample(&curves, 4, &Default::default()).points.flatten(0, 2),
            curve::offset(&curves, widths, &Default::default()).points().flatten(0, 2),
            (projected.arc_lengths + projected.offsets).flatten(0, 1),
            transformed.values::<4>().flatten(0, 3),
        ],
        0,
    );
    [read(&(lengths.clone() / scale)), gradient(lengths.sum(), &points)].concat()
}

#[test]
fn every_scale_within_the_limits_gives_the_same() {
    let expected = measured_at(1.0);
    assert_close(&expected[..1], &[2.351_47], 1e-5);
    for scale in [1e-15, 1e-13, 1e7, 1e13, 1e18] {
        assert_close(&measured_at(scale), &expected, 2e-5);
    }
}

/// Angles up to the limit of `dtype`, and one beyond it.
fn large_angles(dtype: DType) -> Vec<f64> {
    let limit = if dtype == DType::F64 { 1e12 } else { 1e6 };
    let angles = [1e-5, -3.3e-4, 0.0217, -0.41, 1.0, -1.001].map(|share| share * limit);
    read(&floats_as(&angles, [6], dtype))
}

#[test]
fn large_headings_and_angles_are_exact_or_nan() {
    for dtype in precisions() {
        let room = floats_as(square(-1.0, 1.0).as_flattened(), [1, 4, 2], dtype);
        let room = SegmentBvh::new(&Geometries::new(room, Kind::Loop));
        let cast = |headings: &[f64], angles: &[f64]| {
            let poses: Vec<f64> =
                headings.iter().flat_map(|&heading| [0.0, 0.0, heading]).collect();
            let poses = floats_as(&poses, [1, headings.len(), 3], dtype);
            let angles = floats_as(angles, [angles.len()], dtype);
            bvh::lidar(&room, poses, angles, &Default::default()).distances
        };
        let angles = large_angles(dtype);
        let to_wall = |beam: f64| {
            let directions =
                angles[..5].iter().map(move |angle| angle.sin().atan2(angle.cos()) + beam);
            directions.map(|angle| 1.0 / angle.sin().abs().max(angle.cos().abs())).chain([NAN])
        };
        let tolerance = if dtype == DType::F64 { 1e-11 } else { 3e-6 };
        for beam in [0.0, 0.5] {
            let expected: Vec<f64> = to_wall(beam).collect();
            assert_values(&cast(&angles, &[beam]), &expected, tolerance);
            assert_values(&cast(&[beam], &angles), &expected, tolerance);
        }
    }
}

#[test]
fn large_angles_are_carried_exactly_or_as_nan() {
    for dtype in precisions() {
        let angles = large_angles(dtype);
        let ends = |first| ints(&[first, first + 1, first + 2, first + 3, first + 4]).unsqueeze();
        let table = Table::new(ends(0), ends(1), floats_as(&[0.5; 5], [1, 5], dtype));
        let carried =
            curve::resample_channels(floats_as(&angles, [1, 6], dtype), &table, Policy::Angle);
        let between =
            |pair: &[f64]| (pair[0].sin() + pair[1].sin()).atan2(pair[0].cos() + pair[1].cos());
        let expected: Vec<f64> = angles[..5].windows(2).map(between).chain([NAN]).collect();
        assert!(largest(&expected) < 0.499 * TAU);
        assert_values(&carried, &expected, if dtype == DType::F64 { 1e-11 } else { 3e-6 });
    }
}

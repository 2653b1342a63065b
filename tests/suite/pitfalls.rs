//! Faults that other libraries have shipped, each on an input small enough to work out on paper.

use std::f64::consts::PI;

use burn::prelude::*;
use burn::tensor::DType;
use burn_geometry::bvh::{self, Geometries, Kind, NearestOptions, Part, SegmentBvh};
use burn_geometry::curve::{self, Curves, Policy, Table};
use burn_geometry::sdf::{self, GridLayout, Outside, Region, SampleOptions, SdfGrid};
use burn_geometry::{flag, with_deterministic_gradients};

use crate::sdf::unit_grid;
use crate::support::*;

pub fn square(low: f64, high: f64) -> [[f64; 2]; 4] {
    [[low, low], [high, low], [high, high], [low, high]]
}

fn signed_distances(geometries: &Geometries, points: Tensor<3>) -> Tensor<2> {
    bvh::nearest(&SegmentBvh::new(geometries), points, &NearestOptions::default().with_signed(true))
        .distances
}

#[test]
fn huge_and_nan_coordinates_stay_in_bounds() {
    for outside in [Outside::Clamp, Outside::Extend] {
        let values = floats(&[1.0, 2.0, 3.0], [1, 1, 1, 3]).require_grad();
        let points = row(&[3e9, -1e30, INF, NAN, 1.0].map(|x| [x, 0.0])).require_grad();
        let sampled = sdf::sample(
            &unit_grid(values.clone()),
            points.clone(),
            &SampleOptions::default().with_outside(outside),
        );
        let (expected, slope) = match outside {
            Outside::Clamp => ([3.0, 1.0, 3.0, NAN, 2.0], 0.0),
            _ => ([3e9, 1e30, 1e37, NAN, 2.0], 1.0),
        };
        let logarithms: Vec<f64> = read(&sampled).into_iter().map(f64::ln).collect();
        assert_close(&logarithms, &expected.map(f64::ln), 1e-6);
        let gradients = sampled.sum().backward();
        assert_values(
            &points.grad(&gradients).unwrap(),
            &[slope, 0.0, -slope, 0.0, slope, 0.0, 0.0, 0.0, 1.0, 0.0],
            1e-6,
        );
        assert_values(&values.grad(&gradients).unwrap(), &[1.0, 1.0, 2.0], 0.0);
    }
}

#[test]
fn half_precision_grids_are_indexed_in_full_precision() {
    if has_dtype(DType::F16, "f16 indexing") {
        let stripes: Vec<f64> = (0..2048).map(|node| f64::from(node % 2)).collect();
        let grid = unit_grid(floats_as(&stripes, [1, 1, 1, 2048], DType::F16));
        assert_values(
            &sdf::sample(&grid, row(&[[1500.25, 0.0]]), &Default::default()),
            &[0.25],
            0.0,
        );
    }
}

#[test]
fn deterministic_gradients_repeat_bit_for_bit() {
    let weights: Vec<f64> = [1e6, 0.1, -1e6].into_iter().cycle().take(100_000).collect();
    let (weights, points) = (floats(&weights, [1, 100_000, 1]), row(&vec![[0.5, 0.0]; 100_000]));
    let run = || {
        let values = floats(&[0.0, 0.0], [1, 1, 1, 2]).require_grad();
        let sampled = with_deterministic_gradients(|| {
            sdf::sample(&unit_grid(values.clone()), points.clone(), &Default::default())
        });
        gradient((sampled * weights.clone()).sum(), &values)
    };
    let first = run();
    // Each 0.05 is held to one rounding of f32 at 5e5.
    assert_close(&first, &[5e5 + 33_333.0 * 0.05; 2], 33_333.0 / 64.0);
    (1..20).for_each(|_| assert_eq!(run(), first));
}

#[test]
fn deterministic_sums_reach_the_ends_of_the_range() {
    for terms in [[3e38, -1e38], [-2e-37, 5e-37], [-7.0, 1e-3]] {
        let values = floats(&[0.0, 0.0], [1, 1, 1, 2]).require_grad();
        let sampled = with_deterministic_gradients(|| {
            sdf::sample(&unit_grid(values.clone()), row(&[[0.0; 2]; 2]), &Default::default())
        });
        let sums = gradient((sampled * floats(&terms, [1, 2, 1])).sum(), &values);
        assert_close(&sums, &[terms[0] + terms[1], 0.0], 1e-6 * largest(&terms));
    }
}

#[test]
fn a_loss_on_the_spatial_gradient_differentiates() {
    let values = floats(&[0.0, 0.0, 0.0, 1.0], [1, 1, 2, 2]).require_grad();
    let points = row(&[[0.25, 0.5]]).require_grad();
    let sampled =
        sdf::sample_with_gradient(&unit_grid(values.clone()), points.clone(), &Default::default());
    assert_values(&sampled.values, &[0.125], 0.0);
    assert_values(&sampled.gradients, &[0.5, 0.25], 0.0);
    let gradients = sampled.gradients.narrow(3, 0, 1).sum().backward();
    assert_values(&points.grad(&gradients).unwrap(), &[0.0, 1.0], 0.0);
    assert_values(&values.grad(&gradients).unwrap(), &[-0.5, 0.5, -0.5, 0.5], 0.0);
}

#[test]
fn grid_sizes_come_from_the_shape() {
    let values = floats(&(0..3375).map(f64::from).collect::<Vec<_>>(), [1, 1, 15, 15, 15]);
    let grid = SdfGrid::new(values, floats(&[0.0; 3], [1, 3]), floats(&[0.01; 3], [1, 3]));
    assert_values(
        &sdf::sample(&grid, floats(&[0.04, 0.03, 0.02], [1, 1, 3]), &Default::default()),
        &[499.0],
        1e-3,
    );
}

#[test]
fn the_gradient_points_outward_on_both_sides_of_the_surface() {
    let points = row(&[[5.0, 2.0], [3.0, 2.0]]).require_grad();
    let distances =
        signed_distances(&Geometries::new(row(&square(0.0, 4.0)), Kind::Ring), points.clone());
    assert_values(&distances, &[1.0, -1.0], 1e-6);
    assert_close(&gradient(distances.sum(), &points), &[1.0, 0.0, 1.0, 0.0], 1e-6);
}

#[test]
fn empty_geometries_are_infinitely_far_and_empty_parts_are_ignored() {
    let (empty, point) = (Part::new(Kind::Ring, 0), Part::new(Kind::Points, 1));
    let set = Geometries::ragged(
        floats(&[0.0; 4], [2, 2]),
        &[vec![], vec![empty, point], vec![point, empty]],
    );
    let points = floats(&[3.0, 4.0].repeat(3), [3, 1, 2]).require_grad();
    let distances = signed_distances(&set, points.clone());
    assert_values(&distances, &[INF, 5.0, 5.0], 1e-6);
    assert_close(&gradient(distances.sum(), &points), &[0.0, 0.0, 0.6, 0.8, 0.6, 0.8], 1e-6);
}

#[test]
fn holes_are_outside_in_either_winding() {
    let mut hole = square(4.0, 6.0);
    for _winding in 0..2 {
        let rings = floats([square(0.0, 10.0), hole].as_flattened().as_flattened(), [1, 2, 4, 2]);
        assert_values(
            &signed_distances(
                &Geometries::multipart(rings, Kind::Ring),
                row(&[[5.0, 5.0], [3.0, 5.0]]),
            ),
            &[1.0, -1.0],
            1e-6,
        );
        hole.reverse();
    }
}

#[test]
fn zero_lengths_and_zero_distances_have_finite_gradients() {
    let vertices = row(&[[1.0, 3.0], [1.0, 3.0]]).require_grad();
    let found = bvh::nearest(
        &SegmentBvh::new(&Geometries::new(vertices.clone(), Kind::Line)),
        row(&[[1.0, 0.0], [1.0, 3.0]]),
        &Default::default(),
    );
    assert_values(&found.distances, &[3.0, 0.0], 1e-6);
    assert_close(
        &gradient(found.distances.sum() + found.points.unwrap().sum(), &vertices),
        &[2.0, 3.0, 0.0, 0.0],
        1e-6,
    );
}

#[test]
fn map_scale_coordinates_keep_their_digits() {
    let wall = [4e6, 0.0, 4e6, 8.0];
    assert_values(
        &signed_distances(
            &Geometries::new(floats(&wall, [1, 2, 2]), Kind::Line),
            row(&[[4_000_003.0, 4.0]]),
        ),
        &[3.0],
        0.0,
    );
    if has_dtype(DType::F64, "map-scale f64") {
        let wall = Geometries::new(floats_as(&wall, [1, 2, 2], DType::F64), Kind::Line);
        assert_values(
            &signed_distances(&wall, floats_as(&[4_000_000.1, 4.0], [1, 1, 2], DType::F64)),
            &[0.1],
            1e-9,
        );
    }
}

#[test]
fn repeated_vertices_resample_with_finite_gradients() {
    let repeated = [[0.0, 0.0], [0.0, 0.0], [2.0, 0.0], [2.0, 2.0], [0.0, 2.0], [0.0, 0.0]];
    let around = [0.0, 0.0, 1.0, 0.0, 2.0, 0.0, 2.0, 1.0, 2.0, 2.0, 1.0, 2.0, 0.0, 2.0, 0.0, 1.0];
    for (points, expected) in
        [(&repeated[..], around.to_vec()), (&[[4.0, 7.0]; 3], [4.0, 7.0].repeat(8))]
    {
        let points = row(points).require_grad();
        let resampled =
            curve::arc_resample(&Curves::closed(points.clone()), 8, &Default::default()).points;
        assert_values(&resampled, &expected, 1e-6);
        // Moving every point moves every sample alike.
        assert_close(&[gradient(resampled.sum(), &points).iter().sum()], &[16.0], 1e-4);
    }
}

#[test]
fn angles_go_the_short_way_round() {
    let table = Table::new(
        ints(&[0, 0]).unsqueeze(),
        ints(&[1, 1]).unsqueeze(),
        floats(&[0.25, 0.5], [1, 2]),
    );
    let angles = floats(&[170f64.to_radians(), -170f64.to_radians()], [1, 2]);
    assert_values(
        &curve::resample_channels(angles, &table, Policy::Angle).abs(),
        &[175f64.to_radians(), PI],
        1e-5,
    );
}

#[test]
fn infinity_and_nan_survive_the_shader_compiler() {
    let walls = Geometries::new(floats(&[-1.0, 0.0, 1.0, 0.0].repeat(3), [3, 2, 2]), Kind::Line)
        .with_counts(ints(&[2, 0, 2]));
    assert_values(
        &signed_distances(&walls, floats(&[0.0, 3.0, 0.0, 3.0, NAN, 3.0], [3, 1, 2])),
        &[3.0, INF, NAN],
        1e-6,
    );
}

#[test]
fn the_one_near_segment_is_found_at_every_index() {
    let segment = |index: usize| {
        let height = if index / 130 == index % 130 { 2.0 } else { 9.0 };
        [-1.0, height, 1.0, height]
    };
    let vertices = floats(&(0..130 * 130).flat_map(segment).collect::<Vec<_>>(), [130, 260, 2]);
    let found = bvh::nearest(
        &SegmentBvh::new(&Geometries::new(vertices, Kind::Segments)),
        floats(&[0.0; 260], [130, 1, 2]),
        &Default::default(),
    );
    assert_values(&found.distances, &[2.0; 130], 1e-6);
    assert_values(
        &found.segments,
        &(0..130).map(|row| f64::from(2 * row)).collect::<Vec<_>>(),
        0.0,
    );
}

#[test]
fn more_cubes_than_one_dispatch_axis_holds() {
    // Eight such rows share a cube.
    let (rows, length) = (8 * 65_536 + 1, |row: usize| (row % 65_537) as f64);
    let lines: Vec<f64> = (0..rows).flat_map(|row| [0.0, 0.0, 2.0 * length(row), 0.0]).collect();
    let resampled =
        curve::arc_resample(&Curves::open(floats(&lines, [rows, 2, 2])), 3, &Default::default());
    let expected: Vec<f64> =
        (0..rows).flat_map(|row| [0.0, 0.0, length(row), 0.0, 2.0 * length(row), 0.0]).collect();
    assert_values(&resampled.points, &expected, 0.02);

    // One point for all, so that no buffer passes WebGPU's 128 MiB.
    let queries = 16_777_217;
    let points = row(&[[0.5, 0.0]]).expand([1, queries, 2]);
    let sampled =
        sdf::sample(&unit_grid(floats(&[1.0, 5.0], [1, 1, 1, 2])), points, &Default::default())
            .into_data();
    assert!(sampled.as_slice::<f32>().unwrap().iter().all(|&value| value == 3.0));
    assert_eq!(sampled.num_elements(), queries);
}

#[test]
fn empty_tensors_give_empty_results_and_zero_gradients() {
    let zeros = |shape: [usize; 3]| Tensor::<3>::zeros(shape, &device());
    for shape in [[2, 0, 2], [0, 3, 2]] {
        let values = floats(&[1.0; 4], [1, 1, 2, 2]).require_grad();
        let sampled = sdf::sample(&unit_grid(values.clone()), zeros(shape), &Default::default());
        assert_eq!(sampled.dims(), [shape[0], shape[1], 1]);
        assert_values(&values.grad(&sampled.backward()).unwrap(), &[0.0; 4], 0.0);

        let vertices = row(&square(0.0, 1.0)).require_grad();
        let distances =
            signed_distances(&Geometries::new(vertices.clone(), Kind::Ring), zeros(shape));
        assert_values(&vertices.grad(&distances.backward()).unwrap(), &[0.0; 8], 0.0);

        let rows = shape[0];
        let points = zeros(shape).require_grad();
        let curves = Curves::closed(points.clone());
        let resampled = curve::arc_resample(&curves, 4, &Default::default());
        assert_values(&resampled.points, &vec![NAN; rows * 8], 0.0);
        assert_values(&resampled.counts, &vec![0.0; rows], 0.0);
        assert_eq!(points.grad(&resampled.points.backward()).unwrap().dims(), shape);
        assert_values(
            &curve::arc_length(&curves, &Default::default()).lengths,
            &vec![0.0; rows],
            0.0,
        );
        assert_eq!(curve::frames(&curves, &Default::default()).normals.dims(), shape);
        let nothing = SegmentBvh::new(&(&curves).into());
        let layout = GridLayout::new([1, 2], floats(&[0.0; 2], [1, 2]), floats(&[1.0; 2], [1, 2]));
        assert_values(
            &sdf::bake(&Region::polygons(&nothing), &layout).values::<4>(),
            &vec![INF; rows * 2],
            0.0,
        );
    }
    assert_values(&flag::any_set(bools(&[])), &[0.0], 0.0);
    assert_values(&flag::all_set(ints(&[])), &[1.0], 0.0);
}

#[test]
fn every_layout_reads_alike() {
    let cell = |row: i32, column: i32| f64::from(10 * row + column);
    let fresh: Vec<f64> = (0..15).map(|index| cell(index / 5, index % 5)).collect();
    let transposed: Vec<f64> = (0..15).map(|index| cell(index % 3, index / 3)).collect();
    let larger: Vec<f64> = (0..40).map(|index| cell(index / 8 - 1, index % 8 - 2)).collect();
    for values in [
        floats(&fresh, [1, 1, 3, 5]),
        floats(&transposed, [1, 1, 5, 3]).swap_dims(2, 3),
        floats(&larger, [1, 1, 5, 8]).slice(s![.., .., 1..4, 2..7]),
    ] {
        let values = values.detach().require_grad();
        let points = floats(&[3.0, 3.0, 1.5, 1.5], [1, 2, 2]).swap_dims(1, 2);
        let sampled = sdf::sample(&unit_grid(values.clone()), points, &Default::default());
        assert_values(&sampled, &[18.0; 2], 0.0);
        let mut expected = [0.0; 15];
        (expected[8], expected[13]) = (0.5, 0.5);
        assert_close(&gradient(sampled.mean(), &values), &expected, 0.0);
    }
}

#[test]
fn empty_queries_give_empty_results() {
    let curves = Curves::closed(row(&square(0.0, 1.0)));
    let (walls, paths) = (SegmentBvh::new(&(&curves).into()), curve::ReferencePaths::new(&curves));
    for [rows, count] in [[2, 0], [0, 3]] {
        let (points, along) = (floats(&[], [rows, count, 2]), floats(&[], [rows, count]));
        assert_eq!(
            bvh::ray_cast(&walls, points.clone(), points.clone(), &Default::default())
                .mask()
                .dims(),
            [rows, count]
        );
        let fans = bvh::lidar(
            &walls,
            floats(&[], [rows, count, 3]),
            floats(&[0.0], [1]),
            &Default::default(),
        );
        assert_eq!(fans.distances.dims(), [rows, count, 1]);
        assert_eq!(
            curve::project(&paths, points.clone(), &Default::default()).offsets.dims(),
            [rows, count]
        );
        assert_eq!(
            curve::project_near(&paths, points, along.clone(), 1.0, &Default::default())
                .offsets
                .dims(),
            [rows, count]
        );
        assert_eq!(
            curve::progress(&paths, along.clone(), along.clone(), &Default::default()).dims(),
            [rows, count]
        );
        assert_eq!(
            curve::unproject(&paths, along.clone(), along, &Default::default()).dims(),
            [rows, count, 2]
        );
    }
    assert_eq!(
        bvh::self_intersects(&SegmentBvh::new(&Geometries::new(
            floats(&[], [0, 3, 2]),
            Kind::Loop
        )))
        .dims(),
        [0]
    );
    device().sync().unwrap();
}

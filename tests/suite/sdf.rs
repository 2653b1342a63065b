use burn::prelude::*;
use burn::tensor::DType;
use burn_geometry::Queries;
use burn_geometry::bvh::{Geometries, Kind, SegmentBvh};
use burn_geometry::curve::Curves;
use burn_geometry::sdf::{self, GridLayout, Outside, Region, SampleOptions, SdfGrid};

use crate::support::reference::{self, Point};
use crate::support::*;

/// A grid whose nodes lie at whole coordinates from 0.
pub fn unit_grid<const RANK: usize>(values: Tensor<RANK>) -> SdfGrid {
    SdfGrid::new(
        values,
        Tensor::zeros([1, RANK - 2], &device()),
        Tensor::ones([1, RANK - 2], &device()),
    )
}

#[test]
fn each_grid_has_its_own_place_and_channels() {
    // Channel c of grid g holds (g + 1) x + (c + 1) y, in nodes.
    let node = |index: usize| {
        ((index / 24 + 1) * (index % 4) + (index / 12 % 2 + 1) * (index / 4 % 3)) as f64
    };
    let values = floats(&(0..48).map(node).collect::<Vec<_>>(), [2, 2, 3, 4]);
    let grid = SdfGrid::new(
        values,
        floats(&[0.0, 0.0, 1.0, -1.0], [2, 2]),
        floats(&[1.0, 1.0, 0.5, 2.0], [2, 2]),
    );
    let queries =
        Queries::new(floats(&[1.75, 0.5].repeat(3), [3, 1, 2])).with_index(ints(&[1, 0, 2]));
    let sampled = sdf::sample_with_gradient(&grid, queries.clone(), &Default::default());
    assert_values(&sampled.values, &[3.75, 4.5, 2.25, 2.75, NAN, NAN], 1e-6);
    assert_values(
        &sampled.gradients,
        &[4.0, 0.5, 4.0, 1.0, 1.0, 1.0, 1.0, 2.0, NAN, NAN, NAN, NAN],
        1e-6,
    );
    assert_close(
        &read(&sdf::sample(&grid, queries, &Default::default())),
        &read(&sampled.values),
        0.0,
    );
}

#[test]
fn outside_the_box_clamp_holds_and_extend_leads_back() {
    let grid = unit_grid(floats(&[0.0, 2.0, 1.0, 3.0], [1, 1, 2, 2]));
    let outside = [[3.0, 0.5], [-3.0, 5.0]];
    let points = row(&outside).require_grad();
    let clamped = sdf::sample_with_gradient(&grid, points.clone(), &Default::default());
    assert_values(&clamped.values, &[2.5, 1.0], 1e-6);
    assert_values(&clamped.gradients, &[2.0, 1.0, 2.0, 1.0], 1e-6);
    assert_close(&gradient(clamped.values.sum(), &points), &[0.0, 1.0, 0.0, 0.0], 1e-6);

    let points = row(&outside).require_grad();
    let extended = sdf::sample_with_gradient(
        &grid,
        points.clone(),
        &SampleOptions::default().with_outside(Outside::Extend),
    );
    assert_values(&extended.values, &[4.5, 6.0], 1e-5);
    assert_values(&extended.gradients, &[1.0, 1.0, -0.6, 0.8], 1e-6);
    assert_close(&gradient(extended.values.sum(), &points), &[1.0, 1.0, -0.6, 0.8], 1e-6);
}

#[test]
fn an_axis_of_one_node_is_constant() {
    let values = floats(&[1.0, 5.0], [1, 1, 1, 2, 1]).require_grad();
    let sampled = sdf::sample_with_gradient(
        &unit_grid(values.clone()),
        floats(&[7.0, 0.25, -3.0], [1, 1, 3]),
        &Default::default(),
    );
    assert_values(&sampled.values, &[2.0], 1e-6);
    assert_values(&sampled.gradients, &[0.0, 4.0, 0.0], 1e-6);
    assert_close(
        &gradient(sampled.values.sum() + sampled.gradients.sum(), &values),
        &[-0.25, 1.25],
        1e-6,
    );
}

#[test]
fn a_grid_without_a_proper_place_is_nan() {
    let origin = floats(&[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, NAN, 0.0], [4, 2]);
    let grid = SdfGrid::new(
        floats(&[3.0; 16], [4, 1, 2, 2]),
        origin,
        floats(&[1.0, 1.0, 0.0, 1.0, 1.0, -1.0, 1.0, 1.0], [4, 2]),
    );
    assert_values(
        &sdf::sample(&grid, floats(&[0.5; 8], [4, 1, 2]), &Default::default()),
        &[3.0, NAN, NAN, NAN],
        0.0,
    );
}

#[test]
fn an_eikonal_loss_trains_a_grid() {
    let mut random = Random::new(20);
    let ramp: Vec<f64> =
        (0..64).map(|node| f64::from(node % 8) * 0.2 + random.number(-0.05, 0.05)).collect();
    let points = random.tensor([1, 2000, 2], 0.0, 7.0);
    let mut values = floats(&ramp, [1, 1, 8, 8]);
    let mut losses = Vec::new();
    for _ in 0..150 {
        let tracked = values.detach().require_grad();
        let gradients = sdf::sample_with_gradient(
            &unit_grid(tracked.clone()),
            points.clone(),
            &Default::default(),
        )
        .gradients;
        let loss = (gradients.square().sum_dim(3).sqrt() - 1.0).square().mean();
        losses.push(read(&loss)[0]);
        values = tracked.clone().detach() - tracked.grad(&loss.backward()).unwrap() * 8.0;
    }
    assert!(
        losses[0] > 0.5 && losses[149] < 0.01,
        "the loss went from {} to {}",
        losses[0],
        losses[149]
    );
}

fn layout() -> (GridLayout, Vec<Point>) {
    let nodes =
        (0..21 * 17).map(|node| [f64::from(node % 17) * 1.5 - 12.0, f64::from(node / 17) - 10.0]);
    (
        GridLayout::new([21, 17], floats(&[-12.0, -10.0], [1, 2]), floats(&[1.5, 1.0], [1, 2])),
        nodes.collect(),
    )
}

#[test]
fn polygons_bake_to_their_signed_distance() {
    let mut random = Random::new(21);
    let rings = [random.star(30, [0.0; 2], 10.0), random.star(30, [0.5, 0.0], 4.0)];
    let bvh = SegmentBvh::new(&Geometries::multipart(
        floats(rings.concat().as_flattened(), [1, 2, 30, 2]),
        Kind::Ring,
    ));
    let (layout, nodes) = layout();
    let grid = sdf::bake(&Region::polygons(&bvh), &layout);
    let expected: Vec<f64> =
        nodes.iter().map(|&node| reference::signed_distance(node, &rings)).collect();
    assert_values(&grid.values::<4>(), &expected, 2e-5);
    assert_values(&sdf::sample(&grid, row(&nodes), &Default::default()), &expected, 5e-5);
}

#[test]
fn a_road_is_the_union_of_its_swept_segments() {
    let mut random = Random::new(22);
    let eight = |index: i32| f64::from(index) / 40.0 * std::f64::consts::TAU;
    let centre: Vec<Point> =
        (0..40).map(eight).map(|angle| [9.0 * angle.sin(), 6.0 * (2.0 * angle).sin()]).collect();
    // Some widths change faster than the road advances.
    let widths = random.numbers(40, 0.5, 5.0);
    let (layout, nodes) = layout();
    let grid =
        sdf::bake(&Region::roads(&Curves::closed(row(&centre)), floats(&widths, [1, 40])), &layout);
    let stretch = |node: Point, i: usize, j: usize| {
        let radius = |t: f64| (widths[i] + t * (widths[j] - widths[i])) / 2.0;
        reference::least(|t| {
            reference::distance(&node, &reference::mix(centre[i], centre[j], t)) - radius(t)
        })
    };
    let road = |&node: &Point| (0..40).map(|i| stretch(node, i, (i + 1) % 40)).fold(INF, f64::min);
    assert_values(&grid.values::<4>(), &nodes.iter().map(road).collect::<Vec<_>>(), 2e-5);
}

#[test]
fn an_update_bakes_only_active_grids() {
    let mut random = Random::new(23);
    let mut roads = || {
        Region::roads(
            &Curves::open(random.tensor([2, 9, 2], -9.0, 9.0)),
            random.tensor([2, 9], 1.0, 2.0),
        )
    };
    let (old, new) = (roads(), roads());
    let moved = GridLayout::new(
        [21, 17],
        floats(&[1.0, 2.0, 3.0, 4.0], [2, 2]),
        floats(&[0.5, 0.25], [1, 2]),
    );
    let before = sdf::bake(&old, &layout().0);
    let (kept, fresh) = (bits(&before.values::<4>()), bits(&sdf::bake(&new, &moved).values::<4>()));
    let after = before.update(&new, &moved, bools(&[false, true]));
    assert_eq!(bits(&after.values::<4>()), [&kept[..357], &fresh[357..]].concat());
    assert_values(&after.origin(), &[-12.0, -10.0, 3.0, 4.0], 0.0);
    assert_values(&after.spacing(), &[1.5, 1.0, 0.5, 0.25], 0.0);
}

#[test]
fn half_precision_grids_sample_and_train() {
    for dtype in [DType::F16, DType::BF16] {
        if has_dtype(dtype, "half-precision grids") {
            let values = floats_as(&[1.0, 3.0], [1, 1, 1, 2], dtype).require_grad();
            // More terms than a half-precision sum could count.
            let sampled = sdf::sample(
                &unit_grid(values.clone()),
                row(&[[0.25, 0.0]; 4096]),
                &Default::default(),
            );
            assert_eq!(sampled.dtype(), DType::F32);
            assert_values(&sampled, &[1.5; 4096], 0.0);
            assert_close(&gradient(sampled.sum(), &values), &[3072.0, 1024.0], 0.0);
        }
    }
}

#[test]
fn an_infinite_grid_samples_as_such_and_spoils_no_gradient() {
    let origin = floats(&[0.0; 2], [1, 2]).require_grad();
    let values = floats(&[0.0, 2.0, 0.0, 2.0, INF, INF, INF, INF], [2, 1, 2, 2]);
    let grid = SdfGrid::new(values, origin.clone(), floats(&[1.0; 2], [1, 2]));
    let sampled =
        sdf::sample_with_gradient(&grid, floats(&[0.5; 4], [2, 1, 2]), &Default::default());
    assert_values(&sampled.values, &[1.0, INF], 0.0);
    assert_values(&sampled.gradients, &[2.0, 0.0, 0.0, 0.0], 0.0);
    assert_close(
        &gradient(sampled.values.sum() + sampled.gradients.sum(), &origin),
        &[-2.0, 0.0],
        0.0,
    );
}

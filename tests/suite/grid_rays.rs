//! Rays through masks and fields.

use std::f64::consts::{FRAC_PI_2, SQRT_2};

use burn_geometry::Poses;
use burn_geometry::sdf::{self, Interpolation, Obstacles, RayOptions, SdfGrid};
use burn_geometry::sensor::{Camera, Lidar};

use crate::pose::poses;
use crate::sdf::unit_grid;
use crate::support::finite_differences::{check_gradients, flat};
use crate::support::*;

/// A square of cells, whose corner is at the origin.
fn map(side: usize, cell: f64, is_set: impl Fn(usize, usize) -> bool) -> Obstacles {
    let cells: Vec<bool> = (0..side * side).map(|n| is_set(n % side, n / side)).collect();
    let spacing = floats(&[cell; 2], [1, 2]);
    Obstacles::from_mask(bools(&cells).reshape([1, 1, side, side]), spacing.clone() / 2.0, spacing)
}

fn room() -> Obstacles {
    map(10, 0.5, |x, y| x % 9 == 0 || y % 9 == 0)
}

#[test]
fn beams_start_at_the_mount() {
    let lidar = Lidar::circle(1, &device()).with_mount(Poses::at(row(&[[0.3, 0.0]])));
    let car = poses(floats(&[2.25, 2.0, FRAC_PI_2], [1, 1, 3]));
    assert_values(&sdf::lidar(room(), &car, &lidar), &[2.2], 1e-6);
}

#[test]
fn a_full_circle_keeps_every_beam() {
    let (robot, lidar) = (Poses::at(row(&[[1.25, 2.25]])), Lidar::circle(4, &device()));
    assert_values(&sdf::lidar(room(), &robot, &lidar), &[3.25, 2.25, 0.75, 1.75], 1e-6);
    let limited = lidar.with_limits(1.5, 3.0).with_miss(-1.0);
    assert_values(&sdf::lidar(room(), &robot, &limited), &[-1.0, 2.25, -1.0, 1.75], 1e-6);
}

#[test]
fn no_ray_slips_through_a_corner_or_along_a_side() {
    let wall = map(8, 1.0, |x, y| x + y == 7);
    let rays = [
        ([0.5, 0.5], [1.0, 1.0], 3.5 * SQRT_2),
        ([9.0, 9.0], [-1.0, -1.0], 5.0 * SQRT_2),
        ([-3.0, 2.0], [1.0, 0.0], 8.0),
        ([8.0, 5.0], [0.0, -1.0], 4.0),
        ([3.0, 4.0], [-1.0, -1.0], 0.0),
        ([8.5, 5.0], [0.0, -1.0], INF),
        ([1.0, 1.0], [0.0, 0.0], NAN),
    ];
    let lengths = sdf::ray_cast(
        wall,
        row(&rays.map(|ray| ray.0)),
        row(&rays.map(|ray| ray.1)),
        &Default::default(),
    );
    assert_values(&lengths, &rays.map(|ray| ray.2), 1e-5);
}

#[test]
fn a_flat_wall_has_its_own_normal_at_the_corner_of_a_cell() {
    let origin = row(&[[2.5, 2.5]]).require_grad();
    let lengths = sdf::ray_cast(
        map(10, 1.0, |_, y| y == 6),
        origin.clone(),
        row(&[[1.0, 1.0]]),
        &Default::default(),
    );
    assert_close(&gradient(lengths.sum(), &origin), &[0.0, -SQRT_2], 1e-6);
}

#[test]
fn a_floor_on_the_border_of_a_grid_stops_every_ray() {
    let heights: Vec<f64> = (0..441).map(|node| f64::from(node / 21) * 0.1).collect();
    let field = SdfGrid::new(
        floats(&heights, [1, 1, 21, 21]),
        floats(&[0.0; 2], [1, 2]),
        floats(&[0.1; 2], [1, 2]),
    );
    let angles = Random::new(158).numbers(200, -2.1, -1.0);
    let ranges =
        sdf::lidar(&field, &Poses::at(row(&[[1.0, 1.33]])), &Lidar::fan(floats(&angles, [200])));
    assert_values(
        &ranges,
        &angles.iter().map(|angle| -1.33 / angle.sin()).collect::<Vec<_>>(),
        1e-5,
    );
}

#[test]
fn a_fold_within_one_cell_stops_a_ray() {
    // On the diagonal this is 1 - 8 t + 8 t².
    let field = unit_grid(floats(&[1.0, -3.0, -3.0, 1.0], [1, 1, 2, 2]));
    let lengths = sdf::ray_cast(&field, row(&[[-1.0; 2]]), row(&[[1.0; 2]]), &Default::default());
    assert_values(&lengths, &[(1.5 - SQRT_2 / 4.0) * SQRT_2], 1e-6);
}

/// Sampling shares the grid's addresses with the walk, and nothing of its search.
#[test]
fn a_ray_ends_at_the_first_change_of_sign() {
    const STEPS: usize = 400;
    let (mut random, rays) = (Random::new(155), 60);
    let (origin, spacing) = (floats(&[-6.0; 3], [1, 3]), floats(&[1.0, 1.5, 2.0], [1, 3]));
    let linear = SdfGrid::new(random.tensor([1, 1, 7, 9, 13], -0.6, 1.0), origin, spacing);
    let (origins, directions) =
        (random.tensor([1, rays, 3], -2.0, 2.0), random.tensor([1, rays, 3], -1.0, 1.0));
    let units = directions.clone() / directions.clone().square().sum_dim(2).sqrt();
    for field in [linear.clone(), linear.with_interpolation(Interpolation::Cubic)] {
        let options = RayOptions::default().with_range(4.0);
        let lengths = read(&sdf::ray_cast(&field, origins.clone(), directions.clone(), &options));
        let times: Vec<f64> = lengths
            .iter()
            .flat_map(|length| {
                (1..=STEPS).map(move |step| length.min(4.0) * step as f64 / STEPS as f64)
            })
            .collect();
        let [from, along] = [&origins, &units].map(|vectors| vectors.clone().swap_dims(0, 1));
        let values = read(&sdf::sample(
            &field,
            from + along * floats(&times, [rays, STEPS, 1]),
            &Default::default(),
        ));
        for (length, values) in lengths.iter().zip(values.chunks(STEPS)) {
            assert!(
                values[..STEPS - 1].iter().all(|value| value * values[0] > 0.0),
                "{length}: {values:?}"
            );
            assert!(length.is_infinite() || values[STEPS - 1].abs() < 1e-5, "{length}: {values:?}");
        }
        assert!(lengths.iter().filter(|length| length.is_finite()).count() > rays / 2);
    }
}

#[test]
fn gradients_of_rays_through_a_field_and_a_mask() {
    let mut random = Random::new(156);
    let inputs = [
        random.numbers(25, -1.0, 1.0),
        random.numbers(2, -2.1, -1.9),
        random.numbers(2, 0.9, 1.1),
        random.numbers(16, -1.0, 1.0),
        random.numbers(16, -1.0, 1.0),
    ];
    check_gradients(&inputs, |inputs| {
        let (values, [origin, spacing]) = (
            inputs[0].clone().reshape([1, 1, 5, 5]),
            [1, 2].map(|n| inputs[n].clone().unsqueeze()),
        );
        let [origins, directions] = [3, 4].map(|n| inputs[n].clone().reshape([1, 8, 2]));
        let field = SdfGrid::new(values.clone(), origin.clone(), spacing.clone());
        let cubic = field.clone().with_interpolation(Interpolation::Cubic);
        let all = [
            (&field).into(),
            (&cubic).into(),
            Obstacles::from_mask(values.greater_elem(0.4), origin, spacing),
        ];
        all.map(|obstacles| {
            flat(sdf::ray_cast(obstacles, origins.clone(), directions.clone(), &Default::default()))
        })
        .into()
    });
}

#[test]
fn a_mounted_lidar_has_gradients_by_a_field_its_poses_and_its_angles() {
    let mut random = Random::new(158);
    let bowl = |node: u8| 1.6 - (f64::from(node % 5) - 2.0).hypot(f64::from(node / 5) - 2.0);
    let inputs = [
        (0..25).map(|node| bowl(node) + random.number(-0.1, 0.1)).collect(),
        vec![2.1, 1.8, 0.3, 1.7, 2.3, -2.0],
        vec![0.2, -0.1, 0.4],
        vec![-1.0, 0.1, 1.9],
    ];
    check_gradients(&inputs, |inputs| {
        let ones = inputs[2].ones_like().narrow(0, 0, 2).unsqueeze::<2>();
        let field = SdfGrid::new(inputs[0].clone().reshape([1, 1, 5, 5]), ones.zeros_like(), ones);
        let lidar = Lidar::fan(inputs[3].clone()).with_mount(poses(inputs[2].clone().unsqueeze()));
        let ranges = sdf::lidar(&field, &poses(inputs[1].clone().reshape([1, 2, 3])), &lidar);
        assert!(read(&ranges).iter().all(|range| range.is_finite()));
        vec![flat(ranges)]
    });
}

#[test]
fn depth_images_have_gradients_by_a_field() {
    let mut random = Random::new(157);
    let slope =
        (0..27).map(|node| 1.2 - f64::from(node / 9) + random.number(-0.15, 0.15)).collect();
    let inputs = [slope, vec![1.1, 0.9, 0.1, 0.05, -0.1, 0.3, 1.2], vec![4.0, 5.0, 1.2, 0.4]];
    check_gradients(&inputs, |inputs| {
        let ones = inputs[1].ones_like().narrow(0, 0, 3).unsqueeze::<2>();
        let field =
            SdfGrid::new(inputs[0].clone().reshape([1, 1, 3, 3, 3]), ones.zeros_like(), ones);
        let (eye, camera) = (
            poses(inputs[1].clone().unsqueeze()),
            Camera::new([2, 3], inputs[2].clone().unsqueeze()),
        );
        vec![flat(sdf::depth(&field, &eye, &camera))]
    });
}

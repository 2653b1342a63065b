//! The algebra of poses, against Rodrigues' formula.

use std::f64::consts::{PI, TAU};

use burn::prelude::*;
use burn_geometry::Poses;
use burn_geometry::mesh::{self, MeshBvh, Meshes};
use burn_geometry::sdf::{self, SdfGrid};
use burn_geometry_models::layers::{self, LearnedSdfConfig, SdfFeaturesConfig};

use crate::support::finite_differences::{check_gradients, flat};
use crate::support::solid::{cloud, length, placed, triples, turned};
use crate::support::*;

/// Rows of planar poses or of positions with xyzw quaternions, by their last axis.
pub fn poses(values: Tensor<3>) -> Poses {
    match values.dims()[2] {
        3 => Poses::planar(values),
        _ => Poses::xyzw(values.clone().narrow(2, 0, 3), values.narrow(2, 3, 4)),
    }
}

#[test]
fn poses_in_space_move_points_as_rotations_do() {
    let mut random = Random::new(150);
    let [outer, inner] = [(); 2].map(|()| random.numbers(7 * 9, -3.0, 3.0));
    let points = triples(&random.numbers(3 * 9, -2.0, 2.0));
    let [a, b] = [&outer, &inner].map(|values| poses(floats(values, [1, 9, 7])));
    let each = |map: &dyn Fn(usize) -> [f64; 3]| (0..9).flat_map(map).collect::<Vec<_>>();
    let twice = each(&|k| placed(placed(points[k], &inner[7 * k..]), &outer[7 * k..]));
    assert_values(&a.compose(&b).apply(cloud(&points)), &twice, 1e-5);
    assert_values(
        &a.rotate(cloud(&points)),
        &each(&|k| turned(points[k], &outer[7 * k + 3..])),
        1e-5,
    );
    assert_values(&a.inverse().apply(a.apply(cloud(&points))), points.as_flattened(), 1e-5);
    let for_all = each(&|k| placed(points[k], &outer));
    assert_values(&a.narrow(0, 1).apply(cloud(&points).unsqueeze::<4>()), &for_all, 1e-5);
    let real_first = Poses::wxyz(
        a.positions(),
        Tensor::cat(vec![a.orientations().narrow(2, 3, 1), a.orientations().narrow(2, 0, 3)], 2),
    );
    assert_eq!(bits(&real_first.values()), bits(&a.values()));
}

#[test]
fn a_step_of_any_length_is_exact() {
    let (start, spin, point) =
        ([1.0, 2.0, 3.0, 0.5, -1.0, 2.0, 1.5], [3.0, -4.0, 12.0], [1.0, 0.5, -2.0]);
    let later =
        poses(floats(&start, [1, 1, 7])).integrate(cloud(&[[2.0, 0.0, -2.0]]), cloud(&[spin]), 1.5);
    let (sin, cos) = (length(spin) * 0.75).sin_cos();
    let step = [4.0, 2.0, 0.0, spin[0] * sin, spin[1] * sin, spin[2] * sin, cos * length(spin)];
    assert_values(&later.apply(cloud(&[point])), &placed(turned(point, &start[3..]), &step), 2e-5);
}

#[test]
fn headings_add_and_wrap() {
    let car = poses(floats(&[1.0, 2.0, PI / 2.0], [1, 1, 3]));
    let mounted = car.compose(&poses(floats(&[3.0, 1.0, 3.0], [1, 1, 3])));
    assert_values(&mounted.values(), &[0.0, 5.0, 3.0 + PI / 2.0 - TAU], 1e-6);
    assert_values(&car.inverse().values(), &[-2.0, 1.0, -PI / 2.0], 1e-6);
    let later = car.integrate(row(&[[1.0, 0.0]]), floats(&[50.0], [1, 1, 1]), 2.0);
    assert_values(&later.values(), &[3.0, 2.0, PI / 2.0 + 100.0 - 16.0 * TAU], 1e-5);
}

#[test]
fn gradients() {
    for (lanes, dimensions, spins) in [(3, 2, 1), (7, 3, 3)] {
        let mut random = Random::new(151);
        let mut inputs = [4 * lanes, 2 * lanes, 12 * dimensions, 4 * spins]
            .map(|len| random.numbers(len, -0.9, 0.9));
        // A body at rest must still feel a spin.
        inputs[3][..spins].fill(0.0);
        check_gradients(&inputs, |inputs| {
            let a = poses(inputs[0].clone().reshape([2, 2, lanes]));
            let b = poses(inputs[1].clone().reshape([1, 2, lanes]));
            let points = inputs[2].clone().reshape([2, 2, 3, dimensions]);
            let (velocity, spin) = (
                points.clone().sum_dim(2).squeeze_dim(2),
                inputs[3].clone().reshape([2, 2, spins]),
            );
            let moved = [a.compose(&b), a.inverse(), a.integrate(velocity, spin, 1.7)];
            let turned = [b.apply(points.clone()), a.rotate(points)];
            moved.map(|poses| flat(poses.values())).into_iter().chain(turned.map(flat)).collect()
        });
    }
}

#[test]
fn ops_on_points_take_the_positions_of_poses() {
    let corners = floats(&[0.0, 0.0, 0.0, 9.0, 0.0, 0.0, 0.0, 9.0, 0.0], [1, 3, 3]);
    let floor = MeshBvh::new(&Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device())));
    let drone = Poses::at(floats(&[1.0, 1.0, 2.0], [1, 1, 3]));
    assert_values(&mesh::nearest(&floor, &drone, &Default::default()).distances, &[2.0], 1e-6);

    // A heading is no height.
    let car = Poses::planar(floats(&[1.0, 1.0, 2.0], [1, 1, 3]));
    assert_panics("mesh::nearest: `points` must have a last axis of 3", || {
        mesh::nearest(&floor, &car, &Default::default())
    });
    let volume =
        SdfGrid::new(floats(&[0.0], [1; 5]), floats(&[0.0; 3], [1, 3]), floats(&[1.0; 3], [1, 3]));
    assert_panics("sdf::sample: `points` must have a last axis of 3", || {
        sdf::sample(&volume, &car, &Default::default())
    });
}

#[test]
fn a_layer_takes_the_poses_of_ops() {
    let grid =
        LearnedSdfConfig::new(vec![8, 8], vec![-2.0; 2], vec![2.0; 2]).init(&device()).grid();
    let layer = SdfFeaturesConfig::new(2, 3).init(&device());
    let cars = floats(&[0.5, 0.2, 1.0, -0.3, 0.1, -2.0, 0.0, 0.4, 0.3, 0.2, 0.2, 3.0], [2, 2, 3]);
    let expected = read(&layer.forward(&grid, layers::Poses::planar(cars.clone())));
    assert_values(&layer.forward(&grid, (&Poses::planar(cars)).into()), &expected, 1e-4);
}

//! Lidars and cameras.

use std::f64::consts::SQRT_2;

use burn_geometry::Poses;
use burn_geometry::scene::{self, SensorOptions};
use burn_geometry::sensor::{Camera, Lidar};

use super::*;
use crate::support::solid::{Vector, cloud, length, minus};

#[test]
fn depth_is_not_range_and_the_limits_cut_what_is_read() {
    let wall = scene_of(&[vec![(0, [0.0, 0.0, 12.0, 0.0, 0.0, 0.0, 1.0], 20.0)]]);
    let camera = Camera::new([3, 3], floats(&[1.0; 4], [1, 4]));
    let look = |camera: Camera| {
        scene::depth(&wall, &Poses::at(cloud(&[[0.0; 3]])), &camera, &Default::default()).distances
    };
    let image =
        |centre, side, corner| [corner, side, corner, side, centre, side, corner, side, corner];
    assert_values(&look(camera.clone()), &[2.0; 9], 1e-5);
    assert_values(
        &look(camera.clone().reading_range()),
        &image(2.0, 2.0 * SQRT_2, 12f64.sqrt()),
        1e-5,
    );
    let fine = Camera::spanning([16, 16], 1.5, &device());
    assert_values(&look(fine.with_limits(0.0, 2.0)), &[2.0; 256], 1e-5);
    let short = camera.with_limits(0.0, 3.0);
    assert_values(&look(short.clone()), &[2.0; 9], 1e-5);
    assert_values(&look(short.clone().reading_range()), &image(2.0, 2.0 * SQRT_2, INF), 1e-5);
    assert_values(
        &look(short.with_limits(2.5, 30.0).with_miss(0.0)),
        &image(22.0, 10.0, 10.0),
        1e-4,
    );
}

#[test]
fn mounted_sensors_see_all_but_their_own_bodies() {
    let mut random = Random::new(164);
    let worlds = [(); 2].map(|()| scattered(&mut random, 12, 3.0));
    let (scene, mount) = (scene_of(&worlds), [0.1, -0.2, 0.05, 0.3, 0.1, -0.4, 1.0]);
    let expected = |aims: &[Vector], is_depth: bool| -> Vec<[f64; 2]> {
        let each = |n: usize| {
            let (world, own, aim) =
                (&worlds[n / aims.len() / 2], 3 + n / aims.len() % 2, aims[n % aims.len()]);
            let [origin, tip] =
                [[0.0; 3], aim].map(|point| placed(placed(point, &mount), &world[own].1));
            least(world, own as i64, |solid| {
                solid.cast(origin, minus(tip, origin)) / if is_depth { length(aim) } else { 1.0 }
            })
        };
        (0..4 * aims.len()).map(each).collect()
    };
    let (options, on_body) =
        (SensorOptions::default().with_labels(true), poses(floats(&mount, [1, 1, 7])));

    let (azimuths, elevations) = ([-2.0, 0.0, 1.0, 3.0], [-0.5, 0.25, 1.0]);
    let lidar =
        Lidar::rings(floats(&azimuths, [4]), floats(&elevations, [3])).with_mount(on_body.clone());
    let beams = elevations
        .map(|up| azimuths.map(|left| [up.cos() * left.cos(), up.cos() * left.sin(), up.sin()]));
    let seen = scene::lidar(&scene, scene.viewpoints(3..5), &lidar, &options);
    assert_found(&seen.distances, &seen.bodies.unwrap(), &expected(beams.as_flattened(), false));

    let camera = Camera::spanning([5, 9], 2.0, &device()).looking_along_x().with_mount(on_body);
    let pixel = |n: i32| {
        [4.5, f64::from(4 - n % 9) * 1f64.tan(), f64::from(2 - n / 9) * 1f64.tan()].map(|x| x / 4.5)
    };
    let seen = scene::depth(&scene, scene.viewpoints(3..5), &camera, &options);
    assert_eq!(seen.distances.dims(), [2, 2, 5, 9]);
    assert_found(
        &seen.distances,
        &seen.bodies.unwrap(),
        &expected(&(0..45).map(pixel).collect::<Vec<_>>(), true),
    );
}

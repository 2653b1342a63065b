//! Finite differences of every differentiable result, by every float input.

use burn::prelude::*;
use burn_geometry::bvh::{Geometries, Kind, SegmentBvh};
use burn_geometry::mesh::MeshBvh;
use burn_geometry::scene::{self, Bodies, Scene, SensorOptions, Shapes};
use burn_geometry::sensor::{Camera, Lidar};

use super::*;
use crate::support::finite_differences::{check_gradients, flat};

/// Checks queries of two worlds of two bodies, by those and by their own inputs of these `sizes`.
fn check(
    dimensions: usize,
    sizes: &[usize],
    queries: impl Fn(&Scene, &[Tensor<1>]) -> Vec<Tensor<1>>,
) {
    let (mut random, solid) = (Random::new(165), Solid::octahedron(1.0));
    let corners = if dimensions == 2 {
        random.star(5, [0.0; 2], 1.2).concat()
    } else {
        solid.vertices.concat()
    };
    let corners = corners.into_iter().map(|x| x + random.number(-0.1, 0.1)).collect();
    let mut inputs = vec![
        corners,
        random.numbers(4 * (4 * dimensions - 5), -1.0, 1.0),
        random.numbers(4, 1.0, 2.5),
    ];
    inputs.extend(sizes.iter().map(|&size| random.numbers(size, -1.2, 1.2)));
    check_gradients(&inputs, |inputs| {
        let vertices = inputs[0].clone().reshape([1, -1, dimensions as i32]);
        let shapes: Shapes = match dimensions {
            2 => (&SegmentBvh::new(&Geometries::new(vertices, Kind::Ring))).into(),
            _ => (&MeshBvh::new(&solid.on(vertices))).into(),
        };
        let bodies =
            Bodies::new(Tensor::zeros([1, 1], &inputs[0].device()), poses(rows(&inputs[1], 2)));
        let scene =
            Scene::new(shapes, &bodies.clone().with_scales(inputs[2].clone().reshape([2, 2])));
        queries(&scene.with_poses(&bodies.poses().narrow(0, 1)), &inputs[3..])
    });
}

fn rows(values: &Tensor<1>, count: i32) -> Tensor<3> {
    values.clone().reshape([2, count, -1])
}

#[test]
fn points_and_rays() {
    for dimensions in [2, 3] {
        check(dimensions, &[10 * dimensions; 2], |scene, inputs| {
            let found = scene::nearest(scene, rows(&inputs[0], 5), &signed());
            let hits = scene::ray_cast(
                scene,
                rows(&inputs[0], 5),
                rows(&inputs[1], 5),
                &Default::default(),
            );
            vec![
                flat(found.distances),
                flat(found.points.unwrap()),
                flat(hits.distances),
                flat(hits.normals.unwrap()),
            ]
        });
    }
}

#[test]
fn a_mounted_lidar() {
    check(2, &[3, 7], |scene, inputs| {
        let lidar = Lidar::fan(inputs[1].clone() * 2.5)
            .with_mount(poses(inputs[0].clone().unsqueeze()))
            .with_limits(0.1, 9.0);
        vec![flat(
            scene::lidar(scene, scene.viewpoints(0..2), &lidar, &Default::default()).distances,
        )]
    });
}

#[test]
fn cameras() {
    check(3, &[14, 8], |scene, inputs| {
        let (eyes, camera) = (
            poses(rows(&inputs[0], 1) / 3.0),
            Camera::new([2, 3], inputs[1].clone().reshape([2, 4]) + 2.0),
        );
        let cameras = [camera.clone(), camera.looking_along_x().reading_range()];
        let images = cameras.map(|camera| {
            scene::depth(scene, &eyes, &camera, &SensorOptions::default().with_normals(true))
        });
        images
            .into_iter()
            .flat_map(|image| [flat(image.distances), flat(image.normals.unwrap())])
            .collect()
    });
}

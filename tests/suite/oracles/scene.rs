use burn::prelude::*;
use burn_geometry::Poses;
use burn_geometry::bvh::{Geometries, Kind, SegmentBvh};
use burn_geometry::mesh::MeshData;
use burn_geometry::scene::{self, Bodies, NearestOptions, Scene, SensorOptions, Shapes};
use burn_geometry::sensor::{Camera, Lidar};

use super::mesh::check_gradients;
use super::{Case, Replay};
use crate::support::solid::triples;
use crate::support::{device, ints, largest, read};

pub fn replay_of(op: &str) -> Option<Replay> {
    Some(match op {
        "signed_distance" | "signed_distance_grad" => signed_distance,
        "ray_cast" | "ray_cast_grad" => ray_cast,
        "depth" => depth,
        "lidar_2d" => planar_lidar,
        _ => return None,
    })
}

fn world(case: &Case) -> (Scene, [(&'static str, Tensor<3>); 3]) {
    let [mut vertices, mut faces] =
        ["vertices", "faces"].map(|name| triples(&case.input(name).values).into_iter());
    let counts = case.input("vertex_counts").values.iter().zip(&case.input("face_counts").values);
    let mesh = |(&corners, &count): (&f64, &f64)| {
        let faces = faces.by_ref().take(count as usize).map(|face| face.map(|index| index as u32));
        MeshData::new(vertices.by_ref().take(corners as usize).collect(), faces.collect())
    };
    let shapes = Shapes::upload(&counts.map(mesh).collect::<Vec<_>>(), &device());
    let [position, quaternion, scale] = ["position", "quaternion", "scale"]
        .map(|name| case.input(name).floats::<3>().require_grad());
    let bodies =
        Bodies::new(case.input("shape").ints(), Poses::xyzw(position.clone(), quaternion.clone()))
            .with_scales(scale.clone().squeeze_dim(0));
    let leaves =
        [("grad_position", position), ("grad_quaternion", quaternion), ("grad_scale", scale)];
    (Scene::new(shapes, &bodies), leaves)
}

/// A share of the largest coordinate of some inputs.
fn rounding(case: &Case, inputs: [&str; 2]) -> f64 {
    2e-6 * largest(&inputs.map(|name| largest(&case.input(name).values)))
}

fn signed_distance(case: &Case) {
    let ((scene, leaves), options) = (world(case), NearestOptions::default().with_signed(true));
    let found = scene::nearest(&scene, case.input("points").floats::<3>(), &options);
    if case.op.ends_with("_grad") {
        return check_gradients(case, found.distances, &leaves);
    }
    case.check("signed_distance", &read(&found.distances), rounding(case, ["position", "points"]));
    case.check_untied("body", &read(&found.bodies), 0.0);
}

fn ray_cast(case: &Case) {
    let (scene, leaves) = world(case);
    let [origins, directions] =
        ["origins", "directions"].map(|name| case.input(name).floats::<3>());
    let hits = scene::ray_cast(&scene, origins, directions, &Default::default());
    if case.op.ends_with("_grad") {
        return check_gradients(case, hits.distances, &leaves);
    }
    case.check_untied(
        "distance",
        &read(&hits.distances),
        10.0 * rounding(case, ["position", "origins"]),
    );
    case.check_untied("body", &read(&hits.bodies), 0.0);
    let [bodies, normals] = ["body", "normal"].map(|name| &case.expected(name).values);
    case.compare("normal", &read(&hits.normals.unwrap()), normals, |index| {
        (bodies[index / 3] >= 0.0 && !case.near_tie(index, normals.len())).then_some(1e-3)
    });
}

fn depth(case: &Case) {
    let ((scene, _), size) =
        (world(case), ["height", "width"].map(|name| case.number(name) as usize));
    let eye = Poses::xyzw(case.input("eye").floats(), case.input("eye_quaternion").floats());
    let camera = Camera::new(size, case.input("intrinsics").floats());
    for (name, camera) in [("depth", camera.clone()), ("range", camera.reading_range())] {
        let image =
            scene::depth(&scene, &eye, &camera, &SensorOptions::default().with_labels(true));
        case.check_untied(
            name,
            &read(&image.distances),
            10.0 * rounding(case, ["position", "eye"]),
        );
        case.check_untied("body", &read(&image.bodies.unwrap()), 0.0);
    }
}

fn planar_lidar(case: &Case) {
    let rings = Tensor::cat(["outline", "walls"].map(|name| case.input(name).floats()).into(), 0);
    let (cars, count) = (Poses::planar(case.input("poses").floats()), case.input("poses").shape[0]);
    let poses = cars.cat(&Poses::at(Tensor::zeros([1, 1, 2], &device())));
    let bodies = Bodies::new(ints(&[vec![0; count], vec![1]].concat()).unsqueeze(), poses);
    let scene = Scene::new(&SegmentBvh::new(&Geometries::new(rings, Kind::Ring)), &bodies);
    let (lidar, options) =
        (Lidar::fan(case.input("angles").floats()), SensorOptions::default().with_labels(true));
    let seen = scene::lidar(&scene, scene.viewpoints(0..count), &lidar, &options);
    case.check_untied(
        "distance",
        &read(&seen.distances),
        10.0 * rounding(case, ["walls", "poses"]),
    );
    case.check_untied("body", &read(&seen.bodies.unwrap()), 0.0);
}

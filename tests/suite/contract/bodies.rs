//! The table's ops on poses: scenes, sensors and contact.

use burn::prelude::*;
use burn_geometry::bvh::{Geometries, Kind, SegmentBvh};
use burn_geometry::contact::{self, Colliders, IouOptions};
use burn_geometry::scene::{
    self, Bodies, NearestOptions, Scene, SensorOptions, Shapes, Viewpoints,
};
use burn_geometry::sdf::{self, Obstacles, SdfGrid};
use burn_geometry::sensor::{Camera, Lidar};
use burn_geometry::{Poses, Queries};

use super::meshes::tree;
use super::table::{Op, placement, queries};
use super::trial::Call;

fn planar(call: &mut Call) -> Poses {
    Poses::planar(call.coordinates("GK3", -2.0, 2.0))
}

fn spatial(call: &mut Call) -> Poses {
    Poses::xyzw(call.coordinates("GK3", -1.0, 1.0), call.coordinates("GK4", -1.0, 1.0))
}

/// Each world uses the shape of its own number.
fn bodies(call: &mut Call, shapes: &Shapes, poses: Poses) -> Bodies {
    let numbers = TensorData::new((0..shapes.len() as i32).collect(), [shapes.len(), 1]);
    let numbers = Tensor::from_data(numbers, &poses.values().device());
    Bodies::new(numbers, poses).with_scales(call.coordinates("GK", 0.5, 1.5))
}

fn scene_of(call: &mut Call, shapes: Shapes, poses: fn(&mut Call) -> Poses) -> Scene {
    let poses = poses(call);
    Scene::new(&shapes, &bodies(call, &shapes, poses))
}

fn outlines(call: &mut Call) -> Shapes {
    (&SegmentBvh::new(&Geometries::new(call.coordinates("GN2", -4.0, 4.0), Kind::Ring))).into()
}

fn eyes(call: &mut Call) -> Queries<3> {
    Queries::new(call.coordinates("BQ7", 0.0, 1.0)).with_index(call.index())
}

fn camera(call: &mut Call) -> Camera {
    Camera::new([2, 3], call.coordinates("B4", 1.0, 2.0))
}

fn triangles(call: &mut Call) -> Colliders {
    Colliders::polygons(call.coordinates("GKH2", -3.0, 3.0)).with_counts(call.counts("GK"))
}

fn boxes(call: &mut Call) -> Colliders {
    Colliders::boxes(&spatial(call), call.coordinates("GK3", 1.0, 3.0))
}

pub const BODIES: &[Op] = &[
    ("the algebra of poses", |call| {
        let moved = spatial(call).compose(&spatial(call).inverse());
        let later = moved.integrate(
            call.coordinates("GK3", -1.0, 1.0),
            call.coordinates("GK3", -1.0, 1.0),
            0.5,
        );
        let points = later.apply(call.coordinates::<4>("GKQ3", -1.0, 1.0));
        let vectors = later.rotate(later.positions());
        call.result("GKQ3", points);
        call.result("GK3", vectors);
    }),
    ("scene::nearest, after Scene::update_poses", |call| {
        let shapes = outlines(call);
        let scene = scene_of(call, shapes, planar).update_poses(&planar(call), call.mask("G"));
        let points = Viewpoints::from(queries(call, "BQ2")).ignoring(call.mask("BQ"));
        let found = scene::nearest(&scene, points, &NearestOptions::default().with_signed(true));
        call.result("BQ", found.distances);
        call.result("BQ2", found.points.unwrap());
        call.labels("BQ", found.bodies);
    }),
    ("scene::ray_cast, after Scene::update", |call| {
        let (shapes, poses) = (outlines(call), planar(call));
        let scene = scene_of(call, shapes.clone(), planar)
            .update(&bodies(call, &shapes, poses), call.mask("G"));
        let hits = scene::ray_cast(
            &scene,
            queries(call, "BQ2"),
            call.coordinates("BQ2", -1.0, 0.0),
            &Default::default(),
        );
        call.result("BQ", hits.distances);
        call.result("BQ2", hits.normals.unwrap());
        call.labels("BQ", hits.primitives);
    }),
    ("scene::lidar", |call| {
        let shapes = outlines(call);
        let (scene, lidar) =
            (scene_of(call, shapes, planar), Lidar::fan(call.coordinates("C", -3.0, 3.0)));
        let seen = scene::lidar(&scene, queries(call, "BQ3"), &lidar, &Default::default());
        call.result("BQC", seen.distances);
    }),
    ("scene::depth", |call| {
        let shapes = (&tree(call)).into();
        let (scene, options) =
            (scene_of(call, shapes, spatial), SensorOptions::default().with_labels(true));
        let seen = scene::depth(&scene, eyes(call), &camera(call), &options);
        call.result("BQ23", seen.distances);
        call.labels("BQ23", seen.bodies.unwrap());
    }),
    ("sdf::ray_cast of a field", |call| {
        let (values, (origin, spacing)) = (call.samples::<4>("G1HW"), placement(call, "G2"));
        let (field, origins) = (SdfGrid::new(values, origin, spacing), queries(call, "BQ2"));
        let lengths =
            sdf::ray_cast(&field, origins, call.coordinates("BQ2", -1.0, 0.0), &Default::default());
        call.result("BQ", lengths);
    }),
    ("sdf::lidar and depth of a mask", |call| {
        let (mask, (origin, spacing)) = (call.mask::<5>("G1YHW"), placement(call, "G3"));
        let (walls, eyes) = (Obstacles::from_mask(mask, origin, spacing), eyes(call));
        let ranges =
            sdf::lidar(&walls, eyes.clone(), &Lidar::new(call.coordinates("C3", -1.0, 1.0)));
        let image = sdf::depth(&walls, eyes, &camera(call));
        call.result("BQC", ranges);
        call.result("BQ23", image);
    }),
    ("contact::iou", |call| {
        let found =
            contact::iou(&boxes(call), &boxes(call), &IouOptions::default().with_sizes(true));
        call.result("GK", found.iou);
        call.result("GK", found.sizes.unwrap());
    }),
    ("contact's all pairs", |call| {
        let (left, right) =
            (triangles(call), Colliders::rectangles(call.coordinates("GQ5", 0.25, 3.0)));
        call.result("GKQ", contact::iou_all_pairs(&left, &right, &Default::default()).iou);
        let found = contact::separation_all_pairs(&left, &right, &Default::default());
        call.result("GKQ", found.distances);
        call.result("GKQ2", found.normals.unwrap());
    }),
    ("contact::separation", |call| {
        let [starts, ends] = [(); 2].map(|()| call.coordinates("GK3", -4.0, 4.0));
        let arms = Colliders::capsules(starts, ends, call.coordinates("GK", 0.25, 1.0));
        let found = contact::separation(&boxes(call), &arms, &Default::default());
        call.result("GK", found.distances);
        call.result("GK3", found.left_points.unwrap());
    }),
];

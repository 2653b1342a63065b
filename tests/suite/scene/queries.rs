//! Points and rays, against the same bodies as separate meshes.

use std::f64::consts::FRAC_1_SQRT_2;

use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, Part, SegmentBvh};
use burn_geometry::contact::{self, Colliders};
use burn_geometry::scene::{self, Bodies, Scene, Viewpoints};
use burn_geometry::sensor::Lidar;
use burn_geometry::{Poses, flag};

use super::*;
use crate::support::solid::{cloud, triples};

#[test]
fn worlds_of_any_size_answer_as_their_meshes_do() {
    let mut random = Random::new(160);
    for (count, reach) in [(2, 2.0), (37, 4.0), (1500, 14.0), (10_000, 26.0)] {
        let worlds = [(); 2].map(|()| scattered(&mut random, count, reach));
        let [points, directions] = [(); 2].map(|()| random.tensor([3, 8, 3], -reach, reach));
        let (index, ignored) = ([1, 0, 1], [0, -1, 1]);
        let asked = Viewpoints::from(points.clone())
            .with_index(ints(&index))
            .ignoring(ints(&ignored).reshape([3, 1]));
        let (scene, [starts, aims]) =
            (scene_of(&worlds), [&points, &directions].map(|tensor| triples(&read(tensor))));
        let each = |measure: &dyn Fn(&Solid, usize) -> f64| -> Vec<_> {
            (0..24)
                .map(|n| {
                    least(&worlds[index[n / 8] as usize], ignored[n / 8], |solid| measure(solid, n))
                })
                .collect()
        };
        let found = scene::nearest(&scene, asked.clone(), &signed());
        assert_found(
            &found.distances,
            &found.bodies,
            &each(&|solid, n| solid.signed_distance(starts[n])),
        );
        let offsets = (found.points.unwrap() - points).square().sum_dim(2).sqrt();
        let lengths: Vec<f64> = read(&found.distances)
            .into_iter()
            .map(|x| if x < INF { x.abs() } else { NAN })
            .collect();
        assert_values(&offsets, &lengths, 1e-4);
        let hits = scene::ray_cast(&scene, asked, directions, &Default::default());
        assert_found(
            &hits.distances,
            &hits.bodies,
            &each(&|solid, n| solid.cast(starts[n], aims[n])),
        );
    }
}

#[test]
fn planar_bodies_answer_as_their_moved_outlines_do() {
    let mut random = Random::new(161);
    let outlines = [5, 9].map(|corners| random.star(corners, [0.0; 2], 1.0));
    let parts = [5, 9].map(|corners| [Part::new(Kind::Ring, corners)]);
    let shapes =
        SegmentBvh::new(&Geometries::ragged(row(&outlines.concat()).squeeze_dim(0), &parts));
    let placements = [[-2.0, 0.5, 1.0, 2.0], [2.0, -1.0, -2.5, 1.5]];
    let table = floats(placements.as_flattened(), [1, 2, 4]);
    let bodies = Bodies::new(ints(&[0, 1]).unsqueeze(), poses(table.clone().narrow(2, 0, 3)));
    let scene = Scene::new(&shapes, &bodies.with_scales(table.narrow(2, 3, 1).squeeze_dim(2)));
    let moved = outlines.iter().zip(placements).flat_map(|(outline, [x, y, heading, scale])| {
        let (sin, cos) = f64::sin_cos(heading);
        outline
            .iter()
            .map(move |[u, v]| [x + scale * (u * cos - v * sin), y + scale * (u * sin + v * cos)])
    });
    let flattened = SegmentBvh::new(&Geometries::ragged(
        row(&moved.collect::<Vec<_>>()).squeeze_dim(0),
        &[parts.concat()],
    ));
    let [points, directions] = [(); 2].map(|()| random.tensor([1, 200, 2], -3.0, 3.0));

    let found = scene::nearest(&scene, points.clone(), &signed());
    let expected =
        bvh::nearest(&flattened, points.clone(), &bvh::NearestOptions::default().with_signed(true));
    assert_values(&found.distances, &read(&expected.distances), 1e-5);
    assert_values(&found.points.unwrap(), &read(&expected.points.unwrap()), 1e-5);
    let hits = scene::ray_cast(&scene, points.clone(), directions.clone(), &Default::default());
    let expected = bvh::ray_cast(
        &flattened,
        points,
        directions,
        &bvh::RayOptions::default().with_normals(true),
    );
    assert_values(&hits.distances, &read(&expected.distances), 1e-4);
    assert_values(&hits.normals.unwrap(), &read(&expected.normals.unwrap()), 1e-5);
    assert_values(
        &(hits.primitives + hits.bodies.clamp_min(0) * 5),
        &read(&expected.segments),
        0.0,
    );
}

#[test]
fn a_body_is_scaled_then_turned_then_moved() {
    let scene =
        scene_of(&[vec![(0, [5.0, 0.0, 0.0, 0.0, 0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2], 2.0)]]);
    let hits = scene::ray_cast(
        &scene,
        cloud(&[[0.0, 0.2, 0.1]]),
        cloud(&[[1.0, 0.0, 0.0]]),
        &Default::default(),
    );
    assert_values(&hits.distances, &[4.0], 1e-6);
    assert_values(&hits.normals.unwrap(), &[-1.0, 0.0, 0.0], 1e-6);
}

#[test]
fn an_improper_body_spoils_only_its_world_and_an_absent_one_nothing() {
    let pose = [3.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0];
    let others = [
        (-1, [NAN; 7], NAN),
        (3, pose, 1.0),
        (-2, pose, 1.0),
        (0, [0.0; 7], 1.0),
        (0, pose, 0.0),
        (0, pose, 1.0),
    ];
    let scene = scene_of(&others.map(|other| vec![other, (0, pose, 1.0)]));
    let origins = Tensor::<3>::zeros([6, 1, 3], &device());
    let found = scene::nearest(&scene, origins.clone(), &signed());
    assert_values(&found.distances, &[2.5, NAN, NAN, NAN, NAN, 2.5], 1e-6);
    assert_values(&found.bodies, &[1.0, -1.0, -1.0, -1.0, -1.0, 0.0], 0.0);
    let near = scene::nearest(&scene, origins, &signed().with_max_distance(2.0));
    assert_values(&near.distances, &[INF, NAN, NAN, NAN, NAN, INF], 0.0);
}

#[test]
fn updates_change_only_the_active_worlds_and_the_given_bodies() {
    let mut random = Random::new(162);
    let [old, new] = [(); 2].map(|()| [(); 2].map(|()| scattered(&mut random, 9, 3.0)));
    let points = random.tensor([2, 30, 3], -3.0, 3.0);
    let look = |scene: &Scene| bits(&scene::nearest(scene, points.clone(), &signed()).distances);
    let (scene, second) = (scene_of(&old), bools(&[false, true]));
    let updated = scene.clone().update(&bodies(&new), second.clone());
    assert_eq!(look(&updated), look(&scene_of(&[old[0].clone(), new[1].clone()])));
    let (mut moved, poses) = (old.clone(), bodies(&new).poses().narrow(0, 4));
    (0..4).for_each(|body| moved[1][body].1 = new[1][body].1);
    assert_eq!(look(&scene.clone().update_poses(&poses, second)), look(&scene_of(&moved)));
    (0..4).for_each(|body| moved[0][body].1 = new[0][body].1);
    assert_eq!(look(&scene.clone().with_poses(&poses)), look(&scene_of(&moved)));
    assert_eq!(look(&scene), look(&scene_of(&old)), "a clone was written to");
}

#[test]
fn a_step_with_sensors_and_contact_replays_as_it_runs() {
    if !is_alone("scene::queries::a_step_with_sensors_and_contact_replays_as_it_runs") {
        return;
    }
    let device = device().inner();
    let outline = row(&[[-1.0, -0.5], [1.0, -0.5], [1.0, 0.5], [-1.0, 0.5]]).inner();
    let shapes = SegmentBvh::new(&Geometries::new(outline, Kind::Ring));
    let (sizes, lidar) = (row(&[[2.0, 1.0]]).inner(), Lidar::circle(8, &device).with_miss(5.0));
    let start = || {
        let poses = Poses::planar(Random::new(163).tensor([3, 5, 3], -3.0, 3.0).inner());
        (
            Scene::new(&shapes, &Bodies::new(Tensor::zeros([1, 1], &device), poses)),
            Tensor::<3>::zeros([3, 4, 8], &device),
        )
    };
    let step = |(scene, ranges): (Scene, Tensor<3>)| {
        let seen =
            scene::lidar(&scene, scene.viewpoints(0..4), &lidar, &Default::default()).distances;
        let cars = scene.bodies().poses().narrow(0, 4);
        let [own, parked] = [&cars, &scene.bodies().poses().narrow(4, 1)]
            .map(|poses| Colliders::boxes(poses, sizes.clone()));
        let towards = contact::separation(&own, &parked, &Default::default()).normals.unwrap();
        let moved = cars.integrate(towards, seen.clone().narrow(2, 0, 1), 0.125);
        (scene.with_poses(&moved), flag::overwrite(ranges, seen))
    };
    assert_replays(start, step, |(scene, ranges)| {
        [bits(&scene.bodies().poses().values()), bits(ranges)].concat()
    });
}

#[test]
fn the_air_in_a_valley_is_outside() {
    let corners =
        [[-9.0, -9.0, 4.0], [9.0, -9.0, 4.0], [9.0, 9.0, 4.0], [-9.0, 9.0, 4.0], [0.0; 3]];
    let valley = Solid::new(&corners, &[[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]]);
    let inside_out = Solid::octahedron(4.0).mapped(|[x, y, z]| [-x, y, z]);
    let shapes = Shapes::upload(&[valley.data(), inside_out.data()], &device());
    let [origins, points] = [0.0, 1.0].map(|z| cloud(&[[0.0, 0.0, z]; 2]).reshape([2, 1, 3]));
    let scene = Scene::new(shapes, &Bodies::new(ints(&[0, 1]).reshape([2, 1]), Poses::at(origins)));
    assert_values(
        &scene::nearest(&scene, points, &signed()).distances,
        &[9.0 / 97f64.sqrt(), -(3f64.sqrt())],
        1e-5,
    );
}

#[test]
fn a_detached_scene_trains_on_with_rays_from_its_bodies() {
    let at = |x| (0, [x, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0], 1.0);
    let mut scene = scene_of(&[vec![at(0.0), at(5.0)]]);
    for _ in 0..2 {
        let position = cloud(&[[1.0, 0.1, 0.2]]).require_grad();
        scene = scene.detach().with_poses(&Poses::at(position.clone()));
        let hits = scene::ray_cast(
            &scene,
            scene.viewpoints(0..1),
            cloud(&[[1.0, 0.0, 0.0]]),
            &Default::default(),
        );
        assert_close(&gradient(hits.distances.sum(), &position), &[-1.0, 0.0, 0.0], 1e-6);
    }
}

#[test]
fn a_seam_between_zero_and_minus_zero_is_closed() {
    let mut inside_out = Solid::octahedron(3.0).mapped(|[x, y, z]| [-x, y, z]).data();
    let corner = &mut inside_out.faces[0][0];
    let twin = inside_out.vertices[*corner as usize].map(|x| if x == 0.0 { -x } else { x });
    *corner = inside_out.vertices.len() as u32;
    inside_out.vertices.push(twin);
    let middle = cloud(&[[0.0; 3]]);
    let body = Bodies::new(ints(&[0]).reshape([1, 1]), Poses::at(middle.clone()));
    let scene = Scene::new(Shapes::upload(&[inside_out], &device()), &body);
    assert_values(&scene::nearest(&scene, middle, &signed()).distances, &[-(3f64.sqrt())], 1e-5);
}

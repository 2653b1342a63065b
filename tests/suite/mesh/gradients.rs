//! Finite differences of every differentiable result, by every float input.

use burn::prelude::*;
use burn_geometry::mesh::{self, MeshBvh, Meshes};
use burn_geometry::sdf::{self, GridLayout, Region};

use super::signed;
use crate::support::finite_differences::{check_gradients, flat};
use crate::support::solid::Solid;
use crate::support::*;

/// The vertices of two uneven octahedra.
fn vertices(random: &mut Random) -> Vec<f64> {
    let even = Solid::octahedron(1.0).vertices.as_flattened().repeat(2);
    even.into_iter().map(|x| x + random.number(-0.2, 0.2)).collect()
}

fn rows(values: &Tensor<1>) -> Tensor<3> {
    values.clone().reshape([2, -1, 3])
}

fn meshes(vertices: &Tensor<1>) -> Meshes {
    Solid::octahedron(1.0).on(rows(vertices))
}

#[test]
fn nearest_after_a_refit() {
    let mut random = Random::new(10);
    check_gradients(&[vertices(&mut random), random.numbers(72, -1.3, 1.3)], |inputs| {
        let bvh = MeshBvh::new(&meshes(&inputs[0].zeros_like())).refit(rows(&inputs[0]));
        let found = mesh::nearest(&bvh, rows(&inputs[1]), &signed());
        vec![flat(found.distances), flat(found.points.unwrap()), flat(found.barycentrics.unwrap())]
    });
}

#[test]
fn rays() {
    let mut random = Random::new(11);
    let inputs =
        [vertices(&mut random), random.numbers(36, -0.7, 0.7), random.numbers(36, -2.0, 2.0)];
    check_gradients(&inputs, |inputs| {
        let bvh = MeshBvh::new(&meshes(&inputs[0]));
        let hits = mesh::ray_cast(&bvh, rows(&inputs[1]), rows(&inputs[2]), &Default::default());
        vec![flat(hits.distances), flat(hits.normals.unwrap()), flat(hits.barycentrics.unwrap())]
    });
}

#[test]
fn measures() {
    check_gradients(&[vertices(&mut Random::new(12))], |inputs| {
        let counts = |counts: [i32; 2]| Tensor::from_ints(counts, &inputs[0].device());
        let (meshes, options) =
            (meshes(&inputs[0]).with_counts(counts([6, 6]), counts([8, 5])), Default::default());
        let normals =
            [mesh::face_normals, mesh::vertex_normals].map(|op| flat(op(&meshes, &options)));
        [normals, [mesh::area(&meshes), mesh::volume(&meshes)]].concat()
    });
}

#[test]
fn channels_and_their_coordinates() {
    let mut random = Random::new(13);
    check_gradients(&[random.numbers(36, -1.0, 1.0), random.numbers(18, 0.0, 1.0)], |inputs| {
        let faces = Tensor::from_ints([[0, 7, -1], [3, 3, 5]], &inputs[0].device());
        vec![flat(mesh::interpolate(
            &meshes(&inputs[0]),
            rows(&inputs[0]),
            faces,
            rows(&inputs[1]),
            &Default::default(),
        ))]
    });
}

#[test]
fn samples() {
    let mut random = Random::new(14);
    let uniforms = random.numbers(30, 0.0, 1.0);
    check_gradients(&[vertices(&mut random)], |inputs| {
        let uniforms = Tensor::from_data(&uniforms[..], (&inputs[0].device(), inputs[0].dtype()));
        vec![flat(
            mesh::sample_surface(&meshes(&inputs[0]), rows(&uniforms), &Default::default()).points,
        )]
    });
}

#[test]
fn a_bake_after_an_update() {
    let mut random = Random::new(15);
    let inputs = [
        vertices(&mut random),
        vertices(&mut random),
        random.numbers(6, -0.9, -0.5),
        random.numbers(3, 0.5, 0.8),
    ];
    check_gradients(&inputs, |inputs| {
        let active = Tensor::<1, Bool>::from_bool([false, true], &inputs[0].device());
        let bvh = MeshBvh::new(&meshes(&inputs[0])).update(&meshes(&inputs[1]), active);
        let [origin, spacing] = [2, 3].map(|input| inputs[input].clone().reshape([-1, 3]));
        vec![flat(
            sdf::bake(&Region::meshes(&bvh), &GridLayout::new_3d([2, 3, 3], origin, spacing))
                .values::<5>(),
        )]
    });
}

//! Normals, areas, volumes, channels and samples.

use burn_geometry::Padding;
use burn_geometry::mesh::{self, InterpolateOptions, NormalOptions};

use crate::support::solid::{Solid, cloud, triples};
use crate::support::*;

#[test]
fn area_and_volume_are_those_of_the_host() {
    for solid in [Solid::cube(), Solid::torus(150, 60)] {
        assert_values(&mesh::area(&solid.meshes()), &[solid.area()], 2e-6 * solid.area());
        assert_values(&mesh::volume(&solid.meshes()), &[solid.volume()], 2e-6 * solid.volume());
    }
}

#[test]
fn a_volume_keeps_its_digits_far_from_the_origin() {
    let cube = Solid::cube();
    assert_values(&mesh::volume(&cube.on(cloud(&cube.vertices) + 1e6)), &[1.0], 1e-6);
}

#[test]
fn normals_point_outwards_and_padding_is_as_asked() {
    let mut solid = Solid::octahedron(2.0);
    let outwards: Vec<f64> = solid.vertices.as_flattened().iter().map(|x| x / 2.0).collect();
    solid.faces.extend([[0, 0, 1], [0, 2, 4]]);
    solid.vertices.extend([[9.0; 3]; 2]);
    let meshes = solid.meshes().with_counts(ints(&[7]), ints(&[9]));
    for (padding, fill) in [(Padding::Nan, NAN), (Padding::Zero, 0.0)] {
        let options = NormalOptions::default().with_padding(padding);
        let expected = [&outwards[..], &[0.0; 3], &[fill; 3]].concat();
        assert_values(&mesh::vertex_normals(&meshes, &options), &expected, 1e-6);
        let faces = triples(&read(&mesh::face_normals(&meshes, &options)));
        assert_close(
            &[faces[0], faces[8], faces[9]].concat(),
            &[[3f64.sqrt().recip(); 3], [0.0; 3], [fill; 3]].concat(),
            1e-6,
        );
    }
    assert_values(&meshes.vertex_mask(), &[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0], 0.0);
}

#[test]
fn interpolating_the_vertices_gives_the_point_that_was_found() {
    let (torus, points) = (Solid::torus(9, 5), Random::new(6).tensor([1, 40, 3], -3.0, 3.0));
    let (meshes, found) =
        (torus.meshes(), mesh::nearest(&torus.bvh(), points, &Default::default()));
    let blended = mesh::interpolate(
        &meshes,
        meshes.vertices(),
        found.faces,
        found.barycentrics.unwrap(),
        &Default::default(),
    );
    assert_values(&blended, &read(&found.points.unwrap()), 1e-5);
}

#[test]
fn only_the_face_minus_one_is_padding() {
    let (meshes, zero) =
        (Solid::cube().meshes(), InterpolateOptions::default().with_padding(Padding::Zero));
    let (faces, weights) = (ints(&[-1, 12, -2, 0]).unsqueeze(), cloud(&[[0.5, 0.25, 0.25]; 4]));
    let blended = mesh::interpolate(&meshes, floats(&[8.0; 8], [1, 8, 1]), faces, weights, &zero);
    assert_values(&blended, &[0.0, NAN, NAN, 8.0], 0.0);
}

#[test]
fn samples_spread_by_area_and_avoid_faces_without_one() {
    let corners = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [-3.0, 0.0, 0.0]];
    let solid = Solid::new(&corners, &[[0, 0, 0], [0, 1, 2], [1, 1, 2], [0, 2, 3], [3, 3, 3]]);
    let mut uniforms = triples(&Random::new(7).numbers(60_000, 0.0, 1.0));
    uniforms[..3].copy_from_slice(&[[0.0; 3], [1.0; 3], [7.0, -1.0, 2.0]]);
    let samples = mesh::sample_surface(&solid.meshes(), cloud(&uniforms), &Default::default());
    let faces = read(&samples.faces);
    let share = |face: f64| faces.iter().filter(|&&own| own == face).count() as f64 / 20_000.0;
    assert_eq!([0.0, 2.0, 4.0].map(share), [0.0; 3]);
    assert_close(&[1.0, 3.0].map(share), &[0.25, 0.75], 0.01);
    assert_values(&samples.points.mean_dim(1), &[-2.0 / 3.0, 1.0 / 3.0, 0.0], 0.02);
    let flat = Solid::new(&corners, &[[0, 1, 3]]).meshes();
    assert_values(
        &mesh::sample_surface(&flat, cloud(&[[0.5; 3]]), &Default::default()).points,
        &[NAN; 3],
        0.0,
    );
}

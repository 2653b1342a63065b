//! The starts of learned fields, and the losses for meshes and for matching curves.

use burn::prelude::*;
use burn_geometry::curve::Curves;
use burn_geometry::mesh::{self, MeshData};
use burn_geometry::sdf::Interpolation;
use burn_geometry_models::fit;
use burn_geometry_models::layers::*;

use crate::support::finite_differences::{check_gradients, flat};
use crate::support::solid::{Solid, cloud, triples};
use crate::support::*;

#[test]
fn a_field_starts_with_the_right_sign_from_a_mesh_or_its_points() {
    let (mut random, torus) = (Random::new(180), Solid::torus(24, 10));
    let meshes = torus.meshes();
    let samples =
        mesh::sample_surface(&meshes, random.tensor([1, 3000, 3], 0.0, 1.0), &Default::default());
    let normals =
        mesh::face_normals(&meshes, &Default::default()).select(1, samples.faces.squeeze_dim(0));
    // One point is padding, and the scan has a hole.
    let is_missing =
        (samples.points.clone() - cloud(&[[2.7, 0.0, 0.0]])).square().sum_dim(2).lower_elem(0.1);
    let points = samples.points.mask_fill(is_missing.expand([1, 3000, 3]), NAN);
    let (config, probes) =
        (LearnedSdfConfig::around(points.clone(), 48), triples(&random.numbers(900, -1.0, 1.0)));
    let probes: Vec<_> = probes.into_iter().map(|[x, y, z]| [2.8 * x, 2.8 * y, z]).collect();
    let exact: Vec<f64> = probes.iter().map(|&probe| torus.signed_distance(probe)).collect();
    let starts = [
        (config.init_from_mesh(&meshes), 0.08),
        (config.init_from_points(points.clone(), Some(normals)), 0.35),
        (config.init_from_points(points, None), 0.35),
    ];
    for (field, tolerance) in starts {
        assert_values(&field.forward(cloud(&probes)).values, &exact, tolerance);
        let losses = read(&fit(field, 2, 0.001, LearnedSdf::smoothness_loss).losses);
        assert!(losses[1] < losses[0], "it does not train: {losses:?}");
    }
}

#[test]
fn a_thin_slab_has_an_inside() {
    let slab = Solid::cube().mapped(|[x, y, z]| [x, y, z * 0.17]).meshes();
    let uniforms = Random::new(184).tensor([1, 5000, 3], 0.0, 1.0);
    let points = mesh::sample_surface(&slab, uniforms, &Default::default()).points;
    let field = LearnedSdfConfig::around(points.clone(), 31).init_from_points(points, None);
    assert_values(
        &field.forward(cloud(&[[0.5, 0.5, 0.085], [0.5, 0.5, 0.25]])).values,
        &[-0.075, 0.08],
        0.02,
    );
}

#[test]
fn a_refined_field_keeps_its_shape() {
    let probes = Random::new(181).tensor([1, 200, 2], -1.0, 1.0);
    for (interpolation, tolerance) in [(Interpolation::Linear, 1e-5), (Interpolation::Cubic, 1e-4)]
    {
        let config = LearnedSdfConfig::new(vec![12, 9], vec![-2.0; 2], vec![2.0, 3.0]);
        let field = config.with_interpolation(interpolation).init(&device());
        assert_values(
            &field.refined(3).forward(probes.clone()).values,
            &read(&field.forward(probes.clone()).values),
            tolerance,
        );
    }
}

#[test]
fn a_start_without_usable_points_is_refused() {
    assert_panics("must include a finite one", || LearnedSdfConfig::around(row(&[[NAN, 0.0]]), 9));
    assert_panics("must lie at several places", || {
        LearnedSdfConfig::around(row(&[[1.0, 0.0]; 2]), 9)
    });
    let config = LearnedSdfConfig::around(row(&[[0.0; 2], [1.0; 2]]), 9);
    assert_panics("must enclose a room", || {
        config.init_from_points(row(&[[0.0; 2], [1.0; 2]]), None)
    });
    let spoiled = crate::sdf::unit_grid(floats(&[0.0, 1.0, NAN, 2.0], [1, 1, 2, 2]));
    assert_panics("must be finite at every node", || config.init_from_grid(&spoiled));
    assert_panics("must have 2 dimensions, got 3", || {
        config.init_from_points(cloud(&[[0.0; 3]]), None)
    });
}

#[test]
fn pieces_are_joined_by_equal_vertices() {
    let cube = Solid::cube().data();
    let beside = |shift: f64| {
        let other = Solid::cube().mapped(|corner| corner.map(|x| x + shift)).vertices;
        let faces = cube.faces.iter().flat_map(|&face| [face, face.map(|index| index + 8)]);
        MeshData::new([cube.vertices.clone(), other].concat(), faces.collect()).pieces()
    };
    assert_eq!([MeshData::default().pieces(), beside(1.0), beside(2.0)], [0, 1, 2]);
}

#[test]
fn mesh_losses_count_only_real_faces() {
    let (solid, corners) = (Solid::octahedron(1.0), cloud(&Solid::octahedron(1.0).vertices));
    let meshes = solid.on(corners.repeat_dim(0, 3)).with_counts(ints(&[6, 6, 5]), ints(&[8, 0, 8]));
    assert_values(&edge_loss(&meshes), &[2.0, 0.0, NAN], 1e-6);
    assert_values(&crease_loss(&meshes), &[2.0 - 2.0 / 3f64.sqrt(), 0.0, NAN], 1e-6);
    let mut random = Random::new(182);
    check_gradients(
        &[solid.vertices.concat().iter().map(|x| x + random.number(-0.2, 0.2)).collect()],
        |inputs| {
            let meshes = solid.on(inputs[0].clone().reshape([1, 6, 3]));
            vec![edge_loss(&meshes), crease_loss(&meshes)]
        },
    );
}

#[test]
fn a_cost_is_the_loss_of_its_pair_in_the_plane_and_in_space() {
    let mut random = Random::new(183);
    let (guesses, truths) =
        (random.tensor([4, 5, 2], -2.0, 2.0), random.tensor([6, 4, 2], -2.0, 2.0));
    let counts = [4, 3, 0, 1, 4, 2];
    let loss = |pair: usize| {
        let truth = pair / 6 * 3 + pair % 3;
        let truth = Curves::closed(truths.clone().narrow(0, truth, 1))
            .with_counts(ints(&counts[truth..=truth]));
        read(&curve_loss(&Curves::open(guesses.clone().narrow(0, pair / 3, 1)), &truth))[0]
    };
    let expected: Vec<f64> = (0..12).map(loss).collect();
    // CUDA's `matmul` would round to ten bits.
    let tilted = |points: Tensor<3>| {
        points.select(2, ints(&[0, 1, 0])) * floats(&[0.6, 1.0, 0.8], [1, 1, 3])
    };
    for [guesses, truths] in [
        [guesses.clone(), truths.clone()],
        [guesses.select(1, ints(&[4, 3, 2, 1, 0])), truths].map(tilted),
    ] {
        let costs = curve_loss_all_pairs(
            &Curves::open(guesses),
            &Curves::closed(truths).with_counts(ints(&counts)),
            2,
        );
        assert_eq!(costs.dims(), [2, 2, 3]);
        assert_values(&costs, &expected, 1e-4);
    }
    check_gradients(&[random.numbers(18, -1.0, 1.0), random.numbers(18, -1.0, 1.0)], |inputs| {
        let [a, b] = [0, 1].map(|side| inputs[side].clone().reshape([2, 3, 3]));
        vec![flat(curve_loss_all_pairs(&Curves::open(a), &Curves::closed(b), 1))]
    });
}

//! Queries against brute force, and on meshes that are ragged, moved or improper.

use burn::prelude::*;
use burn_geometry::mesh::{self, MeshBvh, Meshes, RayOptions};
use burn_geometry::sdf::{self, GridLayout, Region};
use burn_geometry::{Queries, flag, with_deterministic_gradients};

use super::signed;
use crate::support::solid::{Solid, cloud, triples};
use crate::support::*;

#[track_caller]
fn assert_answers_like(bvh: &MeshBvh, row: i64, solid: &Solid) {
    let mut random = Random::new(3);
    let [points, directions] = [3.0, 1.0].map(|reach| triples(&random.numbers(180, -reach, reach)));
    let queries = || Queries::new(cloud(&points)).with_index(ints(&[row]));
    let each = |answer: fn(&Solid, [f64; 3]) -> f64| -> Vec<f64> {
        points.iter().map(|&point| answer(solid, point)).collect()
    };
    assert_values(
        &mesh::nearest(bvh, queries(), &signed()).distances,
        &each(Solid::signed_distance),
        1e-5,
    );
    assert_values(&mesh::winding_number(bvh, queries()), &each(Solid::winding), 0.05);
    let hits = mesh::ray_cast(bvh, queries(), cloud(&directions), &Default::default());
    let expected: Vec<f64> =
        points.iter().zip(&directions).map(|(&from, &to)| solid.cast(from, to)).collect();
    assert_values(&hits.distances, &expected, 1e-4);
}

#[test]
fn trees_of_every_size_give_what_brute_force_does() {
    for (along, around) in [(3, 3), (11, 5), (37, 13), (131, 41)] {
        let torus = Solid::torus(along, around);
        assert_answers_like(&torus.bvh(), 0, &torus);
    }
}

#[test]
fn many_queries_give_what_they_do_in_small_calls() {
    let (bvh, mut random, count) = (Solid::torus(16, 8).bvh(), Random::new(4), 100_000);
    let [points, directions] = [3.0, 1.0].map(|reach| random.tensor([1, count, 3], -reach, reach));
    let answers = |len: usize| {
        let [points, directions] = [&points, &directions].map(|all| all.clone().narrow(1, 0, len));
        let hits = mesh::ray_cast(&bvh, points.clone(), directions, &Default::default());
        [hits.distances, mesh::nearest(&bvh, points, &signed()).distances]
            .map(|all| read(&all)[..900].to_vec())
    };
    for (many, few) in answers(count).iter().zip(&answers(900)) {
        assert_close(many, few, 1e-5);
    }
}

/// A torus and a cube, with NaN and stray indices in the padding.
fn ragged(solids: &[Solid]) -> Meshes {
    let (mut vertices, mut faces) = (Vec::new(), Vec::new());
    for solid in solids {
        vertices.extend(solid.vertices.iter().copied().chain([[NAN; 3]; 70]).take(70));
        faces.extend(solid.faces.iter().copied().chain([[0, 9, 999]; 130]).take(130));
    }
    let counts = |count: fn(&Solid) -> usize| {
        ints(&solids.iter().map(|solid| count(solid) as i64).collect::<Vec<_>>())
    };
    let faces = ints(faces.as_flattened()).reshape([solids.len(), 130, 3]);
    Meshes::new(floats(vertices.as_flattened(), [solids.len(), 70, 3]), faces)
        .with_counts(counts(|solid| solid.vertices.len()), counts(|solid| solid.faces.len()))
}

#[test]
fn an_update_replaces_only_the_active_meshes() {
    let (old, new) =
        ([Solid::torus(9, 7), Solid::cube()], [Solid::octahedron(1.0), Solid::torus(5, 4)]);
    let before = MeshBvh::new(&ragged(&old));
    let after = before.clone().update(&ragged(&new), bools(&[false, true]));
    assert_answers_like(&before, 1, &old[1]);
    assert_answers_like(&after, 0, &old[0]);
    assert_answers_like(&after.clone(), 1, &new[1]);
    let kept = ragged(&[old[0].clone(), new[1].clone()]);
    assert_answers_like(&after.refit(kept.vertices()), 1, &new[1]);
}

#[test]
fn a_refit_follows_vertices_however_they_move() {
    let mut torus = Solid::torus(20, 9);
    let (before, original) = (torus.bvh(), torus.clone());
    torus.vertices.iter_mut().for_each(|[x, y, z]| (*x, *y, *z) = (*z * 2.0, *x, *y * 0.5));
    assert_answers_like(&before.clone().refit(cloud(&torus.vertices)), 0, &torus);
    assert_answers_like(&before, 0, &original);
    let spoiled = before.refit(cloud(&torus.vertices) * NAN);
    assert_answers_like(&spoiled.refit(cloud(&torus.vertices)), 0, &torus);
}

#[test]
fn an_improper_mesh_answers_with_nan() {
    let (cube, point) = (Solid::cube(), cloud(&[[0.5; 3]]));
    let changed = |change: fn(&mut Solid)| {
        let mut solid = cube.clone();
        change(&mut solid);
        solid.meshes()
    };
    for meshes in [
        changed(|cube| cube.faces[3][1] = 8),
        changed(|cube| cube.faces[3][2] = -1),
        changed(|cube| cube.vertices[5][0] = NAN),
        changed(|cube| cube.vertices[5][2] = INF),
        cube.meshes().with_counts(ints(&[7]), ints(&[12])),
    ] {
        let bvh = MeshBvh::new(&meshes);
        let found = mesh::nearest(&bvh, point.clone(), &signed());
        let hits = mesh::ray_cast(&bvh, point.clone(), point.clone(), &Default::default());
        for result in [found.distances, hits.distances, mesh::winding_number(&bvh, point.clone())] {
            assert_values(&result, &[NAN], 0.0);
        }
        assert_values(&Tensor::cat(vec![found.faces, hits.faces], 0), &[-1.0; 2], 0.0);
        assert_values(
            &Tensor::cat(vec![mesh::area(&meshes), mesh::volume(&meshes)], 0),
            &[NAN; 2],
            0.0,
        );
    }
    let unused = changed(|cube| cube.vertices.push([NAN; 3]));
    assert_values(&mesh::nearest(&MeshBvh::new(&unused), point, &signed()).distances, &[-0.5], 0.0);
}

#[test]
fn limits_cut_off_what_lies_beyond_them() {
    let (bvh, points) =
        (Solid::cube().bvh(), cloud(&[[0.5, 0.5, 1.25], [0.5, 0.5, 3.0], [0.5; 3]]));
    let found = mesh::nearest(&bvh, points.clone(), &signed().with_max_distance(0.25));
    assert_values(&found.distances, &[0.25, INF, -INF], 0.0);
    assert_values(&found.mask(), &[1.0, 0.0, 0.0], 0.0);
    let (down, options) = (cloud(&[[0.0, 0.0, -4.0]; 3]), RayOptions::default().with_range(0.5));
    assert_values(
        &mesh::ray_cast(&bvh, points.clone(), down.clone(), &options).distances,
        &[0.25, INF, 0.5],
        0.0,
    );
    assert_values(&mesh::occluded(&bvh, points.clone(), down, &options), &[1.0, 0.0, 1.0], 0.0);
    assert_panics("`options.max_distance` must be at least 0", || {
        mesh::nearest(&bvh, points, &signed().with_max_distance(-1.0))
    });
}

#[test]
fn copies_of_a_face_tie_to_the_lowest() {
    let mut copies = Solid::new(&Solid::cube().vertices, &[[4, 5, 7]; 300]);
    copies.faces[0] = [0, 1, 2];
    let (point, down) = (cloud(&[[0.75, 0.25, 2.0]]), cloud(&[[0.0, 0.0, -1.0]]));
    assert_values(&mesh::nearest(&copies.bvh(), point.clone(), &signed()).faces, &[1.0], 0.0);
    assert_values(
        &mesh::ray_cast(&copies.bvh(), point, down, &Default::default()).faces,
        &[1.0],
        0.0,
    );
}

#[test]
fn the_two_sides_of_a_sheet_tie_to_the_lowest() {
    let mut random = Random::new(8);
    let corners = triples(&random.numbers(9, -1.0, 1.0)).repeat(2);
    let (bvh, points) = (
        Solid::new(&corners, &[[0, 1, 2], [5, 4, 3]]).bvh(),
        random.tensor([1, 200, 3], -2.0, 2.0),
    );
    let middle = cloud(&corners).mean_dim(1);
    assert_values(&mesh::nearest(&bvh, points.clone(), &signed()).faces, &[0.0; 200], 0.0);
    assert_values(
        &mesh::ray_cast(&bvh, points.clone(), middle - points, &Default::default()).faces,
        &[0.0; 200],
        0.0,
    );
}

#[test]
fn a_bake_is_exact_at_every_node_and_updates_the_active_grids() {
    let (old, new) = ([Solid::torus(9, 7), Solid::cube()], [Solid::cube(), Solid::octahedron(1.3)]);
    let (origin, spacing, [nz, ny, nx]) = ([-2.9, -1.1, -0.95], [0.53, 0.41, 0.37], [6, 5, 11]);
    let layout =
        GridLayout::new_3d([nz, ny, nx], floats(&origin, [1, 3]), floats(&spacing, [1, 3]));
    let region = |solids: &[Solid]| Region::meshes(&MeshBvh::new(&ragged(solids)));
    let grid =
        sdf::bake(&region(&old), &layout).update(&region(&new), &layout, bools(&[false, true]));
    let node = |n: usize| {
        let place = [n % nx, n / nx % ny, n / nx / ny];
        [0, 1, 2].map(|axis| origin[axis] + place[axis] as f64 * spacing[axis])
    };
    let baked = |solid: &Solid| {
        (0..nz * ny * nx).map(|n| solid.signed_distance(node(n))).collect::<Vec<_>>()
    };
    assert_values(&grid.values::<5>(), &[baked(&old[0]), baked(&new[1])].concat(), 1e-5);
    let planar = GridLayout::new([2, 2], floats(&[0.0; 2], [1, 2]), floats(&[1.0; 2], [1, 2]));
    assert_panics("`layout` must have 3 axes", || sdf::bake(&region(&old), &planar));
}

/// A node may take its side from the one below, but not where a hole lets the inside fade out.
#[test]
fn a_bake_keeps_to_the_winding_number_through_thin_walls_and_holes() {
    let (mut open, mut thin) = (Solid::cube(), Solid::cube());
    open.faces.retain(|face| face.iter().any(|&corner| corner < 4));
    open.vertices.iter_mut().filter(|[.., z]| *z > 0.0).for_each(|[x, _, z]| *z += *x);
    thin.vertices.iter_mut().for_each(|[.., z]| *z = 0.52 + *z * 0.01);
    let (origin, spacing) = ([0.3, 0.4, -0.275], [0.3, 0.3, 0.1]);
    let layout = GridLayout::new_3d([40, 1, 2], floats(&origin, [1, 3]), floats(&spacing, [1, 3]));
    for solid in [open, thin] {
        let node = |n: u8| [0.3 + f64::from(n % 2) * 0.3, 0.4, f64::from(n / 2) * 0.1 - 0.275];
        let expected: Vec<f64> = (0..80).map(|n| solid.signed_distance(node(n))).collect();
        assert!(expected.iter().any(|&distance| distance < 0.0));
        let baked = sdf::bake(&Region::meshes(&solid.bvh()), &layout);
        assert_values(&baked.values::<5>(), &expected, 1e-5);
    }
}

#[test]
fn a_step_that_refits_and_updates_replays_as_it_runs() {
    if !is_alone("mesh::queries::a_step_that_refits_and_updates_replays_as_it_runs") {
        return;
    }
    let torus = Solid::torus(12, 6);
    let meshes = torus.on(cloud(&torus.vertices).inner());
    let (targets, all) =
        (Random::new(5).tensor([1, 50, 3], -2.0, 2.0).inner(), bools(&[true]).inner());
    let step = |(bvh, vertices): (MeshBvh, Tensor<3>)| {
        // A write is in place, as a replay needs, only once nothing else holds the vertices.
        let moved = {
            let tracked = vertices.clone().autodiff().require_grad();
            let loss = with_deterministic_gradients(|| {
                mesh::nearest(
                    &bvh.clone().refit(tracked.clone()),
                    targets.clone(),
                    &Default::default(),
                )
                .distances
                .sum()
            });
            // A power of two rounds alike whether or not Fusion joins the product to the difference.
            vertices.clone() - tracked.grad(&loss.backward()).unwrap() * 0.007_812_5
        };
        (
            bvh.update(&meshes.clone().with_vertices(moved.clone()), all.clone()),
            flag::overwrite(vertices, moved),
        )
    };
    assert_replays(|| (MeshBvh::new(&meshes), meshes.vertices()), step, |state| bits(&state.1));
}

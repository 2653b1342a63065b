//! Faults that other libraries have had.

use burn_geometry::mesh::{self, MeshBvh};
use burn_geometry::sdf::{self, GridLayout, Region};

use super::signed;
use crate::support::solid::{Solid, cloud, length, minus};
use crate::support::*;

#[test]
fn a_tiny_triangle_is_not_its_plane() {
    let corners = [[0.0; 3], [0.001, 0.0, 0.0], [0.0, 0.001, 0.0]];
    for face in [[0, 1, 2], [1, 2, 0], [2, 0, 1], [0, 2, 1], [1, 0, 2], [2, 1, 0]] {
        let found = mesh::nearest(
            &Solid::new(&corners, &[face]).bvh(),
            cloud(&[[3.0, 4.0, 0.002]]),
            &signed(),
        );
        assert_values(&found.distances, &[4.999_200_4], 2e-6);
        assert_values(&found.points.unwrap(), &corners[2], 1e-9);
    }
}

#[test]
fn a_triangle_may_have_an_edge_of_no_length() {
    let needle = Solid::new(&[[0.0; 3], [2.0, 0.0, 0.0], [2.0, 0.0, 0.0]], &[[0, 1, 2]]);
    let found = mesh::nearest(&needle.bvh(), cloud(&[[1.0, 3.0, 4.0]]), &signed());
    assert_values(&found.distances, &[5.0], 1e-6);
    assert_values(&found.points.unwrap(), &[1.0, 0.0, 0.0], 1e-6);
}

#[test]
fn a_mesh_without_faces_is_missed_and_harms_nothing() {
    let (bare, point) = (Solid::new(&[[0.0; 3]; 3], &[]).bvh(), cloud(&[[0.5; 3]]));
    assert_values(&mesh::nearest(&bare, point.clone(), &signed()).distances, &[INF], 0.0);
    assert_values(
        &mesh::ray_cast(&bare, point.clone(), point.clone(), &Default::default()).distances,
        &[INF],
        0.0,
    );
    assert_values(&mesh::winding_number(&bare, point.clone()), &[0.0], 0.0);
    assert_values(&mesh::nearest(&Solid::cube().bvh(), point, &signed()).distances, &[-0.5], 0.0);
}

#[test]
fn on_the_surface_the_distance_and_its_gradient_are_zero() {
    let cube = Solid::cube();
    let vertices = cloud(&cube.vertices).require_grad();
    let points = cloud(&[[1.0, 0.25, 0.5], [1.0, 1.0, 0.5], [1.0; 3]]).require_grad();
    let found = mesh::nearest(&MeshBvh::new(&cube.on(vertices.clone())), points.clone(), &signed());
    assert_values(&found.distances, &[0.0; 3], 0.0);
    let gradients = found.distances.sum().backward();
    assert_values(&points.grad(&gradients).unwrap(), &[0.0; 9], 0.0);
    assert_values(&vertices.grad(&gradients).unwrap(), &[0.0; 24], 0.0);
}

#[test]
fn the_sign_does_not_come_from_a_normal() {
    let corners = [[0.0, 1.0, 0.0], [0.0, -1.0, 0.0], [-4.0, 0.0, 0.5], [-4.0, 0.0, -0.5]];
    let wedge = Solid::new(&corners, &[[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]);
    let found = mesh::nearest(&wedge.bvh(), cloud(&[[0.3, 0.0, 0.4]]), &signed());
    assert_values(&found.distances, &[0.5], 1e-6);
    assert_values(&found.points.unwrap(), &[0.0; 3], 1e-6);
}

#[test]
fn a_hole_does_not_scale_the_distance() {
    let (mut open, middle) = (Solid::cube(), cloud(&[[0.5; 3]]));
    open.faces.truncate(10);
    assert_values(&mesh::winding_number(&open.bvh(), middle.clone()), &[5.0 / 6.0], 1e-5);
    assert_values(&mesh::nearest(&open.bvh(), middle, &signed()).distances, &[-0.5], 0.0);
}

#[test]
fn nodes_in_line_with_edges_and_vertices_keep_their_sign() {
    let layout = GridLayout::new_3d([5; 3], floats(&[-2.0; 3], [1, 3]), floats(&[1.0; 3], [1, 3]));
    let values =
        read(&sdf::bake(&Region::meshes(&Solid::octahedron(1.5).bvh()), &layout).values::<5>());
    assert_eq!(values.iter().filter(|&&value| value < 0.0).count(), 7);
    assert_close(
        &[62, 63, 64, 124].map(|node| values[node]),
        &[-0.866_025, -0.288_675, 0.5, 2.598_076],
        2e-6,
    );
}

#[test]
fn a_ray_along_an_axis_may_start_in_the_plane_of_a_box() {
    let corner = |number: usize| [(number / 2) as f64 - 7.0, (number % 2) as f64, 0.0];
    let faces = (0..16)
        .flat_map(|square| [[0, 2, 3], [0, 3, 1]].map(|face| face.map(|index| 2 * square + index)));
    let strip = Solid { vertices: (0..34).map(corner).collect(), faces: faces.collect() };
    let down = cloud(&[[0.0, 0.0, -1.0], [-0.0, -0.0, -1.0]]);
    let hits =
        mesh::ray_cast(&strip.bvh(), cloud(&[[1.0, 0.5, 3.0]; 2]), down, &Default::default());
    assert_values(&hits.distances, &[3.0; 2], 0.0);
}

#[test]
fn no_ray_slips_through_a_vertex_or_an_edge() {
    let (solid, origin) = (Solid::octahedron(1.0), [0.1, 0.2, 0.3]);
    let pairs =
        (0..6).flat_map(|a| (a..6).map(move |b| (a, b))).filter(|(a, b)| a == b || a / 2 != b / 2);
    let towards = |(a, b): (usize, usize)| {
        [0, 1, 2]
            .map(|axis| (solid.vertices[a][axis] + solid.vertices[b][axis]) / 2.0 - origin[axis])
    };
    let directions: Vec<_> = pairs.map(towards).collect();
    let hits =
        mesh::ray_cast(&solid.bvh(), cloud(&[origin; 18]), cloud(&directions), &Default::default());
    assert_values(&hits.distances, &directions.into_iter().map(length).collect::<Vec<_>>(), 1e-6);
}

fn lattice() -> Vec<[f64; 3]> {
    (0..1000).map(|n| [n % 10, n / 10 % 10, n / 100].map(|x| f64::from(2 * x - 9))).collect()
}

#[test]
fn a_face_with_no_area_is_hit_only_where_it_is() {
    let needle = Solid::new(&[[0.0; 3], [1.0, 0.0, 0.0], [3.0, 0.0, 0.0]], &[[0, 1, 2]]).bvh();
    let directions: Vec<_> = lattice().iter().map(|[x, y, z]| [2.0 - x, -y, -z]).collect();
    let hits = mesh::ray_cast(&needle, cloud(&lattice()), cloud(&directions), &Default::default());
    for (found, direction) in read(&hits.distances).into_iter().zip(directions) {
        assert!(found == INF || (found - length(direction)).abs() < 1e-4, "{found} {direction:?}");
    }
}

#[test]
fn an_origin_on_a_slanted_face_is_at_distance_zero() {
    let slope = Solid::new(&[[4.0, 0.0, 0.0], [0.0, 4.0, 0.0], [0.0, 0.0, 4.0]], &[[0, 1, 2]]);
    let origins = cloud(&[[1.5, 1.5, 1.0]; 1000]);
    let hits = mesh::ray_cast(&slope.bvh(), origins, cloud(&lattice()), &Default::default());
    assert_values(&hits.distances, &[0.0; 1000], 0.0);
}

/// Every node of a flat, slanted sheet is as thin as rounding allows.
#[test]
fn no_ray_slips_through_a_slanted_sheet_at_any_place_or_scale() {
    let node = |x: i64, y: i64| y * 25 + x;
    let cells = (0..24).flat_map(|y| (0..24).map(move |x| (x, y)));
    let halves = |(x, y)| {
        [
            [node(x, y), node(x + 1, y), node(x + 1, y + 1)],
            [node(x, y), node(x + 1, y + 1), node(x, y + 1)],
        ]
    };
    let faces: Vec<_> = cells.flat_map(halves).collect();
    for (scale, shift) in [(1.0, 0.0), (1.0, 16_384.0), (2f64.powi(-30), 0.0), (2f64.powi(30), 0.0)]
    {
        let place =
            |x: f64, y: f64, lift: f64| [x, y, x + 0.5 * y + lift].map(|c| c * scale + shift);
        let nodes = (0..25).flat_map(|y| (0..25).map(move |x| (f64::from(x), f64::from(y))));
        let sheet =
            Solid::new(&nodes.clone().map(|(x, y)| place(x, y, 0.0)).collect::<Vec<_>>(), &faces);
        let inner = nodes.filter(|&(x, y)| x.min(y) > 0.0 && x.max(y) < 24.0);
        let eye = place(-7.0, 3.0, 40.0);
        let ways: Vec<_> = inner.map(|(x, y)| minus(place(x, y, 0.0), eye)).collect();
        let hits = mesh::ray_cast(
            &sheet.bvh(),
            cloud(&vec![eye; ways.len()]),
            cloud(&ways),
            &Default::default(),
        );
        let shares: Vec<f64> = read(&hits.distances)
            .iter()
            .zip(&ways)
            .map(|(found, &way)| found / length(way))
            .collect();
        assert_close(&shares, &vec![1.0; ways.len()], 1e-5);
    }
}

#[test]
fn a_speck_is_hit_from_afar() {
    let speck = Solid::new(&[[0.0; 3], [1e-15, 0.0, 0.0], [0.0, 1e-15, 0.0]], &[[0, 1, 2]]);
    let (origin, direction) = (cloud(&[[2e-16, 2e-16, 1e19]]), cloud(&[[0.0, 0.0, -1.0]]));
    let hits = mesh::ray_cast(&speck.bvh(), origin, direction, &Default::default());
    assert_close(&[read(&hits.distances)[0] / 1e19], &[1.0], 1e-6);
}

//! The table's ops on meshes.

use burn::prelude::*;
use burn_geometry::mesh::{self, MeshBvh, Meshes, NearestOptions};
use burn_geometry::sdf::{self, GridLayout, Region};

use super::table::{Op, placement, queries};
use super::trial::Call;

/// Up to five faces on `N` vertices.
fn meshes(call: &mut Call) -> Meshes {
    let vertices: Tensor<3> = call.coordinates("GN3", -4.0, 4.0);
    let ([rows, room, _], device) = (vertices.dims(), vertices.device());
    let faces =
        Tensor::from_ints([[[0, 1, 2], [0, 2, 3], [0, 3, 1], [1, 3, 4], [2, 1, 4]]], &device);
    Meshes::new(vertices, faces)
        .with_counts(Tensor::full([rows], room as i64, &device), call.counts("G"))
}

pub fn tree(call: &mut Call) -> MeshBvh {
    MeshBvh::new(&meshes(call))
}

fn nearest(call: &mut Call, bvh: &MeshBvh) {
    let found =
        mesh::nearest(bvh, queries(call, "BQ3"), &NearestOptions::default().with_signed(true));
    call.result("BQ", found.distances);
    call.result("BQ3", found.points.unwrap());
    call.result("BQ3", found.barycentrics.unwrap());
    call.labels("BQ", found.faces);
}

pub const MESH: &[Op] = &[
    ("mesh::nearest, after a refit", |call| {
        let bvh = tree(call).refit(call.coordinates("GN3", -4.0, 4.0));
        nearest(call, &bvh);
    }),
    ("MeshBvh::update", |call| {
        let bvh = tree(call).update(&meshes(call), call.mask("G"));
        nearest(call, &bvh);
    }),
    ("mesh::winding_number", |call| {
        let numbers = mesh::winding_number(&tree(call), queries(call, "BQ3"));
        call.labels("BQ", numbers);
    }),
    ("mesh::ray_cast and occluded", |call| {
        let (bvh, origins, directions) =
            (tree(call), queries(call, "BQ3"), call.coordinates("BQ3", -1.0, 0.0));
        let hits = mesh::ray_cast(&bvh, origins.clone(), directions.clone(), &Default::default());
        call.result("BQ", hits.distances);
        call.result("BQ3", hits.normals.unwrap());
        call.result("BQ3", hits.barycentrics.unwrap());
        call.labels("BQ", mesh::occluded(&bvh, origins, directions, &Default::default()));
    }),
    ("mesh::interpolate", |call| {
        let (meshes, channels, faces) = (meshes(call), call.samples("GNC"), call.mask("BQ"));
        let values =
            mesh::interpolate(&meshes, channels, faces, queries(call, "BQ3"), &Default::default());
        call.result("BQC", values);
    }),
    ("mesh::sample_surface", |call| {
        let samples =
            mesh::sample_surface(&meshes(call), queries(call, "BQ3"), &Default::default());
        call.result("BQ3", samples.points);
        call.labels("BQ", samples.faces);
    }),
    ("mesh's measures", |call| {
        let meshes = meshes(call);
        call.result("G53", mesh::face_normals(&meshes, &Default::default()));
        call.result("GN3", mesh::vertex_normals(&meshes, &Default::default()));
        call.result("G", mesh::area(&meshes));
        call.result("G", mesh::volume(&meshes));
    }),
    ("bake of meshes", |call| {
        let (region, (origin, spacing)) = (Region::meshes(&tree(call)), placement(call, "G3"));
        let grid = sdf::bake(&region, &GridLayout::new_3d([2, 3, 2], origin, spacing));
        call.result("G1232", grid.values::<5>());
    }),
];

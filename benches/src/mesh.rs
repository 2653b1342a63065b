use std::cell::Cell;

use burn::prelude::*;
use burn_geometry::mesh::{self, MeshBvh, Meshes, NearestOptions, RayOptions};
use burn_geometry::sdf::{self, GridLayout, Region, SdfGrid};

use crate::Workload;
use crate::data::{Inputs, output, weighted_sum};

fn meshes(inputs: &Inputs) -> Meshes {
    Meshes::new(inputs.tensor("vertices"), inputs.tensor("faces"))
}

fn distance_and_face() -> NearestOptions {
    NearestOptions::default().with_points(false).with_barycentrics(false)
}

pub fn nearest(inputs: &Inputs, signed: bool) -> Workload {
    let (bvh, points) = (MeshBvh::new(&meshes(inputs)), inputs.tensor::<3, Float>("points"));
    Workload::alone(move || {
        let found = mesh::nearest(&bvh, points.clone(), &distance_and_face().with_signed(signed));
        vec![output("distance", found.distances), output("face", found.faces)]
    })
}

pub fn bake(inputs: &Inputs) -> Workload {
    let (region, side) =
        (Region::meshes(&MeshBvh::new(&meshes(inputs))), inputs.numbers("side")[0]);
    let layout =
        GridLayout::new_3d([side as usize; 3], inputs.tensor("origin"), inputs.tensor("spacing"));
    Workload::alone(move || vec![output("distance", sdf::bake(&region, &layout).values::<5>())])
}

pub fn rays(inputs: &Inputs) -> Workload {
    let (bvh, options) = (
        MeshBvh::new(&meshes(inputs)),
        RayOptions::default().with_normals(false).with_barycentrics(false),
    );
    let [origins, directions] =
        ["origins", "directions"].map(|name| inputs.tensor::<3, Float>(name));
    Workload::alone(move || {
        vec![output(
            "distance",
            mesh::ray_cast(&bvh, origins.clone(), directions.clone(), &options).distances,
        )]
    })
}

/// Keeps each tree until the next, since Fusion skips work that nothing holds.
fn trees(inputs: &Inputs, next: impl Fn(MeshBvh, &Meshes) -> MeshBvh + Send + 'static) -> Workload {
    let meshes = meshes(inputs);
    let held = Cell::new(Some(MeshBvh::new(&meshes)));
    Workload::alone(move || {
        held.set(held.take().map(|bvh| next(bvh, &meshes)));
        Vec::new()
    })
}

pub fn build(inputs: &Inputs) -> Workload {
    trees(inputs, |_, meshes| MeshBvh::new(meshes))
}

pub fn refit(inputs: &Inputs) -> Workload {
    trees(inputs, |bvh, meshes| bvh.refit(meshes.vertices()))
}

pub fn train(inputs: &Inputs) -> Workload {
    let (meshes, points) = (meshes(inputs), inputs.tensor::<3, Float>("points"));
    let (bvh, weights) =
        (MeshBvh::new(&meshes), Tensor::ones([1, points.dims()[1]], &inputs.device));
    Workload::alone(move || {
        let vertices = meshes.vertices().autodiff().require_grad();
        let found = mesh::nearest(
            &bvh.clone().refit(vertices.clone()),
            points.clone(),
            &distance_and_face(),
        );
        let gradients = weighted_sum(found.distances, &weights).backward();
        vec![output("by_vertices", vertices.grad(&gradients).expect("the vertices are tracked"))]
    })
}

/// The capacity is a tenth more than the surface needs.
pub fn surface(inputs: &Inputs) -> Workload {
    let origin = Tensor::zeros([1, 3], &inputs.device);
    let grid = SdfGrid::new(inputs.tensor::<5, Float>("values"), origin.clone(), origin + 1.0);
    let counted = sdf::surface(&grid, [0, 0], &Default::default());
    let capacity = [counted.real_vertex_counts, counted.real_face_counts]
        .map(|count| count.into_scalar::<i64>() as usize * 11 / 10);
    Workload::alone(move || {
        let found = sdf::surface(&grid, capacity, &Default::default());
        let (vertices, faces) = (found.meshes.vertices(), found.meshes.faces());
        vec![
            output("count", found.real_vertex_counts),
            output("vertices", vertices),
            output("faces", faces),
        ]
    })
}

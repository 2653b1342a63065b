//! Deforms a sphere's vertices to a target, and writes `fit_mesh.ply`:
//! `cargo run --release --example fit_mesh [MESH]`.

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::Distribution;
use burn_geometry::cloud::{self, ChamferOptions, Clouds, Direction};
use burn_geometry::mesh::{self, MeshBvh, MeshData, Meshes};
use burn_geometry_models::layers::{crease_loss, edge_loss};
use burn_geometry_models::{fit, shapes};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::flex().autodiff();
    device.seed(0);
    let ball = |[x, y, z]: [Tensor<3>; 3]| x.square() + y.square() + z.square() - 0.6;
    let jack = |axes: [Tensor<3>; 3]| {
        ball(axes.clone())
            + axes.into_iter().map(|x| (x * 4.0).cos()).reduce(|a, b| a * b).unwrap() * -0.3
    };
    let data = std::env::args_os()
        .nth(1)
        .map_or_else(|| Ok(shapes::solid(1.2, 48, jack, &device)), MeshData::read)?;

    // The target is centred, and scaled into the unit ball.
    let samples = |meshes: &Meshes, count| {
        let uniforms = Tensor::<3>::random([1, count, 3], Distribution::Default, &device);
        mesh::sample_surface(meshes, uniforms, &Default::default()).points
    };
    let points = samples(&Meshes::upload(&[data], &device), 10_000);
    let points = points.clone() - points.mean_dim(1);
    let target = Clouds::new(points.clone() / points.square().sum_dim(2).max_dim(1).sqrt());

    let sphere = Meshes::upload(&[shapes::solid(1.0, 26, ball, &device)], &device);
    let (bvh, outwards) =
        (MeshBvh::new(&sphere), ChamferOptions::default().with_direction(Direction::LeftToRight));
    let to_surface = |vertices| {
        mesh::nearest(&bvh.clone().refit(vertices), target.points(), &Default::default()).distances
    };
    let fitted = fit(Param::from_tensor(sphere.vertices()), 400, 0.01, |vertices| {
        let meshes = sphere.clone().with_vertices(vertices.val());
        cloud::chamfer(&Clouds::new(samples(&meshes, 5000)), &target, &outwards)
            + to_surface(vertices.val()).square().mean()
            + edge_loss(&meshes) * 0.1
            + crease_loss(&meshes) * 0.003
    });

    let [before, after]: [f32; 2] = [sphere.vertices(), fitted.model.val()]
        .map(|vertices| to_surface(vertices).mean().into_scalar());
    println!(
        "mean distance from the target, in the unit ball: {after:.4}, from {before:.4} before"
    );
    Ok(sphere.with_vertices(fitted.model.val()).download()[0].write("fit_mesh.ply")?)
}

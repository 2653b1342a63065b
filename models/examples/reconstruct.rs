//! Rebuilds a surface from noisy points, and writes `reconstruct.ply`:
//! `cargo run --release --example reconstruct [MESH [--normals]]`.

use burn::prelude::*;
use burn::tensor::Distribution;
use burn_geometry::cloud::{self, ChamferOptions, Clouds};
use burn_geometry::mesh::{self, MeshBvh, MeshData, Meshes};
use burn_geometry::sdf;
use burn_geometry_models::layers::{LearnedSdf, LearnedSdfConfig, eikonal_loss, normal_loss};
use burn_geometry_models::{fit, shapes};

const POINTS: usize = 20_000;
/// As a share of the mesh's longest side.
const NOISE: f64 = 0.002;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::flex().autodiff();
    device.seed(0);
    let ring = |[x, y, z]: [Tensor<3>; 3]| {
        ((x.square() + y.square()).sqrt() - 0.7).square() + z.square() - 0.06
    };
    let data = std::env::args_os()
        .nth(1)
        .map_or_else(|| Ok(shapes::solid(1.0, 64, ring, &device)), MeshData::read)?;
    let [low, high] = data.bounds().ok_or("the mesh has no faces")?;
    let size = (0..3).map(|axis| high[axis] - low[axis]).fold(0.0, f64::max);
    let truth = Meshes::upload(&[data], &device);
    let uniforms = |count| Tensor::<3>::random([1, count, 3], Distribution::Default, &device);
    let samples =
        |meshes: &Meshes, count| mesh::sample_surface(meshes, uniforms(count), &Default::default());
    let noisy =
        |points: Tensor<3>, spread| points.random_like(Distribution::Normal(0.0, spread)) + points;
    let scan = samples(&truth, POINTS);
    let points = noisy(scan.points, NOISE * size);
    let normals = std::env::args_os().any(|argument| argument == "--normals").then(|| {
        cloud::gather(
            mesh::face_normals(&truth, &Default::default()),
            scan.faces,
            &Default::default(),
        )
    });

    // The field is zero at the points, has a slope of 1 near them, and bends little. Lengths count in cells.
    let train = |field: LearnedSdf| {
        let cell = f64::from(field.grid().spacing().max().into_scalar::<f32>());
        let fitted = fit(field, 60, 0.1 * cell, |field| {
            let on = field.forward(points.clone());
            let facing = normals.clone().map(|normals| normal_loss(on.gradients, normals) * 0.1);
            let loss = (on.values / cell).square().mean()
                + eikonal_loss(field.forward(noisy(points.clone(), cell)).gradients) * 0.3
                + field.smoothness_loss() * (cell * cell);
            facing.into_iter().fold(loss, Tensor::add)
        });
        fitted.model
    };
    let start = LearnedSdfConfig::around(points.clone(), 56)
        .init_from_points(points.clone(), normals.clone());
    let field = train(train(start).refined(2));
    let surface = sdf::surface(&field.grid(), [200_000, 400_000], &Default::default()).meshes;
    let result = surface.download().remove(0);
    result.write("reconstruct.ply")?;

    let [low, high] = [low, high].map(|corner| Tensor::<3>::from_floats([[corner]], &device));
    let probes = uniforms(200_000) * (high - low.clone()) + low;
    let is_inside =
        mesh::winding_number(&MeshBvh::new(&truth), probes.clone()).abs().greater_elem(0.5).float();
    let is_positive = field.forward(probes).values.squeeze_dim::<2>(2).greater_elem(0.0).float();
    let wrong: f32 = ((is_positive * is_inside.clone()).sum() / is_inside.sum()).into_scalar();
    let [ours, theirs] =
        [&surface, &truth].map(|meshes| Clouds::new(samples(meshes, 200_000).points));
    let chamfer: f32 =
        (cloud::chamfer(&ours, &theirs, &ChamferOptions::default().with_squared(false)) / size)
            .into_scalar();
    println!("wrong sign: {:.2}% of the interior", 100.0 * wrong);
    println!("pieces: {}", result.pieces());
    println!("Chamfer distance: {:.2}% of the longest side", 100.0 * chamfer);
    Ok(())
}

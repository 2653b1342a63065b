//! Fits a signed distance field to points on a surface: `cargo run --example fit_sdf`.

use burn::prelude::*;
use burn::tensor::Distribution;
use burn_geometry::bvh::{self, Geometries, Kind, NearestOptions, SegmentBvh};
use burn_geometry_models::layers::{LearnedSdfConfig, eikonal_loss};
use burn_geometry_models::plot::{self, Plot};
use burn_geometry_models::{Error, fit, shapes};

fn main() -> Result<(), Error> {
    let device = Device::flex().autodiff();
    device.seed(0);
    let surface = shapes::lobes(200, [0.0, 0.0], 0.4, &device);
    let anywhere = || Tensor::<3>::random([1, 2048, 2], Distribution::Uniform(-1.0, 1.0), &device);

    // Zero on the points, and a gradient of unit length everywhere.
    let field = LearnedSdfConfig::new(vec![24, 24], vec![-1.0; 2], vec![1.0; 2]).init(&device);
    let fitted = fit(field, 400, 0.01, |field| {
        field.forward(surface.clone()).values.square().mean() * 30.0
            + eikonal_loss(field.forward(anywhere()).gradients)
    });

    let (ring, probes) =
        (SegmentBvh::new(&Geometries::new(surface.clone(), Kind::Ring)), anywhere());
    let exact = bvh::nearest(&ring, probes.clone(), &NearestOptions::default().with_signed(true));
    let errors = fitted.model.forward(probes).values.squeeze_dim(2) - exact.distances;
    println!("mean error: {:.4}, in a box of side 2", errors.abs().mean().into_scalar::<f32>());
    let picture = Plot::map("A fitted field").field(&fitted.model.grid(), 0.3);
    picture.dots(surface, plot::GREY).save("fit_sdf.svg")
}

//! Registers two images, and compares the result with the deformation that made one from the
//! other: `cargo run --example register`.

use burn::prelude::*;
use burn_geometry::ndimage::{Mode, Spline, SplineOptions};
use burn_geometry_models::layers::FreeFormConfig;
use burn_geometry_models::plot::Plot;
use burn_geometry_models::{Error, fit, shapes};

const SIZE: usize = 64;

fn main() -> Result<(), Error> {
    let device = Device::flex().autodiff();
    let image = shapes::checks(SIZE, &device);
    let moving = Spline::new(image.clone(), &SplineOptions::default().with_mode(Mode::Mirror));
    let truth = shapes::swirl(SIZE, 3.0, &device);
    let fixed = moving.warp(truth.clone());

    let deformation = FreeFormConfig::new(vec![SIZE, SIZE], 10.0).init::<4>(&device);
    let fitted = fit(deformation, 200, 0.2, |deformation| {
        (deformation.forward(&moving) - fixed.clone()).square().mean()
            + deformation.smoothness_loss() * 0.1
    });

    let pixels = |field: Tensor<4>| field.square().sum_dim(1).sqrt().mean().into_scalar::<f32>();
    let error = pixels(fitted.model.displacements() - truth.clone());
    println!("mean error: {error:.3} pixels, from {:.3} before", pixels(truth));
    let picture = Plot::map("Moving, fixed and registered").image(image).image(fixed);
    picture.image(fitted.model.forward(&moving)).save("register.svg")
}

//! Recovers a known warp of a volume with unequal voxels and a change of contrast:
//! `cargo run --release --example register_volume`.

use std::f64::consts::TAU;

use burn::prelude::*;
use burn::tensor::Distribution;
use burn_geometry::ndimage::{self, Mode, Spline, SplineOptions, Zoom};
use burn_geometry_models::layers::{FreeFormConfig, correlation_loss, jacobian_determinant};
use burn_geometry_models::plot::Plot;
use burn_geometry_models::{Error, fit};

/// Slices, rows and columns, and their sizes in millimetres.
const SHAPE: [usize; 3] = [20, 48, 48];
const VOXEL: [f64; 3] = [2.5, 1.0, 1.0];

fn main() -> Result<(), Error> {
    let device = Device::flex().autodiff();
    device.seed(0);
    let options = SplineOptions::default().with_mode(Mode::Mirror);
    let noise = Tensor::<5>::random([1, 1, 12, 12, 12], Distribution::Default, &device);
    let volume = ndimage::zoom(noise, Zoom::to(SHAPE), &options);
    let moving = Spline::new(volume.clone(), &options.with_order(1));

    // The true warp moves tissue by up to 4 mm along each axis. The other scan is inverted, bent and unevenly lit.
    let [z, y, x] = [2, 3, 4].map(|axis| {
        let (mut shape, len) = ([1; 5], SHAPE[axis - 2]);
        shape[axis] = len;
        Tensor::<1, Int>::arange(0..len as i64, &device).float().reshape(shape)
            * (TAU / 2.0 / (len - 1) as f64)
    });
    let bump = z.clone().sin() * y.clone().sin() * x.clone().sin() * 4.0;
    let truth =
        Tensor::cat([&y, &x, &z].map(|angle| (angle.clone() * 2.0).cos() * bump.clone()).into(), 1);
    let voxel = Tensor::<1>::from_floats(VOXEL, &device).reshape([1, 3, 1, 1, 1]);
    let fixed = (moving.warp(truth.clone() / voxel.clone()) * -1.5).exp() * (x * 0.15 + 0.5);

    let config = FreeFormConfig::new(SHAPE.into(), 10.0)
        .with_voxel_sizes(Some(VOXEL.into()))
        .with_squarings(Some(4));
    let fitted = fit(config.init::<5>(&device), 60, 0.3, |deformation| {
        correlation_loss(deformation.forward(&moving), fixed.clone(), &[3, 7, 7])
            + deformation.smoothness_loss() * 3.0
    });

    let error = fitted.model.physical_displacements() - truth.clone();
    let mean = |field: Tensor<5>| field.square().sum_dim(1).sqrt().mean().into_scalar::<f32>();
    let least: f32 = jacobian_determinant(fitted.model.displacements()).min().into_scalar();
    println!(
        "mean error: {:.3} mm or {:.3} voxels, from {:.3} mm before",
        mean(error.clone()),
        mean(error / voxel),
        mean(truth)
    );
    println!("least Jacobian determinant: {least:.2}, where a fold would be 0 or less");
    let middle = [volume, fixed, fitted.model.forward(&moving)]
        .map(|scan| scan.narrow(2, SHAPE[0] / 2, 1).squeeze_dim(2));
    middle
        .into_iter()
        .fold(Plot::map("Moving, fixed and registered"), Plot::image)
        .save("register_volume.svg")
}

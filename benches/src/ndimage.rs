use burn::prelude::*;
use burn::tensor::ops::GridSampleOptions;
use burn_geometry::ndimage::{self, SplineOptions};

use crate::data::{Inputs, output, weighted_sum};
use crate::{Run, Workload};

fn ours<const D: usize>(order: u8) -> impl Fn(Tensor<D>, Tensor<D>) -> Tensor<D> {
    let options = SplineOptions::default().with_order(order);
    move |images, coordinates| ndimage::map_coordinates(images, coordinates, &options)
}

/// Burn's own op is handed the normalised grid that it takes.
fn stock(images: Tensor<4>, grid: Tensor<4>) -> Tensor<4> {
    images.grid_sample_2d(grid, GridSampleOptions::default().with_align_corners(true))
}

fn forward<const D: usize>(
    inputs: &Inputs,
    positions: &str,
    sample: impl Fn(Tensor<D>, Tensor<D>) -> Tensor<D> + Send + 'static,
) -> Run {
    let (images, positions) = (inputs.tensor("images"), inputs.tensor(positions));
    Box::new(move || vec![output("value", sample(images.clone(), positions.clone()))])
}

/// `names` are those of the positions and of the gradient by them.
fn training<const D: usize>(
    inputs: &Inputs,
    names: [&'static str; 2],
    sample: impl Fn(Tensor<D>, Tensor<D>) -> Tensor<D> + Send + 'static,
) -> Run {
    let tensors = ["images", names[0]].map(|name| inputs.tensor::<D, Float>(name));
    let weights = inputs.tensor("weights");
    Box::new(move || {
        let [images, positions] = tensors.clone().map(|tensor| tensor.autodiff().require_grad());
        let loss = weighted_sum(sample(images.clone(), positions.clone()), &weights);
        let gradients = loss.backward();
        let by = |tensor: Tensor<D>| tensor.grad(&gradients).expect("it is tracked");
        vec![output("by_images", by(images)), output(names[1], by(positions)), output("loss", loss)]
    })
}

pub fn warp(inputs: &Inputs, order: u8) -> Workload {
    Workload::new(forward::<5>(inputs, "coordinates", ours(order)), None)
}

pub fn warp_train(inputs: &Inputs) -> Workload {
    Workload::new(training::<5>(inputs, ["coordinates", "by_coordinates"], ours(1)), None)
}

pub fn planar(inputs: &Inputs) -> Workload {
    Workload::new(
        forward::<4>(inputs, "coordinates", ours(1)),
        Some(forward(inputs, "grid", stock)),
    )
}

pub fn planar_train(inputs: &Inputs) -> Workload {
    Workload::new(
        training::<4>(inputs, ["coordinates", "by_coordinates"], ours(1)),
        Some(training(inputs, ["grid", "by_grid"], stock)),
    )
}

pub fn zoom(inputs: &Inputs) -> Workload {
    let images: Tensor<4> = inputs.tensor("images");
    let ours =
        move || vec![output("value", ndimage::zoom(images.clone(), 2.0, &Default::default()))];
    Workload::new(Box::new(ours), None)
}

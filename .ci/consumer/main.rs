//! A stranger's program: it trains a polyline to a length, through an op.

use burn::module::Param;
use burn::optim::{AdamConfig, GradientsParams};
use burn::prelude::*;
use burn_geometry::curve::{self, Curves};

fn main() {
    let device = Device::flex().autodiff();
    let line = Tensor::<3>::from_floats([[[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]]], &device);
    let (mut points, mut optimiser) = (Param::from_tensor(line), AdamConfig::new().init());
    let length = |points| curve::arc_length(&Curves::open(points), &Default::default()).lengths;
    for _ in 0..300 {
        let loss = (length(points.val()) - 5.0).square();
        let gradients = GradientsParams::from_grads(loss.backward(), &points);
        points = optimiser.step(0.02, points, gradients);
    }
    let length: f32 = length(points.val()).into_scalar();
    assert!((length - 5.0).abs() < 0.01, "the length is {length}");
    println!("trained to a length of {length}");
}

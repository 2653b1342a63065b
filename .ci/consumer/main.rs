//! A stranger's program: it trains a polyline to a length, through an op.

use burn::module::Param;
use burn::prelude::*;
use burn_geometry::curve::{self, Curves};
use burn_geometry_layers::fit;

fn main() {
    let device = Device::flex().autodiff();
    let line = Tensor::<3>::from_floats([[[0.0, 0.0], [1.0, 0.0], [1.0, 1.0]]], &device);
    let length = |points| curve::arc_length(&Curves::open(points), &Default::default()).lengths;
    let fitted =
        fit(Param::from_tensor(line), 300, 0.05, |points| (length(points.val()) - 5.0).square());
    let length: f32 = length(fitted.model.val()).into_scalar();
    assert!((length - 5.0).abs() < 0.01, "the length is {length}");
    println!("trained to a length of {length}");
}

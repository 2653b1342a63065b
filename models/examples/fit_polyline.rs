//! Fits a loop of few points to one of many: `cargo run --example fit_polyline`.

use burn::module::Param;
use burn::prelude::*;
use burn_geometry::curve::{self, Curves};
use burn_geometry_models::layers::{ResampleConfig, curve_loss};
use burn_geometry_models::plot::{self, Plot};
use burn_geometry_models::{Error, fit, shapes};

fn main() -> Result<(), Error> {
    let device = Device::flex().autodiff();
    let target = Curves::closed(shapes::lobes(200, [0.0, 0.0], 1.0, &device));
    let resample = ResampleConfig::new(96).with_closed(true).init();
    let loss = |points: &Param<Tensor<3>>| {
        curve_loss(&resample.forward(points.val(), None).curves(), &target)
    };

    let circle = Param::from_tensor(shapes::directions(shapes::angles(16, &device)));
    let before = loss(&circle).sqrt().into_scalar::<f32>();
    // Distance alone would let the loop double back along the target.
    let length = |points| curve::arc_length(&Curves::closed(points), &Default::default()).lengths;
    let points = fit(circle, 300, 0.02, |points| loss(points) + length(points.val()) * 0.002).model;
    let after = loss(&points).sqrt().into_scalar::<f32>();
    println!("root mean square distance: {after:.4}, from {before:.4} before");

    let picture = Plot::map("16 points fitted to 200").curves(&target, plot::GREY);
    let picture = picture.curves(&Curves::closed(points.val()), plot::BLUE);
    picture.dots(points.val(), plot::BLUE).save("fit_polyline.svg")
}

//! Fits a signed distance field to points on a surface: `cargo run --example fit_sdf`.

use burn::prelude::*;
use burn::tensor::Distribution;
use burn_geometry::bvh::{self, Geometries, Kind, NearestOptions, SegmentBvh};
use burn_geometry::curve::{self, Curves};
use burn_geometry_models::layers::{LearnedSdfConfig, clearance_loss, eikonal_loss};
use burn_geometry_models::plot::{self, Plot};
use burn_geometry_models::{Error, fit, shapes};

fn main() -> Result<(), Error> {
    let device = Device::flex().autodiff();
    device.seed(0);
    let surface = shapes::lobes(200, [0.0, 0.0], 0.4, &device);
    let anywhere = || Tensor::<3>::random([1, 2048, 2], Distribution::Uniform(-1.0, 1.0), &device);

    let inward = curve::frames(&Curves::closed(surface.clone()), &Default::default()).normals;

    let beneath = surface.clone() + inward.clone() * 0.12;

    // Zero on the points, rising against their normals, with a gradient of unit length everywhere.
    // That alone lets the field fold back through zero, so it must also be negative beneath them.
    let field = LearnedSdfConfig::new(vec![15, 15], vec![-1.0; 2], vec![1.0; 2]).init(&device);
    let fitted = fit(field, 400, 0.03, |field| {
        let on = field.forward(surface.clone());
        on.values.square().mean() * 30.0
            + (on.gradients.squeeze_dim(2) + inward.clone()).square().mean()
            + clearance_loss(-field.forward(beneath.clone()).values, 0.06) * 30.0
            + eikonal_loss(field.forward(anywhere()).gradients)
    });

    let (ring, probes) =
        (SegmentBvh::new(&Geometries::new(surface.clone(), Kind::Ring)), anywhere());
    let exact = bvh::nearest(&ring, probes.clone(), &NearestOptions::default().with_signed(true));
    let errors = fitted.model.forward(probes).values.squeeze_dim(2) - exact.distances;
    let [mean, worst] =
        [errors.clone().abs().mean(), errors.abs().max()].map(Tensor::into_scalar::<f32>);
    println!("error: {mean:.4} on average and {worst:.4} at worst, in a box of side 2");
    let picture = Plot::map("A fitted field").field(&fitted.model.grid(), 0.3);
    picture.dots(surface, plot::GREY).save("fit_sdf.svg")
}

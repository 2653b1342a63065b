//! Drones with depth cameras learn to fly between rocks, by gradients through their dynamics and their
//! clearance: `cargo run --release --example drones [DEVICE]`.

use burn::nn::{Linear, LinearConfig};
use burn::prelude::*;
use burn::tensor::Distribution;
use burn_geometry::Poses;
use burn_geometry::curve::Curves;
use burn_geometry::scene::{self, Bodies, NearestOptions, Scene, Shapes, Viewpoints};
use burn_geometry::sensor::Camera;
use burn_geometry_models::device::DeviceChoice;
use burn_geometry_models::fit;
use burn_geometry_models::layers::clearance_loss;
use burn_geometry_models::plot::{BLUE, GREY, ORANGE, Plot};
use burn_geometry_models::shapes::solid;

const ROCKS: usize = 10;
const IMAGE: [usize; 2] = [4, 16];
const DRONE_RADIUS: f64 = 0.2;

type Policy = (Linear, Linear);

/// Worlds of leaning rocks, which are shape 0, on a terrain.
fn worlds(shapes: &Shapes, count: usize, device: &Device) -> Scene {
    let spread = |low: &[f32], high: &[f32]| {
        let [low, high] =
            [low, high].map(|ends| Tensor::<1>::from_floats(ends, device).unsqueeze::<3>());
        Tensor::random([count, ROCKS, low.dims()[2]], Distribution::Default, device)
            * (high - low.clone())
            + low
    };
    let turns = spread(&[-0.1, -0.1, -1.0, 1.0], &[0.1, 0.1, 1.0, 1.0]);
    let rocks = Poses::xyzw(spread(&[-6.0, -6.0, 1.0], &[12.0, 6.0, 2.0]), turns);
    let poses = rocks.cat(&Poses::at(Tensor::zeros([1, 1, 3], device)));
    let kinds = Tensor::<1, Int>::arange(0..ROCKS as i64 + 1, device) / ROCKS as i64;
    Scene::new(shapes, &Bodies::new(kinds.unsqueeze(), poses))
}

/// The path through each world, `[B, steps, 3]`, and the clearance along it. A drone flies ahead at
/// 4 m/s, and its policy accelerates it sideways and upwards.
fn fly((hidden, output): &Policy, scene: &Scene, camera: &Camera) -> (Tensor<3>, Tensor<2>) {
    let device = scene.bodies().scales().device();
    let vector =
        |xyz: [f32; 3]| Tensor::<3>::from_floats([[xyz]], &device).expand([scene.len(), 1, 3]);
    let (mut position, mut velocity, mut path) =
        (vector([-12.0, 0.0, 2.0]), vector([4.0, 0.0, 0.0]), Vec::new());
    for _ in 0..40 {
        let image =
            scene::depth(scene, &Poses::at(position.clone().detach()), camera, &Default::default());
        let nearness = 1.0 / (image.distances.flatten::<3>(2, 3) * 0.5 + 0.5);
        let seen = Tensor::cat(
            vec![nearness, velocity.clone() * 0.25, position.clone().narrow(2, 1, 2) * 0.2],
            2,
        );
        let thrust = output.forward(hidden.forward(seen).tanh()).tanh() * 10.0;
        velocity = velocity.clone() + (thrust - velocity * 2.0) * vector([0.0, 0.15, 0.05]);
        for _ in 0..2 {
            position = position + velocity.clone() * 0.075;
            path.push(position.clone());
        }
    }
    let path = Tensor::cat(path, 1);
    let nearest = scene::nearest(scene, path.clone(), &NearestOptions::default().with_signed(true));
    (path, nearest.distances - DRONE_RADIUS)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let choice: DeviceChoice = std::env::args().nth(1).as_deref().unwrap_or("flex").parse()?;
    let device = choice.select()?.device.autodiff();
    device.seed(0);
    let rock = solid(
        4.4,
        21,
        |[x, y, z]| x.square() * 1.5 + y.square() + z.square() / 16.0 - 1.0,
        &device,
    );
    let terrain = solid(20.0, 21, |[x, y, z]| z - (x / 3.0).sin() * (y / 4.0).cos() * 0.6, &device);
    let shapes = Shapes::upload(&[rock, terrain], &device);
    let camera = |size| {
        Camera::spanning(size, 1.7, &device)
            .looking_along_x()
            .with_limits(0.0, 10.0)
            .with_miss(10.0)
    };
    let (small, unseen) = (camera(IMAGE), worlds(&shapes, 256, &device));

    let layer = |inputs, outputs| LinearConfig::new(inputs, outputs).init(&device);
    let untrained = (layer(IMAGE[0] * IMAGE[1] + 5, 32), layer(32, 3));
    let before = fly(&untrained, &unseen, &small);
    let trained = fit(untrained, 300, 0.02, |policy| {
        let (path, clearances) = fly(policy, &worlds(&shapes, 32, &device), &small);
        let [aside, above] = [1, 2].map(|axis| path.clone().narrow(2, axis, 1));
        clearance_loss(clearances, 0.8)
            + aside.square().mean() * 5e-3
            + (above - 2.0).square().mean() * 2e-2
    });
    let after = fly(&trained.model, &unseen, &small);

    let rocks = unseen.bodies().poses().narrow(0, ROCKS).positions().slice(s![0, .., 0..2]);
    let mut picture =
        Plot::map("Paths before and after training, and the view from the start").dots(rocks, GREY);
    for (name, (path, clearances), colour) in [("before", before, ORANGE), ("after", after, BLUE)] {
        let crashes: i32 = clearances.min_dim(1).lower_elem(0.0).int().sum().into_scalar();
        let aside: f32 = path.clone().narrow(2, 1, 1).abs().mean().into_scalar();
        println!(
            "{name} training: collisions in {crashes} of 256 unseen worlds, {aside:.1} m from the middle on average"
        );
        picture = picture.curves(&Curves::open(path.slice(s![0, .., 0..2])), colour);
    }
    let start = Poses::at(Tensor::from_floats([[[-8.0, 0.0, 2.0]]], &device));
    let start = Viewpoints::from(&start).with_index(Tensor::zeros([1], &device));
    let view = scene::depth(&unseen, start, &camera([48, 64]), &Default::default()).distances;
    Ok(picture.image(view / 10.0).save("drones.svg")?)
}

//! Cars share a circuit, steer by lidar and are pushed apart on contact, with one graph for each step:
//! `cargo run --release --example cars [DEVICE]`.

use std::cell::RefCell;

use burn::prelude::*;
use burn::tensor::Distribution;
use burn_geometry::bvh::{Geometries, Kind, Part, SegmentBvh};
use burn_geometry::contact::{self, Colliders};
use burn_geometry::curve::{self, Curves};
use burn_geometry::scene::{self, Bodies, Scene};
use burn_geometry::sensor::Lidar;
use burn_geometry::{Poses, flag};
use burn_geometry_models::device::DeviceChoice;
use burn_geometry_models::plot::{BLUE, GREY, ORANGE, Plot};
use burn_geometry_models::shapes;

const WORLDS: usize = 16;
const CARS: usize = 12;
const STEPS: usize = 600;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let choice: DeviceChoice = std::env::args().nth(1).as_deref().unwrap_or("flex").parse()?;
    let device = choice.select()?.device;
    device.seed(0);

    // The library has two shapes: a car, and the circuit's two walls.
    let centre = Curves::closed(shapes::lobes(200, [0.0, 0.0], 40.0, &device));
    let wall = |side: f32| {
        curve::offset(&centre, Tensor::full([1, 200], side, &device), &Default::default())
    };
    let walls = Tensor::cat(vec![wall(-5.0).points(), wall(5.0).points()], 0);
    let outline =
        Tensor::<2>::from_floats([[-2.0, -1.0], [2.0, -1.0], [2.0, 1.0], [-2.0, 1.0]], &device);
    let parts = [vec![Part::new(Kind::Ring, 4)], vec![Part::new(Kind::Loop, 200); 2]];
    let library = Geometries::ragged(
        Tensor::cat(vec![outline.clone(), walls.clone().flatten(0, 1)], 0),
        &parts,
    );

    let grid = curve::arc_resample(&centre, CARS, &Default::default()).curves();
    let headings = curve::frames(&grid, &Default::default()).headings.unsqueeze_dim(2);
    let cars =
        Poses::planar(Tensor::cat(vec![grid.points(), headings], 2).expand([WORLDS, CARS, 3]));
    let poses = cars.cat(&Poses::at(Tensor::zeros([1, 1, 2], &device)));
    let kinds = Tensor::<1, Int>::arange(0..CARS as i64 + 1, &device) / CARS as i64;
    let scene = Scene::new(&SegmentBvh::new(&library), &Bodies::new(kinds.unsqueeze(), poses));

    let angles = (Tensor::<1, Int>::arange(-15..16, &device).float()) * 0.1;
    let lidar = Lidar::fan(angles.clone()).with_limits(0.0, 20.0).with_miss(20.0);
    let look = |scene: &Scene| {
        scene::lidar(scene, scene.viewpoints(0..CARS), &lidar, &Default::default()).distances
    };
    let speeds = Tensor::<3>::random([WORLDS, CARS, 1], Distribution::Uniform(6.0, 14.0), &device);
    let (ahead, size) = (
        Tensor::<3>::from_floats([[[1.0, 0.0]]], &device),
        Tensor::from_floats([[[4.0, 2.0]]], &device),
    );
    let others: Tensor<3> = 1.0 - Tensor::<2>::eye(CARS, &device).unsqueeze::<3>();
    // How deep each car is in each other, and along which normal.
    let touch = |cars: &Poses| {
        let boxes = Colliders::boxes(cars, Tensor::clone(&size));
        let contacts = contact::separation_all_pairs(&boxes, &boxes, &Default::default());
        (
            (-contacts.distances).clamp_min(0.0) * others.clone(),
            contacts.normals.expect("they are on by default"),
        )
    };

    // Besides the scene, a step keeps the number of contacts, and their depths before and after the push.
    let step = |(scene, totals): (Scene, Tensor<1>)| {
        let (ranges, cars) = (look(&scene), scene.bodies().poses().narrow(0, CARS));
        let turn = (ranges.clone() * angles.clone().unsqueeze()).sum_dim(2) / ranges.sum_dim(2);
        let cars = cars.integrate(
            cars.rotate(ahead.clone()) * speeds.clone(),
            turn * speeds.clone() * 0.6,
            0.05,
        );
        let (depths, normals) = touch(&cars);
        let push = (normals * depths.clone().unsqueeze_dim(3)).sum_dim(2).squeeze_dim(2) * -0.5;
        let cars = cars.integrate(push, speeds.zeros_like(), 1.0);
        let figures =
            [depths.clone().greater_elem(0.0).float(), depths, touch(&cars).0].map(Tensor::sum);
        let sums = totals.clone() + Tensor::cat(figures.into(), 0);
        (scene.with_poses(&cars), flag::overwrite(totals, sums))
    };
    let state = RefCell::new(Some(step((scene, Tensor::zeros([3], &device)))));
    let mut graph = burn::tensor::capture(&device, || {
        state.replace_with(|state| state.take().map(step));
        device.flush().expect("the device works");
    });
    for _ in 0..STEPS {
        // SAFETY: `state` and the locals hold every tensor that the step uses, on this thread alone.
        unsafe { graph.replay() };
    }

    let (scene, totals) = state.take().expect("each step puts the state back");
    let totals: Vec<f32> = totals.into_data().iter().collect();
    let (cars, kind) = (
        scene.bodies().poses().narrow(0, CARS),
        if graph.is_hardware() { "replayed" } else { "rerun" },
    );
    let off_centre =
        curve::project(&curve::ReferencePaths::new(&centre), cars.positions(), &Default::default())
            .offsets;
    println!("{STEPS} steps of {WORLDS} worlds, {kind}, with {} contacts", totals[0] / 2.0);
    println!(
        "mean overlap: {:.4} m before the push and {:.4} m after",
        totals[1] / totals[0],
        totals[2] / totals[0]
    );
    println!(
        "cars on the road: {} of {}",
        off_centre.abs().lower_elem(5.0).int().sum().into_scalar::<i32>(),
        WORLDS * CARS
    );

    let beams = shapes::directions(angles.clone()).unsqueeze() * look(&scene).unsqueeze_dim::<4>(3);
    let [from, to] =
        [beams.zeros_like(), beams].map(|points| cars.apply(points).slice(s![0, 0..CARS;4]));
    let outlines = cars.apply(outline.unsqueeze::<4>()).slice(s![0]).squeeze_dim(0);
    let picture = Plot::map("Cars that see the walls and each other").links(from, to, BLUE);
    Ok(picture
        .curves(&Curves::closed(walls), GREY)
        .curves(&Curves::closed(outlines), ORANGE)
        .save("cars.svg")?)
}

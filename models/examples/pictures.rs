//! Draws the pictures in `docs/pictures` from the ops' results: `cargo run --example pictures`.

use std::path::PathBuf;

use burn::prelude::*;
use burn_geometry::Poses;
use burn_geometry::bvh::{self, Geometries, Kind, Pairs, SegmentBvh};
use burn_geometry::contact::{self, Colliders};
use burn_geometry::curve::{self, Curves, ReferencePaths};
use burn_geometry::mesh::{self, MeshBvh};
use burn_geometry::sdf::{self, GridLayout, Region, SdfGrid};
use burn_geometry_models::plot::{BLUE, GREY, ORANGE, Plot};
use burn_geometry_models::{Error, shapes};

fn lobes(count: usize, centre: [f64; 2], radius: f64) -> Tensor<3> {
    shapes::lobes(count, centre, radius, &Device::flex())
}

fn curves() -> Plot {
    let source = Curves::closed(lobes(24, [60.0, 38.0], 22.0));
    let even = curve::arc_resample(&source, 60, &Default::default()).points;
    let probes = lobes(9, [60.0, 38.0], 13.0);
    let feet = curve::project(&ReferencePaths::new(&source), probes.clone(), &Default::default());
    Plot::map("Resampling and projection")
        .curves(&source, GREY)
        .dots(even, BLUE)
        .dots(source.points(), GREY)
        .links(probes.clone(), feet.points, ORANGE)
        .dots(probes, ORANGE)
}

fn queries() -> Plot {
    let device = Device::flex();
    let loops = [([60.0, 38.0], 25.0), ([42.0, 37.0], 5.0), ([84.0, 44.0], 4.0)];
    let vertices = Tensor::cat(loops.map(|(centre, radius)| lobes(40, centre, radius)).into(), 0);
    let scene = SegmentBvh::new(&Geometries::multipart(vertices.clone().unsqueeze(), Kind::Loop));
    let (pose, angles) =
        (Tensor::<3>::from_floats([[[64.0, 42.0, 0.0]]], &device), shapes::angles(90, &device));
    let ranges = bvh::lidar(&scene, pose.clone(), angles.clone(), &Default::default()).distances;
    let origins = pose.narrow(2, 0, 2).expand([1, 90, 2]);
    let tips = origins.clone() + shapes::directions(angles) * ranges.swap_dims(1, 2);

    let each = SegmentBvh::new(&Geometries::new(vertices.clone(), Kind::Loop));
    let pairs =
        Pairs::new(Tensor::from_ints([0, 0, 1], &device), Tensor::from_ints([1, 2, 2], &device));
    let gaps = bvh::distance(&each, &each, &pairs, &Default::default());
    let (left, right) = gaps.left_points.zip(gaps.right_points).expect("points are on by default");
    Plot::map("Lidar and distance")
        .links(origins, tips, BLUE)
        .curves(&Curves::closed(vertices), GREY)
        .links(left, right, ORANGE)
}

fn field() -> Plot {
    let (device, centre) = (Device::flex(), lobes(60, [60.0, 38.0], 20.0));
    let widths = centre.clone().narrow(2, 0, 1).squeeze_dim(2) / 10.0 + 2.0;
    let layout =
        GridLayout::new([70, 120], Tensor::ones([1, 2], &device), Tensor::ones([1, 2], &device));
    let grid = sdf::bake(&Region::roads(&Curves::closed(centre), widths), &layout);
    let probes = Tensor::cat(vec![lobes(14, [60.0, 38.0], 9.0), lobes(24, [60.0, 37.0], 27.0)], 1);
    let sampled = sdf::sample_with_gradient(&grid, probes.clone(), &Default::default());
    let edges = probes.clone() - sampled.gradients.squeeze_dim(2) * sampled.values;
    Plot::map("A baked road")
        .field(&grid, 8.0)
        .links(probes.clone(), edges, "black")
        .dots(probes, "black")
}

/// The surface that lies 9 from the points of a trefoil, on a canvas of 110 by 110.
fn knot(device: &Device) -> MeshBvh {
    let turns = shapes::angles(150, device).reshape([-1, 1, 1, 1]);
    let reach = (turns.clone() * 3.0).cos() * 13.0 + 28.0;
    let (x, y) = ((turns.clone() * 2.0).cos() * reach.clone(), (turns.clone() * 2.0).sin() * reach);
    let nodes = Tensor::<1, Int>::arange(-27..28, device).float() * 2.0;
    let along = |shape: [i32; 4], spine: Tensor<4>| (nodes.clone().reshape(shape) - spine).square();
    let squares = along([1, 1, 1, -1], x)
        + along([1, 1, -1, 1], y)
        + along([1, -1, 1, 1], (turns * 3.0).sin() * 13.0);
    let (origin, spacing) =
        (Tensor::from_floats([[0.0, 0.0, -54.0]], device), Tensor::full([1, 3], 2.0, device));
    let grid = SdfGrid::new((squares.min_dim(0).sqrt() - 9.0).unsqueeze::<5>(), origin, spacing);
    MeshBvh::new(&sdf::surface(&grid, [20_000, 40_000], &Default::default()).meshes)
}

fn meshes() -> Plot {
    let (device, side) = (Device::flex(), 110);
    let (bvh, ones) = (knot(&device), Tensor::ones([1, 3], &device));
    let plane = GridLayout::new_3d([1, side, side], ones.zeros_like(), ones);
    let slice = sdf::bake(&Region::meshes(&bvh), &plane).values::<5>().squeeze_dim::<4>(2);
    let slice = SdfGrid::new(slice, Tensor::zeros([1, 2], &device), Tensor::ones([1, 2], &device));

    let pixels = Tensor::<1, Int>::arange(0..(side * side) as i64, &device);
    let (x, y) =
        ((pixels.clone() % side as i64).float(), -(pixels / side as i64).float() + side as f64);
    let origins = Tensor::stack::<2>(vec![x.clone(), y, x.full_like(50.0)], 1).unsqueeze::<3>();
    let down = Tensor::<3>::from_floats([[[0.0, 0.0, -1.0]]], &device).expand(origins.dims());
    let hits = mesh::ray_cast(&bvh, origins, down, &Default::default());
    let facing =
        hits.normals.clone().expect("normals are on by default").narrow(2, 2, 1).squeeze_dim(2);
    let shades = (facing * 0.7).mask_fill(hits.mask().bool_not(), 1.0).reshape([1, 1, side, side]);
    Plot::map("A slice of a baked mesh, and its rays' normals").field(&slice, 12.0).image(shades)
}

fn contacts() -> Plot {
    let device = Device::flex();
    let poses = [
        [[0.0, 0.0, 0.2], [9.0, 0.0, 0.0], [18.0, 0.0, 0.0]],
        [[2.4, 3.6, 1.2], [10.5, 2.2, 0.8], [19.0, 1.4, 0.0]],
    ];
    let poses = poses.map(|row| Poses::planar(Tensor::from_floats([row], &device)));
    let [left, right] = poses
        .each_ref()
        .map(|poses| Colliders::boxes(poses, Tensor::from_floats([[[4.0, 2.0]]], &device)));
    let corners =
        Tensor::<4>::from_floats([[[[-2.0, -1.0], [2.0, -1.0], [2.0, 1.0], [-2.0, 1.0]]]], &device);
    let [below, above] =
        poses.map(|poses| Curves::closed(poses.apply(corners.clone()).squeeze_dim(0)));
    let found = contact::separation(&left, &right, &Default::default());
    let (from, to) = found.left_points.zip(found.right_points).expect("points are on by default");
    Plot::map("Witnesses of a gap, of a corner that cuts in, and of flat faces")
        .curves(&below, GREY)
        .curves(&above, BLUE)
        .links(from.clone(), to.clone(), ORANGE)
        .dots(from, GREY)
        .dots(to, BLUE)
}

fn main() -> Result<(), Error> {
    let folder =
        PathBuf::from(std::env::args_os().nth(1).unwrap_or_else(|| "docs/pictures".into()));
    [
        ("curve", curves()),
        ("bvh", queries()),
        ("mesh", meshes()),
        ("contact", contacts()),
        ("sdf", field()),
    ]
    .into_iter()
    .try_for_each(|(name, plot)| plot.save(folder.join(format!("{name}.svg"))))
}

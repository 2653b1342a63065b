//! Draws the pictures in `docs/pictures` from the ops' results: `cargo run --example pictures`.

use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, Pairs, SegmentBvh};
use burn_geometry::curve::{self, Curves, ReferencePaths};
use burn_geometry::sdf::{self, GridLayout, Region};
use svg::Document;
use svg::node::element::{Circle, Line, Polygon, Rectangle};

const GREY: &str = "#555";
const BLUE: &str = "#1f6fb4";
const ORANGE: &str = "#e8710a";

type Point = [f32; 2];

fn read<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().iter::<f32>().map(|value| (value * 100.0).round() / 100.0).collect()
}

fn points<const D: usize>(tensor: Tensor<D>) -> Vec<Point> {
    read(tensor).as_chunks().0.to_vec()
}

/// `[1, count, 2]`: a three-lobed loop, with its points bunched on one side.
fn lobes(count: usize, centre: Point, radius: f32) -> Tensor<3> {
    let even = Tensor::arange(0..count as i64, &Device::flex()).float()
        * (std::f32::consts::TAU / count as f32);
    let angles = even.clone() + even.sin() * 0.6;
    let reach = ((angles.clone() * 3.0).sin() * 0.25 + 1.0) * radius;
    let axes = vec![
        reach.clone() * angles.clone().cos() * 1.7 + centre[0],
        reach * angles.sin() + centre[1],
    ];
    Tensor::stack::<2>(axes, 1).unsqueeze()
}

struct Canvas(Document);

impl Canvas {
    fn new() -> Self {
        let paper = Rectangle::new().set("width", 120).set("height", 70).set("fill", "white");
        Self(
            Document::new()
                .set("viewBox", (0, 0, 120, 70))
                .set("width", 720)
                .set("stroke-width", 0.25)
                .add(paper),
        )
    }

    fn outline(self, ring: Tensor<3>) -> Self {
        Self(
            self.0.add(
                Polygon::new().set("points", read(ring)).set("fill", "none").set("stroke", GREY),
            ),
        )
    }

    fn dots(self, centres: Tensor<3>, colour: &str) -> Self {
        let dot = |[x, y]: Point| {
            Circle::new().set("cx", x).set("cy", y).set("r", 0.6).set("fill", colour)
        };
        Self(points(centres).into_iter().map(dot).fold(self.0, Document::add))
    }

    fn links<const D: usize>(self, from: Tensor<D>, to: Tensor<D>, colour: &str) -> Self {
        let link = |([x1, y1], [x2, y2]): (Point, Point)| {
            Line::new()
                .set("x1", x1)
                .set("y1", y1)
                .set("x2", x2)
                .set("y2", y2)
                .set("stroke", colour)
        };
        Self(points(from).into_iter().zip(points(to)).map(link).fold(self.0, Document::add))
    }
}

fn curves() -> Canvas {
    let source = lobes(24, [60.0, 38.0], 22.0);
    let even = curve::arc_resample(&Curves::closed(source.clone()), 60, &Default::default()).points;
    let probes = lobes(9, [60.0, 38.0], 13.0);
    let paths = ReferencePaths::new(&Curves::closed(source.clone()));
    let feet = curve::project(&paths, probes.clone(), &Default::default()).points;
    Canvas::new()
        .outline(source.clone())
        .dots(even, BLUE)
        .dots(source, GREY)
        .links(probes.clone(), feet, ORANGE)
        .dots(probes, ORANGE)
}

fn queries() -> Canvas {
    let device = Device::flex();
    let shapes =
        [lobes(40, [60.0, 38.0], 25.0), lobes(40, [42.0, 37.0], 5.0), lobes(40, [84.0, 44.0], 4.0)];
    let vertices = Tensor::cat(shapes.to_vec(), 0);
    let scene = SegmentBvh::new(&Geometries::multipart(vertices.clone().unsqueeze(), Kind::Loop));
    let angles = Tensor::arange(0..90, &device).float() * 4f32.to_radians();
    let pose = Tensor::<3>::from_floats([[[64.0, 42.0, 0.0]]], &device);
    let ranges = bvh::lidar(&scene, pose.clone(), angles.clone(), &Default::default())
        .distances
        .reshape([90, 1]);
    let origins = pose.narrow(2, 0, 2).reshape([1, 2]).expand([90, 2]);
    let tips =
        origins.clone() + Tensor::stack::<2>(vec![angles.clone().cos(), angles.sin()], 1) * ranges;

    let each = SegmentBvh::new(&Geometries::new(vertices, Kind::Loop));
    let pairs =
        Pairs::new(Tensor::from_ints([0, 0, 1], &device), Tensor::from_ints([1, 2, 2], &device));
    let gaps = bvh::distance(&each, &each, &pairs, &Default::default());
    let (left, right) = gaps.left_points.zip(gaps.right_points).expect("points are on by default");
    shapes
        .into_iter()
        .fold(Canvas::new().links(origins, tips, BLUE), Canvas::outline)
        .links(left, right, ORANGE)
}

fn field() -> Canvas {
    let (device, centre) = (Device::flex(), lobes(60, [60.0, 38.0], 20.0));
    let road = Region::roads(
        &Curves::closed(centre.clone()),
        centre.clone().narrow(2, 0, 1).squeeze_dim(2) / 10.0 + 2.0,
    );
    let layout = GridLayout::new(
        [35, 60],
        Tensor::ones([1, 2], &device),
        Tensor::full([1, 2], 2.0, &device),
    );
    let grid = sdf::bake(&road, &layout);
    let cell = |(node, distance): (usize, f32)| {
        let fill = format!(
            "#{:x}",
            colorous::RED_BLUE.eval_continuous(0.5 + 0.5 * f64::from(distance / 8.0).tanh() * 0.8)
        );
        Rectangle::new()
            .set("x", node % 60 * 2)
            .set("y", node / 60 * 2)
            .set("width", 2.1)
            .set("height", 2.1)
            .set("fill", fill)
    };
    let canvas = Canvas(
        read(grid.values::<4>())
            .into_iter()
            .enumerate()
            .map(cell)
            .fold(Canvas::new().0, Document::add),
    );
    let probes = Tensor::cat(vec![lobes(14, [60.0, 38.0], 9.0), lobes(24, [60.0, 37.0], 27.0)], 1);
    let sampled = sdf::sample_with_gradient(&grid, probes.clone(), &Default::default());
    let edges = probes.clone() - sampled.gradients.squeeze_dim(2) * sampled.values;
    canvas.links(probes.clone(), edges, "black").dots(probes, "black")
}

fn main() -> std::io::Result<()> {
    let folder = std::path::PathBuf::from(
        std::env::args_os().nth(1).unwrap_or_else(|| "docs/pictures".into()),
    );
    for (name, canvas) in [("curve", curves()), ("bvh", queries()), ("sdf", field())] {
        let (partial, file) =
            (folder.join(format!(".{name}.svg")), folder.join(format!("{name}.svg")));
        svg::save(&partial, &canvas.0)?;
        std::fs::rename(partial, file)?;
    }
    Ok(())
}

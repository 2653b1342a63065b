//! Small SVG pictures of tensors, for examples, notebooks and learning curves.
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry_models::plot::{self, Plot};
//!
//! let points = Tensor::<3>::from_floats([[[0.0, 0.0], [2.0, 1.0]]], &Device::flex());
//! assert!(Plot::map("Two points").dots(points, plot::BLUE).to_svg().contains("<circle"));
//! ```

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use burn::prelude::*;
use burn_geometry::curve::Curves;
use burn_geometry::sdf::SdfGrid;
use svg::Document;
use svg::node::element::{Circle, Group, Line, Path as Strokes, Polyline, Rectangle};

use crate::Error;
use crate::output::write_atomically;
use crate::picture::label;
use crate::track::Point;

/// A colour that is told apart from the others in colour blindness too.
pub const BLUE: &str = "#1f6fb4";
/// Likewise.
pub const ORANGE: &str = "#e8710a";
/// For what is in the background.
pub const GREY: &str = "#555";

/// In pixels.
const WIDTH: f64 = 720.0;
const TALLEST: f64 = 420.0;
const BORDER: f64 = 44.0;
/// The colours of a picture. Fewer make longer runs, and so smaller files.
const SHADES: usize = 25;

#[derive(Clone, Debug)]
enum Mark {
    Line(Vec<Point>, String),
    Dots(Vec<Point>, Vec<String>),
    /// Pixels of unit size, their columns and rows, and the top left and bottom right corners.
    Picture(Group, [usize; 2], [Point; 2]),
}

/// A picture that fits itself to what is drawn on it. Tensors are read back as they are added, and
/// points that are not finite are left out.
#[derive(Clone, Debug)]
#[must_use]
pub struct Plot {
    title: String,
    /// A chart's horizontal quantity. A map has none, and one scale for both axes.
    quantity: Option<String>,
    legend: Vec<(String, String)>,
    marks: Vec<Mark>,
}

fn numbers<const D: usize>(tensor: Tensor<D>) -> Vec<f64> {
    if tensor.shape().num_elements() == 0 {
        Vec::new()
    } else {
        tensor.into_data().iter().collect()
    }
}

#[track_caller]
fn points<const D: usize>(tensor: Tensor<D>) -> Vec<Point> {
    let dims = tensor.dims();
    assert!(dims[D - 1] == 2, "Plot: points must have a last axis of 2, got {dims:?}");
    numbers(tensor).as_chunks().0.to_vec()
}

fn is_finite(point: &&Point) -> bool {
    point.iter().all(|x| x.is_finite())
}

/// The lowest and highest finite values.
fn range(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let extremes = values.filter(|x| x.is_finite()).map(|x| [x, x]);
    let [low, high] = extremes.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
    if low < high { [low, high] } else { [low - 0.5, high + 0.5] }
}

/// Draws `shares` of a colour scale row by row, with one path for all the runs of each shade.
fn pixels(shares: impl Iterator<Item = f64>, width: usize, scale: colorous::Gradient) -> Group {
    let shades: Vec<usize> = shares
        .map(|share| (share.clamp(0.0, 1.0) * (SHADES - 1) as f64).round() as usize)
        .collect();
    let mut paths = BTreeMap::<usize, String>::new();
    for (y, row) in shades.chunks(width.max(1)).enumerate() {
        let mut x = 0;
        for run in row.chunk_by(PartialEq::eq) {
            write!(paths.entry(run[0]).or_default(), "M{x} {y}.5h{}", run.len())
                .expect("a string takes any text");
            x += run.len();
        }
    }
    let path = |(shade, data): (usize, String)| {
        Strokes::new()
            .set("d", data)
            .set("stroke", format!("#{:x}", scale.eval_rational(shade, SHADES)))
    };
    paths.into_iter().map(path).fold(Group::new().set("shape-rendering", "crispEdges"), Group::add)
}

pub(crate) fn display(svg: &str) {
    println!("EVCXR_BEGIN_CONTENT image/svg+xml\n{svg}\nEVCXR_END_CONTENT");
}

impl Plot {
    /// A picture of the plane, with y up.
    pub fn map(title: &str) -> Self {
        Self { title: title.into(), quantity: None, legend: Vec::new(), marks: Vec::new() }
    }

    /// A chart with numbered axes, of which the horizontal one is `quantity`.
    pub fn chart(title: &str, quantity: &str) -> Self {
        Self { quantity: Some(quantity.into()), ..Self::map(title) }
    }

    /// Adds a line with an entry in the legend.
    pub fn series(
        mut self,
        name: &str,
        points: impl IntoIterator<Item = Point>,
        colour: &str,
    ) -> Self {
        self.legend.push((name.into(), colour.into()));
        self.marks.push(Mark::Line(points.into_iter().collect(), colour.into()));
        self
    }

    /// Adds such a line through all the values of a tensor, against their index.
    pub fn values<const D: usize>(self, name: &str, values: Tensor<D>, colour: &str) -> Self {
        self.series(
            name,
            numbers(values).into_iter().enumerate().map(|(index, y)| [index as f64, y]),
            colour,
        )
    }

    /// Adds planar curves.
    #[track_caller]
    pub fn curves(mut self, curves: &Curves, colour: &str) -> Self {
        let (all, mask) = (points(curves.points()), numbers(curves.mask().float()));
        let capacity = curves.points().dims()[1].max(1);
        for (row, mask) in all.chunks(capacity).zip(mask.chunks(capacity)) {
            let mut line = row[..mask.iter().sum::<f64>() as usize].to_vec();
            line.extend(line.first().copied().filter(|_| curves.is_closed()));
            self.marks.push(Mark::Line(line, colour.into()));
        }
        self
    }

    /// Adds a dot at each point of `[.., 2]`.
    #[track_caller]
    pub fn dots<const D: usize>(mut self, centres: Tensor<D>, colour: &str) -> Self {
        self.marks.push(Mark::Dots(points(centres), vec![colour.into()]));
        self
    }

    /// Adds dots that go from dark to light with their `values`.
    #[track_caller]
    pub fn shaded_dots<const D: usize, const E: usize>(
        mut self,
        centres: Tensor<D>,
        values: Tensor<E>,
    ) -> Self {
        let values = numbers(values);
        let [low, high] = range(values.iter().copied());
        let colour = |x: &f64| {
            format!("#{:x}", colorous::PLASMA.eval_continuous(0.9 * (x - low) / (high - low)))
        };
        self.marks.push(Mark::Dots(points(centres), values.iter().map(colour).collect()));
        self
    }

    /// Adds a segment `from` each point of `[.., 2]` `to` the matching one.
    #[track_caller]
    pub fn links<const D: usize>(mut self, from: Tensor<D>, to: Tensor<D>, colour: &str) -> Self {
        let pairs = points(from).into_iter().zip(points(to));
        self.marks.extend(pairs.map(|(from, to)| Mark::Line(vec![from, to], colour.into())));
        self
    }

    /// Adds the first plane of `[B, C, height, width]` images in grey, from black at 0 to white at 1,
    /// to the right of all that is drawn so far.
    pub fn image(mut self, images: Tensor<4>) -> Self {
        let [.., height, width] = images.dims();
        let left =
            if self.marks.is_empty() { 0.0 } else { self.bounds()[0][1] + width as f64 / 20.0 };
        let greys = numbers(images.slice(s![0, 0])).into_iter().map(|x| 1.0 - x);
        self.marks.push(Mark::Picture(
            pixels(greys, width, colorous::GREYS),
            [width, height],
            [[left, height as f64], [left + width as f64, 0.0]],
        ));
        self
    }

    /// Adds the first channel of the first planar grid: red below zero and blue above, saturating
    /// at about `scale`.
    #[track_caller]
    pub fn field(mut self, grid: &SdfGrid, scale: f64) -> Self {
        let values = grid.values::<4>().slice(s![0, 0]);
        let ([.., ny, nx], origin, spacing) =
            (values.dims(), numbers(grid.origin()), numbers(grid.spacing()));
        let values = numbers(values);
        let downwards = values.chunks(nx).rev().flatten();
        let colours = downwards.map(|x| 0.5 + 0.4 * (x / scale).tanh());
        let corner = |node: [usize; 2]| {
            [0, 1].map(|axis| origin[axis] + spacing[axis] * (node[axis] as f64 - 0.5))
        };
        self.marks.push(Mark::Picture(
            pixels(colours, nx, colorous::RED_BLUE),
            [nx, ny],
            [corner([0, ny]), corner([nx, 0])],
        ));
        self
    }

    /// The ranges of x and y.
    fn bounds(&self) -> [[f64; 2]; 2] {
        let all = self.marks.iter().flat_map(|mark| match mark {
            Mark::Line(points, _) | Mark::Dots(points, _) => &points[..],
            Mark::Picture(.., corners) => corners,
        });
        [0, 1].map(|axis| range(all.clone().filter(is_finite).map(|point| point[axis])))
    }

    /// The picture.
    pub fn to_svg(&self) -> String {
        let [xs @ [left, right], ys @ [bottom, top]] = self.bounds();
        let mut scale = [(WIDTH - 2.0 * BORDER) / (right - left), TALLEST / (top - bottom)];
        scale = if self.quantity.is_some() {
            [scale[0], scale[1] * 0.6]
        } else {
            [scale[0].min(scale[1]); 2]
        };
        let pixel = |&[x, y]: &Point| {
            [(x - left) * scale[0], (top - y) * scale[1]]
                .map(|x| ((x + BORDER) * 10.0).round() / 10.0)
        };
        let height = pixel(&[left, bottom])[1] + BORDER;
        let mut page = Document::new()
            .set("viewBox", (0.0, 0.0, WIDTH, height))
            .set("width", WIDTH)
            .add(Rectangle::new().set("width", "100%").set("height", "100%").set("fill", "white"))
            .add(label(&self.title, BORDER, 24.0, 16));

        if let Some(quantity) = &self.quantity {
            page = page
                .add(label(quantity, WIDTH / 2.0, height - 8.0, 12).set("text-anchor", "middle"));
            for (x, text) in ticks(xs) {
                page = page.add(
                    label(&text, pixel(&[x, bottom])[0], height - BORDER + 16.0, 11)
                        .set("text-anchor", "middle"),
                );
            }
            for (y, text) in ticks(ys) {
                let y = pixel(&[left, y])[1];
                let rule = Line::new()
                    .set("x1", BORDER)
                    .set("x2", WIDTH - BORDER)
                    .set("y1", y)
                    .set("y2", y);
                page = page
                    .add(rule.set("stroke", "#ddd"))
                    .add(label(&text, BORDER - 5.0, y + 4.0, 11).set("text-anchor", "end"));
            }
        }
        for (place, (name, colour)) in self.legend.iter().rev().enumerate() {
            let entry = label(name, WIDTH - BORDER - 120.0 * place as f64, 24.0, 12);
            page = page.add(entry.set("text-anchor", "end").set("fill", colour.as_str()));
        }
        for mark in &self.marks {
            page = match mark {
                Mark::Line(points, colour) => {
                    let points: Vec<f64> =
                        points.iter().filter(is_finite).flat_map(pixel).collect();
                    page.add(
                        Polyline::new()
                            .set("points", points)
                            .set("fill", "none")
                            .set("stroke", colour.as_str()),
                    )
                }
                Mark::Dots(points, colours) => {
                    let dots = points
                        .iter()
                        .zip(colours.iter().cycle())
                        .filter(|(point, _)| is_finite(point));
                    dots.fold(page, |page, (point, colour)| {
                        let [x, y] = pixel(point);
                        page.add(
                            Circle::new()
                                .set("cx", x)
                                .set("cy", y)
                                .set("r", 3)
                                .set("fill", colour.as_str()),
                        )
                    })
                }
                Mark::Picture(pixels, [columns, rows], corners) => {
                    let [[x, y], [far, low]] = corners.each_ref().map(pixel);
                    let (across, down) = ((far - x) / *columns as f64, (low - y) / *rows as f64);
                    page.add(
                        pixels
                            .clone()
                            .set("transform", format!("matrix({across:.4} 0 0 {down:.4} {x} {y})")),
                    )
                }
            };
        }
        page.to_string()
    }

    /// Writes the picture, replacing the file atomically.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        write_atomically(path.as_ref(), self.to_svg().as_bytes())
    }

    /// Shows the picture in a Jupyter notebook.
    pub fn evcxr_display(&self) {
        display(&self.to_svg());
    }
}

/// A few round numbers in a range, with their text.
fn ticks([low, high]: [f64; 2]) -> impl Iterator<Item = (f64, String)> {
    let decade = ((high - low) / 8.0).log10().floor();
    let steps = [1.0, 2.0, 5.0, 10.0].map(|step| step * 10f64.powf(decade));
    let step = steps.into_iter().find(|step| (high - low) / step <= 8.0).unwrap_or(high - low);
    let decimals = (-step.log10().floor()).max(0.0) as usize;
    let numbers = (0..10).map(move |index| ((low / step).ceil() + f64::from(index)) * step);
    numbers.filter(move |&x| x <= high).map(move |x| (x, format!("{:.decimals$}", x + 0.0)))
}

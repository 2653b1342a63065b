mod dtypes;
mod gradients;
mod pitfalls;
mod shapes;
mod values;

use burn::prelude::*;
use burn_geometry::ndimage::{Mode, SplineOptions};

use crate::support::spline::Image;
use crate::support::*;

const MODES: [Mode; 7] = [
    Mode::Constant,
    Mode::GridConstant,
    Mode::Nearest,
    Mode::Mirror,
    Mode::Reflect,
    Mode::Wrap,
    Mode::GridWrap,
];

fn options(order: u8, mode: Mode) -> SplineOptions {
    SplineOptions::default().with_order(order).with_mode(mode).with_cval(0.75)
}

/// One signal, or one row of 1-D coordinates.
fn line(values: &[f64]) -> Tensor<3> {
    floats(values, [1, 1, values.len()])
}

/// The first plane of some images.
fn image<const D: usize>(images: &Tensor<D>) -> Image {
    let shape = images.dims()[2..].to_vec();
    Image { values: read(images)[..shape.iter().product()].to_vec(), shape }
}

/// The first row of `[B, rank, *out]` coordinates, point by point.
fn points<const D: usize>(coordinates: &Tensor<D>) -> Vec<Vec<f64>> {
    let (dims, values) = (coordinates.dims(), read(coordinates));
    let count: usize = dims[2..].iter().product();
    (0..count)
        .map(|point| (0..dims[1]).map(|axis| values[axis * count + point]).collect())
        .collect()
}

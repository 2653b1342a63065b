//! Tracks as one ragged batch on a device.

use burn::prelude::*;
use burn_geometry::Padding;
use burn_geometry::curve::{Curves, FrameOptions};

use super::Point;

/// Training multiplies padding by gradients, so it must not be NaN.
pub(crate) fn zero_padded() -> FrameOptions {
    FrameOptions::default().with_padding(Padding::Zero)
}

/// `[B, longest, N]`, padded with zeros.
pub(crate) fn padded<const N: usize>(rows: &[Vec<[f64; N]>], device: &Device) -> Tensor<3> {
    let room = rows.iter().map(Vec::len).max().unwrap_or(0);
    let numbers = rows.iter().flat_map(|row| {
        row.iter().copied().chain(std::iter::repeat([0.0; N])).take(room).flatten()
    });
    Tensor::from_data(TensorData::new(numbers.collect(), [rows.len(), room, N]), device)
}

pub(crate) fn curves_of(rows: &[Vec<Point>], is_closed: bool, device: &Device) -> Curves {
    let counts: Vec<i32> = rows.iter().map(|row| row.len() as i32).collect();
    let curves = if is_closed { Curves::closed } else { Curves::open };
    curves(padded(rows, device)).with_counts(Tensor::from_ints(&counts[..], device))
}

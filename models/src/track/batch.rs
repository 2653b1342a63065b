//! Tracks as one ragged batch on a device.

use burn::prelude::*;
use burn_geometry::Padding;
use burn_geometry::curve::{Curves, FrameOptions};

use super::{Track, TrackPoint};

/// Training multiplies padding by gradients, so it must not be NaN.
pub(crate) fn zero_padded() -> FrameOptions {
    FrameOptions::default().with_padding(Padding::Zero)
}

/// The centrelines, and two channels along them. `columns` takes a track's number and one of its
/// points to that point's x, y and channels.
pub(crate) fn upload(
    tracks: &[Track],
    columns: impl Fn(usize, &TrackPoint) -> [f64; 4],
    device: &Device,
) -> (Curves, [Tensor<2>; 2]) {
    let counts: Vec<i32> = tracks.iter().map(|track| track.points().len() as i32).collect();
    let most = counts.iter().copied().max().unwrap_or(0) as usize;
    let columns = &columns;
    let rows = tracks.iter().enumerate().flat_map(|(number, track)| {
        let points = track.points().iter().map(move |point| columns(number, point));
        points.chain(std::iter::repeat([0.0; 4])).take(most).flatten()
    });
    let table =
        Tensor::<3>::from_data(TensorData::new(rows.collect(), [tracks.len(), most, 4]), device);
    let centrelines = Curves::closed(table.clone().narrow(2, 0, 2))
        .with_counts(Tensor::from_ints(&counts[..], device));
    (centrelines, [2, 3].map(|column| table.clone().narrow(2, column, 1).squeeze_dim(2)))
}

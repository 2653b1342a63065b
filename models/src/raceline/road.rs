//! The circuits as one ragged batch, and the reference that lines are offset from.

use burn::prelude::*;
use burn_geometry::Padding;
use burn_geometry::curve::{self, Curves, Policy, ResampleOptions, Table};

use super::corridor::STRETCH;
use crate::Error;
use crate::track::batch::{upload, zero_padded};
use crate::track::{Point, Track, TrackPoint};

/// Tying the spacing to the width lets a model car's track train like a full-size one.
const STATIONS_PER_WIDTH: f64 = 6.0;
const FEWEST_STATIONS: usize = 64;
const MOST_STATIONS: usize = 40_000;
/// Each pass adds half a station squared to the variance of the smoothing.
const SMOOTHING_PASSES: usize = 18;

pub fn check_proportions(track: &Track) -> Result<(), Error> {
    let (length, width) = (track.length(), track.mean_width());
    let (least, most) = (3.0, MOST_STATIONS as f64 / STATIONS_PER_WIDTH);
    match (least..=most).contains(&(length / width)) {
        true => Ok(()),
        false => Err(track.error(format!(
            "the circuit is {length:.3} m long and {width:.3} m wide, but its length must be {least} to {most:.0} times its width; are all columns in metres?"
        ))),
    }
}

/// A circuit's own coordinates: centred, so that f32 suffices, with stations one unit apart.
pub struct Frame {
    origin: Point,
    pub unit: f64,
    pub stations: usize,
    /// The track's points, and the station that each follows.
    pub vertices: usize,
    pub vertex_stations: Vec<usize>,
}

impl Frame {
    fn new(track: &Track) -> Self {
        let vertices = track.points().len();
        let origin = [0, 1].map(|axis| {
            track.points().iter().map(|point| point.position[axis]).sum::<f64>() / vertices as f64
        });
        let stations = (track.length() / track.mean_width() * STATIONS_PER_WIDTH) as usize;
        let stations = stations.max(FEWEST_STATIONS).next_multiple_of(STRETCH);
        // A short last step keeps rounding from adding a station.
        let unit = track.length() / (stations as f64 - 0.25);
        let vertex_stations = track.arc_lengths().map(|along| (along / unit) as usize).collect();
        Self { origin, unit, stations, vertices, vertex_stations }
    }

    fn to_local(&self, point: &TrackPoint) -> [f64; 4] {
        let [x, y] = point.position;
        [x - self.origin[0], y - self.origin[1], point.left, -point.right]
            .map(|metres| metres / self.unit)
    }

    pub fn to_metres(&self, point: Point) -> Point {
        [0, 1].map(|axis| self.origin[axis] + point[axis] * self.unit)
    }
}

pub struct Road {
    pub frames: Vec<Frame>,
    /// The stations that a row has room for.
    pub capacity: usize,
    /// The left and right walls, with a vertex for each of the track's points.
    pub walls: [Curves; 2],
    /// `[B, capacity]`: the track point that each station follows.
    pub sources: Tensor<2, Int>,
    /// `[B, capacity]`: the road's full width at each station.
    pub widths: Tensor<2>,
    /// The middle of the road, smoothed so that its normals turn gradually.
    pub reference: Curves,
    /// The segments that leave and that reach each station.
    pub neighbours: [Table; 2],
}

impl Road {
    pub fn new(tracks: &[Track], device: &Device) -> Self {
        let frames: Vec<Frame> = tracks.iter().map(Frame::new).collect();
        let capacity = frames.iter().map(|frame| frame.stations).max().unwrap_or(0);
        let (centre, sides) =
            upload(tracks, |number, point| frames[number].to_local(point), device);

        let options = ResampleOptions::default().with_table(true).with_padding(Padding::Zero);
        let stations = curve::resample_constant_spacing(&centre, 1.0, capacity, &options);
        let table = stations.table.clone().expect("it was asked for");
        let [left, right] =
            sides.clone().map(|side| curve::resample_channels(side, &table, Policy::Linear));
        let middle =
            curve::offset(&stations.curves(), (left.clone() + right.clone()) / 2.0, &zero_padded());

        let neighbours = [1, -1].map(|direction| {
            let entries = frames.iter().flat_map(|frame| {
                (0..capacity).map(move |station| frame.between(station, direction, 0.5))
            });
            table_of(entries.collect(), tracks.len(), device)
        });
        let halfway = neighbours.iter().cycle().take(2 * SMOOTHING_PASSES);
        let smooth = halfway.fold(middle.points(), |points, table| {
            curve::resample_channels(points, table, Policy::Linear)
        });
        Self {
            capacity,
            walls: sides.map(|side| curve::offset(&centre, side, &zero_padded())),
            sources: table.i0,
            widths: left - right,
            reference: Curves::closed(smooth).with_counts(stations.counts),
            neighbours,
            frames,
        }
    }

    pub fn device(&self) -> Device {
        self.widths.device()
    }
}

/// Two stations, or -1 for padding, and a fraction of the way between them.
pub type Entry = (i32, i32, f32);

impl Frame {
    pub fn between(&self, station: usize, direction: i32, frac: f32) -> Entry {
        match station < self.stations {
            true => (
                station as i32,
                (station as i32 + direction).rem_euclid(self.stations as i32),
                frac,
            ),
            false => (-1, -1, 0.0),
        }
    }
}

pub fn table_of(entries: Vec<Entry>, rows: usize, device: &Device) -> Table {
    let shape = [rows, entries.len() / rows];
    let (i0, i1, frac): (Vec<i32>, Vec<i32>, Vec<f32>) = entries.into_iter().collect();
    let [i0, i1] =
        [i0, i1].map(|indices| Tensor::from_data(TensorData::new(indices, shape), device));
    Table::new(i0, i1, Tensor::from_data(TensorData::new(frac, shape), device))
        .with_padding(Padding::Zero)
}

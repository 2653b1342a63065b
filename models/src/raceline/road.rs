//! The circuits as one ragged batch, and the reference that lines are offset from.

use burn::prelude::*;
use burn_geometry::Padding;
use burn_geometry::curve::{Curves, Table};

use crate::Error;
use crate::track::batch::curves_of;
use crate::track::edge::mixed;
use crate::track::middle::look_up;
use crate::track::{Point, Track, place_among};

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

/// A track's own coordinates: centred, so that f32 suffices, with stations one unit apart.
pub struct Frame {
    origin: Point,
    pub unit: f64,
    pub stations: usize,
    pub is_closed: bool,
}

/// Two stations, or -1 for padding, and a fraction of the way between them.
pub type Entry = (i32, i32, f32);

impl Frame {
    fn new(track: &Track) -> Self {
        let (points, is_closed) = (track.points(), track.is_closed());
        let origin = [0, 1].map(|axis| {
            points.iter().map(|point| point.position[axis]).sum::<f64>() / points.len() as f64
        });
        let stations = ((track.length() / track.mean_width() * STATIONS_PER_WIDTH) as usize)
            .max(FEWEST_STATIONS);
        Self {
            origin,
            unit: track.length() / (stations - usize::from(!is_closed)) as f64,
            stations,
            is_closed,
        }
    }

    pub fn to_local(&self, point: Point) -> Point {
        [0, 1].map(|axis| (point[axis] - self.origin[axis]) / self.unit)
    }

    pub fn to_metres(&self, point: Point) -> Point {
        [0, 1].map(|axis| self.origin[axis] + point[axis] * self.unit)
    }

    /// The station of any number, round a circuit or within the ends of an open road.
    pub fn station(&self, number: isize) -> usize {
        place_among(number, self.stations, self.is_closed)
    }

    pub fn between(&self, station: usize, direction: isize, frac: f32) -> Entry {
        match station < self.stations {
            true => (station as i32, self.station(station as isize + direction) as i32, frac),
            false => (-1, -1, 0.0),
        }
    }

    /// The middle of the road at each station, smoothed so that its normals turn gradually.
    fn reference(&self, track: &Track) -> Vec<Point> {
        let table: Vec<_> = track
            .middle()
            .into_iter()
            .map(|(along, [x, y, _])| (along / self.unit, self.to_local([x, y])))
            .collect();
        let middle = (0..self.stations).map(|station| look_up(&table, station as f64)).collect();
        (0..SMOOTHING_PASSES).fold(middle, |points: Vec<Point>, _| {
            let smooth = |station: usize| {
                let [before, after] =
                    [-1, 1].map(|step| points[self.station(station as isize + step)]);
                let is_end = !self.is_closed && station.is_multiple_of(self.stations - 1);
                mixed(points[station], mixed(before, after, 0.5), if is_end { 0.0 } else { 0.5 })
            };
            (0..self.stations).map(smooth).collect()
        })
    }
}

pub struct Road {
    pub frames: Vec<Frame>,
    /// The stations that a row has room for.
    pub capacity: usize,
    pub reference: Curves,
    /// The middles of the segments that leave and that reach each station.
    pub neighbours: [Table; 2],
}

impl Road {
    /// The tracks are all closed, or all open.
    pub fn new(tracks: &[Track], device: &Device) -> Self {
        let frames: Vec<Frame> = tracks.iter().map(Frame::new).collect();
        let capacity = frames.iter().map(|frame| frame.stations).max().unwrap_or(0);
        let references: Vec<_> =
            frames.iter().zip(tracks).map(|(frame, track)| frame.reference(track)).collect();
        let neighbours = [1, -1].map(|direction| {
            let entries = frames.iter().flat_map(|frame| {
                (0..capacity).map(move |station| frame.between(station, direction, 0.5))
            });
            table_of(entries.collect(), tracks.len(), device)
        });
        Self {
            capacity,
            reference: curves_of(&references, frames[0].is_closed, device),
            neighbours,
            frames,
        }
    }

    pub fn device(&self) -> Device {
        self.reference.points().device()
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

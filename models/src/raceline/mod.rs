//! Trains the line of least bending around circuits.
//!
//! The line is a sideways offset from a smooth reference, at evenly spaced stations. Its bending
//! comes from `curve::frames`, its clearance from `sdf::sample`, and Adam descends both.

mod basis;
mod corners;
mod corridor;
mod files;
mod road;
mod training;

use burn::tensor::Device;
use serde::{Deserialize, Deserializer, Serialize};

pub use files::optimise_to_files;

use crate::Error;
use crate::device::read;
use crate::track::{Point, Track};
use corridor::Corridor;
use road::Road;

/// The options of [`optimise`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RacelineOptions {
    /// The metres to keep from the walls.
    #[serde(deserialize_with = "margin")]
    pub margin: f64,
    /// The optimiser's steps.
    pub steps: usize,
}

fn margin<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let margin = f64::deserialize(deserializer)?;
    check_margin(margin).map(|()| margin).map_err(serde::de::Error::custom)
}

fn check_margin(margin: f64) -> Result<(), Error> {
    if margin.is_finite() && margin >= 0.0 {
        return Ok(());
    }
    Err(Error::input("margin", None, format!("must be a length of at least 0, got {margin}")))
}

impl Default for RacelineOptions {
    fn default() -> Self {
        Self { margin: 0.75, steps: 1500 }
    }
}

impl RacelineOptions {
    /// Sets [`margin`](Self::margin).
    #[must_use]
    pub fn with_margin(mut self, margin: f64) -> Self {
        self.margin = margin;
        self
    }

    /// Sets [`steps`](Self::steps).
    #[must_use]
    pub fn with_steps(mut self, steps: usize) -> Self {
        self.steps = steps;
        self
    }
}

/// How far training has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The steps taken.
    pub step: usize,
    /// The steps in all.
    pub steps: usize,
    /// The mean bending of the lines, per metre.
    pub bending: f64,
}

/// A trained line, in its track's frame and in metres.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Raceline {
    /// A loop in the track's direction, with points about a sixth of the road's width apart.
    pub points: Vec<Point>,
    /// The signed curvature at each point, positive in a left turn.
    pub curvatures: Vec<f64>,
    /// The left and right walls: the track's points, offset along their normals.
    pub walls: [Vec<Point>; 2],
    /// The loop's length.
    pub length: f64,
    /// The integral of curvature squared over arc length.
    pub bending: f64,
    /// The least distance to the walls of the line's own stretch of road; negative outside them.
    pub clearance: f64,
    /// The point of the line where that is.
    pub tightest: Point,
}

/// Trains a line for each track, all in one batch, and reports to `progress` now and then.
///
/// # Errors
/// If the margin is negative or leaves no room somewhere on a track, if a track is out of all
/// proportion to its width, or if the device fails.
///
/// ```
/// use burn::tensor::Device;
/// use burn_geometry_models::raceline::{RacelineOptions, optimise};
/// use burn_geometry_models::track::{Track, TrackPoint};
///
/// let angles = (0..60).map(|index| f64::from(index * 6).to_radians());
/// let points = angles.map(|angle| TrackPoint::new([30.0 * angle.cos(), 30.0 * angle.sin()], 6.0, 6.0));
/// let options = RacelineOptions::default().with_steps(300);
/// let lines = optimise(&[Track::new("ring", points)?], &options, &Device::flex(), |_| {})?;
/// // The widest circle bends least.
/// assert!(lines[0].length > 215.0);
/// # Ok::<(), burn_geometry_models::Error>(())
/// ```
pub fn optimise(
    tracks: &[Track],
    options: &RacelineOptions,
    device: &Device,
    progress: impl FnMut(Progress),
) -> Result<Vec<Raceline>, Error> {
    check(tracks, options)?;
    if tracks.is_empty() {
        return Ok(Vec::new());
    }
    let road = Road::new(tracks, &device.clone().without_autodiff());
    let corridor = Corridor::new(&road)?;
    let line = training::train(&road, &corridor, options, progress)?;

    let measured = training::measure(&road, &line);
    let (points, curvatures) = (read(line.points())?, read(measured.curvatures)?);
    let (bendings, lengths) = (read(measured.bendings)?, read(measured.lengths)?);
    let tightest = corridor.tightest(&line)?;
    let raceline = |(row, frame): (usize, &road::Frame)| {
        let first = row * road.capacity;
        let to_metres =
            |points: &[Point]| points.iter().map(|&point| frame.to_metres(point)).collect();
        Raceline {
            points: to_metres(&points.as_chunks().0[first..][..frame.stations]),
            curvatures: curvatures[first..][..frame.stations]
                .iter()
                .map(|curvature| curvature / frame.unit)
                .collect(),
            walls: corridor.walls[row].each_ref().map(|wall| to_metres(wall)),
            length: lengths[row] * frame.unit,
            bending: bendings[row] / frame.unit,
            clearance: tightest[row].0 * frame.unit,
            tightest: frame.to_metres(tightest[row].1),
        }
    };
    Ok(road.frames.iter().enumerate().map(raceline).collect())
}

fn check(tracks: &[Track], options: &RacelineOptions) -> Result<(), Error> {
    let margin = options.margin;
    check_margin(margin)?;
    for track in tracks {
        if let Some(index) = track.points().iter().position(|point| point.width() <= 2.0 * margin) {
            let width = track.points()[index].width();
            return Err(track.error_at(index, format!("the road is {width:.3} m wide, which leaves no room for a margin of {margin} m on both sides")));
        }
        road::check_proportions(track)?;
    }
    Ok(())
}

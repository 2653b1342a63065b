//! Trains the line of least bending, or of least time, around circuits and along open roads.
//!
//! The line is a sideways offset from a smooth reference, at evenly spaced stations. Its bending
//! comes from `curve::frames`, its clearance from `curve::project_near`, and Adam descends both.

mod basis;
mod corridor;
mod files;
mod options;
mod road;
mod speed;
mod training;

use burn::tensor::Device;

pub use files::optimise_to_files;
pub use options::{Format, Objective, RacelineOptions};
pub use speed::Limits;

use crate::Error;
use crate::device::read;
use crate::track::edge::distance;
use crate::track::{Point, Track};
use corridor::{Corridor, nearest_cell};
use road::Road;
use training::Training;

/// Training sees a map's walls smoothed, and the corners of cells stick out of them by up to this share of a cell.
const CELL_ALLOWANCE: f64 = 0.3;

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
    /// Points in the track's direction, about a sixth of the road's width apart.
    pub points: Vec<Point>,
    /// The signed curvature at each point, positive in a left turn.
    pub curvatures: Vec<f64>,
    /// The left and right walls: the edges of the area that a disc sweeps along the middle of the road.
    pub walls: [Vec<Point>; 2],
    /// The line's length.
    pub length: f64,
    /// The integral of curvature squared over arc length.
    pub bending: f64,
    /// The least distance to the walls of the line's own stretch of road, or to a map's own cells. It is
    /// negative outside the road.
    pub clearance: f64,
    /// The point of the line where that is.
    pub tightest: Point,
    /// The margin that it was trained to keep.
    pub margin: f64,
    /// Whether its last point joins its first.
    pub is_closed: bool,
    /// The fastest speed at each point that the car's limits allow, in m/s. An open road begins at a standstill.
    pub speeds: Vec<f64>,
    /// The time at those speeds.
    pub lap_seconds: f64,
}

/// Trains a line for each track, all in one batch, and reports to `progress` now and then.
///
/// # Errors
/// If the margin is negative or leaves no room somewhere on a track, if a track is out of all
/// proportion to its width, if some tracks are open and others closed, or if the device fails.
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
    mut progress: impl FnMut(Progress),
) -> Result<Vec<Raceline>, Error> {
    let margins = margins(tracks, options)?;
    if tracks.is_empty() {
        return Ok(Vec::new());
    }
    let road = &Road::new(tracks, &device.clone().without_autodiff());
    let corridor = &Corridor::new(road, tracks)?;
    let in_stations =
        margins.iter().zip(&road.frames).zip(tracks).map(|((margin, frame), track)| {
            let cell = track.cells.first().map_or(0.0, |[start, end]| distance(start, end));
            (margin + CELL_ALLOWANCE * cell) / frame.unit
        });
    let line = Training {
        road,
        corridor,
        options,
        margins: in_stations.collect(),
        progress: &mut progress,
    }
    .run()?;

    let measured = training::measure(road, &line);
    let (laps, tightest) = (measured.laps(road, &options.limits)?, corridor.tightest(&line)?);
    let (points, curvatures) = (read(line.points())?, read(measured.curvatures)?);
    let (bendings, lengths) = (read(measured.bendings)?, read(measured.lengths)?);
    let raceline = |(row, lap): (usize, speed::Lap)| {
        let (frame, cells) = (&road.frames[row], &tracks[row].cells);
        let own = row * road.capacity..row * road.capacity + frame.stations;
        let points: &[Point] = &points.as_chunks().0[own.clone()];
        let (clearance, place) = match !cells.is_empty() && tightest[row].0 > 0.0 {
            true => nearest_cell(frame, points, cells, &road.device())?,
            false => tightest[row],
        };
        Ok(Raceline {
            points: points.iter().map(|&point| frame.to_metres(point)).collect(),
            curvatures: curvatures[own].iter().map(|curvature| curvature / frame.unit).collect(),
            walls: corridor.outlines[row].clone(),
            length: lengths[row] * frame.unit,
            bending: bendings[row] / frame.unit,
            clearance: clearance * frame.unit,
            tightest: frame.to_metres(place),
            margin: margins[row],
            is_closed: frame.is_closed,
            speeds: lap.speeds,
            lap_seconds: lap.seconds,
        })
    };
    laps.into_iter().enumerate().map(raceline).collect()
}

/// Each track's margin, once all are found fit to train.
fn margins(tracks: &[Track], options: &RacelineOptions) -> Result<Vec<f64>, Error> {
    options.check()?;
    let margin = |track: &Track| {
        if track.is_closed() != tracks[0].is_closed() {
            return Err(
                track.error("the tracks of one batch must all be circuits, or all be open".into())
            );
        }
        let margin = options.margin_of(track)?;
        road::check_proportions(track).map(|()| margin)
    };
    tracks.iter().map(margin).collect()
}

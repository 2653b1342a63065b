use std::path::Path;

use burn::prelude::*;
use serde::Serialize;

use super::baseline::follow_centreline;
use super::{Circuits, Driver, Race, RaceConfig, Simulation};
use crate::Error;
use crate::device::read;
use crate::output::{check_writable, plan_files, write_atomically};
use crate::picture::CircuitPicture;
use crate::track::{Point, Track};

/// The places round a circuit that laps start from.
pub const STARTS: usize = 64;
/// A lap that is slower than this on average, in m/s for the default car, is not finished.
const SLOWEST: f64 = 4.0;
/// The steps between looks at whether any car is still on its lap.
const CHECK_EVERY: usize = 50;

/// How a driver did on one circuit.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The track's name.
    pub track: String,
    /// The share of the starts from which it completed a lap without leaving the road.
    pub finished: f64,
    /// The mean time of those laps, if there is one.
    pub lap_seconds: Option<f64>,
    /// The same for a controller that follows the middle of the road under the same grip limit.
    pub baseline_lap_seconds: Option<f64>,
    /// The positions and speeds of the first lap that finished, or else of the first, up to its end.
    #[serde(skip)]
    lap: Vec<(Point, f64)>,
    #[serde(skip)]
    walls: [Vec<Point>; 2],
}

impl Evaluation {
    /// A picture of the walls and of one lap, coloured by speed.
    pub fn to_svg(&self) -> String {
        let (line, values): (Vec<Point>, Vec<f64>) = self.lap.iter().copied().unzip();
        let title = match self.lap_seconds {
            Some(seconds) => format!("{}: {seconds:.1} s", self.track),
            None => format!("{}: no lap finished", self.track),
        };
        CircuitPicture {
            title: &title,
            walls: &self.walls,
            has_closed_walls: true,
            line: &line,
            is_closed: false,
            values: &values,
            quantity: "speed (m/s)",
        }
        .to_svg()
    }

    /// Shows the picture in a Jupyter notebook.
    pub fn evcxr_display(&self) {
        crate::plot::display(&self.to_svg());
    }
}

/// For each car, by circuit: the seconds until it finished or crashed, and whether it finished.
struct Laps {
    seconds: Vec<f64>,
    finished: Vec<f64>,
    /// `[T, K, 3]` at each step: x, y and speed.
    trace: Vec<Tensor<3>>,
}

impl Laps {
    /// Drives one lap from each start, at the lowest speed in the middle of the road.
    fn drive(
        circuits: &Circuits,
        car: &Simulation,
        act: impl Fn(&Race) -> Tensor<3>,
    ) -> Result<Self, Error> {
        let mut race =
            Race::new(circuits.clone(), &RaceConfig::new(STARTS).with_simulation(car.clone()));
        let slowest = SLOWEST * car.pace();
        let lengths = circuits.lengths().unsqueeze_dim::<2>(1);
        let along = Tensor::arange(0..STARTS as i64, &circuits.device()).float().unsqueeze()
            * lengths.clone()
            / STARTS as f64;
        let zeros = along.zeros_like();
        race.place(along, zeros.clone(), zeros.clone() + car.lowest_speed);

        let (mut running, mut seconds, mut finished) = (zeros.clone() + 1.0, zeros.clone(), zeros);
        let mut trace = Vec::new();
        for step in 0..(read(lengths.clone().max())?[0] / slowest / car.step_seconds) as usize {
            let cars = race.cars();
            trace.push(Tensor::stack(vec![cars.x.clone(), cars.y.clone(), cars.speed.clone()], 2));
            let outcome = race.step(act(&race));
            let is_on_road = outcome.crashed.bool_not().float();
            let crosses = outcome.laps.clone().greater_equal_elem(1.0).float() * is_on_road.clone();
            let overshoot =
                (outcome.laps - 1.0) * lengths.clone() / outcome.progress.clamp_min(1e-6);
            seconds = seconds
                + running.clone()
                    * (1.0f64 - crosses.clone() * overshoot.clamp(0.0, 1.0))
                    * car.step_seconds;
            finished = finished + running.clone() * crosses.clone();
            running = running
                * (is_on_road - crosses)
                * (seconds.clone() * slowest).lower(lengths.clone().expand(seconds.dims())).float();
            if step % CHECK_EVERY == 0 && read(running.clone().sum())? == [0.0] {
                break;
            }
        }
        Ok(Self { seconds: read(seconds)?, finished: read(finished)?, trace })
    }

    fn finishers(&self, row: usize) -> impl Iterator<Item = usize> {
        (0..STARTS).filter(move |start| self.finished[row * STARTS + start] > 0.0)
    }

    fn mean_seconds(&self, row: usize) -> Option<f64> {
        let times: Vec<f64> =
            self.finishers(row).map(|start| self.seconds[row * STARTS + start]).collect();
        (!times.is_empty()).then(|| times.iter().sum::<f64>() / times.len() as f64)
    }
}

/// Drives `driver`, without noise, and the baseline for a lap from each of 64 starts spread round
/// each track. Cars start in the middle of the road at the lowest speed. They are those of the driver's
/// [simulation](Driver::simulation), but each is alone on the road.
///
/// # Errors
/// As [`Circuits::from_tracks`], or if the device fails.
pub fn evaluate(
    driver: &Driver,
    tracks: &[Track],
    device: &Device,
) -> Result<Vec<Evaluation>, Error> {
    let device = &device.clone().without_autodiff();
    let alone = &Simulation { cars_see: false, cars_touch: false, ..driver.simulation().clone() };
    let (circuits, driver) =
        (Circuits::from_tracks_for(tracks, alone, device)?, driver.valid().to_device(device));
    let laps = Laps::drive(&circuits, alone, |race| driver.act(&circuits, &race.observe()))?;
    let baseline =
        Laps::drive(&circuits, alone, |race| follow_centreline(&circuits, race.cars(), alone))?;

    let trace = laps.trace.iter().cloned().map(read).collect::<Result<Vec<_>, _>>()?;
    let counts = read(circuits.centrelines().counts().expect("they were resampled"))?;
    let [left, right] = circuits.walls().map(|wall| read(wall.points()));
    let walls = [left?, right?];
    let evaluation = |(row, track): (usize, &Track)| {
        let car = row * STARTS + laps.finishers(row).next().unwrap_or(0);
        let steps = (laps.seconds[car] / alone.step_seconds).round() as usize;
        let wall = |points: &Vec<f64>| {
            points[row * points.len() / tracks.len()..].as_chunks().0[..counts[row] as usize]
                .to_vec()
        };
        Evaluation {
            track: track.name().into(),
            finished: laps.finishers(row).count() as f64 / STARTS as f64,
            lap_seconds: laps.mean_seconds(row),
            baseline_lap_seconds: baseline.mean_seconds(row),
            lap: trace
                .iter()
                .take(steps)
                .map(|cars| ([cars[3 * car], cars[3 * car + 1]], cars[3 * car + 2]))
                .collect(),
            walls: walls.each_ref().map(wall),
        }
    };
    Ok(tracks.iter().enumerate().map(evaluation).collect())
}

/// [Evaluates](evaluate) a driver, and writes the results as a `json` file and `NAME.svg` for each
/// track in `folder`, where those are given. Each file is replaced atomically.
///
/// # Errors
/// As [`evaluate`], or if a file cannot be written. One that would replace a track's own file, a
/// training run's or another result is refused before driving.
pub fn evaluate_to_files(
    driver: &Driver,
    tracks: &[Track],
    device: &Device,
    json: Option<&Path>,
    folder: Option<&Path>,
) -> Result<Vec<Evaluation>, Error> {
    // A refusal should leave no new folder, unless the file may be meant to lie in it.
    if let Some(json) =
        json.filter(|json| json.parent().is_some_and(|parent| parent.is_dir() || parent == ""))
    {
        check_writable([json], tracks)?;
    }
    let pictures = folder.map(|folder| plan_files(folder, tracks, ["svg"])).transpose()?;
    if let Some(json) = json {
        let pictures = pictures.iter().flatten().map(|[picture]| picture.as_path());
        check_writable(pictures.chain([json]), tracks)?;
    }
    let evaluations = evaluate(driver, tracks, device)?;
    for (evaluation, [path]) in evaluations.iter().zip(pictures.unwrap_or_default()) {
        write_atomically(&path, evaluation.to_svg().as_bytes())?;
    }
    if let Some(json) = json {
        let text = serde_json::to_string_pretty(&evaluations).expect("they are names and numbers");
        write_atomically(json, (text + "\n").as_bytes())?;
    }
    Ok(evaluations)
}

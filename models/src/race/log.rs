//! A training run's options and learning curve, and the files that hold them.

use std::fmt::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Simulation;
use super::checkpoint::{CHART, LOG, TABLE, VERSION};
use super::ppo::HORIZON;
use crate::Error;
use crate::layers::__checked::deserialize_checked;
use crate::output::write_atomically;
use crate::plot::{self, Plot};

const MOST_CARS: usize = 1 << 20;

/// How a driver learns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Proximal policy optimisation.
    #[default]
    Ppo,
    /// Backpropagation through short rollouts.
    Gradient,
}

/// The settings of a training run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TrainOptions {
    /// Sets the circuits, the first weights and all noise.
    pub seed: u64,
    /// The generated circuits.
    pub tracks: usize,
    /// The cars on each.
    pub cars: usize,
    /// The rounds of driving for 24 steps and learning from them.
    pub iterations: usize,
    /// How the driver learns.
    pub method: Method,
    /// What the cars are like.
    pub simulation: Simulation,
}

deserialize_checked!(TrainOptions {
    seed: u64,
    tracks: usize,
    cars: usize,
    iterations: usize,
    #[serde(default)]
    method: Method,
    #[serde(default)]
    simulation: Simulation
});

impl TrainOptions {
    /// Sizes that suit a GPU.
    pub fn for_gpu() -> Self {
        Self { tracks: 256, cars: 80, iterations: 220, ..Self::for_cpu() }
    }

    /// Sizes that suit a few CPU cores.
    pub fn for_cpu() -> Self {
        Self {
            seed: 0,
            tracks: 32,
            cars: 32,
            iterations: 200,
            method: Method::Ppo,
            simulation: Simulation::default(),
        }
    }

    /// The options of the run in `folder`.
    ///
    /// # Errors
    /// If its `training.json` is missing, damaged or of a later version, or has an unknown field.
    pub fn of_run(folder: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Log::load(folder.as_ref())?.options)
    }

    /// Sets [`seed`](Self::seed).
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets [`tracks`](Self::tracks).
    #[must_use]
    pub fn with_tracks(self, tracks: usize) -> Self {
        Self { tracks, ..self }
    }

    /// Sets [`cars`](Self::cars).
    #[must_use]
    pub fn with_cars(self, cars: usize) -> Self {
        Self { cars, ..self }
    }

    /// Sets [`iterations`](Self::iterations).
    #[must_use]
    pub fn with_iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// Sets [`method`](Self::method).
    #[must_use]
    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets [`simulation`](Self::simulation).
    #[must_use]
    pub fn with_simulation(self, simulation: Simulation) -> Self {
        Self { simulation, ..self }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        self.simulation.check()?;
        let Self { tracks, cars, iterations, .. } = *self;
        if !(1..=MOST_CARS).contains(&tracks.saturating_mul(cars)) {
            Err(format!("tracks times cars must be 1 to {MOST_CARS}, got {tracks} times {cars}"))
        } else if !(1..=1_000_000).contains(&iterations) {
            Err(format!("iterations must be 1 to 1000000, got {iterations}"))
        } else {
            Ok(())
        }
    }
}

/// A point of the learning curve. It is of cars whose actions have noise added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Iteration {
    /// Counted from 1.
    pub number: usize,
    /// The seconds of training so far, setting up included.
    pub seconds: f64,
    /// The mean progress along the road, in m/s.
    pub speed: f64,
    /// How often cars left the road, for each kilometre of progress.
    pub crashes_per_km: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Log {
    version: u32,
    pub options: TrainOptions,
    pub curve: Vec<Iteration>,
}

impl Log {
    pub fn new(options: &TrainOptions) -> Result<Self, Error> {
        options.check().map_err(|cause| Error::input("training", None, cause))?;
        Ok(Self { version: VERSION, options: options.clone(), curve: Vec::new() })
    }

    pub fn load(folder: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }

        let path = folder.join(LOG);
        if !path.exists() {
            let cause = format!("no training run is here, since there is no {LOG}");
            return Err(Error::input(&folder.display().to_string(), None, cause));
        }
        let (name, text) =
            (path.display().to_string(), std::fs::read(&path).map_err(Error::io(&path))?);
        let refuse =
            |error: serde_json::Error| Error::input(&name, error.line() as u64, error.to_string());
        let Header { version } = serde_json::from_slice(&text).map_err(refuse)?;
        if !(1..=VERSION).contains(&version) {
            let cause =
                format!("this log has version {version}, and this program reads up to {VERSION}");
            return Err(Error::input(&name, None, cause));
        }
        let log = Self { version: VERSION, ..serde_json::from_slice(&text).map_err(refuse)? };
        match log.curve.iter().zip(1..).all(|(point, number)| point.number == number) {
            true => Ok(log),
            false => Err(Error::input(&name, None, "the curve's numbers must count from 1")),
        }
    }

    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        let text = serde_json::to_string(self).expect("the log is plain numbers");
        write_atomically(&folder.join(LOG), text.as_bytes())
    }

    /// Writes the curve for people, as a table and a chart.
    pub fn save_curve(&self, folder: &Path) -> Result<(), Error> {
        let steps = self.options.tracks * self.options.cars * HORIZON;
        let mut csv = String::from("iteration,steps,seconds,speed_m_per_s,crashes_per_km\n");
        for Iteration { number, seconds, speed, crashes_per_km } in &self.curve {
            let steps = number.saturating_mul(steps);
            writeln!(csv, "{number},{steps},{seconds:.1},{speed:.3},{crashes_per_km:.4}")
                .expect("a string takes any text");
        }
        write_atomically(&folder.join(TABLE), csv.as_bytes())?;
        self.plot().save(folder.join(CHART))
    }

    pub fn plot(&self) -> Plot {
        let series = |value: fn(&Iteration) -> f64| {
            self.curve.iter().map(move |point| [point.number as f64, value(point)])
        };
        Plot::chart("Learning curve", "iteration")
            .series("progress (m/s)", series(|point| point.speed), plot::BLUE)
            .series("crashes per km", series(|point| point.crashes_per_km.min(50.0)), plot::ORANGE)
    }
}

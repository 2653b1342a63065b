use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use burn::prelude::*;
use serde::{Deserialize, Serialize};

use super::car::STEP_SECONDS;
use super::checkpoint::{self, CHART, LOG, POLICY, TABLE, VERSION};
use super::ppo::{HORIZON, Ppo};
use super::{Circuits, Driver, Noise, Race, RaceConfig};
use crate::Error;
use crate::device::read;
use crate::output::write_atomically;
use crate::plot::{self, Plot};

/// The first and last values of each schedule.
const LEARNING_RATE: [f64; 2] = [2e-3, 5e-5];
const SPREAD: [f64; 2] = [0.5, 0.15];
/// The first is low, since a driver that cannot yet steer would learn to crawl.
const CRASH_COST: [f64; 2] = [0.5, 1.5];
/// Adam's moments are not saved, so the rate ramps up over this many iterations of each run.
const WARM_UP: f64 = 3.0;
/// Training keeps this many metres from the walls, and takes up to these shares of the grip and of
/// the brakes away, so that racing has room for error.
const MARGIN: f64 = 0.8;
const WEAR: f64 = 0.06;
const FADE: f64 = 0.3;
const RETRIES: f64 = 0.75;
const MOST_CARS: usize = 1 << 20;

/// The sizes and seed of a training run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
}

impl TrainOptions {
    /// Sizes that suit a GPU.
    pub fn for_gpu() -> Self {
        Self { seed: 0, tracks: 256, cars: 80, iterations: 220 }
    }

    /// Sizes that suit a few CPU cores.
    pub fn for_cpu() -> Self {
        Self { seed: 0, tracks: 32, cars: 32, iterations: 200 }
    }

    fn check(&self) -> Result<(), Error> {
        let cause = if !(1..=MOST_CARS).contains(&self.tracks.saturating_mul(self.cars)) {
            format!(
                "tracks times cars must be 1 to {MOST_CARS}, got {} times {}",
                self.tracks, self.cars
            )
        } else if !(1..=1_000_000).contains(&self.iterations) {
            format!("iterations must be 1 to 1000000, got {}", self.iterations)
        } else {
            return Ok(());
        };
        Err(Error::input("training", None, cause))
    }
}

/// A point of the learning curve. It is of cars whose actions have noise added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
struct Log {
    version: u32,
    options: TrainOptions,
    curve: Vec<Iteration>,
}

/// Trains a [`Driver`] by PPO on generated circuits, and keeps its checkpoint in a folder.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry_models::race::{TrainOptions, Trainer};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let mut options = TrainOptions::for_cpu();
/// (options.tracks, options.cars, options.iterations) = (1, 4, 1);
/// let mut trainer = Trainer::start(&options, folder.path(), &Device::flex())?;
/// while let Some(iteration) = trainer.iterate()? {
///     println!("{:.1} m/s", iteration.speed);
/// }
/// trainer.save()?;
/// # Ok::<(), burn_geometry_models::Error>(())
/// ```
pub struct Trainer {
    ppo: Ppo,
    log: Log,
    folder: PathBuf,
    /// When this run began, and the iterations and seconds before it.
    began: (Instant, usize, f64),
}

impl Trainer {
    /// Begins a run in `folder`, which is created if need be.
    ///
    /// # Errors
    /// If a size is out of range, or the folder cannot be written or already holds a run.
    pub fn start(
        options: &TrainOptions,
        folder: impl AsRef<Path>,
        device: &Device,
    ) -> Result<Self, Error> {
        let folder = folder.as_ref();
        options.check()?;
        let files = [POLICY, TABLE, CHART].map(|name| folder.join(name));
        // A log of no iterations is all that a run leaves if it is stopped during its first save.
        let is_blank = |text: Vec<u8>| {
            serde_json::from_slice::<Log>(&text).is_ok_and(|log| log.curve.is_empty())
        };
        let log = Some(folder.join(LOG)).filter(|log| !std::fs::read(log).is_ok_and(is_blank));
        if let Some(file) = files.iter().chain(&log).find(|file| file.exists()) {
            let cause = "a run is already here; resume it, or choose another folder";
            return Err(Error::input(&file.display().to_string(), None, cause));
        }
        let log = Log { version: VERSION, options: options.clone(), curve: Vec::new() };
        let trainer =
            Self::new(Driver::new(options.seed, &device.clone().autodiff()), log, folder, device)?;
        std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
        trainer.save()?;
        Ok(trainer)
    }

    /// Goes on from the checkpoint in `folder`, with its options, on the same circuits. The cars and
    /// the optimiser's moments start afresh.
    ///
    /// # Errors
    /// If the folder's files are missing, damaged, or of a later version.
    pub fn resume(folder: impl AsRef<Path>, device: &Device) -> Result<Self, Error> {
        let (folder, path) = (folder.as_ref(), folder.as_ref().join(LOG));
        let (driver, iterations) = checkpoint::load(folder, &device.clone().autodiff())?;
        let refuse = |line: Option<u64>, cause: String| {
            Error::input(&path.display().to_string(), line, cause)
        };
        let text = std::fs::read(&path).map_err(Error::io(&path))?;
        let mut log: Log = serde_json::from_slice(&text)
            .map_err(|error| refuse(Some(error.line() as u64), error.to_string()))?;
        if log.version != VERSION || log.curve.len() < iterations {
            return Err(refuse(None, "this log is not of the policy beside it".into()));
        }
        log.options.check()?;
        log.curve.truncate(iterations);
        Self::new(driver, log, folder, device)
    }

    fn new(driver: Driver, log: Log, folder: &Path, device: &Device) -> Result<Self, Error> {
        let began =
            (Instant::now(), log.curve.len(), log.curve.last().map_or(0.0, |last| last.seconds));
        let TrainOptions { seed, tracks, cars, .. } = log.options;
        let device = &device.clone().without_autodiff();
        let circuits = Circuits::generate(tracks, seed, device)?;
        let stream = |purpose: u64| seed ^ purpose << 60 ^ (log.curve.len() as u64) << 36;
        let config = RaceConfig::new(cars)
            .with_margin(MARGIN)
            .with_retries(RETRIES)
            .with_wear(WEAR)
            .with_fade(FADE)
            .with_seed(stream(1));
        let race = Race::new(circuits.clone(), &config).capture();
        let ppo =
            Ppo::new(driver, circuits, race, Noise::new([tracks, cars, 2], stream(2), device));
        Ok(Self { ppo, log, folder: folder.into(), began })
    }

    /// The run's options.
    pub fn options(&self) -> &TrainOptions {
        &self.log.options
    }

    /// The learning curve so far.
    pub fn curve(&self) -> &[Iteration] {
        &self.log.curve
    }

    /// The driver so far.
    pub fn driver(&self) -> Driver {
        self.ppo.driver.valid()
    }

    /// Trains for one iteration, unless all are done. Only its two figures are read back.
    ///
    /// # Errors
    /// If the device fails.
    pub fn iterate(&mut self) -> Result<Option<Iteration>, Error> {
        let (done, total) = (self.log.curve.len(), self.log.options.iterations);
        if done >= total {
            return Ok(None);
        }
        let ramp = |[first, last]: [f64; 2]| first + (last - first) * done as f64 / total as f64;
        let warmth = ((done + 1 - self.began.1) as f64 / WARM_UP).min(1.0);
        let means =
            read(self.ppo.iterate(ramp(LEARNING_RATE) * warmth, ramp(SPREAD), ramp(CRASH_COST)))?;
        if !means.iter().all(|mean| mean.is_finite()) {
            return Err(Error::Device(format!(
                "iteration {} gave figures that are not finite",
                done + 1
            )));
        }
        self.log.curve.push(Iteration {
            number: done + 1,
            seconds: self.began.2 + self.began.0.elapsed().as_secs_f64(),
            speed: means[0] / STEP_SECONDS,
            crashes_per_km: 1000.0 * means[1] / means[0].max(1e-3),
        });
        Ok(self.log.curve.last().cloned())
    }

    /// Writes `training.json`, `policy.bpk`, `curve.csv` and `curve.svg`, each atomically. The log
    /// goes first and is cut back to the policy on resuming, so an interruption at any point leaves
    /// a checkpoint that resumes.
    ///
    /// # Errors
    /// If a file cannot be written.
    pub fn save(&self) -> Result<(), Error> {
        let log = serde_json::to_string(&self.log).expect("the log is plain numbers");
        write_atomically(&self.folder.join(LOG), log.as_bytes())?;
        checkpoint::save(&self.folder, &self.ppo.driver, self.log.curve.len())?;
        let steps = self.log.options.tracks * self.log.options.cars * HORIZON;
        let mut csv = String::from("iteration,steps,seconds,speed_m_per_s,crashes_per_km\n");
        for Iteration { number, seconds, speed, crashes_per_km } in self.curve() {
            writeln!(
                csv,
                "{number},{},{seconds:.1},{speed:.3},{crashes_per_km:.4}",
                number * steps
            )
            .expect("a string takes any text");
        }
        write_atomically(&self.folder.join(TABLE), csv.as_bytes())?;
        self.plot().save(self.folder.join(CHART))
    }

    /// The learning curve as a chart, on which crashes stop at 50 per km.
    pub fn plot(&self) -> Plot {
        let series = |value: fn(&Iteration) -> f64| {
            self.curve().iter().map(move |point| [point.number as f64, value(point)])
        };
        Plot::chart("Learning curve", "iteration")
            .series("progress (m/s)", series(|point| point.speed), plot::BLUE)
            .series("crashes per km", series(|point| point.crashes_per_km.min(50.0)), plot::ORANGE)
    }
}

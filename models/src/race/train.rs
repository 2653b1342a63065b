use std::path::{Path, PathBuf};
use std::time::Instant;

use burn::prelude::*;

use super::car::STEP_SECONDS;
use super::checkpoint::{self, FILES, LOG};
use super::folder::Folder;
use super::log::{Iteration, Log, TrainOptions};
use super::ppo::Ppo;
use super::rollout::Share;
use super::{Circuits, Driver, RaceConfig};
use crate::Error;
use crate::device::home_among;
use crate::output::create_folder;
use crate::plot::Plot;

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

/// Trains a [`Driver`] by PPO on generated circuits, and keeps its checkpoint in a folder.
///
/// Several devices share out the cars of each circuit, which changes only the rounding. The weights
/// stay on the first local device, or else on the CPU, so a run can still be saved if a server is lost.
///
/// No other process can train in the folder until the trainer is dropped or its process ends.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry_models::race::{TrainOptions, Trainer};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let options = TrainOptions::for_cpu().with_tracks(1).with_cars(4).with_iterations(1);
/// let mut trainer = Trainer::start(&options, folder.path(), &[Device::flex()])?;
/// while let Some(iteration) = trainer.iterate()? {
///     println!("{:.1} m/s", iteration.speed);
/// }
/// trainer.save()?;
/// # Ok::<(), burn_geometry_models::Error>(())
/// ```
pub struct Trainer {
    ppo: Ppo,
    log: Log,
    folder: Folder,
    /// When this run began, and the iterations and seconds before it.
    began: (Instant, usize, f64),
}

impl Trainer {
    /// Begins a run in `folder`, which is created if need be.
    ///
    /// # Errors
    /// If a size is out of range, there is no device or more than a circuit has cars, a device fails,
    /// or the folder cannot be written, already holds a run, or is in use by another process.
    pub fn start(
        options: &TrainOptions,
        folder: impl AsRef<Path>,
        devices: &[Device],
    ) -> Result<Self, Error> {
        let (path, log) = (folder.as_ref(), Log::new(options)?);
        check_devices(devices, options)?;
        create_folder(path)?;
        let folder = Folder::hold(path)?;
        if let Some(file) = file_of_a_run(path) {
            let cause = "a run is already here; resume it, or choose another folder";
            return Err(Error::input(&file.display().to_string(), None, cause));
        }
        folder.prepare()?;
        let driver = Driver::new(options.seed, &home_among(devices)?.autodiff());
        let trainer = Self::new(driver, log, folder, devices)?;
        trainer.save()?;
        Ok(trainer)
    }

    /// Goes on from the checkpoint in `folder`, with its options, on the same circuits and any
    /// devices. The cars and the optimiser's moments start afresh.
    ///
    /// # Errors
    /// If the folder's files are missing, damaged, or of a later version, or as for
    /// [`start`](Self::start) if the folder or the devices do not suit.
    pub fn resume(folder: impl AsRef<Path>, devices: &[Device]) -> Result<Self, Error> {
        let path = folder.as_ref();
        let (folder, home) = (Folder::hold(path)?, home_among(devices)?.autodiff());
        let mut log = Log::load(path)?;
        check_devices(devices, &log.options)?;
        let (driver, iterations) = match file_of_a_run(path) {
            Some(_) => checkpoint::load(path, &home)?,
            None => (Driver::new(log.options.seed, &home), 0),
        };
        if log.curve.len() < iterations {
            let cause = "this log is not of the policy beside it";
            return Err(Error::input(&path.join(LOG).display().to_string(), None, cause));
        }
        log.curve.truncate(iterations);
        folder.prepare()?;
        // A run that was stopped during its last save has nothing left to do but this.
        if iterations >= log.options.iterations {
            log.save_curve(path)?;
        }
        Self::new(driver, log, folder, devices)
    }

    fn new(driver: Driver, log: Log, folder: Folder, devices: &[Device]) -> Result<Self, Error> {
        let began =
            (Instant::now(), log.curve.len(), log.curve.last().map_or(0.0, |last| last.seconds));
        let (TrainOptions { seed, tracks, cars, .. }, count) = (&log.options, devices.len());
        let stream = |purpose: u64| seed ^ purpose << 60 ^ (log.curve.len() as u64) << 36;
        let config = RaceConfig::new(*cars)
            .with_margin(MARGIN)
            .with_retries(RETRIES)
            .with_wear(WEAR)
            .with_fade(FADE)
            .with_seed(stream(1));
        let share = |(number, device): (usize, &Device)| {
            let circuits = Circuits::generate(*tracks, *seed, &device.clone().without_autodiff())?;
            let own = cars * number / count..cars * (number + 1) / count;
            Ok(Share::new(circuits, &config, stream(2), own))
        };
        let shares = devices.iter().enumerate().map(share).collect::<Result<_, Error>>()?;
        Ok(Self { ppo: Ppo::new(driver, shares), log, folder, began })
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

    /// Trains for one iteration, unless all are done. On one local device, only its two figures are
    /// read back.
    ///
    /// # Errors
    /// If a device fails, a server is lost or training diverges. The driver is then as it was, to be
    /// saved and resumed.
    pub fn iterate(&mut self) -> Result<Option<Iteration>, Error> {
        let (done, total) = (self.log.curve.len(), self.log.options.iterations);
        if done >= total {
            return Ok(None);
        }
        let ramp = |[first, last]: [f64; 2]| first + (last - first) * done as f64 / total as f64;
        let warmth = ((done + 1 - self.began.1) as f64 / WARM_UP).min(1.0);
        let [metres, crashes] =
            self.ppo.iterate(ramp(LEARNING_RATE) * warmth, ramp(SPREAD), ramp(CRASH_COST))?;
        self.log.curve.push(Iteration {
            number: done + 1,
            seconds: self.began.2 + self.began.0.elapsed().as_secs_f64(),
            speed: metres / STEP_SECONDS,
            crashes_per_km: 1000.0 * crashes / metres.max(1e-3),
        });
        Ok(self.log.curve.last().cloned())
    }

    /// Writes `training.json`, `policy.bpk`, `curve.csv` and `curve.svg`, each atomically. The log
    /// goes first and is cut back to the policy on resuming, so an interruption at any point leaves
    /// a checkpoint that resumes.
    ///
    /// # Errors
    /// If a file cannot be written, or another trainer of this process has saved in the folder since
    /// this one began.
    pub fn save(&self) -> Result<(), Error> {
        self.folder.save(|folder| {
            self.log.save(folder)?;
            checkpoint::save(folder, &self.ppo.driver, self.log.curve.len())?;
            self.log.save_curve(folder)
        })
    }

    /// The learning curve as a chart, on which crashes stop at 50 per km.
    pub fn plot(&self) -> Plot {
        self.log.plot()
    }
}

fn check_devices(devices: &[Device], options: &TrainOptions) -> Result<(), Error> {
    let (count, cars) = (devices.len(), options.cars);
    if (1..=cars).contains(&count) {
        return Ok(());
    }
    let cause = format!("each device needs a car of each circuit, got {count} devices for {cars}");
    Err(Error::input("training", None, cause))
}

/// A file in `folder` that a new run would replace. A log of no iterations does not count: it is all
/// that a run leaves if it is stopped during its first save.
fn file_of_a_run(folder: &Path) -> Option<PathBuf> {
    let is_blank = Log::load(folder).is_ok_and(|log| log.curve.is_empty());
    let names = FILES.into_iter().filter(|&name| !(name == LOG && is_blank));
    names.map(|name| folder.join(name)).find(|file| file.exists())
}

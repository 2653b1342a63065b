use std::path::{Path, PathBuf};
use std::time::Instant;

use burn::prelude::*;

use super::adam::Learner;
use super::checkpoint::{self, FILES, LOG, Saved};
use super::folder::Folder;
use super::gradient::{self, Rollouts};
use super::log::{Iteration, Log, Method, TrainOptions};
use super::ppo::Ppo;
use super::rollout::Share;
use super::{Circuits, Driver, RaceConfig};
use crate::Error;
use crate::device::{home_among, read};
use crate::output::create_folder;
use crate::plot::Plot;

/// The first and last values of each schedule.
const LEARNING_RATE: [f64; 2] = [2e-3, 5e-5];
const SPREAD: [f64; 2] = [0.5, 0.15];
/// The first is low, since a driver that cannot yet steer would learn to crawl.
const CRASH_COST: [f64; 2] = [0.5, 1.5];
/// The rate ramps up over this many iterations while Adam's moments are new.
const WARM_UP: f64 = 3.0;
/// Training keeps the default car this many metres from the walls, and takes up to these shares of the grip and of
/// the brakes away, so that racing has room for error.
const MARGIN: f64 = 0.8;
const WEAR: f64 = 0.06;
const FADE: f64 = 0.3;
const RETRIES: f64 = 0.75;
/// Backpropagation needs no noise to explore, and only some to learn to recover. It takes fewer, larger steps.
const GRADIENT_SPREAD: f64 = 0.15;
const GRADIENT_RATE: f64 = 1.5;

enum Work {
    Ppo(Ppo),
    Gradient(Vec<Rollouts>),
}

/// Trains a [`Driver`] on generated circuits, and keeps its checkpoint in a folder.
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
    /// As of the last whole iteration.
    learner: Learner,
    work: Work,
    log: Log,
    folder: Folder,
    /// When this run began, and the seconds before it.
    began: (Instant, f64),
    /// The iterations before Adam's moments began.
    warmed_from: usize,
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
        let trainer =
            Self::new(untrained(options, &home_among(devices)?.autodiff()), log, folder, devices)?;
        trainer.save()?;
        Ok(trainer)
    }

    /// Goes on from the checkpoint in `folder`, with its options, on the same circuits and any
    /// devices. The cars start afresh, as do the optimiser's moments in a folder of version 1.
    ///
    /// # Errors
    /// If the folder's files are missing, damaged, or of a later version, or as for
    /// [`start`](Self::start) if the folder or the devices do not suit.
    pub fn resume(folder: impl AsRef<Path>, devices: &[Device]) -> Result<Self, Error> {
        let path = folder.as_ref();
        let (folder, home) = (Folder::hold(path)?, home_among(devices)?.autodiff());
        let mut log = Log::load(path)?;
        check_devices(devices, &log.options)?;
        let saved @ Saved { iterations, .. } = match file_of_a_run(path) {
            Some(_) => checkpoint::load(path, &home)?,
            None => untrained(&log.options, &home),
        };
        if log.curve.len() < iterations || *saved.driver.simulation() != log.options.simulation {
            let cause = "this log is not of the policy beside it";
            return Err(Error::input(&path.join(LOG).display().to_string(), None, cause));
        }
        log.curve.truncate(iterations);
        folder.prepare()?;
        // A run that was stopped during its last save has nothing left to do but this.
        if iterations >= log.options.iterations {
            log.save_curve(path)?;
        }
        Self::new(saved, log, folder, devices)
    }

    fn new(saved: Saved, log: Log, folder: Folder, devices: &[Device]) -> Result<Self, Error> {
        let began = (Instant::now(), log.curve.last().map_or(0.0, |last| last.seconds));
        let warmed_from = if saved.adam.is_some() { 0 } else { saved.iterations };
        let mut learner = Learner::new(saved.driver);
        learner.adam = saved.adam.unwrap_or(learner.adam);

        let (TrainOptions { seed, tracks, cars, method, simulation, .. }, count) =
            (&log.options, devices.len());
        let stream = |purpose: u64| seed ^ purpose << 60 ^ (log.curve.len() as u64) << 36;
        let config = RaceConfig::new(*cars)
            .with_margin(MARGIN * simulation.scale())
            .with_retries(RETRIES)
            .with_wear(WEAR)
            .with_fade(FADE)
            .with_seed(stream(1))
            .with_simulation(simulation.clone());
        let part = |(number, device): (usize, &Device)| {
            let circuits = Circuits::generate_for(
                *tracks,
                *seed,
                simulation,
                &device.clone().without_autodiff(),
            )?;
            Ok((circuits, cars * number / count..cars * (number + 1) / count))
        };
        let parts =
            devices.iter().enumerate().map(part).collect::<Result<Vec<_>, Error>>()?.into_iter();
        let work = match method {
            Method::Ppo => {
                let shares =
                    parts.map(|(circuits, own)| Share::new(circuits, &config, stream(2), own));
                Work::Ppo(Ppo { home: learner.home(), shares: shares.collect() })
            }
            Method::Gradient => Work::Gradient(
                parts
                    .map(|(circuits, own)| Rollouts::new(circuits, &config, stream(2), own))
                    .collect(),
            ),
        };
        Ok(Self { learner, work, log, folder, began, warmed_from })
    }

    /// Raises the run's number of iterations. The learning rate goes back to where a run of that length has it.
    ///
    /// # Errors
    /// If that is fewer than the run has, or over a million.
    pub fn extend_to(&mut self, iterations: usize) -> Result<(), Error> {
        let (planned, options) =
            (self.log.options.iterations, self.log.options.clone().with_iterations(iterations));
        let fewer =
            || format!("the run has {planned} iterations, which cannot become {iterations}");
        let checked = if iterations < planned { Err(fewer()) } else { options.check() };
        checked
            .map(|()| self.log.options = options)
            .map_err(|cause| Error::input("training", None, cause))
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
        self.learner.driver.valid()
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
        let rate = ramp(LEARNING_RATE) * ((done + 1 - self.warmed_from) as f64 / WARM_UP).min(1.0);
        let mut learner = self.learner.clone();
        let figures = match &mut self.work {
            Work::Ppo(ppo) => ppo.iterate(&mut learner, rate, ramp(SPREAD), ramp(CRASH_COST))?,
            Work::Gradient(shares) => {
                gradient::iterate(shares, &mut learner, rate * GRADIENT_RATE, GRADIENT_SPREAD)?
            }
        };
        let figures = read(Tensor::cat(vec![figures, learner.driver.valid().total_weight()], 0))?;
        if !figures.iter().all(|figure| figure.is_finite()) {
            return Err(Error::device("an iteration gave numbers that are not finite"));
        }
        let (metres, crashes) = (figures[0], figures[1]);
        self.learner = learner;
        self.log.curve.push(Iteration {
            number: done + 1,
            seconds: self.began.1 + self.began.0.elapsed().as_secs_f64(),
            speed: metres / self.log.options.simulation.step_seconds,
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
            checkpoint::save(folder, &self.learner, self.log.curve.len())?;
            self.log.save_curve(folder)
        })
    }

    /// The learning curve as a chart, on which crashes stop at 50 per km.
    pub fn plot(&self) -> Plot {
        self.log.plot()
    }
}

fn untrained(options: &TrainOptions, home: &Device) -> Saved {
    Saved {
        driver: Driver::new_for(options.seed, &options.simulation, home),
        adam: None,
        iterations: 0,
    }
}

fn check_devices(devices: &[Device], options: &TrainOptions) -> Result<(), Error> {
    let (count, cars) = (devices.len(), options.cars);
    if count > 1 && (options.simulation.cars_see || options.simulation.cars_touch) {
        let cause = format!("cars that see or touch each other must be on one device, got {count}");
        return Err(Error::input("training", None, cause));
    }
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

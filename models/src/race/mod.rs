//! Reinforcement learning with no trip to the host: cars on generated circuits, and a driver that
//! PPO or backpropagation trains on them. A [`Simulation`] says what the cars are like.
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry_models::race::{Circuits, Driver, Race, RaceConfig};
//!
//! # let device = Device::flex();
//! let circuits = Circuits::generate(2, 0, &device)?;
//! let mut race = Race::new(circuits.clone(), &RaceConfig::new(8));
//! let driver = Driver::pretrained(&device);
//! let outcome = race.step(driver.act(&circuits, &race.observe()));
//! assert_eq!(outcome.progress.dims(), [2, 8]);
//! # Ok::<(), burn_geometry_models::Error>(())
//! ```

mod adam;
mod baseline;
mod captured;
mod car;
mod cells;
mod checkpoint;
mod circuits;
mod driver;
mod environment;
mod evaluate;
mod folder;
mod generate;
mod gradient;
mod log;
mod noise;
mod ppo;
mod rollout;
mod sensors;
mod simulation;
mod traffic;
mod train;

pub(crate) use checkpoint::is_of_a_run;

pub use captured::CapturedRace;
pub use car::Cars;
pub use circuits::Circuits;
pub use driver::Driver;
pub use environment::{Outcome, Race, RaceConfig};
pub use evaluate::{Evaluation, STARTS, evaluate, evaluate_to_files};
pub use log::{Iteration, Method, TrainOptions};
pub use noise::Noise;
pub use sensors::Observation;
pub use simulation::{GRIP, LOWEST_SPEED, STEP_SECONDS, Simulation, TOP_SPEED};
pub use train::Trainer;

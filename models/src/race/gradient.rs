//! Trains a driver by backpropagation through short rollouts.
//!
//! A crash has no gradient, and a rollout ends before most corners begin. So the loss stands in for both, with
//! penalties for nearing a wall and for a speed from which the car could not brake in time. What a car sees counts as
//! a constant, since gradients through that loop explode.

use std::ops::Range;

use burn::prelude::*;
use burn::tensor::activation::relu;

use super::adam::Learner;
use super::baseline::safe_speed;
use super::ppo::{HORIZON, mean};
use super::{Circuits, Driver, Noise, Outcome, Race, RaceConfig};
use crate::device::fetch;
use crate::{Error, parallel};

/// The steps of a rollout. An iteration has as many in all as one of PPO.
const STEPS: usize = 8;
/// The metres from a wall at which the default car's penalty begins.
const ROOM: f64 = 3.0;
/// The weights of the penalties, beside a step at top speed.
const WALL_COST: f64 = 0.2;
const SPEED_COST: f64 = 30.0;
const DRIFT_COST: f64 = 3.0;
const EXCESS_COST: f64 = 0.3;

/// One device's share of the cars.
pub(super) struct Rollouts {
    race: Race,
    noise: Noise<3>,
    /// Its fraction of all the cars.
    weight: f64,
    /// The mean progress and crashes of each step so far.
    figures: Vec<Tensor<1>>,
}

impl Rollouts {
    pub fn new(
        circuits: Circuits,
        config: &RaceConfig,
        noise_seed: u64,
        cars: Range<usize>,
    ) -> Self {
        let noise = Noise::new([circuits.len(), config.cars, 2], noise_seed, &circuits.device())
            .narrow(1, cars.clone());
        let weight = cars.len() as f64 / config.cars as f64;
        Self { race: Race::of_some(circuits, config, cars), noise, weight, figures: Vec::new() }
    }

    fn loss(&mut self, driver: &Driver, spread: f64) -> Tensor<1> {
        let (mut cars, mut costs) = (self.race.cars().clone(), Vec::new());
        for _ in 0..STEPS {
            let chosen = driver.act(self.race.circuits(), &self.race.observe());
            let outcome = self.race.advance(&cars, chosen.clone() + self.noise.normal() * spread);
            costs.push(self.cost(&outcome, chosen));
            let figures = [outcome.progress.clone(), outcome.crashed.clone().float()];
            self.figures.push(
                Tensor::cat(figures.map(|values| mean(values.without_autodiff())).into(), 0)
                    * self.weight,
            );
            self.race.settle(&outcome);
            cars = outcome.cars.zip(self.race.cars().clone(), |driven, fresh| {
                driven.mask_where(outcome.crashed.clone(), fresh)
            });
        }
        mean(Tensor::cat(costs, 0)) * self.weight
    }

    fn cost(&self, outcome: &Outcome, chosen: Tensor<3>) -> Tensor<2> {
        let (circuits, car, cars) = (self.race.circuits(), self.race.simulation(), &outcome.cars);
        let fixed = cars.clone().detach();
        let nearness = relu(ROOM - outcome.clearance.clone() / car.scale())
            + outcome.contacts.clone() / car.scale();
        let haste =
            relu(cars.speed.clone() / safe_speed(circuits, &fixed, car) - 1.0).clamp_max(0.5);
        let drift = 1.0f64 - (cars.heading.clone() - circuits.road(fixed.along).headings).cos();
        // Beyond its limit an action has no other gradient.
        let excess = relu(chosen.clone().abs() - 1.0).square().sum_dim(2)
            + relu(chosen.narrow(2, 1, 1) - car.thrust / car.grip).square();
        nearness.square() * WALL_COST
            + haste.square() * SPEED_COST
            + drift * DRIFT_COST
            + excess.squeeze_dim(2) * EXCESS_COST
            - outcome.progress.clone() / (car.top_speed * car.step_seconds)
    }
}

/// Drives with actions `spread` by noise, and learns after each rollout. Gives the mean metres and crashes of a
/// car in a step.
pub(super) fn iterate(
    shares: &mut [Rollouts],
    learner: &mut Learner,
    rate: f64,
    spread: f64,
) -> Result<Tensor<1>, Error> {
    let devices: Vec<Device> = shares.iter().map(|share| share.race.circuits().device()).collect();
    shares.iter_mut().for_each(|share| share.figures.clear());
    for _ in 0..HORIZON / STEPS {
        let gradients = parallel::gradients(&learner.driver, &devices, |number, driver| {
            shares[number].loss(driver, spread)
        })?;
        learner.step(rate, gradients);
    }
    let own = |share: &Rollouts| {
        fetch(Tensor::stack::<2>(share.figures.clone(), 0).mean_dim(0), &learner.home())
    };
    Ok(Tensor::cat(shares.iter().map(own).collect::<Result<_, _>>()?, 0).sum_dim(0).squeeze_dim(0))
}

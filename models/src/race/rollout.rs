//! One device's share of the cars, and what they live through in a horizon.

use std::ops::Range;

use burn::prelude::*;

use super::{CapturedRace, Circuits, Driver, Noise, Observation, Race, RaceConfig};

const DISCOUNT: f64 = 0.985;
const TRACE: f64 = 0.9;

/// One step of a share's cars.
pub(super) struct Sample {
    pub observation: Observation,
    /// What the policy chose, and the standard normal noise that was added to it.
    pub chosen: Tensor<3>,
    pub noise: Tensor<3>,
    pub value: Tensor<2>,
    pub progress: Tensor<2>,
    /// 1 where the episode ended, else 0.
    pub crashed: Tensor<2>,
}

/// Some of the cars on every circuit. They start and err as they would among all the others.
pub(super) struct Share {
    pub circuits: Circuits,
    /// Their fraction of all the cars.
    pub weight: f64,
    race: CapturedRace,
    noise: Noise<3>,
}

impl Share {
    pub fn new(
        circuits: Circuits,
        config: &RaceConfig,
        noise_seed: u64,
        cars: Range<usize>,
    ) -> Self {
        let noise = Noise::new([circuits.len(), config.cars, 2], noise_seed, &circuits.device());
        Self {
            weight: cars.len() as f64 / config.cars as f64,
            race: Race::of_some(circuits.clone(), config, cars.clone()).capture(),
            noise: noise.narrow(1, cars),
            circuits,
        }
    }

    /// Drives for a step, with actions `spread` by noise.
    pub fn drive(&mut self, driver: &Driver, spread: f64) -> Sample {
        let observation = self.race.observe();
        let (chosen, value) = driver.act_and_judge(&self.circuits, &observation);
        let noise = self.noise.normal();
        let outcome = self.race.step(chosen.clone() + noise.clone() * spread);
        let (progress, crashed) = (outcome.progress, outcome.crashed.float());
        Sample { observation, chosen, noise, value, progress, crashed }
    }

    /// The generalised advantage of each of the `samples` that were driven last. Rewards are scaled
    /// so that top speed for ever is worth 1, and leaving the road also costs `crash_cost`.
    pub fn advantages(
        &self,
        driver: &Driver,
        samples: &[Sample],
        crash_cost: f64,
    ) -> Vec<Tensor<2>> {
        let car = driver.simulation();
        let mut ahead = driver.act_and_judge(&self.circuits, &self.race.observe()).1;
        let advantage = |sample: &Sample| {
            let reward = sample.progress.clone()
                * ((1.0 - DISCOUNT) / (car.top_speed * car.step_seconds))
                - sample.crashed.clone() * crash_cost;
            let goes_on = 1.0f64 - sample.crashed.clone();
            let advantage = reward + goes_on * ahead.clone() * DISCOUNT - sample.value.clone();
            ahead = sample.value.clone() + advantage.clone() * TRACE;
            advantage
        };
        let mut advantages: Vec<_> = samples.iter().rev().map(advantage).collect();
        advantages.reverse();
        advantages
    }
}

//! Proximal policy optimisation (Schulman et al., 2017), with generalised advantage estimation.
//!
//! A minibatch is one time step of all cars, which are independent of each other already, so
//! nothing is gathered or shuffled on the device.

use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer};
use burn::prelude::*;

use super::car::{STEP_SECONDS, TOP_SPEED};
use super::{CapturedRace, Circuits, Driver, Noise, Observation};

/// The steps of a rollout, and a stride that visits them all, far apart.
pub(super) const HORIZON: usize = 24;
const STRIDE: usize = 7;
const DISCOUNT: f64 = 0.985;
const TRACE: f64 = 0.9;
const CLIP: f64 = 0.2;

struct Sample {
    observation: Observation,
    /// What the policy chose, and the standard normal noise that was added to it.
    chosen: Tensor<3>,
    noise: Tensor<3>,
    value: Tensor<2>,
    reward: Tensor<2>,
    /// 0 where the episode ended.
    goes_on: Tensor<2>,
}

pub(super) struct Ppo {
    pub driver: Driver,
    optimiser: ModuleOptimizer,
    circuits: Circuits,
    race: CapturedRace,
    noise: Noise<3>,
}

/// Sums down the circuits first, since Burn's `mean` keeps only a few cubes busy.
fn mean(values: Tensor<2>) -> Tensor<1> {
    values.mean_dim(0).mean()
}

fn squared_length(vectors: Tensor<3>) -> Tensor<2> {
    vectors.square().sum_dim(2).squeeze_dim(2)
}

impl Ppo {
    pub fn new(driver: Driver, circuits: Circuits, race: CapturedRace, noise: Noise<3>) -> Self {
        Self {
            driver,
            optimiser: AdamConfig::new().with_beta_2(0.99).with_epsilon(1e-8).init(),
            circuits,
            race,
            noise,
        }
    }

    /// Drives for a horizon with actions `spread` by noise, and learns from it. Gives `[2]`: the
    /// mean metres and crashes of a car in a step. Rewards are scaled so that top speed for ever is
    /// worth 1, and leaving the road also costs `crash_cost`.
    pub fn iterate(&mut self, learning_rate: f64, spread: f64, crash_cost: f64) -> Tensor<1> {
        let frozen = self.driver.valid();
        let (mut samples, mut progress) = (Vec::new(), Vec::new());
        for _ in 0..HORIZON {
            let observation = self.race.observe();
            let (chosen, value) = frozen.act_and_judge(&self.circuits, &observation);
            let noise = self.noise.normal();
            let outcome = self.race.step(chosen.clone() + noise.clone() * spread);
            let crashed = outcome.crashed.float();
            let reward = outcome.progress.clone() * ((1.0 - DISCOUNT) / (TOP_SPEED * STEP_SECONDS))
                - crashed.clone() * crash_cost;
            samples.push(Sample {
                observation,
                chosen,
                noise,
                value,
                reward,
                goes_on: 1.0f64 - crashed,
            });
            progress.push(outcome.progress);
        }

        let advantages =
            advantages(&samples, frozen.act_and_judge(&self.circuits, &self.race.observe()).1);
        let all = Tensor::cat(advantages.clone(), 1);
        let centre = mean(all.clone()).unsqueeze::<2>();
        let scale = (mean((all - centre.clone()).square()) + 1e-12).sqrt().unsqueeze::<2>();
        for step in (0..HORIZON).map(|turn| turn * STRIDE % HORIZON) {
            let (sample, advantage) = (&samples[step], advantages[step].clone());
            let target = sample.value.clone() + advantage.clone();
            let loss =
                self.loss(sample, (advantage - centre.clone()) / scale.clone(), target, spread);
            let gradients = GradientsParams::from_grads(loss.backward(), &self.driver);
            self.driver = self.optimiser.step(learning_rate, self.driver.clone(), gradients);
        }
        let survival = Tensor::cat(samples.into_iter().map(|sample| sample.goes_on).collect(), 1);
        Tensor::cat(vec![mean(Tensor::cat(progress, 1)), mean(1.0f64 - survival)], 0)
    }

    fn loss(
        &self,
        sample: &Sample,
        advantage: Tensor<2>,
        target: Tensor<2>,
        spread: f64,
    ) -> Tensor<1> {
        let (chosen, value) = self.driver.act_and_judge(&self.circuits, &sample.observation);
        let needed_noise = (sample.chosen.clone() - chosen) / spread + sample.noise.clone();
        let log_ratio = (squared_length(sample.noise.clone()) - squared_length(needed_noise)) / 2.0;
        let ratio = log_ratio.clamp_max(2.0).exp();
        let clipped = ratio.clone().clamp(1.0 - CLIP, 1.0 + CLIP) * advantage.clone();
        mean((value - target).square() - (ratio * advantage).min_pair(clipped))
    }
}

fn advantages(samples: &[Sample], last_value: Tensor<2>) -> Vec<Tensor<2>> {
    let mut ahead = last_value;
    let mut advantages: Vec<_> = (samples.iter().rev())
        .map(|sample| {
            let advantage = sample.reward.clone()
                + sample.goes_on.clone() * ahead.clone() * DISCOUNT
                - sample.value.clone();
            ahead = sample.value.clone() + advantage.clone() * TRACE;
            advantage
        })
        .collect();
    advantages.reverse();
    advantages
}

//! Proximal policy optimisation (Schulman et al., 2017), with generalised advantage estimation.
//!
//! A minibatch is one time step of all cars, which are independent of each other already, so
//! nothing is gathered or shuffled on the device. Every mean is over the cars of all devices, so
//! how they are shared out changes only the rounding.

use burn::prelude::*;

use super::adam::Learner;
use super::rollout::{Sample, Share};
use super::{Circuits, Driver};
use crate::device::fetch;
use crate::{Error, parallel};

/// The steps of a rollout, and a stride that visits them all, far apart.
pub(super) const HORIZON: usize = 24;
const STRIDE: usize = 7;
const CLIP: f64 = 0.2;

pub(super) struct Ppo {
    pub home: Device,
    pub shares: Vec<Share>,
}

/// Sums down the circuits first, since Burn's `mean` keeps only a few cubes busy.
pub(super) fn mean(values: Tensor<2>) -> Tensor<1> {
    values.mean_dim(0).mean()
}

fn squared_length(vectors: Tensor<3>) -> Tensor<2> {
    vectors.square().sum_dim(2).squeeze_dim(2)
}

impl Ppo {
    /// Drives for a horizon with actions `spread` by noise, and learns from it. Gives the mean metres
    /// and crashes of a car in a step.
    pub fn iterate(
        &mut self,
        learner: &mut Learner,
        learning_rate: f64,
        spread: f64,
        crash_cost: f64,
    ) -> Result<Tensor<1>, Error> {
        let devices: Vec<Device> =
            self.shares.iter().map(|share| share.circuits.device()).collect();
        let frozen: Vec<Driver> =
            devices.iter().map(|device| learner.driver.valid().to_device(device)).collect();
        let mut samples: Vec<Vec<Sample>> = devices.iter().map(|_| Vec::new()).collect();
        for _ in 0..HORIZON {
            for (number, share) in self.shares.iter_mut().enumerate() {
                samples[number].push(share.drive(&frozen[number], spread));
            }
        }
        let advantages: Vec<_> = (self.shares.iter().enumerate())
            .map(|(number, share)| share.advantages(&frozen[number], &samples[number], crash_cost))
            .collect();

        let on_each = |value: Tensor<1>| -> Vec<Tensor<2>> {
            devices.iter().map(|device| value.clone().unsqueeze().to_device(device)).collect()
        };
        let all = |number: usize| Tensor::cat(advantages[number].clone(), 1);
        let centres = on_each(self.mean_of_all(all)?);
        let variance =
            self.mean_of_all(|number| (all(number) - centres[number].clone()).square())?;
        let scales = on_each((variance + 1e-12).sqrt());

        for step in (0..HORIZON).map(|turn| turn * STRIDE % HORIZON) {
            let gradients = parallel::gradients(&learner.driver, &devices, |number, driver| {
                let (share, sample) = (&self.shares[number], &samples[number][step]);
                let advantage = advantages[number][step].clone();
                let target = sample.value.clone() + advantage.clone();
                let advantage = (advantage - centres[number].clone()) / scales[number].clone();
                loss(driver, &share.circuits, sample, advantage, target, spread) * share.weight
            })?;
            learner.step(learning_rate, gradients);
        }

        let figure = |of: fn(&Sample) -> Tensor<2>| {
            self.mean_of_all(|number| Tensor::cat(samples[number].iter().map(of).collect(), 1))
        };
        Ok(Tensor::cat(
            vec![
                figure(|sample| sample.progress.clone())?,
                figure(|sample| sample.crashed.clone())?,
            ],
            0,
        ))
    }

    /// The mean over all cars of the `values` of each share.
    fn mean_of_all(&self, values: impl Fn(usize) -> Tensor<2>) -> Result<Tensor<1>, Error> {
        let weighed = |(number, share): (usize, &Share)| mean(values(number)) * share.weight;
        let parts: Vec<_> = self.shares.iter().enumerate().map(weighed).collect();
        let mut parts = parts.into_iter().map(|part| fetch(part, &self.home));
        let first = parts.next().expect("there is a share")?;
        parts.try_fold(first, |sum, part| Ok(sum + part?))
    }
}

fn loss(
    driver: &Driver,
    circuits: &Circuits,
    sample: &Sample,
    advantage: Tensor<2>,
    target: Tensor<2>,
    spread: f64,
) -> Tensor<1> {
    let (chosen, value) = driver.act_and_judge(circuits, &sample.observation);
    let needed_noise = (sample.chosen.clone() - chosen) / spread + sample.noise.clone();
    let log_ratio = (squared_length(sample.noise.clone()) - squared_length(needed_noise)) / 2.0;
    let ratio = log_ratio.clamp_max(2.0).exp();
    let clipped = ratio.clone().clamp(1.0 - CLIP, 1.0 + CLIP) * advantage.clone();
    mean((value - target).square() - (ratio * advantage).min_pair(clipped))
}

//! The loss and its descent.

use burn::module::Param;
use burn::optim::{AdamConfig, GradientsParams};
use burn::prelude::*;
use burn::tensor::activation::relu;
use burn_geometry::curve::{self, Curves, Policy};

use super::basis::Basis;
use super::corridor::Corridor;
use super::road::Road;
use super::speed::{Lap, Limits};
use super::{Objective, Progress, RacelineOptions, read};
use crate::Error;
use crate::track::batch::{padded, zero_padded};

/// The first and last values of each schedule, with lengths in stations.
const LEARNING_RATE: [f64; 2] = [0.3, 1e-3];
const STIFFNESS: [f64; 2] = [1e-4, 0.5];
/// The share of the penalty's force that the multipliers take over in a step.
const UPTAKE: f64 = 0.05;
/// A lap's time counts as this many times the least bending, so that the walls push back as hard as before.
const TIME_WEIGHT: f64 = 4.0;
/// Some bending stays in the loss, which keeps the line smooth where the time does not care.
const BENDING_WEIGHT: f64 = 0.05;
/// The share of the first learning rate with which the time is descended.
const TIME_RATE: f64 = 0.3;
/// The stations by which a faster line may come nearer to a wall than both the margin and the smoothest line.
const SLACK: f64 = 0.01;
/// The shares of the way from the smoothest line to the fastest that are tried, in case the latter is nearer still.
const BLENDS: [f64; 6] = [1.0, 0.9, 0.75, 0.6, 0.4, 0.2];
/// Each report waits for the device.
const REPORT_EVERY: usize = 50;

#[derive(Module, Debug)]
struct Offsets {
    coefficients: Param<Tensor<2>>,
}

pub struct Measured {
    /// `[B, N]`
    pub curvatures: Tensor<2>,
    /// Of the segment that leaves each station.
    pub steps: Tensor<2>,
    /// `[B]`
    pub bendings: Tensor<1>,
    pub lengths: Tensor<1>,
}

pub fn measure(road: &Road, line: &Curves) -> Measured {
    let curvatures = curve::frames(line, &zero_padded()).curvatures;
    // Each station stands for the line between the middles of its two segments.
    let [ahead, behind] = road
        .neighbours
        .each_ref()
        .map(|table| curve::resample_channels(line.points(), table, Policy::Linear));
    let length =
        |chords: Tensor<3>| (chords.square().sum_dim(2).squeeze_dim::<2>(2) + 1e-20).sqrt();
    let (steps, shares) = (length(ahead.clone() - line.points()) * 2.0, length(ahead - behind));
    let bendings = (curvatures.clone().square() * shares.clone()).sum_dim(1).squeeze_dim(1);
    Measured { curvatures, steps, bendings, lengths: shares.sum_dim(1).squeeze_dim(1) }
}

impl Measured {
    /// The fastest drive along each line, in metres. This waits for the device.
    pub fn laps(&self, road: &Road, limits: &Limits) -> Result<Vec<Lap>, Error> {
        let (curvatures, steps) = (read(self.curvatures.clone())?, read(self.steps.clone())?);
        let lap = |(row, frame): (usize, &super::road::Frame)| {
            let scaled = |values: &[f64], factor: f64| -> Vec<f64> {
                values[row * road.capacity..][..frame.stations]
                    .iter()
                    .map(|value| value * factor)
                    .collect()
            };
            limits.lap(
                &scaled(&curvatures, 1.0 / frame.unit),
                &scaled(&steps, frame.unit),
                frame.is_closed,
            )
        };
        Ok(road.frames.iter().enumerate().map(lap).collect())
    }

    /// A loss that has the gradient of the lap times, each times its weight.
    fn time_loss(&self, road: &Road, limits: &Limits, weights: &[f64]) -> Result<Tensor<1>, Error> {
        let rows = self.laps(road, limits)?.into_iter().zip(&road.frames).zip(weights).map(
            |((lap, frame), weight)| {
                lap.slopes
                    .iter()
                    .map(|[by_curvature, by_step]| {
                        [by_curvature / frame.unit * weight, by_step * frame.unit * weight]
                    })
                    .collect()
            },
        );
        let slopes = padded(&rows.collect::<Vec<_>>(), &road.device());
        Ok((Tensor::stack::<3>(vec![self.curvatures.clone(), self.steps.clone()], 2) * slopes)
            .sum())
    }
}

/// A value that moves geometrically from `first` to `last` as `share` goes from 0 to 1.
fn ramp([first, last]: [f64; 2], share: f64) -> f64 {
    first * (last / first).powf(share)
}

/// Keeps signed distances below minus a margin, by an augmented Lagrangian: a penalty that is soft
/// at first, so that long bumps can move, and multipliers that take up the force which the penalty
/// would need an intrusion for.
struct Constraint {
    /// One for each row.
    margins: Tensor<2>,
    forces: Tensor<2>,
}

impl Constraint {
    fn new(margins: impl Iterator<Item = f64>, device: &Device) -> Self {
        let margins =
            Tensor::<1>::from_data(&margins.collect::<Vec<_>>()[..], device).unsqueeze_dim(1);
        Self { forces: margins.zeros_like(), margins }
    }

    /// Gives this step's penalty, and moves the multipliers on.
    fn penalty(&mut self, distances: Tensor<2>, stiffness: f64) -> Tensor<1> {
        let intrusions = relu(distances + (self.margins.clone() + self.forces.clone() / stiffness));
        self.forces = self.forces.clone() * (1.0 - UPTAKE)
            + intrusions.clone().inner() * (stiffness * UPTAKE);
        intrusions.square().sum() * (stiffness / 2.0)
    }
}

pub struct Training<'a> {
    pub road: &'a Road,
    pub corridor: &'a Corridor,
    pub options: &'a RacelineOptions,
    /// Each track's, in stations.
    pub margins: Vec<f64>,
    pub progress: &'a mut dyn FnMut(Progress),
}

impl Training<'_> {
    pub fn run(mut self) -> Result<Curves, Error> {
        let (road, basis) = (self.road, Basis::new(self.road));
        let line = |coefficients| {
            curve::offset(&road.reference, basis.offsets(coefficients), &zero_padded())
        };
        let start = Tensor::zeros([road.frames.len(), basis.capacity], &road.device());
        let smoothest = self.descend(start, &line, None)?;
        if self.options.objective == Objective::Bending {
            return Ok(line(smoothest));
        }
        let (corridor, limits) = (self.corridor, self.options.limits);
        let judge = |coefficients: &Tensor<2>| -> Result<_, Error> {
            let line = line(coefficients.clone());
            let measured = measure(road, &line);
            Ok((measured.laps(road, &limits)?, corridor.tightest(&line)?, read(measured.bendings)?))
        };
        let (old_laps, old_room, bendings) = judge(&smoothest)?;
        let weights: Vec<f64> = old_laps
            .iter()
            .zip(bendings)
            .map(|(lap, bending)| TIME_WEIGHT * bending / lap.seconds)
            .collect();
        let fastest = self.descend(smoothest.clone(), &line, Some(&weights))?;
        let (mut best, mut seconds): (Vec<_>, Vec<_>) = smoothest
            .clone()
            .split(1, 0)
            .into_iter()
            .zip(old_laps.iter().map(|lap| lap.seconds))
            .unzip();
        for share in BLENDS {
            let blend = fastest.clone() * share + smoothest.clone() * (1.0 - share);
            let (laps, room, _) = judge(&blend)?;
            for (row, lap) in laps.iter().enumerate() {
                let least_room = old_room[row].0.min(self.margins[row]) - SLACK;
                if lap.seconds < seconds[row] && room[row].0 >= least_room {
                    (best[row], seconds[row]) = (blend.clone().narrow(0, row, 1), lap.seconds);
                }
            }
        }
        Ok(line(Tensor::cat(best, 0)))
    }

    /// Descends the bending, or the lap times with these `weights`.
    fn descend(
        &mut self,
        start: Tensor<2>,
        line: &dyn Fn(Tensor<2>) -> Curves,
        weights: Option<&[f64]>,
    ) -> Result<Tensor<2>, Error> {
        let Self { road, corridor, options, .. } = *self;
        let mut walls = Constraint::new(self.margins.iter().copied(), &road.device());
        let mut model = Offsets { coefficients: Param::from_tensor(start.autodiff()) };
        let mut optimiser =
            AdamConfig::new().with_beta_1(0.95).with_beta_2(0.99).with_epsilon(1e-12).init();
        let rates =
            [LEARNING_RATE[0] * if weights.is_some() { TIME_RATE } else { 1.0 }, LEARNING_RATE[1]];
        for step in 1..=options.steps {
            let share = step as f64 / options.steps as f64;
            let line = line(model.coefficients.val());
            let measured = measure(road, &line);
            let mut loss = measured.bendings.clone().sum();
            if let Some(weights) = weights {
                loss =
                    loss * BENDING_WEIGHT + measured.time_loss(road, &options.limits, weights)?;
            }
            let loss = loss + walls.penalty(corridor.intrusions(&line).0, ramp(STIFFNESS, share));
            let gradients = GradientsParams::from_grads(loss.backward(), &model);
            // The rate falls late, so that the line can still move while the walls stiffen.
            model = optimiser.step(ramp(rates, share * share), model, gradients);

            if step % REPORT_EVERY == 0 || step == options.steps {
                let per_metre = read(measured.bendings)?
                    .into_iter()
                    .zip(&road.frames)
                    .map(|(bending, frame)| bending / frame.unit);
                (self.progress)(Progress {
                    step: step + weights.map_or(0, |_| options.steps),
                    steps: options.steps * if options.objective == Objective::Time { 2 } else { 1 },
                    bending: per_metre.sum::<f64>() / road.frames.len() as f64,
                });
            }
        }
        Ok(model.coefficients.val().inner())
    }
}

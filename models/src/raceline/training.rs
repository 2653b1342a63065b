//! The loss and its descent.

use burn::module::Param;
use burn::optim::{AdamConfig, GradientsParams};
use burn::prelude::*;
use burn::tensor::activation::relu;
use burn_geometry::curve::{self, Curves, Policy};

use super::basis::Basis;
use super::corners::Corners;
use super::corridor::Corridor;
use super::road::Road;
use super::{Progress, RacelineOptions, read};
use crate::Error;
use crate::track::batch::zero_padded;

/// The first and last values of each schedule, with lengths in stations.
const LEARNING_RATE: [f64; 2] = [0.3, 1e-3];
const STIFFNESS: [f64; 2] = [1e-4, 0.5];
/// The share of the penalty's force that the multipliers take over in a step.
const UPTAKE: f64 = 0.05;
/// Each report waits for the device.
const REPORT_EVERY: usize = 50;

#[derive(Module, Debug)]
struct Offsets {
    coefficients: Param<Tensor<2>>,
}

pub struct Measured {
    /// `[B, N]`
    pub curvatures: Tensor<2>,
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
    let shares = ((ahead - behind).square().sum_dim(2).squeeze_dim::<2>(2) + 1e-20).sqrt();
    let bendings = (curvatures.clone().square() * shares.clone()).sum_dim(1).squeeze_dim(1);
    Measured { curvatures, bendings, lengths: shares.sum_dim(1).squeeze_dim(1) }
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

pub fn train(
    road: &Road,
    corridor: &Corridor,
    options: &RacelineOptions,
    mut progress: impl FnMut(Progress),
) -> Result<Curves, Error> {
    let (basis, device) = (Basis::new(road), road.device());
    let corners = Corners::new(road);
    let margin = |row: usize| options.margin / road.frames[row].unit;
    let mut probes = Constraint::new(corridor.circuits.iter().map(|&row| margin(row)), &device);
    let mut vertices = Constraint::new((0..road.frames.len()).map(margin), &device);
    let start = Tensor::zeros([road.frames.len(), basis.capacity], &device.autodiff());
    let mut model = Offsets { coefficients: Param::from_tensor(start) };
    let mut optimiser =
        AdamConfig::new().with_beta_1(0.95).with_beta_2(0.99).with_epsilon(1e-12).init();
    let line =
        |coefficients| curve::offset(&road.reference, basis.offsets(coefficients), &zero_padded());

    for step in 1..=options.steps {
        let share = step as f64 / options.steps as f64;
        let stiffness = ramp(STIFFNESS, share);
        let line = line(model.coefficients.val());
        let bendings = measure(road, &line).bendings;
        let loss = bendings.clone().sum()
            + probes.penalty(corridor.distances(&line), stiffness)
            + vertices.penalty(corners.distances(&line), stiffness);
        let gradients = GradientsParams::from_grads(loss.backward(), &model);
        // The rate falls late, so that the line can still move while the walls stiffen.
        model = optimiser.step(ramp(LEARNING_RATE, share * share), model, gradients);

        if step % REPORT_EVERY == 0 || step == options.steps {
            let per_metre = read(bendings)?
                .into_iter()
                .zip(&road.frames)
                .map(|(bending, frame)| bending / frame.unit);
            progress(Progress {
                step,
                steps: options.steps,
                bending: per_metre.sum::<f64>() / road.frames.len() as f64,
            });
        }
    }
    Ok(line(model.coefficients.val().inner()))
}

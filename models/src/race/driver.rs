use burn::module::Param;
use burn::nn::Linear;
use burn::prelude::*;
use burn::tensor::activation::relu;

use super::Simulation;
use super::circuits::Circuits;
use super::noise::Noise;
use super::sensors::{Observation, feature_count};
use crate::layers::{BodyFrames, SdfFeatures, SdfFeaturesConfig};

const BEAMS: usize = 16;
const PROBES: usize = 8;
/// In metres, for the default car.
const PROBE_REACH: f64 = 8.0;
const HIDDEN: usize = 128;

#[derive(Module, Debug)]
struct Network {
    layers: Vec<Linear>,
}

impl Network {
    /// The last layer starts small, so that a new driver goes straight on.
    fn new(inputs: usize, outputs: usize, seed: u64, device: &Device) -> Self {
        let layer = |(index, shape @ [inputs, outputs]): (usize, [usize; 2])| {
            let gain = if outputs == HIDDEN { 1.0 } else { 0.05 };
            let normal = Noise::new(shape, seed ^ (index as u64 + 1) << 56, device).normal();
            Linear {
                weight: Param::from_tensor(normal * (gain * (2.0 / inputs as f64).sqrt())),
                bias: Some(Param::from_tensor(Tensor::zeros([outputs], device))),
            }
        };
        Self {
            layers: [[inputs, HIDDEN], [HIDDEN, HIDDEN], [HIDDEN, outputs]]
                .into_iter()
                .enumerate()
                .map(layer)
                .collect(),
        }
    }

    /// `Linear::forward` would merge the circuits, and a GPU would then sum each weight's gradient
    /// over all cars in a single cube. This way each circuit has its own.
    fn forward(&self, inputs: Tensor<3>) -> Tensor<3> {
        self.layers.iter().enumerate().fold(inputs, |values, (index, layer)| {
            let values = if index == 0 { values } else { relu(values) };
            let products = values.matmul(layer.weight.val().unsqueeze());
            layer.bias.iter().fold(products, |sums, bias| sums + bias.val().unsqueeze())
        })
    }
}

/// A policy, with the critic that PPO trains beside it. Each is a small network on an
/// [`Observation`] and on [`SdfFeatures`], whose probes are trained with the policy.
#[derive(Module, Debug)]
pub struct Driver {
    probes: SdfFeatures,
    actor: Network,
    critic: Network,
    #[module(skip)]
    simulation: Simulation,
}

impl Driver {
    /// An untrained driver, which is the same on every backend.
    pub fn new(seed: u64, device: &Device) -> Self {
        Self::new_for(seed, &Simulation::default(), device)
    }

    /// The same for the cars of a `simulation`.
    ///
    /// # Panics
    /// If a field of the simulation is out of range.
    #[track_caller]
    pub fn new_for(seed: u64, simulation: &Simulation, device: &Device) -> Self {
        if let Err(cause) = simulation.check() {
            panic!("Driver::new_for: in `simulation`, {cause}");
        }
        let inputs = feature_count(simulation.beams.unwrap_or(BEAMS)) + 3 * PROBES;
        Self {
            simulation: simulation.clone(),
            probes: SdfFeaturesConfig::new(2, PROBES).with_reach(PROBE_REACH).init(device),
            actor: Network::new(inputs, 2, seed, device),
            critic: Network::new(inputs, 1, !seed, device),
        }
    }

    /// Where its probes lie, `[8, 2]`: the metres ahead of the car and to its left. On circuits that were made for a car of
    /// another size, they scale with the circuits.
    pub fn probes(&self) -> Tensor<2> {
        self.probes.offsets() * self.simulation.scale()
    }

    /// The cars that it was made for.
    pub fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    /// The actions, `[T, K, 2]`, for cars on `circuits` with the number of beams that it was made for.
    #[track_caller]
    pub fn act(&self, circuits: &Circuits, observation: &Observation) -> Tensor<3> {
        self.actions(self.inputs(circuits, observation))
    }

    /// The actions, and the value of each car's state, `[T, K]`.
    pub(super) fn act_and_judge(
        &self,
        circuits: &Circuits,
        observation: &Observation,
    ) -> (Tensor<3>, Tensor<2>) {
        let inputs = self.inputs(circuits, observation);
        (self.actions(inputs.clone()), self.critic.forward(inputs.detach()).squeeze_dim(2))
    }

    /// The sum of the networks' weights, which shows if any has stopped being finite.
    pub(super) fn total_weight(&self) -> Tensor<1> {
        let layers = self.actor.layers.iter().chain(&self.critic.layers);
        Tensor::cat(layers.map(|layer| layer.weight.val().sum()).collect(), 0).sum()
    }

    /// They reach a little beyond ±1, so that full lock and full braking need no infinite weights.
    fn actions(&self, inputs: Tensor<3>) -> Tensor<3> {
        self.actor.forward(inputs).tanh() * 1.25
    }

    #[track_caller]
    fn inputs(&self, circuits: &Circuits, observation: &Observation) -> Tensor<3> {
        let (dims, beams) = (observation.features.dims(), self.simulation.beams.unwrap_or(BEAMS));
        assert!(
            dims[2] == feature_count(beams),
            "Driver::act: `observation` must be of a race with {beams} beams, got features of shape {dims:?}"
        );
        let mut poses = observation.poses.clone();
        if circuits.scale != 1.0 {
            poses = Tensor::cat(
                vec![poses.clone().narrow(2, 0, 2) / circuits.scale, poses.narrow(2, 2, 1)],
                2,
            );
        }
        let probed = self.probes.forward(&circuits.full_size_grid, BodyFrames::planar(poses));
        Tensor::cat(vec![observation.features.clone(), probed.clamp(-2.0, 2.0)], 2)
    }
}

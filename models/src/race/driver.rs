use burn::module::Param;
use burn::nn::Linear;
use burn::prelude::*;
use burn::tensor::activation::relu;

use super::circuits::Circuits;
use super::noise::Noise;
use super::sensors::{Observation, feature_count};
use crate::layers::{Poses, SdfFeatures, SdfFeaturesConfig};

const BEAMS: usize = 16;
const PROBES: usize = 8;
/// In metres.
const PROBE_REACH: f64 = 8.0;
const INPUTS: usize = feature_count(BEAMS) + 3 * PROBES;
const HIDDEN: usize = 128;

#[derive(Module, Debug)]
struct Network {
    layers: Vec<Linear>,
}

impl Network {
    /// The last layer starts small, so that a new driver goes straight on.
    fn new(outputs: usize, seed: u64, device: &Device) -> Self {
        let layer = |(index, shape @ [inputs, outputs]): (usize, [usize; 2])| {
            let gain = if outputs == HIDDEN { 1.0 } else { 0.05 };
            let normal = Noise::new(shape, seed ^ (index as u64 + 1) << 56, device).normal();
            Linear {
                weight: Param::from_tensor(normal * (gain * (2.0 / inputs as f64).sqrt())),
                bias: Some(Param::from_tensor(Tensor::zeros([outputs], device))),
            }
        };
        Self {
            layers: [[INPUTS, HIDDEN], [HIDDEN, HIDDEN], [HIDDEN, outputs]]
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
}

impl Driver {
    /// An untrained driver, which is the same on every backend.
    pub fn new(seed: u64, device: &Device) -> Self {
        Self {
            probes: SdfFeaturesConfig::new(2, PROBES).with_reach(PROBE_REACH).init(device),
            actor: Network::new(2, seed, device),
            critic: Network::new(1, !seed, device),
        }
    }

    /// Where its probes lie, `[8, 2]`: the metres ahead of the car and to its left.
    pub fn probes(&self) -> Tensor<2> {
        self.probes.offsets()
    }

    /// The actions, `[T, K, 2]`, for cars on `circuits` with the default number of beams.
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
        let dims = observation.features.dims();
        assert!(
            dims[2] == feature_count(BEAMS),
            "Driver::act: `observation` must be of a race with {BEAMS} beams, got features of shape {dims:?}"
        );
        let probed = self.probes.forward(circuits.grid(), Poses::planar(observation.poses.clone()));
        Tensor::cat(vec![observation.features.clone(), probed.clamp(-2.0, 2.0)], 2)
    }
}

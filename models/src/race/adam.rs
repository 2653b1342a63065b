//! Adam (Kingma and Ba, 2015), on all of a driver's weights as one vector.
//!
//! Its moments are a module, so they are saved in one file with the driver. Burn's own optimiser would
//! load them onto the default device, which may not exist.

use burn::module::{ModuleMapper, ModuleVisitor, Param};
use burn::optim::MultiGradientsParams;
use burn::prelude::*;

use super::Driver;

/// Of the mean gradient, and of its mean square.
const DECAYS: [f64; 2] = [0.9, 0.99];
const EPSILON: f64 = 1e-8;

#[derive(Module, Debug)]
pub(super) struct Adam {
    /// Each has a last element whose gradient is always 1, and which so measures the bias of the start.
    mean: Param<Tensor<1>>,
    square: Param<Tensor<1>>,
}

struct Flatten(MultiGradientsParams, Vec<Tensor<1>>);

impl ModuleVisitor for Flatten {
    fn visit_float<const D: usize>(&mut self, weight: &Param<Tensor<D>>) {
        let none = || weight.val().without_autodiff().zeros_like();
        self.1.push(
            self.0
                .remove::<D>(weight.id)
                .map_or_else(none, |(gradient, _)| gradient)
                .flatten(0, D - 1),
        );
    }
}

/// Takes each weight's share off a vector, from a place on.
struct Descend(Tensor<1>, usize);

impl ModuleMapper for Descend {
    fn map_float<const D: usize>(&mut self, weight: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let (dims, len) = (weight.dims(), weight.shape().num_elements());
        let change = self.0.clone().narrow(0, self.1, len).reshape(dims);
        self.1 += len;
        weight.map(|values| (values.without_autodiff() - change).autodiff().require_grad())
    }
}

fn constant(values: Tensor<1>) -> Param<Tensor<1>> {
    Param::initialized(Default::default(), values)
}

impl Adam {
    pub fn new(driver: &Driver) -> Self {
        let zeros =
            Tensor::zeros([driver.num_params() + 1], &driver.probes().device().without_autodiff());
        Self { mean: constant(zeros.clone()), square: constant(zeros) }
    }

    /// Moves a `driver` that has autodiff. Its `gradients` are on its device.
    pub fn step(&mut self, rate: f64, driver: Driver, gradients: MultiGradientsParams) -> Driver {
        let mut flat = Flatten(gradients, Vec::new());
        driver.visit(&mut flat);
        flat.1.push(Tensor::ones([1], &flat.1[0].device()));
        let gradient = Tensor::cat(flat.1, 0);
        let follow = |moment: &mut Param<Tensor<1>>, value: Tensor<1>, decay: f64| {
            let moved = moment.val().without_autodiff() * decay + value * (1.0 - decay);
            *moment = constant(moved.clone());
            moved.clone() / moved.slice(s![-1])
        };
        let mean = follow(&mut self.mean, gradient.clone(), DECAYS[0]);
        let square = follow(&mut self.square, gradient.square(), DECAYS[1]);
        driver.map(&mut Descend(mean / (square.sqrt() + EPSILON) * rate, 0))
    }
}

/// A driver in training.
#[derive(Module, Debug)]
pub(super) struct Learner {
    pub driver: Driver,
    pub adam: Adam,
}

impl Learner {
    pub fn new(driver: Driver) -> Self {
        Self { adam: Adam::new(&driver), driver }
    }

    pub fn home(&self) -> Device {
        self.driver.probes().device().without_autodiff()
    }

    pub fn step(&mut self, rate: f64, gradients: MultiGradientsParams) {
        self.driver = self.adam.step(rate, self.driver.clone(), gradients);
    }
}

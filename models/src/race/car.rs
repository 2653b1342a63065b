//! A kinematic bicycle whose tyres have a friction circle.

use burn::prelude::*;

use super::Simulation;

/// The state of `K` cars on each of `T` circuits. Each tensor is `[T, K]`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cars {
    /// The rear axle, in metres.
    pub x: Tensor<2>,
    /// Likewise.
    pub y: Tensor<2>,
    /// In radians from the x axis, within ±π.
    pub heading: Tensor<2>,
    /// In m/s.
    pub speed: Tensor<2>,
    /// The metres along the middle of the road from the start line.
    pub along: Tensor<2>,
    /// The metres to the left of it.
    pub across: Tensor<2>,
    /// The metres of progress since the car was placed.
    pub distance: Tensor<2>,
}

/// The m/s² that each car's tyres and brakes give, `[1, K]`.
#[derive(Debug)]
pub(super) struct Condition {
    grip: Tensor<2>,
    brakes: Tensor<2>,
}

impl Condition {
    /// Of the cars of these `numbers`. The first of all the `cars` is as new, and the last lacks these
    /// shares of its `grip` and of its brakes.
    pub fn new(
        numbers: std::ops::Range<usize>,
        cars: usize,
        losses: [f64; 2],
        grip: f64,
        device: &Device,
    ) -> Self {
        let ages =
            Tensor::arange(numbers.start as i64..numbers.end as i64, device).float().unsqueeze()
                / (cars.max(2) - 1) as f64;
        let [grip, brakes] = losses.map(|loss| (1.0f64 - ages.clone() * loss) * grip);
        Self { grip, brakes }
    }
}

/// Angles within ±π.
pub(super) fn wrapped<const D: usize>(angles: Tensor<D>) -> Tensor<D> {
    angles.clone() - (angles / std::f64::consts::TAU).round() * std::f64::consts::TAU
}

/// Entry `index` of the last axis.
pub(super) fn lane(tensor: &Tensor<3>, index: usize) -> Tensor<2> {
    tensor.clone().narrow(2, index, 1).squeeze_dim(2)
}

/// The sideways acceleration at full steering: that of the lock, or all the grip.
pub(super) fn hardest_turn(speed: Tensor<2>, car: &Simulation) -> Tensor<2> {
    (speed.square() * car.tightest_turn()).clamp_max(car.grip)
}

impl Cars {
    /// `[T, K, 3]`: x, y and heading.
    pub fn poses(&self) -> Tensor<3> {
        Tensor::stack(vec![self.x.clone(), self.y.clone(), self.heading.clone()], 2)
    }

    /// The same state, which passes no gradient on.
    #[must_use]
    pub fn detach(self) -> Self {
        self.clone().zip(self, |_, field| field.without_autodiff())
    }

    pub(super) fn fields(self) -> [Tensor<2>; 7] {
        [self.x, self.y, self.heading, self.speed, self.along, self.across, self.distance]
    }

    pub(super) fn of_fields(
        [x, y, heading, speed, along, across, distance]: [Tensor<2>; 7],
    ) -> Self {
        Self { x, y, heading, speed, along, across, distance }
    }

    /// Combines two states field by field.
    pub(super) fn zip(
        self,
        other: Self,
        combine: impl Fn(Tensor<2>, Tensor<2>) -> Tensor<2>,
    ) -> Self {
        Self {
            x: combine(self.x, other.x),
            y: combine(self.y, other.y),
            heading: combine(self.heading, other.heading),
            speed: combine(self.speed, other.speed),
            along: combine(self.along, other.along),
            across: combine(self.across, other.across),
            distance: combine(self.distance, other.distance),
        }
    }

    /// The pose and speed after a step of `actions`. The place on the road is still the old one.
    pub(super) fn driven(
        &self,
        actions: Tensor<3>,
        car: &Simulation,
        condition: &Condition,
    ) -> Self {
        let actions = actions.clone().mask_fill(actions.is_nan(), 0.0).clamp(-1.0, 1.0);
        let sideways = lane(&actions, 0) * hardest_turn(self.speed.clone(), car);
        let forwards = (lane(&actions, 1) * car.grip)
            .clamp_max(car.thrust)
            .max_pair(-condition.brakes.clone());
        let demand = (sideways.clone().square() + forwards.clone().square())
            / condition.grip.clone().square();
        let granted = demand.clamp_min(1.0).sqrt().recip();

        let speed = (self.speed.clone() + forwards * granted.clone() * car.step_seconds)
            .clamp(car.lowest_speed, car.top_speed);
        let mean_speed = (self.speed.clone() + speed.clone()) / 2.0;
        let step = mean_speed.clone() * car.step_seconds;
        let lock = step.clone() * car.tightest_turn();
        let turn = (sideways * granted * car.step_seconds / mean_speed)
            .min_pair(lock.clone())
            .max_pair(-lock);
        let chord = self.heading.clone() + turn.clone() / 2.0;
        Self {
            x: self.x.clone() + step.clone() * chord.clone().cos(),
            y: self.y.clone() + step * chord.sin(),
            heading: wrapped(self.heading.clone() + turn),
            speed,
            ..self.clone()
        }
    }
}

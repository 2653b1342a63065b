//! The controller to beat: pure pursuit of the middle of the road, braking in time for each corner.

use burn::prelude::*;

use super::Simulation;
use super::car::{Cars, hardest_turn, lane, wrapped};
use super::circuits::{Circuits, SPACING};

/// The shares of the grip that it plans to corner and to brake with. It does both at once into a
/// tightening corner, and steering has to have some left to correct with.
const CORNERING: f64 = 0.9;
const BRAKING: f64 = 0.75;
/// The points ahead that the default car plans over, one spacing apart, and the most for any car.
const LOOKS: f64 = 48.0;
const MOST_LOOKS: f64 = 1024.0;

/// The actions, `[T, K, 2]`.
pub(super) fn follow_centreline(circuits: &Circuits, cars: &Cars, car: &Simulation) -> Tensor<3> {
    let reach = cars.speed.clone() * (3.0 * car.step_seconds) + 3.0 * car.scale();
    let target = circuits.road(cars.along.clone() + reach).points;
    let (dx, dy) = (lane(&target, 0) - cars.x.clone(), lane(&target, 1) - cars.y.clone());
    let left = dy.clone() * cars.heading.clone().cos() - dx.clone() * cars.heading.clone().sin();
    let sideways = left * 2.0 / (dx.square() + dy.square()) * cars.speed.clone().square();

    // Throttle gets only the grip that steering leaves.
    let spare = (1.0f64 - (sideways.clone() / car.grip).square()).clamp_min(0.0).sqrt();
    let throttle = ((safe_speed(circuits, cars, car) - cars.speed.clone())
        / (car.step_seconds * car.grip))
        .min_pair(spare);
    Tensor::stack(vec![sideways / hardest_turn(cars.speed.clone(), car), throttle], 2)
}

/// The speed from which each car can still brake for every corner of the centreline ahead.
pub(super) fn safe_speed(circuits: &Circuits, cars: &Cars, car: &Simulation) -> Tensor<2> {
    let ([rows, count], spacing) = (cars.x.dims(), SPACING * circuits.scale);
    let looks = (LOOKS * car.foresight() / circuits.scale).ceil().min(MOST_LOOKS) as usize;
    // Each curvature is taken over two spacings, around a point that is `distances` ahead.
    let steps =
        Tensor::arange(-1..looks as i64 + 1, &cars.x.device()).float().unsqueeze::<3>() * spacing;
    let places = cars.along.clone().unsqueeze_dim::<3>(2) + steps.clone();
    let headings = circuits.road(places.flatten(1, 2)).headings.reshape([rows, count, looks + 2]);
    let curvatures = wrapped(headings.clone().narrow(2, 2, looks) - headings.narrow(2, 0, looks))
        .abs()
        / (2.0 * spacing);
    let travelled = (cars.speed.clone() * car.step_seconds).unsqueeze_dim::<3>(2);
    let distances = (steps.narrow(2, 1, looks) - travelled).clamp_min(0.0);
    let squares = curvatures.clamp_min(1e-6).recip() * (CORNERING * car.grip)
        + distances * (2.0 * BRAKING * car.grip);
    squares.min_dim(2).squeeze_dim::<2>(2).sqrt().clamp_max(car.top_speed)
}

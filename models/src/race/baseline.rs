//! The controller to beat: pure pursuit of the middle of the road, braking in time for each corner.

use burn::prelude::*;

use super::car::{Cars, GRIP, STEP_SECONDS, TOP_SPEED, hardest_turn, lane, wrapped};
use super::circuits::{Circuits, SPACING};

/// The shares of the grip that it plans to corner and to brake with. It does both at once into a
/// tightening corner, and steering has to have some left to correct with.
const CORNERING: f64 = 0.9;
const BRAKING: f64 = 0.75;
/// The points ahead that it plans over, one spacing apart.
const LOOKS: usize = 48;

/// The actions, `[T, K, 2]`.
pub(super) fn follow_centreline(circuits: &Circuits, cars: &Cars) -> Tensor<3> {
    let [rows, count] = cars.x.dims();
    let reach = cars.speed.clone() * 0.3 + 3.0;
    let target = circuits.road(cars.along.clone() + reach).points;
    let (dx, dy) = (lane(&target, 0) - cars.x.clone(), lane(&target, 1) - cars.y.clone());
    let left = dy.clone() * cars.heading.clone().cos() - dx.clone() * cars.heading.clone().sin();
    let sideways = left * 2.0 / (dx.square() + dy.square()) * cars.speed.clone().square();

    // Each curvature is taken over two spacings, around a point that is `distances` ahead.
    let steps =
        Tensor::arange(-1..LOOKS as i64 + 1, &cars.x.device()).float().unsqueeze::<3>() * SPACING;
    let places = cars.along.clone().unsqueeze_dim::<3>(2) + steps.clone();
    let headings = circuits.road(places.flatten(1, 2)).headings.reshape([rows, count, LOOKS + 2]);
    let curvatures = wrapped(headings.clone().narrow(2, 2, LOOKS) - headings.narrow(2, 0, LOOKS))
        .abs()
        / (2.0 * SPACING);
    let travelled = (cars.speed.clone() * STEP_SECONDS).unsqueeze_dim::<3>(2);
    let distances = (steps.narrow(2, 1, LOOKS) - travelled).clamp_min(0.0);
    let squares = curvatures.clamp_min(1e-6).recip() * (CORNERING * GRIP)
        + distances * (2.0 * BRAKING * GRIP);
    let wanted = squares.min_dim(2).squeeze_dim::<2>(2).sqrt().clamp_max(TOP_SPEED);

    // Throttle gets only the grip that steering leaves.
    let spare = (1.0f64 - (sideways.clone() / GRIP).square()).clamp_min(0.0).sqrt();
    let throttle = ((wanted - cars.speed.clone()) / (STEP_SECONDS * GRIP)).min_pair(spare);
    Tensor::stack(vec![sideways / hardest_turn(cars.speed.clone()), throttle], 2)
}

use burn::prelude::*;
use burn_geometry::bvh::{self, RayOptions};

use super::Simulation;
use super::car::{Cars, hardest_turn, lane, wrapped};
use super::circuits::Circuits;
use super::traffic::Traffic;

/// The metres along the road at which the default car looks. The last is beyond its braking distance.
const LOOK_AHEAD: [f32; 16] =
    [0., 4., 8., 13., 19., 26., 34., 43., 54., 66., 80., 96., 114., 134., 156., 180.];
/// In metres, for that car.
const TYPICAL_HALF_WIDTH: f64 = 6.0;

/// What the cars see.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Observation {
    /// `[T, K, 56 + beams]`, each of about unit size: eight of the car's speed and place on the road;
    /// the bearing, turn and width of the road at 16 distances ahead; and the lidar's ranges.
    pub features: Tensor<3>,
    /// `[T, K, 3]`: x, y and heading, at which a driver's own probes read the distance field.
    pub poses: Tensor<3>,
}

#[derive(Debug)]
pub(super) struct Sensors {
    /// `[1, 1, 16]`
    distances: Tensor<3>,
    pub angles: Tensor<1>,
}

pub(super) const fn feature_count(beams: usize) -> usize {
    8 + 3 * LOOK_AHEAD.len() + beams
}

impl Sensors {
    /// The beams cover the field of view, most densely in its middle.
    pub fn new(beams: usize, car: &Simulation, device: &Device) -> Self {
        let across = (0..beams).map(|beam| (2 * beam + 1) as f64 / beams as f64 - 1.0);
        let angles: Vec<f64> =
            across.map(|side| side * (0.3 + 0.7 * side * side) * car.field_of_view / 2.0).collect();
        Self {
            distances: Tensor::<3>::from_floats([[LOOK_AHEAD]], device) * car.foresight(),
            angles: Tensor::from_data(&angles[..], device),
        }
    }

    pub fn observe(
        &self,
        circuits: &Circuits,
        cars: &Cars,
        car: &Simulation,
        seen: Option<&Traffic>,
    ) -> Observation {
        let (scale, range) = (car.scale(), car.range());
        let ([rows, count], looks) = (cars.x.dims(), LOOK_AHEAD.len());
        let each = |state: &Tensor<2>| state.clone().unsqueeze_dim::<3>(2);
        let by_car = |ahead: Tensor<2>| ahead.reshape([rows, count, looks]);
        let road = circuits.road((each(&cars.along) + self.distances.clone()).flatten(1, 2));
        let (headings, half_widths) = (by_car(road.headings), by_car(road.half_widths));

        let heading = each(&cars.heading);
        let (dx, dy) = (
            by_car(lane(&road.points, 0)) - each(&cars.x),
            by_car(lane(&road.points, 1)) - each(&cars.y),
        );
        let left = dy * heading.clone().cos() - dx * heading.clone().sin();
        let bearings = left * 3.0 / (self.distances.clone() + 10.0 * scale);
        let earlier = Tensor::cat(vec![heading, headings.clone().narrow(2, 0, looks - 1)], 2);
        let turns = wrapped(headings - earlier);

        let poses = cars.poses();
        let options = RayOptions::default().with_range(range).with_normals(false);
        let ranges =
            bvh::lidar(&circuits.bvh, poses.clone(), self.angles.clone(), &options).distances;
        let ranges = seen
            .into_iter()
            .fold(ranges, |ranges, traffic| ranges.min_pair(traffic.ranges(poses.clone())));

        let (half_width, drift) = (lane(&half_widths, 0), lane(&turns, 0));
        let own = vec![
            cars.speed.clone() * (3.0 / car.top_speed) - 1.5,
            cars.speed.clone().log() * 1.5 - (4.5 + 1.5 * car.pace().ln()),
            hardest_turn(cars.speed.clone(), car) / car.grip - 1.0,
            cars.across.clone() / half_width.clone(),
            (half_width.clone() - cars.across.clone()).clamp_max(5.0 * scale) / (2.5 * scale) - 1.0,
            (half_width + cars.across.clone()).clamp_max(5.0 * scale) / (2.5 * scale) - 1.0,
            drift.clone().cos() - 1.0,
            drift.sin() * cars.speed.clone() / (4.0 * car.pace()),
        ];
        let features = vec![
            Tensor::stack(own, 2),
            bearings,
            (turns * 3.0).clamp(-5.0, 5.0),
            (half_widths / (TYPICAL_HALF_WIDTH * scale)).clamp_max(2.2) - 1.0,
            (ranges.clamp_max(range) / range).sqrt() * 2.0 - 1.0,
        ];
        Observation { features: Tensor::cat(features, 2), poses }
    }
}

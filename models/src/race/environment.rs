use std::ops::Range;

use burn::prelude::*;
use burn_geometry::{curve, flag};

use super::car::{Cars, Condition, LOWEST_SPEED, TOP_SPEED, lane, wrapped};
use super::circuits::Circuits;
use super::noise::{Noise, between};
use super::sensors::{Observation, Sensors};
use crate::config::{config, ensure, is_within_limits};

/// The metres either way in which a car's place is looked for. Cutting a hairpin gains more than
/// the car travels.
const WINDOW: f64 = 20.0;

/// The metres before a crash from which a car tries again. The longest is enough to reach top speed.
const RUN_UP: [f64; 2] = [40.0, 400.0];

config! {
    /// The configuration of a [`Race`].
    RaceConfig {
        /// The cars on each circuit. They do not see or touch each other.
        cars: usize;
    }
    defaults {
        /// The lidar's beams. A [`Driver`](super::Driver) takes the default.
        beams, with_beams: usize = 16;
        /// The metres inside a wall at which a car has already left the road.
        margin, with_margin: f64 = 0.0;
        /// The share of crashes after which a car is placed a little before where it left the road, and
        /// not anywhere. It then meets the hard corners more often.
        retries, with_retries: f64 = 0.0;
        /// The share of the [grip](super::GRIP) that the last car of each circuit lacks. The first has
        /// all of it. No car is told its own, so a driver learns to keep some in hand.
        wear, with_wear: f64 = 0.0;
        /// The same for the brakes.
        fade, with_fade: f64 = 0.0;
        /// Sets where cars are placed.
        seed, with_seed: u64 = 0;
    }
}

impl RaceConfig {
    fn check(&self) -> Result<(), String> {
        ensure(
            self.cars > 0
                && self.beams > 0
                && self.margin.is_finite()
                && (0.0..=1.0).contains(&self.retries)
                && [self.wear, self.fade].iter().all(|loss| (0.0..1.0).contains(loss)),
            self,
            "a car, a beam, a finite margin, and shares from 0 to 1",
        )?;
        ensure(
            is_within_limits(&[self.cars, self.beams]),
            self,
            "cars and beams within the size limits",
        )
    }
}

/// What a step did to each car. Each tensor is `[T, K]`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The reward: the metres gained along the road, negative for going the wrong way.
    pub progress: Tensor<2>,
    /// Whether the car left the road. It has then been placed anew.
    pub crashed: Tensor<2, Bool>,
    /// The laps, with their fraction, that it had made since it was last placed.
    pub laps: Tensor<2>,
}

/// Cars on circuits. No method reads from the device, and the state is written in place, so a step
/// can be [captured](Self::capture).
#[derive(Debug)]
pub struct Race {
    pub(super) circuits: Circuits,
    cars: Cars,
    sensors: Sensors,
    noise: Noise<3>,
    margin: f64,
    retries: f64,
    condition: Condition,
}

impl Race {
    /// Places cars at random on `circuits`.
    #[track_caller]
    pub fn new(circuits: Circuits, config: &RaceConfig) -> Self {
        Self::of_some(circuits, config, 0..config.cars)
    }

    /// Only the cars of these `numbers`, as they would be among all.
    #[track_caller]
    pub(super) fn of_some(circuits: Circuits, config: &RaceConfig, numbers: Range<usize>) -> Self {
        if let Err(cause) = config.check() {
            panic!("Race::new: `config` {cause}");
        }
        let device = circuits.device();
        let mut noise = Noise::new([5, circuits.len(), config.cars], config.seed, &device)
            .narrow(2, numbers.clone());
        let cars = scattered(&circuits, &mut noise, None);
        Self {
            circuits,
            cars,
            sensors: Sensors::new(config.beams, &device),
            noise,
            margin: config.margin,
            retries: config.retries,
            condition: Condition::new(numbers, config.cars, config.wear, config.fade, &device),
        }
    }

    /// The circuits.
    pub fn circuits(&self) -> &Circuits {
        &self.circuits
    }

    /// The cars' state.
    pub fn cars(&self) -> &Cars {
        &self.cars
    }

    /// Puts the cars `along` the road and `across` it, in metres, facing forwards at `speed`. Each
    /// is `[T, K]`.
    #[track_caller]
    pub fn place(&mut self, along: Tensor<2>, across: Tensor<2>, speed: Tensor<2>) {
        let (expected, got) = (self.cars.x.dims(), [&along, &across, &speed].map(Tensor::dims));
        assert!(
            got == [expected; 3],
            "Race::place: each tensor must have shape {expected:?}, got {got:?}"
        );
        let turn = along.zeros_like();
        self.set(placed(
            &self.circuits,
            along,
            |_| across,
            turn,
            speed.clamp(LOWEST_SPEED, TOP_SPEED),
        ));
    }

    /// What the cars see now.
    pub fn observe(&self) -> Observation {
        self.sensors.observe(&self.circuits, &self.cars)
    }

    /// Drives for [a step](super::STEP_SECONDS), and places anew the cars that leave the road.
    ///
    /// `actions` are `[T, K, 2]`, clamped to ±1, with NaN as 0: steering to the left, as a share of
    /// the tightest turn that lock and [grip](super::GRIP) allow; then throttle, or braking, as a
    /// share of the grip. The engine gives at most half of it. Where the two together ask for more
    /// than all of it, both are scaled down.
    #[track_caller]
    pub fn step(&mut self, actions: Tensor<3>) -> Outcome {
        let ([rows, count], got) = (self.cars.x.dims(), actions.dims());
        assert!(
            got == [rows, count, 2],
            "Race::step: `actions` must have shape [{rows}, {count}, 2], got {got:?}"
        );
        let paths = &self.circuits.paths;
        let mut cars = self.cars.driven(actions.without_autodiff(), &self.condition);
        let points = Tensor::stack::<3>(vec![cars.x.clone(), cars.y.clone()], 2);
        let place =
            curve::project_near(paths, points, cars.along.clone(), WINDOW, &Default::default());
        let progress =
            curve::progress(paths, cars.along, place.arc_lengths.clone(), &Default::default());
        (cars.along, cars.across) = (place.arc_lengths, place.offsets);
        cars.distance = cars.distance + progress.clone();

        let room = self.circuits.road(cars.along.clone()).half_widths - self.margin;
        let crashed = cars.across.clone().abs().lower_equal(room).bool_not();
        let laps = cars.distance.clone() / self.circuits.lengths().unsqueeze_dim(1);
        let fresh = scattered(&self.circuits, &mut self.noise, Some((&cars.along, self.retries)));
        self.set(cars.zip(fresh, |driven, fresh| driven.mask_where(crashed.clone(), fresh)));
        Outcome { progress, crashed, laps }
    }

    fn set(&mut self, cars: Cars) {
        let old = std::mem::replace(&mut self.cars, cars.clone());
        self.cars = old.zip(cars, flag::overwrite);
    }
}

/// Cars anywhere on the inner half of the road, roughly aligned and slow enough for most corners.
/// Given places and a share, so many are placed a run-up before those.
fn scattered(circuits: &Circuits, noise: &mut Noise<3>, retry: Option<(&Tensor<2>, f64)>) -> Cars {
    let [share, across, turn, speed, luck] = noise.planes();
    let lengths = circuits.lengths().unsqueeze_dim::<2>(1);
    let mut along = share.clone() * lengths.clone();
    if let Some((places, retries)) = retry {
        let earlier = places.clone() - between(share, RUN_UP[0], RUN_UP[1]);
        let earlier = earlier.clone() - (earlier / lengths.clone()).floor() * lengths;
        along = along.mask_where(luck.lower_elem(retries), earlier);
    }
    let across = |half_widths| between(across, -0.5, 0.5) * half_widths;
    placed(circuits, along, across, between(turn, -0.1, 0.1), between(speed, LOWEST_SPEED, 20.0))
}

/// `across` is given the road's half widths.
fn placed(
    circuits: &Circuits,
    along: Tensor<2>,
    across: impl FnOnce(Tensor<2>) -> Tensor<2>,
    turn: Tensor<2>,
    speed: Tensor<2>,
) -> Cars {
    let road = circuits.road(along.clone());
    let across = across(road.half_widths);
    Cars {
        x: lane(&road.points, 0) - across.clone() * road.headings.clone().sin(),
        y: lane(&road.points, 1) + across.clone() * road.headings.clone().cos(),
        heading: wrapped(road.headings + turn),
        distance: speed.zeros_like(),
        speed,
        along,
        across,
    }
}

use std::ops::Range;

use burn::prelude::*;
use burn_geometry::{curve, flag};

use super::Simulation;
use super::car::{Cars, Condition, lane, wrapped};
use super::circuits::Circuits;
use super::noise::{Noise, between};
use super::sensors::{Observation, Sensors};
use super::traffic::Traffic;
use crate::layers::__checked::{config, ensure, is_within_limits};

/// The metres either way in which the default car's place is looked for, and the steps at top speed that this
/// must cover for any car. Cutting a hairpin gains more than the car travels.
const WINDOW: f64 = 20.0;
const WINDOW_STEPS: f64 = 3.6;

/// The metres before a crash from which the default car tries again. The longest is enough to reach top speed.
const RUN_UP: [f64; 2] = [40.0, 400.0];

config! {
    /// The configuration of a [`Race`].
    RaceConfig {
        /// The cars on each circuit.
        cars: usize;
    }
    defaults {
        /// The lidar's beams, unless the [simulation](Simulation::beams) sets them. A [`Driver`](super::Driver) takes the default.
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
        /// The cars' limits, their sensors and the time step.
        #[serde(default)]
        simulation, with_simulation: Simulation = Simulation::default();
    }
}

impl RaceConfig {
    fn check(&self) -> Result<(), String> {
        self.simulation.check().map_err(|cause| format!("must have a simulation whose {cause}"))?;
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
    /// The usual reward: the metres gained along the road, negative for going the wrong way.
    pub progress: Tensor<2>,
    /// Whether the car left the road. [`Race::step`] has then placed it anew.
    pub crashed: Tensor<2, Bool>,
    /// The laps, with their fraction, that it had made since it was last placed.
    pub laps: Tensor<2>,
    /// The state at the end of the step, before any car was placed anew.
    pub cars: Cars,
    /// The metres from the rear axle to the nearer wall, negative off the road. On the road of a map, they are to its cells.
    pub clearance: Tensor<2>,
    /// The metres by which the car overlapped others, summed. It is 0 unless cars [touch](Simulation::cars_touch).
    pub contacts: Tensor<2>,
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
    simulation: Simulation,
    traffic: Option<Traffic>,
    /// `[T, K]` zeros.
    no_contacts: Tensor<2>,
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
        let car = &config.simulation;
        let cars = scattered(&circuits, car, &mut noise, None);
        let sensors = Sensors::new(car.beams.unwrap_or(config.beams), car, &device);
        Self {
            traffic: (car.cars_see || car.cars_touch)
                .then(|| Traffic::new(car, numbers.len(), sensors.angles.clone())),
            no_contacts: cars.x.zeros_like(),
            circuits,
            cars,
            sensors,
            noise,
            margin: config.margin,
            retries: config.retries,
            condition: Condition::new(
                numbers,
                config.cars,
                [config.wear, config.fade],
                car.grip,
                &device,
            ),
            simulation: car.clone(),
        }
    }

    /// What the cars are like.
    pub fn simulation(&self) -> &Simulation {
        &self.simulation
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
        let (turn, speed) = (along.zeros_like(), self.allowed(speed));
        self.set(placed(&self.circuits, along, |_| across, turn, speed));
    }

    /// Puts the cars at `poses`, `[T, K, 3]` as x, y and heading, at `speed`, `[T, K]`. Positions are from each
    /// track's [origin](Circuits::origin). Where a circuit crosses itself, a car is on the nearer stretch.
    #[track_caller]
    pub fn place_at(&mut self, poses: Tensor<3>, speed: Tensor<2>) {
        let (expected @ [rows, count], got) = (self.cars.x.dims(), (poses.dims(), speed.dims()));
        assert!(
            got == ([rows, count, 3], expected),
            "Race::place_at: the shapes must be [{rows}, {count}, 3] and {expected:?}, got {got:?}"
        );
        let place = curve::project(
            &self.circuits.paths,
            poses.clone().narrow(2, 0, 2),
            &Default::default(),
        );
        let ([x, y, heading], distance) =
            ([0, 1, 2].map(|index| lane(&poses, index)), speed.zeros_like());
        let (along, across, speed) = (place.arc_lengths, place.offsets, self.allowed(speed));
        self.set(Cars { x, y, heading: wrapped(heading), speed, along, across, distance });
    }

    fn allowed(&self, speed: Tensor<2>) -> Tensor<2> {
        speed.clamp(self.simulation.lowest_speed, self.simulation.top_speed)
    }

    /// What the cars see now.
    pub fn observe(&self) -> Observation {
        self.observe_from(&self.cars)
    }

    /// What cars in any state would see. It is differentiable by that state.
    pub fn observe_from(&self, cars: &Cars) -> Observation {
        let seen = self.traffic.as_ref().filter(|_| self.simulation.cars_see);
        self.sensors.observe(&self.circuits, cars, &self.simulation, seen)
    }

    /// Drives for [a step](Simulation::step_seconds), and places anew the cars that leave the road.
    ///
    /// `actions` are `[T, K, 2]`, clamped to ±1, with NaN as 0: steering to the left, as a share of
    /// the tightest turn that lock and [grip](Simulation::grip) allow; then throttle, or braking, as a
    /// share of the grip. The engine gives at most its thrust. Where the two together ask for more
    /// than all of the grip, both are scaled down.
    #[track_caller]
    pub fn step(&mut self, actions: Tensor<3>) -> Outcome {
        let outcome = self.driven("Race::step", &self.cars, actions.without_autodiff());
        self.settle(&outcome);
        outcome
    }

    /// What a [step](Self::step) would do to `cars`. It changes nothing, and places no car anew. All its floats are
    /// differentiable by the actions and by the state.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry_models::race::{Circuits, Race, RaceConfig};
    ///
    /// # let device = Device::flex();
    /// let race = Race::new(Circuits::generate(1, 0, &device)?, &RaceConfig::new(1));
    /// let actions = Tensor::<3>::zeros([1, 1, 2], &device.autodiff()).require_grad();
    /// let gradients = race.advance(race.cars(), actions.clone()).progress.sum().backward();
    /// let by_throttle: f32 = actions.grad(&gradients).unwrap().narrow(2, 1, 1).into_scalar();
    /// assert!(by_throttle > 0.0);
    /// # Ok::<(), burn_geometry_models::Error>(())
    /// ```
    #[track_caller]
    pub fn advance(&self, cars: &Cars, actions: Tensor<3>) -> Outcome {
        let (expected, got) = (self.cars.x.dims(), cars.clone().fields().map(|field| field.dims()));
        assert!(
            got == [expected; 7],
            "Race::advance: each of `cars` must have shape {expected:?}, got {got:?}"
        );
        self.driven("Race::advance", cars, actions)
    }

    /// Takes the state of an [advance](Self::advance) without its gradients, and places anew the cars that crashed.
    /// The outcome must be of this race, with tensors of shape `[circuits, cars]`.
    pub fn settle(&mut self, outcome: &Outcome) {
        let (cars, crashed) =
            (outcome.cars.clone().detach(), outcome.crashed.clone().without_autodiff());
        let fresh = scattered(
            &self.circuits,
            &self.simulation,
            &mut self.noise,
            Some((&cars.along, self.retries)),
        );
        self.set(cars.zip(fresh, |driven, fresh| driven.mask_where(crashed.clone(), fresh)));
    }

    #[track_caller]
    fn driven(&self, op: &str, cars: &Cars, actions: Tensor<3>) -> Outcome {
        let ([rows, count], got) = (self.cars.x.dims(), actions.dims());
        assert!(
            got == [rows, count, 2],
            "{op}: `actions` must have shape [{rows}, {count}, 2], got {got:?}"
        );
        let (paths, car) = (&self.circuits.paths, &self.simulation);
        let cars = cars.driven(actions, car, &self.condition);
        let (mut cars, contacts) = match self.traffic.as_ref().filter(|_| car.cars_touch) {
            Some(traffic) => traffic.part(cars, car),
            None => (cars, self.no_contacts.clone()),
        };
        let points = Tensor::stack::<3>(vec![cars.x.clone(), cars.y.clone()], 2);
        let window = (WINDOW * car.scale()).max(WINDOW_STEPS * car.top_speed * car.step_seconds);
        let place = curve::project_near(
            paths,
            points.clone(),
            cars.along.clone(),
            window,
            &Default::default(),
        );
        let progress =
            curve::progress(paths, cars.along, place.arc_lengths.clone(), &Default::default());
        (cars.along, cars.across) = (place.arc_lengths, place.offsets);
        cars.distance = cars.distance + progress.clone();

        let mut clearance =
            self.circuits.road(cars.along.clone()).half_widths - cars.across.clone().abs();
        if let Some(cells) = &self.circuits.cells {
            clearance = cells.clearance(points, clearance);
        }
        let crashed = clearance.clone().greater_equal_elem(self.margin).bool_not();
        let laps = cars.distance.clone() / self.circuits.lengths().unsqueeze_dim(1);
        Outcome { progress, crashed, laps, cars, clearance, contacts }
    }

    fn set(&mut self, cars: Cars) {
        let old = std::mem::replace(&mut self.cars, cars.clone());
        self.cars = old.zip(cars, flag::overwrite);
    }
}

/// Cars anywhere on the inner half of the road, roughly aligned and slow enough for most corners.
/// Given places and a share, so many are placed a run-up before those.
fn scattered(
    circuits: &Circuits,
    car: &Simulation,
    noise: &mut Noise<3>,
    retry: Option<(&Tensor<2>, f64)>,
) -> Cars {
    let [share, across, turn, speed, luck] = noise.planes();
    let lengths = circuits.lengths().unsqueeze_dim::<2>(1);
    let mut along = share.clone() * lengths.clone();
    if let Some((places, retries)) = retry {
        let earlier = places.clone()
            - between(share, RUN_UP[0] * car.foresight(), RUN_UP[1] * car.foresight());
        let earlier = earlier.clone() - (earlier / lengths.clone()).floor() * lengths;
        along = along.mask_where(luck.lower_elem(retries), earlier);
    }
    let across = |half_widths| between(across, -0.5, 0.5) * half_widths;
    placed(
        circuits,
        along,
        across,
        between(turn, -0.1, 0.1),
        between(speed, car.lowest_speed, car.lowest_speed.max(20.0 * car.pace())),
    )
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

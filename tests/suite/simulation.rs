//! Other cars than the default, traffic, and a step's gradients.

use burn::prelude::*;
use burn_geometry_models::race::*;
use burn_geometry_models::track::{Track, TrackPoint};

use crate::support::*;

/// A rectangle whose first side runs along x, with cars at these (x, y, heading, speed). All scale with the car.
fn race<const K: usize>(car: &Simulation, cars: [[f64; 4]; K]) -> Race {
    let scale = car.wheelbase / 2.7;
    let corners = [[0.0, 0.0], [200.0, 0.0], [200.0, 100.0], [-200.0, 100.0], [-200.0, 0.0]];
    let points =
        corners.map(|corner| TrackPoint::new(corner.map(|x| x * scale), 5.0 * scale, 5.0 * scale));
    let circuits = Circuits::from_tracks_for(
        &[Track::new("test", points).unwrap()],
        car,
        &device().without_autodiff(),
    );
    let mut race = Race::new(circuits.unwrap(), &RaceConfig::new(K).with_simulation(car.clone()));
    let poses = cars.map(|[x, y, heading, _]| [x * scale, y * scale, heading]);
    let speeds = cars.map(|own| own[3] * car.top_speed / TOP_SPEED);
    race.place_at(floats(poses.as_flattened(), [1, K, 3]).inner(), floats(&speeds, [1, K]).inner());
    race
}

#[test]
fn a_car_a_sixteenth_as_large_sees_and_drives_alike() {
    let mut small = Simulation::default();
    (small.wheelbase, small.step_seconds) = (2.7 / 16.0, STEP_SECONDS / 4.0);
    (small.top_speed, small.lowest_speed) = (TOP_SPEED / 4.0, LOWEST_SPEED / 4.0);
    let [full, model] = [Simulation::default(), small].map(|car| {
        let mut race = race(&car, [[170.0, 1.0, 0.1, 20.0]]);
        let actions =
            Driver::pretrained(&race.circuits().device()).act(race.circuits(), &race.observe());
        let outcome = race.step(actions.clone());
        [read(&actions), read(&race.observe().features), read(&(outcome.clearance / car.wheelbase))]
            .concat()
    });
    assert_close(&model, &full, 2e-3);
}

#[test]
fn an_outcome_has_the_state_before_a_crash() {
    let mut race = race(&Simulation::default(), [[40.0, 4.0, 0.5, 30.0]]);
    let outcome = race.step(row(&[[0.0; 2]]).inner());
    let across = 4.0 + 3.0 * 0.5f64.sin();
    assert_eq!(read(&outcome.crashed), [1.0]);
    assert_close(
        &[outcome.cars.y, outcome.clearance, outcome.contacts].map(|value| read(&value)[0]),
        &[across, 5.0 - across, 0.0],
        1e-4,
    );
}

#[test]
fn cars_see_and_touch_each_other_on_request() {
    let mut car = Simulation::default();
    (car.beams, car.cars_see, car.cars_touch) = (Some(1), true, true);
    let mut race = race(&car, [[40.0, 0.0, 0.0, 20.0], [45.0, 0.0, 0.0, 10.0]]);
    // A body is 4.32 m long, and begins 0.81 m behind the rear axle.
    let ranges = (race.observe().features.narrow(2, 56, 1) + 1.0).square() * 15.0;
    assert_values(&ranges, &[4.19, 60.0], 1e-3);
    let outcome = race.step(row(&[[0.0; 2]; 2]).inner());
    assert_values(&outcome.contacts, &[0.32; 2], 1e-4);
    assert_values(&outcome.cars.x, &[41.84, 46.16], 1e-4);
    assert_values(&outcome.cars.speed, &[15.0; 2], 1e-4);
}

#[test]
fn steps_are_differentiable_by_actions_and_state() {
    let race = race(&Simulation::default(), [[40.0, 1.0, 0.1, 20.0]; 2]);
    // Steering, throttle and speed. The second car asks nothing of its tyres.
    let loss = |inputs: Tensor<3>| {
        let mut cars = race.cars().clone();
        cars.speed = inputs.clone().narrow(2, 2, 1).squeeze_dim(2);
        let first = race.advance(&cars, inputs.clone().narrow(2, 0, 2));
        let second = race.advance(&first.cars, inputs.narrow(2, 0, 2));
        (second.cars.distance + second.clearance * 3.0).sum()
    };
    let values = [0.9, -0.8, 20.0, 0.0, 0.0, 20.0];
    let shifted = |place: usize, shift: f64| {
        let mut values = values;
        values[place] += shift;
        read(&loss(floats(&values, [1, 2, 3]).inner()))[0]
    };
    let expected: Vec<f64> =
        (0..6).map(|place| (shifted(place, 0.02) - shifted(place, -0.02)) / 0.04).collect();
    let inputs = floats(&values, [1, 2, 3]).require_grad();
    assert_close(&gradient(loss(inputs.clone()), &inputs), &expected, 2e-3);
}

#[test]
fn a_driver_is_not_made_for_an_impossible_car() {
    let mut car = Simulation::default();
    car.wheelbase = NAN;
    assert_panics("`wheelbase` must be from", || Driver::new_for(0, &car, &device()));
}

#[test]
fn a_config_that_is_out_of_range_or_misspelt_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("car.json");
    for (text, cause) in [
        (r#"{"grip": 0}"#, "`grip` must be from"),
        (r#"{"top_speed": 1}"#, "`lowest_speed` must be"),
        (r#"{"grp": 9}"#, "unknown field `grp`"),
    ] {
        std::fs::write(&path, text).unwrap();
        let error = Simulation::read(&path).unwrap_err().to_string();
        assert!(error.contains("car.json") && error.contains(cause), "{error}");
    }
}

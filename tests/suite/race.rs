//! The racing environment, on a track that can be checked by hand.

use std::f64::consts::TAU;

use burn::prelude::*;
use burn_geometry::bvh::{self, SegmentBvh};
use burn_geometry::curve;
use burn_geometry_models::race::*;
use burn_geometry_models::track::{Track, TrackPoint};

use crate::support::*;

fn plain() -> Device {
    device().without_autodiff()
}

fn circuit(points: impl IntoIterator<Item = [f64; 2]>) -> Circuits {
    let track =
        Track::new("test", points.into_iter().map(|point| TrackPoint::new(point, 5.0, 5.0)))
            .unwrap();
    Circuits::from_tracks(&[track], &plain()).unwrap()
}

/// A lap of 1,000 m and a width of 10, starting along x in the middle of a straight.
fn rectangle() -> Circuits {
    circuit([[0.0, 0.0], [200.0, 0.0], [200.0, 100.0], [-200.0, 100.0], [-200.0, 0.0]])
}

/// Cars at these (along, across, speed).
fn race<const K: usize>(circuits: Circuits, cars: [[f64; 3]; K]) -> Race {
    let mut race = Race::new(circuits, &RaceConfig::new(K));
    let [along, across, speed] =
        [0, 1, 2].map(|lane| floats(&cars.map(|car| car[lane]), [1, K]).inner());
    race.place(along, across, speed);
    race
}

fn actions<const K: usize>(actions: [[f64; 2]; K]) -> Tensor<3> {
    row(&actions).inner()
}

#[test]
fn the_reward_is_progress_also_across_the_start_line() {
    let mut race = race(
        rectangle(),
        [[40.0, 0.0, 20.0], [999.0, 2.0, 30.0], [40.0, 0.0, 20.0], [40.0, 0.0, 20.0]],
    );
    let outcome = race.step(actions([[0.0, 0.0], [0.0, 0.0], [0.0, 1.0], [NAN, -9.0]]));
    assert_values(&outcome.progress, &[2.0, 3.0, 2.03, 1.94], 1e-3);
    assert_values(&outcome.laps, &[0.002, 0.003, 0.00203, 0.00194], 1e-6);
    assert_values(&race.cars().along, &[42.0, 2.0, 42.03, 41.94], 1e-3);
    assert_values(&race.cars().speed, &[20.0, 30.0, 20.6, 18.8], 1e-5);
    assert_values(&race.cars().across, &[0.0, 2.0, 0.0, 0.0], 1e-4);
    assert_eq!(read(&outcome.crashed), [0.0; 4]);
}

#[test]
fn grip_limits_turning_and_braking_together() {
    let mut race = race(rectangle(), [[40.0, 0.0, 40.0], [40.0, 0.0, 40.0], [40.0, 0.0, 2.0]]);
    race.step(actions([[1.0, 0.0], [-1.0, -1.0], [1.0, 0.0]]));
    let shared = GRIP / 2f64.sqrt() * STEP_SECONDS;
    assert_values(&race.cars().speed, &[40.0, 40.0 - shared, 2.0], 1e-4);
    assert_values(
        &race.cars().heading,
        &[1.2 / 40.0, -shared / (40.0 - shared / 2.0), 0.2 / 4.5],
        1e-5,
    );
}

#[test]
fn worn_tyres_and_faded_brakes_slow_a_car_less() {
    for config in [RaceConfig::new(3).with_wear(0.5), RaceConfig::new(3).with_fade(0.5)] {
        let mut race = Race::new(rectangle(), &config);
        let [along, across, speed] =
            [40.0, 0.0, 30.0].map(|value| floats(&[value; 3], [1, 3]).inner());
        race.place(along, across, speed);
        race.step(actions([[0.0, -1.0]; 3]));
        assert_values(&race.cars().speed, &[28.8, 29.1, 29.4], 1e-4);
    }
}

#[test]
fn only_the_car_that_leaves_the_road_is_placed_anew() {
    let mut race = race(rectangle(), [[40.0, 4.99, 30.0], [40.0, 4.99, 30.0]]);
    let outcome = race.step(actions([[1.0, 0.0], [0.0, 0.0]]));
    assert_eq!(read(&outcome.crashed), [1.0, 0.0]);
    assert_values(&race.cars().distance, &[0.0, 3.0], 1e-3);
    let (across, speed) = (read(&race.cars().across), read(&race.cars().speed));
    assert!(across[0].abs() <= 2.5 && speed[0] <= 20.0, "{across:?} {speed:?}");
    assert_close(&[across[1], speed[1]], &[4.99, 30.0], 1e-4);
}

#[test]
fn a_car_that_retries_is_placed_a_run_up_before_its_crash() {
    let mut race = Race::new(rectangle(), &RaceConfig::new(32).with_retries(1.0));
    let [along, across, speed] =
        [97.0, 4.99, 30.0].map(|value| floats(&[value; 32], [1, 32]).inner());
    race.place(along, across, speed);
    race.step(actions([[1.0, 0.0]; 32]));
    let run_ups: Vec<_> =
        read(&race.cars().along).iter().map(|along| (1100.0 - along) % 1000.0).collect();
    assert!(run_ups.iter().all(|metres| (39.9..400.1).contains(metres)), "{run_ups:?}");
    assert!(largest(&run_ups) > 100.0, "none is across the start line: {run_ups:?}");
}

#[test]
fn a_lap_of_a_circle_takes_its_length_over_the_speed() {
    let circle = circuit(
        (0..400).map(|k| f64::from(k) / 400.0 * TAU).map(|a| [50.0 * a.cos(), 50.0 * a.sin()]),
    );
    let mut race = race(circle, [[10.0, 0.0, 20.0]]);
    // 8 m/s² hold a radius of 50 m at 20 m/s, and 314.16 m take 157.08 steps.
    let laps: Vec<_> = (0..160).map(|_| race.step(actions([[8.0 / GRIP, 0.0]])).laps).collect();
    assert_eq!(read(&Tensor::cat(laps, 1)).iter().position(|&laps| laps >= 1.0), Some(157));
}

#[test]
fn lidar_sees_the_walls_but_not_those_across_a_crossing() {
    let range = |circuits, along| {
        let features = race(circuits, [[along, 0.0, 10.0]]).observe().features;
        read(&features)[56..]
            .iter()
            .map(|feature| ((feature + 1.0) / 2.0).powi(2) * 60.0)
            .collect::<Vec<_>>()
    };
    let outermost = 15.0 / 16.0 * (0.3 + 0.7 * (15.0f64 / 16.0).powi(2)) * TAU / 4.0;
    assert_close(&range(rectangle(), 40.0)[15..], &[5.0 / outermost.sin()], 1e-3);
    let corners = [
        [0.0, 0.0],
        [200.0, 0.0],
        [200.0, 100.0],
        [100.0, 100.0],
        [100.0, -100.0],
        [-100.0, -100.0],
        [-100.0, 0.0],
    ];
    assert_close(&range(circuit(corners), 80.0)[7..9], &[60.0; 2], 1e-3);
}

#[test]
fn walls_and_centrelines_are_padded_with_nan() {
    let circuits = rectangle();
    for curves in circuits.walls().iter().chain([circuits.centrelines()]) {
        let (points, count) = (read(&curves.points()), read(&curves.counts().unwrap())[0]);
        let (real, padding) = points.split_at(2 * count as usize);
        assert!(real.iter().all(|x| x.is_finite()) && !real.is_empty());
        assert!(padding.iter().all(|x| x.is_nan()) && !padding.is_empty());
    }
}

#[test]
fn trainers_of_one_process_share_a_folder_but_never_undo_a_save() {
    let (folder, cpu) = (tempfile::tempdir().unwrap(), [Device::flex()]);
    let options = TrainOptions::for_cpu().with_tracks(1).with_cars(1);
    let first = Trainer::start(&options, &folder, &cpu).unwrap();
    Trainer::resume(&folder, &cpu).unwrap().save().unwrap();
    let error = first.save().unwrap_err().to_string();
    assert!(error.contains("another trainer has saved here"), "{error}");
    for refused in [Trainer::start(&options, "", &cpu), Trainer::resume("", &cpu)] {
        assert!(refused.err().unwrap().to_string().contains("the path is empty"));
    }
}

#[test]
fn noise_is_uniform_and_never_repeats() {
    let draws = |seed, device: &Device| {
        let mut noise = Noise::new([4000], seed, device);
        [read(&noise.uniform()), read(&noise.uniform())]
    };
    let [first, second] = draws(1, &plain());
    assert_eq!(draws(1, &Device::flex()), [first.clone(), second.clone()]);
    let mean = |values: &mut dyn Iterator<Item = f64>| values.sum::<f64>() / 4000.0;
    let covariance =
        |a: &[f64], b: &[f64]| mean(&mut a.iter().zip(b).map(|(a, b)| (a - 0.5) * (b - 0.5)));
    let others = [&first[..], &first[1..], &second, &draws(2, &plain())[0]]
        .map(|other| covariance(&first, other));
    assert_close(&others, &[1.0 / 12.0, 0.0, 0.0, 0.0], 0.005);
    assert_close(&[mean(&mut first.into_iter())], &[0.5], 0.02);
}

#[test]
fn generated_circuits_are_valid_and_have_hairpins_and_straights() {
    if plain().identity().is_some_and(|adapter| adapter.physical.is_none()) {
        return skip("generating circuits: too slow on a software driver");
    }
    let circuits = Circuits::generate(6, 3, &plain()).unwrap();
    for wall in circuits.walls() {
        assert_eq!(read(&bvh::self_intersects(&SegmentBvh::new(&(&wall).into()))), [0.0; 6]);
    }
    let curvatures = read(&curve::frames(circuits.centrelines(), &Default::default()).curvatures);
    let straights = curvatures.split(|curvature| curvature.is_nan() || curvature.abs() > 1e-3);
    let (tightest, longest) =
        (1.0 / largest(&curvatures), straights.map(|run| 4 * run.len()).max().unwrap());
    assert!(
        (5.5..12.0).contains(&tightest) && longest > 300,
        "a radius of {tightest} m, and {longest} m straight"
    );
}

#[test]
fn replays_equal_eager_steps() {
    if !is_alone("race::replays_equal_eager_steps") {
        return;
    }
    let (circuits, config) = (rectangle(), RaceConfig::new(16));
    let (mut eager, mut captured) =
        (Race::new(circuits.clone(), &config), Race::new(circuits, &config).capture());
    assert!(
        captured.is_hardware() || device_name() != "cuda",
        "CUDA fell back to rerunning the step"
    );
    (0..5).for_each(|_| drop(eager.step(actions([[0.0; 2]; 16]))));
    let (mut random, mut crashes) = (Random::new(70), 0.0);
    for _ in 0..40 {
        let actions = random.tensor([1, 16, 2], 0.3, 1.0).inner();
        let (expected, replayed) = (eager.step(actions.clone()), captured.step(actions));
        assert_eq!(read(&replayed.crashed), read(&expected.crashed));
        assert_values(&replayed.progress, &read(&expected.progress), 1e-3);
        crashes += read(&expected.crashed).iter().sum::<f64>();
    }
    assert!(crashes > 16.0, "only {crashes} resets drew on the noise");
    assert_values(&captured.observe().features, &read(&eager.observe().features), 1e-3);
}

//! Each layer trains on a problem with a known answer, and survives saving and loading.

use burn::module::Param;

use burn::prelude::*;
use burn::store::ModuleRecord;
use burn_geometry::curve::Curves;
use burn_geometry::ndimage::{Mode, Spline, SplineOptions};
use burn_geometry::sdf::SdfGrid;
use burn_geometry_models::layers::*;
use burn_geometry_models::{Fitted, fit};

use crate::support::spline::indices;
use crate::support::*;

/// Descends `loss` at a falling rate, and checks that it ends below a twentieth of where it began.
#[track_caller]
fn trained<M: Module>(model: M, steps: usize, rate: f64, loss: impl Fn(&M) -> Tensor<1>) -> M {
    let Fitted { model, losses, .. } = fit(model, steps, rate, &loss);
    let first = read(&losses)[0];
    let last = read(&loss(&model))[0];
    assert!(last < first / 20.0, "the loss went from {first} to {last}");
    model
}

fn reloaded<M: Module>(model: &M, blank: M) -> M {
    blank.load_record(
        ModuleRecord::from_bytes(model.clone().into_record().into_bytes().unwrap()).unwrap(),
    )
}

fn through_json<C: Config>(config: &C) -> C {
    C::load_binary(&serde_json::to_vec(config).unwrap()).unwrap()
}

/// The fields `x` and `y`, as two channels.
fn coordinate_fields() -> SdfGrid {
    let values = floats(&[-9.0, 9.0, -9.0, 9.0, -9.0, -9.0, 9.0, 9.0], [1, 2, 2, 2]);
    SdfGrid::new(values, floats(&[-9.0; 2], [1, 2]), floats(&[18.0; 2], [1, 2]))
}

#[test]
fn a_probe_learns_where_to_sense() {
    let (grid, config) = (coordinate_fields(), SdfFeaturesConfig::new(2, 1).with_reach(2.0));
    // Facing up from (3, 1), a probe 1 ahead and 2 to the right is at (5, 2), and x falls to the left.
    let poses = || {
        Poses::planar(floats(&[3.0, 1.0, std::f64::consts::FRAC_PI_2, 0.0, 0.0, NAN], [1, 2, 3]))
    };
    let expected = [[2.5, 0.0, -1.0, 1.0, 1.0, 0.0], [0.0; 6]].concat();
    let layer = trained(config.init(&device()), 80, 0.1, |layer| {
        (layer.forward(&grid, poses()) - floats(&expected, [1, 2, 6])).square().sum()
    });
    assert_values(&layer.offsets(), &[1.0, -2.0], 0.05);
    assert_values(&layer.forward(&grid, poses()), &expected, 0.03);
    assert_eq!(
        bits(&reloaded(&layer, through_json(&config).init(&device())).offsets()),
        bits(&layer.offsets())
    );
}

#[test]
fn a_field_learns_a_circle_from_its_surface() {
    let config = LearnedSdfConfig::new(vec![9, 9], vec![-1.0; 2], vec![1.0; 2]);
    let circle: Vec<[f64; 2]> =
        (0..32).map(|k| f64::from(k) * 0.196).map(|a| [0.7 * a.cos(), 0.7 * a.sin()]).collect();
    let (surface, anywhere) = (row(&circle), Random::new(60).tensor([1, 256, 2], -1.0, 1.0));
    let field = trained(config.init(&device()), 80, 0.02, |field| {
        field.forward(surface.clone()).values.square().mean() * 10.0
            + eikonal_loss(field.forward(anywhere.clone()).gradients)
    });
    let probes = row(&[[0.5, 0.0], [0.0, -0.9], [NAN, 0.0]]);
    assert_values(&field.forward(probes.clone()).values, &[-0.2, 0.2, 0.0], 0.05);
    let again = reloaded(&field, through_json(&config).init(&device()));
    assert_eq!(bits(&again.forward(probes.clone()).values), bits(&field.forward(probes).values));
}

#[test]
fn clearance_pushes_points_out_to_the_margin() {
    let ball = LearnedSdfConfig::new(vec![17; 3], vec![-2.0; 3], vec![2.0; 3]).init(&device());
    let start = Param::from_tensor(floats(&[0.5, 0.1, 0.2, 1.9, 0.0, 0.0], [1, 2, 3]));
    let points =
        trained(start, 40, 0.1, |points| clearance_loss(ball.forward(points.val()).values, 0.25));
    let distances = read(&ball.forward(points.val()).values);
    assert!(distances[0] > 0.24 && (distances[1] - 0.9).abs() < 1e-5, "{distances:?}");
}

#[test]
fn the_curve_loss_is_blind_to_the_start_and_direction_of_a_loop() {
    let mut random = Random::new(61);
    let (mut star, other) =
        (random.star(9, [0.0; 2], 2.0), Curves::closed(row(&random.star(14, [0.3, 0.0], 2.0))));
    let expected = read(&curve_loss(&Curves::closed(row(&star)), &other));
    star.rotate_left(4);
    star.reverse();
    star.push([NAN; 2]);
    assert_values(
        &curve_loss(&Curves::closed(row(&star)).with_counts(ints(&[9])), &other),
        &expected,
        1e-6,
    );

    let [near, far] = [0.0, 3.0].map(|y| Curves::open(row(&[[0.0, y], [1.0, y], [4.0, y]])));
    assert_values(&curve_loss(&near, &far), &[9.0], 1e-5);
    assert_values(&curve_loss(&near.with_counts(ints(&[0])), &far), &[0.0], 0.0);
}

#[test]
fn a_polyline_is_fitted_through_the_resampling_layer() {
    let config = ResampleConfig::new(32).with_closed(true);
    let layer = reloaded(&config.init(), through_json(&config).init());
    let target = Curves::closed(row(&[[2.0, -1.0], [2.0, 1.0], [-2.0, 1.0], [-2.0, -1.0]]));
    let start = Param::from_tensor(row(&[[-1.0, -0.5], [1.2, -0.4], [0.9, 0.6], [-0.8, 0.5]]));
    let fitted = trained(start, 70, 0.1, |points| {
        curve_loss(&layer.forward(points.val(), None).curves(), &target)
    });
    assert_values(&fitted.val(), &[-2.0, -1.0, 2.0, -1.0, 2.0, 1.0, -2.0, 1.0], 0.15);
    assert_values(&layer.forward(fitted.val(), Some(ints(&[1]))).points, &[0.0; 64], 0.0);
}

#[test]
fn a_deformation_registers_two_images() {
    let picture = |y: f64, x: f64| [(y * 0.4).sin(), (x * 0.4).sin()];
    let truth = |o: &Vec<f64>| [0.8 - 0.05 * o[1], 0.04 * o[0]];
    let planes = |at: &dyn Fn(&Vec<f64>) -> [f64; 2]| -> Vec<f64> {
        [0, 1]
            .iter()
            .flat_map(|&plane| indices(&[16, 16]).iter().map(|o| at(o)[plane]).collect::<Vec<_>>())
            .collect()
    };
    let moving = floats(&planes(&|o| picture(o[0], o[1])), [1, 2, 16, 16]);
    let moving = Spline::new(moving, &SplineOptions::default().with_mode(Mode::Mirror));
    let truth = floats(&planes(&truth), [1, 2, 16, 16]);
    let (fixed, config) = (moving.warp(truth.clone()), FreeFormConfig::new(vec![16, 16], 8.0));
    let deformation = trained(config.init::<4>(&device()), 80, 0.1, |deformation| {
        (deformation.forward(&moving) - fixed.clone()).square().mean()
            + deformation.smoothness_loss() * 20.0
    });
    let error = read(&(deformation.displacements() - truth).abs().mean())[0];
    assert!(error < 0.08, "the mean error is {error} voxels");
    let again = reloaded(&deformation, through_json(&config).init(&device()));
    assert_eq!(bits(&again.displacements()), bits(&deformation.displacements()));
}

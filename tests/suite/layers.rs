//! Each layer trains on a problem with a known answer, and survives saving and loading.

use burn::module::{Lora, Param, ParamGroup, list_param_ids};
use burn::optim::GradientsParams;
use burn::prelude::*;
use burn::store::ModuleRecord;
use burn::tensor::DType;
use burn_geometry::curve::Curves;
use burn_geometry::ndimage::{Mode, Spline, SplineOptions};
use burn_geometry::sdf::SdfGrid;
use burn_geometry_models::layers::*;
use burn_geometry_models::{Fitted, fit};

use crate::support::finite_differences::check_gradients;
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
}

/// From (100, 100) to the segment from (0, 0) to (1, 0), and back.
const POINT_TO_SEGMENT: f64 = (19_801.0 + 19_900.0 + 1.0 / 3.0) / 2.0;

#[test]
fn a_degenerate_curve_never_scores_as_a_match() {
    let rows = [
        ([[0.0, 3.0], [1.0, 3.0], [NAN, INF]], 2, 9.0),
        ([[100.0; 2], [100.0; 2], [NAN; 2]], 2, POINT_TO_SEGMENT),
        ([[100.0; 2], [7.0; 2], [NAN; 2]], 1, POINT_TO_SEGMENT),
        ([[0.0, 0.0], [1.0, 0.0], [NAN; 2]], 0, INF),
        ([[0.0, 0.0], [1.0, 0.0], [NAN, 0.0]], 3, NAN),
        ([[0.0, 0.0], [1.0, 0.0], [0.0, -INF]], 3, NAN),
        ([[0.0, NAN], [1.0, 0.0], [0.0; 2]], 1, NAN),
    ];
    let (points, expected) = (rows.map(|row| row.0), rows.map(|row| row.2));
    for dtype in [DType::F32, DType::F64].into_iter().filter(|&d| has_dtype(d, "curve_loss")) {
        for (new, is_first) in
            [Curves::open, Curves::closed].into_iter().flat_map(|new| [(new, true), (new, false)])
        {
            let points = floats_as(points.as_flattened().as_flattened(), [7, 3, 2], dtype);
            let segments = floats_as(&[0.0, 0.0, 1.0, 0.0].repeat(7), [7, 2, 2], dtype);
            let [points, segments] = [points, segments].map(Tensor::require_grad);
            let a = new(points.clone()).with_counts(ints(&rows.map(|row| row.1)));
            let b = new(segments.clone());
            let loss = if is_first { curve_loss(&a, &b) } else { curve_loss(&b, &a) };
            assert_values(&loss, &expected, 1e-2);

            // Squaring sends NaN and inf back into the rows that have them.
            let gradients = (loss.square() / 2.0).sum().backward();
            for (tensor, sign) in [(points, 1.0), (segments, -1.0)] {
                let gradient = tensor.grad(&gradients).unwrap();
                assert_eq!(read(&gradient.clone().narrow(0, 3, 4).abs().sum()), [0.0]);
                let pulls = read(&gradient.narrow(0, 0, 3).sum_dim(1));
                let pulls: Vec<_> = (0..6).map(|k| sign * pulls[k] / expected[k / 2]).collect();
                assert_close(&pulls, &[0.0, 6.0, 198.5, 200.0, 198.5, 200.0], 1e-2);
            }
        }
    }
}

#[test]
fn the_curve_loss_takes_points_and_nothing_at_all() {
    let curve = |points: &[[f64; 2]]| Curves::closed(row(points));
    let (point, nothing) =
        (curve(&[[3.0, 4.0]]), Curves::open(Tensor::zeros([1, 0, 2], &device())));
    for (a, b, expected) in [
        (&point, &curve(&[[0.0; 2]; 3]), 25.0),
        (&point, &point, 0.0),
        (&point, &curve(&[[1e30, 0.0]; 2]), INF),
        (&point, &nothing, INF),
        (&nothing, &nothing, INF),
        (&nothing, &curve(&[[NAN, 0.0]]), NAN),
    ] {
        assert_values(&curve_loss(a, b), &[expected], 1e-5);
        assert_values(&curve_loss(b, a), &[expected], 1e-5);
    }
    let no_rows = Curves::open(Tensor::zeros([0, 3, 2], &device()));
    assert_eq!(curve_loss(&no_rows, &no_rows).dims(), [0]);
}

#[test]
fn the_curve_loss_has_true_gradients_however_short_a_curve() {
    let mut random = Random::new(62);
    let inputs = [random.star(5, [0.0; 2], 2.0).concat(), random.star(4, [0.5, 0.0], 1.0).concat()];
    check_gradients(&inputs, |inputs| {
        let [a, b] = [0, 1].map(|index| inputs[index].clone().reshape([1, -1, 2]));
        vec![curve_loss(&Curves::closed(a), &Curves::open(b))]
    });
    for length in (6..60).map(|halves| 10f64.powf(-0.5 * f64::from(halves))) {
        let speck = row(&[[0.0, 0.0], [length, 0.0]]).require_grad();
        let loss = curve_loss(&Curves::open(speck.clone()), &Curves::open(row(&[[0.0, 50.0]])));
        let gradient = gradient(loss, &speck);
        assert_close(&[gradient[0], gradient[2]], &[0.0; 2], 1e-2);
        assert_close(&[gradient[1] + gradient[3]], &[-100.0], 1e-2);
    }
}

#[test]
fn a_collapsed_prediction_finds_its_way_back() {
    let (layer, target) =
        (ResampleConfig::new(4).init(), Curves::open(row(&[[0.0; 2], [1.0, 0.0]])));
    trained(Param::from_tensor(row(&[[5.0; 2]; 3])), 40, 0.5, |points| {
        curve_loss(&layer.forward(points.val(), None).curves(), &target)
    });
    let diverged = layer.forward(row(&[[NAN; 2]; 3]), None).curves();
    assert_values(&curve_loss(&diverged, &target), &[INF], 0.0);
}

#[test]
fn a_masked_clearance_tells_padding_from_divergence() {
    for dtype in [DType::F32, DType::F64].into_iter().filter(|&d| has_dtype(d, "clearance")) {
        for (mask, expected, slope) in [
            ([true, true, false, false], 2.0, -2.0),
            ([true, true, true, false], NAN, 0.0),
            ([false; 4], INF, 0.0),
        ] {
            let distances = floats_as(&[-1.0, INF, NAN, -INF], [2, 2], dtype).require_grad();
            let loss = clearance_loss_masked(distances.clone(), bools(&mask).reshape([2, 2]), 1.0);
            assert_values(&loss, &[expected], 1e-6);
            assert_close(&gradient(loss, &distances), &[slope, 0.0, 0.0, 0.0], 1e-6);
        }
    }
    let none = Tensor::<1>::zeros([0], &device());
    assert_values(&clearance_loss_masked(none, bools(&[]), 1.0), &[INF], 0.0);
    assert_values(&clearance_loss(floats(&[-1.0, NAN], [2]), 1.0), &[2.0], 0.0);
    assert_panics("`mask` must have shape [2], got [1]", || {
        clearance_loss_masked(floats(&[0.0; 2], [2]), bools(&[true]), 1.0)
    });
}

#[test]
fn a_masked_field_tells_padding_from_divergence() {
    let field = LearnedSdfConfig::new(vec![9, 9], vec![-2.0; 2], vec![2.0; 2]).init(&device());
    let points = row(&[[1.25, 0.0], [0.3, 0.4], [NAN, 0.0], [INF, 0.0], [0.0, NAN]]).require_grad();
    let mask = bools(&[true, false, false, false, true]).unsqueeze();
    let sampled = field.forward_masked(points.clone(), mask);
    assert_values(&sampled.values, &[0.25, 0.0, 0.0, 0.0, NAN], 1e-6);
    assert_close(&read(&sampled.gradients)[2..], &[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, NAN, NAN], 0.0);

    let weights = floats(&[1.0, NAN, NAN, NAN, 1.0], [1, 5, 1]);
    let gradients = (sampled.values * weights).sum().backward();
    let by_points = read(&points.grad(&gradients).unwrap());
    assert_close(&[by_points[0], largest(&by_points[2..])], &[1.0, 0.0], 1e-6);
    assert!(by_points.iter().all(|slope| slope.is_finite()), "{by_points:?}");
    let by_nodes = GradientsParams::from_grads(gradients, &field);
    let by_nodes = by_nodes.get::<3>(list_param_ids(&field)[0]).unwrap();
    assert_values(&by_nodes.sum(), &[1.0], 1e-6);
}

#[test]
fn a_field_stays_in_place_however_it_is_unfrozen() {
    let ways: [fn(LearnedSdf) -> LearnedSdf; 7] = [
        |field| field.freeze().unfreeze(),
        |field| field.no_grad().set_require_grad(true),
        |field| field.freeze_group(ParamGroup::all()).unfreeze_group(ParamGroup::all()),
        |field| field.set_require_grad_group(ParamGroup::from_path("place"), true),
        |field| field.valid().unfreeze().train().fork(&device()),
        |field| reloaded(&field, field.clone().unfreeze()),
        |field| field.apply_lora(Lora::new(1, 1.0)).unfreeze(),
    ];
    for way in ways {
        let field = LearnedSdfConfig::new(vec![3, 3], vec![-1.0; 2], vec![1.0; 2]).init(&device());
        let loss = |field: &LearnedSdf| field.forward(row(&[[0.3, 0.6]])).values.sum();
        let before = read(&loss(&field));
        let field = fit(way(field), 2, 0.1, loss).model;
        assert!(read(&loss(&field)) < before);
        assert_values(&field.grid().origin(), &[-1.0; 2], 0.0);
        assert_values(&field.grid().spacing(), &[1.0; 2], 0.0);
    }
}

#[test]
fn fitting_records_the_sum_of_a_loss_of_several_elements() {
    let start = Param::from_tensor(floats(&[1.0, 2.0, 3.0], [3]));
    assert_values(&fit(start, 2, 0.5, |x| x.val()).losses, &[6.0, 4.5], 1e-4);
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

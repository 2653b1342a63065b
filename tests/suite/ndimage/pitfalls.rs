//! Faults that other interpolation libraries have shipped.

use burn::tensor::DType;
use burn_geometry::ndimage::{self, Spline, Zoom};
use burn_geometry::with_deterministic_gradients;

use super::*;

fn sample(signal: &[f64], at: &[f64], options: &SplineOptions) -> Vec<f64> {
    read(&ndimage::map_coordinates(line(signal), line(at), options))
}

#[test]
fn the_last_sample_of_a_zoom_is_inside() {
    let options = options(1, Mode::Constant).with_cval(-9.0);
    for size in 1..60 {
        assert_values(
            &ndimage::zoom(line(&[1.0; 8]), Zoom::to([size]), &options),
            &vec![1.0; size],
            2e-7,
        );
    }
}

#[test]
fn the_two_wraps_have_their_own_periods() {
    let (signal, at) = ([10.0, 20.0, 30.0, 40.0], [3.5, 4.0, -1.0]);
    assert_eq!(sample(&signal, &at, &options(1, Mode::GridWrap)), [25.0, 10.0, 40.0]);
    assert_eq!(sample(&signal, &at, &options(1, Mode::Wrap)), [15.0, 20.0, 30.0]);
}

#[test]
fn reflect_is_exact_on_short_axes_and_channels_stay_apart() {
    for order in 2..=5 {
        let options = options(order, Mode::Reflect);
        assert_close(&sample(&[3.0, 9.0], &[0.0, 1.0], &options), &[3.0, 9.0], 5e-6);
        assert_close(&sample(&[7.0], &[0.0], &options), &[7.0], 5e-6);
        let channels = floats(&[1.0, 1.0, 1000.0, 1000.0], [1, 2, 2]);
        let values = read(&ndimage::map_coordinates(channels, line(&[0.3]), &options));
        assert_close(&[values[0], values[1] / 1000.0], &[1.0; 2], 1e-6);
    }
}

#[test]
fn halves_round_up() {
    let values = sample(&[10.0, 20.0, 30.0, 40.0], &[0.5, 1.5, 2.5], &options(0, Mode::Constant));
    assert_eq!(values, [20.0, 30.0, 40.0]);
}

#[test]
fn a_nan_fill_stays_outside() {
    let with = |mode| options(3, mode).with_cval(NAN);
    assert_close(&sample(&[1.0; 6], &[2.5, -3.0], &with(Mode::Constant)), &[1.0, NAN], 1e-6);
    assert_close(&sample(&[1.0; 200], &[100.0], &with(Mode::GridConstant)), &[NAN], 0.0);
}

#[test]
fn huge_and_nan_coordinates_stay_in_bounds() {
    let bad = [3e9, -1e30, INF, NAN, 1.0];
    for mode in MODES {
        let (signal, at) = (line(&[1.0, 2.0, 3.0]).require_grad(), line(&bad).require_grad());
        let values =
            ndimage::map_coordinates(signal.clone(), at.clone(), &options(1, mode).with_cval(7.0));
        let (found, gradients) = (read(&values), values.sum().backward());
        let [by_signal, by_at] = [signal, at].map(|tensor| read(&tensor.grad(&gradients).unwrap()));
        assert_close(&found[3..], &[NAN, 2.0], 0.0);
        if matches!(mode, Mode::Constant | Mode::GridConstant) {
            assert_eq!(found[..3], [7.0; 3]);
            assert_eq!((by_signal, by_at), (vec![0.0, 1.0, 0.0], vec![0.0, 0.0, 0.0, 0.0, 1.0]));
        } else {
            assert!(
                found[..3].iter().all(|value| (1.0..=3.0).contains(value)),
                "{mode}: {found:?}"
            );
            assert_eq!((by_signal.iter().sum::<f64>(), by_at[3]), (4.0, 0.0));
        }
    }
}

#[test]
fn half_precision_images_are_indexed_in_full_precision() {
    if has_dtype(DType::F16, "half-precision images") {
        let teeth: Vec<f64> = (0..2048).map(|index| f64::from(index % 2)).collect();
        let (signal, options) =
            (floats_as(&teeth, [1, 1, 2048], DType::F16), options(1, Mode::Constant));
        assert_values(
            &ndimage::map_coordinates(signal.clone(), line(&[1500.25]), &options),
            &[0.25],
            0.0,
        );
        assert_panics("`coordinates` must be F32 or F64, got F16", || {
            ndimage::map_coordinates(signal.clone(), signal, &options)
        });
    }
}

#[test]
fn deterministic_gradients_repeat_bit_for_bit() {
    let weights: Vec<f64> = [1e6, 0.1, -1e6].into_iter().cycle().take(100_000).collect();
    let (weights, at) = (line(&weights), line(&[0.5; 100_000]));
    let run = || {
        let signal = line(&[1.0, 2.0]).require_grad();
        let values = with_deterministic_gradients(|| {
            ndimage::map_coordinates(signal.clone(), at.clone(), &options(1, Mode::Constant))
        });
        gradient((values * weights.clone()).sum(), &signal)
    };
    let first = run();
    assert_close(&first, &[501_666.65; 2], 2e3);
    (1..20).for_each(|_| assert_eq!(run(), first));
}

#[test]
fn a_loss_on_the_spatial_gradient_differentiates() {
    let images = floats(&[0.0, 0.0, 0.0, 1.0], [1, 1, 2, 2]).require_grad();
    let at = floats(&[0.5, 0.25], [1, 2, 1]).require_grad();
    let spline = Spline::new(images.clone(), &options(1, Mode::Constant));
    let sampled = spline.map_coordinates_with_gradient(at.clone());
    assert_values(&sampled.values, &[0.125], 0.0);
    assert_values(&sampled.gradients, &[0.25, 0.5], 0.0);
    let gradients = sampled.gradients.narrow(1, 1, 1).sum().backward();
    assert_values(&at.grad(&gradients).unwrap(), &[1.0, 0.0], 0.0);
    assert_values(&images.grad(&gradients).unwrap(), &[-0.5, 0.5, -0.5, 0.5], 0.0);
}

#[test]
fn the_ends_of_a_shifted_zoom_are_inside() {
    let options = options(1, Mode::Constant).with_cval(0.0);
    for (from, to) in [(21, 42), (2, 8), (4, 8), (7, 30)] {
        for shift in -3..=3 {
            let moved = ndimage::zoom_shift(
                line(&vec![1.0; from]),
                Zoom::to([to]),
                f64::from(shift),
                &options,
            );
            let inside: Vec<f64> =
                (0..to as i32).map(|o| (0..to as i32).contains(&(o - shift)).into()).collect();
            assert_values(&moved, &inside, 2e-7);
        }
    }
}

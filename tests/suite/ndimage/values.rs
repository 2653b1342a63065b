//! Results against the definition of a spline, at sizes and ranks that the stored cases lack.

use burn_geometry::ndimage::{self, Affine, FilterOptions, Rotation, Spline, Zoom};

use super::*;
use crate::support::spline::indices;

#[test]
fn a_spline_passes_through_its_samples() {
    let images = Random::new(1).tensor([2, 2, 3, 37], -1.0, 1.0);
    let still = floats(&[0.0; 2 * 3 * 37], [1, 2, 3, 37]);
    for (order, mode) in [2, 3, 4, 5, 0, 1, 5].into_iter().zip(MODES) {
        let warped = ndimage::warp(images.clone(), still.clone(), &options(order, mode));
        assert_values(&warped, &read(&images), 1e-5);
    }
}

/// The lengths straddle those of a unit's run and of a team's tile.
#[test]
fn the_prefilter_is_seamless_on_long_axes() {
    let mut random = Random::new(2);
    let cases = [(33, 5, Mode::Reflect), (289, 3, Mode::GridWrap), (2500, 3, Mode::Mirror)];
    for (size, order, mode) in cases {
        let options = FilterOptions::default().with_order(order).with_mode(mode);
        for (axis, shape) in [(0, [1, 1, size, 3]), (1, [1, 1, 3, size])] {
            let images = random.tensor(shape, -1.0, 1.0);
            let expected = image(&images).filtered(axis, order, mode).values;
            assert_values(
                &ndimage::spline_filter1d(images, axis as isize, &options),
                &expected,
                4e-6,
            );
        }
    }
}

#[test]
fn margins_continue_long_axes() {
    let mut random = Random::new(3);
    let images = random.tensor([1, 1, 40, 70], -1.0, 1.0);
    let coordinates = random.tensor([1, 2, 200], -16.0, 86.0);
    for mode in [Mode::Nearest, Mode::GridConstant] {
        let expected = image(&images).sample(&points(&coordinates), &options(3, mode));
        let actual =
            ndimage::map_coordinates(images.clone(), coordinates.clone(), &options(3, mode));
        assert_values(&actual, &expected, 1e-5);
    }
}

#[test]
fn five_spatial_axes() {
    if device_name() == "ndarray" {
        return skip("five spatial axes: ndarray's rank ends at 6");
    }
    let mut random = Random::new(4);
    let images = random.tensor([1, 1, 3, 2, 4, 2, 3], -1.0, 1.0);
    let coordinates = random.tensor([1, 5, 20], -2.0, 5.0);
    let options = options(2, Mode::Reflect);
    let spline = Spline::new(images.clone(), &options);
    let expected = image(&images).sample(&points(&coordinates), &options);
    assert_values(&spline.map_coordinates(coordinates), &expected, 2e-5);

    let shift = [0.25, -1.5, 0.0, 0.75, 2.5];
    let back = |o: &Vec<f64>| o.iter().zip(shift).map(|(o, shift)| o - shift).collect();
    let positions: Vec<_> = indices(&images.dims()[2..]).iter().map(back).collect();
    assert_values(&spline.shift(shift), &image(&images).sample(&positions, &options), 2e-5);
}

/// A separable pass must not blur the fill value, and each row has a map of its own.
#[test]
fn every_form_of_an_affine_map_agrees() {
    let images = Random::new(5).tensor([2, 2, 9, 11], -1.0, 1.0);
    let offset = floats(&[-1.25, 0.5, 0.0, 12.0], [2, 2]);
    let diagonal = Affine::diagonal(floats(&[0.75, 1.0, 0.5, -1.25], [2, 2]));
    let rows = [
        0.75, 0.0, -1.25, 0.0, 1.0, 0.5, 0.0, 0.0, 1.0, 0.5, 0.0, 0.0, 0.0, -1.25, 12.0, 0.0, 0.0,
        1.0,
    ];
    let homogeneous = floats(&rows, [2, 3, 3]);
    let options = options(3, Mode::Constant).with_cval(INF);
    let spline = Spline::new(images.clone(), &options);
    let forms = [
        diagonal.with_offset(offset.clone()),
        Affine::matrix(homogeneous.clone()),
        Affine::matrix(homogeneous.clone().narrow(1, 0, 2)),
        Affine::matrix(homogeneous.slice(s![.., ..2, ..2])).with_offset(offset),
    ];
    let expected = (0..4).flat_map(|plane| {
        let [a, _, b, _, c, d, ..] = rows[plane / 2 * 9..] else { unreachable!() };
        let positions: Vec<_> =
            indices(&[14, 12]).iter().map(|o| vec![a * o[0] + b, c * o[1] + d]).collect();
        let plane = images.clone().narrow(0, plane / 2, 1).narrow(1, plane % 2, 1);
        image(&plane).sample(&positions, &options)
    });
    let expected: Vec<f64> = expected.collect();
    assert!(expected.contains(&INF));
    for affine in forms {
        assert_values(
            &spline.affine_transform(affine.with_output_shape([14, 12])),
            &expected,
            1e-5,
        );
    }
}

#[test]
fn a_zoom_and_a_shift_are_one_interpolation() {
    let images = Random::new(6).tensor([1, 1, 7, 10], -1.0, 1.0);
    let options = options(3, Mode::Nearest);
    let zoom = Zoom::to([16, 5]).with_grid_mode(true);
    let back =
        |o: &Vec<f64>| vec![(o[0] - 1.5 + 0.5) * 7.0 / 16.0 - 0.5, (o[1] + 0.25 + 0.5) * 2.0 - 0.5];
    let positions: Vec<_> = indices(&[16, 5]).iter().map(back).collect();
    let actual = ndimage::zoom_shift(images.clone(), zoom, [1.5, -0.25], &options);
    assert_values(&actual, &image(&images).sample(&positions, &options), 1e-5);
}

/// In f32 these positions would be off by up to 0.004, and the numerator overflows 32 bits.
#[test]
fn positions_far_along_an_axis_are_exact() {
    const FROM: usize = 70_001;
    const TO: usize = 100_003;
    let teeth: Vec<f64> = (0..FROM).map(|index| (index % 2) as f64).collect();
    let tooth = |x: f64| 1.0 - (x % 2.0 - 1.0).abs();
    let options = options(1, Mode::Mirror);
    let expected: Vec<_> =
        (0..TO).map(|o| tooth((o * (FROM - 1)) as f64 / (TO - 1) as f64)).collect();
    assert_values(&ndimage::zoom(line(&teeth), Zoom::to([TO]), &options), &expected, 3e-7);

    let expected: Vec<_> = (0..FROM).map(|o| tooth(o as f64 + 0.001)).collect();
    assert_values(&ndimage::shift(line(&teeth), [-0.001], &options), &expected, 3e-7);
    assert_values(&ndimage::warp(line(&teeth), line(&[0.001; FROM]), &options), &expected, 3e-7);
}

#[test]
fn a_spline_rotates_as_the_function_does() {
    let images = Random::new(7).tensor([1, 2, 4, 3, 5], -1.0, 1.0);
    let (rotation, options) =
        (Rotation::degrees(-33.0).with_axes([-1, 0]), options(2, Mode::Mirror));
    let expected = ndimage::rotate(images.clone(), rotation.clone(), &options);
    assert_eq!(expected.dims(), [1, 2, 6, 3, 6]);
    assert_values(&Spline::new(images, &options).rotate(rotation), &read(&expected), 1e-5);
}

#[test]
fn spatial_derivatives_are_those_of_the_spline() {
    let mut random = Random::new(8);
    let (images, coordinates) =
        (random.tensor([1, 2, 5, 6], -1.0, 1.0), random.tensor([1, 2, 30], -3.0, 8.0));
    for (order, mode) in [(0, Mode::Nearest), (1, Mode::Constant), (4, Mode::Reflect)] {
        let options = options(order, mode);
        let expected = (0..4).flat_map(|plane| {
            let [after, before] = [1e-5, -1e-5].map(|step| {
                let mut moved = points(&coordinates);
                moved.iter_mut().for_each(|point| point[plane % 2] += step);
                image(&images.clone().narrow(1, plane / 2, 1)).sample(&moved, &options)
            });
            after.into_iter().zip(before).map(|(after, before)| (after - before) / 2e-5)
        });
        let sampled = Spline::new(images.clone(), &options)
            .map_coordinates_with_gradient(coordinates.clone());
        assert_values(&sampled.gradients, &expected.collect::<Vec<_>>(), 2e-5);
    }
}

#[test]
fn options_survive_json() {
    for cval in [1.5, INF, -INF, NAN] {
        let text = serde_json::to_string(&options(4, Mode::GridWrap).with_cval(cval)).unwrap();
        let read: SplineOptions = serde_json::from_str(&text).unwrap();
        assert!(
            text.contains("\"grid-wrap\"") && read.order == 4 && agree(read.cval, cval, 0.0),
            "{text}"
        );
    }
    for mode in MODES {
        assert_eq!(mode.to_string().parse(), Ok(mode));
        assert_eq!(serde_json::to_value(mode).unwrap(), mode.to_string());
    }
    let error = "edge".parse::<Mode>().unwrap_err().to_string();
    assert!(error.contains("grid-wrap, got \"edge\""), "{error}");
}

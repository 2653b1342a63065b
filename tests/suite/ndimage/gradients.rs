use burn_geometry::Queries;
use burn_geometry::ndimage::{self, Affine, FilterOptions, Spline, Zoom};

use super::*;
use crate::support::finite_differences::{check_gradients, flat};

#[test]
fn values_and_spatial_derivatives_by_images_and_coordinates() {
    let mut random = Random::new(30);
    let inputs = [random.numbers(2 * 2 * 3 * 4, -1.0, 1.0), random.numbers(3 * 2 * 4, -1.5, 4.5)];
    for (order, mode) in [(1, Mode::Wrap), (2, Mode::Nearest), (3, Mode::GridConstant)] {
        check_gradients(&inputs, |inputs| {
            let index = Tensor::from_ints([1, 0, 1], &inputs[0].device());
            let spline =
                Spline::new(inputs[0].clone().reshape([2, 2, 3, 4]), &options(order, mode));
            let queries = Queries::new(inputs[1].clone().reshape([3, 2, 4])).with_index(index);
            let sampled = spline.map_coordinates_with_gradient(queries);
            vec![flat(sampled.values), flat(sampled.gradients)]
        });
    }
}

#[test]
fn a_displacement_field_that_images_share() {
    let mut random = Random::new(31);
    let inputs = [random.numbers(2 * 18, -1.0, 1.0), random.numbers(3 * 8, -0.9, 0.9)];
    check_gradients(&inputs, |inputs| {
        let (images, field) = (
            inputs[0].clone().reshape([2, 1, 3, 2, 3]),
            inputs[1].clone().reshape([1, 3, 2, 2, 2]),
        );
        let sampled = Spline::new(images, &options(3, Mode::Reflect)).warp_with_gradient(field);
        vec![flat(sampled.gradients)]
    });
}

/// The output is large enough for partial sums to be added in two rounds.
#[test]
fn matrices_diagonals_and_offsets() {
    let mut random = Random::new(32);
    let inputs = [
        random.numbers(2 * 12, -1.0, 1.0),
        random.numbers(4, -0.1, 0.1),
        random.numbers(4, -1.0, 1.0),
    ];
    check_gradients(&inputs, |inputs| {
        let spline =
            Spline::new(inputs[0].clone().reshape([2, 1, 3, 4]), &options(3, Mode::GridWrap));
        let (linear, offsets) = (inputs[1].clone(), inputs[2].clone().reshape([2, 2]));
        let shared = Affine::matrix(linear.clone().reshape([1, 2, 2])).with_offset(offsets.clone());
        let own = Affine::diagonal(linear.reshape([2, 2])).with_offset(offsets.narrow(0, 0, 1));
        [shared, own]
            .map(|affine| flat(spline.affine_transform(affine.with_output_shape([35, 31]))))
            .into()
    });
}

/// `<A x, y> = <x, A' y>`, on axes long enough for several runs of the prefilter.
#[test]
fn the_backward_pass_is_the_adjoint() {
    let mut random = Random::new(33);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for (index, mode) in MODES.into_iter().enumerate() {
        let order = 2 + index as u8 % 4;
        let (options, images) = (
            options(order, mode).with_cval(0.0),
            random.tensor([1, 2, 35, 41], -1.0, 1.0).require_grad(),
        );
        let filter = FilterOptions::default().with_order(order).with_mode(mode);
        let result = match index % 3 {
            0 => ndimage::zoom_shift(images.clone(), Zoom::to([50, 20]), [3.5, -2.25], &options),
            1 => ndimage::rotate(images.clone(), 20.0, &options),
            _ => ndimage::zoom(
                ndimage::spline_filter(images.clone(), &filter),
                1.3,
                &options.with_prefilter(false),
            ),
        };
        let weights = random.tensor(result.dims(), -1.0, 1.0);
        let forward = dot(&read(&result), &read(&weights));
        let backward = dot(&read(&images), &gradient((result * weights).sum(), &images));
        assert_close(&[backward], &[forward], 2e-4);
    }
}

#[test]
fn what_a_nan_fill_reaches_sends_back_no_gradient() {
    for mode in [Mode::Constant, Mode::GridConstant] {
        let (signal, at) =
            (line(&[1.0, 3.0, 7.0]).require_grad(), line(&[0.5, -0.5, 2.5, NAN]).require_grad());
        let values =
            ndimage::map_coordinates(signal.clone(), at.clone(), &options(1, mode).with_cval(NAN));
        let gradients = values.square().sum().backward();
        assert_values(&signal.grad(&gradients).unwrap(), &[2.0, 2.0, 0.0], 0.0);
        assert_values(&at.grad(&gradients).unwrap(), &[8.0, 0.0, 0.0, 0.0], 0.0);
    }
}

#[test]
fn a_prefilter_that_a_nan_fill_spoils_sends_back_no_gradient() {
    let signal = line(&[1.0, 3.0, 7.0]).require_grad();
    let moved = ndimage::shift(signal.clone(), 0.5, &options(3, Mode::GridConstant).with_cval(NAN));
    assert_eq!(gradient(moved.square().sum(), &signal), [0.0; 3]);
}

//! Batches, layouts, empty and huge tensors, and misuse.

use burn::tensor::DType;
use burn_geometry::Queries;
use burn_geometry::ndimage::{self, Affine, Rotation, Spline, Zoom};

use super::*;

#[test]
fn rows_share_images_or_coordinates() {
    let mut random = Random::new(10);
    let (images, coordinates) =
        (random.tensor([3, 2, 4, 5], -1.0, 1.0), random.tensor([3, 2, 7], -1.0, 5.0));
    let options = options(3, Mode::Mirror);
    let one = |images: &Tensor<4>, row: usize| images.clone().narrow(0, row, 1);
    let expected = |pairs: [(usize, usize); 3]| -> Vec<f64> {
        let planes = pairs.into_iter().flat_map(|pair| [(pair, 0), (pair, 1)]);
        let sample = |((which, row), channel)| {
            let at = points(&coordinates.clone().narrow(0, row, 1));
            image(&one(&images, which).narrow(1, channel, 1)).sample(&at, &options)
        };
        planes.flat_map(sample).collect()
    };
    let sample = |images, at: Queries<3>| read(&ndimage::map_coordinates(images, at, &options));
    let (all, first) = (Queries::new(coordinates.clone()), coordinates.clone().narrow(0, 0, 1));
    assert_close(&sample(images.clone(), all.clone()), &expected([(0, 0), (1, 1), (2, 2)]), 1e-5);
    assert_close(&sample(one(&images, 1), all.clone()), &expected([(1, 0), (1, 1), (1, 2)]), 1e-5);
    assert_close(&sample(images.clone(), first.into()), &expected([(0, 0), (1, 0), (2, 0)]), 1e-5);

    let mut indexed = expected([(2, 0), (0, 1), (2, 2)]);
    indexed[14..28].fill(NAN);
    assert_close(&sample(images.clone(), all.with_index(ints(&[2, 3, 2]))), &indexed, 1e-5);
}

/// Rows of 3 and 5 are padded on CUDA.
#[test]
fn every_layout_reads_alike() {
    let mut random = Random::new(11);
    let (images, field) =
        (random.tensor([2, 1, 3, 5], -1.0, 1.0), random.tensor([2, 2, 5, 3], -1.0, 1.0));
    let layouts: [fn(Tensor<4>) -> Tensor<4>; 4] = [
        |tensor| floats(&read(&tensor), [tensor.shape().num_elements()]).reshape(tensor.dims()),
        |tensor| tensor,
        |tensor| floats(&read(&tensor.clone().transpose()), tensor.transpose().dims()).transpose(),
        |tensor| {
            Tensor::cat(vec![tensor.clone() * 9.0, tensor.clone()], 3).narrow(
                3,
                tensor.dims()[3],
                tensor.dims()[3],
            )
        },
    ];
    let results = layouts.map(|layout| {
        let [images, field] =
            [&images, &field].map(|tensor| layout(tensor.clone()).detach().require_grad());
        let warped = ndimage::warp(images.clone(), field.clone(), &options(3, Mode::Mirror));
        let linear = ndimage::warp(images.clone(), field.clone(), &options(1, Mode::Constant));
        let filtered = ndimage::spline_filter1d(images.clone(), 0, &Default::default());
        let gradients =
            (warped.clone().sum() + linear.clone().sum() + filtered.clone().sum()).backward();
        let [by_images, by_field] = [images, field].map(|tensor| tensor.grad(&gradients).unwrap());
        [warped, linear, filtered, by_images, by_field].iter().flat_map(read).collect::<Vec<_>>()
    });
    results[1..].iter().for_each(|result| assert_close(result, &results[0], 1e-5));
}

#[test]
fn a_bad_plane_spoils_no_other() {
    let mut values = Random::new(12).numbers(3 * 40, -1.0, 1.0);
    let zoom = |values: &[f64]| {
        read(&ndimage::zoom(floats(values, [3, 1, 40]), 2.0, &options(3, Mode::Mirror)))
    };
    let clean = zoom(&values);
    (values[40], values[79]) = (NAN, INF);
    let spoiled = zoom(&values);
    assert!(spoiled[80].is_nan());
    assert_eq!((&spoiled[..80], &spoiled[160..]), (&clean[..80], &clean[160..]));
}

#[test]
fn empty_tensors_give_empty_results_and_zero_gradients() {
    let options = options(3, Mode::Nearest);
    let images = floats(&[1.0; 6], [1, 1, 2, 3]).require_grad();
    let none = ndimage::map_coordinates(images.clone(), floats(&[], [1, 2, 0]), &options);
    assert_eq!(none.dims(), [1, 1, 0]);
    assert_eq!(gradient(none.sum(), &images), [0.0; 6]);
    assert_eq!(ndimage::zoom(images, [0.0, 2.0], &options).dims(), [1, 1, 0, 6]);
    for dims in [[0, 1, 2, 3], [2, 0, 2, 3], [1, 1, 0, 3]] {
        let empty = floats(&[], dims);
        assert_eq!(ndimage::shift(empty.clone(), [0.5], &options).dims(), dims);
        assert_eq!(ndimage::spline_filter(empty, &Default::default()).dims(), dims);
    }
}

#[test]
fn misuse() {
    let (images, options) = (floats(&[0.0; 12], [2, 1, 2, 3]), SplineOptions::default());
    let spline = Spline::new(images.clone(), &options);
    assert_panics("ndimage::zoom: `order` must be 0 to 5, got 6", || {
        ndimage::zoom(images.clone(), 2.0, &options.clone().with_order(6))
    });
    assert_panics("`input` must have 1 to 5 spatial axes after two others, got [2, 3]", || {
        ndimage::shift(floats(&[0.0; 6], [2, 3]), 1.0, &options)
    });
    assert_panics("`coordinates` must have shape [B, 2, *out], got [2, 4, 2]", || {
        spline.map_coordinates(floats(&[0.0; 16], [2, 4, 2]))
    });
    assert_panics("`coordinates` must have an index, or a row for each of 2 maps, got 3", || {
        spline.map_coordinates(floats(&[0.0; 6], [3, 2, 1]))
    });
    assert_panics("`input` must have a sample on every spatial axis", || {
        ndimage::map_coordinates(floats(&[], [1, 1, 0]), line(&[0.0]), &options)
    });
    assert_panics("`matrix` must have shape [2, 2, 2], or one row for all, got [1, 4, 4]", || {
        spline.affine_transform(floats(&[0.0; 16], [1, 4, 4]))
    });
    assert_panics("`offset` must have shape [2, 2], or one row for all, got [3, 2]", || {
        spline.affine_transform(
            Affine::diagonal(floats(&[1.0; 2], [1, 2])).with_offset(floats(&[0.0; 6], [3, 2])),
        )
    });
    assert_panics("`offset` must not be given beside a matrix that holds it", || {
        spline.affine_transform(
            Affine::matrix(floats(&[0.0; 9], [1, 3, 3])).with_offset(floats(&[0.0; 2], [1, 2])),
        )
    });
    assert_panics("`zoom` must give at most 16777216 samples on an axis", || spline.zoom(1e9));
    assert_panics("`the result` must have at most 2^40 elements", || {
        spline.zoom(Zoom::to([1 << 24; 2]))
    });
    assert_panics("`zoom` must not be negative", || spline.zoom(-1.0));
    assert_panics("`shift` must be finite", || spline.shift([0.0, NAN]));
    assert_panics("`shift` must have a number for each of 2 axes, or one for all", || {
        spline.shift([0.0; 3])
    });
    assert_panics("`axes` must differ, got [1, -1]", || {
        spline.rotate(Rotation::degrees(5.0).with_axes([1, -1]))
    });
    assert_panics("`axis` must be among the 2 spatial axes, got 2", || {
        ndimage::spline_filter1d(images.clone(), 2, &Default::default())
    });
}

/// It writes, prefilters and reads more elements than a signed or an unsigned 32-bit index reaches.
#[test]
#[ignore = "needs 40 GB on CUDA or the CPU"]
fn tensors_past_two_to_the_31_elements() {
    let corners = floats(&[0.0, 1.0, 2.0, 3.0], [1, 1, 2, 2]).inner();
    let linear = options(1, Mode::Constant);
    for (side, order, dtype) in [(47_001, 3, DType::F32), (66_001, 1, DType::F16)] {
        let huge = ndimage::zoom(corners.clone().cast(dtype), Zoom::to([side; 2]), &linear);
        let last = side as f64 - 1.0;
        let at =
            floats(&[0.0, last / 2.0, last, last, 0.0, last / 4.0, last / 2.0, last], [1, 2, 4]);
        let values = ndimage::map_coordinates(huge, at.inner(), &options(order, Mode::Constant));
        assert_values(&values, &[0.0, 1.25, 2.5, 3.0], 1e-5);
        device().memory_cleanup();
    }
}

/// Neither tensor has that many elements: the gaps in one reach so far, and the other's scratch.
#[test]
#[ignore = "needs 40 GB on CUDA or the CPU"]
fn strides_and_scratch_past_two_to_the_32_elements() {
    let corners = floats(&[0.0, 1.0, 2.0, 3.0], [1, 1, 2, 2]).inner();
    let linear = options(1, Mode::Constant);
    let huge = ndimage::zoom(corners.clone().cast(DType::F16), Zoom::to([66_049, 66_048]), &linear);
    let at = floats(&[0.0, 33_024.0, 66_048.0, 0.0, 0.0, 0.0], [1, 2, 3]).inner();
    let strip = ndimage::map_coordinates(huge.narrow(3, 0, 4), at, &linear);
    assert_values(&strip, &[0.0, 1.0, 2.0], 0.0);
    device().memory_cleanup();

    let side = 40_000;
    let image = Tensor::<4>::zeros([1, 1, side, side], &device()).require_grad();
    let at = floats(&[side as f64 - 1.25; 2], [1, 2, 1]);
    let value = burn_geometry::with_deterministic_gradients(|| {
        ndimage::map_coordinates(image.clone(), at, &linear)
    });
    let by_image = image.grad(&value.sum().backward()).unwrap();
    let corner = by_image.narrow(2, side - 2, 2).narrow(3, side - 2, 2);
    assert_values(&corner, &[0.0625, 0.1875, 0.1875, 0.5625], 0.0);
}

#[test]
fn an_index_picks_the_image_of_each_affine_map() {
    let images = floats(&[1.0, 2.0, 3.0, 10.0, 20.0, 30.0], [2, 1, 3]).require_grad();
    let offsets = floats(&[0.5, 0.0, 1.0], [3, 1]).require_grad();
    let crops = Affine::diagonal(floats(&[1.0], [1, 1]))
        .with_offset(offsets.clone())
        .with_output_shape([2]);
    let cropped = ndimage::affine_transform(
        images.clone(),
        crops.with_index(ints(&[1, -1, 0])),
        &options(1, Mode::Constant),
    );
    assert_values(&cropped, &[15.0, 25.0, NAN, NAN, 2.0, 3.0], 0.0);
    let gradients = cropped.sum().backward();
    assert_values(&offsets.grad(&gradients).unwrap(), &[20.0, 0.0, 2.0], 0.0);
    assert_values(&images.grad(&gradients).unwrap(), &[0.0, 1.0, 1.0, 0.5, 1.0, 0.5], 0.0);
}

#[test]
fn an_image_that_does_not_move_is_copied() {
    let signal = [1.0, 2.0, NAN, INF, 5.0];
    assert_values(&ndimage::zoom(line(&signal), 1.0, &Default::default()), &signal, 0.0);
}

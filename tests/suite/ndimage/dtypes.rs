use burn::tensor::{DType, IntDType};
use burn_geometry::ndimage::{self, Spline};

use super::*;

fn integers(values: &[i64], dtype: DType) -> Tensor<3, Int> {
    Tensor::from_data(TensorData::new(values.to_vec(), [1, 1, values.len()]), (&device(), dtype))
}

fn read_integers(tensor: Tensor<3, Int>) -> Vec<i64> {
    tensor.into_data().iter().collect()
}

#[test]
fn labels_keep_every_value() {
    let nearest = options(0, Mode::Constant).with_cval(-4.5);
    for (dtype, high) in [(DType::I32, i64::from(i32::MAX)), (DType::I64, i64::MAX)] {
        if has_dtype(dtype, "labels") {
            let labels = integers(&[high, -high - 1, high - 2], dtype);
            let picked =
                ndimage::map_coordinates(labels, line(&[1.6, 0.4, 1.0, 9.0, NAN]), &nearest);
            assert_eq!(picked.dtype(), dtype);
            assert_eq!(read_integers(picked), [high - 2, high, -high - 1, -5, 0]);
        }
    }
}

#[test]
fn integer_results_round_away_from_zero_and_saturate() {
    let below_half = f64::from(0.5f32.next_down());
    let values = [0.5, -0.5, 2.5, -2.5, below_half, 3e9, -3e9, 1e30, INF, -INF, NAN];
    let spline = Spline::new(line(&values), &options(0, Mode::Constant));
    let ranges = [
        (IntDType::U8, 0, 255),
        (IntDType::I16, -32_768, 32_767),
        (IntDType::I32, i32::MIN.into(), i32::MAX.into()),
        (IntDType::U32, 0, u32::MAX.into()),
        (IntDType::I64, i64::MIN, i64::MAX),
    ];
    for (dtype, low, high) in ranges {
        if has_dtype(dtype.into(), "integer results") {
            let exact = [1, -1, 3, -3, 0, 3_000_000_000, -3_000_000_000, high, high, low, 0];
            let rounded = spline.clone().with_int_output(dtype).shift([0.0]);
            assert_eq!(
                read_integers(rounded),
                exact.map(|value| value.clamp(low, high)),
                "{dtype:?}"
            );
        }
    }
}

#[test]
fn wide_integers_are_interpolated_in_double_precision() {
    if has_dtype(DType::F64, "wide integers") {
        let signal = integers(&[1_000_000_001, 1_000_000_005], DType::I32);
        let zoomed = ndimage::zoom(signal, 2.5, &options(1, Mode::Constant));
        assert_eq!(read_integers(zoomed), [1, 2, 3, 4, 5].map(|step| 1_000_000_000 + step));
    }
}

#[test]
fn results_and_gradients_have_the_images_dtype() {
    let mut random = Random::new(20);
    let (values, coordinates) = (random.numbers(20, -1.0, 1.0), random.tensor([1, 2, 9], 0.0, 3.0));
    let options = options(3, Mode::Reflect);
    for (dtype, tolerance) in [(DType::F16, 2e-3), (DType::BF16, 2e-2), (DType::F64, 1e-11)] {
        if has_dtype(dtype, "images") {
            let images = floats_as(&values, [1, 1, 4, 5], dtype).require_grad();
            let sampled = ndimage::map_coordinates(images.clone(), coordinates.clone(), &options);
            assert_values(
                &sampled,
                &image(&images).sample(&points(&coordinates), &options),
                tolerance,
            );
            let by_images =
                images.grad(&sampled.clone().cast(DType::F32).sum().backward()).unwrap();
            assert_eq!((sampled.dtype(), by_images.dtype()), (dtype, dtype));
            assert_close(&[read(&by_images).iter().sum()], &[9.0], 9.0 * tolerance);
        }
    }
}

#[test]
fn double_positions_make_the_prefilter_double() {
    if has_dtype(DType::F64, "double positions") {
        // The f32 nearest to each exact value is a sample, which an f32 prefilter would miss.
        let signal = Random::new(21).tensor([1, 1, 30], 1.0, 2.0);
        let nodes: Vec<f64> = (0..30).map(f64::from).collect();
        let at = floats_as(&nodes, [1, 1, 30], DType::F64);
        assert_eq!(
            bits(&ndimage::map_coordinates(signal.clone(), at, &options(5, Mode::Mirror))),
            bits(&signal)
        );
    }
}

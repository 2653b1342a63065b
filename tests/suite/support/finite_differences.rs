//! Checks backward passes against central differences.

use burn::prelude::*;
use burn::tensor::DType;

use super::{Random, assert_close, floats_as, has_dtype, largest, read};

/// An input, flat.
pub type Values = Vec<f64>;

pub fn flat<const D: usize>(tensor: Tensor<D>) -> Tensor<1> {
    tensor.flatten(0, D - 1)
}

/// Checks the gradient, by every element of every input, of a random weighting of the outputs.
///
/// Differences are taken in f64 on the CPU, where they are good to many digits, and compared with
/// the device's gradients in f32 and f64. Padding gets a NaN weight, which must reach nothing.
#[track_caller]
pub fn check_gradients(inputs: &[Values], function: impl Fn(&[Tensor<1>]) -> Vec<Tensor<1>>) {
    const STEP: f64 = 1e-6;
    let on_cpu = |inputs: &[Values]| -> Vec<Values> {
        let tensor =
            |values: &Values| Tensor::from_data(values.as_slice(), (&Device::flex(), DType::F64));
        function(&inputs.iter().map(tensor).collect::<Vec<_>>()).iter().map(read).collect()
    };
    let mut random = Random::new(1);
    let mut weigh =
        |value: &f64| if value.is_finite() { random.number(-1.0, 1.0) } else { f64::NAN };
    let weights: Vec<Values> =
        on_cpu(inputs).iter().map(|output| output.iter().map(&mut weigh).collect()).collect();
    let loss = |input: usize, element: usize, shift: f64| -> f64 {
        let mut shifted = inputs.to_vec();
        shifted[input][element] += shift;
        let terms = on_cpu(&shifted).concat().into_iter().zip(weights.concat());
        terms.filter(|(_, weight)| !weight.is_nan()).map(|(value, weight)| value * weight).sum()
    };
    let expected: Vec<Values> = (0..inputs.len())
        .map(|input| {
            let slope =
                |element| (loss(input, element, STEP) - loss(input, element, -STEP)) / (2.0 * STEP);
            (0..inputs[input].len()).map(slope).collect()
        })
        .collect();

    for (dtype, tolerance) in [(DType::F32, 2e-4), (DType::F64, 1e-6)] {
        if !has_dtype(dtype, "finite differences") {
            continue;
        }
        let upload = |values: &Values| floats_as(values, [values.len()], dtype);
        let tensors: Vec<_> = inputs.iter().map(|values| upload(values).require_grad()).collect();
        let terms = function(&tensors)
            .into_iter()
            .zip(&weights)
            .map(|(output, weights)| (output * upload(weights)).sum());
        let gradients =
            terms.reduce(|sum, term| sum + term).expect("there is an output").backward();
        for (index, (tensor, expected)) in tensors.iter().zip(&expected).enumerate() {
            assert!(largest(expected) > 1e-3, "input {index} has no effect, so it checks nothing");
            let actual = tensor.grad(&gradients).expect("every input has a gradient");
            assert_close(&read(&actual), expected, tolerance * largest(expected).max(1.0));
        }
    }
}

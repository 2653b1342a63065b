//! What the tests share.

pub mod finite_differences;
pub mod reference;
pub mod solid;
pub mod spline;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use burn::prelude::*;
use burn::tensor::DType;
use burn::tensor::kind::Basic;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

pub const NAN: f64 = f64::NAN;
pub const INF: f64 = f64::INFINITY;

/// `flex` unless `BURN_DEVICE` says otherwise.
pub fn device_name() -> String {
    std::env::var("BURN_DEVICE").unwrap_or_else(|_| "flex".into())
}

pub fn is_on_cpu() -> bool {
    matches!(device_name().as_str(), "flex" | "ndarray")
}

/// The suite's device, with autodiff on. A missing GPU fails the test.
pub fn device() -> Device {
    let device = match std::env::var_os("BURN_DEVICE") {
        Some(_) => Device::default(),
        None => Device::flex(),
    };
    device.autodiff()
}

#[allow(deprecated)]
pub fn another_device() -> Device {
    if device_name() == "flex" { Device::ndarray() } else { Device::flex() }
}

/// Reports a check as skipped, past the harness's capture of output.
#[allow(clippy::explicit_write, reason = "the harness captures `eprintln!`")]
pub fn skip(reason: &str) {
    writeln!(std::io::stderr(), "SKIPPED: {reason}").unwrap();
}

/// Whether the device has `dtype`. If not, says so.
pub fn has_dtype(dtype: DType, what: &str) -> bool {
    let supported = device().supports_dtype(dtype);
    if !supported {
        skip(&format!("{what}: {} has no {dtype:?}", device_name()));
    }
    supported
}

pub fn floats_as<const D: usize>(values: &[f64], shape: [usize; D], dtype: DType) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values.to_vec(), shape), (&device(), dtype))
}

pub fn floats<const D: usize>(values: &[f64], shape: [usize; D]) -> Tensor<D> {
    floats_as(values, shape, DType::F32)
}

/// One row of planar points.
pub fn row(points: &[[f64; 2]]) -> Tensor<3> {
    floats(points.as_flattened(), [1, points.len(), 2])
}

pub fn ints(values: &[i64]) -> Tensor<1, Int> {
    Tensor::from_data(TensorData::new(values.to_vec(), [values.len()]), &device())
}

pub fn bools(values: &[bool]) -> Tensor<1, Bool> {
    Tensor::from_data(TensorData::new(values.to_vec(), [values.len()]), &device())
}

pub fn read<const D: usize, K: Basic>(tensor: &Tensor<D, K>) -> Vec<f64> {
    if tensor.shape().num_elements() == 0 {
        return Vec::new();
    }
    tensor.to_data().iter::<f64>().collect()
}

pub fn bits<const D: usize, K: Basic>(tensor: &Tensor<D, K>) -> Vec<u64> {
    read(tensor).into_iter().map(f64::to_bits).collect()
}

/// The gradient of `loss` by `input`.
pub fn gradient<const D: usize>(loss: Tensor<1>, input: &Tensor<D>) -> Vec<f64> {
    read(&input.grad(&loss.backward()).expect("the input has a gradient"))
}

/// Whether two numbers are within `tolerance`, or the same infinity, or both NaN.
pub fn agree(actual: f64, expected: f64, tolerance: f64) -> bool {
    actual == expected
        || (actual - expected).abs() <= tolerance
        || actual.is_nan() && expected.is_nan()
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len(), "lengths differ");
    for (index, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
        assert!(
            agree(actual, expected, tolerance),
            "element {index} is {actual}, not {expected} ± {tolerance}"
        );
    }
}

#[track_caller]
pub fn assert_values<const D: usize, K: Basic>(
    tensor: &Tensor<D, K>,
    expected: &[f64],
    tolerance: f64,
) {
    assert_close(&read(tensor), expected, tolerance);
}

#[track_caller]
pub fn assert_panics<T>(message: &str, call: impl FnOnce() -> T) {
    let Err(panic) = catch_unwind(AssertUnwindSafe(call)) else {
        panic!("expected a panic with `{message}`");
    };
    let text = panic_message(&*panic);
    assert!(text.contains(message), "expected `{message}` in {text:?}");
}

pub fn panic_message(panic: &(dyn std::any::Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default()
}

pub fn largest(values: &[f64]) -> f64 {
    values
        .iter()
        .filter(|value| value.is_finite())
        .fold(0.0, |largest, value| value.abs().max(largest))
}

/// Seeded numbers that are exact in f32.
pub struct Random(StdRng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    pub fn number(&mut self, low: f64, high: f64) -> f64 {
        f64::from(self.0.random_range(low..high) as f32)
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    pub fn numbers(&mut self, len: usize, low: f64, high: f64) -> Vec<f64> {
        (0..len).map(|_| self.number(low, high)).collect()
    }

    pub fn points(&mut self, len: usize, low: f64, high: f64) -> Vec<[f64; 2]> {
        (0..len).map(|_| [self.number(low, high), self.number(low, high)]).collect()
    }

    pub fn tensor<const D: usize>(&mut self, shape: [usize; D], low: f64, high: f64) -> Tensor<D> {
        floats(&self.numbers(shape.iter().product(), low, high), shape)
    }

    /// A simple polygon around `centre`, anticlockwise, between `radius / 2` and `radius` from it.
    pub fn star(&mut self, len: usize, centre: [f64; 2], radius: f64) -> Vec<[f64; 2]> {
        let vertex = |index| {
            let angle = (index as f64 + self.number(0.1, 0.9)) / len as f64 * std::f64::consts::TAU;
            let reach = self.number(0.5, 1.0) * radius;
            [centre[0] + reach * angle.cos(), centre[1] + reach * angle.sin()]
                .map(|x| f64::from(x as f32))
        };
        (0..len).map(vertex).collect()
    }
}

/// Whether this process runs the named test and no other. If not, runs it in one that does. While
/// CUDA records a graph, any other thread's allocation fails and spoils the recording.
pub fn is_alone(test: &str) -> bool {
    is_alone_with(test, &[])
}

/// The same, in a process that has these variables.
pub fn is_alone_with(test: &str, variables: &[(&str, &str)]) -> bool {
    const MARK: &str = "BURN_GEOMETRY_TEST_ALONE";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.envs(variables.iter().copied());
    let output = command.args([test, "--exact"]).env(MARK, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}{}", String::from_utf8_lossy(&output.stderr));
    false
}

/// Captures a step on some state, and checks that replays take it where running the step does.
pub fn assert_replays<S>(
    start: impl Fn() -> S,
    step: impl Fn(S) -> S,
    look: impl Fn(&S) -> Vec<u64>,
) {
    let (state, device) = (std::cell::RefCell::new(Some(step(start()))), device().inner());
    let mut graph = burn::tensor::capture(&device, || {
        state.replace(Some(step(state.take().unwrap())));
        device.flush().unwrap();
    });
    let captured = look(state.borrow().as_ref().unwrap());
    for _ in 0..3 {
        // SAFETY: `state` and `step` hold every tensor that the step uses, on this thread alone.
        unsafe { graph.replay() };
    }
    let replayed = look(state.borrow().as_ref().unwrap());
    assert!(replayed != captured, "the replays changed nothing");
    // Backends differ in how many steps capturing takes.
    let mut eager = (0..3).fold(start(), |state, _| step(state));
    for _ in 0..6 {
        eager = step(eager);
        if look(&eager) == replayed {
            return;
        }
    }
    panic!("no number of steps gives what the replays did");
}

//! One stored case.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::DType;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use serde_json::Value;

use crate::support::{agree, device, floats_as};

#[derive(Clone)]
pub struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
    pub dtype: DType,
}

impl Array {
    /// The shape, with axes of size 1 in front up to rank `D`.
    pub fn dims<const D: usize>(&self) -> [usize; D] {
        let mut dims = [1; D];
        dims[D - self.shape.len()..].copy_from_slice(&self.shape);
        dims
    }

    pub fn floats<const D: usize>(&self) -> Tensor<D> {
        floats_as(&self.values, self.dims(), DType::F32)
    }

    pub fn ints<const D: usize>(&self) -> Tensor<D, Int> {
        let values: Vec<i32> = self.values.iter().map(|&value| value as i32).collect();
        Tensor::from_data(TensorData::new(values, self.dims::<D>()), &device())
    }
}

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub op: String,
    #[serde(default)]
    pub params: Value,
    inputs: HashMap<String, String>,
    expected: HashMap<String, String>,
    #[serde(skip)]
    arrays: Arc<HashMap<String, Array>>,
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Case {
    pub fn load_all(json: &Path) -> Vec<Self> {
        let bytes = std::fs::read(json.with_extension("safetensors")).unwrap();
        let stored = SafeTensors::deserialize(&bytes).unwrap().tensors().into_iter();
        let arrays = stored.map(|(key, view)| {
            let dtype = match view.dtype() {
                Dtype::F64 => DType::F64,
                Dtype::F32 => DType::F32,
                Dtype::I32 => DType::I32,
                Dtype::U8 => DType::U8,
                other => panic!("tensor {key} is {other:?}"),
            };
            let value = |bytes: &[u8]| match dtype {
                DType::F64 => f64::from_le_bytes(bytes.try_into().unwrap()),
                DType::F32 => f32::from_le_bytes(bytes.try_into().unwrap()).into(),
                DType::I32 => i32::from_le_bytes(bytes.try_into().unwrap()).into(),
                _ => bytes[0].into(),
            };
            let values = view.data().chunks(dtype.size()).map(value).collect();
            (key, Array { shape: view.shape().to_vec(), values, dtype })
        });
        let arrays: Arc<HashMap<_, _>> = Arc::new(arrays.collect());
        let mut cases: Vec<Self> = serde_json::from_slice(&std::fs::read(json).unwrap()).unwrap();
        for case in &mut cases {
            case.arrays = arrays.clone();
            case.folder = json.parent().unwrap().into();
        }
        cases
    }

    pub fn optional_input(&self, name: &str) -> Option<&Array> {
        self.inputs.get(name).map(|key| &self.arrays[key])
    }

    pub fn input(&self, name: &str) -> &Array {
        &self.arrays[&self.inputs[name]]
    }

    pub fn expected(&self, name: &str) -> &Array {
        &self.arrays[&self.expected[name]]
    }

    pub fn expects(&self, name: &str) -> bool {
        self.expected.contains_key(name)
    }

    pub fn number(&self, name: &str) -> f64 {
        as_number(&self.params[name])
    }

    pub fn numbers(&self, name: &str) -> Vec<f64> {
        self.params[name].as_array().unwrap().iter().map(as_number).collect()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.params[name].as_bool().unwrap()
    }

    pub fn text(&self, name: &str) -> &str {
        self.params[name].as_str().unwrap()
    }

    /// Whether element `index` of a result of `len` elements has no single right value.
    pub fn near_tie(&self, index: usize, len: usize) -> bool {
        self.expected.get("near_tie").is_some_and(|key| {
            let mask = &self.arrays[key].values;
            mask[index / (len / mask.len())] != 0.0
        })
    }

    /// Compares each element for which `tolerance` gives one.
    pub fn compare(
        &self,
        name: &str,
        actual: &[f64],
        expected: &[f64],
        tolerance: impl Fn(usize) -> Option<f64>,
    ) {
        assert_eq!(actual.len(), expected.len(), "{}: the size of {name}", self.name);
        for (index, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
            if let Some(tolerance) = tolerance(index) {
                assert!(
                    agree(actual, expected, tolerance),
                    "{}: {name}[{index}] is {actual}, not {expected} ± {tolerance}",
                    self.name
                );
            }
        }
    }

    pub fn check(&self, name: &str, actual: &[f64], tolerance: f64) {
        self.compare(name, actual, &self.expected(name).values, |_| Some(tolerance));
    }

    pub fn check_untied(&self, name: &str, actual: &[f64], tolerance: f64) {
        let untied = |index| (!self.near_tie(index, actual.len())).then_some(tolerance);
        self.compare(name, actual, &self.expected(name).values, untied);
    }

    /// Says that the case is held to our own value, which differs on purpose.
    pub fn differs(&self, how: &str) {
        println!("differs on purpose: {}: {how}", self.name);
    }
}

/// Non-finite numbers are stored as text.
fn as_number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
}

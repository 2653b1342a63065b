//! The tensors that go between the benchmark's two sides.

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;

use burn::prelude::*;
use burn::tensor::DType;
use burn::tensor::kind::Basic;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

const DTYPES: [(Dtype, DType); 5] = [
    (Dtype::F32, DType::F32),
    (Dtype::F64, DType::F64),
    (Dtype::I32, DType::I32),
    (Dtype::I64, DType::I64),
    (Dtype::U8, DType::U8),
];

pub struct Inputs {
    arrays: HashMap<String, TensorData>,
    pub device: Device,
    /// Whether tensors keep the rows that the device gives them.
    pub padded: bool,
}

impl Inputs {
    pub fn read(path: &Path, device: &Device) -> Result<Self, Box<dyn Error>> {
        let bytes = std::fs::read(path)?;
        let mut arrays = HashMap::new();
        for (name, view) in SafeTensors::deserialize(&bytes)?.tensors() {
            let (_, dtype) = DTYPES
                .into_iter()
                .find(|(stored, _)| *stored == view.dtype())
                .ok_or("unknown dtype")?;
            arrays.insert(
                name,
                TensorData::from_bytes_vec(view.data().to_vec(), view.shape().to_vec(), dtype),
            );
        }
        Ok(Self { arrays, device: device.clone(), padded: false })
    }

    /// The tensor, dense like the peers'. Uploaded in its own shape, CUDA would pad its rows.
    pub fn tensor<const D: usize, K: Basic>(&self, name: &str) -> Tensor<D, K> {
        let (bytes, shape, dtype) = self.arrays[name].clone().into_parts();
        if self.padded {
            return Tensor::from_data(self.arrays[name].clone(), (&self.device, dtype));
        }
        let flat = TensorData::from_bytes(bytes, [shape.num_elements()], dtype);
        Tensor::<1, K>::from_data(flat, (&self.device, dtype)).reshape(shape)
    }

    pub fn numbers(&self, name: &str) -> Vec<f64> {
        self.arrays[name].iter().collect()
    }

    pub fn bytes(&self) -> usize {
        self.arrays.values().map(|array| array.as_bytes().len()).sum()
    }
}

/// A named result of any rank and kind, still on its device.
pub struct Output {
    name: &'static str,
    pub bytes: usize,
    read: Box<dyn FnOnce() -> TensorData>,
}

pub fn output<const D: usize, K: Basic + 'static>(
    name: &'static str,
    tensor: Tensor<D, K>,
) -> Output {
    let bytes = tensor.shape().num_elements() * tensor.dtype().size();
    Output { name, bytes, read: Box::new(|| tensor.into_data()) }
}

/// Writes our results, and those of each other way under `NAME/`.
pub fn write<'a>(
    path: &Path,
    ours: Vec<Output>,
    others: impl Iterator<Item = (&'a str, Vec<Output>)>,
) -> Result<(), Box<dyn Error>> {
    let read = |prefix: String| {
        move |output: Output| (format!("{prefix}{}", output.name), (output.read)())
    };
    let mut arrays: Vec<_> = ours.into_iter().map(read(String::new())).collect();

    arrays.extend(
        others.flat_map(|(name, results)| results.into_iter().map(read(format!("{name}/")))),
    );
    let mut views = Vec::new();
    for (name, array) in &arrays {
        let (dtype, _) =
            DTYPES.into_iter().find(|(_, dtype)| *dtype == array.dtype()).ok_or("unknown dtype")?;
        views.push((name, TensorView::new(dtype, array.shape().to_vec(), array.as_bytes())?));
    }
    safetensors::serialize_to_file(views, None, path)?;
    Ok(())
}

/// The training workloads' loss. It is first summed down long rows, since CUDA pads short
/// rows and Burn's `sum`, without autotuning, keeps only four cubes busy.
pub fn weighted_sum<const D: usize>(values: Tensor<D>, weights: &Tensor<D>) -> Tensor<1> {
    let shape = [1 << values.shape().num_elements().trailing_zeros().min(7), -1];
    let partial = (values.reshape(shape) * weights.clone().reshape(shape)).sum_dim(0);
    // Fusion joins the product to its sum only if another op follows.
    (partial + 0.0).sum()
}

//! Named arrays as safetensors, under their type, a version and a checksum.

use std::collections::BTreeMap;

use burn::tensor::kind::Basic;
use burn::tensor::{DType, Device, Tensor, TensorData};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};

use super::{Fault, check_header, ensure};
use crate::backend::size_refusal;

const DTYPES: [(Dtype, DType); 12] = [
    (Dtype::F64, DType::F64),
    (Dtype::F32, DType::F32),
    (Dtype::F16, DType::F16),
    (Dtype::BF16, DType::BF16),
    (Dtype::I64, DType::I64),
    (Dtype::I32, DType::I32),
    (Dtype::I16, DType::I16),
    (Dtype::I8, DType::I8),
    (Dtype::U64, DType::U64),
    (Dtype::U32, DType::U32),
    (Dtype::U16, DType::U16),
    (Dtype::U8, DType::U8),
];

fn stored_dtype(array: &TensorData) -> Dtype {
    let stored = DTYPES.into_iter().find(|(_, dtype)| *dtype == array.dtype());
    // What is left is Flex32, which is stored as F32.
    stored.map_or(Dtype::F32, |(stored, _)| stored)
}

/// Undoes the random order of safetensors' metadata, so that equal contents give equal files.
fn sort_header(file: &mut [u8]) {
    let (len, rest) = file.split_first_chunk_mut().expect("a file begins with its header's length");
    let header = &mut rest[..u64::from_le_bytes(*len) as usize];
    let mut json: serde_json::Value = serde_json::from_slice(header).expect("a header is JSON");
    json.sort_all_objects();
    serde_json::to_writer(header, &json).expect("the order does not change the length");
}

/// The contents of a file.
#[derive(Default)]
pub struct Arrays {
    arrays: BTreeMap<String, TensorData>,
    metadata: BTreeMap<String, String>,
}

impl Arrays {
    fn checksum(&self) -> String {
        let mut hasher = crc32fast::Hasher::new();
        for (key, value) in self.metadata.iter().filter(|(key, _)| *key != "crc32") {
            hasher.update(format!("{key} {value}\n").as_bytes());
        }
        for (name, array) in &self.arrays {
            let (dtype, shape) = (stored_dtype(array), array.shape().to_vec());
            hasher.update(format!("{name} {dtype} {shape:?}\n").as_bytes());
            hasher.update(array.as_bytes());
        }
        hasher.finalize().to_string()
    }

    pub fn put(&mut self, name: &str, array: TensorData) {
        self.arrays.insert(name.into(), array);
    }

    /// Notes a variant of an enum, by its name in serde.
    pub fn put_choice(&mut self, key: &str, choice: impl Serialize) {
        let name = serde_json::to_value(choice).expect("a variant is plain data");
        self.metadata.insert(key.into(), name.as_str().expect("it has no fields").into());
    }

    pub fn into_bytes(mut self, name: &str, version: u32) -> Vec<u8> {
        self.metadata.insert("type".into(), name.into());
        self.metadata.insert("version".into(), version.to_string());
        self.metadata.insert("crc32".into(), self.checksum());
        let views = self.arrays.iter().map(|(name, array)| {
            let view =
                TensorView::new(stored_dtype(array), array.shape().to_vec(), array.as_bytes());
            (name, view.expect("the bytes fill the shape"))
        });
        let file = safetensors::serialize(views, Some(self.metadata.into_iter().collect()));
        let mut file = file.expect("the views are whole");
        sort_header(&mut file);
        file
    }

    /// The contents and the version of a file of the type `name`, up to version `latest`.
    pub fn from_bytes(name: &str, latest: u32, bytes: &[u8]) -> Result<(Self, u32), Fault> {
        let refuse =
            |error| Fault::Contents(format!("this is not a whole safetensors file: {error}"));
        let metadata = SafeTensors::read_metadata(bytes).map_err(refuse)?.1.metadata().clone();
        let mut file =
            Self { metadata: metadata.into_iter().flatten().collect(), ..Default::default() };
        let version = check_header(name, latest, file.text("type")?, file.text("version")?)?;
        for (name, view) in SafeTensors::deserialize(bytes).map_err(refuse)?.iter() {
            let (stored, shape) = (view.dtype(), view.shape());
            let dtype = DTYPES.into_iter().find(|(known, _)| *known == stored);
            let unknown = || Fault::Contents(format!("`{name}` has the dtype {stored}"));
            // An array without elements could otherwise claim any shape.
            let extent =
                shape.iter().fold(1u64, |count, &size| count.saturating_mul(size.max(1) as u64));
            let is_indexed = extent <= 1 << 40 && shape.iter().all(|&size| size < 1 << 31);
            ensure!(
                is_indexed,
                "`{name}` has the shape {shape:?}, which is beyond the size limits"
            );
            let dtype = dtype.ok_or_else(unknown)?.1;
            file.put(name, TensorData::from_bytes_vec(view.data().to_vec(), shape.to_vec(), dtype));
        }
        let is_intact = file.metadata.get("crc32").is_none_or(|stated| *stated == file.checksum());
        ensure!(
            is_intact,
            "the contents do not match the file's `crc32`, so it is corrupt or was edited"
        );
        Ok((file, version))
    }

    fn text(&self, key: &str) -> Result<&str, Fault> {
        let missing = || Fault::Contents(format!("the metadata has no `{key}`"));
        self.metadata.get(key).map(String::as_str).ok_or_else(missing)
    }

    pub fn choice<T: DeserializeOwned>(&self, key: &str) -> Result<T, Fault> {
        T::deserialize(self.text(key)?.into_deserializer())
            .map_err(|error: serde::de::value::Error| Fault::Contents(format!("`{key}`: {error}")))
    }

    pub fn has(&self, name: &str) -> bool {
        self.arrays.contains_key(name)
    }

    pub fn take(&mut self, name: &str) -> Result<TensorData, Fault> {
        self.arrays
            .remove(name)
            .ok_or_else(|| Fault::Contents(format!("there is no array `{name}`")))
    }

    /// An array of f32 or f64.
    pub fn take_precise(&mut self, name: &str) -> Result<TensorData, Fault> {
        let array = self.take(name)?;
        let dtype = array.dtype();
        ensure!(
            matches!(dtype, DType::F32 | DType::F64),
            "`{name}` must be F32 or F64, got {dtype:?}"
        );
        Ok(array)
    }

    /// The shape and the values of an array of any integers.
    pub fn take_integers(&mut self, name: &str) -> Result<(Vec<usize>, Vec<i64>), Fault> {
        let array = self.take(name)?;
        ensure!(!array.dtype().is_float(), "`{name}` must hold integers, got {:?}", array.dtype());
        Ok((array.shape().to_vec(), integers(&array)))
    }

    /// Refuses arrays that were not taken, since they may be needed ones under a damaged name.
    pub fn finish(self) -> Result<(), Fault> {
        let names: Vec<_> = self.arrays.into_keys().collect();
        ensure!(names.is_empty(), "the arrays {names:?} are not of this format");
        Ok(())
    }
}

/// They pass through f64, which saturates where a cast would wrap, and is exact for any size.
pub fn integers(array: &TensorData) -> Vec<i64> {
    match array.num_elements() {
        0 => Vec::new(),
        _ => array.iter::<f64>().map(|value| value as i64).collect(),
    }
}

pub fn download<const D: usize, K: Basic>(tensor: Tensor<D, K>) -> Result<TensorData, Fault> {
    if tensor.shape().num_elements() == 0 {
        return Ok(TensorData::from_bytes_vec(Vec::new(), tensor.shape(), tensor.dtype()));
    }
    tensor.try_into_data().map_err(|error| Fault::Device(format!("the device failed: {error}")))
}

/// Refuses an array of `elements` that the device cannot hold.
pub fn check_room(name: &str, elements: usize, dtype: DType, device: &Device) -> Result<(), Fault> {
    if !device.supports_dtype(dtype) {
        return Err(Fault::Device(format!(
            "`{name}` is {dtype:?}, which {device:?} does not have"
        )));
    }
    let refusal = size_refusal(device, elements, dtype.size());
    refusal.map_or(Ok(()), |limit| Err(Fault::Device(format!("`{name}` must {limit}"))))
}

pub fn upload<const D: usize, K: Basic>(
    name: &str,
    array: TensorData,
    device: &Device,
) -> Result<Tensor<D, K>, Fault> {
    let dtype = array.dtype();
    check_room(name, array.num_elements(), dtype, device)?;
    Ok(match array.num_elements() {
        0 => Tensor::empty(array.shape().clone(), (device, dtype)),
        _ => Tensor::from_data(array, (device, dtype)),
    })
}

//! A layer's file: its Burn record, with its type, version, config and checksum as metadata.

use std::collections::BTreeMap;
use std::path::Path;

use burn::prelude::*;
use burn::store::ModuleRecord;
use burn::tensor::Bytes;
use burn_geometry::__file::{self as file, Fault};
use burn_geometry::FileError;
use burn_pack::{Reader, Writer};

const VERSION: &str = "1";

pub(super) fn save<C: Config>(
    path: &Path,
    name: &str,
    config: &C,
    layer: &impl Module,
) -> Result<(), FileError> {
    let failed =
        |error: &dyn std::fmt::Display| Fault::Device(format!("cannot record the layer: {error}"));
    let bytes = || {
        let config = serde_json::to_string(config).expect("a config is plain data");
        if serde_json::from_str::<C>(&config).is_err() {
            return Err(Fault::Contents("JSON cannot hold a number that is not finite".into()));
        }
        // Taking a record would panic on a device that has failed.
        layer.devices().iter().try_for_each(Device::sync).map_err(|error| failed(&error))?;
        let record = layer.clone().materialize().into_record();
        let record = record.into_bytes().map_err(|error| failed(&error))?;
        Ok(pack(name, &config, record).map_err(|error| failed(&error))?.to_vec())
    };
    file::save(path, bytes())
}

/// `init` makes the layer that takes the record, or says why the config does not suit.
pub(super) fn load<C: Config, M: Module>(
    path: &Path,
    name: &str,
    device: &Device,
    init: impl FnOnce(C) -> Result<M, String>,
) -> Result<M, FileError> {
    file::load(path, |bytes| {
        let bytes = Bytes::from_bytes_vec(bytes.to_vec());
        let (config, tensors) = unpack(name, bytes.clone()).map_err(Fault::Contents)?;
        if let Some(tensor) = tensors.iter().find(|tensor| !device.supports_dtype(tensor.dtype)) {
            let (name, dtype) = (&tensor.name, tensor.dtype);
            return Err(Fault::Device(format!(
                "`{name}` is {dtype:?}, which {device:?} does not have"
            )));
        }
        let config = serde_json::from_str(&config).map_err(|error| format!("its config: {error}"));
        let layer = config.and_then(init).map_err(Fault::Contents)?;
        ModuleRecord::from_bytes(bytes).and_then(|record| layer.try_load_record(record)).map_err(
            |error| Fault::Contents(format!("its record does not fit its config: {error}")),
        )
    })
}

fn pack(name: &str, config: &str, record: Bytes) -> Result<Bytes, burn_pack::Error> {
    let tensors = Reader::from_bytes(record)?.into_tensors()?;
    let checksum = checksum(config, &tensors)?;
    Writer::new(tensors)
        .with_metadata("type", name)
        .with_metadata("version", VERSION)
        .with_metadata("config", config)
        .with_metadata("crc32", &checksum)
        .into_bytes()
}

/// The config and the tensors of a file that is intact, and of the type `name`.
fn unpack(name: &str, bytes: Bytes) -> Result<(String, Vec<burn_pack::Tensor>), String> {
    let damaged = |error| format!("this is not a whole layer: {error}");
    let reader = Reader::from_bytes(bytes).map_err(damaged)?;
    let metadata: BTreeMap<String, String> = reader.metadata().clone();
    let [Some(stated), Some(version), Some(config), Some(crc32)] =
        ["type", "version", "config", "crc32"].map(|key| metadata.get(key))
    else {
        return Err("this record has no config; `init` the layer, then call `load_file`".into());
    };
    if stated != name {
        return Err(format!("expected the type {name:?}, found {stated:?}"));
    }
    if version != VERSION {
        return Err(format!("this layer has version {version}, and this release reads {VERSION}"));
    }
    let tensors = reader.into_tensors().map_err(damaged)?;
    if *crc32 != checksum(config, &tensors).map_err(damaged)? {
        return Err("the contents do not match the file's `crc32`, so it is corrupt".into());
    }
    Ok((config.clone(), tensors))
}

fn checksum(config: &str, tensors: &[burn_pack::Tensor]) -> Result<String, burn_pack::Error> {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(format!("{config}\n").as_bytes());
    for tensor in tensors {
        let (name, dtype, shape) = (&tensor.name, tensor.dtype.name(), tensor.shape.to_vec());
        hasher.update(format!("{name} {dtype} {shape:?}\n").as_bytes());
        hasher.update(&tensor.to_bytes()?);
    }
    Ok(hasher.finalize().to_string())
}

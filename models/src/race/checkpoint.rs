//! A training folder's `policy.bpk`: one Burn record, so that it is replaced in one step.

use std::path::Path;

use burn::module::{ModuleVisitor, Param};
use burn::prelude::*;
use burn::store::ModuleRecord;
use burn::tensor::Bytes;

use super::Driver;
use crate::Error;
use crate::device::read;
use crate::output::write_atomically;

/// The version of the folder's files, and of what a driver's inputs and outputs mean.
pub(super) const VERSION: u32 = 1;

pub(super) const POLICY: &str = "policy.bpk";
pub(super) const LOG: &str = "training.json";
pub(super) const TABLE: &str = "curve.csv";
pub(super) const CHART: &str = "curve.svg";
pub(super) const FILES: [&str; 4] = [POLICY, LOG, TABLE, CHART];

#[derive(Module, Debug)]
struct Header {
    version: Param<Tensor<1, Int>>,
    /// The iterations that the driver was trained for.
    iterations: Param<Tensor<1, Int>>,
}

#[derive(Module, Debug)]
struct Checkpoint {
    header: Header,
    driver: Driver,
    /// See [`checksum`]. Burn's records have none.
    checksum: Param<Tensor<1, Int>>,
}

/// A checkpoint of any version, without its driver.
#[derive(Module, Debug)]
struct HeaderOnly {
    header: Header,
}

fn number(value: i32, device: &Device) -> Param<Tensor<1, Int>> {
    Param::initialized(Default::default(), Tensor::from_ints([value], device))
}

impl Header {
    fn new(iterations: usize, device: &Device) -> Self {
        Self {
            version: number(VERSION as i32, device),
            iterations: number(iterations as i32, device),
        }
    }
}

/// The CRC-32 of the iterations, and of each weight's shape and values, all as little-endian f64.
fn checksum(driver: &Driver, iterations: usize) -> Result<i32, Error> {
    struct Weights(Vec<Result<Vec<f64>, Error>>);

    impl ModuleVisitor for Weights {
        fn visit_float<const D: usize>(&mut self, weight: &Param<Tensor<D>>) {
            self.0.extend([Ok(weight.dims().map(|size| size as f64).into()), read(weight.val())]);
        }
    }

    let mut weights = Weights(vec![Ok(vec![iterations as f64])]);
    driver.visit(&mut weights);
    let mut hasher = crc32fast::Hasher::new();
    for numbers in weights.0 {
        numbers?.iter().for_each(|number| hasher.update(&number.to_le_bytes()));
    }
    Ok(hasher.finalize().cast_signed())
}

/// Whether `path` is one of the files of a training folder.
pub(crate) fn is_of_a_run(path: &Path) -> bool {
    let is_named = FILES.iter().any(|name| path.ends_with(name));
    is_named && path.with_file_name(POLICY).exists()
}

pub(super) fn save(folder: &Path, driver: &Driver, iterations: usize) -> Result<(), Error> {
    let device = driver.probes().device();
    let (header, checksum) =
        (Header::new(iterations, &device), number(checksum(driver, iterations)?, &device));
    let bytes = Checkpoint { header, driver: driver.clone(), checksum }.into_record().into_bytes();
    let bytes =
        bytes.map_err(|error| Error::device(format!("cannot record the policy: {error}")))?;
    write_atomically(&folder.join(POLICY), &bytes)
}

/// The driver, and the iterations that it was trained for.
pub(super) fn load(folder: &Path, device: &Device) -> Result<(Driver, usize), Error> {
    let path = if folder.is_file() { folder.into() } else { folder.join(POLICY) };
    parse(&path.display().to_string(), std::fs::read(&path).map_err(Error::io(&path))?, device)
}

fn parse(name: &str, bytes: Vec<u8>, device: &Device) -> Result<(Driver, usize), Error> {
    let refuse = |error| Error::input(name, None, format!("this is not a whole policy: {error}"));
    let record = ModuleRecord::from_bytes(Bytes::from_bytes_vec(bytes))
        .map_err(refuse)?
        .cast_to_module_dtype();
    let blank = HeaderOnly { header: Header::new(0, device) };
    let HeaderOnly { header } =
        blank.try_load_record(record.clone().allow_unused(true)).map_err(refuse)?;
    let (version, iterations) = (read(header.version.val())?[0], read(header.iterations.val())?[0]);
    if version != f64::from(VERSION) {
        return Err(Error::input(
            name,
            None,
            format!("this policy has version {version}, and this program reads {VERSION}"),
        ));
    }
    let checkpoint =
        Checkpoint { header, driver: Driver::new(0, device), checksum: number(0, device) }
            .try_load_record(record)
            .map_err(refuse)?;
    if read(checkpoint.checksum.val())?
        != [f64::from(checksum(&checkpoint.driver, iterations as usize)?)]
    {
        return Err(Error::input(
            name,
            None,
            "this is not a whole policy: its weights fail their checksum",
        ));
    }
    Ok((checkpoint.driver, iterations as usize))
}

impl Driver {
    /// The driver that training last saved in `folder`, which may also be the `policy.bpk` itself.
    ///
    /// # Errors
    /// If its `policy.bpk` is missing, damaged, or of a later version.
    pub fn load(folder: impl AsRef<Path>, device: &Device) -> Result<Self, Error> {
        Ok(load(folder.as_ref(), device)?.0)
    }

    /// The driver that comes with this crate. It was trained on generated circuits alone.
    pub fn pretrained(device: &Device) -> Self {
        let bytes = include_bytes!("../../policy/policy.bpk");
        parse("the built-in policy", bytes.to_vec(), device).expect("the built-in policy loads").0
    }
}

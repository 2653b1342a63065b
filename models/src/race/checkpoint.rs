//! A training folder's `policy.bpk`: one Burn record, so that it is replaced in one step.

use std::path::Path;

use burn::module::{ModuleVisitor, Param};
use burn::prelude::*;
use burn::store::ModuleRecord;
use burn::tensor::Bytes;
use burn_pack::{Reader, Writer};

use super::adam::{Adam, Learner};
use super::{Driver, Simulation};
use crate::Error;
use crate::device::read;
use crate::output::write_atomically;

/// The version of the folder's files, and of what a driver's inputs and outputs mean. Version 1 has
/// the default simulation, and no optimiser.
pub(super) const VERSION: u32 = 2;
/// The key of the simulation in a record's metadata.
const SIMULATION: &str = "simulation";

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
    adam: Option<Adam>,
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

/// The CRC-32 of the iterations, and of each weight's shape and values, all as little-endian f64. The
/// optimiser's moments count as weights, and the `simulation`'s text comes last.
fn checksum(
    driver: &Driver,
    adam: Option<&Adam>,
    iterations: usize,
    simulation: &str,
) -> Result<i32, Error> {
    struct Weights(Vec<Result<Vec<f64>, Error>>);

    impl ModuleVisitor for Weights {
        fn visit_float<const D: usize>(&mut self, weight: &Param<Tensor<D>>) {
            self.0.extend([Ok(weight.dims().map(|size| size as f64).into()), read(weight.val())]);
        }
    }

    let mut weights = Weights(vec![Ok(vec![iterations as f64])]);
    driver.visit(&mut weights);
    adam.into_iter().for_each(|adam| adam.visit(&mut weights));
    let mut hasher = crc32fast::Hasher::new();
    for numbers in weights.0 {
        numbers?.iter().for_each(|number| hasher.update(&number.to_le_bytes()));
    }
    hasher.update(simulation.as_bytes());
    Ok(hasher.finalize().cast_signed())
}

/// Whether `path` is one of the files of a training folder.
pub(crate) fn is_of_a_run(path: &Path) -> bool {
    let is_named = FILES.iter().any(|name| path.ends_with(name));
    is_named && path.with_file_name(POLICY).exists()
}

pub(super) fn save(folder: &Path, learner: &Learner, iterations: usize) -> Result<(), Error> {
    let (Learner { driver, adam }, device) = (learner.clone(), learner.home());
    let simulation = driver.simulation().to_json();
    let checksum = number(checksum(&driver, Some(&adam), iterations, &simulation)?, &device);
    let checkpoint =
        Checkpoint { header: Header::new(iterations, &device), driver, adam: Some(adam), checksum };
    let pack = || -> Result<Bytes, Box<dyn std::error::Error>> {
        let tensors = Reader::from_bytes(checkpoint.into_record().into_bytes()?)?.into_tensors()?;
        Ok(Writer::new(tensors).with_metadata(SIMULATION, &simulation).into_bytes()?)
    };
    let bytes =
        pack().map_err(|error| Error::device(format!("cannot record the policy: {error}")))?;
    write_atomically(&folder.join(POLICY), &bytes)
}

pub(super) struct Saved {
    pub driver: Driver,
    pub adam: Option<Adam>,
    pub iterations: usize,
}

pub(super) fn load(folder: &Path, device: &Device) -> Result<Saved, Error> {
    let path = if folder.is_file() { folder.into() } else { folder.join(POLICY) };
    parse(&path.display().to_string(), std::fs::read(&path).map_err(Error::io(&path))?, device)
}

fn parse(name: &str, bytes: Vec<u8>, device: &Device) -> Result<Saved, Error> {
    let refuse = |error: &dyn std::fmt::Display| {
        Error::input(name, None, format!("this is not a whole policy: {error}"))
    };
    let bytes = Bytes::from_bytes_vec(bytes);
    let record = ModuleRecord::from_bytes(bytes.clone())
        .map_err(|error| refuse(&error))?
        .cast_to_module_dtype();
    let blank = HeaderOnly { header: Header::new(0, device) };
    let HeaderOnly { header } =
        blank.try_load_record(record.clone().allow_unused(true)).map_err(|error| refuse(&error))?;
    let (version, iterations) =
        (read(header.version.val())?[0], read(header.iterations.val())?[0] as usize);
    if !(1.0..=f64::from(VERSION)).contains(&version) {
        let cause =
            format!("this policy has version {version}, and this program reads up to {VERSION}");
        return Err(Error::input(name, None, cause));
    }
    let reader = Reader::from_bytes(bytes).map_err(|error| refuse(&error))?;
    let text = reader.metadata().get(SIMULATION).map_or("", String::as_str);
    let simulation =
        if version == 1.0 { Ok(Simulation::default()) } else { serde_json::from_str(text) };
    let driver = Driver::new_for(0, &simulation.map_err(|error| refuse(&error))?, device);
    let blank = Checkpoint {
        header,
        adam: (version > 1.0).then(|| Adam::new(&driver)),
        driver,
        checksum: number(0, device),
    };
    let Checkpoint { driver, adam, checksum: stated, .. } =
        blank.try_load_record(record).map_err(|error| refuse(&error))?;
    if read(stated.val())? != [f64::from(checksum(&driver, adam.as_ref(), iterations, text)?)] {
        return Err(refuse(&"its weights fail their checksum"));
    }
    Ok(Saved { driver, adam, iterations })
}

impl Driver {
    /// The driver that training last saved in `folder`, which may also be the `policy.bpk` itself.
    ///
    /// # Errors
    /// If its `policy.bpk` is missing, damaged, or of a later version.
    pub fn load(folder: impl AsRef<Path>, device: &Device) -> Result<Self, Error> {
        Ok(load(folder.as_ref(), device)?.driver)
    }

    /// The driver that comes with this crate. It was trained on generated circuits alone.
    pub fn pretrained(device: &Device) -> Self {
        let bytes = include_bytes!("../../policy/policy.bpk");
        parse("the built-in policy", bytes.to_vec(), device)
            .expect("the built-in policy loads")
            .driver
    }
}

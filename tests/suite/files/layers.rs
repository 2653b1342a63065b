//! A layer's file holds its config with its record.

use std::path::Path;

use burn::module::{ModuleMapper, Param, list_param_ids};
use burn::prelude::*;
use burn::tensor::DType;
use burn_geometry::FileError;
use burn_geometry::sdf::Interpolation;
use burn_geometry_models::fit;
use burn_geometry_models::layers::*;

use super::damage::edited;
use super::{File, describe_grid};
use crate::support::*;

/// Version 1, as the release that brought it wrote it. These never change.
const FIELD: &[u8] = include_bytes!("../../stored/layers-1/LearnedSdf.bpk");
const DEFORMATION: &[u8] = include_bytes!("../../stored/layers-1/FreeForm.bpk");
const PROBES: &[u8] = include_bytes!("../../stored/layers-1/SdfFeatures.bpk");

/// With parameters of `dtype` that count up in eighths from 1.
fn rising<M: Module>(layer: M, dtype: DType) -> M {
    struct Rising(DType);

    impl ModuleMapper for Rising {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
            let eighths = (0..param.shape().num_elements()).map(|place| 1.0 + place as f64 / 8.0);
            let values = floats_as(&eighths.collect::<Vec<_>>(), param.dims(), self.0);
            param.map(|_| values)
        }
    }
    layer.map(&mut Rising(dtype))
}

fn field(dtype: DType) -> LearnedSdf {
    let config = LearnedSdfConfig::new(vec![2, 3], vec![0.0; 2], vec![1.0; 2]);
    rising(config.with_interpolation(Interpolation::Cubic).init(&device()), dtype)
}

fn deformation() -> FreeForm<4> {
    rising(FreeFormConfig::new(vec![2, 3], 4.5).with_batch(2).init(&device()), DType::F32)
}

fn probes() -> SdfFeatures {
    rising(SdfFeaturesConfig::new(3, 5).with_reach(2.5).init(&device()), DType::F32)
}

fn load_field(path: &Path) -> Result<String, FileError> {
    LearnedSdf::load(path, &device()).map(|field| describe_grid(&field.grid()))
}

#[track_caller]
fn assert_are_the_samples([a, b, c]: &[File; 3]) {
    assert_eq!(load_field(&a.path).unwrap(), describe_grid(&field(DType::F32).grid()));
    let loaded = FreeForm::<4>::load(&b.path, &device()).unwrap();
    assert_eq!(bits(&loaded.displacements()), bits(&deformation().displacements()));
    let loaded = SdfFeatures::load(&c.path, &device()).unwrap();
    assert_eq!(bits(&loaded.offsets()), bits(&probes().offsets()));
}

#[test]
fn layers_come_back_as_the_same_function() {
    let files = [b""; 3].map(|bytes| File::with(bytes));
    field(DType::F32).save(&files[0].path).unwrap();
    deformation().save(&files[1].path).unwrap();
    probes().save(&files[2].path).unwrap();
    assert_are_the_samples(&files);
}

#[test]
fn layers_of_version_1() {
    assert_are_the_samples(&[FIELD, DEFORMATION, PROBES].map(File::with));
}

#[test]
fn a_flow_in_millimetres_is_stored() {
    let config = FreeFormConfig::new(vec![2, 3], 4.5).with_voxel_sizes(Some(vec![2.5, 1.0]));
    let flow = rising(config.with_squarings(Some(3)).init::<4>(&device()), DType::F32);
    let saved = File::with(b"");
    flow.save(&saved.path).unwrap();
    for file in [saved, File::with(include_bytes!("../../stored/layers-1/FreeForm-flow.bpk"))] {
        let loaded = FreeForm::<4>::load(&file.path, &device()).unwrap();
        assert_eq!(bits(&loaded.physical_displacements()), bits(&flow.physical_displacements()));
    }
}

#[test]
fn a_layer_keeps_its_dtype_and_ids_and_goes_on_training() {
    let file = File::with(b"");
    for dtype in [DType::F32, DType::F64].into_iter().filter(|&d| has_dtype(d, "saving a layer")) {
        let saved = field(dtype);
        saved.save(&file.path).unwrap();
        let loaded = LearnedSdf::load(&file.path, &device()).unwrap();
        assert_eq!(describe_grid(&loaded.grid()), describe_grid(&saved.grid()));
        assert_eq!(list_param_ids(&loaded), list_param_ids(&saved));
        let losses = read(&fit(loaded, 2, 0.1, |field| field.grid().values::<4>().sum()).losses);
        assert_close(&losses, &[7.875, 7.275], 1e-4);
    }
}

#[test]
fn burn_reads_the_record_in_a_layers_file() {
    let blank = SdfFeaturesConfig::new(3, 5).with_reach(2.5).init(&device());
    assert_eq!(
        bits(&blank.load_file(&File::with(PROBES).path).offsets()),
        bits(&probes().offsets())
    );
}

#[test]
fn every_cut_of_a_layer_is_refused_and_no_flipped_bit_changes_it() {
    let file = File::with(FIELD);
    let expected = load_field(&file.path).unwrap();
    let after = |bytes: &[u8]| std::fs::write(&file.path, bytes).map(|()| load_field(&file.path));
    for place in 0..FIELD.len() {
        assert!(
            matches!(after(&FIELD[..place]), Ok(Err(FileError::Contents { .. }))),
            "cut at {place}"
        );
        let mut flipped = FIELD.to_vec();
        flipped[place] ^= 1 << (place % 8);
        let contents = after(&flipped).unwrap().ok();
        assert!(contents.is_none_or(|contents| contents == expected), "flipped at {place}");
    }
}

#[test]
fn a_file_of_another_kind_is_refused_with_its_cause() {
    let field = |bytes: &[u8]| load_field(&File::with(bytes).path).map(drop);
    let endless = FreeFormConfig::new(vec![2], INF).init::<3>(&device());
    for (outcome, cause) in [
        (field(PROBES), "expected the type \"LearnedSdf\", found \"SdfFeatures\""),
        (field(include_bytes!("../../stored/1/LearnedSdf.bpk")), "this record has no config"),
        (field(&edited(FIELD, "versiona1", "versiona2")), "this layer has version 2"),
        (field(&edited(FIELD, "[2,3]", "[3,2]")), "do not match the file's `crc32`"),
        (FreeForm::<5>::load(&File::with(DEFORMATION).path, &device()).map(drop), "the rank, 5"),
        (endless.save(&File::with(b"").path), "JSON cannot hold"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains("saved.bpk: ") && error.contains(cause), "{error}");
    }
}

//! Values that would panic in an op are refused on loading.

use burn::config::Config;
use burn_geometry::bvh::RayOptions;
use burn_geometry::ndimage::{EdtOptions, FilterOptions, PerAxis, Rotation, SplineOptions, Zoom};
use burn_geometry::sdf::LevelSetOptions;
use burn_geometry_models::layers::*;
use burn_geometry_models::race::{RaceConfig, Simulation, TrainOptions};
use burn_geometry_models::raceline::RacelineOptions;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::File;
use crate::support::*;

/// Checks that `good` loads, and does not once its `field` is any of the `bad` values.
#[track_caller]
fn refuses<T: Serialize + DeserializeOwned>(good: T, field: &str, bad: Value, cause: &str) {
    let mut stored = serde_json::to_value(good).unwrap();
    T::deserialize(&stored).unwrap();
    for value in bad.as_array().unwrap() {
        stored[field] = value.clone();
        let error = T::deserialize(&stored).err().map(|error| error.to_string());
        assert!(error.as_ref().is_some_and(|error| error.contains(cause)), "{stored}: {error:?}");
    }
}

#[test]
fn options_out_of_range_are_refused_by_serde() {
    refuses(SplineOptions::default().with_order(5), "order", json!([6, 9]), "must be 0 to 5");
    refuses(FilterOptions::default().with_order(0), "order", json!([255]), "must be 0 to 5");
    refuses(RayOptions::default().with_range(0.0), "range", json!([-1e-9]), "at least 0");
    let factors = json!([{"factors": [2.0, -1.0]}, {"factors": [1e300]}, {"factors": []}]);
    refuses(Zoom::by(0.0), "target", factors, "must be");
    let shapes = json!([{"shape": []}, {"shape": [1, 1, 1, 1, 1, 1]}, {"shape": [1u64 << 40]}]);
    refuses(Zoom::to([0, 3]), "target", shapes, "`shape` must have 1 to 5 axes");
    let axes = json!([[1, 1], [0, 5], [-6, 0], [-1, 4], [i64::MIN, i64::MAX]]);
    refuses(Rotation::degrees(1.0).with_axes([-5, 4]), "axes", axes, "`axes` must be two");
    refuses(EdtOptions::default(), "sampling", json!([[0], [1, -1], [1, 1, 1, 1]]), "positive");
    refuses(RacelineOptions::default(), "margin", json!([-1.0]), "at least 0");
    refuses(TrainOptions::for_cpu(), "iterations", json!([0]), "must be 1 to");

    let numbers = SeqDeserializer::<_, Error>::new([1.0, NAN].into_iter());
    assert!(PerAxis::deserialize(numbers).unwrap_err().to_string().contains("finite"));
    let fields = MapDeserializer::<_, Error>::new([("level", NAN)].into_iter());
    assert!(LevelSetOptions::deserialize(fields).unwrap_err().to_string().contains("finite"));
}

#[test]
fn configs_come_back_from_a_format_without_names() {
    fn comes_back<T: Config>(config: T) {
        let loaded: T = postcard::from_bytes(&postcard::to_allocvec(&config).unwrap()).unwrap();
        assert_eq!(format!("{loaded:?}"), format!("{config:?}"));
    }
    comes_back(FreeFormConfig::new(vec![4], 1.0));
    comes_back(RaceConfig::new(1));
    comes_back(RaceConfig::new(1).with_simulation(Simulation::tenth()));
}

#[test]
fn configs_out_of_range_are_refused_by_serde() {
    let field = || LearnedSdfConfig::new(vec![2, 2], vec![0.0; 2], vec![1.0; 2]);
    refuses(field(), "nodes", json!([[1, 2], [2], [2, 2, 2], [2, 1 << 25]]), "must have");
    refuses(field(), "high", json!([[1.0, 0.0], [1.0]]), "`low` below `high`");
    refuses(field(), "smoothing", json!([1]), "unknown field `smoothing`");
    let deformation = || FreeFormConfig::new(vec![4], 1.0);
    refuses(deformation(), "shape", json!([[], [0], [1 << 29], [1, 1, 1, 1, 1, 1]]), "must have");
    refuses(deformation(), "spacing", json!([0.5]), "a spacing of at least 1");
    refuses(deformation(), "batch", json!([0, u64::MAX]), "must have");
    refuses(SdfFeaturesConfig::new(2, 1), "dimensions", json!([1, 4]), "2 or 3 dimensions");
    refuses(SdfFeaturesConfig::new(2, 1), "reach", json!([0.0]), "a positive reach");
    refuses(ResampleConfig::new(2), "samples", json!([1 << 25]), "at most 16777216 samples");
    refuses(RaceConfig::new(1), "beams", json!([0]), "a beam");
    refuses(RaceConfig::new(1), "wear", json!([1.0, -0.1]), "shares from 0 to 1");
    assert!(RaceConfig::load_binary(RaceConfig::new(0).to_string().as_bytes()).is_err());
}

#[test]
fn bad_options_are_neither_loaded_nor_saved() {
    let text = br#"{"type": "SplineOptions", "version": 1, "options": {"order": 9}}"#;
    let file = File::with(text);
    for (outcome, cause) in [
        (SplineOptions::load(&file.path).map(drop), "`order` must be 0 to 5, got 9 at line 1"),
        (SplineOptions::default().with_order(9).save(&file.path), "`order` must be 0 to 5"),
        (RayOptions::default().with_range(NAN).save(&file.path), "`range` must be at least 0"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(&format!("saved.bpk: {cause}")), "{error}");
    }
    assert_eq!(std::fs::read(&file.path).unwrap(), text);
}

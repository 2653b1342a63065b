//! Files of each version of each format, as the release that brought it wrote them. They never change.

use burn::module::{ModuleVisitor, Param};
use burn::prelude::*;
use burn_geometry::Padding;
use burn_geometry::bvh::{
    DistanceOptions, FillRule, GeoFrame, Geometries, Kind, NearestOptions, Part, RayOptions,
};
use burn_geometry::curve::{
    ArcLengthOptions, FrameOptions, FrenetOptions, InterpolateOptions, ResampleOptions,
};
use burn_geometry::ndimage::{FilterOptions, Mode, Rotation, SplineOptions, Zoom};
use burn_geometry::sdf::{Interpolation, Outside, SampleOptions, SdfGrid, TransformOptions};
use burn_geometry_models::layers::{
    FreeFormConfig, LearnedSdfConfig, ResampleConfig, SdfFeaturesConfig,
};
use burn_geometry_models::race::{RaceConfig, Simulation};
use burn_geometry_models::raceline::{Format, Objective, RacelineOptions};

use super::{File, describe_grid, describe_set};
use crate::geo::parse;
use crate::support::*;

macro_rules! sample {
    ($($name:tt)*) => {
        include_bytes!(concat!("../../stored/1/", $($name)*))
    };
}

pub const VOLUMES: &[u8] = sample!("volumes.safetensors");
pub const PADDED: &[u8] = sample!("padded.safetensors");
pub const RAGGED: &[u8] = sample!("ragged.safetensors");
pub const UNION: &[u8] = include_bytes!("../../stored/2/union.safetensors");
pub const SPLINE_OPTIONS: &[u8] = sample!("SplineOptions.json");

/// Eighths that count up from 0.
fn rising<const D: usize>(shape: [usize; D]) -> Tensor<D> {
    floats(
        &(0..shape.iter().product()).map(|place: usize| place as f64 / 8.0).collect::<Vec<_>>(),
        shape,
    )
}

pub fn volumes() -> SdfGrid {
    SdfGrid::new(rising([2, 1, 2, 3, 4]), rising([2, 3]), floats(&[0.5, 1.0, 2.0], [1, 3]))
        .with_interpolation(Interpolation::Cubic)
}

const VERTICES: [f64; 16] =
    [0.0, 0.0, 5.0, 0.0, 5.0, 4.0, 0.0, 4.0, 1.0, 1.0, 3.0, 1.0, 2.0, 3.0, 4.5, 2.0];

pub fn padded() -> Geometries {
    Geometries::multipart(floats(&VERTICES, [1, 2, 4, 2]), Kind::Ring)
        .with_counts(ints(&[4, 3]).reshape([1, 2]))
}

pub fn ragged() -> Geometries {
    let kinds = [Kind::Segments, Kind::Points, Kind::Ring, Kind::Line, Kind::Loop];
    let parts = kinds
        .into_iter()
        .zip([2, 2, 4, 3, 5])
        .map(|(kind, vertices)| Part::new(kind, vertices))
        .collect::<Vec<_>>();
    Geometries::ragged(floats(&VERTICES.repeat(2), [16, 2]), &[&parts[..2], &[], &parts[2..]])
}

#[test]
fn grids_and_sets_of_version_1() {
    let grid = SdfGrid::load(&File::with(VOLUMES).path, &device()).unwrap();
    assert_eq!(describe_grid(&grid), describe_grid(&volumes()));
    for (bytes, expected) in [(PADDED, padded()), (RAGGED, ragged())] {
        let set = Geometries::load(&File::with(bytes).path, &device()).unwrap();
        assert_eq!(describe_set(&set), describe_set(&expected));
    }
}

/// Two squares that overlap, the second clockwise.
pub fn union() -> Geometries {
    let text = "GEOMETRYCOLLECTION(POLYGON((0 0,4 0,4 4,0 4,0 0)),POLYGON((2 2,2 6,6 6,6 2,2 2)))";
    GeoFrame::centred(&[], &device()).upload(&[parse(text)])
}

#[test]
fn a_set_of_version_2() {
    let set = Geometries::load(&File::with(UNION).path, &device()).unwrap();
    assert_eq!(describe_set(&set), describe_set(&union()));
}

#[test]
fn equal_contents_give_equal_files_of_the_lowest_version() {
    let file = File::with(b"");
    volumes().save(&file.path).unwrap();
    assert_eq!(std::fs::read(&file.path).unwrap(), VOLUMES);
    for (set, bytes) in [(ragged(), RAGGED), (union(), UNION)] {
        set.save(&file.path).unwrap();
        assert_eq!(std::fs::read(&file.path).unwrap(), bytes);
    }
    union().with_fill_rule(FillRule::EvenOdd).save(&file.path).unwrap();
    assert!(
        String::from_utf8_lossy(&std::fs::read(&file.path).unwrap()).contains("\"version\":\"1\"")
    );
}

#[test]
fn options_and_configs_of_version_1() {
    macro_rules! assert_stored {
        ($($name:ident::$new:ident $arguments:tt $(.$with:ident($value:expr))*;)*) => {
            $(
            let file = File::with(sample!(stringify!($name), ".json"));
            let expected = $name::$new $arguments $(.$with($value))*;
            assert_eq!(format!("{:?}", $name::load(&file.path).unwrap()), format!("{expected:?}"));
        )*};
    }
    assert_stored! {
        ArcLengthOptions::default().with_padding(Padding::Zero);
        ResampleOptions::default().with_table(true).with_padding(Padding::Zero);
        InterpolateOptions::default().with_tangents(false).with_table(true);
        FrameOptions::default().with_padding(Padding::Zero);
        FrenetOptions::default().with_padding(Padding::Zero);
        NearestOptions::default().with_signed(true).with_points(false);
        RayOptions::default().with_range(0.1).with_normals(false);
        DistanceOptions::default().with_points(false);
        SampleOptions::default().with_outside(Outside::Extend);
        TransformOptions::default().with_signed(false);
        SplineOptions::default().with_order(5).with_mode(Mode::GridWrap).with_cval(NAN).with_prefilter(false);
        FilterOptions::default().with_order(2).with_mode(Mode::Reflect);
        Zoom::by([0.5, 3.0]).with_grid_mode(true);
        Rotation::degrees(30.0).with_axes([-1, 0]).with_reshape(false);
        FreeFormConfig::new(vec![2, 3], 4.0).with_batch(2);
        LearnedSdfConfig::new(vec![2, 3], vec![0.0, -1.0], vec![1.0, 2.0]).with_interpolation(Interpolation::Cubic);
        ResampleConfig::new(7).with_closed(true);
        SdfFeaturesConfig::new(3, 5).with_reach(2.5);
        RaceConfig::new(4).with_beams(9).with_margin(0.5).with_retries(0.25).with_wear(0.1).with_fade(0.2).with_seed(3);
    }
}

#[test]
fn weights_of_version_1() {
    /// Counts the parameters, each of which must be rising.
    struct Rising(usize);

    impl ModuleVisitor for Rising {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            assert_eq!(read(&param.val()), read(&rising(param.dims())));
            self.0 += 1;
        }
    }

    fn parameters(module: impl Module, bytes: &[u8]) -> usize {
        let mut rising = Rising(0);
        module.load_file(File::with(bytes).path.clone()).visit(&mut rising);
        rising.0
    }
    let deformation = FreeFormConfig::new(vec![2, 3], 4.0).init::<4>(&device());
    let field = LearnedSdfConfig::new(vec![2, 3], vec![0.0; 2], vec![1.0; 2]).init(&device());
    let probes = SdfFeaturesConfig::new(3, 5).init(&device());
    assert_eq!(parameters(deformation, sample!("FreeForm.bpk")), 1);
    assert_eq!(parameters(field, sample!("LearnedSdf.bpk")), 2);
    assert_eq!(parameters(probes, sample!("SdfFeatures.bpk")), 1);
}

#[test]
fn simulations_of_version_1() {
    let mut car = Simulation::default();
    (car.grip, car.cars_see) = (8.0, true);
    let config = RaceConfig::load_binary(sample!("RaceConfig-simulation.json")).unwrap();
    assert_eq!((config.cars, &config.simulation), (4, &car));

    (car.wheelbase, car.lock, car.thrust, car.cars_touch) = (1.5, 0.5, 4.0, true);
    (car.top_speed, car.lowest_speed, car.step_seconds) = (30.0, 1.0, 0.05);
    (car.beams, car.field_of_view, car.lidar_range) = (Some(9), 4.0, Some(25.0));
    assert_eq!(Simulation::read(&File::with(sample!("Simulation.json")).path).unwrap(), car);
    let later = Simulation::read(&File::with(br#"{"version": 2}"#).path).unwrap_err();
    assert!(later.to_string().contains("its version is 2"), "{later}");
}

#[test]
fn raceline_options_of_version_1() {
    let load = |bytes: &[u8]| serde_json::from_slice::<RacelineOptions>(bytes).unwrap();
    let plain = RacelineOptions::default().with_margin(0.5).with_steps(20);
    assert_eq!(load(sample!("RacelineOptions.json")), plain);

    let mut timed =
        plain.with_fits_margin(true).with_objective(Objective::Time).with_format(Format::F1tenth);
    let limits = &mut timed.limits;
    (limits.grip, limits.acceleration, limits.braking, limits.top_speed) = (9.0, 5.0, 7.0, 12.0);
    assert_eq!(load(sample!("RacelineOptions-speeds.json")), timed);
}

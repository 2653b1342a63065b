use std::sync::OnceLock;

use burn::tensor::DType;
use burn_geometry::bvh::{self, GeoFrame, NearestOptions, Pairs, RayOptions, SegmentBvh};
use geo_types::{Coord, Geometry};
use wkt::TryFromWkt;

use super::{Case, Replay};
use crate::support::{INF, device, largest, read};

pub fn replay_of(op: &str) -> Option<Replay> {
    Some(match op {
        "distance" => distance,
        "ray_cast" => ray_cast,
        "signed_distance" => signed_distance,
        _ => return None,
    })
}

fn parse(case: &Case, text: &str) -> Geometry {
    static COUNTRIES: OnceLock<geojson::FeatureCollection> = OnceLock::new();
    let Some(name) = text.strip_prefix("country:") else {
        return Geometry::try_from_wkt_str(text).unwrap();
    };
    let file = case.folder.join("../data/countries.geojson");
    let countries =
        COUNTRIES.get_or_init(|| std::fs::read_to_string(file).unwrap().parse().unwrap());
    let country =
        countries.features.iter().find(|feature| feature.property("name").unwrap() == name);
    country.unwrap().clone().try_into().unwrap()
}

/// The frames to replay a case in. An f64 case also runs recentred in f32, as a device without f64
/// would run it.
fn frames(case: &Case, geometries: &[Geometry]) -> Vec<GeoFrame> {
    let device = device();
    let world = |dtype| GeoFrame::new(Coord::zero(), dtype, &device);
    match case.text("precision") {
        "f64" if device.supports_dtype(DType::F64) => {
            vec![world(DType::F64), GeoFrame::centred(geometries, &device)]
        }
        "f64" => vec![GeoFrame::around(geometries, &device)],
        _ => vec![world(DType::F32)],
    }
}

fn coordinates(values: &[f64]) -> Vec<Coord> {
    values.as_chunks::<2>().0.iter().map(|&point| point.into()).collect()
}

fn flat(points: impl IntoIterator<Item = Coord>) -> Vec<f64> {
    points.into_iter().flat_map(<[f64; 2]>::from).collect()
}

/// The tolerance of distances among these geometries and points.
fn tolerance(frame: &GeoFrame, geometries: &[Geometry], points: &[Coord]) -> f64 {
    let vertices =
        geometries.iter().flat_map(::geo::CoordsIter::coords_iter).chain(points.iter().copied());
    match frame.dtype() {
        DType::F64 => 1e-8,
        _ => 2e-6 * largest(&flat(vertices.map(|vertex| vertex - frame.origin()))),
    }
}

fn signed_distance(case: &Case) {
    let geometries = [parse(case, case.text("geometry"))];
    let points = coordinates(&case.input("points").values);
    for frame in frames(case, &geometries) {
        let (bvh, tolerance) =
            (SegmentBvh::new(&frame.upload(&geometries)), tolerance(&frame, &geometries, &points));
        let found = bvh::nearest(
            &bvh,
            frame.upload_points(&points).unsqueeze::<3>(),
            &NearestOptions::default().with_signed(true),
        );
        let distances = read(&found.distances);
        case.check("signed_distance", &distances, tolerance);
        let inside: Vec<f64> =
            distances.iter().map(|&distance| f64::from(distance < 0.0)).collect();
        let clear = |index: usize| {
            (case.expected("signed_distance").values[index].abs() > tolerance).then_some(0.0)
        };
        case.compare("inside", &inside, &case.expected("inside").values, clear);
        case.check_untied(
            "nearest",
            &flat(frame.download_points(found.points.unwrap())),
            10.0 * tolerance,
        );
    }
}

fn distance(case: &Case) {
    let texts = case.params["geometries"].as_array().unwrap();
    let geometries: Vec<Geometry> =
        texts.iter().map(|text| parse(case, text.as_str().unwrap())).collect();
    let mut expected = case.expected("distance").values.clone();
    if expected.iter().any(|distance| distance.is_nan()) {
        case.differs("an empty geometry is infinitely far");
        expected
            .iter_mut()
            .filter(|distance| distance.is_nan())
            .for_each(|distance| *distance = INF);
    }
    for frame in frames(case, &geometries) {
        let (bvh, tolerance) =
            (SegmentBvh::new(&frame.upload(&geometries)), tolerance(&frame, &geometries, &[]));
        let pairs = Pairs::new(case.input("left").ints(), case.input("right").ints());
        let found = bvh::distance(&bvh, &bvh, &pairs, &Default::default());
        case.compare("distance", &read(&found.distances), &expected, |_| Some(tolerance));
        let [left, right] = [found.left_points, found.right_points]
            .map(|points| frame.download_points(points.unwrap()));
        case.check_untied(
            "nearest",
            &flat(left.into_iter().zip(right).flat_map(<[Coord; 2]>::from)),
            10.0 * tolerance,
        );
    }
}

fn ray_cast(case: &Case) {
    let geometries = [parse(case, case.text("geometry"))];
    let origins = coordinates(&case.input("origins").values);
    for frame in frames(case, &geometries) {
        let directions = case.input("directions").floats::<3>().cast(frame.dtype());
        let options = RayOptions::default().with_range(case.number("max_distance"));
        let hits = bvh::ray_cast(
            &SegmentBvh::new(&frame.upload(&geometries)),
            frame.upload_points(&origins).unsqueeze::<3>(),
            directions,
            &options,
        );
        case.check_untied(
            "distance",
            &read(&hits.distances),
            10.0 * tolerance(&frame, &geometries, &origins),
        );
    }
}

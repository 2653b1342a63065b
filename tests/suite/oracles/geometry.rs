use std::sync::OnceLock;

use burn::tensor::DType;
use burn_geometry::bvh::{self, Geometries, Kind, NearestOptions, Part, SegmentBvh};
use geo_types::Geometry;
use wkt::TryFromWkt;

use super::{Case, Replay};
use crate::support::{device, floats_as, largest, read};

pub fn replay_of(op: &str) -> Option<Replay> {
    Some(match op {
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

fn signed_distance(case: &Case) {
    let polygons = match parse(case, case.text("geometry")) {
        Geometry::Polygon(polygon) => vec![polygon],
        Geometry::MultiPolygon(polygons) => polygons.0,
        other => panic!("{other:?} has no interior"),
    };
    let rings: Vec<_> = polygons
        .iter()
        .flat_map(|polygon| std::iter::once(polygon.exterior()).chain(polygon.interiors()))
        .collect();
    let parts: Vec<Part> = rings.iter().map(|ring| Part::new(Kind::Ring, ring.0.len())).collect();
    let vertices: Vec<f64> = rings
        .iter()
        .flat_map(|ring| ring.coords())
        .flat_map(|vertex| [vertex.x, vertex.y])
        .collect();

    let precise = case.text("precision") == "f64";
    let dtype =
        if precise && device().supports_dtype(DType::F64) { DType::F64 } else { DType::F32 };
    let origin = if precise && dtype == DType::F32 { [vertices[0], vertices[1]] } else { [0.0; 2] };
    let local = |values: &[f64]| -> Vec<f64> {
        values.iter().enumerate().map(|(index, x)| x - origin[index % 2]).collect()
    };
    let (vertices, points) = (local(&vertices), local(&case.input("points").values));
    let tolerance =
        if dtype == DType::F64 { 1e-8 } else { 2e-6 * largest(&vertices).max(largest(&points)) };

    let bvh = SegmentBvh::new(&Geometries::ragged(
        floats_as(&vertices, [vertices.len() / 2, 2], dtype),
        &[parts],
    ));
    let queries = floats_as(&points, [1, points.len() / 2, 2], dtype);
    let found = bvh::nearest(&bvh, queries, &NearestOptions::default().with_signed(true));
    let distances = read(&found.distances);
    case.check("signed_distance", &distances, tolerance);
    let inside: Vec<f64> = distances.iter().map(|&distance| f64::from(distance < 0.0)).collect();
    let clear = |index: usize| {
        (case.expected("signed_distance").values[index].abs() > tolerance).then_some(0.0)
    };
    case.compare("inside", &inside, &case.expected("inside").values, clear);
    let untied = |index| (!case.near_tie(index, points.len())).then_some(10.0 * tolerance);
    case.compare(
        "nearest",
        &read(&found.points.unwrap()),
        &local(&case.expected("nearest").values),
        untied,
    );
}

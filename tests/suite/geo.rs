use burn_geometry::bvh::{self, FillRule, GeoFrame, Geometries, Kind, NearestOptions, SegmentBvh};
use geo_types::{Geometry, coord};
use wkt::TryFromWkt;

use crate::pitfalls::square;
use crate::support::*;

pub fn parse(text: &str) -> Geometry {
    Geometry::try_from_wkt_str(text).unwrap()
}

#[test]
fn every_type_survives_a_round_trip() {
    let geometries = [
        "POINT(1 2)",
        "MULTIPOINT((1 2),(3 4))",
        "LINESTRING(0 0,1 0,1 1,0 0)",
        "MULTILINESTRING((0 0,1 0),(2 2,3 3,4 2))",
        "POLYGON((0 0,9 0,9 9,0 9,0 0),(0 0,2 1,1 2,0 0))",
        "MULTIPOLYGON(((0 0,9 0,9 9,0 9,0 0),(1 1,8 1,8 8,1 8,1 1)),((3 3,6 3,6 6,3 3),(5 3.5,5.5 3.5,5.5 4,5 3.5)))",
        "GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(0 0,1 0))",
        "GEOMETRYCOLLECTION EMPTY",
    ]
    .map(parse);
    for frame in
        [GeoFrame::around(&geometries, &device()), GeoFrame::centred(&geometries, &device())]
    {
        let set = frame.upload(&geometries);
        assert_eq!(frame.download(&set), geometries);
        assert_eq!(
            set.parts().unwrap().concat().iter().map(|part| part.vertices).sum::<usize>(),
            set.vertices::<2>().dims()[0]
        );
    }
}

#[test]
fn padded_sets_are_read_without_their_padding() {
    let rings =
        floats([square(0.0, 4.0), square(1.0, 2.0)].as_flattened().as_flattened(), [1, 2, 4, 2]);
    let set = Geometries::multipart(rings, Kind::Ring).with_counts(ints(&[9, 3]).unsqueeze::<2>());
    assert_eq!(
        GeoFrame::centred(&[], &device()).download(&set),
        [parse("POLYGON((0 0,4 0,4 4,0 4,0 0),(1 1,2 1,2 2,1 1))")]
    );
}

#[test]
fn a_local_origin_keeps_centimetres_in_f32() {
    let wall = [parse("LINESTRING(4000000 0,4000000 8)")];
    let frame = GeoFrame::centred(&wall, &device());
    let points = frame.upload_points(&[coord! { x: 4_000_000.1, y: 4.0 }]).unsqueeze::<3>();
    let found = bvh::nearest(&SegmentBvh::new(&frame.upload(&wall)), points, &Default::default());
    assert_values(&found.distances, &[0.1], 1e-7);
    assert_eq!(frame.download_points(found.points.unwrap()), [coord! { x: 4e6, y: 4.0 }]);
}

/// The signed distance from each point to the first geometry of a set.
fn signed(set: &Geometries, points: &[[f64; 2]]) -> Vec<f64> {
    let options = NearestOptions::default().with_signed(true);
    read(&bvh::nearest(&SegmentBvh::new(set), row(points), &options).distances)
}

fn frame() -> GeoFrame {
    GeoFrame::centred(&[], &device())
}

#[test]
fn polygons_of_one_geometry_are_a_union_however_they_wind() {
    let seconds = ["((2 2,6 2,6 6,2 6,2 2))", "((2 2,2 6,6 6,6 2,2 2))"];
    let holes =
        ["(0.5 0.5,2.5 0.5,2.5 2.5,0.5 2.5,0.5 0.5)", "(0.5 0.5,0.5 2.5,2.5 2.5,2.5 0.5,0.5 0.5)"];
    for (second, hole) in seconds.into_iter().flat_map(|second| holes.map(|hole| (second, hole))) {
        let first = format!("((0 0,4 0,4 4,0 4,0 0),{hole})");
        let collection = parse(&format!("GEOMETRYCOLLECTION(POLYGON{first},POLYGON{second})"));
        for geometry in [collection.clone(), parse(&format!("MULTIPOLYGON({first},{second})"))] {
            let set = frame().upload(&[geometry]);
            let points = [[3.5, 3.0], [1.0, 1.0], [2.25, 2.25], [5.0, 5.0], [7.0, 5.0]];
            assert_eq!(signed(&set, &points), [-0.5, 0.5, -0.25, -1.0, 1.0]);
            assert_eq!(frame().download(&set), std::slice::from_ref(&collection));
        }
    }
}

#[test]
fn only_polygons_that_may_overlap_get_the_non_zero_rule() {
    let block = "((0 0,4 0,4 4,0 4,0 0))";
    for (other, rule) in [
        ("((5 0,6 0,6 4,5 0))", FillRule::EvenOdd),
        ("((4 4,6 4,6 6,4 4))", FillRule::EvenOdd),
        ("((4 2,6 0,6 4,4 2))", FillRule::EvenOdd),
        ("((4 0,6 0,6 4,4 4,4 0))", FillRule::EvenOdd),
        (block, FillRule::NonZero),
        ("((1 1,2 1,2 2,1 1))", FillRule::NonZero),
        ("((2 0,6 0,6 4,2 4,2 0))", FillRule::NonZero),
        ("((3.5 0,9 0,9 4,8 4,3.5 0))", FillRule::NonZero),
    ] {
        let collection = format!("GEOMETRYCOLLECTION(POLYGON{block},POLYGON{other})");
        for text in [format!("MULTIPOLYGON({block},{other})"), collection] {
            assert_eq!(frame().upload(&[parse(&text)]).fill_rule(), rule, "{text}");
        }
    }
}

#[test]
fn neighbours_and_polygons_within_others_do_not_become_holes() {
    for text in [
        "POLYGON((1 1,1 2,2 2,1 1)),POLYGON((0 0,4 0,4 4,0 4,0 0))",
        "POINT(9 9),POLYGON((0 0,9 0,9 9,0 9,0 0),(4 4,5 4,5 5,4 4)),POLYGON((3 3,6 3,6 6,3 6,3 3))",
    ] {
        let geometries = [parse(&format!("GEOMETRYCOLLECTION({text})"))];
        assert_eq!(frame().download(&frame().upload(&geometries)), geometries);
    }
    for (first, second) in [
        ("((1 0,1 1,1 2,1 3,0 3,0 0,1 0))", "((1 0,2 0,2 3,1 3,1 0))"),
        ("((0 0,3 0,3 1,0 1,0 0))", "((0 1,3 1,3 2,0 1))"),
        ("((0 0,4 0,4 4,0 4,0 0),(1 1,2 1,2 2,1 1))", "((1 1,2 1,2 2,1 1))"),
    ] {
        let neighbours = [parse(&format!("MULTIPOLYGON({first},{second})"))];
        let collection = [parse(&format!("GEOMETRYCOLLECTION(POLYGON{first},POLYGON{second})"))];
        for geometries in [&neighbours, &collection] {
            assert_eq!(frame().download(&frame().upload(geometries)), neighbours);
        }
    }
}

#[test]
fn a_ring_that_is_not_closed_keeps_its_last_vertex() {
    let corners = r#"[{"x":0,"y":0},{"x":4,"y":0},{"x":4,"y":4},{"x":0,"y":4}]"#;
    let open = format!(r#"{{"Polygon":{{"exterior":{corners},"interiors":[]}}}}"#);
    let set = frame().upload(&[serde_json::from_str(&open).unwrap()]);
    assert_values(&set.vertices::<2>(), square(0.0, 4.0).as_flattened(), 0.0);
    assert_eq!(signed(&set, &[[1.0, 3.0]]), [-1.0]);
}

use burn_geometry::bvh::{self, GeoFrame, Geometries, Kind, SegmentBvh};
use geo_types::{Geometry, coord};
use wkt::TryFromWkt;

use crate::pitfalls::square;
use crate::support::*;

fn parse(text: &str) -> Geometry {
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

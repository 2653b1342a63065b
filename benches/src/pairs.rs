use burn::prelude::*;
use burn_geometry::bvh::{self, GeoFrame, Pairs, SegmentBvh};
use geo::{Distance, Euclidean, Geometry, LineString, MultiPolygon, Polygon};

use crate::Workload;
use crate::data::{Inputs, output};

/// Multipolygons from coordinates and three levels of offsets, as in GeoArrow.
fn multipolygons(inputs: &Inputs) -> Vec<MultiPolygon> {
    fn group<T: Clone, G>(items: &[T], offsets: Vec<f64>, make: impl Fn(Vec<T>) -> G) -> Vec<G> {
        offsets
            .windows(2)
            .map(|ends| make(items[ends[0] as usize..ends[1] as usize].to_vec()))
            .collect()
    }
    let rings = group(
        inputs.numbers("coordinates").as_chunks::<2>().0,
        inputs.numbers("rings"),
        LineString::from,
    );
    let polygons = group(&rings, inputs.numbers("polygons"), |rings| {
        Polygon::new(rings[0].clone(), rings[1..].to_vec())
    });
    group(&polygons, inputs.numbers("geometries"), MultiPolygon)
}

pub fn distances(inputs: &Inputs) -> Workload {
    let shapes = multipolygons(inputs);
    let geometries: Vec<Geometry> = shapes.iter().cloned().map(Into::into).collect();
    let set = GeoFrame::around(&geometries, &inputs.device).upload(&geometries);
    let pairs = Pairs::new(inputs.tensor("left"), inputs.tensor("right"));
    let ours = move || {
        let bvh = SegmentBvh::new(&set);
        vec![output("distance", bvh::distance(&bvh, &bvh, &pairs, &Default::default()).distances)]
    };

    let [left, right] = ["left", "right"].map(|side| inputs.numbers(side));
    let geo = move || {
        let between = |(&left, &right): (&f64, &f64)| {
            Euclidean.distance(&shapes[left as usize], &shapes[right as usize])
        };
        let distances: Vec<f64> = left.iter().zip(&right).map(between).collect();
        vec![output(
            "distance",
            Tensor::<1>::from_data(&distances[..], (&Device::flex(), burn::tensor::DType::F64)),
        )]
    };
    let peer = inputs.device.identity().is_none().then(|| ("geo", Box::new(geo) as _));
    Workload { ours: Box::new(ours), stock: None, peer }
}

//! Inputs on which a poor hierarchy is no better than brute force. Each time includes the build.

use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};
use burn_geometry::curve::Curves;
use burn_geometry::sdf::{self, GridLayout, Region};

use crate::Workload;
use crate::data::{Inputs, output};

pub fn road(inputs: &Inputs) -> Workload {
    let side = inputs.numbers("side")[0] as usize;
    let layout = GridLayout::new([side; 2], inputs.tensor("origin"), inputs.tensor("spacing"));
    let road = Region::roads(&Curves::closed(inputs.tensor("vertices")), inputs.tensor("widths"));
    let ours = move || vec![output("distance", sdf::bake(&road, &layout).values::<4>())];
    Workload::new(Box::new(ours), None)
}

pub fn nearest(inputs: &Inputs) -> Workload {
    let ring = Geometries::new(inputs.tensor("vertices"), Kind::Segments);
    let points = inputs.tensor::<3, Float>("points");
    let ours = move || {
        let found = bvh::nearest(&SegmentBvh::new(&ring), points.clone(), &Default::default());
        vec![output("distance", found.distances)]
    };
    Workload::new(Box::new(ours), None)
}

pub fn rays(inputs: &Inputs) -> Workload {
    let ring = Geometries::new(inputs.tensor("vertices"), Kind::Segments);
    let [origins, directions] =
        ["points", "directions"].map(|name| inputs.tensor::<3, Float>(name));
    let ours = move || {
        let hits = bvh::ray_cast(
            &SegmentBvh::new(&ring),
            origins.clone(),
            directions.clone(),
            &Default::default(),
        );
        vec![output("distance", hits.distances)]
    };
    Workload::new(Box::new(ours), None)
}

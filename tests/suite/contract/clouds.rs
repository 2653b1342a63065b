//! The table's ops on clouds.

use burn::prelude::*;
use burn_geometry::cloud::{self, CloudBvh, Clouds};

use super::table::{Op, queries};
use super::trial::Call;

fn clouds(call: &mut Call, axes: &'static str) -> Clouds {
    Clouds::new(call.coordinates(axes, -4.0, 4.0)).with_counts(call.counts("G"))
}

pub const CLOUD: &[Op] = &[
    ("cloud::knn", |call| {
        let found = cloud::knn(
            &CloudBvh::new(&clouds(call, "GN3")),
            queries(call, "BQ3"),
            4,
            &Default::default(),
        );
        call.result("BQ4", found.distances);
        call.labels("BQ4", found.indices);
    }),
    ("cloud::chamfer", |call| {
        let losses =
            cloud::chamfer(&clouds(call, "GN2"), &clouds(call, "GM2"), &Default::default());
        call.result("G", losses);
    }),
    ("cloud::chamfer_all_pairs", |call| {
        let left = clouds(call, "GN3");
        let pair =
            Tensor::from_floats([[[0.0, 1.0, 2.0]], [[3.0, 0.0, -1.0]]], &left.points().device());
        let right = Clouds::new(pair.cast(left.points().dtype()));
        call.result("G2", cloud::chamfer_all_pairs(&left, &right, &Default::default()));
    }),
    ("cloud::farthest and gather", |call| {
        let chosen = cloud::farthest(&clouds(call, "GN3"), 4);
        let values = cloud::gather(call.samples::<3>("GMC"), chosen.clone(), &Default::default());
        call.result("G4C", values);
        call.labels("G4", chosen);
    }),
];

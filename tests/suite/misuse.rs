//! Misuse panics before any launch, and says what was wrong.

use burn::tensor::DType;
use burn_geometry::Queries;
use burn_geometry::bvh::{self, Geometries, Kind, Part, SegmentBvh};
use burn_geometry::curve::{self, Curves, Policy, ResampleOptions};
use burn_geometry::sdf::{self, SdfGrid};

use crate::sdf::unit_grid;
use crate::support::*;

#[test]
fn curves() {
    let two = Curves::open(floats(&[0.0; 12], [2, 3, 2]));
    let options = ResampleOptions::default().with_table(true);
    assert_panics("Curves::open: `points` must have a last axis of 2 or 3, got [1, 1, 4]", || {
        Curves::open(floats(&[0.0; 4], [1, 1, 4]))
    });
    assert_panics("`counts` must have shape [2], got [1]", || two.clone().with_counts(ints(&[1])));
    for spacing in [0.0, -1.0, NAN, INF, 1e-60] {
        assert_panics("resample_constant_spacing: `spacing` must be positive", || {
            curve::resample_constant_spacing(&two, spacing, 4, &options)
        });
    }
    assert_panics("`num` must not exceed 16777216", || {
        curve::arc_resample(&two, usize::MAX, &options)
    });
    assert_panics("`arc_lengths` must have an index, or a row for each of 2 maps, got 3", || {
        curve::interpolate(&two, floats(&[0.0; 3], [3, 1]), &Default::default())
    });
    let resampled = curve::arc_resample(&two, 4, &options);
    for policy in [Policy::Linear, Policy::Angle] {
        assert_panics("`policy` must be Nearest or Previous for integer labels", || {
            curve::resample_channels(
                ints(&[0; 6]).reshape([2, 3]),
                resampled.table.as_ref().unwrap(),
                policy,
            )
        });
    }
    assert_panics("`active` must have shape [2], or one row for all, got [3]", || {
        resampled.update(&two, bools(&[true; 3]))
    });
}

#[test]
fn geometries() {
    let parts = [[Part::new(Kind::Line, 3)]];
    assert_panics("`vertices` must have shape [3, 2], got [2, 2]", || {
        Geometries::ragged(floats(&[0.0; 4], [2, 2]), &parts)
    });
    let bvh = SegmentBvh::new(&Geometries::new(row(&[[0.0; 2]; 3]), Kind::Line));
    assert_panics("bvh::nearest: `points` must have a last axis of 2", || {
        bvh::nearest(&bvh, floats(&[0.0; 3], [1, 1, 3]), &Default::default())
    });
    assert_panics("`index` must have shape [1], got [2]", || {
        Queries::new(row(&[[0.0; 2]])).with_index(ints(&[0, 0]))
    });
    if has_dtype(DType::F64, "mixed precision") {
        assert_panics("`points` must be F32, got F64", || {
            bvh::nearest(&bvh, floats_as(&[0.0; 2], [1, 1, 2], DType::F64), &Default::default())
        });
    }
}

#[test]
fn grids() {
    let values = floats(&[0.0; 4], [1, 1, 2, 2]);
    assert_panics("`origin` must have shape [1, 2]", || {
        SdfGrid::new(values.clone(), floats(&[0.0; 3], [1, 3]), floats(&[1.0; 2], [1, 2]))
    });
    assert_panics("`values` must have a node on every axis", || {
        unit_grid(floats(&[], [1, 1, 0, 2]))
    });
    assert_panics("sdf::sample: `values` must be on", || {
        sdf::sample(
            &unit_grid(values),
            burn::tensor::Tensor::zeros([1, 1, 2], &another_device()),
            &Default::default(),
        )
    });
}

//! Past a size limit, an op refuses at once and names the limit.

use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};
use burn_geometry::curve::{self, Curves};
use burn_geometry::ndimage::{self, Zoom};
use burn_geometry::sdf::{self, GridLayout, Region};

use crate::support::*;

/// A tensor of any size that takes no memory.
fn spread<const D: usize>(shape: [usize; D]) -> Tensor<D> {
    floats(&[1.0], [1; D]).expand(shape)
}

fn bake(nodes: usize) {
    let post = Region::roads(&Curves::open(row(&[[0.0; 2]])), spread([1, 1]));
    sdf::bake(&post, &GridLayout::new([nodes; 2], spread([1, 2]), spread([1, 2])));
}

#[test]
fn a_grid_that_is_too_large() {
    assert_panics("`layout` must have at most 16777216 nodes on an axis, got 16777217", || {
        bake((1 << 24) + 1)
    });
    assert_panics("`the result` must have at most 2^40 elements", || bake(1 << 24));
    // Four terabytes, which is within that limit.
    match device_name().as_str() {
        "remote" => skip("the largest buffer: the server checks it, and closes the connection"),
        "flex" | "ndarray" => assert_panics("must fit in this machine's memory", || bake(1 << 20)),
        _ => assert_panics("this device", || bake(1 << 20)),
    }
}

#[test]
fn a_tiny_spacing() {
    let line = Curves::open(row(&[[0.0, 0.0], [1.0, 0.0]]));
    let resample = |spacing, capacity| {
        curve::resample_constant_spacing(&line, spacing, capacity, &Default::default())
    };
    assert_panics("`spacing` must be positive and within the range of f32", || resample(1e-40, 4));
    assert_panics("`capacity` must not exceed 16777216", || resample(1e-9, 1_000_000_000));
    let resampled = resample(1e-30, 4);
    assert_eq!([read(&resampled.counts), read(&resampled.truncated)], [[4.0], [1.0]]);
}

#[test]
fn a_huge_zoom() {
    let zoom = |zoom: Zoom| ndimage::zoom(spread([1, 1, 4, 4]), zoom, &Default::default());
    assert_panics("`zoom` must give at most 16777216 samples on an axis", || zoom(Zoom::by(1e9)));
    assert_panics("`the result` must have at most 2^40 elements", || zoom(Zoom::to([1 << 24; 2])));
}

#[test]
fn too_many_vertices_or_rays() {
    assert_panics("`vertices` must number at most 134217728", || {
        Geometries::new(spread([1 << 14, 1 << 14, 2]), Kind::Line)
    });
    let wall = SegmentBvh::new(&Geometries::new(spread([1, 2, 2]), Kind::Line));
    assert_panics("`the result` must have at most 2^40 elements", || {
        bvh::lidar(&wall, spread([1, 1 << 21, 3]), spread([1 << 21]), &Default::default())
    });
}

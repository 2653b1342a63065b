//! Repeating a point changes no frame and no offset.

use burn::prelude::*;
use burn_geometry::curve::{self, Curves};

use crate::support::*;

/// Each point's tangent, normal, heading, curvature and offset, as `[1, N, 8]`.
fn frames(curves: &Curves) -> Tensor<3> {
    let frames = curve::frames(curves, &Default::default());
    let moved = curve::offset(curves, frames.headings.ones_like(), &Default::default()).points();
    let [headings, curvatures] = [frames.headings, frames.curvatures].map(|x| x.unsqueeze_dim(2));
    Tensor::cat(vec![frames.tangents, frames.normals, headings, curvatures, moved], 2)
}

#[test]
fn a_loop_that_repeats_its_start_bends_evenly() {
    let points = row(&[[2.0, 0.0], [0.0, 2.0], [-2.0, 0.0], [0.0, -2.0], [2.0, 0.0]]);
    let frames = curve::frames(&Curves::closed(points), &Default::default());
    assert_values(&frames.curvatures, &[0.5; 5], 1e-6);
}

#[test]
fn runs_anywhere_and_of_any_length_have_the_frame_of_their_point() {
    let points = row(&Random::new(131).star(5, [0.0; 2], 3.0)).require_grad();
    let long = 300_000;
    for (make, runs) in [
        (Curves::open as fn(_) -> _, [3, 1, 2, 1, 4, 0]),
        (Curves::open, [1, 2, long, 3, 1, 0]),
        (Curves::closed, [2, 1, 3, 1, 2, 0]),
        (Curves::closed, [long, 1, 1, 2, 1, long]),
    ] {
        let sources = (0..6).flat_map(|point| std::iter::repeat_n(point as i64 % 5, runs[point]));
        let sources: Vec<i64> = sources.collect();
        // The slot beyond the count equals the last point, and is no part of its run.
        let padded = ints(&[&sources[..], &sources[sources.len() - 1..]].concat());
        let repeated =
            make(points.clone().select(1, padded)).with_counts(ints(&[sources.len() as i64]));
        let actual = frames(&repeated).narrow(1, 0, sources.len());
        let expected = frames(&make(points.clone())).select(1, ints(&sources));
        assert_values(&actual, &read(&expected), 0.0);
        if !runs.contains(&long) {
            let weights = Random::new(132).tensor(actual.dims(), -1.0, 1.0);
            let [actual, expected] =
                [actual, expected].map(|x| gradient((x * weights.clone()).sum(), &points));
            assert_close(&actual, &expected, 1e-5);
        }
    }
}

#[test]
fn a_curve_of_one_place_has_no_direction() {
    for make in [Curves::open, Curves::closed] {
        let expected = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 3.0, 4.0].repeat(3);
        assert_values(&frames(&make(row(&[[3.0, 4.0]; 3]))), &expected, 0.0);
    }
}

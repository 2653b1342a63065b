use burn_geometry::curve::{self, Curves, FrenetOptions, Projected, ReferencePaths};
use burn_geometry::{Padding, Queries};

use crate::pitfalls::square;
use crate::support::*;

#[track_caller]
fn assert_place(found: &Projected, arc_lengths: &[f64], offsets: &[f64]) {
    assert_values(&found.arc_lengths, arc_lengths, 1e-5);
    assert_values(&found.offsets, offsets, 1e-5);
}

#[test]
fn a_window_keeps_to_its_own_leg_of_a_hairpin() {
    let paths = ReferencePaths::new(&Curves::open(row(&[
        [0.0, 0.0],
        [10.0, 0.0],
        [10.0, 1.0],
        [0.0, 1.0],
    ])));
    assert_place(&curve::project(&paths, row(&[[4.0, 0.6]]), &Default::default()), &[17.0], &[0.4]);
    // From 9.5 the window touches the other leg, but only far from the point.
    let previous = floats(&[3.9, 9.5, 16.0, -50.0, NAN], [1, 5]);
    let found =
        curve::project_near(&paths, row(&[[4.0, 0.6]; 5]), previous, 2.0, &Default::default());
    assert_place(&found, &[4.0, 4.0, 17.0, 4.0, NAN], &[0.6, 0.6, 0.4, 0.6, NAN]);
}

#[test]
fn windows_and_progress_cross_the_start_line() {
    let paths = ReferencePaths::new(&Curves::closed(row(&square(0.0, 10.0))));
    let (points, previous) = (
        row(&[[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0], [1.0, 0.5]]),
        floats(&[39.0, 1.0, 38.0, 119.0], [1, 4]),
    );
    let found = curve::project_near(&paths, points, previous.clone(), 3.0, &Default::default());
    assert_place(&found, &[1.0, 39.0, 0.0, 1.0], &[0.0, 0.0, -(2f64.sqrt()), 0.5]);
    assert_values(
        &curve::progress(&paths, previous, found.arc_lengths, &Default::default()),
        &[2.0, -2.0, 2.0, 2.0],
        1e-5,
    );

    let open = ReferencePaths::new(&Curves::open(row(&square(0.0, 10.0))));
    let from = Queries::new(floats(&[29.0, 29.0], [2, 1])).with_index(ints(&[0, 1]));
    for (padding, pad) in [(Padding::Nan, NAN), (Padding::Zero, 0.0)] {
        let (to, options) =
            (floats(&[1.0, 1.0], [2, 1]), FrenetOptions::default().with_padding(padding));
        assert_values(&curve::progress(&open, from.clone(), to, &options), &[-28.0, pad], 0.0);
    }
}

#[test]
fn the_side_is_right_past_a_sharp_corner_and_repeated_points() {
    let spike = [[0.0, 0.0], [0.0, 0.0], [10.0, 0.0], [10.0, 0.0], [0.0, 1.0]];
    let paths = ReferencePaths::new(&Curves::open(row(&spike)));
    // The first is left of the arriving segment's line, yet outside a left turn.
    let found = curve::project(
        &paths,
        row(&[[14.0, 3.0], [14.0, -3.0], [-3.0, -4.0]]),
        &Default::default(),
    );
    assert_place(&found, &[10.0, 10.0, 0.0], &[-5.0; 3]);
    assert_values(&found.tangents, &[1.0, 0.0].repeat(3), 1e-6);
}

#[test]
fn the_offset_has_a_gradient_on_the_curve_itself() {
    let paths = ReferencePaths::new(&Curves::open(row(&[[0.0, 0.0], [0.0, 8.0]])));
    let points = row(&[[0.0, 2.0], [0.0, 0.0]]).require_grad();
    let offsets = curve::project(&paths, points.clone(), &Default::default()).offsets;
    assert_close(&gradient(offsets.sum(), &points), &[-1.0, 0.0, -1.0, 0.0], 1e-6);
}

#[test]
fn unprojecting_and_projecting_undo_each_other() {
    let mut random = Random::new(70);
    let paths = ReferencePaths::new(&Curves::closed(row(&square(0.0, 10.0))));
    let along: Vec<f64> = (0..200)
        .map(|index| f64::from(index % 4) * 10.0 + random.number(1.0, 9.0))
        .chain([NAN, 5.0])
        .collect();
    let across = [random.numbers(200, -0.9, 0.9), vec![0.0, NAN]].concat();
    let points = curve::unproject(
        &paths,
        floats(&along, [2, 101]),
        floats(&across, [2, 101]),
        &Default::default(),
    );
    let [along, across] = [along, across].map(|values| [&values[..200], &[NAN; 2]].concat());
    assert_place(&curve::project(&paths, points.clone(), &Default::default()), &along, &across);
    assert_place(
        &curve::project_near(
            &paths,
            points,
            floats(&[7.0; 202], [2, 101]),
            INF,
            &Default::default(),
        ),
        &along,
        &across,
    );
}

#[test]
fn empty_lone_and_bad_curves_stay_in_their_rows() {
    let points = floats(
        &[[0.0, 0.0, 4.0, 0.0], [0.0; 4], [0.0, 0.0, NAN, 0.0], [0.0, 0.0, 4.0, 0.0]].concat(),
        [4, 2, 2],
    )
    .require_grad();
    let paths = ReferencePaths::new(&Curves::open(points.clone()).with_counts(ints(&[2, 0, 2, 1])));
    let queries = floats(&[3.0, 4.0].repeat(4), [4, 1, 2]);
    let near = curve::project_near(
        &paths,
        queries.clone(),
        floats(&[0.0; 4], [4, 1]),
        1.0,
        &Default::default(),
    );
    for found in [curve::project(&paths, queries, &Default::default()), near.clone()] {
        assert_values(&found.arc_lengths, &[3.0, NAN, NAN, 0.0], 1e-6);
        assert_values(&found.offsets.abs(), &[4.0, NAN, NAN, 5.0], 1e-6);
    }
    assert_close(&gradient(near.arc_lengths.sum(), &points)[4..], &[0.0; 12], 0.0);
}

#[test]
fn arc_length_has_a_gradient_abreast_of_a_vertex_and_none_from_a_seam() {
    let road = ReferencePaths::new(&Curves::open(row(&[[0.0, 0.0], [1.0, 0.0], [2.0, 0.0]])));
    let point = row(&[[1.0, 0.5]]).require_grad();
    assert_close(
        &gradient(
            curve::project(&road, point.clone(), &Default::default()).arc_lengths.sum(),
            &point,
        ),
        &[1.0, 0.0],
        1e-6,
    );

    let repeated = row(&[&square(0.0, 10.0)[..], &[[0.0, 0.0]]].concat()).require_grad();
    let paths = ReferencePaths::new(&Curves::closed(repeated.clone()));
    let found = curve::project_near(
        &paths,
        row(&[[-1.0, -1.0]]),
        floats(&[38.0], [1, 1]),
        1.0,
        &Default::default(),
    );
    assert_values(&found.arc_lengths, &[0.0], 0.0);
    assert_close(&gradient(found.arc_lengths.sum(), &repeated), &[0.0; 10], 0.0);
}

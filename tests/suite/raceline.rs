use std::f64::consts::TAU;

use burn_geometry_models::raceline::{RacelineOptions, optimise};
use burn_geometry_models::track::{Track, TrackPoint};

use crate::support::*;

fn track(name: &str, points: u32, widths: [f64; 2], centre: impl Fn(f64) -> [f64; 2]) -> Track {
    let point = |index| {
        TrackPoint::new(centre(f64::from(index) / f64::from(points) * TAU), widths[0], widths[1])
    };
    Track::new(name, (0..points).map(point)).unwrap()
}

#[test]
fn a_ragged_batch_finds_known_lines() {
    let far = [5e5, 6e6];
    // Anticlockwise, so the outside is on the right.
    let ring = track("ring", 150, [8.0, 4.0], |angle| {
        [far[0] + 40.0 * angle.cos(), far[1] + 40.0 * angle.sin()]
    });
    let eight =
        track("eight", 120, [6.0, 6.0], |angle| [90.0 * angle.sin(), 45.0 * (2.0 * angle).sin()]);
    let options = RacelineOptions::default().with_margin(1.0).with_steps(600);
    let mut bendings = Vec::new();
    let lines =
        optimise(&[ring, eight], &options, &device(), |progress| bendings.push(progress.bending))
            .unwrap();
    assert_close(
        &bendings[bendings.len() - 1..],
        &[(lines[0].bending + lines[1].bending) / 2.0],
        1e-3,
    );

    // A circle bends by 2 pi / r, so the widest is best.
    let radii: Vec<f64> =
        lines[0].points.iter().map(|point| reference::distance(point, &far)).collect();
    assert_close(&radii, &vec![47.0; radii.len()], 0.1);
    assert_close(&[lines[0].bending * 47.0, lines[0].length / 47.0], &[TAU; 2], 0.03);
    assert_close(&[lines[0].clearance, lines[1].clearance], &[1.0; 2], 0.1);

    // The line passes straight through the crossing, where the other leg's walls are in its way.
    let other_walls =
        lines[1].walls.iter().flat_map(|wall| reference::ring_segments(wall)).collect::<Vec<_>>();
    let close = lines[1]
        .points
        .iter()
        .filter(|&&point| reference::boundary_distance(point, &other_walls) < 0.85);
    assert!(
        close.clone().count() > 0
            && close.into_iter().all(|point| reference::distance(point, &[0.0; 2]) < 10.0)
    );
    assert!(lines[1].curvatures.iter().all(|curvature| curvature.abs() < 0.04));
}

#[test]
fn a_spike_in_a_wall_is_kept_clear_of() {
    // At a right angle, offsetting folds the inner wall into a spike of no width.
    let side = |index: u32| [f64::from(index % 12) * 5.0 - 30.0, -30.0];
    let turned = |index: u32| (0..index / 12).fold(side(index), |[x, y], _| [-y, x]);
    let square =
        Track::new("square", (0..48).map(|index| TrackPoint::new(turned(index), 5.0, 5.0)))
            .unwrap();
    let line = optimise(&[square], &RacelineOptions::default().with_steps(1000), &device(), |_| {})
        .unwrap()
        .remove(0);
    let segments = reference::ring_segments(&line.points);
    let least = line.walls[0]
        .iter()
        .map(|&vertex| reference::boundary_distance(vertex, &segments))
        .fold(INF, f64::min);
    assert_close(&[least], &[0.75], 0.05);
    assert!(line.walls[0].iter().all(|&vertex| reference::ring_contains(&line.points, vertex)));
}

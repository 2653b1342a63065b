use std::f64::consts::TAU;

use burn_geometry_models::raceline::{Format, Objective, RacelineOptions, optimise};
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

/// A polygon with a point every 5 cm, and 1.1 m of road to each side.
fn polygon(corners: &[[f64; 2]]) -> Vec<TrackPoint> {
    let side = |(a, b): (&[f64; 2], &[f64; 2])| {
        let steps = (reference::distance(a, b) / 0.05).round();
        let at = |step| [0, 1].map(|axis| a[axis] + (b[axis] - a[axis]) * f64::from(step) / steps);
        (0..steps as u32).map(|step| TrackPoint::new(at(step), 1.1, 1.1)).collect::<Vec<_>>()
    };
    corners.iter().zip(corners.iter().cycle().skip(1)).flat_map(side).collect()
}

const SQUARE: [[f64; 2]; 4] = [[-5.0, -5.0], [5.0, -5.0], [5.0, 5.0], [-5.0, 5.0]];

#[test]
fn a_wall_that_folds_over_itself_is_no_wall() {
    let square = Track::new("square", polygon(&SQUARE)).unwrap();
    let line = optimise(&[square], &RacelineOptions::default().with_steps(700), &device(), |_| {})
        .unwrap()
        .remove(0);
    // Arcs of radius 3.14 m keep the margin, and bend by 2.
    assert!(line.bending < 2.0, "{}", line.bending);
    let inner = reference::ring_segments(&SQUARE.map(|corner| corner.map(|x| x * 0.78)));
    assert!(
        line.walls[0].iter().all(|&vertex| reference::boundary_distance(vertex, &inner) < 1e-3)
    );
    let (own, centre) = (reference::ring_segments(&line.points), reference::ring_segments(&SQUARE));
    let to_corners = inner.iter().map(|segment| reference::boundary_distance(segment[0], &own));
    let to_outside = line.points.iter().filter(|&&point| !reference::ring_contains(&SQUARE, point));
    let to_outside = to_outside.map(|&point| 1.1 - reference::boundary_distance(point, &centre));
    assert_close(
        &[to_corners.chain(to_outside).fold(INF, f64::min), 0.75],
        &[line.clearance; 2],
        0.01,
    );
}

#[test]
fn points_that_step_back_leave_the_walls_whole() {
    let (mut random, square) = (Random::new(17), polygon(&SQUARE));
    let lopsided = square.iter().map(|point| TrackPoint::new(point.position, 0.9, 1.3));
    let noisy = square.iter().map(|point| {
        TrackPoint::new(point.position.map(|x| x + random.number(-0.04, 0.04)), 1.1, 1.1)
    });
    let overshooting = square.iter().chain(&square[..3]).copied();
    let tracks = [lopsided.collect::<Vec<_>>(), noisy.collect(), overshooting.collect()]
        .map(|points| Track::new("square", points).unwrap());
    let options = RacelineOptions::default().with_steps(1);
    for line in optimise(&tracks, &options, &device(), |_| {}).unwrap() {
        let [inner, outer] = &line.walls;
        assert!(inner.iter().all(|[x, y]| (3.6..4.0).contains(&x.abs().max(y.abs()))), "{inner:?}");
        assert!(outer.iter().all(|[x, y]| (5.4..6.2).contains(&x.abs().max(y.abs()))), "{outer:?}");
        assert!(line.clearance > 0.5, "{}", line.clearance);
    }
}

#[test]
fn a_narrow_road_gets_a_margin_of_its_own_only_on_request() {
    let ring =
        |width| track("ring", 60, [width; 2], |angle| [5.0 * angle.cos(), 5.0 * angle.sin()]);
    let (tracks, options) = ([ring(0.6), ring(0.8)], RacelineOptions::default().with_steps(1));
    assert!(
        optimise(&tracks, &options, &device(), |_| {})
            .unwrap_err()
            .to_string()
            .contains("leaves no room")
    );
    let lines = optimise(&tracks, &options.with_fits_margin(true), &device(), |_| {}).unwrap();
    assert_eq!([lines[0].margin, lines[1].margin], [0.3, 0.75]);
}

#[test]
fn an_open_road_is_driven_from_a_standstill_to_its_end() {
    let straight =
        Track::open("climb", [0.0, 300.0].map(|x| TrackPoint::new([x, 0.0], 5.0, 5.0))).unwrap();
    let mut options = RacelineOptions::default().with_steps(1);
    options.limits.top_speed = 30.0;
    let line =
        optimise(std::slice::from_ref(&straight), &options, &device(), |_| {}).unwrap().remove(0);
    // It reaches 30 m/s after 5 s and 75 m.
    assert_close(
        &[line.length, line.lap_seconds, line.clearance, line.speeds[0]],
        &[300.0, 12.5, 5.0, 0.0],
        0.01,
    );
    assert_eq!(line.to_csv_as(Format::Tum).lines().count(), 3 + line.points.len());
    let mixed = [straight, Track::generate(0)];
    assert!(
        optimise(&mixed, &options, &device(), |_| {})
            .unwrap_err()
            .to_string()
            .contains("must all be circuits")
    );
}

#[test]
fn the_fastest_line_beats_the_smoothest_within_the_cars_limits() {
    let oval = [track("oval", 90, [6.0; 2], |angle| [90.0 * angle.cos(), 30.0 * angle.sin()])];
    let options = RacelineOptions::default().with_steps(300);
    let [smooth, fast] = [Objective::Bending, Objective::Time].map(|objective| {
        optimise(&oval, &options.clone().with_objective(objective), &device(), |_| {})
            .unwrap()
            .remove(0)
    });
    assert!(fast.lap_seconds < 0.995 * smooth.lap_seconds && fast.clearance > 0.7, "{fast:?}");
    for (format, separator, zero, range) in [
        (Format::F1tenth, ";", 0.0, 0.0..=TAU),
        (Format::Tum, "; ", TAU / 4.0, -TAU / 2.0..=TAU / 2.0),
    ] {
        let text = fast.to_csv_as(format);
        assert_eq!(
            text.lines().nth(2),
            Some("# s_m; x_m; y_m; psi_rad; kappa_radpm; vx_mps; ax_mps2")
        );
        let parse = |line: &str| line.split(separator).map(|cell| cell.parse().unwrap()).collect();
        let rows: Vec<Vec<f64>> = text.lines().skip(3).map(parse).collect();
        assert_eq!(rows[0][1..], rows[rows.len() - 1][1..]);
        let (mut seconds, mut hardest) = (0.0, 0.0f64);
        for [own, next] in rows.array_windows() {
            let (heading, step) = (own[3] + zero, next[0] - own[0]);
            let ahead = (next[1] - own[1]) * heading.cos() + (next[2] - own[2]) * heading.sin();
            assert!(range.contains(&own[3]) && ahead > 0.99 * step && own[6] < 6.001, "{own:?}");
            hardest = hardest.max(own[6].hypot(own[4] * own[5] * own[5]));
            seconds += 2.0 * step / (own[5] + next[5]);
        }
        assert_close(&[seconds, hardest], &[fast.lap_seconds, 12.0], 0.01);
    }
}

#[test]
fn a_narrow_point_between_wide_ones_is_kept_clear_of() {
    let point = |index: u32| {
        let angle = f64::from(index) / 90.0 * TAU;
        TrackPoint::new(
            [40.0 * angle.cos(), 40.0 * angle.sin()],
            if index == 0 { 4.0 } else { 6.0 },
            6.0,
        )
    };
    let ring = Track::new("ring", (0..90).map(point)).unwrap();
    let line = optimise(&[ring], &RacelineOptions::default().with_steps(600), &device(), |_| {})
        .unwrap()
        .remove(0);
    assert_close(&[reference::signed_distance([44.0, 0.0], &[line.points])], &[0.75], 0.05);
}

//! Occupancy maps, and the circuits in them.

use std::f64::consts::{FRAC_PI_2, PI};

use burn::prelude::*;
use burn_geometry::sdf;
use burn_geometry::sensor::Lidar;
use burn_geometry_models::Error;
use burn_geometry_models::map::{OccupancyMap, Start};
use burn_geometry_models::race::{Circuits, Race, RaceConfig, Simulation};
use burn_geometry_models::raceline::{RacelineOptions, optimise};
use burn_geometry_models::track::Track;

use crate::pose::poses;
use crate::support::*;

const USUAL: &str =
    "resolution: 0.1\norigin: [-6, -4, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n";

fn read_map(yaml: &str, picture: &[u8]) -> Result<OccupancyMap, Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("picture"), picture).unwrap();
    std::fs::write(folder.path().join("map.yaml"), format!("image: picture\n{yaml}")).unwrap();
    OccupancyMap::read(folder.path().join("map.yaml"))
}

fn pgm(width: usize, greys: &[u8]) -> Vec<u8> {
    [format!("P5\n# a map\n{width} {}\n255\n", greys.len() / width).as_bytes(), greys].concat()
}

#[test]
fn a_maps_yaw_turns_it_about_its_corner() {
    let yaml =
        USUAL.replace("0.1\n", "0.5\n").replace("[-6, -4, 0]", &format!("[1, 2, {FRAC_PI_2}]"));
    let map = read_map(&yaml, &pgm(3, &[254, 254, 254, 254, 254, 0])).unwrap();
    let robots =
        poses(floats(&[0.75, 2.25, FRAC_PI_2, 0.25, 3.25, 0.0, 0.25, 2.25, FRAC_PI_2], [1, 3, 3]));
    let ranges =
        sdf::lidar(map.obstacles(&device()), &map.aligned(&robots), &Lidar::circle(1, &device()));
    assert_values(&ranges, &[0.75, 0.25, INF], 1e-5);
}

#[test]
fn greys_become_cells_as_in_navigation2() {
    let mut png = std::io::Cursor::new(Vec::new());
    let pixels = [[0, 0, 0, 255], [205, 205, 205, 255], [254, 254, 254, 255], [254, 254, 254, 254]];
    image::RgbaImage::from_raw(4, 1, pixels.concat())
        .unwrap()
        .write_to(&mut png, image::ImageFormat::Png)
        .unwrap();
    assert_eq!(read_map(USUAL, png.get_ref()).unwrap().cells(), [100, -1, 0, -1]);
    for (yaml, cells) in [
        (USUAL.into(), [100, -1, 0, -1]),
        (USUAL.replace("0.196", "0.25"), [100, 0, 0, -1]),
        (USUAL.replace("negate: 0", "negate: true"), [0, 100, 100, -1]),
        (format!("{USUAL}mode: Scale"), [100, 0, 0, 67]),
        (format!("{USUAL}mode: raw"), [0, -1, -1, -1]),
    ] {
        assert_eq!(read_map(&yaml, &pgm(4, &[0, 205, 254, 128])).unwrap().cells(), cells, "{yaml}");
    }
}

#[test]
fn a_bad_map_is_refused_with_its_cause() {
    let white = pgm(2, &[254; 4]);
    for (yaml, picture, cause) in [
        (USUAL.replace("negate: 0\n", ""), &white[..], "map.yaml: missing field `negate`"),
        (USUAL.replace("-4, 0", "-4"), &white, "origin: invalid length 2"),
        (USUAL.replace("0.1\n", "0\n"), &white, "`resolution` must be a positive"),
        (format!("{USUAL}mode: binary"), &white, "`mode` must be trinary"),
        (USUAL.into(), &white[..white.len() - 1], "picture: this is no whole PGM or PNG"),
        (USUAL.into(), b"P5 99999 99999 255 ", "may have 1 to 67108864"),
    ] {
        let error = read_map(&yaml, picture).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

/// A hall of 11 m by 7 m within thin walls, with a bay, round a hollow island of 6 m by 2 m. It has one speck
/// beside the island, and another within.
fn is_wall(x: f64, y: f64) -> bool {
    let outline = |beyond: f64| (0.0..0.2).contains(&beyond);
    let hall = (x.abs() - 5.5).max(y.abs() - 3.5).min((x.abs() - 0.5).max((y - 3.0).abs() - 0.7));
    let speck = |at: [f64; 2]| (x - at[0]).abs().max((y - at[1]).abs()) < 0.1;
    outline(hall)
        || outline((x.abs() - 2.8).max(y.abs() - 0.8))
        || speck([1.0, -1.3])
        || speck([1.0, 0.0])
}

fn centre(pixel: usize) -> [f64; 2] {
    [(pixel % 120) as f64 / 10.0 - 5.95, 3.95 - (pixel / 120) as f64 / 10.0]
}

fn drawn(is_wall: impl Fn(f64, f64) -> bool) -> OccupancyMap {
    let greys: Vec<u8> =
        (0..120 * 80).map(centre).map(|[x, y]| if is_wall(x, y) { 0 } else { 254 }).collect();
    read_map(USUAL, &pgm(120, &greys)).unwrap()
}

#[test]
fn the_circuit_goes_round_the_island_and_keeps_its_margin_from_the_cells() {
    let (map, device) = (drawn(is_wall), device().without_autodiff());
    let area = |track: &Track| {
        let ring: Vec<_> = track.points().iter().map(|point| point.position).collect();
        reference::ring_segments(&ring).iter().map(|[a, b]| a[0] * b[1] - a[1] * b[0]).sum::<f64>()
            / 2.0
    };
    let track = map.circuit(None, &device).unwrap();
    let reversed = map.circuit(Some(Start::new([0.0, -2.0], Some(PI))), &device).unwrap();
    assert!(area(&track) > 30.0 && (area(&track) + area(&reversed)).abs() < 1e-6);
    assert!(reference::distance(&reversed.points()[0].position, &[0.0, -2.25]) < 0.2);

    let options = RacelineOptions::default().with_margin(0.4).with_steps(600);
    let line = optimise(&[track], &options, &device, |_| {}).unwrap().remove(0);
    let own = reference::ring_segments(&line.points);
    let cells = (0..120 * 80).map(centre).filter(|&[x, y]| is_wall(x, y));
    let corners = cells.flat_map(|[x, y]| {
        [[x - 0.05, y - 0.05], [x + 0.05, y - 0.05], [x - 0.05, y + 0.05], [x + 0.05, y + 0.05]]
    });
    let least =
        corners.map(|corner| reference::boundary_distance(corner, &own)).fold(INF, f64::min);
    assert_close(&[least], &[line.clearance], 0.01);
    assert!((0.4..0.45).contains(&least), "{least}");
}

#[test]
fn the_loop_that_holds_the_origin_is_taken_however_small_its_island() {
    let is_wall = |x: f64, y: f64| {
        !((0.3..2.5).contains(&(x + 1.0).hypot(y)) || (1.0..1.8).contains(&(x - 3.8).hypot(y)))
    };
    let track = drawn(is_wall).circuit(None, &device().without_autodiff()).unwrap();
    assert!(track.points().iter().all(|point| point.position[0] < 1.5));
}

#[test]
fn a_map_without_one_clear_loop_says_so() {
    let two_rooms = |x: f64, y: f64| !(0.5..2.5).contains(&(x.abs() - 3.0).hypot(y));
    for (map, start, cause) in [
        (drawn(is_wall), Some([2.9, 0.0]), "is inside a wall"),
        (drawn(is_wall), Some([9.0, 0.0]), "lies outside the map"),
        (drawn(is_wall), Some([5.9, 0.0]), "reaches the picture's border"),
        (drawn(is_wall), Some([0.0, 0.0]), "encloses no obstacle"),
        (drawn(|x, y| x.hypot(y) < 1.0), None, "the map has no loop"),
        (drawn(two_rooms), None, "the map has 2 loops"),
    ] {
        let start = start.map(|position| Start::new(position, None));
        let error = map.circuit(start, &device()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_cars_clearance_is_to_the_cells() {
    let (device, car) = (device().without_autodiff(), Simulation::tenth());
    let track = drawn(is_wall).circuit(None, &device).unwrap();
    let (origin, mut random) = (Circuits::origin(&track), Random::new(171));
    // The second circuit is the same road, with no cells.
    let plain = Track::new("plain", track.points().to_vec()).unwrap();
    let circuits = Circuits::from_tracks_for(&[track, plain], &car, &device).unwrap();
    let mut race = Race::new(circuits, &RaceConfig::new(2000).with_simulation(car));
    // Cars drive just beside the lines between cells, where the two sides of a corner are equally near.
    let mut start = || {
        let y = random.below(80) as f64 / 10.0 - 4.0 + random.number(-1e-4, 1e-4);
        [random.number(-6.0, 6.0) - origin[0], y - origin[1], 0.0]
    };
    let starts: Vec<f64> = (0..2000).flat_map(|_| start()).collect();
    let starts = floats(&starts, [1, 2000, 3]).without_autodiff().repeat_dim(0, 2);
    race.place_at(starts, Tensor::zeros([2, 2000], &device));
    let outcome = race.step(Tensor::zeros([2, 2000, 2], &device));

    let cells: Vec<_> = (0..120 * 80).map(centre).filter(|&[x, y]| is_wall(x, y)).collect();
    let [xs, ys, clearances] = [&outcome.cars.x, &outcome.cars.y, &outcome.clearance].map(read);
    let (to_cells, smooth) = clearances.split_at(2000);
    for car in 0..2000 {
        let place = [xs[car] + origin[0], ys[car] + origin[1]];
        let beyond =
            |cell: &[f64; 2]| [0, 1].map(|axis| ((place[axis] - cell[axis]).abs() - 0.05).max(0.0));
        let least = cells.iter().map(beyond).map(|[x, y]| x.hypot(y)).fold(INF, f64::min);
        match (smooth[car] >= 0.0, least > 0.0) {
            (true, true) => assert_close(&[to_cells[car]], &[least], 1e-4),
            (true, false) => assert!(to_cells[car] <= 0.0, "{place:?} is in a cell"),
            (false, _) => assert_close(&[to_cells[car]], &[smooth[car]], 1e-4),
        }
    }
    assert!(smooth.iter().filter(|&&clearance| clearance > 0.0).count() > 200);
}

//! Seeded fuzzing of our parsers. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` run more or other cases.

use std::collections::HashMap;

use burn_geometry::bvh::Geometries;
use burn_geometry::mesh::Meshes;
use burn_geometry::sdf::SdfGrid;
use burn_geometry_models::device::DeviceChoice;
use burn_geometry_models::race::Driver;
use burn_geometry_models::track::Track;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::File;
use super::formats::{FACET, HOUSE, cube, glb, parse, written};
use super::meshes::{CONTOURS, MESHES};
use super::samples::{PADDED, RAGGED, VOLUMES};
use crate::support::*;

fn config(cases: u32) -> ProptestConfig {
    let seeded = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    };
    proptest::test_runner::contextualize_config(seeded)
}

const TRACK: &str =
    "# x_m,y_m,w_tr_right_m,w_tr_left_m\n0.5,0,5.25,4\n80.5,0,5,4.5\n80.5,60,6,4\n0.5,60,5,3.75\n";
const TOKENS: &[&str] = &[
    ",", ";", "\t", "|", "\n", "\r", "\"", "#", " ", ".", "-", "e9", "1e999", "NaN", "x", "y_m",
    "#N/A", "###", "\u{feff}", "\u{2212}", "\0", "é", "7",
];

/// A place, the bytes to take out there, and those to put in.
type Splice = (Index, usize, Vec<u8>);

fn splices() -> impl Strategy<Value = Vec<Splice>> {
    let token = select(TOKENS).prop_map(|token| token.as_bytes().to_vec());
    vec((any::<Index>(), 0..4usize, prop_oneof![4 => token, 1 => vec(any::<u8>(), 0..3)]), 1..6)
}

fn spliced(bytes: &[u8], splices: Vec<Splice>) -> Vec<u8> {
    splices.into_iter().fold(bytes.to_vec(), |mut bytes, (place, len, new)| {
        let place = place.index(bytes.len());
        bytes.splice(place..bytes.len().min(place + len), new);
        bytes
    })
}

/// A well-formed safetensors file without a checksum, in which one array is another or is missing.
fn with_other_array(
    bytes: &[u8],
    which: Index,
    dtype: Dtype,
    shape: Vec<usize>,
    fill: &[u8],
) -> Vec<u8> {
    let mut metadata: HashMap<_, _> =
        SafeTensors::read_metadata(bytes).unwrap().1.metadata().clone().unwrap();
    metadata.remove("crc32");
    let mut arrays = SafeTensors::deserialize(bytes).unwrap().tensors();
    arrays.sort_by(|a, b| a.0.cmp(&b.0));
    let (name, old) = arrays.remove(which.index(arrays.len()));
    let shape = if shape.len() > 5 { old.shape().to_vec() } else { shape };
    let bits = shape.iter().try_fold(dtype.bitsize(), |bits, &size| bits.checked_mul(size));
    let len = bits.map(|bits| bits / 8).filter(|&len| len <= 1 << 16);
    let data: Vec<u8> = fill.iter().copied().cycle().take(len.unwrap_or(0)).collect();
    arrays.extend(len.map(|_| (name, TensorView::new(dtype, shape, &data).unwrap())));
    safetensors::serialize(arrays, Some(metadata)).unwrap()
}

proptest! {
    #![proptest_config(config(2000))]

    #[test]
    fn a_mangled_track_is_a_circuit_or_an_error_that_names_it(splices in splices()) {
        match Track::read(&File::with(&spliced(TRACK.as_bytes(), splices)).path) {
            Ok(track) => {
                prop_assert!(track.points().len() >= 3 && track.length().is_normal());
                prop_assert!(track.points().iter().all(|point| point.left >= 0.0 && point.right >= 0.0));
            }
            Err(error) => prop_assert!(error.to_string().contains("saved.bpk")),
        }
    }

    #[test]
    fn any_dialect_reads_as_the_clean_track(
        (delimiter, mark) in select(&[(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ",")][..]),
        newline in select(&["\n", "\r\n", "\n\n", "\r"][..]),
        quote in select(&["", "\"", " "][..]),
        opening in select(&["", "\u{feff}", "A circuit\n", "\u{feff}# measured in 2024\n\n"][..]),
        order in Just(vec![0, 1, 2, 3]).prop_shuffle(),
        (is_upper, is_closed, east) in (any::<bool>(), any::<bool>(), select(&[0.0, 4e6][..])),
        points in vec([-900.0..900.0, -900.0..900.0, 1.0..9.0, 1.0..9.0f64], 3..9),
        repeated in any::<Index>(),
    ) {
        let points: Vec<_> = points.into_iter().map(|[x, y, right, left]| [x + east, y, right, left]).collect();
        let mut rows = points.clone();
        let repeated = repeated.index(rows.len());
        rows.insert(repeated, rows[repeated]);
        rows.extend(is_closed.then_some(points[0]));
        let header = ["x_m", "y_m", "w_tr_right_m", "w_tr_left_m"].map(|name| if is_upper { name.to_uppercase() } else { name.into() });
        let cells = rows.iter().map(|row| row.map(|number| number.to_string().replace('.', mark)));
        let line = |cells: [String; 4]| order.iter().map(|&column| format!("{quote}{}{quote}", cells[column])).collect::<Vec<_>>().join(delimiter);
        let text = opening.to_owned() + &std::iter::once(header).chain(cells).map(line).collect::<Vec<_>>().join(newline);
        let track = Track::read(&File::with(text.as_bytes()).path).unwrap();
        let found = track.points().iter().map(|point| [point.position[0], point.position[1], point.right, point.left]);
        prop_assert_eq!(found.collect::<Vec<_>>(), points);
    }

    #[test]
    fn a_mangled_mesh_is_proper_or_an_error_that_names_it(which in 0..7usize, splices in splices(), kept in 0.3..3.0) {
        let (extension, bytes) = match which {
            0 => ("stl", FACET.into()),
            1 => ("ply", HOUSE.into()),
            2 => ("glb", glb(serde_json::json!([{"mesh": 0}]))),
            3 => ("obj", "v 0 0 0\nv 4 0 0\nv 1 1 0\nv 0 4 0\nv 0 2 0\nf 2 3 4 5 1\n".into()),
            _ => (["obj", "stl", "ply"][which - 4], written(&cube(), ["obj", "stl", "ply"][which - 4])),
        };
        // Keeping a GLB's length lets the damage reach past its chunks.
        let splices = splices.into_iter().map(|(place, len, new)| (place, if which == 2 { new.len() } else { len }, new));
        let mut bytes = spliced(&bytes, splices.collect());
        bytes.truncate((bytes.len() as f64 * kept) as usize);
        if let Ok(mesh) = parse(extension, bytes) {
            prop_assert!(mesh.bounds().unwrap().as_flattened().iter().all(|x| x.is_finite()));
        }
    }

    #[test]
    fn a_device_that_parses_is_named_the_same_again(text in "(cuda|WGPU|flex|ws://h)?[:#0-9 xé-]{0,4}") {
        if let Ok(choice) = text.parse::<DeviceChoice>() {
            prop_assert_eq!(choice.to_string().parse::<DeviceChoice>().unwrap(), choice);
        }
    }

    #[test]
    fn a_file_with_any_arrays_loads_or_gives_an_error_that_names_it(
        sample in select(&[VOLUMES, PADDED, RAGGED, CONTOURS, MESHES][..]),
        which in any::<Index>(),
        dtype in select(&[Dtype::F32, Dtype::F64, Dtype::F16, Dtype::I32, Dtype::I64, Dtype::U64, Dtype::U8, Dtype::BOOL][..]),
        shape in vec(select(&[0, 1, 1, 2, 2, 3, 5, 1 << 25, 1 << 40][..]), 0..8),
        fill in vec(select(&[0, 0, 0, 1, 5, 16, 255][..]), 1..9),
    ) {
        let file = File::with(&with_other_array(sample, which, dtype, shape, &fill));
        let outcome = match sample {
            VOLUMES => SdfGrid::load(&file.path, &another_device()).map(drop),
            MESHES => Meshes::load(&file.path, &another_device()).map(drop),
            _ => Geometries::load(&file.path, &another_device()).map(drop),
        };
        prop_assert!(outcome.err().is_none_or(|error| error.to_string().contains("saved.bpk")));
    }
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn a_policy_with_a_damaged_header_is_whole_or_refused(place in 0..2048usize, byte in any::<u8>()) {
        let mut bytes = include_bytes!("../../../models/tests/stored/race-1/policy.bpk").to_vec();
        let probes = |bytes: &[u8]| Driver::load(&File::with(bytes).path, &another_device()).map(|driver| read(&driver.probes()));
        let expected = probes(&bytes).unwrap();
        bytes[place] = byte;
        prop_assert!(probes(&bytes).ok().is_none_or(|probes| probes == expected));
    }
}

//! A file that is cut, corrupt or of another kind gives an error that says so.

use std::path::Path;

use burn_geometry::FileError;
use burn_geometry::bvh::Geometries;
use burn_geometry::ndimage::{FilterOptions, SplineOptions};
use burn_geometry::sdf::SdfGrid;

use super::samples::{PADDED, RAGGED, SPLINE_OPTIONS, UNION, VOLUMES};
use super::{File, describe_grid, describe_set};
use crate::support::*;

type Describe = fn(&Path) -> Result<String, FileError>;

const GRID: Describe = |path| SdfGrid::load(path, &device()).map(|grid| describe_grid(&grid));
const SET: Describe = |path| Geometries::load(path, &device()).map(|set| describe_set(&set));
const SPLINE: Describe = |path| SplineOptions::load(path).map(|options| format!("{options:?}"));

#[test]
fn every_cut_is_refused_and_no_flipped_bit_changes_the_contents() {
    for (whole, describe) in [(VOLUMES, GRID), (PADDED, SET), (RAGGED, SET), (UNION, SET)] {
        let file = File::with(whole);
        let expected = describe(&file.path).unwrap();
        let after = |bytes: &[u8]| {
            std::fs::write(&file.path, bytes).map(|()| describe(&file.path)).unwrap()
        };
        for place in 0..whole.len() {
            assert!(
                matches!(after(&whole[..place]), Err(FileError::Contents { .. })),
                "cut at {place}"
            );
            let mut flipped = whole.to_vec();
            flipped[place] ^= 1 << (place % 8);
            assert!(
                after(&flipped).ok().is_none_or(|contents| contents == expected),
                "flipped at {place}"
            );
        }
    }
}

/// With the first `from` replaced by `to`, which is as long.
pub fn edited(bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
    let place = bytes.windows(from.len()).position(|window| window == from.as_bytes()).expect(from);
    [&bytes[..place], to.as_bytes(), &bytes[place + from.len()..]].concat()
}

/// The same, in a file that has no checksum.
fn rewritten(bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
    edited(&edited(bytes, "crc32", "notes"), from, to)
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let filter: Describe = |path| FilterOptions::load(path).map(|_| String::new());
    for (bytes, describe, cause) in [
        (PADDED.into(), GRID, "expected the type \"SdfGrid\", found \"Geometries\""),
        (SPLINE_OPTIONS.into(), filter, "expected the type \"FilterOptions\""),
        (SPLINE_OPTIONS.into(), SET, "this is not a whole safetensors file"),
        (edited(VOLUMES, "\"version\":\"1\"", "\"version\":\"2\""), GRID, "has version 2"),
        (edited(SPLINE_OPTIONS, "\"version\": 1", "\"version\": 2"), SPLINE, "has version 2"),
        (edited(UNION, "\"version\":\"2\"", "\"version\":\"4\""), SET, "has version 4"),
        (rewritten(UNION, "non_zero", "positive"), SET, "`fill_rule`: unknown variant"),
        (
            rewritten(UNION, "\x04\0\0\0\x04\0\0\0", "\x04\0\0\0\x02\0\0\0"),
            SET,
            "parts that are rings",
        ),
        (rewritten(VOLUMES, "cubic", "conic"), GRID, "`interpolation`: unknown variant `conic`"),
        (rewritten(VOLUMES, "[2,3]", "[3,2]"), GRID, "`origin` must have shape [2, 3]"),
        (rewritten(PADDED, "counts", "counte"), SET, "[\"counte\"] are not of this format"),
        (
            rewritten(RAGGED, "[16,2]", "[2,16]"),
            SET,
            "`vertices` must have 2 to 4 axes, the last of 2",
        ),
        (edited(SPLINE_OPTIONS, "order", "odour"), SPLINE, "unknown field `odour`"),
        (SPLINE_OPTIONS[..60].into(), SPLINE, "EOF while parsing an object at line 5"),
        (edited(PADDED, "ring", "line"), SET, "do not match the file's `crc32`"),
        (edited(VOLUMES, "[2,1,2,3,4]", "[2,1,2,4,3]"), GRID, "do not match the file's `crc32`"),
        ([&VOLUMES[..VOLUMES.len() - 1], &[0]].concat(), GRID, "do not match the file's `crc32`"),
    ] {
        let error = describe(&File::with(&bytes).path).unwrap_err().to_string();
        assert!(
            error.contains("saved.bpk: ") && error.contains(cause),
            "expected `{cause}` in `{error}`"
        );
    }
    let missing = File::with(b"").folder.path().join("nowhere/grid");
    assert!(matches!(GRID(&missing), Err(FileError::Io { .. })));
    assert!(matches!(SplineOptions::default().save(missing), Err(FileError::Io { .. })));
}

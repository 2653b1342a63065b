//! From a mesh file to a grid and back.

use std::f64::consts::PI;
use std::path::Path;

use burn_geometry::mesh::MeshData;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::run;

/// A box of 4 by 2 by 1, whose lowest corner is at `x`. Its top comes last.
fn brick(x: f64) -> String {
    let corner = |n: u8| format!("v {} {} {}\n", x + f64::from(4 * (n & 1)), n & 2, n >> 2);
    (0..8).map(corner).collect::<String>()
        + "f 1 5 7 3\nf 2 4 8 6\nf 1 2 6 5\nf 3 7 8 4\nf 1 3 4 2\nf 5 6 8 7\n"
}

fn folder_with(text: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("in.obj"), text).unwrap();
    folder
}

fn summary(folder: &Path, file: &str) -> Value {
    let outcome = run(folder, &["mesh", file, "--json"]);
    assert_eq!(outcome.stderr, "");
    serde_json::from_str(&outcome.stdout).unwrap()
}

fn there_and_back(text: &str, nodes: &str, level: &str) -> Value {
    let folder = folder_with(text);
    let bake = ["bake", "in.obj", "--nodes", nodes, "--out", "grid.safetensors"];
    let surface = ["surface", "grid.safetensors", "--level", level, "--out", "out.ply"];
    for arguments in [bake, surface] {
        let outcome = run(folder.path(), &[&arguments[..], &["--device", "flex"]].concat());
        assert!(outcome.succeeded && outcome.stderr.contains("layers"), "{}", outcome.stderr);
    }
    let found = summary(folder.path(), "out.ply");
    assert_eq!(found["closed"], true);
    let faces = MeshData::read(folder.path().join("out.ply")).unwrap().faces;
    assert!(faces.iter().all(|[a, b, c]| a != b && b != c && c != a));
    found
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= tolerance, "{found} is not {expected}");
}

#[test]
fn a_summary_is_one_object() {
    let expected = json!({
        "triangles": 12, "area": 28.0, "volume": null, "closed": true,
        "min": [1.0, 0.0, 0.0], "max": [5.0, 2.0, 1.0],
    });
    let mut found = summary(folder_with(&brick(1.0)).path(), "in.obj");
    assert_near(&found["volume"].take(), 8.0, 1e-14);
    assert_eq!(found, expected);
}

#[test]
fn a_surface_lies_where_its_mesh_did() {
    for (x, nodes) in [(0.0, "270"), (4e7 + 0.3, "50")] {
        let found = there_and_back(&brick(x), nodes, "0");
        assert_near(&found["volume"], 8.0, 0.1);
        assert_near(&found["min"][0], x, 0.01);
        assert_near(&found["max"][2], 1.0, 0.01);
    }
}

#[test]
fn open_and_flat_meshes_give_closed_surfaces() {
    let open = there_and_back(brick(0.0).trim_end_matches("f 5 6 8 7\n"), "40", "0");
    assert_near(&open["volume"], 8.0, 0.8);
    let flat = "v 0 0 0\nv 4 0 0\nv 4 4 0\nv 0 4 0\nf 1 2 3 4\n";
    assert_near(&there_and_back(flat, "40", "0.2")["volume"], 6.4 + 0.32 * PI, 0.15);
    // This level lies beyond the grid, whose border then closes the surface.
    assert_near(&there_and_back(flat, "10", "9")["volume"], 9.0 * 9.0 * 5.0, 1e-3);
}

#[test]
fn refusals_name_the_cause_and_leave_the_input() {
    let folder = folder_with(&brick(0.0));
    assert!(
        run(folder.path(), &["bake", "in.obj", "--nodes", "9", "--out", "g.safetensors"]).succeeded
    );
    for (arguments, cause) in [
        ("mesh none.obj", "none.obj"),
        ("bake in.obj --nodes 9 --out in.obj", "would be overwritten"),
        ("bake in.obj --nodes 9 --out g.ply", "must end in .safetensors"),
        ("bake in.obj --nodes 5000 --out h.safetensors", "8..=1024"),
        ("surface in.obj --out out.ply", "in.obj: this is not a whole safetensors file"),
        ("surface g.safetensors --out out.glb", "must end in .ply"),
        ("surface g.safetensors --out out.ply --level -5e0", "no node is below the level -5"),
    ] {
        let outcome = run(folder.path(), &arguments.split(' ').collect::<Vec<_>>());
        assert!(!outcome.succeeded && outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
    assert_eq!(std::fs::read_to_string(folder.path().join("in.obj")).unwrap(), brick(0.0));
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

//! Meshes in other programs' formats.

use burn_geometry::mesh::{self, MeshBvh, MeshData, Meshes};
use serde_json::{Value, json};

use super::File;
use crate::support::solid::{Solid, cloud};
use crate::support::*;

pub fn parse(extension: &str, bytes: impl AsRef<[u8]>) -> Result<MeshData, String> {
    let file = File::with(b"");
    let path = file.path.with_extension(extension);
    std::fs::write(&path, bytes).unwrap();
    MeshData::read(&path)
        .map_err(|error| error.to_string())
        .inspect_err(|error| assert!(error.contains("saved.")))
}

pub fn written(mesh: &MeshData, extension: &str) -> Vec<u8> {
    let file = File::with(b"");
    mesh.write(file.path.with_extension(extension)).unwrap();
    std::fs::read(file.path.with_extension(extension)).unwrap()
}

pub fn cube() -> MeshData {
    let Solid { vertices, faces } = Solid::cube();
    MeshData::new(vertices, faces.iter().map(|face| face.map(|index| index as u32)).collect())
}

fn area(mesh: &MeshData) -> f64 {
    Solid::new(
        &mesh.vertices,
        &mesh.faces.iter().map(|face| face.map(i64::from)).collect::<Vec<_>>(),
    )
    .area()
}

#[track_caller]
fn assert_refused(extension: &str, bytes: impl AsRef<[u8]>, cause: &str) {
    let error = parse(extension, bytes).unwrap_err();
    assert!(error.contains(cause), "{error}");
}

const CORNERS: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";
pub const FACET: &str = "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\nendsolid a\n";
pub const HOUSE: &str = "ply\nformat ascii 1.0\nelement vertex 5\nproperty float x\nproperty float y\nproperty float z\nproperty uchar red\n\
    element face 2\nproperty list uchar int vertex_index\nend_header\n0 0 0 9\n2 0 0 9\n2 1 0 9\n0 1 0 9\n1 2 0 9\n4 0 1 2 3\n3 3 2 4\n";

#[test]
fn what_is_written_is_read() {
    let mut fine = cube();
    fine.vertices[3] = [4e6 + 0.001, 0.1, -1e-9];
    for (mesh, extension) in
        [(&cube(), "ply"), (&fine, "PLY"), (&fine, "obj"), (&cube().welded(), "stl")]
    {
        assert_eq!(&parse(extension, written(mesh, extension)).unwrap(), mesh);
    }
}

#[test]
fn meshes_of_any_sizes_go_to_the_device_and_back() {
    let meshes = [parse("ply", HOUSE).unwrap(), MeshData::default(), cube()];
    assert_eq!(Meshes::upload(&meshes, &device()).download(), meshes);
    assert_eq!(meshes.map(|mesh| mesh.is_closed()), [false, true, true]);
}

#[test]
fn negative_indices_count_back_from_their_line() {
    let mesh = parse(
        "obj",
        format!("{CORNERS}f -3 -2 -1\nv 0 0 5\nv 2 0 5\nv 0 2 5\nf -3/1 -2//4 \\\n -1 # last"),
    )
    .unwrap();
    assert_eq!((area(&mesh), mesh.faces), (2.5, vec![[0, 1, 2], [3, 4, 5]]));
}

#[test]
fn a_face_without_its_vertex_is_refused_by_line() {
    for face in ["f 1 2 4", "f 0 1 2", "f -4 -2 -1"] {
        assert_refused("obj", format!("{CORNERS}{face}"), "line 4: there is no vertex");
    }
    assert_refused("obj", "v 0 0 0\nv 1 0 0\nv 0 nan 0\nf 1 2 3", "not finite");
    assert_refused("obj", "v 0,5 0 0", "line 1: expected a coordinate, found \"0,5\"");
    assert_refused("obj", CORNERS, "no faces");
    assert_refused("fbx", CORNERS, "must end in");
}

#[test]
fn a_concave_polygon_keeps_its_area_its_turn_and_its_corners() {
    let outline = [[2, 1], [1, 1], [1, 2], [0, 2], [0, 1], [0, 0], [1, 0], [2, 0]];
    let corners: String = outline.map(|[y, z]| format!("v 3 {y} {z}\n")).concat();
    for first in 0..8 {
        let face = |step: usize| {
            (0..8).map(|corner| format!(" {}", (first + corner * step) % 8 + 1)).collect::<String>()
        };
        let one = parse("obj", format!("{corners}f{}", face(1))).unwrap();
        assert_eq!((area(&one), one.faces.len()), (3.0, 6));
        assert!(parse("obj", format!("{corners}f{}\nf{}", face(1), face(7))).unwrap().is_closed());
    }
}

#[test]
fn a_polygon_that_is_not_flat_or_crosses_itself_leaves_no_gap() {
    for seed in 0..200 {
        let coordinate = |place: usize| ((seed * 15 + place) as f64).powi(2).sin();
        let corner = |at: usize| {
            format!(
                "v {} {} {}\n",
                coordinate(3 * at),
                coordinate(3 * at + 1),
                coordinate(3 * at + 2)
            )
        };
        let corners: String = (0..5).map(corner).collect();
        let mesh = parse("obj", corners + "f 1 2 3 4 5\nf 3 2 1\nf 4 3 1\nf 5 4 1").unwrap();
        assert!(mesh.faces.len() == 6 && mesh.is_closed(), "{mesh:?}");
    }
}

#[test]
fn more_than_a_header_declares_is_refused() {
    assert_refused("ply", HOUSE.replace("property uchar red\n", ""), "line 10: there are more");
    assert_refused("ply", HOUSE.replace("face 2", "face 1"), "line 17: there are more");
    assert_refused("ply", [written(&cube(), "ply"), vec![3, 1]].concat(), "there are more");
    let mut stl = written(&cube(), "stl");
    stl[80] = 6;
    assert_refused("stl", stl, "6 more facets");
}

#[test]
fn every_solid_is_read_and_a_binary_file_may_say_solid() {
    let two = parse("stl", FACET.repeat(2)).unwrap();
    assert_eq!((two.faces.len(), two.vertices.len(), area(&two)), (2, 3, 1.0));
    let mut binary = written(&parse("stl", FACET).unwrap(), "stl");
    binary[..10].copy_from_slice(b"solid part");
    assert_eq!((binary.len(), area(&parse("stl", &binary).unwrap())), (134, 0.5));
    binary[80..84].copy_from_slice(&[0, 0, 0, 200]);
    assert_refused("stl", binary, "it would need 167772160084 bytes, not 134");
    assert_refused("stl", &FACET[..FACET.len() - 12], "cut");
}

#[test]
fn ply_takes_quads_either_spelling_and_either_byte_order() {
    let house = parse("ply", HOUSE).unwrap();
    assert_eq!((house.faces.len(), area(&house)), (3, 3.0));
    let mut big =
        HOUSE[..HOUSE.find("0 0 0 9").unwrap()].replace("ascii", "binary_big_endian").into_bytes();
    for vertex in &house.vertices {
        big.extend(vertex.iter().flat_map(|&x| (x as f32).to_be_bytes()).chain([9]));
    }
    for face in [&[0, 1, 2, 3][..], &[3, 2, 4]] {
        big.extend(
            [face.len() as u8].into_iter().chain(face.iter().copied().flat_map(i32::to_be_bytes)),
        );
    }
    assert_eq!(parse("ply", &big).unwrap(), house);
    assert_refused("ply", &big[..big.len() - 1], "ends before");
    assert_refused("ply", HOUSE.replace("vertex 5", "vertex 9000000000"), "the header counts");
    assert_refused("ply", HOUSE.replace("2 1 0 9", "2 x 0 9"), "line 13: expected a number");
}

#[test]
fn text_reads_alike_however_it_was_saved() {
    for (extension, text) in
        [("obj", &*format!("# Café\n{CORNERS}f 1 2 3\n")), ("stl", FACET), ("ply", HOUSE)]
    {
        let wide: Vec<u8> =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let narrow = [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            format!("\u{feff}{text}"),
            text.replace(' ', "\t"),
        ];
        for bytes in narrow.map(String::into_bytes).into_iter().chain([wide]) {
            assert_eq!(parse(extension, bytes), Ok(parse(extension, text).unwrap()));
        }
    }
}

/// The cube, with its positions 24 bytes apart, under these nodes.
pub fn glb(nodes: Value) -> Vec<u8> {
    let positions = cube().vertices.into_iter().flat_map(|vertex| [vertex, [9.0; 3]]).flatten();
    let mut binary: Vec<u8> = positions.flat_map(|x| (x as f32).to_le_bytes()).collect();
    binary.extend(cube().faces.as_flattened().iter().map(|&index| index as u8));
    let document = json!({
        "scenes": [{"nodes": [0]}],
        "nodes": nodes,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "material": 7}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 8, "type": "VEC3"},
            {"bufferView": 1, "componentType": 5121, "count": 36, "type": "SCALAR"},
        ],
        "bufferViews": [{"byteLength": 192, "byteStride": 24}, {"byteOffset": 192, "byteLength": 36}],
        "buffers": [{}],
    });
    let chunk =
        |kind: &[u8], bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), kind, bytes].concat();
    [
        &b"glTF\x02\0\0\0\0\0\0\0"[..],
        &chunk(b"JSON", document.to_string().as_bytes()),
        &chunk(b"BIN\0", &binary),
    ]
    .concat()
}

#[test]
fn glb_honours_strides_and_nodes_and_turns_mirrored_faces() {
    assert_eq!(parse("glb", glb(json!([{"mesh": 0}]))).unwrap(), cube());
    let mirrored = parse("glb", glb(json!([{"mesh": 0, "scale": [-1, 1, 1]}]))).unwrap();
    let bvh = MeshBvh::new(&Meshes::upload(&[mirrored], &device()));
    assert_values(&mesh::winding_number(&bvh, cloud(&[[-0.5, 0.5, 0.5]])), &[1.0], 1e-5);
    let moved =
        json!({"children": [1], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 5, 0, 0, 1]});
    let turned = json!({"mesh": 0, "rotation": [0, 0, 0.5f64.sqrt(), 0.5f64.sqrt()], "scale": [2, 1, 1], "translation": [0, 0, 3]});
    let bounds = parse("glb", glb(json!([moved, turned]))).unwrap().bounds().unwrap();
    assert_close(bounds.as_flattened(), &[4.0, 0.0, 3.0, 5.0, 2.0, 4.0], 1e-12);
    assert_refused("glb", glb(json!([{"children": [0]}])), "in the scene twice");
}

//! STL, as text or binary.

use super::polygons::Polygons;
use super::{MeshData, Scalar, at_line, check_count, lines, text, vertex};
use crate::file::{Fault, ensure};

const HEADER: usize = 84;
const FACET: usize = 50;

pub fn read(bytes: &[u8]) -> Result<MeshData, Fault> {
    let count = bytes
        .get(HEADER - 4..HEADER)
        .map(|count| Scalar::Unsigned(4).decode(count, false) as usize);
    let needed = count.map_or(HEADER, |count| count.saturating_mul(FACET).saturating_add(HEADER));
    // A binary file may begin with "solid" too, but its count has a zero byte.
    let start = text(&bytes[..bytes.len().min(2 * HEADER)]).trim_start().to_lowercase();
    if bytes.len() != needed && start.starts_with("solid") && !start.contains('\0') {
        return read_text(&text(bytes));
    }
    let len = bytes.len();
    ensure!(
        needed <= len,
        "this is not text that begins with \"solid\", and as binary STL it would need {needed} bytes, not {len}"
    );
    // Some programs pad their files, but whole facets beyond the count would be lost.
    let rest = &bytes[needed..];
    ensure!(
        !rest.len().is_multiple_of(FACET) || rest.iter().all(|&byte| byte == 0),
        "it has {} more facets than its header counts",
        rest.len() / FACET
    );
    let facets = bytes[HEADER..needed].chunks(FACET);
    check_count(facets.len())?;
    let corner = |bytes: &[u8]| [0, 4, 8].map(|at| Scalar::Float(4).decode(&bytes[at..], false));
    let faces =
        (0..facets.len() as u32).map(|face| [0, 1, 2].map(|corner| 3 * face + corner)).collect();
    Ok(MeshData::new(
        facets.flat_map(|facet| facet[12..48].chunks(12).map(corner)).collect(),
        faces,
    )
    .welded())
}

fn read_text(text: &str) -> Result<MeshData, Fault> {
    let (mut polygons, mut corners, mut is_whole) = (Polygons::default(), 0, false);
    for (line, statement) in lines(text) {
        let mut words = statement.split_whitespace();
        while let Some(word) = words.next() {
            let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
            if is("solid") || is("endsolid") {
                is_whole = is("endsolid") || is_whole && corners == 0;
                break;
            } else if is("vertex") {
                polygons.corners.push(polygons.vertices.len() as u32);
                polygons.vertices.push(vertex(line, &mut words)?);
                (corners, is_whole) = (corners + 1, false);
            } else if is("endloop") {
                if std::mem::take(&mut corners) < 3 {
                    return Err(at_line(line, "a facet needs three corners"));
                }
                polygons.end()?;
            } else if is("facet") && corners > 0 {
                return Err(at_line(line, "the facet before has no \"endloop\""));
            }
        }
    }
    ensure!(is_whole && corners == 0, "the last solid has no \"endsolid\", so the file is cut");
    Ok(polygons.split().welded())
}

pub fn write(mesh: &MeshData) -> Result<Vec<u8>, Fault> {
    let mut bytes = format!("{:80}", "burn-geometry").into_bytes();
    bytes.extend((mesh.faces.len() as u32).to_le_bytes());
    for face in &mesh.faces {
        let [a, b, c] = face.map(|index| mesh.vertices[index as usize]);
        let flux = [(1, 2), (2, 0), (0, 1)]
            .map(|(u, v)| (b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u]));
        let length = flux[0].hypot(flux[1]).hypot(flux[2]).max(f64::MIN_POSITIVE);
        for &number in [flux.map(|x| x / length), a, b, c].as_flattened() {
            ensure!((number as f32).is_finite(), "a coordinate is too large for STL's f32");
            bytes.extend((number as f32).to_le_bytes());
        }
        bytes.extend([0, 0]);
    }
    Ok(bytes)
}

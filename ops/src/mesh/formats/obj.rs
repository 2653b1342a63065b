//! Wavefront OBJ.

use super::polygons::Polygons;
use super::{MeshData, at_line, lines, parsed, text, vertex};
use crate::file::Fault;

pub fn read(bytes: &[u8]) -> Result<MeshData, Fault> {
    let (text, mut polygons, mut words) = (text(bytes), Polygons::default(), Vec::new());
    // A face may name a vertex that comes later, so the highest is checked at the end.
    let mut highest = (0, 0);
    for (line, statement) in lines(&text).chain([(0, "")]) {
        let statement = statement.split('#').next().unwrap_or_default().trim_end();
        words.extend(statement.trim_end_matches('\\').split_whitespace());
        if statement.ends_with('\\') && matches!(words.first(), Some(&"v" | &"f")) {
            continue;
        }
        let mut words = words.drain(..);
        match words.next() {
            Some("v") => polygons.vertices.push(vertex(line, &mut words)?),
            Some("f") if words.len() < 3 => {
                return Err(at_line(line, "a face needs three corners"));
            }
            Some("f") => {
                for corner in words {
                    let stated: i32 = parsed(line, corner.split('/').next(), "a vertex's number")?;
                    let count = polygons.vertices.len() as i64;
                    let number = i64::from(stated) + if stated < 0 { count + 1 } else { 0 };
                    if number < 1 {
                        return Err(at_line(line, format_args!("there is no vertex {stated}")));
                    }
                    highest = highest.max((number as usize, line));
                    polygons.corners.push(number as u32 - 1);
                }
                polygons.end()?;
            }
            _ => {}
        }
    }
    let ((number, line), count) = (highest, polygons.vertices.len());
    match number <= count {
        true => Ok(polygons.split()),
        false => Err(at_line(
            line,
            format_args!("there is no vertex {number}, since the file has {count}"),
        )),
    }
}

pub fn write(mesh: &MeshData) -> Vec<u8> {
    let vertices = mesh.vertices.iter().map(|[x, y, z]| format!("v {x:?} {y:?} {z:?}\n"));
    let faces = mesh.faces.iter().map(|[a, b, c]| format!("f {} {} {}\n", a + 1, b + 1, c + 1));
    vertices.chain(faces).collect::<String>().into_bytes()
}

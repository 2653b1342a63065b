//! PLY, as text or binary in either byte order.

use super::polygons::Polygons;
use super::{MeshData, Scalar, at_line, lines, parsed, text};
use crate::file::{Fault, ensure};

const END: &[u8] = b"end_header";
const SURPLUS: &str = "there are more numbers than the header declares";

struct Element {
    name: String,
    count: usize,
    properties: Vec<Property>,
}

struct Property {
    name: String,
    /// That of a list's length.
    length: Option<Scalar>,
    scalar: Scalar,
}

pub fn read(bytes: &[u8]) -> Result<MeshData, Fault> {
    let decoded = encoding_rs::Encoding::for_bom(bytes).map(|_| text(bytes));
    let bytes = decoded.as_deref().map_or(bytes, str::as_bytes).trim_ascii_start();
    ensure!(bytes.starts_with(b"ply"), "a PLY file must begin with \"ply\"");
    let end = bytes
        .windows(END.len() + 1)
        .position(|word| b"\r\n".contains(&word[0]) && word[1..] == *END);
    let end = end
        .ok_or_else(|| Fault::Contents("there is no \"end_header\", so the file is cut".into()))?;
    let (header, body) = bytes.split_at(end + 1 + END.len());
    let header = text(header);
    let (format, elements) = read_header(&header)?;
    let least =
        elements.iter().map(|element| element.count.saturating_mul(element.properties.len()));
    let (least, len) = (least.fold(0, usize::saturating_add), body.len());
    ensure!(
        least <= len,
        "the header counts at least {least} numbers, but only {len} bytes follow it"
    );

    let cut = || Fault::Contents("the file ends before all that its header counts".into());
    if format == "ascii" {
        let (body, above) = (text(body), lines(&header).count() - 1);
        let mut words = lines(&body)
            .flat_map(|(line, text)| text.split_whitespace().map(move |word| (line, word)));
        let mut last = 0;
        let mesh = read_body(&elements, |_, begins_item| {
            let (line, word) = words.next().ok_or_else(cut)?;
            if std::mem::replace(&mut last, line) == line && begins_item {
                return Err(at_line(above + line, SURPLUS));
            }
            parsed(above + line, Some(word), "a number")
        })?;
        let surplus = words.next().filter(|(_, word)| word.parse::<f64>().is_ok());
        return surplus.map_or(Ok(mesh), |(line, _)| Err(at_line(above + line, SURPLUS)));
    }
    let is_big_endian = format == "binary_big_endian";
    ensure!(
        is_big_endian || format == "binary_little_endian",
        "the format {format:?} is not one of PLY's"
    );
    let newline = if bytes[..=end].ends_with(b"\r\n") && body.starts_with(b"\r\n") { 2 } else { 1 };
    let mut rest = body.get(newline..).unwrap_or_default();
    let mesh = read_body(&elements, |scalar, _| {
        Ok(scalar.decode(rest.split_off(..scalar.size()).ok_or_else(cut)?, is_big_endian))
    })?;
    ensure!(rest.trim_ascii().iter().all(|&byte| byte == 0), "{SURPLUS}");
    Ok(mesh)
}

fn read_header(header: &str) -> Result<(&str, Vec<Element>), Fault> {
    let (mut format, mut elements) = ("", Vec::<Element>::new());
    for (line, statement) in lines(header) {
        let scalar = |name: &str| match name {
            "char" | "int8" => Ok(Scalar::Signed(1)),
            "short" | "int16" => Ok(Scalar::Signed(2)),
            "int" | "int32" => Ok(Scalar::Signed(4)),
            "int64" => Ok(Scalar::Signed(8)),
            "uchar" | "uint8" => Ok(Scalar::Unsigned(1)),
            "ushort" | "uint16" => Ok(Scalar::Unsigned(2)),
            "uint" | "uint32" => Ok(Scalar::Unsigned(4)),
            "uint64" => Ok(Scalar::Unsigned(8)),
            "float" | "float32" => Ok(Scalar::Float(4)),
            "double" | "float64" => Ok(Scalar::Float(8)),
            _ => Err(at_line(line, format_args!("{name:?} is not a type of PLY's"))),
        };
        match (&statement.split_whitespace().collect::<Vec<_>>()[..], elements.last_mut()) {
            (["format", name, ..], _) => format = name,
            (["element", name, count], _) => {
                let count = parsed(line, Some(count), "a count")?;
                elements.push(Element { name: name.to_string(), count, properties: Vec::new() });
            }
            (["property", kind @ .., item, name], Some(element))
                if matches!(kind, [] | ["list", _]) =>
            {
                let length = kind.last().map(|length| scalar(length)).transpose()?;
                element.properties.push(Property {
                    name: name.to_string(),
                    length,
                    scalar: scalar(item)?,
                });
            }
            (["element" | "property", ..], _) => {
                return Err(at_line(line, "this declaration is malformed"));
            }
            _ => {}
        }
    }
    Ok((format, elements))
}

/// `next` gives a number, and is told whether that begins a vertex, a face or another item.
fn read_body(
    elements: &[Element],
    mut next: impl FnMut(Scalar, bool) -> Result<f64, Fault>,
) -> Result<MeshData, Fault> {
    let whole = |number: f64, what: &str| {
        ensure!(
            f64::from(number as u32) == number,
            "{what} is {number}, and not a whole number from 0"
        );
        Ok(number as u32)
    };
    let mut polygons = Polygons::default();
    for Element { name, count, properties } in
        elements.iter().filter(|element| !element.properties.is_empty())
    {
        let find = |names: &[&str], is_list: bool| {
            properties.iter().position(|property| {
                names.contains(&&*property.name) && property.length.is_some() == is_list
            })
        };
        let (axes, is_vertex) =
            (["x", "y", "z"].map(|axis| find(&[axis], false)), name == "vertex");
        ensure!(!is_vertex || !axes.contains(&None), "the vertices need the properties x, y and z");
        let corners = find(&["vertex_indices", "vertex_index"], true).filter(|_| name == "face");
        for _ in 0..*count {
            let mut vertex = [0.0; 3];
            for (place, property) in properties.iter().enumerate() {
                let length = property
                    .length
                    .map_or(Ok(1), |length| whole(next(length, place == 0)?, "a list's length"))?;
                for _ in 0..length {
                    let number = next(property.scalar, place == 0 && property.length.is_none())?;
                    if corners == Some(place) {
                        polygons.corners.push(whole(number, "a face's vertex")?);
                    } else if let Some(axis) = axes.iter().position(|&axis| axis == Some(place)) {
                        vertex[axis] = number;
                    }
                }
            }
            polygons.vertices.extend(is_vertex.then_some(vertex));
            corners.map_or(Ok(()), |_| polygons.end())?;
        }
    }
    Ok(polygons.split())
}

pub fn write(mesh: &MeshData) -> Vec<u8> {
    let coordinates = mesh.vertices.as_flattened();
    let is_single = coordinates.iter().all(|&x| f64::from(x as f32) == x);
    let (float, vertices, faces) =
        (if is_single { "float" } else { "double" }, mesh.vertices.len(), mesh.faces.len());
    let mut bytes = format!(
        "ply\nformat binary_little_endian 1.0\nelement vertex {vertices}\n\
         property {float} x\nproperty {float} y\nproperty {float} z\n\
         element face {faces}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    .into_bytes();
    match is_single {
        true => bytes.extend(coordinates.iter().flat_map(|&x| (x as f32).to_le_bytes())),
        false => bytes.extend(coordinates.iter().flat_map(|x| x.to_le_bytes())),
    }
    for face in &mesh.faces {
        bytes.push(3);
        bytes.extend(face.map(u32::to_le_bytes).as_flattened());
    }
    bytes
}

//! Mesh files in other programs' formats.
//!
//! The parsers are our own so that all four keep the same promises. They refuse a count that the file cannot
//! hold before allocating for it, keep coordinates in f64, and skip whatever is not geometry.

mod glb;
mod obj;
mod ply;
mod polygons;
mod stl;

use std::fmt::Display;
use std::path::Path;

use super::MeshData;
use super::meshes::MOST_ITEMS;
use crate::file::{self, Fault, FileError, ensure};

const MOST_BYTES: u64 = 1 << 32;

impl MeshData {
    /// Reads an OBJ, STL, PLY or GLB file, as its extension says, into one mesh.
    ///
    /// Polygons are split into triangles, STL's corners are [welded](Self::welded), and the nodes of a
    /// GLB's scene are put in their places. Materials, normals, colours, lines and points are ignored.
    ///
    /// # Errors
    /// If the file cannot be read, is malformed, has no faces, or has a face with a vertex that does not
    /// exist or is not finite. Also if it is over 4 GiB, has over 2²⁷ vertices or triangles, or has a
    /// polygon of over 2¹⁶ corners.
    ///
    /// ```
    /// use burn_geometry::mesh::MeshData;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("square.obj");
    /// std::fs::write(&path, "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n")?;
    /// let square = MeshData::read(&path)?;
    /// assert_eq!(square.faces, [[0, 1, 2], [0, 2, 3]]);
    /// square.write(path.with_extension("ply"))?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let path = path.as_ref();
        let size = path.metadata().map_err(|error| file::io_error(path, error))?.len();
        let reader = Reader::of(path, size).map_err(|fault| fault.at(path))?;
        file::load(path, |bytes| reader.read(bytes))
    }

    /// Like [`read`](Self::read), for a file that is already in memory, as in a browser. The `name`
    /// gives the format by its extension, and appears in errors.
    ///
    /// ```
    /// use burn_geometry::mesh::MeshData;
    ///
    /// let triangle = MeshData::from_bytes("upload.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")?;
    /// assert_eq!(triangle.faces, [[0, 1, 2]]);
    /// # Ok::<(), burn_geometry::FileError>(())
    /// ```
    pub fn from_bytes(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Self, FileError> {
        let reader = Reader::of(name.as_ref(), bytes.len() as u64);
        reader.and_then(|reader| reader.read(bytes)).map_err(|fault| fault.at(name.as_ref()))
    }

    /// Replaces the file at `path`, atomically, with this mesh as binary PLY, OBJ or binary STL, as its
    /// extension says. PLY and OBJ keep every digit, and STL rounds to f32.
    ///
    /// # Errors
    /// If the file cannot be written, or a face has a vertex that does not exist or is not finite.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        let bytes = self.check().and_then(|()| match &*extension(path.as_ref()) {
            "obj" => Ok(obj::write(self)),
            "ply" => Ok(ply::write(self)),
            "stl" => stl::write(self),
            _ => Err(Fault::Contents(
                "a mesh is written to a name that ends in .ply, .obj or .stl".into(),
            )),
        });
        file::save(path.as_ref(), bytes)
    }

    fn check(&self) -> Result<(), Fault> {
        check_count(self.vertices.len().max(self.faces.len()))?;
        for &index in self.faces.as_flattened() {
            let (vertex, count) = (self.vertices.get(index as usize), self.vertices.len());
            ensure!(
                vertex.is_some(),
                "a face has vertex {index}, counted from 0, but there are {count}"
            );
            let is_finite = vertex.into_iter().flatten().all(|x| x.is_finite());
            ensure!(is_finite, "vertex {index}, counted from 0, is not finite");
        }
        Ok(())
    }
}

struct Reader {
    format: &'static str,
    parse: fn(&[u8]) -> Result<MeshData, Fault>,
}

impl Reader {
    /// Refuses by a file's name and size alone, before it is read.
    fn of(path: &Path, size: u64) -> Result<Self, Fault> {
        ensure!(size <= MOST_BYTES, "a mesh file may have at most 4 GiB");
        match &*extension(path) {
            "obj" => Ok(Self { format: "OBJ", parse: obj::read }),
            "stl" => Ok(Self { format: "STL", parse: stl::read }),
            "ply" => Ok(Self { format: "PLY", parse: ply::read }),
            "glb" => Ok(Self { format: "GLB", parse: glb::read }),
            _ => Err(Fault::Contents(
                "a mesh file's name must end in .obj, .stl, .ply or .glb".into(),
            )),
        }
    }

    fn read(self, bytes: &[u8]) -> Result<MeshData, Fault> {
        ensure!(!bytes.is_empty(), "the file is empty");
        let mesh = (self.parse)(bytes)?;
        ensure!(!mesh.faces.is_empty(), "there are no faces in this {} file", self.format);
        mesh.check().map(|()| mesh)
    }
}

fn check_count(items: usize) -> Result<(), Fault> {
    ensure!(
        items <= MOST_ITEMS,
        "a mesh may have at most {MOST_ITEMS} vertices and as many triangles"
    );
    Ok(())
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The lines of a text with their numbers, however they end.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')))
}

fn at_line(line: usize, cause: impl Display) -> Fault {
    Fault::Contents(format!("line {line}: {cause}"))
}

fn parsed<T: std::str::FromStr>(line: usize, word: Option<&str>, what: &str) -> Result<T, Fault> {
    let word = word.ok_or_else(|| at_line(line, format_args!("{what} is missing")))?;
    let start: String = word.chars().take(40).collect();
    word.parse().map_err(|_| at_line(line, format_args!("expected {what}, found {start:?}")))
}

fn vertex<'a>(line: usize, words: &mut impl Iterator<Item = &'a str>) -> Result<[f64; 3], Fault> {
    let [x, y, z] = [(); 3].map(|()| parsed(line, words.next(), "a coordinate"));
    Ok([x?, y?, z?])
}

/// A number in a binary file.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Scalar {
    Signed(usize),
    Unsigned(usize),
    Float(usize),
}

impl Scalar {
    fn size(self) -> usize {
        let (Self::Signed(size) | Self::Unsigned(size) | Self::Float(size)) = self;
        size
    }

    /// Decodes the number that `bytes` begin with.
    fn decode(self, bytes: &[u8], is_big_endian: bool) -> f64 {
        let (bytes, join) =
            (bytes[..self.size()].iter(), |bits: u64, &byte: &u8| bits << 8 | u64::from(byte));
        let bits = if is_big_endian { bytes.fold(0, join) } else { bytes.rev().fold(0, join) };
        match self {
            Self::Signed(size) => ((bits << (64 - 8 * size)) as i64 >> (64 - 8 * size)) as f64,
            Self::Unsigned(_) => bits as f64,
            Self::Float(4) => f32::from_bits(bits as u32).into(),
            Self::Float(_) => f64::from_bits(bits),
        }
    }
}

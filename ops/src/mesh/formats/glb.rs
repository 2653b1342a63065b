//! Binary glTF 2. Only the geometry is parsed, so nothing about materials can refuse a file.

use serde::Deserialize;

use super::{MeshData, Scalar, check_count};
use crate::file::{Fault, ensure};

const COMPRESSIONS: [&str; 3] =
    ["KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"];
const INSTANCING: &str = "EXT_mesh_gpu_instancing";
const TRIANGLES: u32 = 4;
const STRIP: u32 = 5;
const FAN: u32 = 6;

/// In columns.
type Matrix = [[f64; 4]; 4];
const IDENTITY: Matrix =
    [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]];

macro_rules! objects {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct $name { $($(#[$attribute])* $field: $type),* }
    )*};
}

objects! {
    Document {
        extensions_required: Vec<String>, scene: usize, scenes: Vec<Scene>, nodes: Vec<Node>,
        meshes: Vec<Mesh>, accessors: Vec<Accessor>, buffer_views: Vec<View>, buffers: Vec<Buffer>
    }
    Scene { nodes: Vec<usize> }
    Node {
        children: Vec<usize>, mesh: Option<usize>, skin: Option<usize>, matrix: Option<[f64; 16]>,
        translation: [f64; 3], rotation: [f64; 4], scale: Option<[f64; 3]>
    }
    Mesh { primitives: Vec<Primitive> }
    Primitive { attributes: Attributes, indices: Option<usize>, mode: Option<u32> }
    Attributes { #[serde(rename = "POSITION")] position: Option<usize> }
    Accessor {
        buffer_view: Option<usize>, byte_offset: usize, component_type: u32, normalized: bool,
        count: usize, r#type: String, sparse: Option<serde::de::IgnoredAny>
    }
    View { buffer: usize, byte_offset: usize, byte_length: usize, byte_stride: Option<usize> }
    Buffer { uri: Option<String> }
}

fn item<'a, T>(list: &'a [T], index: usize, what: &str) -> Result<&'a T, Fault> {
    list.get(index).ok_or_else(|| Fault::Contents(format!("there is no {what} {index}")))
}

pub fn read(bytes: &[u8]) -> Result<MeshData, Fault> {
    ensure!(
        bytes.starts_with(b"glTF\x02\0\0\0"),
        "this does not begin as a GLB file of version 2 does"
    );
    let mut rest = bytes.get(12..).unwrap_or_default();
    let json = chunk(&mut rest)?;
    let binary = if rest.is_empty() { rest } else { chunk(&mut rest)? };
    let json = &json[..json.iter().position(|&byte| byte == 0).unwrap_or(json.len())];
    let document: Document = serde_json::from_slice(json)
        .map_err(|error| Fault::Contents(format!("its JSON: {error}")))?;
    for extension in &document.extensions_required {
        ensure!(
            !COMPRESSIONS.contains(&&**extension),
            "it is compressed by {extension}; export it without compression"
        );
        ensure!(extension != INSTANCING, "it needs {INSTANCING}; export it without instancing");
    }

    // A mesh may have many instances, so all are counted before any is made.
    let instances = document.instances()?;
    let mut copies = vec![0usize; document.meshes.len()];
    for &(mesh, _) in &instances {
        item(&copies, mesh, "mesh")?;
        copies[mesh] += 1;
    }
    let (mut parts, mut items) = (Vec::new(), [0usize; 2]);
    for (mesh, copies) in document.meshes.iter().zip(copies) {
        let mut own = Vec::new();
        for primitive in mesh.primitives.iter().filter(|_| copies > 0) {
            let (Some(positions), mode @ TRIANGLES..=FAN) =
                (primitive.attributes.position, primitive.mode.unwrap_or(TRIANGLES))
            else {
                continue;
            };
            let positions = document.array(positions, 3, binary)?;
            let indices =
                primitive.indices.map(|indices| document.array(indices, 1, binary)).transpose()?;
            let corners = indices.as_ref().unwrap_or(&positions).count;
            let faces = if mode == TRIANGLES { corners / 3 } else { corners.saturating_sub(2) };
            if faces > 0 {
                for (total, count) in items.iter_mut().zip([positions.count, faces]) {
                    *total = total.saturating_add(count.saturating_mul(copies));
                    check_count(*total)?;
                }
                own.push((positions, indices, mode, faces));
            }
        }
        parts.push(own);
    }

    let mut mesh = MeshData::default();
    let placed = instances
        .into_iter()
        .flat_map(|(mesh, matrix)| parts[mesh].iter().map(move |part| (matrix, part)));
    for (matrix, &(ref positions, ref indices, mode, faces)) in placed {
        let (first, is_mirrored) = (mesh.vertices.len(), determinant(matrix) < 0.0);
        mesh.vertices.extend((0..positions.count).map(|vertex| {
            let [x, y, z] = [0, 1, 2].map(|axis| positions.at(vertex, axis));
            let [x, y, z, _] = apply(matrix, [x, y, z, 1.0]);
            [x, y, z]
        }));
        for face in 0..faces {
            let corners = match mode {
                TRIANGLES => [3 * face, 3 * face + 1, 3 * face + 2],
                STRIP => [face, face + 1 + face % 2, face + 2 - face % 2],
                _ => [0, face + 1, face + 2],
            };
            let [a, b, c] = corners
                .map(|corner| indices.as_ref().map_or(corner, |list| list.at(corner, 0) as usize));
            let (highest, count) = (a.max(b).max(c), positions.count);
            ensure!(highest < count, "a face has vertex {highest}, but its primitive has {count}");
            mesh.faces.push(
                if is_mirrored { [a, c, b] } else { [a, b, c] }.map(|index| (first + index) as u32),
            );
        }
    }
    Ok(mesh)
}

fn chunk<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], Fault> {
    let len = rest.split_off(..8).map(|header| Scalar::Unsigned(4).decode(header, false) as usize);
    len.and_then(|len| rest.split_off(..len))
        .ok_or_else(|| Fault::Contents("the file ends within a chunk, so it is cut".into()))
}

/// An accessor whose bytes are all there.
struct Array<'a> {
    bytes: &'a [u8],
    count: usize,
    stride: usize,
    scalar: Scalar,
    /// The integer that stands for 1, if they are normalised.
    unit: Option<f64>,
}

impl Array<'_> {
    fn at(&self, item: usize, lane: usize) -> f64 {
        let number = self
            .scalar
            .decode(&self.bytes[item * self.stride + lane * self.scalar.size()..], false);
        self.unit.map_or(number, |unit| (number / unit).max(-1.0))
    }
}

impl Document {
    /// The meshes of the default scene with their places, or without scenes every mesh.
    fn instances(&self) -> Result<Vec<(usize, Matrix)>, Fault> {
        if self.scenes.is_empty() {
            return Ok((0..self.meshes.len()).map(|mesh| (mesh, IDENTITY)).collect());
        }
        let roots = &item(&self.scenes, self.scene, "scene")?.nodes;
        let mut due: Vec<_> = roots.iter().rev().map(|&root| (root, IDENTITY)).collect();
        let (mut instances, mut is_seen) = (Vec::new(), vec![false; self.nodes.len()]);
        while let Some((number, parent)) = due.pop() {
            let node = item(&self.nodes, number, "node")?;
            ensure!(
                !std::mem::replace(&mut is_seen[number], true),
                "node {number} is in the scene twice"
            );
            let matrix = node.matrix().map(|column| apply(parent, column));
            // The format has a skinned mesh ignore its node's place.
            instances.extend(
                node.mesh.map(|mesh| (mesh, if node.skin.is_some() { IDENTITY } else { matrix })),
            );
            due.extend(node.children.iter().rev().map(|&child| (child, matrix)));
        }
        Ok(instances)
    }

    fn array<'a>(&self, number: usize, lanes: usize, binary: &'a [u8]) -> Result<Array<'a>, Fault> {
        let accessor = item(&self.accessors, number, "accessor")?;
        let (scalar, unit) = match (accessor.component_type, &*accessor.r#type, lanes) {
            (5120, "VEC3", 3) => (Scalar::Signed(1), 127.0),
            (5122, "VEC3", 3) => (Scalar::Signed(2), 32767.0),
            (5121, "VEC3", 3) | (5121, "SCALAR", 1) => (Scalar::Unsigned(1), 255.0),
            (5123, "VEC3", 3) | (5123, "SCALAR", 1) => (Scalar::Unsigned(2), 65535.0),
            (5125, "SCALAR", 1) => (Scalar::Unsigned(4), 1.0),
            (5126, "VEC3", 3) => (Scalar::Float(4), 1.0),
            _ => return Err(Fault::Contents(format!("accessor {number} is of the wrong type"))),
        };
        let view = accessor.buffer_view.filter(|_| accessor.sparse.is_none());
        let view = view.ok_or_else(|| {
            Fault::Contents(format!("accessor {number} is sparse, which is not supported"))
        })?;
        let view = item(&self.buffer_views, view, "buffer view")?;
        let is_within =
            item(&self.buffers, view.buffer, "buffer")?.uri.is_none() && view.buffer == 0;
        ensure!(is_within, "accessor {number} has its data outside the file's binary chunk");
        let (count, size) = (accessor.count, lanes * scalar.size());
        let stride = view.byte_stride.unwrap_or(size).max(size);
        let needed = count.saturating_sub(1).saturating_mul(stride).saturating_add(size);
        let bytes = (binary.get(view.byte_offset..))
            .and_then(|bytes| {
                bytes.get(..view.byte_length)?.get(accessor.byte_offset..)?.get(..needed)
            })
            .ok_or_else(|| {
                Fault::Contents(format!(
                    "accessor {number} counts {count} items, which the file does not hold"
                ))
            })?;
        Ok(Array {
            bytes,
            count,
            stride,
            scalar,
            unit: (accessor.normalized && unit > 1.0 && lanes == 3).then_some(unit),
        })
    }
}

impl Node {
    fn matrix(&self) -> Matrix {
        if let Some(numbers) = &self.matrix {
            return [0, 1, 2, 3].map(|column| numbers.as_chunks().0[column]);
        }
        let ([x, y, z, w], scale) = (self.rotation, self.scale.unwrap_or([1.0; 3]));
        // An absent rotation is all zeros, which turns nothing.
        let two = 2.0 / (x * x + y * y + z * z + w * w).max(1e-300);
        let turned = [
            [1.0 - two * (y * y + z * z), two * (x * y + z * w), two * (x * z - y * w), 0.0],
            [two * (x * y - z * w), 1.0 - two * (x * x + z * z), two * (y * z + x * w), 0.0],
            [two * (x * z + y * w), two * (y * z - x * w), 1.0 - two * (x * x + y * y), 0.0],
        ];
        let ([a, b, c], [x, y, z]) =
            ([0, 1, 2].map(|axis| turned[axis].map(|x| x * scale[axis])), self.translation);
        [a, b, c, [x, y, z, 1.0]]
    }
}

fn apply(matrix: Matrix, vector: [f64; 4]) -> [f64; 4] {
    [0, 1, 2, 3].map(|row| (0..4).map(|column| matrix[column][row] * vector[column]).sum())
}

fn determinant([a, b, c, _]: Matrix) -> f64 {
    [(0, 1, 2), (1, 2, 0), (2, 0, 1)]
        .map(|(i, j, k)| a[i] * (b[j] * c[k] - b[k] * c[j]))
        .iter()
        .sum()
}

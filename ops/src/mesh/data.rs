use std::collections::HashMap;

use burn::tensor::kind::Basic;
use burn::tensor::{Int, Tensor, TensorCreationOptions, TensorData};

use super::Meshes;

/// One triangle mesh on the host. With the feature `mesh-files`, it reads and writes files.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::{MeshData, Meshes};
///
/// let triangle = MeshData::new(vec![[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]], vec![[0, 1, 2]]);
/// let meshes = Meshes::upload(&[triangle.clone()], &Device::flex());
/// assert_eq!(meshes.download(), [triangle]);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct MeshData {
    /// The vertices, as (x, y, z).
    pub vertices: Vec<[f64; 3]>,
    /// The vertices of each face, anticlockwise as seen from outside.
    pub faces: Vec<[u32; 3]>,
}

impl MeshData {
    /// A mesh of these vertices and faces.
    pub fn new(vertices: Vec<[f64; 3]>, faces: Vec<[u32; 3]>) -> Self {
        Self { vertices, faces }
    }

    /// The lowest and the highest corner of the box round the faces, unless there are none.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn bounds(&self) -> Option<[[f64; 3]; 2]> {
        let corners =
            self.faces.as_flattened().iter().map(|&index| [self.vertices[index as usize]; 2]);
        corners.reduce(|[low, high], [corner, _]| {
            [
                [0, 1, 2].map(|axis| low[axis].min(corner[axis])),
                [0, 1, 2].map(|axis| high[axis].max(corner[axis])),
            ]
        })
    }

    /// The same faces, with one vertex for each place that they use.
    ///
    /// # Panics
    /// If an index is out of range.
    #[must_use]
    pub fn welded(&self) -> Self {
        let (mut vertices, mut numbers) = (Vec::new(), HashMap::new());
        let mut weld = |index: u32| {
            // Adding zero turns -0 into 0.
            let vertex = self.vertices[index as usize].map(|x| x + 0.0);
            *numbers.entry(vertex.map(f64::to_bits)).or_insert_with(|| {
                vertices.push(vertex);
                vertices.len() as u32 - 1
            })
        };
        let faces = self.faces.iter().map(|face| face.map(&mut weld)).collect();
        Self { vertices, faces }
    }

    /// Whether the [welded](Self::welded) faces run along each edge as often one way as the other.
    /// The mesh then has no hole, and no face that is turned against its neighbours.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn is_closed(&self) -> bool {
        let faces = self.welded().faces;
        let mut forward: Vec<_> =
            faces.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]).collect();
        let mut backward: Vec<_> = forward.iter().map(|&(a, b)| (b, a)).collect();
        forward.sort_unstable();
        backward.sort_unstable();
        forward == backward
    }

    /// The number of separate pieces that the [welded](Self::welded) faces make.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn pieces(&self) -> usize {
        let Self { vertices, faces } = self.welded();
        let mut neighbours = vec![Vec::new(); vertices.len()];
        for (from, to) in faces.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]) {
            neighbours[from as usize].push(to);
        }
        let mut visit = |&[first, ..]: &[u32; 3]| {
            let mut due = std::mem::take(&mut neighbours[first as usize]);
            let is_new = !due.is_empty();
            while let Some(vertex) = due.pop() {
                due.append(&mut neighbours[vertex as usize]);
            }
            is_new
        };
        faces.iter().filter(|face| visit(face)).count()
    }
}

impl Meshes {
    /// Puts meshes of any sizes on a device, padded to the largest. `options` is a device, or a pair of
    /// one and the vertices' dtype.
    ///
    /// In f32, a mesh that lies far from the origin loses its detail, so move it there first.
    #[track_caller]
    pub fn upload(meshes: &[MeshData], options: impl Into<TensorCreationOptions>) -> Self {
        let vertices: Vec<_> = meshes.iter().map(|mesh| mesh.vertices.clone()).collect();
        let index = |index: u32| index.try_into().unwrap_or(i32::MAX);
        let faces =
            meshes.iter().map(|mesh| mesh.faces.iter().map(|face| face.map(index)).collect());
        let (vertices, vertex_counts) = padded(vertices, f64::NAN, options.into());
        let (faces, face_counts) = padded(faces.collect(), -1, (&vertices.device()).into());
        match meshes.len() {
            0 | 1 => Self::new(vertices, faces),
            _ => Self::new(vertices, faces).with_counts(vertex_counts, face_counts),
        }
    }

    /// The meshes without their padding. A negative index becomes `u32::MAX`. This waits for the device.
    pub fn download(&self) -> Vec<MeshData> {
        let vertices = rows(self.vertices(), self.vertex_counts(), self.len());
        let faces = rows(self.faces(), self.face_counts(), self.len());
        let index = |index: f64| if index < 0.0 { u32::MAX } else { index as u32 };
        let mesh = |(vertices, faces): (_, Vec<[f64; 3]>)| {
            let real = faces.into_iter().filter(|face| *face != [-1.0; 3]);
            MeshData { vertices, faces: real.map(|face| face.map(index)).collect() }
        };
        vertices.into_iter().zip(faces).map(mesh).collect()
    }
}

fn padded<T: burn::tensor::Element, K: Basic>(
    mut rows: Vec<Vec<[T; 3]>>,
    fill: T,
    options: TensorCreationOptions,
) -> (Tensor<3, K>, Tensor<1, Int>) {
    let counts: Vec<i64> = rows.iter().map(|row| row.len() as i64).collect();
    let shape = [rows.len(), rows.iter().map(Vec::len).max().unwrap_or(0), 3];
    if shape.contains(&0) {
        let counts = Tensor::zeros([rows.len()], &options.device);
        return (Tensor::empty(shape, options), counts);
    }
    rows.iter_mut().for_each(|row| row.resize(shape[1], [fill; 3]));
    let counts = Tensor::from_data(&counts[..], &options.device);
    (Tensor::from_data(TensorData::new(rows.concat().into_flattened(), shape), options), counts)
}

/// The counted items of `len` rows, of which a tensor may hold one for all.
fn rows<K: Basic>(
    items: Tensor<3, K>,
    counts: Option<Tensor<1, Int>>,
    len: usize,
) -> Vec<Vec<[f64; 3]>> {
    let [stored, room, _] = items.dims();
    if len * room == 0 {
        return vec![Vec::new(); len];
    }
    let numbers: Vec<f64> = items.into_data().iter().collect();
    let counts =
        counts.map_or(vec![f64::INFINITY; len], |counts| counts.into_data().iter().collect());
    let row = |(row, count): (usize, f64)| {
        numbers.as_chunks().0[row % stored * room..][..room.min(count as usize)].to_vec()
    };
    counts.into_iter().enumerate().map(row).collect()
}

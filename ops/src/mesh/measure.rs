use burn::tensor::Tensor;
use burn_geometry_kernels::mesh::{Measure, MeasureInputs, MeasureOutputs};

use super::Meshes;
use crate::Padding;
use crate::backend::{Arg, Launch, Want};
use crate::options::options;

options! {
    /// The options of [`face_normals`] and [`vertex_normals`].
    NormalOptions in mesh {
        /// What stands for the normal of a face or a vertex that is padding.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// The unit normal of each face, `[G, F, 3]`, differentiable by the vertices. It is zero for a face
/// with no area, and NaN for one with a non-finite vertex or an index out of range.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::{self, Meshes};
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// let normals = mesh::face_normals(&triangle, &Default::default());
/// assert_eq!(normals.into_data(), TensorData::from([[[0.0f32, 0.0, 1.0]]]));
/// ```
#[track_caller]
pub fn face_normals(meshes: &Meshes, options: &NormalOptions) -> Tensor<3> {
    let launch = meshes.launch("mesh::face_normals");
    let face_normals = launch.floats([meshes.len(), meshes.face_room(), 3]);
    let outputs = MeasureOutputs { face_normals, ..Default::default() };
    measure(&launch, meshes, options.padding, outputs).face_normals.tensor()
}

/// The unit normal at each vertex, `[G, V, 3]`: that of its faces, weighted by their areas.
///
/// It is differentiable by the vertices. A vertex without faces gets zero, and one that is not
/// finite NaN. A face with such a vertex, or with an index out of range, is left out.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::{self, Meshes};
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// let normals = mesh::vertex_normals(&triangle, &Default::default());
/// assert_eq!(normals.into_data(), TensorData::from([[[0.0f32, 0.0, 1.0]; 3]]));
/// ```
#[track_caller]
pub fn vertex_normals(meshes: &Meshes, options: &NormalOptions) -> Tensor<3> {
    let (launch, shape) = (meshes.launch("mesh::vertex_normals"), meshes.vertices.dims());
    let (vertex_normals, fluxes) = (launch.floats(shape), launch.floats(shape).saved());
    let outputs = MeasureOutputs { vertex_normals, fluxes, ..Default::default() };
    measure(&launch, meshes, options.padding, outputs).vertex_normals.tensor()
}

/// The area of each mesh, `[G]`, differentiable by the vertices. An [improper](super) mesh gives NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::{self, Meshes};
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// assert_eq!(mesh::area(&triangle).into_scalar::<f32>(), 8.0);
/// ```
#[track_caller]
pub fn area(meshes: &Meshes) -> Tensor<1> {
    let launch = meshes.launch("mesh::area");
    let outputs = MeasureOutputs { areas: launch.floats([meshes.len()]), ..Default::default() };
    measure(&launch, meshes, Padding::Nan, outputs).areas.tensor()
}

/// The volume that each mesh encloses, `[G]`, differentiable by the vertices.
///
/// It is negative for a mesh that is inside out. For an open one it is that of the cones from the
/// first corner of its first face. An [improper](super) mesh gives NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::{self, Meshes};
///
/// # let device = Device::flex();
/// let corners = [[[0.0, 0.0, 0.0], [3.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 4.0]]];
/// let faces = Tensor::from_ints([[[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]], &device);
/// let tetrahedron = Meshes::new(Tensor::from_floats(corners, &device), faces);
/// assert_eq!(mesh::volume(&tetrahedron).into_scalar::<f32>(), 4.0);
/// ```
#[track_caller]
pub fn volume(meshes: &Meshes) -> Tensor<1> {
    let launch = meshes.launch("mesh::volume");
    let outputs = MeasureOutputs { volumes: launch.floats([meshes.len()]), ..Default::default() };
    measure(&launch, meshes, Padding::Nan, outputs).volumes.tensor()
}

#[track_caller]
fn measure(
    launch: &Launch,
    meshes: &Meshes,
    padding: Padding,
    outputs: MeasureOutputs<Want>,
) -> MeasureOutputs<Arg> {
    let inputs = MeasureInputs {
        vertices: meshes.vertices().into(),
        faces: meshes.trimmed_faces(),
        vertex_counts: meshes.vertex_counts().into(),
    };
    launch.run(Measure { zero_padding: padding.is_zero() }, inputs, outputs)
}

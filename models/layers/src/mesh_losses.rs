//! Losses that keep a mesh smooth while its vertices are trained.

use burn::prelude::*;
use burn_geometry::Padding;
use burn_geometry::cloud::{self, GatherOptions};
use burn_geometry::mesh::{self, Meshes, NormalOptions};

/// The mean squared length of the edges of each mesh's faces, `[G]`. It evens them out, and shrinks the mesh.
///
/// It is differentiable by the vertices. A mesh without faces gives 0, and an improper one NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::Meshes;
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [3.0, 0.0, 0.0], [0.0, 3.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// assert_eq!(burn_geometry_layers::edge_loss(&triangle).into_scalar::<f32>(), 12.0);
/// ```
#[track_caller]
pub fn edge_loss(meshes: &Meshes) -> Tensor<1> {
    mean_square(meshes, meshes.vertices(), |corners| corners.clone().roll_dim(1, 2) - corners)
}

/// The mean squared difference between the unit normal of each face and those of its corners, `[G]`. It is
/// zero for a flat mesh, does not depend on a mesh's size, and is large at creases and folds. A face
/// without area adds zero.
///
/// It is differentiable by the vertices. A mesh without faces gives 0, and an improper one NaN.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::mesh::Meshes;
///
/// # let device = Device::flex();
/// let corners = Tensor::from_floats([[[0.0, 0.0, 0.0], [3.0, 0.0, 0.0], [0.0, 3.0, 0.0]]], &device);
/// let triangle = Meshes::new(corners, Tensor::from_ints([[[0, 1, 2]]], &device));
/// assert!(burn_geometry_layers::crease_loss(&triangle).into_scalar::<f32>() < 1e-10);
/// ```
#[track_caller]
pub fn crease_loss(meshes: &Meshes) -> Tensor<1> {
    let options = NormalOptions::default();
    mean_square(meshes, mesh::vertex_normals(meshes, &options), |corners| {
        let faces = mesh::face_normals(meshes, &options).unsqueeze_dim::<4>(2);
        let has_no_area = faces.clone().abs().sum_dim(3).equal_elem(0.0).expand(corners.dims());
        (corners - faces).mask_fill(has_no_area, 0.0)
    })
}

/// Over the corners of real faces, of the `errors` that follow from the `vectors` at their vertices.
#[track_caller]
fn mean_square(
    meshes: &Meshes,
    vectors: Tensor<3>,
    errors: impl FnOnce(Tensor<4>) -> Tensor<4>,
) -> Tensor<1> {
    let mask = meshes.face_mask();
    let [rows, room] = mask.dims();
    if rows * room == 0 {
        return mesh::area(meshes);
    }
    let (is_improper, dtype) = (mesh::area(meshes).is_nan(), vectors.dtype());
    let is_skipped = mask
        .clone()
        .bool_not()
        .bool_or(is_improper.clone().unsqueeze_dim::<2>(1).expand([rows, room]));
    let options = GatherOptions::default().with_padding(Padding::Zero);
    let errors = errors(cloud::gather(vectors, meshes.faces().expand([rows, room, 3]), &options));
    let is_skipped = is_skipped.reshape([rows, room, 1, 1]).expand(errors.dims());
    let totals = errors.mask_fill(is_skipped, 0.0).square().flatten::<2>(1, 3).sum_dim(1);
    let corners = mask.float().cast(dtype).sum_dim(1).clamp_min(1.0) * 3.0;
    (totals / corners).squeeze_dim::<1>(1).mask_fill(is_improper, f32::NAN)
}

use burn::tensor::kind::Numeric;
use burn::tensor::{DType, Tensor};
use burn_geometry_kernels::ndimage::{Mapping, SampleInputs};

use super::spline::Request;
use super::{Spline, SplineOptions};
use crate::backend::Arg;
use crate::check::{self, require};

/// Maps from an output index `o` to the position `matrix @ o + offset` in the input, as in SciPy.
///
/// Each tensor has a row for each image, or one for all. One image may also serve many rows. A bare
/// `[B, rank, rank]` matrix converts into this.
#[derive(Clone, Debug)]
pub struct Affine {
    /// `[B, rank, rank]`, or `[B, rank]` for a diagonal.
    linear: Arg,
    offset: Option<Tensor<2>>,
    output_shape: Option<Vec<usize>>,
}

impl Affine {
    /// Matrices of shape `[B, rank, rank]`, with no offset. As in SciPy, `[B, rank, rank + 1]` has
    /// the offsets in its last column; for `[B, rank + 1, rank + 1]` see [`Affine::homogeneous`].
    #[track_caller]
    pub fn matrix(matrix: Tensor<3>) -> Self {
        let dims @ [_, rank, columns] = matrix.dims();
        let is_known = rank > 0 && (columns == rank || columns == rank + 1);
        require!(
            "Affine::matrix",
            "matrix",
            is_known,
            "have shape [B, rank, rank] or [B, rank, rank + 1]",
            dims
        );
        if columns == rank {
            return Self::linear(matrix.into());
        }
        let offset = matrix.clone().narrow(2, rank, 1).squeeze_dim(2);
        Self::linear(matrix.narrow(2, 0, rank).into()).with_offset(offset)
    }

    /// Diagonal matrices of shape `[B, rank]`, with no offset. They are sampled axis by axis where
    /// that is faster. A diagonal of ones with an offset is a shift that can be learned.
    pub fn diagonal(diagonal: Tensor<2>) -> Self {
        Self::linear(diagonal.into())
    }

    /// Matrices of shape `[B, rank + 1, rank + 1]` with the offsets in the last column. The last row
    /// is taken to be `[0, .., 0, 1]` and is not read.
    #[track_caller]
    pub fn homogeneous(matrix: Tensor<3>) -> Self {
        let dims @ [_, rows, columns] = matrix.dims();
        require!(
            "Affine::homogeneous",
            "matrix",
            rows == columns && rows > 1,
            "have shape [B, rank + 1, rank + 1]",
            dims
        );
        Self::matrix(matrix.narrow(1, 0, rows - 1))
    }

    fn linear(linear: Arg) -> Self {
        Self { linear, offset: None, output_shape: None }
    }

    /// Sets the offsets, of shape `[B, rank]`, in place of any that the matrix held.
    #[must_use]
    pub fn with_offset(mut self, offset: Tensor<2>) -> Self {
        self.offset = Some(offset);
        self
    }

    /// Sets the result's spatial shape, which is otherwise the input's.
    #[must_use]
    pub fn with_output_shape(mut self, shape: impl Into<Vec<usize>>) -> Self {
        self.output_shape = Some(shape.into());
        self
    }

    #[track_caller]
    fn request(self, op: &'static str, dims: &[usize]) -> Request {
        let (linear, dtype, rank) = (self.linear.shape(), self.linear.dtype(), dims.len() - 2);
        let offset = self.offset.as_ref().map(Tensor::dims);
        let rows = offset.filter(|_| linear[0] == 1).map_or(linear[0], |[rows, _]| rows);
        let batch = if rows == 1 || dims[0] != 1 { dims[0] } else { rows };
        check::shared_shape(op, "matrix", &linear, &[batch, rank, rank][..linear.len()]);
        check::precise(op, "matrix", dtype);
        if let Some(offset) = &self.offset {
            check::shared_shape(op, "offset", &offset.dims(), &[batch, rank]);
            check::same_dtype(op, "offset", offset.dtype(), dtype);
        }
        let shape = self.output_shape.unwrap_or_else(|| dims[2..].to_vec());
        require!(op, "output_shape", shape.len() == rank, "have {rank} axes", shape);
        let mapping = if linear.len() == 2 { Mapping::Diagonal } else { Mapping::Matrix };
        let tensors =
            SampleInputs { field: self.linear, offset: self.offset.into(), ..Default::default() };
        Request {
            rows,
            is_double: dtype == DType::F64,
            tensors,
            ..Request::new(op, mapping, shape)
        }
    }
}

impl From<Tensor<3>> for Affine {
    #[track_caller]
    fn from(matrix: Tensor<3>) -> Self {
        Self::matrix(matrix)
    }
}

/// Resamples the images `input`, `[B, C, *spatial]`, under [`Affine`] maps, giving
/// `[B, C, *output_shape]`.
///
/// It is differentiable by the images, the matrices and the offsets. Positions are computed in f32
/// unless [sums are in f64](super#conventions).
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage::{self, Affine, SplineOptions};
///
/// # let device = Device::flex();
/// let image = Tensor::<4>::from_floats([[[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]]], &device);
/// let swap = Tensor::from_floats([[[0.0, 1.0], [1.0, 0.0]]], &device);
/// let affine = Affine::matrix(swap)
///     .with_offset(Tensor::from_floats([[0.0, 0.5]], &device))
///     .with_output_shape([2, 2]);
/// let moved = ndimage::affine_transform(image, affine, &SplineOptions::default().with_order(1));
/// assert_eq!(moved.into_data(), TensorData::from([[[[1.5f32, 4.5], [2.5, 5.5]]]]));
/// ```
#[track_caller]
pub fn affine_transform<const D: usize, K: Numeric>(
    input: Tensor<D, K>,
    affine: impl Into<Affine>,
    options: &SplineOptions,
) -> Tensor<D, K> {
    const OP: &str = "ndimage::affine_transform";
    let spline = Spline::along(OP, input, options, |_| true);
    spline.sample(affine.into().request(OP, &spline.dims())).value.tensor()
}

impl<const D: usize, K: Numeric> Spline<D, K> {
    /// See [`affine_transform`].
    #[track_caller]
    pub fn affine_transform(&self, affine: impl Into<Affine>) -> Tensor<D, K> {
        self.sample(affine.into().request("Spline::affine_transform", &self.dims())).value.tensor()
    }
}

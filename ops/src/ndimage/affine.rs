use burn::tensor::kind::Numeric;
use burn::tensor::{DType, Int, Tensor, s};
use burn_geometry_kernels::ndimage::{Mapping, SampleInputs};

use super::spline::Request;
use super::{Spline, SplineOptions};
use crate::backend::Arg;
use crate::check::{self, require};

/// Maps from an output index `o` to the position `matrix @ o + offset` in the input, as in SciPy.
///
/// Each tensor has a row for each image, or one for all. One image may also serve many rows, and an
/// [index](Self::with_index) can pick each row's image. A bare matrix converts into this.
#[derive(Clone, Debug)]
pub struct Affine {
    /// `[B, rows, columns]`, or `[B, rank]` for a diagonal.
    linear: Arg,
    offset: Option<Tensor<2>>,
    index: Option<Tensor<1, Int>>,
    output_shape: Option<Vec<usize>>,
}

impl Affine {
    /// Matrices of shape `[B, rank, rank]`. As in SciPy, they may instead hold their offsets in a
    /// further column: `[B, rank, rank + 1]`, or homogeneous `[B, rank + 1, rank + 1]`, whose last
    /// row is not read.
    pub fn matrix(matrix: Tensor<3>) -> Self {
        Self::linear(matrix.into())
    }

    /// Diagonal matrices of shape `[B, rank]`. They are sampled axis by axis where that is faster.
    /// A diagonal of ones with an offset is a shift that can be learned.
    pub fn diagonal(diagonal: Tensor<2>) -> Self {
        Self::linear(diagonal.into())
    }

    fn linear(linear: Arg) -> Self {
        Self { linear, offset: None, index: None, output_shape: None }
    }

    /// Sets the offsets, of shape `[B, rank]`, for matrices that hold none. They are otherwise 0.
    #[must_use]
    pub fn with_offset(mut self, offset: Tensor<2>) -> Self {
        self.offset = Some(offset);
        self
    }

    /// Says which image each row uses, by an index of shape `[B]`. A row whose index is out of range
    /// gets the same result as a NaN position.
    #[must_use]
    pub fn with_index(mut self, index: Tensor<1, Int>) -> Self {
        self.index = Some(index);
        self
    }

    /// Sets the result's spatial shape, which is otherwise the input's.
    #[must_use]
    pub fn with_output_shape(mut self, shape: impl Into<Vec<usize>>) -> Self {
        self.output_shape = Some(shape.into());
        self
    }

    /// Moves the offsets out of a matrix that holds them.
    #[track_caller]
    fn split(mut self, op: &str, rank: usize) -> Self {
        if let [_, rows, columns] = self.linear.shape()[..]
            && columns == rank + 1
            && (rows == rank || rows == columns)
        {
            let offset = self.offset.as_ref().map(Tensor::dims);
            require!(
                op,
                "offset",
                offset.is_none(),
                "not be given beside a matrix that holds it",
                offset
            );
            let matrix: Tensor<3> = self.linear.tensor();
            self.offset = Some(matrix.clone().slice(s![.., ..rank, rank..]).squeeze_dim(2));
            self.linear = matrix.slice(s![.., ..rank, ..rank]).into();
        }
        self
    }

    #[track_caller]
    fn request(self, op: &'static str, dims: &[usize]) -> Request {
        let rank = dims.len() - 2;
        let Self { linear: field, offset, index, output_shape } = self.split(op, rank);
        let (linear, dtype) = (field.shape(), field.dtype());
        let rows = match (&index, &offset) {
            (Some(index), _) => index.dims()[0],
            (None, Some(offset)) if linear[0] == 1 => offset.dims()[0],
            _ => linear[0],
        };
        let batch = if index.is_some() || dims[0] == 1 { rows } else { dims[0] };
        check::shared_shape(op, "matrix", &linear, &[batch, rank, rank][..linear.len()]);
        check::precise(op, "matrix", dtype);
        if let Some(offset) = &offset {
            check::shared_shape(op, "offset", &offset.dims(), &[batch, rank]);
            check::same_dtype(op, "offset", offset.dtype(), dtype);
        }
        let shape = output_shape.unwrap_or_else(|| dims[2..].to_vec());
        require!(op, "output_shape", shape.len() == rank, "have {rank} axes", shape);
        let mapping = if linear.len() == 2 { Mapping::Diagonal } else { Mapping::Matrix };
        let tensors = SampleInputs {
            field,
            offset: offset.into(),
            index: index.into(),
            ..Default::default()
        };
        Request {
            rows,
            is_double: dtype == DType::F64,
            tensors,
            ..Request::new(op, mapping, shape)
        }
    }
}

impl From<Tensor<3>> for Affine {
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
    let affine = affine.into();
    let spline = Spline::along(OP, input, options, affine.linear.dtype(), |_| true);
    spline.sample(affine.request(OP, &spline.dims())).value.tensor()
}

impl<const D: usize, K: Numeric> Spline<D, K> {
    /// See [`affine_transform`].
    #[track_caller]
    pub fn affine_transform(&self, affine: impl Into<Affine>) -> Tensor<D, K> {
        self.sample(affine.into().request("Spline::affine_transform", &self.dims())).value.tensor()
    }
}

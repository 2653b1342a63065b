//! Sampling at positions that are given point by point.

use burn::tensor::kind::Numeric;
use burn::tensor::{DType, Tensor};
use burn_geometry_kernels::ndimage::{Mapping, SampleInputs, SampleOutputs};

use super::spline::Request;
use super::{Spline, SplineOptions};
use crate::Queries;
use crate::backend::Arg;
use crate::check::{self, require};

/// Samples the images `input`, `[B, C, *spatial]`, at `coordinates` of shape `[B, rank, *out]`,
/// giving `[B, C, *out]`.
///
/// Either batch may be 1, to serve all rows of the other, or [`Queries`] can say which image each
/// row of coordinates uses. It is differentiable by both. See the [conventions](super#conventions)
/// for dtypes and bad values.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage::{self, SplineOptions};
///
/// # let device = Device::flex();
/// let image = Tensor::<4>::from_floats([[[[0.0, 2.0], [4.0, 6.0]]]], &device);
/// // The rows of two points, then their columns.
/// let coordinates = Tensor::<3>::from_floats([[[0.5, 1.0], [0.5, 0.25]]], &device);
/// let options = SplineOptions::default().with_order(1);
/// let values = ndimage::map_coordinates(image, coordinates, &options);
/// assert_eq!(values.into_data(), TensorData::from([[[3.0f32, 4.5]]]));
/// ```
#[track_caller]
pub fn map_coordinates<const D: usize, const E: usize, K: Numeric>(
    input: Tensor<D, K>,
    coordinates: impl Into<Queries<E>>,
    options: &SplineOptions,
) -> Tensor<E, K> {
    const OP: &str = "ndimage::map_coordinates";
    let coordinates = coordinates.into();
    let spline = Spline::along(OP, input, options, coordinates.values.dtype(), |_| true);
    spline.at_field(OP, Mapping::Coordinates, coordinates, false).value.tensor()
}

/// Deforms the images `input`, `[B, C, *spatial]`: output index `o` samples them at
/// `o + displacements[:, o]`. The displacements are `[B, rank, *out]`, and the result `[B, C, *out]`.
///
/// Batches and gradients are as in [`map_coordinates`]. Far from the origin this is the more precise
/// of the two, since the sum is never rounded.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage::{self, SplineOptions};
///
/// # let device = Device::flex();
/// let signal = Tensor::<3>::from_floats([[[10.0, 20.0, 30.0]]], &device);
/// let displacements = Tensor::<3>::from_floats([[[0.5, 0.0, -2.0]]], &device);
/// let warped = ndimage::warp(signal, displacements, &SplineOptions::default().with_order(1));
/// assert_eq!(warped.into_data(), TensorData::from([[[15.0f32, 20.0, 10.0]]]));
/// ```
#[track_caller]
pub fn warp<const D: usize, K: Numeric>(
    input: Tensor<D, K>,
    displacements: impl Into<Queries<D>>,
    options: &SplineOptions,
) -> Tensor<D, K> {
    const OP: &str = "ndimage::warp";
    let displacements = displacements.into();
    let spline = Spline::along(OP, input, options, displacements.values.dtype(), |_| true);
    spline.at_field(OP, Mapping::Displacements, displacements, false).value.tensor()
}

/// A spline's values and spatial derivatives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SplineSamples<const D: usize> {
    /// `[B, C, *out]`
    pub values: Tensor<D>,
    /// `[B, C * rank, *out]`: channel `c`'s derivative along axis `a`, per voxel, is at
    /// `c * rank + a`. It is 0 at order 0 and where the value is `cval`. At order 1 on a sample it
    /// is the slope towards the next one, or from the one before if `Constant` or `Wrap` has no next.
    pub gradients: Tensor<D>,
}

impl<const D: usize, K: Numeric> Spline<D, K> {
    /// See [`map_coordinates`].
    #[track_caller]
    pub fn map_coordinates<const E: usize>(
        &self,
        coordinates: impl Into<Queries<E>>,
    ) -> Tensor<E, K> {
        self.at_field("Spline::map_coordinates", Mapping::Coordinates, coordinates.into(), false)
            .value
            .tensor()
    }

    /// See [`warp`].
    #[track_caller]
    pub fn warp(&self, displacements: impl Into<Queries<D>>) -> Tensor<D, K> {
        self.at_field("Spline::warp", Mapping::Displacements, displacements.into(), false)
            .value
            .tensor()
    }

    #[track_caller]
    fn at_field<const E: usize>(
        &self,
        op: &'static str,
        mapping: Mapping,
        field: Queries<E>,
        gradient: bool,
    ) -> SampleOutputs<Arg> {
        let name =
            if matches!(mapping, Mapping::Coordinates) { "coordinates" } else { "displacements" };
        let (dims, dtype, rank) = (field.values.dims(), field.values.dtype(), D - 2);
        require!(op, name, E > 2 && dims[1] == rank, "have shape [B, {rank}, *out]", &dims[..]);
        check::precise(op, name, dtype);
        if dims[0] != 1 {
            field.check_maps(op, name, self.dims()[0]);
        }
        let tensors = SampleInputs {
            field: field.values.into(),
            index: field.index.into(),
            ..Default::default()
        };
        let request = Request::new(op, mapping, dims[2..].to_vec());
        self.sample(Request {
            rows: dims[0],
            is_double: dtype == DType::F64,
            tensors,
            gradient,
            ..request
        })
    }
}

impl<const D: usize> Spline<D> {
    /// Like [`map_coordinates`], and gives the spline's spatial derivatives from the same launch.
    ///
    /// They have a backward pass of their own, to the images and the coordinates, so a loss on them
    /// trains. From order 2 on they are continuous.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::ndimage::{Spline, SplineOptions};
    ///
    /// # let device = Device::flex();
    /// let image = Tensor::<4>::from_floats([[[[0.0, 2.0], [4.0, 6.0]]]], &device);
    /// let spline = Spline::new(image, &SplineOptions::default().with_order(1));
    /// let sampled = spline.map_coordinates_with_gradient(Tensor::<3>::full([1, 2, 1], 0.5, &device));
    /// assert_eq!(sampled.gradients.into_data(), TensorData::from([[[4.0f32], [2.0]]]));
    /// ```
    #[track_caller]
    pub fn map_coordinates_with_gradient<const E: usize>(
        &self,
        coordinates: impl Into<Queries<E>>,
    ) -> SplineSamples<E> {
        const OP: &str = "Spline::map_coordinates_with_gradient";
        SplineSamples::new(self.at_field(OP, Mapping::Coordinates, coordinates.into(), true))
    }

    /// Like [`warp`], and gives the spline's spatial derivatives at the displaced points, as
    /// [`map_coordinates_with_gradient`](Self::map_coordinates_with_gradient) does.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::ndimage::{Spline, SplineOptions};
    ///
    /// # let device = Device::flex();
    /// let signal = Tensor::<3>::from_floats([[[0.0, 1.0, 4.0]]], &device);
    /// let spline = Spline::new(signal, &SplineOptions::default().with_order(1));
    /// let sampled = spline.warp_with_gradient(Tensor::<3>::zeros([1, 1, 3], &device));
    /// assert_eq!(sampled.gradients.into_data(), TensorData::from([[[1.0f32, 3.0, 3.0]]]));
    /// ```
    #[track_caller]
    pub fn warp_with_gradient(&self, displacements: impl Into<Queries<D>>) -> SplineSamples<D> {
        const OP: &str = "Spline::warp_with_gradient";
        SplineSamples::new(self.at_field(OP, Mapping::Displacements, displacements.into(), true))
    }
}

impl<const D: usize> SplineSamples<D> {
    fn new(outputs: SampleOutputs<Arg>) -> Self {
        Self { values: outputs.value.tensor(), gradients: outputs.gradient.tensor() }
    }
}

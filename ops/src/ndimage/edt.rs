use burn::tensor::{Int, Tensor};
use serde::Deserializer;

use super::PerAxis;
use crate::Mask;
use crate::check::require;
use crate::options::{checked, options};
use crate::sdf::{self, TransformOptions};

options! {
    /// The options of [`distance_transform_edt`].
    EdtOptions {
        /// The positive distance between samples along each spatial axis.
        #[serde(deserialize_with = "sampling")]
        sampling, with_sampling: PerAxis = PerAxis::from(1.0);
        /// Whether to give the indices of the nearest zeros.
        return_indices, with_return_indices: bool = false;
    }
}

fn sampling<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PerAxis, D::Error> {
    checked(deserializer, "`sampling` must be 1 to 3 positive numbers", |PerAxis(steps)| {
        steps.len() <= 3 && steps.iter().all(|&step| step > 0.0)
    })
}

/// The result of [`distance_transform_edt`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Edt<const D: usize> {
    /// Shaped like the input, in the device's float dtype: the distance to the nearest zero.
    pub distances: Tensor<D>,
    /// `[B, C * rank, *spatial]`, [on request](EdtOptions::return_indices): for each channel, that
    /// zero's index along each spatial axis.
    pub indices: Option<Tensor<D, Int>>,
}

/// The exact Euclidean distance from each element of `input` to the nearest that is zero or false.
/// `input` is `[B, C, *spatial]` with one to three spatial axes, none of them empty.
///
/// A channel without a zero gives +inf, and indices of -1. There is no gradient. For a signed grid
/// in world coordinates, use [`sdf::distance_transform`].
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage::{self, EdtOptions};
///
/// # let device = Device::flex();
/// let free = Tensor::<3, Int>::from_ints([[[1, 1, 0, 1]]], &device);
/// let found = ndimage::distance_transform_edt(free, &EdtOptions::default().with_sampling(0.5));
/// assert_eq!(found.distances.into_data(), TensorData::from([[[1.0f32, 0.5, 0.0, 0.5]]]));
/// ```
#[track_caller]
pub fn distance_transform_edt<const D: usize, K: Mask>(
    input: Tensor<D, K>,
    options: &EdtOptions,
) -> Edt<D> {
    const OP: &str = "ndimage::distance_transform_edt";
    let (dims, device) = (input.dims(), input.device());
    let is_image = (3..=5).contains(&D) && !dims[2..].contains(&0);
    require!(OP, "input", is_image, "have one to three spatial axes, none of them empty", dims);
    let sampling = options.sampling.checked(OP, "options.sampling", D - 2);
    require!(
        OP,
        "options.sampling",
        sampling.iter().all(|&step| step > 0.0),
        "be positive",
        sampling
    );
    let mut index_dims = dims;
    index_dims[1] *= D - 2;
    if dims.contains(&0) {
        let indices = options.return_indices.then(|| Tensor::empty(index_dims, &device));
        return Edt { distances: Tensor::empty(dims, &device), indices };
    }

    // Filling uploads nothing. A line is an image of one row.
    let steps = sampling.iter().rev().cycle().take(sampling.len().max(2));
    let spacing =
        Tensor::<2>::cat(steps.map(|&step| Tensor::full([1, 1], step, &device)).collect(), 1);
    let (origin, zeros) = (spacing.zeros_like(), K::is_zero(input));
    let (unsigned, wanted) =
        (TransformOptions::default().with_signed(false), options.return_indices);
    let (distances, nearest) = if D == 3 {
        let (grid, nearest) =
            sdf::transform(OP, zeros.unsqueeze_dim::<4>(2), origin, spacing, &unsigned, wanted);
        (grid.values::<4>().reshape(dims), nearest.map(|nearest| nearest.reshape(dims)))
    } else {
        let (grid, nearest) = sdf::transform(OP, zeros, origin, spacing, &unsigned, wanted);
        (grid.values(), nearest)
    };
    let indices = nearest.map(|nearest| {
        let places = nearest.reshape([dims[0] * dims[1], 1, dims[2..].iter().product()]);
        let along = |axis: usize| {
            let stride: usize = dims[axis + 1..].iter().product();
            let index =
                places.clone().div_scalar(stride as i64).remainder_scalar(dims[axis] as i64);
            index.mask_fill(places.clone().lower_elem(0), -1)
        };
        Tensor::cat((2..D).map(along).collect(), 1).reshape(index_dims)
    });
    Edt { distances, indices }
}

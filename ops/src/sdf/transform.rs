use burn::tensor::Tensor;
use burn_geometry_kernels::sdf::{Transform, TransformInputs, TransformOutputs};

use super::SdfGrid;
use super::grid::check_grids;
use crate::Mask;
use crate::backend::Launch;
use crate::options::options;

options! {
    /// The options of [`distance_transform`].
    TransformOptions {
        /// Whether set nodes get minus their distance to the nearest clear node, and not 0.
        signed, with_signed: bool = true;
    }
}

/// The exact Euclidean distance from each node of an occupancy mask to the nearest node of the
/// other class, as a grid that is ready to sample, in the dtype of `spacing`.
///
/// The arguments are those of [`SdfGrid::new`], with a mask for the values; each channel is
/// transformed by itself. Distances run from node to node, so a signed one is never 0, and the
/// array's border is no surface. A mask of one class gives an infinite distance.
/// An improper spacing gives NaN, and so does one that is over 1e10 times another. The values are
/// differentiable by the spacing.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::sdf;
///
/// # let device = Device::flex();
/// let occupied = Tensor::<4, Int>::from_ints([[[[1, 1, 0, 0]]]], &device);
/// let (origin, spacing) = (Tensor::zeros([1, 2], &device), Tensor::full([1, 2], 0.5, &device));
/// let grid = sdf::distance_transform(occupied, origin, spacing, &Default::default());
/// assert_eq!(grid.values::<4>().into_data(), TensorData::from([[[[-1.0f32, -0.5, 0.5, 1.0]]]]));
/// ```
#[track_caller]
pub fn distance_transform<const RANK: usize, K: Mask>(
    mask: Tensor<RANK, K>,
    origin: Tensor<2>,
    spacing: Tensor<2>,
    options: &TransformOptions,
) -> SdfGrid {
    let (launch, dims) = (Launch::like("sdf::distance_transform", &spacing), mask.dims());
    check_grids(launch.name, "mask", &dims, &origin, &spacing);
    let results = launch.run(
        Transform { signed: options.signed },
        TransformInputs { mask: mask.into(), spacing: (&spacing).into() },
        TransformOutputs {
            distances: launch.floats(dims),
            steps: launch.floats([1, dims.iter().product(), RANK - 2]).saved(),
        },
    );
    SdfGrid::linear(results.distances, origin, spacing)
}

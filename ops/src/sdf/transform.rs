use burn::tensor::{Int, Tensor};
use burn_geometry_kernels::sdf::{Transform, TransformInputs, TransformOutputs};

use super::SdfGrid;
use super::grid::check_grids;
use crate::Mask;
use crate::backend::Launch;
use crate::check::require;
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
    transform("sdf::distance_transform", mask, origin, spacing, options, false).0
}

/// The result of [`distance_transform_with_nearest`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Transformed<const RANK: usize> {
    /// The distances.
    pub grid: SdfGrid,
    /// Shaped like the mask: the place of each node's nearest set node among those of its channel,
    /// `(z * ny + y) * nx + x`. A set node has its own. Any other has -1 where its distance is
    /// +inf or NaN.
    pub indices: Tensor<RANK, Int>,
}

/// [`distance_transform`], with each node's nearest set node. A channel has fewer than 2³¹ nodes.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::sdf;
///
/// # let device = Device::flex();
/// let occupied = Tensor::<4, Int>::from_ints([[[[1, 0, 0, 1]]]], &device);
/// let (origin, spacing) = (Tensor::zeros([1, 2], &device), Tensor::ones([1, 2], &device));
/// let found = sdf::distance_transform_with_nearest(occupied, origin, spacing, &Default::default());
/// assert_eq!(found.indices.into_data().iter::<i32>().collect::<Vec<_>>(), [0, 0, 3, 3]);
/// ```
#[track_caller]
pub fn distance_transform_with_nearest<const RANK: usize, K: Mask>(
    mask: Tensor<RANK, K>,
    origin: Tensor<2>,
    spacing: Tensor<2>,
    options: &TransformOptions,
) -> Transformed<RANK> {
    let (grid, nearest) =
        transform("sdf::distance_transform_with_nearest", mask, origin, spacing, options, true);
    Transformed { grid, indices: nearest.expect("it was asked for") }
}

#[track_caller]
pub(crate) fn transform<const RANK: usize, K: Mask>(
    op: &'static str,
    mask: Tensor<RANK, K>,
    origin: Tensor<2>,
    spacing: Tensor<2>,
    options: &TransformOptions,
    gives_nearest: bool,
) -> (SdfGrid, Option<Tensor<RANK, Int>>) {
    let (launch, dims) = (Launch::like(op, &spacing), mask.dims());
    check_grids(op, "mask", &dims, &origin, &spacing);
    let is_numbered = !gives_nearest || dims[2..].iter().product::<usize>() < 1 << 31;
    require!(op, "mask", is_numbered, "have fewer than 2^31 nodes in a channel", dims);
    let results = launch.run(
        Transform { signed: options.signed },
        TransformInputs { mask: mask.into(), spacing: (&spacing).into() },
        TransformOutputs {
            distances: launch.floats(dims),
            steps: launch.floats([1, dims.iter().product(), RANK - 2]).saved(),
            nearest: launch.ints(dims).only_if(gives_nearest),
        },
    );
    (SdfGrid::linear(results.distances, origin, spacing), results.nearest.optional())
}

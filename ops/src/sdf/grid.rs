use burn::tensor::{DType, Shape, Tensor};
use burn_geometry_kernels::ndimage::{Filter, FilterInputs, Mode, Pad};
use serde::{Deserialize, Serialize};

use crate::backend::Arg;
use crate::check::{self, MOST_POSITIONS, require};
use crate::ndimage::prefilter_over;

/// What a grid holds between its nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Interpolation {
    /// Bilinear or trilinear. The gradient jumps from cell to cell.
    #[default]
    Linear,
    /// The cubic B-spline through the nodes, whose gradient is continuous. It continues the
    /// values linearly at the grid's faces, so a plane's distance is exact up to them. The values
    /// must be finite: one that is not turns some dozens of nodes around it into NaN.
    Cubic,
}

/// `G` grids of `C` channels in `D` = 2 or 3 dimensions. Node `i` of an axis lies at
/// `origin + i * spacing`.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::sdf::SdfGrid;
///
/// # let device = Device::flex();
/// // One grid of one channel, 64 nodes wide and 32 high, half a metre apart.
/// let grid = SdfGrid::new(
///     Tensor::<4>::zeros([1, 1, 32, 64], &device),
///     Tensor::from_floats([[-16.0, -8.0]], &device),
///     Tensor::from_floats([[0.5, 0.5]], &device),
/// );
/// assert_eq!(grid.dimensions(), 2);
/// ```
#[derive(Clone, Debug)]
pub struct SdfGrid {
    pub(super) values: Arg,
    pub(super) origin: Tensor<2>,
    pub(super) spacing: Tensor<2>,
    /// Those of the cubic spline, if that is the interpolation.
    pub(super) coefficients: Option<Arg>,
}

impl SdfGrid {
    /// Grids from `values` of shape `[G, C, ny, nx]` or `[G, C, nz, ny, nx]`, in any float dtype.
    /// `origin` and `spacing` are (x, y) or (x, y, z), of shape `[G, D]`, or `[1, D]` for all.
    ///
    /// Every axis needs a node, and one is enough. A grid whose origin is not finite, or whose
    /// spacing is not finite and positive, samples as NaN.
    #[track_caller]
    pub fn new<const RANK: usize>(
        values: Tensor<RANK>,
        origin: Tensor<2>,
        spacing: Tensor<2>,
    ) -> Self {
        check_grids("SdfGrid::new", "values", &values.dims(), &origin, &spacing);
        Self::linear(values.into(), origin, spacing)
    }

    pub(super) fn linear(values: Arg, origin: Tensor<2>, spacing: Tensor<2>) -> Self {
        Self { values, origin, spacing, coefficients: None }
    }

    /// The same grids under another interpolation. For [`Interpolation::Cubic`] this computes the
    /// spline's coefficients once, with 12 more nodes at each end of each axis. Gradients pass
    /// through them to the values.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::sdf::{self, Interpolation, SdfGrid};
    ///
    /// # let device = Device::flex();
    /// let ridge = Tensor::<4>::from_floats([[[[0.0, 1.0, 2.0, 1.0, 0.0]]]], &device);
    /// let grid = SdfGrid::new(ridge, Tensor::zeros([1, 2], &device), Tensor::ones([1, 2], &device))
    ///     .with_interpolation(Interpolation::Cubic);
    /// let crest = Tensor::<3>::from_floats([[[2.0, 0.0]]], &device);
    /// let sampled = sdf::sample_with_gradient(&grid, crest, &Default::default());
    /// assert!(sampled.gradients.abs().max().into_scalar::<f32>() < 1e-6);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn with_interpolation(mut self, interpolation: Interpolation) -> Self {
        const OP: &str = "SdfGrid::with_interpolation";
        let is_cubic = interpolation == Interpolation::Cubic;
        self.coefficients = is_cubic.then(|| self.filtered(OP, Arg::default(), Arg::default()));
        self
    }

    /// The cubic spline's coefficients for the `active` grids, and `previous` ones for the others.
    #[track_caller]
    pub(super) fn filtered(&self, op: &'static str, active: Arg, previous: Arg) -> Arg {
        let axes = (0..self.dimensions()).collect();
        let filter = Filter { order: 3, mode: Mode::Mirror, pad: Pad::Slope, fill: 0.0, axes };
        let float = if self.values.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
        let inputs = FilterInputs { input: self.values.clone(), active };
        prefilter_over(op, inputs, filter, float, previous)
    }

    /// What the grids hold between their nodes.
    pub fn interpolation(&self) -> Interpolation {
        if self.coefficients.is_some() { Interpolation::Cubic } else { Interpolation::Linear }
    }

    /// The values. `RANK` is `D + 2`.
    #[track_caller]
    pub fn values<const RANK: usize>(&self) -> Tensor<RANK> {
        let rank = self.shape().len();
        require!("SdfGrid::values", "RANK", RANK == rank, "be {rank}", RANK);
        self.values.clone().tensor()
    }

    /// The position of each grid's first node, `[G, D]` or `[1, D]`.
    pub fn origin(&self) -> Tensor<2> {
        self.origin.clone()
    }

    /// The distance between nodes along each axis, `[G, D]` or `[1, D]`.
    pub fn spacing(&self) -> Tensor<2> {
        self.spacing.clone()
    }

    /// The shape of the values.
    pub fn shape(&self) -> Shape {
        self.values.shape()
    }

    /// `D`.
    pub fn dimensions(&self) -> usize {
        self.shape().len() - 2
    }
}

/// Checks the node counts, origin and spacing of `grids` grids.
#[track_caller]
pub(super) fn check_placement(
    op: &str,
    argument: &str,
    nodes: &[usize],
    grids: usize,
    origin: &Tensor<2>,
    spacing: &Tensor<2>,
) {
    require!(op, argument, !nodes.contains(&0), "have a node on every axis", nodes);
    for &count in nodes {
        require!(
            op,
            argument,
            count <= MOST_POSITIONS,
            "have at most {MOST_POSITIONS} nodes on an axis",
            count
        );
    }
    for (name, tensor) in [("origin", origin), ("spacing", spacing)] {
        check::shared_shape(op, name, &tensor.dims(), &[grids, nodes.len()]);
        check::precise(op, name, tensor.dtype());
    }
    check::same_device(op, "origin", &origin.device(), &spacing.device());
}

/// Checks the shape of whole grids, and their origin and spacing.
#[track_caller]
pub(super) fn check_grids(
    op: &str,
    argument: &str,
    dims: &[usize],
    origin: &Tensor<2>,
    spacing: &Tensor<2>,
) {
    require!(
        op,
        argument,
        matches!(dims.len(), 4 | 5),
        "have shape [G, C, ny, nx] or [G, C, nz, ny, nx]",
        dims
    );
    check_placement(op, argument, &dims[2..], dims[0], origin, spacing);
}

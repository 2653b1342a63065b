use burn::tensor::kind::Numeric;
use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::curve as kernel;
use serde::{Deserialize, Serialize};

use crate::Padding;
use crate::backend::{Launch, Want};
use crate::check::{self, require};
use crate::queries::check_maps;

/// How a channel's values `a` and `b`, at the ends of a segment, give the value at `frac`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Policy {
    /// `a + frac * (b - a)`.
    #[default]
    Linear,
    /// `a` up to and including half way, then `b`.
    Nearest,
    /// `a`, even for a sample on the segment's end.
    Previous,
    /// Linear the short way round, in radians, wrapped into `[-pi, pi)`. An angle beyond 1e6,
    /// or 1e12 in f64, gives NaN.
    Angle,
}

/// Where samples lie on their source curves: between points `i0` and `i1`, at `frac`.
///
/// A sample on a vertex belongs to the segment that ends there, with `frac` 1. Only a sample at
/// arc length 0 has `frac` 0, on the first segment. Indices count all of a row's points, dropped
/// ones included.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Table {
    /// `[B, M]`, -1 in padding.
    pub i0: Tensor<2, Int>,
    /// `[B, M]`, -1 in padding.
    pub i1: Tensor<2, Int>,
    /// `[B, M]`, from 0 to 1.
    pub frac: Tensor<2>,
    /// `[B]`: the curve that each row lies on, if its queries had an index.
    pub index: Option<Tensor<1, Int>>,
    /// What [`resample_channels`] fills empty slots with.
    pub padding: Padding,
}

impl Table {
    /// A table from tensors of one shape `[B, M]`. An entry with an index out of range is padding.
    pub fn new(i0: Tensor<2, Int>, i1: Tensor<2, Int>, frac: Tensor<2>) -> Self {
        Self { i0, i1, frac, index: None, padding: Padding::Nan }
    }

    /// Sets [`padding`](Self::padding).
    #[must_use]
    pub fn with_padding(mut self, padding: Padding) -> Self {
        self.padding = padding;
        self
    }

    /// Which slots hold a sample, `[B, M]`.
    pub fn mask(&self) -> Tensor<2, Bool> {
        self.i0.clone().greater_equal_elem(0)
    }
}

/// Carries per-point `values`, `[B, N]` or `[B, N, C]`, to a table's samples, giving `[B, M]` or
/// `[B, M, C]` of the same dtype.
///
/// Carrying the source points by [`Policy::Linear`] gives the resampled points bit for bit. Floats
/// are differentiable by the values and, through `frac`, by the curves. Integer labels are copied
/// exactly, and unsigned ones pad with all bits set.
///
/// # Panics
/// If the values are integers and the policy is not [`Policy::Nearest`] or [`Policy::Previous`].
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves, Policy, ResampleOptions};
///
/// # let device = Device::flex();
/// let road = Curves::open(Tensor::from_floats([[[0.0, 0.0], [8.0, 0.0]]], &device));
/// let resampled = curve::arc_resample(&road, 3, &ResampleOptions::default().with_table(true));
/// let widths = Tensor::<2>::from_floats([[10.0, 14.0]], &device);
/// let carried = curve::resample_channels(widths, &resampled.table.unwrap(), Policy::Linear);
/// assert_eq!(carried.into_data(), TensorData::from([[10.0f32, 12.0, 14.0]]));
/// ```
#[track_caller]
pub fn resample_channels<const D: usize, K: Numeric>(
    values: Tensor<D, K>,
    table: &Table,
    policy: Policy,
) -> Tensor<D, K> {
    const OP: &str = "curve::resample_channels";
    let (mut dims, dtype, [rows, slots]) = (values.dims(), values.dtype(), table.i0.dims());
    require!(OP, "values", D == 2 || D == 3, "have shape [B, N] or [B, N, C]", dims);
    let picks = matches!(policy, Policy::Nearest | Policy::Previous);
    require!(
        OP,
        "policy",
        picks || dtype.is_float(),
        "be Nearest or Previous for integer labels",
        policy
    );
    check::shape(OP, "table.i1", &table.i1.dims(), &[rows, slots]);
    check::shape(OP, "table.frac", &table.frac.dims(), &[rows, slots]);
    if let Some(index) = &table.index {
        check::shape(OP, "table.index", &index.dims(), &[rows]);
    }
    check_maps(OP, "table", rows, table.index.is_some(), dims[0]);

    let double = dtype == DType::F64 || table.frac.dtype() == DType::F64;
    let launch = Launch {
        name: OP,
        device: values.device(),
        float: if double { DType::F64 } else { DType::F32 },
    };
    let policy = match policy {
        Policy::Linear => kernel::Policy::Linear,
        Policy::Nearest => kernel::Policy::Nearest,
        Policy::Previous => kernel::Policy::Previous,
        Policy::Angle => kernel::Policy::Angle,
    };
    dims[..2].copy_from_slice(&[rows, slots]);
    let inputs = kernel::CarryInputs {
        values: values.into(),
        i0: (&table.i0).into(),
        i1: (&table.i1).into(),
        frac: (&table.frac).into(),
        index: table.index.as_ref().into(),
    };
    let op = kernel::Carry { policy, zero_padding: table.padding.is_zero() };
    launch.run(op, inputs, kernel::CarryOutputs { values: Want::new(dims, dtype) }).values.tensor()
}

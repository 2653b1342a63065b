//! Flags that stay on the device.
//!
//! A flag is a one-element mask. Passed as `active`, it applies to every row, so the device can
//! skip work without the host ever learning the flag's value.

use burn::tensor::kind::Basic;
use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::flag::{
    CopyRows, CopyRowsInputs, CopyRowsOutputs, CountMask, CountMaskInputs, CountMaskOutputs,
};

use crate::backend::{Arg, Launch};
use crate::check;

/// The kinds of tensor that serve as masks: [`Bool`], and [`Int`], where an element is set if it
/// is positive. So a tensor of counts is a mask, and -1, the padding of integers, is not set.
pub trait Mask: sealed::ToBool {}

impl Mask for Bool {}
impl Mask for Int {}

mod sealed {
    use super::{Basic, Bool, Int, Tensor};

    pub trait ToBool: Basic + Sized {
        fn to_bool<const D: usize>(mask: Tensor<D, Self>) -> Tensor<D, Bool>;
    }

    impl ToBool for Bool {
        fn to_bool<const D: usize>(mask: Tensor<D, Self>) -> Tensor<D, Bool> {
            mask
        }
    }

    impl ToBool for Int {
        fn to_bool<const D: usize>(mask: Tensor<D, Self>) -> Tensor<D, Bool> {
            mask.greater_elem(0)
        }
    }
}

/// Whether any element of a mask of any shape is set, as a `[1]` tensor. An empty mask gives false.
///
/// ```
/// use burn::prelude::*;
///
/// # let device = Device::flex();
/// let crashed = Tensor::<1, Int>::from_ints([0, 0, 1], &device);
/// assert!(burn_geometry::flag::any_set(crashed).into_scalar::<bool>());
/// ```
pub fn any_set<const D: usize, K: Mask>(mask: Tensor<D, K>) -> Tensor<1, Bool> {
    if mask.shape().num_elements() == 0 {
        return Tensor::<1, Int>::zeros([1], &mask.device()).bool();
    }
    K::to_bool(mask).any()
}

/// Whether every element of a mask of any shape is set, as a `[1]` tensor. An empty mask gives true.
///
/// ```
/// use burn::prelude::*;
///
/// # let device = Device::flex();
/// let finished = Tensor::<1, Bool>::from_bool([true, false], &device);
/// assert!(!burn_geometry::flag::all_set(finished).into_scalar::<bool>());
/// ```
pub fn all_set<const D: usize, K: Mask>(mask: Tensor<D, K>) -> Tensor<1, Bool> {
    if mask.shape().num_elements() == 0 {
        return any_set(mask).bool_not();
    }
    K::to_bool(mask).all()
}

/// `[B, capacity]`: which slots `counts` covers. Burn's `arange` would upload from the host.
pub(crate) fn count_mask(counts: &Tensor<1, Int>, capacity: usize) -> Tensor<2, Bool> {
    let launch = Launch { name: "mask", device: counts.device(), float: DType::F32 };
    let outputs = CountMaskOutputs { mask: launch.bools([counts.dims()[0], capacity]) };
    launch.run(CountMask, CountMaskInputs { counts: counts.into() }, outputs).mask.tensor()
}

/// Checks an `active` mask for `rows` rows.
#[track_caller]
pub(crate) fn active_rows<K: Mask>(op: &str, active: Tensor<1, K>, rows: usize) -> Arg {
    check::shared_shape(op, "active", &active.dims(), &[rows]);
    active.into()
}

/// `previous`, with its active rows replaced by those of `source`.
pub(crate) fn replace_rows(launch: &Launch, previous: Arg, source: Arg, active: Arg) -> Arg {
    let outputs = CopyRowsOutputs { target: launch.floats(previous.shape()).over(previous) };
    launch.run(CopyRows { skipped: false }, CopyRowsInputs { source, active }, outputs).target
}

//! Flags that stay on the device, and writes that they control.
//!
//! A flag is a one-element mask. Passed as `active`, it applies to every row, so the device can
//! skip work without the host ever learning the flag's value.

use burn::tensor::kind::Basic;
use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::flag::{
    CopyRows, CopyRowsInputs, CopyRowsOutputs, CountMask, CountMaskInputs, CountMaskOutputs,
};

use crate::backend::{Arg, Launch, Want};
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

        fn is_zero<const D: usize>(mask: Tensor<D, Self>) -> Tensor<D, Bool>;
    }

    impl ToBool for Bool {
        fn to_bool<const D: usize>(mask: Tensor<D, Self>) -> Tensor<D, Bool> {
            mask
        }

        fn is_zero<const D: usize>(mask: Tensor<D, Self>) -> Tensor<D, Bool> {
            mask.bool_not()
        }
    }

    impl ToBool for Int {
        fn to_bool<const D: usize>(mask: Tensor<D, Self>) -> Tensor<D, Bool> {
            mask.greater_elem(0)
        }

        fn is_zero<const D: usize>(mask: Tensor<D, Self>) -> Tensor<D, Bool> {
            mask.equal_elem(0)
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

/// `previous`, with its `active` rows replaced by those of `source`, which has the same shape and
/// dtype. `active` has shape `[B]`, or `[1]` for all rows.
///
/// If nothing else holds `previous`, and it is dense, it is written in place and the other rows cost
/// nothing. Gradients go to `source` in the active rows and to `previous` in the others.
///
/// The result's graph holds that of `previous`, so it grows with every update. In a training loop,
/// [detach](Tensor::detach) such state after each backward pass.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::flag;
///
/// # let device = Device::flex();
/// let old = Tensor::<2, Int>::from_ints([[1, 2], [3, 4]], &device);
/// let active = Tensor::<1, Bool>::from_bool([false, true], &device);
/// let new = flag::update(old.clone(), old * 10, active);
/// assert_eq!(new.into_data(), TensorData::from([[1, 2], [30, 40]]));
/// ```
#[must_use]
#[track_caller]
pub fn update<const D: usize, K: Basic, M: Mask>(
    previous: Tensor<D, K>,
    source: Tensor<D, K>,
    active: Tensor<1, M>,
) -> Tensor<D, K> {
    const OP: &str = "flag::update";
    let active = active_rows(OP, active, previous.dims()[0]);
    write(OP, previous, source, active)
}

/// [`update`] with every row active: `source`, in the memory of `previous`.
///
/// A captured graph reads its state where it lay while recording. So a step that ends by writing its
/// new state over the old one advances under replay, where a plain assignment would not.
/// As with [`update`], [detach](Tensor::detach) state that is trained through, or its graph grows.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::flag;
///
/// let mut counter = Tensor::<1, Int>::from_ints([6], &Device::flex());
/// let next = counter.clone() + 1;
/// counter.inplace(|old| flag::overwrite(old, next));
/// assert_eq!(counter.into_scalar::<i32>(), 7);
/// ```
#[must_use]
#[track_caller]
pub fn overwrite<const D: usize, K: Basic>(
    previous: Tensor<D, K>,
    source: Tensor<D, K>,
) -> Tensor<D, K> {
    write("flag::overwrite", previous, source, Arg::default())
}

#[track_caller]
fn write<const D: usize, K: Basic>(
    op: &'static str,
    previous: Tensor<D, K>,
    source: Tensor<D, K>,
    active: Arg,
) -> Tensor<D, K> {
    check::shape(op, "source", &source.dims(), &previous.dims());
    check::same_dtype(op, "source", source.dtype(), previous.dtype());
    let launch = Launch { name: op, device: previous.device(), float: previous.dtype() };
    replace_rows(&launch, previous.into(), source.into(), active).tensor()
}

/// `[B, N]`: which of the `[B, N, D]` points `counts` covers. Burn's `arange` would upload from the host.
pub(crate) fn count_mask(points: &Tensor<3>, counts: Option<Tensor<1, Int>>) -> Tensor<2, Bool> {
    let [rows, capacity, _] = points.dims();
    let counts = counts.unwrap_or_else(|| Tensor::full([rows], capacity as i64, &points.device()));
    let launch = Launch { name: "mask", device: counts.device(), float: DType::F32 };
    let outputs = CountMaskOutputs { mask: launch.bools([rows, capacity]) };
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
    let outputs =
        CopyRowsOutputs { target: Want::new(previous.shape(), previous.dtype()).over(previous) };
    launch.run(CopyRows { skipped: false }, CopyRowsInputs { source, active }, outputs).target
}

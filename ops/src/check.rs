//! Argument checks, which name the op, the argument, what was expected and what came.

use burn::tensor::{DType, Device, Tensor};

/// Panics unless `$holds`. The format string says what the argument must be.
macro_rules! require {
    ($op:expr, $argument:expr, $holds:expr, $expected:literal, $got:expr) => {{
        let holds: bool = $holds;
        if !holds {
            panic!("{}: `{}` must {}, got {:?}", $op, $argument, format_args!($expected), $got);
        }
    }};
}
pub(crate) use require;

/// The most items along one axis that f32 can tell apart.
pub(crate) const MOST_POSITIONS: usize = 1 << 24;

#[track_caller]
pub(crate) fn shape(op: &str, argument: &str, got: &[usize], expected: &[usize]) {
    require!(op, argument, got == expected, "have shape {expected:?}", got);
}

/// Checks a shape whose first axis may also be 1, to serve all rows.
#[track_caller]
pub(crate) fn shared_shape(op: &str, argument: &str, got: &[usize], expected: &[usize]) {
    let holds = (got[0] == 1 || got[0] == expected[0]) && got[1..] == expected[1..];
    require!(op, argument, holds, "have shape {expected:?}, or one row for all", got);
}

/// Checks world coordinates, whose last axis is one of `dimensions` long.
#[track_caller]
pub(crate) fn coordinates<const D: usize>(
    op: &str,
    argument: &str,
    tensor: &Tensor<D>,
    dimensions: &[usize],
) {
    let dims = tensor.dims();
    let sizes = || dimensions.iter().map(usize::to_string).collect::<Vec<_>>().join(" or ");
    if !dimensions.contains(&dims[D - 1]) {
        panic!("{op}: `{argument}` must have a last axis of {}, got {dims:?}", sizes());
    }
    precise(op, argument, tensor.dtype());
}

#[track_caller]
pub(crate) fn precise(op: &str, argument: &str, dtype: DType) {
    require!(op, argument, matches!(dtype, DType::F32 | DType::F64), "be F32 or F64", dtype);
}

#[track_caller]
pub(crate) fn same_dtype(op: &str, argument: &str, got: DType, expected: DType) {
    require!(op, argument, got == expected, "be {expected:?}", got);
}

#[track_caller]
pub(crate) fn same_device(op: &str, argument: &str, got: &Device, expected: &Device) {
    require!(op, argument, got == expected, "be on {expected:?}", got);
}

#[track_caller]
pub(crate) fn positions(op: &str, argument: &str, count: usize) {
    require!(op, argument, count <= MOST_POSITIONS, "not exceed {MOST_POSITIONS}", count);
}

/// Checks that a tensor has the dtype and the device of another.
#[track_caller]
pub(crate) fn alike<const D: usize, const E: usize>(
    op: &str,
    argument: &str,
    got: &Tensor<D>,
    like: &Tensor<E>,
) {
    same_dtype(op, argument, got.dtype(), like.dtype());
    same_device(op, argument, &got.device(), &like.device());
}

/// The first two axes of a result from tensors that have these. An axis of 1 serves all.
#[track_caller]
pub(crate) fn broadcast(op: &str, argument: &str, got: &[usize], other: [usize; 2]) -> [usize; 2] {
    let holds = (0..2).all(|axis| got[axis] == other[axis] || got[axis] == 1 || other[axis] == 1);
    require!(op, argument, holds, "begin with the axes {other:?}, or 1 for either", got);
    [0, 1].map(|axis| if got[axis] == 1 { other[axis] } else { got[axis] })
}

/// Checks two axes that must be `expected`, or 1 to serve all.
#[track_caller]
pub(crate) fn shared_axes(op: &str, argument: &str, got: [usize; 2], expected: [usize; 2]) {
    let holds = (0..2).all(|axis| got[axis] == expected[axis] || got[axis] == 1);
    require!(op, argument, holds, "have the axes {expected:?}, or 1 for either", got);
}

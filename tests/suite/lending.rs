//! Kernels on the CPU take no memory that is too short for its shape, or out of line.

use burn::backend::Flex;
use burn::backend::flex::{FlexTensor, Layout};
use burn::prelude::*;
use burn::tensor::{Bytes, DType};
use burn_geometry::curve::{self, Curves};
use burn_geometry::flag;

use crate::support::*;

fn points(bytes: Bytes) -> Tensor<3> {
    let layout = Layout::contiguous([1, 2, 2].into());
    Tensor::from_primitive::<Flex>(FlexTensor::new(bytes, layout, DType::F32))
}

fn measure(points: Tensor<3>) {
    curve::arc_length(&Curves::open(points), &Default::default());
}

#[test]
fn bytes_that_do_not_fill_the_shape_are_refused() {
    let short = || points(Bytes::from_elems(vec![0f32; 3]));
    assert_panics("must hold 16 bytes, got 12", || measure(short()));
    let whole = points(Bytes::from_elems(vec![0f32; 4]));
    assert_panics("must hold 16 bytes, got 12", || flag::overwrite(short(), whole));
}

#[test]
fn bytes_that_are_not_aligned_are_refused() {
    let shifted = Bytes::from_elems(vec![0f32; 5]).shared().view(1, 17).unwrap();
    assert_panics("must be aligned to 4", || measure(points(shifted)));
}

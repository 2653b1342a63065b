//! Flex, Burn's CPU backend.

use burn::backend::Flex;
use burn::backend::flex::{FlexTensor, Layout};
use burn::tensor::Bytes;
use burn_geometry_kernels::{Buffer, Exec};

use super::call::{Call, Output};
use super::native::{self, Storage, stored_as};
use super::{Geometry, Tensors};

impl Geometry for Flex {
    fn execute(tensors: Tensors<Self>, call: Call) -> Tensors<Self> {
        native::execute(tensors, call)
    }
}

/// Leaves a dense tensor's bytes alone, for [`Buffer::on_host`] to check.
fn make_dense(tensor: &mut FlexTensor) {
    if !tensor.is_contiguous() || tensor.layout().start_offset() > 0 {
        *tensor = tensor.to_contiguous();
    }
}

impl Storage for FlexTensor {
    fn exec(&self) -> Exec {
        Exec::on_host()
    }

    fn allocate(&self, output: &Output) -> Self {
        let len = output.shape.num_elements();
        let bytes = match output.dtype.size() {
            8 => Bytes::from_elems(vec![0u64; len]),
            4 => Bytes::from_elems(vec![0u32; len]),
            2 => Bytes::from_elems(vec![0u16; len]),
            _ => Bytes::from_elems(vec![0u8; len]),
        };
        Self::new(bytes, Layout::contiguous(output.shape.clone()), output.dtype)
    }

    fn lend(&mut self) -> Buffer {
        make_dense(self);
        let bytes = std::ptr::from_ref::<[u8]>(self.bytes()).cast_mut();
        // SAFETY: the caller keeps the tensor for as long as the buffer, and Flex writes only to
        // storage that no other tensor shares.
        unsafe { Buffer::on_host(bytes, stored_as(self.dtype()), self.layout().shape()) }
    }

    fn lend_mut(&mut self) -> Buffer {
        make_dense(self);
        let (dtype, layout) = (self.dtype(), self.layout().clone());
        let mut bytes = self.data_arc();
        // Releases our other reference, so that the bytes are copied only if someone else has one.
        *self = Self::empty([0].into(), dtype);
        let lent = std::ptr::from_mut::<[u8]>(&mut **std::sync::Arc::make_mut(&mut bytes));
        *self = Self::from_arc(bytes, layout, dtype);
        // SAFETY: the tensor is dense and its storage's only owner, and the caller keeps it,
        // untouched, for as long as the buffer.
        unsafe { Buffer::on_host(lent, stored_as(dtype), self.layout().shape()) }
    }
}

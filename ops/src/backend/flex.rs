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
        *self = self.to_contiguous();
        // SAFETY: the tensor is dense from its first byte, and the caller keeps it for as long as
        // the buffer. Flex writes only to storage that no other tensor shares.
        unsafe {
            Buffer::on_host(
                self.bytes().as_ptr().cast_mut(),
                stored_as(self.dtype()),
                self.layout().shape(),
            )
        }
    }

    fn lend_mut(&mut self) -> Buffer {
        *self = self.to_contiguous();
        let (dtype, layout) = (self.dtype(), self.layout().clone());
        let mut bytes = self.data_arc();
        // Releases our other reference, so that the bytes are copied only if someone else has one.
        *self = Self::empty([0].into(), dtype);
        let start = std::sync::Arc::make_mut(&mut bytes).as_mut_ptr();
        *self = Self::from_arc(bytes, layout, dtype);
        // SAFETY: the tensor is dense and its storage's only owner, and the caller keeps it,
        // untouched, for as long as the buffer.
        unsafe { Buffer::on_host(start, stored_as(dtype), self.layout().shape()) }
    }
}

//! Burn's ndarray backend.

use burn::backend::ndarray::{NdArrayTensor, SharedArray};
use burn::backend::{NdArray, TensorMetadata};
use burn::tensor::DType;
use burn_geometry_kernels::{Buffer, Exec};

use super::call::{Call, Output};
use super::native::{self, Storage, stored_as};
use super::{Geometry, Tensors};

impl Geometry for NdArray {
    fn execute(tensors: Tensors<Self>, call: Call) -> Tensors<Self> {
        native::execute(tensors, call)
    }
}

/// Calls `$apply!` with the variants of [`NdArrayTensor`] and their elements.
macro_rules! with_variants {
    ($apply:ident) => {
        $apply!(F64 f64, F32 f32, I64 i64, I32 i32, I16 i16, I8 i8, U64 u64, U32 u32, U16 u16, U8 u8, Bool bool)
    };
}

/// The bytes of the tensor, made dense, and its own if it is to be `written`.
fn dense_bytes(tensor: &mut NdArrayTensor, written: bool) -> *mut [u8] {
    macro_rules! bytes {
        ($($variant:ident $element:ty),*) => {
            match tensor {$(
                NdArrayTensor::$variant(storage) => {
                    if !storage.view().is_standard_layout() {
                        *storage.ensure_owned() = storage.view().as_standard_layout().into_owned().into_shared();
                    }
                    let len = storage.view().len() * size_of::<$element>();
                    let start = match written {
                        true => storage.ensure_owned().as_mut_ptr().cast(),
                        false => storage.view().as_ptr().cast_mut().cast(),
                    };
                    std::ptr::slice_from_raw_parts_mut(start, len)
                }
            )*}
        };
    }
    with_variants!(bytes)
}

impl Storage for NdArrayTensor {
    fn exec(&self) -> Exec {
        Exec::on_host()
    }

    fn allocate(&self, output: &Output) -> Self {
        let shape: &[usize] = &output.shape;
        macro_rules! zeros {
            ($($variant:ident $element:ty),*) => {
                match output.dtype {
                    $(DType::$variant { .. } => SharedArray::from_elem(shape, <$element>::default()).into(),)*
                    dtype => panic!("burn-geometry: the ndarray backend has no {dtype:?}"),
                }
            };
        }
        with_variants!(zeros)
    }

    fn lend(&mut self) -> Buffer {
        // SAFETY: the tensor is dense, and the caller keeps it for as long as the buffer. ndarray
        // writes only to storage that no other array shares.
        unsafe { Buffer::on_host(dense_bytes(self, false), stored_as(self.dtype()), &self.shape()) }
    }

    fn lend_mut(&mut self) -> Buffer {
        // SAFETY: the tensor is dense and its storage's only owner, and the caller keeps it,
        // untouched, for as long as the buffer. Kernels write only 0 and 1 to a mask.
        unsafe { Buffer::on_host(dense_bytes(self, true), stored_as(self.dtype()), &self.shape()) }
    }
}

//! CUDA, WGPU and CubeCL's other runtimes.

use burn::backend::TensorMetadata;
use burn_cubecl::CubeBackend;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use burn_cubecl::tensor::CubeTensor;
use burn_geometry_kernels::{Buffer, Exec};

use super::call::{Call, Output};
use super::native::{self, Storage, stored_as};
use super::{Geometry, Tensors};

impl Geometry for CubeBackend {
    fn execute(tensors: Tensors<Self>, call: Call) -> Tensors<Self> {
        native::execute(tensors, call)
    }
}

fn buffer(tensor: &CubeTensor) -> Buffer {
    Buffer::on_device(
        tensor.handle.clone(),
        stored_as(tensor.dtype),
        tensor.meta.shape(),
        tensor.meta.strides(),
    )
}

impl Storage for CubeTensor {
    fn exec(&self) -> Exec {
        Exec::on_device(self.client.clone())
    }

    fn allocate(&self, output: &Output) -> Self {
        empty_device_contiguous_dtype(
            self.client.clone(),
            self.device.clone(),
            output.shape.clone(),
            output.dtype,
        )
    }

    fn lend(&mut self) -> Buffer {
        if self.meta.is_tiled() || !Buffer::can_read(self.meta.shape(), self.meta.strides()) {
            *self = into_contiguous(self.clone());
        }
        buffer(self)
    }

    fn lend_mut(&mut self) -> Buffer {
        let reusable = self.can_mut() && self.is_contiguous() && !self.meta.is_tiled();
        if !reusable && self.shape().num_elements() > 0 {
            let copy = if self.is_contiguous() { self.copy() } else { self.clone() };
            *self = into_contiguous(copy);
        }
        buffer(self)
    }
}

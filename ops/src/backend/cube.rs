//! CUDA, WGPU and CubeCL's other runtimes.

use burn::backend::{DispatchDevice, TensorMetadata};
use burn::tensor::Device;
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

pub fn size_refusal(device: &Device, elements: usize, bytes: usize) -> Option<String> {
    /// Every device takes this many, so its client need not be looked up.
    const SAFE_ELEMENTS: usize = 1 << 22;
    if elements <= SAFE_ELEMENTS {
        return None;
    }
    match device.clone().without_autodiff().as_dispatch() {
        DispatchDevice::Cube(gpu) => {
            burn_geometry_kernels::size_refusal(&gpu.client(), elements, bytes)
        }
        #[allow(unreachable_patterns, reason = "which backends exist depends on Burn's features")]
        _ => None,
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

//! Takes any op to any backend. Burn sees a single extension op, whose [`Call`] says what to run.

#[cfg(feature = "autodiff")]
mod autodiff;
mod call;
#[cfg(feature = "gpu")]
mod cube;
#[cfg(feature = "flex")]
mod flex;
#[cfg(feature = "fusion")]
mod fusion;
#[cfg(any(feature = "gpu", feature = "flex", feature = "ndarray"))]
mod native;
#[cfg(feature = "ndarray")]
mod ndarray;
mod tensors;

use burn::backend::{Backend, backend_extension};
use burn::tensor::Device;

use call::Call;
pub(crate) use call::{Arg, Launch, Want};
use tensors::Tensors;

#[backend_extension(
    Cube: cfg(feature = "gpu"),
    Flex: cfg(feature = "flex"),
    NdArray: cfg(feature = "ndarray"),
    Autodiff: cfg(feature = "autodiff")
)]
trait Geometry: Backend {
    /// Takes the call's inputs, then a previous result or nothing for each output.
    fn execute(#[extension_type] tensors: Tensors<Self>, call: Call) -> Tensors<Self>;
}

/// Whether a gradient by the tensor may be asked for.
pub(crate) fn is_tracked<const D: usize>(_tensor: &burn::tensor::Tensor<D>) -> bool {
    #[cfg(feature = "autodiff")]
    return _tensor.is_tracked();
    #[cfg(not(feature = "autodiff"))]
    false
}

/// Says why the device cannot work on a tensor of this size, if it cannot.
fn size_refusal(_device: &Device, _elements: usize, _bytes: usize) -> Option<String> {
    #[cfg(feature = "gpu")]
    return cube::size_refusal(_device, _elements, _bytes);
    #[cfg(not(feature = "gpu"))]
    None
}

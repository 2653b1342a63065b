//! Takes any op to any backend. Burn sees a single extension op, whose [`Call`] says what to run.

#[cfg(feature = "autodiff")]
mod autodiff;
mod call;
#[cfg(feature = "__gpu")]
mod cube;
#[cfg(feature = "flex")]
mod flex;
#[cfg(feature = "__fusable")]
mod fusion;
#[cfg(feature = "__fusable")]
mod ir;
#[cfg(any(feature = "__gpu", feature = "flex", feature = "ndarray"))]
mod native;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "remote")]
mod router;
mod tensors;

use burn::backend::{Backend, backend_extension};
use burn::tensor::Device;

use call::Call;
pub(crate) use call::{Arg, Launch, Want};
#[cfg(feature = "remote")]
pub(crate) use router::with_handler;
use tensors::Tensors;

#[backend_extension(
    Cube: cfg(feature = "__gpu"),
    Flex: cfg(feature = "flex"),
    NdArray: cfg(feature = "ndarray"),
    Remote: cfg(feature = "remote"),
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

/// Says why the device cannot work on so many elements, and allocate `bytes` for each, if it cannot.
pub(crate) fn size_refusal(device: &Device, elements: usize, bytes: usize) -> Option<String> {
    /// Every device takes this many, so its limits need not be looked up.
    const SAFE_ELEMENTS: usize = 1 << 22;
    if elements <= SAFE_ELEMENTS {
        return None;
    }
    match device.clone().without_autodiff().as_dispatch() {
        #[cfg(feature = "__gpu")]
        burn::backend::DispatchDevice::Cube(gpu) => {
            burn_geometry_kernels::size_refusal(&gpu.client(), elements, bytes)
        }
        // Only its server knows its limits.
        #[cfg(feature = "remote")]
        burn::backend::DispatchDevice::Remote(_) => None,
        #[allow(unreachable_patterns, reason = "which backends exist depends on Burn's features")]
        _ => host_refusal(elements.saturating_mul(bytes)),
    }
}

/// An allocation that fails would abort the process. A trial one touches no page.
fn host_refusal(bytes: usize) -> Option<String> {
    let mut trial = Vec::<u8>::new();
    let fits = bytes as u64 <= 1 << 40 && trial.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(trial);
    (!fits).then(|| format!("fit in this machine's memory and in 1 TiB, not take {bytes} bytes"))
}

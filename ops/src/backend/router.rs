//! Sends a call to a remote server, and runs it there.

#![cfg_attr(
    not(any(feature = "__gpu", feature = "flex", feature = "ndarray")),
    allow(dead_code, unused_imports, reason = "a pure client has no backend to serve")
)]

use burn::backend::DispatchDevice;
use burn::backend::ir::{BackendIr, OperationIr, TensorIr};
use burn::server::RemoteServer;
use burn::tensor::Device;
use burn_router::{BackendRouter, RouterChannel, RouterClient};

use super::call::Call;
use super::tensors::{tagged, untagged};
use super::{Geometry, Tensors, ir, size_refusal};

impl<C: RouterChannel> Geometry for BackendRouter<C> {
    fn execute(tensors: Tensors<Self>, call: Call) -> Tensors<Self> {
        let tensors: Vec<_> = tensors.0.into_iter().map(|slot| slot.map(untagged)).collect();
        let client = tensors.iter().flatten().next().expect("every op has an input").client.clone();
        let inputs = tensors.into_iter().map(|slot| slot.map(|tensor| tensor.into_ir())).collect();
        let register = |op| client.register(OperationIr::Custom(op));
        let results = ir::submit(inputs, call, || client.create_empty_handle(), register);
        Tensors(results.into_iter().map(|slot| slot.map(tagged)).collect())
    }
}

/// The server with a handler for the backend of `device`, if our ops run on that.
pub(crate) fn with_handler(server: RemoteServer, device: &Device) -> Option<RemoteServer> {
    fn on<B: BackendIr + Geometry>(server: RemoteServer, device: Device) -> RemoteServer {
        server.with_custom_op::<B, _>(ir::OP_ID, move |handles, op, _| {
            // A panic ends one client's connection, but a failed allocation would end the server.
            for TensorIr { shape, dtype, .. } in &op.outputs {
                if let Some(limit) = size_refusal(&device, shape.num_elements(), dtype.size()) {
                    panic!("burn-geometry: a result must {limit}, got {shape:?}");
                }
            }
            ir::execute::<B>(handles, op);
        })
    }
    let register: fn(RemoteServer, Device) -> RemoteServer =
        match device.clone().without_autodiff().as_dispatch() {
            #[cfg(feature = "__gpu")]
            DispatchDevice::Cube(_) => Some(on::<burn::backend::Cube> as _),
            #[cfg(feature = "flex")]
            DispatchDevice::Flex(_) => Some(on::<burn::backend::Flex> as _),
            #[cfg(feature = "ndarray")]
            DispatchDevice::NdArray(_) => Some(on::<burn::backend::NdArray> as _),
            _ => None,
        }?;
    Some(register(server, device.clone()))
}

//! Sends a call to a remote server, and runs it there.

use burn::backend::DispatchDevice;
use burn::backend::ir::{BackendIr, OperationIr};
use burn::server::RemoteServer;
use burn::tensor::Device;
use burn_router::{BackendRouter, RouterChannel, RouterClient};

use super::call::Call;
use super::tensors::{tagged, untagged};
use super::{Geometry, Tensors, ir};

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
    fn on<B: BackendIr + Geometry>(server: RemoteServer) -> RemoteServer {
        server.with_custom_op::<B, _>(ir::OP_ID, |handles, op, _| ir::execute::<B>(handles, op))
    }
    let register: fn(RemoteServer) -> RemoteServer =
        match device.clone().without_autodiff().as_dispatch() {
            #[cfg(feature = "gpu")]
            DispatchDevice::Cube(_) => Some(on::<burn::backend::Cube> as _),
            #[cfg(feature = "flex")]
            DispatchDevice::Flex(_) => Some(on::<burn::backend::Flex> as _),
            #[cfg(feature = "ndarray")]
            DispatchDevice::NdArray(_) => Some(on::<burn::backend::NdArray> as _),
            _ => None,
        }?;
    Some(register(server))
}

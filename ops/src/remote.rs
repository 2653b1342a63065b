//! Runs the ops on another machine's devices, through Burn's remote backend.
//!
//! A client needs only this crate's `remote` feature: every op takes tensors on a remote device,
//! forward and backward. The server needs [`register_ops`], from the same version of this crate.

use burn::server::RemoteServer;
use burn::tensor::Device;

use crate::backend::with_handler;

/// Lets `server` run every op of this crate. `device` is any of those that it hosts.
///
/// Arguments are checked by the client, and a GPU's kernels do not check bounds again. Serve only
/// clients that you trust with the server's process.
///
/// # Panics
/// If this crate's feature for the device's backend is off.
///
/// ```
/// use std::net::TcpListener;
///
/// use burn::prelude::*;
/// use burn::remote::RemoteHost;
/// use burn::server::{RemoteServer, WebSocketTransport};
/// use burn_geometry::curve::{self, Curves};
///
/// let hosted = Device::flex();
/// let server = burn_geometry::remote::register_ops(RemoteServer::new([hosted.clone()]), &hosted);
/// let listener = TcpListener::bind("127.0.0.1:0")?;
/// let host = RemoteHost::websocket(&format!("ws://{}", listener.local_addr()?));
/// std::thread::spawn(move || server.serve(WebSocketTransport::from_listener(listener)));
///
/// let device = Device::remote_options(&host).init()?;
/// let line = Curves::open(Tensor::from_floats([[[0.0, 0.0], [3.0, 4.0]]], &device));
/// assert_eq!(curve::arc_length(&line, &Default::default()).lengths.into_scalar::<f32>(), 5.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
#[track_caller]
pub fn register_ops(server: RemoteServer, device: &Device) -> RemoteServer {
    let Some(server) = with_handler(server, device) else {
        panic!(
            "remote::register_ops: `device` must be of a backend whose feature is on, got {device:?}"
        );
    };
    server
}

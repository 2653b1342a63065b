use std::net::SocketAddr;

use burn_geometry_models::Error;
use burn_geometry_models::device::DeviceChoice;

use super::Report;

#[derive(clap::Parser)]
pub struct Arguments {
    /// The devices to host, of one backend: auto, cuda[:N], wgpu[:N], flex or ndarray.
    #[arg(long, default_value = "auto", value_delimiter = ',')]
    device: Vec<DeviceChoice>,
    /// Any address but loopback needs a secret in BURN_GEOMETRY_TOKEN. Port 0 picks a free one.
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:3000")]
    listen: SocketAddr,
}

#[cfg(feature = "remote")]
pub fn run(arguments: &Arguments) -> Result<Report, Error> {
    use burn::server::{RemoteServer, TokenAuthorizer, WebSocketTransport};
    use burn_geometry_models::device::TOKEN_VARIABLE;

    let listen = arguments.listen;
    let refuse = |cause: &dyn std::fmt::Display| {
        Ok(Report::failure(format!("cannot serve at {listen}: {cause}")))
    };
    let token =
        std::env::var(TOKEN_VARIABLE).ok().and_then(|token| TokenAuthorizer::new(token).ok());
    if token.is_none() && !listen.ip().is_loopback() {
        return refuse(&format!("set {TOKEN_VARIABLE} to a secret, here and for the clients"));
    }
    if arguments.device.iter().any(|choice| matches!(choice, DeviceChoice::Remote { .. })) {
        return refuse(&"a server hosts only its own devices");
    }
    let (devices, description) = super::select_all(&arguments.device)?;
    let devices: Vec<_> = devices.into_iter().map(|selected| selected.device).collect();
    let server =
        burn_geometry::remote::register_ops(RemoteServer::new(devices.clone()), &devices[0]);
    let server = token.into_iter().fold(server, RemoteServer::with_authorizer);

    let serve = || -> Result<(), Box<dyn std::error::Error>> {
        let listener = std::net::TcpListener::bind(listen)?;
        eprintln!("Serving {description} at ws://{}", listener.local_addr()?);
        Ok(server.serve(WebSocketTransport::from_listener(listener))?)
    };
    serve().map_or_else(|error| refuse(&error), |()| Ok(String::new().into()))
}

#[cfg(not(feature = "remote"))]
pub fn run(_: &Arguments) -> Result<Report, Error> {
    Ok(Report::failure("this build cannot serve; build it with `--features remote`".into()))
}

//! Servers in other processes, on loopback. They host the suite's device.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use burn::module::{ModuleVisitor, Param};
use burn::optim::MultiGradientsParams;
use burn::prelude::*;
use burn::remote::RemoteHost;
use burn::server::{RemoteServer, WebSocketTransport};
use burn_geometry::curve::{self, Curves};
use burn_geometry::ndimage::{self, SplineOptions, Zoom};
use burn_geometry_models::layers::{LearnedSdf, LearnedSdfConfig, eikonal_loss};
use burn_geometry_models::parallel;

use crate::support::*;

struct Server {
    process: Child,
    url: String,
}

impl Server {
    /// Runs the named test in a process in which this call serves, until the caller's ends.
    fn start(test: &str) -> Self {
        const MARK: &str = "BURN_GEOMETRY_TEST_SERVER";
        if std::env::var_os(MARK).is_some() {
            serve();
        }
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([test, "--exact", "--include-ignored", "--nocapture"]);
        command.env(MARK, "1").env("RUST_LOG", "error");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let url = lines.filter_map(|line| Some(line[line.find("ws://")?..].to_owned())).next();
        Self { process, url: url.expect("the server starts") }
    }

    fn device(&self) -> Device {
        Device::remote_options(&RemoteHost::websocket(&self.url)).init().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

fn serve() -> ! {
    let (device, listener) = (device(), TcpListener::bind("127.0.0.1:0").unwrap());
    println!("ws://{}", listener.local_addr().unwrap());
    let server = burn_geometry::remote::register_ops(RemoteServer::new([device.clone()]), &device);
    std::thread::spawn(move || server.serve(WebSocketTransport::from_listener(listener)).unwrap());
    drop(std::io::stdin().read(&mut [0]));
    std::process::exit(0)
}

#[test]
fn every_op_passes_through_a_server() {
    let server = Server::start("remote::every_op_passes_through_a_server");
    assert_pass_through(&server, &["contract::", "misuse::", "oracles::"]);
}

#[test]
#[ignore = "slow, so `.ci/release` runs it"]
fn the_suite_passes_through_a_server() {
    let server = Server::start("remote::the_suite_passes_through_a_server");
    assert_pass_through(&server, &["--skip=remote::", "--skip=memory::", "--skip=files::fuzz"]);
}

/// Runs the tests that the filters pick, as a client of the server.
fn assert_pass_through(server: &Server, filters: &[&str]) {
    let mut suite = Command::new(std::env::current_exe().unwrap());
    suite.args(filters);
    suite.env("BURN_DEVICE", "remote").env("BURN_REMOTE_ADDRESS", &server.url);
    let output = suite.stderr(Stdio::inherit()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && report.contains("contract::any_axis_may_be_empty ... ok"),
        "{report}"
    );
}

/// The sum over the devices of the gradient by each parameter.
fn totals(module: &impl Module, gradients: MultiGradientsParams) -> Vec<f64> {
    struct Totals(MultiGradientsParams, Vec<f64>);

    impl ModuleVisitor for Totals {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            self.1.extend(self.0.remove::<D>(param.id).iter().flat_map(|(total, _)| read(total)));
        }
    }

    let mut totals = Totals(gradients, Vec::new());
    module.visit(&mut totals);
    totals.1
}

#[test]
fn two_servers_give_one_devices_gradient_and_a_lost_one_an_error() {
    let [first, second] = [(); 2].map(|()| {
        Server::start("remote::two_servers_give_one_devices_gradient_and_a_lost_one_an_error")
    });
    let field = LearnedSdfConfig::new(vec![9, 8], vec![-2.0; 2], vec![2.0; 2]).init(&device());
    let batch = Random::new(71).tensor([7, 6, 2], -2.0, 2.0);
    let gradients = |devices: &[Device], rows: &[std::ops::Range<usize>]| {
        let loss = |number: usize, field: &LearnedSdf| {
            let share = batch.clone().slice(rows[number].clone()).to_device(&devices[number]);
            let even = curve::arc_resample(&Curves::closed(share), 20, &Default::default());
            let sampled = field.forward(even.points);
            (sampled.values.square().mean() + eikonal_loss(sampled.gradients))
                * (rows[number].len() as f64 / 7.0)
        };
        parallel::gradients(&field, devices, loss).map(|gradients| totals(&field, gradients))
    };
    let expected = gradients(&[device()], std::slice::from_ref(&(0..7))).unwrap();
    let servers = [first.device(), second.device()];
    assert!(expected.len() == 72 && largest(&expected) > 0.01);
    assert_close(
        &gradients(&servers, &[0..2, 2..7]).unwrap(),
        &expected,
        1e-5 * largest(&expected),
    );

    drop(second);
    let error = gradients(&servers, &[0..2, 2..7]).unwrap_err().to_string();
    assert!(error.contains("a server was lost"), "{error}");
}

#[test]
fn a_server_outlives_a_result_that_is_too_large() {
    let server = Server::start("remote::a_server_outlives_a_result_that_is_too_large");
    let image = Tensor::<4>::ones([1, 1, 2, 2], &server.device());
    let zoomed =
        ndimage::zoom(image, Zoom::to([1 << 20; 2]), &SplineOptions::default().with_order(1));
    assert!(zoomed.slice([0..1, 0..1, 0..1, 0..1]).try_into_data().is_err());
    // Another name for it makes another connection.
    let again = RemoteHost::websocket(&server.url.replace("127.0.0.1", "localhost"));
    assert_values(
        &Tensor::<1>::ones([1], &Device::remote_options(&again).init().unwrap()),
        &[1.0],
        0.0,
    );
}

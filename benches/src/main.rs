//! Our side of `benches/run`: times one workload on inputs from a file, and writes its results.

mod bodies;
mod bvh;
mod cloud;
mod curve;
mod data;
mod growth;
mod mesh;
mod ndimage;
mod pairs;
mod race;
mod sdf;
mod timing;

use std::path::PathBuf;

use burn_geometry::with_deterministic_gradients;
use burn_geometry_models::device::DeviceChoice;
use clap::Parser;

use data::{Inputs, Output};

/// A way to do a workload, which can be run again and again.
type Run = Box<dyn Fn() -> Vec<Output> + Send>;

struct Workload {
    ours: Run,
    /// The same result from Burn's own ops, where they can express it.
    stock: Option<Run>,
    /// A peer in Rust, and its name.
    peer: Option<(&'static str, Run)>,
}

impl Workload {
    fn new(ours: Run, stock: Option<Run>) -> Self {
        Self { ours, stock, peer: None }
    }

    /// One that Burn's own ops cannot express.
    fn alone(ours: impl Fn() -> Vec<Output> + Send + 'static) -> Self {
        Self::new(Box::new(ours), None)
    }
}

#[derive(Parser)]
struct Arguments {
    /// The device to run on.
    #[arg(long)]
    device: DeviceChoice,
    /// Times only our own op.
    #[arg(long)]
    ours_only: bool,
    /// Also times one of Burn's own ops on few numbers.
    #[arg(long)]
    latency: bool,
    /// Also times it with deterministic gradients.
    #[arg(long)]
    deterministic: bool,
    /// Also times it on inputs whose rows the device may pad.
    #[arg(long)]
    padded: bool,
    /// Calls it once and stops, for a profiler.
    #[arg(long)]
    once: bool,
    /// Stops before the first call, so that a profiler can count the kernels of the setup.
    #[arg(long)]
    setup_only: bool,
    /// The family of workloads that the inputs are for.
    workload: String,
    /// A safetensors file to read.
    inputs: PathBuf,
    /// A safetensors file to write the results to.
    outputs: Option<PathBuf>,
}

fn workload(name: &str, inputs: &Inputs) -> Workload {
    match name {
        "resample" => curve::resample(inputs),
        "resample-ragged" => curve::resample_ragged(inputs),
        "resample-train" => curve::resample_train(inputs),
        "sdf" => sdf::sample(inputs),
        "sdf-train" => sdf::sample_train(inputs),
        "nearest" => bvh::nearest(inputs),
        "nearest-train" => bvh::nearest_train(inputs),
        "rays" => bvh::rays(inputs),
        "pairs" => pairs::distances(inputs),
        "edt" => sdf::transform::<5>(inputs),
        "edt-2d" => sdf::transform::<4>(inputs),
        "warp-1" => ndimage::warp(inputs, 1),
        "warp-3" => ndimage::warp(inputs, 3),
        "zoom-3" => ndimage::zoom(inputs),
        "warp-1-train" => ndimage::warp_train(inputs),
        "warp-2d" => ndimage::planar(inputs),
        "warp-2d-train" => ndimage::planar_train(inputs),
        "race-step" => race::step(inputs),
        "mesh-nearest" => mesh::nearest(inputs, false),
        "mesh-signed" => mesh::nearest(inputs, true),
        "mesh-bake" => mesh::bake(inputs),
        "mesh-rays" => mesh::rays(inputs),
        "mesh-build" => mesh::build(inputs),
        "mesh-refit" => mesh::refit(inputs),
        "mesh-train" => mesh::train(inputs),
        "surface" => mesh::surface(inputs),
        "depth" => bodies::depth(inputs),
        "iou" => bodies::iou(inputs),
        "chamfer" => cloud::chamfer(inputs),
        "knn" => cloud::knn(inputs),
        "growth-road" => growth::road(inputs),
        "growth-nearest" => growth::nearest(inputs),
        "growth-rays" => growth::rays(inputs),
        "small-rows" => bvh::small_rows(inputs),
        _ => panic!("there is no workload named {name}"),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Arguments::parse();
    let selected = arguments.device.select()?;
    let device = selected.device;
    let mut inputs = Inputs::read(&arguments.inputs, &device)?;
    let Workload { mut ours, stock, peer } = workload(&arguments.workload, &inputs);

    device.sync()?;
    if arguments.setup_only {
        return Ok(());
    }
    let first = std::time::Instant::now();
    let results = ours();
    device.sync()?;
    let first_us = first.elapsed().as_secs_f64() * 1e6;
    if arguments.once {
        println!("{}", serde_json::json!({ "first_us": first_us }));
        return Ok(());
    }
    let bytes = inputs.bytes() + results.iter().map(|result| result.bytes).sum::<usize>();
    if let Some(outputs) = &arguments.outputs {
        let stock = stock.iter().map(|run| ("stock Burn", run));
        let others = stock.chain(peer.iter().map(|(name, run)| (*name, run)));
        let others = others.filter(|_| !arguments.ours_only).map(|(name, run)| (name, run()));
        let repeatable = arguments.deterministic.then(|| with_deterministic_gradients(&ours));
        data::write(
            outputs,
            results,
            others.chain(repeatable.map(|results| ("deterministic", results))),
        )?;
    } else {
        drop(results);
    }

    let (queued_us, flushed_us) =
        (timing::queued(&device, &ours), timing::each_flushed(&device, &ours));
    let allocated = timing::allocated(&device, &mut ours);
    let mut report = serde_json::json!({
        "device": selected.description,
        "first_us": first_us,
        "eager_us": queued_us.min(flushed_us),
        "flushed_us": flushed_us,
        "replay_us": timing::replayed(&device, &ours),
        "bytes": bytes,
        "peak_bytes": allocated.map(|allocated| allocated + inputs.bytes()),
    });
    if arguments.deterministic {
        let run = || with_deterministic_gradients(&ours);
        report["deterministic_us"] = timing::best(&device, &run).into();
    }
    if arguments.padded {
        inputs.padded = true;
        let padded = workload(&arguments.workload, &inputs).ours;
        report["padded_us"] = timing::best(&device, &padded).into();
    }
    if arguments.latency {
        report["bare_us"] = timing::bare(&device).into();
    }
    if !arguments.ours_only {
        report["stock_us"] = stock.map(|stock| timing::each_flushed(&device, &stock)).into();
        if let Some((name, peer)) = peer {
            let mut time = serde_json::Map::new();
            time.insert(name.into(), timing::queued(&device, &peer).into());
            report["rust_peers_us"] = time.into();
        }
        report["copy_us"] = timing::copy(&device, bytes).into();
    }
    println!("{report}");
    Ok(())
}

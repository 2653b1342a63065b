//! Our side of `benches/run`: times one workload on inputs from a file, and writes its results.

mod bvh;
mod curve;
mod data;
mod ndimage;
mod pairs;
mod race;
mod sdf;
mod timing;

use std::path::PathBuf;

use burn_geometry_models::device::DeviceChoice;
use clap::Parser;

use data::{Inputs, Output};

/// A way to do a workload, which can be run again and again.
type Run = Box<dyn Fn() -> Vec<Output>>;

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
}

#[derive(Parser)]
struct Arguments {
    /// The device to run on.
    #[arg(long)]
    device: DeviceChoice,
    /// Times only our own op.
    #[arg(long)]
    ours_only: bool,
    /// The family of workloads that the inputs are for.
    workload: String,
    /// A safetensors file to read.
    inputs: PathBuf,
    /// A safetensors file to write.
    outputs: PathBuf,
}

fn workload(name: &str, inputs: &Inputs) -> Workload {
    match name {
        "resample" => curve::resample(inputs),
        "resample-train" => curve::resample_train(inputs),
        "sdf" => sdf::sample(inputs),
        "sdf-train" => sdf::sample_train(inputs),
        "nearest" => bvh::nearest(inputs),
        "rays" => bvh::rays(inputs),
        "pairs" => pairs::distances(inputs),
        "edt" => sdf::transform(inputs),
        "warp-1" => ndimage::warp(inputs, 1),
        "warp-3" => ndimage::warp(inputs, 3),
        "zoom-3" => ndimage::zoom(inputs),
        "warp-1-train" => ndimage::warp_train(inputs),
        "warp-2d" => ndimage::planar(inputs),
        "warp-2d-train" => ndimage::planar_train(inputs),
        "race-step" => race::step(inputs),
        "small-rows" => bvh::small_rows(inputs),
        _ => panic!("there is no workload named {name}"),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Arguments::parse();
    let selected = arguments.device.select()?;
    let device = selected.device;
    let inputs = Inputs::read(&arguments.inputs, &device)?;
    let Workload { ours, stock, peer } = workload(&arguments.workload, &inputs);

    let first = std::time::Instant::now();
    let results = ours();
    device.sync()?;
    let first_us = first.elapsed().as_secs_f64() * 1e6;
    let others = stock
        .iter()
        .map(|run| ("stock Burn", run))
        .chain(peer.iter().map(|(name, run)| (*name, run)));
    let bytes = inputs.bytes()
        + data::write(&arguments.outputs, results, others.filter(|_| !arguments.ours_only))?;

    let mut report = serde_json::json!({
        "device": selected.description,
        "first_us": first_us,
        "eager_us": timing::eager(&device, &ours),
        "replay_us": timing::replayed(&device, &ours),
    });
    if !arguments.ours_only {
        report["stock_us"] = stock.map(|stock| timing::eager(&device, &stock)).into();
        if let Some((name, peer)) = peer {
            let mut time = serde_json::Map::new();
            time.insert(name.into(), timing::eager(&device, &peer).into());
            report["also_us"] = time.into();
        }
        report["copy_us"] = timing::copy(&device, bytes).into();
    }
    println!("{report}");
    Ok(())
}

//! A long run does not grow.

use std::alloc::System;

use burn::module::Param;
use burn::optim::momentum::MomentumConfig;
use burn::optim::{AdamConfig, GradientsParams, SgdConfig};
use burn::prelude::*;
use burn_geometry::bvh::{self, SegmentBvh};
use burn_geometry::curve::{self, Curves};
use burn_geometry::ndimage::{self, SplineOptions};
use burn_geometry::sdf;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use crate::sdf::unit_grid;
use crate::support::*;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The bytes in use on the host and on a GPU. On the CPU the first are also the second.
fn usage(device: &Device) -> [f64; 2] {
    device.sync().unwrap();
    let host = ALLOCATOR.stats();
    let host = host.bytes_allocated as f64 - host.bytes_deallocated as f64;
    if is_on_cpu() {
        return [host; 2];
    }
    let in_use = device.memory_pool_usage().expect("a GPU reports its memory").bytes_in_use;
    assert!(in_use > 0, "the pool does not count the tensors that are alive");
    [host, in_use as f64]
}

/// What grew in a run of `steps` training steps, each of which gives `keep` a small tensor.
fn what_grows(steps: usize, mut keep: impl FnMut(Tensor<3>)) -> Vec<String> {
    let (mut random, device) = (Random::new(70), device());
    let image = random.tensor([1, 1, 6, 6], 0.0, 1.0);
    let (grid, order) = (unit_grid(image.clone()), SplineOptions::default().with_order(1));
    let wall = SegmentBvh::new(&(&Curves::closed(row(&random.star(9, [2.5; 2], 2.0)))).into());
    let mut points = Param::from_tensor(row(&random.star(8, [2.5; 2], 1.5)));
    // Adam's scalars change with each step, which would measure CubeCL's cache of them on WGPU.
    let on_wgpu = device_name() == "wgpu";
    let mut optimiser = match on_wgpu {
        true => SgdConfig::new().with_momentum(Some(MomentumConfig::new())).init(),
        false => AdamConfig::new().init(),
    };

    let mut usages = Vec::with_capacity(100);
    for step in 1..=steps {
        let even =
            curve::arc_resample(&Curves::closed(points.val()), 12, &Default::default()).points;
        let gaps =
            bvh::nearest(&wall, even.clone(), &Default::default()).distances.unsqueeze_dim::<3>(2);
        let seen =
            ndimage::map_coordinates(image.clone(), even.clone().transpose(), &order).transpose();
        let loss = gaps + seen + sdf::sample(&grid, even, &Default::default());
        let gradients = GradientsParams::from_grads(loss.backward(), &points);
        points = optimiser.step(1e-4, points, gradients);
        keep(points.val().inner());
        if step % (steps / 100) == 0 {
            usages.push(usage(&device));
        }
    }
    // Queues fill and drain, so the lowest of each tenth counts. The first is the warm-up.
    let [host, device] = [0, 1].map(|kind| -> Vec<f64> {
        let least =
            |stretch: &[[f64; 2]]| stretch.iter().map(|usage| usage[kind]).fold(INF, f64::min);
        usages.chunks(10).skip(1).map(least).collect()
    });
    let growth = |lows: &[f64]| lows[lows.len() - 1] - lows[0];
    // On WGPU the host takes about 100 kB more once, at any time, also with Burn's own ops alone.
    let largest_rise = host.windows(2).map(growth).fold(0.0, f64::max);
    let excused = if on_wgpu { largest_rise.min(128_000.0) } else { 0.0 };
    assert!(read(&points.val()).iter().all(|x| x.is_finite()));
    // In 10,000 steps, one leaked word a step would be 48 kB or more even so.
    let kinds = [("host", host, excused), ("device", device, 0.0)].into_iter();
    let grown = kinds.filter(|(_, lows, excused)| growth(lows) - excused >= 32_000.0);
    grown.map(|(kind, lows, _)| format!("the {kind}'s memory: {lows:?}")).collect()
}

#[test]
fn ten_thousand_training_steps_do_not_grow() {
    if is_alone("memory::ten_thousand_training_steps_do_not_grow") {
        assert_eq!(what_grows(10_000, drop), [""; 0]);
    }
}

#[test]
fn a_planted_leak_is_noticed() {
    if is_alone("memory::a_planted_leak_is_noticed") {
        let mut leaked = Vec::with_capacity(1000);
        let grown = what_grows(1000, |points| leaked.push(points));
        assert!(grown.iter().any(|kind| kind.starts_with("the device's")), "{grown:?}");
    }
}

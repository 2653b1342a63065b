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

/// The bytes in use on the host, and those reserved on a GPU.
fn usage(device: &Device) -> [f64; 2] {
    device.sync().unwrap();
    let host = ALLOCATOR.stats();
    let reserved = device.memory_pool_usage().map_or(0, |usage| usage.bytes_reserved);
    [host.bytes_allocated as f64 - host.bytes_deallocated as f64, reserved as f64]
}

#[test]
fn ten_thousand_training_steps_do_not_grow() {
    if !is_alone("memory::ten_thousand_training_steps_do_not_grow") {
        return;
    }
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
    for step in 0..10_000 {
        let even =
            curve::arc_resample(&Curves::closed(points.val()), 12, &Default::default()).points;
        let gaps =
            bvh::nearest(&wall, even.clone(), &Default::default()).distances.unsqueeze_dim::<3>(2);
        let seen =
            ndimage::map_coordinates(image.clone(), even.clone().transpose(), &order).transpose();
        let loss = gaps + seen + sdf::sample(&grid, even, &Default::default());
        let gradients = GradientsParams::from_grads(loss.backward(), &points);
        points = optimiser.step(1e-4, points, gradients);
        if step % 100 == 99 {
            usages.push(usage(&device));
        }
    }
    // Queues fill and drain, so the lowest of each 1,000 steps counts. The first are the warm-up.
    let [host, device] = [0, 1].map(|kind| -> Vec<f64> {
        let least =
            |stretch: &[[f64; 2]]| stretch.iter().map(|usage| usage[kind]).fold(INF, f64::min);
        usages.chunks(10).skip(1).map(least).collect()
    });
    let growth = |lows: &[f64]| lows[lows.len() - 1] - lows[0];
    // On WGPU the host takes about 100 kB more once, at any time, also with Burn's own ops alone.
    let largest_rise = host.windows(2).map(growth).fold(0.0, f64::max);
    let excused = if on_wgpu { largest_rise.min(128_000.0) } else { 0.0 };
    // One leaked word a step would be 48 kB or more even so.
    assert!(growth(&host) - excused < 32_000.0, "the host's memory grew: {host:?}");
    assert!(growth(&device) < 32_000.0, "the device's memory grew: {device:?}");
    assert!(read(&points.val()).iter().all(|x| x.is_finite()));
}

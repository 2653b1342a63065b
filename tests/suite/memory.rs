//! A long run does not grow, and trees and scenes stay small.

use std::alloc::System;
use std::sync::atomic::{AtomicUsize, Ordering};

use burn::module::Param;
use burn::optim::momentum::MomentumConfig;
use burn::optim::{AdamConfig, GradientsParams, SgdConfig};
use burn::prelude::*;
use burn_geometry::bvh::{self, SegmentBvh};
use burn_geometry::cloud::{CloudBvh, Clouds};
use burn_geometry::curve::{self, Curves};
use burn_geometry::mesh::MeshBvh;
use burn_geometry::ndimage::{self, SplineOptions};
use burn_geometry::scene::{Bodies, Scene, Shapes};
use burn_geometry::{Poses, sdf};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use crate::sdf::unit_grid;
use crate::support::solid::Solid;
use crate::support::*;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Counts the WGSL shaders that CubeCL compiles, each of which the host keeps.
struct ShaderCount(AtomicUsize);

static SHADERS: ShaderCount = ShaderCount(AtomicUsize::new(0));

impl log::Log for ShaderCount {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target() == "cubecl_wgpu::backend::base"
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) && record.args().to_string().contains("compiling") {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn flush(&self) {}
}

/// Bytes in use. On the CPU the host's are also the device's.
#[derive(Debug)]
struct Usage {
    host: i64,
    device: i64,
    shaders: usize,
}

fn usage(device: &Device) -> Usage {
    device.sync().unwrap();
    let stats = ALLOCATOR.stats();
    let host = stats.bytes_allocated as i64 - stats.bytes_deallocated as i64;
    let device = match is_on_cpu() {
        true => host,
        false => device.memory_pool_usage().expect("a GPU reports its memory").bytes_in_use as i64,
    };
    assert!(device > 0, "the pool does not count the tensors that are alive");
    Usage { host, device, shaders: SHADERS.0.load(Ordering::Relaxed) }
}

/// Compares the last hundred samples with the first. Queues fill and drain, so a low one of each counts.
fn growth(usages: &[Usage], bytes: fn(&Usage) -> i64) -> i64 {
    let low = |samples: &[Usage]| {
        let mut sizes: Vec<_> = samples.iter().map(bytes).collect();
        sizes.sort();
        sizes[sizes.len() / 10]
    };
    let count = usages.len().min(100);
    low(&usages[usages.len() - count..]) - low(&usages[..count])
}

/// What grew in a run of `steps` training steps, each of which gives `keep` a small tensor.
fn what_grows(steps: usize, mut keep: impl FnMut(Tensor<3>)) -> Vec<&'static str> {
    log::set_logger(&SHADERS).expect("the test has a process of its own");
    log::set_max_level(log::LevelFilter::Trace);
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

    let mut usages = Vec::with_capacity(1000);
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
        if step % (steps / 1000) == 0 {
            usages.push(usage(&device));
        }
    }
    assert!(read(&points.val()).iter().all(|x| x.is_finite()));
    println!("{:?}", usages.iter().step_by(25).collect::<Vec<_>>());

    // The first tenth is the warm-up. After it, two kernels still need a second variant at a random time,
    // so the host's growth is added up between compilations. One word a step of 10,000 is then 40 kB or more.
    let usages = &usages[100..];
    let stretches = usages.chunk_by(|earlier, later| earlier.shaders == later.shaders);
    let host: i64 = stretches.map(|stretch| growth(stretch, |usage| usage.host)).sum();
    let kinds = [
        ("the host's memory", host >= 32_000),
        ("the device's memory", growth(usages, |usage| usage.device) >= 32_000),
        ("the number of shaders", usages[usages.len() - 1].shaders - usages[0].shaders > 3),
    ];
    kinds.into_iter().filter_map(|(kind, has_grown)| has_grown.then_some(kind)).collect()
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
        assert!(grown.contains(&"the device's memory"), "{grown:?}");
    }
}

/// Ten words in each of 1,000 steps are as much as one in each of 10,000.
#[test]
fn a_planted_leak_of_the_host_alone_is_noticed() {
    if is_alone("memory::a_planted_leak_of_the_host_alone_is_noticed") {
        let mut leaked = Vec::with_capacity(1000);
        let grown = what_grows(1000, |_| leaked.push(Box::new([0u64; 10])));
        assert!(grown.contains(&"the host's memory"), "{grown:?}");
    }
}

/// The bytes that a result holds. A first one is kept, so that nothing is compiled or freed meanwhile.
fn held<T>(make: impl Fn() -> T) -> i64 {
    let _first = make();
    let before = usage(&device()).device;
    let _second = make();
    usage(&device()).device - before
}

#[test]
fn a_tree_takes_at_most_128_bytes_a_leaf() {
    if is_alone("memory::a_tree_takes_at_most_128_bytes_a_leaf") {
        let (mut random, leaves) = (Random::new(71), 2 * 100 * 50);
        let meshes = Solid::torus(100, 50).meshes();
        let ring = (&Curves::closed(random.tensor([1, leaves, 2], -1.0, 1.0))).into();
        let clouds = Clouds::new(random.tensor([1, leaves, 3], -1.0, 1.0));
        let sizes = [
            held(|| MeshBvh::new(&meshes)),
            held(|| SegmentBvh::new(&ring)),
            held(|| CloudBvh::new(&clouds)),
        ];
        let each = sizes.map(|bytes| bytes / leaves as i64);
        assert!(each.iter().all(|bytes| (16..=128).contains(bytes)), "{each:?}");
    }
}

#[test]
fn a_scenes_bodies_hold_no_triangles() {
    if is_alone("memory::a_scenes_bodies_hold_no_triangles") {
        let (places, count) = (Random::new(72).tensor([4, 500, 3], -20.0, 20.0), 4 * 500);
        let bodies = Bodies::new(Tensor::zeros([4, 500], &device()), Poses::at(places));
        let each = [Solid::cube(), Solid::torus(100, 50)].map(|solid| {
            let shapes = Shapes::upload(&[solid.data()], &device());
            held(|| Scene::new(&shapes, &bodies)) / count
        });
        assert!(each.iter().all(|bytes| (16..=256).contains(bytes)), "{each:?}");
    }
}

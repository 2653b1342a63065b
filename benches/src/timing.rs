//! Wall-clock times in microseconds, taken as `peers/timing.py` takes the peers'.

use std::time::Instant;

use burn::prelude::*;

const BATCH_SECONDS: f64 = 0.03;
const BATCHES: usize = 7;
/// Slower calls than this get three batches.
const SLOW_SECONDS: f64 = 0.3;

/// The median over batches of calls, each batch ending in a sync.
fn median(device: &Device, mut call: impl FnMut()) -> f64 {
    let mut batch = |calls: usize| {
        let start = Instant::now();
        (0..calls).for_each(|_| call());
        device.sync().expect("the device works");
        start.elapsed().as_secs_f64() / calls as f64
    };
    batch(1);
    let once = batch(1);
    let calls = (BATCH_SECONDS / once).ceil() as usize;
    let mut times: Vec<f64> =
        (0..if once > SLOW_SECONDS { 3 } else { BATCHES }).map(|_| batch(calls)).collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2] * 1e6
}

/// Fusion skips work whose result is dropped before it is flushed.
fn flushed<T>(device: &Device, run: &impl Fn() -> T) -> T {
    let results = run();
    device.flush().expect("the device works");
    results
}

/// Calls queue up, as the peers' do. Each result lives until the next call is queued, whose own
/// kernel makes Fusion run all that is before it.
pub fn queued<T>(device: &Device, run: &impl Fn() -> T) -> f64 {
    let mut results = None;
    median(device, || drop(results.replace(run())))
}

/// Each call is handed to the device before the next, which also suits work that could all be fused.
pub fn each_flushed<T>(device: &Device, run: &impl Fn() -> T) -> f64 {
    median(device, || drop(flushed(device, run)))
}

/// The time of a captured graph, if the device has them.
pub fn replayed<T>(device: &Device, run: &impl Fn() -> T) -> Option<f64> {
    let mut graph = burn::tensor::capture(device, || flushed(device, run));
    graph.is_hardware().then(|| {
        median(device, || {
            // SAFETY: `run` owns its inputs and the graph its outputs, and no other thread runs.
            unsafe { graph.replay() };
        })
    })
}

/// The least of the three times.
pub fn best<T>(device: &Device, run: &impl Fn() -> T) -> f64 {
    let eager = queued(device, run).min(each_flushed(device, run));
    replayed(device, run).map_or(eager, |replay| replay.min(eager))
}

/// The bytes that a GPU allocates in one call. Its persistent pool gives each buffer a page of its
/// own size and frees none, so this is at least the peak.
pub fn allocated(device: &Device, run: &mut crate::Run) -> Option<usize> {
    let reserved = || {
        device.sync().expect("the device works");
        device.memory_pool_usage().map(|usage| usage.bytes_reserved as usize)
    };
    let before = reserved()?;
    device.memory_persistent_allocations(run, |run| drop(flushed(device, run)));
    Some(reserved()?.saturating_sub(before))
}

/// The flushed time of one of Burn's elementwise ops on 4,096 numbers.
pub fn bare(device: &Device) -> f64 {
    let source = Tensor::<1>::ones([4096], device);
    each_flushed(device, &|| source.clone() + 1.0)
}

/// The time to read half of `bytes` and write the other half.
pub fn copy(device: &Device, bytes: usize) -> f64 {
    let source = Tensor::<1>::ones([(bytes / 8).next_multiple_of(4)], device);
    let run = || source.clone() + 1.0;
    replayed(device, &run).unwrap_or(f64::INFINITY).min(each_flushed(device, &run))
}

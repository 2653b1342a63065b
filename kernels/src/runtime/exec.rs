//! The device that an op's launches go to.

use cubecl::prelude::*;

use super::arguments::{Field, Item};
use super::buffer::Buffer;
use super::gpu::{Cube, Gpu};
use super::host::{self, Hints};
use crate::math::Dtype;

/// Allocates scratch memory and runs kernels, on a GPU or on the CPU.
pub struct Exec {
    pub(crate) gpu: Option<Gpu>,
    /// Whether sums must give the same bits on every run.
    pub(crate) deterministic: bool,
}

impl Exec {
    pub fn on_host() -> Self {
        Self { gpu: None, deterministic: false }
    }

    pub fn on_device(client: Client) -> Self {
        Self { gpu: Some(Gpu::new(client)), deterministic: false }
    }

    /// The same device, for the sums of a forward pass, which must repeat bit for bit.
    pub(crate) fn repeatable(&self) -> Self {
        Self { gpu: self.gpu.clone(), deterministic: true }
    }

    /// A dense buffer with arbitrary contents.
    pub(crate) fn scratch(&self, dtype: Dtype, shape: &[usize]) -> Buffer {
        let buffer = match &self.gpu {
            Some(gpu) => gpu.allocate(dtype, shape),
            None => Buffer::zeroed_on_host(dtype, shape),
        };
        self.poison(&buffer);
        buffer
    }

    /// Gives the buffer for the result of one pass in a chain, when `steps_left` more passes follow. The final
    /// pass writes the dense `last`. To save scratch, earlier passes also use the memory of `last` if they fit.
    /// Only every second one does, so that no pass reads the memory that it writes.
    pub(crate) fn stage(
        &self,
        dtype: Dtype,
        shape: &[usize],
        steps_left: usize,
        last: &Buffer,
    ) -> Buffer {
        let fits = last.dtype == dtype && shape.iter().product::<usize>() <= last.len();
        if steps_left == 0 || steps_left.is_multiple_of(2) && fits {
            last.reshaped(shape)
        } else {
            self.scratch(dtype, shape)
        }
    }

    /// Whether so many items' `additions` to a sum of `cells` can keep the whole device busy.
    pub(crate) fn adds_in_parallel(&self, additions: usize, cells: usize) -> bool {
        self.gpu.is_some()
            || host::affordable_copies(additions, cells) >= rayon::current_num_threads()
    }

    /// Runs `kernel` on `items` items of each of `rows` rows.
    pub(crate) fn each<K: Item + Field<Launch = K::RuntimeArg>>(
        &self,
        rows: usize,
        items: usize,
        kernel: K,
    ) {
        self.schedule::<K, ()>(rows, items, 1, kernel);
    }

    /// The same for a kernel that has [`Hints`] for the CPU.
    pub(crate) fn each_hinted<K>(&self, rows: usize, items: usize, kernel: K)
    where
        K: Item + Field<Launch = K::RuntimeArg> + Hints<K>,
    {
        self.schedule::<K, K>(rows, items, 1, kernel);
    }

    /// The same for a light kernel, of which one item has too few loads in flight to keep a GPU's
    /// memory busy. In a large launch, each unit therefore takes `turns` items. Some items may then
    /// run twice, so the kernel must have no sums and no gradient inputs.
    pub(crate) fn each_in_turns<K>(&self, rows: usize, items: usize, turns: usize, kernel: K)
    where
        K: Item + Field<Launch = K::RuntimeArg> + Hints<K>,
    {
        let is_busy = |gpu: &Gpu| rows * items >= gpu.limits.busy_units * turns;
        let turns = if self.gpu.as_ref().is_some_and(is_busy) { turns } else { 1 };
        self.schedule::<K, K>(rows, items, turns, kernel);
    }

    fn schedule<K, H: Hints<K>>(&self, rows: usize, items: usize, turns: usize, kernel: K)
    where
        K: Item + Field<Launch = K::RuntimeArg>,
    {
        match &self.gpu {
            Some(gpu) => {
                gpu.each(self, rows, items, Cube { units: gpu.limits.item_units(), turns }, kernel)
            }
            None if host::IS_COMPILED => host::each::<K, H>(self, rows, items, kernel),
            None => unreachable!("a CPU backend turns on the feature `cpu`"),
        }
    }

    /// Runs a kernel without sums on items that each take long. It uses the smallest cubes, or
    /// CPU tasks of `task` items, so that even a few items spread over the whole device.
    pub(crate) fn each_costly<K: Item + Field<Launch = K::RuntimeArg>, H: Hints<K>>(
        &self,
        items: usize,
        task: usize,
        kernel: K,
    ) {
        match &self.gpu {
            Some(gpu) => {
                gpu.each(self, 1, items, Cube { units: gpu.limits.least_units, turns: 1 }, kernel)
            }
            None if host::IS_COMPILED => host::in_tasks::<K, H>(&kernel, items, items, task),
            None => unreachable!("a CPU backend turns on the feature `cpu`"),
        }
    }
}

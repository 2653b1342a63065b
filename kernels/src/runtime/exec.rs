//! The device that an op's launches go to.

use cubecl::prelude::*;

use super::arguments::{Field, Item};
use super::buffer::{Buffer, Dtype};
use super::gpu::{Cube, Gpu};
use super::host::{self, Hints};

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

    /// Memory for the result of one pass in a chain, after which `steps_left` passes follow. The
    /// final pass writes the dense `last`. To save scratch, every second pass before it borrows the
    /// memory of `last` where it fits, so no pass reads the memory that it writes.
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

    /// The same for a light kernel without sums or gradients, whose items may be run twice. One such
    /// item has too few loads in flight to keep a GPU's memory busy, so units take several `turns`.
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
                // Larger cubes wait longer for their slowest unit.
                let units = gpu.limits.units.min(2 * gpu.limits.least_units);
                gpu.each(self, rows, items, Cube { units, turns }, kernel)
            }
            None => host::each::<K, H>(self, rows, items, kernel),
        }
    }

    /// Runs a kernel without sums on items that each take long, so that few of them must already
    /// be spread over the whole device.
    pub(crate) fn each_costly<K: Item + Field<Launch = K::RuntimeArg>>(
        &self,
        items: usize,
        kernel: K,
    ) {
        match &self.gpu {
            Some(gpu) => {
                gpu.each(self, 1, items, Cube { units: gpu.limits.least_units, turns: 1 }, kernel)
            }
            None => host::in_tasks::<K, ()>(&kernel, items, items, 32),
        }
    }
}

//! The entry points that a GPU runs, and their launches.
//!
//! CubeCL's own launch functions copy all the device's properties on every call, which on CUDA
//! costs more than the rest of the launch. Our arguments need none of them to be registered.

use cubecl::calculate_cube_count_elemwise;
use cubecl::prelude::*;
use cubecl::server::Handle;

use super::agreement::declare_wgsl;
use super::arguments::{Field, Item, Team};
use super::bounds::Alarm;
use super::limits::{is_validating, is_wgsl};
use super::local::Divisor;

/// A unit takes `turns` items, which lie a cube's size apart so that loads coalesce.
#[cube(launch_unchecked, address_type = "dynamic")]
fn item_kernel<K: Item>(
    args: &K,
    items: &Divisor,
    total: usize,
    _alarm: &Alarm,
    #[comptime] turns: usize,
) {
    let units = CUBE_DIM as usize;
    let first = CUBE_POS * turns * units + UNIT_POS as usize;
    if first < total {
        #[unroll]
        for turn in 0..turns {
            // Past the end, a unit repeats its first item. A branch would keep the turns' loads
            // from overlapping.
            let position = first + turn * units;
            let (row, item) = items.div_mod(select(position < total, position, first));
            K::run(args, row, item);
        }
    }
}

#[cube(launch_unchecked, address_type = "dynamic")]
fn team_kernel<K: Team>(args: &K, jobs: usize, _alarm: &Alarm, #[comptime] is_wgsl: bool) {
    declare_wgsl(is_wgsl);
    if CUBE_POS < jobs {
        K::run(args, CUBE_POS, UNIT_POS as usize);
    }
}

/// A launch without bounds checks, which [`Item`] and [`Team`] make sound. The CPU runs the same
/// functions with bounds checks, and so does a GPU under [validation](super::bounds).
pub struct Launch<'a> {
    client: &'a Client,
    launcher: KernelLauncher,
    units: usize,
    alarm: Option<Handle>,
}

#[allow(clippy::unit_arg, reason = "a scalar is registered, and adds nothing to what is compiled")]
impl<'a> Launch<'a> {
    pub fn new(client: &'a Client, units: usize, address: AddressType) -> Self {
        let dim = CubeDim::new_1d(units as u32);
        let alarm = is_validating().then(|| client.create_from_slice(&0u32.to_le_bytes()));
        let mode = if alarm.is_some() { ExecutionMode::Validate } else { ExecutionMode::Unchecked };
        let settings = KernelSettings::new(dim.into(), mode, address);
        Self { client, launcher: KernelLauncher::new(settings), units, alarm }
    }

    pub fn items<K>(mut self, kernel: K, rows: usize, items: usize, turns: usize)
    where
        K: Item + Field<Launch = K::RuntimeArg>,
    {
        let kernel = item_kernel::ItemKernel::<K>::new(
            self.launcher.settings.clone(),
            self.client.properties_shared(),
            self.client.target_properties_shared(),
            K::register(kernel.into_launch(), &mut self.launcher),
            Divisor::register(items, &mut self.launcher),
            <usize as LaunchArg>::register(rows * items, &mut self.launcher),
            Alarm::register(self.alarm.clone(), &mut self.launcher),
            turns,
        );
        let cubes = (rows * items).div_ceil(self.units * turns);
        self.start(kernel, cubes);
    }

    pub fn teams<K: Team + Field<Launch = K::RuntimeArg>>(mut self, kernel: K, jobs: usize) {
        let kernel = team_kernel::TeamKernel::<K>::new(
            self.launcher.settings.clone(),
            self.client.properties_shared(),
            self.client.target_properties_shared(),
            K::register(kernel.into_launch(), &mut self.launcher),
            <usize as LaunchArg>::register(jobs, &mut self.launcher),
            Alarm::register(self.alarm.clone(), &mut self.launcher),
            is_wgsl(self.client),
        );
        self.start(kernel, jobs);
    }

    fn start<K: CubeKernel>(self, kernel: K, cubes: usize) {
        let count = calculate_cube_count_elemwise(self.client, cubes, CubeDim::new_single());
        self.launcher.launch(count, kernel, self.client);
        if let Some(alarm) = self.alarm {
            let word = self.client.read_one(alarm).expect("a validated kernel runs");
            assert!(word[0] == 0, "{} reached out of bounds", std::any::type_name::<K>());
        }
    }
}

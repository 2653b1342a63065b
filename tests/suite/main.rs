//! One suite for every backend, on the public API alone. `BURN_DEVICE` picks the device.

mod bvh;
mod capture;
mod contract;
mod cubic;
mod curve;
mod files;
mod fill_rule;
mod flag;
mod frenet;
mod geo;
mod gradients;
mod hierarchy;
mod layers;
mod lending;
mod level_set;
mod limits;
mod long_sums;
mod memory;
mod mesh;
mod misuse;
mod ndimage;
mod oracles;
mod pairs;
mod pitfalls;
mod race;
mod raceline;
mod rays;
#[cfg(feature = "remote")]
mod remote;
mod repeats;
mod rounding;
mod schedules;
mod sdf;
mod support;
mod transform;

//! One suite for every backend, on the public API alone. `BURN_DEVICE` picks the device.

mod bvh;
mod capture;
mod cubic;
mod curve;
mod flag;
mod frenet;
mod geo;
mod gradients;
mod layers;
mod misuse;
mod ndimage;
mod oracles;
mod pairs;
mod pitfalls;
mod race;
mod raceline;
mod rays;
mod schedules;
mod sdf;
mod support;
mod transform;

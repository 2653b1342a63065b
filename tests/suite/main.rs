//! One suite for every backend, on the public API alone. `BURN_DEVICE` picks the device.

mod bvh;
mod capture;
mod curve;
mod flag;
mod gradients;
mod misuse;
mod oracles;
mod pitfalls;
mod raceline;
mod sdf;
mod support;

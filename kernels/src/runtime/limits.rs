//! What a GPU offers, and the switch that makes it offer less.

use std::sync::LazyLock;

use cubecl::ir::features::{AtomicUsage, Plane};
use cubecl::ir::{DeviceProperties, Type, UIntKind};
use cubecl::prelude::*;

use crate::math::Dtype;

const VARIABLE: &str = "BURN_GEOMETRY_KERNELS";

/// The most units and cubes that a multiprocessor holds at once, which no runtime reports, and how
/// many multiprocessors a device that does not say is taken to have.
const UNITS_PER_PROCESSOR: usize = 2048;
const CUBES_PER_PROCESSOR: usize = 32;
const PROCESSORS: u32 = 128;

/// The cube size that the `narrow` profile allows. It is no power of two, and less than most kernels ask for.
const NARROW_UNITS: u32 = 96;

#[derive(Clone, Copy, PartialEq)]
enum Profile {
    Native,
    /// No more than WebGPU guarantees.
    Baseline,
    /// Plane ops even where CubeCL does not advertise them, as on software drivers.
    Planes,
    /// As `Planes`, with every index [validated](super::bounds) and fresh buffers [poisoned](super::poison).
    Validate,
    /// Cubes of at most `NARROW_UNITS` units.
    Narrow,
    /// No vector load reaches into padding, which a sanitiser cannot tell from a use of it.
    Initcheck,
}

static PROFILE: LazyLock<Profile> = LazyLock::new(|| match std::env::var(VARIABLE).as_deref() {
    Err(_) | Ok("" | "native") => Profile::Native,
    Ok("baseline") => Profile::Baseline,
    Ok("planes") => Profile::Planes,
    Ok("validate") => Profile::Validate,
    Ok("narrow") => Profile::Narrow,
    Ok("initcheck") => Profile::Initcheck,
    Ok(other) => panic!(
        "{VARIABLE} must be `native`, `baseline`, `planes`, `validate`, `narrow` or `initcheck`, got `{other}`"
    ),
});

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Buffers per launch, besides the one for scalars.
    pub buffers: usize,
    pub shared_bytes: usize,
    /// The units of the smallest cube that can fill a multiprocessor, of an ordinary one, and of the
    /// largest. Each is a power of two, as scans and sorts need, whatever the device allows.
    pub least_units: usize,
    pub units: usize,
    pub most_units: usize,
    /// The units that fill the device, rounded down to a power of two, as calls' sizes often are.
    pub busy_units: usize,
    /// The units of the smallest plane, if the device has plane ops.
    pub plane: Option<usize>,
    pub has_wide_integers: bool,
    /// Whether to take the schedules that are quickest through WGSL, where those differ from CUDA's. Validation
    /// takes CUDA's, so that a software driver checks them.
    pub tunes_for_wgsl: bool,
}

impl Limits {
    pub fn of(client: &Client) -> Self {
        let hardware = &client.properties().hardware;
        let has_planes = client.properties().features.plane.contains(Plane::Ops)
            || matches!(*PROFILE, Profile::Planes | Profile::Validate);
        let cap = if *PROFILE == Profile::Narrow { NARROW_UNITS } else { u32::MAX };
        let most_units =
            1 << hardware.max_units_per_cube.min(hardware.max_cube_dim.0).min(cap).ilog2();
        let units = usize::min(most_units, 256);
        let native = Self {
            plane: has_planes.then_some(hardware.plane_size_min as usize),
            has_wide_integers: has_wide_integers(client.properties()),
            tunes_for_wgsl: is_wgsl(client) && !is_validating(),
            buffers: hardware.max_bindings as usize - usize::from(is_validating()),
            shared_bytes: hardware.max_shared_memory_size,
            least_units: (hardware.plane_size_max as usize)
                .max(UNITS_PER_PROCESSOR / CUBES_PER_PROCESSOR)
                .next_power_of_two()
                .min(units),
            units,
            most_units,
            busy_units: UNITS_PER_PROCESSOR
                << hardware.num_streaming_multiprocessors.unwrap_or(PROCESSORS).max(1).ilog2(),
        };
        match *PROFILE {
            Profile::Baseline => Self {
                buffers: 7,
                shared_bytes: 16 << 10,
                plane: None,
                most_units: native.units,
                ..native
            },
            _ => native,
        }
    }

    /// The units of a cube of independent items. They are few, because a cube holds its resources until its
    /// slowest unit ends.
    pub fn item_units(&self) -> usize {
        self.units.min(2 * self.least_units)
    }
}

pub fn is_validating() -> bool {
    *PROFILE == Profile::Validate
}

/// Whether a vector load may take in lanes that lie outside its tensor, and that it then drops.
pub fn may_load_padding() -> bool {
    *PROFILE != Profile::Initcheck
}

pub fn is_wgsl(client: &Client) -> bool {
    client.name().contains("wgsl")
}

pub fn has_atomic_add(client: &Client, dtype: Dtype) -> bool {
    let usage = client.properties().atomic_type_usage(Type::atomic(dtype.elem_type()));
    *PROFILE != Profile::Baseline && usage.contains(AtomicUsage::Add)
}

pub fn has_wide_integers(device: &DeviceProperties) -> bool {
    *PROFILE != Profile::Baseline && device.supports_type(UIntKind::U64)
}

/// The index type for `elements` elements. A [`Divisor`](super::Divisor) needs the top bit of an
/// index clear, and the margin covers the units that a launch adds to fill its last cubes.
pub fn address_type(elements: usize) -> AddressType {
    if elements + elements / 64 < 1 << 31 { AddressType::U32 } else { AddressType::U64 }
}

/// Says why a GPU cannot work on a tensor of this size, if it cannot.
pub fn size_refusal(client: &Client, elements: usize, element_bytes: usize) -> Option<String> {
    let most_bytes = client.properties().memory.max_page_size;
    if !client.properties().supports_address(address_type(elements)) {
        Some("have fewer than 2^31 elements, which is all that this device addresses".into())
    } else if (elements * element_bytes) as u64 > most_bytes {
        Some(format!("fit this device's largest buffer, of {most_bytes} bytes"))
    } else {
        None
    }
}

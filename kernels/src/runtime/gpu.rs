//! The GPU's schedules: a unit for each item, or a cube for each job.

use cubecl::bytes::Bytes;
use cubecl::prelude::*;
use cubecl::server::Handle;

use super::arguments::{Binding, Field, Item, Role, Team};
use super::buffer::{Buffer, Memory};
use super::exec::Exec;
use super::fixed_point::{GROUP, Settle, limbs};
use super::launch::Launch;
use super::limits::{Limits, address_type, has_atomic_add, size_refusal};
use super::sum::Summation;
use crate::math::{Dtype, Real};

/// Without a GPU backend, no kernel is instantiated for one.
const IS_COMPILED: bool = cfg!(feature = "gpu");

/// The shape of a cube that runs an [`Item`] kernel.
pub struct Cube {
    pub units: usize,
    /// The items that each unit takes.
    pub turns: usize,
}

#[derive(Clone)]
pub struct Gpu {
    client: Client,
    pub limits: Limits,
}

impl Gpu {
    pub fn new(client: Client) -> Self {
        if !IS_COMPILED {
            unreachable!("a GPU backend turns on the feature `gpu`");
        }
        Self { limits: Limits::of(&client), client }
    }

    pub fn can_hold(&self, elements: usize, element_bytes: usize) -> bool {
        size_refusal(&self.client, elements, element_bytes).is_none()
    }

    pub fn sums_in_fixed_point(&self, exec: &Exec, element: Dtype) -> bool {
        exec.deterministic || !has_atomic_add(&self.client, element)
    }

    pub fn allocate(&self, dtype: Dtype, shape: &[usize]) -> Buffer {
        let elements = shape.iter().product();
        if let Some(limit) = size_refusal(&self.client, elements, dtype.size()) {
            panic!(
                "burn-geometry: an op's scratch memory must {limit}, got {shape:?} of {dtype:?}"
            );
        }
        let memory = match elements * dtype.size() {
            0 => Memory::None,
            bytes => Memory::Device(self.client.empty(bytes)),
        };
        Buffer::dense(memory, dtype, shape)
    }

    pub fn write(&self, handle: &Handle, bytes: Vec<u8>) {
        self.client.write(handle, Bytes::from_bytes_vec(bytes));
    }

    pub fn each<K: Item + Field<Launch = K::RuntimeArg>>(
        &self,
        exec: &Exec,
        rows: usize,
        items: usize,
        Cube { units, turns }: Cube,
        kernel: K,
    ) {
        if IS_COMPILED {
            self.summing(exec, kernel, rows * items, |kernel, address| {
                Launch::new(&self.client, units, address).items(kernel, rows, items, turns)
            });
        }
    }

    /// Runs `kernel` on `jobs` cubes of `units` units.
    pub fn teams<K: Team + Field<Launch = K::RuntimeArg>>(
        &self,
        exec: &Exec,
        jobs: usize,
        units: usize,
        kernel: K,
    ) {
        assert!(units <= self.limits.most_units, "this device has no cube of {units} units");
        if IS_COMPILED {
            self.summing(exec, kernel, jobs * units, |kernel, address| {
                Launch::new(&self.client, units, address).teams(kernel, jobs)
            });
        }
    }

    /// Zeroes the kernel's sums and launches it. Sums in fixed point need an extra launch first,
    /// which only measures their terms.
    fn summing<K: Field>(
        &self,
        exec: &Exec,
        mut kernel: K,
        units: usize,
        launch: impl Fn(K, AddressType),
    ) {
        let sums = self.redirect_sums(exec, kernel.bindings());
        if sums.iter().any(|sum| sum.fixed_point) {
            let mut measuring = kernel.clone();
            for binding in measuring.bindings().into_iter().filter(|binding| binding.is_written()) {
                match binding.summation {
                    Summation::Fixed => binding.summation = Summation::Measure,
                    _ => binding.rebind(Buffer::default()),
                }
            }
            self.within_limits(measuring, units, &launch);
        }
        self.within_limits(kernel, units, &launch);
        sums.iter().for_each(|sum| sum.finish(exec));
    }

    /// Launches the kernel whole, or once for each part of it that the device can bind.
    fn within_limits<K: Field>(
        &self,
        mut kernel: K,
        units: usize,
        launch: impl Fn(K, AddressType),
    ) {
        if units == 0 {
            return;
        }
        let bindings = kernel.bindings();
        // Indices count the launch's units and each buffer's elements, scratch included. Padded rows
        // make a buffer's span longer than its length, and a broadcast makes it shorter.
        let reaches =
            bindings.iter().map(|binding| binding.buffer.span().max(binding.buffer.len()));
        let largest = reaches.fold(units, usize::max);
        let address = address_type(largest);
        assert!(
            self.client.properties().supports_address(address),
            "burn-geometry: this device cannot address the {largest} elements that an op needs"
        );
        let roles: Vec<_> = bindings
            .iter()
            .map(|binding| binding.buffer.is_present().then_some(binding.role))
            .collect();
        if roles.iter().flatten().count() <= self.limits.buffers {
            return launch(kernel, address);
        }
        for part in split(&roles, self.limits.buffers) {
            let mut kernel = kernel.clone();
            for (index, binding) in kernel.bindings().into_iter().enumerate() {
                if part.omitted.contains(&index) {
                    binding.rebind(Buffer::default());
                }
                binding.accumulates = part.accumulates && binding.role == Role::Output;
            }
            launch(kernel, address);
        }
    }

    /// Points each sum at zeroed memory that the device can add to.
    fn redirect_sums(&self, exec: &Exec, bindings: Vec<&mut Binding>) -> Vec<PendingSum> {
        let sums =
            bindings.into_iter().filter(|binding| binding.is_sum() && binding.buffer.is_present());
        sums.filter_map(|binding| {
            let (target, element) = (binding.buffer.clone(), binding.element);
            let fixed_point = self.sums_in_fixed_point(exec, element);
            if !fixed_point && target.dtype == element {
                exec.clear(&target);
                return None;
            }
            let cells = if fixed_point {
                binding.summation = Summation::Fixed;
                exec.scratch(Dtype::U32, &[target.len().div_ceil(GROUP), 1 + limbs(element), GROUP])
            } else {
                exec.scratch(element, &[target.len()])
            };
            exec.clear(&cells);
            binding.rebind(cells.clone());
            Some(PendingSum { cells, target, element, fixed_point })
        })
        .collect()
    }
}

/// A sum that is added up in scratch `cells`, in fixed point or another type, and then converted into `target`.
struct PendingSum {
    cells: Buffer,
    target: Buffer,
    element: Dtype,
    fixed_point: bool,
}

impl PendingSum {
    fn finish(&self, exec: &Exec) {
        match self.element {
            Dtype::F64 => self.finish_as::<f64>(exec),
            _ => self.finish_as::<f32>(exec),
        }
    }

    fn finish_as<R: Real>(&self, exec: &Exec) {
        if !self.fixed_point {
            return exec.convert::<R>(&self.cells, &self.target);
        }
        let len = self.target.len();
        let settle = Settle::<R> {
            cells: self.cells.input(),
            sums: self.target.reshaped(&[len]).output(),
            limbs: limbs(self.element),
        };
        exec.each_in_turns(1, len, 4, settle);
    }
}

/// One launch of a kernel that has too many buffers for the device.
struct Part {
    omitted: Vec<usize>,
    /// Whether an earlier part wrote the same outputs, from other gradients.
    accumulates: bool,
}

/// Shares out the outputs, and if need be the gradients, among launches of `limit` buffers.
fn split(roles: &[Option<Role>], limit: usize) -> Vec<Part> {
    let with = |wanted: &[Role]| -> Vec<usize> {
        (0..roles.len())
            .filter(|&index| roles[index].is_some_and(|role| wanted.contains(&role)))
            .collect()
    };
    let gradients = with(&[Role::Gradient]);
    let outputs = with(&[Role::Output, Role::Sum, Role::RowSum]);
    let fixed = with(&[Role::Input, Role::Workspace]).len();
    let room = limit.saturating_sub(fixed);
    assert!(
        room > usize::from(!gradients.is_empty()),
        "burn-geometry: a kernel reads {fixed} buffers, and this device binds {limit}"
    );
    let together = gradients.len().min(room - 1);
    let gradient_groups: Vec<&[usize]> = match together {
        0 => vec![&[]],
        _ => gradients.chunks(together).collect(),
    };

    let mut parts = Vec::new();
    for (index, kept_gradients) in gradient_groups.into_iter().enumerate() {
        for kept_outputs in outputs.chunks(room - together) {
            let omitted = gradients.iter().chain(&outputs).copied();
            parts.push(Part {
                omitted: omitted
                    .filter(|slot| !kept_gradients.contains(slot) && !kept_outputs.contains(slot))
                    .collect(),
                accumulates: index > 0,
            });
        }
    }
    parts
}

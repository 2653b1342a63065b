//! Short lists and divisors that exist both in a kernel and in plain Rust.

use std::ops::{Index, IndexMut};

use cubecl::ir::Scope;
use cubecl::prelude::*;
use cubecl::std::{FastDivmod, FastDivmodExpand};

use super::arguments::{Binding, Field};
use super::limits::has_wide_integers;

/// An item's own array, zeroed. A GPU keeps it in registers if every index is a constant.
#[derive(Clone, Copy)]
pub struct Local<T, const N: usize>([T; N]);

impl<T: Numeric, const N: usize> CubeType for Local<T, N> {
    type ExpandType = NativeExpand<Array<T>>;
}

impl<T: Numeric, const N: usize> Local<T, N> {
    #[host_inline]
    pub fn new() -> Self {
        Self([T::zeroed(); N])
    }

    pub fn __expand_new(scope: &Scope) -> NativeExpand<Array<T>> {
        Array::<T>::__expand_new(scope, N)
    }
}

impl<T, const N: usize> Index<usize> for Local<T, N> {
    type Output = T;

    #[host_inline]
    fn index(&self, index: usize) -> &T {
        &self.0[index]
    }
}

impl<T, const N: usize> IndexMut<usize> for Local<T, N> {
    #[host_inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.0[index]
    }
}

/// A list of arguments, whose length is part of the compiled kernel.
impl<T: LaunchArg + Field<Launch = T::RuntimeArg>> Field for Sequence<T> {
    type Launch = SequenceArg<T>;

    fn into_launch(self) -> SequenceArg<T> {
        self.into_iter().map(T::into_launch).collect()
    }

    fn collect<'a>(&'a mut self, _: &mut Vec<&'a mut Binding>) {
        let is_scalar = |item: &T| item.clone().bindings().is_empty();
        debug_assert!(self.iter().all(is_scalar), "a sequence holds no buffers");
    }
}

pub fn sequence<T: CubeType>(items: impl IntoIterator<Item = T>) -> Sequence<T> {
    let mut sequence = Sequence::new();
    items.into_iter().for_each(|item| sequence.push(item));
    sequence
}

/// A number to divide indices by, which a GPU with 64-bit integers does with a multiplication.
#[derive(Clone, Copy)]
pub struct Divisor(usize);

impl Default for Divisor {
    fn default() -> Self {
        Self(1)
    }
}

impl Divisor {
    pub fn new(divisor: usize) -> Self {
        Self(divisor.max(1))
    }

    #[host_inline]
    pub fn div_mod(&self, index: usize) -> (usize, usize) {
        if index < self.0 { (0, index) } else { (index / self.0, index % self.0) }
    }
}

impl CubeType for Divisor {
    type ExpandType = <FastDivmod<usize> as CubeType>::ExpandType;
}

impl LaunchArg for Divisor {
    type RuntimeArg = usize;
    type CompilationArg = ();

    /// Granlund and Montgomery's (1994) multiplier and shift.
    fn register(divisor: usize, launcher: &mut KernelLauncher) {
        let bits = 8 * launcher.settings.address_type.size();
        let (wide, power) = (divisor as u128, divisor.next_power_of_two());
        let multiplier = ((power as u128 - wide) << bits) / wide + 1;
        for scalar in [divisor, multiplier as usize] {
            <usize as LaunchArg>::register(scalar, launcher);
        }
        <u32 as LaunchArg>::register(power.ilog2(), launcher);
    }

    fn expand((): &(), builder: &mut KernelBuilder) -> Self::ExpandType {
        let divisor = <usize as LaunchArg>::expand(&(), builder);
        let multiplier = <usize as LaunchArg>::expand(&(), builder);
        let shift_right = <u32 as LaunchArg>::expand(&(), builder);
        match builder.scope.state().device_properties.as_deref().is_some_and(has_wide_integers) {
            true => FastDivmodExpand::Fast { divisor, multiplier, shift_right },
            false => FastDivmodExpand::Fallback { divisor },
        }
    }
}

impl Field for Divisor {
    type Launch = usize;

    fn into_launch(self) -> usize {
        self.0
    }
}

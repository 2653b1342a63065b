//! Atomic counters. Each increment returns the count before it, called a ticket.

use std::sync::atomic::{AtomicI32, Ordering};

use cubecl::ir::{ExpandValue, Scope};
use cubecl::prelude::*;

use super::arguments::{Binding, Field, Role};
use super::bounds::checked;
use super::buffer::Buffer;
use super::view::View;
use super::view_expand::{Layout, handle_traits};
use crate::math::Element;

/// A dense buffer of counters, where `T` is always `i32`. Which item gets which ticket varies between runs.
#[derive(Clone)]
pub struct Tally<T>(View<T>);

impl Buffer {
    pub(crate) fn tally(&self) -> Tally<i32> {
        Tally(self.view(Role::Workspace))
    }
}

impl Tally<i32> {
    /// Adds one to a counter, and gives what it was.
    pub fn take_ticket(&self, counter: usize) -> i32 {
        let binding = &self.0.binding;
        assert!(counter < binding.native_writes);
        // SAFETY: the element is a writable `i32`, and a launch reaches it only through here.
        let counter = unsafe { AtomicI32::from_ptr(binding.start.cast::<i32>().add(counter)) };
        counter.fetch_add(1, Ordering::Relaxed)
    }
}

impl<T: Element> Field for Tally<T> {
    type Launch = Binding;

    fn into_launch(self) -> Binding {
        self.0.binding
    }

    fn collect<'a>(&'a mut self, bindings: &mut Vec<&'a mut Binding>) {
        self.0.collect(bindings);
    }
}

#[derive(Clone)]
pub struct TallyExpand<T>(ExpandValue, std::marker::PhantomData<T>);
handle_traits!(TallyExpand<T: Element>);

impl<T: Element> CubeType for Tally<T> {
    type ExpandType = TallyExpand<T>;
}

impl<T: Element> LaunchArg for Tally<T> {
    type RuntimeArg = Binding;
    type CompilationArg = Layout;

    fn register(binding: Binding, launcher: &mut KernelLauncher) -> Layout {
        View::<T>::register(binding, launcher)
    }

    fn expand(layout: &Layout, builder: &mut KernelBuilder) -> TallyExpand<T> {
        layout.expand_strides(builder);
        let counters =
            <[Atomic<i32>] as LaunchArg>::expand(&BufferCompilationArg { inplace: None }, builder);
        TallyExpand(counters.expand, std::marker::PhantomData)
    }
}

impl TallyExpand<i32> {
    pub fn __expand_take_ticket_method(
        &self,
        scope: &Scope,
        counter: NativeExpand<usize>,
    ) -> NativeExpand<i32> {
        increment::expand(scope, &self.0.into(), counter)
    }
}

#[cube]
fn increment(counters: &[Atomic<i32>], counter: usize) -> i32 {
    counters[checked(counters, counter)].fetch_add(1i32)
}

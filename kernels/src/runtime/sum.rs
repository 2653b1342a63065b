//! Scattered additions, which every backward pass needs.
//!
//! Float atomics add in whatever order the units arrive. Where results must repeat, or the device
//! has no float atomics, the kernel runs twice instead and adds in [fixed point](super::fixed_point).

use cubecl::ir::{ExpandValue, Scope};
use cubecl::prelude::*;
use num_traits::AsPrimitive;

use super::arguments::{Binding, Field, Role};
use super::bounds::checked;
use super::buffer::Buffer;
use super::fixed_point::{add_fixed, close_proxy, limbs, measure, open_proxy};
use super::view::{View, not_native};
use super::view_expand::{Index, Layout, handle_traits};
use crate::math::Real;

/// How a GPU launch adds a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Summation {
    Atomic,
    /// Records the largest exponent among each element's terms, and adds nothing.
    Measure,
    /// Adds in fixed point.
    Fixed,
}

/// A dense buffer that starts at zero and that many items add to.
#[derive(Clone)]
pub struct Sum<R>(View<R>);

impl Buffer {
    pub(crate) fn sum<R: Real>(&self) -> Sum<R> {
        Sum(self.view(Role::Sum))
    }

    /// A sum for which `disjoint` promises that no two rows of the launch add to the same element.
    /// With enough rows, CPU threads then share it and need no copies.
    pub(crate) fn row_sum<R: Real>(&self, disjoint: bool) -> Sum<R> {
        Sum(self.view(if disjoint { Role::RowSum } else { Role::Sum }))
    }

    /// A sum that has a row for each of the launch's `rows`, or one for all.
    pub(crate) fn sum_for<R: Real>(&self, rows: usize) -> Sum<R> {
        self.row_sum(self.dim(0) == rows)
    }
}

impl<R: Real> Sum<R> {
    /// The host's view of the memory that is added to.
    #[host_inline]
    pub fn cells(&self) -> &View<R> {
        &self.0
    }

    #[host_inline]
    pub fn add(&self, row: usize, item: usize, lane: usize, term: R) {
        let (offset, binding) = (self.0.offset(row, item, lane), &self.0.binding);
        if offset < binding.native_writes {
            // SAFETY: the buffer is writable and holds `native_writes` elements of type `R`, and
            // the schedule gives this one to no other thread (`Item`, `Zoning`).
            unsafe { *binding.start.cast::<R>().add(offset) += term }
        } else {
            std::hint::cold_path();
            if self.0.is_present() {
                not_native(binding.native_writes, move || self.drain(offset));
            }
        }
    }

    /// A sum in the cube's shared memory, whose `_len` cells can stand in for cells of this fixed-point one. `_len` is a
    /// multiple of [`GROUP`](super::fixed_point::GROUP). The proxies of a sum of floats are absent.
    pub fn proxies(&self, _len: usize) -> Self {
        unreachable!("only GPU schedules have shared memory")
    }

    /// Readies one of these [proxies](Self::proxies) to take the terms of a cell of `_sum`.
    pub fn open(&self, _proxy: usize, _sum: &Self, _cell: usize) {
        unreachable!("only GPU schedules have shared memory")
    }

    /// Adds to the cell what its proxy has taken, with no rounding.
    pub fn close(&self, _proxy: usize, _sum: &Self, _cell: usize) {
        unreachable!("only GPU schedules have shared memory")
    }

    fn drain(&self, offset: usize) {
        let value = AsPrimitive::as_(self.0.load(offset));
        self.0.store(offset, R::zeroed());
        let drained = self.0.binding.drained.as_ref().expect("a sum in bounds adds or drains");
        drained.lock().expect("no thread panicked").push((offset, value));
    }
}

impl<R: Real> Field for Sum<R> {
    type Launch = Binding;

    fn into_launch(self) -> Binding {
        self.0.binding
    }

    fn collect<'a>(&'a mut self, bindings: &mut Vec<&'a mut Binding>) {
        self.0.collect(bindings);
    }
}

#[derive(Clone)]
pub struct SumExpand<R> {
    cells: Option<ExpandValue>,
    strides: [Index; 3],
    summation: Summation,
    limbs: usize,
    element: std::marker::PhantomData<R>,
}
handle_traits!(SumExpand<R: Real>);

impl<R: Real> CubeType for Sum<R> {
    type ExpandType = SumExpand<R>;
}

impl<R: Real> LaunchArg for Sum<R> {
    type RuntimeArg = Binding;
    type CompilationArg = (Layout, Summation);

    fn register(binding: Binding, launcher: &mut KernelLauncher) -> Self::CompilationArg {
        let (layout, summation) = (Layout::of(&binding), binding.summation);
        layout.register(binding, launcher);
        (layout, summation)
    }

    fn expand(
        &(layout, summation): &Self::CompilationArg,
        builder: &mut KernelBuilder,
    ) -> SumExpand<R> {
        let strides = layout.expand_strides(builder);
        let plain = BufferCompilationArg { inplace: None };
        let cells = layout.present.then(|| match summation {
            Summation::Atomic => <[Atomic<R>] as LaunchArg>::expand(&plain, builder).expand,
            _ => <[Atomic<u32>] as LaunchArg>::expand(&plain, builder).expand,
        });
        let limbs = limbs(R::DTYPE);
        SumExpand { cells, strides, summation, limbs, element: std::marker::PhantomData }
    }
}

impl<R: Real> SumExpand<R> {
    pub fn __expand_add_method(
        &self,
        scope: &Scope,
        row: Index,
        item: Index,
        lane: Index,
        term: NativeExpand<R>,
    ) {
        let Some(cells) = self.cells else { return };
        let cell = [row, item, lane]
            .into_iter()
            .zip(self.strides)
            .map(|(index, stride)| index.__expand_mul_method(scope, stride))
            .reduce(|sum, step| sum.__expand_add_method(scope, step))
            .expect("there are three axes");
        let limbs = self.limbs;
        match self.summation {
            Summation::Atomic => add_atomic::expand::<R>(scope, &cells.into(), cell, term),
            Summation::Measure => measure::expand::<R>(scope, &cells.into(), cell, term, limbs),
            Summation::Fixed => add_fixed::expand::<R>(scope, &cells.into(), cell, term, limbs),
        }
    }

    pub fn __expand_proxies_method(&self, scope: &Scope, len: usize) -> Self {
        let limbs = if self.summation == Summation::Fixed { self.limbs } else { 0 };
        let cells = self
            .cells
            .filter(|_| self.summation != Summation::Atomic)
            .map(|_| Shared::<[Atomic<u32>]>::__expand_new_slice(scope, len * (1 + limbs)).expand);
        let strides = [0usize, 0, 1].map(|stride| stride.into_expand(scope));
        Self { cells, strides, limbs, ..self.clone() }
    }

    pub fn __expand_open_method(&self, scope: &Scope, proxy: Index, sum: &Self, cell: Index) {
        if let Some((own, words)) = self.cells.zip(sum.cells) {
            open_proxy::expand(
                scope,
                &own.into(),
                proxy,
                &words.into(),
                cell,
                self.limbs,
                sum.limbs,
            );
        }
    }

    pub fn __expand_close_method(&self, scope: &Scope, proxy: Index, sum: &Self, cell: Index) {
        if let Some((own, words)) = self.cells.zip(sum.cells) {
            close_proxy::expand(
                scope,
                &own.into(),
                proxy,
                &words.into(),
                cell,
                self.limbs,
                sum.limbs,
            );
        }
    }
}

#[cube]
fn add_atomic<R: Real>(cells: &[Atomic<R>], cell: usize, term: R) {
    cells[checked(cells, cell)].fetch_add(term);
}

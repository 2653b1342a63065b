//! Scattered additions, which every backward pass needs.
//!
//! Float atomics add in whatever order the units arrive. Where results must repeat, or the device
//! has no float atomics, the kernel runs twice instead: once to find each element's largest exponent,
//! and once to add the terms as integers scaled by it, since integer addition is associative.

use cubecl::ir::{ExpandValue, Scope};
use cubecl::prelude::*;
use num_traits::AsPrimitive;

use super::arguments::{Binding, Field, Item, Role, arguments};
use super::bounds::checked;
use super::buffer::Buffer;
use super::host::Hints;
use super::view::{In, Out, View};
use super::view_expand::{Layout, handle_traits};
use crate::math::{Dtype, Real, wrapping_mul_add};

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
                self.drain(offset);
            }
        }
    }

    #[cold]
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
    strides: [NativeExpand<usize>; 3],
    summation: Summation,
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
        SumExpand { cells, strides, summation, element: std::marker::PhantomData }
    }
}

impl<R: Real> SumExpand<R> {
    pub fn __expand_add_method(
        &self,
        scope: &Scope,
        row: NativeExpand<usize>,
        item: NativeExpand<usize>,
        lane: NativeExpand<usize>,
        term: NativeExpand<R>,
    ) {
        let Some(cells) = self.cells else { return };
        let cell = [row, item, lane]
            .into_iter()
            .zip(self.strides)
            .map(|(index, stride)| index.__expand_mul_method(scope, stride))
            .reduce(|sum, step| sum.__expand_add_method(scope, step))
            .expect("there are three axes");
        let limbs = limbs(R::DTYPE);
        match self.summation {
            Summation::Atomic => add_atomic::expand::<R>(scope, &cells.into(), cell, term),
            Summation::Measure => measure::expand::<R>(scope, &cells.into(), cell, term, limbs),
            Summation::Fixed => add_fixed::expand::<R>(scope, &cells.into(), cell, term, limbs),
        }
    }
}

/// The number of 32-bit limbs in a fixed-point sum. A cell, which sums one element, holds the largest term's
/// exponent and then the limbs, lowest first. The top limb takes carries; the others hold 31 or 63 bits below
/// the largest term. Each limb is signed, so that a sum near zero does not carry whenever it changes sign.
pub fn limbs(element: Dtype) -> usize {
    1 + element.size() / 4
}

/// Cells are stored in groups of this many: all their exponents, then all their first limbs, and so
/// on. The atomics of neighbouring cells then share a 32-byte memory sector.
pub const SECTOR: usize = 8;

/// Where a cell's exponent is. Its limbs follow, a [`SECTOR`] apart.
#[cube]
fn first_word(cell: usize, #[comptime] limbs: usize) -> usize {
    cell + cell / SECTOR * comptime!(SECTOR * limbs)
}

const LIMB: f32 = 4_294_967_296.0;
const ALL_BITS: u32 = 0xffff_ffff;
const SIGN_BIT: u32 = 0x8000_0000;
const INFINITY_BITS: u32 = 0x7f80_0000;

#[cube]
fn add_atomic<R: Real>(cells: &[Atomic<R>], cell: usize, term: R) {
    cells[checked(cells, cell)].fetch_add(term);
}

#[cube]
fn measure<R: Real>(words: &[Atomic<u32>], cell: usize, term: R, #[comptime] limbs: usize) {
    let first = checked(words, first_word(cell, limbs));
    let exponent = u32::reinterpret(R::to_single(term)) & INFINITY_BITS;
    // Few terms raise the maximum, and a load costs less than an atomic update.
    if exponent > words[first].load() {
        words[first].fetch_max(exponent);
    }
}

/// The biased exponent that scales a cell's fixed point: that of its largest term, clamped to the normal range.
#[cube]
fn unit_exponent(largest: u32) -> u32 {
    clamp(largest >> 23, 1u32, 254u32)
}

/// A threshold in `0..1` for rounding a term up, spread evenly over the units by the golden ratio.
/// Rounding all terms one way would let millions of small ones beside a large one drift.
#[cube]
fn dither() -> f32 {
    let turns = wrapping_mul_add(ABSOLUTE_POS as i32, 0x61c8_8647i32, 0i32);
    f32::cast_from(u32::reinterpret(turns) >> 8) * (1.0f32 / 16_777_216.0f32)
}

#[cube]
fn add_fixed<R: Real>(words: &[Atomic<u32>], cell: usize, term: R, #[comptime] limbs: usize) {
    let first = first_word(cell, limbs);
    let exponent = unit_exponent(words[checked(words, first)].load());
    let scale = R::from_single(f32::reinterpret((255 - exponent) << 23));
    let negative = term < R::new(0.0f32);
    // Below 1, so that each multiplication by `LIMB` yields one digit.
    let mut fraction = R::absolute(term) * scale * R::new(0.25f32);
    #[unroll]
    for place in 0..limbs - 1 {
        let shifted = min(fraction, R::new(1.0f32)) * R::new(LIMB);
        let whole = R::round_down(shifted);
        fraction = shifted - whole;
        let mut digit = u32::cast_from(whole);
        if comptime!(R::DTYPE == Dtype::F32) {
            digit += u32::cast_from(R::to_single(fraction) > dither());
        }
        #[unroll]
        for above in 0..place + 2 {
            let word = first + (limbs - 1 - place + above) * SECTOR;
            if digit != 0 {
                let addend = select(negative, (digit ^ ALL_BITS) + 1, digit);
                let above_least = words[checked(words, word)].fetch_add(addend) ^ SIGN_BIT;
                let room = select(negative, above_least, above_least ^ ALL_BITS);
                digit = u32::cast_from(digit > room);
            }
        }
    }
}

arguments! {
    /// Turns fixed-point cells into floats.
    pub struct Settle<R: Real> {
        pub cells: In<u32>,
        pub sums: Out<R>,
        #[cube(comptime)]
        pub limbs: usize,
    }
}

impl<R: Real> Hints<Self> for Settle<R> {}

// SAFETY: an item writes its own element.
#[cube]
unsafe impl<R: Real> Item for Settle<R> {
    fn run(args: &Self, _row: usize, item: usize) {
        let (sector, cell) = (item / SECTOR, item % SECTOR);
        let largest = args.cells.lane(sector, 0usize, cell);
        let mut total = R::new(0.0f32);
        #[unroll]
        for place in 0..args.limbs {
            let limb = args.cells.lane(sector, place + 1, cell) as i32;
            total = total * R::new(1.0f32 / LIMB) + R::cast_from(limb);
        }
        let unit = R::from_single(f32::reinterpret(unit_exponent(largest) << 23));
        let sum = total * R::new(2.0f32) * unit;
        args.sums.set_of(item, select(largest >= INFINITY_BITS, R::not_a_number(), sum));
    }
}

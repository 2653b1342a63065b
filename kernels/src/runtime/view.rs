//! How a kernel reads and writes a buffer. This file has the host's side of each primitive, and
//! `view_expand` the GPU's.

use std::marker::PhantomData;

use cubecl::prelude::*;
use half::{bf16, f16};
use num_traits::AsPrimitive;

use super::arguments::{Binding, Field, Role};
use super::buffer::Buffer;
use super::limits::is_validating;
use super::poison::is_poison;
use super::view_expand::ViewExpand;
use crate::math::{Dtype, Element, Quad};

/// A buffer as `[row, item, lane]` elements of type `T`, whatever its strides and stored type.
/// Axes of size 1 broadcast. An absent buffer reads as zeros and ignores writes, and on a GPU the
/// code that feeds only such writes is compiled away. A float that is stored as an integer rounds
/// half away from zero and saturates, and NaN becomes 0.
#[derive(Clone)]
pub struct View<T> {
    pub(super) binding: Binding,
    element: PhantomData<T>,
}

/// A view that is only read.
pub type In<T> = View<T>;
/// A view that is only written.
pub type Out<T> = View<T>;

impl Buffer {
    pub(super) fn view<T: Element>(&self, role: Role) -> View<T> {
        View { binding: Binding::new(self, role, T::DTYPE), element: PhantomData }
    }

    pub(crate) fn input<T: Element>(&self) -> In<T> {
        self.view(Role::Input)
    }

    pub(crate) fn gradient<T: Element>(&self) -> In<T> {
        self.view(Role::Gradient)
    }

    pub(crate) fn output<T: Element>(&self) -> Out<T> {
        self.view(Role::Output)
    }

    pub(crate) fn workspace<T: Element>(&self) -> View<T> {
        self.view(Role::Workspace)
    }
}

impl<T: Element> Default for View<T> {
    fn default() -> Self {
        Buffer::default().input()
    }
}

impl<T: Element> Field for View<T> {
    type Launch = Binding;

    fn into_launch(self) -> Binding {
        self.binding
    }

    fn collect<'a>(&'a mut self, bindings: &mut Vec<&'a mut Binding>) {
        bindings.push(&mut self.binding);
    }
}

impl<T: Element> View<T> {
    /// Prepares for [`View::quad`] and [`View::set_quad`], which then move an item with one vector
    /// instruction where the layout allows. Such a view is not written lane by lane.
    pub fn whole_items(mut self) -> Self {
        let buffer = &self.binding.buffer;
        self.binding.width = if buffer.is_present() { buffer.dim(2) } else { 0 };
        assert!(self.binding.width <= 4, "an item has at most four lanes");
        self
    }

    /// Prepares for [`View::pair`].
    pub fn in_pairs(mut self) -> Self {
        self.binding.paired = true;
        self
    }

    /// An uninitialised view in the cube's shared memory, with one row of `_len` items of `_lanes` lanes.
    pub fn shared(_len: usize, _lanes: usize) -> Self {
        unreachable!("only GPU schedules have shared memory")
    }

    /// Cuts a shared view into parts of `_len` items, and gives part number `_index`.
    pub fn part(&self, _len: usize, _index: usize) -> Self {
        unreachable!("only GPU schedules have shared memory")
    }

    /// The length of a view in shared memory, known when the kernel is compiled; else 0.
    #[host_inline]
    pub fn shared_len(&self) -> usize {
        0
    }

    #[host_inline]
    pub fn is_present(&self) -> bool {
        self.binding.buffer.is_present()
    }

    /// The number of lanes, after [`View::whole_items`].
    #[host_inline]
    pub fn width(&self) -> usize {
        self.binding.width
    }

    #[host_inline]
    pub fn stride(&self, axis: usize) -> usize {
        self.binding.strides[axis]
    }

    #[host_inline]
    pub fn load(&self, offset: usize) -> T {
        if offset < self.binding.native_reads {
            // SAFETY: the buffer holds `native_reads` elements of type `T`.
            unsafe { self.binding.start.cast::<T>().add(offset).read() }
        } else {
            std::hint::cold_path();
            match self.is_present() {
                true => not_native(self.binding.native_reads, move || self.load_converted(offset)),
                false => T::zeroed(),
            }
        }
    }

    #[host_inline]
    pub fn store(&self, offset: usize, value: T) {
        if offset < self.binding.native_writes {
            // SAFETY: the buffer is writable and holds `native_writes` elements of type `T`, and
            // no other thread touches this one (`Item`, `each_row`).
            unsafe { self.binding.start.cast::<T>().add(offset).write(value) }
        } else if self.is_present() {
            not_native(self.binding.native_writes, move || self.store_converted(offset, value));
        }
    }

    /// The elements at `offset` and `offset + step`, where `step` is 0 or the lane stride.
    #[host_inline]
    pub fn pair(&self, offset: usize, step: usize) -> (T, T) {
        (self.load(offset), self.load(offset + step))
    }

    #[host_inline]
    pub fn quad(&self, row: usize, item: usize) -> Quad<T> {
        let first = self.offset(row, item, 0);
        let lane = |lane| match lane < self.binding.width {
            true => self.load(first + lane * self.stride(2)),
            false => T::zeroed(),
        };
        Quad { x: lane(0), y: lane(1), z: lane(2), w: lane(3) }
    }

    /// Item `item` of a dense view that has one row and four lanes.
    #[host_inline]
    pub fn record(&self, item: usize) -> Quad<T> {
        if item < self.binding.native_reads / 4 {
            // SAFETY: the buffer holds `native_reads` elements of type `T`, and so these four.
            let [x, y, z, w] = unsafe { self.binding.start.cast::<[T; 4]>().add(item).read() };
            Quad { x, y, z, w }
        } else {
            not_native(self.binding.native_reads, move || self.quad(0, item))
        }
    }

    #[host_inline]
    pub fn set_quad(&self, row: usize, item: usize, quad: Quad<T>) {
        let first = self.offset(row, item, 0);
        for (lane, value) in [quad.x, quad.y, quad.z, quad.w].into_iter().enumerate() {
            if lane < self.binding.width {
                self.store(first + lane * self.stride(2), value);
            }
        }
    }

    /// Writes a [record](Self::record).
    #[host_inline]
    pub fn set_record(&self, item: usize, quad: Quad<T>) {
        if item < self.binding.native_writes / 4 {
            let lanes = [quad.x, quad.y, quad.z, quad.w];
            // SAFETY: as in `store`, for these four elements.
            unsafe { self.binding.start.cast::<[T; 4]>().add(item).write(lanes) }
        } else {
            not_native(self.binding.native_writes, move || self.set_quad(0, item, quad));
        }
    }

    /// Whether each item is `width` adjacent lanes. A `width` of 0 asks whether the view is absent. It is meant
    /// for [`Hints`](super::Hints), so it tests every field that the compiler should treat as constant.
    #[host_inline]
    pub fn has_lanes(&self, width: usize) -> bool {
        let binding = &self.binding;
        match width {
            0 => {
                binding.width == 0
                    && binding.native_reads == 0
                    && binding.native_writes == 0
                    && !self.is_present()
            }
            _ => binding.width == width && binding.strides[1] == width && binding.strides[2] == 1,
        }
    }

    /// Whether the view is read without conversion, and its lanes are adjacent. Once [`Hints`](super::Hints) have
    /// tested this, a read is one comparison whose failure never returns, so the values around it stay in registers.
    #[host_inline]
    pub fn reads_plainly(&self) -> bool {
        self.binding.native_reads != 0 && self.is_present() && self.stride(2) == 1
    }

    /// The same for writes.
    #[host_inline]
    pub fn writes_plainly(&self) -> bool {
        self.binding.native_writes != 0 && self.is_present() && self.stride(2) == 1
    }

    /// Starts to fetch an element into the CPU's cache.
    #[host_inline]
    pub fn prefetch(&self, offset: usize) {
        let address = self.binding.start.cast::<T>().wrapping_add(offset);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has SSE, and a prefetch never faults, whatever the address.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = address;
    }

    fn checked_address<S>(&self, offset: usize) -> *mut S {
        let span = self.binding.span;
        assert!(offset < span, "a kernel reached element {offset} of {span}");
        self.binding.start.cast::<S>().wrapping_add(offset)
    }

    fn check_written(&self, offset: usize) {
        let (binding, size) = (&self.binding, self.binding.buffer.dtype.size());
        self.checked_address::<u8>(offset);
        // SAFETY: the element is in bounds, and no other thread writes one that this item reads.
        let element = unsafe { std::slice::from_raw_parts(binding.start.add(offset * size), size) };
        assert!(!is_poison(element), "a kernel read element {offset} before it was written");
    }

    fn load_converted(&self, offset: usize) -> T {
        if is_validating() {
            self.check_written(offset);
        }
        macro_rules! read {
            ($stored:ty) => {
                // SAFETY: the address is in bounds, and the match below names the stored type.
                unsafe { self.checked_address::<$stored>(offset).read() }.into()
            };
        }
        match self.binding.buffer.dtype {
            Dtype::F64 => T::from_float(read!(f64)),
            Dtype::F32 => T::from_float(read!(f32)),
            Dtype::F16 => T::from_float(read!(f16)),
            Dtype::BF16 => T::from_float(read!(bf16)),
            Dtype::I64 => T::from_integer(read!(i64)),
            Dtype::I32 => T::from_integer(read!(i32)),
            Dtype::I16 => T::from_integer(read!(i16)),
            Dtype::I8 => T::from_integer(read!(i8)),
            Dtype::U64 => T::from_integer(read!(u64)),
            Dtype::U32 => T::from_integer(read!(u32)),
            Dtype::U16 => T::from_integer(read!(u16)),
            Dtype::U8 => T::from_integer(read!(u8)),
        }
    }

    fn store_converted(&self, offset: usize, value: T) {
        assert!(self.binding.is_written(), "a kernel wrote to an input");
        macro_rules! write {
            ($value:expr) => {
                // SAFETY: the address is in bounds and writable, the value has the stored type,
                // and no other thread touches this element (`Item`).
                unsafe { std::ptr::write(self.checked_address(offset), $value) }
            };
        }
        let (float, dtype): (f64, _) = (AsPrimitive::as_(value), self.binding.buffer.dtype);
        let integer: i128 = match dtype.range() {
            Some((low, end)) if T::DTYPE.is_float() => (float.round() as i128).clamp(low, end - 1),
            _ => AsPrimitive::as_(value),
        };
        match dtype {
            Dtype::F64 => write!(float),
            Dtype::F32 => write!(float as f32),
            Dtype::F16 => write!(f16::from_f64(float)),
            Dtype::BF16 => write!(bf16::from_f64(float)),
            Dtype::I64 | Dtype::U64 => write!(integer as u64),
            Dtype::I32 | Dtype::U32 => write!(integer as u32),
            Dtype::I16 | Dtype::U16 => write!(integer as u16),
            Dtype::I8 | Dtype::U8 => write!(integer as u8),
        }
    }
}

/// Makes an access that lies beyond the `natives`, which are the elements that need no conversion. If they are 0,
/// `access` converts. Otherwise the access is out of bounds, and this panics.
#[host_inline]
pub(super) fn not_native<T>(natives: usize, access: impl FnOnce() -> T) -> T {
    #[cold]
    #[inline(never)]
    fn checked<T>(natives: usize, access: impl FnOnce() -> T) -> T {
        assert!(natives == 0, "a kernel reached beyond the {natives} elements of a buffer");
        access()
    }
    let value = checked(natives, access);
    // SAFETY: `checked` has asserted it. Saying so here shows where the call never returns.
    unsafe { std::hint::assert_unchecked(natives == 0) };
    value
}

#[cube]
impl<T: Element> View<T> {
    #[host_inline]
    pub fn offset(&self, row: usize, item: usize, lane: usize) -> usize {
        row * self.stride(0usize) + item * self.stride(1usize) + lane * self.stride(2usize)
    }

    #[host_inline]
    pub fn lane(&self, row: usize, item: usize, lane: usize) -> T {
        self.load(self.offset(row, item, lane))
    }

    #[host_inline]
    pub fn set_lane(&self, row: usize, item: usize, lane: usize, value: T) {
        self.store(self.offset(row, item, lane), value);
    }

    #[host_inline]
    pub fn at(&self, row: usize, item: usize) -> T {
        self.lane(row, item, 0usize)
    }

    #[host_inline]
    pub fn set(&self, row: usize, item: usize, value: T) {
        self.set_lane(row, item, 0usize, value);
    }

    /// The element of a buffer with one per row.
    #[host_inline]
    pub fn of(&self, row: usize) -> T {
        self.at(row, 0usize)
    }

    #[host_inline]
    pub fn set_of(&self, row: usize, value: T) {
        self.set(row, 0usize, value);
    }
}

//! What a kernel is: a struct of arguments, and a function to run on it.

use cubecl::prelude::*;

use super::buffer::{Buffer, Memory};
use super::host_sums::Drained;
use super::limits::is_validating;
use super::sum::Summation;
use crate::math::{Dtype, Element, Real};

/// A kernel whose items are independent.
///
/// # Safety
/// Units or CPU threads run items side by side on the same buffers. So, in every launch that its module makes:
/// - no item reads or writes an element that another item writes, except through a
///   [`Sum`](super::Sum) or a [`Tally`](super::Tally);
/// - the items of two rows add to no common element of a [row sum](Buffer::row_sum);
/// - every index is in bounds, since a GPU checks none.
#[cube]
pub unsafe trait Item: LaunchArg + Sized + Send + Sync {
    fn run(args: &Self, row: usize, item: usize);
}

/// A GPU kernel whose units cooperate. Each cube takes one `job`, and `unit` is the position within the cube.
///
/// # Safety
/// Jobs stay out of each other's elements, as the items of an [`Item`] do. Within a job, a barrier lies between
/// a write and another unit's use of that element. All units of a cube reach the same barriers, and any value
/// from memory that decides which ones goes through [`agreed`](super::agreed).
#[cube]
pub unsafe trait Team: LaunchArg + Sized + Send + Sync {
    fn run(args: &Self, job: usize, unit: usize);
}

/// What a kernel does with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    /// An input in which every result is linear. So a kernel with too many buffers can be launched
    /// once for each such input, and the results added.
    Gradient,
    /// Written and never read. So a kernel with too many buffers can be launched once for each such output.
    Output,
    /// Read and written.
    Workspace,
    /// Added to by any item.
    Sum,
    /// Added to, but no element by the items of two rows.
    RowSum,
}

/// A buffer bound to a kernel's argument.
#[derive(Clone, Debug)]
pub struct Binding {
    pub buffer: Buffer,
    pub role: Role,
    /// The type the kernel computes in.
    pub element: Dtype,
    /// The strides of row, item and lane.
    pub strides: [usize; 3],
    /// The size of the last axis, if the kernel takes it whole; else 0.
    pub width: usize,
    /// Whether the kernel reads neighbours in pairs.
    pub paired: bool,
    /// Whether writes add to what an earlier launch left.
    pub accumulates: bool,
    pub summation: Summation,
    /// Set while a sum on the CPU is [drained](super::host_sums): the list that its cells' values move to.
    pub drained: Option<Drained>,
    /// The first byte of host memory. The two counts below are the elements that can be read and
    /// written there without conversion. They are otherwise 0, so one comparison rules out an
    /// absent buffer, a conversion and an overrun alike.
    pub start: *mut u8,
    pub native_reads: usize,
    pub native_writes: usize,
    /// The buffer's span, against which each converted access is checked.
    pub span: usize,
}

// SAFETY: `start` is a copy of the pointer in `buffer`, which is `Send`.
unsafe impl Send for Binding {}
// SAFETY: `start` is a copy of the pointer in `buffer`, which is `Sync`.
unsafe impl Sync for Binding {}

impl Binding {
    pub fn new(buffer: &Buffer, role: Role, element: Dtype) -> Self {
        let grouped = buffer.grouped(1, 2);
        let mut binding = Self {
            buffer: Buffer::default(),
            role,
            element,
            strides: [grouped.strides[0], grouped.strides[1], grouped.strides[2]],
            width: 0,
            paired: false,
            accumulates: false,
            summation: Summation::Atomic,
            drained: None,
            start: std::ptr::null_mut(),
            native_reads: 0,
            native_writes: 0,
            span: 0,
        };
        binding.rebind(grouped);
        binding
    }

    /// Points the argument at other memory, keeping its strides.
    pub fn rebind(&mut self, buffer: Buffer) {
        self.span = buffer.span();
        (self.start, self.native_reads) = match &buffer.memory {
            Memory::Host(host) if buffer.dtype == self.element => (host.start, self.span),
            Memory::Host(host) => (host.start, 0),
            _ => (std::ptr::null_mut(), 0),
        };
        self.native_writes = if self.is_written() { self.native_reads } else { 0 };
        if is_validating() {
            // This sends every read down the slow path, which checks for poison.
            self.native_reads = 0;
        }
        self.buffer = buffer;
    }

    pub fn is_written(&self) -> bool {
        !matches!(self.role, Role::Input | Role::Gradient)
    }

    pub fn is_sum(&self) -> bool {
        matches!(self.role, Role::Sum | Role::RowSum)
    }
}

/// A member of a kernel's arguments.
pub trait Field: Clone {
    type Launch;

    fn into_launch(self) -> Self::Launch;

    /// Appends the bindings in this field, in a fixed order.
    fn collect<'a>(&'a mut self, _bindings: &mut Vec<&'a mut Binding>) {}

    fn bindings(&mut self) -> Vec<&mut Binding> {
        let mut bindings = Vec::new();
        self.collect(&mut bindings);
        bindings
    }
}

/// Lets scalars and compile-time options be fields.
macro_rules! constant_fields {
    ($($ty:ty),*) => {$(
        impl $crate::runtime::Field for $ty {
            type Launch = Self;

            fn into_launch(self) -> Self {
                self
            }
        }
    )*};
}
pub(crate) use constant_fields;
constant_fields!(bool, usize, u32, i32, u64, i64);

impl<R: Real> Field for R {
    type Launch = Self;

    fn into_launch(self) -> Self {
        self
    }
}

/// An element that can also be a scalar argument.
pub trait Label: Element + LaunchArg<RuntimeArg = Self> + Field<Launch = Self> {}
impl<T: Element + LaunchArg<RuntimeArg = T> + Field<Launch = T>> Label for T {}

/// Declares a struct that is both a CubeCL launch argument and the CPU's plain argument.
macro_rules! arguments {
    (
        $(#[$($attribute:tt)*])*
        $visibility:vis struct $name:ident $(<$($generic:ident: $bound:ident),+>)? {
            $($(#[$($field_attribute:tt)*])* $field_visibility:vis $field:ident: $ty:ty),* $(,)?
        }
    ) => {
        $(#[$($attribute)*])*
        #[derive(CubeType, CubeLaunch, Clone)]
        #[launch(skip_bounds)]
        $visibility struct $name $(<$($generic: $bound),+>)? {
            $($(#[$($field_attribute)*])* $field_visibility $field: $ty),*
        }

        impl $(<$($generic: $bound),+>)? $crate::runtime::Field for $name $(<$($generic),+>)? {
            type Launch = <Self as LaunchArg>::RuntimeArg;

            fn into_launch(self) -> Self::Launch {
                Self::Launch::new($($crate::runtime::Field::into_launch(self.$field)),*)
            }

            fn collect<'a>(&'a mut self, bindings: &mut Vec<&'a mut $crate::runtime::Binding>) {
                $($crate::runtime::Field::collect(&mut self.$field, bindings);)*
            }
        }
    };
}
pub(crate) use arguments;

//! Typed, strided memory on a GPU or on the host.

use std::sync::Arc;

use cubecl::server::Handle;

use crate::math::{Dtype, Element};

/// Host memory that kernels may share between threads.
#[derive(Clone, Debug)]
pub(crate) struct HostMemory {
    pub start: *mut u8,
    _owner: Option<Arc<Vec<u64>>>,
}

// SAFETY: the memory outlives its buffers (`Buffer::on_host`, or `_owner`), and the items of a
// launch write to distinct elements (`Item`), so no access through the pointer races.
unsafe impl Send for HostMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostMemory {}

#[derive(Clone, Debug, Default)]
pub(crate) enum Memory {
    #[default]
    None,
    Device(Handle),
    Host(HostMemory),
}

/// A tensor as kernels see it. The default is an absent tensor, which reads as zeros and ignores
/// writes. So does an empty one, because a GPU cannot bind zero bytes.
#[derive(Clone, Debug, Default)]
pub struct Buffer {
    pub(crate) memory: Memory,
    pub(crate) dtype: Dtype,
    pub(crate) shape: Vec<usize>,
    pub(crate) strides: Vec<usize>,
}

impl Buffer {
    /// Wraps GPU memory whose layout passes [`Buffer::can_read`].
    pub fn on_device(handle: Handle, dtype: Dtype, shape: &[usize], strides: &[usize]) -> Self {
        Self::new(Memory::Device(handle), dtype, shape, strides.to_vec())
    }

    /// Borrows host memory that holds a dense tensor from its first byte.
    ///
    /// # Panics
    /// If the bytes do not fill the shape, or are not aligned for the dtype.
    ///
    /// # Safety
    /// `bytes` are initialised and outlive every clone of the buffer. Nothing else writes to them
    /// meanwhile, nor reads them if this is an output.
    pub unsafe fn on_host(bytes: *mut [u8], dtype: Dtype, shape: &[usize]) -> Self {
        let (start, len) = (bytes.cast::<u8>(), bytes.len());
        let needed = shape.iter().fold(dtype.size(), |bytes, &size| bytes.saturating_mul(size));
        assert!(
            needed <= len,
            "burn-geometry: a tensor of {dtype:?} with shape {shape:?} must hold {needed} bytes, got {len}"
        );
        assert!(
            needed == 0 || start.addr().is_multiple_of(dtype.size()),
            "burn-geometry: the bytes of a tensor of {dtype:?} must be aligned to {}, got {start:p}",
            dtype.size()
        );
        let memory = HostMemory { start, _owner: None };
        Self::dense(Memory::Host(memory), dtype, shape)
    }

    /// Whether kernels can read this layout in place: all axes but the last must act as one.
    /// That admits CUDA's padded rows, a broadcast scalar and any matrix.
    pub fn can_read(shape: &[usize], strides: &[usize]) -> bool {
        let leading = shape.len().saturating_sub(1);
        merged_stride(&shape[..leading], &strides[..leading]).is_some()
    }

    pub(crate) fn zeroed_on_host(dtype: Dtype, shape: &[usize]) -> Self {
        let bytes = shape.iter().product::<usize>() * dtype.size();
        let mut words = vec![0u64; bytes.div_ceil(8)];
        let memory = HostMemory { start: words.as_mut_ptr().cast(), _owner: Some(Arc::new(words)) };
        Self::dense(Memory::Host(memory), dtype, shape)
    }

    pub(crate) fn dense(memory: Memory, dtype: Dtype, shape: &[usize]) -> Self {
        let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product());
        Self::new(memory, dtype, shape, strides.collect())
    }

    fn new(memory: Memory, dtype: Dtype, shape: &[usize], strides: Vec<usize>) -> Self {
        let memory = if shape.contains(&0) { Memory::None } else { memory };
        Self { memory, dtype, shape: shape.to_vec(), strides }
    }

    pub(crate) fn is_present(&self) -> bool {
        !matches!(self.memory, Memory::None)
    }

    /// Whether two buffers have one shape, and lie in one allocation. They may be different parts of it.
    pub(crate) fn looks_like(&self, other: &Self) -> bool {
        let shares_memory = match (&self.memory, &other.memory) {
            (Memory::Device(a), Memory::Device(b)) => {
                std::ptr::eq(a.memory.descriptor(), b.memory.descriptor())
            }
            (Memory::Host(a), Memory::Host(b)) => a.start == b.start,
            _ => false,
        };
        shares_memory && self.shape == other.shape
    }

    /// The size of an axis; 1 beyond the rank.
    pub(crate) fn dim(&self, axis: usize) -> usize {
        self.shape.get(axis).copied().unwrap_or(1)
    }

    pub(crate) fn len(&self) -> usize {
        if self.is_present() { self.shape.iter().product() } else { 0 }
    }

    /// The elements of a dense buffer of `T` on the host.
    pub(super) fn host_elements<T: Element>(&self) -> *mut [T] {
        let Memory::Host(host) = &self.memory else { unreachable!("the buffer is on the host") };
        assert!(self.dtype == T::DTYPE && self.span() == self.len());
        std::ptr::slice_from_raw_parts_mut(host.start.cast(), self.len())
    }

    /// Elements from the first to the last, gaps included.
    pub(crate) fn span(&self) -> usize {
        if !self.is_present() {
            return 0;
        }
        let axes = self.shape.iter().zip(&self.strides);
        1 + axes.map(|(size, stride)| (size - 1) * stride).sum::<usize>()
    }

    /// The same memory with three axes: those before `first`, those before `second`, the rest.
    pub(crate) fn grouped(&self, first: usize, second: usize) -> Self {
        let rank = self.shape.len();
        let (first, second) = (first.min(rank), second.min(rank));
        let groups = [0..first, first..second, second..rank];
        let shape = groups.clone().map(|axes| self.shape[axes].iter().product());
        let strides = groups.map(|axes| {
            merged_stride(&self.shape[axes.clone()], &self.strides[axes])
                .expect("only a dense buffer's last axis is grouped with others")
        });
        Self { shape: shape.to_vec(), strides: strides.to_vec(), ..self.clone() }
    }

    /// The same memory as a single row, with the last axis as lanes and all other axes merged into items.
    pub(crate) fn flattened(&self) -> Self {
        self.grouped(0, self.shape.len().saturating_sub(1))
    }

    /// The same memory with the axes between the first and the last merged into items.
    pub(crate) fn in_rows(&self) -> Self {
        self.grouped(1, self.shape.len().saturating_sub(1).max(2))
    }

    /// A dense buffer under another shape.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Self {
        Self::dense(self.memory.clone(), self.dtype, shape)
    }
}

/// The stride of one axis that walks these axes in order. It is 0 for a single element, which
/// makes every axis of size 1 broadcast.
fn merged_stride(shape: &[usize], strides: &[usize]) -> Option<usize> {
    if shape.contains(&0) {
        return Some(0);
    }
    let mut axes = shape.iter().zip(strides).rev().filter(|(size, _)| **size > 1);
    let Some((size, &stride)) = axes.next() else {
        return Some(0);
    };
    axes.try_fold(size * stride, |extent, (size, &outer)| {
        (outer == extent).then_some(extent * size)
    })
    .map(|_| stride)
}

//! Filling and adding whole buffers.

use cubecl::prelude::*;

use super::buffer::Memory;
use super::{Buffer, Element, Exec, In, Item, Out, arguments};

arguments! {
    struct AddRows<T: Element> {
        parts: In<T>,
        count: usize,
        total: Out<T>,
    }
}

#[cube]
impl<T: Element> Item for AddRows<T> {
    #[inline(always)]
    fn run(args: &Self, _row: usize, item: usize) {
        let mut total = T::from_int(0);
        for part in 0..args.count {
            total += args.parts.at(part, item);
        }
        args.total.set_of(item, total);
    }
}

impl Exec {
    /// Overwrites the dense `total` with the sum of the copies of it that fill `parts`.
    pub(super) fn add_up<T: Element>(&self, parts: &Buffer, total: &Buffer) {
        let len = total.len();
        if let Some(count) = parts.len().checked_div(len) {
            let parts = parts.reshaped(&[count, len]).input::<T>();
            self.each(1, len, AddRows { parts, count, total: total.reshaped(&[len]).output() });
        }
    }

    /// Zeroes a dense buffer.
    pub(crate) fn clear(&self, buffer: &Buffer) {
        match &buffer.memory {
            // SAFETY: the buffer is a dense output or scratch, and no launch is running on it.
            Memory::Host(host) => unsafe {
                host.start.write_bytes(0, buffer.len() * buffer.dtype.size())
            },
            _ => self.add_up::<f32>(&Buffer::default(), buffer),
        }
    }
}

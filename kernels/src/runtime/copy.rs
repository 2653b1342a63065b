//! Filling and adding whole buffers.

use cubecl::prelude::*;

use super::buffer::Memory;
use super::{Buffer, Divisor, Exec, Hints, In, Item, Out, arguments};
use crate::math::{Element, lesser};

/// The terms that one item adds up, in each round of [`Exec::add_items`].
const FAN_IN: usize = 64;

arguments! {
    struct AddItems<T: Element> {
        terms: In<T>,
        count: usize,
        lanes: Divisor,
        sums: Out<T>,
    }
}

impl<T: Element> Hints<Self> for AddItems<T> {}

// SAFETY: an item writes the sum of its own group and lane.
#[cube]
unsafe impl<T: Element> Item for AddItems<T> {
    #[host_inline]
    fn run(args: &Self, row: usize, element: usize) {
        let (group, lane) = args.lanes.div_mod(element);
        let mut total = T::from_int(0);
        for item in group * FAN_IN..lesser(args.count, (group + 1) * FAN_IN) {
            total += args.terms.lane(row, item, lane);
        }
        args.sums.set_lane(row, group, lane, total);
    }
}

arguments! {
    struct Convert<T: Element> {
        source: In<T>,
        target: Out<T>,
    }
}

impl<T: Element> Hints<Self> for Convert<T> {}

// SAFETY: an item writes its own element.
#[cube]
unsafe impl<T: Element> Item for Convert<T> {
    #[host_inline]
    fn run(args: &Self, row: usize, element: usize) {
        args.target.set(row, element, args.source.at(row, element));
    }
}

impl Exec {
    /// Overwrites the dense `total` with the sums over the items of the dense `terms`, in a fixed
    /// order. `total` has a row for each row of `terms`, or else one row that sums them all.
    pub(crate) fn add_items<T: Element>(&self, terms: &Buffer, total: &Buffer) {
        if !total.is_present() {
            return;
        }
        let (rows, lanes) = (total.dim(0), terms.dim(2));
        let terms = terms.reshaped(&[rows, terms.len() / total.len(), lanes]);
        let (count, groups) = (terms.dim(1), terms.dim(1).div_ceil(FAN_IN).max(1));
        let shape = [rows, groups, lanes];
        let sums =
            if groups == 1 { total.reshaped(&shape) } else { self.scratch(T::DTYPE, &shape) };
        let kernel = AddItems::<T> {
            terms: terms.input(),
            count,
            lanes: Divisor::new(lanes),
            sums: sums.output(),
        };
        self.each(rows, groups * lanes, kernel);
        if groups > 1 {
            self.add_items::<T>(&sums, total);
        }
    }

    /// Copies one dense buffer into another of any type. An absent `source` gives zeros.
    pub(super) fn convert<T: Element>(&self, source: &Buffer, target: &Buffer) {
        let shape = [1, target.len()];
        let (source, target) = (source.reshaped(&shape).input(), target.reshaped(&shape).output());
        self.each_in_turns(1, shape[1], 4, Convert::<T> { source, target });
    }

    /// Zeroes a dense buffer.
    pub(crate) fn clear(&self, buffer: &Buffer) {
        match &buffer.memory {
            // SAFETY: the buffer is a dense output or scratch, and no launch is running on it.
            Memory::Host(host) => unsafe {
                host.start.write_bytes(0, buffer.len() * buffer.dtype.size())
            },
            _ => self.convert::<f32>(&Buffer::default(), buffer),
        }
    }
}

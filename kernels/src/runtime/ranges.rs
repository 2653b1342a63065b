//! Consecutive runs of items, and the search for the run that holds one.

use cubecl::prelude::*;

use super::{Buffer, In, arguments};

arguments! {
    pub struct Ranges {
        /// `count + 1` starts, checked by the caller. Without them, every run has `size` items.
        offsets: In<i32>,
        pub count: usize,
        size: usize,
    }
}

impl Ranges {
    pub fn new(offsets: &Buffer, count: usize, items: usize) -> Self {
        Self { offsets: offsets.input(), count, size: items / count.max(1) }
    }
}

#[cube]
impl Ranges {
    #[host_inline]
    pub fn start(&self, range: usize) -> usize {
        if self.offsets.is_present() { self.offsets.of(range) as usize } else { range * self.size }
    }

    #[host_inline]
    pub fn size(&self, range: usize) -> usize {
        self.start(range + 1) - self.start(range)
    }

    /// The run that holds an item.
    #[host_inline]
    pub fn holding(&self, item: usize) -> usize {
        if self.offsets.is_present() {
            self.last_at(item, 1usize, 0usize)
        } else {
            item / self.size
        }
    }

    /// The last run with `start / per + run * spare <= position`. That finds the owner of a job,
    /// when each run has one job for every `per` items and `spare` more.
    #[host_inline]
    pub fn last_at(&self, position: usize, per: usize, spare: usize) -> usize {
        let mut first = 0usize;
        let mut candidates = self.count;
        while candidates > 1 {
            let half = candidates / 2;
            let middle = first + half;
            first = select(self.start(middle) / per + middle * spare <= position, middle, first);
            candidates -= half;
        }
        first
    }
}

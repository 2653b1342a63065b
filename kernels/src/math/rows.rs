//! The conventions for batches: counts, masks and shared maps.

use cubecl::prelude::*;

use super::{greater, lesser};
use crate::runtime::{Buffer, In, arguments};

/// The padding of indices.
pub const NO_INDEX: i32 = -1;

/// Whether a row is worked on. Without a mask all are.
#[cube]
#[inline(always)]
pub fn is_active(active: &In<i32>, row: usize) -> bool {
    !active.is_present() || active.of(row) > 0
}

/// The real items of a row of `capacity` slots. Without counts all are.
#[cube]
#[inline(always)]
pub fn counted(counts: &In<i32>, row: usize, capacity: usize) -> usize {
    if counts.is_present() {
        lesser(greater(counts.of(row), 0i32) as usize, capacity)
    } else {
        capacity
    }
}

arguments! {
    /// Says which curve, geometry or grid a row of queries uses.
    pub struct Maps {
        index: In<i32>,
        pub count: usize,
    }
}

impl Maps {
    pub fn new(index: &Buffer, count: usize) -> Self {
        Self { index: index.input(), count }
    }

    #[inline(always)]
    pub fn is_implicit(&self) -> bool {
        self.index.has_lanes(0)
    }

    /// Whether each of `rows` rows has a map to itself.
    pub fn are_disjoint(&self, rows: usize) -> bool {
        !self.index.is_present() && self.count == rows
    }
}

#[cube]
impl Maps {
    /// The row's map, which is only to be used if it [exists](Self::has).
    #[inline(always)]
    pub fn of(&self, row: usize) -> usize {
        if self.index.is_present() {
            let index = self.index.of(row);
            select(index < 0, self.count, index as usize)
        } else {
            select(self.count == 1, 0usize, row)
        }
    }

    #[inline(always)]
    pub fn has(&self, map: usize) -> bool {
        map < self.count
    }
}

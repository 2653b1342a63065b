//! The conventions for batches: counts, masks and shared maps.

use cubecl::prelude::*;

use super::{Buffer, In, arguments};
use crate::math::{greater, lesser};

/// The padding of indices.
pub const NO_INDEX: i32 = -1;

/// Whether a row is worked on. Without a mask all are.
#[cube]
#[host_inline]
pub fn is_active(active: &In<i32>, row: usize) -> bool {
    !active.is_present() || active.of(row) > 0
}

/// How many of a row's `capacity` slots hold real items. Without counts, all do.
#[cube]
#[host_inline]
pub fn counted(counts: &In<i32>, row: usize, capacity: usize) -> usize {
    if counts.is_present() {
        lesser(greater(counts.of(row), 0i32) as usize, capacity)
    } else {
        capacity
    }
}

arguments! {
    /// Says which map a row of queries uses. A map is the curve, geometry or grid that the row asks about.
    pub struct Maps {
        index: In<i32>,
        pub count: usize,
    }
}

impl Maps {
    pub fn new(index: &Buffer, count: usize) -> Self {
        Self { index: index.input(), count }
    }

    #[host_inline]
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
    #[host_inline]
    pub fn of(&self, row: usize) -> usize {
        if self.index.is_present() {
            let index = self.index.of(row);
            select(index < 0, self.count, index as usize)
        } else {
            select(self.count == 1, 0usize, row)
        }
    }

    #[host_inline]
    pub fn has(&self, map: usize) -> bool {
        map < self.count
    }
}

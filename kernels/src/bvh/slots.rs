//! Segments in a forest. A geometry has a slot for each vertex, for the segment that starts there.

use super::link::{FILLED, LEADS, REVERSED};
use crate::hierarchy::{Forest, ForestExpand, Layout, Probe};
use crate::prelude::*;
use crate::primitive::Box2;

pub const SEGMENTS: Layout =
    Layout { axes: 2, slot_records: 1, node_records: 1, tag: FILLED | LEADS | REVERSED };
/// Segments with a radius at each end, which their boxes take as a third axis.
pub const SWEPT_SEGMENTS: Layout = Layout { axes: 3, slot_records: 2, node_records: 2, ..SEGMENTS };

/// A slot's label.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Slot {
    /// The vertices, counted through the whole set; -1 in an empty slot.
    pub first: i32,
    pub second: i32,
    /// The link of the vertex that has this slot's own number, whichever segment the slot holds.
    pub link: i32,
    /// Those of the segment's link, and the fill rule.
    pub flags: i32,
}

#[cube]
impl<R: Real> Forest<R> {
    #[inline(always)]
    pub fn slot(&self, index: usize) -> Slot {
        let label = self.label(index);
        Slot { first: label.x, second: label.y, link: label.z, flags: label.w }
    }

    #[inline(always)]
    pub fn segment(&self, index: usize) -> (V2<R>, V2<R>) {
        let ends = self.shape(index, 0usize);
        (V2::<R> { x: ends.x, y: ends.y }, V2::<R> { x: ends.z, y: ends.w })
    }

    /// The radii at a swept segment's ends.
    #[inline(always)]
    pub fn radii(&self, index: usize) -> (R, R) {
        let radii = self.shape(index, 1usize);
        (radii.x, radii.y)
    }
}

/// Scores boxes by their squared distance from a box.
#[derive(CubeType)]
pub struct Vicinity<R: Real> {
    pub bounds: Box2<R>,
}

#[cube]
impl<R: Real> Probe<R> for Vicinity<R> {
    #[inline(always)]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        forest.rectangle(place).separation_squared(probe.bounds)
    }
}

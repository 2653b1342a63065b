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
    /// The link of the vertex whose number equals this slot's, whichever segment the slot holds. It
    /// lets a query follow a line from vertex to vertex.
    pub link: i32,
    /// The flags of the segment's own link, and the fill rule.
    pub flags: i32,
}

#[cube]
impl<R: Real> Forest<R> {
    #[host_inline]
    pub fn slot(&self, index: usize) -> Slot {
        let label = self.label(index);
        Slot { first: label.x, second: label.y, link: label.z, flags: label.w }
    }

    #[host_inline]
    pub fn segment(&self, index: usize) -> (V2<R>, V2<R>) {
        let ends = self.shape(index, 0usize);
        (V2::<R> { x: ends.x, y: ends.y }, V2::<R> { x: ends.z, y: ends.w })
    }

    /// The radii at a swept segment's ends.
    #[host_inline]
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
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        forest.rectangle(place).separation_squared(probe.bounds)
    }
}

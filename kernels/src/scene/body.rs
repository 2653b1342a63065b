//! Bodies in a forest. A slot has four records: the low corner of the body's box, with its shape; the high
//! corner, with its number; its position, with its scale; and its quaternion, at the length that it was given.

use crate::hierarchy::{Forest, ForestExpand, Layout};
use crate::prelude::*;
use crate::primitive::Box3;

pub const RECORDS: usize = 4;

pub fn body_layout(dimensions: usize) -> Layout {
    Layout { axes: dimensions, slot_records: RECORDS, node_records: dimensions - 1, tag: 0 }
}

#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Body<R: Real> {
    pub pose: Pose<R>,
    pub scale: R,
    pub shape: usize,
    /// Within its world.
    pub number: usize,
}

#[cube]
impl<R: Real> Body<R> {
    /// Takes an offset from the body's position into its shape's frame.
    #[host_inline]
    pub fn inward(self, offset: V3<R>) -> V3<R> {
        self.pose.turn.undo(offset) * (one::<R>() / self.scale)
    }

    #[host_inline]
    pub fn outward(self, point: V3<R>) -> V3<R> {
        self.pose.turn.apply(point) * self.scale
    }

    /// The box of the body, from that of its shape.
    #[host_inline]
    pub fn cover(self, own: Box3<R>) -> Box3<R> {
        let half = (own.high - own.low) * R::new(0.5f32);
        let mut reach = V3::<R>::zero();
        #[unroll]
        for axis in 0..3usize {
            reach += self.outward(V3::<R>::on_axis(axis, half.along(axis))).absolute();
        }
        let centre = self.pose.position + self.outward(own.centre());
        let size = own.reach(V3::<R>::zero()) * self.scale;
        reach += (centre.absolute() + V3::<R>::splat(size)) * rounding::<R>();
        Box3::<R> { low: centre - reach, high: centre + reach }
    }

    /// Writes the records of item `slot` of a view that has one row.
    #[host_inline]
    pub fn write(self, records: &Out<R>, slot: usize, bounds: Box3<R>) {
        let (first, given) = (slot * RECORDS, self.pose.turn.scaled(self.pose.norm));
        records.set_quad(0usize, first, bounds.low.with(R::from_index(self.shape)));
        records.set_quad(0usize, first + 1, bounds.high.with(R::from_index(self.number)));
        records.set_quad(0usize, first + 2, self.pose.position.with(self.scale));
        records.set_quad(0usize, first + 3, given.vector.with(given.w));
    }
}

#[cube]
impl<R: Real> Forest<R> {
    /// It is empty for an absent body, and fills all space for an improper one.
    #[host_inline]
    pub fn body_bounds(&self, slot: usize) -> Box3<R> {
        let (low, high) = (self.shape(slot, 0usize), self.shape(slot, 1usize));
        Box3::<R> { low: V3::<R>::of(low), high: V3::<R>::of(high) }
    }

    #[host_inline]
    pub fn body(&self, slot: usize) -> Body<R> {
        let (place, given) = (self.shape(slot, 2usize), self.shape(slot, 3usize));
        let turn = Turn::<R> { vector: V3::<R>::of(given), w: given.w };
        Body::<R> {
            pose: Pose::<R>::new(V3::<R>::of(place), turn),
            scale: place.w,
            shape: R::to_index(self.shape(slot, 0usize).w),
            number: R::to_index(self.shape(slot, 1usize).w),
        }
    }
}

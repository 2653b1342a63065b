//! Triangles in a forest. A label is the face's number within its mesh, and then its vertices.
//!
//! A slot stores its corners sorted by their coordinates. Faces that share an edge, or all their
//! corners, then round alike and tie exactly. The fourth word of each corner says whether one of
//! the sort's three swaps took place, so the face's order can be restored.

use super::faces::Face;
use crate::hierarchy::{Forest, ForestExpand, Layout};
use crate::prelude::*;
use crate::primitive::{Piercing, Sight, Triangle};

/// A node has its box, and its [patch](super::patch) with the slab round that.
pub const TRIANGLES: Layout = Layout { axes: 3, slot_records: 3, node_records: 5, tag: 0 };

#[cube]
#[host_inline]
fn follows<R: Real>(a: V3<R>, b: V3<R>) -> bool {
    select(a.x == b.x, select(a.y == b.y, a.z > b.z, a.y > b.y), a.x > b.x)
}

#[cube]
#[host_inline]
fn swap_first<R: Real>(given: Triangle<R>, swaps: bool) -> Triangle<R> {
    Triangle::<R> { a: given.b.or(swaps, given.a), b: given.a.or(swaps, given.b), c: given.c }
}

#[cube]
#[host_inline]
fn swap_last<R: Real>(given: Triangle<R>, swaps: bool) -> Triangle<R> {
    Triangle::<R> { a: given.a, b: given.c.or(swaps, given.b), c: given.b.or(swaps, given.c) }
}

#[cube]
impl<R: Real> Forest<R> {
    #[host_inline]
    pub fn face(&self, slot: usize) -> Face {
        let label = self.label(slot);
        Face { a: label.y, b: label.z, c: label.w }
    }

    #[host_inline]
    pub fn set_triangle(&self, slot: usize, given: Triangle<R>) {
        let first = follows::<R>(given.a, given.b);
        let once = swap_first::<R>(given, first);
        let second = follows::<R>(once.b, once.c);
        let twice = swap_last::<R>(once, second);
        let third = follows::<R>(twice.a, twice.b);
        let sorted = swap_first::<R>(twice, third);
        self.set_shape(slot, 0usize, sorted.a.with(select(first, one::<R>(), zero::<R>())));
        self.set_shape(slot, 1usize, sorted.b.with(select(second, one::<R>(), zero::<R>())));
        self.set_shape(slot, 2usize, sorted.c.with(select(third, one::<R>(), zero::<R>())));
    }

    /// Puts values that belong to a slot's sorted corners back in the face's order.
    #[host_inline]
    fn unsorted(&self, slot: usize, sorted: Triangle<R>) -> Triangle<R> {
        let twice = swap_first::<R>(sorted, self.shape(slot, 2usize).w > zero::<R>());
        let once = swap_last::<R>(twice, self.shape(slot, 1usize).w > zero::<R>());
        swap_first::<R>(once, self.shape(slot, 0usize).w > zero::<R>())
    }

    /// The corners in the face's order.
    #[host_inline]
    pub fn triangle(&self, slot: usize) -> Triangle<R> {
        self.unsorted(slot, self.sorted_triangle(slot))
    }

    /// Where a ray meets a slot, with the weights in the face's order.
    #[host_inline]
    pub fn piercing(&self, slot: usize, sight: Sight<R>) -> Piercing<R> {
        let found = sight.pierce(self.sorted_triangle(slot));
        let each = self.unsorted(
            slot,
            Triangle::<R>::zero().sharing(V3::<R>::splat(one::<R>()), found.weights),
        );
        Piercing::<R> {
            distance: found.distance,
            weights: V3::<R>::new(each.a.x, each.b.x, each.c.x),
        }
    }

    #[host_inline]
    pub fn sorted_triangle(&self, slot: usize) -> Triangle<R> {
        Triangle::<R> {
            a: V3::<R>::of(self.shape(slot, 0usize)),
            b: V3::<R>::of(self.shape(slot, 1usize)),
            c: V3::<R>::of(self.shape(slot, 2usize)),
        }
    }

    /// Whether a row's geometry exists, and all its shapes are finite.
    #[host_inline]
    pub fn answers(&self, maps: &Maps, row: usize) -> bool {
        let mut answers = maps.has(maps.of(row));
        if answers {
            answers = self.is_sound(self.tree(maps.of(row)));
        }
        answers
    }
}

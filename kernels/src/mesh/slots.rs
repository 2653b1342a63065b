//! Triangles in a forest. A label is the face's number within its mesh, and then its vertices.
//!
//! A slot stores its corners sorted by their coordinates. Faces that share an edge, or all their
//! corners, then round alike and tie exactly. The fourth word of each corner is its number in the face, so
//! the face's order can be restored.

use super::faces::Face;
use crate::hierarchy::{Forest, ForestExpand, Layout};
use crate::prelude::*;
use crate::primitive::{Piercing, Sight, Triangle};

/// A node has its box, and its [patch](super::patch) with the slab round that.
pub const TRIANGLES: Layout = Layout { axes: 3, slot_records: 3, node_records: 5, tag: 0 };

#[cube]
#[host_inline]
fn follows<R: Real>(a: V3<R>, b: V3<R>) -> bool {
    foreseen(a.x != b.x, a.x > b.x, select(a.y == b.y, a.z > b.z, a.y > b.y))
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
        let (a, b, c) = (given.a, given.b, given.c);
        let (ab, ac, bc) = (follows::<R>(a, b), follows::<R>(a, c), follows::<R>(b, c));
        // The last corner is inserted among the first two, so that even NaN leaves each a place of its own.
        let passes_one = select(ab, ac, bc);
        let passes_both = passes_one & ac & bc;
        let (lower, higher) = (passes_both as usize, 1 + passes_one as usize);
        self.set_shape(slot, select(ab, higher, lower), a.with(zero::<R>()));
        self.set_shape(slot, select(ab, lower, higher), b.with(one::<R>()));
        self.set_shape(slot, 3 - lower - higher, c.with(R::new(2.0f32)));
    }

    /// Puts values that belong to a slot's sorted corners back in the face's order.
    #[host_inline]
    fn unsorted(&self, slot: usize, sorted: Triangle<R>) -> Triangle<R> {
        let (first, second) = (self.shape(slot, 0usize).w, self.shape(slot, 1usize).w);
        Triangle::<R> {
            a: sorted.a.or(first == zero::<R>(), sorted.b.or(second == zero::<R>(), sorted.c)),
            b: sorted.a.or(first == one::<R>(), sorted.b.or(second == one::<R>(), sorted.c)),
            c: sorted.a.or(first > one::<R>(), sorted.b.or(second > one::<R>(), sorted.c)),
        }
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

//! What a node knows of its triangles besides their box: a flat cylinder round them, and their
//! flux, which is the sum of their normals weighted by area.
//!
//! A box round a slanted piece of surface is as thick as it is wide, so it prunes poorly for a distant query,
//! to which many such boxes are about equally near. The cylinder is only as thick as the piece is curved.
//! Likewise, many rays cross such a box but stay clear of the slab between the cylinder's two ends.

use crate::hierarchy::{Forest, ForestExpand, Tree};
use crate::prelude::*;
use crate::primitive::Sight;

#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Patch<R: Real> {
    /// The centre of area.
    pub centre: V3<R>,
    /// The direction of the summed [flux](crate::primitive::Triangle::flux), and its length.
    pub axis: V3<R>,
    pub flux: R,
    pub area: R,
    /// How far the cylinder reaches across the axis, and along it.
    pub radius: R,
    pub depth: R,
}

#[cube]
impl<R: Real> Forest<R> {
    #[host_inline]
    pub fn patch(&self, place: usize) -> Patch<R> {
        let (sums, centre, axis) =
            (self.node(place, 1usize), self.node(place, 2usize), self.node(place, 3usize));
        Patch::<R> {
            centre: V3::<R>::of(centre),
            axis: V3::<R>::of(axis),
            flux: sums.z,
            area: sums.w,
            radius: centre.w,
            depth: axis.w,
        }
    }

    /// Whether a ray stays on one side of a node's slab from distance `entry` to `exit`, even if rounding
    /// moves it by a [beam's](crate::hierarchy::Beam) `slack`. It is false if anything overflows.
    #[host_inline]
    pub fn clears_slab(&self, place: usize, sight: Sight<R>, entry: R, exit: R, slack: R) -> bool {
        // The record is a linear function that runs from -1 to 1 across the slab.
        let slab = self.node(place, 4usize);
        let (normal, size) = (V3::<R>::of(slab), V3::<R>::of(slab).absolute());
        let rate = normal.dot(sight.direction) * R::new(0.5f32);
        let midway = normal.dot(sight.origin) - slab.w + rate * (entry + exit);
        // `slack / share` is about as large as the coordinates, so `room` overflows before `midway`, and nothing is culled.
        let share = rounding::<R>() * R::new(0.125f32);
        let room = (size.x + size.y + size.z) * (slack / share) * share + one::<R>();
        R::absolute(midway) > room + R::absolute(rate) * (exit - entry)
    }

    /// Whether the mesh's faces run along each edge as often one way as the other. An open mesh passes
    /// for closed about once in 2³⁰.
    #[host_inline]
    pub fn is_closed(&self, tree: Tree) -> bool {
        self.note(tree.base + 1) == 0
    }
}

#[cube]
impl<R: Real> Patch<R> {
    /// Widens the cylinder to hold that of a part.
    #[host_inline]
    pub fn cover(&mut self, part: Patch<R>) {
        let (cosine, sine) =
            (R::absolute(part.axis.dot(self.axis)), part.axis.cross(self.axis).length());
        let across = lesser(part.radius + part.depth * sine, R::root(part.span_squared()));
        let (offset, along) = (part.centre - self.centre, part.depth * cosine + part.radius * sine);
        self.radius = greater(self.radius, offset.across(self.axis).length() + across);
        self.depth = greater(self.depth, R::absolute(offset.dot(self.axis)) + along);
    }

    /// The square of the radius of a ball round the cylinder.
    #[host_inline]
    pub fn span_squared(self) -> R {
        self.radius * self.radius + self.depth * self.depth
    }

    /// A lower bound on the squared distance from a point to any triangle of the patch.
    #[host_inline]
    pub fn separation_squared(self, point: V3<R>) -> R {
        let offset = point - self.centre;
        let along = greater(R::absolute(offset.dot(self.axis)) - self.depth, zero::<R>());
        let across = greater(offset.across(self.axis).length() - self.radius, zero::<R>());
        (along * along + across * across) * (one::<R>() - rounding::<R>())
    }
}

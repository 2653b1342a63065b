//! What a node knows of its triangles besides their box: a flat cylinder round them, and their flux.
//!
//! A box round a slanted piece of surface is as thick as it is wide, so a distant query cannot tell
//! its neighbours apart. The cylinder is only as thick as the piece is curved.

use crate::hierarchy::{Forest, ForestExpand, Tree};
use crate::prelude::*;
use crate::primitive::Box3;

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
    #[inline(always)]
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

    /// Writes a node's box and patch.
    pub fn fit_patch(&self, mesh: usize, tree: Tree, node: usize) {
        let mut bounds = self.children_bounds(tree, node);
        let (first, end) = tree.own_slots(node);
        let children = 2 * node + select(node < tree.leaves, 2usize, 0usize);
        let mut sums =
            Sums::<R> { centre: V3::<R>::zero(), flux: V3::<R>::zero(), area: zero::<R>() };
        for child in 2 * node..children {
            let part = self.patch(tree.base + child);
            sums.add(part.centre, part.axis * part.flux, part.area);
        }
        for slot in first..end {
            let triangle = self.triangle(slot);
            if self.label(slot).x >= 0 {
                bounds = bounds.union(triangle.bounds().loosened(triangle.is_finite()));
                let (_, area) = triangle.flux().polar();
                sums.add(
                    triangle.at(V3::<R>::splat(one::<R>() / R::new(3.0f32))),
                    triangle.flux(),
                    area,
                );
            }
        }

        let mut patch = sums.patch(bounds);
        for child in 2 * node..children {
            if !self.bounds(tree.base + child).is_empty() {
                patch.cover(self.patch(tree.base + child));
            }
        }
        for slot in first..end {
            let triangle = self.triangle(slot);
            if self.label(slot).x >= 0 {
                patch.reach(triangle.a, zero::<R>(), zero::<R>());
                patch.reach(triangle.b, zero::<R>(), zero::<R>());
                patch.reach(triangle.c, zero::<R>(), zero::<R>());
            }
        }
        let farthest = (bounds.high - patch.centre).most(patch.centre - bounds.low).length();
        let room = (patch.radius + patch.depth) * rounding::<R>();
        let (radius, depth) = (lesser(patch.radius, farthest), lesser(patch.depth, farthest));
        self.fit(mesh, tree, node, bounds, V2::<R> { x: patch.flux, y: patch.area });
        self.set_node(tree.base + node, 2usize, patch.centre.with(radius + room));
        self.set_node(tree.base + node, 3usize, patch.axis.with(depth + room));
    }
}

#[derive(CubeType)]
struct Sums<R: Real> {
    centre: V3<R>,
    flux: V3<R>,
    area: R,
}

#[cube]
impl<R: Real> Sums<R> {
    #[inline(always)]
    fn add(&mut self, centre: V3<R>, flux: V3<R>, area: R) {
        if area > zero::<R>() {
            self.area += area;
            self.centre = self.centre.lerp(centre, area / self.area);
            self.flux += flux;
        }
    }

    /// A patch that reaches nowhere yet.
    #[inline(always)]
    fn patch(&self, bounds: Box3<R>) -> Patch<R> {
        let (axis, flux) = self.flux.polar();
        let middle = V3::<R>::zero().or(bounds.is_empty(), bounds.centre());
        Patch::<R> {
            centre: self.centre.or(self.area > zero::<R>() && self.centre.is_finite(), middle),
            axis: axis
                .or(flux > zero::<R>() && axis.is_finite(), V3::<R>::on_axis(2usize, one::<R>())),
            flux,
            area: self.area,
            radius: zero::<R>(),
            depth: zero::<R>(),
        }
    }
}

#[cube]
impl<R: Real> Patch<R> {
    /// Grows to a point, and so far beyond it across the axis and along it.
    #[inline(always)]
    fn reach(&mut self, point: V3<R>, across: R, along: R) {
        let offset = point - self.centre;
        self.radius = greater(self.radius, offset.across(self.axis).length() + across);
        self.depth = greater(self.depth, R::absolute(offset.dot(self.axis)) + along);
    }

    #[inline(always)]
    fn cover(&mut self, part: Patch<R>) {
        let (cosine, sine) =
            (R::absolute(part.axis.dot(self.axis)), part.axis.cross(self.axis).length());
        let across = lesser(part.radius + part.depth * sine, R::root(part.span_squared()));
        self.reach(part.centre, across, part.depth * cosine + part.radius * sine);
    }

    /// The square of the radius of a ball round the cylinder.
    #[inline(always)]
    pub fn span_squared(self) -> R {
        self.radius * self.radius + self.depth * self.depth
    }

    /// A squared distance from a point that no triangle of the patch undercuts.
    #[inline(always)]
    pub fn separation_squared(self, point: V3<R>) -> R {
        let offset = point - self.centre;
        let along = greater(R::absolute(offset.dot(self.axis)) - self.depth, zero::<R>());
        let across = greater(offset.across(self.axis).length() - self.radius, zero::<R>());
        (along * along + across * across) * (one::<R>() - rounding::<R>())
    }
}

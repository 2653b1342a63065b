//! What a node knows of its triangles besides their box: a flat cylinder round them, and their
//! flux, which is the sum of their normals weighted by area.
//!
//! A box round a slanted piece of surface is as thick as it is wide, so it prunes poorly for a distant query,
//! to which many such boxes are about equally near. The cylinder is only as thick as the piece is curved.
//! Likewise, many rays cross such a box but stay clear of the slab between the cylinder's two ends.

use crate::hierarchy::{Forest, ForestExpand, Tree};
use crate::math::wrapping_mul_add;
use crate::prelude::*;
use crate::primitive::{Box3, Sight, Triangle};

/// A slab is at least this thick, so that the reciprocal is finite.
const THINNEST: f32 = 1e-30;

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
        // Taking the slack back to the size of the coordinates makes this overflow before `midway` does.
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

    /// Writes a node's box and patch. Its note is the sum of its triangles' [`rim`] hashes, which
    /// is 0 for a closed surface.
    pub fn fit_patch(&self, mesh: usize, tree: Tree, node: usize) {
        let mut bounds = Box3::<R>::empty();
        let mut sums =
            Sums::<R> { centre: V3::<R>::zero(), flux: V3::<R>::zero(), area: zero::<R>() };
        #[allow(unused_assignments, reason = "a kernel cannot declare a variable without a value")]
        let mut patch = sums.patch(bounds);
        let mut rims = 0i32;
        if node < tree.leaves {
            // All loads come first, since their latency is most of a level's time.
            let (left, right) = (tree.base + 2 * node, tree.base + 2 * node + 1);
            let (left_box, right_box) = (self.bounds(left), self.bounds(right));
            let (left_patch, right_patch) = (self.patch(left), self.patch(right));
            rims = wrapping_mul_add(self.note(left), 1i32, self.note(right));
            bounds = left_box.union(right_box);
            sums.add(left_patch.centre, left_patch.axis * left_patch.flux, left_patch.area);
            sums.add(right_patch.centre, right_patch.axis * right_patch.flux, right_patch.area);
            patch = sums.patch(bounds);
            if !left_box.is_empty() {
                patch.cover(left_patch);
            }
            if !right_box.is_empty() {
                patch.cover(right_patch);
            }
        } else {
            let (first, end) = tree.slots(node);
            for slot in first..end {
                let triangle = self.triangle(slot);
                if self.label(slot).x >= 0 {
                    bounds = bounds.union(triangle.bounds().loosened(triangle.is_finite()));
                    rims = wrapping_mul_add(rims, 1i32, rim::<R>(triangle));
                    let (_, area) = triangle.flux().polar();
                    let centre = triangle.at(V3::<R>::splat(one::<R>() / R::new(3.0f32)));
                    sums.add(centre, triangle.flux(), area);
                }
            }
            patch = sums.patch(bounds);
            let mut square = zero::<R>();
            for slot in first..end {
                let seen = self.sorted_triangle(slot).seen_from(patch.centre);
                if self.label(slot).x >= 0 {
                    let (a, b) = (seen.a.across(patch.axis), seen.b.across(patch.axis));
                    let c = seen.c.across(patch.axis);
                    square = greater(greater(square, a.dot(a)), greater(b.dot(b), c.dot(c)));
                    patch.depth = greater(patch.depth, seen.along(patch.axis).absolute().largest());
                }
            }
            patch.radius = R::root(square);
        }
        let farthest = (bounds.high - patch.centre).most(patch.centre - bounds.low).length();
        let room = (patch.radius + patch.depth) * rounding::<R>();
        let (radius, depth) = (lesser(patch.radius, farthest), lesser(patch.depth, farthest));
        self.fit(mesh, tree, node, bounds, V2::<R> { x: patch.flux, y: patch.area }, rims);
        self.set_node(tree.base + node, 2usize, patch.centre.with(radius + room));
        self.set_node(tree.base + node, 3usize, patch.axis.with(depth + room));
        let thickness = depth + room + bounds.reach(patch.centre) * rounding::<R>();
        let normal = patch.axis * (one::<R>() / greater(thickness, R::new(THINNEST)));
        self.set_node(tree.base + node, 4usize, normal.with(normal.dot(patch.centre)));
    }
}

/// A hash of a triangle's edges, in which an edge cancels its reverse.
#[cube]
#[host_inline]
fn rim<R: Real>(triangle: Triangle<R>) -> i32 {
    let (a, b, c) = (hash::<R>(triangle.a), hash::<R>(triangle.b), hash::<R>(triangle.c));
    let (p, q, r) = (mix(a), mix(b), mix(c));
    let forwards = wrapping_mul_add(a, q, wrapping_mul_add(b, r, wrapping_mul_add(c, p, 0i32)));
    let backwards = wrapping_mul_add(b, p, wrapping_mul_add(c, q, wrapping_mul_add(a, r, 0i32)));
    wrapping_mul_add(backwards, -1i32, forwards)
}

#[cube]
#[host_inline]
fn hash<R: Real>(point: V3<R>) -> i32 {
    let mut state = 1i32;
    #[unroll]
    for axis in 0..3usize {
        let leading = R::to_single(point.along(axis));
        // A seam may have 0 on one side and -0 on the other.
        let bits = single_bits(leading);
        state = mix(state ^ select(bits & i32::MAX == 0, 0i32, bits));
        if comptime!(R::DTYPE.size() == 8) {
            state =
                mix(state ^ single_bits(R::to_single(point.along(axis) - R::from_single(leading))));
        }
    }
    state
}

#[cube]
#[host_inline]
fn mix(bits: i32) -> i32 {
    let product = wrapping_mul_add(bits ^ ((bits >> 16) & 0xffff), 0x61c8_8647i32, 1i32);
    product ^ ((product >> 15) & 0x1_ffff)
}

#[derive(CubeType)]
struct Sums<R: Real> {
    centre: V3<R>,
    flux: V3<R>,
    area: R,
}

#[cube]
impl<R: Real> Sums<R> {
    #[host_inline]
    fn add(&mut self, centre: V3<R>, flux: V3<R>, area: R) {
        if area > zero::<R>() {
            self.area += area;
            self.centre = self.centre.lerp(centre, area / self.area);
            self.flux += flux;
        }
    }

    /// A patch with these sums, whose cylinder has no size yet.
    #[host_inline]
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
    #[host_inline]
    fn cover(&mut self, part: Patch<R>) {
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

//! Where a ray in space meets a triangle.
//!
//! The corners are projected along the ray, as in Woop, Benthin and Wald (2013). A corner's image
//! depends on that corner alone, and an edge whose side is in doubt counts for both its triangles,
//! so no ray slips between two that share it.

use super::{Box2, HUGE, Triangle, side};
use crate::prelude::*;

/// A hit nearer than this share of the farthest corner's offset is tested for whether the origin
/// lies on the face.
const NEAR: f32 = 1e-4;

/// A ray, with two axes across it. All three directions have unit length.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Sight<R: Real> {
    pub origin: V3<R>,
    pub direction: V3<R>,
    right: V3<R>,
    up: V3<R>,
}

#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Piercing<R: Real> {
    /// `HUGE` on a miss.
    pub distance: R,
    /// Barycentric coordinates.
    pub weights: V3<R>,
}

/// How far from the ray the point at `weights` lies, in the projected triangle `abc`.
#[cube]
#[host_inline]
fn miss<R: Real>(a: V2<R>, b: V2<R>, c: V2<R>, weights: V3<R>) -> R {
    (a * weights.x + b * weights.y + c * weights.z).lifted().absolute().largest()
}

/// The weights of the point on an image's longest edge that is nearest to the ray.
#[cube]
#[host_inline]
fn along_longest_edge<R: Real>(a: V2<R>, b: V2<R>, c: V2<R>) -> V3<R> {
    let (ab, bc, ac) = ((b - a).dot(b - a), (c - b).dot(c - b), (c - a).dot(c - a));
    let longest = greater(greater(ab, bc), ac);
    let (skips_a, skips_c) = (bc == longest, bc < longest && ab == longest);
    let (start, end) = (b.or(skips_a, a), b.or(skips_c, c));
    let t = within::<R>(start.dot(start - end) / longest, zero::<R>(), one::<R>());
    V3::<R>::on_axis(skips_a as usize, one::<R>() - t) + V3::<R>::on_axis(2 - skips_c as usize, t)
}

#[cube]
impl<R: Real> Sight<R> {
    /// The direction may have any length. A zero one gives a sight that is not [proper](Self::is_proper).
    #[host_inline]
    pub fn new(origin: V3<R>, given: V3<R>) -> Sight<R> {
        let (direction, _) = given.or(given.is_finite(), V3::<R>::zero()).polar();
        // `right` is perpendicular to the direction's smallest axis. An axis-aligned face that the
        // ray runs along then projects to an exact line.
        let size = direction.absolute();
        let later = select(size.y <= size.z, 1usize, 2usize);
        let least = select(size.x <= lesser(size.y, size.z), 0usize, later);
        let right = direction.cross(V3::<R>::on_axis(least, one::<R>())).unit();
        Sight::<R> { origin, direction, right, up: direction.cross(right) }
    }

    #[host_inline]
    pub fn is_proper(self) -> bool {
        self.origin.is_finite() && self.direction.dot(self.direction) > R::new(0.5f32)
    }

    /// The image of a point that is given relative to the origin.
    #[host_inline]
    pub fn image(self, offset: V3<R>) -> V2<R> {
        V2::<R> { x: offset.dot(self.right), y: offset.dot(self.up) }
    }

    /// False only if the ray's line misses the triangle, even with each corner moved by `slack`.
    #[host_inline]
    pub fn may_pierce(self, triangle: Triangle<R>, slack: R) -> bool {
        let centre = self.image(self.origin);
        let (a, b) = (self.image(triangle.a) - centre, self.image(triangle.b) - centre);
        let c = self.image(triangle.c) - centre;
        let size = a.absolute() + b.absolute() + c.absolute();
        let doubt = (size.x + size.y + slack) * (slack + slack);
        let (ab, bc, ca) = (a.cross(b), b.cross(c), c.cross(a));
        !((lesser(lesser(ab, bc), ca) < -doubt) & (greater(greater(ab, bc), ca) > doubt))
    }

    /// A triangle is hit from either side. One that is seen edge on is missed, unless rounding gives
    /// its image some area.
    #[host_inline]
    pub fn pierce(self, triangle: Triangle<R>) -> Piercing<R> {
        let seen = triangle.seen_from(self.origin);
        let (a, b, c) = (self.image(seen.a), self.image(seen.b), self.image(seen.c));
        let extent = Box2::<R> { low: a.least(b).least(c), high: a.most(b).most(c) };
        let mut distance = R::new(HUGE);
        let mut weights = V3::<R>::zero();
        // This box test is cheap. It also rejects rays beyond a sliver's ends, where rounding hides
        // the side of its edges.
        if extent.gaps(Box2::<R>::at(V2::<R>::splat(zero::<R>()))).largest() <= zero::<R>() {
            let areas = V3::<R>::new(side::<R>(b, c), side::<R>(c, a), side::<R>(a, b));
            let (has_left, has_right) =
                (areas.largest() > zero::<R>(), (areas * -one::<R>()).largest() > zero::<R>());
            if differ(has_left, has_right) {
                let total = areas.x + areas.y + areas.z;
                weights =
                    V3::<R>::new(areas.x / total, areas.y / total, areas.z / total).absolute();
                // The areas of a very thin image are mostly rounding error, so their weights may
                // give a point far from the ray.
                let (size, astray) = (seen.size(), miss::<R>(a, b, c, weights));
                if astray > size * rounding::<R>() {
                    let on_edge = along_longest_edge::<R>(a, b, c);
                    weights = on_edge.or(miss::<R>(a, b, c, on_edge) < astray, weights);
                }
                let depth = seen.along(self.direction).dot(weights);
                distance = select(depth >= zero::<R>(), depth, distance);
                // Rounding must not put a face that the origin lies on behind it.
                if R::absolute(depth) <= size * R::new(NEAR) {
                    let flux = seen.flux();
                    let unit = R::new(4.0f32) * R::spacing_at_one();
                    let doubt = flux.absolute().dot(seen.a.absolute()) * unit;
                    let is_on = R::absolute(flux.dot(seen.a)) <= doubt;
                    distance = select(is_on, zero::<R>(), distance);
                }
            }
        }
        Piercing::<R> { distance, weights }
    }

    /// Takes gradients by a hit's distance and weights back to the ray's origin. The gradient by the direction
    /// is `distance` times the result, and the corners share its negative by their weights.
    #[host_inline]
    pub fn pierce_adjoint(self, triangle: Triangle<R>, by_distance: R, by_weights: V3<R>) -> V3<R> {
        let (normal, _) = triangle.flux().polar();
        let slide = triangle.slopes().at(by_weights);
        let by_depth = by_distance + slide.dot(self.direction);
        slide - normal * (by_depth * reciprocal_or_zero::<R>(normal.dot(self.direction)))
    }
}

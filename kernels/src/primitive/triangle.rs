//! The geometry of one triangle. One with no area is a segment or a point.

use super::Box3;
use crate::prelude::*;

/// Three corners, or the gradients by them.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Triangle<R: Real> {
    pub a: V3<R>,
    pub b: V3<R>,
    pub c: V3<R>,
}

/// The point of a triangle that is nearest to a query.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Closest<R: Real> {
    /// Barycentric coordinates.
    pub weights: V3<R>,
    /// From the query to the point.
    pub offset: V3<R>,
}

/// A triangle as two perpendicular sides (Gram and Schmidt). Unlike cross products of its edges,
/// they stay accurate in a sliver, and need no fourth power of a length.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Upright<R: Real> {
    base: V3<R>,
    height: V3<R>,
    /// Where the height meets the base, as a share of the base.
    lean: R,
    /// The reciprocals of the squared base and height. `per_height` is 0 if there is no area.
    per_base: R,
    per_height: R,
}

#[cube]
#[host_inline]
fn per_square<R: Real>(side: V3<R>, least: R) -> R {
    let square = side.dot(side);
    select(square > greater(least, R::new(f32::MIN_POSITIVE)), one::<R>() / square, zero::<R>())
}

/// The share of the way from `start` to `end`, and the point there, that is nearest to the origin.
#[cube]
#[host_inline]
fn nearest_on_edge<R: Real>(start: V3<R>, end: V3<R>, chord: V3<R>) -> (R, V3<R>) {
    let (along, square) = (-start.dot(chord), chord.dot(chord));
    let inner = select(along < square, along / square, one::<R>());
    let t = select(along > zero::<R>(), inner, zero::<R>());
    (t, end.or(t == one::<R>(), start + chord * t))
}

#[cube]
impl<R: Real> Triangle<R> {
    #[host_inline]
    pub fn is_finite(self) -> bool {
        self.a.is_finite() && self.b.is_finite() && self.c.is_finite()
    }

    #[host_inline]
    pub fn bounds(self) -> Box3<R> {
        Box3::<R>::between(self.a, self.b).union(Box3::<R>::at(self.c))
    }

    #[host_inline]
    pub fn at(self, weights: V3<R>) -> V3<R> {
        self.a * weights.x + self.b * weights.y + self.c * weights.z
    }

    /// The same for weights that add up to 1. It keeps a coordinate that all corners share.
    #[host_inline]
    pub fn point_at(self, weights: V3<R>) -> V3<R> {
        let heaviest = weights.largest();
        let corner = self.a.or(weights.x == heaviest, self.b.or(weights.y == heaviest, self.c));
        corner + self.seen_from(corner).at(weights)
    }

    /// The same triangle, with `origin` as the origin.
    #[host_inline]
    pub fn seen_from(self, origin: V3<R>) -> Triangle<R> {
        Triangle::<R> { a: self.a - origin, b: self.b - origin, c: self.c - origin }
    }

    /// The normal whose length is the area. It is zero if rounding alone could have made it.
    #[host_inline]
    pub fn flux(self) -> V3<R> {
        let (first, second) = (self.b - self.a, self.c - self.a);
        let (flux, size) = (first.cross(second), first.absolute());
        let other = second.absolute();
        let doubt = V3::<R>::new(size.y * other.z, size.z * other.x, size.x * other.y);
        let is_noise = (flux.absolute() - doubt * R::spacing_at_one()).largest() <= zero::<R>();
        V3::<R>::zero().or(is_noise, flux * R::new(0.5f32))
    }

    /// Takes a gradient by [`Triangle::flux`] back to the corners.
    #[host_inline]
    pub fn flux_adjoint(self, gradient: V3<R>) -> Triangle<R> {
        let half = gradient * R::new(0.5f32);
        Triangle::<R> {
            a: (self.b - self.c).cross(half),
            b: (self.c - self.a).cross(half),
            c: (self.a - self.b).cross(half),
        }
    }

    /// Adds to these gradients by the corners each corner's share of a `gradient` by the point at `weights`.
    #[host_inline]
    pub fn sharing(self, gradient: V3<R>, weights: V3<R>) -> Triangle<R> {
        Triangle::<R> {
            a: self.a + gradient * weights.x,
            b: self.b + gradient * weights.y,
            c: self.c + gradient * weights.z,
        }
    }

    #[host_inline]
    pub fn zero() -> Triangle<R> {
        Triangle::<R> { a: V3::<R>::zero(), b: V3::<R>::zero(), c: V3::<R>::zero() }
    }

    #[host_inline]
    fn upright(self) -> Upright<R> {
        let (base, slope) = (self.b - self.a, self.c - self.a);
        let per_base = per_square::<R>(base, zero::<R>());
        let lean = slope.dot(base) * per_base;
        let height = slope - base * lean;
        let noise = slope * (R::new(0.25f32) * rounding::<R>());
        let per_height = per_square::<R>(height, noise.dot(noise));
        let per_height = select(per_base > zero::<R>(), per_height, zero::<R>());
        Upright::<R> { base, height, lean, per_base, per_height }
    }

    #[host_inline]
    pub fn closest(self, query: V3<R>) -> Closest<R> {
        let (frame, seen) = (self.upright(), self.seen_from(query));
        let along = -seen.a.dot(frame.base) * frame.per_base;
        let rest = seen.a + frame.base * along;
        let third = -rest.dot(frame.height) * frame.per_height;
        let second = along - third * frame.lean;
        let mut weights = V3::<R>::new(one::<R>() - second - third, second, third);
        let mut offset = rest + frame.height * third;
        let is_over = lesser(lesser(weights.x, weights.y), weights.z) > zero::<R>();
        if !is_over {
            let (s, on_ab) = nearest_on_edge::<R>(seen.a, seen.b, frame.base);
            let (t, on_bc) = nearest_on_edge::<R>(seen.b, seen.c, self.c - self.b);
            let (u, on_ac) = nearest_on_edge::<R>(seen.a, seen.c, self.c - self.a);
            let is_ab = on_ab.dot(on_ab) <= on_bc.dot(on_bc);
            let nearer = on_ab.or(is_ab, on_bc);
            let is_ac = on_ac.dot(on_ac) < nearer.dot(nearer);
            let others = V3::<R>::new(one::<R>() - s, s, zero::<R>())
                .or(is_ab, V3::<R>::new(zero::<R>(), one::<R>() - t, t));
            weights = V3::<R>::new(one::<R>() - u, zero::<R>(), u).or(is_ac, others);
            offset = on_ac.or(is_ac, nearer);
        }
        Closest::<R> { weights, offset }
    }

    /// Whether the whole triangle is surely farther from the origin than the root of `square`. It only tests
    /// against one plane that faces the origin, which is far cheaper than [`Triangle::closest`].
    #[host_inline]
    pub fn is_beyond(self, square: R) -> bool {
        let (towards, size) = (self.a + self.b + self.c, self.size());
        let depths = self.along(towards);
        let doubt = size * size * (R::new(8.0f32) * rounding::<R>());
        let least = greater(lesser(lesser(depths.x, depths.y), depths.z) - doubt, zero::<R>());
        least * least > square * towards.dot(towards) + R::new(1e-30f32)
    }

    /// The largest magnitude of a coordinate.
    #[host_inline]
    pub fn size(self) -> R {
        self.a.absolute().most(self.b.absolute()).most(self.c.absolute()).largest()
    }

    /// [`Triangle::closest`] for the triangle that a walk found. Over the face the offset is along the
    /// normal, however close the query is, and an offset that rounding alone could have made is zero.
    #[host_inline]
    pub fn settled(self, query: V3<R>) -> Closest<R> {
        let (closest, frame, seen) = (self.closest(query), self.upright(), self.seen_from(query));
        let (weights, unit) = (closest.weights, R::new(2.0f32) * R::spacing_at_one());
        let sizes =
            Triangle::<R> { a: seen.a.absolute(), b: seen.b.absolute(), c: seen.c.absolute() };
        let mut offset = closest.offset;
        let mut is_on = (offset.absolute() - sizes.at(weights) * unit).largest() <= zero::<R>();
        if lesser(lesser(weights.x, weights.y), weights.z) > zero::<R>() {
            let normal = frame.base.unit().cross(frame.height.unit()).unit();
            offset = normal * normal.dot(seen.a);
            is_on = R::absolute(normal.dot(seen.a)) <= normal.absolute().dot(sizes.a) * unit;
        }
        Closest::<R> { weights, offset: V3::<R>::zero().or(is_on, offset) }
    }

    /// For each barycentric coordinate, its gradient by a point that moves within the face.
    #[host_inline]
    pub fn slopes(self) -> Triangle<R> {
        let frame = self.upright();
        let c = frame.height * frame.per_height;
        let b = frame.base * frame.per_base - c * frame.lean;
        Triangle::<R> { a: (b + c) * -one::<R>(), b, c }
    }

    /// The same within the face, edge or corner that `weights` lie in.
    #[host_inline]
    fn slopes_at(self, weights: V3<R>) -> Triangle<R> {
        let has_a = (weights.x > zero::<R>()) as usize;
        let (has_b, has_c) = (weights.y > zero::<R>(), weights.z > zero::<R>());
        let corners = has_a + has_b as usize + has_c as usize;
        let mut slopes = Triangle::<R>::zero();
        if corners == 3 {
            slopes = self.slopes();
        } else if corners == 2 {
            let (start, end) = (1 - has_a, 1 + has_c as usize);
            let signs = V3::<R>::on_axis(end, one::<R>()) - V3::<R>::on_axis(start, one::<R>());
            let chord = self.at(signs);
            slopes =
                Triangle::<R>::zero().sharing(chord * per_square::<R>(chord, zero::<R>()), signs);
        }
        slopes
    }

    /// Takes gradients by the closest point, its weights and its distance back to the corners and
    /// the query.
    #[host_inline]
    pub fn closest_adjoint(
        self,
        closest: Closest<R>,
        by_distance: R,
        by_point: V3<R>,
        by_weights: V3<R>,
    ) -> (Triangle<R>, V3<R>) {
        let slopes = self.slopes_at(closest.weights);
        let by_moving = self.seen_from(self.a).along(by_point);
        // The distance is a minimum over the weights, so their change adds nothing to its gradient.
        let slide = slopes.at(by_weights + by_moving);
        let by_query = slide - closest.offset.unit() * by_distance;
        let tilt = Triangle::<R>::zero().sharing(closest.offset * -one::<R>(), slopes.along(slide));
        (tilt.sharing(by_point - by_query, closest.weights), by_query)
    }

    /// Each corner's product with a vector.
    #[host_inline]
    pub fn along(self, vector: V3<R>) -> V3<R> {
        V3::<R>::new(self.a.dot(vector), self.b.dot(vector), self.c.dot(vector))
    }

    /// The solid angle under which the back is seen from a point (Van Oosterom and Strackee, 1983).
    #[host_inline]
    pub fn solid_angle(self, point: V3<R>) -> R {
        let seen = self.seen_from(point);
        let (a, b, c) = (seen.a.unit(), seen.b.unit(), seen.c.unit());
        let run = one::<R>() + a.dot(b) + b.dot(c) + c.dot(a);
        R::new(2.0f32) * direction_angle::<R>(run, a.dot((b - a).cross(c - a)))
    }
}

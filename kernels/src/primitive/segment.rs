//! The geometry of one segment.

use super::Box2;
use crate::prelude::*;

/// The point of a segment that is nearest to a query.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Foot<R: Real> {
    /// From 0 at the segment's start to 1 at its end.
    pub t: R,
    /// From the query to the foot.
    pub offset: V2<R>,
}

/// The point at `t`, relative to the query. Working there keeps the digits of nearby things at
/// map-scale coordinates.
#[cube]
#[host_inline]
fn foot_at<R: Real>(a: V2<R>, b: V2<R>, query: V2<R>, t: R) -> Foot<R> {
    let (start, end) = (a - query, b - query);
    // Rounding must not carry the foot out of the box that the walk prunes by.
    Foot::<R> { t, offset: Box2::<R>::between(start, end).clamp(start.lerp(end, t)) }
}

/// How far a query lies along a segment, as a numerator and a denominator.
#[cube]
#[host_inline]
fn projection<R: Real>(a: V2<R>, b: V2<R>, query: V2<R>) -> (R, R) {
    ((query - a).dot(b - a), (b - a).dot(b - a))
}

#[cube]
#[host_inline]
pub fn foot<R: Real>(a: V2<R>, b: V2<R>, query: V2<R>) -> Foot<R> {
    let (along, squared) = projection::<R>(a, b, query);
    let t = select(
        along > zero::<R>(),
        select(along < squared, along / squared, one::<R>()),
        zero::<R>(),
    );
    foot_at::<R>(a, b, query, t)
}

/// The centre of the nearest of the discs that sweep from `a` to `b`, growing by `growth`.
#[cube]
#[host_inline]
pub fn swept_foot<R: Real>(a: V2<R>, b: V2<R>, growth: R, query: V2<R>) -> Foot<R> {
    let chord = b - a;
    let squared = chord.dot(chord);
    // The squared length of the swept outline's straight side. If it has none, one end disc
    // contains all the others.
    let side = squared - growth * growth;
    let mut t = select(growth > zero::<R>(), one::<R>(), zero::<R>());
    if side > zero::<R>() {
        // Dividing first avoids a product of three lengths, which overflows long before a square.
        let lean = R::absolute(chord.cross(query - a)) / R::root(side) * growth;
        t = within::<R>(((query - a).dot(chord) + lean) / squared, zero::<R>(), one::<R>());
    }
    foot_at::<R>(a, b, query, t)
}

/// Whether a query lies on a segment, as far as rounding can tell.
#[cube]
#[host_inline]
pub fn lies_on<R: Real>(a: V2<R>, b: V2<R>, query: V2<R>) -> bool {
    let (start, end) = (a - query, b - query);
    side::<R>(start, end) == zero::<R>() && Box2::<R>::between(a, b).clamp(query).equals(query)
}

#[cube]
impl<R: Real> Foot<R> {
    /// Zeroes the offset if the query [`lies_on`] the segment, where the rounding of `t` leaves a
    /// small one. A walk skips this test, and applies it only to the segment that it found.
    #[host_inline]
    pub fn settled(self, is_on: bool) -> Foot<R> {
        Foot::<R> { t: self.t, offset: V2::<R>::splat(zero::<R>()).or(is_on, self.offset) }
    }

    #[host_inline]
    pub fn is_interior(self) -> bool {
        self.t > zero::<R>() && self.t < one::<R>()
    }

    /// The unit vector from the foot to the query, or zero on the segment. Beside the segment it
    /// is the normal, which stays accurate however close the query is.
    #[host_inline]
    pub fn away(self, chord: V2<R>) -> V2<R> {
        let normal = chord.left();
        (normal * -sign::<R>(normal.dot(self.offset)))
            .or(self.is_interior(), self.offset * -one::<R>())
            .unit()
    }

    /// Takes gradients back to the segment and the query. `by_foot` and `by_t` are those by the foot and by its
    /// `t`. That by a distance comes as `push`, already turned into a gradient by the query.
    #[host_inline]
    pub fn adjoint(self, chord: V2<R>, push: V2<R>, by_foot: V2<R>, by_t: R) -> FootPull<R> {
        // The distance is a minimum over `t`, so a change of `t` adds nothing to its gradient. A query whose
        // perpendicular meets an end exactly counts as interior, so its foot still slides.
        let abreast = self.offset.dot(chord) == zero::<R>() && chord.dot(chord) > zero::<R>();
        let slide = select(
            self.is_interior() || abreast,
            (by_t + by_foot.dot(chord)) / chord.dot(chord),
            zero::<R>(),
        );
        let (held, rest) = (by_foot - push, one::<R>() - self.t);
        FootPull::<R> {
            start: held * rest + (self.offset - chord * rest) * slide,
            end: held * self.t - (self.offset + chord * self.t) * slide,
            query: push + chord * slide,
        }
    }
}

/// The gradients by a segment's ends and by a query.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct FootPull<R: Real> {
    pub start: V2<R>,
    pub end: V2<R>,
    pub query: V2<R>,
}

#[cube]
impl<R: Real> FootPull<R> {
    #[host_inline]
    pub fn add_to(self, vertices: &Sum<R>, row: usize, first: usize, second: usize) {
        add_point::<R>(vertices, row, first, self.start.lifted(), 2usize);
        add_point::<R>(vertices, row, second, self.end.lifted(), 2usize);
    }
}

/// The cross product, or 0 if rounding could change its sign. So it never says left where another
/// compiler's fused arithmetic would say right.
#[cube]
#[host_inline]
pub fn side<R: Real>(direction: V2<R>, offset: V2<R>) -> R {
    let (left, right) = (direction.x * offset.y, direction.y * offset.x);
    // Each product has three roundings, if both vectors are differences (Shewchuk, 1997).
    let doubt = R::absolute(left + right) * (R::new(1.625f32) * R::spacing_at_one());
    select(R::absolute(left - right) < doubt, zero::<R>(), left - right)
}

#[cube]
#[host_inline]
fn straddles<R: Real>(a: V2<R>, b: V2<R>, c: V2<R>, d: V2<R>) -> bool {
    let (first, second) = (side::<R>(b - a, c - a), side::<R>(b - a, d - a));
    lesser(first, second) <= zero::<R>() && greater(first, second) >= zero::<R>()
}

/// Whether segments `ab` and `cd` cross, touch or overlap.
#[cube]
#[host_inline]
pub fn segments_meet<R: Real>(a: V2<R>, b: V2<R>, c: V2<R>, d: V2<R>) -> bool {
    let gaps = Box2::<R>::between(a, b).gaps(Box2::<R>::between(c, d));
    let mut meet = false;
    if gaps.largest() <= zero::<R>() {
        meet = straddles::<R>(a, b, c, d) && straddles::<R>(c, d, a, b);
    }
    meet
}

/// Where two segments that do not meet come nearest. One of the two points is always an end, called the tip.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Approach<R: Real> {
    /// Which of the four ends the tip is.
    pub which: usize,
    pub tip: V2<R>,
    /// The other segment.
    pub start: V2<R>,
    pub end: V2<R>,
    pub squared: R,
}

#[cube]
#[host_inline]
pub fn approach<R: Real>(a: V2<R>, b: V2<R>, c: V2<R>, d: V2<R>) -> Approach<R> {
    let mut which = 0usize;
    let mut squared = zero::<R>();
    #[unroll]
    for end in 0..4usize {
        let candidate = tipped::<R>(a, b, c, d, end, zero::<R>());
        let (along, whole) = projection::<R>(candidate.start, candidate.end, candidate.tip);
        // Most feet are an end of their segment, and need no division.
        let mut offset = candidate.end.or(along > zero::<R>(), candidate.start) - candidate.tip;
        if along > zero::<R>() && along < whole {
            offset = foot::<R>(candidate.start, candidate.end, candidate.tip).offset;
        }
        let nearer = end == 0 || offset.dot(offset) < squared;
        which = select(nearer, end, which);
        squared = select(nearer, offset.dot(offset), squared);
    }
    tipped::<R>(a, b, c, d, which, squared)
}

#[cube]
#[host_inline]
fn tipped<R: Real>(
    a: V2<R>,
    b: V2<R>,
    c: V2<R>,
    d: V2<R>,
    which: usize,
    squared: R,
) -> Approach<R> {
    let (first, even) = (which < 2, which & 1 == 0);
    Approach::<R> {
        which,
        tip: a.or(even, b).or(first, c.or(even, d)),
        start: c.or(first, a),
        end: d.or(first, b),
        squared,
    }
}

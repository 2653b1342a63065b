//! The geometry of one segment.

use super::tree::Bounds;
use crate::prelude::*;

/// The point of a segment that is nearest to a query.
#[derive(CubeType, Clone, Copy)]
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
#[inline(always)]
fn foot_at<R: Real>(a: V2<R>, b: V2<R>, query: V2<R>, t: R) -> Foot<R> {
    let (start, end) = (a - query, b - query);
    // Rounding must not carry the foot out of the box that the walk prunes by.
    Foot::<R> { t, offset: Bounds::<R>::between(start, end).clamp(start.lerp(end, t)) }
}

#[cube]
#[inline(always)]
pub fn foot<R: Real>(a: V2<R>, b: V2<R>, query: V2<R>) -> Foot<R> {
    let chord = b - a;
    let (along, squared) = ((query - a).dot(chord), chord.dot(chord));
    let t = select(
        along > zero::<R>(),
        select(along < squared, along / squared, one::<R>()),
        zero::<R>(),
    );
    foot_at::<R>(a, b, query, t)
}

/// The centre of the nearest of the discs that sweep from `a` to `b`, growing by `growth`.
#[cube]
#[inline(always)]
pub fn swept_foot<R: Real>(a: V2<R>, b: V2<R>, growth: R, query: V2<R>) -> Foot<R> {
    let chord = b - a;
    let squared = chord.dot(chord);
    // The squared length of the outline's straight side. Without one, an end disc holds the rest.
    let side = squared - growth * growth;
    let mut t = select(growth > zero::<R>(), one::<R>(), zero::<R>());
    if side > zero::<R>() {
        let lean = R::absolute(chord.cross(query - a)) * growth / R::root(side);
        t = within::<R>(((query - a).dot(chord) + lean) / squared, zero::<R>(), one::<R>());
    }
    foot_at::<R>(a, b, query, t)
}

#[cube]
impl<R: Real> Foot<R> {
    #[inline(always)]
    pub fn is_interior(self) -> bool {
        self.t > zero::<R>() && self.t < one::<R>()
    }

    /// The unit vector from the foot to the query, or zero on the segment. Beside the segment it
    /// is the normal, which stays accurate however close the query is.
    #[inline(always)]
    pub fn away(self, chord: V2<R>) -> V2<R> {
        let normal = chord.left();
        (normal * -sign::<R>(normal.dot(self.offset)))
            .or(self.is_interior(), self.offset * -one::<R>())
            .unit()
    }

    /// Takes a gradient by `t` back to the segment's start and end. The query gets minus their sum.
    #[inline(always)]
    pub fn slide_adjoint(self, chord: V2<R>, by_t: R) -> (V2<R>, V2<R>) {
        let scale = select(self.is_interior(), by_t / chord.dot(chord), zero::<R>());
        (
            (self.offset - chord * (one::<R>() - self.t)) * scale,
            (self.offset + chord * self.t) * -scale,
        )
    }
}

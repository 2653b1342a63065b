//! The area that two convex outlines share.
//!
//! An outline is a signed sum of the strips under its edges, so the overlap is a sum over pairs of
//! edges. Each term is continuous in the corners: no decision is made that equal or touching edges
//! could turn the wrong way.

use super::collider::{Collider, Colliders, CollidersExpand, Kind, Pull};
use super::pairs::{Pair, Pairs, PairsExpand};
use crate::prelude::*;

/// An edge below this share of its polygon's size may be rounding alone, and point anywhere.
const SHORTEST: f32 = 1e-4;

#[cube]
#[host_inline]
fn height_at<R: Real>(a: V2<R>, b: V2<R>, x: R) -> R {
    lerp::<R>(a.y, b.y, (x - a.x) / (b.x - a.x))
}

#[cube]
impl<R: Real> Colliders<R> {
    /// A planar core's area, which is negative if the corners run clockwise.
    #[host_inline]
    pub fn signed_area(&self, collider: Collider<R>) -> R {
        let mut area = R::new(4.0f32) * collider.core.half.x * collider.core.half.y;
        if comptime!(self.kind == Kind::Polygon) {
            area = zero::<R>();
            for edge in 1..collider.corners {
                let (first, (a, b)) = (self.corner(collider, 0usize), self.edge(collider, edge));
                area += (a - first).cross(b - first) * R::new(0.5f32);
            }
        }
        area
    }

    /// Adds the gradients by the overlap, `by.x`, and by this outline's own area, `by.y`. The overlap
    /// grows by as much as the parts of edges that lie within the other outline move outwards.
    #[host_inline]
    pub fn area_adjoint(
        &self,
        sums: &Sum<R>,
        own: Collider<R>,
        others: &Colliders<R>,
        other: Collider<R>,
        by: V2<R>,
        slack: R,
    ) {
        let (winding, other_winding) =
            (sign::<R>(self.signed_area(own)), sign::<R>(others.signed_area(other)));
        let half = R::new(0.5f32);
        let is_given = comptime!(others.kind == Kind::Polygon).runtime();
        let shortest = select(is_given, other.core.half.largest() * R::new(SHORTEST), zero::<R>());
        let mut pull = Pull::<R>::none();
        for edge in 0..own.corners {
            let (a, b) = self.edge(own, edge);
            let mut enters = zero::<R>();
            let mut leaves = one::<R>();
            let mut weight = by.x;
            for wall in 0..other.corners {
                let (c, d) = others.edge(other, wall);
                let is_wall = (d - c).length() > shortest;
                let inward = (d - c).left().unit() * select(is_wall, other_winding, zero::<R>());
                let (start, end) = ((a - c).dot(inward), (b - c).dot(inward));
                if greater(R::absolute(start), R::absolute(end)) <= slack {
                    // Edges that coincide each take half of the gradient, so that for equal
                    // outlines it cancels.
                    weight = select(is_wall, by.x * half, weight);
                } else if lesser(start, end) < zero::<R>() {
                    let crossing = start * reciprocal_or_zero::<R>(start - end);
                    enters = select(
                        start < zero::<R>(),
                        greater(enters, select(end > zero::<R>(), crossing, one::<R>())),
                        enters,
                    );
                    leaves = select(end < zero::<R>(), lesser(leaves, crossing), leaves);
                }
            }
            let (inner, middle) =
                (greater(leaves - enters, zero::<R>()) * weight, (enters + leaves) * half);
            let (outward, at_end) = ((a - b).left() * winding, inner * middle);
            let (by_start, by_end) =
                (outward * (inner - at_end + by.y * half), outward * (at_end + by.y * half));
            self.press_edge(sums, &mut pull, own, edge, by_start, by_end);
        }
        self.add_to(sums, own, &pull);
    }
}

#[cube]
impl<R: Real> Pairs<R> {
    /// The area that a pair shares. It is zero if rounding alone could have made it.
    #[host_inline]
    pub fn shared_area(&self, pair: Pair<R>) -> R {
        let mut total = zero::<R>();
        let mut doubt = zero::<R>();
        for own in 0..pair.left.corners {
            let (a, b) = self.left.edge(pair.left, own);
            for other in 0..pair.right.corners {
                let (c, d) = self.right.edge(pair.right, other);
                let from = greater(lesser(a.x, b.x), lesser(c.x, d.x));
                let to = lesser(greater(a.x, b.x), greater(c.x, d.x));
                if from < to {
                    let start = height_at::<R>(a, b, from) - height_at::<R>(c, d, from);
                    let end = height_at::<R>(a, b, to) - height_at::<R>(c, d, to);
                    let (low, high) =
                        (lesser(start, end), greater(greater(start, end), zero::<R>()));
                    // The area between the edges, where the left one is above.
                    let heights =
                        select(low >= zero::<R>(), low + high, high * (high / (high - low)));
                    let between = heights * R::new(0.5f32) * (to - from);
                    total += select(differ(a.x < b.x, c.x < d.x), between, -between);
                    doubt += between;
                }
            }
        }
        select(
            R::absolute(total) > doubt * R::spacing_at_one() * R::new(2.0f32),
            R::absolute(total),
            zero::<R>(),
        )
    }
}

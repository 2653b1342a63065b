//! Where a ray in the plane meets a segment.

use super::{HUGE, side};
use crate::prelude::*;

#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Ray<R: Real> {
    pub origin: V2<R>,
    /// Of unit length.
    pub direction: V2<R>,
}

#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Strike<R: Real> {
    /// `HUGE` on a miss.
    pub distance: R,
    /// From 0 at the segment's start to 1 at its end.
    pub t: R,
    /// Whether the ray runs along the segment.
    pub glancing: bool,
}

#[cube]
impl<R: Real> Ray<R> {
    /// Which side of the ray a vertex is on depends on that vertex alone, so the two segments that
    /// share it agree, and no ray slips between them.
    #[host_inline]
    pub fn strike(self, a: V2<R>, b: V2<R>) -> Strike<R> {
        let (start, end) = (a - self.origin, b - self.origin);
        let (before, after) = (side::<R>(self.direction, start), side::<R>(self.direction, end));
        let glancing = before == after;
        let mut distance = R::new(HUGE);
        let mut t = zero::<R>();
        if lesser(before, after) <= zero::<R>() && greater(before, after) >= zero::<R>() {
            let (near, far) = (start.dot(self.direction), end.dot(self.direction));
            t = select(
                glancing,
                select(far < near, one::<R>(), zero::<R>()),
                before / (before - after),
            );
            let along = lerp::<R>(near, far, t);
            // Rounding must not put a wall that the origin lies on behind it.
            let astride = lesser(near, far) <= zero::<R>() && greater(near, far) >= zero::<R>();
            if astride && (glancing || side::<R>(start, end) == zero::<R>()) {
                distance = zero::<R>();
            } else if along >= zero::<R>() {
                distance = along;
            }
        }
        Strike::<R> { distance, t, glancing }
    }

    /// 1 if the segment's left side faces the ray, else -1.
    #[host_inline]
    pub fn facing(self, chord: V2<R>) -> R {
        select(chord.left().dot(self.direction) > zero::<R>(), -one::<R>(), one::<R>())
    }

    /// The unit normal that faces the ray. Along a segment, the ray meets its end head on.
    #[host_inline]
    pub fn normal(self, chord: V2<R>, strike: Strike<R>) -> V2<R> {
        (self.direction * -one::<R>()).or(strike.glancing, chord.left().unit() * self.facing(chord))
    }
}

//! Rotated boxes. One with sides of no length is a rectangle, a segment or a point.

use super::{Box3, Box3Expand};
use crate::prelude::*;

#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Cuboid<R: Real> {
    pub centre: V3<R>,
    /// Its axes, which are orthonormal.
    pub x: V3<R>,
    pub y: V3<R>,
    pub z: V3<R>,
    /// Half its size along each.
    pub half: V3<R>,
}

/// -1 for an even number, and 1 for an odd one.
#[cube]
#[host_inline]
pub fn side_of<R: Real>(number: usize) -> R {
    select(number & 1 == 1, one::<R>(), -one::<R>())
}

#[cube]
impl<R: Real> Cuboid<R> {
    #[host_inline]
    pub fn turned(turn: Turn<R>, half: V3<R>) -> Cuboid<R> {
        Cuboid::<R> {
            centre: V3::<R>::zero(),
            x: turn.apply(V3::<R>::on_axis(0usize, one::<R>())),
            y: turn.apply(V3::<R>::on_axis(1usize, one::<R>())),
            z: turn.apply(V3::<R>::on_axis(2usize, one::<R>())),
            half,
        }
    }

    /// The segment from the origin to `end`, along its x axis.
    #[host_inline]
    pub fn segment(end: V3<R>) -> Cuboid<R> {
        let (direction, length) = end.polar();
        let x = direction.or(length > zero::<R>(), V3::<R>::on_axis(0usize, one::<R>()));
        let other = select(R::absolute(x.z) < R::new(0.5f32), 2usize, 0usize);
        let y = V3::<R>::on_axis(other, one::<R>()).cross(x).unit();
        let half = V3::<R>::on_axis(0usize, length * R::new(0.5f32));
        Cuboid::<R> { centre: end * R::new(0.5f32), x, y, z: x.cross(y), half }
    }

    #[host_inline]
    pub fn moved(self, shift: V3<R>) -> Cuboid<R> {
        Cuboid::<R> {
            centre: self.centre + shift,
            x: self.x,
            y: self.y,
            z: self.z,
            half: self.half,
        }
    }

    #[host_inline]
    pub fn axis(self, number: usize) -> V3<R> {
        self.x.or(number == 0, self.y.or(number == 1, self.z))
    }

    /// The vector from the centre to the middle of a face. Axis numbers wrap, so that 3 is x again.
    #[host_inline]
    pub fn arm(self, number: usize) -> V3<R> {
        self.axis(number % 3) * self.half.along(number % 3)
    }

    /// A vector along the box's axes.
    #[host_inline]
    pub fn local(self, vector: V3<R>) -> V3<R> {
        V3::<R>::new(self.x.dot(vector), self.y.dot(vector), self.z.dot(vector))
    }

    /// The inverse of [`Cuboid::local`].
    #[host_inline]
    pub fn world(self, local: V3<R>) -> V3<R> {
        self.x * local.x + self.y * local.y + self.z * local.z
    }

    /// The point at an offset from the centre along the box's axes.
    #[host_inline]
    pub fn point(self, local: V3<R>) -> V3<R> {
        self.centre + self.world(local)
    }

    /// The same box in the frame of another, which is then centred and along the axes.
    #[host_inline]
    pub fn seen_from(self, frame: Cuboid<R>) -> Cuboid<R> {
        Cuboid::<R> {
            centre: frame.local(self.centre - frame.centre),
            x: frame.local(self.x),
            y: frame.local(self.y),
            z: frame.local(self.z),
            half: self.half,
        }
    }

    /// The box in its own frame.
    #[host_inline]
    pub fn own_bounds(self) -> Box3<R> {
        Box3::<R> { low: self.half * -one::<R>(), high: self.half }
    }

    /// How far the box reaches from its centre along a unit vector.
    #[host_inline]
    pub fn reach(self, direction: V3<R>) -> R {
        self.local(direction).absolute().dot(self.half)
    }

    /// How far another box lies beyond the face that it is farthest from. It is negative if no face parts them.
    #[host_inline]
    pub fn clearance(self, other: Cuboid<R>) -> R {
        let reaches = V3::<R>::new(other.reach(self.x), other.reach(self.y), other.reach(self.z));
        (self.local(other.centre - self.centre).absolute() - reaches - self.half).largest()
    }

    /// The start and the chord of one of the 12 edges. The first is along x.
    #[host_inline]
    pub fn edge(self, number: usize) -> (V3<R>, V3<R>) {
        let (axis, arm) = (number / 4, self.arm(number / 4));
        let aside = self.arm(axis + 1) * side_of::<R>(number)
            + self.arm(axis + 2) * side_of::<R>(number / 2);
        (self.centre + aside - arm, arm + arm)
    }

    #[host_inline]
    pub fn volume(self) -> R {
        R::new(8.0f32) * self.half.x * self.half.y * self.half.z
    }
}

#[cube]
impl<R: Real> Box3<R> {
    /// The point of a segment that is nearest to the box, or the middle of those that are.
    ///
    /// The slope of the squared distance rises along the segment, and is linear between the places
    /// where that crosses the box's six planes.
    #[host_inline]
    pub fn nearest_on_segment(self, start: V3<R>, chord: V3<R>) -> V3<R> {
        let (none_before, none_after) = (-one::<R>(), R::new(2.0f32));
        // In each, `x` is a share of the way along the segment, and `y` is the slope there.
        let mut falling = V2::<R> { x: none_before, y: zero::<R>() };
        let mut rising = V2::<R> { x: none_after, y: zero::<R>() };
        // The first and the last share at which the slope is zero.
        let mut level = V2::<R> { x: none_after, y: none_before };
        for candidate in 0..8usize {
            let (axis, plane) = (candidate / 2, self.high.or(candidate & 1 == 1, self.low));
            let crossing = (plane - start).along(axis) * reciprocal_or_zero::<R>(chord.along(axis));
            let share = select(
                axis == 3,
                R::from_index(candidate & 1),
                within::<R>(crossing, zero::<R>(), one::<R>()),
            );
            let point = start + chord * share;
            let here = V2::<R> { x: share, y: (point - self.clamp(point)).dot(chord) };
            falling = here.or(here.y < zero::<R>() && share > falling.x, falling);
            rising = here.or(here.y > zero::<R>() && share < rising.x, rising);
            let wider = V2::<R> { x: lesser(level.x, share), y: greater(level.y, share) };
            level = wider.or(here.y == zero::<R>(), level);
        }
        let between = lerp::<R>(
            falling.x,
            rising.x,
            falling.y * reciprocal_or_zero::<R>(falling.y - rising.y),
        );
        let share = select(level.x <= level.y, (level.x + level.y) * R::new(0.5f32), between);
        start + chord * within::<R>(share, zero::<R>(), one::<R>())
    }
}

//! The signed distance between two convex cores.
//!
//! Cores that overlap are separated soonest along a face's normal, or along the cross product of
//! two edges (Gottschalk, 1996). Moved apart by that much, they just touch. The search for the
//! nearest points of separate cores, called witnesses, then also finds where they touch. Both steps
//! try every candidate, so neither has an iteration that could fail to converge.

use super::collider::{Collider, Colliders, CollidersExpand};
use super::pairs::{Pair, Pairs, PairsExpand};
use crate::prelude::*;
use crate::primitive::{Box3, Cuboid, HUGE, foot};

/// A gap below this share of a pair's size is too short to give an accurate normal, so the
/// separating axis may serve.
const SHORT: f32 = 1e-3;

#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Gap<R: Real> {
    pub length: R,
    /// From left to right.
    pub normal: V3<R>,
    /// The point of the left core. That of the right is `length` along the normal from it.
    pub witness: V3<R>,
}

/// The direction along which two cores are farthest apart, of those tried.
#[derive(CubeType)]
struct Parting<R: Real> {
    length: R,
    normal: V3<R>,
}

#[cube]
impl<R: Real> Parting<R> {
    /// Tries an axis, unless it is zero, with the gaps to a right core that lies ahead and behind.
    #[host_inline]
    fn consider(&mut self, axis: V3<R>, ahead: R, behind: R, margin: R) {
        if axis.dot(axis) > R::new(0.5f32) && greater(ahead, behind) > self.length + margin {
            self.length = greater(ahead, behind);
            self.normal = axis * select(ahead >= behind, one::<R>(), -one::<R>());
        }
    }
}

/// The nearest pair of points among those tried. Ties are averaged, so flat faces meet in their
/// middle and not at a corner.
#[derive(CubeType)]
struct Witnesses<R: Real> {
    /// Distances below this are raised to it, so that contacts which differ only by rounding tie.
    least: R,
    distance: R,
    left: V3<R>,
    offset: V3<R>,
    ties: R,
}

#[cube]
impl<R: Real> Witnesses<R> {
    #[host_inline]
    fn consider(&mut self, point: V3<R>, to_other: V3<R>, is_left: bool) {
        let distance = greater(to_other.length(), self.least);
        if distance <= self.distance {
            self.ties = select(distance == self.distance, self.ties + one::<R>(), one::<R>());
            self.distance = distance;
            let share = one::<R>() / self.ties;
            self.left = self.left.lerp(point.or(is_left, point + to_other), share);
            self.offset = self.offset.lerp(to_other.or(is_left, to_other * -one::<R>()), share);
        }
    }

    /// Tries the first `edges` edges of one box against another box.
    #[host_inline]
    fn try_edges(&mut self, own: Cuboid<R>, other: Cuboid<R>, edges: usize, is_left: bool) {
        let (seen, bounds) = (own.seen_from(other), other.own_bounds());
        for edge in 0..edges {
            let (start, chord) = seen.edge(edge);
            let apart = Box3::<R>::between(start, start + chord).separation_squared(bounds);
            if R::root(apart) <= self.distance {
                let point = bounds.nearest_on_segment(start, chord);
                let to_other = other.world(bounds.clamp(point) - point);
                self.consider(other.point(point), to_other, is_left);
            }
        }
    }
}

#[cube]
impl<R: Real> Colliders<R> {
    /// The least and the greatest product of a planar core's corners with an axis.
    #[host_inline]
    fn shadow(&self, collider: Collider<R>, axis: V2<R>) -> (R, R) {
        let mut least = R::new(HUGE);
        let mut most = R::new(-HUGE);
        for corner in 0..collider.corners {
            let along = self.corner(collider, corner).dot(axis);
            least = lesser(least, along);
            most = greater(most, along);
        }
        (least, most)
    }
}

#[cube]
impl<R: Real> Pairs<R> {
    /// The chord of an edge, counted through the left core and then the right.
    #[host_inline]
    fn chord(&self, pair: Pair<R>, number: usize) -> V2<R> {
        let is_left = number < pair.left.corners;
        let (a, b) = self.left.edge(pair.left, select(is_left, number, 0usize));
        let (c, d) =
            self.right.edge(pair.right, greater(number, pair.left.corners) - pair.left.corners);
        (b - a).or(is_left, d - c)
    }

    #[host_inline]
    fn part_in_plane(&self, pair: Pair<R>, parting: &mut Parting<R>) {
        for edge in 0..pair.left.corners + pair.right.corners {
            // A point has no edge, and may take any axis.
            let axis = Cuboid::<R>::segment(self.chord(pair, edge).left().lifted()).x;
            let (left_least, left_most) = self.left.shadow(pair.left, axis.plan());
            let (right_least, right_most) = self.right.shadow(pair.right, axis.plan());
            parting.consider(axis, right_least - left_most, left_least - right_most, zero::<R>());
        }
    }

    /// An axis across two edges must beat the faces by more than rounding.
    #[host_inline]
    fn part_in_space(&self, pair: Pair<R>, parting: &mut Parting<R>) {
        let (left, right) = (pair.left.core, pair.right.core);
        let margin = pair.size() * R::spacing_at_one() * R::new(2.0f32);
        for number in 0..15usize {
            let (first, second) = (left.axis(number % 3), right.axis(number / 3 % 3));
            // The cross product of nearly parallel edges is not quite perpendicular to them after
            // rounding, so it is projected.
            let (across, _) = first.cross(second).across(first).polar();
            let axis = first.or(number < 3, right.axis(number % 3).or(number < 6, across));
            let (apart, reach) =
                ((right.centre - left.centre).dot(axis), left.reach(axis) + right.reach(axis));
            parting.consider(
                axis,
                apart - reach,
                -apart - reach,
                select(number < 6, zero::<R>(), margin),
            );
        }
    }

    /// The right core is moved by `shift`, after which the two do not overlap.
    #[host_inline]
    fn meet_in_plane(&self, pair: Pair<R>, shift: V2<R>, witnesses: &mut Witnesses<R>) {
        for own in 0..pair.left.corners {
            let (a, b) = self.left.edge(pair.left, own);
            for other in 0..pair.right.corners {
                let (start, end) = self.right.edge(pair.right, other);
                let (c, d) = (start + shift, end + shift);
                witnesses.consider(a.lifted(), foot::<R>(c, d, a).offset.lifted(), true);
                witnesses.consider(c.lifted(), foot::<R>(a, b, c).offset.lifted(), false);
            }
        }
    }

    /// Of two nearest points, one lies on an edge. The core of a sphere or a capsule is a single edge.
    #[host_inline]
    fn meet_in_space(&self, pair: Pair<R>, shift: V3<R>, witnesses: &mut Witnesses<R>) {
        let (left, right) = (pair.left.core, pair.right.core.moved(shift));
        if comptime!(self.left.kind.is_round()) {
            witnesses.try_edges(left, right, 1usize, true);
        } else if comptime!(self.right.kind.is_round()) {
            witnesses.try_edges(right, left, 1usize, false);
        } else {
            witnesses.try_edges(left, right, 12usize, true);
            witnesses.try_edges(right, left, 12usize, false);
        }
    }

    /// The gap between a pair's cores. The pair must be proper and have points.
    #[inline]
    pub fn gap(&self, pair: Pair<R>) -> Gap<R> {
        let (nothing, least) = (V3::<R>::zero(), pair.size() * rounding::<R>());
        let mut parting = Parting::<R> { length: R::new(-HUGE), normal: nothing };
        let mut witnesses = Witnesses::<R> {
            least,
            distance: R::new(HUGE),
            left: nothing,
            offset: nothing,
            ties: zero::<R>(),
        };
        if comptime!(self.left.dimensions == 2) {
            self.part_in_plane(pair, &mut parting);
            let shift = parting.normal * greater(-parting.length, zero::<R>());
            self.meet_in_plane(pair, shift.plan(), &mut witnesses);
        } else {
            self.part_in_space(pair, &mut parting);
            let shift = parting.normal * greater(-parting.length, zero::<R>());
            self.meet_in_space(pair, shift, &mut witnesses);
        }
        let (direction, distance) = witnesses.offset.polar();
        let is_short =
            distance <= pair.size() * R::new(SHORT) && distance - parting.length <= least + least;
        let is_flush = parting.length < -least || is_short;
        Gap::<R> {
            length: select(
                witnesses.ties > zero::<R>(),
                select(is_flush, parting.length, distance),
                R::infinite(),
            ),
            normal: parting.normal.or(is_flush, direction),
            witness: witnesses.left,
        }
    }
}

//! Colliders as kernels see them: a convex core, and a radius round it.
//!
//! The core of all but a polygon is a box, whose sides may have no length. A pair is taken relative to
//! a point of its left collider, so that it keeps its digits far from the origin.

use crate::prelude::*;
use crate::primitive::{Box3, Cuboid, side_of};

/// What the lanes of a collider hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// A centre, full sizes, and a heading or an xyzw quaternion.
    Box,
    /// A centre and a radius.
    Sphere,
    /// Two ends and a radius.
    Capsule,
    /// A further axis of planar vertices.
    Polygon,
}

constant_fields!(Kind);

impl Kind {
    /// Whether the core is a segment or a point.
    pub fn is_round(self) -> bool {
        matches!(self, Self::Sphere | Self::Capsule)
    }
}

arguments! {
    pub struct Colliders<R: Real> {
        values: In<R>,
        counts: In<i32>,
        /// The number of a row's last collider. Higher numbers clamp to it, so a lone collider
        /// serves all pairs.
        last: usize,
        /// The vertices that a polygon has room for; else 1.
        room: usize,
        #[cube(comptime)]
        pub kind: Kind,
        #[cube(comptime)]
        pub dimensions: usize,
    }
}

impl<R: Real> Colliders<R> {
    pub fn new(values: &Buffer, counts: &Buffer, kind: Kind, dimensions: usize) -> Self {
        Self {
            values: values.in_rows().input(),
            counts: counts.input(),
            last: values.dim(1).saturating_sub(1),
            room: if kind == Kind::Polygon { values.dim(2) } else { 1 },
            kind,
            dimensions,
        }
    }
}

#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Collider<R: Real> {
    row: usize,
    item: usize,
    /// The place in the world that the core is relative to.
    pub anchor: V3<R>,
    /// For a polygon, the box round it.
    pub core: Cuboid<R>,
    pub radius: R,
    /// The number of corners that the core has in 2-D.
    pub corners: usize,
    pub is_proper: bool,
}

#[cube]
impl<R: Real> Collider<R> {
    #[host_inline]
    pub fn anchored(self, anchor: V3<R>) -> Collider<R> {
        Collider::<R> {
            row: self.row,
            item: self.item,
            anchor,
            core: self.core.moved(self.anchor - anchor),
            radius: self.radius,
            corners: self.corners,
            is_proper: self.is_proper,
        }
    }

    /// The corner after one.
    #[host_inline]
    pub fn next(self, corner: usize) -> usize {
        select(corner + 1 == self.corners, 0usize, corner + 1)
    }
}

/// The gradient by a collider. Those by a polygon's vertices go straight to their sum.
#[derive(CubeType)]
pub struct Pull<R: Real> {
    /// About the core's centre.
    pub wrench: Wrench<R>,
    pub half: V3<R>,
    pub radius: R,
}

#[cube]
impl<R: Real> Pull<R> {
    #[host_inline]
    pub fn none() -> Pull<R> {
        let wrench = Wrench::<R> { force: V3::<R>::zero(), torque: V3::<R>::zero() };
        Pull::<R> { wrench, half: V3::<R>::zero(), radius: zero::<R>() }
    }

    /// Adds a gradient by a point that moves and grows with a box. Where the box has no thickness, the
    /// point is on its `outward` side.
    #[host_inline]
    pub fn press(&mut self, core: Cuboid<R>, point: V3<R>, force: V3<R>, outward: V3<R>) {
        let (lever, facing) = (point - core.centre, core.local(outward));
        self.wrench.force += force;
        self.wrench.torque += lever.cross(force);
        #[unroll]
        for axis in 0..3usize {
            let (half, place) = (core.half.along(axis), lever.dot(core.axis(axis)));
            let share = within::<R>(place * reciprocal_or_zero::<R>(half), -one::<R>(), one::<R>());
            let share = select(half > zero::<R>(), share, sign::<R>(facing.along(axis)));
            self.half += V3::<R>::on_axis(axis, force.dot(core.axis(axis)) * share);
        }
    }
}

#[cube]
impl<R: Real> Colliders<R> {
    #[host_inline]
    fn pose(&self, row: usize, item: usize) -> Pose<R> {
        Pose::<R>::read(
            &self.values,
            row,
            item,
            comptime!(2 * self.dimensions).runtime(),
            self.dimensions,
        )
    }

    #[host_inline]
    pub fn read(&self, row: usize, number: usize) -> Collider<R> {
        let (values, dimensions) = (&self.values, comptime!(self.dimensions));
        let (own, lane) = (lesser(number, self.last), dimensions.runtime());
        let item = own * self.room;
        let mut anchor = vector_at::<R>(values, row, item, 0usize, dimensions);
        let mut core = Cuboid::<R>::segment(V3::<R>::zero());
        let mut radius = zero::<R>();
        let mut corners = 1usize;
        let mut is_finite_throughout = true;
        if comptime!(self.kind == Kind::Box) {
            let sizes = vector_at::<R>(values, row, item, lane, dimensions);
            core = Cuboid::<R>::turned(self.pose(row, item).turn, sizes * R::new(0.5f32));
            corners = 4;
        } else if comptime!(self.kind == Kind::Sphere) {
            radius = values.lane(row, item, lane);
        } else if comptime!(self.kind == Kind::Capsule) {
            core =
                Cuboid::<R>::segment(vector_at::<R>(values, row, item, lane, dimensions) - anchor);
            radius = values.lane(row, item, 2 * lane);
            corners = 2;
        } else {
            let count = lesser(greater(self.counts.at(row, own), 0i32) as usize, self.room);
            corners = select(self.counts.is_present(), count, self.room);
            anchor = anchor.or(corners > 0, V3::<R>::zero());
            let mut bounds = Box3::<R>::at(V3::<R>::zero());
            for corner in 0..corners {
                let offset = vector_at::<R>(values, row, item + corner, 0usize, 2usize) - anchor;
                is_finite_throughout = is_finite_throughout && offset.is_finite();
                bounds = bounds.union(Box3::<R>::at(offset));
            }
            core.centre = bounds.centre();
            core.half = (bounds.high - bounds.low) * R::new(0.5f32);
        }
        let is_proper = is_finite_throughout
            && (anchor + core.centre + core.x + core.half + V3::<R>::splat(radius)).is_finite()
            && greater((core.half * -one::<R>()).largest(), -radius) <= zero::<R>();
        Collider::<R> { row, item, anchor, core, radius, corners, is_proper }
    }

    /// A corner of a planar core. Those of a box run anticlockwise.
    #[host_inline]
    pub fn corner(&self, collider: Collider<R>, number: usize) -> V2<R> {
        if comptime!(self.kind == Kind::Polygon) {
            let vertex =
                vector_at::<R>(&self.values, collider.row, collider.item + number, 0usize, 2usize);
            (vertex - collider.anchor).plan()
        } else {
            let sides = V3::<R>::new(
                side_of::<R>(number + number / 2),
                side_of::<R>(number / 2),
                zero::<R>(),
            );
            collider.core.point(collider.core.half.times(sides)).plan()
        }
    }

    /// The ends of the edge that starts at a corner.
    #[host_inline]
    pub fn edge(&self, collider: Collider<R>, number: usize) -> (V2<R>, V2<R>) {
        (self.corner(collider, number), self.corner(collider, collider.next(number)))
    }

    /// Adds gradients by the two ends of a planar edge.
    #[host_inline]
    pub fn press_edge(
        &self,
        sums: &Sum<R>,
        pull: &mut Pull<R>,
        collider: Collider<R>,
        edge: usize,
        by_start: V2<R>,
        by_end: V2<R>,
    ) {
        #[unroll]
        for end in 0..2usize {
            let corner = select(end == 0, edge, collider.next(edge));
            let force = by_start.or(end == 0, by_end).lifted();
            if comptime!(self.kind == Kind::Polygon) {
                add_vector::<R>(sums, collider.row, collider.item + corner, 0usize, force, 2usize);
            } else {
                pull.press(
                    collider.core,
                    self.corner(collider, corner).lifted(),
                    force,
                    V3::<R>::zero(),
                );
            }
        }
    }

    /// The adjoint of [`Colliders::read`].
    #[host_inline]
    pub fn add_to(&self, sums: &Sum<R>, collider: Collider<R>, pull: &Pull<R>) {
        let (row, item, dimensions) = (collider.row, collider.item, comptime!(self.dimensions));
        let (lane, half, force) = (dimensions.runtime(), R::new(0.5f32), pull.wrench.force);
        if comptime!(self.kind == Kind::Box) {
            self.pose(row, item).add_to(sums, row, item, 2 * lane, pull.wrench, dimensions);
            add_vector::<R>(sums, row, item, lane, pull.half * half, dimensions);
        } else if comptime!(self.kind == Kind::Sphere) {
            add_vector::<R>(sums, row, item, 0usize, force, dimensions);
            sums.add(row, item, lane, pull.radius);
        } else if comptime!(self.kind == Kind::Capsule) {
            let (axis, per_half) = (collider.core.x, reciprocal_or_zero::<R>(collider.core.half.x));
            let apart = axis * pull.half.x + pull.wrench.torque.cross(axis) * per_half;
            add_vector::<R>(sums, row, item, 0usize, (force - apart) * half, dimensions);
            add_vector::<R>(sums, row, item, lane, (force + apart) * half, dimensions);
            sums.add(row, item, 2 * lane, pull.radius);
        }
    }
}

//! Rigid motions, and the gradients by them. A planar pose is one that turns about z.

use cubecl::prelude::*;

use super::{Real, V3, direction_of, greater, is_finite, one, reciprocal_or_zero, unwound, zero};
use crate::runtime::{Sum, View};

/// A quaternion, or a gradient by one.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Turn<R: Real> {
    pub vector: V3<R>,
    pub w: R,
}

#[cube]
impl<R: Real> Turn<R> {
    /// The rotation by `angle` about a unit vector.
    #[inline(always)]
    pub fn about(axis: V3<R>, angle: R) -> Turn<R> {
        let half = direction_of::<R>(unwound::<R>(angle * R::new(0.5f32)));
        Turn::<R> { vector: axis * half.y, w: half.x }
    }

    #[inline(always)]
    pub fn scaled(self, factor: R) -> Turn<R> {
        Turn::<R> { vector: self.vector * factor, w: self.w * factor }
    }

    #[inline(always)]
    pub fn inverse(self) -> Turn<R> {
        Turn::<R> { vector: self.vector * -one::<R>(), w: self.w }
    }

    /// Hamilton's product, which turns by `first` and then by `self`.
    #[inline(always)]
    pub fn after(self, first: Turn<R>) -> Turn<R> {
        Turn::<R> {
            vector: first.vector * self.w + self.vector * first.w + self.vector.cross(first.vector),
            w: self.w * first.w - self.vector.dot(first.vector),
        }
    }

    /// Turns a vector, if `self` has unit length.
    #[inline(always)]
    pub fn apply(self, vector: V3<R>) -> V3<R> {
        let twice = self.vector.cross(vector) * R::new(2.0f32);
        vector + twice * self.w + self.vector.cross(twice)
    }

    #[inline(always)]
    pub fn undo(self, vector: V3<R>) -> V3<R> {
        self.inverse().apply(vector)
    }
}

/// A gradient by a pose: by its position, and by a small turn about that position in the world.
#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Wrench<R: Real> {
    pub force: V3<R>,
    pub torque: V3<R>,
}

#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Pose<R: Real> {
    pub position: V3<R>,
    /// Of unit length, or NaN if the given one had none.
    pub turn: Turn<R>,
    /// The length of the given quaternion.
    pub norm: R,
}

#[cube]
impl<R: Real> Pose<R> {
    #[inline(always)]
    pub fn new(position: V3<R>, given: Turn<R>) -> Pose<R> {
        let size = greater(given.vector.absolute().largest(), R::absolute(given.w));
        let scaled = given.scaled(reciprocal_or_zero::<R>(size));
        let length = R::root(scaled.vector.dot(scaled.vector) + scaled.w * scaled.w);
        let factor = select(length > R::new(0.5f32), one::<R>() / length, R::not_a_number());
        Pose::<R> { position, turn: scaled.scaled(factor), norm: length * size }
    }

    #[inline(always)]
    pub fn at(position: V3<R>) -> Pose<R> {
        let turn = Turn::<R> { vector: V3::<R>::zero(), w: one::<R>() };
        Pose::<R> { position, turn, norm: one::<R>() }
    }

    /// An item that begins with a position, and has a heading or an xyzw quaternion from `lane` on.
    #[inline(always)]
    pub fn read(
        view: &View<R>,
        row: usize,
        item: usize,
        lane: usize,
        #[comptime] dimensions: usize,
    ) -> Pose<R> {
        let position = vector_at::<R>(view, row, item, 0usize, dimensions);
        if comptime!(dimensions == 2) {
            let up = V3::<R>::on_axis(2usize, one::<R>());
            let turn = Turn::<R>::about(up, unwound::<R>(view.lane(row, item, lane)));
            Pose::<R> { position, turn, norm: one::<R>() }
        } else {
            let vector = vector_at::<R>(view, row, item, lane, 3usize);
            Pose::<R>::new(position, Turn::<R> { vector, w: view.lane(row, item, lane + 3) })
        }
    }

    #[inline(always)]
    pub fn is_finite(self) -> bool {
        self.position.is_finite() && self.turn.vector.is_finite() && is_finite::<R>(self.turn.w)
    }

    /// The adjoint of [`Pose::read`].
    #[inline(always)]
    pub fn add_to(
        self,
        sum: &Sum<R>,
        row: usize,
        item: usize,
        lane: usize,
        by: Wrench<R>,
        #[comptime] dimensions: usize,
    ) {
        add_vector::<R>(sum, row, item, 0usize, by.force, dimensions);
        if comptime!(dimensions == 2) {
            sum.add(row, item, lane, by.torque.z);
        } else {
            let spin =
                Turn::<R> { vector: by.torque * (R::new(2.0f32) / self.norm), w: zero::<R>() };
            let by_turn = spin.after(self.turn);
            add_vector::<R>(sum, row, item, lane, by_turn.vector, 3usize);
            sum.add(row, item, lane + 3, by_turn.w);
        }
    }
}

/// The `dimensions` lanes of an item from `lane` on.
#[cube]
#[inline(always)]
pub fn vector_at<R: Real>(
    view: &View<R>,
    row: usize,
    item: usize,
    lane: usize,
    #[comptime] dimensions: usize,
) -> V3<R> {
    let z = if comptime!(dimensions == 3) { view.lane(row, item, lane + 2) } else { zero::<R>() };
    V3::<R>::new(view.lane(row, item, lane), view.lane(row, item, lane + 1), z)
}

/// The adjoint of [`vector_at`].
#[cube]
#[inline(always)]
pub fn add_vector<R: Real>(
    sum: &Sum<R>,
    row: usize,
    item: usize,
    lane: usize,
    term: V3<R>,
    #[comptime] dimensions: usize,
) {
    #[unroll]
    for axis in 0..dimensions {
        sum.add(row, item, lane + axis, term.along(axis));
    }
}

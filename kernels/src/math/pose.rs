//! Rigid motions, and the gradients by them. A planar pose is one that turns about z.

use cubecl::prelude::*;

use super::{Real, V3, direction_of, greater, is_finite, one, reciprocal_or_zero, unwound};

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
    #[host_inline]
    pub fn about(axis: V3<R>, angle: R) -> Turn<R> {
        let half = direction_of::<R>(unwound::<R>(angle * R::new(0.5f32)));
        Turn::<R> { vector: axis * half.y, w: half.x }
    }

    #[host_inline]
    pub fn scaled(self, factor: R) -> Turn<R> {
        Turn::<R> { vector: self.vector * factor, w: self.w * factor }
    }

    #[host_inline]
    pub fn inverse(self) -> Turn<R> {
        Turn::<R> { vector: self.vector * -one::<R>(), w: self.w }
    }

    /// Hamilton's product, which turns by `first` and then by `self`.
    #[host_inline]
    pub fn after(self, first: Turn<R>) -> Turn<R> {
        Turn::<R> {
            vector: first.vector * self.w + self.vector * first.w + self.vector.cross(first.vector),
            w: self.w * first.w - self.vector.dot(first.vector),
        }
    }

    /// Turns a vector, if `self` has unit length.
    #[host_inline]
    pub fn apply(self, vector: V3<R>) -> V3<R> {
        let twice = self.vector.cross(vector) * R::new(2.0f32);
        vector + twice * self.w + self.vector.cross(twice)
    }

    #[host_inline]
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
    /// It has unit length, or is NaN if the given quaternion had no length.
    pub turn: Turn<R>,
    /// The length of the given quaternion.
    pub norm: R,
}

#[cube]
impl<R: Real> Pose<R> {
    #[host_inline]
    pub fn new(position: V3<R>, given: Turn<R>) -> Pose<R> {
        let size = greater(given.vector.absolute().largest(), R::absolute(given.w));
        let scaled = given.scaled(reciprocal_or_zero::<R>(size));
        let length = R::root(scaled.vector.dot(scaled.vector) + scaled.w * scaled.w);
        let factor = select(length > R::new(0.5f32), one::<R>() / length, R::not_a_number());
        Pose::<R> { position, turn: scaled.scaled(factor), norm: length * size }
    }

    #[host_inline]
    pub fn at(position: V3<R>) -> Pose<R> {
        let turn = Turn::<R> { vector: V3::<R>::zero(), w: one::<R>() };
        Pose::<R> { position, turn, norm: one::<R>() }
    }

    #[host_inline]
    pub fn is_finite(self) -> bool {
        self.position.is_finite() && self.turn.vector.is_finite() && is_finite::<R>(self.turn.w)
    }
}

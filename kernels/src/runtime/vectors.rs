//! Reading vectors and poses from views, and adding their gradients to sums.

use cubecl::prelude::*;

use super::{Sum, View};
use crate::math::*;

#[cube]
#[host_inline]
pub fn point<R: Real>(view: &View<R>, row: usize, item: usize) -> V3<R> {
    V3::<R>::of(view.quad(row, item))
}

#[cube]
#[host_inline]
pub fn set_point<R: Real>(view: &View<R>, row: usize, item: usize, point: V3<R>) {
    view.set_quad(row, item, point.with(zero::<R>()));
}

/// Adds the first `dimensions` axes of `term`.
#[cube]
#[host_inline]
pub fn add_point<R: Real>(sum: &Sum<R>, row: usize, item: usize, term: V3<R>, dimensions: usize) {
    sum.add(row, item, 0usize, term.x);
    sum.add(row, item, 1usize, term.y);
    if dimensions == 3 {
        sum.add(row, item, 2usize, term.z);
    }
}

/// The `dimensions` lanes of an item from `lane` on.
#[cube]
#[host_inline]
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
#[host_inline]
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

#[cube]
impl<R: Real> Pose<R> {
    /// Reads a pose from an item whose first lanes are a position, with a heading or an xyzw
    /// quaternion from `lane` on.
    #[host_inline]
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

    /// The adjoint of [`Pose::read`].
    #[host_inline]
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

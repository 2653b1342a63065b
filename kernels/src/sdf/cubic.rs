//! A grid as a cubic spline, through the sampling core of `ndimage`.

use super::cell::{Cell, Placement, PlacementExpand};
use crate::grid::{PerAxis, Place, Stencil};
use crate::prelude::*;

/// A vector by the grid's axes, which run from z or y to x.
#[cube]
#[host_inline]
fn by_axis<R: Real>(vector: V3<R>, #[comptime] rank: usize) -> PerAxis<R> {
    let mut axes = PerAxis::<R>::new();
    axes[0usize] = vector.z;
    axes[rank - 2] = vector.y;
    axes[rank - 1] = vector.x;
    axes
}

#[cube]
impl<R: Real> Placement<R> {
    #[host_inline]
    fn stencil(&self, cell: Cell<R>) -> Stencil<R> {
        let basis = &self.spline[0usize];
        let node = by_axis::<R>(cell.node, basis.rank);
        let mut stencil = Stencil::<R>::new();
        #[unroll]
        for axis in 0..basis.rank {
            basis.place::<R>(&mut stencil, axis, Place::<R>::new(0i32, node[axis]));
        }
        stencil
    }

    /// A channel's value `f`, and the gradient of `weight * f + direction . grad f`, in nodes.
    #[host_inline]
    pub fn gather(
        &self,
        values: &In<R>,
        cell: Cell<R>,
        channel: usize,
        weight: R,
        direction: V3<R>,
    ) -> (R, V3<R>) {
        let basis = &self.spline[0usize];
        let rank = comptime!(basis.rank);
        let base = values.offset(cell.grid * self.channels + channel, 0usize, 0usize);
        let (stencil, direction) = (self.stencil(cell), by_axis::<R>(direction, rank));
        let (value, slope) =
            basis.gather::<R>(&stencil, values, base, zero::<R>(), weight, &direction);
        let z = select(rank.runtime() == 3, slope[0usize], zero::<R>());
        (value, V3::<R> { x: slope[rank - 1], y: slope[rank - 2], z })
    }

    /// Adds the gradient of `weight * f + direction . grad f` by a channel's coefficients.
    #[host_inline]
    pub fn scatter(
        &self,
        sums: &Sum<R>,
        cell: Cell<R>,
        channel: usize,
        weight: R,
        direction: V3<R>,
    ) {
        let basis = &self.spline[0usize];
        let (stencil, direction) = (self.stencil(cell), by_axis::<R>(direction, basis.rank));
        let channel_row = cell.grid * self.channels + channel;
        basis.scatter::<R, Sum<R>>(
            &stencil,
            sums,
            channel_row,
            0usize,
            weight,
            &direction,
            comptime!(basis.derivatives == 1),
        );
    }
}

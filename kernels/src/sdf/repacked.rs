//! Reading a cell's corners from [bricks](super::bricks) or [faces](super::faces).
//!
//! Scattered queries are limited by their requests to the GPU's cache. A request serves one load of a plane, as far
//! as that lies in one line of 128 bytes. So two neighbouring units first load the left and the right side of
//! one's cell, and then of the other's. That takes a query from 2.25 requests to 1.7 in bricks, and from 1.5 to 1.1 in faces.

use super::bricks::{self, pair_at};
use super::cell::{Cell, Placement, PlacementExpand};
use super::faces;
use crate::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Pack {
    #[default]
    Plain,
    Bricks,
    Faces,
}

/// How a kernel reads its grids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Packing {
    pub pack: Pack,
    /// Whether neighbouring units load for each other. All units of a plane must then read together, from one grid.
    pub in_twos: bool,
}
constant_fields!(Packing);

impl Packing {
    /// Repacks the grids `values` as suits the device.
    pub fn of<R: Real>(exec: &Exec, values: &Buffer) -> (Self, In<R>) {
        let (pack, packed) = match exec.gpu.as_ref().is_some_and(|gpu| gpu.limits.tunes_for_wgsl) {
            true => (Pack::Faces, faces::pack::<R>(exec, values)),
            false => (Pack::Bricks, bricks::pack::<R>(exec, values)),
        };
        (Self { pack, in_twos: false }, packed.input().whole_items())
    }

    #[host_inline]
    pub fn is_plain(self) -> bool {
        self.pack == Pack::Plain
    }

    /// Whether the device can read the grids `values` in twos. Units exchange only 32 bits at a time.
    pub fn suits_twos<R: Real>(self, gpu: &Gpu, values: &Buffer) -> bool {
        let is_narrow = R::DTYPE == Dtype::F32 && u32::try_from(2 * values.len()).is_ok();
        !self.is_plain() && gpu.limits.plane.is_some() && is_narrow
    }
}

#[cube]
impl<R: Real> Placement<R> {
    /// The corners of a cell's lower and upper layer: along x in front, then along x behind.
    pub fn repacked_corners(
        &self,
        values: &In<R>,
        row: usize,
        cell: Cell<R>,
    ) -> (Quad<R>, Quad<R>) {
        let (lower, upper) = self.places(cell);
        let (left, right) = if comptime!(self.packing.in_twos) {
            let (is_odd, side) = (UNIT_POS_PLANE % 2 == 1, (UNIT_POS_PLANE % 2) as usize);
            let (even_lower, odd_lower) = shared_in_twos(lower, is_odd);
            let (even_upper, odd_upper) = shared_in_twos(upper, is_odd);
            let for_even = self.side(values, row, even_lower, even_upper, side);
            let for_odd = self.side(values, row, odd_lower, odd_upper, side);
            let given = either::<R>(is_odd, for_even, for_odd);
            let taken = Quad::<R>::new(
                plane_shuffle_xor(given.x, 1u32),
                plane_shuffle_xor(given.y, 1u32),
                plane_shuffle_xor(given.z, 1u32),
                plane_shuffle_xor(given.w, 1u32),
            );
            (either::<R>(is_odd, taken, for_even), either::<R>(is_odd, for_odd, taken))
        } else {
            (
                self.side(values, row, lower, upper, 0usize),
                self.side(values, row, lower, upper, 1usize),
            )
        };
        (
            Quad::<R>::new(left.x, right.x, left.y, right.y),
            Quad::<R>::new(left.z, right.z, left.w, right.w),
        )
    }

    /// The items that hold the left side of a cell's lower and upper layer. One face holds both.
    fn places(&self, cell: Cell<R>) -> (usize, usize) {
        if comptime!(self.packing.pack == Pack::Faces) {
            let node = (cell.z * self.ny + cell.y) * self.nx + cell.x;
            (node, node)
        } else {
            (
                pair_at(cell.x, cell.y, cell.z, self.nx, self.ny),
                pair_at(cell.x, cell.y, cell.z + 1, self.nx, self.ny),
            )
        }
    }

    /// The four corners on a cell's left, or on its right if `side` is 1.
    fn side(&self, values: &In<R>, row: usize, lower: usize, upper: usize, side: usize) -> Quad<R> {
        if comptime!(self.packing.pack == Pack::Faces) {
            values.quad(row, lower + side)
        } else {
            let (lower, upper) =
                (values.quad(row, lower + 2 * side), values.quad(row, upper + 2 * side));
            Quad::<R>::new(lower.x, lower.y, upper.x, upper.y)
        }
    }
}

/// The `index` of the even and of the odd one of two neighbouring units.
#[cube]
fn shared_in_twos(index: usize, is_odd: bool) -> (usize, usize) {
    let other = plane_shuffle_xor(index as u32, 1u32) as usize;
    (select(is_odd, other, index), select(is_odd, index, other))
}

#[cube]
fn either<R: Real>(takes_first: bool, first: Quad<R>, second: Quad<R>) -> Quad<R> {
    Quad::<R>::new(
        select(takes_first, first.x, second.x),
        select(takes_first, first.y, second.y),
        select(takes_first, first.z, second.z),
        select(takes_first, first.w, second.w),
    )
}

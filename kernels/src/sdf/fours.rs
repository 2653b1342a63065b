//! Reading a cell's corners from [bricks](super::bricks), where four neighbouring units may load for each other.
//!
//! One request to the cache serves a plane's load as far as that lies in one brick. So in each of four turns, the four
//! units load the four pairs of one unit's cell, and then they exchange what they hold. All units of a plane must
//! read together, from one grid.

use super::bricks::{self, Packing, corner_pair, pair_at};
use super::cell::{Cell, Placement, PlacementExpand};
use crate::prelude::*;

/// Whether the device can read the bricks of `values` in fours. Units exchange only 32 bits at a time.
pub fn suit<R: Real>(gpu: &Gpu, values: &Buffer) -> bool {
    let is_narrow = R::DTYPE == Dtype::F32 && u32::try_from(bricks::shape(values)[1]).is_ok();
    gpu.limits.plane.is_some() && is_narrow
}

#[cube]
impl<R: Real> Placement<R> {
    /// The corners of a cell's lower and upper layer: along x in front, then along x behind.
    pub fn corners_in_bricks(
        &self,
        bricks: &In<R>,
        row: usize,
        cell: Cell<R>,
    ) -> (Quad<R>, Quad<R>) {
        let first = pair_at(cell.x, cell.y, cell.z, self.nx, self.ny);
        let a = bricks.quad(row, self.pair_in_turn(first, 0usize));
        let b = bricks.quad(row, self.pair_in_turn(first, 1usize));
        let c = bricks.quad(row, self.pair_in_turn(first, 2usize));
        let d = bricks.quad(row, self.pair_in_turn(first, 3usize));
        let (lower, upper) =
            (Quad::<R>::new(a.x, b.x, c.x, d.x), Quad::<R>::new(a.y, b.y, c.y, d.y));
        if comptime!(self.packing == Packing::BricksInFours) {
            (transposed::<R>(lower), transposed::<R>(upper))
        } else {
            (lower, upper)
        }
    }

    /// The pair that a unit loads in a turn, where its own cell starts at the pair `first`.
    fn pair_in_turn(&self, first: usize, turn: usize) -> usize {
        if comptime!(self.packing == Packing::BricksInFours) {
            let corner = UNIT_POS_PLANE % 4;
            let served = plane_shuffle(first as u32, UNIT_POS_PLANE - corner + turn as u32);
            corner_pair(served as usize, corner as usize, self.nx)
        } else {
            corner_pair(first, turn, self.nx)
        }
    }
}

/// Transposes the matrix whose rows are the quads of four neighbouring units.
#[cube]
fn transposed<R: Real>(quad: Quad<R>) -> Quad<R> {
    let (x, y) = transposed_in_twos::<R>(quad.x, quad.y, 1u32);
    let (z, w) = transposed_in_twos::<R>(quad.z, quad.w, 1u32);
    let (x, z) = transposed_in_twos::<R>(x, z, 2u32);
    let (y, w) = transposed_in_twos::<R>(y, w, 2u32);
    Quad::<R>::new(x, y, z, w)
}

/// Transposes the matrix whose rows are the values of two units, whose places in the plane differ in one `bit`.
#[cube]
fn transposed_in_twos<R: Real>(left: R, right: R, bit: u32) -> (R, R) {
    let is_second = UNIT_POS_PLANE & bit != 0;
    let taken = plane_shuffle_xor(select(is_second, left, right), bit);
    (select(is_second, taken, left), select(is_second, right, taken))
}

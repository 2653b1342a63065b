//! The shared memory in which a cube adds up the terms of a [tile](super::tiles).

use crate::grid::Terms;
use crate::prelude::*;

/// Cells that stand in for cells of a global sum. They hold integers, whose shared atomics every GPU has.
///
/// A sum in fixed point promises each element the digits of its own terms, so an exact window holds
/// [proxies](Sum::proxies), each on its own scale. Otherwise all cells share one scale, which is quicker.
#[derive(CubeType)]
pub struct Window<R: Real> {
    proxies: Sum<R>,
    /// On a shared scale, word `i` holds the whole part of cell `i`, and word `i + cells` its
    /// fraction, to `fine_bits` bits.
    words: Shared<[Atomic<i32>]>,
    #[cube(comptime)]
    shape: WindowShape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WindowShape {
    pub cells: usize,
    pub fine_bits: usize,
    pub is_exact: bool,
}
constant_fields!(WindowShape);

#[cube]
impl<R: Real> Window<R> {
    pub fn onto(sum: &Sum<R>, #[comptime] shape: WindowShape) -> Window<R> {
        let words = comptime!(if shape.is_exact { 1 } else { 2 * shape.cells });
        Window::<R> {
            proxies: sum.proxies(comptime!(shape.cells)),
            words: Shared::<[Atomic<i32>]>::new_slice(words),
            shape,
        }
    }

    /// Readies a cell to take the terms of the sum's cell at `offset`.
    pub fn open(&self, cell: usize, sum: &Sum<R>, offset: usize) {
        if comptime!(self.shape.is_exact) {
            self.proxies.open(cell, sum, offset);
        } else {
            self.words[checked(&self.words, cell)].store(0i32);
            self.words[checked(&self.words, cell + self.shape.cells)].store(0i32);
        }
    }

    /// Adds a cell's total to the sum. `quantum` is the value of 1 on the shared scale.
    pub fn close(&self, cell: usize, sum: &Sum<R>, offset: usize, quantum: R) {
        if comptime!(self.shape.is_exact) {
            self.proxies.close(cell, sum, offset);
        } else {
            let whole = self.words[checked(&self.words, cell)].load();
            let fine = self.words[checked(&self.words, cell + self.shape.cells)].load();
            if whole | fine != 0 {
                let per_fine = R::new(comptime!(1.0 / (1 << self.shape.fine_bits) as f32));
                let total = R::cast_from(whole) + R::cast_from(fine) * per_fine;
                sum.add(0usize, 0usize, offset, total * quantum);
            }
        }
    }
}

#[cube]
impl<R: Real> Terms<R> for Window<R> {
    fn add_term(sums: &Self, _row: usize, cell: usize, term: R) {
        if comptime!(sums.shape.is_exact) {
            sums.proxies.add(0usize, 0usize, cell, term);
        } else {
            let whole = R::to_signed(term);
            let fine = R::new(comptime!((1 << sums.shape.fine_bits) as f32));
            let fraction = R::to_signed((term - R::cast_from(whole)) * fine);
            sums.words[checked(&sums.words, cell)].fetch_add(whole);
            sums.words[checked(&sums.words, cell + sums.shape.cells)].fetch_add(fraction);
        }
    }
}

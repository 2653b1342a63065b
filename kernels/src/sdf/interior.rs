//! The CPU's shortcut for queries that lie among the nodes of a volume.
//!
//! It works out only once what a row's queries share, and skips the rules of the boundary. It places a block of
//! queries before it reads any of their cells, so that their cache misses overlap.

use std::ops::Range;

use super::cell::{Cell, Placement};
use crate::grid::{WITHIN_INDICES, index_and_fraction};
use crate::prelude::*;

const BLOCK: usize = 16;

impl<R: Real> Placement<R> {
    /// Gives some `items` of a row to `kernel`, for a placement that [is usual](Self::is_usual).
    #[host_inline]
    pub fn along_row<K: Item>(
        &self,
        kernel: &K,
        visit: fn(&K, usize, usize, Cell<R>),
        values: &In<R>,
        row: usize,
        items: Range<usize>,
    ) {
        let Cell { grid, inverse_spacing, .. } = self.cell(row, items.start);
        let [origin, spacing] = [&self.origin, &self.spacing].map(|view| point(view, 0, grid));
        let is_proper = self.maps.has(self.maps.of(row))
            && spacing.is_finite()
            && lesser(spacing.x, lesser(spacing.y, spacing.z)) > zero();
        let last = |nodes: usize| {
            R::from_index(if is_proper { (nodes - 1).min(WITHIN_INDICES) } else { 0 })
        };
        let lasts = V3::new(last(self.nx), last(self.ny), last(self.nz));
        for first in items.clone().step_by(BLOCK) {
            let block = first..items.end.min(first + BLOCK);
            let mut nodes = [None; BLOCK];
            for (item, slot) in block.clone().zip(&mut nodes) {
                let offset = point(&self.points, row, item) - origin;
                let node =
                    V3::new(offset.x / spacing.x, offset.y / spacing.y, offset.z / spacing.z);
                let is_within = |node: R, last: R| (node >= zero()) & (node < last);
                if is_within(node.x, lasts.x)
                    & is_within(node.y, lasts.y)
                    & is_within(node.z, lasts.z)
                {
                    let [(x, _), (y, _), (z, _)] = [
                        index_and_fraction(node.x),
                        index_and_fraction(node.y),
                        index_and_fraction(node.z),
                    ];
                    self.prefetch_cell(values, grid, [x, y, z]);
                    *slot = Some(node);
                }
            }
            for (item, node) in block.zip(nodes) {
                let Some(node) = node else {
                    K::run(kernel, row, item);
                    continue;
                };
                let [(x, tx), (y, ty), (z, tz)] = [
                    index_and_fraction(node.x),
                    index_and_fraction(node.y),
                    index_and_fraction(node.z),
                ];
                let (t, excess) = (V3::new(tx, ty, tz), V3::zero());
                visit(
                    kernel,
                    row,
                    item,
                    Cell {
                        real: true,
                        grid,
                        x,
                        y,
                        z,
                        x_step: 1,
                        y_step: 1,
                        z_step: 1,
                        node,
                        t,
                        excess,
                        inverse_spacing,
                    },
                );
            }
        }
    }
}

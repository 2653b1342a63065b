//! The CPU's shortcut for queries that lie among the nodes of a volume.
//!
//! It works out only once what a row's queries share, and skips the rules of the boundary. It places a block of
//! queries before it reads any of their cells, so that their cache misses overlap.

use std::ops::Range;

use super::cell::{Cell, Placement, is_placed};
use crate::grid::Interior;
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
        // An axis that has an interior has two nodes, so all cells have the same steps.
        let inner = Cell {
            real: true,
            x_step: 1,
            y_step: 1,
            z_step: 1,
            excess: V3::zero(),
            ..self.cell(row, items.start)
        };
        let grid = inner.grid;
        let [origin, spacing] = [&self.origin, &self.spacing].map(|view| point(view, 0, grid));
        let interior = |axis, nodes| {
            let is_real = is_placed(origin.along(axis), spacing.along(axis));
            Interior::new(if is_real && self.maps.has(self.maps.of(row)) { nodes } else { 0 })
        };
        let (along_x, along_y, along_z) =
            (interior(0, self.nx), interior(1, self.ny), interior(2, self.nz));
        for first in items.clone().step_by(BLOCK) {
            let block = first..items.end.min(first + BLOCK);
            let mut nodes = [None; BLOCK];
            for (item, slot) in block.clone().zip(&mut nodes) {
                let node = (point(&self.points, row, item) - origin).over(spacing);
                if along_x.holds(node.x) & along_y.holds(node.y) & along_z.holds(node.z) {
                    let [(x, _), (y, _), (z, _)] = split(node);
                    self.prefetch_cell(values, grid, [x, y, z]);
                    *slot = Some(node);
                }
            }
            for (item, node) in block.zip(nodes) {
                let Some(node) = node else {
                    K::run(kernel, row, item);
                    continue;
                };
                let [(x, tx), (y, ty), (z, tz)] = split(node);
                visit(kernel, row, item, Cell { x, y, z, node, t: V3::new(tx, ty, tz), ..inner });
            }
        }
    }
}

#[host_inline]
fn split<R: Real>(node: V3<R>) -> [(usize, R); 3] {
    [Interior::split(node.x), Interior::split(node.y), Interior::split(node.z)]
}

//! The places that a query op is asked about: given points, or the nodes of a grid for each row.

use crate::prelude::*;

arguments! {
    pub struct Sites<R: Real> {
        points: In<R>,
        origin: In<R>,
        spacing: In<R>,
        pub rows: usize,
        /// The nodes of a grid along each axis. Given points count as `ny` lines of one column.
        pub nx: usize,
        pub ny: usize,
        pub nz: usize,
    }
}

impl<R: Real> Sites<R> {
    /// The `[B, Q, D]` points, unless there is the shape `[G, nz, ny, nx]` of some grids.
    pub fn new(
        points: &Buffer,
        grids: Option<[usize; 4]>,
        origin: &Buffer,
        spacing: &Buffer,
    ) -> Self {
        let [rows, nz, ny, nx] = grids.unwrap_or([points.dim(0), 1, points.dim(1), 1]);
        let [points, origin, spacing] = [points, &origin.flattened(), &spacing.flattened()]
            .map(|buffer| buffer.input().whole_items());
        Self { points, origin, spacing, rows, nx, ny, nz }
    }

    /// The sites of a row.
    pub fn count(&self) -> usize {
        self.nx * self.ny * self.nz
    }
}

#[cube]
impl<R: Real> Sites<R> {
    /// The line and column of a site's value.
    #[host_inline]
    pub fn place(&self, item: usize) -> (usize, usize) {
        let line = if self.points.is_present() { item } else { item / self.nx };
        (line, item - line * self.nx)
    }

    #[host_inline]
    fn node(&self, item: usize) -> V3<R> {
        let (line, x) = self.place(item);
        let z = if self.origin.width() == 3 { line / self.ny } else { 0usize.runtime() };
        V3::<R>::new(R::from_index(x), R::from_index(line - z * self.ny), R::from_index(z))
    }

    #[host_inline]
    pub fn position(&self, row: usize, item: usize) -> V3<R> {
        if self.points.is_present() {
            point::<R>(&self.points, row, item)
        } else {
            point::<R>(&self.origin, 0usize, row)
                + self.node(item).times(point::<R>(&self.spacing, 0usize, row))
        }
    }

    /// Takes a gradient by a node's position back to its grid's origin and spacing.
    #[host_inline]
    pub fn add_to_grid(
        &self,
        origin: &Sum<R>,
        spacing: &Sum<R>,
        row: usize,
        item: usize,
        gradient: V3<R>,
    ) {
        if !self.points.is_present() {
            add_point::<R>(origin, 0usize, row, gradient, self.origin.width());
            add_point::<R>(
                spacing,
                0usize,
                row,
                gradient.times(self.node(item)),
                self.origin.width(),
            );
        }
    }
}

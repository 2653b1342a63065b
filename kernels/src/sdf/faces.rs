//! A layout of volumes that takes the place of [bricks](super::bricks) for reading through WGSL, where a
//! request to the cache costs twice what it does on CUDA. It is twice as large, and needs a third fewer requests.
//!
//! Each node holds its face: itself and the next node along y, and then the same two of the next layer. So
//! a cell's corners are in two consecutive faces.

use crate::grid::as_lines;
use crate::prelude::*;

arguments! {
    struct Pack<R: Real> {
        nodes: In<R>,
        faces: Out<R>,
        nx: usize,
        ny: usize,
        nz: usize,
        layers: Divisor,
        lines: Divisor,
    }
}

/// The faces of the grids `values`, as `[grids * channels, nodes, 4]`.
pub fn pack<R: Real>(exec: &Exec, values: &Buffer) -> Buffer {
    let [nz, ny, nx] = [2, 3, 4].map(|axis| values.dim(axis));
    let packed = exec.scratch(R::DTYPE, &[values.dim(0) * values.dim(1), nz * ny * nx, 4]);
    let (nodes, faces) = (as_lines(values).input(), packed.output().whole_items());
    let (layers, lines) = (Divisor::new(nz), Divisor::new(ny));
    exec.each(values.len() / nx, nx, Pack::<R> { nodes, faces, nx, ny, nz, layers, lines });
    packed
}

// SAFETY: an item writes the face of its own node.
#[cube]
unsafe impl<R: Real> Item for Pack<R> {
    fn run(args: &Self, row: usize, x: usize) {
        let (layer, y) = args.lines.div_mod(row);
        let (channel_row, z) = args.layers.div_mod(layer);
        let line = z * args.ny + y;
        let (behind, above) =
            (select(y + 1 < args.ny, 1usize, 0usize), select(z + 1 < args.nz, args.ny, 0usize));
        let face = Quad::<R>::new(
            args.nodes.lane(channel_row, line, x),
            args.nodes.lane(channel_row, line + behind, x),
            args.nodes.lane(channel_row, line + above, x),
            args.nodes.lane(channel_row, line + above + behind, x),
        );
        args.faces.set_quad(channel_row, line * args.nx + x, face);
    }
}

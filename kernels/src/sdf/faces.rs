//! A layout of volumes that takes the place of [bricks](super::bricks) for reading through WGSL, where a
//! request to the cache costs twice what it does on CUDA. It is twice as large, and needs a third fewer requests.
//!
//! Each node holds its face: itself and the next node along y, and then the same two of the next layer. So
//! a cell's corners are in two consecutive faces.

use super::bricks::Lattice;
use crate::grid::as_lines;
use crate::prelude::*;

arguments! {
    struct PackFaces<R: Real> {
        nodes: In<R>,
        faces: Out<R>,
        lattice: Lattice,
    }
}

/// The faces of the grids `values`, as `[grids * channels, nodes, 4]`.
pub fn pack<R: Real>(exec: &Exec, values: &Buffer) -> Buffer {
    let lattice @ Lattice { nx, ny, nz, .. } = Lattice::of(values);
    let packed = exec.scratch(R::DTYPE, &[values.dim(0) * values.dim(1), nz * ny * nx, 4]);
    let (nodes, faces) = (as_lines(values).input(), packed.output().whole_items());
    exec.each(values.len() / nx, nx, PackFaces::<R> { nodes, faces, lattice });
    packed
}

// SAFETY: an item writes the face of its own node.
#[cube]
unsafe impl<R: Real> Item for PackFaces<R> {
    fn run(args: &Self, row: usize, x: usize) {
        let (channel_row, y, z) = args.lattice.line(row);
        let (nx, ny, nz) = (args.lattice.nx, args.lattice.ny, args.lattice.nz);
        let line = z * ny + y;
        let (behind, above) = (select(y + 1 < ny, 1usize, 0usize), select(z + 1 < nz, ny, 0usize));
        let face = Quad::<R>::new(
            args.nodes.lane(channel_row, line, x),
            args.nodes.lane(channel_row, line + behind, x),
            args.nodes.lane(channel_row, line + above, x),
            args.nodes.lane(channel_row, line + above + behind, x),
        );
        args.faces.set_quad(channel_row, line * nx + x, face);
    }
}

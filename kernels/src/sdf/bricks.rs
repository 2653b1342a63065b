//! A layout of volumes for many scattered queries, whose speed is limited by the 32-byte memory sectors that
//! they touch. A cell's corners lie in 4.5 sectors of a plain grid on average, and in 2.25 here.
//!
//! Each node is stored in a pair with its neighbour along y, and the pairs of two consecutive
//! layers of z alternate. The result is called bricks.

use crate::grid::as_lines;
use crate::prelude::*;

/// With fewer queries for each node, packing costs more than it saves, and the bricks outgrow the results.
const QUERIES_PER_NODE: usize = 2;
/// The most 32-bit words that a node can take, which is for a pair of fixed-point sums with an odd
/// number of layers.
const MOST_WORDS: usize = 11;

/// Whether `queries` queries should go through bricks or [faces](super::faces) of the grids `values`.
pub fn suit(exec: &Exec, values: &Buffer, queries: usize) -> bool {
    let [grids, _, nz, ny, nx] = values.shape[..] else { return false };
    let Some(gpu) = &exec.gpu else { return false };
    // Queries that do not fill the device spend most of their time on launches, and packing adds one.
    let pays = queries >= gpu.limits.busy_units.max(QUERIES_PER_NODE * grids * nz * ny * nx);
    let fits = gpu.can_hold(MOST_WORDS * values.len(), size_of::<u32>());
    pays && fits && values.is_present() && nz.min(ny).min(nx) > 1
}

/// `[grids * channels, pairs, 2]`, with arbitrary contents.
pub fn allocate<R: Real>(exec: &Exec, values: &Buffer) -> Buffer {
    let pairs = values.dim(2).next_multiple_of(2) * values.dim(3) * values.dim(4);
    exec.scratch(R::DTYPE, &[values.dim(0) * values.dim(1), pairs, 2])
}

/// The index of the pair that holds a node and the next along y.
#[cube]
#[host_inline]
pub fn pair_at(x: usize, y: usize, z: usize, nx: usize, ny: usize) -> usize {
    (((z >> 1) * ny + y) * nx + x) * 2 + (z & 1)
}

arguments! {
    /// The nodes of volumes, for a launch that has a row for each of their lines.
    pub struct Lattice {
        pub nx: usize,
        pub ny: usize,
        pub nz: usize,
        lines: Divisor,
        layers: Divisor,
    }
}

impl Lattice {
    pub fn of(values: &Buffer) -> Self {
        let [nz, ny, nx] = [2, 3, 4].map(|axis| values.dim(axis));
        Self { nx, ny, nz, lines: Divisor::new(ny), layers: Divisor::new(nz) }
    }
}

#[cube]
impl Lattice {
    /// A row's channel, counted through all grids, and its y and z.
    pub fn line(&self, row: usize) -> (usize, usize, usize) {
        let (layer, y) = self.lines.div_mod(row);
        let (channel_row, z) = self.layers.div_mod(layer);
        (channel_row, y, z)
    }
}

arguments! {
    /// Moves between grids and bricks, node by node.
    struct Transfer<R: Real> {
        nodes: View<R>,
        bricks: View<R>,
        lattice: Lattice,
        #[cube(comptime)]
        is_adjoint: bool,
    }
}

fn transfer<R: Real>(
    exec: &Exec,
    shape: &Buffer,
    nodes: View<R>,
    bricks: View<R>,
    is_adjoint: bool,
) {
    let lattice = Lattice::of(shape);
    exec.each(
        shape.len() / lattice.nx,
        lattice.nx,
        Transfer { nodes, bricks, lattice, is_adjoint },
    );
}

pub fn pack<R: Real>(exec: &Exec, values: &Buffer) -> Buffer {
    let bricks = allocate::<R>(exec, values);
    transfer::<R>(exec, values, as_lines(values).input(), bricks.output().whole_items(), false);
    bricks
}

/// Takes a gradient by the bricks back to the grids.
pub fn unpack<R: Real>(exec: &Exec, bricks: &Buffer, values: &Buffer) {
    transfer::<R>(exec, values, as_lines(values).output(), bricks.input(), true);
}

// SAFETY: an item writes its own node, or the pair that starts at it.
#[cube]
unsafe impl<R: Real> Item for Transfer<R> {
    fn run(args: &Self, row: usize, x: usize) {
        let (channel_row, y, z) = args.lattice.line(row);
        let (nx, ny) = (args.lattice.nx, args.lattice.ny);
        let (line, pair) = (z * ny + y, pair_at(x, y, z, nx, ny));
        if args.is_adjoint {
            let mut total = args.bricks.lane(channel_row, pair, 0usize);
            if y > 0 {
                total += args.bricks.lane(channel_row, pair_at(x, y - 1, z, nx, ny), 1usize);
            }
            args.nodes.set_lane(channel_row, line, x, total);
        } else {
            let next = select(y + 1 < ny, line + 1, line);
            let both = V2::<R> {
                x: args.nodes.lane(channel_row, line, x),
                y: args.nodes.lane(channel_row, next, x),
            };
            set_point::<R>(&args.bricks, channel_row, pair, both.lifted());
        }
    }
}

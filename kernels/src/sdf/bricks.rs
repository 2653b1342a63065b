//! A layout of volumes for many scattered queries, whose speed is limited by their requests to the GPU's caches.
//!
//! Each node is stored in a pair with the node above it. Within a layer, the pairs of a band of four lines
//! alternate, so 128 bytes hold a brick of 4 by 4 by 2 nodes. A cell's corners then lie in 1.6 bricks on average.
//! They are also nearly always in one page of memory, which matters through NVIDIA's Vulkan driver: beyond 8 MB,
//! a query pays for each page that it touches.

use crate::grid::as_lines;
use crate::prelude::*;

/// The lines of a band.
const BAND: usize = 4;
/// With fewer queries for each node, packing costs more than it saves, and the bricks outgrow the results.
const QUERIES_PER_NODE: usize = 2;
/// The most 32-bit words that an element can take: 4 in a fixed-point sum of f64, and room to round up its length.
const MOST_WORDS: usize = 5;

/// How a kernel reaches the nodes of its grids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    Plain,
    Bricks,
    /// Bricks that units [read in fours](super::fours).
    BricksInFours,
}
constant_fields!(Packing);

impl Packing {
    #[host_inline]
    pub fn is_plain(self) -> bool {
        self == Self::Plain
    }
}

/// Whether `queries` queries should go through bricks of the grids `values`.
pub fn suit(exec: &Exec, values: &Buffer, queries: usize) -> bool {
    let [grids, _, nz, ny, nx] = values.shape[..] else { return false };
    let Some(gpu) = &exec.gpu else { return false };
    // Queries that do not fill the device spend most of their time on launches, and packing adds one.
    let pays = queries >= gpu.limits.busy_units.max(QUERIES_PER_NODE * grids * nz * ny * nx);
    let fits = gpu.can_hold(MOST_WORDS * shape(values).iter().product::<usize>(), size_of::<u32>());
    pays && fits && values.is_present() && nz.min(ny).min(nx) > 1
}

/// `[grids * channels, pairs, 2]`.
pub fn shape(values: &Buffer) -> [usize; 3] {
    let pairs = values.dim(2) * values.dim(3).next_multiple_of(BAND) * values.dim(4);
    [values.dim(0) * values.dim(1), pairs, 2]
}

/// Bricks for the grids `values`, with arbitrary contents.
pub fn allocate<R: Real>(exec: &Exec, values: &Buffer) -> Buffer {
    exec.scratch(R::DTYPE, &shape(values))
}

/// The index of the pair that holds a node and the one above it.
#[cube]
#[host_inline]
pub fn pair_at(x: usize, y: usize, z: usize, nx: usize, ny: usize) -> usize {
    let bands = ny.div_ceil(BAND);
    ((z * bands + y / BAND) * nx + x) * BAND + y % BAND
}

/// The pair of a corner of the cell that starts at the pair `first`. Corners count along x, and then along y.
#[cube]
#[host_inline]
pub fn corner_pair(first: usize, corner: usize, nx: usize) -> usize {
    let behind = select(first % BAND == BAND - 1, (nx - 1) * BAND + 1, 1usize);
    first + (corner & 1) * BAND + (corner >> 1) * behind
}

arguments! {
    /// Moves between grids and bricks. A row of the launch is a band, and its items are in the order of its pairs.
    struct Transfer<R: Real> {
        nodes: View<R>,
        bricks: View<R>,
        nx: usize,
        ny: usize,
        nz: usize,
        bands: Divisor,
        layers: Divisor,
        #[cube(comptime)]
        is_adjoint: bool,
    }
}

fn transfer<R: Real>(
    exec: &Exec,
    values: &Buffer,
    nodes: View<R>,
    bricks: View<R>,
    is_adjoint: bool,
) {
    let [nz, ny, nx] = [2, 3, 4].map(|axis| values.dim(axis));
    let rows = values.dim(0) * values.dim(1) * nz * ny.div_ceil(BAND);
    let (bands, layers) = (Divisor::new(ny.div_ceil(BAND)), Divisor::new(nz));
    exec.each(rows, nx * BAND, Transfer { nodes, bricks, nx, ny, nz, bands, layers, is_adjoint });
}

pub fn pack<R: Real>(exec: &Exec, values: &Buffer) -> In<R> {
    let bricks = allocate::<R>(exec, values);
    transfer::<R>(exec, values, as_lines(values).input(), bricks.output().whole_items(), false);
    bricks.input().whole_items()
}

/// Takes a gradient by the bricks back to the grids.
pub fn unpack<R: Real>(exec: &Exec, bricks: &Buffer, values: &Buffer) {
    transfer::<R>(exec, values, as_lines(values).output(), bricks.input(), true);
}

// SAFETY: an item writes its own node, or the pair that starts at it.
#[cube]
unsafe impl<R: Real> Item for Transfer<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let (layer, band) = args.bands.div_mod(row);
        let (channel_row, z) = args.layers.div_mod(layer);
        let (x, y) = (item / BAND, band * BAND + item % BAND);
        let (nx, ny) = (args.nx, args.ny);
        if y < ny {
            let (line, pair) = (z * ny + y, pair_at(x, y, z, nx, ny));
            if args.is_adjoint {
                let mut total = args.bricks.lane(channel_row, pair, 0usize);
                if z > 0 {
                    total += args.bricks.lane(channel_row, pair_at(x, y, z - 1, nx, ny), 1usize);
                }
                args.nodes.set_lane(channel_row, line, x, total);
            } else {
                let above = select(z + 1 < args.nz, line + ny, line);
                let both = V2::<R> {
                    x: args.nodes.lane(channel_row, line, x),
                    y: args.nodes.lane(channel_row, above, x),
                };
                set_point::<R>(&args.bricks, channel_row, pair, both.lifted());
            }
        }
    }
}

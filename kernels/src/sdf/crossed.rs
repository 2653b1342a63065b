//! Which edges and cells of a grid a level set crosses, as words of 32 nodes along x.
//!
//! A word's vertices are numbered together: those on x edges, then on y edges, then on z edges. So a
//! scan over words, and a count of bits, number every vertex without a table for each node.

use super::cases::COUNT;
use crate::grid::as_lines;
use crate::prelude::*;

pub const BITS: usize = 32;

arguments! {
    /// The words of a grid, which are counted line by line.
    pub struct Words {
        pub nx: usize,
        pub ny: usize,
        nz: usize,
        pub per_line: usize,
        pub count: usize,
    }
}

/// What the passes that emit a level set read.
pub struct Crossed {
    pub words: Words,
    /// `[G, words, 2]`: the nodes that are inside, and those that are not NaN.
    pub nodes: Buffer,
    /// `[G, words, 4]`: the crossed edges along each axis, and the crossed cells.
    pub edges: Buffer,
    /// `[2 * G, words]`: for each grid, a row with the running count of vertices by word, and a row
    /// with that of faces.
    pub ends: Buffer,
}

pub fn find<R: Real>(exec: &Exec, values: &Buffer, level: R, table: &Buffer) -> Crossed {
    let (grids, rank) = (values.dim(0), values.shape.len());
    let (nx, ny, nz) = (values.dim(rank - 1), values.dim(rank - 2), values.dim(rank - 3));
    let per_line = nx.div_ceil(BITS);
    let words = Words { nx, ny, nz, per_line, count: per_line * ny * nz };
    let [nodes, edges] = [2, 4].map(|lanes| exec.scratch(Dtype::U32, &[grids, words.count, lanes]));
    let ends = exec.scratch(Dtype::U32, &[2 * grids, words.count]);
    let classify = Classify {
        values: as_lines(values).input(),
        level,
        words: words.clone(),
        nodes: nodes.output().whole_items(),
    };
    exec.each(grids, words.count, classify);
    let count = Count {
        cells: Cells::new(&words, &nodes, table, rank - 2),
        edges: edges.output().whole_items(),
        counts: ends.output(),
    };
    exec.each(grids, words.count, count);
    exec.scan::<u32>(&ends, &Buffer::default(), false);
    Crossed { words, nodes, edges, ends }
}

arguments! {
    struct Classify<R: Real> {
        values: In<R>,
        level: R,
        words: Words,
        nodes: Out<u32>,
    }
}

// SAFETY: an item writes its own word.
#[cube]
unsafe impl<R: Real> Item for Classify<R> {
    #[host_inline]
    fn run(args: &Self, grid: usize, word: usize) {
        let (line, first) = (word / args.words.per_line, word % args.words.per_line * BITS);
        let mut inside = 0u32;
        let mut known = 0u32;
        #[unroll]
        for bit in 0..BITS {
            let value = args.values.lane(grid, line, lesser(first + bit, args.words.nx - 1));
            inside |= ((value < args.level) as u32) << bit as u32;
            known |= ((first + bit < args.words.nx && !is_nan::<R>(value)) as u32) << bit as u32;
        }
        args.nodes.set_quad(grid, word, Quad::<u32>::new(inside, known, 0u32, 0u32));
    }
}

/// For each corner of a cell, a word whose bit `i` belongs to that corner of the `i`-th of 32 cells.
pub type Corners = Local<u32, 8>;

arguments! {
    pub struct Cells {
        pub words: Words,
        nodes: In<u32>,
        pub table: In<i32>,
        #[cube(comptime)]
        pub dimensions: usize,
    }
}

impl Cells {
    pub fn new(words: &Words, nodes: &Buffer, table: &Buffer, dimensions: usize) -> Self {
        Self {
            words: words.clone(),
            nodes: nodes.input().whole_items(),
            table: table.input(),
            dimensions,
        }
    }
}

#[cube]
impl Cells {
    /// Loads the corners of a word's cells. Those beyond the grid are not known.
    #[host_inline]
    pub fn load(&self, grid: usize, word: usize, inside: &mut Corners, known: &mut Corners) {
        let words = &self.words;
        let (line, is_last) = (word / words.per_line, word % words.per_line + 1 == words.per_line);
        #[unroll]
        for pair in 0..comptime!(1usize << (self.dimensions - 1)) {
            let (dy, dz) = (pair % 2, pair / 2);
            let exists = line % words.ny + dy < words.ny && line / words.ny + dz < words.nz;
            let place = select(exists, word + (dz * words.ny + dy) * words.per_line, word);
            let own = self.nodes.quad(grid, place);
            let next = self.nodes.quad(grid, select(is_last, place, place + 1));
            inside[2 * pair] = own.x;
            inside[2 * pair + 1] = (own.x >> 1) | (next.x << 31);
            known[2 * pair] = select(exists, own.y, 0u32);
            known[2 * pair + 1] =
                select(exists, (own.y >> 1) | select(is_last, 0u32, next.y << 31), 0u32);
        }
    }

    #[host_inline]
    pub fn case(&self, inside: &Corners, bit: u32) -> usize {
        let mut case = 0u32;
        #[unroll]
        for corner in 0..comptime!(1usize << self.dimensions) {
            case |= ((inside[corner] >> bit) & 1) << corner as u32;
        }
        case as usize
    }
}

arguments! {
    struct Count {
        cells: Cells,
        edges: Out<u32>,
        counts: Out<u32>,
    }
}

// SAFETY: an item writes the edges and counts of its own word.
#[cube]
unsafe impl Item for Count {
    #[host_inline]
    fn run(args: &Self, grid: usize, word: usize) {
        let mut inside = Corners::new();
        let mut known = Corners::new();
        args.cells.load(grid, word, &mut inside, &mut known);
        let mut mixed = 0u32;
        let mut whole = known[0];
        #[unroll]
        for corner in 1..comptime!(1usize << args.cells.dimensions) {
            mixed |= inside[corner] ^ inside[0];
            whole &= known[corner];
        }
        let x = (inside[0] ^ inside[1]) & known[0] & known[1];
        let y = (inside[0] ^ inside[2]) & known[0] & known[2];
        let mut z = 0u32;
        if comptime!(args.cells.dimensions == 3) {
            z = (inside[0] ^ inside[4]) & known[0] & known[4];
        }
        let mut due = mixed & whole;
        args.edges.set_quad(grid, word, Quad::<u32>::new(x, y, z, due));
        let mut faces = 0i32;
        while due != 0 {
            faces += args.cells.table.at(args.cells.case(&inside, due.trailing_zeros()), COUNT);
            due &= due - 1;
        }
        args.counts.set(2 * grid, word, x.count_ones() + y.count_ones() + z.count_ones());
        args.counts.set(2 * grid + 1, word, faces as u32);
    }
}

arguments! {
    pub struct Numbering {
        pub edges: In<u32>,
        pub ends: In<u32>,
    }
}

impl Crossed {
    pub fn numbering(&self) -> Numbering {
        Numbering { edges: self.edges.input().whole_items(), ends: self.ends.input() }
    }
}

#[cube]
impl Numbering {
    /// The vertex on a crossed edge.
    #[host_inline]
    pub fn vertex(&self, grid: usize, word: usize, bit: u32, axis: usize) -> usize {
        let edges = self.edges.quad(grid, word);
        let own = select(axis == 0, edges.x, select(axis == 1, edges.y, edges.z));
        let later = select(axis == 0, edges.y, 0u32).count_ones()
            + select(axis < 2, edges.z, 0u32).count_ones();
        (self.ends.at(2 * grid, word) - later - (own >> bit).count_ones()) as usize
    }
}

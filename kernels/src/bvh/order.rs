//! Sorts each geometry's segments along a Hilbert curve (Kamel and Faloutsos, 1993).
//!
//! The sort is a merge sort in which every element finds its own place, by counting the smaller
//! elements of each run that it merges with. That takes no shared memory and few launches.

use super::build::Site;
use super::ranges::Ranges;
use crate::prelude::*;

/// The levels of the curve in each half of a key. Together they resolve all that f32 bounds do.
const HALF_KEY_LEVELS: u32 = 12;
const KEY_LEVELS: u32 = 2 * HALF_KEY_LEVELS;
/// The runs that one launch merges.
const WAYS: usize = 8;

/// Gives `[V]`: the vertices that segments start at, in order. The site must hold the segments in
/// their own order.
pub fn hilbert_order<R: Real>(exec: &Exec, site: &Site<R>, longest: usize) -> Buffer {
    let vertices = site.forest.vertices;
    // Records of a vertex and the two halves of its key.
    let [mut sorted, mut spare] = [(); 2].map(|()| exec.scratch(Dtype::I32, &[1, vertices, 4]));
    exec.each(1, vertices, Encode { site: site.clone(), keys: sorted.output().whole_items() });
    let mut run = 1;
    while run < longest {
        // Runs of one need no search, so the first launch can afford more of them.
        let merged = run * if run == 1 { 4 * WAYS } else { WAYS };
        let kernel = Merge {
            geometries: site.geometries.clone(),
            active: site.active.clone(),
            runs: sorted.input().whole_items(),
            run,
            merged,
            target: spare.output().whole_items(),
        };
        exec.each(1, vertices, kernel);
        std::mem::swap(&mut sorted, &mut spare);
        run = merged;
    }
    sorted.grouped(2, 2)
}

arguments! {
    struct Encode<R: Real> {
        site: Site<R>,
        keys: Out<i32>,
    }
}

// SAFETY: an item writes the key of its own slot.
#[cube]
unsafe impl<R: Real> Item for Encode<R> {
    fn run(args: &Self, _row: usize, slot: usize) {
        let forest = &args.site.forest;
        let geometry = args.site.geometries.holding(slot);
        if is_active(&args.site.active, geometry) {
            let extent = forest.bounds(forest.tree(geometry), 1usize);
            let (a, b) = forest.segment(slot);
            let (x, y) = extent.cell((a + b) * R::new(0.5f32), KEY_LEVELS.runtime());
            let (coarse, fine) = hilbert_key(x, y, KEY_LEVELS.runtime());
            let coarse = select(forest.slot(slot).first < 0, i32::MAX, coarse as i32);
            args.keys.set_quad(
                0usize,
                slot,
                Quad::<i32>::new(slot as i32, coarse, fine as i32, 0i32),
            );
        }
    }
}

/// The distance to a cell along a curve of `levels` levels, in two halves. A short key is all in
/// the second.
#[cube]
#[inline(always)]
pub fn hilbert_key(column: u32, line: u32, levels: u32) -> (u32, u32) {
    let mut x = column;
    let mut y = line;
    let mut coarse = 0u32;
    let mut digits = 0u32;
    for level in 0..levels {
        if level == HALF_KEY_LEVELS {
            coarse = digits;
            digits = 0;
        }
        let shift = levels - 1 - level;
        let (right, upper) = ((x >> shift) & 1, (y >> shift) & 1);
        digits = digits * 4 + ((3 * right) ^ upper);
        // The lower quadrants hold the curve transposed, the right one about the other diagonal.
        let swap = select(upper == 0, x ^ y ^ (right * 0xffff_ffffu32), 0u32);
        x ^= swap;
        y ^= swap;
    }
    (coarse, digits)
}

arguments! {
    struct Merge {
        geometries: Ranges,
        active: In<i32>,
        runs: In<i32>,
        run: usize,
        merged: usize,
        target: Out<i32>,
    }
}

// SAFETY: keys hold their slot and so are distinct, which gives each a place of its own.
#[cube]
unsafe impl Item for Merge {
    fn run(args: &Self, _row: usize, slot: usize) {
        let geometry = args.geometries.holding(slot);
        if is_active(&args.active, geometry) {
            let start = args.geometries.start(geometry);
            let first = slot - (slot - start) % args.merged;
            let end = lesser(first + args.merged, args.geometries.start(geometry + 1));
            let key = args.runs.quad(0usize, slot);
            let mut place = first;
            for run in range_stepped(first, end, args.run) {
                place += args.count_below(key, run, lesser(args.run, end - run));
            }
            args.target.set_quad(0usize, place, key);
        }
    }
}

#[cube]
impl Merge {
    #[inline(always)]
    fn count_below(&self, key: Quad<i32>, first: usize, len: usize) -> usize {
        let mut below = 0usize;
        let mut candidates = len + 1;
        while candidates > 1 {
            let half = candidates / 2;
            let other = self.runs.quad(0usize, first + below + half - 1);
            let precedes = select(
                other.y == key.y,
                select(other.z == key.z, other.x < key.x, other.z < key.z),
                other.y < key.y,
            );
            below += select(precedes, half, 0usize);
            candidates -= half;
        }
        below
    }
}

//! The distance transform along x, in three launches. The first packs the mask into words of bits.
//! The second finds, for each word, the nearest set and clear nodes on either side. Each node then
//! needs only its own word and those.

use super::transform::{Results, UNREACHED};
use crate::prelude::*;

const BITS: usize = 32;
/// The most words that one item visits, taking one node of each.
const LONGEST_RUN: usize = 8;
/// The position of a neighbour that does not exist. It is farther from every node of a line than
/// any real one is.
const NOWHERE: i32 = 1 << 28;

pub fn search<R: Real>(exec: &Exec, mask: &Buffer, results: Results<R>, signed: bool) {
    let mask = mask.flattened();
    let (lines, nx) = (mask.dim(1), mask.dim(2));
    let count = nx.div_ceil(BITS);
    let bits = exec.scratch(Dtype::U32, &[lines, count]);
    // A line of one word has no neighbours to learn of.
    let classes = if count > 1 { 1 + usize::from(signed) } else { 0 };
    let neighbours = exec.scratch(Dtype::I32, &[lines, count, 2 * classes]);
    let words = |bits, neighbours| Words { bits, neighbours, nx, count };

    let gather = Gather { mask: mask.input(), words: words(bits.output(), View::default()) };
    exec.each(lines, count, gather);
    let sweep =
        Sweep { words: words(bits.input(), neighbours.output()), lines: Divisor::new(lines) };
    exec.each_costly::<_, ()>(2 * classes * lines, 32, sweep);
    let run = count.next_power_of_two().min(LONGEST_RUN);
    let kernel = Measure { words: words(bits.input(), neighbours.input()), results, run, signed };
    exec.each_hinted(lines, nx.min(BITS) * count.div_ceil(run), kernel);
}

arguments! {
    struct Words {
        bits: View<u32>,
        /// For each word: the last set node before it and the first after, then the clear ones.
        neighbours: View<i32>,
        nx: usize,
        count: usize,
    }
}

#[cube]
impl Words {
    /// The nodes of a word that are set, or else those that are clear.
    #[host_inline]
    fn class(&self, line: usize, word: usize, clear: bool) -> u32 {
        let bits = self.bits.at(line, word);
        let real = 0xffff_ffffu32 >> (BITS - lesser(self.nx - word * BITS, BITS)) as u32;
        select(clear, bits ^ real, bits)
    }

    #[host_inline]
    fn neighbour(&self, line: usize, word: usize, clear: bool, after: bool) -> i32 {
        if self.neighbours.is_present() {
            self.neighbours.lane(line, word, 2 * clear as usize + after as usize)
        } else {
            nowhere(after)
        }
    }
}

#[cube]
#[host_inline]
fn nowhere(after: bool) -> i32 {
    select(after, NOWHERE, -NOWHERE)
}

/// The first or the last of a word's `nodes`, or without any the `fallback`.
#[cube]
#[host_inline]
fn outermost(nodes: u32, word: usize, first: bool, fallback: i32) -> i32 {
    let bit = select(first, nodes.trailing_zeros() as i32, 31 - nodes.leading_zeros() as i32);
    select(nodes == 0, fallback, (word * BITS) as i32 + bit)
}

arguments! {
    struct Gather {
        mask: In<i32>,
        words: Words,
    }
}

// SAFETY: an item writes its own word.
#[cube]
unsafe impl Item for Gather {
    #[host_inline]
    fn run(args: &Self, line: usize, word: usize) {
        let mut bits = 0u32;
        #[unroll]
        for bit in 0..BITS {
            let x = word * BITS + bit;
            let is_set = args.mask.lane(0usize, line, lesser(x, args.words.nx - 1)) > 0;
            bits |= ((is_set && x < args.words.nx) as u32) << bit as u32;
        }
        args.words.bits.set(line, word, bits);
    }
}

arguments! {
    /// Fills one lane of a line's neighbours.
    struct Sweep {
        words: Words,
        lines: Divisor,
    }
}

// SAFETY: an item writes its own lane of its own line.
#[cube]
unsafe impl Item for Sweep {
    fn run(args: &Self, _row: usize, item: usize) {
        let (words, (lane, line)) = (&args.words, args.lines.div_mod(item));
        let (clear, after) = (lane >= 2, lane & 1 == 1);
        let mut nearest = nowhere(after);
        for step in 0..words.count {
            let word = select(after, words.count - 1 - step, step);
            words.neighbours.set_lane(line, word, lane, nearest);
            nearest = outermost(words.class(line, word, clear), word, after, nearest);
        }
    }
}

arguments! {
    struct Measure<R: Real> {
        words: Words,
        results: Results<R>,
        /// An item takes the same bit of so many words.
        #[cube(comptime)]
        run: usize,
        #[cube(comptime)]
        signed: bool,
    }
}

impl<R: Real> Hints<Self> for Measure<R> {
    const CASES: usize = 1;

    #[host_inline]
    fn is_case(kernel: &Self, _: usize) -> bool {
        kernel.results.steps.has_lanes(0)
    }
}

// SAFETY: an item writes its own nodes.
#[cube]
unsafe impl<R: Real> Item for Measure<R> {
    #[host_inline]
    fn run(args: &Self, line: usize, item: usize) {
        let scale = args.results.scale(line);
        #[unroll]
        for turn in 0..args.run {
            let x = (item / BITS * args.run + turn) * BITS + item % BITS;
            args.measure(line, x, scale);
        }
    }
}

#[cube]
impl<R: Real> Measure<R> {
    #[host_inline]
    fn measure(&self, line: usize, x: usize, scale: R) {
        let (words, bit) = (&self.words, (x % BITS) as u32);
        let word = lesser(x / BITS, words.count - 1);
        // In an unsigned transform, a set node is its own nearest.
        let is_set = self.signed.runtime() & ((words.bits.at(line, word) >> bit) & 1 == 1);
        let others = words.class(line, word, is_set);
        let onward = others & (0xffff_ffffu32 << bit);
        let (left, right) =
            (words.neighbour(line, word, is_set, false), words.neighbour(line, word, is_set, true));
        let back = x as i32 - outermost(others ^ onward, word, false, left);
        let ahead = outermost(onward, word, true, right) - x as i32;
        let gap = lesser(back, ahead);
        let size = R::from_index(gap as usize);
        let square = select(gap < NOWHERE / 2, size * size, R::new(UNREACHED));
        let steps = V2::<R> { x: select(back <= ahead, -size, size), y: zero::<R>() };
        if x < words.nx {
            self.results.write(line * words.nx + x, is_set, square, scale, steps.lifted());
        }
    }
}

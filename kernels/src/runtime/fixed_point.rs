//! Sums that give the same bits in any order, since they add integers.
//!
//! A first launch [measures](measure) each element's largest term, and a second [adds](add_fixed) the terms as
//! integers on that scale.

use cubecl::prelude::*;

use super::arguments::{Item, arguments};
use super::bounds::checked;
use super::host::Hints;
use super::view::{In, Out};
use crate::math::{Dtype, Real, wrapping_mul_add};

/// The number of 32-bit limbs in a fixed-point sum. A cell, which sums one element, holds the largest term's
/// exponent and then the limbs, lowest first. The top limb takes carries; the others hold 31 or 63 bits below
/// the largest term. Each limb is signed, so that a sum near zero does not carry whenever it changes sign.
pub fn limbs(element: Dtype) -> usize {
    1 + element.size() / 4
}

/// Cells are stored in groups of this many: all their exponents, then all their first limbs, and so
/// on. The atomics of neighbouring cells then share a 128-byte line of the cache.
pub const GROUP: usize = 32;

/// Where a cell's exponent is. Its limbs follow, a [`GROUP`] apart.
#[cube]
fn first_word(cell: usize, #[comptime] limbs: usize) -> usize {
    cell + cell / GROUP * comptime!(GROUP * limbs)
}

const LIMB: f32 = 4_294_967_296.0;
const ALL_BITS: u32 = 0xffff_ffff;
const SIGN_BIT: u32 = 0x8000_0000;
const INFINITY_BITS: u32 = 0x7f80_0000;

#[cube]
pub fn measure<R: Real>(words: &[Atomic<u32>], cell: usize, term: R, #[comptime] limbs: usize) {
    let word = checked(words, first_word(cell, limbs));
    let exponent = u32::reinterpret(R::to_single(term)) & INFINITY_BITS;
    // Few terms raise the maximum, and a load costs less than an atomic update.
    if exponent > words[word].load() {
        words[word].fetch_max(exponent);
    }
}

/// The biased exponent that scales a cell's fixed point: that of its largest term, clamped to the normal range.
#[cube]
fn scale_exponent(largest: u32) -> u32 {
    clamp(largest >> 23, 1u32, 254u32)
}

/// A threshold in `0..1` for rounding a term up, spread evenly over the units by the golden ratio.
/// Rounding all terms one way would let millions of small ones beside a large one drift.
#[cube]
fn dither() -> f32 {
    let turns = wrapping_mul_add(ABSOLUTE_POS as i32, 0x61c8_8647i32, 0i32);
    f32::cast_from(u32::reinterpret(turns) >> 8) * (1.0f32 / 16_777_216.0f32)
}

#[cube]
pub fn add_fixed<R: Real>(words: &[Atomic<u32>], cell: usize, term: R, #[comptime] limbs: usize) {
    let first = first_word(cell, limbs);
    let exponent = scale_exponent(words[checked(words, first)].load());
    let scale = R::from_single(f32::reinterpret((255 - exponent) << 23));
    let negative = term < R::new(0.0f32);
    // Below 1, so that each multiplication by `LIMB` yields one digit.
    let mut fraction = R::absolute(term) * scale * R::new(0.25f32);
    #[unroll]
    for place in 0..limbs - 1 {
        let shifted = min(fraction, R::new(1.0f32)) * R::new(LIMB);
        let whole = R::round_down(shifted);
        fraction = shifted - whole;
        let mut digit = u32::cast_from(whole);
        if comptime!(R::DTYPE == Dtype::F32) {
            digit += u32::cast_from(R::to_single(fraction) > dither());
        }
        add_digit(words, first, digit, negative, comptime!(limbs - 2 - place), limbs);
    }
}

/// Adds to one `limb` of the cell that starts at word `first`, and carries into those above it.
#[cube]
fn add_digit(
    words: &[Atomic<u32>],
    first: usize,
    magnitude: u32,
    negative: bool,
    #[comptime] limb: usize,
    #[comptime] limbs: usize,
) {
    let mut digit = magnitude;
    #[unroll]
    for reached in limb..limbs {
        let word = first + (reached + 1) * GROUP;
        if digit != 0 {
            let addend = select(negative, negated(digit), digit);
            let above_least = words[checked(words, word)].fetch_add(addend) ^ SIGN_BIT;
            let room = select(negative, above_least, above_least ^ ALL_BITS);
            digit = u32::cast_from(digit > room);
        }
    }
}

#[cube]
fn negated(digit: u32) -> u32 {
    (digit ^ ALL_BITS) + 1
}

/// Makes a cell of `proxies` an empty one with the scale of the cell that it stands in for. While
/// terms are measured there is no scale yet, and the proxies have no limbs.
#[cube]
pub fn open_proxy(
    proxies: &[Atomic<u32>],
    proxy: usize,
    words: &[Atomic<u32>],
    cell: usize,
    #[comptime] proxy_limbs: usize,
    #[comptime] limbs: usize,
) {
    let first = first_word(proxy, proxy_limbs);
    let mut exponent = 0u32;
    if comptime!(proxy_limbs > 0) {
        exponent = words[checked(words, first_word(cell, limbs))].load();
    }
    proxies[checked(proxies, first)].store(exponent);
    #[unroll]
    for limb in 0..proxy_limbs {
        proxies[checked(proxies, first + (limb + 1) * GROUP)].store(0u32);
    }
}

/// Hands what a proxy has taken to its cell, which ends as if it had taken those terms itself.
#[cube]
pub fn close_proxy(
    proxies: &[Atomic<u32>],
    proxy: usize,
    words: &[Atomic<u32>],
    cell: usize,
    #[comptime] proxy_limbs: usize,
    #[comptime] limbs: usize,
) {
    let (own, first) = (first_word(proxy, proxy_limbs), first_word(cell, limbs));
    if comptime!(proxy_limbs == 0) {
        let exponent = proxies[checked(proxies, own)].load();
        if exponent > 0 {
            words[checked(words, first)].fetch_max(exponent);
        }
    }
    #[unroll]
    for limb in 0..proxy_limbs {
        let digit = proxies[checked(proxies, own + (limb + 1) * GROUP)].load();
        let negative = digit >= SIGN_BIT;
        add_digit(words, first, select(negative, negated(digit), digit), negative, limb, limbs);
    }
}

arguments! {
    /// Turns fixed-point cells into floats.
    pub struct Settle<R: Real> {
        pub cells: In<u32>,
        pub sums: Out<R>,
        #[cube(comptime)]
        pub limbs: usize,
    }
}

impl<R: Real> Hints<Self> for Settle<R> {}

// SAFETY: an item writes its own element.
#[cube]
unsafe impl<R: Real> Item for Settle<R> {
    fn run(args: &Self, _row: usize, item: usize) {
        let (group, cell) = (item / GROUP, item % GROUP);
        let largest = args.cells.lane(group, 0usize, cell);
        let mut total = R::new(0.0f32);
        #[unroll]
        for place in 0..args.limbs {
            let limb = args.cells.lane(group, place + 1, cell) as i32;
            total = total * R::new(1.0f32 / LIMB) + R::cast_from(limb);
        }
        let scale = R::from_single(f32::reinterpret(scale_exponent(largest) << 23));
        let sum = total * R::new(2.0f32) * scale;
        args.sums.set_of(item, select(largest >= INFINITY_BITS, R::not_a_number(), sum));
    }
}

//! The loads and stores behind a view on a GPU, whose buffer is words of `Lanes` `Stored` elements.

use cubecl::prelude::*;

use super::bounds::checked;
use crate::math::{Element, Quad, Real, is_nan, single_from_bits};

define_scalar!(pub Stored);
define_size!(pub Lanes);

#[cube]
pub fn zero<T: Element>() -> T {
    T::from_int(0)
}

/// A zero that CubeCL cannot see is constant. It would fold a division by a plain zero into an
/// infinity, which WGSL cannot spell.
#[cube]
pub fn unfolded_zero<T: Element>() -> T {
    T::cast_from(single_from_bits(0i32))
}

#[cube]
pub fn load<T: Element>(
    words: &[Vector<Stored, Lanes>],
    offset: usize,
    #[comptime] lanes: usize,
    #[comptime] saturate: bool,
    #[comptime] signed: bool,
) -> T {
    if comptime!(lanes > 1) {
        T::cast_from(words[checked(words, offset / lanes)].extract_dynamic(offset % lanes))
    } else {
        let mut word = words[checked(words, offset)];
        if saturate {
            word = min(word, Vector::cast_from(i32::MAX));
            if signed {
                word = max(word, Vector::cast_from(-i32::MAX));
            }
        }
        T::cast_from(word)
    }
}

#[cube]
pub fn load_lane<T: Element>(
    words: &[Vector<Stored, Lanes>],
    first: usize,
    #[comptime] lanes: usize,
    #[comptime] lane: usize,
) -> T {
    T::cast_from(words[checked(words, first / lanes)].extract(lane))
}

/// Loads the elements at `offset` and `offset + 1`. Scattered reads are limited by the number of load
/// instructions, and three pairs in four lie within one aligned vector, which takes a single load.
#[cube]
pub fn load_pair<T: Element>(words: &[Vector<Stored, Lanes>], offset: usize) -> (T, T) {
    let word = Vector::<T, Lanes>::cast_from(words[checked(words, offset / 4)]);
    let mut beyond = T::from_int(0);
    if offset % 4 == 3 {
        beyond = T::cast_from(words[checked(words, offset / 4 + 1)].extract(0usize));
    }
    let (odd, upper) = (offset & 1 == 1, offset & 2 == 2);
    let first = select(upper, word.extract(2usize), word.extract(0usize));
    let second = select(upper, word.extract(3usize), word.extract(1usize));
    let third = select(upper, beyond, word.extract(2usize));
    (select(odd, second, first), select(odd, third, second))
}

#[cube]
pub fn store<T: Element>(
    words: &mut [Vector<Stored, Lanes>],
    offset: usize,
    value: T,
    #[comptime] accumulates: bool,
) {
    let index = checked(&*words, offset);
    if accumulates {
        words[index] = Vector::cast_from(value + T::cast_from(words[index]));
    } else {
        words[index] = Vector::cast_from(value);
    }
}

#[cube]
pub fn store_rounded<R: Real>(
    words: &mut [Vector<Stored, Lanes>],
    offset: usize,
    value: R,
    #[comptime] range: (i128, i128),
) {
    let (low, end) = (R::new(comptime!(range.0 as f32)), R::new(comptime!(range.1 as f32)));
    let size = R::absolute(value);
    let whole = R::round_down(size);
    let away = whole + R::cast_from(size - whole >= R::new(0.5f32));
    let rounded = select(value < R::new(0.0f32), max(-away, low), away);
    let is_number = !is_nan::<R>(value);
    // A float may not hold the highest integer exactly, so saturation selects that integer and does not clamp.
    let fitting = Stored::cast_from(select(is_number && rounded < end, rounded, R::new(0.0f32)));
    let index = checked(&*words, offset);
    words[index] = Vector::new(select(is_number && rounded >= end, Stored::max_value(), fitting));
}

#[cube]
pub fn store_vector<T: Element>(
    words: &mut [Vector<Stored, Lanes>],
    first: usize,
    quad: Quad<T>,
    #[comptime] lanes: usize,
    #[comptime] accumulates: bool,
) {
    let mut word = Vector::<T, Lanes>::new(quad.x);
    word.insert(1usize, quad.y);
    if comptime!(lanes == 4) {
        word.insert(2usize, quad.z);
        word.insert(3usize, quad.w);
    }
    let index = checked(&*words, first / lanes);
    if accumulates {
        word += Vector::<T, Lanes>::cast_from(words[index]);
    }
    words[index] = Vector::cast_from(word);
}

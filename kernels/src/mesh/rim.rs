//! A hash that tells whether triangles close up: over a closed surface, it adds up to 0.

use crate::math::wrapping_mul_add;
use crate::prelude::*;
use crate::primitive::Triangle;

/// A hash of a triangle's edges, in which an edge cancels its reverse.
#[cube]
#[host_inline]
pub fn rim<R: Real>(triangle: Triangle<R>) -> i32 {
    let (a, b, c) = (hash::<R>(triangle.a), hash::<R>(triangle.b), hash::<R>(triangle.c));
    let (p, q, r) = (mix(a), mix(b), mix(c));
    let forwards = wrapping_mul_add(a, q, wrapping_mul_add(b, r, wrapping_mul_add(c, p, 0i32)));
    let backwards = wrapping_mul_add(b, p, wrapping_mul_add(c, q, wrapping_mul_add(a, r, 0i32)));
    wrapping_mul_add(backwards, -1i32, forwards)
}

#[cube]
#[host_inline]
fn hash<R: Real>(point: V3<R>) -> i32 {
    let mut state = 1i32;
    #[unroll]
    for axis in 0..3usize {
        let leading = R::to_single(point.along(axis));
        // A seam may have 0 on one side and -0 on the other.
        let bits = single_bits(leading);
        state = mix(state ^ select(bits & i32::MAX == 0, 0i32, bits));
        if comptime!(R::DTYPE.size() == 8) {
            state =
                mix(state ^ single_bits(R::to_single(point.along(axis) - R::from_single(leading))));
        }
    }
    state
}

#[cube]
#[host_inline]
fn mix(bits: i32) -> i32 {
    let product = wrapping_mul_add(bits ^ ((bits >> 16) & 0xffff), 0x61c8_8647i32, 1i32);
    product ^ ((product >> 15) & 0x1_ffff)
}

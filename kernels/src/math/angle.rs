//! Angles. Vulkan has no trigonometry in f64 and allows large errors in f32, and CUDA's needs the
//! toolkit at run time, so these are built from arithmetic.

use cubecl::prelude::*;

use super::{Real, V2, greater, lesser, one, within, zero};

/// `2 * pi` as a sum of pieces, each with so few bits that its product with a number of turns is exact.
const TURN: [f32; 6] =
    [6.25, 0.033_203_125, -1.764_297_5e-5, -1.748_485_4e-7, 2.977_396e-12, 2.288_475_6e-17];

/// An angle less enough whole turns to be within 8 of zero (Cody and Waite, 1980). It is NaN beyond
/// 1e6 in f32 and 1e12 in f64.
#[cube]
#[host_inline]
#[allow(clippy::needless_range_loop, reason = "a kernel unrolls only a range")]
pub fn unwound<R: Real>(angle: R) -> R {
    let mut rest = angle;
    if R::absolute(angle) > R::new(8.0f32) {
        let million = R::new(1e6f32);
        let limit = if comptime!(R::DTYPE.size() == 8) { million * million } else { million };
        let turns = R::round_down(angle / (R::pi() + R::pi()) + R::new(0.5f32));
        #[unroll]
        for piece in 0..comptime!(TURN.len()) {
            // The clamp keeps a compiler under fast math from adding the pieces up first.
            rest = lesser(rest - turns * R::new(comptime!(TURN[piece])), limit);
        }
        rest = select(R::absolute(angle) <= limit, rest, R::not_a_number());
    }
    rest
}

/// Wraps an angle of a few turns into `[-pi, pi)`.
#[cube]
#[inline]
pub fn wrap_angle<R: Real>(angle: R) -> R {
    let turn = R::pi() + R::pi();
    let wrapped = angle - turn * R::round_down((angle + R::pi()) / turn);
    let lifted = select(wrapped < -R::pi(), wrapped + turn, wrapped);
    select(lifted >= R::pi(), lifted - turn, lifted)
}

/// The direction of `(x, y)` in `(-pi, pi]`, and 0 for the origin.
#[cube]
pub fn direction_angle<R: Real>(x: R, y: R) -> R {
    let (run, rise) = (R::absolute(x), R::absolute(y));
    let longer = greater(run, rise);
    let mut tangent = select(longer == zero::<R>(), zero::<R>(), lesser(run, rise) / longer);
    // Halving the angle three times leaves a tangent below 0.1, where eight terms of the series
    // reach f64 precision.
    #[unroll]
    for _halving in 0..3usize {
        tangent /= one::<R>() + R::root(one::<R>() + tangent * tangent);
    }
    let mut series = zero::<R>();
    #[unroll]
    for term in 0..8usize {
        series = one::<R>() / R::from_index(15 - 2 * term) - tangent * tangent * series;
    }
    let acute = R::new(8.0f32) * tangent * series;
    let quadrant = select(rise > run, R::pi() * R::new(0.5f32) - acute, acute);
    let half = select(x < zero::<R>(), R::pi() - quadrant, quadrant);
    select(y < zero::<R>(), -half, half)
}

/// The unit vector at an angle of a few turns.
#[cube]
#[inline]
pub fn direction_of<R: Real>(angle: R) -> V2<R> {
    // Less the nearest quarter turn, the angle is below 0.8, where these terms reach the type's precision.
    let quarter = R::pi() * R::new(0.5f32);
    let wrapped = wrap_angle::<R>(angle);
    let quarters =
        R::round_down(within::<R>(wrapped / quarter + R::new(2.5f32), zero::<R>(), R::new(4.0f32)));
    let rest = wrapped - (quarters - R::new(2.0f32)) * quarter;
    let terms = comptime!(if R::DTYPE.size() == 8 { 8usize } else { 4usize });
    let mut cosine = one::<R>();
    let mut sine = one::<R>();
    #[unroll]
    for term in 0..terms {
        let order = 2 * (terms - term);
        cosine =
            one::<R>() - rest * rest * (one::<R>() / R::from_index(order * (order - 1))) * cosine;
        sine = one::<R>() - rest * rest * (one::<R>() / R::from_index(order * (order + 1))) * sine;
    }
    let turns = R::to_index(quarters);
    let near = V2::<R> { x: cosine, y: sine * rest };
    near.left().or(turns & 1 == 1, near) * select(turns & 2 == 2, one::<R>(), -one::<R>())
}

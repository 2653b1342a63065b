//! Angles. Vulkan has no trigonometry in f64 and allows large errors in f32, and CUDA's needs the
//! toolkit at run time, so these are built from arithmetic.

use cubecl::prelude::*;

use super::{Real, V2, greater, lesser, one, within, zero};

/// Wraps an angle into `[-pi, pi)`.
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
    // Three halvings leave a tangent below 0.1, where eight terms of the series fill an f64.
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

/// The unit vector at an angle.
#[cube]
#[inline]
pub fn direction_of<R: Real>(angle: R) -> V2<R> {
    // Less the nearest quarter turn, the angle is below 0.8, where these terms fill the type.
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

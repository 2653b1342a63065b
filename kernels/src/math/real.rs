//! Floating-point functions that run both in a kernel and as plain Rust.

use cubecl::prelude::*;

use super::Element;

/// `f32` or `f64`. CubeCL's generic intrinsics panic on the host, whereas on a concrete type the
/// same call is Rust's own method there, so each is wrapped once here.
#[cube]
pub trait Real: Float + Element + LaunchArg<RuntimeArg = Self> {
    fn root(x: Self) -> Self;
    fn absolute(x: Self) -> Self;
    fn round_down(x: Self) -> Self;
    /// Truncates `x`, which is in `0..2^31`.
    fn to_index(x: Self) -> usize;
    /// Truncates `x`, which is within `2^31` of zero.
    fn to_signed(x: Self) -> i32;
    /// Converts an index below `2^31`.
    fn from_index(index: usize) -> Self;
    fn to_single(x: Self) -> f32;
    fn from_single(x: f32) -> Self;
    fn pi() -> Self;
    /// The gap between 1 and the next number.
    fn spacing_at_one() -> Self;
    fn not_a_number() -> Self;
    fn infinite() -> Self;
}

macro_rules! real {
    ($float:ident) => {
        #[cube]
        #[allow(clippy::unnecessary_cast)]
        impl Real for $float {
            #[host_inline]
            fn root(x: $float) -> $float {
                x.sqrt()
            }

            #[host_inline]
            fn absolute(x: $float) -> $float {
                x.abs()
            }

            #[host_inline]
            fn round_down(x: $float) -> $float {
                x.floor()
            }

            #[host_inline]
            fn to_index(x: $float) -> usize {
                x as i32 as usize
            }

            #[host_inline]
            fn to_signed(x: $float) -> i32 {
                x as i32
            }

            #[host_inline]
            fn from_index(index: usize) -> $float {
                index as i32 as $float
            }

            #[host_inline]
            fn to_single(x: $float) -> f32 {
                x as f32
            }

            #[host_inline]
            fn from_single(x: f32) -> $float {
                x as $float
            }

            #[host_inline]
            fn pi() -> $float {
                std::$float::consts::PI.runtime()
            }

            #[host_inline]
            fn spacing_at_one() -> $float {
                comptime!(<$float>::EPSILON).runtime()
            }

            #[host_inline]
            fn not_a_number() -> $float {
                single_from_bits(0x7fc0_0000i32) as $float
            }

            #[host_inline]
            fn infinite() -> $float {
                single_from_bits(INFINITY_BITS) as $float
            }
        }
    };
}
real!(f32);
real!(f64);

const INFINITY_BITS: i32 = 0x7f80_0000;

/// Declares a reinterpretation of bits, which CubeCL only has on the device.
macro_rules! bit_cast {
    ($name:ident: $from:ty => $to:ty) => {
        #[host_inline]
        pub fn $name(value: $from) -> $to {
            <$to>::from_ne_bytes(value.to_ne_bytes())
        }

        pub mod $name {
            use cubecl::prelude::*;

            pub fn expand(scope: &Scope, value: NativeExpand<$from>) -> NativeExpand<$to> {
                <$to>::__expand_reinterpret(scope, value)
            }
        }
    };
}
bit_cast!(single_bits: f32 => i32);
bit_cast!(single_from_bits: i32 => f32);
bit_cast!(unsigned: i32 => u32);

/// Tests bits, since shader compilers may assume that no float is NaN. An f64 beyond the range of
/// f32 counts as infinite, because WGSL cannot always see the bits of one.
#[cube]
#[host_inline]
pub fn is_finite<R: Real>(x: R) -> bool {
    single_bits(R::to_single(x)) & 0x7fff_ffff < INFINITY_BITS
}

#[cube]
#[host_inline]
pub fn is_nan<R: Real>(x: R) -> bool {
    single_bits(R::to_single(x)) & 0x7fff_ffff > INFINITY_BITS
}

#[cube]
#[host_inline]
pub fn zero<R: Real>() -> R {
    R::new(0.0f32)
}

#[cube]
#[host_inline]
pub fn one<R: Real>() -> R {
    R::new(1.0f32)
}

/// Declares the smaller or the larger of two numbers. Unlike CubeCL's `min` and `max`, it accepts NaN on the host.
macro_rules! extreme {
    ($name:ident, $beats:tt, $intrinsic:ident) => {
        #[host_inline]
        pub fn $name<T: PartialOrd>(a: T, b: T) -> T {
            if a $beats b { a } else { b }
        }

        pub mod $name {
            use std::any::TypeId;

            use cubecl::prelude::*;

            /// A GPU emulates the minimum or maximum of f64, at twice the cost of a comparison.
            pub fn expand<T: Numeric>(
                scope: &Scope,
                a: NativeExpand<T>,
                b: NativeExpand<T>,
            ) -> NativeExpand<T> {
                match TypeId::of::<T>() == TypeId::of::<f64>() {
                    true => compared::expand(scope, a.expand.into(), b.expand.into()).expand.into(),
                    false => $intrinsic::expand(scope, a, b),
                }
            }

            #[cube]
            fn compared(a: f64, b: f64) -> f64 {
                select(a $beats b, a, b)
            }
        }
    };
}
extreme!(lesser, <, min);
extreme!(greater, >, max);

/// A `select` that stays a branch on a CPU. It suits a condition that mostly holds, or that neighbouring items
/// share, so that the branch is predicted. A conditional move would make all that follows wait for the condition.
#[host_inline]
pub fn foreseen<T>(condition: bool, then: T, or_else: T) -> T {
    if condition {
        then
    } else {
        std::hint::cold_path();
        or_else
    }
}

pub mod foreseen {
    pub use cubecl::prelude::select::expand;
}

/// `a * b + c` modulo `2^32`.
#[host_inline]
pub fn wrapping_mul_add(a: i32, b: i32, c: i32) -> i32 {
    a.wrapping_mul(b).wrapping_add(c)
}

pub mod wrapping_mul_add {
    use cubecl::prelude::*;

    pub use in_unsigned::expand;

    /// A GPU's compiler may assume that signed arithmetic does not overflow.
    #[cube]
    pub fn in_unsigned(a: i32, b: i32, c: i32) -> i32 {
        i32::reinterpret(u32::reinterpret(a) * u32::reinterpret(b) + u32::reinterpret(c))
    }
}

/// Clamps `x`; NaN becomes `low`.
#[cube]
#[host_inline]
pub fn within<R: Real>(x: R, low: R, high: R) -> R {
    select(x > low, select(x < high, x, high), low)
}

/// Truncates `x` into `0..=last`. The integer is clamped too, since under fast math, which is
/// Metal's default, a NaN may pass [`within`].
#[cube]
#[host_inline]
pub fn index_within<R: Real>(x: R, last: usize) -> usize {
    lesser(R::to_index(within::<R>(x, zero::<R>(), R::from_index(last))), last)
}

/// `1 / x`, or 0 at 0, which is the derivative that a zero length gets.
#[cube]
#[host_inline]
pub fn reciprocal_or_zero<R: Real>(x: R) -> R {
    select(x == zero::<R>(), zero::<R>(), one::<R>() / x)
}

/// Interpolates linearly, and gives `b` itself at `t = 1`.
#[cube]
#[host_inline]
pub fn lerp<R: Real>(a: R, b: R, t: R) -> R {
    select(t == one::<R>(), b, a + t * (b - a))
}

/// What fills the slots of a result that hold nothing.
#[cube]
#[host_inline]
pub fn padding<R: Real>(zeroed: bool) -> R {
    select(zeroed, zero::<R>(), R::not_a_number())
}

/// -1, 0 or 1.
#[cube]
#[host_inline]
pub fn sign<R: Real>(x: R) -> R {
    select(x > zero::<R>(), one::<R>(), select(x < zero::<R>(), -one::<R>(), zero::<R>()))
}

/// Whether exactly one holds. CubeCL's C++ compiler cannot compare booleans.
#[cube]
#[host_inline]
pub fn differ(a: bool, b: bool) -> bool {
    a as u32 != b as u32
}

/// A generous bound on the relative error of a short formula.
#[cube]
#[host_inline]
pub fn rounding<R: Real>() -> R {
    R::new(16.0f32) * R::spacing_at_one()
}

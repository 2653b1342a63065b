//! Small vectors. `V3` also serves the ops that take 2-D or 3-D input, with `z` at 0 in the plane.

use cubecl::prelude::*;

use super::{Quad, Real, greater, is_finite, lerp, lesser, reciprocal_or_zero, zero};

macro_rules! vector {
    ($name:ident, $expand:ident, $first:ident $(, $axis:ident)+) => {
        #[derive(CubeType, CubeTypeMut, Clone, Copy)]
        #[expand(derive(Clone, Copy))]
        pub struct $name<R: Real> {
            pub $first: R,
            $(pub $axis: R),+
        }

        #[cube]
        impl<R: Real> $name<R> {
            #[host_inline]
            pub fn splat(value: R) -> $name<R> {
                $name::<R> { $first: value, $($axis: value),+ }
            }

            #[host_inline]
            fn plus(self, other: $name<R>) -> $name<R> {
                $name::<R> { $first: self.$first + other.$first, $($axis: self.$axis + other.$axis),+ }
            }

            #[host_inline]
            fn minus(self, other: $name<R>) -> $name<R> {
                $name::<R> { $first: self.$first - other.$first, $($axis: self.$axis - other.$axis),+ }
            }

            /// The product axis by axis.
            #[host_inline]
            pub fn times(self, other: $name<R>) -> $name<R> {
                $name::<R> { $first: self.$first * other.$first, $($axis: self.$axis * other.$axis),+ }
            }

            #[host_inline]
            fn scaled(self, factor: R) -> $name<R> {
                self.times($name::<R>::splat(factor))
            }

            #[host_inline]
            pub fn dot(self, other: $name<R>) -> R {
                self.$first * other.$first $(+ self.$axis * other.$axis)+
            }

            #[host_inline]
            pub fn least(self, other: $name<R>) -> $name<R> {
                $name::<R> {
                    $first: lesser(self.$first, other.$first),
                    $($axis: lesser(self.$axis, other.$axis)),+
                }
            }

            #[host_inline]
            pub fn most(self, other: $name<R>) -> $name<R> {
                $name::<R> {
                    $first: greater(self.$first, other.$first),
                    $($axis: greater(self.$axis, other.$axis)),+
                }
            }

            #[host_inline]
            pub fn absolute(self) -> $name<R> {
                $name::<R> { $first: R::absolute(self.$first), $($axis: R::absolute(self.$axis)),+ }
            }

            /// The largest coordinate.
            #[host_inline]
            pub fn largest(self) -> R {
                let mut largest = self.$first;
                $(largest = greater(largest, self.$axis);)+
                largest
            }

            #[host_inline]
            pub fn length(self) -> R {
                R::root(self.dot(self))
            }

            /// The direction, or zero for a vector of no length.
            #[host_inline]
            pub fn unit(self) -> $name<R> {
                self.scaled(reciprocal_or_zero::<R>(self.length()))
            }

            /// Takes a gradient by `self.unit()` back to `self`.
            #[host_inline]
            pub fn unit_adjoint(self, gradient: $name<R>) -> $name<R> {
                let inverse = reciprocal_or_zero::<R>(self.length());
                let direction = self.scaled(inverse);
                gradient.minus(direction.scaled(direction.dot(gradient))).scaled(inverse)
            }

            #[host_inline]
            pub fn lerp(self, other: $name<R>, t: R) -> $name<R> {
                $name::<R> {
                    $first: lerp::<R>(self.$first, other.$first, t),
                    $($axis: lerp::<R>(self.$axis, other.$axis, t)),+
                }
            }

            #[host_inline]
            pub fn is_finite(self) -> bool {
                is_finite::<R>(self.$first) $(&& is_finite::<R>(self.$axis))+
            }

            #[host_inline]
            pub fn equals(self, other: $name<R>) -> bool {
                self.$first == other.$first $(&& self.$axis == other.$axis)+
            }

            /// `self` if `keep`, else `other`.
            #[host_inline]
            pub fn or(self, keep: bool, other: $name<R>) -> $name<R> {
                $name::<R> {
                    $first: select(keep, self.$first, other.$first),
                    $($axis: select(keep, self.$axis, other.$axis)),+
                }
            }
        }

        impl<R: Real> std::ops::Add for $name<R> {
            type Output = Self;

            #[host_inline]
            fn add(self, other: Self) -> Self {
                self.plus(other)
            }
        }

        impl<R: Real> std::ops::Sub for $name<R> {
            type Output = Self;

            #[host_inline]
            fn sub(self, other: Self) -> Self {
                self.minus(other)
            }
        }

        impl<R: Real> std::ops::Mul<R> for $name<R> {
            type Output = Self;

            #[host_inline]
            fn mul(self, factor: R) -> Self {
                self.scaled(factor)
            }
        }

        impl<R: Real> std::ops::AddAssign for $name<R> {
            #[host_inline]
            fn add_assign(&mut self, other: Self) {
                *self = self.plus(other);
            }
        }

        // CubeCL turns operators into calls of these names.
        impl<R: Real> $expand<R> {
            pub fn __expand_add_method(self, scope: &Scope, other: Self) -> Self {
                self.__expand_plus_method(scope, other)
            }

            pub fn __expand_sub_method(self, scope: &Scope, other: Self) -> Self {
                self.__expand_minus_method(scope, other)
            }

            pub fn __expand_mul_method(self, scope: &Scope, factor: NativeExpand<R>) -> Self {
                self.__expand_scaled_method(scope, factor)
            }

            pub fn __expand_add_assign_method(&mut self, scope: &Scope, other: Self) {
                let sum = self.__expand_plus_method(scope, other);
                self.__expand_assign_method(scope, sum);
            }
        }
    };
}
vector!(V2, V2Expand, x, y);
vector!(V3, V3Expand, x, y, z);

#[cube]
impl<R: Real> V2<R> {
    #[host_inline]
    pub fn cross(self, other: V2<R>) -> R {
        self.x * other.y - self.y * other.x
    }

    /// A quarter turn anticlockwise.
    #[host_inline]
    pub fn left(self) -> V2<R> {
        V2::<R> { x: -self.y, y: self.x }
    }

    #[host_inline]
    pub fn lifted(self) -> V3<R> {
        V3::<R> { x: self.x, y: self.y, z: zero::<R>() }
    }
}

#[cube]
impl<R: Real> V3<R> {
    #[host_inline]
    pub fn new(x: R, y: R, z: R) -> V3<R> {
        V3::<R> { x, y, z }
    }

    /// The quotient axis by axis.
    #[host_inline]
    pub fn over(self, other: V3<R>) -> V3<R> {
        V3::<R> { x: self.x / other.x, y: self.y / other.y, z: self.z / other.z }
    }

    #[host_inline]
    pub fn of(quad: Quad<R>) -> V3<R> {
        V3::<R> { x: quad.x, y: quad.y, z: quad.z }
    }

    #[host_inline]
    pub fn with(self, fourth: R) -> Quad<R> {
        Quad::<R> { x: self.x, y: self.y, z: self.z, w: fourth }
    }

    #[host_inline]
    pub fn zero() -> V3<R> {
        V3::<R>::splat(zero::<R>())
    }

    /// `length` along one axis.
    #[host_inline]
    pub fn on_axis(axis: usize, length: R) -> V3<R> {
        V3::<R> {
            x: select(axis == 0, length, zero::<R>()),
            y: select(axis == 1, length, zero::<R>()),
            z: select(axis == 2, length, zero::<R>()),
        }
    }

    #[host_inline]
    pub fn along(self, axis: usize) -> R {
        select(axis == 0, self.x, select(axis == 1, self.y, self.z))
    }

    #[host_inline]
    pub fn cross(self, other: V3<R>) -> V3<R> {
        V3::<R> {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }

    /// The direction and the length, also of a vector whose square would overflow or vanish, as that
    /// of an area soon does. Both are zero for a vector too short to divide by.
    #[host_inline]
    pub fn polar(self) -> (V3<R>, R) {
        let scale = self.absolute().largest();
        let is_long = scale > R::new(f32::MIN_POSITIVE);
        let scaled = self * select(is_long, R::new(1.0f32) / scale, zero::<R>());
        (scaled.unit(), scaled.length() * scale)
    }

    /// Takes a gradient by the direction of [`V3::polar`] back to `self`.
    #[host_inline]
    pub fn polar_adjoint(self, gradient: V3<R>) -> V3<R> {
        let (direction, length) = self.polar();
        gradient.across(direction) * reciprocal_or_zero::<R>(length)
    }

    /// The part that is perpendicular to a unit vector.
    #[host_inline]
    pub fn across(self, axis: V3<R>) -> V3<R> {
        self - axis * self.dot(axis)
    }

    /// The view from above.
    #[host_inline]
    pub fn plan(self) -> V2<R> {
        V2::<R> { x: self.x, y: self.y }
    }
}

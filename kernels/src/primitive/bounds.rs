//! Boxes along the axes.

use crate::prelude::*;

/// An empty box runs from `HUGE` down to `-HUGE`. A box from `-HUGE` up to `HUGE` marks a shape
/// that is not finite.
pub const HUGE: f32 = f32::MAX;

macro_rules! bounds {
    ($name:ident, $vector:ident) => {
        #[derive(CubeType, CubeTypeMut, Clone, Copy)]
        #[expand(derive(Clone, Copy))]
        pub struct $name<R: Real> {
            pub low: $vector<R>,
            pub high: $vector<R>,
        }

        #[cube]
        impl<R: Real> $name<R> {
            #[host_inline]
            pub fn at(point: $vector<R>) -> $name<R> {
                $name::<R> { low: point, high: point }
            }

            #[host_inline]
            pub fn between(a: $vector<R>, b: $vector<R>) -> $name<R> {
                $name::<R> { low: a.least(b), high: a.most(b) }
            }

            /// How far apart two boxes are on each axis; negative where they overlap.
            #[host_inline]
            pub fn gaps(self, other: $name<R>) -> $vector<R> {
                (self.low - other.high).most(other.low - self.high)
            }

            /// A lower bound on the squared distance between points of the two boxes, however a
            /// compiler rounds.
            #[host_inline]
            pub fn separation_squared(self, other: $name<R>) -> R {
                let apart = self.gaps(other).most($vector::<R>::splat(zero::<R>()));
                apart.dot(apart) * (one::<R>() - R::new(4.0f32) * R::spacing_at_one())
            }

            #[host_inline]
            pub fn clamp(self, point: $vector<R>) -> $vector<R> {
                point.most(self.low).least(self.high)
            }
        }
    };
}
bounds!(Box2, V2);
bounds!(Box3, V3);

#[cube]
impl<R: Real> Box3<R> {
    #[host_inline]
    pub fn empty() -> Box3<R> {
        Box3::<R> { low: V3::<R>::splat(R::new(HUGE)), high: V3::<R>::splat(R::new(-HUGE)) }
    }

    #[host_inline]
    pub fn is_empty(self) -> bool {
        self.low.x > self.high.x
    }

    #[host_inline]
    pub fn union(self, other: Box3<R>) -> Box3<R> {
        Box3::<R> { low: self.low.least(other.low), high: self.high.most(other.high) }
    }

    /// The largest magnitude of a coordinate of the box or of a point.
    #[host_inline]
    pub fn reach(self, point: V3<R>) -> R {
        (self.low * -one::<R>()).most(self.high).most(point.absolute()).largest()
    }

    #[host_inline]
    pub fn centre(self) -> V3<R> {
        self.low.lerp(self.high, R::new(0.5f32))
    }

    /// Widens a shape's box to allow for the rounding of points on it. The margin grows with the shape's size,
    /// and not with its distance from the origin. A shape that is not finite fills all space.
    #[host_inline]
    pub fn loosened(self, is_finite: bool) -> Box3<R> {
        let room = V3::<R>::splat((self.high - self.low).largest() * rounding::<R>());
        let (lowest, highest) = (V3::<R>::splat(R::new(-HUGE)), V3::<R>::splat(R::new(HUGE)));
        Box3::<R> {
            low: (self.low - room).most(lowest).or(is_finite, lowest),
            high: (self.high + room).least(highest).or(is_finite, highest),
        }
    }

    /// The view from above.
    #[host_inline]
    pub fn plan(self) -> Box2<R> {
        Box2::<R> { low: self.low.plan(), high: self.high.plan() }
    }
}

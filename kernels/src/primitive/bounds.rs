//! Boxes along the axes.

use crate::prelude::*;

/// The edge of an empty box, which is inside out. A box this large the right way out holds
/// something that is not finite.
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
            #[inline(always)]
            pub fn at(point: $vector<R>) -> $name<R> {
                $name::<R> { low: point, high: point }
            }

            #[inline(always)]
            pub fn between(a: $vector<R>, b: $vector<R>) -> $name<R> {
                $name::<R> { low: a.least(b), high: a.most(b) }
            }

            /// How far apart two boxes are on each axis; negative where they overlap.
            #[inline(always)]
            pub fn gaps(self, other: $name<R>) -> $vector<R> {
                (self.low - other.high).most(other.low - self.high)
            }

            /// A squared distance that no two points of the boxes undercut, however a compiler rounds.
            #[inline(always)]
            pub fn separation_squared(self, other: $name<R>) -> R {
                let apart = self.gaps(other).most($vector::<R>::splat(zero::<R>()));
                apart.dot(apart) * (one::<R>() - R::new(4.0f32) * R::spacing_at_one())
            }

            #[inline(always)]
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
    #[inline(always)]
    pub fn empty() -> Box3<R> {
        Box3::<R> { low: V3::<R>::splat(R::new(HUGE)), high: V3::<R>::splat(R::new(-HUGE)) }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.low.x > self.high.x
    }

    #[inline(always)]
    pub fn union(self, other: Box3<R>) -> Box3<R> {
        Box3::<R> { low: self.low.least(other.low), high: self.high.most(other.high) }
    }

    /// The largest magnitude of a coordinate of the box or of a point.
    #[inline(always)]
    pub fn reach(self, point: V3<R>) -> R {
        (self.low * -one::<R>()).most(self.high).most(point.absolute()).largest()
    }

    #[inline(always)]
    pub fn centre(self) -> V3<R> {
        self.low.lerp(self.high, R::new(0.5f32))
    }

    /// The box of a shape, with room for the rounding of points on it. That grows with the shape's
    /// size and not with its place. A shape that is not finite fills all space.
    #[inline(always)]
    pub fn loosened(self, is_finite: bool) -> Box3<R> {
        let room = V3::<R>::splat((self.high - self.low).largest() * rounding::<R>());
        let (lowest, highest) = (V3::<R>::splat(R::new(-HUGE)), V3::<R>::splat(R::new(HUGE)));
        Box3::<R> {
            low: (self.low - room).most(lowest).or(is_finite, lowest),
            high: (self.high + room).least(highest).or(is_finite, highest),
        }
    }

    /// The view from above.
    #[inline(always)]
    pub fn plan(self) -> Box2<R> {
        Box2::<R> { low: self.low.plan(), high: self.high.plan() }
    }
}

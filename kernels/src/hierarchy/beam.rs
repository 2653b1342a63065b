//! A ray, prepared for the slab test against boxes (Kay and Kajiya, 1986).
//!
//! The ray widens into a thin cone, which covers the rounding of a hit at any distance. So the margin at a box
//! depends on that box's distance, and not on how far the rest of the geometry reaches.

use super::{Forest, Probe, Tree};
use crate::prelude::*;
use crate::primitive::{Box3, HUGE};

/// The cone along one axis.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Slab<R: Real> {
    /// The reciprocal speeds of its leading and trailing sides.
    leading: R,
    trailing: R,
    /// Where those two sides start, each times its reciprocal speed.
    early: R,
    late: R,
}

#[cube]
impl<R: Real> Slab<R> {
    /// No coordinate is larger than `reach`.
    #[host_inline]
    fn new(origin: R, direction: R, reach: R) -> Slab<R> {
        // The least speed keeps coordinates finite when they are divided by it.
        let least = greater(R::new(1e-30f32), reach * R::new(1e-37f32));
        let slack = R::absolute(origin) * (R::new(4.0f32) * R::spacing_at_one())
            + least * (R::new(4.0f32) * reach + one::<R>());
        let forward = select(direction < zero::<R>(), -one::<R>(), one::<R>());
        let leading = forward / (direction * forward + rounding::<R>());
        let trailing = forward / greater(direction * forward - rounding::<R>(), least);
        let (early, late) = (origin + forward * slack, origin - forward * slack);
        Slab::<R> { leading, trailing, early: early * leading, late: late * trailing }
    }

    /// The distances at which the cone enters and leaves a slab.
    #[host_inline]
    fn span(self, low: R, high: R) -> (R, R) {
        let rises = self.leading > zero::<R>();
        (
            select(rises, low, high) * self.leading - self.early,
            select(rises, high, low) * self.trailing - self.late,
        )
    }
}

/// Scores boxes by the distance at which a ray enters them.
#[derive(CubeType)]
pub struct Beam<R: Real> {
    x: Slab<R>,
    y: Slab<R>,
    z: Slab<R>,
    /// A bound on how far rounding can move any point of the geometry across the ray. One far vertex makes it
    /// large. A [sieve](super::sieve) then rejects fewer shapes, but the boxes still prune.
    pub slack: R,
}

#[cube]
impl<R: Real> Beam<R> {
    /// The direction has unit length.
    #[host_inline]
    pub fn new(forest: &Forest<R>, tree: Tree, origin: V3<R>, direction: V3<R>) -> Beam<R> {
        let reach = forest.bounds(tree.base + 1).reach(origin);
        Beam::<R> {
            x: Slab::<R>::new(origin.x, direction.x, reach),
            y: Slab::<R>::new(origin.y, direction.y, reach),
            z: Slab::<R>::new(origin.z, direction.z, reach),
            slack: rounding::<R>() * reach + R::new(1e-30f32),
        }
    }

    /// The distance at which the ray enters a box, or `HUGE`.
    #[host_inline]
    pub fn entry(&self, bounds: Box3<R>, #[comptime] has_heights: bool) -> R {
        let (entry, exit) = self.span(bounds, has_heights);
        select(entry <= exit, entry, R::new(HUGE))
    }

    /// The distances at which the ray enters and leaves a box. On a miss the first is the greater.
    #[host_inline]
    pub fn span(&self, bounds: Box3<R>, #[comptime] has_heights: bool) -> (R, R) {
        let (enters_x, leaves_x) = self.x.span(bounds.low.x, bounds.high.x);
        let (enters_y, leaves_y) = self.y.span(bounds.low.y, bounds.high.y);
        let mut entry = greater(greater(enters_x, enters_y), zero::<R>());
        let mut exit = lesser(leaves_x, leaves_y);
        if has_heights {
            let (enters_z, leaves_z) = self.z.span(bounds.low.z, bounds.high.z);
            entry = greater(entry, enters_z);
            exit = lesser(exit, leaves_z);
        }
        (entry, exit)
    }
}

#[cube]
impl<R: Real> Probe<R> for Beam<R> {
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        probe.entry(forest.bounds(place), comptime!(forest.layout.has_heights()))
    }
}

//! Where a ray meets a segment, and the walk that finds the first such place.

use super::nearest::Best;
use super::segment::side;
use super::tree::{Bounds, Forest, HUGE, LEAF, Tree};
use super::walk::{Probe, Walk, advance};
use crate::prelude::*;

/// The segments that are sifted at once: a bit for each.
const SIFTED: usize = 32;

#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Ray<R: Real> {
    pub origin: V2<R>,
    /// Of unit length.
    pub direction: V2<R>,
}

#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Strike<R: Real> {
    /// `HUGE` on a miss.
    pub distance: R,
    /// From 0 at the segment's start to 1 at its end.
    pub t: R,
    /// Whether the ray runs along the segment.
    pub glancing: bool,
}

#[cube]
impl<R: Real> Ray<R> {
    /// Which side of the ray a vertex is on depends on that vertex alone, so the two segments that
    /// share it agree, and no ray slips between them.
    #[inline(always)]
    pub fn strike(self, a: V2<R>, b: V2<R>) -> Strike<R> {
        let (start, end) = (a - self.origin, b - self.origin);
        let (before, after) = (side::<R>(self.direction, start), side::<R>(self.direction, end));
        let glancing = before == after;
        let mut distance = R::new(HUGE);
        let mut t = zero::<R>();
        if lesser(before, after) <= zero::<R>() && greater(before, after) >= zero::<R>() {
            let (near, far) = (start.dot(self.direction), end.dot(self.direction));
            t = select(
                glancing,
                select(far < near, one::<R>(), zero::<R>()),
                before / (before - after),
            );
            let along = lerp::<R>(near, far, t);
            // Rounding must not put a wall that the origin lies on behind it.
            let astride = lesser(near, far) <= zero::<R>() && greater(near, far) >= zero::<R>();
            if astride && (glancing || side::<R>(start, end) == zero::<R>()) {
                distance = zero::<R>();
            } else if along >= zero::<R>() {
                distance = along;
            }
        }
        Strike::<R> { distance, t, glancing }
    }

    /// 1 if the segment's left side faces the ray, else -1.
    #[inline(always)]
    pub fn facing(self, chord: V2<R>) -> R {
        select(chord.left().dot(self.direction) > zero::<R>(), -one::<R>(), one::<R>())
    }

    /// The unit normal that faces the ray. Along a segment, the ray meets its end head on.
    #[inline(always)]
    pub fn normal(self, chord: V2<R>, strike: Strike<R>) -> V2<R> {
        (self.direction * -one::<R>()).or(strike.glancing, chord.left().unit() * self.facing(chord))
    }
}

/// A ray as the slab test wants it (Kay and Kajiya, 1986), with boxes grown by its rounding.
#[derive(CubeType)]
struct Slabs<R: Real> {
    inverse: V2<R>,
    /// The origin, moved so as to meet each slab early and to leave it late, times `inverse`.
    early: V2<R>,
    late: V2<R>,
}

#[cube]
impl<R: Real> Probe<R> for Slabs<R> {
    #[inline(always)]
    fn bound(probe: &Self, bounds: Bounds<R>) -> R {
        let (east, north) = (probe.inverse.x > zero::<R>(), probe.inverse.y > zero::<R>());
        let near = V2::<R> {
            x: select(east, bounds.low.x, bounds.high.x),
            y: select(north, bounds.low.y, bounds.high.y),
        };
        let far = V2::<R> {
            x: select(east, bounds.high.x, bounds.low.x),
            y: select(north, bounds.high.y, bounds.low.y),
        };
        let (enters, leaves) =
            (near.times(probe.inverse) - probe.early, far.times(probe.inverse) - probe.late);
        let entry = greater(greater(enters.x, enters.y), zero::<R>());
        select(entry <= lesser(leaves.x, leaves.y), entry, R::new(HUGE))
    }
}

/// The first segment within `range`, scored by its distance.
#[cube]
#[inline(always)]
pub fn first_strike<R: Real>(forest: &Forest<R>, tree: Tree, ray: Ray<R>, range: R) -> Best<R> {
    let reach = forest.bounds(tree, 1usize).union(Bounds::<R>::around(ray.origin, zero::<R>()));
    let scale = greater(greater(-reach.low.x, reach.high.x), greater(-reach.low.y, reach.high.y));
    let slack = R::new(16.0f32) * R::spacing_at_one() * scale + R::new(1e-30f32);
    let forward = V2::<R> {
        x: select(ray.direction.x < zero::<R>(), -one::<R>(), one::<R>()),
        y: select(ray.direction.y < zero::<R>(), -one::<R>(), one::<R>()),
    };
    // The least speed keeps coordinates finite when they are divided by it.
    let (speed, least) =
        (ray.direction.times(forward), greater(R::new(1e-18f32), scale * R::new(1e-37f32)));
    let inverse =
        V2::<R> { x: forward.x / greater(speed.x, least), y: forward.y / greater(speed.y, least) };
    let probe = Slabs::<R> {
        inverse,
        early: (ray.origin + forward * slack).times(inverse),
        late: (ray.origin - forward * slack).times(inverse),
    };
    let mut best = Best::<R>::none();
    best.score = lesser(best.score, range);
    let mut walk = Walk::above_leaves::<R>(
        forest,
        tree,
        comptime!((SIFTED / LEAF).ilog2() as usize).runtime(),
    );
    while advance::<R, Slabs<R>>(&mut walk, forest, tree, &probe, best.score) {
        let (start, end) = walk.slots(tree);
        let mut first = start;
        while first < end {
            let mut due = sift::<R>(forest, ray, slack, first, lesser(end - first, SIFTED));
            while due != 0 {
                let slot = first + due.trailing_zeros() as usize;
                let (a, b) = forest.segment(slot);
                best.consider(forest, slot, ray.strike(a, b).distance);
                due &= due - 1;
            }
            first += SIFTED;
        }
    }
    best
}

/// A bit for each of `count` slots whose segment comes within `slack` of the ray's line. It has no
/// branches, and leaves so few that the lanes of a plane mostly try theirs together.
#[cube]
#[inline(always)]
fn sift<R: Real>(forest: &Forest<R>, ray: Ray<R>, slack: R, first: usize, count: usize) -> u32 {
    let line = ray.direction.cross(ray.origin);
    let (low, high) = (line - slack, line + slack);
    let mut due = 0u32;
    let mut done = 0usize;
    while done + LEAF <= count {
        let mut leaf = 0u32;
        #[unroll]
        for index in 0..LEAF {
            leaf |= spans::<R>(forest, ray, first + done + index, low, high) << index as u32;
        }
        due |= leaf << done as u32;
        done += LEAF;
    }
    for index in done..count {
        due |= spans::<R>(forest, ray, first + index, low, high) << index as u32;
    }
    due
}

#[cube]
#[inline(always)]
fn spans<R: Real>(forest: &Forest<R>, ray: Ray<R>, slot: usize, low: R, high: R) -> u32 {
    let (a, b) = forest.segment(slot);
    let (start, end) = (ray.direction.cross(a), ray.direction.cross(b));
    ((lesser(start, end) <= high) & (greater(start, end) >= low)) as u32
}

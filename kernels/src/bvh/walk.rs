//! The one walk through a hierarchy that every query uses.

use super::link::{FILLED, NON_ZERO, REVERSED};
use super::tree::{Bounds, Forest, Tree};
use crate::prelude::*;

/// Something that looks for segments.
#[cube]
pub trait Probe<R: Real>: CubeType + Sized {
    /// A score that no segment in the box undercuts. Lower scores are visited first.
    fn bound(probe: &Self, bounds: Bounds<R>) -> R;
}

/// A depth-first walk without a stack: bit `k` of `trail` says whether the sibling of the `k`-th
/// ancestor is still due (Barringer and Akenine-Möller, 2013).
#[derive(CubeType)]
pub struct Walk {
    node: u32,
    trail: u32,
    /// The walk stops at nodes from this one on.
    first_stop: usize,
}

#[cube]
impl Walk {
    /// A walk to the leaves.
    #[inline(always)]
    pub fn new<R: Real>(forest: &Forest<R>, tree: Tree) -> Walk {
        Walk::above_leaves::<R>(forest, tree, 0usize)
    }

    /// A walk that stops `levels` early, for a probe that tries segments more cheaply than boxes.
    #[inline(always)]
    pub fn above_leaves<R: Real>(forest: &Forest<R>, tree: Tree, levels: usize) -> Walk {
        let first_stop =
            select(forest.prunes(tree), lesser(tree.leaves, tree.leftmost >> levels), 0usize);
        // The root is due, as the sibling of node 0.
        Walk { node: 0u32, trail: 1u32, first_stop }
    }

    /// The slots to try now.
    #[inline(always)]
    pub fn slots(&self, tree: Tree) -> (usize, usize) {
        tree.slots(self.node as usize)
    }
}

/// Moves on to the next stop whose bound is at most `limit`, if there is one.
#[cube]
#[inline(always)]
pub fn advance<R: Real, P: Probe<R>>(
    walk: &mut Walk,
    forest: &Forest<R>,
    tree: Tree,
    probe: &P,
    limit: R,
) -> bool {
    let mut open = false;
    while !open && walk.trail != 0 {
        let climb = walk.trail.trailing_zeros();
        walk.node = (walk.node >> climb) ^ 1;
        walk.trail = (walk.trail >> climb) ^ 1;
        open = P::bound(probe, forest.bounds(tree, walk.node as usize)) <= limit;
        while open && (walk.node as usize) < walk.first_stop {
            let left = P::bound(probe, forest.bounds(tree, 2 * walk.node as usize));
            let right = P::bound(probe, forest.bounds(tree, 2 * walk.node as usize + 1));
            open = lesser(left, right) <= limit;
            walk.node = 2 * walk.node + (right < left) as u32;
            walk.trail = 2 * walk.trail + (greater(left, right) <= limit) as u32;
        }
    }
    open
}

/// The half-line to the right of a point.
#[derive(CubeType)]
struct Eastward<R: Real> {
    point: V2<R>,
}

#[cube]
impl<R: Real> Probe<R> for Eastward<R> {
    #[inline(always)]
    fn bound(probe: &Self, bounds: Bounds<R>) -> R {
        let point = probe.point;
        select(
            bounds.low.y <= point.y && point.y < bounds.high.y && point.x <= bounds.high.x,
            zero::<R>(),
            one::<R>(),
        )
    }
}

/// Whether a point lies in the interior of the geometry's rings, by its fill rule.
#[cube]
#[inline(always)]
pub fn encloses<R: Real>(forest: &Forest<R>, tree: Tree, point: V2<R>) -> bool {
    let probe = Eastward::<R> { point };
    let mut walk = Walk::new::<R>(forest, tree);
    let mut winding = 0i32;
    let mut seen = 0i32;
    while advance::<R, Eastward<R>>(&mut walk, forest, tree, &probe, zero::<R>()) {
        let (first, end) = walk.slots(tree);
        for slot in first..end {
            let (a, b) = forest.segment(slot);
            // A vertex level with the point counts as below it, for both its segments.
            if differ(a.y > point.y, b.y > point.y) {
                let on_left = (b - a).cross(point - a) > zero::<R>();
                let crosses = select(
                    differ(a.x > point.x, b.x > point.x),
                    !differ(on_left, b.y > a.y),
                    a.x > point.x,
                );
                if crosses {
                    let flags = forest.slot(slot).flags;
                    let turn = select(differ(b.y > a.y, flags & REVERSED != 0), 1i32, -1i32);
                    winding += select(flags & FILLED != 0, turn, 0i32);
                    seen = flags;
                }
            }
        }
    }
    select(seen & NON_ZERO != 0, winding, winding & 1) != 0
}

//! The one walk through a hierarchy that every query uses.

use super::{Forest, Tree};
use crate::prelude::*;
use crate::primitive::HUGE;

/// Something that looks for shapes.
#[cube]
pub trait Probe<R: Real>: CubeType + Sized {
    /// A lower bound on the score of every shape under the node at `place`. Lower scores are
    /// visited first. A node whose bound is over the limit is not asked about again.
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R;
}

/// A depth-first walk without a stack: bit `k` of `trail` says whether the sibling of the `k`-th
/// ancestor is still to be visited (Barringer and Akenine-Möller, 2013).
#[derive(CubeType)]
pub struct Walk {
    pub node: u32,
    trail: u32,
    /// Nodes from this number on are stops: the walk descends no further, and the caller tries their slots.
    first_stop: usize,
    #[cube(comptime)]
    packets: bool,
}

#[cube]
impl Walk {
    /// A walk to the leaves.
    #[host_inline]
    pub fn new<R: Real>(forest: &Forest<R>, tree: Tree) -> Walk {
        Walk::above_leaves::<R>(forest, tree, 0usize)
    }

    /// The same in [packets](Forest::in_packets), for a probe that may visit more than it needs.
    #[host_inline]
    pub fn in_packets<R: Real>(forest: &Forest<R>, tree: Tree) -> Walk {
        let first_stop = Walk::new::<R>(forest, tree).first_stop;
        Walk { node: 0u32, trail: 1u32, first_stop, packets: comptime!(forest.packets) }
    }

    /// A walk that stops `levels` above the leaves, for a probe that tests shapes more cheaply than boxes.
    #[host_inline]
    pub fn above_leaves<R: Real>(forest: &Forest<R>, tree: Tree, levels: usize) -> Walk {
        let first_stop = select(forest.prunes(tree), tree.first_stop(levels), 0usize);
        // The walk starts at node 0 with its sibling, the root, still to be visited.
        Walk { node: 0u32, trail: 1u32, first_stop, packets: false }
    }

    /// Goes to the deepest node that is still to be visited.
    #[host_inline]
    fn resume(&mut self) {
        let climb = self.trail.trailing_zeros();
        self.node = (self.node >> climb) ^ 1;
        self.trail = (self.trail >> climb) ^ 1;
    }

    /// Goes to the parent, and gives up the rest of what lies under it.
    #[host_inline]
    pub fn climb(&mut self) {
        self.node /= 2;
        self.trail /= 2;
    }

    #[host_inline]
    fn is_above_stops(&self) -> bool {
        (self.node as usize) < self.first_stop
    }

    /// The slots to try now.
    #[host_inline]
    pub fn slots(&self, tree: Tree) -> (usize, usize) {
        tree.slots(self.node as usize)
    }

    /// The same, but just one slot if they all hold copies of one shape. The walk then climbs to
    /// the highest ancestor that holds only those copies, so that it skips the rest.
    #[host_inline]
    pub fn distinct_slots<R: Real>(&mut self, forest: &Forest<R>, tree: Tree) -> (usize, usize) {
        let (start, stop) = tree.slots(self.node as usize);
        let mut first = start;
        let mut end = stop;
        if forest.sole(tree.base + self.node as usize) >= 0 {
            while self.node > 1
                && forest.sole(tree.base + greater(self.node / 2, 1u32) as usize) >= 0
            {
                self.climb();
            }
            first = forest.sole(tree.base + self.node as usize) as usize;
            end = first + 1;
        }
        (first, end)
    }
}

/// Moves on to the next stop whose bound is at most `limit`, if there is one.
#[cube]
#[host_inline]
pub fn advance<R: Real, P: Probe<R>>(
    walk: &mut Walk,
    forest: &Forest<R>,
    tree: Tree,
    probe: &mut P,
    limit: R,
) -> bool {
    let packets = comptime!(walk.packets);
    let mut open = false;
    if comptime!(packets || !forest.layout.has_heights()) {
        while !open && walk.trail != 0 {
            walk.resume();
            open =
                anyone(P::bound(probe, forest, tree.base + walk.node as usize) <= limit, packets);
            while open && walk.is_above_stops() {
                open = descend::<R, P>(walk, forest, tree, probe, limit);
            }
        }
    } else {
        // In 3-D, descents differ so much in length that a plane does better if each unit takes one
        // step per iteration.
        while select(open, walk.is_above_stops(), walk.trail != 0) {
            if !open {
                walk.resume();
            }
            if walk.is_above_stops() {
                open = descend::<R, P>(walk, forest, tree, probe, limit);
            } else {
                open = P::bound(probe, forest, tree.base + walk.node as usize) <= limit;
            }
        }
    }
    open
}

/// Goes to the nearer child, and says whether that is worth a visit. In a packet, the plane votes on which is
/// nearer. A unit never skips a child that it needs itself, so the result is right whichever units take part.
#[cube]
#[host_inline]
fn descend<R: Real, P: Probe<R>>(
    walk: &mut Walk,
    forest: &Forest<R>,
    tree: Tree,
    probe: &mut P,
    limit: R,
) -> bool {
    let left = P::bound(probe, forest, tree.base + 2 * walk.node as usize);
    let right = P::bound(probe, forest, tree.base + 2 * walk.node as usize + 1);
    let mut open = lesser(left, right) <= limit;
    let mut both = greater(left, right) <= limit;
    let mut turns_right = right < left;
    if comptime!(walk.packets) {
        let is_preferred = 2 * votes(open & turns_right) > votes(open);
        let (needs_left, needs_right) = (plane_any(left <= limit), plane_any(right <= limit));
        open = needs_left | needs_right;
        both = needs_left & needs_right;
        turns_right = select(both, is_preferred, needs_right);
    }
    walk.node = 2 * walk.node + turns_right as u32;
    walk.trail = 2 * walk.trail + both as u32;
    open
}

/// Whether this unit `wants` something, or any unit of its plane if they work `together`.
#[cube]
#[host_inline]
pub fn anyone(wants: bool, #[comptime] together: bool) -> bool {
    if together { plane_any(wants) } else { wants }
}

/// Counts the votes among the plane's first 32 units.
#[cube]
fn votes(wants: bool) -> u32 {
    plane_ballot(wants).extract(0usize).count_ones()
}

/// Squares a limit on distance in `R`, so that it rounds as the score of a shape at exactly that distance does.
pub fn squared_limit<R: Real>(distance: f64) -> R {
    let distance = R::from_float(distance.min(f64::from(HUGE).sqrt()));
    distance * distance
}

/// The best shape that a walk found.
#[derive(CubeType)]
pub struct Best<R: Real> {
    pub score: R,
    pub slot: usize,
    /// `i32::MAX` if there is none.
    pub number: i32,
}

#[cube]
impl<R: Real> Best<R> {
    /// Starts a search that has found nothing yet, and accepts scores up to `limit`.
    #[host_inline]
    pub fn up_to(limit: R) -> Best<R> {
        // The cap keeps the limit below the score of an empty or missed box.
        let score = lesser(limit, R::new(0.5f32 * HUGE));
        Best::<R> { score, slot: 0usize, number: i32::MAX.runtime() }
    }

    #[host_inline]
    pub fn exists(&self) -> bool {
        self.number != i32::MAX
    }

    /// Takes the slot if it is better, and says whether it was. Ties go to the lowest number.
    #[host_inline]
    pub fn consider(&mut self, forest: &Forest<R>, slot: usize, score: R) -> bool {
        let mut is_better = score <= self.score;
        if is_better {
            let number = forest.label(slot).x;
            is_better = number >= 0 && (score < self.score || number < self.number);
            if is_better {
                self.score = score;
                self.slot = slot;
                self.number = number;
            }
        }
        is_better
    }
}

//! Whether a point lies within a geometry's rings.

use super::link::{FILLED, NON_ZERO, REVERSED};
use crate::hierarchy::{Forest, Probe, Tree, Walk, advance};
use crate::prelude::*;

/// A level half-line from a point. Its crossings with the rings give the winding number.
#[derive(CubeType)]
struct HalfLine<R: Real> {
    point: V2<R>,
    leftward: bool,
}

#[cube]
impl<R: Real> Probe<R> for HalfLine<R> {
    #[host_inline]
    fn bound(probe: &mut Self, forest: &Forest<R>, place: usize) -> R {
        let (point, bounds) = (probe.point, forest.rectangle(place));
        let is_ahead = select(probe.leftward, bounds.low.x <= point.x, point.x <= bounds.high.x);
        select(
            bounds.low.y <= point.y && point.y < bounds.high.y && is_ahead,
            zero::<R>(),
            one::<R>(),
        )
    }
}

/// Whether a point lies in the interior of the geometry's rings, by its fill rule. Closed rings cross a whole line as
/// often upwards as downwards, so either side will do, and this takes the side where the geometry ends sooner.
/// A geometry with an open contour has no interior.
#[cube]
#[host_inline]
pub fn encloses<R: Real>(forest: &Forest<R>, tree: Tree, point: V2<R>) -> bool {
    let extent = forest.rectangle(tree.base + 1);
    let leftward = point.x - extent.low.x < extent.high.x - point.x;
    let mut probe = HalfLine::<R> { point, leftward };
    let mut walk = Walk::new::<R>(forest, tree);
    let mut winding = 0i32;
    let mut seen = 0i32;
    while advance::<R, HalfLine<R>>(&mut walk, forest, tree, &mut probe, zero::<R>()) {
        let (first, end) = walk.distinct_slots::<R>(forest, tree);
        let (start, stop) = walk.slots(tree);
        let copies = select(end - first == 1, stop - start, 1usize) as i32;
        for slot in first..end {
            let (a, b) = forest.segment(slot);
            // A vertex level with the point counts as below it, for both its segments.
            if differ(a.y > point.y, b.y > point.y) {
                let on_left = (b - a).cross(point - a) > zero::<R>();
                let is_right = select(
                    differ(a.x > point.x, b.x > point.x),
                    !differ(on_left, b.y > a.y),
                    a.x > point.x,
                );
                if differ(is_right, leftward) {
                    let flags = forest.slot(slot).flags;
                    let turn = select(differ(b.y > a.y, flags & REVERSED != 0), copies, -copies);
                    winding += select(flags & FILLED != 0, turn, 0i32);
                    seen = flags;
                }
            }
        }
    }
    select(seen & NON_ZERO != 0, winding, winding & 1) != 0 && forest.note(tree.base + 1) == 0
}

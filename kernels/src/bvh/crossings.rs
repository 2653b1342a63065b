//! Whether a geometry meets itself.

use super::link::{EXISTS, followed};
use super::slots::{Slot, Vicinity};
use crate::hierarchy::{Forest, ForestShape, Walk, advance};
use crate::prelude::*;
use crate::primitive::{Box2, segments_meet, side};

#[derive(Serialize, Deserialize)]
pub struct Crossings {
    pub forest: ForestShape,
}

slots!(CrossingsInputs { labels, reals, vertices, offsets });
slots!(CrossingsOutputs {
    /// `[G]` of `i32`, positive for a geometry that meets itself or is not finite.
    counts
});

impl Op for Crossings {
    const NAME: &'static str = "bvh::crossings";
    type Inputs<T: Default> = CrossingsInputs<T>;
    type Outputs<T: Default> = CrossingsOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &CrossingsInputs<Buffer>,
        outputs: &CrossingsOutputs<Buffer>,
    ) {
        let forest = Forest::<R>::new(&inputs.labels, &inputs.reals, self.forest);
        let geometries = Ranges::new(&inputs.offsets, forest.geometries, forest.slots);
        let vertices = inputs.vertices.flattened().input().whole_items();
        exec.clear(&outputs.counts);
        exec.each(
            1,
            forest.slots,
            Cross { forest, vertices, geometries, counts: outputs.counts.tally() },
        );
    }
}

arguments! {
    struct Cross<R: Real> {
        forest: Forest<R>,
        vertices: In<R>,
        geometries: Ranges,
        counts: Tally<i32>,
    }
}

#[cube]
impl<R: Real> Cross<R> {
    /// The first vertex of the next segment that has a length, or -1.
    fn successor(&self, segment: Slot) -> i32 {
        let (first, vertices) = (segment.first as usize, &self.vertices);
        let mut found = NO_INDEX.runtime();
        let mut start = segment.second as usize;
        while start != first {
            let (flags, end) = followed(self.forest.slot(start).link, start);
            let stays =
                point::<R>(vertices, 0usize, start).equals(point::<R>(vertices, 0usize, end));
            let moves = flags & EXISTS != 0 && !stays;
            found = select(moves, start as i32, found);
            start = select(moves || flags & EXISTS == 0, first, end);
        }
        found
    }
}

// SAFETY: an item writes only through the tally.
#[cube]
unsafe impl<R: Real> Item for Cross<R> {
    fn run(args: &Self, _row: usize, slot: usize) {
        let forest = &args.forest;
        let geometry = args.geometries.holding(slot);
        let tree = forest.tree(geometry);
        let own = forest.slot(slot);
        let (a, b) = forest.segment(slot);
        let mut meets = !forest.is_sound(tree);
        if own.first >= 0 && !a.equals(b) {
            let successor = args.successor(own);
            let mut probe = Vicinity::<R> { bounds: Box2::<R>::between(a, b) };
            let mut walk = Walk::new::<R>(forest, tree);
            while !meets
                && advance::<R, Vicinity<R>>(&mut walk, forest, tree, &mut probe, zero::<R>())
            {
                let (first, end) = walk.slots(tree);
                for index in first..end {
                    let other = forest.slot(index);
                    let (c, d) = forest.segment(index);
                    if other.first > own.first && !c.equals(d) && segments_meet::<R>(a, b, c, d) {
                        // Neighbours always share a vertex, and count only if one doubles back.
                        let doubles_back = side::<R>(b - a, d - c) == zero::<R>()
                            && (b - a).dot(d - c) < zero::<R>();
                        let neighbours =
                            successor == other.first || args.successor(other) == own.first;
                        meets = meets || doubles_back || !neighbours;
                    }
                }
            }
        }
        if meets {
            args.counts.take_ticket(geometry);
        }
    }
}

//! Whether a geometry meets itself.

use super::ForestShape;
use super::pair_search::Vicinity;
use super::ranges::Ranges;
use super::segment::{segments_meet, side};
use super::tree::{Bounds, Forest};
use super::walk::{Walk, advance};
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Crossings {
    pub forest: ForestShape,
}

slots!(CrossingsInputs { nodes, ends, offsets });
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
        let forest = Forest::<R>::new(&inputs.nodes, &inputs.ends, self.forest);
        let geometries = Ranges::new(&inputs.offsets, forest.geometries, forest.vertices);
        exec.clear(&outputs.counts);
        exec.each(1, forest.vertices, Cross { forest, geometries, counts: outputs.counts.tally() });
    }
}

arguments! {
    struct Cross<R: Real> {
        forest: Forest<R>,
        geometries: Ranges,
        counts: Tally<i32>,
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
            let probe = Vicinity::<R> { bounds: Bounds::<R>::between(a, b) };
            let mut walk = Walk::new::<R>(forest, tree);
            while !meets && advance::<R, Vicinity<R>>(&mut walk, forest, tree, &probe, zero::<R>())
            {
                let (first, end) = walk.slots(tree);
                for index in first..end {
                    let other = forest.slot(index);
                    let (c, d) = forest.segment(index);
                    if other.first > own.first && !c.equals(d) {
                        // Neighbours always share a vertex, and count only if one doubles back.
                        let neighbours =
                            own.successor == other.first || other.successor == own.first;
                        let doubles_back = side::<R>(b - a, d - c) == zero::<R>()
                            && (b - a).dot(d - c) < zero::<R>();
                        meets = meets
                            || select(neighbours, doubles_back, segments_meet::<R>(a, b, c, d));
                    }
                }
            }
        }
        if meets {
            args.counts.take_ticket(geometry);
        }
    }
}

//! The `k` nearest points of a cloud to each of some queries.

use super::lists::{Lowest, Ranking};
use super::search::Search;
use crate::hierarchy::{
    Errands, Forest, ForestShape, LEAF, SIFTED_LEVELS, Tree, Walk, advance, coherent_order, sift,
    squared_limit,
};
use crate::prelude::*;

/// The most stops of a walk whose points wait to be ranked.
const WAITING: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Neighbours {
    pub forest: ForestShape,
    pub max_distance: f64,
}

slots!(NeighboursInputs {
    labels,
    reals,
    /// `[G, N, D]`. Only gradients need them.
    points,
    /// `[B, Q, D]`
    queries,
    /// `[B]`
    index,
});
slots!(NeighboursOutputs {
    /// `[B, Q, k]` each
    distance,
    number,
    /// The numbers again, for the backward pass.
    hits,
});

impl Op for Neighbours {
    const NAME: &'static str = "cloud::neighbours";
    type Inputs<T: Default> = NeighboursInputs<T>;
    type Outputs<T: Default> = NeighboursOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &NeighboursInputs<Buffer>,
        outputs: &NeighboursOutputs<Buffer>,
    ) {
        let forest = Forest::new(&inputs.labels, &inputs.reals, self.forest);
        let (maps, k) = (Maps::new(&inputs.index, self.forest.geometries), outputs.distance.dim(2));
        assert!(self.forest.brute_force <= LEAF << SIFTED_LEVELS, "a stop is sifted at once");
        // Ordered queries scatter their results, so those are written as the widest vectors that `k` allows.
        let together = 1 << k.trailing_zeros().min(2);
        let shape = [inputs.queries.dim(0), inputs.queries.dim(1) * k / together, together];
        let kernel = Find {
            order: coherent_order(exec, &forest, Errands::Points(&inputs.queries), &maps).input(),
            forest,
            maps,
            queries: inputs.queries.input().whole_items(),
            limit: squared_limit::<R>(self.max_distance),
            distance: outputs.distance.reshaped(&shape).output().whole_items(),
            number: outputs.number.reshaped(&shape).output().whole_items(),
            hits: outputs.hits.reshaped(&shape).output().whole_items(),
            k,
            together,
            defers: exec.gpu.is_some(),
        };
        exec.each(inputs.queries.dim(0), if k > 0 { inputs.queries.dim(1) } else { 0 }, kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let Backward { inputs, outputs, from_outputs, to_inputs } = pass;
        let (rows, maps) =
            (inputs.queries.dim(0), Maps::new(&inputs.index, self.forest.geometries));
        let kernel = NeighboursAdjoint::<R> {
            points: inputs.points.input().whole_items(),
            queries: inputs.queries.input().whole_items(),
            hits: outputs.hits.input(),
            k: outputs.hits.dim(2),
            distance: from_outputs.distance.gradient(),
            to_points: to_inputs.points.row_sum(maps.are_disjoint(rows)),
            to_queries: to_inputs.queries.output().whole_items(),
            maps,
        };
        exec.each(rows, inputs.queries.dim(1), kernel);
    }
}

arguments! {
    struct Find<R: Real> {
        order: In<i32>,
        forest: Forest<R>,
        maps: Maps,
        queries: In<R>,
        limit: R,
        distance: Out<R>,
        number: Out<i32>,
        hits: Out<i32>,
        #[cube(comptime)]
        k: usize,
        /// The neighbours in one item of a result.
        #[cube(comptime)]
        together: usize,
        /// Whether to [rank afterwards](Self::rank_afterwards), which only a GPU gains from.
        #[cube(comptime)]
        defers: bool,
    }
}

// SAFETY: an item writes the results of one query, and the order is a permutation of them.
#[cube]
unsafe impl<R: Real> Item for Find<R> {
    fn run(args: &Self, row: usize, launched: usize) {
        let item =
            if args.order.is_present() { args.order.at(row, launched) as usize } else { launched };
        let (forest, query, k) =
            (&args.forest, point::<R>(&args.queries, row, item), comptime!(args.k));
        let mut search = Search::<R>::new(query, args.limit);
        let mut ranking = Ranking::<R>::up_to(search.last.score, k);
        let is_proper = forest.answers(&args.maps, row) && query.is_finite();
        if is_proper {
            let tree = forest.tree(args.maps.of(row));
            if comptime!(args.defers) {
                args.rank_afterwards(&mut ranking, &mut search, tree);
            } else {
                args.rank_at_once(&mut ranking, &mut search, tree);
            }
        }
        let missing = select(is_proper, R::infinite(), R::not_a_number());
        #[unroll]
        for place in 0..k {
            let is_missing = ranking.numbers[place] == i32::MAX;
            ranking.scores[place] = select(is_missing, missing, R::root(ranking.scores[place]));
            ranking.numbers[place] = select(is_missing, NO_INDEX, ranking.numbers[place]);
        }
        let (scores, numbers) = (&ranking.scores, &ranking.numbers);
        let items = comptime!(k / args.together);
        #[unroll]
        for part in 0..items {
            let (a, at) = (part * args.together, item * items + part);
            let (b, c, d) = (lesser(a + 1, k - 1), lesser(a + 2, k - 1), lesser(a + 3, k - 1));
            let found = Quad::<i32>::new(numbers[a], numbers[b], numbers[c], numbers[d]);
            args.distance.set_quad(
                row,
                at,
                Quad::<R>::new(scores[a], scores[b], scores[c], scores[d]),
            );
            args.number.set_quad(row, at, found);
            args.hits.set_quad(row, at, found);
        }
    }
}

#[cube]
impl<R: Real> Find<R> {
    #[host_inline]
    fn rank_at_once(&self, ranking: &mut Ranking<R>, search: &mut Search<R>, tree: Tree) {
        let mut walk = Walk::new::<R>(&self.forest, tree);
        while search.advance(&mut walk, &self.forest, tree) {
            let (first, end) = walk.slots(tree);
            for slot in first..end {
                if search.consider(&self.forest, slot) {
                    ranking.insert(search.last.score, search.last.number);
                    search.last.score = ranking.scores[comptime!(self.k - 1)];
                    search.last.number = ranking.numbers[comptime!(self.k - 1)];
                }
            }
        }
    }

    /// A plane pays for an insertion whenever one of its units makes one. So this walk only narrows the
    /// limit, and notes the stops that it needs. Their points within the final limit, which are about `k`,
    /// are then inserted by all units at the same time.
    #[host_inline]
    fn rank_afterwards(&self, ranking: &mut Ranking<R>, search: &mut Search<R>, tree: Tree) {
        let (forest, k) = (&self.forest, comptime!(self.k));
        let mut walk = Walk::above_leaves::<R>(forest, tree, SIFTED_LEVELS.runtime());
        let mut lowest = Lowest::<R>::up_to(search.last.score, k);
        let mut limit = search.last.score;
        let mut stops = Local::<u32, WAITING>::new();
        let mut masks = Local::<u32, WAITING>::new();
        let mut goes_on = true;
        while goes_on {
            let mut waiting = 0usize;
            while goes_on && waiting < WAITING {
                goes_on = advance::<R, Search<R>>(&mut walk, forest, tree, search, limit);
                if goes_on {
                    let (start, end) = walk.slots(tree);
                    let mut first = start;
                    let mut is_needed = false;
                    while first < end {
                        is_needed |= lowest.take(&*search, forest, first, end) <= lowest.limit();
                        first += LEAF;
                    }
                    limit = lesser(limit, lowest.limit());
                    stops[waiting] = walk.node;
                    waiting += is_needed as usize;
                }
            }
            // Each stop's node gives way to its first slot, and a mask of the slots within the limit.
            let mut count = 0usize;
            for index in 0..waiting {
                let (first, end) = tree.slots(stops[index] as usize);
                let due = sift::<R, Search<R>>(forest, &*search, lowest.limit(), first, end);
                stops[count] = first as u32;
                masks[count] = due;
                count += (due != 0) as usize;
            }
            let mut next = 0usize;
            let mut first = 0usize;
            let mut due = 0u32;
            while due != 0 || next < count {
                if due == 0 {
                    first = stops[next] as usize;
                    due = masks[next];
                    next += 1;
                }
                let slot = first + due.trailing_zeros() as usize;
                ranking.insert(search.score_of(forest, slot), forest.label(slot).x);
                due &= due - 1;
            }
            search.last.score = ranking.scores[comptime!(k - 1)];
            search.last.number = ranking.numbers[comptime!(k - 1)];
            // Without its margin, the limit also prunes a crowd of points that nearly tie.
            limit = lesser(limit, search.last.score);
        }
    }
}

arguments! {
    struct NeighboursAdjoint<R: Real> {
        points: In<R>,
        queries: In<R>,
        maps: Maps,
        hits: In<i32>,
        k: usize,
        distance: In<R>,
        to_points: Sum<R>,
        to_queries: Out<R>,
    }
}

// SAFETY: an item writes only at its own query, and adds to the points through a sum. That is a row sum
// only where each row has a cloud to itself.
#[cube]
unsafe impl<R: Real> Item for NeighboursAdjoint<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let (cloud, query) = (args.maps.of(row), point::<R>(&args.queries, row, item));
        let mut by_query = V3::<R>::zero();
        for place in 0..args.k {
            let number = args.hits.lane(row, item, place);
            if number >= 0 {
                let (away, _) = (point::<R>(&args.points, cloud, number as usize) - query).polar();
                let push = away * args.distance.lane(row, item, place);
                add_point::<R>(&args.to_points, cloud, number as usize, push, args.points.width());
                by_query = by_query - push;
            }
        }
        set_point::<R>(&args.to_queries, row, item, by_query);
    }
}

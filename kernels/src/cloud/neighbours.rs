//! The `k` nearest points of a cloud to each of some queries.

use super::ranking::Ranking;
use super::search::Search;
use crate::hierarchy::{
    Errands, Forest, ForestShape, LEAF, Tree, Walk, coherent_order, squared_limit,
};
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Neighbours {
    pub forest: ForestShape,
    pub max_distance: f64,
}

slots!(NeighboursInputs {
    labels,
    reals,
    /// `[G, N, D]`. Only gradients read them.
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
        // Where clouds are asked about their own points, the tree already has those in the best order.
        // Other queries of that shape would get the right answers too, only later.
        let is_own = !inputs.index.is_present() && inputs.queries.looks_like(&inputs.points);
        let order = match is_own {
            true => Buffer::default(),
            false => coherent_order(exec, &forest, Errands::Points(&inputs.queries), &maps),
        };
        // Ordered queries scatter their results, so those are written as the widest vectors that `k` allows.
        let together = 1 << k.trailing_zeros().min(2);
        let shape = [inputs.queries.dim(0), inputs.queries.dim(1) * k / together, together];
        let kernel = Find {
            order: order.input(),
            forest,
            maps,
            queries: inputs.queries.input().whole_items(),
            limit: squared_limit::<R>(self.max_distance),
            distance: outputs.distance.reshaped(&shape).output().whole_items(),
            number: outputs.number.reshaped(&shape).output().whole_items(),
            hits: outputs.hits.reshaped(&shape).output().whole_items(),
            k,
            together,
            is_own,
            merges: exec.gpu.is_some(),
            has_wide_integers: exec.gpu.as_ref().is_none_or(|gpu| gpu.limits.has_wide_integers),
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
        /// Whether the queries seem to be the clouds' own points, and are taken slot by slot.
        #[cube(comptime)]
        is_own: bool,
        /// Whether points are [merged](Ranking::merge) a leaf at a time, and not inserted.
        #[cube(comptime)]
        merges: bool,
        #[cube(comptime)]
        has_wide_integers: bool,
    }
}

// SAFETY: an item writes the results of one query. The order is a permutation of the queries, and so are the
// numbers in the slots of a cloud that has as many points.
#[cube]
unsafe impl<R: Real> Item for Find<R> {
    fn run(args: &Self, row: usize, launched: usize) {
        let (forest, k) = (&args.forest, comptime!(args.k));
        let mut item = launched;
        if args.is_own {
            item = forest.label(forest.tree(row).start + launched).y as usize;
        } else if args.order.is_present() {
            item = args.order.at(row, launched) as usize;
        }
        let query = point::<R>(&args.queries, row, item);
        let mut search = Search::<R>::new(query, args.limit);
        if args.is_own {
            args.narrow(&mut search, forest.tree(row), launched);
        }
        let mut ranking =
            Ranking::<R>::up_to(search.last.score, k, comptime!(args.has_wide_integers));
        let is_proper = forest.answers(&args.maps, row) && query.is_finite();
        if is_proper {
            args.rank(&mut ranking, &mut search, forest.tree(args.maps.of(row)));
        }
        let missing = select(is_proper, R::infinite(), R::not_a_number());
        #[unroll]
        for place in 0..k {
            let exists = ranking.numbers[place] != i32::MAX;
            ranking.scores[place] = select(exists, R::root(ranking.scores[place]), missing);
            ranking.numbers[place] = select(exists, ranking.numbers[place], NO_INDEX);
        }
        let (scores, numbers) = (&ranking.scores, &ranking.numbers);
        let parts = comptime!(k / args.together);
        #[unroll]
        for part in 0..parts {
            let (a, at) = (part * args.together, item * parts + part);
            let (b, c, d) = (lesser(a + 1, k - 1), lesser(a + 2, k - 1), lesser(a + 3, k - 1));
            let distances = Quad::<R>::new(scores[a], scores[b], scores[c], scores[d]);
            let found = Quad::<i32>::new(numbers[a], numbers[b], numbers[c], numbers[d]);
            args.distance.set_quad(row, at, distances);
            args.number.set_quad(row, at, found);
            args.hits.set_quad(row, at, found);
        }
    }
}

#[cube]
impl<R: Real> Find<R> {
    /// Lowers the limit to the farthest of `k` points whose slots lie beside the query's own. The walk
    /// then need not come back to the large nodes that it passes on its way down.
    #[host_inline]
    fn narrow(&self, search: &mut Search<R>, tree: Tree, own: usize) {
        let k = comptime!(self.k);
        let first = own - own % comptime!(k.next_power_of_two());
        if first + k <= tree.size {
            let mut farthest = zero::<R>();
            for slot in first..first + k {
                let (score, _) = search.candidate(&self.forest, tree.start + slot);
                farthest = greater(farthest, score);
            }
            let limit = farthest * (one::<R>() + rounding::<R>()) + R::new(f32::MIN_POSITIVE);
            search.last.score = lesser(limit, search.last.score);
        }
    }

    #[host_inline]
    fn rank(&self, ranking: &mut Ranking<R>, search: &mut Search<R>, tree: Tree) {
        let (forest, k) = (&self.forest, comptime!(self.k));
        // A GPU tests points more cheaply than boxes, since the units of a plane do that in step.
        let levels = comptime!(usize::from(self.merges));
        let mut walk = Walk::above_leaves::<R>(forest, tree, levels.runtime());
        while search.advance(&mut walk, forest, tree) {
            let (first, end) = search.slots(&mut walk, forest, tree);
            if comptime!(self.merges) {
                for leaf in range_stepped(first, end, LEAF.runtime()) {
                    let nearest = if leaf + LEAF <= end {
                        self.admit(ranking, &*search, leaf, LEAF.runtime())
                    } else {
                        self.admit(ranking, &*search, leaf, end - leaf)
                    };
                    if nearest <= ranking.scores[comptime!(k - 1)] {
                        ranking.merge();
                    }
                }
            } else {
                for slot in first..end {
                    let (score, number) = search.candidate(forest, slot);
                    ranking.insert(score, number);
                }
            }
            search.last.score = ranking.scores[comptime!(k - 1)];
            search.last.number = ranking.numbers[comptime!(k - 1)];
        }
    }

    /// Makes the `count` slots from `first` on the newcomers, and gives their least score.
    #[host_inline]
    fn admit(&self, ranking: &mut Ranking<R>, search: &Search<R>, first: usize, count: usize) -> R {
        let mut nearest = R::infinite();
        #[unroll]
        for turn in 0..LEAF {
            let (score, number) = search.candidate(&self.forest, first + lesser(turn, count - 1));
            let score = select(turn < count, score, R::infinite());
            ranking.set(comptime!(self.k + turn).runtime(), score, number);
            nearest = lesser(nearest, score);
        }
        nearest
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

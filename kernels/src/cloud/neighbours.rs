//! The `k` nearest points of a cloud to each of some queries.

use super::search::Search;
use crate::hierarchy::{Errands, Forest, ForestShape, Walk, coherent_order, squared_limit};
use crate::prelude::*;

/// A query keeps its neighbours in a sorted list, which a GPU holds in registers.
pub const MOST_NEIGHBOURS: usize = 128;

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
        let kernel = Find {
            order: coherent_order(exec, &forest, Errands::Points(&inputs.queries), &maps).input(),
            forest,
            maps,
            queries: inputs.queries.input().whole_items(),
            limit: squared_limit::<R>(self.max_distance),
            distance: outputs.distance.output(),
            number: outputs.number.output(),
            hits: outputs.hits.output(),
            k,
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
        let mut scores = Local::<R, MOST_NEIGHBOURS>::new();
        let mut numbers = Local::<i32, MOST_NEIGHBOURS>::new();
        #[unroll]
        for place in 0..k {
            scores[place] = search.last.score;
            numbers[place] = search.last.number;
        }
        let is_proper = forest.answers(&args.maps, row) && query.is_finite();
        if is_proper {
            let tree = forest.tree(args.maps.of(row));
            let mut walk = Walk::new::<R>(forest, tree);
            while search.advance(&mut walk, forest, tree) {
                let (first, end) = walk.slots(tree);
                for slot in first..end {
                    if search.consider(forest, slot) {
                        // The newcomer takes its place, and pushes those behind it on by one.
                        let mut score = search.last.score;
                        let mut number = search.last.number;
                        #[unroll]
                        for place in 0..k {
                            let (held, owner) = (scores[place], numbers[place]);
                            let is_ahead = (score < held) | ((score == held) & (number < owner));
                            scores[place] = select(is_ahead, score, held);
                            numbers[place] = select(is_ahead, number, owner);
                            score = select(is_ahead, held, score);
                            number = select(is_ahead, owner, number);
                        }
                        search.last.score = scores[comptime!(k - 1)];
                        search.last.number = numbers[comptime!(k - 1)];
                    }
                }
            }
        }
        let missing = select(is_proper, R::infinite(), R::not_a_number());
        #[unroll]
        for place in 0..k {
            let number = select(numbers[place] == i32::MAX, NO_INDEX, numbers[place]);
            args.distance.set_lane(
                row,
                item,
                place,
                select(number < 0, missing, R::root(scores[place])),
            );
            args.number.set_lane(row, item, place, number);
            args.hits.set_lane(row, item, place, number);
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

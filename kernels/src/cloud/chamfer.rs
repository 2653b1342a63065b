//! The mean distance from the points of one cloud to the nearest of another.

use super::build::Clouds;
use super::search::Search;
use crate::hierarchy::{Errands, Forest, ForestShape, Walk, coherent_order};
use crate::prelude::*;
use crate::primitive::HUGE;

/// When all pairs of clouds meet, each item takes enough points to keep the partial sums to about this many.
const MOST_TERMS: usize = 1 << 22;
/// The terms that an item adds up in each round. Adding in rounds limits rounding error, and
/// repeats bit for bit.
const FOLDED: usize = 64;

/// Which clouds meet in each row of the result.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Meeting {
    /// Each source meets the target of the same number. Either side may have one cloud for all.
    Matched,
    /// Each source meets all targets in turn.
    BySource,
    ByTarget,
}

#[derive(Serialize, Deserialize)]
pub struct Chamfer {
    /// Of the targets.
    pub forest: ForestShape,
    pub meeting: Meeting,
    pub squared: bool,
}

slots!(ChamferInputs {
    labels,
    reals,
    /// `[G, M, D]`. Only gradients need them.
    targets,
    /// `[B, N, D]`
    sources,
    /// `[B]`
    counts,
});
slots!(ChamferOutputs {
    /// One for each pair.
    means,
    /// For the backward pass: the means again, and each source point's nearest target, `[pairs, N]`.
    kept,
    hits,
});

impl Op for Chamfer {
    const NAME: &'static str = "cloud::chamfer";
    type Inputs<T: Default> = ChamferInputs<T>;
    type Outputs<T: Default> = ChamferOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &ChamferInputs<Buffer>,
        outputs: &ChamferOutputs<Buffer>,
    ) {
        let (pairs, room, none) = (outputs.means.len(), inputs.sources.dim(1), Buffer::default());
        let forest = Forest::new(&inputs.labels, &inputs.reals, self.forest);
        let (order, run) = match self.meeting {
            Meeting::Matched => {
                let maps = Maps::new(&none, self.forest.geometries);
                (coherent_order(exec, &forest, Errands::Points(&inputs.sources), &maps), 1)
            }
            _ => (none.clone(), (pairs * room / MOST_TERMS).clamp(1, FOLDED * FOLDED)),
        };
        let mut terms = exec.scratch(R::DTYPE, &[pairs, room.div_ceil(run).max(1)]);
        let kernel = Reach::<R> {
            pairs: Pairs::new(self, inputs),
            order: order.input(),
            forest,
            run,
            items: terms.dim(1),
            terms: terms.output(),
            hits: outputs.hits.output(),
        };
        exec.each(pairs, terms.dim(1), kernel);
        while terms.dim(1) > FOLDED {
            let sums = exec.scratch(R::DTYPE, &[pairs, terms.dim(1).div_ceil(FOLDED)]);
            fold::<R>(exec, &terms, &sums);
            terms = sums;
        }
        for means in [&outputs.means, &outputs.kept].into_iter().filter(|means| means.is_present())
        {
            fold::<R>(exec, &terms, &means.reshaped(&[pairs, 1]));
        }
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let Backward { inputs, outputs, from_outputs, to_inputs } = pass;
        let pairs = outputs.kept.len();
        let kernel = ChamferAdjoint::<R> {
            pairs: Pairs::new(self, inputs),
            targets: inputs.targets.input().whole_items(),
            kept: outputs.kept.input(),
            hits: outputs.hits.input(),
            means: from_outputs.means.gradient(),
            columns: Divisor::new(from_outputs.means.dim(1)),
            to_sources: to_inputs.sources.sum_for(pairs),
            to_targets: to_inputs.targets.sum_for(pairs),
        };
        exec.each(pairs, inputs.sources.dim(1), kernel);
    }
}

arguments! {
    struct Pairs<R: Real> {
        sources: Clouds<R>,
        /// For each side: how many consecutive pairs share one of its clouds, and its number of clouds.
        per_source: Divisor,
        source_rows: Divisor,
        per_target: Divisor,
        target_rows: Divisor,
        #[cube(comptime)]
        squared: bool,
    }
}

impl<R: Real> Pairs<R> {
    fn new(op: &Chamfer, inputs: &ChamferInputs<Buffer>) -> Self {
        let [sources, targets] = [inputs.sources.dim(0), op.forest.geometries];
        let [per_source, per_target] = match op.meeting {
            Meeting::Matched => [1, 1],
            Meeting::BySource => [targets, 1],
            Meeting::ByTarget => [1, sources],
        };
        let [per_source, source_rows, per_target, target_rows] =
            [per_source, sources, per_target, targets].map(Divisor::new);
        let sources = Clouds::new(&inputs.sources, &inputs.counts);
        Self { sources, per_source, source_rows, per_target, target_rows, squared: op.squared }
    }
}

#[cube]
impl<R: Real> Pairs<R> {
    /// A pair's source and target.
    #[host_inline]
    fn at(&self, pair: usize) -> (usize, usize) {
        let ((source_turn, _), (target_turn, _)) =
            (self.per_source.div_mod(pair), self.per_target.div_mod(pair));
        let ((_, source), (_, target)) =
            (self.source_rows.div_mod(source_turn), self.target_rows.div_mod(target_turn));
        (source, target)
    }
}

arguments! {
    struct Reach<R: Real> {
        pairs: Pairs<R>,
        order: In<i32>,
        forest: Forest<R>,
        /// Each item takes `run` source points, which lie `items` apart.
        run: usize,
        items: usize,
        terms: Out<R>,
        hits: Out<i32>,
    }
}

// SAFETY: an item writes one term and the hits of its points, and the order is a permutation of the terms.
#[cube]
unsafe impl<R: Real> Item for Reach<R> {
    fn run(args: &Self, pair: usize, launched: usize) {
        let (forest, (source, target)) = (&args.forest, args.pairs.at(pair));
        let item = if args.order.is_present() {
            args.order.at(source, launched) as usize
        } else {
            launched
        };
        let (tree, count) = (forest.tree(target), args.pairs.sources.count(source));
        let mut term = select(count > 0, zero::<R>(), R::infinite());
        term = select(forest.is_sound(tree), term, R::not_a_number());
        for turn in 0..args.run {
            let number = item + turn * args.items;
            if number < count {
                let point = args.pairs.sources.at(source, number);
                let mut search = Search::<R>::new(point, R::new(HUGE));
                let mut walk = Walk::new::<R>(forest, tree);
                if point.is_finite() && forest.is_sound(tree) {
                    while search.advance(&mut walk, forest, tree) {
                        let (first, end) = search.slots(&mut walk, forest, tree);
                        for slot in first..end {
                            search.consider(forest, slot);
                        }
                    }
                }
                let size = if comptime!(args.pairs.squared) {
                    search.last.score
                } else {
                    R::root(search.last.score)
                };
                let missing = select(point.is_finite(), R::infinite(), R::not_a_number());
                term += select(search.last.exists(), size / R::from_index(count), missing);
                args.hits.set(pair, number, search.last.number);
            }
        }
        args.terms.set(pair, item, term);
    }
}

fn fold<R: Real>(exec: &Exec, terms: &Buffer, sums: &Buffer) {
    let kernel = Fold::<R> {
        terms: terms.input(),
        len: terms.dim(1),
        items: sums.dim(1),
        sums: sums.output(),
    };
    exec.each(sums.dim(0), sums.dim(1), kernel);
}

arguments! {
    struct Fold<R: Real> {
        terms: In<R>,
        len: usize,
        items: usize,
        sums: Out<R>,
    }
}

// SAFETY: an item writes its own sum.
#[cube]
unsafe impl<R: Real> Item for Fold<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let mut sum = zero::<R>();
        for term in range_stepped(item, args.len, args.items) {
            sum += args.terms.at(row, term);
        }
        args.sums.set(row, item, sum);
    }
}

arguments! {
    struct ChamferAdjoint<R: Real> {
        pairs: Pairs<R>,
        targets: In<R>,
        kept: In<R>,
        hits: In<i32>,
        means: In<R>,
        columns: Divisor,
        to_sources: Sum<R>,
        to_targets: Sum<R>,
    }
}

// SAFETY: an item writes only through sums, which are row sums only if each pair has a cloud to itself.
#[cube]
unsafe impl<R: Real> Item for ChamferAdjoint<R> {
    fn run(args: &Self, pair: usize, number: usize) {
        let (sources, (source, target)) = (&args.pairs.sources, args.pairs.at(pair));
        if number < sources.count(source) && is_finite::<R>(args.kept.of(pair)) {
            let (nearest, (row, column)) =
                (args.hits.at(pair, number) as usize, args.columns.div_mod(pair));
            let offset = point::<R>(&args.targets, target, nearest) - sources.at(source, number);
            let (away, _) = offset.polar();
            let slope = (offset + offset).or(args.pairs.squared.runtime(), away);
            let push = slope * (args.means.at(row, column) / R::from_index(sources.count(source)));
            add_point::<R>(&args.to_targets, target, nearest, push, args.targets.width());
            add_point::<R>(
                &args.to_sources,
                source,
                number,
                push * -one::<R>(),
                args.targets.width(),
            );
        }
    }
}

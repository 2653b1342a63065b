//! The distance between two geometries, for each of some pairs.

use super::pair_search::{APART, INVALID, PairSearch, SKIPPED, TOUCHING};
use crate::hierarchy::{Forest, ForestShape};
use crate::prelude::*;
use crate::primitive::{Approach, approach, foot};

#[derive(Serialize, Deserialize)]
pub struct Pair {
    pub left: ForestShape,
    pub right: ForestShape,
    pub zero_padding: bool,
}

slots!(PairInputs {
    left_labels,
    left_reals,
    left_vertices,
    right_labels,
    right_reals,
    right_vertices,
    /// `[P]` each
    left_index,
    right_index,
    active,
});
slots!(PairOutputs {
    /// `[P]`
    distances,
    left_segments,
    right_segments,
    /// `[P, 2]`
    left_points,
    right_points,
    /// `[1, P, 4]`, for the backward pass.
    records,
});

impl Op for Pair {
    const NAME: &'static str = "bvh::pair";
    type Inputs<T: Default> = PairInputs<T>;
    type Outputs<T: Default> = PairOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &PairInputs<Buffer>,
        outputs: &PairOutputs<Buffer>,
    ) {
        let pairs = inputs.left_index.dim(0);
        let records = match outputs.records.is_present() {
            true => outputs.records.clone(),
            false => exec.scratch(Dtype::I32, &[1, pairs, 4]),
        };
        let resolve = Resolve {
            left: Maps::new(&inputs.left_index, self.left.geometries),
            right: Maps::new(&inputs.right_index, self.right.geometries),
            active: inputs.active.input(),
            records: records.output().whole_items(),
        };
        exec.each(1, pairs, resolve);
        let search = PairSearch::<R> {
            left: Forest::new(&inputs.left_labels, &inputs.left_reals, self.left),
            right: Forest::new(&inputs.right_labels, &inputs.right_reals, self.right),
            records: records.workspace().whole_items(),
            left_segment: outputs.left_segments.output(),
            right_segment: outputs.right_segments.output(),
        };
        search.launch(exec, pairs);
        let report = Report::<R> {
            found: Found::new(inputs, &records),
            results: Results::new(outputs, Buffer::output),
            zero_padding: self.zero_padding,
        };
        exec.each(1, pairs, report);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let kernel = PairAdjoint::<R> {
            found: Found::new(&pass.inputs, &pass.outputs.records),
            results: Results::new(&pass.from_outputs, Buffer::gradient),
            to_left: pass.to_inputs.left_vertices.flattened().sum(),
            to_right: pass.to_inputs.right_vertices.flattened().sum(),
        };
        exec.each(1, pass.inputs.left_index.dim(0), kernel);
    }
}

arguments! {
    /// Folds the indices and the mask into one buffer, so that the search fits WebGPU.
    struct Resolve {
        left: Maps,
        right: Maps,
        active: In<i32>,
        records: Out<i32>,
    }
}

// SAFETY: an item writes the record of its own pair.
#[cube]
unsafe impl Item for Resolve {
    fn run(args: &Self, _row: usize, pair: usize) {
        let (left, right) = (args.left.of(pair), args.right.of(pair));
        let first =
            select(args.left.has(left) && args.right.has(right), left as i32, INVALID.runtime());
        let first = select(is_active(&args.active, pair), first, SKIPPED.runtime());
        args.records.set_quad(0usize, pair, Quad::<i32>::new(first, right as i32, 0i32, 0i32));
    }
}

arguments! {
    struct Found<R: Real> {
        records: In<i32>,
        left: In<R>,
        right: In<R>,
    }
}

impl<R: Real> Found<R> {
    fn new(inputs: &PairInputs<Buffer>, records: &Buffer) -> Self {
        Self {
            records: records.input().whole_items(),
            left: inputs.left_vertices.flattened().input().whole_items(),
            right: inputs.right_vertices.flattened().input().whole_items(),
        }
    }
}

#[cube]
impl<R: Real> Found<R> {
    #[host_inline]
    fn approach(&self, record: Quad<i32>) -> Approach<R> {
        approach::<R>(
            point::<R>(&self.left, 0usize, record.x as usize).plan(),
            point::<R>(&self.left, 0usize, record.y as usize).plan(),
            point::<R>(&self.right, 0usize, record.z as usize).plan(),
            point::<R>(&self.right, 0usize, record.w as usize).plan(),
        )
    }
}

arguments! {
    struct Results<R: Real> {
        distances: View<R>,
        left_points: View<R>,
        right_points: View<R>,
    }
}

impl<R: Real> Results<R> {
    fn new(outputs: &PairOutputs<Buffer>, view: fn(&Buffer) -> View<R>) -> Self {
        Self {
            distances: view(&outputs.distances),
            left_points: view(&outputs.left_points.flattened()).whole_items(),
            right_points: view(&outputs.right_points.flattened()).whole_items(),
        }
    }
}

arguments! {
    struct Report<R: Real> {
        found: Found<R>,
        results: Results<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes the results of its own pair.
#[cube]
unsafe impl<R: Real> Item for Report<R> {
    fn run(args: &Self, _row: usize, pair: usize) {
        let record = args.found.records.quad(0usize, pair);
        if record.x != SKIPPED {
            let unmet = select(record.x == APART, R::infinite(), R::not_a_number());
            let mut distance = select(record.x == TOUCHING, zero::<R>(), unmet);
            let mut left = V2::<R>::splat(padding::<R>(args.zero_padding.runtime()));
            let mut right = left;
            if record.x >= 0 {
                let nearest = args.found.approach(record);
                let closest = foot::<R>(nearest.start, nearest.end, nearest.tip);
                let on_segment = nearest.start.lerp(nearest.end, closest.t);
                distance = closest.offset.length();
                left = nearest.tip.or(nearest.which < 2, on_segment);
                right = on_segment.or(nearest.which < 2, nearest.tip);
            }
            args.results.distances.set_of(pair, distance);
            set_point::<R>(&args.results.left_points, 0usize, pair, left.lifted());
            set_point::<R>(&args.results.right_points, 0usize, pair, right.lifted());
        }
    }
}

arguments! {
    struct PairAdjoint<R: Real> {
        found: Found<R>,
        results: Results<R>,
        to_left: Sum<R>,
        to_right: Sum<R>,
    }
}

// SAFETY: an item writes only through sums.
#[cube]
unsafe impl<R: Real> Item for PairAdjoint<R> {
    fn run(args: &Self, _row: usize, pair: usize) {
        let record = args.found.records.quad(0usize, pair);
        if record.x >= 0 {
            let nearest = args.found.approach(record);
            let left_tip = nearest.which < 2;
            let by_left = point::<R>(&args.results.left_points, 0usize, pair).plan();
            let by_right = point::<R>(&args.results.right_points, 0usize, pair).plan();
            let (closest, chord) =
                (foot::<R>(nearest.start, nearest.end, nearest.tip), nearest.end - nearest.start);
            let push = closest.away(chord) * args.results.distances.of(pair);
            let pull = closest.adjoint(chord, push, by_right.or(left_tip, by_left), zero::<R>());
            let by_tip = (pull.query + by_left.or(left_tip, by_right)).lifted();
            if left_tip {
                add_point::<R>(
                    &args.to_left,
                    0usize,
                    select(nearest.which == 0, record.x, record.y) as usize,
                    by_tip,
                    2usize,
                );
                pull.add_to(&args.to_right, 0usize, record.z as usize, record.w as usize);
            } else {
                add_point::<R>(
                    &args.to_right,
                    0usize,
                    select(nearest.which == 2, record.z, record.w) as usize,
                    by_tip,
                    2usize,
                );
                pull.add_to(&args.to_left, 0usize, record.x as usize, record.y as usize);
            }
        }
    }
}

//! The overlap of each pair, and its share of their union.
//!
//! Most of all pairs are far apart, and a plane of units would wait for any one that is not. So a unit
//! takes a run of pairs, sifts them by the balls round their colliders, and then measures the few left.

use super::collider::Colliders;
use super::pairs::{Pair, PairInputs, Pairing, Pairs, PairsExpand};
use super::volume::{shared_volume, volume_adjoint};
use crate::prelude::*;

/// The longest run: a bit for each pair.
const LONGEST_RUN: usize = 32;

#[derive(Serialize, Deserialize)]
pub struct Overlap(pub Pairing);

slots!(OverlapOutputs {
    /// `[B, N]` or `[B, N, M]` each
    iou,
    size,
});

impl Op for Overlap {
    const NAME: &'static str = "contact::overlap";
    type Inputs<T: Default> = PairInputs<T>;
    type Outputs<T: Default> = OverlapOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &PairInputs<Buffer>,
        outputs: &OverlapOutputs<Buffer>,
    ) {
        let ([rows, lines, columns], pairs) = (self.0.shape, Pairs::<R>::new(self.0, inputs));
        let balls = |colliders: &Colliders<R>, values: &Buffer| {
            let count = if self.0.all { values.dim(1) } else { 0 };
            let balls = exec.scratch(R::DTYPE, &[values.dim(0), count, 4]);
            let kernel =
                Enclose { colliders: colliders.clone(), balls: balls.output().whole_items() };
            exec.each(values.dim(0), count, kernel);
            balls.input().whole_items()
        };
        let run = match &exec.gpu {
            Some(gpu) if self.0.all => {
                (rows * lines * columns / gpu.limits.busy_units).clamp(1, LONGEST_RUN)
            }
            _ => 1,
        };
        let kernel = Measure {
            left_balls: balls(&pairs.left, &inputs.left),
            right_balls: balls(&pairs.right, &inputs.right),
            pairs,
            lines,
            run,
            iou: outputs.iou.output(),
            size: outputs.size.output(),
            zero_padding: self.0.zero_padding,
        };
        exec.each(rows, lines.div_ceil(run) * columns, kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let [rows, lines, columns] = self.0.shape;
        let kernel = MeasureAdjoint::<R> {
            pairs: Pairs::new(self.0, &pass.inputs),
            iou: pass.from_outputs.iou.gradient(),
            size: pass.from_outputs.size.gradient(),
            to_left: pass.to_inputs.left.in_rows().sum_for(rows),
            to_right: pass.to_inputs.right.in_rows().sum_for(rows),
        };
        exec.each(rows, lines * columns, kernel);
    }
}

arguments! {
    /// Gives each collider a centre and a radius, which is negative if it is improper.
    struct Enclose<R: Real> {
        colliders: Colliders<R>,
        balls: Out<R>,
    }
}

// SAFETY: an item writes its own ball.
#[cube]
unsafe impl<R: Real> Item for Enclose<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let collider = args.colliders.read(row, item);
        let core = collider.core;
        let radius = (core.half + core.centre.absolute()).length() * (one::<R>() + rounding::<R>());
        args.balls.set_quad(
            row,
            item,
            collider.anchor.with(select(collider.is_proper, radius, -one::<R>())),
        );
    }
}

#[cube]
impl<R: Real> Pairs<R> {
    /// The size of a proper pair's overlap, and that of its union if there is an overlap.
    #[inline]
    fn overlap(&self, pair: Pair<R>) -> V2<R> {
        let (left, right) = (pair.left.core, pair.right.core);
        let mut sizes = V2::<R> { x: zero::<R>(), y: one::<R>() };
        if pair.has_points()
            && (right.centre - left.centre).length() <= left.half.length() + right.half.length()
        {
            let own = if comptime!(self.left.dimensions == 2) {
                let (a, b) = (self.left.signed_area(pair.left), self.right.signed_area(pair.right));
                V3::<R>::new(a, b, self.shared_area(pair)).absolute()
            } else {
                V3::<R>::new(left.volume(), right.volume(), shared_volume::<R>(left, right))
            };
            let shared = lesser(own.z, lesser(own.x, own.y));
            let union = greater(own.x, own.y) + (lesser(own.x, own.y) - shared);
            sizes = V2::<R> { x: shared, y: union }
                .or(shared > zero::<R>() && is_finite::<R>(union), sizes);
        }
        sizes
    }
}

arguments! {
    struct Measure<R: Real> {
        pairs: Pairs<R>,
        /// Absent for matched pairs.
        left_balls: In<R>,
        right_balls: In<R>,
        lines: usize,
        run: usize,
        iou: Out<R>,
        size: Out<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes the results of its own run of lines, in its own column.
#[cube]
unsafe impl<R: Real> Item for Measure<R> {
    #[inline(always)]
    fn run(args: &Self, row: usize, item: usize) {
        let (number, column) = args.pairs.columns.div_mod(item);
        let (first, right) = (number * args.run, args.right_balls.quad(row, column));
        let mut due = 1u32;
        if args.left_balls.is_present() {
            due = 0;
            for line in first..lesser(first + args.run, args.lines) {
                let left = args.left_balls.quad(row, line);
                let (offset, reach) = (V3::<R>::of(left) - V3::<R>::of(right), left.w + right.w);
                let is_due =
                    (offset.dot(offset) <= reach * reach) | (lesser(left.w, right.w) < zero::<R>());
                due |= (is_due as u32) << (line - first) as u32;
                args.iou.set_lane(row, line, column, zero::<R>());
                args.size.set_lane(row, line, column, zero::<R>());
            }
        }
        while due != 0 {
            args.measure(row, first + due.trailing_zeros() as usize, column);
            due &= due - 1;
        }
    }
}

#[cube]
impl<R: Real> Measure<R> {
    fn measure(&self, row: usize, line: usize, column: usize) {
        let pair = self.pairs.at(row, line, column);
        let mut sizes = V2::<R> { x: padding::<R>(self.zero_padding.runtime()), y: one::<R>() };
        if pair.is_proper() {
            sizes = self.pairs.overlap(pair);
        }
        let iou = sizes.x / sizes.y;
        // A GPU's division may round upwards.
        self.iou.set_lane(row, line, column, select(iou > one::<R>(), one::<R>(), iou));
        self.size.set_lane(row, line, column, sizes.x);
    }
}

arguments! {
    struct MeasureAdjoint<R: Real> {
        pairs: Pairs<R>,
        iou: In<R>,
        size: In<R>,
        to_left: Sum<R>,
        to_right: Sum<R>,
    }
}

// SAFETY: an item writes only through sums, which are row sums only if each row has its own.
#[cube]
unsafe impl<R: Real> Item for MeasureAdjoint<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let (pairs, (line, column)) = (&args.pairs, args.pairs.columns.div_mod(item));
        let (by_iou, by_size) =
            (args.iou.lane(row, line, column), args.size.lane(row, line, column));
        if !(by_iou == zero::<R>() && by_size == zero::<R>()) {
            let pair = pairs.at(row, line, column);
            let mut sizes = V2::<R>::splat(zero::<R>());
            if pair.is_proper() {
                sizes = pairs.overlap(pair);
            }
            if sizes.x > zero::<R>() {
                let by_own = -by_iou / sizes.y * (sizes.x / sizes.y);
                let by = V2::<R> { x: by_size + by_iou / sizes.y - by_own, y: by_own };
                let (left, right, slack) = (pair.left, pair.right, pair.size() * rounding::<R>());
                if comptime!(pairs.left.dimensions == 2) {
                    pairs.left.area_adjoint(&args.to_left, left, &pairs.right, right, by, slack);
                    pairs.right.area_adjoint(&args.to_right, right, &pairs.left, left, by, slack);
                } else {
                    pairs.left.add_to(
                        &args.to_left,
                        left,
                        &volume_adjoint::<R>(left.core, right.core, by, slack),
                    );
                    pairs.right.add_to(
                        &args.to_right,
                        right,
                        &volume_adjoint::<R>(right.core, left.core, by, slack),
                    );
                }
            }
        }
    }
}

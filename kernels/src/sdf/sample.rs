//! Multilinear and cubic sampling, with the analytic gradient.

use std::ops::Range;

use super::bricks::{self, Packing};
use super::cell::{Cell, Placement, sampling_hints};
use super::{fours, sample_adjoint};
use crate::grid::{Basis, MARGIN, Mode, as_lines};
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Sample {
    /// Whether the distance to the grid's box is added outside it.
    pub extend: bool,
    /// Whether the values are the coefficients of a cubic spline, with margins.
    pub cubic: bool,
}

slots!(SampleInputs {
    /// `[G, C, ny, nx]` or `[G, C, nz, ny, nx]`
    values,
    /// `[G, D]` or `[1, D]`
    origin,
    spacing,
    /// `[B, Q, D]`
    points,
    /// `[B]`
    index,
});
slots!(SampleOutputs {
    /// `[B, Q, C]`
    value,
    /// `[B, Q, C, D]`
    gradient,
    /// `[B, Q, D]`, for the backward pass: the derivative of a lone channel by the point, which
    /// spares a second scattered read of the grid. NaN marks a point with no finite value.
    derivative,
});

impl Sample {
    /// `values` is the grids, or the gradient by them. A spline gets so many `derivatives`.
    pub(super) fn placement<R: Real>(
        &self,
        inputs: &SampleInputs<Buffer>,
        values: &Buffer,
        derivatives: usize,
    ) -> Placement<R> {
        let shape = &values.shape;
        let axes = &[0, 1, 2][..shape.len() - 2];
        let margin = if self.cubic { MARGIN } else { 0 };
        let nodes = |back: usize| {
            if back < axes.len() { shape[shape.len() - 1 - back] - 2 * margin } else { 1 }
        };
        let spline =
            || Basis::new(values, axes, 3, Mode::Nearest, margin).with_derivatives(derivatives);
        Placement {
            origin: inputs.origin.flattened().input().whole_items(),
            spacing: inputs.spacing.flattened().input().whole_items(),
            points: inputs.points.input().whole_items(),
            maps: Maps::new(&inputs.index, shape[0]),
            channels: shape[1],
            nx: nodes(0),
            ny: nodes(1),
            nz: nodes(2),
            spline: sequence(self.cubic.then(spline)),
            extend: self.extend,
            cubic: self.cubic,
            packing: Packing::Plain,
        }
    }

    pub(super) fn repacks(&self, exec: &Exec, inputs: &SampleInputs<Buffer>) -> bool {
        !self.cubic
            && bricks::suit(exec, &inputs.values, inputs.points.dim(0) * inputs.points.dim(1))
    }

    /// The values in the layout that suits the queries, and their placement.
    pub(super) fn readable<R: Real>(
        &self,
        exec: &Exec,
        inputs: &SampleInputs<Buffer>,
        derivatives: usize,
    ) -> (Placement<R>, In<R>) {
        let (packing, values) = match as_lines(&inputs.values).input() {
            _ if self.repacks(exec, inputs) => {
                (Packing::Bricks, bricks::pack::<R>(exec, &inputs.values))
            }
            coefficients if self.cubic => (Packing::Plain, coefficients),
            nodes => (Packing::Plain, nodes.in_pairs()),
        };
        (Placement { packing, ..self.placement(inputs, &inputs.values, derivatives) }, values)
    }
}

impl Op for Sample {
    const NAME: &'static str = "sdf::sample";
    type Inputs<T: Default> = SampleInputs<T>;
    type Outputs<T: Default> = SampleOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &SampleInputs<Buffer>,
        outputs: &SampleOutputs<Buffer>,
    ) {
        let (placement, values) = self.readable::<R>(exec, inputs, 1);
        let mut kernel = Evaluate {
            placement,
            values,
            value: outputs.value.output(),
            gradient: outputs.gradient.grouped(1, 3).output().whole_items(),
            derivative: outputs.derivative.output().whole_items(),
        };
        let (rows, queries) = (inputs.points.dim(0), inputs.points.dim(1));
        let packing = &mut kernel.placement.packing;
        match &exec.gpu {
            // In short rows, too many units would have no query.
            Some(gpu)
                if !packing.is_plain()
                    && fours::suit::<R>(gpu, &inputs.values)
                    && queries >= 4 * gpu.limits.units =>
            {
                *packing = Packing::BricksInFours;
                let stretches = queries.div_ceil(gpu.limits.units);
                let kernel = EvaluateInFours {
                    each: kernel,
                    stretches: Divisor::new(stretches),
                    last: queries - 1,
                };
                gpu.teams(exec, rows * stretches, gpu.limits.units, kernel);
            }
            _ => exec.each_hinted(rows, queries, kernel),
        }
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        sample_adjoint::backward::<R>(self, exec, pass);
    }
}

arguments! {
    struct Evaluate<R: Real> {
        placement: Placement<R>,
        values: In<R>,
        value: Out<R>,
        gradient: Out<R>,
        derivative: Out<R>,
    }
}

sampling_hints!(
    Evaluate,
    const SHORTCUTS: usize = 1;,
    #[host_inline]
    fn suits_shortcut(kernel: &Self) -> bool {
        kernel.values.reads_plainly() && kernel.placement.points.reads_plainly()
    },
    #[host_inline]
    fn shortcut(kernel: &Self, row: usize, items: Range<usize>, _usual: impl Fn(usize)) {
        kernel.placement.along_row(kernel, Self::visit, &kernel.values, row, items);
    }
);

// SAFETY: an item writes only the results at its own row and place.
#[cube]
unsafe impl<R: Real> Item for Evaluate<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        args.visit(row, item, args.placement.cell(row, item));
    }
}

#[cube]
impl<R: Real> Evaluate<R> {
    #[host_inline]
    fn visit(&self, row: usize, item: usize, cell: Cell<R>) {
        let placement = &self.placement;
        for channel in 0..placement.channels {
            let jet = placement.jet(&self.values, cell, channel);
            let mut value = jet.value;
            let slope = jet.slope.times(cell.inverse_spacing);
            let mut outward = V3::<R>::splat(zero::<R>());
            if placement.extend {
                let (direction, distance) = cell.outward();
                value += distance;
                outward = direction;
            }
            let unreal = V3::<R>::splat(R::not_a_number());
            self.value.set_lane(row, item, channel, select(cell.real, value, unreal.x));
            let gradient = (placement.sloped(cell, slope) + outward).or(cell.real, unreal);
            set_point::<R>(&self.gradient, row, item * placement.channels + channel, gradient);
            set_point::<R>(
                &self.derivative,
                row,
                item,
                (cell.on_free_axes(slope) + outward)
                    .or(cell.real && is_finite::<R>(jet.value), unreal),
            );
        }
    }
}

arguments! {
    /// Gives a cube a stretch of one row, and keeps all its units running, so that they can read
    /// [in fours](fours).
    struct EvaluateInFours<R: Real> {
        each: Evaluate<R>,
        /// The stretches of a row, and its last query.
        stretches: Divisor,
        last: usize,
    }
}

// SAFETY: a unit writes the results of its own query. Those past the row's end repeat the last, with the same bits.
#[cube]
unsafe impl<R: Real> Team for EvaluateInFours<R> {
    fn run(args: &Self, job: usize, unit: usize) {
        let (row, stretch) = args.stretches.div_mod(job);
        Evaluate::<R>::run(&args.each, row, lesser(stretch * CUBE_DIM as usize + unit, args.last));
    }
}

//! Bilinear and trilinear sampling, with the analytic gradient.

use super::cell::Placement;
use super::sample_adjoint;
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Sample {
    /// Whether the distance to the grid's box is added outside it.
    pub extend: bool,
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
});

impl Sample {
    pub(super) fn placement<R: Real>(&self, inputs: &SampleInputs<Buffer>) -> Placement<R> {
        let shape = &inputs.values.shape;
        let rank = shape.len();
        Placement {
            origin: inputs.origin.flattened().input().whole_items(),
            spacing: inputs.spacing.flattened().input().whole_items(),
            points: inputs.points.input().whole_items(),
            maps: Maps::new(&inputs.index, shape[0]),
            channels: shape[1],
            nx: shape[rank - 1],
            ny: shape[rank - 2],
            nz: if rank == 5 { shape[2] } else { 1 },
            extend: self.extend,
        }
    }
}

/// Grids as `[grids * channels, lines, x]`.
pub(super) fn as_lines(values: &Buffer) -> Buffer {
    values.grouped(2, values.shape.len().saturating_sub(1))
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
        let kernel = Evaluate::<R> {
            placement: self.placement(inputs),
            values: as_lines(&inputs.values).input().in_pairs(),
            value: outputs.value.output(),
            gradient: outputs.gradient.grouped(1, 3).output().whole_items(),
        };
        exec.each(inputs.points.dim(0), inputs.points.dim(1), kernel);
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
    }
}

#[cube]
impl<R: Real> Item for Evaluate<R> {
    #[inline(always)]
    fn run(args: &Self, row: usize, item: usize) {
        let placement = &args.placement;
        let cell = placement.cell(row, item);
        for channel in 0..placement.channels {
            let jet = placement.jet(&args.values, cell, channel);
            let mut value = jet.value;
            let mut gradient = placement.sloped(cell, jet.slope.times(cell.inverse_spacing));
            if placement.extend {
                let (direction, distance) = cell.outward();
                value += distance;
                gradient += direction;
            }
            args.value.set_lane(row, item, channel, select(cell.real, value, R::not_a_number()));
            let gradient = gradient.or(cell.real, V3::<R>::splat(R::not_a_number()));
            set_point::<R>(&args.gradient, row, item * placement.channels + channel, gradient);
        }
    }
}

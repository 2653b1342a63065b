//! Samples splines at the positions of any [`Mapping`].

use super::basis::{Basis, PerAxis};
use super::boundary::Mode;
use super::positions::{Mapping, as_lines};
use super::sample_adjoint;
use super::sampler::{Pass, Sampler};
use crate::prelude::*;

/// Finding a point's place and storing its result cost about as much as this many taps.
const TAPS_PER_POINT: usize = 6;

#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub order: usize,
    pub mode: Mode,
    pub fill: f64,
    /// The coefficients before the first sample, and after the last, of each sampled axis.
    pub margin: usize,
    /// The spatial axes to sample, ascending. The others keep their index.
    pub axes: Vec<usize>,
    pub mapping: Mapping,
    /// The output's spatial shape.
    pub shape: Vec<usize>,
}

slots!(SampleInputs {
    /// `[G, C, *spatial]`
    values,
    /// `[B, rank, *shape]`, `[B, rank, rank]` or `[B, rank]`, as the mapping has it
    field,
    /// `[B, rank]`
    offset,
    /// `[B]`
    index,
});
slots!(SampleOutputs {
    /// `[B, C, *shape]`
    value,
    /// `[B, C * rank, *shape]`, for a field alone
    gradient,
});

impl Sample {
    /// The sets of positions.
    pub(super) fn rows(&self, inputs: &SampleInputs<Buffer>) -> usize {
        let rows = [&inputs.field, &inputs.offset, &inputs.index].map(|tensor| tensor.dim(0));
        rows.into_iter().find(|&rows| rows != 1).unwrap_or(1)
    }

    pub(super) fn whole_pass(&self) -> Pass {
        Pass { axes: self.axes.clone(), shape: self.shape.clone(), is_last: true }
    }

    /// A pass for each axis where that reads fewer taps, with the axes that shrink most first.
    pub(super) fn passes(&self, inputs: &SampleInputs<Buffer>) -> Vec<Pass> {
        let whole = vec![self.whole_pass()];
        if !self.mapping.is_separable() || inputs.index.is_present() {
            return whole;
        }
        let mut shape = inputs.values.shape[2..].to_vec();
        let mut axes = self.axes.clone();
        let growth = |axis: &usize| self.shape[*axis] as f64 / shape[*axis] as f64;
        axes.sort_by(|a, b| growth(a).total_cmp(&growth(b)).then(b.cmp(a)));
        let step = |&axis: &usize| {
            shape[axis] = self.shape[axis];
            Pass { axes: vec![axis], shape: shape.clone(), is_last: axes.last() == Some(&axis) }
        };
        let separate: Vec<Pass> = axes.iter().map(step).collect();
        let cost = |pass: &Pass| {
            let taps = (self.order + 1).pow(pass.axes.len() as u32) + TAPS_PER_POINT;
            pass.lines() as f64 * pass.width() as f64 * taps as f64
        };
        if separate.iter().map(cost).sum::<f64>() < cost(&whole[0]) { separate } else { whole }
    }
}

/// The shape of a pass's result, for images with the batch and channels of `like`.
pub(super) fn result_shape(like: &Buffer, pass: &Pass) -> Vec<usize> {
    [&like.shape[..2], &pass.shape].concat()
}

impl Op for Sample {
    const NAME: &'static str = "ndimage::sample";
    type Inputs<T: Default> = SampleInputs<T>;
    type Outputs<T: Default> = SampleOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &SampleInputs<Buffer>,
        outputs: &SampleOutputs<Buffer>,
    ) {
        let dtype = inputs.values.dtype;
        if !outputs.value.is_present() {
            return;
        } else if self.order == 0 && dtype == outputs.value.dtype && !outputs.gradient.is_present()
        {
            match dtype {
                Dtype::I32 => return self.pick::<R, i32>(exec, inputs, &outputs.value),
                Dtype::U32 => return self.pick::<R, u32>(exec, inputs, &outputs.value),
                Dtype::I64 => return self.pick::<R, i64>(exec, inputs, &outputs.value),
                Dtype::U64 => return self.pick::<R, u64>(exec, inputs, &outputs.value),
                _ => {}
            }
        }

        let passes = self.passes(inputs);
        let mut image = inputs.values.clone();
        for (done, pass) in passes.iter().enumerate() {
            let shape = result_shape(&outputs.value, pass);
            let result = exec.stage(R::DTYPE, &shape, passes.len() - 1 - done, &outputs.value);
            let mut sampler = Sampler::<R>::new(self, inputs, pass, &image);
            sampler.basis.derivatives = outputs.gradient.is_present().into();
            let rows = sampler.launch_rows(exec, self.rows(inputs), pass);
            let kernel = Evaluate {
                sampler,
                values: image.flattened().input(),
                value: as_lines(&result).output(),
                gradient: as_lines(&outputs.gradient).output(),
            };
            exec.each_hinted(rows, pass.width(), kernel);
            image = result;
        }
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        sample_adjoint::backward::<R>(self, exec, pass);
    }
}

arguments! {
    struct Evaluate<R: Real> {
        sampler: Sampler<R>,
        values: In<R>,
        value: Out<R>,
        gradient: Out<R>,
    }
}

impl<R: Real> Hints<Self> for Evaluate<R> {
    const CASES: usize = Basis::CASES;

    #[inline(always)]
    fn is_case(kernel: &Self, case: usize) -> bool {
        kernel.sampler.basis.is_case(case) && kernel.sampler.basis.derivatives == 0
    }
}

#[cube]
impl<R: Real> Item for Evaluate<R> {
    #[inline(always)]
    fn run(args: &Self, row: usize, x: usize) {
        let sampler = &args.sampler;
        let site = sampler.site(row, x);
        let undirected = PerAxis::<R>::new();
        for channel in 0..sampler.share {
            let (value, gradient) = sampler.basis.gather::<R>(
                &site.stencil,
                &args.values,
                site.base + channel * sampler.plane_stride,
                sampler.fill,
                one::<R>(),
                &undirected,
            );
            let (plane, line) = (site.plane + channel, site.point.line);
            let value = select(site.is_outside, sampler.fill, value);
            args.value.set_lane(plane, line, x, select(site.is_real, value, R::not_a_number()));
            if comptime!(sampler.basis.derivatives > 0) {
                #[unroll]
                for axis in 0..sampler.basis.rank {
                    let slope = select(site.is_outside, zero::<R>(), gradient[axis]);
                    let slope = select(site.is_real, slope, R::not_a_number());
                    args.gradient.set_lane(plane * sampler.basis.rank + axis, line, x, slope);
                }
            }
        }
    }
}

arguments! {
    /// Order 0 on integers that a float may not hold.
    struct Pick<R: Real, T: Label> {
        sampler: Sampler<R>,
        labels: In<T>,
        picked: Out<T>,
        fill: T,
    }
}

impl Sample {
    fn pick<R: Real, T: Label>(&self, exec: &Exec, inputs: &SampleInputs<Buffer>, to: &Buffer) {
        let pass = self.whole_pass();
        let mut sampler = Sampler::<R>::new(self, inputs, &pass, &inputs.values);
        let rows = sampler.launch_rows(exec, self.rows(inputs), &pass);
        let kernel = Pick {
            sampler,
            labels: inputs.values.flattened().input(),
            picked: as_lines(to).output(),
            fill: T::from_float(self.fill.round()),
        };
        exec.each(rows, pass.width(), kernel);
    }
}

#[cube]
impl<R: Real, T: Label> Item for Pick<R, T> {
    #[inline(always)]
    fn run(args: &Self, row: usize, x: usize) {
        let sampler = &args.sampler;
        let site = sampler.site(row, x);
        let (offset, is_filled) = sampler.basis.nearest::<R>(&site.stencil);
        for channel in 0..sampler.share {
            let label = args.labels.load(site.base + channel * sampler.plane_stride + offset);
            let label = select(site.is_outside || is_filled, args.fill, label);
            let label = select(site.is_real, label, T::from_int(0));
            args.picked.set_lane(site.plane + channel, site.point.line, x, label);
        }
    }
}

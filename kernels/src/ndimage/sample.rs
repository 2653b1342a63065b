//! Samples splines at the positions of any [`Mapping`].

use super::blocks::{Block, site_hints};
use super::positions::Mapping;
use super::sampler::{Sampler, Site};
use super::separable::Passes;
use super::{bands, sample_adjoint};
use crate::grid::{Mode, PerAxis, as_lines};
use crate::prelude::*;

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
    /// The number of rows, each with its own set of positions.
    pub(super) fn rows(&self, inputs: &SampleInputs<Buffer>) -> usize {
        let rows = [&inputs.field, &inputs.offset, &inputs.index].map(|tensor| tensor.dim(0));
        rows.into_iter().find(|&rows| rows != 1).unwrap_or(1)
    }

    /// The size of the output's last axis.
    pub(super) fn width(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    /// The size of its other spatial axes together.
    pub(super) fn lines(&self) -> usize {
        self.shape[..self.shape.len() - 1].iter().product()
    }

    /// In `grid-constant` mode, a point gives just the fill value if fewer than this many of its taps along an
    /// axis lie on samples. A fill that is not finite always goes through the weighted sum, as in SciPy, where
    /// a tap of no weight turns infinity into NaN. No point that such a fill reaches has a gradient.
    pub(super) fn fewest_taps(&self, is_adjoint: bool) -> i32 {
        match self.fill.is_finite() {
            true => 1,
            false if is_adjoint => self.order as i32 + 1,
            false => 0,
        }
    }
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

        if let Some(passes) = Passes::plan(self, inputs) {
            return passes.forward::<R>(exec, &outputs.value);
        }
        let derivatives = outputs.gradient.is_present().into();
        let mut sampler = Sampler::<R>::new(self, inputs, &inputs.values, derivatives, false);
        let rows = sampler.launch_rows(exec, self, self.rows(inputs));
        let kernel = Evaluate {
            sampler,
            values: inputs.values.flattened().input(),
            value: as_lines(&outputs.value).output(),
            gradient: as_lines(&outputs.gradient).output(),
        };
        let turns = if kernel.sampler.share() == 1 { 4 } else { 2 };
        if let Some(gpu) =
            exec.gpu.as_ref().filter(|gpu| bands::suit(gpu, self, &kernel.sampler, rows, turns))
        {
            bands::launch(exec, gpu, self, kernel, rows, turns);
        } else if self.order < 2 {
            exec.each_in_turns(rows, self.width(), turns, kernel);
        } else {
            exec.each_hinted(rows, self.width(), kernel);
        }
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        sample_adjoint::backward::<R>(self, exec, pass);
    }
}

arguments! {
    pub struct Evaluate<R: Real> {
        pub sampler: Sampler<R>,
        values: In<R>,
        value: Out<R>,
        gradient: Out<R>,
    }
}

site_hints!(Evaluate, sampler);

impl<R: Real> Evaluate<R> {
    #[host_inline]
    fn is_usual(&self) -> bool {
        self.sampler.basis.derivatives == 0 && self.gradient.has_lanes(0)
    }

    #[host_inline]
    fn is_plain(&self) -> bool {
        self.values.reads_plainly() && self.value.writes_plainly()
    }

    #[host_inline]
    fn take(&self, block: &Block<R>) {
        block.visit(inlined!(|_, site, channel| self.visit(site, channel)));
    }
}

// SAFETY: an item writes its own point, in its own share of the channels.
#[cube]
unsafe impl<R: Real> Item for Evaluate<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, x: usize) {
        let site = args.sampler.site(row, x);
        for channel in 0..args.sampler.share() {
            args.visit(&site, channel);
        }
    }
}

#[cube]
impl<R: Real> Evaluate<R> {
    #[host_inline]
    fn visit(&self, site: &Site<R>, channel: usize) {
        let (value, gradient) = self.gather(site, channel);
        self.write(site, channel, value, &gradient);
    }

    #[host_inline]
    pub fn gather(&self, site: &Site<R>, channel: usize) -> (R, PerAxis<R>) {
        let (sampler, undirected) = (&self.sampler, PerAxis::<R>::new());
        let base = site.base + channel * sampler.channel_stride;
        sampler.basis.gather::<R>(
            &site.stencil,
            &self.values,
            base,
            sampler.fill,
            one::<R>(),
            &undirected,
        )
    }

    #[host_inline]
    pub fn write(&self, site: &Site<R>, channel: usize, value: R, gradient: &PerAxis<R>) {
        let (sampler, x) = (&self.sampler, site.point.x);
        let (channel_row, line) = (site.channel_row + channel, site.point.line);
        let value = select(site.is_outside, sampler.fill, value);
        self.value.set_lane(channel_row, line, x, select(site.is_real, value, R::not_a_number()));
        if comptime!(sampler.basis.derivatives > 0) {
            #[unroll]
            for axis in 0..sampler.basis.rank {
                let slope = select(site.is_outside, zero::<R>(), gradient[axis]);
                let slope = select(site.is_real, slope, R::not_a_number());
                self.gradient.set_lane(channel_row * sampler.basis.rank + axis, line, x, slope);
            }
        }
    }
}

arguments! {
    /// Samples integers at order 0 by copying them, since a float may not hold them exactly.
    struct Pick<R: Real, T: Label> {
        sampler: Sampler<R>,
        labels: In<T>,
        picked: Out<T>,
        fill: T,
    }
}

impl Sample {
    fn pick<R: Real, T: Label>(&self, exec: &Exec, inputs: &SampleInputs<Buffer>, to: &Buffer) {
        let mut sampler = Sampler::<R>::new(self, inputs, &inputs.values, 0, false);
        let rows = sampler.launch_rows(exec, self, self.rows(inputs));
        let kernel = Pick {
            sampler,
            labels: inputs.values.flattened().input(),
            picked: as_lines(to).output(),
            fill: T::from_float(self.fill.round()),
        };
        exec.each(rows, self.width(), kernel);
    }
}

// SAFETY: an item writes its own point, in its own share of the channels.
#[cube]
unsafe impl<R: Real, T: Label> Item for Pick<R, T> {
    #[host_inline]
    fn run(args: &Self, row: usize, x: usize) {
        let sampler = &args.sampler;
        let site = sampler.site(row, x);
        let (offset, is_filled) = sampler.basis.nearest::<R>(&site.stencil);
        for channel in 0..sampler.share() {
            let label = args.labels.load(site.base + channel * sampler.channel_stride + offset);
            let label = select(site.is_outside || is_filled, args.fill, label);
            let label = select(site.is_real, label, T::from_int(0));
            args.picked.set_lane(site.channel_row + channel, site.point.line, x, label);
        }
    }
}

//! The prefilter, which turns samples into the coefficients of the spline through them.

use super::filter_pass::{ActiveLines, filter_axis};
use crate::grid::{Extension, MARGIN, Mode};
use crate::prelude::*;

/// What fills the margins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Pad {
    /// There are none.
    None,
    Edge,
    Fill,
    /// The line through the outermost two samples.
    Slope,
}
constant_fields!(Pad);

impl Pad {
    pub fn margin(self) -> usize {
        if self == Self::None { 0 } else { MARGIN }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Filter {
    /// At least 2.
    pub order: usize,
    pub mode: Mode,
    pub pad: Pad,
    pub fill: f64,
    /// The spatial axes to filter, ascending, and at least one.
    pub axes: Vec<usize>,
}

impl Filter {
    /// Whether a non-finite fill reaches every coefficient, however far away.
    pub(super) fn is_poisoned(&self) -> bool {
        self.pad == Pad::Fill && !self.fill.is_finite()
    }
}

slots!(FilterInputs {
    /// `[B, C, *spatial]`
    input,
    /// `[B]`
    active,
});
slots!(FilterOutputs {
    /// The same, with margins on the filtered axes.
    coefficients,
});

impl Op for Filter {
    const NAME: &'static str = "ndimage::filter";
    type Inputs<T: Default> = FilterInputs<T>;
    type Outputs<T: Default> = FilterOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &FilterInputs<Buffer>,
        outputs: &FilterOutputs<Buffer>,
    ) {
        let mut image = inputs.input.clone();
        for (left, axis) in self.axes.iter().enumerate().rev() {
            let mut shape = image.shape.clone();
            shape[2 + axis] += 2 * self.pad.margin();
            let result = stage::<R>(exec, &shape, left, &outputs.coefficients, &inputs.active);
            filter_axis::<R>(exec, self, &image, &inputs.active, 2 + axis, false, &result);
            image = result;
        }
    }

    /// The filter is its own adjoint, except that a mirror's end samples count half.
    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let (by_input, active) = (&pass.to_inputs.input, &pass.inputs.active);
        if self.is_poisoned() || active.is_present() {
            exec.clear(by_input);
        }
        if self.is_poisoned() {
            return;
        }
        let unpadded = Self { pad: Pad::None, fill: 0.0, ..self.clone() };
        let halves_ends = self.mode.of_filter() == Extension::Mirror;
        let mut gradient = pass.from_outputs.coefficients.clone();
        for (left, axis) in self.axes.iter().enumerate().rev() {
            let mut shape = gradient.shape.clone();
            let filtered = match self.pad {
                Pad::None => stage::<R>(exec, &shape, left, by_input, active),
                _ => exec.scratch(R::DTYPE, &shape),
            };
            filter_axis::<R>(exec, &unpadded, &gradient, active, 2 + axis, halves_ends, &filtered);
            gradient = filtered;
            if self.pad != Pad::None {
                shape[2 + axis] -= 2 * MARGIN;
                let cropped =
                    if left == 0 { by_input.clone() } else { exec.scratch(R::DTYPE, &shape) };
                let [padded, samples] =
                    [&gradient, &cropped].map(|image| image.grouped(2 + axis, 3 + axis));
                let (size, inner) = (samples.dim(1), samples.dim(2));
                let kernel = PadAdjoint::<R> {
                    active: ActiveLines::new(active, &cropped, 2 + axis),
                    padded: padded.input(),
                    samples: samples.output(),
                    size,
                    inner: Divisor::new(inner),
                    pad: self.pad,
                };
                exec.each(samples.dim(0), size * inner, kernel);
                gradient = cropped;
            }
        }
    }
}

/// As [`Exec::stage`], but with a mask no earlier pass borrows `last`, whose inactive rows must be kept.
fn stage<R: Real>(
    exec: &Exec,
    shape: &[usize],
    steps_left: usize,
    last: &Buffer,
    active: &Buffer,
) -> Buffer {
    match steps_left > 0 && active.is_present() {
        true => exec.scratch(R::DTYPE, shape),
        false => exec.stage(R::DTYPE, shape, steps_left, last),
    }
}

arguments! {
    /// The adjoint of padding one axis.
    struct PadAdjoint<R: Real> {
        active: ActiveLines,
        /// `[outer, size + 2 * MARGIN, inner]`
        padded: In<R>,
        samples: Out<R>,
        size: usize,
        inner: Divisor,
        #[cube(comptime)]
        pad: Pad,
    }
}

// SAFETY: an item writes its own sample.
#[cube]
unsafe impl<R: Real> Item for PadAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        if args.active.has(row) {
            let (index, lane) = args.inner.div_mod(item);
            let mut total = args.padded.lane(row, index + MARGIN, lane);
            let is_sloped = comptime!(args.pad == Pad::Slope).runtime() && args.size > 1;
            #[unroll]
            for end in 0..comptime!(if args.pad == Pad::Fill { 0usize } else { 2usize }) {
                let depth = select(end == 0, index, args.size - 1 - index);
                if depth == 0 || is_sloped && depth == 1 {
                    for beyond in 1..MARGIN + 1 {
                        let slot =
                            select(end == 0, MARGIN - beyond, MARGIN + args.size - 1 + beyond);
                        let lever = select(is_sloped, R::from_index(beyond), zero::<R>());
                        total += args.padded.lane(row, slot, lane)
                            * select(depth == 0, one::<R>() + lever, -lever);
                    }
                }
            }
            args.samples.set_lane(row, index, lane, total);
        }
    }
}

//! The gradients of sampling: by the coefficients, by a field, and by an affine map.

use super::MOST_AXES;
use super::positions::Source;
use super::sample::Sample;
use super::sampler::{Sampler, Site};
use super::separable::Passes;
use super::tiles;
use crate::grid::{PerAxis, as_lines};
use crate::prelude::*;

/// The points whose gradients by an affine map one item adds up.
const RUN: usize = 32;

type PerEntry<T> = Local<T, { MOST_AXES * MOST_AXES }>;

pub fn backward<R: Real>(op: &Sample, exec: &Exec, pass: &Backward<Sample>) {
    let Backward { inputs, from_outputs, to_inputs, .. } = pass;
    if !from_outputs.value.is_present() && !from_outputs.gradient.is_present() {
        let gradients = [&to_inputs.values, &to_inputs.field, &to_inputs.offset];
        return gradients.into_iter().for_each(|gradient| exec.clear(gradient));
    }
    if to_inputs.values.is_present() {
        by_values::<R>(op, exec, pass);
    }
    if !to_inputs.field.is_present() && !to_inputs.offset.is_present() {
        return;
    }

    let rows = op.rows(inputs);
    let derivatives = 1 + usize::from(from_outputs.gradient.is_present());
    let slide = Slide {
        sampler: Sampler::<R>::new(op, inputs, &inputs.values, derivatives, true),
        incoming: Incoming::new(&from_outputs.value, &from_outputs.gradient),
        values: inputs.values.flattened().input(),
    };
    if op.mapping.is_field() {
        let kernel = SampleAdjointByField { slide, field: as_lines(&to_inputs.field).output() };
        return exec.each_hinted(rows * op.lines(), op.width(), kernel);
    }

    // Atomics would contend for the map's few entries, and lose small terms. Each item adds up a
    // run of points instead.
    let points = op.lines() * op.width();
    let interleaved = if exec.gpu.is_some() { 32 } else { 1 };
    let units = points.div_ceil(RUN).next_multiple_of(interleaved);
    let [matrix, offset] = [&to_inputs.field, &to_inputs.offset].map(|gradient| {
        exec.scratch(R::DTYPE, &[rows, units, gradient.len() / gradient.dim(0).max(1)])
    });
    let kernel = SampleAdjointByAffine {
        slide,
        matrix: matrix.output(),
        offset: offset.output(),
        width: Divisor::new(op.width()),
        lines: op.lines(),
        interleaved,
    };
    exec.each(rows, units, kernel);
    exec.add_items::<R>(&matrix, &to_inputs.field);
    exec.add_items::<R>(&offset, &to_inputs.offset);
}

fn by_values<R: Real>(op: &Sample, exec: &Exec, pass: &Backward<Sample>) {
    let Backward { inputs, from_outputs, to_inputs, .. } = pass;
    if let Some(passes) = Passes::plan(op, inputs) {
        return passes.backward::<R>(exec, &from_outputs.value, &to_inputs.values);
    }
    let derivatives = from_outputs.gradient.is_present().into();
    let mut sampler = Sampler::<R>::new(op, inputs, &to_inputs.values, derivatives, true);
    let incoming = Incoming::new(&from_outputs.value, &from_outputs.gradient);
    if !tiles::spread(op, exec, op.rows(inputs), &sampler, &incoming, &to_inputs.values) {
        let rows = sampler.launch_rows(exec, op, op.rows(inputs));
        let values = to_inputs.values.reshaped(&[1, 1, to_inputs.values.len()]).sum();
        exec.each_hinted(rows, op.width(), SampleAdjointByValues { sampler, incoming, values });
    }
}

arguments! {
    pub struct Incoming<R: Real> {
        value: In<R>,
        gradient: In<R>,
    }
}

impl<R: Real> Incoming<R> {
    fn new(value: &Buffer, gradient: &Buffer) -> Self {
        Self { value: as_lines(value).gradient(), gradient: as_lines(gradient).gradient() }
    }
}

#[cube]
impl<R: Real> Incoming<R> {
    /// The gradients by a channel's value and by its spatial gradient.
    #[host_inline]
    pub fn at(&self, site: &Site<R>, channel: usize, #[comptime] rank: usize) -> (R, PerAxis<R>) {
        let (plane, line, x) = (site.plane + channel, site.point.line, site.point.x);
        let mut direction = PerAxis::<R>::new();
        #[unroll]
        for axis in 0..rank {
            direction[axis] = self.gradient.lane(plane * rank + axis, line, x);
        }
        (self.value.lane(plane, line, x), direction)
    }

    /// Adds a site's gradient by the coefficients.
    #[host_inline]
    pub fn spread(&self, sampler: &Sampler<R>, site: &Site<R>, sums: &Sum<R>) {
        for channel in 0..sampler.share() {
            let (weight, direction) = self.at(site, channel, sampler.basis.rank);
            let base = site.base + channel * sampler.plane_stride;
            sampler.basis.scatter::<R, Sum<R>>(
                &site.stencil,
                sums,
                0usize,
                base,
                weight,
                &direction,
            );
        }
    }
}

arguments! {
    struct SampleAdjointByValues<R: Real> {
        sampler: Sampler<R>,
        incoming: Incoming<R>,
        values: Sum<R>,
    }
}

impl<R: Real> Hints<Self> for SampleAdjointByValues<R> {
    const CASES: usize = Sampler::<R>::CASES;

    #[host_inline]
    fn is_case(kernel: &Self, case: usize) -> bool {
        kernel.sampler.is_case(case) && kernel.sampler.basis.derivatives == 0
    }
}

// SAFETY: an item writes only through a sum.
#[cube]
unsafe impl<R: Real> Item for SampleAdjointByValues<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, x: usize) {
        let site = args.sampler.site(row, x);
        if site.is_real && !site.is_outside {
            args.incoming.spread(&args.sampler, &site, &args.values);
        }
    }
}

arguments! {
    struct Slide<R: Real> {
        sampler: Sampler<R>,
        incoming: Incoming<R>,
        values: In<R>,
    }
}

#[cube]
impl<R: Real> Slide<R> {
    /// The gradient by a site's position.
    #[host_inline]
    fn by_position(&self, site: &Site<R>) -> PerAxis<R> {
        let sampler = &self.sampler;
        let mut total = PerAxis::<R>::new();
        if site.is_real && !site.is_outside {
            for channel in 0..sampler.share() {
                let (weight, direction) = self.incoming.at(site, channel, sampler.basis.rank);
                let (value, gradient) = sampler.basis.gather::<R>(
                    &site.stencil,
                    &self.values,
                    site.base + channel * sampler.plane_stride,
                    sampler.fill,
                    weight,
                    &direction,
                );
                #[unroll]
                for axis in 0..sampler.basis.rank {
                    total[axis] += select(is_finite::<R>(value), gradient[axis], zero::<R>());
                }
            }
        }
        total
    }
}

arguments! {
    struct SampleAdjointByField<R: Real> {
        slide: Slide<R>,
        field: Out<R>,
    }
}

impl<R: Real> Hints<Self> for SampleAdjointByField<R> {
    const CASES: usize = Sampler::<R>::CASES;

    #[host_inline]
    fn is_case(kernel: &Self, case: usize) -> bool {
        let sampler = &kernel.slide.sampler;
        sampler.is_case(case) && sampler.basis.derivatives == 1
    }
}

// SAFETY: an item writes the gradient of its own point.
#[cube]
unsafe impl<R: Real> Item for SampleAdjointByField<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, x: usize) {
        let rank = comptime!(args.slide.sampler.basis.rank);
        let site = args.slide.sampler.site(row, x);
        let gradient = args.slide.by_position(&site);
        #[unroll]
        for axis in 0..rank {
            args.field.set_lane(site.point.row * rank + axis, site.point.line, x, gradient[axis]);
        }
    }
}

arguments! {
    struct SampleAdjointByAffine<R: Real> {
        slide: Slide<R>,
        /// `[rows, units, entries]`
        matrix: Out<R>,
        offset: Out<R>,
        width: Divisor,
        lines: usize,
        /// This many neighbouring items take alternate points of one stretch, so that their loads coalesce.
        #[cube(comptime)]
        interleaved: usize,
    }
}

// SAFETY: an item writes its own partial sums.
#[cube]
unsafe impl<R: Real> Item for SampleAdjointByAffine<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let sampler = &args.slide.sampler;
        let rank = comptime!(sampler.basis.rank);
        let is_diagonal = comptime!(sampler.positions.source == Source::Diagonal);
        let columns = comptime!(if is_diagonal { 1usize } else { rank });
        let turn = item % args.interleaved;
        let mut matrix = PerEntry::<R>::new();
        let mut offset = PerAxis::<R>::new();
        for step in 0..RUN {
            let point = (item - turn) * RUN + step * args.interleaved + turn;
            let (line, x) = args.width.div_mod(point);
            if line < args.lines {
                let site = sampler.site(row * args.lines + line, x);
                let gradient = args.slide.by_position(&site);
                #[unroll]
                for axis in 0..rank {
                    offset[axis] += gradient[axis];
                    #[unroll]
                    for column in 0..columns {
                        let index = site.point.index[select(is_diagonal, axis, column)];
                        matrix[axis * columns + column] += gradient[axis] * R::from_index(index);
                    }
                }
            }
        }
        #[unroll]
        for entry in 0..comptime!(rank * columns) {
            args.matrix.set_lane(row, item, entry, matrix[entry]);
        }
        #[unroll]
        for axis in 0..rank {
            args.offset.set_lane(row, item, axis, offset[axis]);
        }
    }
}

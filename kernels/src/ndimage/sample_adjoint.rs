//! The gradients of sampling: by the coefficients, by a field, and by an affine map.

use super::MOST_AXES;
use super::blocks::{BLOCK, Block, site_hints};
use super::positions::{Point, Source};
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
    let mut deferred = Buffer::default();
    if to_inputs.values.is_present() && !by_values::<R>(op, exec, pass) {
        deferred = to_inputs.values.reshaped(&[1, 1, to_inputs.values.len()]);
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
        let kernel = SampleAdjointByField {
            slide,
            field: as_lines(&to_inputs.field).output(),
            values: deferred.sum(),
            spreads: deferred.is_present(),
        };
        return exec.each_hinted(rows * op.lines(), op.width(), kernel);
    }

    // Atomics would contend for the map's few entries, and lose small terms. Each item adds up a
    // run of points instead.
    let points = op.lines() * op.width();
    let interleaved = if exec.gpu.is_some() { 32 } else { 1 };
    let runs = points.div_ceil(RUN).next_multiple_of(interleaved);
    let [matrix, offset] = [&to_inputs.field, &to_inputs.offset].map(|gradient| {
        exec.scratch(R::DTYPE, &[rows, runs, gradient.len() / gradient.dim(0).max(1)])
    });
    let kernel = SampleAdjointByAffine {
        slide,
        matrix: matrix.output(),
        offset: offset.output(),
        width: Divisor::new(op.width()),
        lines: op.lines(),
        interleaved,
    };
    exec.each(rows, runs, kernel);
    exec.add_items::<R>(&matrix, &to_inputs.field);
    exec.add_items::<R>(&offset, &to_inputs.offset);
}

/// Computes the gradient by the coefficients, and says whether it did. It leaves the additions to the launch
/// for a field if there is one. Each point is then placed once, and a GPU hides the field's work behind its atomics.
fn by_values<R: Real>(op: &Sample, exec: &Exec, pass: &Backward<Sample>) -> bool {
    let Backward { inputs, from_outputs, to_inputs, .. } = pass;
    if let Some(passes) = Passes::plan(op, inputs) {
        passes.backward::<R>(exec, &from_outputs.value, &to_inputs.values);
        return true;
    }
    let derivatives = from_outputs.gradient.is_present().into();
    let mut sampler = Sampler::<R>::new(op, inputs, &to_inputs.values, derivatives, true);
    let incoming = Incoming::new(&from_outputs.value, &from_outputs.gradient);
    if tiles::spread(op, exec, op.rows(inputs), &sampler, &incoming, &to_inputs.values) {
        return true;
    }
    let has_field = op.mapping.is_field() && to_inputs.field.is_present();
    let is_parallel = exec.adds_in_parallel(from_outputs.value.len(), to_inputs.values.len());
    if has_field && is_parallel && inputs.values.strides == to_inputs.values.strides {
        return false;
    }
    let rows = sampler.launch_rows(exec, op, op.rows(inputs));
    let values = to_inputs.values.reshaped(&[1, 1, to_inputs.values.len()]).sum();
    exec.each_hinted(rows, op.width(), SampleAdjointByValues { sampler, incoming, values });
    true
}

arguments! {
    pub struct Incoming<R: Real> {
        value: In<R>,
        gradient: In<R>,
        /// Whether the spatial gradient has a gradient.
        #[cube(comptime)]
        pub is_directed: bool,
    }
}

impl<R: Real> Incoming<R> {
    fn new(value: &Buffer, gradient: &Buffer) -> Self {
        Self {
            value: as_lines(value).gradient(),
            gradient: as_lines(gradient).gradient(),
            is_directed: gradient.is_present(),
        }
    }

    /// For [`Hints`].
    #[host_inline]
    fn is_undirected(&self) -> bool {
        !self.is_directed && self.gradient.has_lanes(0)
    }

    #[host_inline]
    fn spread_block(&self, sampler: &Sampler<R>, block: &Block<R>, sums: &Sum<R>) {
        block.visit(inlined!(|_, site, channel| self.spread_channel(sampler, site, channel, sums)));
    }
}

#[cube]
impl<R: Real> Incoming<R> {
    /// The gradients by a channel's value and by its spatial gradient.
    #[host_inline]
    pub fn at(&self, site: &Site<R>, channel: usize, #[comptime] rank: usize) -> (R, PerAxis<R>) {
        let (channel_row, line, x) = (site.channel_row + channel, site.point.line, site.point.x);
        let mut direction = PerAxis::<R>::new();
        #[unroll]
        for axis in 0..rank {
            direction[axis] = self.gradient.lane(channel_row * rank + axis, line, x);
        }
        (self.value.lane(channel_row, line, x), direction)
    }

    /// Adds a site's gradient by the coefficients.
    #[host_inline]
    pub fn spread(&self, sampler: &Sampler<R>, site: &Site<R>, sums: &Sum<R>) {
        if site.is_real && !site.is_outside {
            for channel in 0..sampler.share() {
                self.spread_channel(sampler, site, channel, sums);
            }
        }
    }

    #[host_inline]
    fn spread_channel(&self, sampler: &Sampler<R>, site: &Site<R>, channel: usize, sums: &Sum<R>) {
        let (weight, direction) = self.at(site, channel, sampler.basis.rank);
        let base = site.base + channel * sampler.channel_stride;
        let is_directed = comptime!(self.is_directed);
        sampler.basis.scatter::<R, Sum<R>>(
            &site.stencil,
            sums,
            0usize,
            base,
            weight,
            &direction,
            is_directed,
        );
    }
}

arguments! {
    struct SampleAdjointByValues<R: Real> {
        sampler: Sampler<R>,
        incoming: Incoming<R>,
        values: Sum<R>,
    }
}

site_hints!(SampleAdjointByValues, sampler);

impl<R: Real> SampleAdjointByValues<R> {
    #[host_inline]
    fn is_usual(&self) -> bool {
        self.sampler.basis.derivatives == 0 && self.incoming.is_undirected()
    }

    #[host_inline]
    fn is_plain(&self) -> bool {
        self.incoming.value.reads_plainly() && self.values.cells().writes_plainly()
    }

    #[host_inline]
    fn take(&self, block: &Block<R>) {
        self.incoming.spread_block(&self.sampler, block, &self.values);
    }
}

// SAFETY: an item writes only through a sum.
#[cube]
unsafe impl<R: Real> Item for SampleAdjointByValues<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, x: usize) {
        args.incoming.spread(&args.sampler, &args.sampler.site(row, x), &args.values);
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
        let mut total = PerAxis::<R>::new();
        if site.is_real && !site.is_outside {
            for channel in 0..self.sampler.share() {
                self.add_channel(site, channel, &mut total);
            }
        }
        total
    }

    #[host_inline]
    fn add_channel(&self, site: &Site<R>, channel: usize, total: &mut PerAxis<R>) {
        let sampler = &self.sampler;
        let (weight, direction) = self.incoming.at(site, channel, sampler.basis.rank);
        let base = site.base + channel * sampler.channel_stride;
        let (value, gradient) = sampler.basis.gather::<R>(
            &site.stencil,
            &self.values,
            base,
            sampler.fill,
            weight,
            &direction,
        );
        #[unroll]
        for axis in 0..sampler.basis.rank {
            total[axis] += foreseen(is_finite::<R>(value), gradient[axis], zero::<R>());
        }
    }
}

arguments! {
    struct SampleAdjointByField<R: Real> {
        slide: Slide<R>,
        field: Out<R>,
        /// The gradient by the coefficients, if this launch `spreads` that too.
        values: Sum<R>,
        #[cube(comptime)]
        spreads: bool,
    }
}

site_hints!(SampleAdjointByField, slide.sampler);

impl<R: Real> SampleAdjointByField<R> {
    #[host_inline]
    fn is_usual(&self) -> bool {
        self.slide.sampler.basis.derivatives == 1 && self.slide.incoming.is_undirected()
    }

    #[host_inline]
    fn is_plain(&self) -> bool {
        let reads = self.slide.incoming.value.reads_plainly() && self.slide.values.reads_plainly();
        reads
            && self.field.writes_plainly()
            && (!self.spreads || self.values.cells().writes_plainly())
    }

    #[host_inline]
    fn take(&self, block: &Block<R>) {
        let Slide { sampler, incoming, .. } = &self.slide;
        let mut totals = [PerAxis::new(); BLOCK];
        block.visit(inlined!(|number, site, channel| self.slide.add_channel(
            site,
            channel,
            &mut totals[number % BLOCK]
        )));
        for (point, total) in block.points().zip(&totals) {
            self.write(&point, total);
        }
        if self.spreads {
            // This always holds. Asserting it lets the compiler drop the other ways of writing.
            assert!(self.values.cells().writes_plainly());
            incoming.spread_block(sampler, block, &self.values);
        }
    }
}

// SAFETY: an item writes the gradient of its own point, and otherwise only through a sum.
#[cube]
unsafe impl<R: Real> Item for SampleAdjointByField<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, x: usize) {
        let site = args.slide.sampler.site(row, x);
        args.write(&site.point, &args.slide.by_position(&site));
        if comptime!(args.spreads) {
            args.slide.incoming.spread(&args.slide.sampler, &site, &args.values);
        }
    }
}

#[cube]
impl<R: Real> SampleAdjointByField<R> {
    #[host_inline]
    fn write(&self, point: &Point, gradient: &PerAxis<R>) {
        let rank = comptime!(self.slide.sampler.basis.rank);
        #[unroll]
        for axis in 0..rank {
            self.field.set_lane(point.row * rank + axis, point.line, point.x, gradient[axis]);
        }
    }
}

arguments! {
    struct SampleAdjointByAffine<R: Real> {
        slide: Slide<R>,
        /// `[rows, runs, entries]`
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

//! Axis-aligned sampling, one axis at a time.
//!
//! The taps of each output index of each axis go into a table. A pass then reads `order + 1`
//! coefficients for a point, where sampling all axes at once reads that to the power of the rank.

use super::basis::{Basis, PerAxis, Stencil};
use super::positions::{Point, Positions};
use super::sample::{Sample, SampleInputs};
use crate::prelude::*;

/// Finding a point's place and storing its result cost about as much as this many taps.
const TAPS_PER_POINT: usize = 8;

/// The bits of an output index's status.
const OUTSIDE: i32 = 1;
const UNREAL: i32 = 2;

pub struct Passes<'a> {
    op: &'a Sample,
    inputs: &'a SampleInputs<Buffer>,
    /// Each pass's axis, and the spatial shape of its result.
    steps: Vec<(usize, Vec<usize>)>,
}

impl<'a> Passes<'a> {
    /// A pass for each axis, those that shrink most first, if that is possible and reads fewer taps.
    pub fn plan(op: &'a Sample, inputs: &'a SampleInputs<Buffer>) -> Option<Self> {
        if !op.mapping.is_separable() || inputs.index.is_present() {
            return None;
        }
        let mut shape = inputs.values.shape[2..].to_vec();
        let mut axes = op.axes.clone();
        let growth = |axis: &usize| op.shape[*axis] as f64 / shape[*axis] as f64;
        axes.sort_by(|a, b| growth(a).total_cmp(&growth(b)).then(b.cmp(a)));
        let step = |axis: usize| {
            shape[axis] = op.shape[axis];
            (axis, shape.clone())
        };
        let steps: Vec<_> = axes.into_iter().map(step).collect();
        let cost = |shape: &[usize], rank: usize| {
            let taps = (op.order + 1).pow(rank as u32) + TAPS_PER_POINT;
            shape.iter().fold(taps as f64, |cost, &size| cost * size as f64)
        };
        let apart: f64 = steps.iter().map(|(_, shape)| cost(shape, 1)).sum();
        (apart < cost(&op.shape, steps.len())).then_some(Self { op, inputs, steps })
    }

    pub fn forward<R: Real>(&self, exec: &Exec, output: &Buffer) {
        let tables = self.tabulate::<R>(exec, false);
        let mut image = self.inputs.values.clone();
        for (done, (_, shape)) in self.steps.iter().enumerate() {
            let shape = [&output.shape[..2], shape].concat();
            let result = exec.stage(R::DTYPE, &shape, self.steps.len() - 1 - done, output);
            let kernel = Stretch::<R> {
                pass: self.pass(done, &tables, &image, &result),
                values: image.flattened().input(),
                result: result.flattened().output(),
                fill: R::from_float(self.op.fill),
            };
            let lines = result.flattened();
            exec.each_hinted(lines.dim(1), lines.dim(2), kernel);
            image = result;
        }
    }

    pub fn backward<R: Real>(&self, exec: &Exec, by_output: &Buffer, by_values: &Buffer) {
        let tables = self.tabulate::<R>(exec, true);
        let mut by_result = by_output.clone();
        for done in (0..self.steps.len()).rev() {
            let by_image = match done.checked_sub(1).map(|earlier| &self.steps[earlier].1) {
                Some(shape) => exec.scratch(R::DTYPE, &[&by_output.shape[..2], shape].concat()),
                None => by_values.clone(),
            };
            let lines = by_result.flattened();
            let kernel = Unstretch::<R> {
                pass: self.pass(done, &tables, &by_image, &by_result),
                result: lines.gradient(),
                values: by_image.reshaped(&[1, 1, by_image.len()]).sum(),
            };
            exec.each(lines.dim(1), lines.dim(2), kernel);
            by_result = by_image;
        }
    }

    /// Where an axis starts in the tables.
    fn first_entry(&self, axis: usize) -> usize {
        self.op.axes.iter().filter(|&&other| other < axis).map(|&other| self.op.shape[other]).sum()
    }

    /// The indices, with the status after them, and the weights, both `[rows, taps, entries]`.
    fn tabulate<R: Real>(&self, exec: &Exec, is_adjoint: bool) -> [Buffer; 2] {
        let Self { op, inputs, .. } = *self;
        let (rows, entries) = (op.rows(inputs), self.first_entry(usize::MAX));
        let indices = exec.scratch(Dtype::I32, &[rows, op.order + 2, entries]);
        let weights = exec.scratch(R::DTYPE, &[rows, op.order + 1, entries]);
        for &axis in &op.axes {
            let line = Buffer::default().reshaped(&[1, 1, inputs.values.dim(2 + axis)]);
            let kernel = Tabulate::<R> {
                positions: Positions::new(&op.mapping, &inputs.field, &inputs.offset, &op.shape),
                basis: Basis::new(&line, &[0], op.order, op.mode, op.margin),
                fewest_taps: op.fewest_taps(is_adjoint),
                first: self.first_entry(axis),
                indices: indices.output(),
                weights: weights.output(),
                axis,
            };
            exec.each(rows, op.shape[axis], kernel);
        }
        [indices, weights]
    }

    fn pass<R: Real>(
        &self,
        done: usize,
        tables: &[Buffer; 2],
        image: &Buffer,
        result: &Buffer,
    ) -> Pass<R> {
        let (along, is_last) = (2 + self.steps[done].0, done + 1 == self.steps.len());
        let stride = |axis: usize| if image.dim(axis) == 1 { 0 } else { image.strides[axis] };
        let axes = (0..result.shape.len()).rev().map(|axis| {
            let sampled = axis.checked_sub(2).filter(|axis| self.op.axes.contains(axis));
            PassAxis {
                size: Divisor::new(result.dim(axis)),
                stride: stride(axis),
                first: sampled.map_or(0, |axis| self.first_entry(axis)),
                is_sampled: axis == along,
                // Only the last pass fills, since later ones would blur the fill value.
                is_judged: is_last && sampled.is_some(),
            }
        });
        Pass {
            axes: sequence(axes),
            indices: tables[0].input(),
            weights: tables[1].input(),
            stride: stride(along),
            rank: result.shape.len(),
            taps: self.op.order + 1,
        }
    }
}

arguments! {
    struct Tabulate<R: Real> {
        positions: Positions<R>,
        basis: Basis,
        fewest_taps: i32,
        first: usize,
        /// -1 for a tap that takes the fill value.
        indices: Out<i32>,
        weights: Out<R>,
        #[cube(comptime)]
        axis: usize,
    }
}

#[cube]
impl<R: Real> Item for Tabulate<R> {
    #[inline(always)]
    fn run(args: &Self, row: usize, item: usize) {
        let mut index = PerAxis::<usize>::new();
        index[args.axis] = item;
        let point = Point { row, line: 0usize, x: item, index };
        let place = args.positions.place(&point, args.axis, args.positions.read(&point, args.axis));
        let mut stencil = Stencil::<R>::new();
        args.basis.place::<R>(&mut stencil, 0usize, place);
        let taps = comptime!(args.basis.order + 1);
        #[unroll]
        for tap in 0..taps {
            let (offset, is_filled) = stencil.first_axis_tap(tap);
            args.indices.set_lane(
                row,
                tap,
                args.first + item,
                select(is_filled, NO_INDEX, offset as i32),
            );
            args.weights.set_lane(row, tap, args.first + item, stencil.weight(0usize, 0usize, tap));
        }
        let along = &args.basis.axes[0usize];
        let is_outside = args.basis.is_outside::<R>(&along.ends, place, args.fewest_taps);
        let status = select(is_outside, OUTSIDE, 0i32) | select(place.is_nan, UNREAL, 0i32);
        args.indices.set_lane(row, taps, args.first + item, status);
    }
}

arguments! {
    struct PassAxis {
        /// Its size in the result, and its stride in the image.
        size: Divisor,
        stride: usize,
        first: usize,
        #[cube(comptime)]
        is_sampled: bool,
        #[cube(comptime)]
        is_judged: bool,
    }
}

arguments! {
    struct Pass<R: Real> {
        /// From the last to the batch.
        axes: Sequence<PassAxis>,
        indices: In<i32>,
        weights: In<R>,
        stride: usize,
        #[cube(comptime)]
        rank: usize,
        #[cube(comptime)]
        taps: usize,
    }
}

/// Where a point of a pass finds its coefficients and its taps.
#[derive(CubeType)]
struct Entry {
    base: usize,
    row: usize,
    lane: usize,
    status: i32,
}

type PerTensorAxis<T> = Local<T, { super::MOST_AXES + 2 }>;

#[cube]
impl<R: Real> Pass<R> {
    #[inline(always)]
    fn entry(&self, line: usize, x: usize) -> Entry {
        let mut index = PerTensorAxis::<usize>::new();
        index[0usize] = x;
        let mut row = line;
        #[unroll]
        for axis in 1..comptime!(self.rank - 1) {
            let along = &self.axes[axis];
            let (outer, inner) = along.size.div_mod(row);
            index[axis] = inner;
            row = outer;
        }
        index[self.rank - 1] = row;

        let mut base = 0usize;
        let mut lane = 0usize;
        let mut status = 0i32;
        #[unroll]
        for axis in 0..self.rank {
            let along = &self.axes[axis];
            if comptime!(along.is_sampled) {
                lane = along.first + index[axis];
            } else {
                base += index[axis] * along.stride;
            }
            if comptime!(along.is_judged) {
                status |= self.indices.lane(row, self.taps, along.first + index[axis]);
            }
        }
        Entry { base, row, lane, status }
    }

    /// A tap's offset and weight, and whether it takes the fill value.
    #[inline(always)]
    fn tap(&self, entry: &Entry, tap: usize) -> (usize, R, bool) {
        let index = self.indices.lane(entry.row, tap, entry.lane);
        let offset = entry.base + greater(index, 0i32) as usize * self.stride;
        (offset, self.weights.lane(entry.row, tap, entry.lane), index < 0)
    }
}

arguments! {
    struct Stretch<R: Real> {
        pass: Pass<R>,
        values: In<R>,
        result: Out<R>,
        fill: R,
    }
}

impl<R: Real> Hints<Self> for Stretch<R> {
    const CASES: usize = 2;

    /// Cubic, on pictures or on volumes.
    #[inline(always)]
    fn is_case(kernel: &Self, case: usize) -> bool {
        kernel.pass.rank == 4 + case && kernel.pass.taps == 4
    }
}

#[cube]
impl<R: Real> Item for Stretch<R> {
    #[inline(always)]
    fn run(args: &Self, line: usize, x: usize) {
        let entry = args.pass.entry(line, x);
        let mut value = zero::<R>();
        #[unroll]
        for tap in 0..args.pass.taps {
            let (offset, weight, is_filled) = args.pass.tap(&entry, tap);
            value += weight * select(is_filled, args.fill, args.values.load(offset));
        }
        let other = select(entry.status & UNREAL == 0, args.fill, R::not_a_number());
        args.result.set_lane(0usize, line, x, select(entry.status == 0, value, other));
    }
}

arguments! {
    struct Unstretch<R: Real> {
        pass: Pass<R>,
        result: In<R>,
        values: Sum<R>,
    }
}

#[cube]
impl<R: Real> Item for Unstretch<R> {
    #[inline(always)]
    fn run(args: &Self, line: usize, x: usize) {
        let entry = args.pass.entry(line, x);
        if entry.status == 0 {
            let gradient = args.result.lane(0usize, line, x);
            #[unroll]
            for tap in 0..args.pass.taps {
                let (offset, weight, is_filled) = args.pass.tap(&entry, tap);
                if !is_filled {
                    args.values.add(0usize, 0usize, offset, weight * gradient);
                }
            }
        }
    }
}

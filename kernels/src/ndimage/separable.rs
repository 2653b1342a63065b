//! Axis-aligned sampling, one axis at a time.
//!
//! The taps of each output index of each axis go into a table. A pass then reads `order + 1`
//! coefficients for a point, where sampling all axes at once reads `(order + 1)^rank`.

use super::positions::{Point, Positions};
use super::sample::{Sample, SampleInputs};
use super::stretch::{OUTSIDE, Pass, PassAxis, Stretch, StretchAdjoint, UNREAL};
use crate::grid::{Basis, PerAxis, Stencil};
use crate::prelude::*;

/// Finding a point's place and storing its result cost about as much as this many taps.
const TAPS_PER_POINT: usize = 8;

/// The points that one item takes, so that it reads their shared taps only once.
const RUN: usize = 8;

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
            let (pass, rows, items) = self.pass(done, &tables, &image, &result, RUN);
            let kernel = Stretch::<R> {
                pass,
                values: image.flattened().input(),
                result: result.flattened().output(),
                fill: R::from_float(self.op.fill),
            };
            exec.each_hinted(rows, items, kernel);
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
            let (pass, rows, items) = self.pass(done, &tables, &by_image, &by_result, 1);
            let kernel = StretchAdjoint::<R> {
                pass,
                result: by_result.flattened().gradient(),
                values: by_image.reshaped(&[1, 1, by_image.len()]).sum(),
            };
            exec.each(rows, items, kernel);
            by_result = by_image;
        }
    }

    /// Where an axis starts in the tables.
    fn first_entry(&self, axis: usize) -> usize {
        self.op.axes.iter().filter(|&&other| other < axis).map(|&other| self.op.shape[other]).sum()
    }

    /// Builds the tables of tap indices and of weights, both `[rows, taps, entries]`. The indices
    /// have one extra tap, which holds each entry's status.
    fn tabulate<R: Real>(&self, exec: &Exec, is_adjoint: bool) -> [Buffer; 2] {
        let Self { op, inputs, .. } = *self;
        let (rows, entries) = (op.rows(inputs), self.first_entry(usize::MAX));
        let indices = exec.scratch(Dtype::I32, &[rows, op.order + 2, entries]);
        let weights = exec.scratch(R::DTYPE, &[rows, op.order + 1, entries]);
        let axes = op.axes.iter().map(|&axis| {
            let line = Buffer::default().reshaped(&[1, 1, inputs.values.dim(2 + axis)]);
            let basis = Basis::new(&line, &[0], op.order, op.mode, op.margin);
            TableAxis { basis, first: self.first_entry(axis), size: op.shape[axis], axis }
        });
        let kernel = Tabulate::<R> {
            positions: Positions::new(&op.mapping, &inputs.field, &inputs.offset, &op.shape),
            axes: sequence(axes),
            fewest_taps: op.fewest_taps(is_adjoint),
            indices: indices.output(),
            weights: weights.output(),
        };
        exec.each(rows, op.axes.iter().map(|&axis| op.shape[axis]).fold(0, usize::max), kernel);
        [indices, weights]
    }

    /// Sets up pass number `done`, whose items take up to `run` points each. Also gives the rows
    /// and items of its launch.
    fn pass<R: Real>(
        &self,
        done: usize,
        tables: &[Buffer; 2],
        image: &Buffer,
        result: &Buffer,
        run: usize,
    ) -> (Pass<R>, usize, usize) {
        let (along, is_last) = (2 + self.steps[done].0, done + 1 == self.steps.len());
        let rank = result.shape.len();
        let free = if along + 1 == rank { rank - 2 } else { rank - 1 };
        let run = if result.dim(free) < run { 1 } else { run };
        let mut units = result.shape.clone();
        units[free] = units[free].div_ceil(run);
        let stride = |axis: usize| if image.dim(axis) == 1 { 0 } else { image.strides[axis] };
        let axes = (0..rank).rev().map(|axis| {
            let sampled = axis.checked_sub(2).filter(|axis| self.op.axes.contains(axis));
            PassAxis {
                units: Divisor::new(units[axis]),
                size: result.dim(axis),
                stride: stride(axis),
                first: sampled.map_or(0, |axis| self.first_entry(axis)),
                is_sampled: axis == along,
                // Only the last pass fills, since later ones would blur the fill value.
                is_judged: is_last && sampled.is_some(),
            }
        });
        let pass = Pass {
            axes: sequence(axes),
            indices: tables[0].input(),
            weights: tables[1].input(),
            stride: stride(along),
            apart: units[free],
            free: rank - 1 - free,
            run,
            rank,
            taps: self.op.order + 1,
        };
        (pass, units[..rank - 1].iter().product(), units[rank - 1])
    }
}

arguments! {
    struct TableAxis {
        basis: Basis,
        first: usize,
        size: usize,
        #[cube(comptime)]
        axis: usize,
    }
}

arguments! {
    struct Tabulate<R: Real> {
        positions: Positions<R>,
        axes: Sequence<TableAxis>,
        fewest_taps: i32,
        /// -1 for a tap that takes the fill value.
        indices: Out<i32>,
        weights: Out<R>,
    }
}

// SAFETY: an item writes the entries of its own output index on each axis.
#[cube]
unsafe impl<R: Real> Item for Tabulate<R> {
    fn run(args: &Self, row: usize, item: usize) {
        #[unroll]
        for index in 0..args.axes.len() {
            let table = &args.axes[index];
            if item < table.size {
                args.fill(table, row, item);
            }
        }
    }
}

#[cube]
impl<R: Real> Tabulate<R> {
    fn fill(&self, table: &TableAxis, row: usize, item: usize) {
        let mut index = PerAxis::<usize>::new();
        index[table.axis] = item;
        let point = Point { row, line: 0usize, x: item, index };
        let place =
            self.positions.place(&point, table.axis, self.positions.read(&point, table.axis));
        let mut stencil = Stencil::<R>::new();
        table.basis.place::<R>(&mut stencil, 0usize, place);
        let (taps, entry) = (comptime!(table.basis.order + 1), table.first + item);
        #[unroll]
        for tap in 0..comptime!(table.basis.order + 1) {
            let (offset, is_filled) = stencil.first_axis_tap(tap);
            self.indices.set_lane(row, tap, entry, select(is_filled, NO_INDEX, offset as i32));
            self.weights.set_lane(row, tap, entry, stencil.weight(0usize, 0usize, tap));
        }
        let along = &table.basis.axes[0usize];
        let is_outside = table.basis.is_outside::<R>(&along.ends, place, self.fewest_taps);
        let status = select(is_outside, OUTSIDE, 0i32) | select(place.is_nan, UNREAL, 0i32);
        self.indices.set_lane(row, taps, entry, status);
    }
}

//! What a sampling launch and its adjoints share: from a unit's index to its taps.

use super::basis::{Axis, Basis, PerAxis, Stencil};
use super::positions::{Point, Positions};
use super::sample::{Sample, SampleInputs};
use crate::prelude::*;

/// Units that fill a large GPU. With fewer points than this, channels are shared out too.
const BUSY_UNITS: usize = 1 << 18;

/// One launch of a sampling: along every axis at once, or one step of a separable one.
pub struct Pass {
    pub axes: Vec<usize>,
    /// The spatial shape of its result.
    pub shape: Vec<usize>,
    /// Only the last pass fills, since later ones would blur the fill value.
    pub is_last: bool,
}

arguments! {
    pub struct Sampler<R: Real> {
        pub positions: Positions<R>,
        pub basis: Basis,
        /// Axes along which the output's index is the input's.
        carried: Sequence<Axis>,
        /// Axes that earlier passes sampled, and that may yet put a point outside.
        judged: Sequence<Axis>,
        maps: Maps,
        pub plane_stride: usize,
        /// The planes of a row, and those of them that a unit takes.
        pub channels: usize,
        pub share: usize,
        groups: Divisor,
        lines: Divisor,
        pub fill: R,
        fewest_taps: i32,
        #[cube(comptime)]
        fills: bool,
    }
}

/// What a unit works on.
#[derive(CubeType)]
pub struct Site<R: Real> {
    pub point: Point,
    pub stencil: Stencil<R>,
    /// The offset of its first plane in the input, and that plane's number in the output.
    pub base: usize,
    pub plane: usize,
    /// False for a NaN position, or an image that does not exist.
    pub is_real: bool,
    pub is_outside: bool,
}

impl<R: Real> Sampler<R> {
    /// `image` is the pass's input, or the gradient by it.
    pub fn new(op: &Sample, inputs: &SampleInputs<Buffer>, pass: &Pass, image: &Buffer) -> Self {
        let others = |axes: Vec<usize>, image| {
            let others = axes.into_iter().filter(|axis| !pass.axes.contains(axis));
            sequence(others.map(|axis| Axis::of(image, axis, op.mode)))
        };
        let judged = if pass.is_last { op.axes.clone() } else { Vec::new() };
        // One set of positions for all images makes them the channels of one row.
        let images =
            if op.rows(inputs) == 1 && !inputs.index.is_present() { image.dim(0) } else { 1 };
        let channels = images * image.dim(1);
        Self {
            positions: Positions::new(&op.mapping, &inputs.field, &inputs.offset, &pass.shape),
            basis: Basis::new(image, &pass.axes, op.order, op.mode, op.margin),
            carried: others((0..image.shape.len() - 2).collect(), image),
            judged: others(judged, &inputs.values),
            maps: Maps::new(&inputs.index, image.dim(0) / images.max(1)),
            plane_stride: image.grouped(2, image.shape.len() - 1).strides[0],
            channels,
            share: channels,
            groups: Divisor::new(1),
            lines: Divisor::new(pass.lines()),
            fill: R::from_float(op.fill),
            // Taps of no weight turn an infinite fill into NaN, so SciPy's result needs the sum.
            fewest_taps: op.fill.is_finite().into(),
            fills: pass.is_last,
        }
    }

    /// Counts as outside, and so as having no gradient, all that a non-finite fill reaches.
    pub fn for_adjoint(mut self, derivatives: usize) -> Self {
        self.basis.derivatives = derivatives;
        if self.fewest_taps == 0 {
            self.fewest_taps = self.basis.order as i32 + 1;
        }
        self
    }

    /// Shares out the channels if there are few points, and gives the rows of the launch.
    pub fn launch_rows(&mut self, exec: &Exec, rows: usize, pass: &Pass) -> usize {
        let points = (rows * pass.lines() * pass.width()).max(1);
        let wanted = if exec.gpu.is_some() { BUSY_UNITS.div_ceil(points) } else { 1 };
        let is_even = |share: &usize| self.channels.is_multiple_of(*share);
        self.share = (1..=self.channels / wanted).rev().find(is_even).unwrap_or(1);
        let groups = self.channels / self.share;
        self.groups = Divisor::new(groups);
        rows * groups * pass.lines()
    }
}

impl Pass {
    pub fn width(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    pub fn lines(&self) -> usize {
        self.shape[..self.shape.len() - 1].iter().product()
    }
}

#[cube]
impl<R: Real> Sampler<R> {
    #[inline(always)]
    pub fn site(&self, launch_row: usize, x: usize) -> Site<R> {
        let (group, line) = self.lines.div_mod(launch_row);
        let (row, part) = self.groups.div_mod(group);
        let point = self.positions.point(row, line, x);
        // All loads come before the branches below, so that they overlap.
        let mut read = PerAxis::<R>::new();
        #[unroll]
        for axis in 0..self.basis.rank {
            let along = &self.basis.axes[axis];
            read[axis] = self.positions.read(&point, along.index);
        }

        let map = self.maps.of(row);
        let mut is_real = self.maps.has(map);
        let mut is_outside = false.runtime();
        let mut base =
            (select(is_real, map, 0usize) * self.channels + part * self.share) * self.plane_stride;
        let mut stencil = Stencil::<R>::new();
        #[unroll]
        for axis in 0..self.basis.rank {
            let along = &self.basis.axes[axis];
            let place = self.positions.place(&point, along.index, read[axis]);
            self.basis.place::<R>(&mut stencil, axis, place);
            if self.fills {
                is_real &= !place.is_nan;
                is_outside |= self.basis.is_outside::<R>(&along.ends, place, self.fewest_taps);
            }
        }
        #[unroll]
        for axis in 0..self.judged.len() {
            let along = &self.judged[axis];
            let read = self.positions.read(&point, along.index);
            let place = self.positions.place(&point, along.index, read);
            is_real &= !place.is_nan;
            is_outside |= self.basis.is_outside::<R>(&along.ends, place, self.fewest_taps);
        }
        #[unroll]
        for axis in 0..self.carried.len() {
            let along = &self.carried[axis];
            base += point.index[along.index] * along.stride;
        }
        Site::<R> { point, stencil, base, plane: group * self.share, is_real, is_outside }
    }
}

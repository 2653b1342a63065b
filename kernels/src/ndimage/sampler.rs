//! What a sampling launch and its adjoints share: the way from an item to its point and taps.

use super::positions::{Point, Positions};
use super::sample::{Sample, SampleInputs};
use crate::grid::{Axis, Basis, PerAxis, Stencil, as_lines};
use crate::prelude::*;

fn small(share: usize) -> usize {
    if share <= 4 { share } else { 0 }
}

arguments! {
    pub struct Sampler<R: Real> {
        pub positions: Positions<R>,
        pub basis: Basis,
        /// Axes along which the output's index is the input's.
        pub carried: Sequence<Axis>,
        maps: Maps,
        pub channel_stride: usize,
        /// The channels of a row, and how many of them one item takes.
        channels: usize,
        share: usize,
        groups: Divisor,
        lines: Divisor,
        pub fill: R,
        fewest_taps: i32,
        #[cube(comptime)]
        has_one_channel: bool,
        /// Repeats `share` at compile time if it is small, and is else 0. The loop over channels is
        /// then unrolled, so that their loads overlap.
        #[cube(comptime)]
        pub small_share: usize,
    }
}

/// What the [sites](Site) of one row of a launch share.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Line {
    pub row: usize,
    pub line: usize,
    pub base: usize,
    pub channel_row: usize,
    pub is_real: bool,
}

/// What one item works on.
#[derive(CubeType)]
pub struct Site<R: Real> {
    pub point: Point,
    pub stencil: Stencil<R>,
    /// The offset of the item's first channel in the input, and that channel's number through the whole output.
    pub base: usize,
    pub channel_row: usize,
    /// False for a NaN position, or an image that does not exist.
    pub is_real: bool,
    pub is_outside: bool,
}

impl<R: Real> Sampler<R> {
    /// `image` is the coefficients, or the gradient by them.
    pub fn new(
        op: &Sample,
        inputs: &SampleInputs<Buffer>,
        image: &Buffer,
        derivatives: usize,
        is_adjoint: bool,
    ) -> Self {
        let carried = (0..image.shape.len() - 2).filter(|axis| !op.axes.contains(axis));
        // If all images share one set of positions, they are treated as further channels of a single row.
        let images =
            if op.rows(inputs) == 1 && !inputs.index.is_present() { image.dim(0) } else { 1 };
        let channels = images * image.dim(1);
        Self {
            positions: Positions::new(&op.mapping, &inputs.field, &inputs.offset, &op.shape),
            basis: Basis::new(image, &op.axes, op.order, op.mode, op.margin)
                .with_derivatives(derivatives),
            carried: sequence(carried.map(|axis| Axis::of(image, axis, op.mode.of_taps(op.order)))),
            maps: Maps::new(&inputs.index, image.dim(0) / images.max(1)),
            channel_stride: as_lines(image).strides[0],
            channels,
            share: channels,
            groups: Divisor::new(1),
            lines: Divisor::new(op.lines()),
            fill: R::from_float(op.fill),
            fewest_taps: op.fewest_taps(is_adjoint),
            has_one_channel: channels == 1,
            small_share: small(channels),
        }
    }

    /// Divides each point's channels among several items if the points alone would not fill a GPU.
    /// Gives the rows of the launch.
    pub fn launch_rows(&mut self, exec: &Exec, op: &Sample, rows: usize) -> usize {
        let points = (rows * op.lines() * op.width()).max(1);
        let wanted = exec.gpu.as_ref().map_or(1, |gpu| gpu.limits.busy_units.div_ceil(points));
        rows * self.share_out(self.channels / wanted) * op.lines()
    }

    /// Divides the channels into equal groups of at most `most`, one for each item, and gives the
    /// number of groups.
    pub fn share_out(&mut self, most: usize) -> usize {
        let is_even = |share: &usize| self.channels.is_multiple_of(*share);
        self.share = (1..=most.min(self.channels)).rev().find(is_even).unwrap_or(1);
        self.small_share = small(self.share);
        self.groups = Divisor::new(self.channels / self.share);
        self.channels / self.share
    }
}

#[cube]
impl<R: Real> Sampler<R> {
    /// The number of channels that one item takes.
    #[host_inline]
    pub fn share(&self) -> usize {
        select(comptime!(self.small_share > 0).runtime(), self.small_share.runtime(), self.share)
    }

    #[host_inline]
    pub fn start_of_line(&self, launch_row: usize) -> Line {
        let (group, line) = self.lines.div_mod(launch_row);
        let mut row = group;
        let mut first_channel = 0usize;
        if comptime!(!self.has_one_channel) {
            let (whole, part) = self.groups.div_mod(group);
            row = whole;
            first_channel = part * self.share();
        }
        let map = self.maps.of(row);
        let is_real = self.maps.has(map);
        let base =
            (select(is_real, map, 0usize) * self.channels + first_channel) * self.channel_stride;
        Line { row, line, base, channel_row: group * self.share(), is_real }
    }

    #[host_inline]
    pub fn site(&self, launch_row: usize, x: usize) -> Site<R> {
        let start = self.start_of_line(launch_row);
        // All loads come before the branches of `site_at`, so that they overlap.
        self.site_at(start, x, &self.read(start, x))
    }

    #[host_inline]
    pub fn read(&self, start: Line, x: usize) -> PerAxis<R> {
        let point = self.positions.point(start.row, start.line, x);
        let mut read = PerAxis::<R>::new();
        #[unroll]
        for axis in 0..self.basis.rank {
            // Without carried axes the index is `axis`, which a CPU's compiler then knows as a constant.
            let (along, carried) = (&self.basis.axes[axis], self.carried.len());
            let index = comptime!(if carried == 0 { axis } else { along.index });
            read[axis] = self.positions.read(&point, index);
        }
        read
    }

    #[host_inline]
    pub fn site_at(&self, start: Line, x: usize, read: &PerAxis<R>) -> Site<R> {
        let point = self.positions.point(start.row, start.line, x);
        let mut is_real = start.is_real;
        let mut is_outside = false.runtime();
        let mut base = start.base;
        let mut stencil = Stencil::<R>::new();
        #[unroll]
        for axis in 0..self.basis.rank {
            let along = &self.basis.axes[axis];
            let place = self.positions.place(&point, along.index, read[axis]);
            self.basis.place::<R>(&mut stencil, axis, place);
            is_real &= !place.is_nan;
            is_outside |= self.basis.is_outside::<R>(&along.ends, place, self.fewest_taps);
        }
        #[unroll]
        for axis in 0..self.carried.len() {
            let along = &self.carried[axis];
            base += point.index[along.index] * along.stride;
        }
        Site::<R> { point, stencil, base, channel_row: start.channel_row, is_real, is_outside }
    }
}

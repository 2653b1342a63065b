//! One pass of axis-aligned sampling, and its adjoint.

use super::{HIGHEST_ORDER, MOST_AXES};
use crate::prelude::*;

/// The bits of an output index's status: its position is outside the image, or is NaN.
pub const OUTSIDE: i32 = 1;
pub const UNREAL: i32 = 2;

type PerTap<T> = Local<T, { HIGHEST_ORDER + 1 }>;
type PerTensorAxis<T> = Local<T, { MOST_AXES + 2 }>;

arguments! {
    pub struct PassAxis {
        /// Its size in the launch and in the result, and its stride in the image.
        pub units: Divisor,
        pub size: usize,
        pub stride: usize,
        /// Where it starts in the tables.
        pub first: usize,
        #[cube(comptime)]
        pub is_sampled: bool,
        /// Whether this pass applies the status of the axis's indices. Only the last pass does.
        #[cube(comptime)]
        pub is_judged: bool,
    }
}

arguments! {
    /// An item takes `run` points that lie `apart` along the `free` axis. The pass does not sample
    /// that axis, so the points share their taps.
    pub struct Pass<R: Real> {
        /// The tensor's axes in reverse, from the last one to the batch.
        pub axes: Sequence<PassAxis>,
        pub indices: In<i32>,
        pub weights: In<R>,
        pub stride: usize,
        pub apart: usize,
        #[cube(comptime)]
        pub free: usize,
        #[cube(comptime)]
        pub run: usize,
        #[cube(comptime)]
        pub rank: usize,
        #[cube(comptime)]
        pub taps: usize,
    }
}

/// What the points of one item share.
#[derive(CubeType)]
struct Taps<R: Real> {
    row: usize,
    /// The first point's line in the result, and its index on the free axis.
    line: usize,
    free: usize,
    status: i32,
    offsets: PerTap<usize>,
    weights: PerTap<R>,
    /// A bit for each tap that takes the fill value.
    filled: u32,
}

#[cube]
impl<R: Real> Pass<R> {
    #[host_inline]
    fn taps(&self, launch_row: usize, x: usize) -> Taps<R> {
        let mut index = PerTensorAxis::<usize>::new();
        index[0usize] = x;
        let mut row = launch_row;
        #[unroll]
        for axis in 1..comptime!(self.rank - 1) {
            let along = &self.axes[axis];
            let (outer, inner) = along.units.div_mod(row);
            index[axis] = inner;
            row = outer;
        }
        index[self.rank - 1] = row;

        let mut base = 0usize;
        let mut entry = 0usize;
        let mut line = 0usize;
        let mut lines = 1usize;
        let mut status = 0i32;
        #[unroll]
        for axis in 0..self.rank {
            let along = &self.axes[axis];
            if comptime!(axis > 0) {
                line += index[axis] * lines;
                lines *= along.size;
            }
            if comptime!(along.is_sampled) {
                entry = along.first + index[axis];
            } else if comptime!(axis != self.free) {
                base += index[axis] * along.stride;
            }
            if comptime!(axis != self.free) {
                status |= self.status(along, row, index[axis]);
            }
        }

        let mut offsets = PerTap::<usize>::new();
        let mut weights = PerTap::<R>::new();
        let mut filled = 0u32;
        #[unroll]
        for tap in 0..self.taps {
            let sample = self.indices.lane(row, tap, entry);
            offsets[tap] = base + greater(sample, 0i32) as usize * self.stride;
            weights[tap] = self.weights.lane(row, tap, entry);
            filled |= ((sample < 0) as u32) << tap as u32;
        }
        Taps::<R> { row, line, free: index[self.free], status, offsets, weights, filled }
    }

    #[host_inline]
    fn status(&self, along: &PassAxis, row: usize, index: usize) -> i32 {
        if comptime!(along.is_judged) {
            self.indices.lane(row, self.taps, along.first + index)
        } else {
            0i32.runtime()
        }
    }
}

arguments! {
    pub struct Stretch<R: Real> {
        pub pass: Pass<R>,
        pub values: In<R>,
        pub result: Out<R>,
        pub fill: R,
    }
}

impl<R: Real> Hints<Self> for Stretch<R> {
    const CASES: usize = 2;

    /// Cubic, and linear.
    #[host_inline]
    fn is_case(kernel: &Self, case: usize) -> bool {
        kernel.pass.taps == [4, 2][case]
    }
}

// SAFETY: an item writes the points of its own run, and runs do not overlap.
#[cube]
unsafe impl<R: Real> Item for Stretch<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, x: usize) {
        let pass = &args.pass;
        let (taps, free) = (pass.taps(row, x), &pass.axes[pass.free]);
        #[unroll]
        for step in 0..pass.run {
            // Past the end, an item repeats its first point. A branch would keep the points' loads
            // from overlapping.
            let shift =
                select(taps.free + step * pass.apart < free.size, step * pass.apart, 0usize);
            let index = taps.free + shift;
            let mut value = zero::<R>();
            #[unroll]
            for tap in 0..pass.taps {
                let sample = args.values.load(taps.offsets[tap] + index * free.stride);
                value += taps.weights[tap]
                    * select((taps.filled >> tap as u32) & 1 == 0, sample, args.fill);
            }
            let status = taps.status | pass.status(free, taps.row, index);
            let other = select(status & UNREAL == 0, args.fill, R::not_a_number());
            let is_across = comptime!(pass.free == 0).runtime();
            let (line, column) =
                (taps.line + select(is_across, 0usize, shift), select(is_across, index, x));
            args.result.set_lane(0usize, line, column, select(status == 0, value, other));
        }
    }
}

arguments! {
    /// The adjoint of [`Stretch`]. Its pass must have runs of one point.
    pub struct StretchAdjoint<R: Real> {
        pub pass: Pass<R>,
        pub result: In<R>,
        pub values: Sum<R>,
    }
}

// SAFETY: an item writes only through a sum.
#[cube]
unsafe impl<R: Real> Item for StretchAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, line: usize, x: usize) {
        let pass = &args.pass;
        let (taps, free) = (pass.taps(line, x), &pass.axes[pass.free]);
        if taps.status | pass.status(free, taps.row, taps.free) == 0 {
            let gradient = args.result.lane(0usize, line, x);
            #[unroll]
            for tap in 0..pass.taps {
                if (taps.filled >> tap as u32) & 1 == 0 {
                    let offset = taps.offsets[tap] + taps.free * free.stride;
                    args.values.add(0usize, 0usize, offset, taps.weights[tap] * gradient);
                }
            }
        }
    }
}

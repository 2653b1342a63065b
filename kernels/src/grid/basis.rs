//! The core of sampling: a tensor-product B-spline at one point, as a weighted sum over taps. A tap
//! is one of the `order + 1` coefficients that the point reads along an axis.
//!
//! Taps are taken in lines along the last axis. Derivatives in a direction are carried as dual
//! numbers, so one sum gives the gradient of `weight * f + direction . grad f`.

use super::boundary::{Endless, Extension, Mode, wrapped};
use super::place::Place;
use super::{HIGHEST_ORDER, MOST_AXES};
use crate::prelude::*;

const MOST_TAPS: usize = HIGHEST_ORDER + 1;
const SLOTS: usize = MOST_AXES * MOST_TAPS;
/// Beyond this many taps a GPU loops over the lines, since unrolled code takes long to compile.
const UNROLLED_TAPS: usize = 64;

pub type PerAxis<T> = Local<T, MOST_AXES>;
type PerTap<T> = Local<T, SLOTS>;
type PerTapAndDerivative<T> = Local<T, { 3 * SLOTS }>;

arguments! {
    /// A spatial axis of the coefficients.
    pub struct Axis {
        pub ends: Endless,
        pub stride: usize,
        #[cube(comptime)]
        pub index: usize,
    }
}

impl Axis {
    /// Spatial axis `index` of `[B, C, *spatial]`.
    pub fn of(image: &Buffer, index: usize, extension: Extension) -> Self {
        let ends = Endless::new(image.dim(2 + index), extension);
        Self { ends, stride: image.strides[2 + index], index }
    }
}

arguments! {
    /// The spline along some axes of an image.
    pub struct Basis {
        pub axes: Sequence<Axis>,
        /// The coefficients that lie before the first sample of each axis.
        margin: i32,
        #[cube(comptime)]
        pub rank: usize,
        #[cube(comptime)]
        pub order: usize,
        #[cube(comptime)]
        pub mode: Mode,
        #[cube(comptime)]
        lines: usize,
        /// The highest derivative that is needed.
        #[cube(comptime)]
        pub derivatives: usize,
    }
}

impl Basis {
    pub fn new(image: &Buffer, axes: &[usize], order: usize, mode: Mode, margin: usize) -> Self {
        Self {
            axes: sequence(axes.iter().map(|&axis| Axis::of(image, axis, mode.of_taps(order)))),
            margin: margin as i32,
            rank: axes.len(),
            order,
            mode,
            lines: (order + 1).pow(axes.len() as u32 - 1),
            derivatives: 0,
        }
    }

    pub fn with_derivatives(self, derivatives: usize) -> Self {
        Self { derivatives, ..self }
    }

    /// The same with strides of 1, so that a stencil holds indices until it is [laid out](Self::lay_out).
    pub fn by_index(self) -> Self {
        let axes = self.axes.iter().map(|axis| Axis { stride: 1, ..axis.clone() });
        Self { axes: sequence(axes), ..self }
    }

    /// For [`Hints`]: the ranks and orders that are most used.
    pub const CASES: usize = 4;

    #[host_inline]
    pub fn is_case(&self, case: usize) -> bool {
        let (rank, order, lines) = [(2, 1, 2), (2, 3, 4), (3, 1, 4), (3, 3, 16)][case];
        self.rank == rank && self.order == order && self.lines == lines
    }

    /// Whether the spline is multilinear, and all its taps are samples.
    #[host_inline]
    pub fn is_multilinear(&self, rank: usize) -> bool {
        self.is_case(2 * (rank - 2)) && self.margin == 0 && self.mode != Mode::GridConstant
    }
}

/// The taps of one point, axis by axis.
#[derive(CubeType)]
pub struct Stencil<R: Real> {
    weights: PerTapAndDerivative<R>,
    offsets: PerTap<usize>,
    /// 1 for a tap that takes the fill value.
    filled: PerTap<u32>,
}

#[cube]
impl<R: Real> Stencil<R> {
    #[host_inline]
    pub fn new() -> Stencil<R> {
        Stencil::<R> {
            weights: PerTapAndDerivative::<R>::new(),
            offsets: PerTap::<usize>::new(),
            filled: PerTap::<u32>::new(),
        }
    }

    /// The offset of a tap of the first axis, and whether it takes the fill value.
    #[host_inline]
    pub fn first_axis_tap(&self, tap: usize) -> (usize, bool) {
        (self.offsets[tap], self.filled[tap] != 0)
    }

    #[host_inline]
    pub fn weight(&self, derivative: usize, axis: usize, tap: usize) -> R {
        self.weights[derivative * SLOTS + axis * MOST_TAPS + tap]
    }
}

/// The memory that [`Basis::scatter`] adds its terms to.
#[cube]
pub trait Terms<R: Real>: CubeType + Sized {
    fn add_term(sums: &Self, row: usize, offset: usize, term: R);
}

#[cube]
impl<R: Real> Terms<R> for Sum<R> {
    #[host_inline]
    fn add_term(sums: &Self, row: usize, offset: usize, term: R) {
        sums.add(row, 0usize, offset, term);
    }
}

/// A line's tap on `axis`, which is not the last axis. `digits` packs these taps, three bits for each axis.
#[cube]
#[host_inline]
fn tap_of(digits: usize, axis: usize) -> usize {
    (digits >> (3 * axis)) & 7
}

#[cube]
impl Basis {
    /// The first tap at `place`, and how far the place lies within its polynomial piece.
    #[host_inline]
    fn piece<R: Real>(&self, ends: &Endless, place: Place<R>) -> (i32, R) {
        let last = ends.size - 1;
        let mut whole = place.whole + self.margin;
        let mut t = place.fraction;
        let on_node = t == zero::<R>();
        if comptime!(self.mode == Mode::Wrap) {
            let is_beyond = whole > last || whole == last && !on_node;
            if whole < 0 || is_beyond {
                let phase = wrapped(whole, greater(last, 1i32));
                whole = select(whole < 0 && phase == 0 && on_node, last, phase);
            }
        }
        if comptime!(self.order == 1 && matches!(self.mode, Mode::Constant | Mode::Wrap)) {
            // The last sample has a slope on its inner side only.
            t = select(whole == last, one::<R>(), t);
            whole = select(whole == last, last - 1, whole);
        }
        if comptime!(self.order.is_multiple_of(2)) {
            let half = R::new(0.5f32);
            let mut rounds_up = t >= half;
            if comptime!(self.order == 0 && matches!(self.mode, Mode::Mirror | Mode::Reflect)) {
                // SciPy rounds after mapping, so in a mirror image a tie goes the other way.
                let early = comptime!(self.mode == Mode::Mirror).runtime() && whole < 0;
                let is_mirrored = ends.phase(whole) >= select(early, last, ends.size);
                rounds_up = t > half || rounds_up && !is_mirrored;
            }
            t += select(rounds_up, -half, half);
            whole += select(rounds_up, 1i32, 0i32);
        }
        (whole - comptime!((self.order / 2) as i32), t)
    }

    /// Whether `place` takes the fill value: it is beyond the samples in `constant` mode, or fewer
    /// than `fewest_taps` of its taps are on them in `grid-constant` mode.
    #[host_inline]
    pub fn is_outside<R: Real>(&self, ends: &Endless, place: Place<R>, fewest_taps: i32) -> bool {
        if comptime!(self.mode == Mode::Constant) {
            let ceiling = place.whole + select(place.fraction > zero::<R>(), 1i32, 0i32);
            place.whole < 0 || ceiling >= ends.size
        } else if comptime!(self.mode == Mode::GridConstant) {
            let (first, _) = self.piece::<R>(ends, place);
            let end = first + comptime!(self.order as i32 + 1);
            greater(lesser(end, ends.size) - greater(first, 0i32), 0i32) < fewest_taps
        } else {
            false.runtime()
        }
    }

    /// Sets the stencil's taps along `axis`, which counts this basis's own axes.
    #[host_inline]
    pub fn place<R: Real>(&self, stencil: &mut Stencil<R>, axis: usize, place: Place<R>) {
        let along = &self.axes[axis];
        let (first, t) = self.piece::<R>(&along.ends, place);
        let slot = axis * MOST_TAPS;
        let mut phase = along.ends.phase(first);
        #[unroll]
        for tap in 0..comptime!(self.order + 1) {
            let index = along.ends.fold(phase);
            stencil.offsets[slot + tap] = index as usize * along.stride;
            if comptime!(self.mode == Mode::GridConstant) {
                stencil.filled[slot + tap] = select(index == phase, 0u32, 1u32);
            }
            phase = along.ends.next(phase);
        }
        self.weigh_all::<R>(stencil, axis, t);
    }

    #[host_inline]
    fn weigh_all<R: Real>(&self, stencil: &mut Stencil<R>, axis: usize, t: R) {
        #[unroll]
        for derivative in 0..comptime!(self.derivatives + 1) {
            self.weigh::<R>(stencil, derivative * SLOTS + axis * MOST_TAPS, derivative, t);
        }
    }

    /// As [`Basis::place`], for a multilinear spline and a place in the [interior](super::Interior). The offsets
    /// count from the lowest corner of the place's cell.
    #[host_inline]
    pub fn place_within<R: Real>(
        &self,
        stencil: &mut Stencil<R>,
        axis: usize,
        stride: usize,
        fraction: R,
    ) {
        stencil.offsets[axis * MOST_TAPS] = 0usize;
        stencil.offsets[axis * MOST_TAPS + 1] = stride;
        self.weigh_all::<R>(stencil, axis, fraction);
    }

    /// The lowest and highest offset of a stencil along `axis`.
    pub fn reach<R: Real>(&self, stencil: &Stencil<R>, axis: usize) -> (usize, usize) {
        let mut low = stencil.offsets[axis * MOST_TAPS];
        let mut high = low;
        #[unroll]
        for tap in 1..comptime!(self.order + 1) {
            low = lesser(low, stencil.offsets[axis * MOST_TAPS + tap]);
            high = greater(high, stencil.offsets[axis * MOST_TAPS + tap]);
        }
        (low, high)
    }

    /// Turns a stencil's [indices](Self::by_index) along `axis` into offsets from index `first`.
    pub fn lay_out<R: Real>(
        &self,
        stencil: &mut Stencil<R>,
        axis: usize,
        first: usize,
        stride: usize,
    ) {
        #[unroll]
        for tap in 0..comptime!(self.order + 1) {
            let slot = axis * MOST_TAPS + tap;
            stencil.offsets[slot] = (stencil.offsets[slot] - first) * stride;
        }
    }

    /// The Cox-de Boor recurrence on uniform knots. A derivative replaces its last steps by
    /// differences.
    #[host_inline]
    fn weigh<R: Real>(&self, stencil: &mut Stencil<R>, slot: usize, derivative: usize, t: R) {
        stencil.weights[slot] = select(derivative > self.order, zero::<R>(), one::<R>());
        #[unroll]
        for degree in 1..comptime!(self.order + 1) {
            let share = one::<R>() / R::from_index(degree);
            let mut carried = zero::<R>();
            #[unroll]
            for tap in 0..self.order {
                if tap < degree {
                    let lower = stencil.weights[slot + tap];
                    let mut kept = -lower;
                    let mut passed = lower;
                    if degree + derivative <= self.order {
                        kept = lower * share * (R::from_index(tap + 1) - t);
                        passed = lower * share * (t + R::from_index(degree - 1 - tap));
                    }
                    stencil.weights[slot + tap] = select(tap == 0, kept, carried + kept);
                    carried = passed;
                }
            }
            stencil.weights[slot + degree] = carried;
        }
    }

    /// Gives a line's tap on each axis but the last, as octal digits, then its offset, and whether
    /// it takes the fill value.
    #[host_inline]
    fn line<R: Real>(&self, stencil: &Stencil<R>, line: usize) -> (usize, usize, u32) {
        let taps = comptime!(self.order + 1);
        let mut rest = line;
        let mut digits = 0usize;
        let mut offset = 0usize;
        let mut filled = 0u32;
        #[unroll]
        for axis in 0..comptime!(self.rank - 1) {
            let tap = rest % taps;
            rest /= taps;
            digits |= tap << (3 * axis);
            offset += stencil.offsets[axis * MOST_TAPS + tap];
            filled |= stencil.filled[axis * MOST_TAPS + tap];
        }
        (digits, offset, filled)
    }

    /// A line's weight, differentiated by axis `by` if there is one, and the derivative of that
    /// along `direction` if `directed`.
    #[host_inline]
    fn line_weight<R: Real>(
        &self,
        stencil: &Stencil<R>,
        digits: usize,
        by: usize,
        direction: &PerAxis<R>,
        #[comptime] directed: bool,
    ) -> (R, R) {
        let mut weight = one::<R>();
        let mut dual = R::new(-0.0f32);
        #[unroll]
        for axis in 0..comptime!(self.rank - 1) {
            let (tap, derivative) = (tap_of(digits, axis), select(axis == by, 1usize, 0usize));
            let factor = stencil.weight(derivative, axis, tap);
            if directed {
                let slope = stencil.weight(derivative + 1, axis, tap);
                dual = dual * factor + weight * direction[axis] * slope;
            }
            weight *= factor;
        }
        (weight, dual)
    }

    /// The offset of the first tap, which at order 0 is the only one, and whether it is filled.
    #[host_inline]
    pub fn nearest<R: Real>(&self, stencil: &Stencil<R>) -> (usize, bool) {
        let slot = comptime!((self.rank - 1) * MOST_TAPS);
        let (_, offset, filled) = self.line::<R>(stencil, 0usize);
        (offset + stencil.offsets[slot], filled | stencil.filled[slot] != 0)
    }

    /// The value `f` of the spline whose coefficients start at `base`. With one derivative, it also
    /// gives the gradient of `weight * f`; with two, of `weight * f + direction . grad f`.
    #[host_inline]
    pub fn gather<R: Real>(
        &self,
        stencil: &Stencil<R>,
        values: &In<R>,
        base: usize,
        fill: R,
        weight: R,
        direction: &PerAxis<R>,
    ) -> (R, PerAxis<R>) {
        let last = comptime!(self.rank - 1);
        let directed = comptime!(self.derivatives == 2);
        let mut value = zero::<R>();
        let mut gradient = PerAxis::<R>::new();
        #[unroll(comptime!(self.lines * (self.order + 1) <= UNROLLED_TAPS))]
        for line in 0..self.lines {
            let (digits, offset, filled) = self.line::<R>(stencil, line);
            // Unlike 0, adding to -0 changes no number, so a compiler drops the first addition.
            let mut level = R::new(-0.0f32);
            let mut slope = R::new(-0.0f32);
            let mut bend = R::new(-0.0f32);
            #[unroll]
            for tap in 0..comptime!(self.order + 1) {
                let slot = last * MOST_TAPS + tap;
                let mut coefficient = values.load(base + offset + stencil.offsets[slot]);
                if comptime!(self.mode == Mode::GridConstant) {
                    coefficient = select(filled | stencil.filled[slot] == 0, coefficient, fill);
                }
                level += stencil.weight(0usize, last, tap) * coefficient;
                if comptime!(self.derivatives > 0) {
                    slope += stencil.weight(1usize, last, tap) * coefficient;
                }
                if directed {
                    bend += stencil.weight(2usize, last, tap) * coefficient;
                }
            }
            value += self.line_weight::<R>(stencil, digits, last, direction, false).0 * level;
            if comptime!(self.derivatives > 0) {
                #[unroll]
                for by in 0..self.rank {
                    let (across, dual) =
                        self.line_weight::<R>(stencil, digits, by, direction, directed);
                    let along = select(by == last, slope, level);
                    gradient[by] += weight * across * along;
                    if directed {
                        let next = select(by == last, bend, slope);
                        gradient[by] += dual * along + across * direction[last] * next;
                    }
                }
            }
        }
        (value, gradient)
    }

    /// Adds to `sums` the gradient by the coefficients of `weight * f`, and if `directed` of
    /// `direction . grad f` too. They start at lane `base` of `row`.
    #[allow(clippy::too_many_arguments, reason = "a kernel's struct cannot borrow them")]
    #[host_inline]
    pub fn scatter<R: Real, T: Terms<R>>(
        &self,
        stencil: &Stencil<R>,
        sums: &T,
        row: usize,
        base: usize,
        weight: R,
        direction: &PerAxis<R>,
        #[comptime] directed: bool,
    ) {
        let last = comptime!(self.rank - 1);
        #[unroll(comptime!(self.lines * (self.order + 1) <= UNROLLED_TAPS / 4))]
        for line in 0..self.lines {
            let (digits, offset, filled) = self.line::<R>(stencil, line);
            let (across, dual) = self.line_weight::<R>(stencil, digits, last, direction, directed);
            #[unroll]
            for tap in 0..comptime!(self.order + 1) {
                let slot = last * MOST_TAPS + tap;
                let mut term = (weight * across + dual) * stencil.weight(0usize, last, tap);
                if directed {
                    term += across * direction[last] * stencil.weight(1usize, last, tap);
                }
                let is_real = comptime!(self.mode != Mode::GridConstant).runtime();
                if is_real || filled | stencil.filled[slot] == 0 {
                    T::add_term(sums, row, base + offset + stencil.offsets[slot], term);
                }
            }
        }
    }
}

//! The first place on a ray where a field is zero.
//!
//! Within a cell, a multilinear field along a ray is the cubic that has its values and slopes at both
//! ends. Between that cubic's turning points it has at most one root, so even two crossings in one
//! cell are found (Marmitt and others, 2004). For a spline, the cubic only says where to look.

use super::cell::{Cell, Placement, PlacementExpand};
use crate::grid::March;
use crate::prelude::*;

/// Enough steps for bisection alone to reach f64 precision.
const MOST_STEPS: usize = 56;
/// In a spline, the ray's span in a cell is cut into this many parts, each fitted with a cubic. The
/// fit's error falls with the fourth power of that number.
const SPLINE_PARTS: usize = 4;

/// Where a ray stops.
#[derive(CubeType)]
pub struct Stop<R: Real> {
    pub exists: bool,
    pub time: R,
    /// A normal of the surface, in nodes: for a field, its gradient by the position. It is zero if
    /// `time` has no gradient.
    pub slope: V3<R>,
}

#[cube]
impl<R: Real> Stop<R> {
    #[host_inline]
    pub fn none() -> Stop<R> {
        Stop::<R> { exists: false, time: zero::<R>(), slope: V3::<R>::zero() }
    }

    #[host_inline]
    pub fn set(&mut self, time: R, slope: V3<R>) {
        self.exists = true;
        self.time = time;
        self.slope = slope;
    }
}

/// Where a cubic turns, as two ascending shares of its span. `cubic` holds the coefficients of `t`,
/// `t^2` and `t^3`. A turning point beyond the span becomes an end of it.
#[cube]
#[host_inline]
fn turning_points<R: Real>(cubic: V3<R>) -> (R, R) {
    let (scaled, _) = cubic.polar();
    let (a, b, c) = (R::new(3.0f32) * scaled.z, scaled.y, scaled.x);
    let root = R::root(greater(b * b - a * c, zero::<R>()));
    let q = -b - select(b < zero::<R>(), -root, root);
    let first = within::<R>(q * reciprocal_or_zero::<R>(a), zero::<R>(), one::<R>());
    let second = within::<R>(c * reciprocal_or_zero::<R>(q), zero::<R>(), one::<R>());
    (lesser(first, second), greater(first, second))
}

#[cube]
impl<R: Real> Placement<R> {
    /// The value and the slope, at some time, of the function on the ray's cell.
    #[inline]
    fn probe(&self, values: &In<R>, grid: usize, march: &March<R>, time: R) -> (R, V3<R>) {
        let (low, level) = (march.cell, V3::<R>::zero());
        let cell = Cell::<R> {
            real: true,
            grid,
            x: R::to_index(low.x),
            y: R::to_index(low.y),
            z: R::to_index(low.z),
            x_step: lesser(self.nx - 1, 1usize),
            y_step: lesser(self.ny - 1, 1usize),
            z_step: lesser(self.nz - 1, 1usize),
            node: march.at(time).most(low).least(low + V3::<R>::splat(one::<R>())),
            t: march.at(time) - low,
            excess: level,
            inverse_spacing: level,
        };
        let jet = self.jet(values, cell, 0usize);
        (jet.value, jet.slope)
    }

    /// Newton's method, with bisection to keep it within a `span` of time. `side` is the field's
    /// sign at the start, and there is no root unless the span ends with the other.
    #[host_inline]
    fn refine(
        &self,
        values: &In<R>,
        grid: usize,
        march: &March<R>,
        side: R,
        span: V2<R>,
        stop: &mut Stop<R>,
    ) {
        let mut before = span.x;
        let mut after = span.y;
        stop.time = after;
        let mut steps = 0usize;
        while steps < MOST_STEPS {
            let (value, slope) = self.probe(values, grid, march, stop.time);
            let is_before = value * side > zero::<R>();
            stop.exists = steps > 0 || !is_before;
            stop.slope = slope;
            before = select(is_before, stop.time, before);
            after = select(is_before, after, stop.time);
            let guess = stop.time - value * reciprocal_or_zero::<R>(slope.dot(march.velocity));
            let is_within = guess > before && guess < after;
            let next = select(is_within, guess, lerp::<R>(before, after, R::new(0.5f32)));
            let change = R::absolute(guess - stop.time);
            let is_settled = value == zero::<R>()
                || change > zero::<R>() && change <= stop.time * R::spacing_at_one()
                || next <= before
                || next >= after;
            stop.time = select(is_settled, stop.time, next);
            steps = select(is_settled, MOST_STEPS, steps + 1);
        }
    }

    /// Marches to the first root. A cell with a value that is not finite has none, and the field
    /// may have either sign after it.
    #[host_inline]
    pub fn first_root(
        &self,
        values: &In<R>,
        grid: usize,
        march: &mut March<R>,
        stop: &mut Stop<R>,
    ) {
        let mut side = zero::<R>();
        let parts = comptime!(if self.cubic { SPLINE_PARTS } else { 1 }).runtime();
        let mut part = 0usize;
        while !stop.exists && march.is_inside && march.holds(march.cell) {
            let span = (march.leaving() - march.now) / R::from_index(parts);
            let now = march.now + span * R::from_index(part);
            let (first, early) = self.probe(values, grid, &*march, now);
            let (last, late) = self.probe(values, grid, &*march, now + span);
            let (rise, start, end) =
                (last - first, early.dot(march.velocity) * span, late.dot(march.velocity) * span);
            let cube = start + end - rise - rise;
            let cubic = V3::<R>::new(start, rise - start - cube, cube);
            side = select(side == zero::<R>(), sign::<R>(first), side);
            if !cubic.is_finite() {
                side = zero::<R>();
            } else if first * side <= zero::<R>() {
                let slope = early
                    .or((part > 0 || march.crossed != 0) && side != zero::<R>(), V3::<R>::zero());
                stop.set(now, slope);
            } else {
                let (sooner, later) = turning_points::<R>(cubic);
                let mut piece = 0usize;
                while piece < 3 && !stop.exists {
                    let share = V3::<R>::new(sooner, later, one::<R>()).along(piece);
                    let fitted = first + share * (cubic.x + share * (cubic.y + share * cubic.z));
                    if select(piece == 2, last, fitted) * side <= zero::<R>() {
                        let times = V2::<R> { x: now, y: now + span * share };
                        self.refine(values, grid, &*march, side, times, stop);
                    }
                    piece += 1;
                }
                // No later cell would find a root that rounding has put just beyond the grid's border.
                let travel =
                    march.at(zero::<R>()).absolute() + march.velocity.absolute() * (now + span);
                let doubt = late.absolute().dot(travel) * (R::new(4.0f32) * R::spacing_at_one());
                if !stop.exists && R::absolute(last) <= doubt && march.has_ended(now + span) {
                    stop.set(now + span, late);
                }
            }
            part = select(part + 1 == parts, 0usize, part + 1);
            if part == 0 {
                march.advance();
            }
        }
    }
}

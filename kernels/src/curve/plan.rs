//! Where along a polyline its samples go.

use super::polyline::Line;
use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    /// Fills every slot evenly, after dropping non-finite points.
    Fill,
    /// As many even samples as there are points.
    Uniform,
    /// A sample at each multiple of this length.
    Spacing(f64),
    /// At the arc lengths of a tensor.
    Given,
}

arguments! {
    pub struct Planner<R: Real> {
        /// `[B, M]`, under [`Rule::Given`].
        pub given: In<R>,
        pub slots: usize,
        spacing: R,
        #[cube(comptime)]
        pub drops: bool,
        #[cube(comptime)]
        uniform: bool,
        #[cube(comptime)]
        spaced: bool,
    }
}

impl<R: Real> Planner<R> {
    pub fn new(rule: Rule, given: &Buffer, slots: usize) -> Self {
        let spacing = if let Rule::Spacing(spacing) = rule { Some(spacing) } else { None };
        Self {
            given: given.input(),
            slots,
            spacing: R::from_float(spacing.unwrap_or(0.0)),
            drops: rule == Rule::Fill,
            uniform: rule == Rule::Uniform,
            spaced: spacing.is_some(),
        }
    }
}

/// The samples of one line.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Plan<R: Real> {
    pub count: usize,
    pub truncated: bool,
    pub length: R,
    step: R,
    per_step: R,
    /// The derivative of `step` by `length`.
    share: R,
    /// The sample that lies on the very end, if any does.
    last: usize,
}

/// The place of one sample.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub struct Station<R: Real> {
    pub real: bool,
    pub along: R,
    /// The derivative of `along` by the line's length.
    pub by_length: R,
    /// The derivative of `along` by the given arc length.
    pub by_given: R,
}

#[cube]
impl<R: Real> Planner<R> {
    #[host_inline]
    pub fn plan(&self, line: Line, length: R) -> Plan<R> {
        let valid =
            is_finite::<R>(length) && line.size >= select(self.drops.runtime(), 2usize, 1usize);
        let mut due = select(self.uniform.runtime(), line.size, self.slots);
        let mut step = self.spacing;
        let mut share = zero::<R>();
        let mut last = self.slots;
        if self.spaced {
            // A length this close to a multiple counts as that multiple.
            let slack =
                lesser(R::new(4.0f32) * R::spacing_at_one() * length, R::new(0.25f32) * step);
            due = self.multiples_within(line, select(line.closed, length - slack, length + slack));
            let latest = greater(due, 1usize) - 1;
            let reaches_end = !line.closed && R::from_index(latest) * step >= length - slack;
            last = select(reaches_end, latest, last);
        } else {
            let gaps = select(line.closed, due, greater(due, 1usize) - 1);
            if gaps > 0 {
                step = length / R::from_index(gaps);
                share = one::<R>() / R::from_index(gaps);
                last = gaps;
            }
        }
        Plan::<R> {
            count: select(valid, lesser(due, self.slots), 0usize),
            truncated: valid && due > self.slots,
            length,
            step,
            per_step: reciprocal_or_zero::<R>(step),
            share,
            last,
        }
    }

    /// The number of multiples of the spacing on the line; anything above `slots` means more.
    #[host_inline]
    fn multiples_within(&self, line: Line, length: R) -> usize {
        let estimate = index_within::<R>(length / self.spacing, self.slots);
        // The quotient may round across an integer, so the products decide.
        let mut count = estimate;
        #[unroll]
        for beyond in 0..2usize {
            let along = R::from_index(estimate + beyond) * self.spacing;
            count += select(along < length || (!line.closed && along == length), 1usize, 0usize);
        }
        select(length > zero::<R>(), count, 0usize)
    }

    #[host_inline]
    pub fn station(&self, line: Line, plan: Plan<R>, row: usize, slot: usize) -> Station<R> {
        let mut station = Station::<R> {
            real: slot < plan.count,
            along: plan.along(slot),
            by_length: R::from_index(slot) * plan.share,
            by_given: zero::<R>(),
        };
        if self.given.is_present() {
            let given = self.given.at(row, slot);
            if line.closed {
                let laps = select(
                    plan.length > zero::<R>(),
                    R::round_down(given / plan.length),
                    zero::<R>(),
                );
                station.real = station.real && is_finite::<R>(given) && is_finite::<R>(laps);
                station.along = within::<R>(given - laps * plan.length, zero::<R>(), plan.length);
                station.by_length = -laps;
                station.by_given = one::<R>();
            } else {
                station.real = station.real && !is_nan::<R>(given);
                station.along = within::<R>(given, zero::<R>(), plan.length);
                station.by_length = select(given > plan.length, one::<R>(), zero::<R>());
                station.by_given = select(station.along == given, one::<R>(), zero::<R>());
            }
        }
        station
    }
}

#[cube]
impl<R: Real> Plan<R> {
    #[host_inline]
    fn along(self, slot: usize) -> R {
        select(slot == self.last, self.length, lesser(R::from_index(slot) * self.step, self.length))
    }

    /// The number of samples at or before arc length `along`.
    #[host_inline]
    pub fn samples_up_to(self, along: R) -> usize {
        let limit = R::from_index(self.count);
        let quotient = select(along < self.length, along * self.per_step, limit);
        let estimate = R::to_index(within::<R>(quotient, zero::<R>(), limit));
        let mut count = estimate;
        #[unroll]
        for beyond in 0..2usize {
            count += select(self.along(estimate + beyond) <= along, 1usize, 0usize);
        }
        lesser(count, self.count)
    }
}

//! The prefilter along one axis.
//!
//! Its impulse response is a sum of two-sided exponentials, one for each pole (Unser, Aldroubi and Eden, 1993),
//! and falls below rounding within a few dozen samples. So an item can compute a run of coefficients from a
//! window around it, with a recursion each way, and every run of every line is independent. Boundaries are
//! exact for any length, since the window reads the signal as it continues beyond its ends.

use super::filter::{Filter, Pad};
use crate::grid::Endless;
use crate::prelude::*;

const LONGEST_RUN: usize = 32;
const SHORT_RUN: usize = 8;
/// The largest reach of any pole, which order 5 has in f64.
const FARTHEST_REACH: usize = 46;

/// The coefficients that each unit of a team computes. It is odd so that neighbouring units read
/// different banks.
const TEAM_RUN: usize = 9;
const TEAM_UNITS: usize = 128;

type Window<T> = Local<T, { LONGEST_RUN + 2 * FARTHEST_REACH }>;
type Run<T> = Local<T, LONGEST_RUN>;

/// The roots, inside the unit circle, of the sampled B-spline's transform.
fn poles(order: usize) -> Vec<f64> {
    // Each root `z` has `z + 1/z = -w`, for a root `w` of a polynomial of half the degree.
    let sums = match order {
        2 => vec![6.0],
        3 => vec![4.0],
        4 => vec![38.0 - 1216f64.sqrt(), 38.0 + 1216f64.sqrt()],
        _ => vec![13.0 - 105f64.sqrt(), 13.0 + 105f64.sqrt()],
    };
    sums.into_iter().map(|w: f64| -2.0 / (w + (w * w - 4.0).sqrt())).collect()
}

arguments! {
    /// The term `gain * z^|k|` of the impulse response.
    struct Pole<R: Real> {
        z: R,
        gain: R,
        /// The samples on either side beyond which it is lost in rounding.
        #[cube(comptime)]
        reach: usize,
    }
}

arguments! {
    /// Says whether a line belongs to an active image, given its index over the axes before the filtered one.
    pub struct ActiveLines {
        active: In<i32>,
        per_image: Divisor,
    }
}

impl ActiveLines {
    pub fn new(active: &Buffer, images: &Buffer, axis: usize) -> Self {
        let per_image = Divisor::new(images.shape[1..axis].iter().product());
        Self { active: active.input(), per_image }
    }
}

#[cube]
impl ActiveLines {
    #[host_inline]
    pub fn has(&self, outer: usize) -> bool {
        let mut has = true;
        if self.active.is_present() {
            let (image, _) = self.per_image.div_mod(outer);
            has = is_active(&self.active, image);
        }
        has
    }
}

arguments! {
    /// The lines of an image along one axis, padded and continued without end.
    struct Lines<R: Real> {
        active: ActiveLines,
        samples: In<R>,
        width: Divisor,
        stride: usize,
        /// The samples of a line, and the elements between two of them in a dense image.
        size: usize,
        inner: usize,
        padded: Endless,
        fill: R,
        poles: Sequence<Pole<R>>,
        coefficients: Out<R>,
        #[cube(comptime)]
        pad: Pad,
        #[cube(comptime)]
        reach: usize,
        /// Whether this is the adjoint of a mirrored filter, which doubles the end samples and
        /// halves the end results.
        #[cube(comptime)]
        halves_ends: bool,
    }
}

/// Filters the `active` rows of `image` along `axis` into the dense `result`.
pub fn filter_axis<R: Real>(
    exec: &Exec,
    filter: &Filter,
    image: &Buffer,
    active: &Buffer,
    axis: usize,
    halves_ends: bool,
    result: &Buffer,
) {
    let rounding = if R::DTYPE == Dtype::F64 { f64::EPSILON } else { f32::EPSILON.into() } / 2.0;
    let poison = if filter.is_poisoned() { f64::NAN } else { 1.0 };
    let roots = poles(filter.order);
    let poles = roots.iter().map(|&z| {
        let others = roots.iter().filter(|&&other| other != z);
        let residue = others.map(|y| (1.0 - y).powi(2) / ((1.0 - y * z) * (1.0 - y / z)));
        let gain = (1.0 - z) / (1.0 + z) * residue.product::<f64>();
        let reach = (rounding * (1.0 + z) / (2.0 * gain.abs())).log(-z) as usize;
        Pole { z: R::from_float(z), gain: R::from_float(gain * poison), reach }
    });
    let poles = sequence(poles);

    let result = result.grouped(axis, axis + 1);
    let [outer, size, inner] = [0, 1, 2].map(|axis| result.dim(axis));
    let lines = Lines {
        active: ActiveLines::new(active, image, axis),
        samples: image.flattened().input(),
        width: Divisor::new(image.dim(image.shape.len() - 1)),
        stride: image.strides[axis],
        size: image.dim(axis),
        inner,
        padded: Endless::new(size, filter.mode.of_filter()),
        fill: R::from_float(filter.fill),
        reach: poles[0].reach,
        poles,
        coefficients: result.output(),
        pad: filter.pad,
        halves_ends,
    };

    if let Some(gpu) = exec.gpu.as_ref().filter(|_| inner == 1 && size > LONGEST_RUN) {
        let span = |across: usize| across * TEAM_RUN + 2 * lines.reach;
        let tiles = |across: usize| size.div_ceil(across * TEAM_RUN);
        let fits = |across: &usize| {
            let bytes = TEAM_UNITS / across * span(*across) * R::DTYPE.size();
            TEAM_UNITS <= gpu.limits.most_units && bytes <= gpu.limits.shared_bytes
        };
        let widths = [8, 32, TEAM_UNITS].into_iter().filter(fits);
        if let Some(across) = widths.min_by_key(|&across| tiles(across) * span(across)) {
            let tiles = tiles(across);
            let jobs = (outer * tiles).div_ceil(TEAM_UNITS / across);
            let kernel = Tiles { lines, count: outer, tiles: Divisor::new(tiles), across };
            return gpu.teams(exec, jobs, TEAM_UNITS, kernel);
        }
    }
    let run = if size <= SHORT_RUN { SHORT_RUN } else { LONGEST_RUN };
    let runs = size.div_ceil(run);
    exec.each(outer * runs, inner, Runs { lines, runs: Divisor::new(runs), run });
}

#[cube]
impl<R: Real> Lines<R> {
    /// The offset of a line's first sample.
    #[host_inline]
    fn start(&self, outer: usize, lane: usize) -> usize {
        let (line, x) = self.width.div_mod(outer * self.size * self.inner + lane);
        self.samples.offset(0usize, line, x)
    }

    #[host_inline]
    fn end_weight(&self, index: i32, weight: R) -> R {
        select(index == 0 || index == self.padded.size - 1, weight, one::<R>())
    }

    #[host_inline]
    fn sample(&self, start: usize, phase: i32) -> R {
        let index = self.padded.fold(phase) - comptime!(self.pad.margin() as i32);
        let last = self.size as i32 - 1;
        let edge = if comptime!(self.pad == Pad::None) {
            index
        } else {
            lesser(greater(index, 0i32), last)
        };
        let mut sample = self.samples.load(start + edge as usize * self.stride);
        if comptime!(self.pad == Pad::Fill) {
            sample = select(edge == index, sample, self.fill);
        } else if comptime!(self.pad == Pad::Slope) {
            if edge != index {
                let inward = select(index < 0, lesser(1i32, last), greater(last - 1, 0i32));
                let rise = sample - self.samples.load(start + inward as usize * self.stride);
                sample += rise * R::from_index(greater(index - edge, edge - index) as usize);
            }
        } else if self.halves_ends {
            sample *= self.end_weight(index, R::new(2.0f32));
        }
        sample
    }

    /// The `run` coefficients in the middle of `window`.
    #[host_inline]
    fn filtered(&self, window: &Window<R>, #[comptime] run: usize) -> Run<R> {
        let mut coefficients = Run::<R>::new();
        #[unroll]
        for index in 0..self.poles.len() {
            let pole = &self.poles[index];
            let mut before = zero::<R>();
            let mut after = zero::<R>();
            #[unroll]
            for step in 0..pole.reach {
                before = window[self.reach - pole.reach + step] + pole.z * before;
                after = window[self.reach + run + pole.reach - 1 - step] + pole.z * after;
            }
            #[unroll]
            for step in 0..run {
                before = window[self.reach + step] + pole.z * before;
                coefficients[step] += pole.gain * before;
                let beyond = pole.z * after;
                coefficients[run - 1 - step] += pole.gain * beyond;
                after = window[self.reach + run - 1 - step] + beyond;
            }
        }
        coefficients
    }

    /// Stores a coefficient, unless it is beyond the line.
    #[host_inline]
    fn store(&self, outer: usize, index: usize, lane: usize, coefficient: R) {
        if index < self.padded.size as usize {
            let mut weighted = coefficient;
            if self.halves_ends {
                weighted *= self.end_weight(index as i32, R::new(0.5f32));
            }
            self.coefficients.set_lane(outer, index, lane, weighted);
        }
    }
}

arguments! {
    /// Computes one run of coefficients in each item. Neighbouring items take neighbouring lines,
    /// so loads coalesce.
    struct Runs<R: Real> {
        lines: Lines<R>,
        runs: Divisor,
        #[cube(comptime)]
        run: usize,
    }
}

// SAFETY: an item writes its own run of its own line.
#[cube]
unsafe impl<R: Real> Item for Runs<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, lane: usize) {
        let lines = &args.lines;
        let (outer, run) = args.runs.div_mod(row);
        if lines.active.has(outer) {
            let (start, first) = (lines.start(outer, lane), run * args.run);
            let mut window = Window::<R>::new();
            let mut phase = lines.padded.phase(first as i32 - comptime!(lines.reach as i32));
            #[unroll]
            for slot in 0..comptime!(args.run + 2 * lines.reach) {
                window[slot] = lines.sample(start, phase);
                phase = lines.padded.next(phase);
            }
            let coefficients = lines.filtered(&window, args.run);
            #[unroll]
            for step in 0..args.run {
                lines.store(outer, first + step, lane, coefficients[step]);
            }
        }
    }
}

arguments! {
    /// Filters along the last axis, where neighbouring lines are far apart. A team of `across`
    /// units moves a tile of one line through shared memory, so that loads and stores coalesce.
    struct Tiles<R: Real> {
        lines: Lines<R>,
        count: usize,
        tiles: Divisor,
        #[cube(comptime)]
        across: usize,
    }
}

// SAFETY: units write distinct slots of their own tile, and no barrier is under a condition.
#[cube]
unsafe impl<R: Real> Team for Tiles<R> {
    fn run(args: &Self, job: usize, unit: usize) {
        let lines = &args.lines;
        let across = comptime!(args.across);
        let span = comptime!(across * TEAM_RUN + 2 * lines.reach);
        let chunks = comptime!(span.div_ceil(across));
        let shared = View::<R>::shared(comptime!(TEAM_UNITS / across * span), 1usize);
        let (member, home) = (unit % across, unit / across * span);
        let (line, tile) = args.tiles.div_mod(job * (TEAM_UNITS / across) + unit / across);
        let first = tile * across * TEAM_RUN;
        let is_due = lines.active.has(min(line, args.count - 1));

        if is_due {
            let start = lines.start(min(line, args.count - 1), 0usize);
            let mut loaded = Run::<R>::new();
            #[unroll]
            for chunk in 0..chunks {
                let index =
                    (first + chunk * across + member) as i32 - comptime!(lines.reach as i32);
                loaded[chunk] = lines.sample(start, lines.padded.phase(index));
            }
            #[unroll]
            for chunk in 0..chunks {
                if chunk * across + member < span {
                    shared.set(0usize, home + chunk * across + member, loaded[chunk]);
                }
            }
        }
        sync_cube();

        let mut window = Window::<R>::new();
        if is_due {
            #[unroll]
            for slot in 0..comptime!(TEAM_RUN + 2 * lines.reach) {
                window[slot] = shared.at(0usize, home + member * TEAM_RUN + slot);
            }
        }
        sync_cube();
        if is_due {
            let coefficients = lines.filtered(&window, TEAM_RUN);
            #[unroll]
            for step in 0..TEAM_RUN {
                shared.set(0usize, home + member * TEAM_RUN + step, coefficients[step]);
            }
        }
        sync_cube();

        if is_due && line < args.count {
            #[unroll]
            for chunk in 0..TEAM_RUN {
                let slot = chunk * across + member;
                lines.store(line, first + slot, 0usize, shared.at(0usize, home + slot));
            }
        }
    }
}

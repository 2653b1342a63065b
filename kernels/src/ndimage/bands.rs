//! The GPU's schedule for the [interior](super::interior), in which a unit takes one column of a band of lines.
//!
//! Neighbouring lines share most of their taps, which then come from the multiprocessor's own cache. A unit loads
//! all its positions first, and all of a point's channels before it stores any. A compiler of WGSL does not dare to
//! reorder them, since it takes any two buffers to overlap.

use super::sample::{Evaluate, Sample};
use super::sampler::{Line, Sampler, Site};
use crate::grid::PerAxis;
use crate::prelude::*;

/// With fewer bands in an image, the repeated lines of the last would cost too much.
const FEWEST_BANDS: usize = 8;

/// Whether bands of `height` lines suit a launch of so many `rows`.
pub fn suit<R: Real>(
    gpu: &Gpu,
    op: &Sample,
    sampler: &Sampler<R>,
    rows: usize,
    height: usize,
) -> bool {
    let (basis, rank) = (&sampler.basis, sampler.basis.rank);
    let is_plain =
        matches!(rank, 2 | 3) && sampler.has_interior(rank) && basis.axes[rank - 1].stride == 1;
    let is_large =
        op.lines() >= FEWEST_BANDS * height && rows * op.width() >= gpu.limits.busy_units * height;
    is_plain && is_large && basis.derivatives == 0 && sampler.small_share > 0
}

pub fn launch<R: Real>(
    exec: &Exec,
    gpu: &Gpu,
    op: &Sample,
    kernel: Evaluate<R>,
    rows: usize,
    height: usize,
) {
    let (lines, bands) = (op.lines(), op.lines().div_ceil(height));
    let kernel = InBands { kernel, lines, bands: Divisor::new(bands), height };
    let units = if gpu.limits.tunes_for_wgsl { gpu.limits.units } else { gpu.limits.item_units() };
    gpu.each(exec, rows / lines * bands, op.width(), Cube { units, turns: 1 }, kernel);
}

arguments! {
    struct InBands<R: Real> {
        kernel: Evaluate<R>,
        /// The lines of an output image, and its bands.
        lines: usize,
        bands: Divisor,
        #[cube(comptime)]
        height: usize,
    }
}

// SAFETY: an item writes its own column of its own band, in its own share of the channels.
#[cube]
unsafe impl<R: Real> Item for InBands<R> {
    fn run(args: &Self, row: usize, x: usize) {
        let sampler = &args.kernel.sampler;
        let (group, band) = args.bands.div_mod(row);
        let top = sampler.start_of_line(group * args.lines + band * args.height);
        let nodes = sampler.nodes(top);
        let mut positions = Sequence::<PerAxis<R>>::new();
        #[unroll]
        for step in 0..args.height {
            positions.push(sampler.read(args.below(top, step), x));
        }
        #[unroll]
        for step in 0..args.height {
            let (start, position) = (args.below(top, step), &positions[step]);
            let placed = sampler.place_among(&nodes, position);
            if placed.is_within {
                args.visit(&sampler.inner_site(&nodes, start, x, &placed));
            } else {
                args.visit(&sampler.site_at(start, x, position));
            }
        }
    }
}

#[cube]
impl<R: Real> InBands<R> {
    /// The line that lies `step` after `top`. Past the image's end, a unit repeats the last line.
    fn below(&self, top: Line, step: usize) -> Line {
        let line = lesser(top.line + step, self.lines - 1);
        Line {
            row: top.row,
            line,
            base: top.base,
            channel_row: top.channel_row,
            is_real: top.is_real,
        }
    }

    fn visit(&self, site: &Site<R>) {
        let channels = comptime!(self.kernel.sampler.small_share);
        let mut values = Array::<R>::new(channels);
        #[unroll]
        for channel in 0..channels {
            values[channel] = self.kernel.gather(site, channel).0;
        }
        #[unroll]
        for channel in 0..channels {
            self.kernel.write(site, channel, values[channel], &PerAxis::<R>::new());
        }
    }
}

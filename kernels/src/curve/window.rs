//! The nearest segment within a window of arc length.

use super::arc_length::Measured;
use super::polyline::{Polylines, fraction, search};
use crate::prelude::*;
use crate::primitive::foot;

#[derive(Serialize, Deserialize)]
pub struct Window {
    pub closed: bool,
    /// How far it reaches each way.
    pub reach: f64,
}

slots!(WindowInputs {
    /// `[C, N, 2]`
    curves,
    counts,
    /// `[C, N + 1]`
    arcs,
    /// `[B, Q, 2]`
    points,
    /// `[B, Q]`: the window's middle.
    previous,
    /// `[B]`
    index,
});
slots!(WindowOutputs {
    /// `[B, Q]`, or -1.
    segments
});

impl Op for Window {
    const NAME: &'static str = "curve::window";
    type Inputs<T: Default> = WindowInputs<T>;
    type Outputs<T: Default> = WindowOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &WindowInputs<Buffer>,
        outputs: &WindowOutputs<Buffer>,
    ) {
        let lines =
            Polylines::<R>::new(&inputs.curves, &inputs.counts, &Buffer::default(), self.closed);
        let kernel = Choose {
            measured: Measured { lines, kept: View::default(), arcs: inputs.arcs.input() },
            points: inputs.points.input().whole_items(),
            previous: inputs.previous.input(),
            maps: Maps::new(&inputs.index, inputs.curves.dim(0)),
            reach: R::from_float(self.reach.min(1e30)),
            segments: outputs.segments.output(),
        };
        exec.each(inputs.points.dim(0), inputs.points.dim(1), kernel);
    }
}

arguments! {
    struct Choose<R: Real> {
        measured: Measured<R>,
        points: In<R>,
        previous: In<R>,
        maps: Maps,
        reach: R,
        segments: Out<i32>,
    }
}

// SAFETY: an item writes only the results at its own row and place.
#[cube]
unsafe impl<R: Real> Item for Choose<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let (lines, kept, arcs) = (&args.measured.lines, &args.measured.kept, &args.measured.arcs);
        let curve = args.maps.of(row);
        let (query, previous) =
            (point::<R>(&args.points, row, item).plan(), args.previous.at(row, item));
        let mut chosen = NO_INDEX.runtime();
        if args.maps.has(curve) && query.is_finite() && is_finite::<R>(previous) {
            let (line, length) = (lines.line(curve, kept), args.measured.length(curve));
            if line.size > 0 && is_finite::<R>(length) {
                // On a loop, the window is shifted by whole laps so that it begins in the first.
                let reach = lesser(args.reach, length);
                let middle =
                    select(line.closed, previous, within::<R>(previous, zero::<R>(), length));
                let laps = select(
                    line.closed && length > zero::<R>(),
                    R::round_down((middle - reach) / length),
                    zero::<R>(),
                );
                let mut from = lesser(middle - reach - laps * length, length);
                let mut to = from + reach + reach;
                let mut index = search::<R>(arcs, line, from);
                let mut least = zero::<R>();
                // A loop's first segment may lie in both ends of the window.
                let mut due = select(line.closed, line.segments() + 1, line.segments() - index);
                while due > 0 {
                    let (start, end) = (arcs.at(curve, index), arcs.at(curve, index + 1));
                    let segment = lines.segment(line, kept, index);
                    let (a, b) = (segment.start.plan(), segment.end.plan());
                    let t = within::<R>(
                        foot::<R>(a, b, query).t,
                        fraction::<R>(from, start, end),
                        fraction::<R>(to, start, end),
                    );
                    let offset = (a - query).lerp(b - query, t);
                    let score = offset.dot(offset);
                    if chosen < 0 || score < least || (score == least && (index as i32) < chosen) {
                        least = score;
                        chosen = index as i32;
                    }
                    due = select(end < to, due - 1, 0usize);
                    index = line.next(index);
                    from -= select(index == 0, length, zero::<R>());
                    to -= select(index == 0, length, zero::<R>());
                }
            }
        }
        args.segments.set(row, item, chosen);
    }
}

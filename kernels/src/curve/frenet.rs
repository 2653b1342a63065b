//! Frenet coordinates of points, given the segment that each belongs to.

use super::polyline::{Line, Polylines, Segment};
use crate::prelude::*;
use crate::primitive::{Foot, foot, lies_on};

#[derive(Serialize, Deserialize)]
pub struct Project {
    pub closed: bool,
    pub zero_padding: bool,
}

slots!(ProjectInputs {
    /// `[C, N, 2]`
    curves,
    counts,
    /// `[C, N + 1]`, as `ArcLength` gives them.
    arcs,
    /// `[B, Q, 2]`
    points,
    /// `[B]`
    index,
    /// `[B, Q]`, -1 for a point that has none.
    segments,
});
slots!(ProjectOutputs {
    /// `[B, Q]`
    along,
    across,
    /// `[B, Q, 2]`
    nearest,
    tangents,
});

impl Project {
    fn projector<R: Real>(&self, inputs: &ProjectInputs<Buffer>) -> Projector<R> {
        Projector {
            lines: Polylines::new(&inputs.curves, &inputs.counts, &Buffer::default(), self.closed),
            kept: View::default(),
            points: inputs.points.input().whole_items(),
            maps: Maps::new(&inputs.index, inputs.curves.dim(0)),
            segments: inputs.segments.input(),
        }
    }
}

impl Op for Project {
    const NAME: &'static str = "curve::project";
    type Inputs<T: Default> = ProjectInputs<T>;
    type Outputs<T: Default> = ProjectOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &ProjectInputs<Buffer>,
        outputs: &ProjectOutputs<Buffer>,
    ) {
        let kernel = Describe::<R> {
            projector: self.projector(inputs),
            arcs: inputs.arcs.input(),
            results: Results::new(outputs, Buffer::output),
            zero_padding: self.zero_padding,
        };
        exec.each(inputs.points.dim(0), inputs.points.dim(1), kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let (rows, queries) = (pass.inputs.points.dim(0), pass.inputs.points.dim(1));
        let projector = self.projector::<R>(&pass.inputs);
        let disjoint = projector.maps.are_disjoint(rows);
        let kernel = ProjectAdjoint {
            projector,
            results: Results::new(&pass.from_outputs, Buffer::gradient),
            to_curves: pass.to_inputs.curves.row_sum(disjoint),
            to_arcs: pass.to_inputs.arcs.row_sum(disjoint),
            to_points: pass.to_inputs.points.output().whole_items(),
        };
        exec.each(rows, queries, kernel);
    }
}

arguments! {
    struct Results<R: Real> {
        along: View<R>,
        across: View<R>,
        nearest: View<R>,
        tangents: View<R>,
    }
}

impl<R: Real> Results<R> {
    fn new(outputs: &ProjectOutputs<Buffer>, view: fn(&Buffer) -> View<R>) -> Self {
        Self {
            along: view(&outputs.along),
            across: view(&outputs.across),
            nearest: view(&outputs.nearest).whole_items(),
            tangents: view(&outputs.tangents).whole_items(),
        }
    }
}

arguments! {
    struct Projector<R: Real> {
        lines: Polylines<R>,
        /// Absent: no point is dropped.
        kept: In<i32>,
        points: In<R>,
        maps: Maps,
        segments: In<i32>,
    }
}

/// A point's place beside its segment.
#[derive(CubeType)]
struct Projection<R: Real> {
    line: Line,
    index: usize,
    segment: Segment<R>,
    foot: Foot<R>,
    /// The unit vector along which the lateral offset grows.
    leftward: V2<R>,
}

#[cube]
impl<R: Real> Projector<R> {
    /// The first segment with a length, from `index` on or, if not `forward`, back. At an open
    /// line's end it is the last one tried.
    #[host_inline]
    fn with_length(&self, line: Line, index: usize, forward: bool) -> usize {
        let mut found = index;
        let mut tries = line.segments();
        while tries > 1 && self.chord(line, found).equals(V2::<R>::splat(zero::<R>())) {
            let other = self.beside(line, found, forward);
            tries = select(other == found, 0usize, tries - 1);
            found = other;
        }
        found
    }

    /// The next or previous segment, or the same one at an open line's end.
    #[host_inline]
    fn beside(&self, line: Line, index: usize, forward: bool) -> usize {
        let other = select(forward, line.next(index), line.previous(index));
        select(other < line.segments(), other, index)
    }

    #[host_inline]
    fn chord(&self, line: Line, index: usize) -> V2<R> {
        self.lines.segment(line, &self.kept, index).chord().plan()
    }

    /// The query must have a segment.
    #[host_inline]
    fn project(&self, row: usize, item: usize) -> Projection<R> {
        let line = self.lines.line(self.maps.of(row), &self.kept);
        let given = lesser(self.segments.at(row, item) as usize, line.segments() - 1);
        let index = self.with_length(line, self.with_length(line, given, true), false);
        let segment = self.lines.segment(line, &self.kept, index);
        let tangent = segment.chord().plan().unit();
        let (a, b) = (segment.start.plan(), segment.end.plan());
        let query = point::<R>(&self.points, row, item).plan();
        let foot = foot::<R>(a, b, query).settled(lies_on::<R>(a, b, query));
        let mut leftward = tangent.left();
        if !foot.is_interior() && !foot.offset.equals(V2::<R>::splat(zero::<R>())) {
            // Past a sharp corner one segment alone would give the wrong side.
            let forward = foot.t > zero::<R>();
            let other = self.with_length(line, self.beside(line, index, forward), forward);
            let on_right =
                (tangent + self.chord(line, other).unit()).cross(foot.offset) > zero::<R>();
            leftward = foot.offset.unit() * select(on_right, one::<R>(), -one::<R>());
        }
        Projection::<R> { line, index, segment, foot, leftward }
    }
}

arguments! {
    struct Describe<R: Real> {
        projector: Projector<R>,
        arcs: In<R>,
        results: Results<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes only the results at its own row and place.
#[cube]
unsafe impl<R: Real> Item for Describe<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let pad = padding::<R>(args.zero_padding.runtime());
        let mut along = pad;
        let mut across = pad;
        let mut nearest = V3::<R>::splat(pad);
        let mut tangent = nearest;
        if args.projector.segments.at(row, item) >= 0 {
            let found = args.projector.project(row, item);
            let curve = found.line.row;
            along = lerp::<R>(
                args.arcs.at(curve, found.index),
                args.arcs.at(curve, found.index + 1),
                found.foot.t,
            );
            if found.line.closed && along >= args.arcs.at(curve, found.line.size) {
                along = zero::<R>();
            }
            across = zero::<R>() - found.leftward.dot(found.foot.offset);
            nearest = found.segment.start.lerp(found.segment.end, found.foot.t);
            tangent = found.segment.chord().unit();
        }
        args.results.along.set(row, item, along);
        args.results.across.set(row, item, across);
        set_point::<R>(&args.results.nearest, row, item, nearest);
        set_point::<R>(&args.results.tangents, row, item, tangent);
    }
}

arguments! {
    struct ProjectAdjoint<R: Real> {
        projector: Projector<R>,
        results: Results<R>,
        to_curves: Sum<R>,
        to_arcs: Sum<R>,
        to_points: Out<R>,
    }
}

// SAFETY: an item writes only at its own place, and adds the rest through sums. Those are row sums
// only where each row has a map to itself.
#[cube]
unsafe impl<R: Real> Item for ProjectAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let mut by_point = V2::<R>::splat(zero::<R>());
        if args.projector.segments.at(row, item) >= 0 {
            let found = args.projector.project(row, item);
            let (curve, t, chord) = (found.line.row, found.foot.t, found.segment.chord().plan());
            // The end of a loop is its start, whose arc length is always 0.
            let following = args.projector.with_length(
                found.line,
                args.projector.beside(found.line, found.index, true),
                true,
            );
            let at_start = found.line.closed && following <= found.index && t == one::<R>();
            let by_along = args.results.along.at(row, item);
            let by_arcs = select(at_start, zero::<R>(), by_along);
            args.to_arcs.add(curve, found.index, 0usize, by_arcs * (one::<R>() - t));
            args.to_arcs.add(curve, found.index + 1, 0usize, by_arcs * t);

            let push = found.leftward * args.results.across.at(row, item);
            let by_nearest = point::<R>(&args.results.nearest, row, item).plan();
            let mut pull = found.foot.adjoint(chord, push, by_nearest, by_along * chord.length());
            let turn = chord.unit_adjoint(point::<R>(&args.results.tangents, row, item).plan());
            pull.start = pull.start - turn;
            pull.end += turn;
            pull.add_to(&args.to_curves, curve, found.segment.first, found.segment.second);
            by_point = pull.query;
        }
        set_point::<R>(&args.to_points, row, item, by_point.lifted());
    }
}

//! The tangent, normal, heading and curvature at each point, and offsets along the normal.

use super::stencil::{Stencil, Stencils};
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Frames {
    pub closed: bool,
    pub zero_padding: bool,
}

slots!(FramesInputs {
    /// `[B, N, D]`
    points,
    counts,
    /// `[B, N]`
    widths,
});
slots!(FramesOutputs {
    /// `[B, N, D]`
    tangents,
    normals,
    offsets,
    /// `[B, N]`
    headings,
    curvatures,
});

impl Frames {
    fn stencils<R: Real>(&self, exec: &Exec, inputs: &FramesInputs<Buffer>) -> Stencils<R> {
        Stencils::new(exec, &inputs.points, &inputs.counts, self.closed)
    }
}

impl Op for Frames {
    const NAME: &'static str = "curve::frames";
    type Inputs<T: Default> = FramesInputs<T>;
    type Outputs<T: Default> = FramesOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &FramesInputs<Buffer>,
        outputs: &FramesOutputs<Buffer>,
    ) {
        let kernel = Frame::<R> {
            stencils: self.stencils(exec, inputs),
            widths: inputs.widths.input(),
            frames: FrameViews::new(outputs, Buffer::output),
            zero_padding: self.zero_padding,
        };
        exec.each(inputs.points.dim(0), inputs.points.dim(1), kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let kernel = FramesAdjoint::<R> {
            stencils: self.stencils(exec, &pass.inputs),
            widths: pass.inputs.widths.input(),
            frames: FrameViews::new(&pass.from_outputs, Buffer::gradient),
            to_points: pass.to_inputs.points.row_sum(true),
            to_widths: pass.to_inputs.widths.output(),
        };
        exec.each(pass.inputs.points.dim(0), pass.inputs.points.dim(1), kernel);
    }
}

arguments! {
    struct FrameViews<R: Real> {
        tangents: View<R>,
        normals: View<R>,
        offsets: View<R>,
        headings: View<R>,
        curvatures: View<R>,
    }
}

impl<R: Real> FrameViews<R> {
    fn new(frames: &FramesOutputs<Buffer>, view: fn(&Buffer) -> View<R>) -> Self {
        Self {
            tangents: view(&frames.tangents).whole_items(),
            normals: view(&frames.normals).whole_items(),
            offsets: view(&frames.offsets).whole_items(),
            headings: view(&frames.headings),
            curvatures: view(&frames.curvatures),
        }
    }
}

arguments! {
    struct Frame<R: Real> {
        stencils: Stencils<R>,
        widths: In<R>,
        frames: FrameViews<R>,
        #[cube(comptime)]
        zero_padding: bool,
    }
}

// SAFETY: an item writes only the results at its own row and place.
#[cube]
unsafe impl<R: Real> Item for Frame<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let frames = &args.frames;
        let pad = padding::<R>(args.zero_padding.runtime());
        let mut tangent = V3::<R>::splat(pad);
        let mut normal = V3::<R>::splat(pad);
        let mut offset = V3::<R>::splat(pad);
        let mut heading = pad;
        let mut curvature = pad;
        if item < args.stencils.size(row) {
            let stencil = args.stencils.around(row, item);
            if stencil.is_finite() && is_finite::<R>(args.widths.at(row, item)) {
                tangent = stencil.chord.unit();
                normal = stencil.chord.plan().unit().left().lifted();
                offset = stencil.point + normal * args.widths.at(row, item);
                if frames.headings.is_present() {
                    heading = direction_angle::<R>(stencil.chord.x, stencil.chord.y);
                }
            }
            if frames.curvatures.is_present() {
                let bend = args.stencils.bend(row, item);
                curvature = select(bend.is_finite(), bend.curvature(), pad);
            }
        }
        set_point::<R>(&frames.tangents, row, item, tangent);
        set_point::<R>(&frames.normals, row, item, normal);
        set_point::<R>(&frames.offsets, row, item, offset);
        frames.headings.set(row, item, heading);
        frames.curvatures.set(row, item, curvature);
    }
}

arguments! {
    struct FramesAdjoint<R: Real> {
        stencils: Stencils<R>,
        widths: In<R>,
        frames: FrameViews<R>,
        to_points: Sum<R>,
        to_widths: Out<R>,
    }
}

// SAFETY: an item writes its own width, and adds only to the points of its row.
#[cube]
unsafe impl<R: Real> Item for FramesAdjoint<R> {
    #[host_inline]
    fn run(args: &Self, row: usize, item: usize) {
        let frames = &args.frames;
        let mut by_width = zero::<R>();
        if item < args.stencils.size(row) {
            let stencil = args.stencils.around(row, item);
            if stencil.is_finite() && is_finite::<R>(args.widths.at(row, item)) {
                let ground = stencil.chord.plan();
                let by_offset = point::<R>(&frames.offsets, row, item);
                let by_normal =
                    point::<R>(&frames.normals, row, item) + by_offset * args.widths.at(row, item);
                let normal = ground.unit().left();
                let by_angle = frames.headings.at(row, item) + normal.cross(by_normal.plan());
                let by_chord = stencil.chord.unit_adjoint(point::<R>(&frames.tangents, row, item))
                    + (normal * (by_angle * reciprocal_or_zero::<R>(ground.length()))).lifted();
                args.spread(row, stencil, by_chord, by_chord, by_offset);
                by_width = normal.dot(by_offset.plan());
            }
            if frames.curvatures.is_present() {
                args.unbend(row, args.stencils.bend(row, item), frames.curvatures.at(row, item));
            }
        }
        args.to_widths.set(row, item, by_width);
    }
}

#[cube]
impl<R: Real> FramesAdjoint<R> {
    #[host_inline]
    fn unbend(&self, row: usize, stencil: Stencil<R>, gradient: R) {
        if stencil.is_finite() {
            let (arriving, leaving, chord) =
                (stencil.arriving.plan(), stencil.leaving.plan(), stencil.chord.plan());
            let inverse = reciprocal_or_zero::<R>(chord.length());
            let by_turn = (gradient + gradient) * inverse;
            let by_chord = chord.unit() * (-gradient * stencil.curvature() * inverse);
            let by_arriving = arriving.unit_adjoint(leaving.unit().left() * -by_turn) + by_chord;
            let by_leaving = leaving.unit_adjoint(arriving.unit().left() * by_turn) + by_chord;
            self.spread(
                row,
                stencil,
                by_arriving.lifted(),
                by_leaving.lifted(),
                V3::<R>::splat(zero::<R>()),
            );
        }
    }

    #[host_inline]
    fn spread(
        &self,
        row: usize,
        stencil: Stencil<R>,
        by_arriving: V3<R>,
        by_leaving: V3<R>,
        by_point: V3<R>,
    ) {
        let dimensions = self.stencils.lines.points.width();
        add_point::<R>(&self.to_points, row, stencil.before, by_arriving * -one::<R>(), dimensions);
        add_point::<R>(
            &self.to_points,
            row,
            stencil.middle,
            by_arriving - by_leaving + by_point,
            dimensions,
        );
        add_point::<R>(&self.to_points, row, stencil.after, by_leaving, dimensions);
    }
}

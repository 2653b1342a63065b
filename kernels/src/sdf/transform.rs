//! The exact Euclidean distance transform.
//!
//! Squared distance is separable (Saito and Toriwaki, 1994). The first axis is a search among bits.
//! Along each later one, a line takes the lower envelope of one parabola for each of its nodes.
//! Between two passes, squared distances are measured in the next axis's spacing, and are negative
//! at set nodes.

use super::{envelope, first_axis};
use crate::grid::as_lines;
use crate::prelude::*;

/// The squared distance of a node that has seen nothing of the other class.
pub const UNREACHED: f32 = f32::MAX;

/// The largest ratio allowed between two spacings, so that squares neither overflow nor vanish.
const MOST_UNEVEN: f32 = 1e10;

#[derive(Serialize, Deserialize)]
pub struct Transform {
    pub signed: bool,
}

slots!(TransformInputs {
    /// `[G, C, ny, nx]` or `[G, C, nz, ny, nx]`
    mask,
    /// `[G, D]` or `[1, D]`
    spacing,
});
slots!(TransformOutputs {
    /// Shaped like the mask.
    distances,
    /// `[1, nodes, D]`, for the backward pass: the offset to the nearest node, in nodes along each axis.
    steps,
    /// Shaped like the mask: each node's nearest set node, counted through its channel, or -1.
    nearest,
});

impl Op for Transform {
    const NAME: &'static str = "sdf::transform";
    type Inputs<T: Default> = TransformInputs<T>;
    type Outputs<T: Default> = TransformOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &TransformInputs<Buffer>,
        outputs: &TransformOutputs<Buffer>,
    ) {
        let shape = &inputs.mask.shape;
        if !inputs.mask.is_present() {
            return;
        }
        let dimensions = shape.len() - 2;
        let steps = match outputs.nearest.is_present() && !outputs.steps.is_present() {
            true => exec.scratch(R::DTYPE, &[1, inputs.mask.len(), dimensions]),
            false => outputs.steps.clone(),
        };
        let mut earlier = TransformOutputs::<Buffer>::default();
        for axis in 0..dimensions {
            let stage = |last: &Buffer| match last.is_present() {
                true => exec.stage(R::DTYPE, &last.shape, dimensions - 1 - axis, last),
                false => Buffer::default(),
            };
            let later = TransformOutputs {
                distances: stage(&outputs.distances),
                steps: stage(&steps),
                nearest: Buffer::default(),
            };
            let results = Results::<R> {
                spacing: inputs.spacing.input(),
                squares: later.distances.reshaped(&[inputs.mask.len()]).output(),
                steps: later.steps.output().whole_items(),
                outer_per_grid: Divisor::new(shape[1..shape.len() - 1 - axis].iter().product()),
                axis,
                dimensions,
            };
            match axis {
                0 => first_axis::search(exec, &inputs.mask, results, self.signed),
                _ => envelope::search(exec, &earlier, results, self.signed),
            }
            earlier = later;
        }
        if outputs.nearest.is_present() {
            let (nx, nodes) = (shape[shape.len() - 1], shape[2..].iter().product());
            let kernel = Follow::<R> {
                mask: as_lines(&inputs.mask).input(),
                steps: steps.input().whole_items(),
                nx,
                layer_len: nx * shape[shape.len() - 2],
                nodes,
                nearest: outputs.nearest.grouped(2, shape.len()).output(),
            };
            exec.each(shape[0] * shape[1], nodes, kernel);
        }
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let mask = &pass.inputs.mask;
        let lines = |buffer: &Buffer| buffer.grouped(1, mask.shape.len() - 1);
        let nodes = mask.shape[1..].iter().product();
        let kernel = Rescale::<R> {
            mask: lines(mask).input(),
            spacing: pass.inputs.spacing.flattened().input().whole_items(),
            steps: pass.outputs.steps.input().whole_items(),
            distances: lines(&pass.from_outputs.distances).gradient(),
            nodes,
            nx: mask.shape[mask.shape.len() - 1],
            to_spacing: pass.to_inputs.spacing.flattened().sum(),
            signed: self.signed,
        };
        exec.each(mask.dim(0), nodes.div_ceil(RUN), kernel);
    }
}

arguments! {
    /// Where the search along one axis writes: squared distances for the next axis, or after the
    /// last axis the distances.
    pub struct Results<R: Real> {
        spacing: In<R>,
        squares: Out<R>,
        pub steps: Out<R>,
        /// The product of the channels and of the axes slower than this one. Dividing an `outer`
        /// index by it gives the grid.
        outer_per_grid: Divisor,
        #[cube(comptime)]
        pub axis: usize,
        #[cube(comptime)]
        dimensions: usize,
    }
}

#[cube]
impl<R: Real> Results<R> {
    /// The factor that [`Results::write`] takes for the nodes of a grid. After the last axis it is
    /// NaN for a grid without a proper spacing.
    #[host_inline]
    pub fn scale(&self, outer: usize) -> R {
        let (grid, _) = self.outer_per_grid.div_mod(outer);
        let mut proper = true;
        let mut finest = self.spacing.of(grid);
        let mut coarsest = finest;
        #[unroll]
        for axis in 0..self.dimensions {
            let spacing = self.spacing.at(grid, axis);
            proper = proper && is_finite::<R>(spacing) && spacing > zero::<R>();
            finest = lesser(finest, spacing);
            coarsest = greater(coarsest, spacing);
        }
        proper = proper && coarsest <= finest * R::new(MOST_UNEVEN);
        let spacing = self.spacing.at(grid, self.axis.runtime());
        if comptime!(self.axis + 1 == self.dimensions) {
            select(proper, spacing, R::not_a_number())
        } else {
            let ratio = spacing / self.spacing.at(grid, self.axis.runtime() + 1);
            select(proper, ratio * ratio, one::<R>())
        }
    }

    /// Stores a node's squared distance in steps of this axis, and its steps to the nearest node.
    #[host_inline]
    pub fn write(&self, node: usize, is_set: bool, square: R, scale: R, steps: V3<R>) {
        let is_reached = square < R::new(UNREACHED);
        let size = if comptime!(self.axis + 1 == self.dimensions) {
            select(is_reached, R::root(square), R::infinite()) * scale
        } else {
            select(is_reached, square * scale, R::new(UNREACHED))
        };
        self.squares.set_of(node, select(is_set, -size, size));
        let nothing = V3::<R>::splat(zero::<R>());
        set_point::<R>(
            &self.steps,
            0usize,
            node,
            steps.or(is_reached && !is_nan::<R>(scale), nothing),
        );
    }
}

arguments! {
    /// Follows each node's steps to its nearest set node.
    struct Follow<R: Real> {
        mask: In<i32>,
        steps: In<R>,
        nx: usize,
        /// The nodes of one layer, and of a channel.
        layer_len: usize,
        nodes: usize,
        nearest: Out<i32>,
    }
}

// SAFETY: an item writes its own node.
#[cube]
unsafe impl<R: Real> Item for Follow<R> {
    fn run(args: &Self, channel: usize, node: usize) {
        let steps = point::<R>(&args.steps, 0usize, channel * args.nodes + node);
        let (up, over) =
            (R::to_signed(steps.z) * args.layer_len as i32, R::to_signed(steps.y) * args.nx as i32);
        let gap = up + over + R::to_signed(steps.x);
        let is_set = args.mask.lane(channel, node / args.nx, node % args.nx) > 0;
        let other = select(gap == 0, NO_INDEX, node as i32 + gap);
        args.nearest.set(channel, node, select(is_set, node as i32, other));
    }
}

/// The nodes that one item adds up before it touches the grid's sum.
const RUN: usize = 64;

arguments! {
    /// The gradient by the spacing.
    struct Rescale<R: Real> {
        mask: In<i32>,
        spacing: In<R>,
        steps: In<R>,
        distances: In<R>,
        nodes: usize,
        nx: usize,
        to_spacing: Sum<R>,
        #[cube(comptime)]
        signed: bool,
    }
}

// SAFETY: an item writes only through a sum.
#[cube]
unsafe impl<R: Real> Item for Rescale<R> {
    fn run(args: &Self, grid: usize, run: usize) {
        let spacing = point::<R>(&args.spacing, 0usize, grid);
        let nothing = V3::<R>::splat(zero::<R>());
        let mut gradient = nothing;
        for node in run * RUN..lesser((run + 1) * RUN, args.nodes) {
            let (line, x) = (node / args.nx, node % args.nx);
            let steps = point::<R>(&args.steps, 0usize, grid * args.nodes + node);
            let negative = args.signed.runtime() && args.mask.lane(grid, line, x) > 0;
            let by_distance =
                args.distances.lane(grid, line, x) * select(negative, -one::<R>(), one::<R>());
            gradient += nothing
                .or(steps.equals(nothing), steps.times(spacing).unit().times(steps) * by_distance);
        }
        add_point::<R>(&args.to_spacing, 0usize, grid, gradient, args.spacing.width());
    }
}

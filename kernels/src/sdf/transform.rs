//! The exact Euclidean distance transform.
//!
//! Squared distance is separable: along each axis in turn, a line takes the lower envelope of one
//! parabola for each of its nodes (Felzenszwalb and Huttenlocher, 2012). A parabola is dropped by
//! the test of Maurer, Qi and Raghavan (2003), which needs no division.

use crate::prelude::*;

/// The squared distance of a node that has seen nothing of the other class.
const UNREACHED: f32 = f32::MAX;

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
    /// `[1, nodes, D]`, for the backward pass: the nodes to the nearest one along each axis.
    steps,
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
        let (shape, nodes) = (&inputs.mask.shape, inputs.mask.len());
        if nodes == 0 {
            return;
        }
        let dimensions = shape.len() - 2;
        let stack = exec.scratch(R::DTYPE, &[2 * nodes]);
        let spare_steps = exec.scratch(
            R::DTYPE,
            if outputs.steps.is_present() { &outputs.steps.shape } else { &[0] },
        );
        for axis in 0..dimensions {
            let place = shape.len() - 1 - axis;
            let (len, inner) = (shape[place], shape[place + 1..].iter().product::<usize>());
            let lines = nodes / len;
            // A GPU wants neighbouring lines side by side, and a CPU each line in one piece.
            let stack = match exec.gpu {
                Some(_) => stack.reshaped(&[len, lines, 2]).transposed(),
                None => stack.reshaped(&[lines, len, 2]),
            };
            // The steps go back and forth, and must end in the output.
            let (earlier, later) = match (dimensions - axis) % 2 {
                1 => (&spare_steps, &outputs.steps),
                _ => (&outputs.steps, &spare_steps),
            };
            for set in [false, true].into_iter().take(1 + usize::from(self.signed)) {
                let kernel = Envelope::<R> {
                    mask: inputs.mask.flattened().input(),
                    spacing: inputs.spacing.input(),
                    squares: outputs.distances.reshaped(&[nodes]).workspace(),
                    stack: stack.workspace().whole_items(),
                    earlier_steps: if axis > 0 {
                        earlier.input().whole_items()
                    } else {
                        View::default()
                    },
                    steps: later.output().whole_items(),
                    len,
                    inner,
                    nx: shape[shape.len() - 1],
                    lines_per_grid: lines / shape[0],
                    set,
                    axis,
                    dimensions,
                    signed: self.signed,
                };
                exec.each_costly(lines, kernel);
            }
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
    /// Takes the nodes of one class along one axis. The other class's nodes are at distance 0.
    struct Envelope<R: Real> {
        mask: In<i32>,
        spacing: In<R>,
        /// Squared distances, and after the last axis the result.
        squares: View<R>,
        /// `[lines, len, 2]`: the place and height of each parabola on the envelope.
        stack: View<R>,
        earlier_steps: In<R>,
        steps: Out<R>,
        len: usize,
        /// The nodes from one of a line's to its next.
        inner: usize,
        nx: usize,
        lines_per_grid: usize,
        #[cube(comptime)]
        set: bool,
        #[cube(comptime)]
        axis: usize,
        #[cube(comptime)]
        dimensions: usize,
        #[cube(comptime)]
        signed: bool,
    }
}

/// One line of nodes.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Sweep<R: Real> {
    line: usize,
    first: usize,
    /// The first node's offset in the mask, which may have padded rows, and the step from there.
    in_mask: usize,
    mask_step: usize,
    /// The spacing, squared.
    weight: R,
}

#[cube]
impl<R: Real> Item for Envelope<R> {
    #[inline(always)]
    fn run(args: &Self, _row: usize, line: usize) {
        let first = line / args.inner * args.inner * args.len + line % args.inner;
        let grid = line / args.lines_per_grid;
        let mut proper = true;
        #[unroll]
        for axis in 0..args.dimensions {
            let spacing = args.spacing.at(grid, axis);
            proper = proper && is_finite::<R>(spacing) && spacing > zero::<R>();
        }
        let spacing = args.spacing.at(grid, args.axis.runtime());
        let sweep = Sweep::<R> {
            line,
            first,
            in_mask: args.mask.offset(0usize, first / args.nx, first % args.nx),
            mask_step: args.mask.offset(0usize, args.inner / args.nx, args.inner % args.nx),
            weight: spacing * spacing,
        };
        let depth = args.build(sweep);
        args.read_off(sweep, depth, proper);
    }
}

#[cube]
impl<R: Real> Envelope<R> {
    #[inline(always)]
    fn is_own(&self, sweep: Sweep<R>, place: usize) -> bool {
        (self.mask.load(sweep.in_mask + place * sweep.mask_step) > 0) == self.set
    }

    #[inline(always)]
    fn height(&self, sweep: Sweep<R>, place: usize) -> R {
        let own = if comptime!(self.axis == 0) {
            R::new(UNREACHED)
        } else {
            self.squares.of(sweep.first + place * self.inner)
        };
        select(self.is_own(sweep, place), own, zero::<R>())
    }

    /// A parabola's place as `x` and its height as `y`. Below the bottom of the stack, any will do.
    #[inline(always)]
    fn parabola(&self, sweep: Sweep<R>, depth: usize, below: usize) -> V2<R> {
        point::<R>(&self.stack, sweep.line, greater(depth, below + 1) - below - 1).plan()
    }

    /// Stacks the parabolas of the envelope, and gives their number.
    #[inline(always)]
    fn build(&self, sweep: Sweep<R>) -> usize {
        let mut depth = 0usize;
        let mut top = V2::<R>::splat(zero::<R>());
        let mut under = top;
        // Loaded a step ahead, so that its latency overlaps the work on the stack.
        let mut coming = self.height(sweep, 0usize);
        for place in 0..self.len {
            let next = V2::<R> { x: R::from_index(place), y: coming + zero::<R>() };
            coming = self.height(sweep, lesser(place + 1, self.len - 1));
            if next.y < R::new(UNREACHED) {
                while depth > 1 && hides::<R>(under, top, next, sweep.weight) {
                    depth -= 1;
                    top = under;
                    under = self.parabola(sweep, depth, 1usize);
                }
                set_point::<R>(&self.stack, sweep.line, depth, next.lifted());
                depth += 1;
                under = top;
                top = next;
            }
        }
        depth
    }

    #[inline(always)]
    fn read_off(&self, sweep: Sweep<R>, stacked: usize, proper: bool) {
        let mut depth = stacked;
        let mut top = self.parabola(sweep, depth, 0usize);
        let mut under = self.parabola(sweep, depth, 1usize);
        for step in 0..self.len {
            let place = self.len - 1 - step;
            let (node, position) = (sweep.first + place * self.inner, R::from_index(place));
            let own = self.is_own(sweep, place);
            while depth > 1
                && value_at::<R>(under, position, sweep.weight)
                    <= value_at::<R>(top, position, sweep.weight)
            {
                depth -= 1;
                top = under;
                under = self.parabola(sweep, depth, 1usize);
            }
            // In an unsigned transform no launch takes the set nodes, which are their own nearest.
            if own || !self.signed.runtime() {
                let mut result = select(
                    depth > 0,
                    value_at::<R>(top, position, sweep.weight),
                    R::new(UNREACHED),
                );
                if comptime!(self.axis + 1 == self.dimensions) {
                    let distance = select(depth > 0, R::root(result), R::infinite());
                    result = select(
                        proper,
                        select(self.set.runtime(), -distance, distance),
                        R::not_a_number(),
                    );
                }
                self.squares.set_of(node, result);
                if self.steps.is_present() {
                    self.record_steps(
                        sweep,
                        node,
                        position,
                        select(depth > 0, top.x, position),
                        depth > 0 && proper,
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn record_steps(&self, sweep: Sweep<R>, node: usize, position: R, nearest: R, reached: bool) {
        let place = R::to_index(nearest);
        let inherited = point::<R>(&self.earlier_steps, 0usize, sweep.first + place * self.inner);
        let nothing = V3::<R>::splat(zero::<R>());
        let mut steps = inherited.or(reached && self.is_own(sweep, place), nothing);
        if comptime!(self.axis == 0) {
            steps.x = nearest - position;
        } else if comptime!(self.axis == 1) {
            steps.y = nearest - position;
        } else {
            steps.z = nearest - position;
        }
        set_point::<R>(&self.steps, 0usize, node, steps.or(reached, nothing));
    }
}

#[cube]
#[inline(always)]
fn value_at<R: Real>(parabola: V2<R>, position: R, weight: R) -> R {
    parabola.y + (position - parabola.x) * (position - parabola.x) * weight
}

/// Whether the middle parabola is nowhere below both the others.
#[cube]
#[inline(always)]
fn hides<R: Real>(first: V2<R>, middle: V2<R>, last: V2<R>, weight: R) -> bool {
    let (before, after) = (middle - first, last - middle);
    before.y * after.x - after.y * before.x >= before.x * after.x * (before.x + after.x) * weight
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

#[cube]
impl<R: Real> Item for Rescale<R> {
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

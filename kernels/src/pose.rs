//! The algebra of poses.

use crate::prelude::*;

/// What is done with each pose and its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Motion {
    /// With another pose.
    Compose,
    /// With nothing.
    Invert,
    /// With a point.
    Apply,
    /// With a vector.
    Rotate,
    /// With a linear and an angular velocity, in the world's axes.
    Integrate,
}

constant_fields!(Motion);

impl Motion {
    fn gives_poses(self) -> bool {
        !matches!(self, Self::Apply | Self::Rotate)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Move {
    pub motion: Motion,
    pub dimensions: usize,
    pub seconds: f64,
}

slots!(MoveInputs {
    /// `[B, K, 3 or 7]`. The first two axes of both inputs broadcast.
    poses,
    /// `[B, K, _]`, or `[B, K, N, _]` with `N` for each pose.
    operands,
});

slots!(MoveOutputs { results });

impl Op for Move {
    const NAME: &'static str = "pose::move";
    type Inputs<T: Default> = MoveInputs<T>;
    type Outputs<T: Default> = MoveOutputs<T>;

    fn forward<R: Real>(
        &self,
        exec: &Exec,
        inputs: &MoveInputs<Buffer>,
        outputs: &MoveOutputs<Buffer>,
    ) {
        let results = outputs.results.in_rows();
        let kernel = Transform { terms: Terms::<R>::new(self, inputs), results: results.output() };
        exec.each(results.dim(0), results.dim(1), kernel);
    }

    fn backward<R: Real>(&self, exec: &Exec, pass: &Backward<Self>) {
        let results = pass.from_outputs.results.in_rows();
        let kernel = MoveAdjoint {
            terms: Terms::<R>::new(self, &pass.inputs),
            results: results.gradient(),
            to_poses: pass.to_inputs.poses.sum_for(results.dim(0)),
            to_operands: pass.to_inputs.operands.in_rows().sum_for(results.dim(0)),
        };
        exec.each(results.dim(0), results.dim(1), kernel);
    }
}

arguments! {
    struct Terms<R: Real> {
        poses: In<R>,
        operands: In<R>,
        per_pose: Divisor,
        /// The distance between the first operands of consecutive poses, or 0 if all poses share them.
        stride: usize,
        seconds: R,
        #[cube(comptime)]
        motion: Motion,
        #[cube(comptime)]
        dimensions: usize,
    }
}

impl<R: Real> Terms<R> {
    fn new(op: &Move, inputs: &MoveInputs<Buffer>) -> Self {
        let operands = &inputs.operands;
        let per_pose = if operands.shape.len() == 4 { operands.dim(2) } else { 1 };
        Self {
            poses: inputs.poses.input(),
            operands: operands.in_rows().input(),
            per_pose: Divisor::new(per_pose),
            stride: if operands.dim(1) == 1 { 0 } else { per_pose },
            seconds: R::from_float(op.seconds),
            motion: op.motion,
            dimensions: op.dimensions,
        }
    }
}

/// One item's inputs and result.
#[derive(CubeType)]
struct Moved<R: Real> {
    pose_item: usize,
    operand_item: usize,
    pose: Pose<R>,
    operand: Pose<R>,
    /// The axis of a step's turn, times its angle.
    spin: V3<R>,
    result: Pose<R>,
    /// The result's heading in 2-D. Taking it from the quaternion would let it drift.
    heading: R,
}

#[cube]
impl<R: Real> Terms<R> {
    #[host_inline]
    fn moved(&self, row: usize, item: usize) -> Moved<R> {
        let (motion, dimensions) = (comptime!(self.motion), comptime!(self.dimensions));
        let (pose_item, number) = self.per_pose.div_mod(item);
        let (operand_item, lane) = (pose_item * self.stride + number, dimensions.runtime());
        let pose = Pose::<R>::read(&self.poses, row, pose_item, lane, dimensions);
        let vector = vector_at::<R>(&self.operands, row, operand_item, 0usize, dimensions);
        let mut heading = unwound::<R>(self.poses.lane(row, pose_item, 2usize));
        let mut operand = Pose::<R>::at(vector);
        let mut spin = V3::<R>::zero();
        let mut result = Pose::<R>::at(pose.turn.apply(vector));
        if comptime!(motion == Motion::Compose) {
            operand = Pose::<R>::read(&self.operands, row, operand_item, lane, dimensions);
            result.position += pose.position;
            result.turn = pose.turn.after(operand.turn);
            heading += unwound::<R>(self.operands.lane(row, operand_item, 2usize));
        } else if comptime!(motion == Motion::Invert) {
            result.position = pose.turn.undo(pose.position) * -one::<R>();
            result.turn = pose.turn.inverse();
            heading = -heading;
        } else if comptime!(motion == Motion::Integrate) {
            let rate = if comptime!(dimensions == 2) {
                V3::<R>::on_axis(2usize, self.operands.lane(row, operand_item, 2usize))
            } else {
                vector_at::<R>(&self.operands, row, operand_item, 3usize, 3usize)
            };
            spin = rate * self.seconds;
            result.position = pose.position + vector * self.seconds;
            result.turn = Turn::<R>::about(spin.unit(), spin.length()).after(pose.turn);
            heading += unwound::<R>(spin.z);
        } else if comptime!(motion == Motion::Apply) {
            result.position += pose.position;
        }
        Moved::<R> { pose_item, operand_item, pose, operand, spin, result, heading }
    }
}

arguments! {
    struct Transform<R: Real> {
        terms: Terms<R>,
        results: Out<R>,
    }
}

// SAFETY: an item writes its own result.
#[cube]
unsafe impl<R: Real> Item for Transform<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let (moved, dimensions) = (args.terms.moved(row, item), comptime!(args.terms.dimensions));
        #[unroll]
        for axis in 0..dimensions {
            args.results.set_lane(row, item, axis, moved.result.position.along(axis));
        }
        if comptime!(args.terms.motion.gives_poses()) {
            if comptime!(dimensions == 2) {
                args.results.set_lane(row, item, 2usize, wrap_angle::<R>(moved.heading));
            } else {
                #[unroll]
                for axis in 0..3usize {
                    args.results.set_lane(
                        row,
                        item,
                        3 + axis,
                        moved.result.turn.vector.along(axis),
                    );
                }
                args.results.set_lane(row, item, 6usize, moved.result.turn.w);
            }
        }
    }
}

arguments! {
    struct MoveAdjoint<R: Real> {
        terms: Terms<R>,
        results: In<R>,
        to_poses: Sum<R>,
        to_operands: Sum<R>,
    }
}

#[cube]
impl<R: Real> MoveAdjoint<R> {
    /// The incoming gradient by a result's rotation.
    #[host_inline]
    fn torque(&self, row: usize, item: usize, turn: Turn<R>) -> V3<R> {
        if comptime!(!self.terms.motion.gives_poses()) {
            V3::<R>::zero()
        } else if comptime!(self.terms.dimensions == 2) {
            V3::<R>::on_axis(2usize, self.results.lane(row, item, 2usize))
        } else {
            let vector = vector_at::<R>(&self.results, row, item, 3usize, 3usize);
            let by_turn = Turn::<R> { vector, w: self.results.lane(row, item, 6usize) };
            by_turn.after(turn.inverse()).vector * R::new(0.5f32)
        }
    }
}

// SAFETY: an item writes only through sums, which are row sums only if each row has its own.
#[cube]
unsafe impl<R: Real> Item for MoveAdjoint<R> {
    fn run(args: &Self, row: usize, item: usize) {
        let (motion, dimensions) = (comptime!(args.terms.motion), comptime!(args.terms.dimensions));
        let (moved, lane) = (args.terms.moved(row, item), dimensions.runtime());
        if moved.result.is_finite() {
            let (turn, sums, own) = (moved.pose.turn, &args.to_operands, moved.operand_item);
            let force = vector_at::<R>(&args.results, row, item, 0usize, dimensions);
            let torque = args.torque(row, item, moved.result.turn);
            let lever = turn.apply(moved.operand.position);
            let mut by_pose = Wrench::<R> { force, torque: torque + lever.cross(force) };
            if comptime!(motion == Motion::Compose) {
                let by = Wrench::<R> { force: turn.undo(force), torque: turn.undo(torque) };
                moved.operand.add_to(sums, row, own, lane, by, dimensions);
            } else if comptime!(motion == Motion::Invert) {
                by_pose.force = turn.apply(force) * -one::<R>();
                by_pose.torque = by_pose.force.cross(moved.pose.position) - turn.apply(torque);
            } else if comptime!(motion == Motion::Integrate) {
                let (axis, angle) = (moved.spin.unit(), moved.spin.length());
                let (step, seconds) = (Turn::<R>::about(axis, angle), args.terms.seconds);
                by_pose.torque = step.undo(torque);
                add_vector::<R>(sums, row, own, 0usize, force * seconds, dimensions);
                if comptime!(dimensions == 2) {
                    sums.add(row, own, 2usize, torque.z * seconds);
                } else {
                    // The transposed Jacobian of the exponential map.
                    let chord = R::new(2.0f32) * step.vector.dot(axis);
                    let shrink = select(angle > R::new(1e-10f32), chord / angle, one::<R>());
                    let bent = torque.across(axis) * step.w - step.vector.cross(torque);
                    let by_spin = axis * axis.dot(torque) + bent * shrink;
                    add_vector::<R>(sums, row, own, 3usize, by_spin * seconds, 3usize);
                }
            } else {
                add_vector::<R>(sums, row, own, 0usize, turn.undo(force), dimensions);
                if comptime!(motion == Motion::Rotate) {
                    by_pose.force = V3::<R>::zero();
                }
            }
            moved.pose.add_to(&args.to_poses, row, moved.pose_item, lane, by_pose, dimensions);
        }
    }
}

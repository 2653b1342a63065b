//! Where bodies are, and which way they face.

use burn::tensor::Tensor;
use burn_geometry_kernels::pose::{Motion, Move, MoveInputs, MoveOutputs};

use crate::backend::{Arg, Launch};
use crate::check::{self, require};
use crate::splice::{Columns, Run, splice};

/// `B` rows of `K` poses, in the plane or in space. A pose turns a point, and then moves it.
///
/// A planar pose is (x, y, heading), with the heading anticlockwise from x. A pose in space is a
/// position and a quaternion. A quaternion may have any length but zero: every op normalises it, and so
/// does its gradient. Results have unit quaternions, and headings in `[-pi, pi)`.
///
/// Two sets of poses, or poses and points, meet pair by pair, and either of the first two axes may be 1
/// to serve all. All results are differentiable. A pose that is not finite, or has a zero quaternion or
/// a heading beyond 1e6, gives results that are not finite and no gradient.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::Poses;
///
/// # let device = Device::flex();
/// let car = Poses::planar(Tensor::from_floats([[[5.0, 0.0, std::f32::consts::FRAC_PI_2]]], &device));
/// let bumper = car.apply(Tensor::<3>::from_floats([[[2.0, 0.0]]], &device));
/// assert!((bumper - Tensor::from_floats([[[5.0, 2.0]]], &device)).abs().max().into_scalar::<f32>() < 1e-6);
/// ```
#[derive(Clone, Debug)]
pub struct Poses {
    pub(crate) values: Tensor<3>,
}

impl Poses {
    /// Planar poses from `[B, K, 3]` as (x, y, heading).
    #[track_caller]
    pub fn planar(poses: Tensor<3>) -> Self {
        check::coordinates("Poses::planar", "poses", &poses, &[3]);
        Self { values: poses }
    }

    /// Poses in space from `positions`, `[B, K, 3]`, and `quaternions`, `[B, K, 4]`, whose real part
    /// comes last, as in SciPy, ROS and Warp.
    #[track_caller]
    pub fn xyzw(positions: Tensor<3>, quaternions: Tensor<3>) -> Self {
        let mut columns = Columns::like("Poses::xyzw", &positions);
        let runs = [
            columns.checked("positions", &positions, 3),
            columns.checked("quaternions", &quaternions, 4),
        ];
        Self { values: columns.join(runs) }
    }

    /// The same from quaternions whose real part comes first, as in MuJoCo and PyTorch3D.
    #[track_caller]
    pub fn wxyz(positions: Tensor<3>, quaternions: Tensor<3>) -> Self {
        let mut columns = Columns::like("Poses::wxyz", &positions);
        let positions = columns.checked("positions", &positions, 3);
        let Run(quaternions, ..) = columns.checked("quaternions", &quaternions, 4);
        Self {
            values: columns.join([
                positions,
                Run(quaternions.clone(), 1, 3),
                Run(quaternions, 0, 1),
            ]),
        }
    }

    /// Poses that do not turn, at `positions` of shape `[B, K, 2]` or `[B, K, 3]`.
    #[track_caller]
    pub fn at(positions: Tensor<3>) -> Self {
        check::coordinates("Poses::at", "positions", &positions, &[2, 3]);
        let (launch, shape @ [.., dimensions]) =
            (Launch::like("Poses::at", &positions), positions.dims());
        let (zeros, ones) = (Run::zeros(2 * dimensions - 3), Run::ones(&launch, dimensions - 2));
        Self {
            values: splice(&launch, shape, 2, [Run(positions.into(), 0, dimensions), zeros, ones]),
        }
    }

    /// Joins two lists: each row has these poses and then the `others`. Either may have one row for all.
    #[must_use]
    #[track_caller]
    pub fn cat(&self, others: &Self) -> Self {
        const OP: &str = "Poses::cat";
        let ([rows, count, lanes], [other_rows, more]) = (self.values.dims(), others.dims());
        check::coordinates(OP, "others", &others.values, &[lanes]);
        check::alike(OP, "others", &others.values, &self.values);
        let [rows, _] = check::broadcast(OP, "others", &[other_rows, more], [rows, more]);
        let runs = [Run(self.values().into(), 0, count), Run(others.values().into(), 0, more)];
        Self { values: splice(&Launch::like(OP, &self.values), [rows, 0, lanes], 1, runs) }
    }

    /// `count` poses of each row, from number `first` on.
    #[must_use]
    #[track_caller]
    pub fn narrow(&self, first: usize, count: usize) -> Self {
        let all = self.dims()[1];
        let fits = first.saturating_add(count) <= all;
        require!("Poses::narrow", "first + count", fits, "not exceed {all}", [first, count]);
        Self { values: self.part("Poses::narrow", 1, first, count) }
    }

    /// `[B, K]`.
    pub fn dims(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.values.dims()[axis])
    }

    /// `D`, which is 2 or 3.
    pub fn dimensions(&self) -> usize {
        if self.values.dims()[2] == 3 { 2 } else { 3 }
    }

    /// The positions, `[B, K, D]`.
    pub fn positions(&self) -> Tensor<3> {
        self.part("Poses::positions", 2, 0, self.dimensions())
    }

    /// Which way they face: `[B, K, 1]` headings, or `[B, K, 4]` xyzw quaternions.
    pub fn orientations(&self) -> Tensor<3> {
        let first = self.dimensions();
        self.part("Poses::orientations", 2, first, self.values.dims()[2] - first)
    }

    /// All the numbers: `[B, K, 3]` as (x, y, heading), or `[B, K, 7]` as a position and an xyzw quaternion.
    pub fn values(&self) -> Tensor<3> {
        self.values.clone()
    }

    /// Poses of the same kind from other [numbers](Self::values), such as those detached or masked.
    #[must_use]
    #[track_caller]
    pub fn with_values(self, values: Tensor<3>) -> Self {
        check::coordinates("Poses::with_values", "values", &values, &[self.values.dims()[2]]);
        Self { values }
    }

    /// The poses in the world of things whose poses on these are `local`.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::Poses;
    ///
    /// # let device = Device::flex();
    /// let car = Poses::planar(Tensor::from_floats([[[5.0, 1.0, 0.0]]], &device));
    /// let mirror = Poses::planar(Tensor::from_floats([[[1.0, 1.0, 0.5]]], &device));
    /// assert_eq!(car.compose(&mirror).values().into_data(), TensorData::from([[[6.0f32, 2.0, 0.5]]]));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn compose(&self, local: &Self) -> Self {
        self.mounted("Poses::compose", "local", local)
    }

    /// The poses that undo these.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::Poses;
    ///
    /// # let device = Device::flex();
    /// let drone = Poses::at(Tensor::from_floats([[[1.0, 2.0, 3.0]]], &device));
    /// let seen = drone.inverse().apply(Tensor::<3>::from_floats([[[1.0, 2.0, 0.0]]], &device));
    /// assert_eq!(seen.into_data(), TensorData::from([[[0.0f32, 0.0, -3.0]]]));
    /// ```
    #[must_use]
    pub fn inverse(&self) -> Self {
        Self {
            values: self.run(
                "Poses::inverse",
                Motion::Invert,
                Arg::default(),
                self.values.dims(),
                0.0,
            ),
        }
    }

    /// Takes points from the poses' own frames into the world. `points` has shape `[B, K, D]`, or
    /// `[B, K, N, D]` with `N` for each pose. See [`Poses`] for an example.
    #[track_caller]
    pub fn apply<const RANK: usize>(&self, points: Tensor<RANK>) -> Tensor<RANK> {
        let shape = self.paired("Poses::apply", "points", &points, self.dimensions());
        self.run("Poses::apply", Motion::Apply, points.into(), shape, 0.0)
    }

    /// The same for `vectors`, such as velocities, which turn and do not move.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::Poses;
    ///
    /// # let device = Device::flex();
    /// let half_turn = Tensor::from_floats([[[0.0, 0.0, 1.0, 0.0]]], &device);
    /// let drone = Poses::xyzw(Tensor::ones([1, 1, 3], &device), half_turn);
    /// let ahead = drone.rotate(Tensor::<3>::from_floats([[[2.0, 0.0, 0.0]]], &device));
    /// assert_eq!(ahead.into_data(), TensorData::from([[[-2.0f32, 0.0, 0.0]]]));
    /// ```
    #[track_caller]
    pub fn rotate<const RANK: usize>(&self, vectors: Tensor<RANK>) -> Tensor<RANK> {
        let shape = self.paired("Poses::rotate", "vectors", &vectors, self.dimensions());
        self.run("Poses::rotate", Motion::Rotate, vectors.into(), shape, 0.0)
    }

    /// The poses after `seconds` at a constant `velocity`, `[B, K, D]`, and `spin`, in radians a second:
    /// `[B, K, 1]` in the plane, and `[B, K, 3]` in space. Both are along the world's axes, so first
    /// [rotate](Self::rotate) any that are along the body's. The result is exact for a step of any length.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::Poses;
    ///
    /// # let device = Device::flex();
    /// let car = Poses::at(Tensor::zeros([1, 1, 2], &device));
    /// let velocity = Tensor::from_floats([[[4.0, 0.0]]], &device);
    /// let later = car.integrate(velocity, Tensor::ones([1, 1, 1], &device), 0.5);
    /// assert_eq!(later.values().into_data(), TensorData::from([[[2.0f32, 0.0, 0.5]]]));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn integrate(&self, velocity: Tensor<3>, spin: Tensor<3>, seconds: f64) -> Self {
        const OP: &str = "Poses::integrate";
        require!(OP, "seconds", seconds.is_finite(), "be finite", seconds);
        let (mut columns, dimensions) = (Columns::like(OP, &self.values), self.dimensions());
        let runs = [
            columns.checked("velocity", &velocity, dimensions),
            columns.checked("spin", &spin, 2 * dimensions - 3),
        ];
        let rates = columns.join(runs);
        let [rows, count, _] = rates.dims();
        let shape = [rows, count, self.values.dims()[2]];
        Self { values: self.run(OP, Motion::Integrate, rates.into(), shape, seconds) }
    }

    fn part(&self, op: &'static str, axis: usize, first: usize, len: usize) -> Tensor<3> {
        splice(
            &Launch::like(op, &self.values),
            self.values.dims(),
            axis,
            [Run(self.values().into(), first, len)],
        )
    }

    #[track_caller]
    pub(crate) fn mounted(&self, op: &'static str, argument: &str, local: &Self) -> Self {
        let shape = self.paired(op, argument, &local.values, self.values.dims()[2]);
        Self { values: self.run(op, Motion::Compose, (&local.values).into(), shape, 0.0) }
    }

    /// Checks an operand with a last axis of `lanes`, and gives its shape beside these poses.
    #[track_caller]
    fn paired<const RANK: usize>(
        &self,
        op: &str,
        argument: &str,
        operand: &Tensor<RANK>,
        lanes: usize,
    ) -> [usize; RANK] {
        let mut shape = operand.dims();
        require!(op, argument, matches!(RANK, 3 | 4), "have 3 or 4 axes", shape);
        check::coordinates(op, argument, operand, &[lanes]);
        check::alike(op, argument, operand, &self.values);
        let common = check::broadcast(op, argument, &shape, self.dims());
        shape[..2].copy_from_slice(&common);
        shape
    }

    #[track_caller]
    fn run<const RANK: usize>(
        &self,
        op: &'static str,
        motion: Motion,
        operands: Arg,
        shape: [usize; RANK],
        seconds: f64,
    ) -> Tensor<RANK> {
        let launch = Launch::like(op, &self.values);
        let inputs = MoveInputs { poses: (&self.values).into(), operands };
        let op = Move { motion, dimensions: self.dimensions(), seconds };
        launch.run(op, inputs, MoveOutputs { results: launch.floats(shape) }).results.tensor()
    }
}

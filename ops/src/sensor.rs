//! Lidars and cameras, which look at a [scene](crate::scene) or a [grid](crate::sdf).
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry::Poses;
//! use burn_geometry::sensor::Lidar;
//!
//! # let device = Device::flex();
//! // 360 beams from a car's bumper, which read 30 where they meet nothing within 30 m.
//! let bumper = Poses::at(Tensor::from_floats([[[2.0, 0.0]]], &device));
//! let lidar = Lidar::circle(360, &device).with_mount(bumper).with_limits(0.1, 30.0).with_miss(30.0);
//! ```

use std::f64::consts::{PI, TAU};

use burn::tensor::{Tensor, TensorCreationOptions, TensorData};
use burn_geometry_kernels::{Pattern, Sweep};

use crate::backend::{Arg, Launch};
use crate::check::{self, require};
use crate::splice::{Run, splice};
use crate::{Poses, Queries};

/// What lidars and cameras share: a mount, two limits and a value for a miss.
///
/// Some constructors upload, so make a sensor outside a captured step. Its tensors may be trained.
#[derive(Clone, Debug)]
pub struct Sensor<P> {
    pattern: P,
    /// Directions or intrinsics, on the last axis.
    aims: Arg,
    mount: Option<Poses>,
    limits: [f64; 2],
    miss: f64,
}

/// The pattern of a [`Lidar`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Beams;

/// The pattern of a [`Camera`].
#[derive(Clone, Debug)]
pub struct Pinhole {
    size: [usize; 2],
    is_depth: bool,
    is_upright: bool,
}

/// A sensor with `N` beams. In its frame x points ahead, y to the left and z up.
pub type Lidar = Sensor<Beams>;

/// A pinhole camera with OpenCV's axes: x to the right, y down and z ahead. The pixel in row `v` and
/// column `u` looks along `((u - cx) / fx, (v - cy) / fy, 1)`, and reads the depth of its hit along z.
pub type Camera = Sensor<Pinhole>;

impl<P> Sensor<P> {
    fn of(pattern: P, aims: impl Into<Arg>) -> Self {
        Self {
            pattern,
            aims: aims.into(),
            mount: None,
            limits: [0.0, f64::INFINITY],
            miss: f64::INFINITY,
        }
    }

    /// Puts the sensor at a pose on whatever carries it: `[1, 1]` for all, or one for each row or query.
    #[must_use]
    pub fn with_mount(mut self, mount: Poses) -> Self {
        self.mount = Some(mount);
        self
    }

    /// Makes the sensor see through all that would read less than `near`, and miss all that would read
    /// more than `far`. So for a camera's depth, both limits are planes. The defaults are 0 and +inf.
    #[must_use]
    #[track_caller]
    pub fn with_limits(mut self, near: f64, far: f64) -> Self {
        let holds = near.is_finite() && 0.0 <= near && near <= far;
        require!("Sensor::with_limits", "near", holds, "be finite, and from 0 to {far}", near);
        self.limits = [near, far];
        self
    }

    /// Sets what a miss reads, which is +inf by default. The far limit, or 0, can feed a layer.
    #[must_use]
    pub fn with_miss(mut self, miss: f64) -> Self {
        self.miss = miss;
        self
    }

    #[track_caller]
    fn rays(
        &self,
        op: &'static str,
        poses: Queries<3>,
        dimensions: usize,
        pattern: Pattern,
        size: [usize; 2],
    ) -> Rays {
        let Queries { values, index, .. } = poses;
        check::coordinates(op, "poses", &values, &[if dimensions == 2 { 3 } else { 7 }]);
        let mut poses = Poses { values };
        if let Some(mount) = &self.mount {
            check::shared_axes(op, "the mount", mount.dims(), poses.dims());
            poses = poses.mounted(op, "the mount", mount);
        }
        let ([near, far], miss) = (self.limits, self.miss);
        let sweep = Sweep { pattern, dimensions, size, near, far, miss };
        Rays {
            sweep,
            starts: Queries { values: poses.values, index, posed: None },
            aims: self.aims.clone(),
        }
    }
}

impl Lidar {
    /// Beams along `directions`, `[N, 2]` or `[N, 3]`, of any length. A zero direction reads NaN.
    #[track_caller]
    pub fn new(directions: Tensor<2>) -> Self {
        check::coordinates("Lidar::new", "directions", &directions, &[2, 3]);
        Self::of(Beams, directions)
    }

    /// A level fan, in the plane or in space. `angles`, `[N]`, are radians anticlockwise from ahead.
    #[track_caller]
    pub fn fan(angles: Tensor<1>) -> Self {
        Self::of(Beams, bearings("Lidar::fan", "angles", angles))
    }

    /// A fan of `beams` beams round the whole circle, of which the first points ahead. `options` is a
    /// device, or a pair of one and a dtype.
    pub fn circle(beams: usize, options: impl Into<TensorCreationOptions>) -> Self {
        let angles = (0..beams).map(|beam| (TAU * beam as f64 / beams as f64).sin_cos());
        let numbers: Vec<f64> = angles.flat_map(|(sin, cos)| [cos, sin]).collect();
        Self::new(Tensor::from_data(TensorData::new(numbers, [beams, 2]), options))
    }

    /// A fan of `azimuths`, `[A]`, at each of `elevations`, `[E]`, which are radians above level. The
    /// `E * A` beams come ring by ring.
    #[track_caller]
    pub fn rings(azimuths: Tensor<1>, elevations: Tensor<1>) -> Self {
        const OP: &str = "Lidar::rings";
        check::alike(OP, "elevations", &elevations, &azimuths);
        let beams = elevations.dims()[0] * azimuths.dims()[0];
        if beams == 0 {
            return Self::new(Tensor::empty([0, 3], (&azimuths.device(), azimuths.dtype())));
        }
        let around = bearings(OP, "azimuths", azimuths).swap_dims(0, 1);
        let up = bearings(OP, "elevations", elevations);
        let level = around * up.clone().narrow(2, 0, 1);
        let (launch, shape) = (Launch::like(OP, &level), level.dims());
        Self::of(Beams, splice(&launch, shape, 2, [Run(level.into(), 0, 2), Run(up.into(), 1, 1)]))
    }

    /// `N`.
    pub fn beams(&self) -> usize {
        self.aims.shape().num_elements() / self.lanes()
    }

    fn lanes(&self) -> usize {
        let shape = self.aims.shape();
        shape[shape.len() - 1]
    }

    #[track_caller]
    pub(crate) fn sweep(&self, op: &'static str, poses: Queries<3>, dimensions: usize) -> Rays {
        let lanes = self.lanes();
        require!(op, "lidar", lanes <= dimensions, "have planar directions", lanes);
        self.rays(op, poses, dimensions, Pattern::Beams, [1, self.beams()])
    }
}

/// `[N, 1, 2]`: the unit vectors at some angles. Burn's own sine is coarse on some GPUs.
#[track_caller]
fn bearings(op: &'static str, argument: &str, angles: Tensor<1>) -> Tensor<3> {
    check::precise(op, argument, angles.dtype());
    let (launch, [count]) = (Launch::like(op, &angles), angles.dims());
    let turns = Poses {
        values: splice(&launch, [count, 1, 0], 2, [Run::zeros(2), Run(angles.into(), 0, 1)]),
    };
    turns.rotate(splice(&launch, [1, 1, 0], 2, [Run::ones(&launch, 1), Run::zeros(1)]))
}

impl Camera {
    /// A camera whose images have the `size` `[height, width]`. `intrinsics` are (fx, fy, cx, cy) in
    /// pixels, of shape `[B, 4]`, or `[1, 4]` for all rows. A focal length of zero reads NaN.
    #[track_caller]
    pub fn new(size: [usize; 2], intrinsics: Tensor<2>) -> Self {
        check::coordinates("Camera::new", "intrinsics", &intrinsics, &[4]);
        size.iter().for_each(|&side| check::positions("Camera::new", "size", side));
        Self::of(Pinhole { size, is_depth: true, is_upright: false }, intrinsics)
    }

    /// A centred camera with square pixels, whose images span an `angle` in radians from the left edge
    /// to the right. `options` is a device, or a pair of one and a dtype.
    #[track_caller]
    pub fn spanning(
        size: [usize; 2],
        angle: f64,
        options: impl Into<TensorCreationOptions>,
    ) -> Self {
        require!(
            "Camera::spanning",
            "angle",
            angle > 0.0 && angle < PI,
            "lie between 0 and pi",
            angle
        );
        let [height, width] = size.map(|side| side as f64);
        let focal = width / 2.0 / (angle / 2.0).tan();
        let intrinsics = [[focal, focal, (width - 1.0) / 2.0, (height - 1.0) / 2.0]];
        Self::new(size, Tensor::from_data(intrinsics, options))
    }

    /// Makes each pixel read the length of its ray, and not its depth.
    #[must_use]
    pub fn reading_range(mut self) -> Self {
        self.pattern.is_depth = false;
        self
    }

    /// Gives the camera a vehicle's axes, as a lidar has: it looks along x, with z up.
    #[must_use]
    pub fn looking_along_x(mut self) -> Self {
        self.pattern.is_upright = true;
        self
    }

    /// `[height, width]`.
    pub fn size(&self) -> [usize; 2] {
        self.pattern.size
    }

    #[track_caller]
    pub(crate) fn sweep(&self, op: &'static str, poses: Queries<3>, dimensions: usize) -> Rays {
        require!(op, "camera", dimensions == 3, "look at 3 dimensions", dimensions);
        let (Pinhole { size, is_depth, is_upright }, rows) =
            (self.pattern.clone(), poses.values.dims()[0]);
        check::shared_shape(op, "the intrinsics", &[self.aims.shape()[0], 4], &[rows, 4]);
        self.rays(op, poses, dimensions, Pattern::Pixels { is_depth, is_upright }, size)
    }
}

/// An op's rays, as its kernel takes them.
pub(crate) struct Rays {
    pub sweep: Sweep,
    pub starts: Queries<3>,
    pub aims: Arg,
}

impl Rays {
    #[track_caller]
    pub fn given(
        op: &str,
        starts: Queries<3>,
        directions: Tensor<3>,
        dimensions: usize,
        far: f64,
    ) -> Self {
        let starts = starts.at_points();
        check::coordinates(op, "origins", &starts.values, &[dimensions]);
        check::shape(op, "directions", &directions.dims(), &starts.values.dims());
        check::same_dtype(op, "directions", directions.dtype(), starts.values.dtype());
        let sweep = Sweep {
            pattern: Pattern::Given,
            dimensions,
            size: [1, 1],
            near: 0.0,
            far,
            miss: f64::INFINITY,
        };
        Self { sweep, starts, aims: directions.into() }
    }

    /// The shape of the readings.
    pub fn shape(&self) -> Vec<usize> {
        let axes = match self.sweep.pattern {
            Pattern::Given => 2,
            Pattern::Beams => 1,
            Pattern::Pixels { .. } => 0,
        };
        [&self.starts.values.dims()[..2], &self.sweep.size[axes..]].concat()
    }

    /// `[B, rays, 4]`: so many records for each ray.
    pub fn records(&self, each: usize) -> [usize; 3] {
        let shape = self.shape();
        [shape[0], shape[1..].iter().fold(each, |count, &size| count.saturating_mul(size)), 4]
    }
}

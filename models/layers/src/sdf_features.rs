use std::path::Path;

use burn::module::Param;
use burn::prelude::*;
use burn_geometry::FileError;
use burn_geometry::Queries;
use burn_geometry::sdf::{self, Outside, SampleOptions, SdfGrid};

use super::__checked::{config, ensure, is_within_limits};
use super::file;

/// Where `B` rows of `Q` bodies are in `D` dimensions, and which way they face.
#[derive(Clone, Debug)]
pub struct BodyFrames {
    positions: Tensor<3>,
    rotations: Tensor<4>,
    index: Option<Tensor<1, Int>>,
}

impl BodyFrames {
    /// From `positions`, `[B, Q, D]`, and `rotations`, `[B, Q, D, D]`, whose columns are the body's
    /// axes in the world.
    #[track_caller]
    pub fn new(positions: Tensor<3>, rotations: Tensor<4>) -> Self {
        let ([rows, count, dimensions], got) = (positions.dims(), rotations.dims());
        let expected = [rows, count, dimensions, dimensions];
        assert!(
            got == expected,
            "BodyFrames::new: `rotations` must have shape {expected:?}, got {got:?}"
        );
        Self { positions, rotations, index: None }
    }

    /// From `[B, Q, 3]` as (x, y, heading), like [`lidar`](burn_geometry::bvh::lidar)'s poses. The
    /// body's x axis points ahead and its y axis to the left.
    #[track_caller]
    pub fn planar(poses: Tensor<3>) -> Self {
        let dims @ [rows, count, lanes] = poses.dims();
        assert!(lanes == 3, "BodyFrames::planar: `poses` must have a last axis of 3, got {dims:?}");
        let headings = poses.clone().narrow(2, 2, 1);
        let (sin, cos) = (headings.clone().sin(), headings.cos());
        let rotations = Tensor::cat(vec![cos.clone(), -sin.clone(), sin, cos], 2);
        Self::new(poses.narrow(2, 0, 2), rotations.reshape([rows, count, 2, 2]))
    }

    /// Says which grid each row is in, as [`Queries::with_index`] does.
    #[must_use]
    pub fn with_index(mut self, index: Tensor<1, Int>) -> Self {
        self.index = Some(index);
        self
    }
}

impl From<&burn_geometry::Poses> for BodyFrames {
    fn from(poses: &burn_geometry::Poses) -> Self {
        let (positions, dimensions) = (poses.positions(), poses.dimensions());
        let axes = Tensor::<2>::eye(dimensions, &positions.device()).cast(positions.dtype());
        let turned = poses.rotate(axes.unsqueeze::<4>());
        Self::new(positions, turned.swap_dims(2, 3))
    }
}

config! {
    /// The configuration of [`SdfFeatures`].
    SdfFeaturesConfig {
        /// 2 or 3.
        dimensions: usize;
        /// The number of probes.
        probes: usize;
    }
    defaults {
        /// The radius within which the probes start. Offsets are learned, and values given, in this unit.
        reach, with_reach: f64 = 1.0;
    }
}

impl SdfFeaturesConfig {
    fn check(&self) -> Result<(), String> {
        let Self { dimensions, probes, reach } = *self;
        ensure(
            matches!(dimensions, 2 | 3) && probes > 0 && reach > 0.0 && reach.is_finite(),
            self,
            "2 or 3 dimensions, a probe and a positive reach",
        )?;
        ensure(is_within_limits(&[probes, dimensions]), self, "probes within the size limits")
    }

    /// Spreads the probes evenly over a disc or a ball.
    #[track_caller]
    pub fn init(&self, device: &Device) -> SdfFeatures {
        if let Err(cause) = self.check() {
            panic!("SdfFeaturesConfig: it {cause}");
        }
        let Self { dimensions, probes, .. } = *self;
        let golden_angle = std::f64::consts::PI * (3.0 - 5f64.sqrt());
        let probe = |index: usize| {
            let radius = ((index as f64 + 0.5) / probes as f64).powf(1.0 / dimensions as f64);
            let height = if dimensions == 3 {
                (index as f64 * 2f64.sqrt()).fract() * 2.0 - 1.0
            } else {
                0.0
            };
            let (level, (sin, cos)) =
                ((1.0 - height * height).sqrt(), (index as f64 * golden_angle).sin_cos());
            [level * cos, level * sin, height].into_iter().take(dimensions).map(move |x| x * radius)
        };
        let offsets = TensorData::new((0..probes).flat_map(probe).collect(), [probes, dimensions]);
        SdfFeatures { offsets: Param::from_data(offsets, device), config: self.clone() }
    }
}

/// What a body senses of a distance field: values and gradients at learned offsets in its own frame.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry_layers::{BodyFrames, LearnedSdfConfig, SdfFeaturesConfig};
///
/// # let device = Device::flex();
/// let grid = LearnedSdfConfig::new(vec![16, 16], vec![-1.0; 2], vec![1.0; 2]).init(&device).grid();
/// let layer = SdfFeaturesConfig::new(2, 8).with_reach(0.2).init(&device);
/// let poses = BodyFrames::planar(Tensor::zeros([1, 5, 3], &device));
/// assert_eq!(layer.forward(&grid, poses).dims(), [1, 5, 8 * 3]);
/// ```
#[derive(Module, Debug)]
pub struct SdfFeatures {
    offsets: Param<Tensor<2>>,
    #[module(skip)]
    config: SdfFeaturesConfig,
}

impl SdfFeatures {
    /// The probes in the body's frame, `[P, D]`, in world units.
    pub fn offsets(&self) -> Tensor<2> {
        self.offsets.val() * self.config.reach
    }

    /// Gives `[B, Q, P * C * (1 + D)]`: for each probe and channel, the value over the reach, then
    /// the gradient along the body's axes. Beyond the grid, the distance to its box is added, as
    /// [`Outside::Extend`] does, which overestimates the distance to the surface.
    ///
    /// It is differentiable by the offsets, the poses and the grid. A NaN pose, and a value that is
    /// not finite, give zeros and no gradient.
    #[track_caller]
    pub fn forward(&self, grid: &SdfGrid, poses: BodyFrames) -> Tensor<3> {
        let BodyFrames { positions, rotations, index } = poses;
        let ([rows, count, lanes], [probes, dimensions]) = (positions.dims(), self.offsets.dims());
        assert!(
            lanes == dimensions,
            "SdfFeatures::forward: `poses` must have {dimensions} dimensions, got {lanes}"
        );
        let channels = grid.shape()[1];
        let features = probes * channels * (1 + dimensions);
        if rows * count == 0 {
            return Tensor::zeros(
                [rows, count, features],
                (&positions.device(), positions.dtype()),
            );
        }

        let is_unreal = rotations.clone().is_nan();
        let has_no_frame = is_unreal.clone().any_dim(3).squeeze_dim::<3>(3);
        let rotations = rotations.mask_fill(is_unreal, 0.0);
        // `[B, Q, 1, D]`: each of the body's axes.
        let axes: Vec<_> =
            (0..dimensions).map(|axis| rotations.clone().narrow(3, axis, 1).transpose()).collect();
        let offsets = self.offsets().reshape([1, 1, probes, dimensions]);
        let centres = positions.mask_fill(has_no_frame, f32::NAN).unsqueeze_dim::<4>(2);
        let points = axes.iter().enumerate().fold(centres, |points, (axis, direction)| {
            points + offsets.clone().narrow(3, axis, 1) * direction.clone()
        });
        let points = Queries::new(points.reshape([rows, count * probes, dimensions]));
        let points = index.into_iter().fold(points, Queries::with_index);
        let options = SampleOptions::default().with_outside(Outside::Extend);
        let sampled = sdf::sample_with_gradient(grid, points, &options);

        let finite =
            |tensor: Tensor<4>| tensor.clone().mask_fill(tensor.is_finite().bool_not(), 0.0);
        let values =
            finite(sampled.values.reshape([rows, count, probes * channels, 1])) / self.config.reach;
        let gradients =
            finite(sampled.gradients.reshape([rows, count, probes * channels, dimensions]));
        let slopes = axes.into_iter().map(|direction| (gradients.clone() * direction).sum_dim(3));
        Tensor::cat(std::iter::once(values).chain(slopes).collect(), 3)
            .reshape([rows, count, features])
    }

    /// Replaces the file at `path`, atomically, with this layer's config and record. This waits for
    /// the device.
    ///
    /// # Errors
    /// If the device fails or the file cannot be written.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry_layers::{SdfFeatures, SdfFeaturesConfig};
    ///
    /// # let (device, folder) = (Device::flex(), tempfile::tempdir()?);
    /// # let path = folder.path().join("layer.bpk");
    /// let layer = SdfFeaturesConfig::new(2, 8).with_reach(0.2).init(&device);
    /// layer.save(&path)?;
    /// assert_eq!(SdfFeatures::load(&path, &device)?.offsets().into_data(), layer.offsets().into_data());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        file::save(path.as_ref(), "SdfFeatures", &self.config, self)
    }

    /// The layer that [`save`](Self::save) wrote, in the same dtype, on `device`.
    ///
    /// # Errors
    /// If the file cannot be read, is cut or corrupt, is of another type or a later version, or
    /// has a dtype that the device lacks.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self, FileError> {
        file::load(path.as_ref(), "SdfFeatures", device, |config: SdfFeaturesConfig| {
            Ok(config.init(device))
        })
    }
}

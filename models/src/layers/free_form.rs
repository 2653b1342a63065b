use std::path::Path;

use burn::module::Param;
use burn::prelude::*;
use burn_geometry::ndimage::{self, Affine, Mode, Spline, SplineOptions};

use super::file;
use crate::Error;
use crate::config::{config, ensure, is_within_limits};

/// The limits of `ndimage`.
const MOST_AXES: usize = 5;
const LONGEST_AXIS: usize = 1 << 28;

config! {
    /// The configuration of a [`FreeForm`] deformation.
    FreeFormConfig {
        /// The spatial shape of the deformed images.
        shape: Vec<usize>;
        /// The voxels between control points, at least 1.
        spacing: f64;
    }
    defaults {
        /// The number of deformations: one for each image, or one for all.
        batch, with_batch: usize = 1;
    }
}

impl FreeFormConfig {
    fn check(&self) -> Result<(), String> {
        let Self { shape, spacing, batch } = self;
        ensure(
            (1..=MOST_AXES).contains(&shape.len())
                && !shape.contains(&0)
                && *spacing >= 1.0
                && *batch > 0,
            self,
            "1 to 5 axes, none empty, a spacing of at least 1 and a batch",
        )?;
        let is_held = shape.iter().all(|&size| size <= LONGEST_AXIS)
            && is_within_limits(&[&[*batch, shape.len()], &shape[..]].concat());
        ensure(is_held, self, "displacements within the size limits")
    }

    fn check_rank(&self, rank: usize) -> Result<(), String> {
        ensure(self.shape.len() + 2 == rank, self, &format!("two axes fewer than the rank, {rank}"))
    }

    /// The identity, for images of rank `D`, which is two more than the spatial axes.
    #[track_caller]
    pub fn init<const D: usize>(&self, device: &Device) -> FreeForm<D> {
        if let Err(cause) = self.check_rank(D).and(self.check()) {
            panic!("FreeFormConfig: it {cause}");
        }
        // The first voxel lies on the second control point, and the last has two beyond it.
        let controls =
            self.shape.iter().map(|&size| ((size - 1) as f64 / self.spacing) as usize + 4);
        let dims: Vec<usize> = [self.batch, D - 2].into_iter().chain(controls).collect();
        let controls = Param::from_tensor(Tensor::zeros(dims, device));
        FreeForm { controls, config: self.clone() }
    }
}

/// A smooth deformation for image registration: a cubic B-spline of displacements on a coarse grid
/// of control points (Rueckert et al., 1999).
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage::Spline;
/// use burn_geometry_models::layers::FreeFormConfig;
///
/// # let device = Device::flex();
/// let deformation = FreeFormConfig::new(vec![40, 50], 8.0).init::<4>(&device);
/// let moving = Spline::new(Tensor::ones([1, 3, 40, 50], &device), &Default::default());
/// assert_eq!(deformation.forward(&moving).dims(), [1, 3, 40, 50]);
/// ```
#[derive(Module, Debug)]
pub struct FreeForm<const D: usize> {
    controls: Param<Tensor<D>>,
    #[module(skip)]
    config: FreeFormConfig,
}

impl<const D: usize> FreeForm<D> {
    /// The displacement of each voxel, `[B, rank, *shape]`, as [`warp`](ndimage::warp) takes it.
    pub fn displacements(&self) -> Tensor<D> {
        let controls = self.controls.val();
        let ones = Tensor::ones([1, D - 2], (&controls.device(), controls.dtype()));
        let to_controls = Affine::diagonal(ones.clone() / self.config.spacing)
            .with_offset(ones)
            .with_output_shape(self.config.shape.clone());
        let options = SplineOptions::default().with_prefilter(false).with_mode(Mode::Nearest);
        ndimage::affine_transform(controls, to_controls, &options)
    }

    /// The `moving` images, deformed: `[B, C, *shape]`. Their spline sets the order and the mode,
    /// and is prefiltered once for all steps. It is differentiable by the control points and by them.
    #[track_caller]
    pub fn forward(&self, moving: &Spline<D>) -> Tensor<D> {
        moving.warp(self.displacements())
    }

    /// The bending energy: the displacements' mean squared second derivatives, summed over all
    /// pairs of axes, by differences of the control points. It is zero for an affine map.
    pub fn smoothness_loss(&self) -> Tensor<1> {
        let difference = |tensor: Tensor<D>, axis: usize| {
            let len = tensor.dims()[axis] - 1;
            tensor.clone().narrow(axis, 1, len) - tensor.narrow(axis, 0, len)
        };
        let terms = (2..D).flat_map(|a| (a..D).map(move |b| (a, b))).map(|(a, b)| {
            difference(difference(self.controls.val(), a), b).square().mean()
                * if a == b { 1.0 } else { 2.0 }
        });
        terms.reduce(|sum, term| sum + term).expect("there is an axis")
            / self.config.spacing.powi(4)
    }

    /// Replaces the file at `path`, atomically, with this layer's config and record. This waits for
    /// the device.
    ///
    /// # Errors
    /// If the device fails or the file cannot be written.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry_models::layers::{FreeForm, FreeFormConfig};
    ///
    /// # let (device, folder) = (Device::flex(), tempfile::tempdir()?);
    /// # let path = folder.path().join("layer.bpk");
    /// FreeFormConfig::new(vec![40, 50], 8.0).init::<4>(&device).save(&path)?;
    /// assert_eq!(FreeForm::<4>::load(&path, &device)?.displacements().dims(), [1, 2, 40, 50]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        file::save(path.as_ref(), "FreeForm", &self.config, self)
    }

    /// The layer that [`save`](Self::save) wrote, in the same dtype, on `device`.
    ///
    /// # Errors
    /// If the file cannot be read, is cut or corrupt, is of another type, another rank or a later version, or
    /// has a dtype that the device lacks.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self, Error> {
        file::load(path.as_ref(), "FreeForm", device, |config: FreeFormConfig| {
            config
                .check_rank(D)
                .map(|()| config.init(device))
                .map_err(|cause| format!("its config {cause}"))
        })
    }
}

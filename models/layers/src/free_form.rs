use std::path::Path;

use burn::module::Param;
use burn::prelude::*;
use burn_geometry::FileError;
use burn_geometry::ndimage::{self, Affine, Mode, Spline, SplineOptions};

use super::__checked::{config, ensure, is_within_limits};
use super::registration::MOST_SQUARINGS;
use super::{bending_energy, file, integrate_velocity};

/// The limits of `ndimage`.
const MOST_AXES: usize = 5;
const LONGEST_AXIS: usize = 1 << 28;

config! {
    /// The configuration of a [`FreeForm`] deformation.
    FreeFormConfig {
        /// The spatial shape of the deformed images.
        shape: Vec<usize>;
        /// The distance between control points, which is at least one voxel. It is in voxels, or in the
        /// unit of `voxel_sizes` if there are any.
        spacing: f64;
    }
    defaults {
        /// The number of deformations: one for each image, or one for all.
        batch, with_batch: usize = 1;
        /// The size of a voxel in the order of `shape`, such as in millimetres. The control points, their
        /// spacing and the bending energy are then in that unit.
        voxel_sizes, with_voxel_sizes: Option<Vec<f64>> = None;
        /// Makes the spline a velocity field, which is [integrated](integrate_velocity) with so many squarings.
        squarings, with_squarings: Option<usize> = None;
    }
}

impl FreeFormConfig {
    fn sizes(&self) -> Vec<f64> {
        self.voxel_sizes.clone().unwrap_or_else(|| vec![1.0; self.shape.len()])
    }

    fn check(&self) -> Result<(), String> {
        let Self { shape, spacing, batch, squarings, .. } = self;
        let sizes = self.sizes();
        let is_sized =
            sizes.len() == shape.len() && sizes.iter().all(|size| *size > 0.0 && size.is_finite());
        ensure(is_sized, self, "a positive voxel size for each axis")?;
        ensure(
            squarings.unwrap_or(0) <= MOST_SQUARINGS,
            self,
            &format!("at most {MOST_SQUARINGS} squarings"),
        )?;
        ensure(
            (1..=MOST_AXES).contains(&shape.len())
                && !shape.contains(&0)
                && sizes.iter().all(|size| spacing >= size)
                && *batch > 0,
            self,
            "1 to 5 axes, none empty, a spacing of at least 1 voxel and a batch",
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
        let controls = self
            .shape
            .iter()
            .zip(self.sizes())
            .map(|(&len, size)| ((len - 1) as f64 * size / self.spacing) as usize + 4);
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
/// use burn_geometry_layers::FreeFormConfig;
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
    /// The displacement of each voxel, `[B, rank, *shape]`, in voxels, as [`warp`](ndimage::warp) takes it.
    pub fn displacements(&self) -> Tensor<D> {
        let (controls, sizes) = (self.controls.val(), self.voxel_sizes());
        let per_axis = sizes.clone().reshape([1, D - 2]);
        let to_controls = Affine::diagonal(per_axis.clone() / self.config.spacing)
            .with_offset(per_axis.ones_like())
            .with_output_shape(self.config.shape.clone());
        let options = SplineOptions::default().with_prefilter(false).with_mode(Mode::Nearest);
        let spline = ndimage::affine_transform(controls / sizes, to_controls, &options);
        match self.config.squarings {
            Some(squarings) => integrate_velocity(spline, squarings),
            None => spline,
        }
    }

    /// The same in the unit of the config's `voxel_sizes`, such as millimetres.
    pub fn physical_displacements(&self) -> Tensor<D> {
        self.displacements() * self.voxel_sizes()
    }

    /// `[1, rank, 1, ..]`. They are filled in on the device, since an upload cannot be captured.
    fn voxel_sizes(&self) -> Tensor<D> {
        let controls = self.controls.val();
        let full = |size| Tensor::full([1; D], size, (&controls.device(), controls.dtype()));
        Tensor::cat(self.config.sizes().into_iter().map(full).collect(), 1)
    }

    /// The `moving` images, deformed: `[B, C, *shape]`. Their spline sets the order and the mode,
    /// and is prefiltered once for all steps. It is differentiable by the control points and by them.
    #[track_caller]
    pub fn forward(&self, moving: &Spline<D>) -> Tensor<D> {
        moving.warp(self.displacements())
    }

    /// The [`bending_energy`] of the control points. It is zero for an affine map.
    pub fn smoothness_loss(&self) -> Tensor<1> {
        bending_energy(self.controls.val(), &vec![self.config.spacing; D - 2])
    }

    /// Replaces the file at `path`, atomically, with this layer's config and record. This waits for
    /// the device.
    ///
    /// # Errors
    /// If the device fails or the file cannot be written.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry_layers::{FreeForm, FreeFormConfig};
    ///
    /// # let (device, folder) = (Device::flex(), tempfile::tempdir()?);
    /// # let path = folder.path().join("layer.bpk");
    /// FreeFormConfig::new(vec![40, 50], 8.0).init::<4>(&device).save(&path)?;
    /// assert_eq!(FreeForm::<4>::load(&path, &device)?.displacements().dims(), [1, 2, 40, 50]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        file::save(path.as_ref(), "FreeForm", &self.config, self)
    }

    /// The layer that [`save`](Self::save) wrote, in the same dtype, on `device`.
    ///
    /// # Errors
    /// If the file cannot be read, is cut or corrupt, is of another type, another rank or a later version, or
    /// has a dtype that the device lacks.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self, FileError> {
        file::load(path.as_ref(), "FreeForm", device, |config: FreeFormConfig| {
            config
                .check_rank(D)
                .map(|()| config.init(device))
                .map_err(|cause| format!("its config {cause}"))
        })
    }
}

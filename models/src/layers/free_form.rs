use burn::module::Param;
use burn::prelude::*;
use burn_geometry::ndimage::{self, Affine, Mode, Spline, SplineOptions};

/// The configuration of a [`FreeForm`] deformation.
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct FreeFormConfig {
    /// The spatial shape of the deformed images.
    pub shape: Vec<usize>,
    /// The voxels between control points, at least 1.
    pub spacing: f64,
    /// The number of deformations: one for each image, or one for all.
    #[config(default = 1)]
    pub batch: usize,
}

impl FreeFormConfig {
    /// The identity, for images of rank `D`, which is two more than the spatial axes.
    #[track_caller]
    pub fn init<const D: usize>(&self, device: &Device) -> FreeForm<D> {
        assert!(
            D > 2
                && self.shape.len() == D - 2
                && !self.shape.contains(&0)
                && self.spacing >= 1.0
                && self.batch > 0,
            "FreeFormConfig: for rank {D} it must have two axes fewer, none empty, a spacing of at least 1 and a batch, got {self:?}"
        );
        // The first voxel lies on the second control point, and the last has two beyond it.
        let controls =
            self.shape.iter().map(|&size| ((size - 1) as f64 / self.spacing) as usize + 4);
        let dims: Vec<usize> = [self.batch, D - 2].into_iter().chain(controls).collect();
        let controls = Param::from_tensor(Tensor::zeros(dims, device));
        FreeForm { controls, shape: self.shape.clone(), spacing: self.spacing }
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
    shape: Vec<usize>,
    spacing: f64,
}

impl<const D: usize> FreeForm<D> {
    /// The displacement of each voxel, `[B, rank, *shape]`, as [`warp`](ndimage::warp) takes it.
    pub fn displacements(&self) -> Tensor<D> {
        let controls = self.controls.val();
        let ones = Tensor::ones([1, D - 2], (&controls.device(), controls.dtype()));
        let to_controls = Affine::diagonal(ones.clone() / self.spacing)
            .with_offset(ones)
            .with_output_shape(self.shape.clone());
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
        terms.reduce(|sum, term| sum + term).expect("there is an axis") / self.spacing.powi(4)
    }
}

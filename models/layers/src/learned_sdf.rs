use std::path::Path;

use burn::module::Param;
use burn::prelude::*;
use burn_geometry::FileError;
use burn_geometry::sdf::{self, GridSamples, Interpolation, Outside, SampleOptions, SdfGrid};

use super::__checked::{MOST_POSITIONS, config, ensure, is_within_limits};
use super::fixed::Fixed;
use super::{bending_energy, file};

config! {
    /// The configuration of a [`LearnedSdf`]. Each list runs (x, y) or (x, y, z).
    LearnedSdfConfig {
        /// The nodes along each axis, at least two.
        nodes: Vec<usize>;
        /// The lowest corner of the grid's box.
        low: Vec<f64>;
        /// Its highest corner.
        high: Vec<f64>;
    }
    defaults {
        /// Linear by default. A cubic field has continuous normals.
        interpolation, with_interpolation: Interpolation = Interpolation::Linear;
    }
}

impl LearnedSdfConfig {
    pub(super) fn spacings(&self) -> Vec<f64> {
        self.sizes()
            .iter()
            .zip(&self.nodes)
            .map(|(size, &nodes)| size / (nodes - 1) as f64)
            .collect()
    }

    fn sizes(&self) -> Vec<f64> {
        self.high.iter().zip(&self.low).map(|(high, low)| high - low).collect()
    }

    fn check(&self) -> Result<(), String> {
        let Self { nodes, low, high, .. } = self;
        ensure(
            matches!(nodes.len(), 2 | 3)
                && [low.len(), high.len()] == [nodes.len(); 2]
                && nodes.iter().all(|&nodes| nodes > 1)
                && self.sizes().iter().all(|size| *size > 0.0 && size.is_finite()),
            self,
            "2 or 3 axes, each with two nodes and `low` below `high`",
        )?;
        let is_held = nodes.iter().all(|&nodes| nodes <= MOST_POSITIONS) && is_within_limits(nodes);
        ensure(is_held, self, "a grid within the size limits")
    }

    /// Starts as the distance to a circle or sphere in the middle, half as wide as the box.
    #[track_caller]
    pub fn init(&self, device: &Device) -> LearnedSdf {
        self.init_by(device, |_| {
            let sizes = self.sizes();
            let squares = self
                .offsets(device)
                .into_iter()
                .zip(&sizes)
                .map(|(along, size)| (along - size / 2.0).square());
            let radius = sizes.iter().copied().fold(f64::INFINITY, f64::min) / 4.0;
            squares.reduce(|sum, square| sum + square).expect("there are axes").sqrt() - radius
        })
    }

    /// The nodes' offsets from `low` along each axis, which broadcast to `[nz, ny, nx]`.
    pub(super) fn offsets(&self, device: &Device) -> Vec<Tensor<3>> {
        let along = |(axis, spacing): (usize, f64)| {
            let mut shape = [1; 3];
            shape[2 - axis] = self.nodes[axis];
            (Tensor::arange(0..self.nodes[axis] as i64, device).float() * spacing).reshape(shape)
        };
        self.spacings().into_iter().enumerate().map(along).collect()
    }

    /// Starts with the `values` of the nodes, which is called with their shape, `[nz, ny, nx]`.
    #[track_caller]
    pub(super) fn init_by(
        &self,
        device: &Device,
        values: impl FnOnce([usize; 3]) -> Tensor<3>,
    ) -> LearnedSdf {
        if let Err(cause) = self.check() {
            panic!("LearnedSdfConfig: it {cause}");
        }
        let values = values([2, 1, 0].map(|axis| self.nodes.get(axis).copied().unwrap_or(1)));
        let place =
            TensorData::new([self.low.clone(), self.spacings()].concat(), [2, self.nodes.len()]);
        let place = Fixed::new(Tensor::from_data(place, (device, values.dtype())));
        LearnedSdf { values: Param::from_tensor(values.detach()), place, config: self.clone() }
    }
}

/// A signed distance field whose nodes are parameters. Train it with a loss on its values and
/// [`eikonal_loss`](super::eikonal_loss) on its gradients. Its origin and spacing are never trained.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry_layers::LearnedSdfConfig;
///
/// # let device = Device::flex();
/// let field = LearnedSdfConfig::new(vec![9, 9], vec![-2.0; 2], vec![2.0; 2]).init(&device);
/// let centre = field.forward(Tensor::zeros([1, 1, 2], &device));
/// assert_eq!(centre.values.into_scalar::<f32>(), -1.0);
/// ```
#[derive(Module, Debug)]
pub struct LearnedSdf {
    /// `[nz, ny, nx]`, with one z in the plane.
    values: Param<Tensor<3>>,
    /// The origin and the spacing, which are saved but not trained.
    place: Fixed<2>,
    #[module(skip)]
    config: LearnedSdfConfig,
}

impl LearnedSdf {
    /// The field as one grid of one channel, through which gradients reach the parameters.
    pub fn grid(&self) -> SdfGrid {
        let [origin, spacing] = [0, 1].map(|row| self.place.val().narrow(0, row, 1));
        self.grid_at(origin, spacing)
    }

    fn grid_at(&self, origin: Tensor<2>, spacing: Tensor<2>) -> SdfGrid {
        let grid = match self.config.nodes.len() {
            2 => SdfGrid::new(self.values.val().unsqueeze::<4>(), origin, spacing),
            _ => SdfGrid::new(self.values.val().unsqueeze::<5>(), origin, spacing),
        };
        grid.with_interpolation(self.config.interpolation)
    }

    /// The config that the field has.
    pub fn config(&self) -> &LearnedSdfConfig {
        &self.config
    }

    /// The same field with each cell cut in `factor` along each axis, as new parameters. A linear field keeps
    /// its values everywhere. A cubic one may change slightly within a few cells of the border. This waits
    /// for the device, and panics if the field is not finite.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry_layers::LearnedSdfConfig;
    ///
    /// let field = LearnedSdfConfig::new(vec![9, 5], vec![-2.0; 2], vec![2.0; 2]).init(&Device::flex());
    /// assert_eq!(field.refined(2).config().nodes, [17, 9]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn refined(&self, factor: usize) -> Self {
        assert!(factor > 0, "LearnedSdf::refined: `factor` must be at least 1, got 0");
        let finer = |&nodes: &usize| (nodes - 1).saturating_mul(factor).saturating_add(1);
        let config = LearnedSdfConfig {
            nodes: self.config.nodes.iter().map(finer).collect(),
            ..self.config.clone()
        };
        // Counted in new cells, every node's place is exact.
        let high = config.nodes.iter().map(|&nodes| (nodes - 1) as f64).collect();
        let counted =
            LearnedSdfConfig::new(config.nodes.clone(), vec![0.0; config.nodes.len()], high);
        let [origin, spacing] = [0, 1].map(|row| self.place.val().narrow(0, row, 1));
        let old = self.grid_at(origin.zeros_like(), spacing.full_like(factor as f64));
        let place = Fixed::new(Tensor::cat(vec![origin, spacing / factor as f64], 0));
        Self { values: counted.init_from_grid(&old).values, place, config }
    }

    /// The [`bending_energy`] of the nodes. It keeps a field that is fitted to noisy points from following the
    /// noise, and carries the surface smoothly over holes.
    pub fn smoothness_loss(&self) -> Tensor<1> {
        let mut spacings = self.config.spacings();
        spacings.resize(3, 1.0);
        spacings.reverse();
        bending_energy(self.values.val().unsqueeze::<5>(), &spacings)
    }

    /// The values, `[B, Q, 1]`, and gradients, `[B, Q, 1, D]`, at `points` of shape `[B, Q, D]`.
    /// Both are differentiable by the nodes and by the points.
    ///
    /// Beyond the box, the distance to it is added, as [`Outside::Extend`] does. That overestimates the
    /// distance to the surface, so make the box hold every point whose clearance matters.
    ///
    /// A NaN point is padding: it gives zeros and no gradient. So does that of a prediction that has
    /// diverged, which [`forward_masked`](Self::forward_masked) tells apart.
    #[track_caller]
    pub fn forward(&self, points: Tensor<3>) -> GridSamples {
        let sampled = self.sample(points.clone());
        match points.shape().num_elements() {
            0 => sampled,
            _ => zeroed(sampled, points.is_nan().any_dim(2)),
        }
    }

    /// Like [`forward`](Self::forward), but padding is where `mask`, `[B, Q]`, is clear. Whatever lies
    /// there gives zeros and no gradient. Any other NaN point gives NaN, and sends back no gradient.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry_layers::LearnedSdfConfig;
    ///
    /// # let device = Device::flex();
    /// let field = LearnedSdfConfig::new(vec![9, 9], vec![-2.0; 2], vec![2.0; 2]).init(&device);
    /// let points = Tensor::<3>::from_floats([[[0.0, 0.0], [f32::NAN, 0.0], [f32::NAN, 0.0]]], &device);
    /// let sampled = field.forward_masked(points, Tensor::from_bool([[true, false, true]], &device));
    /// let values: Vec<f32> = sampled.values.into_data().iter().collect();
    /// assert!(values[..2] == [-1.0, 0.0] && values[2].is_nan());
    /// ```
    #[track_caller]
    pub fn forward_masked(&self, points: Tensor<3>, mask: Tensor<2, Bool>) -> GridSamples {
        let (dims, got) = (points.dims(), mask.dims());
        let expected = &dims[..2];
        assert!(
            got == expected,
            "LearnedSdf::forward_masked: `mask` must have shape {expected:?}, got {got:?}"
        );
        if dims.contains(&0) {
            return self.sample(points);
        }
        let is_padding = mask.bool_not().unsqueeze_dim::<3>(2);
        zeroed(self.sample(points.mask_fill(is_padding.clone().expand(dims), f32::NAN)), is_padding)
    }

    #[track_caller]
    fn sample(&self, points: Tensor<3>) -> GridSamples {
        let options = SampleOptions::default().with_outside(Outside::Extend);
        sdf::sample_with_gradient(&self.grid(), points, &options)
    }

    /// Replaces the file at `path`, atomically, with this layer's config and record. This waits for
    /// the device.
    ///
    /// # Errors
    /// If the device fails or the file cannot be written.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry_layers::{LearnedSdf, LearnedSdfConfig};
    ///
    /// # let (device, folder) = (Device::flex(), tempfile::tempdir()?);
    /// # let path = folder.path().join("layer.bpk");
    /// LearnedSdfConfig::new(vec![9, 5], vec![-2.0; 2], vec![2.0; 2]).init(&device).save(&path)?;
    /// assert_eq!(LearnedSdf::load(&path, &device)?.grid().values::<4>().dims(), [1, 1, 5, 9]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        file::save(path.as_ref(), "LearnedSdf", &self.config, self)
    }

    /// The layer that [`save`](Self::save) wrote, in the same dtype, on `device`.
    ///
    /// # Errors
    /// If the file cannot be read, is cut or corrupt, is of another type or a later version, or
    /// has a dtype that the device lacks.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self, FileError> {
        file::load(path.as_ref(), "LearnedSdf", device, |config: LearnedSdfConfig| {
            Ok(config.init(device))
        })
    }
}

/// With zeros where `is_padding`, `[B, Q, 1]`.
fn zeroed(mut sampled: GridSamples, is_padding: Tensor<3, Bool>) -> GridSamples {
    sampled.values = sampled.values.mask_fill(is_padding.clone(), 0.0);
    let is_padding = is_padding.unsqueeze_dim::<4>(3).expand(sampled.gradients.dims());
    sampled.gradients = sampled.gradients.mask_fill(is_padding, 0.0);
    sampled
}

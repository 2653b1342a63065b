use burn::module::Param;
use burn::prelude::*;
use burn_geometry::sdf::{self, Interpolation, Outside, SampleOptions, Sampled, SdfGrid};

/// The configuration of a [`LearnedSdf`]. Each list runs (x, y) or (x, y, z).
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct LearnedSdfConfig {
    /// The nodes along each axis, at least two.
    pub nodes: Vec<usize>,
    /// The lowest corner of the grid's box.
    pub low: Vec<f64>,
    /// Its highest corner.
    pub high: Vec<f64>,
    /// Linear by default. A cubic field has continuous normals.
    #[config(default = "Interpolation::Linear")]
    pub interpolation: Interpolation,
}

impl LearnedSdfConfig {
    /// Starts as the distance to a circle or sphere in the middle, half as wide as the box.
    #[track_caller]
    pub fn init(&self, device: &Device) -> LearnedSdf {
        let dimensions = self.nodes.len();
        let sizes: Vec<f64> =
            self.high.iter().zip(&self.low).map(|(high, low)| high - low).collect();
        assert!(
            matches!(dimensions, 2 | 3)
                && [self.low.len(), self.high.len()] == [dimensions; 2]
                && self.nodes.iter().all(|&nodes| nodes > 1)
                && sizes.iter().all(|size| *size > 0.0 && size.is_finite()),
            "LearnedSdfConfig: it must have 2 or 3 axes, each with two nodes and `low` below `high`, got {self:?}"
        );
        let spacing: Vec<f64> =
            sizes.iter().zip(&self.nodes).map(|(size, &nodes)| size / (nodes - 1) as f64).collect();
        let squares = (0..dimensions).map(|axis| {
            let mut shape = [1; 3];
            shape[2 - axis] = self.nodes[axis];
            let along = Tensor::arange(0..self.nodes[axis] as i64, device).float() * spacing[axis];
            (along - sizes[axis] / 2.0).square().reshape(shape)
        });
        let radius = sizes.iter().copied().fold(f64::INFINITY, f64::min) / 4.0;
        let values =
            squares.reduce(|sum, square| sum + square).expect("there are axes").sqrt() - radius;
        let place = Tensor::from_data(
            TensorData::new([self.low.clone(), spacing].concat(), [2, dimensions]),
            device,
        );
        LearnedSdf {
            values: Param::from_tensor(values),
            place: Param::from_tensor(place).set_require_grad(false),
            interpolation: self.interpolation,
        }
    }
}

/// A signed distance field whose nodes are parameters. Train it with a loss on its values and
/// [`eikonal_loss`](super::eikonal_loss) on its gradients.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry_models::layers::LearnedSdfConfig;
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
    place: Param<Tensor<2>>,
    #[module(skip)]
    interpolation: Interpolation,
}

impl LearnedSdf {
    /// The field as one grid of one channel, through which gradients reach the parameters.
    pub fn grid(&self) -> SdfGrid {
        let [origin, spacing] = [0, 1].map(|row| self.place.val().narrow(0, row, 1));
        let grid = match self.place.dims()[1] {
            2 => SdfGrid::new(self.values.val().unsqueeze::<4>(), origin, spacing),
            _ => SdfGrid::new(self.values.val().unsqueeze::<5>(), origin, spacing),
        };
        grid.with_interpolation(self.interpolation)
    }

    /// The values, `[B, Q, 1]`, and gradients, `[B, Q, 1, D]`, at `points` of shape `[B, Q, D]`.
    /// Beyond the box, the distance to it is added. A NaN point gives zeros and no gradient.
    #[track_caller]
    pub fn forward(&self, points: Tensor<3>) -> Sampled {
        let options = SampleOptions::default().with_outside(Outside::Extend);
        let mut sampled = sdf::sample_with_gradient(&self.grid(), points.clone(), &options);
        if points.shape().num_elements() > 0 {
            let is_unreal = points.is_nan().any_dim(2);
            sampled.values = sampled.values.mask_fill(is_unreal.clone(), 0.0);
            let is_unreal = is_unreal.unsqueeze_dim::<4>(3).expand(sampled.gradients.dims());
            sampled.gradients = sampled.gradients.mask_fill(is_unreal, 0.0);
        }
        sampled
    }
}

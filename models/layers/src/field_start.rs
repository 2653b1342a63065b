//! The starts of a [`LearnedSdf`] from data. A fit seldom mends a wrong sign, so each takes care over that.

use burn::prelude::*;
use burn_geometry::cloud::{self, CloudBvh, Clouds};
use burn_geometry::mesh::{self, MeshBvh, NearestOptions};
use burn_geometry::sdf::{self, Outside, SampleOptions, SdfGrid};

use super::enclosure::enclosed;
use super::{LearnedSdf, LearnedSdfConfig};

/// The cells between some points and the box round them.
const MARGIN: usize = 3;
/// The nearest points whose normals say which side a node is on.
const VOTERS: usize = 8;

impl LearnedSdfConfig {
    /// A box of square cells round `points`, `[1, N, D]`, with `nodes` along its longest axis and three cells to
    /// spare on every side. Points that are not finite are left out. This waits for the device.
    ///
    /// # Panics
    /// If `nodes` is below 8, or the finite points are all at one place.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry_layers::{LearnedSdfConfig, shapes};
    ///
    /// # let device = Device::flex();
    /// let ball = shapes::solid(1.5, 16, |[x, y, z]| x.square() + y.square() + z.square() - 1.0, &device);
    /// let meshes = burn_geometry::mesh::Meshes::upload(&[ball], &device);
    /// let field = LearnedSdfConfig::around(meshes.vertices(), 16).init_from_mesh(&meshes);
    /// let copy = field.config().init_from_grid(&field.grid());
    /// assert!(copy.forward(Tensor::zeros([1, 1, 3], &device)).values.into_scalar::<f32>() < -0.7);
    /// ```
    #[track_caller]
    pub fn around(points: Tensor<3>, nodes: usize) -> Self {
        const OP: &str = "LearnedSdfConfig::around";
        assert!(nodes > 2 * MARGIN + 1, "{OP}: `nodes` must be at least 8, got {nodes}");
        let points = finite(OP, [points]).remove(0);
        let [low, high] = [points.clone().min_dim(1), points.max_dim(1)]
            .map(|end| end.into_data().iter().collect::<Vec<f64>>());
        let sizes: Vec<f64> = high.iter().zip(&low).map(|(high, low)| high - low).collect();
        let spacing = sizes.iter().copied().fold(0.0, f64::max) / (nodes - 2 * MARGIN - 1) as f64;
        assert!(spacing > 0.0, "{OP}: `points` must lie at several places, got only {low:?}");
        let counts: Vec<usize> = sizes
            .iter()
            .map(|size| ((size / spacing).ceil() as usize + 2 * MARGIN + 1).min(nodes))
            .collect();
        let [low, high] = [-0.5, 0.5].map(|side| {
            let end = |axis: usize| {
                (low[axis] + high[axis]) / 2.0 + side * spacing * (counts[axis] - 1) as f64
            };
            (0..counts.len()).map(end).collect()
        });
        Self::new(counts, low, high)
    }

    /// Starts as a `grid` of one channel is at the nodes, on its device. Beyond its box, the distance to that is added.
    /// This waits for the device.
    ///
    /// # Panics
    /// If a node would not be finite.
    #[track_caller]
    pub fn init_from_grid(&self, grid: &SdfGrid) -> LearnedSdf {
        let shape = grid.shape();
        assert!(
            shape[0] * shape[1] == 1,
            "LearnedSdfConfig::init_from_grid: `grid` must be one grid of one channel, got {shape:?}"
        );
        let options = SampleOptions::default().with_outside(Outside::Extend);
        self.init_at(&grid.origin(), |nodes, _| sdf::sample(grid, nodes, &options))
    }

    /// Starts as the signed distance to one mesh, on its device. This waits for the device.
    ///
    /// # Panics
    /// If the mesh has no face, or a vertex that is not finite.
    #[track_caller]
    pub fn init_from_mesh(&self, meshes: &mesh::Meshes) -> LearnedSdf {
        let count = meshes.len();
        assert!(
            count == 1,
            "LearnedSdfConfig::init_from_mesh: `meshes` must be one mesh, got {count}"
        );
        let options =
            NearestOptions::default().with_signed(true).with_points(false).with_barycentrics(false);
        self.init_at(&meshes.vertices(), |nodes, _| {
            mesh::nearest(&MeshBvh::new(meshes), nodes, &options).distances.unsqueeze_dim(2)
        })
    }

    /// Starts as the signed distance to `points` on a surface, `[1, N, D]`, on their device. Points and
    /// normals that are not finite are left out. This waits for the device.
    ///
    /// With `normals`, of the same shape and pointing outwards, a node's side is that of its nearest points.
    /// Without them, the inside is all that the points enclose, apart from gaps that are narrow beside the room
    /// behind them. The box must then reach beyond the points, as that of [`around`](Self::around) does.
    ///
    /// # Panics
    /// If there is no finite point, or there are no normals and the points enclose no room about four cells thick.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry_layers::{LearnedSdfConfig, shapes};
    ///
    /// # let device = Device::flex();
    /// let circle = shapes::directions(shapes::angles(200, &device));
    /// let field = LearnedSdfConfig::around(circle.clone(), 33).init_from_points(circle, None);
    /// let centre = field.forward(Tensor::zeros([1, 1, 2], &device)).values;
    /// assert!((centre.into_scalar::<f32>() + 1.0).abs() < 0.01);
    /// ```
    #[track_caller]
    pub fn init_from_points(&self, points: Tensor<3>, normals: Option<Tensor<3>>) -> LearnedSdf {
        const OP: &str = "LearnedSdfConfig::init_from_points";
        let kept = finite(OP, [points].into_iter().chain(normals));
        let (points, normals) = (&kept[0], kept.get(1));
        self.init_at(points, |nodes, shape| {
            let k = if normals.is_some() { VOTERS.min(points.dims()[1]) } else { 1 };
            let found = cloud::knn(
                &CloudBvh::new(&Clouds::new(points.clone())),
                nodes.clone(),
                k,
                &Default::default(),
            );
            let distances = found.distances.clone().narrow(2, 0, 1);
            let is_inside = match normals {
                Some(normals) => {
                    let [places, outward] = [points, normals].map(|values| {
                        cloud::gather(values.clone(), found.indices.clone(), &Default::default())
                    });
                    let heights = ((nodes.unsqueeze_dim(2) - places) * outward).sum_dim(3).squeeze_dim::<3>(3);
                    // The nearest count most, since the others may lie on the far side of a thin part.
                    let weights = (found.distances.clone().narrow(2, k - 1, 1) * 1.0001 - found.distances).square();
                    (heights * weights).sum_dim(2).lower_elem(0.0)
                }
                None => {
                    let cell = self.spacings().into_iter().fold(0.0, f64::max);
                    let clearances: Vec<f64> = distances.to_data().iter().collect();
                    let flags = enclosed(&clearances, shape, cell);
                    assert!(flags.contains(&true), "{OP}: `points` must enclose a room about four cells thick, got none; use more nodes, remove outliers or give normals");
                    Tensor::from_data(TensorData::new(flags, distances.dims()), &distances.device())
                }
            };
            distances.clone().mask_where(is_inside, -distances)
        })
    }

    /// Starts with the `values` at the nodes' places, which are `[1, nodes, D]` with the device and dtype of `like`.
    #[track_caller]
    fn init_at<const D: usize>(
        &self,
        like: &Tensor<D>,
        values: impl FnOnce(Tensor<3>, [usize; 3]) -> Tensor<3>,
    ) -> LearnedSdf {
        let (device, expected, got) = (like.device(), self.nodes.len(), like.dims()[D - 1]);
        assert!(
            got == expected,
            "LearnedSdfConfig: its start must have {expected} dimensions, got {got}"
        );
        self.init_by(&device, |shape| {
            let axes = self.offsets(&device).into_iter().zip(&self.low);
            let places = axes.map(|(along, &low)| {
                (along.cast(like.dtype()) + low).expand(shape).reshape([1, -1, 1])
            });
            let values = values(Tensor::cat(places.collect(), 2), shape).cast(like.dtype());
            let is_finite: bool = values.clone().is_finite().all().into_scalar();
            assert!(is_finite, "LearnedSdfConfig: its start must be finite at every node, got one that is empty or has a NaN");
            values.reshape(shape)
        })
    }
}

/// Some tensors of one shape, `[1, N, D]`, at the points where all are finite.
#[track_caller]
fn finite(op: &str, tensors: impl IntoIterator<Item = Tensor<3>>) -> Vec<Tensor<3>> {
    let tensors: Vec<_> = tensors.into_iter().map(Tensor::detach).collect();
    let tensors: Vec<_> =
        tensors.iter().map(|tensor| tensor.clone().cast(tensors[0].dtype())).collect();
    let shapes: Vec<_> = tensors.iter().map(Tensor::dims).collect();
    let is_alike =
        shapes.iter().all(|shape| *shape == shapes[0] && shape[0] == 1 && !shape.contains(&0));
    assert!(
        is_alike,
        "{op}: `points` must have shape [1, N, D], as must any normals, got {shapes:?}"
    );
    let is_finite = Tensor::cat(tensors.clone(), 2).is_finite().all_dim(2).into_data();
    let kept: Vec<i32> = (0..)
        .zip(is_finite.iter::<bool>())
        .filter_map(|(number, is)| is.then_some(number))
        .collect();
    assert!(!kept.is_empty(), "{op}: `points` must include a finite one, got none");
    let kept = Tensor::<1, Int>::from_ints(&kept[..], &tensors[0].device());
    tensors.into_iter().map(|tensor| tensor.select(1, kept.clone())).collect()
}

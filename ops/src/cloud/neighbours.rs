use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::cloud::{
    self as kernel, MOST_NEIGHBOURS, NeighboursInputs, NeighboursOutputs,
};

use super::CloudBvh;
use crate::Queries;
use crate::backend::{Launch, Want};
use crate::check::require;
use crate::options::{max_distance, options};

options! {
    /// The options of [`knn`].
    KnnOptions in cloud {
        /// The farthest that a neighbour may be, or `None` for no limit.
        #[serde(with = "max_distance")]
        max_distance, with_max_distance: Option<f64> = None;
    }
}

/// The result of [`knn`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Neighbours {
    /// `[B, Q, k]`: the distances, rising and not squared. They are +inf where neighbours run out.
    pub distances: Tensor<3>,
    /// `[B, Q, k]`: each neighbour's number in its cloud, or -1. Among equally near ones, the lower comes first.
    pub indices: Tensor<3, Int>,
}

impl Neighbours {
    /// Which neighbours exist, `[B, Q, k]`.
    pub fn mask(&self) -> Tensor<3, Bool> {
        self.indices.clone().greater_equal_elem(0)
    }
}

/// Finds the `k` nearest points to each of `queries`, `[B, Q, D]`. `k` is at most 128, and a GPU compiles a
/// kernel for each value. A query that is a point of the cloud finds itself.
///
/// The distances are differentiable by the queries and the points, and one of 0 has gradient zero. A
/// non-finite query, or an [improper](super) cloud, gives NaN and -1.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::cloud::{self, CloudBvh, Clouds, KnnOptions};
///
/// # let device = Device::flex();
/// let points = Tensor::from_floats([[[3.0, 4.0], [0.0, 1.0], [9.0, 9.0]]], &device);
/// let (bvh, origin) = (CloudBvh::new(&Clouds::new(points)), Tensor::<3>::zeros([1, 1, 2], &device));
/// let found = cloud::knn(&bvh, origin, 3, &KnnOptions::default().with_max_distance(6.0));
/// assert_eq!(found.distances.into_data(), TensorData::from([[[1.0, 5.0, f32::INFINITY]]]));
/// ```
#[track_caller]
pub fn knn(
    bvh: &CloudBvh,
    queries: impl Into<Queries<3>>,
    k: usize,
    options: &KnnOptions,
) -> Neighbours {
    const OP: &str = "cloud::knn";
    require!(OP, "k", k <= MOST_NEIGHBOURS, "not exceed {MOST_NEIGHBOURS}", k);
    let (launch, forest) = (Launch::like(OP, &bvh.clouds.points), bvh.shape);
    let Queries { values, index, .. } =
        queries.into().checked(OP, "queries", forest.layout.axes, launch.float, forest.geometries);
    let shape = [values.dims()[0], values.dims()[1], k];
    let results = launch.run(
        kernel::Neighbours {
            forest,
            max_distance: max_distance::checked(OP, options.max_distance),
        },
        NeighboursInputs {
            labels: bvh.forest.labels.clone(),
            reals: bvh.forest.reals.clone(),
            points: bvh.clouds.points().into(),
            queries: values.into(),
            index: index.into(),
        },
        NeighboursOutputs {
            distance: launch.floats(shape),
            number: launch.ints(shape),
            hits: Want::new(shape, DType::I32).saved(),
        },
    );
    Neighbours { distances: results.distance.tensor(), indices: results.number.tensor() }
}

use burn::tensor::{Bool, Int, Tensor};
use burn_geometry_kernels::ForestShape;
use burn_geometry_kernels::cloud::{Build, BuildInputs, BuildOutputs, point_layout};

use crate::backend::{Arg, Launch};
use crate::check::{self, require};
use crate::flag::count_mask;
use crate::forest::{BRUTE_FORCE, Forest};
use crate::mesh::MOST_ITEMS;

/// A batch of `B` clouds with room for `N` points each, in `D` = 2 or 3 dimensions.
#[derive(Clone, Debug)]
pub struct Clouds {
    pub(super) points: Tensor<3>,
    counts: Option<Tensor<1, Int>>,
}

impl Clouds {
    /// Clouds from f32 or f64 `points` of shape `[B, N, D]`.
    #[track_caller]
    pub fn new(points: Tensor<3>) -> Self {
        const OP: &str = "Clouds::new";
        check::coordinates(OP, "points", &points, &[2, 3]);
        let dims @ [rows, room, _] = points.dims();
        require!(
            OP,
            "points",
            rows.saturating_mul(room) <= MOST_ITEMS,
            "number at most {MOST_ITEMS}",
            dims
        );
        Self { points, counts: None }
    }

    /// Makes the batch ragged: only the first `counts[b]` points of row `b` are real. `counts` has
    /// shape `[B]` and is clamped to `0..=N`.
    #[must_use]
    #[track_caller]
    pub fn with_counts(self, counts: Tensor<1, Int>) -> Self {
        check::shape("Clouds::with_counts", "counts", &counts.dims(), &[self.len()]);
        Self { counts: Some(counts), ..self }
    }

    /// The points, `[B, N, D]`.
    pub fn points(&self) -> Tensor<3> {
        self.points.clone()
    }

    /// The counts as they were given, `[B]`, or `None` if every row is full.
    pub fn counts(&self) -> Option<Tensor<1, Int>> {
        self.counts.clone()
    }

    /// Which points are real, `[B, N]`.
    pub fn mask(&self) -> Tensor<2, Bool> {
        count_mask(&self.points, self.counts())
    }

    /// `B`, the number of clouds.
    pub fn len(&self) -> usize {
        self.points.dims()[0]
    }

    /// Whether there are no clouds.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn inputs(&self) -> BuildInputs<Arg> {
        BuildInputs { points: self.points().into(), counts: self.counts().into() }
    }
}

/// A hierarchy of boxes over the points of each cloud, built on the device, for any number of calls of
/// [`knn`](super::knn). Cloning shares the memory. The [module](super) has an example.
#[derive(Clone, Debug)]
pub struct CloudBvh {
    pub(super) clouds: Clouds,
    pub(super) shape: ForestShape,
    pub(super) forest: Forest,
}

impl CloudBvh {
    /// Builds a hierarchy for each cloud.
    #[track_caller]
    pub fn new(clouds: &Clouds) -> Self {
        Self::built("CloudBvh::new", clouds)
    }

    /// The clouds that it was built from.
    pub fn clouds(&self) -> &Clouds {
        &self.clouds
    }

    #[track_caller]
    pub(super) fn built(op: &'static str, clouds: &Clouds) -> Self {
        let (launch, [geometries, longest, dimensions]) =
            (Launch::like(op, &clouds.points), clouds.points.dims());
        let (layout, slots) = (point_layout(dimensions), geometries * longest);
        let shape = ForestShape { layout, geometries, slots, longest, brute_force: BRUTE_FORCE };
        let (labels, reals) = Forest::default().rewritten(&launch, shape);
        let BuildOutputs { labels, reals } =
            launch.run(Build { forest: shape }, clouds.inputs(), BuildOutputs { labels, reals });
        Self { clouds: clouds.clone(), shape, forest: Forest { labels, reals } }
    }
}

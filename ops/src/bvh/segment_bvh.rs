use burn::tensor::{DType, Int, Tensor};
use burn_geometry_kernels::bvh::{
    Build, BuildInputs, BuildOutputs, ForestShape, NearestInputs, node_records,
};

use super::{FillRule, Geometries};
use crate::backend::{Arg, Launch, Want};
use crate::check::{self, require};
use crate::flag::{active_rows, replace_rows};
use crate::{Mask, Queries};

/// Where brute force stops being faster; see `docs/performance.md`.
const BRUTE_FORCE: usize = 16;

/// A hierarchy of boxes over the segments of each geometry in a set, built on the device.
///
/// Queries give what trying every segment would, and are differentiable by the vertices it was
/// built from. Segments need be in no spatial order. A geometry with a non-finite vertex answers
/// every query with NaN. Cloning shares the memory.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::bvh::{Geometries, Kind, SegmentBvh};
///
/// # let device = Device::flex();
/// let triangle = Tensor::<3>::from_floats([[[0.0, 0.0], [4.0, 0.0], [0.0, 3.0]]], &device);
/// let bvh = SegmentBvh::new(&Geometries::new(triangle, Kind::Ring));
/// assert_eq!(bvh.len(), 1);
/// ```
#[derive(Clone, Debug)]
pub struct SegmentBvh {
    /// After an update, only its vertices and sizes describe every row.
    pub(super) geometries: Geometries,
    nodes: Arg,
    ends: Arg,
    widths: Arg,
    brute_force: usize,
}

impl SegmentBvh {
    /// Builds a hierarchy for each geometry.
    #[track_caller]
    pub fn new(geometries: &Geometries) -> Self {
        Self::build("SegmentBvh::new", geometries, None, Arg::default(), Default::default())
    }

    /// Rebuilds the `active` geometries from those of `geometries`, and keeps the others. `active`
    /// has shape `[G]`, or `[1]` for all. Each geometry must have the same room as before; its
    /// counts, kinds and fill rule may differ.
    ///
    /// Memory that nothing else holds is written in place. Gradients go to the new vertices in the
    /// active geometries and to the old ones in the others.
    ///
    /// The result's graph holds that of `self`, so it grows with every update. In a training loop,
    /// [detach](Tensor::detach) the vertices, or build anew at each step.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};
    ///
    /// # let device = Device::flex();
    /// let posts = Tensor::<3>::from_floats([[[1.0, 0.0]]; 2], &device);
    /// let bvh = SegmentBvh::new(&Geometries::new(posts.clone(), Kind::Points));
    /// let active = Tensor::<1, Bool>::from_bool([false, true], &device);
    /// let bvh = bvh.update(&Geometries::new(posts * 4.0, Kind::Points), active);
    /// let found = bvh::nearest(&bvh, Tensor::zeros([2, 1, 2], &device), &Default::default());
    /// assert_eq!(found.distances.into_data(), TensorData::from([[1.0f32], [4.0]]));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn update<K: Mask>(self, geometries: &Geometries, active: Tensor<1, K>) -> Self {
        const OP: &str = "SegmentBvh::update";
        let Self { geometries: old, nodes, ends, brute_force, .. } = self;
        check::shape(OP, "geometries", &geometries.vertices.shape(), &old.vertices.shape());
        check::same_dtype(OP, "geometries", geometries.dtype, old.dtype);
        let [expected, sizes] =
            [&old, geometries].map(|set| set.ragged_layout().map(|ragged| &ragged.sizes));
        require!(OP, "geometries", sizes == expected, "have the sizes {expected:?}", sizes);

        check::same_device(OP, "active", &active.device(), &geometries.device);
        let by_geometry = active_rows(OP, active.clone(), geometries.len());
        let by_row = match geometries.ragged_layout() {
            Some(ragged) if active.dims()[0] > 1 && geometries.vertex_count() > 0 => {
                let active: Tensor<1, Int> = K::to_bool(active).int();
                active.select(0, ragged.owners.clone()).into()
            }
            _ => by_geometry.clone(),
        };
        let mut bvh = Self::build(OP, geometries, None, by_geometry, BuildOutputs { nodes, ends });
        bvh.geometries.vertices =
            replace_rows(&bvh.launch(OP), old.vertices, geometries.vertices.clone(), by_row);
        bvh.with_brute_force_up_to(brute_force)
    }

    /// Makes queries try every segment of a geometry with room for at most `vertices` vertices, and
    /// skip its boxes. This changes their speed and never their results. The default is 16.
    #[must_use]
    pub fn with_brute_force_up_to(mut self, vertices: usize) -> Self {
        self.brute_force = vertices;
        self
    }

    /// `G`, the number of geometries.
    pub fn len(&self) -> usize {
        self.geometries.len()
    }

    /// Whether there are no geometries.
    pub fn is_empty(&self) -> bool {
        self.geometries.is_empty()
    }

    /// Builds the active rows. With `widths`, each segment is swept into a stretch of road.
    #[track_caller]
    pub(crate) fn build(
        op: &'static str,
        geometries: &Geometries,
        widths: Option<Tensor<2>>,
        active: Arg,
        previous: BuildOutputs<Arg>,
    ) -> Self {
        let launch = geometries.launch(op);
        let (count, vertices) = (geometries.len(), geometries.vertex_count());
        let planes = 1 + usize::from(widths.is_some());
        let widths = Arg::from(widths);
        let built = launch.run(
            Build {
                geometries: count,
                longest: geometries.longest(),
                non_zero: geometries.fill_rule() == FillRule::NonZero,
            },
            BuildInputs {
                vertices: geometries.vertices.clone(),
                widths: widths.clone(),
                links: geometries.links(&launch),
                offsets: geometries.ragged_layout().map(|ragged| &ragged.offsets).into(),
                active,
            },
            BuildOutputs {
                nodes: Want::new([node_records(count, vertices), 4], DType::I32)
                    .over(previous.nodes),
                ends: launch.floats([planes, vertices, 4]).constant().over(previous.ends),
            },
        );
        Self {
            geometries: geometries.clone(),
            nodes: built.nodes,
            ends: built.ends,
            widths,
            brute_force: BRUTE_FORCE,
        }
    }

    pub(crate) fn launch(&self, op: &'static str) -> Launch {
        self.geometries.launch(op)
    }

    pub(crate) fn forest(&self) -> ForestShape {
        ForestShape { geometries: self.len(), brute_force: self.brute_force }
    }

    /// The nodes, the segments' ends and the vertices.
    pub(super) fn buffers(&self) -> [Arg; 3] {
        [self.nodes.clone(), self.ends.clone(), self.geometries.vertices.clone()]
    }

    /// Checks queries whose last axis has `lanes` coordinates.
    #[track_caller]
    pub(crate) fn checked(
        &self,
        op: &str,
        argument: &str,
        queries: Queries<3>,
        lanes: usize,
    ) -> Queries<3> {
        queries.checked(op, argument, lanes, self.geometries.dtype, self.len())
    }

    /// The hierarchy's share of a nearest-segment call.
    pub(crate) fn nearest_inputs(&self) -> NearestInputs<Arg> {
        NearestInputs {
            nodes: self.nodes.clone(),
            ends: self.ends.clone(),
            vertices: self.geometries.vertices.clone(),
            widths: self.widths.clone(),
            ..Default::default()
        }
    }
}

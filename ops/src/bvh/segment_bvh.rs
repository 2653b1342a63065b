use burn::tensor::{Int, Tensor};
use burn_geometry_kernels::ForestShape;
use burn_geometry_kernels::bvh::{
    Build, BuildInputs, BuildOutputs, NearestInputs, SEGMENTS, SWEPT_SEGMENTS,
};

use super::{FillRule, Geometries};
use crate::backend::{Arg, Launch};
use crate::check::{self, require};
use crate::flag::{active_rows, replace_rows};
use crate::forest::{BRUTE_FORCE, Forest};
use crate::{Mask, Queries};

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
    forest: Forest,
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
        let Self { geometries: old, forest, brute_force, .. } = self;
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
        let mut bvh = Self::build(OP, geometries, None, by_geometry, forest);
        bvh.geometries.vertices =
            replace_rows(&bvh.launch(OP), old.vertices, geometries.vertices.clone(), by_row);
        bvh.with_brute_force_up_to(brute_force)
    }

    /// Follows `vertices` that have moved, of the same shape and dtype as before. This is several
    /// times faster than building anew, and gives the same results. Queries get slower as segments
    /// that were neighbours move apart.
    ///
    /// Memory that nothing else holds is written in place. Gradients go to the new vertices alone.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};
    ///
    /// # let device = Device::flex();
    /// let wall = Tensor::<3>::from_floats([[[1.0, -1.0], [1.0, 1.0]]], &device);
    /// let bvh = SegmentBvh::new(&Geometries::new(wall.clone(), Kind::Line)).refit(wall * 3.0);
    /// let found = bvh::nearest(&bvh, Tensor::zeros([1, 1, 2], &device), &Default::default());
    /// assert_eq!(found.distances.into_scalar::<f32>(), 3.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn refit<const D: usize>(mut self, vertices: Tensor<D>) -> Self {
        const OP: &str = "SegmentBvh::refit";
        check::shape(OP, "vertices", &vertices.dims(), &self.geometries.vertices.shape());
        check::same_dtype(OP, "vertices", vertices.dtype(), self.geometries.dtype);
        self.geometries.vertices = vertices.into();
        self.fit(OP, Arg::default(), Arg::default())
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
        previous: Forest,
    ) -> Self {
        let (links, geometries) = (geometries.links(&geometries.launch(op)), geometries.clone());
        Self { geometries, forest: previous, widths: widths.into(), brute_force: BRUTE_FORCE }
            .fit(op, links, active)
    }

    /// Fits the active rows to the vertices. With `links`, it first orders their segments anew.
    #[track_caller]
    fn fit(self, op: &'static str, links: Arg, active: Arg) -> Self {
        let (launch, shape, geometries) = (self.launch(op), self.forest(), &self.geometries);
        let (labels, reals) = self.forest.rewritten(&launch, shape);
        let BuildOutputs { labels, reals } = launch.run(
            Build { forest: shape, non_zero: geometries.fill_rule() == FillRule::NonZero },
            BuildInputs {
                vertices: geometries.vertices.clone(),
                widths: self.widths.clone(),
                links,
                offsets: geometries.ragged_layout().map(|ragged| &ragged.offsets).into(),
                active,
            },
            BuildOutputs { labels, reals },
        );
        Self { forest: Forest { labels, reals }, ..self }
    }

    pub(crate) fn launch(&self, op: &'static str) -> Launch {
        self.geometries.launch(op)
    }

    pub(crate) fn forest(&self) -> ForestShape {
        ForestShape {
            layout: if self.widths.is_present() { SWEPT_SEGMENTS } else { SEGMENTS },
            geometries: self.len(),
            slots: self.geometries.vertex_count(),
            longest: self.geometries.longest(),
            brute_force: self.brute_force,
        }
    }

    /// The labels, the reals and the vertices.
    pub(crate) fn buffers(&self) -> [Arg; 3] {
        [self.forest.labels.clone(), self.forest.reals.clone(), self.geometries.vertices.clone()]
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
        let [labels, reals, vertices] = self.buffers();
        NearestInputs { labels, reals, vertices, widths: self.widths.clone(), ..Default::default() }
    }
}

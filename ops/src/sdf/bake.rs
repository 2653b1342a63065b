use burn::tensor::{DType, Tensor};
use burn_geometry_kernels::bvh::{Nearest, NearestInputs, NearestOutputs};

use super::SdfGrid;
use super::grid::check_placement;
use crate::backend::{Arg, Launch, Want};
use crate::bvh::SegmentBvh;
use crate::curve::Curves;
use crate::flag::{active_rows, replace_rows};
use crate::{Mask, check};

/// `G` planar regions to [`bake`].
#[derive(Clone, Debug)]
pub struct Region(Source);

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a region is made once for each bake")]
enum Source {
    Polygons(SegmentBvh),
    Roads(Curves, Tensor<2>),
}

impl Region {
    /// The interiors of the geometries' [rings](crate::bvh::Kind::Ring). Their other parts count
    /// as boundary.
    pub fn polygons(bvh: &SegmentBvh) -> Self {
        Self(Source::Polygons(bvh.clone()))
    }

    /// The roads along 2-D `centrelines` with full `widths` of shape `[G, N]`: all that a disc
    /// covers as it moves along each segment, its diameter changing linearly.
    ///
    /// A road may cross itself. Distances outside it are exact. Inside they are the depth in the
    /// deepest stretch, which is less than the distance to the edge where stretches overlap.
    #[track_caller]
    pub fn roads(centrelines: &Curves, widths: Tensor<2>) -> Self {
        const OP: &str = "Region::roads";
        check::coordinates(OP, "centrelines", &centrelines.points, &[2]);
        check::shape(OP, "widths", &widths.dims(), &centrelines.points.dims()[..2]);
        Self(Source::Roads(centrelines.clone(), widths))
    }

    fn len(&self) -> usize {
        match &self.0 {
            Source::Polygons(bvh) => bvh.len(),
            Source::Roads(centrelines, _) => centrelines.points.dims()[0],
        }
    }

    /// `[G, 1, ny, nx]`, of which the active rows are baked over `previous`.
    #[track_caller]
    fn distances(&self, op: &'static str, layout: &GridLayout, active: Arg, previous: Arg) -> Arg {
        check_placement(op, "layout", &layout.shape, self.len(), &layout.origin, &layout.spacing);
        let bvh = match &self.0 {
            Source::Polygons(bvh) => bvh.clone(),
            Source::Roads(centrelines, widths) => SegmentBvh::build(
                op,
                &centrelines.into(),
                Some(widths.clone()),
                active.clone(),
                Default::default(),
            ),
        };
        let launch = bvh.launch(op);
        let (grids, [ny, nx]) = (self.len(), layout.shape);
        let signed = matches!(self.0, Source::Polygons(_));
        let results = launch.run(
            Nearest { forest: bvh.forest(), signed, zero_padding: false, grid: Some(layout.shape) },
            NearestInputs {
                origin: (&layout.origin).into(),
                spacing: (&layout.spacing).into(),
                active,
                ..bvh.nearest_inputs()
            },
            NearestOutputs {
                distance: launch.floats([grids, 1, ny, nx]).over(previous),
                hits: Want::new([grids, ny * nx, 2], DType::I32).saved(),
                ..Default::default()
            },
        );
        results.distance
    }
}

/// Where the nodes of planar grids lie.
#[derive(Clone, Debug)]
pub struct GridLayout {
    shape: [usize; 2],
    origin: Tensor<2>,
    spacing: Tensor<2>,
}

impl GridLayout {
    /// Grids whose values have the `shape` `[ny, nx]`. `origin` and `spacing` are (x, y), of shape
    /// `[G, 2]`, or `[1, 2]` for all.
    pub fn new(shape: [usize; 2], origin: Tensor<2>, spacing: Tensor<2>) -> Self {
        Self { shape, origin, spacing }
    }
}

/// Computes each region's signed distance, negative inside, at the nodes of its grid. The values
/// have shape `[G, 1, ny, nx]` and the vertices' dtype.
///
/// They are differentiable by the vertices, widths, origin and spacing. An empty region gives
/// +inf, and one with a non-finite vertex or width NaN. To bake only the grids of an `active` mask,
/// use [`SdfGrid::update`].
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::Curves;
/// use burn_geometry::sdf::{self, GridLayout, Region};
///
/// # let device = Device::flex();
/// let centreline = Curves::open(Tensor::from_floats([[[-4.0, 0.0], [4.0, 0.0]]], &device));
/// let road = Region::roads(&centreline, Tensor::full([1, 2], 2.0, &device));
/// let layout = GridLayout::new([3, 1], Tensor::zeros([1, 2], &device), Tensor::ones([1, 2], &device));
/// let across = sdf::bake(&road, &layout).values::<4>();
/// assert_eq!(across.into_data(), TensorData::from([[[[-1.0f32], [0.0], [1.0]]]]));
/// ```
#[track_caller]
pub fn bake(region: &Region, layout: &GridLayout) -> SdfGrid {
    let values = region.distances("sdf::bake", layout, Arg::default(), Arg::default());
    SdfGrid::linear(values, layout.origin.clone(), layout.spacing.clone())
}

impl SdfGrid {
    /// [Bakes](bake) the `active` grids anew, origin and spacing included, and keeps the others bit
    /// for bit. `active` has shape `[G]`, or `[1]` for all.
    ///
    /// Tensors that nothing else holds are written in place. Gradients go to the region and layout
    /// in the active grids and to this grid in the others. The interpolation stays as it is.
    ///
    /// The result's graph holds that of `self`, so it grows with every update. In a training loop,
    /// [detach](Tensor::detach) the region's and layout's tensors, or bake anew at each step.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::curve::Curves;
    /// use burn_geometry::sdf::{self, GridLayout, Region};
    ///
    /// # let device = Device::flex();
    /// let posts = Curves::open(Tensor::zeros([2, 1, 2], &device));
    /// let discs = |width| Region::roads(&posts, Tensor::full([2, 1], width, &device));
    /// let layout = GridLayout::new([1, 1], Tensor::zeros([1, 2], &device), Tensor::ones([1, 2], &device));
    /// let active = Tensor::<1, Bool>::from_bool([false, true], &device);
    /// let grid = sdf::bake(&discs(2.0), &layout).update(&discs(6.0), &layout, active);
    /// assert_eq!(grid.values::<4>().into_data(), TensorData::from([[[[-1.0f32]]], [[[-3.0]]]]));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn update<K: Mask>(
        self,
        region: &Region,
        layout: &GridLayout,
        active: Tensor<1, K>,
    ) -> Self {
        const OP: &str = "SdfGrid::update";
        let grids = region.len();
        check::shape(OP, "self", &self.shape(), &[grids, 1, layout.shape[0], layout.shape[1]]);
        let active = active_rows(OP, active, grids);
        let values = region.distances(OP, layout, active.clone(), self.values);
        let place = |old: Tensor<2>, new: &Tensor<2>| {
            if grids == 0 {
                return old;
            }
            let launch = Launch::like(OP, &old);
            let for_each = |rows: Tensor<2>| {
                if rows.dims()[0] == grids { rows } else { rows.expand([grids, 2]) }
            };
            replace_rows(
                &launch,
                for_each(old).into(),
                for_each(new.clone()).into(),
                active.clone(),
            )
            .tensor()
        };
        let origin = place(self.origin, &layout.origin);
        let mut grid = Self::linear(values, origin, place(self.spacing, &layout.spacing));
        grid.coefficients = self.coefficients.map(|old| grid.filtered(OP, active, old));
        grid
    }
}

use burn::tensor::{DType, Tensor};
use burn_geometry_kernels::{bvh, mesh};

use super::SdfGrid;
use super::grid::check_placement;
use crate::Mask;
use crate::backend::{Arg, Launch, Want};
use crate::bvh::SegmentBvh;
use crate::check::{self, require};
use crate::curve::Curves;
use crate::flag::{active_rows, replace_rows};
use crate::mesh::MeshBvh;

/// `G` regions to [`bake`].
#[derive(Clone, Debug)]
pub struct Region(Source);

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a region is made once for each bake")]
enum Source {
    Polygons(SegmentBvh),
    Roads(Curves, Tensor<2>),
    Meshes(MeshBvh),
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

    /// The insides of meshes, by their [winding number](crate::mesh::winding_number), for a
    /// [3-D layout](GridLayout::new_3d). Each node gets the value of [`nearest`](crate::mesh::nearest).
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::mesh::{MeshBvh, Meshes};
    /// use burn_geometry::sdf::{self, GridLayout, Region};
    ///
    /// # let device = Device::flex();
    /// let corners = [[[0.0, 0.0, 0.0], [3.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 4.0]]];
    /// let faces = Tensor::from_ints([[[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]], &device);
    /// let tetrahedron = Meshes::new(Tensor::from_floats(corners, &device), faces);
    /// let origin = Tensor::from_floats([[0.5, 0.5, -0.75]], &device);
    /// let column = GridLayout::new_3d([2, 1, 1], origin, Tensor::ones([1, 3], &device));
    /// let grid = sdf::bake(&Region::meshes(&MeshBvh::new(&tetrahedron)), &column);
    /// assert_eq!(grid.values::<5>().reshape([2]).into_data(), TensorData::from([0.75f32, -0.25]));
    /// ```
    pub fn meshes(bvh: &MeshBvh) -> Self {
        Self(Source::Meshes(bvh.clone()))
    }

    fn len(&self) -> usize {
        match &self.0 {
            Source::Polygons(bvh) => bvh.len(),
            Source::Roads(centrelines, _) => centrelines.points.dims()[0],
            Source::Meshes(bvh) => bvh.len(),
        }
    }

    /// The values of grids, of which the active rows are baked over `previous`.
    #[track_caller]
    fn distances(&self, op: &'static str, layout: &GridLayout, active: Arg, previous: Arg) -> Arg {
        let (grids, nodes) = (self.len(), &layout.shape);
        let axes = if matches!(self.0, Source::Meshes(_)) { 3 } else { 2 };
        require!(op, "layout", nodes.len() == axes, "have {axes} axes", nodes);
        check_placement(op, "layout", nodes, grids, &layout.origin, &layout.spacing);
        let (origin, spacing) = ((&layout.origin).into(), (&layout.spacing).into());
        let count = nodes.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
        let values = |launch: &Launch| launch.floats(layout.values_shape(grids)).over(previous);
        let bvh = match &self.0 {
            Source::Polygons(bvh) => bvh.clone(),
            Source::Roads(centrelines, widths) => SegmentBvh::build(
                op,
                &centrelines.into(),
                Some(widths.clone()),
                active.clone(),
                Default::default(),
            ),
            Source::Meshes(bvh) => {
                let (launch, [labels, reals, vertices]) = (bvh.launch(op), bvh.buffers());
                let results = launch.run(
                    mesh::Nearest {
                        forest: bvh.forest(),
                        signed: true,
                        max_distance: f64::INFINITY,
                        zero_padding: false,
                        grids: Some([grids, nodes[0], nodes[1], nodes[2]]),
                    },
                    mesh::NearestInputs {
                        labels,
                        reals,
                        vertices,
                        origin,
                        spacing,
                        active,
                        ..Default::default()
                    },
                    mesh::NearestOutputs {
                        distance: values(&launch),
                        hits: Want::new([grids, count], DType::I32).saved(),
                        ..Default::default()
                    },
                );
                return results.distance;
            }
        };
        let launch = bvh.launch(op);
        let results = launch.run(
            bvh::Nearest {
                forest: bvh.forest(),
                signed: matches!(self.0, Source::Polygons(_)),
                zero_padding: false,
                grids: Some([grids, 1, nodes[0], nodes[1]]),
            },
            bvh::NearestInputs { origin, spacing, active, ..bvh.nearest_inputs() },
            bvh::NearestOutputs {
                distance: values(&launch),
                hits: Want::new([grids, count, 2], DType::I32).saved(),
                ..Default::default()
            },
        );
        results.distance
    }
}

/// Where the nodes of grids lie.
#[derive(Clone, Debug)]
pub struct GridLayout {
    shape: Vec<usize>,
    origin: Tensor<2>,
    spacing: Tensor<2>,
}

impl GridLayout {
    /// Planar grids whose values have the `shape` `[ny, nx]`. `origin` and `spacing` are (x, y), of
    /// shape `[G, 2]`, or `[1, 2]` for all.
    pub fn new(shape: [usize; 2], origin: Tensor<2>, spacing: Tensor<2>) -> Self {
        Self { shape: shape.into(), origin, spacing }
    }

    /// Grids in space whose values have the `shape` `[nz, ny, nx]`. `origin` and `spacing` are
    /// (x, y, z), of shape `[G, 3]`, or `[1, 3]` for all.
    pub fn new_3d(shape: [usize; 3], origin: Tensor<2>, spacing: Tensor<2>) -> Self {
        Self { shape: shape.into(), origin, spacing }
    }

    fn values_shape(&self, grids: usize) -> Vec<usize> {
        [&[grids, 1], &self.shape[..]].concat()
    }
}

/// Computes each region's signed distance, negative inside, at the nodes of its grid. The values
/// have shape `[G, 1, ny, nx]` or `[G, 1, nz, ny, nx]`, and the vertices' dtype.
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
        check::shape(OP, "self", &self.shape(), &layout.values_shape(grids));
        let active = active_rows(OP, active, grids);
        let values = region.distances(OP, layout, active.clone(), self.values);
        let place = |old: Tensor<2>, new: &Tensor<2>| {
            if grids == 0 {
                return old;
            }
            let launch = Launch::like(OP, &old);
            let for_each = |rows: Tensor<2>| {
                if rows.dims()[0] == grids {
                    rows
                } else {
                    rows.expand([grids, layout.shape.len()])
                }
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

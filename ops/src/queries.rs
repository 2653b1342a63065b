//! Rows of queries, and the maps they ask about.

use burn::tensor::{DType, Int, Tensor};

use crate::Poses;
use crate::check::{self, require};

/// `B` rows of queries, each about one of an op's curves, geometries or grids.
///
/// A bare tensor converts into this, and so do [`Poses`], of which an op on points takes the positions.
/// Without an index there must be one curve, geometry, mesh or grid for all rows, or one for each.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::Queries;
///
/// # let device = Device::flex();
/// // Three cars with five probes each, on tracks 1, 0 and 1.
/// let probes = Tensor::<3>::zeros([3, 5, 2], &device);
/// let queries = Queries::new(probes).with_index(Tensor::from_ints([1, 0, 1], &device));
/// ```
#[derive(Clone, Debug)]
pub struct Queries<const D: usize> {
    pub(crate) values: Tensor<D>,
    pub(crate) index: Option<Tensor<1, Int>>,
    /// The number of coordinates, if the values are known to be poses.
    pub(crate) posed: Option<usize>,
}

impl<const D: usize> Queries<D> {
    /// Queries of shape `[B, ..]`.
    pub fn new(values: Tensor<D>) -> Self {
        Self { values, index: None, posed: None }
    }

    /// Says which curve, geometry, mesh or grid each row uses, by an index of shape `[B]`. A row whose index is out of range
    /// gets the same result as a NaN query.
    #[must_use]
    #[track_caller]
    pub fn with_index(mut self, index: Tensor<1, Int>) -> Self {
        check::shape("Queries::with_index", "index", &index.dims(), &self.values.dims()[..1]);
        self.index = Some(index);
        self
    }

    /// Checks that every row has one of `maps` maps to use.
    #[track_caller]
    pub(crate) fn check_maps(&self, op: &str, argument: &str, maps: usize) {
        check_maps(op, argument, self.values.dims()[0], self.index.is_some(), maps);
    }
}

impl Queries<3> {
    /// With only the positions of any poses.
    pub(crate) fn at_points(mut self) -> Self {
        if self.posed.take().is_some() {
            self.values = Poses { values: self.values }.positions();
        }
        self
    }

    /// Checks points with a last axis of `lanes`, for `maps` maps of one dtype.
    #[track_caller]
    pub(crate) fn checked(
        self,
        op: &str,
        argument: &str,
        lanes: usize,
        dtype: DType,
        maps: usize,
    ) -> Self {
        let points = self.at_points();
        check::coordinates(op, argument, &points.values, &[lanes]);
        check::same_dtype(op, argument, points.values.dtype(), dtype);
        points.check_maps(op, argument, maps);
        points
    }
}

#[track_caller]
pub(crate) fn check_maps(op: &str, argument: &str, rows: usize, indexed: bool, maps: usize) {
    let holds = indexed || maps == 1 || maps == rows;
    require!(op, argument, holds, "have an index, or a row for each of {maps} maps", rows);
}

impl<const D: usize> From<Tensor<D>> for Queries<D> {
    fn from(values: Tensor<D>) -> Self {
        Self::new(values)
    }
}

impl From<&Poses> for Queries<3> {
    fn from(poses: &Poses) -> Self {
        Self { posed: Some(poses.dimensions()), ..Self::new(poses.values()) }
    }
}

use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::bvh::{Pair, PairInputs, PairOutputs};

use super::SegmentBvh;
use crate::backend::{Arg, Want};
use crate::flag::active_rows;
use crate::options::options;
use crate::{Mask, Padding, check};

options! {
    /// The options of [`distance`].
    DistanceOptions {
        /// Whether to give the nearest points.
        points, with_points: bool = true;
        /// What stands for nearest points that do not exist.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// `P` pairs of geometries, each named by its index in its set.
#[derive(Clone, Debug)]
pub struct Pairs {
    left: Tensor<1, Int>,
    right: Tensor<1, Int>,
}

impl Pairs {
    /// Pairs from two index tensors of shape `[P]`.
    #[track_caller]
    pub fn new(left: Tensor<1, Int>, right: Tensor<1, Int>) -> Self {
        check::shape("Pairs::new", "right", &right.dims(), &left.dims());
        Self { left, right }
    }
}

/// The result of [`distance`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PairDistances {
    /// `[P]`
    pub distances: Tensor<1>,
    /// `[P, 2]`: the nearest point on each left geometry, unless [declined](DistanceOptions::points).
    pub left_points: Option<Tensor<2>>,
    /// `[P, 2]`: the same on the right.
    pub right_points: Option<Tensor<2>>,
    /// `[P]`: the [number](super::Geometries) of the left point's segment, or -1. Ties go to the
    /// lowest left segment, then to the lowest right one.
    pub left_segments: Tensor<1, Int>,
    /// `[P]`: the same on the right.
    pub right_segments: Tensor<1, Int>,
    padding: Padding,
}

/// The least distance between the two geometries of each pair, one from `left` and one from
/// `right`, which may be the same set and must have the same dtype.
///
/// Rings are filled: a geometry with any part in or on the other is at distance 0, and one in a
/// hole is measured to the hole. Distances and points are differentiable by both sets' vertices.
///
/// At distance 0 the segments are -1, the points are padding and the gradients are zero. The same
/// holds for an empty geometry, which is infinitely far, and for a non-finite geometry or an index
/// out of range, which give NaN. To redo only the pairs of an `active` mask, use
/// [`PairDistances::update`].
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::bvh::{self, Geometries, Kind, Pairs, SegmentBvh};
///
/// # let device = Device::flex();
/// let square = [[[0.0, 0.0], [4.0, 0.0], [4.0, 4.0], [0.0, 4.0]]];
/// let zone = SegmentBvh::new(&Geometries::new(Tensor::from_floats(square, &device), Kind::Ring));
/// let paths = Tensor::from_floats([[[7.0, 1.0], [9.0, 5.0]], [[1.0, 1.0], [2.0, 2.0]]], &device);
/// let paths = SegmentBvh::new(&Geometries::new(paths, Kind::Line));
/// let pairs = Pairs::new(Tensor::from_ints([0, 0], &device), Tensor::from_ints([0, 1], &device));
/// let found = bvh::distance(&zone, &paths, &pairs, &Default::default());
/// assert_eq!(found.distances.into_data(), TensorData::from([3.0f32, 0.0]));
/// ```
#[track_caller]
pub fn distance(
    left: &SegmentBvh,
    right: &SegmentBvh,
    pairs: &Pairs,
    options: &DistanceOptions,
) -> PairDistances {
    measure("bvh::distance", [left, right], pairs, options, Arg::default(), Default::default())
}

impl PairDistances {
    /// Measures the `active` pairs anew, and keeps the others bit for bit. `active` has shape
    /// `[P]`, or `[1]` for all.
    ///
    /// Tensors that nothing else holds are written in place. Gradients go to the vertices in the
    /// active pairs and to this result in the others.
    ///
    /// The result's graph holds that of `self`, so it grows with every update. In a training loop,
    /// [detach](Tensor::detach) this result's float tensors after each backward pass.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::bvh::{self, Geometries, Kind, Pairs, SegmentBvh};
    ///
    /// # let device = Device::flex();
    /// let post = |x: f32| {
    ///     SegmentBvh::new(&Geometries::new(Tensor::from_floats([[[x, 0.0]]], &device), Kind::Points))
    /// };
    /// let pairs = Pairs::new(Tensor::zeros([2], &device), Tensor::zeros([2], &device));
    /// let before = bvh::distance(&post(0.0), &post(1.0), &pairs, &Default::default());
    /// let active = Tensor::<1, Bool>::from_bool([false, true], &device);
    /// let after = before.update(&post(0.0), &post(5.0), &pairs, active);
    /// assert_eq!(after.distances.into_data(), TensorData::from([1.0f32, 5.0]));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn update<K: Mask>(
        self,
        left: &SegmentBvh,
        right: &SegmentBvh,
        pairs: &Pairs,
        active: Tensor<1, K>,
    ) -> Self {
        const OP: &str = "PairDistances::update";
        let points = self.left_points.is_some() && self.right_points.is_some();
        let options = DistanceOptions { points, padding: self.padding };
        let previous = PairOutputs {
            distances: self.distances.into(),
            left_segments: self.left_segments.into(),
            right_segments: self.right_segments.into(),
            left_points: self.left_points.into(),
            right_points: self.right_points.into(),
            ..Default::default()
        };
        measure(
            OP,
            [left, right],
            pairs,
            &options,
            active_rows(OP, active, pairs.left.dims()[0]),
            previous,
        )
    }

    /// Which pairs have nearest points and segments, `[P]`. Pairs at distance 0 have none.
    pub fn mask(&self) -> Tensor<1, Bool> {
        self.left_segments.clone().greater_equal_elem(0)
    }
}

#[track_caller]
fn measure(
    op: &'static str,
    [left, right]: [&SegmentBvh; 2],
    pairs: &Pairs,
    options: &DistanceOptions,
    active: Arg,
    previous: PairOutputs<Arg>,
) -> PairDistances {
    let (launch, [count]) = (left.launch(op), pairs.left.dims());
    check::same_dtype(op, "right", right.geometries.dtype, launch.float);
    let [left_labels, left_reals, left_vertices] = left.buffers();
    let [right_labels, right_reals, right_vertices] = right.buffers();
    let (left_index, right_index) = ((&pairs.left).into(), (&pairs.right).into());
    let results = launch.run(
        Pair {
            left: left.forest(),
            right: right.forest(),
            zero_padding: options.padding.is_zero(),
        },
        PairInputs {
            left_labels,
            left_reals,
            left_vertices,
            right_labels,
            right_reals,
            right_vertices,
            left_index,
            right_index,
            active,
        },
        PairOutputs {
            distances: launch.floats([count]).over(previous.distances),
            left_segments: launch.ints([count]).over(previous.left_segments),
            right_segments: launch.ints([count]).over(previous.right_segments),
            left_points: launch
                .floats([count, 2])
                .over(previous.left_points)
                .only_if(options.points),
            right_points: launch
                .floats([count, 2])
                .over(previous.right_points)
                .only_if(options.points),
            records: Want::new([1, count, 4], DType::I32).saved(),
        },
    );
    PairDistances {
        distances: results.distances.tensor(),
        left_points: results.left_points.optional(),
        right_points: results.right_points.optional(),
        left_segments: results.left_segments.tensor(),
        right_segments: results.right_segments.tensor(),
        padding: options.padding,
    }
}

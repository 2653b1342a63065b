use burn::tensor::{Bool, Int, Tensor};

use crate::check;
use crate::flag::count_mask;

/// A batch of `B` polylines with room for `N` points each, in `D` = 2 or 3 dimensions.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::Curves;
///
/// # let device = Device::flex();
/// // A loop of 100 points and one of 64.
/// let points = Tensor::<3>::zeros([2, 100, 2], &device);
/// let curves = Curves::closed(points).with_counts(Tensor::from_ints([100, 64], &device));
/// assert_eq!(curves.mask().int().sum().into_scalar::<i32>(), 164);
/// ```
#[derive(Clone, Debug)]
pub struct Curves {
    pub(crate) points: Tensor<3>,
    pub(crate) counts: Option<Tensor<1, Int>>,
    pub(crate) closed: bool,
}

impl Curves {
    /// Polylines that end at their last point, from f32 or f64 `points` of shape `[B, N, D]`.
    #[track_caller]
    pub fn open(points: Tensor<3>) -> Self {
        Self::new("Curves::open", points, false)
    }

    /// Loops, in which the last point joins the first and need not repeat it, from f32 or f64
    /// `points` of shape `[B, N, D]`.
    #[track_caller]
    pub fn closed(points: Tensor<3>) -> Self {
        Self::new("Curves::closed", points, true)
    }

    #[track_caller]
    fn new(op: &str, points: Tensor<3>, closed: bool) -> Self {
        check::coordinates(op, "points", &points, &[2, 3]);
        check::positions(op, "N", points.dims()[1]);
        Self { points, counts: None, closed }
    }

    /// Makes the batch ragged: only the first `counts[b]` points of row `b` are real. `counts` has
    /// shape `[B]` and is clamped to `0..=N`.
    #[must_use]
    #[track_caller]
    pub fn with_counts(mut self, counts: Tensor<1, Int>) -> Self {
        check::shape("Curves::with_counts", "counts", &counts.dims(), &self.points.dims()[..1]);
        self.counts = Some(counts);
        self
    }

    /// The points, `[B, N, D]`.
    pub fn points(&self) -> Tensor<3> {
        self.points.clone()
    }

    /// The counts as they were given, `[B]`, or `None` if every row is full.
    pub fn counts(&self) -> Option<Tensor<1, Int>> {
        self.counts.clone()
    }

    /// Whether the curves are loops.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// Which points are real, `[B, N]`.
    pub fn mask(&self) -> Tensor<2, Bool> {
        count_mask(&self.points, self.counts())
    }
}

use burn::tensor::Tensor;
use burn_geometry_kernels::curve as kernel;

use super::Curves;
use crate::Padding;
use crate::backend::Launch;
use crate::options::options;

options! {
    /// The options of [`arc_length`].
    ArcLengthOptions {
        /// What fills the slots beyond a row's count.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// The result of [`arc_length`]. Its mask is [`Curves::mask`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ArcLength {
    /// `[B, N]`: the arc length at each point. It starts at 0 and never decreases.
    pub cumulative: Tensor<2>,
    /// `[B]`: the whole length, a loop's closing segment included.
    pub lengths: Tensor<1>,
}

/// Measures each curve along its length, to within 1e-6 of the total in f32.
///
/// Both results are differentiable by the points. A row of fewer than two points has length 0. A
/// row with a non-finite point is padding, its length included.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves};
///
/// # let device = Device::flex();
/// let triangle = Tensor::<3>::from_floats([[[0.0, 0.0], [4.0, 0.0], [4.0, 3.0]]], &device);
/// let measured = curve::arc_length(&Curves::closed(triangle), &Default::default());
/// assert_eq!(measured.cumulative.into_data(), TensorData::from([[0.0f32, 4.0, 7.0]]));
/// assert_eq!(measured.lengths.into_scalar::<f32>(), 12.0);
/// ```
#[track_caller]
pub fn arc_length(curves: &Curves, options: &ArcLengthOptions) -> ArcLength {
    measure("curve::arc_length", curves, options.padding, false)
}

/// If `unpadded`, each row has one more entry, and stays level from the end of its last segment.
#[track_caller]
pub(super) fn measure(
    op: &'static str,
    curves: &Curves,
    padding: Padding,
    unpadded: bool,
) -> ArcLength {
    let launch = Launch::like(op, &curves.points);
    let [rows, capacity, _] = curves.points.dims();
    let results = launch.run(
        kernel::ArcLength { closed: curves.closed, zero_padding: padding.is_zero(), unpadded },
        kernel::ArcLengthInputs { points: curves.points().into(), counts: curves.counts().into() },
        kernel::ArcLengthOutputs {
            cumulative: launch.floats([rows, capacity + usize::from(unpadded)]),
            lengths: launch.floats([rows]),
        },
    );
    ArcLength { cumulative: results.cumulative.tensor(), lengths: results.lengths.tensor() }
}

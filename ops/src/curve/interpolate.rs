use burn::tensor::{Bool, Tensor};
use burn_geometry_kernels::curve::{Rule, Sample, SampleInputs, SampleOutputs};

use super::{Curves, Table};
use crate::backend::Launch;
use crate::options::options;
use crate::{Padding, Queries, check};

options! {
    /// The options of [`interpolate`].
    InterpolateOptions {
        /// Whether to give the tangents.
        tangents, with_tangents: bool = true;
        /// Whether to give the [`Table`] that carries channels to the points.
        table, with_table: bool = false;
        /// What stands for a point that does not exist.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// The result of [`interpolate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Interpolated {
    /// `[B, Q, D]`
    pub points: Tensor<3>,
    /// `[B, Q, D]`: the unit direction of the segment that each point lies on, unless
    /// [declined](InterpolateOptions::tangents). It is zero only on a curve of no length.
    pub tangents: Option<Tensor<3>>,
    /// The length of each curve, or padding if it is not finite.
    pub lengths: Tensor<1>,
    /// Where each point lies on its curve, if [asked for](InterpolateOptions::table).
    pub table: Option<Table>,
    mask: Tensor<2, Bool>,
}

impl Interpolated {
    /// `[B, Q]`: which points are not padding.
    pub fn mask(&self) -> Tensor<2, Bool> {
        self.mask.clone()
    }
}

/// Finds the points at `arc_lengths` of shape `[B, Q]`, which wrap on loops and clamp on open
/// curves. A vertex belongs to the segment that ends there.
///
/// All float results are differentiable by the curves' points and by the arc lengths. A NaN arc
/// length, an infinite one on a loop, an empty curve and a curve with a non-finite point give
/// padding.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves};
///
/// # let device = Device::flex();
/// let square = [[[0.0, 0.0], [2.0, 0.0], [2.0, 2.0], [0.0, 2.0]]];
/// let curves = Curves::closed(Tensor::from_floats(square, &device));
/// let along = Tensor::<2>::from_floats([[3.0, -1.0]], &device);
/// let found = curve::interpolate(&curves, along, &Default::default());
/// assert_eq!(found.points.into_data(), TensorData::from([[[2.0f32, 1.0], [0.0, 1.0]]]));
/// ```
#[track_caller]
pub fn interpolate(
    curves: &Curves,
    arc_lengths: impl Into<Queries<2>>,
    options: &InterpolateOptions,
) -> Interpolated {
    let launch = Launch::like("curve::interpolate", &curves.points);
    let queries = arc_lengths.into();
    let ([count, _, dimensions], [rows, slots]) = (curves.points.dims(), queries.values.dims());
    check::same_dtype(launch.name, "arc_lengths", queries.values.dtype(), launch.float);
    queries.check_maps(launch.name, "arc_lengths", count);
    let results = launch.run(
        Sample {
            rule: Rule::Given,
            slots,
            closed: curves.closed,
            zero_padding: options.padding.is_zero(),
        },
        SampleInputs {
            points: curves.points().into(),
            counts: curves.counts().into(),
            arc_lengths: queries.values.into(),
            index: queries.index.clone().into(),
            ..Default::default()
        },
        SampleOutputs {
            points: launch.floats([rows, slots, dimensions]),
            tangents: launch.floats([rows, slots, dimensions]).only_if(options.tangents),
            i0: launch.ints([rows, slots]).only_if(options.table),
            i1: launch.ints([rows, slots]).only_if(options.table),
            frac: launch.floats([rows, slots]).only_if(options.table),
            mask: launch.bools([rows, slots]),
            lengths: launch.floats([count]),
            ..Default::default()
        },
    );
    let table = options
        .table
        .then(|| Table::new(results.i0.tensor(), results.i1.tensor(), results.frac.tensor()));
    Interpolated {
        points: results.points.tensor(),
        tangents: results.tangents.optional(),
        mask: results.mask.tensor(),
        lengths: results.lengths.tensor(),
        table: table
            .map(|table| Table { index: queries.index, ..table.with_padding(options.padding) }),
    }
}

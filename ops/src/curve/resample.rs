use burn::tensor::{Bool, Int, Tensor};
use burn_geometry_kernels::curve::{Rule, Sample, SampleInputs, SampleOutputs};

use super::{Curves, Table};
use crate::backend::{Arg, Launch};
use crate::check::{self, require};
use crate::flag::{active_rows, count_mask};
use crate::options::options;
use crate::{Mask, Padding};

options! {
    /// The options of the resampling ops.
    ResampleOptions {
        /// Whether to give the [`Table`] that carries channels to the samples.
        table, with_table: bool = false;
        /// What fills the slots beyond a row's count.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// Curves resampled into rows of `M` slots.
///
/// `points`, `lengths` and the table's `frac` are differentiable by the source points. Points that
/// were dropped or not counted get zero.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Resampled {
    /// `[B, M, D]`: the samples, then padding.
    pub points: Tensor<3>,
    /// `[B]`: the samples in each row; 0 for a row that could not be resampled.
    pub counts: Tensor<1, Int>,
    /// `[B]`: the source points that each row was measured on.
    pub real_counts: Tensor<1, Int>,
    /// `[B]`: whether more than `M` samples were due.
    pub truncated: Tensor<1, Bool>,
    /// `[B]`: the length of each source curve, or padding if it is not finite.
    pub lengths: Tensor<1>,
    /// Where each sample lies on its source curve, if [asked for](ResampleOptions::table).
    pub table: Option<Table>,
    recipe: Recipe,
}

/// How a result was made, so that rows can be made again.
#[derive(Clone, Debug)]
struct Recipe {
    rule: Rule,
    slots: usize,
    closed: bool,
    options: ResampleOptions,
}

/// Places `num` samples evenly along each curve, after dropping its non-finite points.
///
/// A loop's samples are `L / num` apart from its first point. An open curve's are `L / (num - 1)`
/// apart and include both ends. A row with fewer than two finite points is padding, with count 0.
/// A row of identical points gives copies of that point. To redo only the rows of an `active`
/// mask, use [`Resampled::update`].
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves};
///
/// # let device = Device::flex();
/// let path = [[[0.0, 0.0], [f32::NAN, 0.0], [3.0, 0.0], [3.0, 1.0]]];
/// let curves = Curves::open(Tensor::from_floats(path, &device));
/// let resampled = curve::arc_resample(&curves, 3, &Default::default());
/// let expected = [[[0.0f32, 0.0], [2.0, 0.0], [3.0, 1.0]]];
/// assert_eq!(resampled.points.into_data(), TensorData::from(expected));
/// assert_eq!(resampled.real_counts.into_scalar::<i32>(), 3);
/// ```
#[track_caller]
pub fn arc_resample(curves: &Curves, num: usize, options: &ResampleOptions) -> Resampled {
    const OP: &str = "curve::arc_resample";
    check::positions(OP, "num", num);
    Recipe::new(Rule::Fill, num, curves, options).apply(OP, curves, Arg::default(), None)
}

/// Spreads each curve's points evenly along it, keeping their number, so that `M` is `N`.
///
/// An open curve keeps both ends. A row with a non-finite point is padding, with count 0. A lone
/// point stays where it is.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves};
///
/// # let device = Device::flex();
/// let path = Tensor::<3>::from_floats([[[0.0, 0.0], [1.0, 0.0], [8.0, 0.0]]], &device);
/// let resampled = curve::resample_uniform(&Curves::open(path), &Default::default());
/// let expected = [[[0.0f32, 0.0], [4.0, 0.0], [8.0, 0.0]]];
/// assert_eq!(resampled.points.into_data(), TensorData::from(expected));
/// ```
#[track_caller]
pub fn resample_uniform(curves: &Curves, options: &ResampleOptions) -> Resampled {
    let recipe = Recipe::new(Rule::Uniform, curves.points.dims()[1], curves, options);
    recipe.apply("curve::resample_uniform", curves, Arg::default(), None)
}

/// Places a sample every `spacing` along each curve, from its first point, up to `capacity`.
///
/// A loop never repeats its start; an open curve's end is a sample if it falls on a multiple. A
/// length that differs from a multiple by at most four times its dtype's epsilon, relatively, counts
/// as that multiple. A row of no length, or with a non-finite point, is padding, with count 0.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves};
///
/// # let device = Device::flex();
/// let square = [[[0.0, 0.0], [2.0, 0.0], [2.0, 2.0], [0.0, 2.0]]];
/// let curves = Curves::closed(Tensor::from_floats(square, &device));
/// let resampled = curve::resample_constant_spacing(&curves, 3.0, 16, &Default::default());
/// assert_eq!(resampled.counts.into_scalar::<i32>(), 3);
/// assert!(!resampled.truncated.into_scalar::<bool>());
/// ```
#[track_caller]
pub fn resample_constant_spacing(
    curves: &Curves,
    spacing: f64,
    capacity: usize,
    options: &ResampleOptions,
) -> Resampled {
    const OP: &str = "curve::resample_constant_spacing";
    require!(
        OP,
        "spacing",
        spacing > 0.0 && (spacing as f32).is_normal(),
        "be positive and within the range of f32",
        spacing
    );
    check::positions(OP, "capacity", capacity);
    Recipe::new(Rule::Spacing(spacing), capacity, curves, options).apply(
        OP,
        curves,
        Arg::default(),
        None,
    )
}

impl Resampled {
    /// Resamples the `active` rows from `curves`, as this result was made, and keeps the others
    /// bit for bit. `active` has shape `[B]`, or `[1]` for all rows.
    ///
    /// Tensors that nothing else holds are written in place. Gradients go to `curves` in the
    /// active rows and to this result in the others.
    ///
    /// The result's graph holds that of `self`, so it grows with every update. In a training loop,
    /// [detach](Tensor::detach) this result's float tensors after each backward pass.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::curve::{self, Curves};
    ///
    /// # let device = Device::flex();
    /// let lines = Tensor::<3>::from_floats([[[0.0, 0.0], [1.0, 0.0]]; 2], &device);
    /// let before = curve::arc_resample(&Curves::open(lines.clone()), 5, &Default::default());
    /// let active = Tensor::<1, Bool>::from_bool([false, true], &device);
    /// let after = before.update(&Curves::open(lines * 3.0), active);
    /// assert_eq!(after.lengths.into_data(), TensorData::from([1.0f32, 3.0]));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn update<K: Mask>(self, curves: &Curves, active: Tensor<1, K>) -> Self {
        const OP: &str = "Resampled::update";
        let ([rows, slots, dimensions], dims) = (self.points.dims(), curves.points.dims());
        let capacity = if self.recipe.rule == Rule::Uniform { slots } else { dims[1] };
        check::shape(OP, "curves", &dims, &[rows, capacity, dimensions]);
        check::same_dtype(OP, "curves", curves.points.dtype(), self.points.dtype());
        let closed = self.recipe.closed;
        require!(
            OP,
            "curves.is_closed()",
            curves.closed == closed,
            "still be {closed}",
            curves.closed
        );
        let mut recipe = self.recipe.clone();
        recipe.options.table = self.table.is_some();
        recipe.apply(OP, curves, active_rows(OP, active, rows), Some(self))
    }

    /// The samples as curves, open or closed like their source.
    pub fn curves(&self) -> Curves {
        Curves {
            points: self.points.clone(),
            counts: Some(self.counts.clone()),
            closed: self.recipe.closed,
        }
    }

    /// Which slots hold a sample, `[B, M]`.
    pub fn mask(&self) -> Tensor<2, Bool> {
        count_mask(&self.points, Some(self.counts.clone()))
    }

    fn into_slots(self) -> SampleOutputs<Arg> {
        let table = self.table.map(|table| [table.i0.into(), table.i1.into(), table.frac.into()]);
        let [i0, i1, frac] = table.unwrap_or_default();
        SampleOutputs {
            points: self.points.into(),
            i0,
            i1,
            frac,
            counts: self.counts.into(),
            real_counts: self.real_counts.into(),
            truncated: self.truncated.into(),
            lengths: self.lengths.into(),
            ..Default::default()
        }
    }
}

impl Recipe {
    fn new(rule: Rule, slots: usize, curves: &Curves, options: &ResampleOptions) -> Self {
        Self { rule, slots, closed: curves.closed, options: options.clone() }
    }

    #[track_caller]
    fn apply(
        self,
        op: &'static str,
        curves: &Curves,
        active: Arg,
        previous: Option<Resampled>,
    ) -> Resampled {
        let launch = Launch::like(op, &curves.points);
        let [rows, _, dimensions] = curves.points.dims();
        let ResampleOptions { table, padding } = self.options;
        let previous = previous.map(Resampled::into_slots).unwrap_or_default();
        let results = launch.run(
            Sample {
                rule: self.rule,
                slots: self.slots,
                closed: self.closed,
                zero_padding: padding.is_zero(),
            },
            SampleInputs {
                points: curves.points().into(),
                counts: curves.counts().into(),
                active,
                ..Default::default()
            },
            SampleOutputs {
                points: launch.floats([rows, self.slots, dimensions]).over(previous.points),
                i0: launch.ints([rows, self.slots]).over(previous.i0).only_if(table),
                i1: launch.ints([rows, self.slots]).over(previous.i1).only_if(table),
                frac: launch.floats([rows, self.slots]).over(previous.frac).only_if(table),
                counts: launch.ints([rows]).over(previous.counts),
                real_counts: launch.ints([rows]).over(previous.real_counts),
                truncated: launch.bools([rows]).over(previous.truncated),
                lengths: launch.floats([rows]).over(previous.lengths),
                ..Default::default()
            },
        );
        Resampled {
            points: results.points.tensor(),
            counts: results.counts.tensor(),
            real_counts: results.real_counts.tensor(),
            truncated: results.truncated.tensor(),
            lengths: results.lengths.tensor(),
            table: table.then(|| {
                Table::new(results.i0.tensor(), results.i1.tensor(), results.frac.tensor())
                    .with_padding(padding)
            }),
            recipe: self,
        }
    }
}

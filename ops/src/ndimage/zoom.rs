//! Zooms and shifts, which act on each axis by itself.

use burn::tensor::kind::Numeric;
use burn::tensor::{DType, Tensor};
use burn_geometry_kernels::ndimage::{LONGEST_AXIS, MOST_AXES, Mapping, Ratio};
use serde::{Deserialize, Deserializer, Serialize};

use super::filter::check_images;
use super::spline::Request;
use super::{Mode, PerAxis, Spline, SplineOptions};
use crate::check::{MOST_POSITIONS, require};
use crate::file::json::stored_as_json;
use crate::options::checked;

/// How to resize images. Whatever converts into [`PerAxis`] factors converts into this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Zoom {
    target: Target,
    grid_mode: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Target {
    Factors(#[serde(deserialize_with = "factors")] PerAxis),
    Shape(#[serde(deserialize_with = "shape")] Vec<usize>),
}

fn factors<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PerAxis, D::Error> {
    let rule = format_args!("`factors` must be 0 to {MOST_POSITIONS}");
    checked(deserializer, rule, |PerAxis(factors): &PerAxis| {
        factors.iter().all(|factor| (0.0..=MOST_POSITIONS as f64).contains(factor))
    })
}

fn shape<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<usize>, D::Error> {
    let rule = format_args!("`shape` must have 1 to {MOST_AXES} axes of at most {LONGEST_AXIS}");
    checked(deserializer, rule, |shape: &Vec<usize>| {
        (1..=MOST_AXES).contains(&shape.len()) && shape.iter().all(|&size| size <= LONGEST_AXIS)
    })
}

impl Zoom {
    /// By a factor for each spatial axis, or one for all. An axis of `n` samples gets `n * factor`,
    /// rounded with halves to even.
    pub fn by(factors: impl Into<PerAxis>) -> Self {
        Self { target: Target::Factors(factors.into()), grid_mode: false }
    }

    /// To a spatial shape.
    pub fn to(shape: impl Into<Vec<usize>>) -> Self {
        Self { target: Target::Shape(shape.into()), grid_mode: false }
    }

    /// Aligns the outer edges of the end voxels, not their centres, like PyTorch's
    /// `align_corners=False`. Enlarging then samples beyond the outermost centres, where `Constant`
    /// gives `cval`, so choose another mode.
    #[must_use]
    pub fn with_grid_mode(mut self, grid_mode: bool) -> Self {
        self.grid_mode = grid_mode;
        self
    }

    #[track_caller]
    fn shape(&self, op: &str, spatial: &[usize]) -> Vec<usize> {
        let rank = spatial.len();
        let factors = match &self.target {
            Target::Factors(factors) => factors.checked(op, "zoom", rank),
            Target::Shape(shape) => {
                require!(op, "zoom", shape.len() == rank, "have {rank} axes", shape);
                return shape.clone();
            }
        };
        require!(
            op,
            "zoom",
            factors.iter().all(|&factor| factor >= 0.0),
            "not be negative",
            factors
        );
        let scaled =
            |(&size, factor): (&usize, f64)| (size as f64 * factor).round_ties_even() as usize;
        spatial.iter().zip(factors).map(scaled).collect()
    }

    /// The map of each axis, and the result's spatial shape.
    #[track_caller]
    fn ratios(&self, op: &str, spatial: &[usize], shift: PerAxis) -> (Vec<Ratio>, Vec<usize>) {
        let shape = self.shape(op, spatial);
        let mut ratios = Vec::new();
        for (axis, shift) in shift.checked(op, "shift", spatial.len()).into_iter().enumerate() {
            let (from, to) = (spatial[axis], shape[axis]);
            if from != to {
                let is_short = to <= MOST_POSITIONS;
                require!(
                    op,
                    "zoom",
                    is_short,
                    "give at most {MOST_POSITIONS} samples on an axis",
                    shape
                );
                require!(
                    op,
                    "input",
                    from <= MOST_POSITIONS,
                    "have at most {MOST_POSITIONS} samples on a zoomed axis",
                    from
                );
            }
            let (from, to) = (from as i32, to as i32);
            let (step, start, denominator) = match self.grid_mode {
                _ if from == to || to == 0 => (1, 0, 1),
                true => (2 * from, from - to, 2 * to),
                false if to == 1 => (1, 0, 1),
                false => (from - 1, 0, to - 1),
            };

            ratios.push(Ratio { step, start, denominator, shift });
        }
        (ratios, shape)
    }
}

stored_as_json!(Zoom);

impl<T: Into<PerAxis>> From<T> for Zoom {
    fn from(factors: T) -> Self {
        Self::by(factors)
    }
}

/// Moves the images `input`, `[B, C, *spatial]`, by `shift` voxels: one number for each spatial
/// axis, or one for all. Output index `o` samples them at `o - shift`.
///
/// It is differentiable by the images. For shifts that differ from row to row, or are learned, use
/// [`Affine::diagonal`](super::Affine::diagonal).
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage::{self, SplineOptions};
///
/// # let device = Device::flex();
/// let signal = Tensor::<3>::from_floats([[[10.0, 20.0, 30.0]]], &device);
/// let later = ndimage::shift(signal, 0.5, &SplineOptions::default().with_order(1));
/// assert_eq!(later.into_data(), TensorData::from([[[0.0f32, 15.0, 25.0]]]));
/// ```
#[track_caller]
pub fn shift<const D: usize, K: Numeric>(
    input: Tensor<D, K>,
    shift: impl Into<PerAxis>,
    options: &SplineOptions,
) -> Tensor<D, K> {
    resample("ndimage::shift", input, 1.0.into(), shift.into(), options)
}

/// Resizes the images `input`, `[B, C, *spatial]`. On an axis that goes from `n` samples to `m`,
/// output index `o` samples them at `o * (n - 1) / (m - 1)`, or in grid mode at
/// `(o + 0.5) * n / m - 0.5`.
///
/// Positions are exact, so the last one is never outside. An axis that changes size has at most 2²⁴
/// samples. As in SciPy, shrinking does not smooth first. It is differentiable by the images.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage::{self, SplineOptions, Zoom};
///
/// # let device = Device::flex();
/// let labels = Tensor::<3, Int>::from_ints([[[7, 2_000_000_001]]], &device);
/// let doubled = ndimage::zoom(labels, Zoom::to([4]), &SplineOptions::default().with_order(0));
/// assert_eq!(doubled.into_data(), TensorData::from([[[7, 7, 2_000_000_001, 2_000_000_001]]]));
/// ```
#[track_caller]
pub fn zoom<const D: usize, K: Numeric>(
    input: Tensor<D, K>,
    zoom: impl Into<Zoom>,
    options: &SplineOptions,
) -> Tensor<D, K> {
    resample("ndimage::zoom", input, zoom.into(), 0.0.into(), options)
}

/// A [`zoom`] and then a [`shift`], by voxels of the result, with a single interpolation.
///
/// The mode continues the input, not the zoomed image, so the two steps apart may differ at the
/// edges. Outside grid mode, all of an axis of one sample maps to that sample, whatever the shift.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage::{self, SplineOptions, Zoom};
///
/// # let device = Device::flex();
/// let signal = Tensor::<3>::from_floats([[[10.0, 20.0, 30.0]]], &device);
/// let options = SplineOptions::default().with_order(1);
/// let moved = ndimage::zoom_shift(signal, Zoom::to([5]), 1.0, &options);
/// assert_eq!(moved.into_data(), TensorData::from([[[0.0f32, 10.0, 15.0, 20.0, 25.0]]]));
/// ```
#[track_caller]
pub fn zoom_shift<const D: usize, K: Numeric>(
    input: Tensor<D, K>,
    zoom: impl Into<Zoom>,
    shift: impl Into<PerAxis>,
    options: &SplineOptions,
) -> Tensor<D, K> {
    resample("ndimage::zoom_shift", input, zoom.into(), shift.into(), options)
}

/// Leaves alone the axes along which the spline would only give back its samples.
#[track_caller]
fn resample<const D: usize, K: Numeric>(
    op: &'static str,
    input: Tensor<D, K>,
    zoom: Zoom,
    shift: PerAxis,
    options: &SplineOptions,
) -> Tensor<D, K> {
    let dims = input.dims();
    check_images(op, &dims, options.order);
    let (ratios, shape) = zoom.ratios(op, &dims[2..], shift);
    let smooths = options.order > 1 && !options.prefilter;
    let spoils = options.mode == Mode::GridConstant && !options.cval.is_finite();
    let moves = |axis: usize| shape[axis] != dims[2 + axis] || ratios[axis].shift != 0.0;
    let spline =
        Spline::along(op, input, options, DType::F32, |axis| smooths || spoils || moves(axis));
    spline.sample(Request::new(op, Mapping::Ratios(ratios), shape)).value.tensor()
}

impl<const D: usize, K: Numeric> Spline<D, K> {
    /// See [`shift`].
    #[track_caller]
    pub fn shift(&self, shift: impl Into<PerAxis>) -> Tensor<D, K> {
        self.resample("Spline::shift", 1.0.into(), shift.into())
    }

    /// See [`zoom`].
    #[track_caller]
    pub fn zoom(&self, zoom: impl Into<Zoom>) -> Tensor<D, K> {
        self.resample("Spline::zoom", zoom.into(), 0.0.into())
    }

    /// See [`zoom_shift`].
    #[track_caller]
    pub fn zoom_shift(&self, zoom: impl Into<Zoom>, shift: impl Into<PerAxis>) -> Tensor<D, K> {
        self.resample("Spline::zoom_shift", zoom.into(), shift.into())
    }

    #[track_caller]
    fn resample(&self, op: &'static str, zoom: Zoom, shift: PerAxis) -> Tensor<D, K> {
        let (ratios, shape) = zoom.ratios(op, &self.dims()[2..], shift);
        self.sample(Request::new(op, Mapping::Ratios(ratios), shape)).value.tensor()
    }
}

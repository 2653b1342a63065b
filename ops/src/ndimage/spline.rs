use std::marker::PhantomData;

use burn::tensor::kind::Numeric;
use burn::tensor::{DType, Float, FloatDType, Int, IntDType, Tensor};
use burn_geometry_kernels::ndimage::{Filter, Mapping, Pad, Sample, SampleInputs, SampleOutputs};

use super::filter::{check_images, check_spatial, precision, prefilter};
use super::{Mode, SplineOptions};
use crate::backend::{Arg, Launch, Want};
use crate::check::require;

/// The splines through a batch of images, prefiltered once to be sampled often. `D` is the images'
/// rank, and `K` the kind of the results.
///
/// It has each op of this module as a method. Gradients pass through it to the images, so make it
/// anew after each backward pass or change to them.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::ndimage::Spline;
///
/// # let device = Device::flex();
/// let spline = Spline::new(Tensor::<4>::ones([1, 1, 20, 30], &device), &Default::default());
/// assert_eq!(spline.zoom(0.5).dims(), [1, 1, 10, 15]);
/// assert_eq!(spline.rotate(90.0).dims(), [1, 1, 30, 20]);
/// ```
#[derive(Clone, Debug)]
pub struct Spline<const D: usize, K: Numeric = Float> {
    coefficients: Arg,
    dims: [usize; D],
    /// The spatial axes that are interpolated. The others are not filtered, and cannot be moved.
    axes: Vec<usize>,
    margin: usize,
    options: SplineOptions,
    float: DType,
    output: DType,
    kind: PhantomData<K>,
}

/// Where to sample a spline.
pub(super) struct Request {
    pub op: &'static str,
    pub mapping: Mapping,
    /// The result's spatial shape.
    pub shape: Vec<usize>,
    /// The sets of positions, and whether they are in f64.
    pub rows: usize,
    pub is_double: bool,
    /// All but the values.
    pub tensors: SampleInputs<Arg>,
    pub gradient: bool,
}

impl Request {
    /// For positions that are the same for all images and need no tensor.
    pub fn new(op: &'static str, mapping: Mapping, shape: Vec<usize>) -> Self {
        let tensors = SampleInputs::default();
        Self { op, mapping, shape, rows: 1, is_double: false, tensors, gradient: false }
    }
}

impl<const D: usize, K: Numeric> Spline<D, K> {
    /// The splines of `input`, `[B, C, *spatial]`. Its results have the input's kind and dtype.
    ///
    /// Above order 1, with the prefilter, this stores coefficients in the
    /// [precision](super#conventions) that the input alone calls for, so cast it to f64 for results
    /// that are good to f64. `Nearest` and `GridConstant` then add 12 coefficients at each end of
    /// each axis, as in SciPy.
    #[track_caller]
    pub fn new(input: Tensor<D, K>, options: &SplineOptions) -> Self {
        Self::along("Spline::new", input, options, DType::F32, |_| true)
    }

    /// The splines along the spatial axes for which `is_needed`, for positions of type `positions`.
    /// With no such axis, sampling is a copy.
    #[track_caller]
    pub(super) fn along(
        op: &'static str,
        input: Tensor<D, K>,
        options: &SplineOptions,
        positions: DType,
        is_needed: impl Fn(usize) -> bool,
    ) -> Self {
        let (dims, output) = (input.dims(), input.dtype());
        check_images(op, &dims, options.order);
        let mut axes: Vec<usize> = (0..D - 2).filter(|&axis| is_needed(axis)).collect();
        let mut options = options.clone();
        if axes.is_empty() {
            (axes, options.order) = (vec![D - 3], 0);
        }
        let float =
            if positions == DType::F64 { positions } else { precision(output, &input.device()) };
        let (mut coefficients, mut margin) = (Arg::from(input), 0);
        if options.prefilter && options.order > 1 && !dims.contains(&0) {
            let pad = match options.mode {
                Mode::Nearest => Pad::Edge,
                Mode::GridConstant => Pad::Fill,
                _ => Pad::None,
            };
            let (order, mode) = (options.order.into(), options.mode.for_kernels());
            let filter = Filter { order, mode, pad, fill: options.cval, axes: axes.clone() };
            (coefficients, margin) = (prefilter(op, coefficients, filter, float), pad.margin());
        }
        Self { coefficients, dims, axes, margin, options, float, output, kind: PhantomData }
    }

    /// The shape of the images.
    pub fn dims(&self) -> [usize; D] {
        self.dims
    }

    /// The options that it was made with.
    pub fn options(&self) -> &SplineOptions {
        &self.options
    }

    /// The same splines with float results, like SciPy's `output=np.float32`.
    #[must_use]
    pub fn with_float_output(self, dtype: FloatDType) -> Spline<D> {
        self.with_output(dtype.into())
    }

    /// The same splines with integer results, like SciPy's `output=np.uint8`. They round half away
    /// from zero and saturate, and have no gradient.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn::tensor::IntDType;
    /// use burn_geometry::ndimage::{Spline, SplineOptions};
    ///
    /// # let device = Device::flex();
    /// let levels = Tensor::<3>::from_floats([[[-7.0, 2.5, 300.0]]], &device);
    /// let spline = Spline::new(levels, &SplineOptions::default().with_order(1));
    /// let bytes = spline.with_int_output(IntDType::U8).shift(0.0);
    /// assert_eq!(bytes.into_data(), TensorData::from([[[0u8, 3, 255]]]));
    /// ```
    #[must_use]
    pub fn with_int_output(self, dtype: IntDType) -> Spline<D, Int> {
        self.with_output(dtype.into())
    }

    fn with_output<Kind: Numeric>(self, output: DType) -> Spline<D, Kind> {
        let Self { coefficients, dims, axes, margin, options, float, .. } = self;
        Spline { coefficients, dims, axes, margin, options, float, output, kind: PhantomData }
    }

    #[track_caller]
    pub(super) fn sample(&self, request: Request) -> SampleOutputs<Arg> {
        let Request { op, mapping, shape, rows, is_double, mut tensors, gradient } = request;
        let [images, channels] = [self.dims[0], self.dims[1]];
        let is_indexed = tensors.index.is_present();
        let rows = if rows == 1 && !is_indexed { images } else { rows };
        let with_planes = |planes| [&[rows, planes], &shape[..]].concat();
        let dims = with_planes(channels);
        check_spatial(op, "the result", &dims, &shape);
        let has_samples = !self.dims[2..].contains(&0) || dims.contains(&0);
        require!(op, "input", has_samples, "have a sample on every spatial axis", self.dims);

        let device = self.coefficients.device();
        require!(
            op,
            "output",
            device.supports_dtype(self.output),
            "be a dtype of {device:?}",
            self.output
        );
        let is_double = is_double || self.output == DType::F64;
        let launch =
            Launch { name: op, device, float: if is_double { DType::F64 } else { self.float } };
        let outputs = SampleOutputs {
            value: Want::new(dims, self.output),
            gradient: Want::new(with_planes(channels * (D - 2)), self.output).only_if(gradient),
        };
        let sample = Sample {
            order: self.options.order.into(),
            mode: self.options.mode.for_kernels(),
            fill: self.options.cval,
            margin: self.margin,
            axes: self.axes.clone(),
            mapping,
            shape,
        };
        tensors.values = self.coefficients.clone();
        launch.run(sample, tensors, outputs)
    }
}

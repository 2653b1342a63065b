use std::sync::{Arc, OnceLock};

use burn::tensor::{Bool, Int, Tensor};
use burn_geometry_kernels::curve::{
    self as kernel, ProgressInputs, ProgressOutputs, ProjectInputs, ProjectOutputs, WindowInputs,
    WindowOutputs,
};

use super::{Curves, InterpolateOptions, arc_length, interpolate};
use crate::backend::Launch;
use crate::bvh::{self, NearestOptions, SegmentBvh};
use crate::check::{self, require};
use crate::options::options;
use crate::{Padding, Queries};

options! {
    /// The options of [`project`], [`project_near`], [`unproject`] and [`progress`].
    FrenetOptions {
        /// What stands for the results of a bad query.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// 2-D curves, measured and indexed once, to give Frenet coordinates: an arc length along the
/// curve and a lateral offset from it, positive to the left.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{Curves, ReferencePaths};
///
/// # let device = Device::flex();
/// let road = Curves::open(Tensor::from_floats([[[0.0, 0.0], [3.0, 4.0]]], &device));
/// assert_eq!(ReferencePaths::new(&road).lengths().into_scalar::<f32>(), 5.0);
/// ```
#[derive(Clone, Debug)]
pub struct ReferencePaths {
    curves: Curves,
    /// `[C, N + 1]`: 0, then the arc length at the end of each segment.
    arcs: Tensor<2>,
    lengths: Tensor<1>,
    /// Built when [`project`] first needs it.
    bvh: Arc<OnceLock<SegmentBvh>>,
}

impl ReferencePaths {
    /// Prepares open or closed 2-D curves. Gradients of queries reach their points; as with
    /// any tracked result, prepare them anew after each backward pass.
    #[track_caller]
    pub fn new(curves: &Curves) -> Self {
        const OP: &str = "ReferencePaths::new";
        check::coordinates(OP, "curves", &curves.points, &[2]);
        let measured = arc_length::measure(OP, curves, Padding::Nan, true);
        Self {
            curves: curves.clone(),
            arcs: measured.cumulative,
            lengths: measured.lengths,
            bvh: Arc::default(),
        }
    }

    /// The curves.
    pub fn curves(&self) -> &Curves {
        &self.curves
    }

    /// The length of each curve, or NaN if it has a non-finite point.
    pub fn lengths(&self) -> Tensor<1> {
        self.lengths.clone()
    }

    #[track_caller]
    fn describe(
        &self,
        op: &'static str,
        queries: Queries<3>,
        segments: Tensor<2, Int>,
        options: &FrenetOptions,
    ) -> Projected {
        let (launch, dims) = (Launch::like(op, &self.arcs), queries.values.dims());
        let results = launch.run(
            kernel::Project { closed: self.curves.closed, zero_padding: options.padding.is_zero() },
            ProjectInputs {
                curves: self.curves.points().into(),
                counts: self.curves.counts().into(),
                arcs: (&self.arcs).into(),
                points: queries.values.into(),
                index: queries.index.into(),
                segments: (&segments).into(),
            },
            ProjectOutputs {
                along: launch.floats(segments.dims()),
                across: launch.floats(segments.dims()),
                nearest: launch.floats(dims),
                tangents: launch.floats(dims),
            },
        );
        Projected {
            arc_lengths: results.along.tensor(),
            offsets: results.across.tensor(),
            points: results.nearest.tensor(),
            tangents: results.tangents.tensor(),
            segments,
        }
    }

    #[track_caller]
    fn checked(&self, op: &str, points: Queries<3>) -> Queries<3> {
        points.checked(op, "points", 2, self.arcs.dtype(), self.arcs.dims()[0])
    }

    /// Checks two `[B, Q]` tensors of coordinates.
    #[track_caller]
    fn check_pair(&self, op: &str, names: [&str; 2], first: &Queries<2>, second: &Tensor<2>) {
        first.check_maps(op, names[0], self.arcs.dims()[0]);
        check::shape(op, names[1], &second.dims(), &first.values.dims());
        check::same_dtype(op, names[0], first.values.dtype(), self.arcs.dtype());
        check::same_dtype(op, names[1], second.dtype(), self.arcs.dtype());
        check::same_device(op, names[1], &second.device(), &self.arcs.device());
    }
}

/// The result of [`project`] and [`project_near`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Projected {
    /// `[B, Q]`: the arc length of the nearest point; on a loop, below its length.
    pub arc_lengths: Tensor<2>,
    /// `[B, Q]`: the distance to the nearest point, negative on the curve's right. Past an open
    /// end or a window's edge, that includes the distance along the curve.
    pub offsets: Tensor<2>,
    /// `[B, Q, 2]`: the nearest point.
    pub points: Tensor<3>,
    /// `[B, Q, 2]`: the unit direction of the segment that it lies on.
    pub tangents: Tensor<3>,
    segments: Tensor<2, Int>,
}

impl Projected {
    /// Which queries are not padding, `[B, Q]`.
    pub fn mask(&self) -> Tensor<2, Bool> {
        self.segments.clone().greater_equal_elem(0)
    }
}

/// The Frenet coordinates of `points`, `[B, Q, 2]`, at the nearest place on their curve.
///
/// All results are differentiable by the points and the curves, the offset also on the curve
/// itself. Ties go to the earliest segment. A non-finite point, an empty curve and a curve with a
/// non-finite point give padding.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves, ReferencePaths};
///
/// # let device = Device::flex();
/// let road = Curves::open(Tensor::from_floats([[[0.0, 0.0], [8.0, 0.0]]], &device));
/// let car = Tensor::<3>::from_floats([[[2.0, -1.5]]], &device);
/// let place = curve::project(&ReferencePaths::new(&road), car, &Default::default());
/// assert_eq!(place.arc_lengths.into_scalar::<f32>(), 2.0);
/// assert_eq!(place.offsets.into_scalar::<f32>(), -1.5);
/// ```
#[track_caller]
pub fn project(
    paths: &ReferencePaths,
    points: impl Into<Queries<3>>,
    options: &FrenetOptions,
) -> Projected {
    const OP: &str = "curve::project";
    let queries = paths.checked(OP, points.into());
    let bvh = paths.bvh.get_or_init(|| SegmentBvh::new(&paths.curves().into()));
    let segments =
        bvh::nearest(bvh, queries.clone(), &NearestOptions::default().with_points(false)).segments;
    paths.describe(OP, queries, segments, options)
}

/// Like [`project`], but keeps to the leg of a hairpin or crossing that each point was last on.
///
/// It picks the segment that comes nearest within `window` either side of the `previous` arc
/// lengths, `[B, Q]`, and projects onto that segment. The window crosses a loop's start line. A
/// non-finite previous arc length gives padding. The cost grows with the segments in the window,
/// which should cover the farthest that a point can have moved.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves, ReferencePaths};
///
/// # let device = Device::flex();
/// let hairpin = [[[0.0, 0.0], [8.0, 0.0], [8.0, 1.0], [0.0, 1.0]]];
/// let paths = ReferencePaths::new(&Curves::open(Tensor::from_floats(hairpin, &device)));
/// let car = Tensor::<3>::from_floats([[[4.0, 0.75]]], &device);
/// let previous = Tensor::from_floats([[3.5]], &device);
/// let place = curve::project_near(&paths, car, previous, 2.0, &Default::default());
/// assert_eq!(place.arc_lengths.into_scalar::<f32>(), 4.0);
/// ```
#[track_caller]
pub fn project_near(
    paths: &ReferencePaths,
    points: impl Into<Queries<3>>,
    previous: Tensor<2>,
    window: f64,
    options: &FrenetOptions,
) -> Projected {
    const OP: &str = "curve::project_near";
    let (launch, queries) = (Launch::like(OP, &paths.arcs), paths.checked(OP, points.into()));
    let dims = previous.dims();
    check::shape(OP, "previous", &dims, &queries.values.dims()[..2]);
    check::same_dtype(OP, "previous", previous.dtype(), launch.float);
    require!(OP, "window", window >= 0.0, "be at least 0", window);
    let inputs = WindowInputs {
        curves: paths.curves.points().into(),
        counts: paths.curves.counts().into(),
        arcs: (&paths.arcs).into(),
        points: (&queries.values).into(),
        previous: previous.into(),
        index: queries.index.as_ref().into(),
    };
    let op = kernel::Window { closed: paths.curves.closed, reach: window };
    let segments = launch.run(op, inputs, WindowOutputs { segments: launch.ints(dims) }).segments;
    paths.describe(OP, queries, segments.tensor(), options)
}

/// The points at Frenet coordinates: `arc_lengths` and `offsets` of shape `[B, Q]` give `[B, Q, 2]`.
///
/// It undoes [`project`] wherever the nearest point is not a vertex. Arc lengths wrap or clamp as
/// in [`interpolate`], and what is padding there, or has a non-finite offset, is padding here. It
/// is differentiable by both coordinates and by the curves.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves, ReferencePaths};
///
/// # let device = Device::flex();
/// let road = Curves::open(Tensor::from_floats([[[0.0, 0.0], [0.0, 8.0]]], &device));
/// let [along, across] = [2.0, 1.0].map(|value| Tensor::<2>::full([1, 1], value, &device));
/// let point = curve::unproject(&ReferencePaths::new(&road), along, across, &Default::default());
/// assert_eq!(point.into_data(), TensorData::from([[[-1.0f32, 2.0]]]));
/// ```
#[track_caller]
pub fn unproject(
    paths: &ReferencePaths,
    arc_lengths: impl Into<Queries<2>>,
    offsets: Tensor<2>,
    options: &FrenetOptions,
) -> Tensor<3> {
    let queries = arc_lengths.into();
    paths.check_pair("curve::unproject", ["arc_lengths", "offsets"], &queries, &offsets);
    let found = interpolate(
        &paths.curves,
        queries,
        &InterpolateOptions::default().with_padding(Padding::Zero),
    );
    if offsets.shape().num_elements() == 0 {
        return found.points;
    }
    let unreal = found.mask().bool_and(offsets.clone().is_finite()).bool_not();
    let tangents = found.tangents.expect("tangents are on by default");
    let normals = Tensor::cat(vec![-tangents.clone().narrow(2, 1, 1), tangents.narrow(2, 0, 1)], 2);
    let points = found.points + normals * offsets.mask_fill(unreal.clone(), 0.0).unsqueeze_dim(2);
    let unreal = unreal.unsqueeze_dim::<3>(2).expand(points.dims());
    points.mask_fill(unreal, if options.padding.is_zero() { 0.0 } else { f32::NAN })
}

/// The arc length gained in going `from` one place `to` another, both `[B, Q]`. On a loop of length
/// `L` it is taken the short way, in `[-L/2, L/2)`, so crossing the start line is a small step.
///
/// It is differentiable by both and by the curves. A non-finite arc length or curve gives padding,
/// and sends back no gradient.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::curve::{self, Curves, ReferencePaths};
///
/// # let device = Device::flex();
/// let square = [[[0.0, 0.0], [10.0, 0.0], [10.0, 10.0], [0.0, 10.0]]];
/// let paths = ReferencePaths::new(&Curves::closed(Tensor::from_floats(square, &device)));
/// let [from, to] = [39.0, 1.0].map(|along| Tensor::<2>::full([1, 1], along, &device));
/// let gained = curve::progress(&paths, from, to, &Default::default());
/// assert_eq!(gained.into_scalar::<f32>(), 2.0);
/// ```
#[track_caller]
pub fn progress(
    paths: &ReferencePaths,
    from: impl Into<Queries<2>>,
    to: Tensor<2>,
    options: &FrenetOptions,
) -> Tensor<2> {
    let (launch, from) = (Launch::like("curve::progress", &paths.arcs), from.into());
    paths.check_pair(launch.name, ["from", "to"], &from, &to);
    let outputs = ProgressOutputs { progress: launch.floats(to.dims()) };
    let inputs = ProgressInputs {
        lengths: paths.lengths().into(),
        from: from.values.into(),
        to: to.into(),
        index: from.index.into(),
    };
    let op =
        kernel::Progress { closed: paths.curves.closed, zero_padding: options.padding.is_zero() };
    launch.run(op, inputs, outputs).progress.tensor()
}

use burn::tensor::{DType, Device, Int, Tensor, TensorData};
use burn_geometry_kernels::bvh as kernel;
use serde::{Deserialize, Serialize};

use crate::backend::{Arg, Launch, Want};
use crate::check::{self, require};
use crate::curve::Curves;

/// Vertex numbers share 32 bits with a few flags.
pub(super) const MOST_VERTICES: usize = 1 << 27;

/// What a run of vertices stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// Separate points.
    Points,
    /// Separate segments, in any order, from each pair of vertices. An odd one out is ignored.
    Segments,
    /// An open polyline. One of a single vertex is a point.
    Line,
    /// A closed polyline with no interior. Its last vertex joins its first.
    Loop,
    /// A loop that bounds an area. By the default [`FillRule`] it may wind either way, and a ring
    /// inside another is a hole.
    Ring,
}

/// Which places the rings of one geometry enclose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FillRule {
    /// Those within an odd number of rings, whichever way they wind. An overlap is a hole.
    #[default]
    EvenOdd,
    /// Those that the rings wind round more often one way than the other. Rings that wind alike
    /// make a union, and a hole winds against its shell.
    NonZero,
}

impl Kind {
    fn for_kernel(self) -> kernel::Kind {
        match self {
            Self::Points => kernel::Kind::Points,
            Self::Segments => kernel::Kind::Segments,
            Self::Line => kernel::Kind::Line,
            Self::Loop => kernel::Kind::Loop,
            Self::Ring => kernel::Kind::Ring,
        }
    }
}

/// One run of vertices in a geometry of [`Geometries::ragged`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// What the vertices stand for.
    pub kind: Kind,
    /// How many there are.
    pub vertices: usize,
}

impl Part {
    /// A part of `vertices` vertices.
    pub fn new(kind: Kind, vertices: usize) -> Self {
        Self { kind, vertices }
    }
}

/// A set of `G` planar geometries, each made of parts: points, lines or rings.
///
/// A segment is numbered by the place of its first vertex within its geometry's storage, padding
/// included. Vertices are f32 or f64, and a set holds at most 2²⁷.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::bvh::{Geometries, Kind, Part};
///
/// # let device = Device::flex();
/// // A triangle, then a geometry of two points.
/// let vertices = [[0.0, 0.0], [4.0, 0.0], [0.0, 3.0], [7.0, 7.0], [8.0, 9.0]];
/// let parts = [[Part::new(Kind::Ring, 3)], [Part::new(Kind::Points, 2)]];
/// let set = Geometries::ragged(Tensor::from_floats(vertices, &device), &parts);
/// assert_eq!(set.len(), 2);
/// ```
#[derive(Clone, Debug)]
pub struct Geometries {
    pub(super) vertices: Arg,
    pub(super) layout: Layout,
    fill_rule: FillRule,
    pub(super) device: Device,
    pub(super) dtype: DType,
}

#[derive(Clone, Debug)]
pub(super) enum Layout {
    /// Every part has the same room, and every geometry the same number of parts.
    Padded {
        kind: Kind,
        counts: Box<Arg>,
        /// `[G, N]`, in contours: the vertex that each is joined to, or -1.
        successors: Box<Arg>,
    },
    Ragged(Box<Ragged>),
}

impl Layout {
    fn padded(kind: Kind, counts: Option<Tensor<1, Int>>) -> Self {
        Self::Padded { kind, counts: Box::new(counts.into()), successors: Box::default() }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Ragged {
    pub parts: std::sync::Arc<[Vec<Part>]>,
    /// The rings, counted among all parts, that wind against the order of their vertices.
    pub reversed: std::sync::Arc<[usize]>,
    /// The vertices of each geometry.
    pub sizes: Vec<usize>,
    pub offsets: Tensor<1, Int>,
    /// The geometry of each vertex.
    pub owners: Tensor<1, Int>,
    links: Arg,
}

impl Geometries {
    /// One part for each geometry, from `vertices` of shape `[G, N, 2]`.
    #[track_caller]
    pub fn new(vertices: Tensor<3>, kind: Kind) -> Self {
        Self::of("Geometries::new", vertices, Layout::padded(kind, None))
    }

    /// `P` parts for each geometry, from `vertices` of shape `[G, P, N, 2]`: the two walls of a
    /// road, say, or a shell and its holes. Segment `i` of part `p` is number `p * N + i`.
    #[track_caller]
    pub fn multipart(vertices: Tensor<4>, kind: Kind) -> Self {
        Self::of("Geometries::multipart", vertices, Layout::padded(kind, None))
    }

    /// Geometries of any sizes and kinds, without padding. Their parts take consecutive runs of
    /// `vertices`, of shape `[V, 2]`.
    ///
    /// This uploads the structure, so call it outside a captured step, and
    /// [`with_vertices`](Self::with_vertices) inside.
    #[track_caller]
    pub fn ragged(vertices: Tensor<2>, geometries: &[impl AsRef<[Part]>]) -> Self {
        Self::ragged_with_reversed(vertices, geometries, Vec::new())
    }

    #[track_caller]
    pub(super) fn ragged_with_reversed(
        vertices: Tensor<2>,
        geometries: &[impl AsRef<[Part]>],
        reversed: Vec<usize>,
    ) -> Self {
        const OP: &str = "Geometries::ragged";
        let total = |parts: &[Part]| {
            parts.iter().fold(0usize, |sum, part| sum.saturating_add(part.vertices))
        };
        let sizes: Vec<usize> = geometries.iter().map(|parts| total(parts.as_ref())).collect();
        let parts: Vec<Part> =
            geometries.iter().flat_map(|parts| parts.as_ref()).copied().collect();
        check::shape(OP, "vertices", &vertices.dims(), &[total(&parts), 2]);

        let launch = Launch::like(OP, &vertices);
        let upload = |values: Vec<i32>| {
            let len = values.len();
            Tensor::<1, Int>::from_data(
                TensorData::new(values, [len]),
                (&launch.device, DType::I32),
            )
        };
        let mut kinds: Vec<i32> = parts.iter().map(|part| part.kind.for_kernel() as i32).collect();
        reversed.iter().for_each(|&ring| kinds[ring] = kernel::Kind::ReversedRing as i32);
        let inputs = kernel::LinkInputs {
            offsets: upload(offsets(parts.iter().map(|part| part.vertices))).into(),
            kinds: upload(kinds).into(),
            ..Default::default()
        };
        let owners = sizes
            .iter()
            .enumerate()
            .flat_map(|(owner, &size)| std::iter::repeat_n(owner as i32, size));
        let ragged = Ragged {
            parts: geometries.iter().map(|parts| parts.as_ref().to_vec()).collect(),
            reversed: reversed.into(),
            offsets: upload(offsets(sizes.iter().copied())),
            owners: upload(owners.collect()),
            links: link(&launch, parts.len(), Kind::Line, inputs, total(&parts)),
            sizes,
        };
        Self::of(OP, vertices, Layout::Ragged(Box::new(ragged)))
    }

    /// Rings in which each vertex names the next. No two may name the same.
    #[track_caller]
    pub(crate) fn linked(op: &str, vertices: Tensor<3>, successors: Tensor<2, Int>) -> Self {
        let successors = Box::new(successors.into());
        Self::of(
            op,
            vertices,
            Layout::Padded { kind: Kind::Ring, counts: Box::default(), successors },
        )
    }

    #[track_caller]
    fn of<const D: usize>(op: &str, vertices: Tensor<D>, layout: Layout) -> Self {
        check::coordinates(op, "vertices", &vertices, &[2]);
        let count = vertices.shape().num_elements() / 2;
        require!(op, "vertices", count <= MOST_VERTICES, "number at most {MOST_VERTICES}", count);
        Self {
            device: vertices.device(),
            dtype: vertices.dtype(),
            vertices: vertices.into(),
            layout,
            fill_rule: FillRule::EvenOdd,
        }
    }

    /// Says how many vertices of each part are real, clamped to `0..=N`. `counts` has shape `[G]`
    /// after [`new`](Self::new) and `[G, P]` after [`multipart`](Self::multipart).
    ///
    /// # Panics
    /// If the set is [ragged](Self::ragged), and so has no padding.
    #[must_use]
    #[track_caller]
    pub fn with_counts<const D: usize>(mut self, counts: Tensor<D, Int>) -> Self {
        const OP: &str = "Geometries::with_counts";
        let shape = self.vertices.shape();
        let Layout::Padded { counts: slot, .. } = &mut self.layout else {
            panic!("{OP}: a ragged set has no padding to count");
        };
        check::shape(OP, "counts", &counts.dims(), &shape[..shape.len() - 2]);
        **slot = counts.into();
        self
    }

    /// The same structure on other `vertices` of the same shape.
    #[must_use]
    #[track_caller]
    pub fn with_vertices<const D: usize>(self, vertices: Tensor<D>) -> Self {
        const OP: &str = "Geometries::with_vertices";
        check::shape(OP, "vertices", &vertices.dims(), &self.vertices.shape());
        Self::of(OP, vertices, self.layout).with_fill_rule(self.fill_rule)
    }

    /// The same set with another rule for the interior of its rings. A signed distance is negative
    /// there, and goes to the nearest ring even where that runs through the interior.
    ///
    /// Set the rule before you [save](Self::save) polygons from a `GeoFrame`. Only a file with the
    /// non-zero rule says which rings are holes; in another, rings wind as their vertices do.
    ///
    /// ```
    /// use burn::prelude::*;
    /// use burn_geometry::bvh::{self, FillRule, Geometries, Kind, NearestOptions, SegmentBvh};
    ///
    /// # let device = Device::flex();
    /// let square = Tensor::<4>::from_floats([[[[0.0, 0.0], [4.0, 0.0], [4.0, 4.0], [0.0, 4.0]]]], &device);
    /// let both = Geometries::multipart(Tensor::cat(vec![square.clone(), square + 2.0], 1), Kind::Ring);
    /// let union = SegmentBvh::new(&both.with_fill_rule(FillRule::NonZero));
    /// let in_both = Tensor::<3>::from_floats([[[3.0, 3.0]]], &device);
    /// let found = bvh::nearest(&union, in_both, &NearestOptions::default().with_signed(true));
    /// assert_eq!(found.distances.into_scalar::<f32>(), -1.0);
    /// ```
    #[must_use]
    pub fn with_fill_rule(mut self, fill_rule: FillRule) -> Self {
        self.fill_rule = fill_rule;
        self
    }

    /// The rule for the interior of the rings.
    pub fn fill_rule(&self) -> FillRule {
        self.fill_rule
    }

    /// The vertices, in the shape they were given in, of which `D` is the rank.
    #[track_caller]
    pub fn vertices<const D: usize>(&self) -> Tensor<D> {
        let rank = self.vertices.shape().len();
        require!("Geometries::vertices", "D", D == rank, "be {rank}", D);
        self.vertices.clone().tensor()
    }

    /// The parts of each geometry of a [ragged](Self::ragged) set, which place its segments.
    pub fn parts(&self) -> Option<&[Vec<Part>]> {
        self.ragged_layout().map(|ragged| &*ragged.parts)
    }

    /// For [contours](crate::sdf::contours), `[G, N]`: the vertex that each is joined to, or -1.
    pub fn successors(&self) -> Option<Tensor<2, Int>> {
        match &self.layout {
            Layout::Padded { successors, .. } => successors.clone().optional(),
            Layout::Ragged(_) => None,
        }
    }

    /// `G`, the number of geometries.
    pub fn len(&self) -> usize {
        match &self.layout {
            Layout::Padded { .. } => self.vertices.shape()[0],
            Layout::Ragged(ragged) => ragged.sizes.len(),
        }
    }

    /// Whether the set has no geometries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn vertex_count(&self) -> usize {
        self.vertices.shape().num_elements() / 2
    }

    pub(super) fn longest(&self) -> usize {
        match &self.layout {
            Layout::Padded { .. } => self.vertex_count() / self.len().max(1),
            Layout::Ragged(ragged) => ragged.sizes.iter().copied().max().unwrap_or(0),
        }
    }

    pub(super) fn ragged_layout(&self) -> Option<&Ragged> {
        match &self.layout {
            Layout::Padded { .. } => None,
            Layout::Ragged(ragged) => Some(ragged),
        }
    }

    pub(super) fn launch(&self, op: &'static str) -> Launch {
        Launch { name: op, device: self.device.clone(), float: self.dtype }
    }

    /// Which segment starts at each vertex.
    pub(super) fn links(&self, launch: &Launch) -> Arg {
        match &self.layout {
            Layout::Ragged(ragged) => ragged.links.clone(),
            Layout::Padded { kind, counts, successors } => {
                let shape = self.vertices.shape();
                let inputs = kernel::LinkInputs {
                    vertices: self.vertices.clone(),
                    counts: Arg::clone(counts),
                    successors: Arg::clone(successors),
                    ..Default::default()
                };
                link(
                    launch,
                    shape[..shape.len() - 2].iter().product(),
                    *kind,
                    inputs,
                    self.vertex_count(),
                )
            }
        }
    }
}

/// 2-D curves as lines or loops.
impl From<&Curves> for Geometries {
    #[track_caller]
    fn from(curves: &Curves) -> Self {
        let kind = if curves.closed { Kind::Loop } else { Kind::Line };
        Self::of("Geometries::from", curves.points(), Layout::padded(kind, curves.counts()))
    }
}

/// 0, and the end of each of a sequence of runs.
pub(super) fn offsets(sizes: impl Iterator<Item = usize>) -> Vec<i32> {
    let ends = sizes.scan(0, |end, size| {
        *end += size as i32;
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

fn link(
    launch: &Launch,
    parts: usize,
    kind: Kind,
    inputs: kernel::LinkInputs<Arg>,
    vertices: usize,
) -> Arg {
    let outputs = kernel::LinkOutputs { links: Want::new([vertices], DType::I32) };
    launch.run(kernel::Link { parts, kind: kind.for_kernel() }, inputs, outputs).links
}

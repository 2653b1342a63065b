use burn::tensor::{Int, Tensor};
use burn_geometry_kernels::contact::{Kind, PairInputs, Pairing};

use crate::backend::{Arg, Launch};
use crate::check::{self, require};
use crate::splice::{Columns, Run};
use crate::{Padding, Poses};

/// The corners of a polygon. A pair takes time in proportion to the product of theirs.
const MOST_CORNERS: usize = 64;

/// `B` rows of `N` convex shapes of one kind, in the plane or in space.
///
/// Where a constructor takes several tensors, either of their first two axes may be 1 to serve all.
#[derive(Clone, Debug)]
pub struct Colliders {
    values: Arg,
    counts: Option<Tensor<2, Int>>,
    kind: Kind,
    dimensions: usize,
}

impl Colliders {
    fn of<const RANK: usize>(values: Tensor<RANK>, kind: Kind, dimensions: usize) -> Self {
        Self { values: values.into(), counts: None, kind, dimensions }
    }

    /// Planar boxes from `[B, N, 5]` as (x, y, width, height, angle), as detectors give them. The position
    /// is the centre's, and the angle is in radians, anticlockwise.
    #[track_caller]
    pub fn rectangles(boxes: Tensor<3>) -> Self {
        check::coordinates("Colliders::rectangles", "boxes", &boxes, &[5]);
        Self::of(boxes, Kind::Box, 2)
    }

    /// Boxes that are centred on `[B, N]` `poses`, with the full `sizes`, `[B, N, D]`, along their own axes.
    #[track_caller]
    pub fn boxes(poses: &Poses, sizes: Tensor<3>) -> Self {
        let (mut columns, dimensions) =
            (Columns::like("Colliders::boxes", &poses.values), poses.dimensions());
        let sizes = columns.checked("sizes", &sizes, dimensions);
        let turns = Run(poses.values().into(), dimensions, poses.values.dims()[2] - dimensions);
        Self::of(
            columns.join([Run(poses.values().into(), 0, dimensions), sizes, turns]),
            Kind::Box,
            dimensions,
        )
    }

    /// Convex polygons from `vertices` of shape `[B, N, V, 2]`, wound either way. `V` is at most 64.
    /// Convexity is not checked, and results for other polygons have no meaning.
    #[track_caller]
    pub fn polygons(vertices: Tensor<4>) -> Self {
        const OP: &str = "Colliders::polygons";
        check::coordinates(OP, "vertices", &vertices, &[2]);
        let dims = vertices.dims();
        require!(
            OP,
            "vertices",
            dims[2] <= MOST_CORNERS,
            "number at most {MOST_CORNERS} in a polygon",
            dims
        );
        Self::of(vertices, Kind::Polygon, 2)
    }

    /// Says how many vertices of each polygon are real, `[B, N]`, clamped to `0..=V`. A polygon of one or
    /// two is a point or a segment. One of none overlaps nothing, and is infinitely far.
    #[must_use]
    #[track_caller]
    pub fn with_counts(self, counts: Tensor<2, Int>) -> Self {
        const OP: &str = "Colliders::with_counts";
        require!(OP, "self", self.kind == Kind::Polygon, "be polygons", self.kind);
        check::shape(OP, "counts", &counts.dims(), &self.dims());
        Self { counts: Some(counts), ..self }
    }

    /// Spheres, or in the plane discs, from `centres`, `[B, N, D]`, and `radii`, `[B, N]`.
    #[track_caller]
    pub fn spheres(centres: Tensor<3>, radii: Tensor<2>) -> Self {
        const OP: &str = "Colliders::spheres";
        check::coordinates(OP, "centres", &centres, &[2, 3]);
        let (mut columns, dimensions) = (Columns::like(OP, &centres), centres.dims()[2]);
        let runs =
            [columns.checked("centres", &centres, dimensions), columns.checked("radii", &radii, 1)];
        Self::of(columns.join(runs), Kind::Sphere, dimensions)
    }

    /// All that lies within `radii`, `[B, N]`, of the segments from `starts` to `ends`, both `[B, N, D]`.
    #[track_caller]
    pub fn capsules(starts: Tensor<3>, ends: Tensor<3>, radii: Tensor<2>) -> Self {
        const OP: &str = "Colliders::capsules";
        check::coordinates(OP, "starts", &starts, &[2, 3]);
        let (mut columns, dimensions) = (Columns::like(OP, &starts), starts.dims()[2]);
        let runs = [
            columns.checked("starts", &starts, dimensions),
            columns.checked("ends", &ends, dimensions),
            columns.checked("radii", &radii, 1),
        ];
        Self::of(columns.join(runs), Kind::Capsule, dimensions)
    }

    /// `[B, N]`.
    pub fn dims(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.values.shape()[axis])
    }

    /// `D`, which is 2 or 3.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }
}

/// A call on two sets of colliders.
pub(super) struct Pairs {
    pub launch: Launch,
    pub pairing: Pairing,
    pub inputs: PairInputs<Arg>,
    /// Of a result with a number for each pair.
    pub shape: Vec<usize>,
}

impl Pairs {
    #[track_caller]
    pub fn new(
        op: &'static str,
        left: &Colliders,
        right: &Colliders,
        all: bool,
        padding: Padding,
    ) -> Self {
        let (dimensions, float) = (left.dimensions, left.values.dtype());
        require!(
            op,
            "right",
            right.dimensions == dimensions,
            "have {dimensions} dimensions",
            right.dimensions
        );
        check::same_dtype(op, "right", right.values.dtype(), float);
        let [rows, count] = right.dims();
        let matched = if all { [left.dims()[0], count] } else { left.dims() };
        let [rows, common] = check::broadcast(op, "right", &[rows, count], matched);
        let shape = if all { [rows, left.dims()[1], count] } else { [rows, common, 1] };
        Self {
            launch: Launch { name: op, device: left.values.device(), float },
            pairing: Pairing {
                kinds: [left.kind, right.kind],
                dimensions,
                all,
                shape,
                zero_padding: padding.is_zero(),
            },
            inputs: PairInputs {
                left: left.values.clone(),
                left_counts: left.counts.clone().into(),
                right: right.values.clone(),
                right_counts: right.counts.clone().into(),
            },
            shape: shape[..2 + usize::from(all)].to_vec(),
        }
    }
}

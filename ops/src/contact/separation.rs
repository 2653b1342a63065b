use burn::tensor::Tensor;
use burn_geometry_kernels::contact::{self as kernel, SeparationOutputs};

use super::Colliders;
use super::colliders::Pairs;
use crate::Padding;
use crate::options::options;

options! {
    /// The options of [`separation`] and [`separation_all_pairs`].
    SeparationOptions in contact {
        /// Whether to give the normals.
        normals, with_normals: bool = true;
        /// Whether to give the witness points.
        points, with_points: bool = true;
        /// What stands for a normal or a point that does not exist.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// How far apart pairs are, as `[B, N]` for matched pairs or `[B, N, M]` for all. Normals and points
/// have a further axis of `D`, so `NEXT` is `RANK + 1`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Separation<const RANK: usize, const NEXT: usize> {
    /// The gap, or minus the length of the shortest move that parts the two.
    pub distances: Tensor<RANK>,
    /// The unit direction in which the right collider moves away fastest, unless
    /// [declined](SeparationOptions::normals).
    pub normals: Option<Tensor<NEXT>>,
    /// The witness on the left collider, unless [declined](SeparationOptions::points): its nearest point
    /// to the right one, or its deepest within it.
    pub left_points: Option<Tensor<NEXT>>,
    /// The witness on the right collider, which is the left one plus the normal times the distance.
    pub right_points: Option<Tensor<NEXT>>,
}

/// The signed distance between matched colliders. Either side may have one collider for all.
///
/// All results are differentiable by all the colliders' numbers. Raising the distance parts two that
/// overlap, even equal ones. Where several normals are equally good, one is chosen. Where faces lie flat
/// against each other, the witnesses are a mean of the places that they could have.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::contact::{self, Colliders};
///
/// # let device = Device::flex();
/// let point = |xyz: [f32; 3]| Tensor::<3>::from_floats([[xyz]], &device);
/// let radius = Tensor::<2>::ones([1, 1], &device);
/// let arm = Colliders::capsules(point([0.0, 0.0, 0.0]), point([4.0, 0.0, 0.0]), radius.clone());
/// let ball = Colliders::spheres(point([3.0, 0.0, 1.5]), radius);
/// let contact = contact::separation(&arm, &ball, &Default::default());
/// assert_eq!(contact.distances.into_scalar::<f32>(), -0.5);
/// assert_eq!(contact.left_points.unwrap().into_data(), TensorData::from([[[3.0f32, 0.0, 1.0]]]));
/// ```
#[track_caller]
pub fn separation(
    left: &Colliders,
    right: &Colliders,
    options: &SeparationOptions,
) -> Separation<2, 3> {
    separate(Pairs::new("contact::separation", left, right, false, options.padding), options)
}

/// [`separation`] of each of a row's `N` left colliders from each of its `M` right ones, as `[B, N, M]`.
/// In a set against itself, each collider overlaps itself too, so mask the diagonal.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::contact::{self, Colliders};
///
/// # let device = Device::flex();
/// let centres = Tensor::from_floats([[[0.0, 0.0], [5.0, 0.0]]], &device);
/// let discs = Colliders::spheres(centres, Tensor::ones([1, 1], &device));
/// let contacts = contact::separation_all_pairs(&discs, &discs, &Default::default());
/// assert_eq!(contacts.distances.into_data(), TensorData::from([[[-2.0f32, 3.0], [3.0, -2.0]]]));
/// ```
#[track_caller]
pub fn separation_all_pairs(
    left: &Colliders,
    right: &Colliders,
    options: &SeparationOptions,
) -> Separation<3, 4> {
    separate(
        Pairs::new("contact::separation_all_pairs", left, right, true, options.padding),
        options,
    )
}

#[track_caller]
fn separate<const RANK: usize, const NEXT: usize>(
    pairs: Pairs,
    options: &SeparationOptions,
) -> Separation<RANK, NEXT> {
    let Pairs { launch, pairing, inputs, shape } = pairs;
    let vectors =
        |wanted| launch.floats([&shape[..], &[pairing.dimensions]].concat()).only_if(wanted);
    let outputs = SeparationOutputs {
        distance: launch.floats(shape.clone()),
        normal: vectors(options.normals),
        left_point: vectors(options.points),
        right_point: vectors(options.points),
    };
    let results = launch.run(kernel::Separation(pairing), inputs, outputs);
    Separation {
        distances: results.distance.tensor(),
        normals: results.normal.optional(),
        left_points: results.left_point.optional(),
        right_points: results.right_point.optional(),
    }
}

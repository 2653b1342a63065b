use burn::tensor::Tensor;
use burn_geometry_kernels::contact::{self as kernel, OverlapOutputs};

use super::Colliders;
use super::colliders::Pairs;
use crate::Padding;
use crate::check::require;
use crate::options::options;

options! {
    /// The options of [`iou`] and [`iou_all_pairs`].
    IouOptions in contact {
        /// Whether to give the area or volume of each overlap.
        sizes, with_sizes: bool = false;
        /// What stands for the results of an [improper](super) collider.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// How much pairs overlap, as `[B, N]` for matched pairs or `[B, N, M]` for all.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Overlap<const RANK: usize> {
    /// The overlap's share of the union, from 0 to 1.
    pub iou: Tensor<RANK>,
    /// The overlap's area or volume, on [request](IouOptions::sizes).
    pub sizes: Option<Tensor<RANK>>,
}

/// The intersection over union of matched boxes or polygons. Either side may have one collider for all.
///
/// It is 0 if either has no area or volume. Both results are differentiable by all the colliders'
/// numbers. Pairs that do not overlap have gradient zero, so add a term of [`separation`](super::separation)
/// to a loss that must draw them together. The [module](super) has an example.
#[track_caller]
pub fn iou(left: &Colliders, right: &Colliders, options: &IouOptions) -> Overlap<2> {
    measure(Pairs::new("contact::iou", left, right, false, options.padding), options)
}

/// [`iou`] of each of a row's `N` left colliders with each of its `M` right ones, as `[B, N, M]`. Nothing
/// else of that size is stored.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::contact::{self, Colliders};
///
/// # let device = Device::flex();
/// let boxes = Tensor::from_floats([[[0.0, 0.0, 4.0, 2.0, 0.0], [1.0, 0.0, 2.0, 2.0, 0.0]]], &device);
/// let boxes = Colliders::rectangles(boxes);
/// let overlap = contact::iou_all_pairs(&boxes, &boxes, &Default::default());
/// assert_eq!(overlap.iou.into_data(), TensorData::from([[[1.0f32, 0.5], [0.5, 1.0]]]));
/// ```
#[track_caller]
pub fn iou_all_pairs(left: &Colliders, right: &Colliders, options: &IouOptions) -> Overlap<3> {
    measure(Pairs::new("contact::iou_all_pairs", left, right, true, options.padding), options)
}

#[track_caller]
fn measure<const RANK: usize>(pairs: Pairs, options: &IouOptions) -> Overlap<RANK> {
    let Pairs { launch, pairing, inputs, shape } = pairs;
    for (argument, kind) in ["left", "right"].into_iter().zip(pairing.kinds) {
        require!(launch.name, argument, !kind.is_round(), "be boxes or polygons", kind);
    }
    let outputs = OverlapOutputs {
        iou: launch.floats(shape.clone()),
        size: launch.floats(shape).only_if(options.sizes),
    };
    let results = launch.run(kernel::Overlap(pairing), inputs, outputs);
    Overlap { iou: results.iou.tensor(), sizes: results.size.optional() }
}

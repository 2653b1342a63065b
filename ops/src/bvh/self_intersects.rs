use burn::tensor::{Bool, DType, Int, Tensor};
use burn_geometry_kernels::bvh::{Crossings, CrossingsInputs, CrossingsOutputs};

use super::SegmentBvh;
use crate::backend::Want;

/// Whether each geometry crosses, touches or overlaps itself, as `[G]`.
///
/// Consecutive segments count only if one doubles back over the other; separate parts count if they
/// touch at all. Repeated vertices and lone points are ignored. A [line](super::Kind::Line) that
/// ends where it began touches itself, and a loop does not. A geometry with a non-finite vertex
/// gives true, so that a test for validity refuses it.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};
///
/// # let device = Device::flex();
/// let square = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];
/// let bow = [[0.0, 0.0], [1.0, 1.0], [1.0, 0.0], [0.0, 1.0]];
/// let loops = Geometries::new(Tensor::from_floats([square, bow], &device), Kind::Loop);
/// let crossed = bvh::self_intersects(&SegmentBvh::new(&loops));
/// assert_eq!(crossed.into_data().iter::<bool>().collect::<Vec<_>>(), [false, true]);
/// ```
#[track_caller]
pub fn self_intersects(bvh: &SegmentBvh) -> Tensor<1, Bool> {
    let [labels, reals, vertices] = bvh.buffers();
    let offsets = bvh.geometries.ragged_layout().map(|ragged| &ragged.offsets).into();
    let results = bvh.launch("bvh::self_intersects").run(
        Crossings { forest: bvh.forest() },
        CrossingsInputs { labels, reals, vertices, offsets },
        CrossingsOutputs { counts: Want::new([bvh.len()], DType::I32) },
    );
    results.counts.tensor::<1, Int>().greater_elem(0)
}

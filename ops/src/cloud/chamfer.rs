use burn::tensor::{DType, Tensor};
use burn_geometry_kernels::cloud::{Chamfer, ChamferInputs, ChamferOutputs, Meeting};
use serde::{Deserialize, Serialize};

use super::{CloudBvh, Clouds};
use crate::backend::{Launch, Want};
use crate::check::{self, require};
use crate::options::options;

/// Whose points look for their nearest in the other cloud.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Direction {
    /// Those of both, and the two means are added.
    #[default]
    Both,
    /// Those of the left cloud alone.
    LeftToRight,
    /// Those of the right cloud alone.
    RightToLeft,
}

options! {
    /// The options of [`chamfer`] and [`chamfer_all_pairs`].
    ChamferOptions in cloud {
        /// Whether the means are of squared distances.
        squared, with_squared: bool = true;
        /// Which means to take.
        direction, with_direction: Direction = Direction::Both;
    }
}

/// The Chamfer loss of matched clouds, `[B]`: the mean squared distance from a left point to the nearest
/// right one, plus the same the other way. Either side may have one cloud for all.
///
/// It is differentiable by both. A pair gives NaN if either cloud is [improper](super), and otherwise +inf
/// if either is empty. Both have gradient zero, and leave the other pairs alone.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::cloud::{self, Clouds};
///
/// # let device = Device::flex();
/// let left = Clouds::new(Tensor::from_floats([[[0.0, 0.0], [1.0, 0.0]]], &device));
/// let right = Clouds::new(Tensor::from_floats([[[0.0, 2.0]]], &device));
/// assert_eq!(cloud::chamfer(&left, &right, &Default::default()).into_scalar::<f32>(), 4.5 + 4.0);
/// ```
#[track_caller]
pub fn chamfer(left: &Clouds, right: &Clouds, options: &ChamferOptions) -> Tensor<1> {
    const OP: &str = "cloud::chamfer";
    let (own, other) = (left.len(), right.len());
    require!(
        OP,
        "right",
        own == other || own == 1 || other == 1,
        "have {own} clouds, or one for all",
        other
    );
    means(OP, left, right, [Meeting::Matched; 2], [if own == 1 { other } else { own }], options)
}

/// [`chamfer`] of each of `B` left clouds with each of `G` right ones, as `[B, G]`. Only a backward pass
/// needs memory for each point of each pair.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::cloud::{self, Clouds};
///
/// # let device = Device::flex();
/// let dots = Clouds::new(Tensor::from_floats([[[0.0, 0.0]], [[3.0, 0.0]]], &device));
/// let losses = cloud::chamfer_all_pairs(&dots, &dots, &Default::default());
/// assert_eq!(losses.into_data(), TensorData::from([[0.0f32, 18.0], [18.0, 0.0]]));
/// ```
#[track_caller]
pub fn chamfer_all_pairs(left: &Clouds, right: &Clouds, options: &ChamferOptions) -> Tensor<2> {
    let meetings = [Meeting::BySource, Meeting::ByTarget];
    means("cloud::chamfer_all_pairs", left, right, meetings, [left.len(), right.len()], options)
}

#[track_caller]
fn means<const RANK: usize>(
    op: &'static str,
    left: &Clouds,
    right: &Clouds,
    meetings: [Meeting; 2],
    shape: [usize; RANK],
    options: &ChamferOptions,
) -> Tensor<RANK> {
    check::coordinates(op, "right", &right.points, &[left.points.dims()[2]]);
    check::alike(op, "right", &right.points, &left.points);
    let (launch, pairs) = (Launch::like(op, &left.points), shape.iter().product());
    let one_way = |sources: &Clouds, targets: &Clouds, meeting| -> Tensor<RANK> {
        let CloudBvh { shape: forest, forest: buffers, .. } = CloudBvh::built(op, targets);
        let inputs = ChamferInputs {
            labels: buffers.labels,
            reals: buffers.reals,
            targets: targets.points().into(),
            sources: sources.points().into(),
            counts: sources.counts().into(),
        };
        let outputs = ChamferOutputs {
            means: launch.floats(shape),
            kept: launch.floats([pairs]).saved(),
            hits: Want::new([pairs, sources.points.dims()[1]], DType::I32).saved(),
        };
        launch
            .run(Chamfer { forest, meeting, squared: options.squared }, inputs, outputs)
            .means
            .tensor()
    };
    match options.direction {
        Direction::Both if pairs > 0 => {
            one_way(left, right, meetings[0]) + one_way(right, left, meetings[1])
        }
        Direction::RightToLeft => one_way(right, left, meetings[1]),
        _ => one_way(left, right, meetings[0]),
    }
}

use burn::tensor::kind::Numeric;
use burn::tensor::{DType, Int, Tensor};
use burn_geometry_kernels::cloud::{
    Farthest, FarthestOutputs, Gather, GatherInputs, GatherOutputs,
};

use super::Clouds;
use crate::Padding;
use crate::backend::{Arg, Launch, Want};
use crate::check::{self, require};
use crate::options::options;

/// The indices of `count` points of each cloud that lie far apart, `[B, count]`.
///
/// The first is point 0, and each next is the farthest from those so far, or the lowest among equals. No
/// point is taken twice, so a cloud of too few is padded with -1. An [improper](super) one gives only -1.
/// The time grows with `count` times the points. The [module](super) has an example.
#[track_caller]
pub fn farthest(clouds: &Clouds, count: usize) -> Tensor<2, Int> {
    let launch = Launch::like("cloud::farthest", &clouds.points);
    check::positions(launch.name, "count", count);
    let outputs = FarthestOutputs { chosen: launch.ints([clouds.len(), count]) };
    launch.run(Farthest, clouds.inputs(), outputs).chosen.tensor()
}

options! {
    /// The options of [`gather`].
    GatherOptions in cloud {
        /// What stands for the channels at the index -1.
        padding, with_padding: Padding = Padding::Nan;
    }
}

/// The indices that [`gather`] takes: `[B, Q]` as [`farthest`] gives them, or `[B, Q, k]` as
/// [`knn`](super::knn) does.
pub trait Indices: sealed::Sealed {
    /// A tensor with one more axis, for the channels.
    type Gathered<K: Numeric>;

    #[doc(hidden)]
    fn __gather<K: Numeric>(
        self,
        channels: Tensor<3, K>,
        options: &GatherOptions,
    ) -> Self::Gathered<K>;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! indices {
    ($($rank:literal),*) => {$(
        impl sealed::Sealed for Tensor<$rank, Int> {}

        impl Indices for Tensor<$rank, Int> {
            type Gathered<K: Numeric> = Tensor<{ $rank + 1 }, K>;

            #[track_caller]
            fn __gather<K: Numeric>(self, channels: Tensor<3, K>, options: &GatherOptions) -> Self::Gathered<K> {
                fetch(channels.into(), self.into(), options).tensor()
            }
        }
    )*};
}
indices!(2, 3);

/// The `channels` of points, `[B, N, C]` or one row for all, at `indices` of shape `[B, Q]` or `[B, Q, k]`.
/// The result has their shape with a last axis of `C`, and the channels' dtype.
///
/// Channels are floats, by which the result is differentiable, or signed labels within 32 bits. The index -1
/// gives padding. Any other index that is out of range gives NaN, or the label -1. The [module](super) has an example.
#[track_caller]
pub fn gather<I: Indices, K: Numeric>(
    channels: Tensor<3, K>,
    indices: I,
    options: &GatherOptions,
) -> I::Gathered<K> {
    indices.__gather(channels, options)
}

#[track_caller]
fn fetch(channels: Arg, numbers: Arg, options: &GatherOptions) -> Arg {
    let (dtype, own, mut shape) =
        (channels.dtype(), channels.shape().to_vec(), numbers.shape().to_vec());
    let float = if dtype == DType::F64 { dtype } else { DType::F32 };
    let (launch, rows) =
        (Launch { name: "cloud::gather", device: channels.device(), float }, shape[0]);
    require!(
        launch.name,
        "channels",
        own[0] == rows || own[0] == 1,
        "have {rows} rows, or one for all",
        own
    );
    shape.push(own[2]);
    let op = Gather { is_float: dtype.is_float(), zero_padding: options.padding.is_zero() };
    launch
        .run(
            op,
            GatherInputs { channels, numbers },
            GatherOutputs { values: Want::new(shape, dtype) },
        )
        .values
}

//! Joins and splits tensors of up to three axes. Unlike Burn's own ops, this takes axes of size zero,
//! broadcasts, and gives a dense tensor that holds on to no other's memory.

use burn::tensor::Tensor;
use burn_geometry_kernels::flag::{Splice, SpliceInputs, SpliceOutputs};

use crate::backend::{Arg, Launch};
use crate::check;

/// So many places of a tensor along the axis of a splice, from a first one on.
pub(crate) struct Run(pub Arg, pub usize, pub usize);

impl Run {
    pub fn zeros(len: usize) -> Self {
        Self(Arg::default(), 0, len)
    }

    /// Ones, with the device and dtype of a launch.
    pub fn ones(launch: &Launch, len: usize) -> Self {
        Self(Tensor::<1>::ones([1], (&launch.device, launch.float)).into(), 0, len)
    }
}

/// Up to three runs, end to end along `axis`, in a tensor that otherwise has this `shape`.
#[track_caller]
pub(crate) fn splice<const D: usize>(
    launch: &Launch,
    mut shape: [usize; D],
    axis: usize,
    runs: impl IntoIterator<Item = Run>,
) -> Tensor<D> {
    let mut runs = runs.into_iter();
    let runs = [(); 3].map(|()| runs.next().unwrap_or_else(|| Run::zeros(0)));
    shape[axis] = runs.iter().map(|run| run.2).sum();
    let op = Splice { axis, runs: runs.each_ref().map(|run| [run.1, run.2]) };
    let [first, second, third] = runs.map(|run| run.0);
    let outputs = SpliceOutputs { joined: launch.floats(shape) };
    launch.run(op, SpliceInputs { first, second, third }, outputs).joined.tensor()
}

/// The arguments of a constructor, which it lays side by side. Their first two axes broadcast.
pub(crate) struct Columns {
    launch: Launch,
    common: [usize; 2],
}

impl Columns {
    pub fn like(op: &'static str, first: &Tensor<3>) -> Self {
        Self { launch: Launch::like(op, first), common: [first.dims()[0], first.dims()[1]] }
    }

    /// Checks an argument of so many lanes. One of two axes has a single lane.
    #[track_caller]
    pub fn checked<const D: usize>(
        &mut self,
        argument: &str,
        tensor: &Tensor<D>,
        lanes: usize,
    ) -> Run {
        let op = self.launch.name;
        if D == 3 {
            check::coordinates(op, argument, tensor, &[lanes]);
        }
        check::same_dtype(op, argument, tensor.dtype(), self.launch.float);
        check::same_device(op, argument, &tensor.device(), &self.launch.device);
        self.common = check::broadcast(op, argument, &tensor.dims(), self.common);
        Run(tensor.into(), 0, lanes)
    }

    #[track_caller]
    pub fn join(&self, runs: impl IntoIterator<Item = Run>) -> Tensor<3> {
        splice(&self.launch, [self.common[0], self.common[1], 0], 2, runs)
    }
}

//! The memory of the hierarchies over any family's shapes.

use burn::tensor::DType;
use burn_geometry_kernels::ForestShape;

use crate::backend::{Arg, Launch, Want};

/// Where brute force stops being faster; see `docs/performance.md`.
pub(crate) const BRUTE_FORCE: usize = 16;

/// The two buffers of a set's hierarchies, which are absent before they are built.
#[derive(Clone, Debug, Default)]
pub(crate) struct Forest {
    pub labels: Arg,
    pub reals: Arg,
}

impl Forest {
    /// The labels and reals that a build writes over these.
    pub fn rewritten(self, launch: &Launch, shape: ForestShape) -> (Want, Want) {
        (
            Want::new(shape.labels(), DType::I32).over(self.labels),
            launch.floats(shape.reals()).constant().over(self.reals),
        )
    }
}

use burn::tensor::{Int, Tensor};

use crate::check;
use crate::{Poses, Queries};

/// `[B, Q]` points or poses that ask about a scene, each of which may ignore one body.
///
/// A tensor, [`Queries`] and [`Poses`] convert into this, and [`Scene::viewpoints`](super::Scene::viewpoints)
/// gives those of bodies themselves. Without an index there must be one world for all rows, or one for each.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry::scene::Viewpoints;
///
/// # let device = Device::flex();
/// // Eight probes on each of two robots, which are bodies 3 and 4 of world 0.
/// let probes = Viewpoints::from(Tensor::<3>::zeros([2, 8, 3], &device))
///     .with_index(Tensor::from_ints([0, 0], &device))
///     .ignoring(Tensor::from_ints([[3], [4]], &device));
/// ```
#[derive(Clone, Debug)]
pub struct Viewpoints {
    pub(super) queries: Queries<3>,
    pub(super) ignored: Option<Tensor<2, Int>>,
    /// The body that each row's first query ignores, if each of the others ignores the next.
    pub(super) first_own: Option<usize>,
}

impl Viewpoints {
    /// Says which world each row asks about, as [`Queries::with_index`] does.
    #[must_use]
    #[track_caller]
    pub fn with_index(mut self, index: Tensor<1, Int>) -> Self {
        self.queries = self.queries.with_index(index);
        self
    }

    /// Says which body each query does not see, or -1 for none. `bodies` has shape `[B, Q]`, and either
    /// axis may be 1 to serve all. It replaces any body that a query ignored before.
    #[must_use]
    #[track_caller]
    pub fn ignoring(mut self, bodies: Tensor<2, Int>) -> Self {
        let [rows, count, _] = self.queries.values.dims();
        check::shared_axes("Viewpoints::ignoring", "bodies", bodies.dims(), [rows, count]);
        self.ignored = Some(bodies);
        self
    }
}

impl From<Queries<3>> for Viewpoints {
    fn from(queries: Queries<3>) -> Self {
        Self { queries, ignored: None, first_own: None }
    }
}

impl From<Tensor<3>> for Viewpoints {
    fn from(points: Tensor<3>) -> Self {
        Queries::new(points).into()
    }
}

impl From<&Poses> for Viewpoints {
    fn from(poses: &Poses) -> Self {
        Queries::from(poses).into()
    }
}

//! The descriptor of a call, and the one entry point that runs any op.

use serde::{Deserialize, Serialize};

use crate::math::Real;
use crate::op::{Backward, Op, Slots};
use crate::runtime::{Buffer, Exec};
use crate::{bvh, cloud, contact, curve, flag, mesh, ndimage, pose, scene, sdf};

/// All of a call but its tensors, in a form that can be queued or sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Descriptor {
    pub name: std::borrow::Cow<'static, str>,
    options: Vec<u8>,
    /// Whether to compute in f64.
    pub double: bool,
    pub backward: bool,
    /// Whether gradients must have the same bits on every run.
    pub deterministic: bool,
}

impl Descriptor {
    pub fn new<O: Op>(op: &O, double: bool) -> Self {
        Self {
            name: O::NAME.into(),
            options: postcard::to_allocvec(op).expect("options are plain scalars"),
            double,
            backward: false,
            deterministic: false,
        }
    }

    /// Runs the op on its input slots followed by its output slots, or on those of [`Backward`].
    pub fn execute(&self, mut exec: Exec, buffers: Vec<Buffer>) {
        exec.deterministic = self.deterministic;
        macro_rules! one_of {
            ($($op:ty),* $(,)?) => {
                match (&*self.name, self.double) {
                    $(
                        (<$op>::NAME, false) => self.run::<$op, f32>(&exec, buffers),
                        (<$op>::NAME, true) => self.run::<$op, f64>(&exec, buffers),
                    )*
                    (name, _) => panic!("burn-geometry has no op named `{name}`"),
                }
            };
        }
        one_of!(
            curve::ArcLength,
            curve::Carry,
            curve::Frames,
            curve::Progress,
            curve::Project,
            curve::Sample,
            curve::Window,
            bvh::Build,
            bvh::Cast,
            bvh::Crossings,
            bvh::Link,
            bvh::Nearest,
            bvh::Pair,
            mesh::Build,
            mesh::Cast,
            mesh::Interpolate,
            mesh::Measure,
            mesh::Nearest,
            mesh::Pick,
            mesh::Trim,
            mesh::Winding,
            pose::Move,
            scene::Build,
            scene::Cast,
            scene::Nearest,
            contact::Overlap,
            contact::Separation,
            cloud::Build,
            cloud::Chamfer,
            cloud::Farthest,
            cloud::Gather,
            cloud::Neighbours,
            sdf::Cast,
            sdf::LevelSet,
            sdf::Sample,
            sdf::Transform,
            ndimage::Filter,
            ndimage::Sample,
            flag::CopyRows,
            flag::CountMask,
            flag::Splice,
        );
    }

    fn run<O: Op, R: Real>(&self, exec: &Exec, buffers: Vec<Buffer>) {
        let op: O = postcard::from_bytes(&self.options).expect("options are of the named op");
        let buffers = &mut buffers.into_iter();
        let (inputs, outputs) = (Slots::from_list(buffers), Slots::from_list(buffers));
        if self.backward {
            let (from_outputs, to_inputs) = (Slots::from_list(buffers), Slots::from_list(buffers));
            op.backward::<R>(exec, &Backward { inputs, outputs, from_outputs, to_inputs });
        } else {
            op.forward::<R>(exec, &inputs, &outputs);
        }
    }
}

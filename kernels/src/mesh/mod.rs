//! Triangle meshes.

mod build;
mod cast;
mod faces;
mod interpolate;
mod measure;
mod nearest;
mod patch;
mod pick;
mod rim;
mod slots;
mod summary;
mod winding;

pub use build::{Build, BuildInputs, BuildOutputs};
pub use cast::{Cast, CastInputs, CastOutputs};
pub use faces::{Trim, TrimInputs, TrimOutputs};
pub use interpolate::{Interpolate, InterpolateInputs, InterpolateOutputs};
pub use measure::{Measure, MeasureInputs, MeasureOutputs};
pub use nearest::{Nearest, NearestInputs, NearestOutputs};
pub use pick::{Pick, PickInputs, PickOutputs};
pub use slots::TRIANGLES;
pub use winding::{Winding, WindingInputs, WindingOutputs};

pub(crate) use cast::pierce;
pub(crate) use faces::Face;
pub(crate) use nearest::improve;
pub(crate) use winding::encloses;

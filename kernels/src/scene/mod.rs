//! Worlds of posed bodies. A walk through a world's hierarchy of bodies goes on, in each body's own
//! frame, through the hierarchy of its shape.

mod body;
mod build;
mod cast;
mod nearest;
mod viewpoints;
mod worlds;

pub use body::body_layout;
pub use build::{Build, BuildInputs, BuildOutputs};
pub use cast::{Cast, CastOutputs};
pub use nearest::{Nearest, NearestOutputs};
pub use worlds::{QueryInputs, SceneShape};

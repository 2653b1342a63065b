//! Burn modules and losses over the ops.
//!
//! Each module comes from its `Config`, and saves and loads with Burn's own records. Where an op
//! would pad with NaN, a module pads with zero, which is safe to feed to the next layer.

mod free_form;
mod learned_sdf;
mod losses;
mod resample;
mod sdf_features;

pub use free_form::{FreeForm, FreeFormConfig};
pub use learned_sdf::{LearnedSdf, LearnedSdfConfig};
pub use losses::{clearance_loss, curve_loss, eikonal_loss};
pub use resample::{Resample, ResampleConfig};
pub use sdf_features::{Poses, SdfFeatures, SdfFeaturesConfig};

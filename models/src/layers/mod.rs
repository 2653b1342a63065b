//! Burn modules and losses over the ops.
//!
//! Each module comes from its `Config`. Where an op would pad with NaN, a module pads with zero, which
//! is safe to feed to the next layer.
//!
//! A Burn record holds a module's tensors alone, and means another function under another config. Each
//! module that has parameters therefore has a `save` and a `load`, such as [`LearnedSdf::save`], which
//! keep the two in one file.
//!
//! State that a training loop updates from a module's output, such as a pose that is moved at each step,
//! must be [detached](burn::tensor::Tensor::detach). Otherwise its graph grows with every step.

mod curve_loss;
mod enclosure;
mod field_start;
mod file;
mod fixed;
mod free_form;
mod learned_sdf;
mod losses;
mod mesh_losses;
mod registration;
mod resample;
mod sdf_features;

pub use curve_loss::{curve_costs, curve_loss};
pub use free_form::{FreeForm, FreeFormConfig};
pub use learned_sdf::{LearnedSdf, LearnedSdfConfig};
pub use losses::{
    bending_energy, clearance_loss, clearance_loss_masked, eikonal_loss, normal_loss,
};
pub use mesh_losses::{crease_loss, edge_loss};
pub use registration::{correlation_loss, integrate_velocity, jacobian_determinant};
pub use resample::{Resample, ResampleConfig};
pub use sdf_features::{Poses, SdfFeatures, SdfFeaturesConfig};

//! Burn modules and losses over the ops of [burn-geometry](burn_geometry), and [`fit`] to train them.
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry_layers::{LearnedSdfConfig, fit, shapes};
//!
//! // A planar field learns to be zero on a circle of radius 0.8.
//! let device = Device::flex().autodiff();
//! let circle = shapes::directions(shapes::angles(64, &device)) * 0.8;
//! let field = LearnedSdfConfig::new(vec![16, 16], vec![-1.0; 2], vec![1.0; 2]).init(&device);
//! let fitted = fit(field, 50, 0.03, |field| field.forward(circle.clone()).values.square().mean());
//! assert!(fitted.losses.min().into_scalar::<f32>() < 1e-3);
//! ```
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

#[doc(hidden)]
#[path = "config.rs"]
pub mod __checked;
mod curve_loss;
mod enclosure;
mod field_start;
mod file;
mod fit;
mod fixed;
mod free_form;
mod learned_sdf;
mod losses;
mod mesh_losses;
mod registration;
mod resample;
mod sdf_features;
pub mod shapes;

pub use curve_loss::{curve_loss, curve_loss_all_pairs};
pub use fit::{Fitted, fit};
pub use free_form::{FreeForm, FreeFormConfig};
pub use learned_sdf::{LearnedSdf, LearnedSdfConfig};
pub use losses::{
    bending_energy, clearance_loss, clearance_loss_masked, eikonal_loss, normal_loss,
};
pub use mesh_losses::{crease_loss, edge_loss};
pub use registration::{correlation_loss, integrate_velocity, jacobian_determinant};
pub use resample::{Resample, ResampleConfig};
pub use sdf_features::{BodyFrames, SdfFeatures, SdfFeaturesConfig};

/// Another name for [`BodyFrames`]. The ops have [`Poses`](burn_geometry::Poses) of their own, which convert into it.
#[doc(no_inline)]
pub use BodyFrames as Poses;

//! Batched, differentiable geometry for [Burn](https://burn.dev), on CUDA, WGPU and the CPU.
//!
//! | Module | Ops |
//! |---|---|
//! | [`curve`] | arc length, resampling, lookup, carrying channels, frames, Frenet coordinates |
//! | [`bvh`] | distances from points and between geometries, rays, lidar, self-intersection |
//! | [`mesh`] | distances, winding numbers and rays on triangle meshes, samples of their surface, normals |
//! | [`scene`] | distances, rays, lidar and depth images in worlds of bodies that move by their [`Poses`] |
//! | [`contact`] | gaps, penetration and overlap of boxes, convex polygons, spheres and capsules |
//! | [`cloud`] | nearest neighbours, the Chamfer loss and farthest-point samples of point clouds |
//! | [`sdf`] | sampling and baking signed distance grids, their level sets, rays, distance transforms |
//! | [`sensor`] | the lidars and cameras that look at scenes and grids |
//! | [`ndimage`] | N-D spline interpolation with SciPy's results: warps, affine maps, zooms, rotations |
//! | [`flag`] | flags that stay on the device, and masked writes in place |
//! | `remote` | serving the ops to other machines, with the feature of that name |
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry::curve::{self, Curves};
//!
//! # let device = Device::flex();
//! let square = [[[0.0, 0.0], [2.0, 0.0], [2.0, 2.0], [0.0, 2.0]]];
//! let points = Tensor::<3>::from_floats(square, &device.autodiff()).require_grad();
//! let resampled = curve::arc_resample(&Curves::closed(points.clone()), 8, &Default::default());
//! let gradients = resampled.points.square().sum().backward();
//! assert_eq!(points.grad(&gradients).unwrap().dims(), [1, 4, 2]);
//! ```
//!
//! # Conventions
//!
//! - **Batches.** The batch comes first. Ragged rows have `counts`, clamped to the row's size.
//!   Coordinates are on the last axis as (x, y) or (x, y, z), in f32, or f64 where the device has it.
//! - **Shared shapes.** Many rows of [`Queries`] may use few curves, geometries or grids.
//! - **Padding** is NaN, or -1 for integers, unless [`Padding::Zero`] is asked for. Whatever lies
//!   in the padding of an input or an incoming gradient reaches no result.
//! - **No waiting.** No op reads back, uploads or syncs, so a step can be captured with
//!   `burn::tensor::capture`. The `update` methods redo only the rows of an `active` [`Mask`].
//! - **Gradients** reach every float tensor that a float result depends on, and are finite at zero
//!   lengths and distances. See [`with_deterministic_gradients`] for repeatable bits.
//! - **Errors.** Wrong shapes, dtypes and devices panic before any launch. A bad value on the
//!   device gives a documented result in its own row or query.
//! - **Files.** Grids, geometry sets, meshes and options have `save` and `load`, in versioned formats.
#![cfg_attr(docsrs, feature(doc_cfg))]
// Burn has deprecated its ndarray backend, which we still support.
#![cfg_attr(feature = "ndarray", allow(deprecated))]

mod backend;
pub mod bvh;
mod check;
pub mod cloud;
pub mod contact;
pub mod curve;
mod determinism;
mod file;
pub mod flag;
mod forest;
pub mod mesh;
pub mod ndimage;
mod options;
mod pose;
mod queries;
#[cfg(feature = "remote")]
pub mod remote;
pub mod scene;
pub mod sdf;
pub mod sensor;
mod splice;

pub use determinism::with_deterministic_gradients;
pub use file::FileError;
pub use flag::Mask;
#[cfg(feature = "geo-types")]
pub use geo_types;
pub use options::Padding;
pub use pose::Poses;
pub use queries::Queries;

/// For the layers and the models; not public API.
#[doc(hidden)]
pub mod __file {
    pub use crate::file::{Fault, load, prepare, replace, save};
}

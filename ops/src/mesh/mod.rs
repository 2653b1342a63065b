//! Triangle meshes: queries through a bounding-volume hierarchy, samples and measures.
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry::mesh::{self, MeshBvh, Meshes, NearestOptions};
//!
//! # let device = Device::flex();
//! let corners = [[[0.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0], [0.0, 0.0, 4.0]]];
//! let faces = Tensor::from_ints([[[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]], &device);
//! let bvh = MeshBvh::new(&Meshes::new(Tensor::from_floats(corners, &device), faces));
//! let points = Tensor::<3>::from_floats([[[1.0, 1.0, 0.5], [1.0, 1.0, -2.0]]], &device);
//! let found = mesh::nearest(&bvh, points, &NearestOptions::default().with_signed(true));
//! assert_eq!(found.distances.into_data(), TensorData::from([[-0.5f32, 2.0]]));
//! ```
//!
//! A face with no area is a segment or a point. A mesh is *improper* if one of its faces has a vertex
//! that is not finite, or an index out of range. Such a mesh answers every query with NaN.

mod data;
mod file;
#[cfg(feature = "mesh-files")]
mod formats;
mod interpolate;
mod measure;
mod mesh_bvh;
mod meshes;
mod nearest;
mod rays;

pub use data::MeshData;
pub use interpolate::{InterpolateOptions, SampleOptions, Samples, interpolate, sample_surface};
pub use measure::{NormalOptions, area, face_normals, vertex_normals, volume};
pub use mesh_bvh::MeshBvh;
pub use meshes::Meshes;
pub use nearest::{Nearest, NearestOptions, nearest, winding_number};
pub use rays::{Hits, RayOptions, occluded, ray_cast};

pub(crate) use meshes::MOST_ITEMS;

//! Worlds of moving bodies, in the plane or in space, and what their sensors see.
//!
//! A [`Scene`] is a library of [`Shapes`], whose hierarchies are built once, and `B` worlds of `K`
//! [`Bodies`] that use them. Moving bodies copies no vertex.
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry::Poses;
//! use burn_geometry::bvh::{Geometries, Kind, SegmentBvh};
//! use burn_geometry::scene::{self, Bodies, Scene};
//! use burn_geometry::sensor::Lidar;
//!
//! # let device = Device::flex();
//! let outline = Tensor::from_floats([[[-2.0, -1.0], [2.0, -1.0], [2.0, 1.0], [-2.0, 1.0]]], &device);
//! let car = SegmentBvh::new(&Geometries::new(outline, Kind::Ring));
//! let poses = Poses::at(Tensor::from_floats([[[0.0, 0.0], [10.0, 0.0]]], &device));
//! let scene = Scene::new(&car, &Bodies::new(Tensor::zeros([1, 2], &device), poses));
//!
//! // Each car looks ahead and behind, and does not see itself.
//! let lidar = Lidar::circle(2, &device).with_miss(30.0);
//! let seen = scene::lidar(&scene, scene.viewpoints(0..2), &lidar, &Default::default());
//! assert_eq!(seen.distances.into_data(), TensorData::from([[[8.0f32, 30.0], [30.0, 8.0]]]));
//! ```
//!
//! All float results are differentiable by the queries, by the bodies' poses and scales, and by the
//! shapes' vertices. Silhouettes have no gradient: a ray pulls only on the surface that it hits, and
//! never feels a body that is about to cross it.
//!
//! A body is *improper* if its shape is out of range or has a vertex that is not finite, if its pose is
//! not finite, or if its scale is not finite and positive. Its world then answers every query with NaN.

mod nearest;
mod rays;
mod shapes;
mod viewpoints;
mod worlds;

pub use nearest::{Nearest, NearestOptions, nearest};
pub use rays::{Hits, RayOptions, Readings, SensorOptions, depth, lidar, ray_cast};
pub use shapes::Shapes;
pub use viewpoints::Viewpoints;
pub use worlds::{Bodies, Scene};

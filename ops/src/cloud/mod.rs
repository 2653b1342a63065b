//! Point clouds in the plane or in space: neighbours, the Chamfer loss and samples.
//!
//! ```
//! use burn::prelude::*;
//! use burn_geometry::cloud::{self, CloudBvh, Clouds};
//!
//! # let device = Device::flex();
//! // Two centres that are far apart, and the two nearest points to each.
//! let points = Tensor::<3>::from_floats([[[0.0, 0.0], [1.0, 0.0], [8.0, 0.0], [9.0, 0.0]]], &device);
//! let clouds = Clouds::new(points.clone());
//! let centres = cloud::gather(points.clone(), cloud::farthest(&clouds, 2), &Default::default());
//! let found = cloud::knn(&CloudBvh::new(&clouds), centres, 2, &Default::default());
//! let groups = cloud::gather(points, found.indices, &Default::default());
//! assert_eq!(groups.into_data(), TensorData::from([[[[0.0f32, 0.0], [1.0, 0.0]], [[9.0, 0.0], [8.0, 0.0]]]]));
//! ```
//!
//! No op stores the distances between all points. A cloud is *improper* if it counts a point that is
//! not finite. It then gives NaN, or the index -1, and no gradient.

mod chamfer;
mod clouds;
mod neighbours;
mod samples;

pub use chamfer::{ChamferOptions, Direction, chamfer, chamfer_all_pairs};
pub use clouds::{CloudBvh, Clouds};
pub use neighbours::{KnnOptions, Neighbours, knn};
pub use samples::{GatherOptions, Indices, farthest, gather};

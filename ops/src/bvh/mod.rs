//! Queries on planar geometries, through a bounding-volume hierarchy over their segments.

mod geometries;
mod nearest;
mod segment_bvh;

pub use geometries::{Geometries, Kind, Part};
pub use nearest::{Nearest, NearestOptions, nearest};
pub use segment_bvh::SegmentBvh;

//! Queries on planar geometries, through a bounding-volume hierarchy over their segments.

mod distance;
mod file;
#[cfg(feature = "geo-types")]
mod geo;
mod geometries;
mod nearest;
#[cfg(feature = "geo-types")]
mod polygons;
mod rays;
mod segment_bvh;
mod self_intersects;

pub use distance::{DistanceOptions, PairDistances, Pairs, distance};
#[cfg(feature = "geo-types")]
pub use geo::GeoFrame;
pub use geometries::{FillRule, Geometries, Kind, Part};
pub use nearest::{Nearest, NearestOptions, nearest};
pub use rays::{Hits, RayOptions, lidar, ray_cast};
pub use segment_bvh::SegmentBvh;
pub use self_intersects::self_intersects;

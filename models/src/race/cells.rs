//! The cells that bound the roads of circuits from maps.

use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};

use super::Circuits;
use crate::track::batch::{curves_of, padded};
use crate::track::edge::distance;
use crate::track::{Point, Track};

/// A point is within a cell if it lies behind the nearest side by this share of its distance.
const LEAST_SLOPE: f64 = 0.1;

#[derive(Clone, Debug)]
pub(super) struct Cells {
    sides: SegmentBvh,
    /// `[T, vertices, 2]`: at the start of each side, a unit vector from the wall to the road.
    normals: Tensor<3>,
}

impl Cells {
    /// Gives nothing if no track is from a map.
    pub fn of(tracks: &[Track], device: &Device) -> Option<Self> {
        let each = |pair: fn([Point; 2]) -> [Point; 2]| -> Vec<Vec<Point>> {
            let of_track = |track: &Track| {
                let [east, north] = Circuits::origin(track);
                let local = |side: &[Point; 2]| side.map(|[x, y]| [x - east, y - north]);
                track.cells.iter().map(local).flat_map(pair).collect()
            };
            tracks.iter().map(of_track).collect()
        };
        tracks.iter().any(|track| !track.cells.is_empty()).then(|| {
            let ends = curves_of(&each(|side| side), false, device);
            let sides = Geometries::new(ends.points(), Kind::Segments)
                .with_counts(ends.counts().expect("they were counted"));
            let normals = each(|[start, end]| {
                [[start[1] - end[1], end[0] - start[0]].map(|lane| lane / distance(&start, &end));
                    2]
            });
            Self { sides: SegmentBvh::new(&sides), normals: padded(&normals, device) }
        })
    }

    /// Replaces the `[T, K]` clearances of `points` from the smooth walls by those from the cells, which are
    /// negative within one. A point beyond the smooth walls has left the circuit, and keeps its own.
    pub fn clearance(&self, points: Tensor<3>, smooth: Tensor<2>) -> Tensor<2> {
        let found = bvh::nearest(&self.sides, points.clone(), &Default::default());
        let counts = found.mask().bool_and(smooth.clone().greater_equal_elem(0.0));
        let sides = found.segments.clamp_min(0).unsqueeze_dim::<3>(2).expand(points.dims());
        let offsets = (points - found.points.expect("points are on by default")).detach();
        let ahead = (offsets * self.normals.clone().gather(1, sides)).sum_dim(2).squeeze_dim(2);
        // Beside a corner, rounding may pick the side that the point is all but level with.
        let is_within = ahead.lower(found.distances.clone() * -LEAST_SLOPE);
        let signed = found.distances.clone().mask_where(is_within, -found.distances);
        smooth.mask_where(counts, signed)
    }
}

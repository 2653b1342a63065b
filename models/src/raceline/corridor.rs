//! The room between the walls.
//!
//! The road is cut into short overlapping stretches, each a polygon with a distance grid of its
//! own. So a line is measured to the walls of its own stretch where a circuit crosses itself, and
//! no memory goes to the infield.

use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, NearestOptions, Part, SegmentBvh};
use burn_geometry::curve::{self, Curves, Policy, Table};
use burn_geometry::sdf::{self, GridLayout, Outside, Region, SampleOptions, SdfGrid};

use super::read;
use super::road::{Road, table_of};
use crate::Error;
use crate::track::Point;

/// The stations of one stretch.
pub const STRETCH: usize = 8;
/// The stations by which a stretch's polygon passes each of its ends, at the least.
const OVERLAP: usize = 6;
/// The points of the line that are checked for each station.
const PROBES: usize = 2;
/// The nodes along each side of a stretch's grid.
const NODES: usize = 80;

pub struct Corridor {
    /// The left and right walls of each circuit.
    pub walls: Vec<[Vec<Point>; 2]>,
    /// The circuit of each stretch.
    pub circuits: Vec<usize>,
    bvh: SegmentBvh,
    grids: SdfGrid,
    /// Where each stretch's probes lie among the stations.
    probes: Table,
}

impl Corridor {
    pub fn new(road: &Road) -> Result<Self, Error> {
        let device = road.device();
        let [left, right] = [read(road.walls[0].points())?, read(road.walls[1].points())?];
        let (reference, sources, widths) = (
            read(road.reference.points())?,
            read(road.sources.clone())?,
            read(road.widths.clone())?,
        );
        let room = left.len() / 2 / road.frames.len();

        let (mut walls, mut circuits, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        let (mut vertices, mut parts, mut origins, mut spacings) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (row, frame) in road.frames.iter().enumerate() {
            let sides = [&left, &right]
                .map(|wall| wall.as_chunks().0[row * room..][..frame.vertices].to_vec());
            let slot = |station: usize| row * road.capacity + station % frame.stations;
            for first in (0..frame.stations).step_by(STRETCH) {
                let slots = (first..=first + STRETCH).map(slot);
                let width = slots.clone().map(|slot| widths[slot]).fold(0.0, f64::max);
                let overlap = OVERLAP.max(width as usize).min(frame.stations / 4);
                let [from, to] = [first + frame.stations - overlap, first + STRETCH + overlap]
                    .map(|station| sources[slot(station)] as usize);
                let ring = outline(&sides, from, to);
                parts.push([Part::new(Kind::Ring, ring.len())]);
                vertices.extend(ring);

                let (origin, spacing) =
                    cover(slots.map(|slot| reference.as_chunks().0[slot]), width / 2.0 + 1.0);
                origins.push(origin);
                spacings.push(spacing);
                let probe = |probe: usize| {
                    frame.between(
                        first + probe / PROBES,
                        1,
                        (probe % PROBES) as f32 / PROBES as f32,
                    )
                };
                entries.extend((0..STRETCH * PROBES).map(probe));
                circuits.push(row);
            }
            walls.push(sides);
        }

        let upload = |points: Vec<Point>| {
            Tensor::<2>::from_data(TensorData::new(points.concat(), [points.len(), 2]), &device)
        };
        let bvh = SegmentBvh::new(&Geometries::ragged(upload(vertices), &parts));
        let grids = sdf::bake(
            &Region::polygons(&bvh),
            &GridLayout::new([NODES; 2], upload(origins), upload(spacings)),
        );
        let mut probes = table_of(entries, circuits.len(), &device);
        let index: Vec<i32> = circuits.iter().map(|&row| row as i32).collect();
        probes.index = Some(Tensor::from_ints(&index[..], &device));
        Ok(Self { walls, circuits, bvh, grids, probes })
    }

    fn probes(&self, line: &Curves) -> Tensor<3> {
        curve::resample_channels(line.points(), &self.probes, Policy::Linear)
    }

    /// The signed distance from each probe to its walls, negative between them.
    pub fn distances(&self, line: &Curves) -> Tensor<2> {
        sdf::sample(
            &self.grids,
            self.probes(line),
            &SampleOptions::default().with_outside(Outside::Extend),
        )
        .squeeze_dim(2)
    }

    /// Each circuit's least clearance, measured to the walls themselves, and where it is.
    pub fn tightest(&self, line: &Curves) -> Result<Vec<(f64, Point)>, Error> {
        let options = NearestOptions::default().with_signed(true).with_points(false);
        let probes = self.probes(line);
        let (distances, positions) =
            (read(bvh::nearest(&self.bvh, probes.clone(), &options).distances)?, read(probes)?);
        let mut tightest = vec![(f64::INFINITY, [0.0; 2]); self.walls.len()];
        for (probe, (distance, &position)) in
            distances.into_iter().zip(positions.as_chunks().0).enumerate()
        {
            let least = &mut tightest[self.circuits[probe / (STRETCH * PROBES)]];
            if distance.is_nan() || -distance < least.0 {
                *least = (-distance, position);
            }
        }
        Ok(tightest)
    }
}

/// The polygon between the walls, from vertex `from` to the end of segment `to`.
fn outline([left, right]: &[Vec<Point>; 2], from: usize, to: usize) -> Vec<Point> {
    let count = left.len();
    let indices = (from..from + (to + count - from) % count + 2).map(|index| index % count);
    indices
        .clone()
        .map(|index| left[index])
        .chain(indices.rev().map(|index| right[index]))
        .collect()
}

/// The origin and spacing of a grid that reaches `reach` beyond the points.
fn cover(points: impl Iterator<Item = Point> + Clone, reach: f64) -> (Point, Point) {
    let along = |axis: usize| points.clone().map(move |point| point[axis]);
    let low = [0, 1].map(|axis| along(axis).fold(f64::INFINITY, f64::min) - reach);
    let high = [0, 1].map(|axis| along(axis).fold(f64::NEG_INFINITY, f64::max) + reach);
    (low, [0, 1].map(|axis| (high[axis] - low[axis]) / (NODES - 1) as f64))
}

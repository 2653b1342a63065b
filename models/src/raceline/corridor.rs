//! The room between the walls.
//!
//! Two polylines are nearest at a vertex of one of them. So each station is measured to the walls, and each
//! vertex of a wall to the line. Both look only at their own stretch, so a circuit may cross itself.

use burn::prelude::*;
use burn_geometry::Padding;
use burn_geometry::bvh::{self, Geometries, Kind, Pairs, SegmentBvh};
use burn_geometry::curve::{self, Curves, FrenetOptions, Policy, ReferencePaths, Table};

use super::read;
use super::road::{Frame, Road, table_of};
use crate::Error;
use crate::track::batch::{curves_of, padded};
use crate::track::edge::{Corner, distance};
use crate::track::middle::look_up;
use crate::track::{Point, Track};

/// The stations either side of a point's own in which the other polyline may come nearest to it.
const WINDOW: f64 = 8.0;
/// The intrusion of padding, in stations.
const FAR: f32 = -1e3;

struct Wall {
    paths: ReferencePaths,
    /// `[B, stations]`: the arc length of the wall beside each station.
    places: Tensor<2>,
    /// Its vertices, followed by the places to which the widths were measured.
    vertices: Curves,
    /// The station beside each of those.
    stations: Table,
    /// 1 on the left, and -1 on the right.
    side: f64,
}

pub struct Corridor {
    /// The left and right walls of each track, in metres.
    pub outlines: Vec<[Vec<Point>; 2]>,
    walls: [Wall; 2],
    /// Of the stations and then the vertices, for each wall in turn.
    is_padding: Tensor<2, Bool>,
}

/// The arc length of an edge beside each station.
fn places(frame: &Frame, edge: &[Corner]) -> Vec<[f64; 1]> {
    let (mut table, mut arc) = (Vec::new(), 0.0);
    for (corner, next) in edge.iter().zip(edge.iter().cycle().skip(1)) {
        table.extend(corner.along.map(|along| (along / frame.unit, [arc])));
        arc += distance(&corner.position, &next.position) / frame.unit;
    }
    if frame.is_closed {
        let lap = |laps: f64| {
            table.iter().map(move |(along, [own])| {
                (along + laps * frame.stations as f64, [own + laps * arc])
            })
        };
        table = [-1.0, 0.0, 1.0].into_iter().flat_map(lap).collect();
    }
    (0..frame.stations)
        .map(|station| look_up(&table, station as f64).map(|place| place.rem_euclid(arc)))
        .collect()
}

impl Wall {
    fn new(road: &Road, tracks: &[Track], edges: Vec<&[Corner]>, side: f64) -> Self {
        let device = road.device();
        let local = |rows: &[&[Corner]]| {
            let row = |(frame, row): (&Frame, &&[Corner])| {
                row.iter().map(|corner| frame.to_local(corner.position)).collect()
            };
            curves_of(
                &road.frames.iter().zip(rows).map(row).collect::<Vec<_>>(),
                road.reference.is_closed(),
                &device,
            )
        };
        let vertices: Vec<_> = edges
            .iter()
            .zip(tracks)
            .map(|(edge, track)| [edge, &track.marks(side)[..]].concat())
            .collect();
        let room = vertices.iter().map(Vec::len).max().unwrap_or(0);
        let entries = road.frames.iter().zip(&vertices).flat_map(|(frame, row)| {
            let along = |vertex| {
                row.get(vertex)
                    .map_or(0.0, |corner: &Corner| (corner.along[0] + corner.along[1]) / 2.0)
            };
            (0..room).map(move |vertex| {
                frame.between(frame.station((along(vertex) / frame.unit).round() as isize), 1, 0.0)
            })
        });
        let places: Vec<_> =
            road.frames.iter().zip(&edges).map(|(frame, edge)| places(frame, edge)).collect();
        Self {
            paths: ReferencePaths::new(&local(&edges)),
            places: padded(&places, &device).squeeze_dim(2),
            vertices: local(&vertices.iter().map(Vec::as_slice).collect::<Vec<_>>()),
            stations: table_of(entries.collect(), edges.len(), &device),
            side,
        }
    }
}

impl Corridor {
    pub fn new(road: &Road, tracks: &[Track]) -> Result<Self, Error> {
        let edges = tracks.iter().map(Track::edges).collect::<Result<Vec<_>, _>>()?;
        let walls = [(0, 1.0), (1, -1.0)].map(|(number, side)| {
            Wall::new(road, tracks, edges.iter().map(|both| &both[number][..]).collect(), side)
        });
        let masks = walls.iter().flat_map(|wall| [road.reference.mask(), wall.vertices.mask()]);
        let outline = |edge: &Vec<Corner>| edge.iter().map(|corner| corner.position).collect();
        Ok(Self {
            outlines: edges.iter().map(|both| both.each_ref().map(outline)).collect(),
            is_padding: Tensor::cat(masks.collect(), 1).bool_not(),
            walls,
        })
    }

    /// How far the line is beyond a wall, which is negative between them, and the points of the line where.
    pub fn intrusions(&self, line: &Curves) -> (Tensor<2>, Vec<Tensor<3>>) {
        let (paths, options) =
            (ReferencePaths::new(line), FrenetOptions::default().with_padding(Padding::Zero));
        let along = curve::arc_length(line, &Default::default()).cumulative.without_autodiff();
        let measure = |wall: &Wall| {
            let stations = curve::project_near(
                &wall.paths,
                line.points(),
                wall.places.clone(),
                WINDOW,
                &options,
            );
            let beside = curve::resample_channels(along.clone(), &wall.stations, Policy::Previous);
            let vertices =
                curve::project_near(&paths, wall.vertices.points(), beside, WINDOW, &options);
            [
                (stations.offsets * wall.side, line.points()),
                (vertices.offsets * -wall.side, vertices.points),
            ]
        };
        let (intrusions, points): (Vec<_>, Vec<_>) = self.walls.iter().flat_map(measure).unzip();
        (Tensor::cat(intrusions, 1).mask_fill(self.is_padding.clone(), FAR), points)
    }

    /// Each track's least clearance, and where it is.
    pub fn tightest(&self, line: &Curves) -> Result<Vec<(f64, Point)>, Error> {
        let (intrusions, points) = self.intrusions(line);
        let (count, points) = (intrusions.dims()[1], read(Tensor::cat(points, 1))?);
        let all: Vec<(f64, Point)> =
            read(-intrusions)?.into_iter().zip(points.as_chunks().0.iter().copied()).collect();
        let least = |row: &[(f64, Point)]| {
            row.iter().fold(
                row[0],
                |least, &own| if own.0.is_nan() || own.0 < least.0 { own } else { least },
            )
        };
        Ok(all.chunks(count).map(least).collect())
    }
}

/// The distance from a loop to the `cells` of a map, and the point of the loop where it is least.
pub fn nearest_cell(
    frame: &Frame,
    line: &[Point],
    cells: &[[Point; 2]],
    device: &Device,
) -> Result<(f64, Point), Error> {
    let cells = cells.as_flattened().iter().map(|&point| frame.to_local(point)).collect();
    let [line, cells] = [(line.to_vec(), Kind::Loop), (cells, Kind::Segments)]
        .map(|(points, kind)| SegmentBvh::new(&Geometries::new(padded(&[points], device), kind)));
    let first = Tensor::<1, Int>::zeros([1], device);
    let found =
        bvh::distance(&line, &cells, &Pairs::new(first.clone(), first), &Default::default());
    let point = read(found.left_points.expect("points are on by default"))?;
    Ok((read(found.distances)?[0], [point[0], point[1]]))
}

//! The circuit in a map: the loop that is as far from an island as from the walls round it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::str::FromStr;

use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};
use burn_geometry::curve::{self, Curves};
use burn_geometry::sdf::{self, SdfGrid, TransformOptions};

use super::OccupancyMap;
use super::regions::{Region, neighbours, regions};
use crate::Error;
use crate::device::read;
use crate::track::edge::{distance, mixed};
use crate::track::{Point, Track, TrackPoint};

/// An obstacle is a speck if it is fewer cells across than this.
const SPECK: usize = 5;
/// Where neither a start nor the origin picks a loop, one whose island spans less than this share of it is clutter.
const SMALL_ISLAND: f64 = 0.2;
/// The cells between the points of the centreline, and the passes that smooth the cells' steps out of it.
const SPACING: f64 = 2.0;
const SMOOTHING_PASSES: usize = 6;

/// Where a lap starts, in the world. It parses from `X,Y` or `X,Y,HEADING`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Start {
    /// In metres.
    pub position: Point,
    /// Roughly which way to drive there, in radians from the x axis, or `None` for anticlockwise.
    pub heading: Option<f64>,
}

impl Start {
    /// A start at a position, with or without a heading.
    pub fn new(position: Point, heading: Option<f64>) -> Self {
        Self { position, heading }
    }
}

impl FromStr for Start {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number =
            |part: &str| part.trim().parse().ok().filter(|number: &f64| number.is_finite());
        match text.split(',').map(number).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[x, y]) => Ok(Self::new([x, y], None)),
            Some(&[x, y, heading]) => Ok(Self::new([x, y], Some(heading))),
            _ => Err(Error::input(
                text,
                None,
                "a start is X,Y or X,Y,HEADING, in metres and radians",
            )),
        }
    }
}

impl OccupancyMap {
    /// The circuit round the largest obstacle that the start's free region encloses, computed on `device`.
    ///
    /// Without a `start`, it is the world's origin, or else in the only region that has such a loop. Regions that
    /// touch the picture's border do not count. Other obstacles are passed on the side that leaves the most room.
    ///
    /// # Errors
    /// If there is no such loop, there are several and no start, the start is not in a free cell, or the device fails.
    pub fn circuit(&self, start: Option<Start>, device: &Device) -> Result<Track, Error> {
        let (regions, owners) = regions(&self.cells, self.size);
        let (road, island) = self.choose(&regions, &owners, start)?;
        let corner = regions[road].low.map(|place| place - 1);
        let [width, height] = [0, 1].map(|axis| regions[road].high[axis] + 2 - corner[axis]);
        let owner = |cell: usize| {
            owners[(corner[1] + cell / width) * self.size[1] + corner[0] + cell % width]
        };
        let cut = Cut {
            is_road: (0..width * height).map(|cell| owner(cell) == road).collect(),
            size: [height, width],
            device,
        };
        let shore = (0..width * height)
            .find(|&cell| owner(cell) == island)
            .expect("the island lies within the road");

        let (middle, sides) = (cut.middle(shore)?, cut.sides());
        let walls =
            SegmentBvh::new(&Geometries::new(cut.upload(sides.as_flattened()), Kind::Segments));
        let radii = read(bvh::nearest(&walls, cut.upload(&middle), &Default::default()).distances)?;
        let to_world =
            |[x, y]: Point| self.to_world([x + corner[0] as f64 + 0.5, y + corner[1] as f64 + 0.5]);
        let point = |(place, radius): (Point, f64)| {
            TrackPoint::new(to_world(place), radius * self.resolution, radius * self.resolution)
        };
        let points = begun_at(
            middle.into_iter().zip(radii).map(point).collect(),
            start.unwrap_or(Start::new([0.0; 2], None)),
        );

        let name = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let mut track = Track::checked(
            &name,
            Some(&self.path),
            points.into_iter().map(|point| (point, None)).collect(),
            true,
        )?;
        track.cells = sides.into_iter().map(|side| side.map(to_world)).collect();
        Ok(track)
    }

    /// The region of the road, and that of its island.
    fn choose(
        &self,
        regions: &[Region],
        owners: &[usize],
        start: Option<Start>,
    ) -> Result<(usize, usize), Error> {
        let mut islands: Vec<Option<usize>> = vec![None; regions.len()];
        for (number, island) in regions
            .iter()
            .enumerate()
            .filter(|(_, region)| !region.is_free && region.extent() >= SPECK)
        {
            if let Some(road) = island.parent.filter(|&road| regions[road].parent.is_some()) {
                islands[road] = islands[road]
                    .into_iter()
                    .chain([number])
                    .max_by_key(|&each| regions[each].area);
            }
        }
        let circuit = |road: usize| Some((road, islands[road]?));
        let region_at = |position| self.cell_at(position).map(|cell| owners[cell]);
        if let Some(Start { position: position @ [x, y], .. }) = start {
            let refuse = |cause| self.error(format!("the start ({x}, {y}) {cause}"));
            let road = region_at(position).ok_or_else(|| refuse("lies outside the map"))?;
            return circuit(road).ok_or_else(|| match regions[road] {
                Region { is_free: false, .. } => refuse("is inside a wall or an unknown cell"),
                Region { parent: None, .. } => {
                    refuse("is in a region that reaches the picture's border, so there is no loop")
                }
                _ => refuse("is in a region that encloses no obstacle, so there is no loop"),
            });
        }
        if let Some(found) = region_at([0.0; 2]).and_then(circuit) {
            return Ok(found);
        }
        let (large, small): (Vec<_>, Vec<_>) =
            (0..regions.len()).filter_map(circuit).partition(|&(road, island)| {
                regions[island].extent() as f64 >= SMALL_ISLAND * regions[road].extent() as f64
            });
        let circuits = if large.is_empty() { small } else { large };
        match circuits[..] {
            [circuit] => Ok(circuit),
            [] => Err(self.error("the map has no loop: no free region within the picture's border goes round an obstacle; look for a gap in the outer wall, or for a `free_thresh` that takes unknown grey for free")),
            _ => Err(self.error(format!("the map has {} loops, and the origin is in none; give a start", circuits.len()))),
        }
    }
}

/// An anticlockwise loop, from its point that is nearest to the start, and the way that the start heads.
fn begun_at(mut points: Vec<TrackPoint>, start: Start) -> Vec<TrackPoint> {
    let away = |index: &usize| distance(&points[*index].position, &start.position);
    let nearest = (0..points.len()).min_by(|a, b| away(a).total_cmp(&away(b))).unwrap_or(0);
    points.rotate_left(nearest);
    if let (Some(heading), [_, next, .., last]) = (start.heading, &points[..]) {
        let [x, y] = [0, 1].map(|axis| next.position[axis] - last.position[axis]);
        if x * heading.cos() + y * heading.sin() < 0.0 {
            points[1..].reverse();
        }
    }
    points
}

/// The road's region and one cell round it. Places are in cells from the middle of the first.
struct Cut<'a> {
    is_road: Vec<bool>,
    size: [usize; 2],
    device: &'a Device,
}

impl Cut<'_> {
    fn upload(&self, points: &[Point]) -> Tensor<3> {
        Tensor::from_data(TensorData::new(points.concat(), [1, points.len(), 2]), self.device)
    }

    /// Each cell's distance to the nearest wall that `counts`.
    fn distances(&self, counts: impl Fn(usize) -> bool) -> SdfGrid {
        let mask: Vec<bool> =
            (0..self.is_road.len()).map(|cell| !self.is_road[cell] && counts(cell)).collect();
        let mask = Tensor::<4, Bool>::from_data(
            TensorData::new(mask, [1, 1, self.size[0], self.size[1]]),
            self.device,
        );
        let (ones, options) =
            (Tensor::ones([1, 2], self.device), TransformOptions::default().with_signed(false));
        sdf::distance_transform(mask, ones.zeros_like(), ones, &options)
    }

    /// Whether each cell is on the side of the island that has the cell `shore`. The two sides spread through
    /// the narrowest gaps first, so the way between them is the widest there is.
    fn is_inner(&self, shore: usize) -> Result<Vec<bool>, Error> {
        let room = read(self.distances(|_| true).values::<4>())?;
        let mut sides = vec![None; room.len()];
        (sides[0], sides[shore]) = (Some(false), Some(true));
        let mut due = BinaryHeap::from([0, shore].map(|cell| Reverse((0, cell))));
        while let Some(Reverse((_, cell))) = due.pop() {
            for next in neighbours(cell, self.size, !self.is_road[cell]).flatten() {
                if sides[next].is_none() {
                    sides[next] = sides[cell];
                    // The bits of numbers that are not negative sort as they do.
                    due.push(Reverse((room[next].to_bits(), next)));
                }
            }
        }
        Ok(sides.into_iter().flatten().collect())
    }

    /// The middle of the road, anticlockwise.
    fn middle(&self, shore: usize) -> Result<Vec<Point>, Error> {
        let is_inner = self.is_inner(shore)?;
        let [inner, outer] =
            [true, false].map(|side| self.distances(|cell| is_inner[cell] == side));
        let balance = SdfGrid::new(
            inner.values::<4>() - outer.values::<4>(),
            inner.origin(),
            inner.spacing(),
        );
        let room = read(sdf::contours(&balance, 0, &Default::default()).real_counts)?[0] as usize;
        let rings = sdf::contours(&balance, room, &Default::default()).geometries;
        let (places, mut next) =
            (read(rings.vertices::<3>())?, read(rings.successors().expect("contours have them"))?);
        let ring = |first: usize| {
            let vertices = std::iter::successors(Some(first), |&vertex| {
                usize::try_from(std::mem::replace(&mut next[vertex], -1.0) as i64).ok()
            });
            vertices.skip(1).map(|vertex| places.as_chunks().0[vertex]).collect::<Vec<Point>>()
        };
        let area = |ring: &Vec<Point>| {
            ring.iter()
                .zip(ring.iter().cycle().skip(1))
                .map(|(a, b)| a[0] * b[1] - a[1] * b[0])
                .sum::<f64>()
        };
        let ring =
            (0..room).map(ring).max_by(|a, b| area(a).total_cmp(&area(b))).unwrap_or_default();

        let count = (ring.len() as f64 / SPACING).max(8.0) as usize;
        let even = read(
            curve::arc_resample(&Curves::closed(self.upload(&ring)), count, &Default::default())
                .points,
        )?;
        Ok((0..SMOOTHING_PASSES).fold(even.as_chunks().0.to_vec(), |points, _| {
            points
                .iter()
                .zip(points.iter().cycle().skip(1))
                .map(|(&a, &b)| mixed(a, b, 0.5))
                .collect()
        }))
    }

    /// The sides of cells between the road and a wall. Each has the road on its left.
    fn sides(&self) -> Vec<[Point; 2]> {
        let width = self.size[1];
        let place = |cell: usize| [(cell % width) as f64, (cell / width) as f64];
        let of_cell = |cell: usize| {
            neighbours(cell, self.size, false).flatten().filter(|&next| !self.is_road[next]).map(
                move |next| {
                    let (middle @ [x, y], own) =
                        (mixed(place(cell), place(next), 0.5), place(cell));
                    [1.0, -1.0]
                        .map(|way| [x + way * (middle[1] - own[1]), y - way * (middle[0] - own[0])])
                },
            )
        };
        (0..self.is_road.len()).filter(|&cell| self.is_road[cell]).flat_map(of_cell).collect()
    }
}

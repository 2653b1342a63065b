//! How rings nest and polygons meet, on the host.

use geo_types::{Coord, Line, LineString, Polygon};

use super::FillRule;

/// Twice the area, positive if anticlockwise. It is taken about the first vertex, which keeps the
/// digits of map-scale coordinates and closes an open ring.
fn signed_area(ring: &LineString) -> f64 {
    ring.lines().map(|edge| Line::new(edge.start - ring[0], edge.end - ring[0]).determinant()).sum()
}

pub fn is_anticlockwise(ring: &LineString) -> bool {
    signed_area(ring) > 0.0
}

/// Where an edge that is not level meets the height `y`, exactly so at its ends.
fn x_at(edge: &Line, y: f64) -> f64 {
    if y == edge.end.y {
        edge.end.x
    } else {
        edge.start.x + (y - edge.start.y) / edge.dy() * edge.dx()
    }
}

fn crossings(ring: &LineString, y: f64) -> impl Iterator<Item = f64> {
    let spanning = ring.lines().filter(move |edge| (edge.start.y > y) != (edge.end.y > y));
    spanning.map(move |edge| x_at(&edge, y))
}

/// A closed ring that has a vertex, with what nesting asks of it.
pub struct Ring {
    line: LineString,
    size: f64,
    winds_left: bool,
    low: Coord,
    high: Coord,
    /// A point well within it. One on its outline could lie on a neighbour's too.
    core: Coord,
}

impl Ring {
    pub fn new(line: LineString, is_reversed: bool) -> Self {
        let corner = |pick: fn(f64, f64) -> f64| {
            line.coords().fold(line[0], |a, b| Coord { x: pick(a.x, b.x), y: pick(a.y, b.y) })
        };
        let (low, high) = (corner(f64::min), corner(f64::max));
        let (middle, heights) = (low.y.midpoint(high.y), line.0.iter().map(|vertex| vertex.y));
        let below = heights.clone().filter(|&y| y <= middle).fold(low.y, f64::max);
        let y = below.midpoint(heights.filter(|&y| y > middle).fold(high.y, f64::min));
        let mut xs: Vec<f64> = crossings(&line, y).collect();
        xs.sort_by(f64::total_cmp);
        let widest = xs.as_chunks().0.iter().max_by(|[a, b], [c, d]| (b - a).total_cmp(&(d - c)));
        let core = widest.map_or(line[0], |&[left, right]| Coord { x: left.midpoint(right), y });
        let area = signed_area(&line);
        Self { size: area.abs(), winds_left: (area > 0.0) != is_reversed, low, high, core, line }
    }

    /// Whether a ring that is no larger lies within this one.
    fn surrounds(&self, inner: &Self) -> bool {
        let gaps = [inner.low - self.low, self.high - inner.high];
        gaps.iter().all(|gap| gap.x >= 0.0 && gap.y >= 0.0)
            && crossings(&self.line, inner.core.y).filter(|&x| x > inner.core.x).count() % 2 == 1
    }
}

/// The polygons that rings fill, in the order of their shells. A ring is a hole of a polygon that it
/// lies in, if under the non-zero rule it also winds against that polygon's shell.
pub fn nest(rings: &[Ring], rule: FillRule) -> Vec<Polygon> {
    let mut largest_first: Vec<usize> = (0..rings.len()).collect();
    largest_first.sort_by(|&a, &b| rings[b].size.total_cmp(&rings[a].size));
    let mut polygons: Vec<(usize, Vec<usize>)> = Vec::new();
    for index in largest_first {
        let ring = &rings[index];
        let around = polygons.iter_mut().filter(|(shell, holes)| {
            (rule == FillRule::EvenOdd || rings[*shell].winds_left != ring.winds_left)
                && rings[*shell].surrounds(ring)
                && !holes.iter().any(|&hole| rings[hole].surrounds(ring))
        });
        // Where polygons overlap, a hole belongs to the shell that it follows.
        match around.min_by_key(|(shell, _)| index.wrapping_sub(*shell)) {
            Some((_, holes)) => holes.push(index),
            None => polygons.push((index, Vec::new())),
        }
    }
    polygons.sort();
    let line = |ring: usize| rings[ring].line.clone();
    let polygon = |(shell, mut holes): (usize, Vec<usize>)| {
        holes.sort();
        Polygon::new(line(shell), holes.into_iter().map(line).collect())
    };
    polygons.into_iter().map(polygon).collect()
}

/// Whether two of the polygons may cover one place.
pub fn overlap(polygons: &[Polygon]) -> bool {
    contact(polygons, |vertex| vertex) == Contact::Area
}

/// Whether the polygons meet at most in points, as those of a `MultiPolygon` must.
pub fn are_separate(polygons: &[Polygon]) -> bool {
    // A sweep does not see level edges.
    let views: [fn(Coord) -> Coord; 2] = [|vertex| vertex, |Coord { x, y }| Coord { x: y, y: x }];
    views.into_iter().all(|view| contact(polygons, view) == Contact::Points)
}

/// The most that two polygons share.
#[derive(PartialEq)]
enum Contact {
    Points,
    Edge,
    Area,
}

/// The steps that a sweep may take, and those more for each edge. Past them it assumes an overlap,
/// which changes no distance.
const FREE_STEPS: usize = 1 << 26;
const STEPS_PER_EDGE: usize = 256;

/// Sweeps upward through the slabs between the vertices' heights. Separate polygons cut each slab
/// into strips, whose two sides belong to one polygon and cross no other's.
fn contact(polygons: &[Polygon], view: fn(Coord) -> Coord) -> Contact {
    let mut found = Contact::Points;
    if polygons.len() < 2 {
        return found;
    }
    let mut edges = Vec::new();
    for (owner, polygon) in polygons.iter().enumerate() {
        for ring in std::iter::once(polygon.exterior()).chain(polygon.interiors()) {
            for (&a, &b) in ring.coords().zip(ring.0.iter().cycle().skip(1)) {
                let (a, b) = (view(a), view(b));
                if (b.y - a.y).is_normal() {
                    edges.push((if a.y < b.y { Line::new(a, b) } else { Line::new(b, a) }, owner));
                }
            }
        }
    }
    let mut heights: Vec<f64> =
        edges.iter().flat_map(|(edge, _)| [edge.start.y, edge.end.y]).collect();
    heights.sort_by(f64::total_cmp);
    heights.dedup();
    edges.sort_by(|a, b| b.0.start.y.total_cmp(&a.0.start.y));

    let (mut steps, most_steps) = (0, FREE_STEPS + STEPS_PER_EDGE * edges.len());
    let (mut spanning, mut is_within) = (Vec::<(Line, usize)>::new(), vec![false; polygons.len()]);
    for slab in heights.windows(2) {
        spanning.retain(|(edge, _)| edge.end.y > slab[0]);
        spanning.extend(std::iter::from_fn(|| edges.pop_if(|(edge, _)| edge.start.y <= slab[0])));
        let middle = |edge: &Line| x_at(edge, slab[0]) + x_at(edge, slab[1]);
        spanning.sort_by(|a, b| middle(&a.0).total_cmp(&middle(&b.0)));
        let mut depth = 0;
        for (place, (edge, owner)) in spanning.iter().enumerate() {
            is_within[*owner] ^= true;
            depth += if is_within[*owner] { 1 } else { -1 };
            let Some((next, neighbour)) = spanning.get(place + 1) else { break };
            let widths = [slab[0], slab[1]].map(|y| x_at(next, y) - x_at(edge, y));
            let crosses = neighbour != owner && widths[0].min(widths[1]) < 0.0;
            if crosses || depth > 1 && widths != [0.0; 2] {
                return Contact::Area;
            } else if neighbour != owner && widths == [0.0; 2] {
                found = Contact::Edge;
            }
        }
        steps += spanning.len();
        if steps > most_steps {
            return Contact::Area;
        }
    }
    found
}

//! The edges of a road, which is the area that a disc sweeps along its middle.
//!
//! Each side is traced on the rim of the disc, and what lies within the road is left out. Only the road
//! nearby counts for that, so at a crossing each stretch keeps its own edge.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::{Point, Track};
use crate::Error;

/// These are in widths of the road: how far along it a stretch reaches, how far an edge may lie from the true
/// one, the depth at which a point is within the road, and the distance below which two points are one.
const REACH: f64 = 4.0;
const TOLERANCE: f64 = 2e-4;
const BURIED: f64 = 1e-7;
const SAME: f64 = 1e-3;
/// The share of its width by which a mark may be nearer to a segment of a coarse centreline than to its own point.
const COARSE: f64 = 0.05;
/// The radians between the points of an arc.
const ARC_STEP: f64 = 0.05;
const BISECTIONS: usize = 16;

/// A vertex of an edge. A corner on the inside of a turn lies beside a whole stretch of the centreline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Corner {
    pub position: Point,
    /// The metres along the centreline to the start and the end of that stretch.
    pub along: [f64; 2],
}

/// The x, y and radius of the disc, the metres along the centreline, and the bearing of a point on its rim.
type Disc = [f64; 5];

pub(crate) fn mixed<const N: usize>(from: [f64; N], to: [f64; N], share: f64) -> [f64; N] {
    std::array::from_fn(|lane| from[lane] + (to[lane] - from[lane]) * share)
}

pub(crate) fn distance(a: &[f64], b: &[f64]) -> f64 {
    (b[0] - a[0]).hypot(b[1] - a[1])
}

/// The point on the rim, with no radius.
fn rim([x, y, radius, along, bearing]: Disc) -> Disc {
    [x + radius * bearing.cos(), y + radius * bearing.sin(), 0.0, along, 0.0]
}

/// How deep a point lies in the area that is swept from one disc to another.
fn depth(point: &Disc, [a, b]: [Disc; 2]) -> f64 {
    let ([x, y], [dx, dy]) = ([point[0] - a[0], point[1] - a[1]], [b[0] - a[0], b[1] - a[1]]);
    let (square, growth) = ((dx * dx + dy * dy).max(f64::MIN_POSITIVE), b[2] - a[2]);
    let lean = growth / (square - growth * growth).max(f64::MIN_POSITIVE).sqrt();
    let share = ((x * dx + y * dy + (x * dy - y * dx).abs() * lean) / square).clamp(0.0, 1.0);
    let share = if growth * growth >= square { f64::from(growth > 0.0) } else { share };
    a[2] + growth * share - ((x - dx * share).powi(2) + (y - dy * share).powi(2)).sqrt()
}

/// Keeps the discs whose `error` from the chord between two kept ones is over 1 (Douglas and Peucker, 1973).
fn simplified(discs: &[Disc], error: impl Fn(&Disc, [Disc; 2]) -> f64) -> Vec<Disc> {
    let (mut kept, mut due) = (vec![0], vec![discs.len() - 1]);
    while let (Some(&first), Some(&last)) = (kept.last(), due.last()) {
        let errors = (first + 1..last)
            .map(|index| (index, error(&discs[index], [discs[first], discs[last]])));
        match errors.filter(|(_, error)| *error > 1.0).max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((worst, _)) => due.push(worst),
            None => kept.extend(due.pop()),
        }
    }
    kept.into_iter().map(|index| discs[index]).collect()
}

struct Sweep {
    discs: Vec<Disc>,
    is_closed: bool,
    length: f64,
    width: f64,
}

impl Sweep {
    /// The heading of a segment, and the angle by which its edge leans as the disc grows.
    fn angles(&self, segment: usize) -> [f64; 2] {
        let (a, b) = (self.discs[segment], self.discs[segment + 1]);
        [
            (b[1] - a[1]).atan2(b[0] - a[0]),
            ((b[2] - a[2]) / distance(&a, &b).max(f64::MIN_POSITIVE)).clamp(-1.0, 1.0).asin(),
        ]
    }

    /// Points of the rim that go round the start of a segment and then along it. `side` is 1 on the left.
    fn trace(&self, segment: usize, side: f64) -> Vec<Disc> {
        let before =
            segment.checked_sub(1).unwrap_or(if self.is_closed { self.discs.len() - 2 } else { 0 });
        let ([heading, lean], [old_heading, old_lean]) =
            (self.angles(segment), self.angles(before));
        let turn = (heading - old_heading + PI).rem_euclid(TAU) - PI + side * (lean - old_lean);
        let at = |index: usize, turned: f64| {
            let [x, y, radius, along, _] = self.discs[index];
            [x, y, radius, along, heading + side * (FRAC_PI_2 + lean) - turned]
        };
        let (from, start, end) = (at(segment, turn), at(segment, 0.0), at(segment + 1, 0.0));
        let steps = |from, to, count: f64| {
            (1..=count as usize).map(move |step| mixed(from, to, step as f64 / count))
        };
        let round = steps(from, start, (turn.abs() / ARC_STEP).ceil());
        let along = steps(start, end, (4.0 * distance(&start, &end) / self.width).ceil().max(4.0));
        std::iter::once(from).chain(round).chain(along).collect()
    }

    fn is_exposed(&self, disc: Disc, segment: usize) -> bool {
        let (point, count) = (rim(disc), self.discs.len() as isize - 1);
        let reach = REACH * self.width.max(2.0 * disc[2]);
        let reach = if self.is_closed { reach.min(self.length / 4.0) } else { reach };
        let is_buried = |direction: isize| {
            let numbers = (0..).map(|step| segment as isize + direction * step);
            let near = numbers.map_while(|number| {
                let (laps, own) = (number.div_euclid(count), number.rem_euclid(count) as usize);
                let ends = [self.discs[own], self.discs[own + 1]];
                let [from, to] = ends.map(|end| end[3] + laps as f64 * self.length - disc[3]);
                ((self.is_closed || laps == 0) && from <= reach && to >= -reach).then_some(ends)
            });
            near.into_iter().any(|ends| depth(&point, ends) > BURIED * self.width)
        };
        !is_buried(1) && !is_buried(-1)
    }

    /// The exposed points of the rim, with those where it enters and leaves the road.
    fn exposed(&self, side: f64) -> Vec<Disc> {
        let mut points = Vec::new();
        for segment in 0..self.discs.len() - 1 {
            let trace: Vec<_> = self
                .trace(segment, side)
                .into_iter()
                .map(|disc| (disc, self.is_exposed(disc, segment)))
                .collect();
            points.extend(Some(trace[0]).filter(|first| first.1).map(|first| rim(first.0)));
            for &[(before, was_exposed), (disc, is_exposed)] in trace.array_windows() {
                if was_exposed != is_exposed {
                    let mut ends = if is_exposed { [before, disc] } else { [disc, before] };
                    for _ in 0..BISECTIONS {
                        let middle = mixed(ends[0], ends[1], 0.5);
                        ends[usize::from(self.is_exposed(middle, segment))] = middle;
                    }
                    points.push(rim(ends[1]));
                }
                points.extend(is_exposed.then(|| rim(disc)));
            }
        }
        points
    }
}

/// Where a disc would be between two others, by its metres along the centreline.
fn expected(disc: &Disc, [a, b]: [Disc; 2]) -> Disc {
    mixed(a, b, (disc[3] - a[3]) / (b[3] - a[3]).max(f64::MIN_POSITIVE))
}

impl Track {
    /// The left and the right edge.
    pub(crate) fn edges(&self) -> Result<[Vec<Corner>; 2], Error> {
        let edges = [1.0, -1.0].map(|side| self.edge(side));
        match edges.iter().all(|edge| edge.len() > 1 + usize::from(self.is_closed)) {
            true => Ok(edges),
            false => {
                Err(self.error("the road is so wide that it covers all that it goes round".into()))
            }
        }
    }

    /// The places on one side to which the widths were measured, less those where that wall folds over itself.
    /// Where widths change quickly, as at the apex of a hairpin, the disc of a wide point covers some of them.
    pub(crate) fn marks(&self, side: f64) -> Vec<Corner> {
        let (sections, count, length) =
            (self.sections(), self.points.len() as isize, self.length());
        let mark = |own: usize| {
            let (point, along) = (self.points[own], sections[own].along);
            let [x, y] = sections[own].normal.map(|across| across * side);
            let width = if side > 0.0 { point.left } else { point.right };
            let mark =
                [point.position[0] + x * width, point.position[1] + y * width, 0.0, along, 0.0];
            let disc = |index: isize| {
                let [x, y] = self.at(index).position;
                [x, y, width, 0.0, 0.0]
            };
            let folds = |direction: isize| {
                let indices = (0..count / 4 + 1).map(|step| own as isize + direction * step);
                let segments = indices.map(|index| [disc(index), disc(index + direction)]);
                let reach = (2.0 * REACH * width).min(length / 4.0);
                segments.take_while(|[from, _]| distance(from, &point.position) <= reach).any(
                    |ends| {
                        distance(&mark, &ends[1]) < width * (1.0 - SAME)
                            || depth(&mark, ends) > COARSE * width
                    },
                )
            };
            (!folds(1) && !folds(-1))
                .then_some(Corner { position: [mark[0], mark[1]], along: [along; 2] })
        };
        // A map's widths are the radii of discs already.
        (0..self.points.len()).filter(|_| self.cells.is_empty()).filter_map(mark).collect()
    }

    fn edge(&self, side: f64) -> Vec<Corner> {
        let (origin, length, width) = (self.points[0].position, self.length(), self.mean_width());
        let discs = self
            .middle()
            .into_iter()
            .map(|(along, [x, y, radius])| [x - origin[0], y - origin[1], radius, along, 0.0]);
        let discs = simplified(&discs.collect::<Vec<_>>(), |disc, ends| {
            let place = expected(disc, ends);
            (distance(disc, &place) + (disc[2] - place[2]).abs()) / (TOLERANCE * width)
        });
        let points = Sweep { discs, is_closed: self.is_closed, length, width }.exposed(side);
        if points.is_empty() {
            return Vec::new();
        }
        // Between the points that stay, the metres along the centreline still say roughly where on the edge.
        let points = simplified(&points, |point, ends| {
            (-depth(point, ends) / TOLERANCE).max(4.0 * distance(point, &expected(point, ends)))
                / width
        });
        let corner = |point: &Disc| Corner {
            position: [point[0] + origin[0], point[1] + origin[1]],
            along: [point[3]; 2],
        };
        let is_same = |a: &Corner, b: &Corner| distance(&a.position, &b.position) < SAME * width;
        let mut corners: Vec<Corner> = points.iter().map(corner).collect();
        corners.dedup_by(|next, kept| {
            is_same(next, kept).then(|| kept.along[1] = next.along[1]).is_some()
        });
        if let [first, .., last] = &mut corners[..]
            && self.is_closed
            && is_same(first, last)
        {
            first.along[0] = last.along[0] - length;
            corners.pop();
        }
        corners
    }
}

//! Circuits and open roads: a centreline with the road's width to each side.

pub(crate) mod batch;
pub(crate) mod edge;
mod generate;
pub(crate) mod middle;
mod read;

use std::path::{Path, PathBuf};

use crate::Error;

/// An (x, y) position in metres.
pub type Point = [f64; 2];

/// One point of a centreline.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrackPoint {
    /// Where it is.
    pub position: Point,
    /// The metres of road to its right, in the direction of travel.
    pub right: f64,
    /// The metres of road to its left.
    pub left: f64,
}

impl TrackPoint {
    /// A point with its widths, in the order of a track file's columns.
    pub fn new(position: Point, right: f64, left: f64) -> Self {
        Self { position, right, left }
    }

    /// The road's full width.
    pub fn width(&self) -> f64 {
        self.right + self.left
    }

    fn fault(&self) -> Option<String> {
        let numbers = [self.position[0], self.position[1], self.right, self.left];
        if let Some(number) =
            numbers.into_iter().find(|number| number.is_nan() || number.abs() > LARGEST)
        {
            return Some(format!("{number:e} is not a length in metres"));
        }
        let narrower = self.right.min(self.left);
        (narrower < 0.0).then(|| format!("the width {narrower} is negative"))
    }
}

/// A circuit of at least three points, or a road with two ends. No point is the same as the one before. It may cross itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    name: String,
    points: Vec<TrackPoint>,
    path: Option<PathBuf>,
    /// The line of the file that each point is on.
    lines: Vec<Option<u64>>,
    is_closed: bool,
    /// For a circuit in a map, the sides of the cells that bound the road, which is on their left.
    pub(crate) cells: Vec<[Point; 2]>,
}

/// Anything larger is no length on Earth, and its square would lose the rest.
const LARGEST: f64 = 1e9;

impl Track {
    /// A circuit through `points`. Repeats of a point, the closing one included, are dropped.
    ///
    /// # Errors
    /// If a number is not finite, a width is negative, or fewer than three points remain.
    pub fn new(name: &str, points: impl IntoIterator<Item = TrackPoint>) -> Result<Self, Error> {
        Self::checked(name, None, points.into_iter().map(|point| (point, None)).collect(), true)
    }

    /// A road from the first of `points` to the last, such as a hill climb.
    ///
    /// # Errors
    /// As [`new`](Self::new), but two points are enough.
    pub fn open(name: &str, points: impl IntoIterator<Item = TrackPoint>) -> Result<Self, Error> {
        Self::checked(name, None, points.into_iter().map(|point| (point, None)).collect(), false)
    }

    pub(crate) fn checked(
        name: &str,
        path: Option<&Path>,
        mut rows: Vec<(TrackPoint, Option<u64>)>,
        is_closed: bool,
    ) -> Result<Self, Error> {
        let build = |rows: &[(TrackPoint, Option<u64>)]| {
            let (points, lines) = rows.iter().copied().unzip();
            Self {
                name: name.into(),
                points,
                path: path.map(Into::into),
                lines,
                is_closed,
                cells: Vec::new(),
            }
        };
        if let Some((index, cause)) =
            rows.iter().enumerate().find_map(|(index, (point, _))| Some((index, point.fault()?)))
        {
            return Err(build(&rows).error_at(index, cause));
        }
        rows.dedup_by_key(|(point, _)| point.position);
        if let [(first, _), .., (last, _)] = &rows[..]
            && first.position == last.position
            && is_closed
        {
            rows.pop();
        }
        let track = build(&rows);
        let (kind, least) = if is_closed { ("a circuit", 3) } else { ("a road", 2) };
        match track.points.len() {
            count if count < least => Err(track
                .error(format!("{kind} needs at least {least} different points, found {count}"))),
            _ => Ok(track),
        }
    }

    /// The file's name without its extension, or the name it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file that it was read from.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Whether the centreline's last point joins its first.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// The centreline.
    pub fn points(&self) -> &[TrackPoint] {
        &self.points
    }

    /// The centreline's length in metres.
    pub fn length(&self) -> f64 {
        self.steps().map(|(_, length)| length).sum()
    }

    /// The road's full width in metres, averaged along the centreline.
    pub fn mean_width(&self) -> f64 {
        self.steps()
            .map(|(ends, length)| length * (ends[0].width() + ends[1].width()) / 2.0)
            .sum::<f64>()
            / self.length()
    }

    /// The point of any number, round a circuit or within the ends of an open road.
    fn at(&self, index: isize) -> &TrackPoint {
        &self.points[place_among(index, self.points.len(), self.is_closed)]
    }

    fn steps(&self) -> impl Iterator<Item = ([&TrackPoint; 2], f64)> {
        let pairs = self.points.iter().zip(self.points.iter().cycle().skip(1));
        pairs.take(self.points.len() - usize::from(!self.is_closed)).map(|(a, b)| {
            ([a, b], (b.position[0] - a.position[0]).hypot(b.position[1] - a.position[1]))
        })
    }

    fn label(&self) -> String {
        self.path.as_ref().map_or_else(|| self.name.clone(), |path| path.display().to_string())
    }

    pub(crate) fn error(&self, cause: String) -> Error {
        Error::input(&self.label(), None, cause)
    }

    pub(crate) fn error_at(&self, index: usize, cause: String) -> Error {
        match self.lines[index] {
            Some(line) => Error::input(&self.label(), line, cause),
            None => self.error(format!("point {index}: {cause}")),
        }
    }
}

/// Where an `index` falls among `count` points. It wraps round a loop, and stops at the ends of an open road.
pub(crate) fn place_among(index: isize, count: usize, is_closed: bool) -> usize {
    let count = count as isize;
    (if is_closed { index.rem_euclid(count) } else { index.clamp(0, count - 1) }) as usize
}

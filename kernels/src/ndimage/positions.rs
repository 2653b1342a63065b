//! Where in the input each point of the output lies.

use crate::grid::{FARTHEST, PerAxis, Place, as_lines};
use crate::prelude::*;

/// A bound, in nodes, on the error of a [`Ratio`]'s position when it is estimated in f32.
const ESTIMATE_ERROR: i32 = 32;

/// The map from an output index `o` to a position.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Mapping {
    /// `field[:, o]`
    Coordinates,
    /// `o + field[:, o]`
    Displacements,
    /// `field @ o + offset`
    Matrix,
    /// `field * o + offset`
    Diagonal,
    /// One for each spatial axis.
    Ratios(Vec<Ratio>),
    /// One for each spatial axis.
    Turns(Vec<Turn>),
}

/// `(step * (o - shift) + start) / denominator`. The quotient is taken in integers, so that positions
/// on a node, half way between two, or far along an axis lose nothing to rounding.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ratio {
    pub step: i32,
    pub start: i32,
    /// At most 2^25.
    pub denominator: i32,
    pub shift: f64,
}

/// `slope * o + shear * o[partner] + intercept`
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub slope: f64,
    pub shear: f64,
    pub partner: usize,
    pub intercept: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Coordinates,
    Displacements,
    Matrix,
    Diagonal,
    Ratios,
    Turns,
}
constant_fields!(Source);

arguments! {
    /// A [`Ratio`] as kernels take it.
    struct Exact<R: Real> {
        slope: R,
        intercept: R,
        step: i32,
        start: i32,
        denominator: i32,
        divisor: Divisor,
        reciprocal: R,
        whole: i32,
        fraction: R,
    }
}

impl<R: Real> Exact<R> {
    fn new(ratio: &Ratio) -> Self {
        let Ratio { step, start, denominator, shift } = *ratio;
        let divisor = f64::from(denominator);
        // The shift is split into whole nodes, a whole part of the numerator and a fraction, so
        // that only the last is rounded.
        let farthest = f64::from(FARTHEST) * divisor;
        let moved = (-shift * f64::from(step)).clamp(-farthest, farthest);
        let beyond = moved.rem_euclid(divisor);
        let start = start + beyond as i32;
        let share = |numerator: f64| R::from_float(numerator / divisor);
        Self {
            slope: share(step.into()),
            intercept: share(start.into()),
            step,
            start,
            denominator,
            divisor: Divisor::new(denominator as usize),
            reciprocal: share(1.0),
            whole: ((moved - beyond) / divisor).round() as i32,
            fraction: share(beyond.fract()),
        }
    }
}

#[cube]
impl<R: Real> Exact<R> {
    /// The numerator may overflow an `i32`. So this subtracts a float estimate of the quotient, times the
    /// denominator, in wrapping arithmetic. What is left is small enough to divide as an integer.
    #[host_inline]
    fn place(&self, index: usize) -> Place<R> {
        let estimate = R::from_index(index) * self.slope + self.intercept;
        let below = R::to_signed(estimate) - ESTIMATE_ERROR;
        let numerator = wrapping_mul_add(self.step, index as i32, self.start);
        let left = wrapping_mul_add(below, -self.denominator, numerator);
        let (more, remainder) = self.divisor.div_mod(left as usize);
        let is_half = 2 * remainder as i32 == self.denominator;
        let fraction = select(is_half, R::new(0.5f32), R::from_index(remainder) * self.reciprocal);
        Place::<R>::new(below + more as i32 + self.whole, fraction + self.fraction)
    }
}

arguments! {
    /// A [`Turn`] as kernels take it.
    struct Sheared<R: Real> {
        slope: R,
        shear: R,
        intercept: R,
        #[cube(comptime)]
        partner: usize,
    }
}

/// A point of the output.
#[derive(CubeType)]
pub struct Point {
    pub row: usize,
    /// Its index with all axes but the last merged.
    pub line: usize,
    pub x: usize,
    /// Its index, axis by axis, unless the source is `Coordinates`.
    pub index: PerAxis<usize>,
}

arguments! {
    pub struct Positions<R: Real> {
        /// `[rows * rank, lines, x]`, or `[rows, rank, columns]` for a matrix or a diagonal.
        pub field: In<R>,
        offset: In<R>,
        ratios: Sequence<Exact<R>>,
        turns: Sequence<Sheared<R>>,
        /// The sizes of the output's axes between the first and the last, backwards.
        middle: Sequence<Divisor>,
        /// The input's spatial axes.
        #[cube(comptime)]
        pub rank: usize,
        #[cube(comptime)]
        pub source: Source,
    }
}

impl<R: Real> Positions<R> {
    pub fn new(mapping: &Mapping, field: &Buffer, offset: &Buffer, shape: &[usize]) -> Self {
        let (source, ratios, turns): (_, &[Ratio], &[Turn]) = match mapping {
            Mapping::Coordinates => (Source::Coordinates, &[], &[]),
            Mapping::Displacements => (Source::Displacements, &[], &[]),
            Mapping::Matrix => (Source::Matrix, &[], &[]),
            Mapping::Diagonal => (Source::Diagonal, &[], &[]),
            Mapping::Ratios(ratios) => (Source::Ratios, ratios, &[]),
            Mapping::Turns(turns) => (Source::Turns, &[], turns),
        };
        let is_coordinates = source == Source::Coordinates;
        let middle = shape.get(1..shape.len() - 1).filter(|_| !is_coordinates).unwrap_or_default();
        Self {
            field: if mapping.is_field() { as_lines(field).input() } else { field.input() },
            offset: offset.input(),
            ratios: sequence(ratios.iter().map(Exact::new)),
            turns: sequence(turns.iter().map(|turn| Sheared {
                slope: R::from_float(turn.slope),
                shear: R::from_float(turn.shear),
                intercept: R::from_float(turn.intercept),
                partner: turn.partner,
            })),
            middle: sequence(middle.iter().rev().map(|&size| Divisor::new(size))),
            rank: if is_coordinates { field.dim(1) } else { shape.len() },
            source,
        }
    }
}

impl Mapping {
    /// Whether each point has a position of its own in memory.
    pub fn is_field(&self) -> bool {
        matches!(self, Self::Coordinates | Self::Displacements)
    }

    /// Whether the position along an axis depends on the index along that axis alone.
    pub fn is_separable(&self) -> bool {
        matches!(self, Self::Diagonal | Self::Ratios(_))
    }
}

#[cube]
impl<R: Real> Positions<R> {
    #[host_inline]
    pub fn point(&self, row: usize, line: usize, x: usize) -> Point {
        let mut index = PerAxis::<usize>::new();
        if comptime!(self.source != Source::Coordinates) {
            let mut rest = line;
            #[unroll]
            for back in 0..self.middle.len() {
                let (outer, inner) = self.middle[back].div_mod(rest);
                index[self.rank - 2 - back] = inner;
                rest = outer;
            }
            index[0usize] = rest;
            index[self.rank - 1] = x;
        }
        Point { row, line, x, index }
    }

    /// Reads the position along `axis`, or the part of it that is in memory.
    #[host_inline]
    pub fn read(&self, point: &Point, #[comptime] axis: usize) -> R {
        if comptime!(matches!(self.source, Source::Coordinates | Source::Displacements)) {
            self.field.lane(point.row * self.rank + axis, point.line, point.x)
        } else if comptime!(self.source == Source::Matrix) {
            let mut position = zero::<R>();
            #[unroll]
            for column in 0..self.rank {
                let entry = self.field.lane(point.row, axis, column);
                position += entry * R::from_index(point.index[column]);
            }
            position + self.offset.at(point.row, axis)
        } else if comptime!(self.source == Source::Diagonal) {
            self.field.at(point.row, axis) * R::from_index(point.index[axis])
                + self.offset.at(point.row, axis)
        } else {
            zero::<R>()
        }
    }

    /// The place along `axis`, given what was [read](Self::read).
    #[host_inline]
    pub fn place(&self, point: &Point, #[comptime] axis: usize, read: R) -> Place<R> {
        if comptime!(self.source == Source::Displacements) {
            Place::<R>::new(point.index[axis] as i32, read)
        } else if comptime!(self.source == Source::Ratios) {
            self.ratios[axis].place(point.index[axis])
        } else if comptime!(self.source == Source::Turns) {
            let turn = &self.turns[axis];
            let position = turn.slope * R::from_index(point.index[axis])
                + turn.shear * R::from_index(point.index[turn.partner]);
            Place::<R>::new(0i32, position + turn.intercept)
        } else {
            Place::<R>::new(0i32, read)
        }
    }
}

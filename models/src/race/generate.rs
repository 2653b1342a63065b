//! Random circuits: a polygon round an ellipse, some of whose sides have a chicane or a hairpin,
//! with every corner rounded by an arc. Waves through the plane then bend the straights and vary
//! the radii, as the lie of the land does.

use std::f64::consts::TAU;

use burn::prelude::*;
use burn_geometry::bvh::{self, Geometries, Kind, SegmentBvh};
use burn_geometry::curve::{self, Curves, Resampled};
use burn_geometry::flag;

use super::Simulation;
use super::car::{lane, wrapped};
use super::circuits::{Circuits, carried, scale_of, spaced, walls};
use super::noise::{Noise, between};
use crate::Error;
use crate::device::read;
use crate::track::batch::zero_padded;

const SIDES: usize = 8;
/// A side has its first corner and two along it.
const CORNERS: usize = 3 * SIDES;
const ARC_POINTS: usize = 24;
const CAPACITY: usize = 1536;
const MOST_CIRCUITS: usize = 512;
/// In metres: the largest ellipse's half axes, and the radii and half widths that are drawn.
const HALF_AXES: [f64; 2] = [1050.0, 500.0];
const RADII: [f64; 2] = [5.0, 300.0];
const HALF_WIDTHS: [f64; 2] = [3.7, 10.0];
const HALF_WIDTH_LIMITS: [f64; 2] = [3.4, 14.0];
/// The share of circuits that are speedways, with no chicane, hairpin or slow corner.
const SPEEDWAYS: f64 = 0.08;
const SPEEDWAY_RADII: [f64; 2] = [80.0, 500.0];
/// Each wave's range of lengths in metres, and the most that it shears the plane by.
const WAVES: [([f64; 2], f64); 2] = [([250.0, 800.0], 0.35), ([40.0, 120.0], 0.03)];
/// The same for a wave in the widths, by which a road opens into a corner or closes on its exit.
const SWELL: ([f64; 2], f64) = ([120.0, 400.0], 0.45);
const TIGHTEST_RADIUS: f64 = 5.5;
/// The share of each wall that is missing, in stretches of so many segments. A driver that has seen
/// no openings is thrown by a crossing.
const OPEN_SHARE: f64 = 0.02;
const OPENING: usize = 4;
const MOST_ROUNDS: usize = 1000;

impl Circuits {
    /// Makes `count` random circuits of up to 6 km, on the device, with corners from 6 m hairpins
    /// to flat-out bends. Those that cross themselves, turn too tightly or are too long are drawn
    /// again under a mask, and one flag is read back for each such round.
    ///
    /// # Errors
    /// If `count` is not 1 to 512, the grids would have over 2²⁸ nodes, or the device fails.
    pub fn generate(count: usize, seed: u64, device: &Device) -> Result<Self, Error> {
        Self::generate_for(count, seed, &Simulation::default(), device)
    }

    /// The same circuits, scaled with the wheelbase of any `car`.
    ///
    /// # Errors
    /// As [`generate`](Self::generate), or if `car` has a field out of range.
    pub fn generate_for(
        count: usize,
        seed: u64,
        car: &Simulation,
        device: &Device,
    ) -> Result<Self, Error> {
        let scale = scale_of(car)?;
        if !(1..=MOST_CIRCUITS).contains(&count) {
            return Err(Error::input(
                "tracks",
                None,
                format!("there must be 1 to {MOST_CIRCUITS}, got {count}"),
            ));
        }
        let mut draft = Draft {
            sides: Noise::new([7, count, SIDES], seed, device),
            corners: Noise::new([2, count, CORNERS], seed ^ 1 << 63, device),
            circuits: Noise::new([4, count, 1], seed ^ 1 << 55, device),
        };
        let (outline, widths) = draft.next();
        let mut middle = spaced(&outline, CAPACITY);
        let mut half_widths = carried(widths, &middle);
        for _ in 0..MOST_ROUNDS {
            let is_invalid = is_invalid(&middle, &half_widths);
            if read(flag::any_set(is_invalid.clone()).int())? == [0.0] {
                let mut noise = Noise::new([count, 2 * CAPACITY / OPENING, 1], !seed, device);
                let openings =
                    noise.uniform().repeat_dim(2, OPENING).flatten(1, 2).lower_elem(OPEN_SHARE);
                return Self::new(middle.curves(), half_widths, Some(openings), scale);
            }
            let (outline, widths) = draft.next();
            middle = middle.update(&outline, is_invalid.clone());
            half_widths = flag::update(half_widths, carried(widths, &middle), is_invalid);
        }
        Err(Error::device(format!("no valid circuit came of {MOST_ROUNDS} draws")))
    }
}

fn is_invalid(middle: &Resampled, half_widths: &Tensor<2>) -> Tensor<1, Bool> {
    let counts = middle.counts.clone().unsqueeze_dim::<2>(1).repeat_dim(1, 2);
    let walls =
        Geometries::multipart(walls(&middle.curves(), half_widths), Kind::Loop).with_counts(counts);
    let sharpest =
        curve::frames(&middle.curves(), &zero_padded()).curvatures.abs().max_dim(1).squeeze_dim(1);
    bvh::self_intersects(&SegmentBvh::new(&walls))
        .bool_or(sharpest.greater_elem(1.0 / TIGHTEST_RADIUS))
        .bool_or(middle.truncated.clone())
        .bool_or(middle.counts.clone().equal_elem(0))
}

fn log_between(uniform: Tensor<2>, [low, high]: [f64; 2]) -> Tensor<2> {
    between(uniform, low.ln(), high.ln()).exp()
}

/// The value that follows each one round its loop.
fn following(rows: &Tensor<2>) -> Tensor<2> {
    rows.clone().roll_dim(-1, 1)
}

fn preceding(rows: &Tensor<2>) -> Tensor<2> {
    rows.clone().roll_dim(1, 1)
}

struct Draft {
    sides: Noise<3>,
    corners: Noise<3>,
    circuits: Noise<3>,
}

impl Draft {
    /// The x and y of the corners, `[T, CORNERS]`. `winding` is 0 for a speedway, and else 1.
    fn polygon(&mut self, size: Tensor<2>, winding: &Tensor<2>) -> [Tensor<2>; 2] {
        let [angle, reach, place, gap, kind, first, second] = self.sides.planes();
        let steps = Tensor::arange(0..SIDES as i64, &angle.device()).float().unsqueeze::<2>();
        let angle = (steps + angle * 0.9) * (TAU / SIDES as f64);
        let reach = (1.0f64 - reach * (winding.clone() * 0.55 + 0.1)) * size;
        let kind = kind * winding.clone();
        let x = reach.clone() * angle.clone().cos() * HALF_AXES[0];
        let y = reach * angle.sin() * HALF_AXES[1];
        let (dx, dy) = (following(&x) - x.clone(), following(&y) - y.clone());
        let length = (dx.clone().square() + dy.clone().square()).sqrt();

        // A third of the sides stay straight. On the others the two corners step to opposite sides,
        // for a chicane, or far to one side, for a hairpin.
        let half_gap = log_between(gap, [10.0, 70.0]).min_pair(length.clone() * 0.2);
        let is_chicane = (kind.clone() - 0.5).abs().lower_elem(0.2).float();
        let is_hairpin = kind.greater_elem(0.7).float();
        let chicane = is_chicane * between(first.clone(), -1.3, 1.3) * half_gap.clone();
        let hairpin = is_hairpin * between(first, -0.5, 0.7) * length.clone();
        let place = between(place, 0.25, 0.75) * length.clone();
        let extra = [-1.0, 1.0].map(|sign| {
            let along = (place.clone() + half_gap.clone() * sign) / length.clone();
            let skew =
                hairpin.clone().sign() * half_gap.clone() * between(second.clone(), -0.5, 0.5);
            let outward = (hairpin.clone() + (chicane.clone() + skew) * sign) / length.clone();
            [
                x.clone() + dx.clone() * along.clone() + dy.clone() * outward.clone(),
                y.clone() + dy.clone() * along - dx.clone() * outward,
            ]
        });
        let [[x1, y1], [x2, y2]] = extra;
        [vec![x, x1, x2], vec![y, y1, y2]]
            .map(|corners| Tensor::stack::<3>(corners, 2).flatten(1, 2))
    }

    /// A circuit, and the half width at each of its points.
    fn next(&mut self) -> (Curves, Tensor<2>) {
        let (arcs, half_widths) = self.arcs();
        let even = spaced(&arcs, CAPACITY);
        let [mut x, mut y] = [0, 1].map(|axis| lane(&even.points, axis));
        for wave in WAVES {
            let (frequency, shear, [first, second]) = self.wave(wave);
            let height = shear / frequency.clone();
            // Two shears in turn, each of which keeps a loop from crossing itself.
            x = x + (y.clone() * frequency.clone() + first).sin() * height.clone();
            y = y + (x.clone() * frequency + second).sin() * height;
        }
        let (frequency, depth, [first, second]) = self.wave(SWELL);
        let swell =
            (x.clone() * frequency.clone() + first).sin() * (y.clone() * frequency + second).sin();
        let [narrowest, widest] = HALF_WIDTH_LIMITS;
        let half_widths =
            (carried(half_widths, &even) * (swell * depth).exp()).clamp(narrowest, widest);
        let counts = even.counts.mask_fill(even.truncated, 0);
        (Curves::closed(Tensor::stack(vec![x, y], 2)).with_counts(counts), half_widths)
    }

    /// Each circuit's frequency, strength and phases. A third of them get no strength.
    fn wave(&mut self, (lengths, most): ([f64; 2], f64)) -> (Tensor<2>, Tensor<2>, [Tensor<2>; 2]) {
        let [length, strength, first, second] = self.circuits.planes();
        let strength = between(strength, -0.5, 1.0).clamp_min(0.0) * most;
        (log_between(length, lengths).recip() * TAU, strength, [first * TAU, second * TAU])
    }

    /// A loop of arcs, and the half width at each of its points.
    fn arcs(&mut self) -> (Curves, Tensor<2>) {
        let [direction, overall, size, kind] = self.circuits.planes();
        let winding = kind.greater_elem(SPEEDWAYS).float();
        let [x, y] = self.polygon(between(size, 0.55, 1.0), &winding);
        let y = y * (direction - 0.5).sign();
        let [radius, width] = self.corners.planes();
        let half_width = log_between(overall, HALF_WIDTHS) * log_between(width, [0.8, 1.5]);
        let radius = log_between(radius.clone(), RADII) * winding.clone()
            + log_between(radius, SPEEDWAY_RADII) * (1.0f64 - winding);

        let (dx, dy) = (following(&x) - x.clone(), following(&y) - y.clone());
        let leaving = dy.clone().atan2(dx.clone());
        let length = (dx.square() + dy.square()).sqrt();
        let (arriving, room) = (preceding(&leaving), preceding(&length).min_pair(length) * 0.49);
        let turn = wrapped(leaving - arriving.clone());
        let tangent = (turn.clone().abs() / 2.0).tan().clamp_min(1e-6);
        let radius = radius.max_pair(half_width.clone() + 2.0).min_pair(room / tangent.clone());
        let setback = radius.clone() * tangent;
        let start =
            [x - setback.clone() * arriving.clone().cos(), y - setback * arriving.clone().sin()];

        let each = |corners: Tensor<2>| corners.unsqueeze_dim::<3>(2);
        let shares =
            Tensor::arange(0..ARC_POINTS as i64, &turn.device()).float() / (ARC_POINTS - 1) as f64;
        let half_swept = each(turn) * shares.unsqueeze::<3>() / 2.0;
        let chord = each(radius) * half_swept.clone().abs().sin() * 2.0;
        let direction = each(arriving) + half_swept;
        let [x, y] = start.map(each);
        let points = vec![x + chord.clone() * direction.clone().cos(), y + chord * direction.sin()];
        let outline = Curves::closed(Tensor::stack::<4>(points, 3).flatten(1, 2));
        (outline, each(half_width).repeat_dim(2, ARC_POINTS).flatten(1, 2))
    }
}

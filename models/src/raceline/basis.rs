//! Offsets as a sum of cubic B-splines at several scales.
//!
//! Bending resists a bump in inverse proportion to the cube of its length, so descent on single
//! stations would take millions of steps to move a whole straight. Giving every scale its own
//! coefficients is a multilevel preconditioner.

use burn::prelude::*;
use burn_geometry::curve::{self, Policy, Table};

use super::road::{Entry, Frame, Road, table_of};

/// The stations between knots, at each scale.
const SCALES: [usize; 7] = [2, 4, 8, 16, 32, 64, 128];
/// The coefficients that a spline with two ends has beyond its knots.
const SPARE: usize = 3;

pub struct Basis {
    /// The coefficients that a row has room for.
    pub capacity: usize,
    /// A cubic's four terms are two weighted linear interpolations (Sigg and Hadwiger, 2005), so
    /// this has `2 * SCALES.len()` entries for each station.
    table: Table,
    weights: Tensor<3>,
}

fn knots(stations: usize, scale: usize) -> usize {
    stations.div_ceil(scale).max(4)
}

/// The two interpolations, and their weights, of a spline whose coefficients begin at `first`.
fn taps(station: usize, frame: &Frame, knots: usize, first: usize) -> [(Entry, f32); 2] {
    let position = (station * knots) as f64 / frame.stations as f64;
    let (knot, t) = (position as usize, position.fract());
    let inner = |t: f64| 2.0 / 3.0 - t * t * (1.0 - t / 2.0);
    let weights = [(1.0 - t).powi(3) / 6.0, inner(t), inner(1.0 - t), t.powi(3) / 6.0];
    let period = if frame.is_closed { knots } else { usize::MAX };
    let index = |tap: usize| (first + (knot + tap) % period) as i32;
    [0, 2].map(|tap| {
        let weight = weights[tap] + weights[tap + 1];
        ((index(tap), index(tap + 1), (weights[tap + 1] / weight) as f32), weight as f32)
    })
}

impl Basis {
    pub fn new(road: &Road) -> Self {
        let (mut entries, mut weights) = (Vec::new(), Vec::new());
        for frame in &road.frames {
            let mut first = 0;
            for scale in SCALES {
                let knots = knots(frame.stations, scale);
                // Adam moves every coefficient alike, so short bumps are scaled down.
                let gain = frame.stations as f32 / (knots * SCALES[SCALES.len() - 1]) as f32;
                for side in 0..2 {
                    for station in 0..road.capacity {
                        let (entry, weight) = taps(station, frame, knots, first)[side];
                        entries.push(if station < frame.stations { entry } else { (-1, -1, 0.0) });
                        weights.push(weight * gain);
                    }
                }
                first += knots + SPARE;
            }
        }
        let (rows, device) = (road.frames.len(), road.device());
        Self {
            capacity: SCALES.into_iter().map(|scale| knots(road.capacity, scale) + SPARE).sum(),
            table: table_of(entries, rows, &device),
            weights: Tensor::from_data(
                TensorData::new(weights, [rows, 2 * SCALES.len(), road.capacity]),
                &device,
            ),
        }
    }

    /// The offset at each station, from `[B, capacity]` coefficients.
    pub fn offsets(&self, coefficients: Tensor<2>) -> Tensor<2> {
        let terms = curve::resample_channels(coefficients, &self.table, Policy::Linear)
            .reshape(self.weights.shape());
        (terms * self.weights.clone()).sum_dim(1).squeeze_dim(1)
    }
}

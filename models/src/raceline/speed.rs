//! The fastest speeds along a line, for a point mass whose tyres have a friction circle.
//!
//! One pass accelerates forwards and another backwards, and the slower holds. Each step solves for the speed at
//! which the tyres are just used up, which unlike an explicit step is smooth at a corner's limit.

use serde::{Deserialize, Serialize};

/// What a car can do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// The most that the tyres give, along and across together, in m/s².
    pub grip: f64,
    /// The most that the engine gives, in m/s².
    pub acceleration: f64,
    /// The most that the brakes give, in m/s².
    pub braking: f64,
    /// In m/s.
    pub top_speed: f64,
}

impl Default for Limits {
    /// Those of the [simulator's](crate::race) car.
    fn default() -> Self {
        Self { grip: 12.0, acceleration: 6.0, braking: 12.0, top_speed: 55.0 }
    }
}

/// A drive along a line.
pub struct Lap {
    pub speeds: Vec<f64>,
    pub seconds: f64,
    /// The time's derivatives by the curvature at each point, and by the length of the segment from it.
    pub slopes: Vec<[f64; 2]>,
}

/// A squared speed, and its derivatives by the one before, by the segment's curvature and by its length.
type Step = [f64; 4];

impl Limits {
    pub(super) fn check(&self) -> Result<(), String> {
        let named = [
            ("grip", self.grip),
            ("acceleration", self.acceleration),
            ("braking", self.braking),
            ("top_speed", self.top_speed),
        ];
        match named.into_iter().find(|(_, limit)| !(1e-3..=1e4).contains(limit)) {
            Some((name, limit)) => {
                Err(format!("`{name}` must be from 0.001 to 10000, got {limit}"))
            }
            None => Ok(()),
        }
    }

    /// From the squared speed `before`, over a segment, with an engine or brakes of this `force`.
    fn step(&self, before: f64, curvature: f64, length: f64, force: f64) -> Step {
        let (bend, gain) = (curvature / self.grip, 2.0 * length * self.grip);
        let tyres = if bend * before >= 1.0 {
            [1.0 / bend, 0.0, -1.0 / (bend * curvature), 0.0]
        } else {
            let root = (1.0 + bend * bend * (gain * gain - before * before)).sqrt();
            let after = (before + gain * root) / (1.0 + (gain * bend).powi(2));
            let by_bend = -gain * bend * after * after / root;
            [
                after,
                (after - before) / (gain * root),
                by_bend / self.grip,
                2.0 * self.grip * (1.0 - (bend * after).powi(2)) / root,
            ]
        };
        let others = [
            [before + 2.0 * length * force, 1.0, 0.0, 2.0 * force],
            [self.top_speed.powi(2), 0.0, 0.0, 0.0],
        ];
        others
            .into_iter()
            .fold(tyres, |least, other| if other[0] < least[0] { other } else { least })
    }

    /// A flying lap of a loop, or a drive from a standstill to the end of an open line. `lengths` are those of the
    /// segments that leave each point.
    pub(super) fn lap(&self, curvatures: &[f64], lengths: &[f64], is_closed: bool) -> Lap {
        let (count, size) = (curvatures.len(), |point: usize| curvatures[point].abs());
        let next = |point: usize| (point + 1) % count;
        // A segment bends as its tighter end does, so the circle holds at both.
        let tighter = |segment: usize| {
            if size(segment) > size(next(segment)) { segment } else { next(segment) }
        };
        // Each pass begins at the tightest point, whose speed depends on no other.
        let first = (0..count)
            .filter(|_| is_closed)
            .max_by(|&a, &b| size(a).total_cmp(&size(b)))
            .unwrap_or(0);
        let segments: Vec<usize> =
            (0..count - usize::from(!is_closed)).map(|step| (first + step) % count).collect();
        let pass = |is_forward: bool| {
            let (mut steps, mut order) = (vec![[0.0; 4]; count], Vec::new());
            let top = if is_forward && !is_closed { 0.0 } else { self.top_speed.powi(2) };
            let mut speed = top.min(self.grip / size(if is_closed { first } else { count - 1 }));
            steps[if is_forward { first } else { next(segments[segments.len() - 1]) }][0] = speed;
            for turn in 0..segments.len() {
                let segment = segments[if is_forward { turn } else { segments.len() - 1 - turn }];
                let (to, force) = if is_forward {
                    (next(segment), self.acceleration)
                } else {
                    (segment, self.braking)
                };
                steps[to] = self.step(speed, size(tighter(segment)), lengths[segment], force);
                speed = steps[to][0];
                order.push((segment, to));
            }
            (steps, order)
        };
        let passes = [pass(true), pass(false)];
        let slower = |point: usize| usize::from(passes[1].0[point][0] < passes[0].0[point][0]);
        let speeds: Vec<f64> =
            (0..count).map(|point| passes[slower(point)].0[point][0].sqrt()).collect();

        let (mut seconds, mut slopes, mut by_squares) =
            (0.0, vec![[0.0; 2]; count], vec![0.0; count]);
        for &segment in &segments {
            let sum = speeds[segment] + speeds[next(segment)];
            seconds += 2.0 * lengths[segment] / sum;
            slopes[segment][1] = 2.0 / sum;
            for end in [segment, next(segment)].into_iter().filter(|&end| speeds[end] > 0.0) {
                by_squares[end] -= lengths[segment] / (sum * sum * speeds[end]);
            }
        }
        for (number, (steps, order)) in passes.iter().enumerate() {
            let mut by_square = 0.0;
            for &(segment, to) in order.iter().rev() {
                by_square += if slower(to) == number { by_squares[to] } else { 0.0 };
                let ([_, by_before, by_curvature, by_length], point) =
                    (steps[to], tighter(segment));
                slopes[point][0] += by_square * by_curvature * curvatures[point].signum();
                slopes[segment][1] += by_square * by_length;
                by_square *= by_before;
            }
        }
        Lap { speeds, seconds, slopes }
    }
}

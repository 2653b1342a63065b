use std::f64::consts::TAU;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::{Track, TrackPoint};

const POINTS: u32 = 480;
const RADIUS: f64 = 260.0;

impl Track {
    /// A winding circuit about 2.5 km long and 12 m wide, named `generated`.
    ///
    /// ```
    /// let track = burn_geometry_models::track::Track::generate(7);
    /// assert!(track.length() > 1500.0);
    /// ```
    pub fn generate(seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        // The waves add up to less than the radius, so the loop never crosses itself.
        let waves = [(2.0, 0.22), (3.0, 0.2), (5.0, 0.14), (7.0, 0.08), (11.0, 0.03)].map(
            |(turns, height)| {
                (turns, height * random.random_range(0.6..1.0), random.random_range(0.0..TAU))
            },
        );
        let point = |index| {
            let angle = f64::from(index) / f64::from(POINTS) * TAU;
            let reach = 1.0
                + waves
                    .iter()
                    .map(|(turns, height, phase)| height * (turns * angle + phase).sin())
                    .sum::<f64>();
            let position = [1.4 * RADIUS * reach * angle.cos(), RADIUS * reach * angle.sin()];
            TrackPoint::new(position, 6.0 + (4.0 * angle).sin(), 6.0 + (3.0 * angle).cos())
        };
        Self::new("generated", (0..POINTS).map(point)).expect("the points are finite and distinct")
    }
}

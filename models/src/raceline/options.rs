use serde::{Deserialize, Deserializer, Serialize};

use super::Limits;
use crate::Error;
use crate::track::{Track, TrackPoint};

/// What a line has the least of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Objective {
    /// The integral of curvature squared over arc length.
    #[default]
    Bending,
    /// The lap time under the car's limits. It starts from the line of least bending, and is never slower.
    Time,
}

/// The columns of a line's CSV file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// x and y alone.
    #[default]
    Points,
    /// As f1tenth_racetracks: with speeds, and headings from the x axis, from 0 to 2 pi.
    F1tenth,
    /// As TUM's trajectory optimiser: with speeds, and headings from the y axis, from -pi to pi.
    Tum,
}

/// The options of [`optimise`](super::optimise).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RacelineOptions {
    /// The metres to keep from the walls.
    #[serde(deserialize_with = "margin")]
    pub margin: f64,
    /// The optimiser's steps, for each objective that it descends.
    pub steps: usize,
    /// Whether a road that has no room for the margin on both sides gets a quarter of its narrowest width as
    /// its own. Otherwise it is refused.
    pub fits_margin: bool,
    /// What the line has the least of.
    pub objective: Objective,
    /// The car that the speeds and the time are of.
    #[serde(deserialize_with = "limits")]
    pub limits: Limits,
    /// How [`optimise_to_files`](super::optimise_to_files) writes a line.
    pub format: Format,
}

fn margin<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let margin = f64::deserialize(deserializer)?;
    check_margin(margin).map(|()| margin).map_err(serde::de::Error::custom)
}

fn limits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Limits, D::Error> {
    let limits = Limits::deserialize(deserializer)?;
    limits.check().map(|()| limits).map_err(serde::de::Error::custom)
}

fn check_margin(margin: f64) -> Result<(), Error> {
    if margin.is_finite() && margin >= 0.0 {
        return Ok(());
    }
    Err(Error::input("margin", None, format!("must be a length of at least 0, got {margin}")))
}

impl Default for RacelineOptions {
    fn default() -> Self {
        Self {
            margin: 0.75,
            steps: 1500,
            fits_margin: false,
            objective: Objective::Bending,
            limits: Limits::default(),
            format: Format::Points,
        }
    }
}

impl RacelineOptions {
    /// Sets [`margin`](Self::margin).
    #[must_use]
    pub fn with_margin(mut self, margin: f64) -> Self {
        self.margin = margin;
        self
    }

    /// Sets [`steps`](Self::steps).
    #[must_use]
    pub fn with_steps(mut self, steps: usize) -> Self {
        self.steps = steps;
        self
    }

    /// Sets [`fits_margin`](Self::fits_margin).
    #[must_use]
    pub fn with_fits_margin(self, fits_margin: bool) -> Self {
        Self { fits_margin, ..self }
    }

    /// Sets [`objective`](Self::objective).
    #[must_use]
    pub fn with_objective(self, objective: Objective) -> Self {
        Self { objective, ..self }
    }

    /// Sets [`limits`](Self::limits).
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets [`format`](Self::format).
    #[must_use]
    pub fn with_format(self, format: Format) -> Self {
        Self { format, ..self }
    }

    /// Whether speeds are asked for, by the objective or by the format.
    pub(super) fn shows_speeds(&self) -> bool {
        self.objective != Objective::Bending || self.format != Format::Points
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        check_margin(self.margin)?;
        self.limits.check().map_err(|cause| Error::input("limits", None, cause))
    }

    /// The margin of one track, if it has room for one.
    pub(super) fn margin_of(&self, track: &Track) -> Result<f64, Error> {
        let (margin, widths) = (self.margin, track.points().iter().map(TrackPoint::width));
        let narrowest = widths.clone().fold(f64::INFINITY, f64::min);
        let margin =
            if self.fits_margin && narrowest <= 2.0 * margin { narrowest / 4.0 } else { margin };
        let Some(index) = widths.clone().position(|width| width <= 2.0 * margin) else {
            return Ok(margin);
        };
        let point @ TrackPoint { position: [x, y], .. } = track.points()[index];
        let cause = format!(
            "the road is {:.3} m wide at ({x:.2}, {y:.2}), which leaves no room for a margin of {margin} m on both sides",
            point.width()
        );
        Err(track.error_at(index, cause))
    }
}

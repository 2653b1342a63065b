//! The cars, their sensors and the time step.

use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize};

use crate::Error;

/// The default seconds of one step.
pub const STEP_SECONDS: f64 = 0.1;
/// The default of the most that the tyres give, along and across together, in m/s².
pub const GRIP: f64 = 12.0;
/// The default, in m/s.
pub const TOP_SPEED: f64 = 55.0;
/// The default, in m/s. Cars never stop or reverse.
pub const LOWEST_SPEED: f64 = 2.0;
const WHEELBASE: f64 = 2.7;
const MOST_BEAMS: usize = 4096;
const VERSION: u32 = 1;

/// What the cars of a [`Race`](super::Race) are like. Change the fields of the default, or [read](Self::read) a file.
///
/// Every length that is not set here scales with the wheelbase: the car's body, the circuits that are generated or
/// allowed, their spacings, the margins of training and how far a car looks.
///
/// ```
/// use burn_geometry_models::race::Simulation;
///
/// let mut icy = Simulation::default();
/// (icy.grip, icy.cars_touch) = (3.0, true);
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Simulation {
    /// In metres, 2.7 by default.
    pub wheelbase: f64,
    /// The tangent of the steering lock, 0.6 by default.
    pub lock: f64,
    /// The most that the tyres give, along and across together, in m/s².
    pub grip: f64,
    /// The engine's acceleration in m/s², 6 by default.
    pub thrust: f64,
    /// In m/s.
    pub top_speed: f64,
    /// In m/s. Cars never stop or reverse.
    pub lowest_speed: f64,
    /// The seconds of one step.
    pub step_seconds: f64,
    /// The lidar's beams, in place of [`RaceConfig::beams`](super::RaceConfig::beams).
    pub beams: Option<usize>,
    /// The radians that the beams cover, most densely ahead; pi by default.
    pub field_of_view: f64,
    /// In metres, or `None` for 60 m at the default wheelbase.
    pub lidar_range: Option<f64>,
    /// Whether the lidar sees the other cars of a circuit.
    pub cars_see: bool,
    /// Whether the cars of a circuit are pushed apart where they overlap, and lose the speed at which they close.
    pub cars_touch: bool,
    /// A file may name its version, and is of the first if it does not.
    pub(super) version: u32,
}

#[derive(Deserialize)]
#[serde(remote = "Simulation", default = "Simulation::default", deny_unknown_fields)]
#[serde(expecting = "a map of a simulation's fields")]
struct Unchecked {
    wheelbase: f64,
    lock: f64,
    grip: f64,
    thrust: f64,
    top_speed: f64,
    lowest_speed: f64,
    step_seconds: f64,
    beams: Option<usize>,
    field_of_view: f64,
    lidar_range: Option<f64>,
    cars_see: bool,
    cars_touch: bool,
    #[serde(deserialize_with = "version")]
    version: u32,
}

fn version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(serde::de::Error::custom(format!(
            "its version is {other}, and this release reads only {VERSION}"
        ))),
    }
}

impl Default for Simulation {
    fn default() -> Self {
        Self {
            wheelbase: WHEELBASE,
            lock: 0.6,
            grip: GRIP,
            thrust: 6.0,
            top_speed: TOP_SPEED,
            lowest_speed: LOWEST_SPEED,
            step_seconds: STEP_SECONDS,
            beams: None,
            field_of_view: std::f64::consts::PI,
            lidar_range: None,
            cars_see: false,
            cars_touch: false,
            version: VERSION,
        }
    }
}

impl<'de> Deserialize<'de> for Simulation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let loaded = Unchecked::deserialize(deserializer)?;
        loaded.check().map(|()| loaded).map_err(serde::de::Error::custom)
    }
}

/// Two are equal if their files would be, so even one with a NaN equals itself.
impl PartialEq for Simulation {
    fn eq(&self, other: &Self) -> bool {
        self.to_json() == other.to_json()
    }
}

impl Eq for Simulation {}

impl Simulation {
    /// A model car at about 1:10, as in `models/configs/tenth.json`.
    pub fn tenth() -> Self {
        serde_json::from_str(include_str!("../../configs/tenth.json"))
            .expect("the shipped config loads")
    }

    /// Reads a JSON object of these fields. One that is left out has its default, and a `version` must be 1.
    ///
    /// # Errors
    /// If the file cannot be read, or has a field that is unknown or out of range.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        // Serde would take an array for the fields in their order.
        serde_json::from_str::<serde_json::Map<_, _>>(&text)
            .and_then(|_| serde_json::from_str(&text))
            .map_err(|error| Error::input(&path.display().to_string(), None, error.to_string()))
    }

    pub(super) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it is plain numbers")
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let ranges = [
            ("wheelbase", self.wheelbase, 0.01, 30.0),
            ("lock", self.lock, 0.01, 10.0),
            ("grip", self.grip, 0.01, 1000.0),
            ("thrust", self.thrust, 0.01, 1000.0),
            ("top_speed", self.top_speed, 0.01, 1000.0),
            ("lowest_speed", self.lowest_speed, 0.001, self.top_speed),
            ("step_seconds", self.step_seconds, 0.001, 1.0),
            ("beams", self.beams.unwrap_or(1) as f64, 1.0, MOST_BEAMS as f64),
            ("field_of_view", self.field_of_view, 0.0, 6.3),
            ("lidar_range", self.range(), 0.01, 10_000.0),
        ];
        match ranges.into_iter().find(|(_, value, low, high)| !(*low..=*high).contains(value)) {
            Some((name, value, low, high)) => {
                Err(format!("`{name}` must be from {low} to {high}, got {value}"))
            }
            None => Ok(()),
        }
    }

    /// The car's size, as a multiple of the default's.
    pub(super) fn scale(&self) -> f64 {
        self.wheelbase / WHEELBASE
    }

    /// The same for its top speed.
    pub(super) fn pace(&self) -> f64 {
        self.top_speed / TOP_SPEED
    }

    /// The same for how far ahead it must look, which is at least its braking distance.
    pub(super) fn foresight(&self) -> f64 {
        self.scale().max(self.pace().powi(2) * GRIP / self.grip)
    }

    pub(super) fn range(&self) -> f64 {
        self.lidar_range.unwrap_or(60.0 * self.scale())
    }

    /// The curvature at full lock.
    pub(super) fn tightest_turn(&self) -> f64 {
        self.lock / self.wheelbase
    }
}

use burn_geometry_kernels::ndimage::MOST_AXES;
use serde::{Deserialize, Deserializer, Serialize};

use crate::check::require;
use crate::options::checked;

/// A finite number for each spatial axis, or one for all. An `f64` converts into this, and so does
/// an array, slice or `Vec` of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PerAxis(#[serde(deserialize_with = "numbers")] pub(super) Vec<f64>);

fn numbers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
    let rule = format_args!("there must be a finite number for each of 1 to {MOST_AXES} axes");
    checked(deserializer, rule, |numbers: &Vec<f64>| {
        (1..=MOST_AXES).contains(&numbers.len()) && numbers.iter().all(|number| number.is_finite())
    })
}

impl PerAxis {
    /// The number of each of `rank` axes.
    #[track_caller]
    pub(super) fn checked(&self, op: &str, argument: &str, rank: usize) -> Vec<f64> {
        let numbers = &self.0;
        let is_whole = numbers.len() == 1 || numbers.len() == rank;
        require!(
            op,
            argument,
            is_whole,
            "have a number for each of {rank} axes, or one for all",
            numbers
        );
        require!(
            op,
            argument,
            numbers.iter().all(|number| number.is_finite()),
            "be finite",
            numbers
        );
        numbers.iter().copied().cycle().take(rank).collect()
    }
}

impl From<f64> for PerAxis {
    fn from(number: f64) -> Self {
        Self(vec![number])
    }
}

impl<const N: usize> From<[f64; N]> for PerAxis {
    fn from(numbers: [f64; N]) -> Self {
        Self(numbers.into())
    }
}

impl From<&[f64]> for PerAxis {
    fn from(numbers: &[f64]) -> Self {
        Self(numbers.into())
    }
}

impl From<Vec<f64>> for PerAxis {
    fn from(numbers: Vec<f64>) -> Self {
        Self(numbers)
    }
}

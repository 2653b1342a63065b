use std::fmt;
use std::str::FromStr;

use burn_geometry_kernels::ndimage as kernels;
use serde::{Deserialize, Deserializer, Serialize};

use crate::options::{any_float, checked, options};

/// How an image continues beyond its edges. The pictures show `a b c d` and its surroundings.
///
/// ```
/// use burn_geometry::ndimage::Mode;
///
/// assert_eq!("grid-mirror".parse(), Ok(Mode::Reflect));
/// assert_eq!(Mode::GridWrap.to_string(), "grid-wrap");
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Mode {
    /// `cval` at any position beyond the outermost samples, however slightly.
    #[default]
    Constant,
    /// `k k | a b c d | k k` with `k = cval`, interpolated. A non-finite `cval` reaches every result
    /// with a tap outside, even one of no weight, and with the prefilter every result.
    GridConstant,
    /// `a a | a b c d | d d`
    Nearest,
    /// `c b | a b c d | c b`
    Mirror,
    /// `b a | a b c d | d c`, which SciPy also calls `grid-mirror`.
    #[serde(alias = "grid-mirror")]
    Reflect,
    /// Repeats every `n - 1` samples, so that `a` and `d` coincide. For a periodic image use
    /// [`GridWrap`](Self::GridWrap).
    Wrap,
    /// `c d | a b c d | a b`
    GridWrap,
}

const NAMES: [(&str, Mode); 8] = [
    ("constant", Mode::Constant),
    ("grid-constant", Mode::GridConstant),
    ("nearest", Mode::Nearest),
    ("mirror", Mode::Mirror),
    ("reflect", Mode::Reflect),
    ("grid-mirror", Mode::Reflect),
    ("wrap", Mode::Wrap),
    ("grid-wrap", Mode::GridWrap),
];

impl Mode {
    pub(super) fn for_kernels(self) -> kernels::Mode {
        match self {
            Self::Constant => kernels::Mode::Constant,
            Self::GridConstant => kernels::Mode::GridConstant,
            Self::Nearest => kernels::Mode::Nearest,
            Self::Mirror => kernels::Mode::Mirror,
            Self::Reflect => kernels::Mode::Reflect,
            Self::Wrap => kernels::Mode::Wrap,
            Self::GridWrap => kernels::Mode::GridWrap,
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, _) = NAMES.iter().find(|(_, mode)| mode == self).expect("every mode has a name");
        formatter.pad(name)
    }
}

impl FromStr for Mode {
    type Err = ParseModeError;

    fn from_str(text: &str) -> Result<Self, ParseModeError> {
        let named = NAMES.iter().find(|(name, _)| *name == text);
        named.map(|&(_, mode)| mode).ok_or_else(|| ParseModeError(text.into()))
    }
}

/// The text is none of SciPy's names for a [`Mode`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseModeError(String);

impl fmt::Display for ParseModeError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = NAMES.map(|(name, _)| name).join(", ");
        write!(formatter, "a boundary mode must be one of {names}, got {:?}", self.0)
    }
}

impl std::error::Error for ParseModeError {}

fn order<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
    let rule = format_args!("`order` must be 0 to {}", kernels::HIGHEST_ORDER);
    checked(deserializer, rule, |&order| usize::from(order) <= kernels::HIGHEST_ORDER)
}

options! {
    /// The options of the interpolating ops, with SciPy's names and defaults.
    SplineOptions {
        /// The spline's degree, from 0 (nearest sample) and 1 (linear) to 5.
        #[serde(deserialize_with = "order")]
        order, with_order: u8 = 3;
        /// How the image continues beyond its edges.
        mode, with_mode: Mode = Mode::Constant;
        /// The fill value of the constant modes. It may be NaN or infinite, which JSON holds as text.
        #[serde(with = "any_float")]
        cval, with_cval: f64 = 0.0;
        /// Whether the spline passes through the samples. If not, they are taken as its
        /// coefficients, which above order 1 smooths them.
        prefilter, with_prefilter: bool = true;
    }
}

options! {
    /// The options of [`spline_filter`](super::spline_filter) and
    /// [`spline_filter1d`](super::spline_filter1d), with SciPy's names and defaults.
    FilterOptions {
        /// The spline's degree, from 0 to 5. Below 2 the coefficients are the samples.
        #[serde(deserialize_with = "order")]
        order, with_order: u8 = 3;
        /// How the image continues. `Constant`, `GridConstant` and `Wrap` act as `Mirror`, and
        /// `Nearest` as `Reflect`.
        mode, with_mode: Mode = Mode::Mirror;
    }
}

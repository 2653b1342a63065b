//! How an axis continues beyond its ends.

use crate::prelude::*;

/// SciPy's boundary modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mode {
    Constant,
    GridConstant,
    Nearest,
    Mirror,
    Reflect,
    Wrap,
    GridWrap,
}

/// The sample that stands in for an index beyond the ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    /// `a a | a b c | c c`
    Clamp,
    /// `c b | a b c | b a`
    Mirror,
    /// `b a | a b c | c b`
    Reflect,
    /// `b c | a b c | a b`
    Repeat,
}
constant_fields!(Mode, Extension);

impl Mode {
    /// How the coefficients continue beyond the ends when they are sampled. Where taps beyond the
    /// ends never count, it picks `Clamp`, which is the cheapest.
    pub fn of_taps(self, order: usize) -> Extension {
        match self {
            Self::Nearest | Self::GridConstant => Extension::Clamp,
            Self::Constant | Self::Wrap if order < 2 => Extension::Clamp,
            _ => self.of_filter(),
        }
    }

    /// How the signal that is prefiltered continues.
    pub fn of_filter(self) -> Extension {
        match self {
            Self::Constant | Self::GridConstant | Self::Mirror | Self::Wrap => Extension::Mirror,
            Self::Nearest | Self::Reflect => Extension::Reflect,
            Self::GridWrap => Extension::Repeat,
        }
    }
}

arguments! {
    /// An axis that continues beyond its ends. An index becomes a phase, its place within one
    /// period, which is cheap to step and to fold back to a sample.
    pub struct Endless {
        pub size: i32,
        period: i32,
        #[cube(comptime)]
        pub extension: Extension,
    }
}

impl Endless {
    pub fn new(size: usize, extension: Extension) -> Self {
        let size = size.max(1) as i32;
        let period = match extension {
            Extension::Mirror => (2 * size - 2).max(1),
            Extension::Reflect => 2 * size,
            Extension::Clamp | Extension::Repeat => size,
        };
        Self { size, period, extension }
    }
}

/// `index` modulo `period`, never negative.
#[cube]
#[host_inline]
pub fn wrapped(index: i32, period: i32) -> i32 {
    let mut phase = index;
    if index < 0 {
        phase = period - 1 - (-index - 1) % period;
    } else if index >= period {
        phase = index % period;
    }
    phase
}

#[cube]
impl Endless {
    #[host_inline]
    pub fn phase(&self, index: i32) -> i32 {
        if comptime!(self.extension == Extension::Clamp) {
            index
        } else {
            wrapped(index, self.period)
        }
    }

    #[host_inline]
    pub fn next(&self, phase: i32) -> i32 {
        if comptime!(self.extension == Extension::Clamp) {
            phase + 1
        } else {
            select(phase + 1 == self.period, 0i32, phase + 1)
        }
    }

    /// The index of the sample at `phase`.
    #[host_inline]
    pub fn fold(&self, phase: i32) -> i32 {
        if comptime!(self.extension == Extension::Clamp) {
            lesser(greater(phase, 0i32), self.size - 1)
        } else if comptime!(self.extension == Extension::Mirror) {
            lesser(phase, self.period - phase)
        } else if comptime!(self.extension == Extension::Reflect) {
            lesser(phase, self.period - 1 - phase)
        } else {
            phase
        }
    }
}

use burn::prelude::*;
use burn_geometry::Padding;
use burn_geometry::curve::{self, Curves, ResampleOptions, Resampled};

use super::__checked::{MOST_POSITIONS, config, ensure};

config! {
    /// The configuration of a [`Resample`] layer.
    ResampleConfig {
        /// The points of each result.
        samples: usize;
    }
    defaults {
        /// Whether the polylines are loops.
        closed, with_closed: bool = false;
    }
}

impl ResampleConfig {
    fn check(&self) -> Result<(), String> {
        ensure(self.samples <= MOST_POSITIONS, self, &format!("at most {MOST_POSITIONS} samples"))
    }

    /// The layer, which has no parameters.
    pub fn init(&self) -> Resample {
        Resample { samples: self.samples, closed: self.closed }
    }
}

/// Spaces the points of predicted polylines evenly, so that what follows sees their shape and not
/// how the prediction spread its points.
///
/// ```
/// use burn::prelude::*;
/// use burn_geometry_layers::ResampleConfig;
///
/// let bunched = Tensor::<3>::from_floats([[[0.0, 0.0], [0.5, 0.0], [4.0, 0.0]]], &Device::flex());
/// let even = ResampleConfig::new(3).init().forward(bunched, None).points;
/// assert_eq!(even.into_data(), TensorData::from([[[0.0f32, 0.0], [2.0, 0.0], [4.0, 0.0]]]));
/// ```
#[derive(Module, Debug)]
pub struct Resample {
    samples: usize,
    closed: bool,
}

impl Resample {
    /// Resamples `points`, `[B, N, D]`, of which each row has `counts` real ones, or else all, as
    /// [`arc_resample`](curve::arc_resample) does. A row of fewer than two finite points gives zeros
    /// with a count of 0, which [`curve_loss`](super::curve_loss()) scores as +inf.
    #[track_caller]
    pub fn forward(&self, points: Tensor<3>, counts: Option<Tensor<1, Int>>) -> Resampled {
        let curves = if self.closed { Curves::closed(points) } else { Curves::open(points) };
        let curves = counts.into_iter().fold(curves, Curves::with_counts);
        curve::arc_resample(
            &curves,
            self.samples,
            &ResampleOptions::default().with_padding(Padding::Zero),
        )
    }
}

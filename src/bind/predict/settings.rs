use std::time::Duration;

use crate::state::SettingError;

/// The settings of a [`Prediction`](super::Prediction).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PredictionSettings {
    pub(super) max_replay: u32,
    pub(super) tolerance: f32,
    pub(super) smoothing: Duration,
}

impl Default for PredictionSettings {
    fn default() -> Self {
        Self { max_replay: 48, tolerance: 5.0, smoothing: Duration::from_millis(40) }
    }
}

impl PredictionSettings {
    /// The most ticks that are stepped again in one tick. The default is 48, which at 60 ticks a second covers
    /// a round trip of about 600 ms. On a slower link the player sees the rest as lag.
    #[must_use]
    pub fn with_max_replay(self, ticks: u32) -> Self {
        Self { max_replay: ticks, ..self }
    }

    /// By how many of the [profile](crate::Profile)'s steps a pose or a velocity may differ from the server's
    /// without a replay, from 2 up. The default is 5.
    pub fn with_tolerance(self, steps: f32) -> Result<Self, SettingError> {
        SettingError::require(
            steps.is_finite() && steps >= 2.0,
            "tolerance",
            "finite and at least 2",
            steps,
        )?;
        Ok(Self { tolerance: steps, ..self })
    }

    /// The time in which the drawn pose gives up a replay's jump, by a factor of e. The default is 40 ms.
    #[must_use]
    pub fn with_smoothing(self, smoothing: Duration) -> Self {
        Self { smoothing, ..self }
    }
}

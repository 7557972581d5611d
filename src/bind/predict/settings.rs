use std::time::Duration;

use crate::state::SettingError;

const DEFAULT_REPLAY: Duration = Duration::from_millis(800);

/// The settings of a [`ClientBinding`](super::ClientBinding).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PredictionSettings {
    max_replay: Option<u32>,
    pub(super) tolerance: f32,
    pub(super) smoothing: Duration,
}

impl Default for PredictionSettings {
    fn default() -> Self {
        Self { max_replay: None, tolerance: 5.0, smoothing: Duration::from_millis(40) }
    }
}

impl PredictionSettings {
    /// The most ticks in one replay. The default is 800 ms worth, which covers a round trip of about 600 ms. On a
    /// slower link, the player feels the rest as lag.
    #[must_use]
    pub fn with_max_replay(self, ticks: u32) -> Self {
        Self { max_replay: Some(ticks), ..self }
    }

    pub(super) fn max_replay(&self, tick_length: Duration) -> u32 {
        self.max_replay.unwrap_or(DEFAULT_REPLAY.div_duration_f32(tick_length).round() as u32)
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

    /// The time constant with which the drawn pose catches up after a replay. The default is 40 ms.
    #[must_use]
    pub fn with_smoothing(self, smoothing: Duration) -> Self {
        Self { smoothing, ..self }
    }
}

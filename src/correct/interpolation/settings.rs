use std::time::Duration;

use crate::correct::settings::settings;
use crate::state::{Cadence, SettingError};

settings! {
    /// The settings of [`Interpolation`](super::Interpolation).
    InterpolationSettings {
        /// The least that playback runs behind the owner, the link's delay included. The default is 0.
        min_delay, with_min_delay: Duration = Duration::ZERO;
        /// The most that playback runs behind the owner. It wins over `min_delay`. The default is 1 s.
        max_delay, with_max_delay: Duration = Duration::from_secs(1);
        /// How many mean deviations of the snapshots' lateness the delay allows for. The default is 2.5.
        jitter_margin, with_jitter_margin: f32 = Cadence::JITTER_MARGIN, SettingError::non_negative;
        /// How far playback runs on past the last snapshot before it stops. The default is 100 ms.
        max_extrapolation, with_max_extrapolation: Duration = Duration::from_millis(100);
        /// The time in which the error of such a guess shrinks by a factor of e. The default is 60 ms.
        smoothing, with_smoothing: Duration = Duration::from_millis(60);
    }
}

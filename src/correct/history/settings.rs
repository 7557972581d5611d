use std::time::Duration;

use crate::correct::settings::settings;
use crate::state::SettingError;

settings! {
    /// The settings of [`History`](super::History). The defaults suit a world in metres.
    HistorySettings {
        /// How far back the body's past is kept, and the furthest that a snapshot is extrapolated.
        /// The default is 500 ms.
        window, with_window: Duration = Duration::from_millis(500);
        /// The difference in velocity above which the owner is taken to have met something that the
        /// replica didn't. The default is 0.75.
        velocity_threshold, with_velocity_threshold: f32 = 0.75, SettingError::non_negative;
        /// The time in which a small render offset shrinks by a factor of e. Large ones shrink faster.
        /// The default is 40 ms.
        smoothing, with_smoothing: Duration = Duration::from_millis(40);
        /// How long a replica may move while its owner is said to rest, on top of the link's delay. It
        /// covers the wait for the next snapshot, which may bear the replica out. The default is 200 ms.
        rest_grace, with_rest_grace: Duration = Duration::from_millis(200);
        /// Whether replicas take the owner's kinematic flag and axis locks. The default is true.
        sync_kind, with_sync_kind: bool = true;
    }
}

impl HistorySettings {
    /// The same settings for a world with this many units to the metre, such as 100 pixels.
    pub fn scaled(self, units_per_metre: f32) -> Result<Self, SettingError> {
        SettingError::positive("units_per_metre", units_per_metre)?;
        self.with_velocity_threshold(self.velocity_threshold * units_per_metre)
    }
}

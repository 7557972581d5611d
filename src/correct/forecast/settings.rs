use std::time::Duration;

use crate::correct::InterpolationSettings;
use crate::correct::settings::{fraction, optional_limit, settings};
use crate::state::SettingError;

/// When extrapolation includes gravity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GravityMode {
    /// For every awake snapshot. A body that rests on something gets a target below it.
    Always,
    /// Not at all.
    Never,
    /// While the snapshot moves in gravity's direction.
    Auto,
}

/// What happens inside the deadzone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeadzoneMode {
    /// The body is left to the engine. Without drag it can swing through a resting target for ever.
    LocalPhysics,
    /// The body takes the target's velocities.
    MatchTarget,
}

/// How a stall is detected, which is when something blocks a body's way to its target. `e` is the error, `e'` the
/// error a tick ago, and `d` the body's displacement since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StallHeuristic {
    /// Similarity is the cosine between `e` and `e'`, and progress the share of `e'` that `d` covers per
    /// second. Neither depends on the world's scale or the tick rate.
    Normalized,
    /// Similarity is `e · e'`, and progress `d · e' / |e'|`. It misses errors under one unit.
    Raw,
}

/// How a body outside the deadzone is moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CorrectionType {
    /// It gets the target's velocities plus one toward the target, and the engine moves it.
    Velocity,
    /// The same, and its pose is also moved part of the way.
    PositionAndRotation,
    /// A damped spring accelerates it.
    SpringAndDamper,
}

const fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

settings! {
    /// The settings of [`Forecast`](super::Forecast). The defaults suit bodies of about a metre.
    ///
    /// ```
    /// use snapwire::correct::{CorrectionType, ForecastSettings};
    ///
    /// let pebble = ForecastSettings::default()
    ///     .for_diameter(0.2)?
    ///     .with_correction(CorrectionType::SpringAndDamper)
    ///     .with_max_distance(Some(5.0))?;
    /// # Ok::<(), snapwire::SettingError>(())
    /// ```
    ForecastSettings {
        /// Whether bodies with these settings are forecast, or else interpolated. The default is true.
        enabled, with_enabled: bool = true;
        /// How a body is interpolated while forecasting is off. The default is that of
        /// [`InterpolationSettings`].
        interpolation, with_interpolation: InterpolationSettings = InterpolationSettings::default();
        /// Whether replicas take the owner's kinematic flag and axis locks. The default is true.
        sync_kind, with_sync_kind: bool = true;
        /// The furthest that a snapshot is extrapolated. The default is 350 ms.
        max_extrapolation, with_max_extrapolation: Duration = millis(350);
        /// When extrapolation includes gravity. The default is `Auto`.
        gravity_mode, with_gravity_mode: GravityMode = GravityMode::Auto;

        /// The distance below which the body is in the deadzone. The default is 0.02.
        min_distance, with_min_distance: f32 = 0.02, SettingError::non_negative;
        /// The angle below which the body is in the deadzone, in radians. The default is 3°.
        min_angle, with_min_angle: f32 = 3f32.to_radians(), SettingError::non_negative;
        /// The distance above which the body snaps to the remote state. None, the default, or 0 sets no limit.
        max_distance, with_max_distance: Option<f32> = None, optional_limit;
        /// The angle above which the body snaps, in radians. None, the default, or 0 sets no limit.
        max_angle, with_max_angle: Option<f32> = None, optional_limit;
        /// What happens inside the deadzone. The default is `MatchTarget`.
        deadzone_mode, with_deadzone_mode: DeadzoneMode = DeadzoneMode::MatchTarget;

        /// The similarity above which stall time can accrue. The default is 0.9.
        similarity_threshold, with_similarity_threshold: f32 = 0.9, SettingError::non_negative;
        /// The progress below which stall time can accrue. The default is 0.5.
        progress_threshold, with_progress_threshold: f32 = 0.5, SettingError::non_negative;
        /// How the two are measured. The default is `Normalized`. To change it together with both
        /// thresholds, use [`for_heuristic`](Self::for_heuristic).
        stall_heuristic, with_stall_heuristic: StallHeuristic = StallHeuristic::Normalized;
        /// The stall time after which the body snaps. The default is 500 ms.
        max_error_time, with_max_error_time: Duration = millis(500);
        /// How long the replica of a sleeping body has to fall asleep by itself. The default is 500 ms.
        sleep_grace, with_sleep_grace: Duration = millis(500);

        /// How the body is moved. The default is `Velocity`.
        correction, with_correction: CorrectionType = CorrectionType::Velocity;
        /// Scales the velocity toward the target. The default is 1.
        linear_multiplier, with_linear_multiplier: f32 = 1.0, SettingError::non_negative;
        /// Scales the spin toward the target. The default is 1.
        angular_multiplier, with_angular_multiplier: f32 = 1.0, SettingError::non_negative;
        /// The highest velocity toward the target, which keeps a correction from tunnelling through a
        /// wall. The default is 40.
        max_correction_speed, with_max_correction_speed: f32 = 40.0, SettingError::non_negative;
        /// The share of the distance that `PositionAndRotation` moves per 1/60 s. The default is 0.15.
        position_share, with_position_share: f32 = 0.15, fraction;
        /// The share of the angle that `PositionAndRotation` turns per 1/60 s. The default is 0.15.
        rotation_share, with_rotation_share: f32 = 0.15, fraction;
        /// The spring's acceleration per unit of error. Above `1 / dt²`, which closes the whole error in one
        /// step, it pulls no harder. The default is 1,200.
        spring, with_spring: f32 = 1200.0, SettingError::non_negative;
        /// The damper's acceleration per unit of velocity error. The default is 80.
        damper, with_damper: f32 = 80.0, SettingError::non_negative;

        /// How head-on a contact must be to open the impact window, from 0 (any) to 1. The default is 0.3.
        impact_alignment, with_impact_alignment: f32 = 0.3, fraction;
        /// The closing speed below which a contact is no impact. The default is 3.
        impact_speed, with_impact_speed: f32 = 3.0, SettingError::non_negative;
        /// How long correction stops after an impact. The default is 60 ms.
        impact_pause, with_impact_pause: Duration = millis(60);
        /// The pause also lasts until a snapshot can tell of the impact, but for no longer than this.
        /// The default is 350 ms.
        impact_wait, with_impact_wait: Duration = millis(350);
        /// How long it then takes to return to full. The default is 50 ms.
        impact_ramp, with_impact_ramp: Duration = millis(50);
    }
}

impl ForecastSettings {
    /// Selects a stall heuristic with thresholds that suit it: 0.9 and 0.5, or 1 and 0.015 when raw. Call it
    /// before [`for_diameter`](Self::for_diameter) and [`scaled`](Self::scaled), which scale those.
    #[must_use]
    pub fn for_heuristic(self, stall_heuristic: StallHeuristic) -> Self {
        let (similarity_threshold, progress_threshold) = match stall_heuristic {
            StallHeuristic::Normalized => (0.9, 0.5),
            StallHeuristic::Raw => (1.0, 0.015),
        };
        Self { stall_heuristic, similarity_threshold, progress_threshold, ..self }
    }

    /// Derives the settings that depend on size from the longest side of the body's bounds: the
    /// deadzone is 2% of it, and raw stall thresholds are scaled to it.
    pub fn for_diameter(self, diameter: f32) -> Result<Self, SettingError> {
        SettingError::positive("diameter", diameter)?;
        let sized = self.with_min_distance(0.02 * diameter)?;
        match self.stall_heuristic {
            StallHeuristic::Normalized => Ok(sized),
            StallHeuristic::Raw => sized
                .with_similarity_threshold(diameter * diameter)?
                .with_progress_threshold(0.015 * diameter),
        }
    }

    /// The same settings for a world with this many units to the metre, such as 100 pixels.
    pub fn scaled(self, units_per_metre: f32) -> Result<Self, SettingError> {
        SettingError::positive("units_per_metre", units_per_metre)?;
        let raw = if self.stall_heuristic == StallHeuristic::Raw { units_per_metre } else { 1.0 };
        self.with_min_distance(self.min_distance * units_per_metre)?
            .with_max_distance(self.max_distance.map(|distance| distance * units_per_metre))?
            .with_max_correction_speed(self.max_correction_speed * units_per_metre)?
            .with_impact_speed(self.impact_speed * units_per_metre)?
            .with_similarity_threshold(self.similarity_threshold * raw * raw)?
            .with_progress_threshold(self.progress_threshold * raw)
    }
}

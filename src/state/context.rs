use std::time::Duration;

use super::error::SettingError;
use super::time::Timestamp;

/// What a corrector needs to know about a snapshot besides its state.
///
/// [`Receiver::tick`](crate::Receiver::tick) hands these out ready to use.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NetworkApplyContext {
    /// The time since the owner captured the snapshot, the link's delay included.
    pub age: Duration,
    /// The time since the snapshot was last known to be current. Correctors use it to tell a stalled stream from a
    /// slow link. If it is `None`, the replica never coasts.
    pub since_received: Option<Duration>,
    /// The length of this tick.
    pub dt: Duration,
    /// Whether the replica should jump straight to the state, because the entity is new or has teleported.
    pub snap: bool,
    /// The tuning in force: the default, or the entity's own.
    pub tuning: CorrectionTuning,
    /// The capture time on the owner's clock, which tells one snapshot from the next.
    pub captured_at: Option<Timestamp>,
    pub(crate) cadence: Option<Cadence>,
}

/// How the snapshots of a stream's moving entities come, in seconds. They all play back by these figures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cadence {
    pub interval: f32,
    /// The mean and the mean deviation of the age that a snapshot reaches before the next one comes.
    pub lateness: f32,
    pub deviation: f32,
}

impl Cadence {
    /// How many deviations of the lateness playback allows for by default.
    pub const JITTER_MARGIN: f32 = 2.5;
}

impl NetworkApplyContext {
    /// A context with the default tuning that neither snaps nor coasts.
    pub fn new(age: Duration, dt: Duration) -> Self {
        let tuning = CorrectionTuning::default();
        Self { age, since_received: None, dt, snap: false, tuning, captured_at: None, cadence: None }
    }
}

/// How firmly a replica is pulled toward its owner. The defaults suit a world in metres.
///
/// Every setter refuses a negative or non-finite value, so a tuning is always valid.
///
/// ```
/// let pixels = snapwire::CorrectionTuning::default().scaled(100.0)?.with_position_gain(10.0)?;
/// assert_eq!(pixels.snap_distance(), 200.0);
/// # Ok::<(), snapwire::SettingError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CorrectionTuning {
    deadzone: f32,
    rotation_deadzone: f32,
    snap_distance: f32,
    position_gain: f32,
    velocity_gain: f32,
    rotation_gain: f32,
    extrapolate_max: Duration,
    coast_max: Duration,
}

impl Default for CorrectionTuning {
    fn default() -> Self {
        Self {
            deadzone: 0.02,
            rotation_deadzone: 1f32.to_radians(),
            snap_distance: 2.0,
            position_gain: 6.0,
            velocity_gain: 4.0,
            rotation_gain: 8.0,
            extrapolate_max: Duration::from_millis(250),
            coast_max: Duration::from_millis(1000),
        }
    }
}

macro_rules! checked_settings {
    ($($(#[$doc:meta])* $name:ident, $setter:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self) -> f32 {
            self.$name
        }

        #[doc = concat!("Sets [`", stringify!($name), "`](Self::", stringify!($name), ").")]
        pub fn $setter(self, $name: f32) -> Result<Self, SettingError> {
            SettingError::non_negative(stringify!($name), $name)?;
            Ok(Self { $name, ..self })
        }
    )*};
}

impl CorrectionTuning {
    checked_settings! {
        /// The position error that is left alone. The default is 0.02.
        deadzone, with_deadzone;
        /// The rotation error that is left alone, in radians. The default is 1°.
        rotation_deadzone, with_rotation_deadzone;
        /// The position error above which the replica jumps. The default is 2.
        snap_distance, with_snap_distance;
        /// How fast positions and velocities converge, per second. The default is 6.
        position_gain, with_position_gain;
        /// How much velocity a position error asks for, per second. The default is 4.
        velocity_gain, with_velocity_gain;
        /// How fast rotations converge, per second. The default is 8.
        rotation_gain, with_rotation_gain;
    }

    /// The furthest that a snapshot is extrapolated. The default is 250 ms.
    pub fn extrapolate_max(&self) -> Duration {
        self.extrapolate_max
    }

    /// Sets [`extrapolate_max`](Self::extrapolate_max).
    #[must_use]
    pub fn with_extrapolate_max(self, extrapolate_max: Duration) -> Self {
        Self { extrapolate_max, ..self }
    }

    /// How long a replica runs free once its stream stalls. The default is 1 s; zero turns coasting off.
    pub fn coast_max(&self) -> Duration {
        self.coast_max
    }

    /// Sets [`coast_max`](Self::coast_max).
    #[must_use]
    pub fn with_coast_max(self, coast_max: Duration) -> Self {
        Self { coast_max, ..self }
    }

    /// The same tuning for a world with this many units to the metre, such as 100 pixels.
    pub fn scaled(self, units_per_metre: f32) -> Result<Self, SettingError> {
        SettingError::positive("units_per_metre", units_per_metre)?;
        self.with_deadzone(self.deadzone * units_per_metre)?
            .with_snap_distance(self.snap_distance * units_per_metre)
    }
}

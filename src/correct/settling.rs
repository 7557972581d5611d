use std::time::Duration;

/// How long a replica must lie calm to earn its grace back.
const CALM: Duration = Duration::from_secs(1);

/// Times how long a replica disagrees with an owner that rests.
///
/// Engines sleep and wake touching bodies together, and moving one wakes them all. If each body of a heap
/// got a new grace as soon as it had slept for a tick, they would take turns waking each other for ever.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Settling {
    astray: Duration,
    calm: Duration,
    /// Whether the last tick had to settle it by force.
    pub is_forced: bool,
}

impl Settling {
    /// With no grace left.
    pub const OVERDUE: Self = Self { astray: Duration::MAX, calm: Duration::ZERO, is_forced: false };

    /// Call on each tick on which the owner rests. True if the replica has to be settled by force now.
    pub fn is_overdue(&mut self, agrees: bool, dt: Duration, grace: Duration) -> bool {
        if agrees {
            self.calm = self.calm.saturating_add(dt);
            if self.calm > CALM.max(grace.saturating_mul(2)) {
                self.astray = Duration::ZERO;
            }
        } else {
            (self.astray, self.calm) = (self.astray.saturating_add(dt), Duration::ZERO);
        }
        self.is_forced = !agrees && self.astray > grace;
        self.is_forced
    }
}

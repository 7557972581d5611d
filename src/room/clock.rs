//! The time that the room's timers run on.

use std::time::Duration;

use crate::state::Timestamp;

/// A time further behind the latest than this is no state stamped ahead: the caller's clock was set back.
const MAX_LEAD: Duration = Duration::from_secs(1);

/// The caller's time, and how much of it this peer was running for.
#[derive(Debug)]
pub struct Clock {
    now: Timestamp,
    uptime: Duration,
    /// The most that a gap between two calls adds to `uptime`.
    longest_step: Duration,
    /// The latest time that `uptime` has counted. States are often stamped a step ahead of the polls.
    counted_to: Option<Timestamp>,
}

impl Clock {
    pub fn new(timeout: Duration) -> Self {
        Self { now: Timestamp::ZERO, uptime: Duration::ZERO, longest_step: timeout / 4, counted_to: None }
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Every timer runs on this, so a peer that was frozen does not blame the others for the silence.
    pub fn uptime(&self) -> Duration {
        self.uptime
    }

    /// The uptime that has passed since an earlier one.
    pub fn since(&self, earlier: Duration) -> Duration {
        self.uptime.saturating_sub(earlier)
    }

    /// Takes a time that may lag behind the present, such as a packet's arrival.
    pub fn advance(&mut self, now: Timestamp) {
        self.now = if self.counted_to.is_some() { self.now.max(now) } else { now };
        let counted_to = self.counted_to.unwrap_or(now);
        self.uptime += now.since(counted_to).min(self.longest_step);
        self.counted_to = Some(counted_to.max(now));
    }

    /// Takes the present time, and returns whether the caller's clock was set back. The timers go on if so.
    pub fn set_present(&mut self, now: Timestamp) -> bool {
        self.advance(now);
        self.now = now;
        let lead = self.counted_to.map_or(Duration::ZERO, |counted_to| counted_to.since(now));
        let was_set_back = lead > self.longest_step.min(MAX_LEAD);
        if was_set_back {
            self.counted_to = Some(now);
        }
        was_set_back
    }
}

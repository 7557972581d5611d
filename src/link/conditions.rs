use std::ops::Range;
use std::time::Duration;

use crate::state::{SettingError, Timestamp};

/// How bad a [`Link`](super::Link) is. The default delivers everything at once.
///
/// Chances run from 0 to 1. [`Link::new`](super::Link::new) refuses a bad setting by name.
#[derive(Clone, Debug, PartialEq)]
pub struct Conditions {
    pub(super) delay: Duration,
    pub(super) jitter: Duration,
    pub(super) loss: f32,
    pub(super) burst_chance: f32,
    pub(super) burst_length: f32,
    pub(super) duplication: f32,
    pub(super) reordering: f32,
    pub(super) reordering_delay: Duration,
    pub(super) rate_limit: Option<RateLimit>,
    pub(super) outages: Vec<Range<Timestamp>>,
    pub(super) capacity: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RateLimit {
    pub bytes_per_second: u32,
    pub buffer_bytes: usize,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            delay: Duration::ZERO,
            jitter: Duration::ZERO,
            loss: 0.0,
            burst_chance: 0.0,
            burst_length: 1.0,
            duplication: 0.0,
            reordering: 0.0,
            reordering_delay: Duration::ZERO,
            rate_limit: None,
            outages: Vec::new(),
            capacity: 65_536,
        }
    }
}

impl Conditions {
    /// The time that a packet takes, one way.
    #[must_use]
    pub fn with_delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Each packet takes a time drawn evenly from `delay − jitter` (zero at the least) to
    /// `delay + jitter`, so packets sent close together can overtake each other.
    #[must_use]
    pub fn with_jitter(self, jitter: Duration) -> Self {
        Self { jitter, ..self }
    }

    /// The chance that a packet is lost, whatever happened to the others.
    #[must_use]
    pub fn with_loss(self, loss: f32) -> Self {
        Self { loss, ..self }
    }

    /// The chance that a packet starts a run of losses, and the mean number of packets in a run.
    #[must_use]
    pub fn with_burst_loss(self, burst_chance: f32, burst_length: f32) -> Self {
        Self { burst_chance, burst_length, ..self }
    }

    /// The chance that a packet arrives twice. The copy takes its own time.
    #[must_use]
    pub fn with_duplication(self, duplication: f32) -> Self {
        Self { duplication, ..self }
    }

    /// The chance that a packet is held back for `extra_delay`, so that later ones overtake it.
    #[must_use]
    pub fn with_reordering(self, reordering: f32, extra_delay: Duration) -> Self {
        Self { reordering, reordering_delay: extra_delay, ..self }
    }

    /// A bottleneck: packets leave one by one at this rate, and one that has to wait is dropped if it
    /// would take the backlog over `buffer_bytes`. The queue comes first, so a packet that is then lost
    /// has still used the bottleneck.
    #[must_use]
    pub fn with_rate_limit(self, bytes_per_second: u32, buffer_bytes: usize) -> Self {
        Self { rate_limit: Some(RateLimit { bytes_per_second, buffer_bytes }), ..self }
    }

    /// Adds an outage: every packet that sets out from `start` until `length` later is lost.
    #[must_use]
    pub fn with_outage(mut self, start: Timestamp, length: Duration) -> Self {
        self.outages.push(start..start + length);
        self
    }

    /// The most packets on the link at once, which bounds its memory if nobody polls it. Further ones
    /// are dropped. The default is 65,536.
    #[must_use]
    pub fn with_capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }

    pub(super) fn check(&self) -> Result<(), SettingError> {
        for (name, chance) in [
            ("loss", self.loss),
            ("burst_chance", self.burst_chance),
            ("duplication", self.duplication),
            ("reordering", self.reordering),
        ] {
            SettingError::require((0.0..=1.0).contains(&chance), name, "a chance from 0 to 1", chance)?;
        }
        let length = self.burst_length;
        let usable = length.is_finite() && length >= 1.0;
        SettingError::require(usable, "burst_length", "finite and at least 1", length)?;
        if let Some(RateLimit { bytes_per_second: rate, .. }) = self.rate_limit {
            SettingError::require(rate > 0, "rate_limit", "above zero", rate)?;
        }
        SettingError::require(self.capacity > 0, "capacity", "above zero", self.capacity)
    }
}

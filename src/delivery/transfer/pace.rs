//! How fast fragments or messages are sent, so that they neither starve nor hold up anything else.
//!
//! Rates are in bytes a second.

use std::time::Duration;

use crate::state::Timestamp;

/// The rate starts low, and each acknowledged byte raises it by this much.
const FIRST_RATE: f64 = 16_000.0;
const GAIN: f64 = 2.0;
const MIN_RATE: f64 = 4000.0;
const MAX_RATE: f64 = 512_000.0;
/// At the first sign of a queue it falls, by about two thirds in so many seconds.
const RETREAT: f64 = 0.1;
/// Of a known capacity, fragments get at least the first share, and at most what other packets leave of the second.
const LEAST_SHARE: f64 = 0.25;
const FULL_LOAD: f64 = 0.85;
/// The seconds over which the rate of those other packets is averaged.
const AVERAGING: f64 = 0.25;
/// A fragment takes about this many seconds of the rate, but is never so small as to be mostly header.
const FRAGMENT_TIME: f64 = 0.016;
const MIN_FRAGMENT_BYTES: f64 = 160.0;

/// After so many fragments are lost in a row, as when the receiver has no memory for them, only a few small ones
/// are sent until one arrives. Their loss would otherwise be taken for congestion, which slows everything.
const MAX_LOSSES: u32 = 8;
const PROBING_RATE: f64 = 640.0;

/// What is known of the way to a peer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Conditions {
    pub budget: Option<f64>,
    /// What the link carries, if it has shown itself too thin.
    pub link_rate: Option<f64>,
    pub has_queue: bool,
    pub mtu: usize,
    /// The time between polls.
    pub frame: Duration,
    /// All that the peer has ever been sent.
    pub bytes_sent: u64,
}

/// A token bucket.
#[derive(Debug)]
pub(crate) struct TransferPace {
    tokens: f64,
    rate: f64,
    filled_at: Timestamp,
    /// The tokens that a fragment waits for.
    fragment_bytes: f64,
    /// The rate that the link is trusted with.
    trusted_rate: f64,
    may_rise: bool,
    losses_in_a_row: u32,
    /// The rate of all other packets, and the bytes that have been looked at for it.
    other_rate: f64,
    bytes_seen: u64,
}

impl Default for TransferPace {
    fn default() -> Self {
        Self {
            tokens: 0.0,
            rate: FIRST_RATE,
            filled_at: Timestamp::ZERO,
            fragment_bytes: MIN_FRAGMENT_BYTES,
            trusted_rate: FIRST_RATE,
            may_rise: false,
            losses_in_a_row: 0,
            other_rate: 0.0,
            bytes_seen: 0,
        }
    }
}

impl TransferPace {
    pub fn refill(&mut self, now: Timestamp, conditions: Conditions) {
        let Conditions { budget, link_rate, has_queue, mtu, frame, bytes_sent } = conditions;
        let seconds = now.since(std::mem::replace(&mut self.filled_at, now)).as_secs_f64();
        let others = bytes_sent.saturating_sub(std::mem::replace(&mut self.bytes_seen, bytes_sent));
        self.other_rate = (self.other_rate * AVERAGING + others as f64) / (AVERAGING + seconds);

        let share = |capacity: f64| (LEAST_SHARE * capacity).max(FULL_LOAD * capacity - self.other_rate);
        if has_queue {
            self.trusted_rate = (self.trusted_rate * RETREAT / (RETREAT + seconds)).max(MIN_RATE);
        }
        let on_link = |capacity: f64| self.trusted_rate.clamp(LEAST_SHARE * capacity, share(capacity));
        self.rate = link_rate.map_or(self.trusted_rate, on_link).min(budget.map_or(f64::MAX, share));

        self.fragment_bytes = (FRAGMENT_TIME * self.rate).clamp(MIN_FRAGMENT_BYTES, mtu as f64).floor();
        if self.losses_in_a_row >= MAX_LOSSES {
            (self.rate, self.fragment_bytes) = (self.rate.min(PROBING_RATE), MIN_FRAGMENT_BYTES);
        }
        self.may_rise = !has_queue && self.rate >= self.trusted_rate;
        let burst = self.rate * frame.as_secs_f64().min(0.1);
        self.tokens = (self.tokens + self.rate * seconds).min(self.fragment_bytes + burst);
    }

    /// The size of a packet that may be sent now, if any.
    pub fn allowance(&self) -> Option<usize> {
        (self.tokens >= self.fragment_bytes).then_some(self.tokens as usize)
    }

    pub fn spend(&mut self, bytes: usize) {
        self.tokens -= bytes as f64;
        self.bytes_seen += bytes as u64;
    }

    pub fn on_lost(&mut self) {
        self.losses_in_a_row = self.losses_in_a_row.saturating_add(1);
    }

    pub fn on_acked(&mut self, bytes: usize) {
        self.losses_in_a_row = 0;
        if self.may_rise {
            self.trusted_rate = (self.trusted_rate + GAIN * bytes as f64).min(MAX_RATE);
        }
    }

    /// When there will be an allowance.
    pub fn ready_at(&self) -> Timestamp {
        let missing = (self.fragment_bytes + 1.0 - self.tokens).max(0.0);
        self.filled_at + Duration::from_secs_f64(missing / self.rate)
    }
}

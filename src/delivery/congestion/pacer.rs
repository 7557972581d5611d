use std::time::Duration;

use crate::state::Timestamp;

/// A token bucket that may run into debt by the packet that empties it.
#[derive(Debug, Default)]
pub(super) struct Pacer {
    tokens: f64,
    /// In bytes a second.
    rate: f64,
    filled_at: Timestamp,
}

impl Pacer {
    /// The bucket holds the bytes of `depth`.
    pub fn refill(&mut self, now: Timestamp, rate: f64, depth: Duration) {
        let earned = rate * now.since(std::mem::replace(&mut self.filled_at, now)).as_secs_f64();
        self.tokens = (self.tokens + earned).min(rate * depth.as_secs_f64());
        self.rate = rate;
    }

    /// The bytes that may be sent now. A slow link waits and then borrows, as tiny packets are mostly header.
    pub fn allowance(&self, mtu: usize) -> usize {
        let worthwhile = (self.rate / 20.0).clamp(200.0, mtu as f64);
        if self.tokens > 0.0 { self.tokens.max(worthwhile) as usize } else { 0 }
    }

    pub fn spend(&mut self, bytes: usize) {
        self.tokens -= bytes as f64;
    }

    /// Sends nothing for a while, and then at this rate.
    pub fn pause(&mut self, now: Timestamp, rate: f64, seconds: f64) {
        *self = Self { tokens: -rate * seconds, rate, filled_at: now };
    }

    /// When the debt is paid.
    pub fn ready_at(&self) -> Timestamp {
        self.filled_at + Duration::from_secs_f64((1.0 - self.tokens).max(0.0) / self.rate.max(1.0))
    }
}

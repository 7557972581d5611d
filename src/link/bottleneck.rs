//! The drop-tail queue in front of a rate limit.

use std::collections::VecDeque;
use std::time::Duration;

use super::conditions::RateLimit;
use crate::state::Timestamp;

/// Times are in nanoseconds, so that small packets add up.
#[derive(Clone, Debug, Default)]
pub(super) struct Bottleneck {
    /// The backlog, oldest first. It has several parts only after a change of rate.
    backlog: VecDeque<Batch>,
}

/// Packets that leave back to back at one rate.
#[derive(Clone, Copy, Debug)]
struct Batch {
    ends_at: i128,
    bytes_per_second: i128,
}

impl Bottleneck {
    /// Queues a packet and says when its last byte will have left, or `None` if it does not fit.
    pub fn enqueue(&mut self, now: Timestamp, bytes: usize, limit: RateLimit) -> Option<Timestamp> {
        let (now_nanos, bytes_per_second) = (nanos(now), i128::from(limit.bytes_per_second));
        while self.backlog.pop_front_if(|batch| batch.ends_at <= now_nanos).is_some() {}

        let nanos_for = |bytes: usize| bytes as i128 * 1_000_000_000 / bytes_per_second;
        let needed = self.backlog_nanobytes(now_nanos) / bytes_per_second + nanos_for(bytes);
        if !self.backlog.is_empty() && needed > nanos_for(limit.buffer_bytes) {
            return None;
        }
        let ends_at = self.backlog.back().map_or(now_nanos, |last| last.ends_at) + nanos_for(bytes);
        self.backlog.pop_back_if(|last| last.bytes_per_second == bytes_per_second);
        self.backlog.push_back(Batch { ends_at, bytes_per_second });
        Some(now + self.delay(now))
    }

    /// How long it takes until everything queued has left.
    pub fn delay(&self, now: Timestamp) -> Duration {
        let remaining = self.backlog.back().map_or(0, |last| (last.ends_at - nanos(now)).max(0));
        Duration::from_nanos(u64::try_from(remaining).unwrap_or(u64::MAX))
    }

    /// What has yet to leave, in billionths of a byte.
    fn backlog_nanobytes(&self, now_nanos: i128) -> i128 {
        let mut starts_at = now_nanos;
        let mut total = 0;
        for batch in &self.backlog {
            total += (batch.ends_at - starts_at) * batch.bytes_per_second;
            starts_at = batch.ends_at;
        }
        total
    }
}

fn nanos(time: Timestamp) -> i128 {
    i128::from(time.as_micros()) * 1000
}

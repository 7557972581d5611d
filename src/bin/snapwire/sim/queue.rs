//! What a bottleneck does to the packets that are sent through it.

use serde::Serialize;
use snapwire::link::Link;
use snapwire::{Bytes, Timestamp};

use super::metrics::{Distribution, Spread, figure};

/// Gathers the waits and drops of one or more links.
#[derive(Default)]
pub struct QueueMeter {
    delay_ms: Distribution,
    offered: u64,
    dropped: u64,
}

/// The field names are the command's JSON output.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Queueing {
    /// The wait behind other packets, of those that were not dropped.
    pub delay_ms: Spread,
    pub offered: u64,
    pub dropped: u64,
}

impl Queueing {
    /// The labels and values of its rows in a table.
    pub fn cells(&self) -> [(&'static str, String); 4] {
        [
            ("queue delay, mean (ms)", figure(self.delay_ms.mean)),
            ("queue delay, p95 (ms)", figure(self.delay_ms.p95)),
            ("queue, offered", self.offered.to_string()),
            ("queue, dropped", self.dropped.to_string()),
        ]
    }
}

impl QueueMeter {
    /// Sends a packet, and notes how it fares in the link's queue.
    pub fn send(&mut self, link: &mut Link, now: Timestamp, packet: Bytes) {
        let delay = link.queue_delay(now);
        let dropped_before = link.stats().queue_dropped;
        link.send(now, packet);
        self.offered += 1;
        if link.stats().queue_dropped > dropped_before {
            self.dropped += 1;
        } else {
            self.delay_ms.add(delay.as_secs_f32() * 1000.0);
        }
    }

    pub fn figures(&self) -> Queueing {
        Queueing { delay_ms: self.delay_ms.spread(), offered: self.offered, dropped: self.dropped }
    }
}

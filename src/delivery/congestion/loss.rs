//! Tells an overflowing queue from random loss, for queues too short to show as delay.
//!
//! Random loss falls anywhere, and stays the same at any rate. A full queue drops the end of each burst, and
//! drops more as the rate rises.

use std::time::Duration;

use crate::state::Timestamp;

/// This many bursts in a row that lose their ends are no accident: the odds are one in a million.
const TAIL_DROPS: u32 = 20;
/// Loss is measured over at least this many packets, and this long.
const WINDOW_PACKETS: u32 = 24;
const WINDOW_SPAN: Duration = Duration::from_millis(100);
/// The most loss that is put down to chance when the rate of a link is worked out.
const MAX_RANDOM_LOSS: f64 = 0.5;

/// A packet whose fate is known.
#[derive(Clone, Copy, Debug)]
pub(super) struct Settled {
    pub sent_at: Timestamp,
    pub bytes: u32,
    pub is_lost: bool,
}

/// What the controller knows, which decides what loss can mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Load {
    /// Nothing hints at a bottleneck, and loss is no reason to look for one.
    Unlimited,
    /// The rate is below what the link has just carried, so loss should be random.
    Safe,
    /// The rate may be too high.
    Probing,
}

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    start: Timestamp,
    packets: u32,
    lost: u32,
    delivered_bytes: u64,
}

impl Tally {
    fn add(&mut self, other: Self) {
        if self.packets == 0 {
            self.start = other.start;
        }
        self.packets += other.packets;
        self.lost += other.lost;
        self.delivered_bytes += other.delivered_bytes;
    }

    fn delivery_rate(&self, end: Timestamp) -> f64 {
        self.delivered_bytes as f64 / end.since(self.start).as_secs_f64().max(1e-3)
    }
}

#[derive(Debug, Default)]
pub(super) struct LossDetector {
    /// The share of packets that is lost whatever the rate.
    random_loss: f64,
    /// The packets that were sent at one instant, and the sum of the places of the lost ones among them.
    burst: Tally,
    lost_places: u64,
    /// The latest bursts that have lost their ends, and how many packets the last one delivered.
    tail_drops: Tally,
    tail_drop_score: u32,
    burst_capacity: u32,
    window: Tally,
    /// The window is the first at a rate that was just cut, and shows what loss is random.
    is_first_window: bool,
}

impl LossDetector {
    /// The rate that has to be sent for this one to arrive.
    pub fn before_random_loss(&self, delivery_rate: f64) -> f64 {
        delivery_rate / (1.0 - self.random_loss.min(MAX_RANDOM_LOSS))
    }

    /// Forgets the losses so far, as the rate has just been cut.
    pub fn start_over(&mut self) {
        *self = Self { random_loss: self.random_loss, is_first_window: true, ..Self::default() };
    }

    /// Takes each packet in the order of sending. Returns the bytes a second that arrive, if the link is full.
    pub fn settle(&mut self, packet: Settled, load: Load) -> Option<f64> {
        let mut overflow = None;
        if self.burst.packets > 0 && packet.sent_at != self.burst.start {
            overflow = self.judge_burst(packet.sent_at).or(self.judge_window(packet.sent_at, load));
            self.burst = Tally::default();
            self.lost_places = 0;
        }
        if self.burst.packets == 0 && load == Load::Unlimited {
            // A queue has drained by the next burst, so it does not drop that one's first packet.
            self.random_loss += (f64::from(packet.is_lost) - self.random_loss) / 64.0;
        }
        self.lost_places += u64::from(if packet.is_lost { self.burst.packets } else { 0 });
        let delivered_bytes = if packet.is_lost { 0 } else { packet.bytes.into() };
        self.burst.add(Tally {
            start: packet.sent_at,
            packets: 1,
            lost: packet.is_lost.into(),
            delivered_bytes,
        });
        overflow
    }

    fn judge_burst(&mut self, end: Timestamp) -> Option<f64> {
        let (packets, lost) = (f64::from(self.burst.packets), f64::from(self.burst.lost));
        // Wilcoxon's rank sum: how much later in the burst the losses are than chance would have them.
        let lateness = self.lost_places as f64 - lost * (packets - 1.0) / 2.0;
        let variance = lost * (packets - lost) * (packets + 1.0) / 12.0;
        if lateness > 0.0 {
            self.tail_drop_score += if lateness * lateness > 25.0 * variance { 5 } else { 1 };
            self.burst_capacity = self.burst.packets - self.burst.lost;
        } else if self.burst.packets > self.burst_capacity {
            self.tail_drop_score = 0;
        }
        match self.tail_drop_score {
            0 => self.tail_drops = Tally::default(),
            _ => self.tail_drops.add(self.burst),
        }
        (self.tail_drop_score >= TAIL_DROPS).then(|| self.tail_drops.delivery_rate(end))
    }

    fn judge_window(&mut self, end: Timestamp, load: Load) -> Option<f64> {
        self.window.add(self.burst);
        if self.window.packets < WINDOW_PACKETS || end.since(self.window.start) < WINDOW_SPAN {
            return None;
        }
        let (window, is_first) =
            (std::mem::take(&mut self.window), std::mem::take(&mut self.is_first_window));
        let (loss, usual) = (f64::from(window.lost) / f64::from(window.packets), self.random_loss);
        let by_chance = 3.0 * (usual * (1.0 - usual) / f64::from(window.packets)).sqrt();
        if load != Load::Unlimited && !is_first && loss > usual + by_chance + 0.1 {
            return Some(window.delivery_rate(end));
        }
        if load == Load::Safe {
            self.random_loss += (loss - usual) / 4.0;
        }
        None
    }
}

//! Tells an overflowing queue from random loss, for queues too short to show as delay.
//!
//! Random loss falls anywhere, and stays the same at any rate. A full queue drops the end of each burst, and
//! drops more as the rate rises.

use std::time::Duration;

use crate::state::Timestamp;

/// A burst that loses its end scores one, and any other takes some off. Chance does not reach this score.
const TAIL_DROPS: u32 = 22;
/// The score that is enough at a known bottleneck which loses next to nothing at random.
const CLEAN_TAIL_DROPS: u32 = 5;
const TAIL_DROP_PENALTY: u32 = 4;
/// The overload that a rise in loss is tested for, and the log of the odds at which it is believed.
const OVERLOAD: f64 = 1.3;
const CERTAINTY: f64 = 7.0;
/// Only the first few losses in a row count, as a radio link loses whole runs at any rate.
const COUNTED_RUN: u32 = 2;
/// The range of random loss that is reckoned with, and the packets that it is averaged over.
const RANDOM_LOSS: std::ops::RangeInclusive<f64> = 0.03..=0.5;
const AVERAGED_PACKETS: f64 = 256.0;
/// What arrives is measured over at least this long.
const LEAST_SPAN: Duration = Duration::from_millis(200);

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
    /// The rate is below what has just arrived, so any loss is random.
    Safe,
    /// The rate is below what the link seems to carry.
    Likely,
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
    random_samples: f64,
    /// The packets that were sent at one instant, and the sum of the places of the lost ones among them.
    burst: Tally,
    lost_places: u64,
    /// The latest bursts that have lost their ends, and how many packets the last one delivered.
    tail_drops: Tally,
    tail_drop_score: u32,
    burst_capacity: u32,
    /// The log of the odds that loss has risen, and the losses in a row.
    evidence: f64,
    run: u32,
    /// The recent packets, counted from two different times so that one count is always long enough.
    recent: [Tally; 2],
}

impl LossDetector {
    /// The rate that has to be sent for this one to arrive.
    pub fn before_random_loss(&self, delivery_rate: f64) -> f64 {
        delivery_rate / (1.0 - self.random_loss.min(*RANDOM_LOSS.end()))
    }

    pub fn knows_random_loss(&self) -> bool {
        self.random_samples >= AVERAGED_PACKETS / 4.0
    }

    /// Lets new packets outweigh what was learnt of random loss. Before the first cut, it may have been overflow.
    pub fn doubt_random_loss(&mut self, is_first: bool) {
        self.random_samples = self.random_samples.min(if is_first { 16.0 } else { AVERAGED_PACKETS / 2.0 });
    }

    /// Forgets the losses so far, as the rate has just been cut.
    pub fn start_over(&mut self) {
        *self =
            Self { random_loss: self.random_loss, random_samples: self.random_samples, ..Self::default() };
    }

    /// Takes each packet in the order of sending. Returns the bytes a second that arrive, if the link is full.
    pub fn settle(&mut self, packet: Settled, load: Load) -> Option<f64> {
        let mut overflow = None;
        if self.burst.packets > 0 && packet.sent_at != self.burst.start {
            overflow = self.judge_burst(packet.sent_at, load).or(self.judge_rise(packet.sent_at));
            self.burst = Tally::default();
            self.lost_places = 0;
        }
        // A short queue has drained by the next burst, so it does not drop that one's first packet.
        if matches!(load, Load::Safe | Load::Likely) || load == Load::Unlimited && self.burst.packets == 0 {
            self.random_samples = (self.random_samples + 1.0).min(AVERAGED_PACKETS);
            self.random_loss += (f64::from(packet.is_lost) - self.random_loss) / (self.random_samples + 1.0);
        }
        match load {
            Load::Safe => self.evidence = 0.0,
            // One packet a tick is never held back for loss alone, however much of it there is.
            Load::Unlimited if self.burst.packets == 0 => {}
            Load::Unlimited => self.weigh(packet.is_lost, *RANDOM_LOSS.end(), 0.5),
            Load::Likely | Load::Probing => self.weigh(packet.is_lost, self.random_loss, 1.0),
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

    /// Page's cumulative sum, which finds a rise in loss as soon as the odds allow.
    fn weigh(&mut self, is_lost: bool, usual: f64, weight: f64) {
        let usual = usual.clamp(*RANDOM_LOSS.start(), *RANDOM_LOSS.end());
        self.run = if is_lost { self.run + 1 } else { 0 };
        let odds = match self.run {
            0 => 1.0 / OVERLOAD,
            run if run <= COUNTED_RUN + (10.0 * usual) as u32 => (1.0 - (1.0 - usual) / OVERLOAD) / usual,
            _ => 1.0,
        };
        self.evidence = (self.evidence + weight * ln(odds)).max(0.0);
    }

    fn judge_burst(&mut self, end: Timestamp, load: Load) -> Option<f64> {
        let (packets, lost) = (f64::from(self.burst.packets), f64::from(self.burst.lost));
        // Wilcoxon's rank sum: how much later in the burst the losses are than chance would have them.
        let lateness = self.lost_places as f64 - lost * (packets - 1.0) / 2.0;
        let variance = lost * (packets - lost) * (packets + 1.0) / 12.0;
        if lateness > 0.0 {
            self.tail_drop_score += if lateness * lateness > 25.0 * variance { 5 } else { 1 };
            self.burst_capacity = self.burst.packets - self.burst.lost;
        } else if self.burst.packets > self.burst_capacity && lost < packets {
            self.tail_drop_score = self.tail_drop_score.saturating_sub(TAIL_DROP_PENALTY) * 3 / 4;
        }
        match self.tail_drop_score {
            0 => self.tail_drops = Tally::default(),
            _ => self.tail_drops.add(self.burst),
        }
        let is_clean = load != Load::Unlimited && self.random_loss < *RANDOM_LOSS.start();
        (self.tail_drop_score >= if is_clean { CLEAN_TAIL_DROPS } else { TAIL_DROPS })
            .then(|| self.tail_drops.delivery_rate(end))
    }

    fn judge_rise(&mut self, end: Timestamp) -> Option<f64> {
        self.recent.iter_mut().for_each(|tally| tally.add(self.burst));
        let [longer, shorter] = self.recent;
        if end.since(shorter.start) >= LEAST_SPAN && shorter.packets >= 24 {
            self.recent = [shorter, Tally::default()];
        }
        (self.evidence > CERTAINTY && end.since(longer.start) >= LEAST_SPAN)
            .then(|| longer.delivery_rate(end))
    }
}

/// Near enough to the logarithm from 0.5 to 10, and unlike `f64::ln` the same on every platform.
fn ln(value: f64) -> f64 {
    let root = value.sqrt().sqrt();
    8.0 * (root - 1.0) / (root + 1.0)
}

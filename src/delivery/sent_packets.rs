//! The packets that one peer has yet to acknowledge, and what becomes of them.

use std::collections::VecDeque;
use std::time::Duration;

use super::feedback::Ack;
use super::round_trip::RoundTrip;
use crate::state::Timestamp;

/// No acknowledgement counts after this long.
const MEMORY: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    InFlight,
    Acknowledged,
    Lost,
}

/// `R` is whatever the caller needs to know of a packet once it has arrived or is lost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SentPacket<R> {
    pub sequence: u64,
    pub record: R,
    pub sent_at: Timestamp,
    pub bytes: u32,
    /// The bytes of all packets up to and with this one.
    pub bytes_so_far: u64,
    fate: Fate,
}

impl<R> SentPacket<R> {
    pub fn is_lost(&self) -> bool {
        self.fate == Fate::Lost
    }
}

/// What an ack was the first to tell.
#[derive(Debug)]
pub(crate) struct AckReport<R> {
    /// The bytes of the packets that have arrived.
    pub bytes: u64,
    /// The new horizon, and whether packets between it and the old one are missing.
    pub newest: Option<SentPacket<R>>,
    pub skips_packets: bool,
    /// It is for a packet beyond the horizon that was given up long ago.
    pub is_too_late: bool,
}

/// How long to wait before a packet is taken for lost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LossTimeout {
    /// If a later packet has been acknowledged.
    pub overtaken: Duration,
    pub otherwise: Duration,
}

#[derive(Debug)]
pub(crate) struct SentPackets<R> {
    /// In the order of their sequence numbers, without gaps.
    packets: VecDeque<SentPacket<R>>,
    next_sequence: u64,
    /// The newest acknowledged packet.
    horizon: Option<SentPacket<R>>,
    pub round_trip: RoundTrip,
    pub loss: f32,
}

impl<R: Copy> SentPackets<R> {
    pub fn new(first_sequence: u64) -> Self {
        Self {
            packets: VecDeque::new(),
            next_sequence: first_sequence,
            horizon: None,
            round_trip: RoundTrip::default(),
            loss: 0.0,
        }
    }

    /// Forgets every packet. The numbers go on.
    pub fn clear(&mut self) {
        *self = Self { round_trip: std::mem::take(&mut self.round_trip), ..Self::new(self.next_sequence) };
    }

    pub fn shrink_to_fit(&mut self) {
        self.packets.shrink_to_fit();
    }

    pub fn next_sequence(&self) -> u64 {
        self.next_sequence
    }

    pub fn horizon(&self) -> Option<&SentPacket<R>> {
        self.horizon.as_ref()
    }

    pub fn push(&mut self, now: Timestamp, bytes: usize, bytes_so_far: u64, record: R) {
        let (sequence, bytes, fate) = (self.next_sequence, bytes as u32, Fate::InFlight);
        if self.packets.len() == self.packets.capacity() {
            self.packets.reserve_exact(self.packets.len() / 4 + 8);
        }
        self.packets.push_back(SentPacket { sequence, record, sent_at: now, bytes, bytes_so_far, fate });
        self.next_sequence += 1;
    }

    /// Counts these bytes as part of the newest packet.
    pub fn add_to_newest(&mut self, bytes: usize, bytes_so_far: u64) {
        if let Some(newest) = self.packets.back_mut() {
            newest.bytes = newest.bytes.saturating_add(bytes as u32);
            newest.bytes_so_far = bytes_so_far;
        }
    }

    /// Reports each packet that the ack is the first to cover, in order.
    pub fn acknowledge(
        &mut self,
        ack: &Ack,
        now: Timestamp,
        mut arrived: impl FnMut(&SentPacket<R>),
    ) -> AckReport<R> {
        debug_assert!(ack.highest < self.next_sequence);
        let oldest = self.next_sequence - self.packets.len() as u64;
        let is_too_late =
            ack.highest < oldest && self.horizon.is_none_or(|horizon| horizon.sequence < ack.highest);
        let mut report = AckReport { bytes: 0, newest: None, skips_packets: false, is_too_late };
        for at in 0..(ack.highest + 1).saturating_sub(oldest) as usize {
            let packet = self.packets[at];
            if packet.fate == Fate::Acknowledged {
                continue;
            }
            if !ack.includes(packet.sequence) {
                report.skips_packets |= !self.is_overtaken(&packet);
                continue;
            }
            self.settle(at, Fate::Acknowledged);
            arrived(&packet);
            report.bytes += u64::from(packet.bytes);
            if packet.sequence == ack.highest && !self.is_overtaken(&packet) {
                self.horizon = Some(packet);
                report.newest = Some(packet);
                self.round_trip.sample(now, now.since(packet.sent_at));
            }
        }
        report
    }

    fn settle(&mut self, at: usize, fate: Fate) {
        if std::mem::replace(&mut self.packets[at].fate, fate) == Fate::InFlight {
            self.loss += (f32::from(fate == Fate::Lost) - self.loss) / 128.0;
        }
    }

    fn is_overtaken(&self, packet: &SentPacket<R>) -> bool {
        self.horizon.is_some_and(|horizon| packet.sequence <= horizon.sequence)
    }

    /// When the oldest packet in flight will count as lost.
    pub fn next_loss(&self, timeout: LossTimeout) -> Option<Timestamp> {
        self.packets.iter().find(|packet| packet.fate == Fate::InFlight).map(|oldest| {
            let wait = if self.is_overtaken(oldest) { timeout.overtaken } else { timeout.otherwise };
            oldest.sent_at + wait.min(MEMORY)
        })
    }

    /// Reports each packet that now counts as lost. One that `has_expired` does so however young it is.
    pub fn detect_losses(
        &mut self,
        now: Timestamp,
        timeout: LossTimeout,
        has_expired: impl Fn(&R) -> bool,
        mut lost: impl FnMut(&SentPacket<R>),
    ) {
        for at in 0..self.packets.len() {
            let packet = self.packets[at];
            let (age, is_overtaken) = (now.since(packet.sent_at), self.is_overtaken(&packet));
            let wait = if is_overtaken { timeout.overtaken } else { timeout.otherwise };
            if age < wait.min(MEMORY) && !has_expired(&packet.record) {
                if is_overtaken { continue } else { break }
            }
            if packet.fate == Fate::InFlight {
                self.settle(at, Fate::Lost);
                lost(&packet);
            }
        }
    }

    /// Drops the oldest packet and returns it, if it is of no more use. A settled packet that
    /// `is_needed` is kept until it is too old.
    pub fn forget_oldest(
        &mut self,
        now: Timestamp,
        has_expired: impl Fn(&R) -> bool,
        is_needed: impl Fn(&SentPacket<R>) -> bool,
    ) -> Option<SentPacket<R>> {
        let packet = self.packets.front().filter(|packet| packet.fate != Fate::InFlight)?;
        let is_too_old = now.since(packet.sent_at) > MEMORY || has_expired(&packet.record);
        let is_useless = is_too_old || self.is_overtaken(packet) && !is_needed(packet);
        is_useless.then(|| self.packets.pop_front()).flatten()
    }

    /// The records of the packets that may still turn out lost.
    pub fn in_flight(&self) -> impl Iterator<Item = &R> {
        self.packets.iter().filter(|packet| packet.fate == Fate::InFlight).map(|packet| &packet.record)
    }
}

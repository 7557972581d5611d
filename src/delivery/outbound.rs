//! Which stream a sender has open to a peer, and what the peer's feedback means for it.

use std::ops::Range;
use std::time::Duration;

use super::feedback::{Ack, Feedback, Reset, next_nonce};
use super::round_trip::RoundTrip;
use super::sent_packets::LossTimeout;
use crate::state::Timestamp;

/// A peer that has not acknowledged anything for this long has stopped answering.
const SILENCE: Duration = Duration::from_secs(1);
/// The loss timeout of such a peer.
const SILENT_TIMEOUT: Duration = Duration::from_millis(500);
/// After this many acks in a row for unsent packets, the peer must have been fed a forged one.
const MAX_FALSE_ACKS: u8 = 3;
/// The least time from one restart to the next, by how many there have lately been. Each sends the whole
/// world again. Every second more than that forgives one.
const RESTART_WAITS: [u64; 7] = [0, 0, 250, 500, 1000, 2000, 4000];

/// The receiver that has acknowledged a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Partner {
    nonce: u32,
    /// The short name that it chose for the stream.
    pub tag: u8,
}

/// What a peer's feedback means.
#[derive(Debug)]
pub(crate) enum Verdict<'a> {
    Acknowledge(&'a Ack),
    /// A restart is now due, or will be.
    Restart,
    Stale,
    /// The ack is for the packet with this number, which was never sent.
    NeverSent(u64),
}

#[derive(Debug)]
pub(crate) struct Outbound {
    pub nonce: u32,
    /// What the application calls the peer, if it has said.
    pub peer_name: Option<Box<str>>,
    pub partner: Option<Partner>,
    first_sequence: u64,
    /// The newest packet that the partner has claimed.
    highest_acked: Option<u64>,
    heard_at: Option<Timestamp>,
    false_acks: u8,
    wants_restart: bool,
    recent_restarts: usize,
    restart_allowed_at: Timestamp,
}

impl Outbound {
    pub fn new(nonce: u32, first_sequence: u64) -> Self {
        Self {
            nonce,
            peer_name: None,
            partner: None,
            first_sequence,
            highest_acked: None,
            heard_at: None,
            false_acks: 0,
            wants_restart: false,
            recent_restarts: 0,
            restart_allowed_at: Timestamp::ZERO,
        }
    }

    pub fn request_restart(&mut self) {
        self.wants_restart = true;
    }

    /// When the restart that was asked for may happen.
    pub fn restart_at(&self) -> Option<Timestamp> {
        self.wants_restart.then_some(self.restart_allowed_at)
    }

    /// Starts a new stream, which assumes nothing of the peer.
    pub fn restart(&mut self, now: Timestamp, first_sequence: u64) {
        let forgiven = now.since(self.restart_allowed_at).as_secs().min(16) as usize;
        let recent_restarts =
            (self.recent_restarts.saturating_sub(forgiven) + 1).min(RESTART_WAITS.len() - 1);
        *self = Self {
            peer_name: self.peer_name.take(),
            heard_at: self.heard_at,
            recent_restarts,
            restart_allowed_at: now + Duration::from_millis(RESTART_WAITS[recent_restarts]),
            ..Self::new(next_nonce(self.nonce), first_sequence)
        };
    }

    pub fn judge<'a>(&mut self, now: Timestamp, feedback: &'a Feedback, next_sequence: u64) -> Verdict<'a> {
        // Only feedback on these packets can be newer than what the partner has said. The rest is a replay.
        let recent = self.highest_acked.unwrap_or(self.first_sequence)..next_sequence;
        let verdict = match feedback {
            Feedback::Ack(ack) if ack.stream == self.nonce => self.judge_ack(now, ack, recent),
            Feedback::Reset(reset) if self.is_named_by(reset) && reset.names_one_of(&recent) => {
                Verdict::Restart
            }
            _ => Verdict::Stale,
        };
        self.wants_restart |= matches!(verdict, Verdict::Restart) || self.false_acks >= MAX_FALSE_ACKS;
        verdict
    }

    fn is_named_by(&self, reset: &Reset) -> bool {
        reset.stream == self.nonce
            || self.partner.is_some_and(|partner| reset.stream == u32::from(partner.tag))
    }

    fn judge_ack<'a>(&mut self, now: Timestamp, ack: &'a Ack, recent: Range<u64>) -> Verdict<'a> {
        if !(self.first_sequence..recent.end).contains(&ack.highest) {
            self.false_acks = self.false_acks.saturating_add(1);
            return Verdict::NeverSent(ack.highest);
        }
        let (partner, is_new) =
            (Partner { nonce: ack.receiver, tag: ack.tag }, Some(ack.highest) > self.highest_acked);
        if *self.partner.get_or_insert(partner) != partner {
            return if is_new { Verdict::Restart } else { Verdict::Stale };
        }
        if is_new {
            self.highest_acked = Some(ack.highest);
            self.heard_at = Some(now);
        }
        self.false_acks = 0;
        Verdict::Acknowledge(ack)
    }

    /// Whether a packet was sent before this stream began.
    pub fn predates(&self, sequence: u64) -> bool {
        sequence < self.first_sequence
    }

    /// Whether any ack has come, for this stream or an earlier one.
    pub fn was_ever_answered(&self) -> bool {
        self.heard_at.is_some()
    }

    /// Whether an ack has come lately.
    pub fn is_answered(&self, now: Timestamp) -> bool {
        self.heard_at.is_some_and(|heard_at| now.since(heard_at) < SILENCE)
    }

    /// `first` is the timeout until a round trip has been measured.
    pub fn loss_timeout(&self, now: Timestamp, trip: &RoundTrip, first: Duration) -> LossTimeout {
        let Some(median) = trip.median else { return LossTimeout { overtaken: first, otherwise: first } };
        let overtaken = median + 3 * trip.jitter + Duration::from_millis(10);
        let otherwise = overtaken + 3 * trip.jitter + Duration::from_millis(40);
        let otherwise = if self.is_answered(now) { otherwise } else { otherwise.max(SILENT_TIMEOUT) };
        LossTimeout { overtaken, otherwise }
    }
}

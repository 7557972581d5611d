//! Which stream a sender has open to a peer, and what the peer's feedback means for it.

use std::time::Duration;

use super::feedback::{Ack, Feedback, Reset};
use super::round_trip::RoundTrip;
use super::sent_packets::LossTimeout;
use crate::state::Timestamp;

/// A peer that has not acknowledged anything for this long has stopped answering.
const SILENCE: Duration = Duration::from_secs(1);
/// The loss timeout of such a peer.
const SILENT_TIMEOUT: Duration = Duration::from_millis(500);
/// After this many acks in a row for unsent packets, the peer must have been fed a forged one.
const MAX_FALSE_ACKS: u8 = 3;

/// The receiver that has acknowledged a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Partner {
    nonce: u32,
    /// The short name that it chose for the stream.
    pub tag: u8,
}

/// What to do about a peer's feedback.
#[derive(Debug)]
pub(crate) enum Verdict<'a> {
    Acknowledge(&'a Ack),
    Restart,
    Stale,
    /// The ack is for a packet that was never sent.
    NeverSent {
        sequence: u64,
        restart: bool,
    },
}

#[derive(Debug)]
pub(crate) struct Outbound {
    pub nonce: u32,
    pub partner: Option<Partner>,
    first_sequence: u64,
    heard_at: Option<Timestamp>,
    false_acks: u8,
}

impl Outbound {
    pub fn new(nonce: u32, first_sequence: u64) -> Self {
        Self { nonce, partner: None, first_sequence, heard_at: None, false_acks: 0 }
    }

    /// Starts a new stream, which assumes nothing of the peer.
    pub fn restart(&mut self, first_sequence: u64) {
        *self = Self { heard_at: self.heard_at, ..Self::new(next_nonce(self.nonce), first_sequence) };
    }

    pub fn judge<'a>(&mut self, now: Timestamp, feedback: &'a Feedback, next_sequence: u64) -> Verdict<'a> {
        match feedback {
            Feedback::Ack(ack) if ack.stream == self.nonce => self.judge_ack(now, ack, next_sequence),
            Feedback::Reset(reset) if self.is_named_by(reset) && reset.sequence < next_sequence => {
                Verdict::Restart
            }
            _ => Verdict::Stale,
        }
    }

    fn is_named_by(&self, reset: &Reset) -> bool {
        reset.stream == self.nonce
            || self.partner.is_some_and(|partner| reset.stream == u32::from(partner.tag))
    }

    fn judge_ack<'a>(&mut self, now: Timestamp, ack: &'a Ack, next_sequence: u64) -> Verdict<'a> {
        if !(self.first_sequence..next_sequence).contains(&ack.highest) {
            self.false_acks += 1;
            return Verdict::NeverSent { sequence: ack.highest, restart: self.false_acks == MAX_FALSE_ACKS };
        }
        let partner = Partner { nonce: ack.receiver, tag: ack.tag };
        if *self.partner.get_or_insert(partner) != partner {
            return Verdict::Restart;
        }
        self.heard_at = Some(now);
        self.false_acks = 0;
        Verdict::Acknowledge(ack)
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

/// Scatters nonces, so that senders that were given near ones do not run into each other's.
pub(crate) fn next_nonce(nonce: u32) -> u32 {
    let mixed = nonce.wrapping_add(0x9e37_79b9).wrapping_mul(0x85eb_ca6b);
    (mixed ^ mixed >> 15).wrapping_mul(0xc2b2_ae35)
}

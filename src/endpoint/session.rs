//! What both ends keep of a session: numbered datagrams, and messages in each direction.

use std::time::Duration;

use bytes::Bytes;

use super::error::DatagramError;
use crate::delivery::{Arrival, IncomingMessages, MessageFrame, OutgoingMessages, Record, Window};
use crate::format::PacketError;
use crate::format::datagram::{Common, RecordKind, SessionKey};
use crate::state::{Message, Timestamp};
use crate::stream::Stats;

/// A datagram is recent unless more than this many later ones have been sent, as far as is known.
const RECENT: u64 = 32;
/// After a silence this long, the low bits of the peer's numbers may have come round, up to so many times in an hour.
const LONG_SILENCE: Duration = Duration::from_secs(30);
const MAX_TURNS: u64 = 8;

#[derive(Debug)]
pub(super) struct Session {
    /// Of the datagrams that this end sends.
    pub key: SessionKey,
    next_number: u64,
    window: Window,
    heard_at: Timestamp,
    pub outgoing: OutgoingMessages,
    pub incoming: IncomingMessages,
    /// Only the counts are kept here.
    counts: Stats,
}

/// A datagram that is intact, and has not arrived before.
#[derive(Clone, Copy, Debug)]
pub(super) struct Opened {
    pub is_newest: bool,
    /// Whether the numbers of which it has only the low bits can still be completed.
    pub is_recent: bool,
}

impl Session {
    pub fn new(key: SessionKey, now: Timestamp) -> Self {
        Self {
            key,
            next_number: 0,
            window: Window::default(),
            heard_at: now,
            outgoing: OutgoingMessages::default(),
            incoming: IncomingMessages::default(),
            counts: Stats::default(),
        }
    }

    /// Gives nothing for a datagram that has come before.
    pub fn open(&mut self, now: Timestamp, datagram: &[u8]) -> Result<Option<Opened>, PacketError> {
        self.counts.count_received(datagram.len());
        let (key, highest) = (self.key.reversed(), self.window.highest().unwrap_or(0));
        let turns = if self.silence(now) > LONG_SILENCE { MAX_TURNS } else { 0 };
        let after = |turn| key.open(datagram, highest + turn * SessionKey::NUMBER_SPAN).ok();
        let number = key.open(datagram, highest).or_else(|error| (1..=turns).find_map(after).ok_or(error));
        let number = number.inspect_err(|_| self.counts.refused += 1)?;
        if self.window.classify(number) == Arrival::TooFarAhead {
            self.window = Window::default();
        }
        let arrival = self.window.classify(number);
        if !matches!(arrival, Arrival::Newest | Arrival::Late) {
            self.counts.duplicate += 1;
            return Ok(None);
        }
        self.window.insert(number);
        let is_newest = arrival == Arrival::Newest;
        if is_newest {
            self.heard_at = now;
        }
        Ok(Some(Opened { is_newest, is_recent: self.window.highest() <= Some(number + RECENT) }))
    }

    pub fn take_ack(&mut self, now: Timestamp, common: &Common) -> Result<(), PacketError> {
        let is_sound = common.message_ack.as_ref().is_none_or(|ack| self.outgoing.acknowledge(now, ack));
        is_sound.then_some(()).ok_or(PacketError::Malformed("it acknowledges messages that were never sent"))
    }

    /// The records that a datagram completes.
    pub fn take_records(&mut self, common: &Common) -> Result<Vec<Record>, DatagramError> {
        let mut records = Vec::new();
        common.messages.iter().try_for_each(|frame| self.incoming.receive(frame, &mut records))?;
        Ok(records)
    }

    /// Adds the ack of messages, if one is owed and fits. Returns the bytes of `space` that are left.
    pub fn load_ack(&mut self, common: &mut Common, space: usize) -> usize {
        if !self.incoming.owes_ack() || space < MessageFrame::MAX_ACK_BYTES {
            return space;
        }
        common.message_ack = self.incoming.take_ack();
        space - MessageFrame::MAX_ACK_BYTES
    }

    /// Adds what there is of messages and their ack, in at most `space` bytes. Returns whether there was any.
    pub fn load(&mut self, common: &mut Common, space: usize) -> bool {
        let space = self.load_ack(common, space);
        common.messages = self.outgoing.take_frame(space);
        common.has_load()
    }

    /// Whether [`load`](Self::load) would add anything.
    pub fn has_load(&self, space: usize) -> bool {
        self.incoming.owes_ack() && space >= MessageFrame::MAX_ACK_BYTES || self.outgoing.has_frame(space)
    }

    /// Whether there is a load that should not wait for a datagram that goes anyway.
    pub fn is_pressed(&self) -> bool {
        self.incoming.owes_ack_now() || self.outgoing.has_backlog()
    }

    /// Finishes a datagram that has been written.
    pub fn seal(&mut self, datagram: &mut [u8]) -> Bytes {
        self.key.seal(self.next_number, datagram);
        self.next_number += 1;
        self.counts.count_sent(datagram.len());
        Bytes::copy_from_slice(datagram)
    }

    pub fn silence(&self, now: Timestamp) -> Duration {
        now.since(self.heard_at)
    }

    pub fn bytes_sent(&self) -> u64 {
        self.counts.bytes_sent
    }

    /// A stream's figures, with the counts of whole datagrams.
    pub fn stats(&self, stream: Stats) -> Stats {
        let Stats { bytes_sent, bytes_received, packets_sent, packets_received, duplicate, .. } = self.counts;
        let refused = stream.refused + self.counts.refused;
        Stats { bytes_sent, bytes_received, packets_sent, packets_received, duplicate, refused, ..stream }
    }

    /// The game's reliable messages that are not known to have arrived.
    pub fn undelivered(&self) -> Vec<Message> {
        let records = self.outgoing.undelivered().filter_map(|record| RecordKind::read(record).ok());
        let messages = records.filter(|(kind, _)| matches!(kind, RecordKind::Message { .. }));
        messages.map(|(_, bytes)| Message::received(bytes, true)).collect()
    }
}

//! The messages from one peer.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::frame::{MessageFrame, Piece, queued_bytes};
use super::part::Part;
use crate::delivery::feedback::Ack;
use crate::delivery::window::{Arrival, Window};
use crate::state::limits::MAX_QUEUED_BYTES;

/// What a sender's queue can hold with the notices that go beyond its limit, of which each message may cause one.
const MAX_PARTIAL_BYTES: usize = 5 * MAX_QUEUED_BYTES;
/// This many unreliable records can be partly here. The oldest is then taken for lost.
const MAX_UNRELIABLE_PARTS: usize = 4;
/// An ack reaches back over eight times this many frames.
const ACK_BYTES: usize = 16;

/// A whole record, in its turn.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub bytes: Bytes,
    pub is_reliable: bool,
}

/// Why a frame was refused. Nothing of it is kept or acknowledged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FrameFault {
    /// No sender would make it.
    Malformed(&'static str),
    /// The application has left [`MAX_QUEUED_BYTES`] unread.
    InboxFull,
}

#[derive(Debug, Default)]
pub(crate) struct IncomingMessages {
    /// It is large, and many peers never send a message.
    window: Option<Window>,
    /// The frames that have arrived since the last ack.
    unacknowledged: usize,
    next_id: u64,
    reliable: BTreeMap<u64, Part>,
    partial_bytes: usize,
    unreliable: BTreeMap<u64, Part>,
    /// What the records count as that were handed out and not yet [released](Self::release).
    unread_bytes: usize,
}

impl IncomingMessages {
    /// Appends the records that a frame completes. Its pieces lie within their records.
    pub fn receive(&mut self, frame: &MessageFrame, records: &mut Vec<Record>) -> Result<(), FrameFault> {
        match self.window.get_or_insert_default().classify(frame.number) {
            Arrival::Newest | Arrival::Late => self.check(frame)?,
            Arrival::Duplicate | Arrival::TooOld => return Ok(()),
            Arrival::TooFarAhead => return Err(FrameFault::Malformed("its messages are too far ahead")),
        }
        self.window.get_or_insert_default().insert(frame.number);
        self.unacknowledged += 1;
        let first = records.len();
        for piece in &frame.pieces {
            if piece.is_reliable {
                self.add_reliable(piece, records);
            } else {
                records.extend(self.add_unreliable(piece).map(|bytes| Record { bytes, is_reliable: false }));
            }
        }
        self.unread_bytes += records[first..].iter().map(|it| queued_bytes(it.bytes.len())).sum::<usize>();
        Ok(())
    }

    fn check(&self, frame: &MessageFrame) -> Result<(), FrameFault> {
        if self.is_full() {
            return Err(FrameFault::InboxFull);
        }
        let (mut lengths, mut growth) = (BTreeMap::new(), 0);
        let is_kept =
            |piece: &&Piece| if piece.is_reliable { piece.id >= self.next_id } else { !piece.is_whole() };
        for piece in frame.pieces.iter().filter(is_kept) {
            debug_assert!(piece.offset + piece.bytes.len() <= piece.length);
            let parts = if piece.is_reliable { &self.reliable } else { &self.unreliable };
            let length = *lengths.entry((piece.is_reliable, piece.id)).or_insert_with(|| {
                parts.get(&piece.id).map(|part| part.length).unwrap_or_else(|| {
                    growth += queued_bytes(piece.length);
                    piece.length
                })
            });
            if length != piece.length {
                return Err(FrameFault::Malformed("the pieces of a message disagree on its length"));
            }
        }
        if self.partial_bytes + growth > MAX_PARTIAL_BYTES {
            return Err(FrameFault::Malformed("it begins more messages than a queue can hold"));
        }
        Ok(())
    }

    fn add_reliable(&mut self, piece: &Piece, records: &mut Vec<Record>) {
        if piece.id < self.next_id {
            return;
        }
        let part = self.reliable.entry(piece.id).or_insert_with(|| {
            self.partial_bytes += queued_bytes(piece.length);
            Part::new(piece.length)
        });
        part.add(piece);
        while let Some(next) =
            self.reliable.first_entry().filter(|it| *it.key() == self.next_id && it.get().is_whole())
        {
            let bytes = next.remove().into_bytes();
            self.partial_bytes -= queued_bytes(bytes.len());
            self.next_id += 1;
            records.push(Record { bytes, is_reliable: true });
        }
    }

    fn add_unreliable(&mut self, piece: &Piece) -> Option<Bytes> {
        if piece.is_whole() {
            return Some(piece.bytes.clone());
        }
        let part = self.unreliable.entry(piece.id).or_insert_with(|| Part::new(piece.length));
        part.add(piece);
        if part.is_whole() {
            return self.unreliable.remove(&piece.id).map(Part::into_bytes);
        }
        if self.unreliable.len() > MAX_UNRELIABLE_PARTS {
            self.unreliable.pop_first();
        }
        None
    }

    /// Frees the space of a record of this length, which the application has read or will never get.
    pub fn release(&mut self, length: usize) {
        self.unread_bytes -= queued_bytes(length);
    }

    pub fn is_full(&self) -> bool {
        self.unread_bytes >= MAX_QUEUED_BYTES
    }

    /// How many reliable records have been handed out.
    pub fn delivered(&self) -> u64 {
        self.next_id
    }

    pub fn owes_ack(&self) -> bool {
        self.unacknowledged > 0
    }

    /// Whether so many frames come that the sender's pace depends on quick acks.
    pub fn owes_ack_now(&self) -> bool {
        self.unacknowledged >= 4
    }

    pub fn take_ack(&mut self) -> Option<Ack> {
        let mut ack = Ack::default();
        self.unacknowledged = 0;
        self.window.as_mut()?.acknowledge(&mut ack, ACK_BYTES).then_some(ack)
    }
}

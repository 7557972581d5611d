//! Which stream a receiver is following, and what it owes the sender.

use std::time::Duration;

use super::clock_sync::ClockSync;
use super::feedback::{Ack, Feedback, Reset};
use super::window::{Arrival, Window};
use crate::state::Timestamp;

/// How many earlier streams are recognised as such.
const RETIRED: usize = 8;

#[derive(Debug)]
pub(crate) struct Inbound {
    pub current: Option<Stream>,
    pub window: Window,
    pub clock: ClockSync,
    /// When the newest state packet arrived.
    pub heard_at: Option<Timestamp>,
    retired: [Option<u32>; RETIRED],
    nonce: u32,
    /// The tag of the current stream, or of the last one that was seen.
    tag: u8,
    /// Whether the packets are a recording, in which another receiver chose the tags.
    pub replays: bool,
    /// Whether the current stream's tag is still to be seen in such a recording.
    awaits_tag: bool,
    /// The last tag that an earlier stream of the recording was seen with.
    earlier_tag: Option<u8>,
    reset: Option<Reset>,
    feedback: Feedback,
}

#[derive(Debug)]
pub(crate) struct Stream {
    pub nonce: u32,
    pub sender: String,
}

/// How a packet's stream relates to the current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Current,
    New,
    Unknown,
}

impl Inbound {
    pub fn new(nonce: u32) -> Self {
        let (tag, feedback) = (nonce as u8 % 8, Feedback::Ack(Ack::default()));
        Self {
            current: None,
            window: Window::default(),
            clock: ClockSync::default(),
            heard_at: None,
            retired: [None; _],
            nonce,
            tag,
            replays: false,
            awaits_tag: false,
            earlier_tag: None,
            reset: None,
            feedback,
        }
    }

    pub fn relate_nonce(&self, nonce: u32, opening: bool) -> Relation {
        match &self.current {
            Some(stream) if stream.nonce == nonce => Relation::Current,
            _ if opening && !self.retired.contains(&Some(nonce)) => Relation::New,
            _ => Relation::Unknown,
        }
    }

    pub fn has_tag(&self, tag: u8) -> bool {
        self.current.is_some()
            && if self.awaits_tag { self.earlier_tag != Some(tag) } else { tag == self.tag }
    }

    pub fn relate_tag(&mut self, tag: u8) -> Relation {
        if self.current.is_none() {
            // The next stream's tag follows this one, so that these packets are never taken for its own.
            self.tag = tag;
        }
        if !self.has_tag(tag) {
            return Relation::Unknown;
        }
        (self.tag, self.awaits_tag) = (tag, false);
        Relation::Current
    }

    pub fn classify(&self, relation: Relation, sequence: u64) -> Arrival {
        if relation == Relation::New { Arrival::Newest } else { self.window.classify(sequence) }
    }

    /// Makes the answer due that a packet of the current stream gets if it is not to be read.
    pub fn turn_away(&mut self, arrival: Arrival, stream: u32, sequence: u64) {
        match arrival {
            Arrival::Newest | Arrival::Late => {}
            // If it is the window that is wrong, only acks for unsent packets will tell the sender so.
            Arrival::Duplicate | Arrival::TooOld => self.window.repeat_ack(),
            // Following a forged number would make every real packet stale. If it is real, the sender knows.
            Arrival::TooFarAhead => self.request_reset(stream, sequence),
        }
    }

    /// Records a packet that was read whole. `sent` is the time that it carries.
    pub fn accept(&mut self, now: Timestamp, arrival: Arrival, sequence: u64, sent: Timestamp) {
        self.window.insert(sequence);
        if arrival == Arrival::Newest {
            self.heard_at = Some(now);
            self.clock.hear_state(now, sent);
        }
    }

    pub fn sender_name(&self) -> Option<&str> {
        self.current.as_ref().map(|stream| &*stream.sender)
    }

    pub fn silence(&self, now: Timestamp) -> Duration {
        self.heard_at.map_or(Duration::ZERO, |heard_at| now.since(heard_at))
    }

    /// Follows a new stream, and returns whether there was one before.
    pub fn open(&mut self, stream: Stream) -> bool {
        let had_one = self.close();
        (self.current, self.tag) = (Some(stream), (self.tag + 1) % 8);
        had_one
    }

    /// Follows no stream, and returns whether there was one.
    pub fn close(&mut self) -> bool {
        let before = self.current.take();
        if before.is_some() && !self.awaits_tag {
            self.earlier_tag = Some(self.tag);
        }
        self.retired.rotate_right(1);
        self.retired[0] = before.as_ref().map(|stream| stream.nonce);
        (self.window, self.reset, self.awaits_tag) = (Window::default(), None, self.replays);
        before.is_some()
    }

    /// Asks the sender of a packet that cannot be followed for a new stream.
    pub fn request_reset(&mut self, stream: u32, sequence: u64) {
        self.reset = Some(Reset { stream, sequence });
    }

    pub fn take_reset(&mut self) -> Option<Feedback> {
        self.reset.take().map(Feedback::Reset)
    }

    pub fn take_ack(&mut self, max_bytes: usize) -> Option<&Feedback> {
        let (Some(stream), Feedback::Ack(ack)) = (&self.current, &mut self.feedback) else { return None };
        (ack.stream, ack.receiver, ack.tag) = (stream.nonce, self.nonce, self.tag);
        self.window.acknowledge(ack, max_bytes).then_some(&self.feedback)
    }
}

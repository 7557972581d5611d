//! Which stream a receiver is following, and what it owes the sender.

use super::window::{Arrival, Window};
use crate::state::{Ack, Feedback, Reset};

/// How many earlier streams are recognised as such.
const RETIRED: usize = 8;

#[derive(Debug)]
pub(super) struct Session {
    pub current: Option<Stream>,
    pub window: Window,
    retired: [Option<u32>; RETIRED],
    nonce: u32,
    /// The tag of the current stream, or of the last one that was seen.
    pub tag: u8,
    reset: Option<Reset>,
    feedback: Feedback,
}

#[derive(Debug)]
pub(super) struct Stream {
    pub nonce: u32,
    pub sender: String,
}

/// How a packet's stream relates to the current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Relation {
    Current,
    New,
    Unknown,
}

impl Session {
    pub fn new(nonce: u32) -> Self {
        let (tag, feedback) = (nonce as u8 % 8, Feedback::Ack(Ack::default()));
        Self {
            current: None,
            window: Window::default(),
            retired: [None; _],
            nonce,
            tag,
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
        self.current.is_some() && tag == self.tag
    }

    pub fn relate_tag(&mut self, tag: u8) -> Relation {
        if self.current.is_none() {
            // The next stream's tag follows this one, so that these packets are never taken for its own.
            self.tag = tag;
        }
        if self.has_tag(tag) { Relation::Current } else { Relation::Unknown }
    }

    pub fn classify(&self, relation: Relation, sequence: u64) -> Arrival {
        if relation == Relation::New { Arrival::Newest } else { self.window.classify(sequence) }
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
        self.retired.rotate_right(1);
        self.retired[0] = before.as_ref().map(|stream| stream.nonce);
        (self.window, self.reset) = (Window::default(), None);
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

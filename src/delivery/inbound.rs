//! Which stream a receiver is following, and what it owes the sender.

use std::time::Duration;

use super::challenge::{Challenge, Reading};
use super::clock_sync::{ClockSync, Pong};
use super::feedback::{Ack, Feedback, Reset, next_nonce};
use super::window::{Arrival, Window};
use crate::state::Timestamp;

/// How many earlier streams are recognised as such.
const RETIRED: usize = 8;
/// A stream that has been heard within this time is running well.
const LIVE: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub(crate) struct Inbound {
    pub current: Option<Stream>,
    pub window: Window,
    pub clock: ClockSync,
    /// When the newest state packet arrived.
    pub heard_at: Option<Timestamp>,
    /// The time that it carried.
    newest_time: Timestamp,
    challenge: Option<Challenge>,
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
    /// The version of the binary format, if it is in that.
    pub version: Option<u8>,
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
            clock: ClockSync::new((next_nonce(nonce) >> 24) as u8),
            heard_at: None,
            newest_time: Timestamp::ZERO,
            challenge: None,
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

    pub fn relate_nonce(&self, nonce: u32, version: Option<u8>, opening: bool) -> Relation {
        match &self.current {
            Some(stream) if stream.nonce == nonce && stream.version == version => Relation::Current,
            Some(stream) if stream.nonce == nonce => Relation::Unknown,
            _ if opening && !self.retired.contains(&Some(nonce)) => Relation::New,
            _ => Relation::Unknown,
        }
    }

    /// Whether to follow the stream that a packet opens. The current one yields only to one that is live.
    pub fn admits(&mut self, now: Timestamp, nonce: u32, sequence: u64, sent: Timestamp) -> bool {
        // A recording cannot be asked, so it is taken as it comes.
        let (Some(current), Some(heard_at), false) = (&self.current, self.heard_at, self.replays) else {
            return true;
        };
        let opening = Reading { sent, arrived: now };
        let newest = Reading { sent: self.newest_time, arrived: heard_at };
        let successors = std::iter::successors(Some(current.nonce), |&nonce| Some(next_nonce(nonce)));
        if successors.take(RETIRED).any(|later| later == nonce) || opening.follows(newest) {
            return true;
        }
        let challenge = self.challenge.get_or_insert_with(|| Challenge::new(now, nonce, sequence));
        challenge.admits(nonce, sequence, opening, newest)
    }

    /// Takes the pong to the ping that `answers` picks.
    pub fn hear_pong(&mut self, now: Timestamp, answers: impl Fn(u8, Timestamp) -> bool, pong: Pong) {
        if let Some((pinged_at, challenge)) =
            self.clock.hear_pong(now, answers, pong).zip(self.challenge.as_mut())
        {
            challenge.hear_pong(pinged_at, Reading { sent: pong.replied, arrived: now });
        }
    }

    /// Whether another stream is waiting to be shown live.
    pub fn doubts_an_opening(&self) -> bool {
        self.challenge.is_some()
    }

    fn is_ping_urgent(&self) -> bool {
        self.challenge.is_some_and(|challenge| challenge.awaits_pong())
    }

    /// The id of a ping to send now, if one is due.
    pub fn take_ping(&mut self, now: Timestamp) -> Option<u8> {
        self.heard_at.and_then(|_| self.clock.ping(now, self.is_ping_urgent()))
    }

    /// When there is next something to send, which may be `now`.
    pub fn next_due(&self, now: Timestamp) -> Option<Timestamp> {
        if self.reset.is_some() || self.current.is_some() && self.window.owes_ack() {
            return Some(now);
        }
        self.heard_at.map(|_| self.clock.next_ping(self.is_ping_urgent()).unwrap_or(now))
    }

    /// Whether the current stream needs no restart, whatever a stray packet suggests.
    pub fn is_live(&self, now: Timestamp) -> bool {
        self.heard_at.is_some_and(|heard_at| now.distance(heard_at) < LIVE)
    }

    /// The version of the binary format that the current stream is in.
    #[inline]
    pub fn version(&self) -> Option<u8> {
        self.current.as_ref()?.version
    }

    /// Only version 1 has tags.
    pub fn has_tag(&self, tag: u8) -> bool {
        self.version() == Some(1)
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
            self.newest_time = sent;
            self.challenge = None;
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
        self.window = Window::default();
        self.reset = None;
        self.challenge = None;
        self.awaits_tag = self.replays;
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

//! Tells the opening of a sender that has restarted from an old opening that has come late.
//!
//! A packet cannot show by itself that it is new. But a pong to a fresh ping gives the clock of whoever is at
//! the other end now, and a live stream's packets carry that clock.

use std::time::Duration;

use crate::state::Timestamp;

/// Two offsets between clocks that differ by less than this are of the same clock.
const SAME_CLOCK: Duration = Duration::from_millis(300);
/// A live stream would have sent three keep-alives in this time.
const DEAD: Duration = Duration::from_millis(700);
/// How long a new stream is kept waiting if no ping is answered at all.
const UNANSWERED: Duration = Duration::from_secs(2);

/// A time on the sender's clock, and when the packet that carried it arrived.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub sent: Timestamp,
    pub arrived: Timestamp,
}

impl Reading {
    fn is_same_clock(self, other: Self) -> bool {
        let offset = |reading: Self| reading.sent.as_micros() - reading.arrived.as_micros();
        Duration::from_micros(offset(self).abs_diff(offset(other))) < SAME_CLOCK
    }

    /// Whether this was sent after `other` on the same clock, which an old packet cannot have been.
    pub fn follows(self, other: Self) -> bool {
        self.sent >= other.sent && self.is_same_clock(other)
    }
}

/// Lasts from a doubtful opening until the current stream is heard again.
#[derive(Clone, Copy, Debug)]
pub(super) struct Challenge {
    since: Timestamp,
    /// The latest doubtful opening's nonce, and the first packet that was seen with it.
    nonce: u32,
    first_sequence: u64,
    pong: Option<Reading>,
}

impl Challenge {
    pub fn new(now: Timestamp, nonce: u32, sequence: u64) -> Self {
        Self { since: now, nonce, first_sequence: sequence, pong: None }
    }

    pub fn hear_pong(&mut self, pinged_at: Timestamp, pong: Reading) {
        if pinged_at >= self.since {
            self.pong = Some(pong);
        }
    }

    pub fn awaits_pong(&self) -> bool {
        self.pong.is_none()
    }

    /// Whether an opening is shown to be live. `current` is the newest packet of the current stream.
    pub fn admits(&mut self, nonce: u32, sequence: u64, opening: Reading, current: Reading) -> bool {
        if std::mem::replace(&mut self.nonce, nonce) != nonce {
            self.first_sequence = sequence;
        }
        let (goes_on, waited) = (sequence > self.first_sequence, opening.arrived.distance(self.since));
        match self.pong {
            Some(pong) if opening.is_same_clock(pong) && !current.is_same_clock(pong) => true,
            Some(_) => goes_on && waited >= DEAD,
            None => goes_on && waited >= UNANSWERED,
        }
    }
}

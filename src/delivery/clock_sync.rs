//! Estimates the sender's clock.
//!
//! A ping and its pong bound the offset between the clocks from both sides. Jitter and queueing only ever
//! loosen a bound, so the estimate is the middle of the tightest recent pair.

use std::collections::VecDeque;
use std::time::Duration;

use super::round_trip::RoundTrip;
use crate::state::Timestamp;

const SAMPLES: usize = 32;
/// Pings come quickly until the samples are full or this many have gone unanswered, then slowly.
const EAGER_PINGS: u32 = 64;
const EAGER_INTERVAL: Duration = Duration::from_millis(100);
const STEADY_INTERVAL: Duration = Duration::from_secs(2);
/// The offset is stepped for this many samples, and from then on slewed by a fiftieth of the time passed.
const SETTLING_SAMPLES: usize = 3;
const SLEW: i64 = 50;
/// In microseconds: an error that is stepped all the same, and a contradiction that empties the samples.
const STEP_ERROR: i64 = 250_000;
const CONTRADICTION: i64 = 5_000;

/// When a ping arrived and when it was answered, on the sender's clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pong {
    pub received: Timestamp,
    pub replied: Timestamp,
}

#[derive(Debug, Default)]
pub(crate) struct ClockSync {
    /// Bounds on the sender's clock minus ours.
    samples: VecDeque<(i64, i64)>,
    /// How many of the settling samples there have been.
    settling: usize,
    target: Option<i64>,
    offset: i64,
    slewed_at: Timestamp,
    unanswered: VecDeque<(u8, Timestamp)>,
    pinged_at: Option<Timestamp>,
    eager_pings: u32,
    next_id: u8,
    /// The offset that the newest state packet suggests, which is short by its delay.
    state_offset: i64,
    /// The id and the offset of a pong that was far from the samples, until another bears it out.
    outlier: Option<(u8, i64)>,
    pub round_trip: RoundTrip,
}

impl ClockSync {
    /// Ids start at `first_id`, so that the pongs to an earlier run of this end are unlikely to match.
    pub fn new(first_id: u8) -> Self {
        Self { next_id: first_id, ..Self::default() }
    }

    /// Forgets the sender's clock, but keeps counting pings so that old pongs match none.
    pub fn restart(&mut self) {
        *self = Self::new(self.next_id);
    }

    pub fn to_remote(&self, local: Timestamp) -> Timestamp {
        Timestamp::from_micros(local.as_micros().saturating_add(self.offset))
    }

    pub fn to_local(&self, remote: Timestamp) -> Timestamp {
        Timestamp::from_micros(remote.as_micros().saturating_sub(self.offset))
    }

    /// Until there is a pong, the fastest state packet is taken to have had no delay.
    pub fn hear_state(&mut self, now: Timestamp, sent: Timestamp) {
        let bound = sent.as_micros() - now.as_micros();
        self.state_offset = bound;
        if self.samples.is_empty() {
            let believable = self.target.filter(|target| *target < bound + 4 * STEP_ERROR);
            self.offset = believable.map_or(bound, |target| target.max(bound));
            self.target = Some(self.offset);
        }
    }

    fn is_eager(&self) -> bool {
        self.samples.len() < SAMPLES && self.eager_pings < EAGER_PINGS
    }

    /// When the next ping is due; nothing if it is at once. An `urgent` one is sent as in the beginning.
    pub fn next_ping(&self, is_urgent: bool) -> Option<Timestamp> {
        let is_quick = is_urgent || self.is_eager() || self.outlier.is_some();
        self.pinged_at.map(|then| then + if is_quick { EAGER_INTERVAL } else { STEADY_INTERVAL })
    }

    /// The id of a ping to send now, if one is due.
    pub fn ping(&mut self, now: Timestamp, is_urgent: bool) -> Option<u8> {
        if self.pinged_at.zip(self.next_ping(is_urgent)).is_some_and(|(then, due)| (then..due).contains(&now))
        {
            return None;
        }
        self.pinged_at = Some(now);
        self.next_id = self.next_id.wrapping_add(1);
        self.eager_pings += u32::from(self.is_eager());
        if self.unanswered.len() == SAMPLES {
            self.unanswered.pop_front();
        }
        self.unanswered.reserve_exact(SAMPLES - self.unanswered.len());
        self.unanswered.push_back((self.next_id, now));
        Some(self.next_id)
    }

    /// Takes the pong to the ping that `answers` picks, and returns when that was sent, if there is one.
    pub fn hear_pong(
        &mut self,
        now: Timestamp,
        answers: impl Fn(u8, Timestamp) -> bool,
        Pong { received, replied }: Pong,
    ) -> Option<Timestamp> {
        let at = self.unanswered.iter().position(|&(id, sent)| answers(id, sent))?;
        let (id, sent) = self.unanswered[at];
        let (low, high) = (replied.as_micros() - now.as_micros(), received.as_micros() - sent.as_micros());
        if low > high + CONTRADICTION {
            return None;
        }
        // An old pong can have the id of a new ping, so it takes two to show that the clock has jumped,
        // and none can while the state packets say that it has not.
        let allows = |offset: i64| (low - STEP_ERROR..=high + STEP_ERROR).contains(&offset);
        let suits_states = |offset: i64| offset.abs_diff(self.state_offset) < 4 * STEP_ERROR as u64;
        if self.target.is_some_and(suits_states)
            && !suits_states(low)
            && !suits_states(high)
            && !self.samples.is_empty()
        {
            return Some(sent);
        }
        let is_borne_out = self.outlier.is_some_and(|(other, offset)| other != id && allows(offset));
        if !self.samples.is_empty() && !self.target.is_some_and(allows) && !is_borne_out {
            if self.outlier.replace((id, low.midpoint(high))).is_none() {
                self.pinged_at = None;
            }
            return Some(sent);
        }
        self.outlier = None;
        self.unanswered.remove(at);
        self.add_sample(now, low, high);
        Some(sent)
    }

    fn add_sample(&mut self, now: Timestamp, low: i64, high: i64) {
        self.slew(now);
        self.round_trip.sample(now, Duration::from_micros((high - low).max(0) as u64));
        if self
            .samples
            .iter()
            .any(|&(other_low, other_high)| low.max(other_low) > high.min(other_high) + CONTRADICTION)
        {
            self.samples.clear();
            self.eager_pings = 0;
        } else if self.samples.len() == SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back((low, high));
        let (low, high) =
            self.samples.iter().fold((low, high), |(low, high), other| (low.max(other.0), high.min(other.1)));
        let target = low.midpoint(high);
        self.target = Some(target);
        if (target - self.offset).abs() > STEP_ERROR {
            self.settling = 0;
        }
        if self.settling < SETTLING_SAMPLES {
            (self.offset, self.settling) = (target, self.settling + 1);
        }
    }

    pub fn slew(&mut self, now: Timestamp) {
        let most = (now.as_micros() - self.slewed_at.as_micros()).max(0) / SLEW;
        self.offset += (self.target.unwrap_or(self.offset) - self.offset).clamp(-most, most);
        self.slewed_at = now;
    }
}

//! Estimates the sender's clock.
//!
//! A ping and its pong bound the offset between the clocks from both sides. Jitter and queueing only ever
//! loosen a bound, so the estimate is the middle of the tightest recent pair. Pings are rare unless
//! something suggests that a clock has changed.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::clock_bounds::{ClockBounds, Finding, SAMPLES, Sample, TOLERANCE};
use super::clock_hints::{FrameWatch, TransitWatch};
use super::round_trip::RoundTrip;
use crate::state::Timestamp;

/// Pings come quickly until the samples are full or this many have gone unanswered, then slowly.
const EAGER_PINGS: u32 = 64;
const EAGER_INTERVAL: Duration = Duration::from_millis(100);
const STEADY_INTERVAL: Duration = Duration::from_secs(2);
/// The quick pings that follow a hint, and those that follow a sample which disagrees with the others.
const HINT_PINGS: u32 = 5;
const CHECK_PINGS: u32 = 8;
/// They are at most this many frames apart, so that they do not take longer in slow motion.
const CHECK_FRAMES: u64 = 6;
/// A restless link gives hints all the time, so only this many are saved up, and one is earned in this time.
const MAX_HINTS: u32 = 4;
const HINT_INTERVAL: Duration = Duration::from_secs(5);
/// The offset is stepped for this many samples, and from then on slewed by a fortieth of the time passed.
const SETTLING_SAMPLES: usize = 3;
const SLEW: i64 = 40;
/// In microseconds: a pong that is further off than this needs another to bear it out.
const JUMP: i64 = 250_000;
/// The errors that are slewed even though a clock is known to have moved. A step back shows more than one
/// forward, because it takes replicas back along their paths.
const SLEWED_ERRORS: RangeInclusive<i64> = -62_000..=25_000;

/// When a ping arrived and when it was answered, on the sender's clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pong {
    pub received: Timestamp,
    pub replied: Timestamp,
}

#[derive(Debug, Default)]
pub(crate) struct ClockSync {
    samples: ClockBounds,
    /// How many more samples the offset is stepped for.
    settling: usize,
    target: Option<i64>,
    offset: i64,
    slewed_at: Timestamp,
    unanswered: VecDeque<(u8, Timestamp)>,
    pinged_at: Option<Timestamp>,
    eager_pings: u32,
    /// The quick pings that are left, to check on a clock that may have changed.
    check_pings: u32,
    transit: TransitWatch,
    frames: FrameWatch,
    /// The hints that were followed lately, and when the last was earned back.
    spent_hints: u32,
    earned_at: Timestamp,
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
        Self { next_id: first_id, settling: SETTLING_SAMPLES, ..Self::default() }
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
            let believable = self.target.filter(|target| *target < bound + 4 * JUMP);
            self.offset = believable.map_or(bound, |target| target.max(bound));
            self.target = Some(self.offset);
        }
        if self.transit.has_shifted(now, bound) {
            self.follow_hint(now);
        }
        // A relay may never tick.
        self.advance(now);
    }

    fn follow_hint(&mut self, now: Timestamp) {
        let earned = now.distance(self.earned_at).as_micros() / HINT_INTERVAL.as_micros();
        if earned > 0 {
            self.spent_hints -= earned.min(self.spent_hints.into()) as u32;
            self.earned_at = now;
        }
        if self.spent_hints < MAX_HINTS && !self.samples.is_empty() {
            self.spent_hints += 1;
            self.check_pings = self.check_pings.max(HINT_PINGS);
        }
    }

    fn is_eager(&self) -> bool {
        self.samples.len() < SAMPLES && self.eager_pings < EAGER_PINGS
    }

    /// When the next ping is due; nothing if it is at once. An `urgent` one is sent as in the beginning.
    pub fn next_ping(&self, is_urgent: bool) -> Option<Timestamp> {
        let is_quick = is_urgent || self.is_eager() || self.outlier.is_some();
        let interval = match self.frames.frame {
            Some(frame) if self.check_pings > 0 => {
                Duration::from_micros(frame as u64 * CHECK_FRAMES).min(EAGER_INTERVAL)
            }
            _ if is_quick || self.check_pings > 0 => EAGER_INTERVAL,
            _ => STEADY_INTERVAL,
        };
        self.pinged_at.map(|then| then + interval)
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
        self.check_pings = self.check_pings.saturating_sub(1);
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
        if low > high + TOLERANCE {
            return None;
        }
        // An old pong can have the id of a new ping, so it takes two to show that the clock has jumped,
        // and none can while the state packets say that it has not.
        let allows = |offset: i64| (low - JUMP..=high + JUMP).contains(&offset);
        let suits_states = |offset: i64| offset.abs_diff(self.state_offset) < 4 * JUMP as u64;
        if self.target.is_some_and(suits_states)
            && !suits_states(low)
            && !suits_states(high)
            && !self.samples.is_empty()
        {
            return Some(sent);
        }
        let is_borne_out = self.outlier.is_some_and(|(other, offset)| other != id && allows(offset));
        if !self.samples.is_empty() && !self.target.is_some_and(allows) {
            if !is_borne_out {
                if self.outlier.replace((id, low.midpoint(high))).is_none() {
                    self.pinged_at = None;
                }
                return Some(sent);
            }
            self.samples.clear();
            self.eager_pings = 0;
        }
        self.outlier = None;
        self.unanswered.remove(at);
        self.add_sample(now, low, high);
        Some(sent)
    }

    fn add_sample(&mut self, now: Timestamp, low: i64, high: i64) {
        self.advance(now);
        self.round_trip.sample(now, Duration::from_micros((high - low).max(0) as u64));
        let finding = self.samples.add(now, Sample::new(low, high, self.frames.frame));
        let target = self.samples.estimate();
        self.target = Some(target);
        let error = target - self.offset;
        let steps = match finding {
            Finding::Nothing | Finding::Doubt => error.abs() > -SLEWED_ERRORS.start(),
            Finding::Step => self.settling > 0 || !SLEWED_ERRORS.contains(&error),
            Finding::NewRate => true,
        };
        if steps {
            self.settling = SETTLING_SAMPLES;
        }
        if self.settling > 0 {
            self.offset = target;
            // A stall takes several samples to end, and what is left of it is stepped too.
            self.settling -= usize::from(finding != Finding::Doubt || self.samples.len() <= SETTLING_SAMPLES);
        }
        if finding != Finding::Nothing {
            self.check_pings = CHECK_PINGS;
        }
        if finding == Finding::NewRate {
            self.eager_pings = 0;
        }
    }

    /// Takes the time of a tick.
    pub fn slew(&mut self, now: Timestamp) {
        if self.frames.has_changed(now) {
            self.follow_hint(now);
        }
        self.advance(now);
        self.slewed_at = now;
    }

    /// Moves the offset toward its target. An arrival can lie before the last tick, and then adds no time.
    fn advance(&mut self, now: Timestamp) {
        let passed = now.as_micros() - self.slewed_at.as_micros();
        let most = passed.max(0) / SLEW;
        self.offset += (self.target.unwrap_or(self.offset) - self.offset).clamp(-most, most);
        if !(-JUMP..0).contains(&passed) {
            self.slewed_at = now;
        }
    }
}

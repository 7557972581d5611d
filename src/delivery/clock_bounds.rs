//! The recent bounds on the offset between two clocks, and which of them still hold.
//!
//! Jitter and queues only ever loosen a bound. So when new samples are clearly tighter on one side than all
//! the earlier ones, a clock has moved, and the earlier bounds on the other side can no longer be trusted.

use std::collections::VecDeque;
use std::ops::Range;

use super::clock_hints::is_same_frame;
use crate::state::Timestamp;

pub(super) const SAMPLES: usize = 32;
/// In microseconds: how far bounds may disagree on a link without jitter.
pub(super) const TOLERANCE: i64 = 5_000;
/// The oldest sample goes at most this often, in microseconds, so a burst of pings does not flush good ones.
const AGEING_INTERVAL: u128 = 1_500_000;
/// The tightest of `n` bounds is taken to be within this many times the jitter, over `n`, of the best possible.
const JITTER_FACTOR: i64 = 6;
/// The samples that it takes to show that the clocks run at another rate.
const RATE_SAMPLES: usize = 3;

/// What a ping and its pong say of the sender's clock minus ours, in microseconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    /// The upper bound and the negated lower one, so that on both sides less is tighter.
    limits: [i64; 2],
    round_trip: i64,
    /// The length of the caller's frames at the time, if it is known.
    frame: Option<i64>,
}

impl Sample {
    pub fn new(low: i64, high: i64, frame: Option<i64>) -> Self {
        Self { limits: [high, -low], round_trip: (high - low).max(0), frame }
    }
}

/// What a new sample showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Finding {
    Nothing,
    /// It disagrees with the others, but one sample proves nothing.
    Doubt,
    Step,
    NewRate,
}

#[derive(Debug, Default)]
pub(super) struct ClockBounds {
    samples: VecDeque<Sample>,
    aged_at: Timestamp,
}

impl ClockBounds {
    pub fn len(&self) -> usize {
        self.samples.len()
    }

    pub fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    pub fn clear(&mut self) {
        self.samples.clear();
    }

    pub fn add(&mut self, now: Timestamp, sample: Sample) -> Finding {
        let is_tighter = |side: usize| {
            let tightest = self.samples.iter().map(|other| other.limits[side]).min();
            tightest.is_some_and(|tightest| sample.limits[side] < tightest - self.margin(2 * self.len()))
        };
        let is_doubtful = is_tighter(0) || is_tighter(1);
        self.make_space(now);
        self.samples.push_back(sample);
        let finding = if self.follow_rate() {
            Finding::NewRate
        } else if self.follow_step(0) || self.follow_step(1) {
            Finding::Step
        } else if is_doubtful {
            Finding::Doubt
        } else {
            Finding::Nothing
        };
        // Clocks that drift apart slowly show no step.
        while self.len() > 1 && self.limit(0) + self.limit(1) < -TOLERANCE {
            self.samples.pop_front();
        }
        finding
    }

    /// The middle of the tightest bounds.
    pub fn estimate(&self) -> i64 {
        self.limit(0).midpoint(-self.limit(1))
    }

    fn make_space(&mut self, now: Timestamp) {
        if self.len() < SAMPLES {
            return;
        }
        if now.distance(self.aged_at).as_micros() >= AGEING_INTERVAL {
            self.aged_at = now;
            self.samples.pop_front();
            return;
        }
        // The newest ones stay, because they may be the first signs of a change.
        let width = |&index: &usize| self.samples[index].limits.iter().sum::<i64>();
        let loosest = (0..SAMPLES * 3 / 4).rev().max_by_key(width).unwrap_or(0);
        self.samples.remove(loosest);
    }

    /// The tightest limit on one side, unless a single sample is far beyond all the others.
    fn limit(&self, side: usize) -> i64 {
        let [first, second] = self.tightest_two(side, 0..self.len());
        if self.len() >= 4 && second - first > self.margin(self.len() - 1) { second } else { first }
    }

    fn tightest_two(&self, side: usize, among: Range<usize>) -> [i64; 2] {
        let limits = self.samples.range(among).map(|sample| sample.limits[side]);
        limits.fold([i64::MAX; 2], |[first, second], limit| [first.min(limit), second.min(first.max(limit))])
    }

    /// By how much a limit has to beat the tightest of so many others to be more than luck.
    fn margin(&self, others: usize) -> i64 {
        TOLERANCE + self.jitter().saturating_mul(JITTER_FACTOR) / others as i64
    }

    /// The spread of the faster half of the round trips, which neither a step of a clock nor a passing queue changes.
    fn jitter(&self) -> i64 {
        let mut trips = [0; SAMPLES];
        let trips = &mut trips[..self.len()];
        trips.iter_mut().zip(&self.samples).for_each(|(trip, sample)| *trip = sample.round_trip);
        trips.sort_unstable();
        // A ping that was under way during a step seems faster than any can be.
        let fastest = usize::from(trips.len() >= 8);
        trips.get(trips.len() / 2).map_or(0, |median| median - trips[fastest])
    }

    /// Looks for two recent samples that beat all before them on one side, and moves those along if so.
    fn follow_step(&mut self, side: usize) -> bool {
        let [_, second_of_all] = self.tightest_two(side, 0..self.len());
        let near_tightest = |sample: &Sample| sample.limits[side].saturating_sub(second_of_all) <= TOLERANCE;
        // No two samples can beat one that is so near the tightest, so a step can only lie before it.
        let last_split = self.samples.iter().position(near_tightest).unwrap_or(0);
        for split in (1..self.len().saturating_sub(1).min(last_split + 1)).rev() {
            let [first, second] = self.tightest_two(side, split..self.len());
            let [before, _] = self.tightest_two(side, 0..split);
            if before - second <= TOLERANCE || before - second <= self.margin(split) {
                continue;
            }
            // If the other side has not given way, the link has only become faster. One of its limits may be
            // from a ping that was under way during the step.
            let other = self.tightest_two(1 - side, split..self.len())[usize::from(self.len() - split > 2)];
            let [other_before, _] = self.tightest_two(1 - side, 0..split);
            if other - other_before <= (before - second) / 2 {
                return false;
            }
            // The earlier samples stay, a little looser, as they still guard against a queue on the other side.
            let slack = self.margin(self.len() - split).min(before - first);
            for sample in self.samples.range_mut(..split) {
                sample.limits[side] -= before - second;
                sample.limits[1 - side] += before - first + slack;
            }
            return true;
        }
        false
    }

    /// Drops the samples from before a change of the time scale, which changes frames and round trips alike.
    /// Without the frames, clocks that have become faster would look just like a queue.
    fn follow_rate(&mut self) -> bool {
        let Some(frame) = self.samples.back().and_then(|sample| sample.frame) else { return false };
        let other_frame = |sample: &Sample| sample.frame.filter(|&other| !is_same_frame(other, frame));
        let mut newest_first = self.samples.iter().enumerate().rev();
        let Some((last, old_frame)) = newest_first.find_map(|(at, sample)| Some((at, other_frame(sample)?)))
        else {
            return false;
        };
        if self.len() - (last + 1) < RATE_SAMPLES {
            return false;
        }
        let was_like_last = |sample: &&Sample| sample.frame.is_some_and(|it| is_same_frame(it, old_frame));
        let old_trips = self.samples.range(..=last).filter(was_like_last).map(|sample| sample.round_trip);
        let new_trips = self.samples.range(last + 1..).map(|sample| sample.round_trip);
        let Some((old, new)) = old_trips.min().zip(new_trips.min()) else { return false };
        let scaled = old as f64 * frame as f64 / old_frame as f64;
        let has_scaled = (new as f64 - scaled).abs() < 0.5 * (old as f64 - scaled).abs().min(scaled)
            && (new < old || new - old > TOLERANCE + self.jitter());
        if has_scaled {
            self.samples.drain(..=last);
        }
        has_scaled
    }
}

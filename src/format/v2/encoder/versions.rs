//! An entity's recent quantised states.

use crate::format::quantise::{Flags, Quantised, WireTime};
use crate::format::v2::motion::{Baseline, Sample};
use crate::format::v2::packet::{RETENTION, TREND_STATES};
use crate::format::v2::ring::Ring;
use crate::world::View;

/// A receiver is sure to have kept a baseline that is at most this many states old, and its trend.
pub(super) const MAX_AGE: usize = RETENTION - TREND_STATES - 1;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Version {
    pub sample: Sample,
    /// The round in which it was written.
    pub round: u64,
}

/// The ring grows only while the entity moves and some peer watches.
#[derive(Debug, Default)]
pub(super) struct Versions {
    pub ring: Ring<Version>,
    /// The newest version's round, time and flags, so that most work need not load it.
    pub round: u64,
    pub time: WireTime,
    pub flags: Flags,
    /// Bit `n` is set if a version was written `n` rounds before the newest.
    recent: u64,
    /// Its place among the entities that were written in its newest round.
    pub place: u32,
}

impl Versions {
    #[inline(always)]
    pub fn newest(&self) -> &Sample {
        &self.ring[0].sample
    }

    /// Adds a version, and keeps at most `depth`. One that was never sent is replaced.
    #[inline(always)]
    pub fn write(&mut self, state: Quantised, time: WireTime, round: u64, depth: usize) {
        let gap = round - std::mem::replace(&mut self.round, round);
        if gap > 0 {
            self.recent = self.recent.unbounded_shl(gap.min(64) as u32) | 1;
            self.ring.truncate(depth - 1);
            self.ring.push();
        }
        self.ring[0] = Version { sample: Sample { state, time }, round };
        (self.time, self.flags) = (time, state.flags);
    }

    /// How many versions are newer than the one that a packet of this round carried, which may be gone.
    #[inline(always)]
    pub fn age_at(&self, round: u64) -> usize {
        let gap = self.round.saturating_sub(round);
        if gap < 64 {
            return (self.recent & !(u64::MAX << gap)).count_ones() as usize;
        }
        (self.recent.count_ones() as usize..self.ring.len())
            .find(|&age| self.ring[age].round <= round)
            .unwrap_or(RETENTION)
    }

    /// The age of the state that the trend of a peer's baseline begins with, or else that of the baseline.
    #[inline]
    pub fn trend_age(&self, view: &View, age: usize) -> usize {
        let Some([middle, first]) =
            view.earlier_acked_rounds().map(|rounds| rounds.map(|round| self.age_at(round)))
        else {
            return age;
        };
        // The receiver counts back from the baseline. It keeps equal states once, and empty ones not at all.
        let time = |age| {
            self.ring.get(age).filter(|it| it.sample.state.flags != Flags::EMPTY).map(|it| it.sample.time)
        };
        match [first, middle, age].map(time) {
            [Some(a), Some(b), Some(c)] if a < b && b < c => first,
            _ => age,
        }
    }

    /// Starts to load the newest state, and a baseline of this age.
    #[inline(always)]
    pub fn prefetch(&self, age: usize) {
        [0, age as isize].into_iter().for_each(|age| self.ring.prefetch(age));
    }

    /// The states at these ages, if the newest can be coded against them.
    #[inline(always)]
    pub fn baseline(&self, age: usize, trend_age: usize) -> Option<Baseline<'_>> {
        let latest = &self.ring.get(age).filter(|_| age <= MAX_AGE)?.sample;
        let earlier = if trend_age == age { latest } else { &self.ring[trend_age].sample };
        (latest.state.flags != Flags::EMPTY && self.flags != Flags::EMPTY)
            .then_some(Baseline { latest, earlier })
    }
}

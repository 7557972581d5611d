//! Each entity's recent quantised states, shared by all peers.

use crate::format::quantise::{Flags, Quantised, WireTime};
use crate::format::v1::packet::RETENTION;
use crate::format::v1::pool::Pool;

/// The place of a state in the [`Rings`].
pub(super) type Place = u32;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Version {
    pub state: Quantised,
    pub time: WireTime,
    /// The round in which it was written. A later one than expected means that the place was reused.
    pub round: u64,
    /// The next place in the entity's ring, which after the newest is the oldest.
    next: Place,
}

/// An entity's ring, which grows only while the entity moves.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ring {
    pub newest: Place,
    length: u8,
    /// The newest state's chart, kept here so that quantising need not wait for that state to load.
    chart: u8,
}

impl Ring {
    #[inline(always)]
    pub fn chart(self) -> u32 {
        self.chart.into()
    }
}

/// All rings share one pool. Places are handed out in the order of time, so the states that one tick
/// writes, and those that it reads as baselines, lie next to each other.
#[derive(Debug, Default)]
pub(super) struct Rings {
    pool: Pool<Version>,
    /// How much of the longest ring no peer needs. Shorter rings stay in the cache.
    spare_depth: u16,
}

impl Rings {
    pub fn new_ring(&mut self) -> Ring {
        let state = Quantised { flags: Flags::EMPTY, ..Quantised::default() };
        let place = self.pool.push(Version { state, ..Version::default() });
        self.pool[place].next = place;
        Ring { newest: place, length: 1, chart: 0 }
    }

    /// Lets rings grow until they reach back this many states.
    pub fn reach_back(&mut self, states: u64) {
        self.spare_depth = u64::from(RETENTION).saturating_sub(states) as u16;
    }

    #[inline(always)]
    pub fn get(&self, place: Place) -> &Version {
        &self.pool[place]
    }

    /// Adds a state, in place of the newest if that was never sent.
    #[inline(always)]
    pub fn write(&mut self, ring: &mut Ring, state: Quantised, time: WireTime, round: u64) {
        let newest = self.get(ring.newest);
        if newest.round != round && newest.round != 0 {
            if u16::from(ring.length) > RETENTION - self.spare_depth {
                ring.newest = newest.next;
            } else {
                self.lengthen(ring);
            }
        }
        let version = &mut self.pool[ring.newest];
        (version.state, version.time, version.round) = (state, time, round);
        ring.chart = state.flags.chart() as u8;
    }

    #[cold]
    fn lengthen(&mut self, ring: &mut Ring) {
        let place = self.pool.push(self.pool[ring.newest]);
        self.pool[ring.newest].next = place;
        (ring.newest, ring.length) = (place, ring.length + 1);
    }
}

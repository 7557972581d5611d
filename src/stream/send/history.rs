//! Each entity's recent quantised states, shared by all peers.

use crate::binary::{Flags, Quantised, RETENTION, Tick};

/// The place of a state in the [`History`].
pub(super) type Place = u32;

#[derive(Clone, Copy, Debug)]
pub(super) struct Version {
    pub state: Quantised,
    pub time: Tick,
    /// The round in which it was written. A later one than expected means that the place was reused.
    pub round: u64,
    /// The next place in the entity's ring, which after the newest is the oldest.
    next: Place,
}

/// An entity's ring, which grows only while the entity moves.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ring {
    pub newest: Place,
    length: u16,
}

/// All rings share one pool. Places are handed out in the order of time, so the states that one tick
/// writes, and those that it reads as baselines, lie next to each other.
#[derive(Debug, Default)]
pub(super) struct History {
    pool: Vec<Version>,
    /// How much of the longest ring no peer needs. Shorter rings stay in the cache.
    spare_depth: u16,
}

impl History {
    pub fn new_ring(&mut self) -> Ring {
        let place = self.pool.len() as Place;
        let state = Quantised { flags: Flags::EMPTY, ..Quantised::default() };
        self.pool.push(Version { state, time: Tick::default(), round: 0, next: place });
        Ring { newest: place, length: 1 }
    }

    /// Lets rings grow until they reach back this many states.
    pub fn reach_back(&mut self, states: u64) {
        self.spare_depth = u64::from(RETENTION).saturating_sub(states) as u16;
    }

    #[inline(always)]
    pub fn get(&self, place: Place) -> &Version {
        &self.pool[place as usize]
    }

    /// The place for a new state, which is that of the newest if that was never sent.
    #[inline(always)]
    pub fn write(&mut self, ring: &mut Ring, time: Tick, round: u64) -> &mut Quantised {
        let newest = self.get(ring.newest);
        if newest.round != round && newest.round != 0 {
            if ring.length > RETENTION - self.spare_depth {
                ring.newest = newest.next;
            } else {
                self.lengthen(ring);
            }
        }
        let version = &mut self.pool[ring.newest as usize];
        (version.time, version.round) = (time, round);
        &mut version.state
    }

    #[cold]
    fn lengthen(&mut self, ring: &mut Ring) {
        let (place, newest) = (self.pool.len() as Place, *self.get(ring.newest));
        self.pool[ring.newest as usize].next = place;
        crate::stream::make_room(&mut self.pool);
        self.pool.push(newest);
        (ring.newest, ring.length) = (place, ring.length + 1);
    }
}

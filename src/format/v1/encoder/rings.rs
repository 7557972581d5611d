//! Each entity's recent quantised states, shared by all peers.

use crate::format::quantise::{Flags, Quantised, WireTime};
use crate::format::v1::packet::RETENTION;
use crate::format::v1::pool::Pool;
use crate::state::grow_slowly;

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

/// A ring that has not been written for this many rounds is cut back to its newest state.
const IDLE_ROUNDS: u64 = 2 * RETENTION as u64;

/// All rings share one pool. Places are handed out in the order of time, so the states that one tick
/// writes, and those that it reads as baselines, lie next to each other.
#[derive(Debug, Default)]
pub(super) struct Rings {
    pool: Pool<Version>,
    /// By entity index.
    rings: Vec<Ring>,
    /// The places that rings have given back, linked by `next`.
    free: Option<Place>,
    /// The entities whose rings have more than one state, and the next of them to look at.
    grown: Vec<u32>,
    sweep: usize,
    /// How much of the longest ring no peer needs. Shorter rings stay in the cache.
    spare_depth: u16,
}

impl Rings {
    /// Gives an entity that has just been spawned the empty state.
    pub fn spawn(&mut self, index: u32, round: u64) {
        let empty = Version {
            state: Quantised { flags: Flags::EMPTY, ..Quantised::default() },
            round,
            ..Version::default()
        };
        if index as usize == self.rings.len() {
            let place = self.allocate(empty);
            self.pool[place].next = place;
            grow_slowly(&mut self.rings);
            self.rings.push(Ring { newest: place, length: 1, chart: 0 });
        }
        self.write(index, empty.state, empty.time, round, false);
    }

    #[inline(always)]
    pub fn of(&self, index: u32) -> Ring {
        self.rings[index as usize]
    }

    #[inline(always)]
    pub fn newest(&self, index: u32) -> &Version {
        self.get(self.of(index).newest)
    }

    pub fn second_newest(&self, index: u32) -> Option<&Version> {
        let oldest_first = std::iter::successors(Some(self.newest(index)), |it| Some(self.get(it.next)));
        oldest_first.take(self.of(index).length.into()).skip(1).last()
    }

    /// Lets rings grow until they reach back this many states.
    pub fn reach_back(&mut self, states: u64) {
        self.spare_depth = u64::from(RETENTION).saturating_sub(states) as u16;
    }

    #[inline(always)]
    pub fn get(&self, place: Place) -> &Version {
        &self.pool[place]
    }

    /// Adds a state, in place of the newest if that was never sent or no peer `is_watching`.
    #[inline(always)]
    pub fn write(&mut self, index: u32, state: Quantised, time: WireTime, round: u64, is_watching: bool) {
        let ring = &mut self.rings[index as usize];
        ring.chart = state.flags.chart() as u8;
        let newest = &self.pool[ring.newest];
        let place = if newest.round == round || !is_watching {
            ring.newest
        } else if u16::from(ring.length) > RETENTION - self.spare_depth {
            ring.newest = newest.next;
            ring.newest
        } else {
            self.lengthen(index)
        };
        let version = &mut self.pool[place];
        version.state = state;
        version.time = time;
        version.round = round;
    }

    #[cold]
    fn lengthen(&mut self, index: u32) -> Place {
        let ring = self.of(index);
        if ring.length == 1 {
            self.grown.push(index);
        }
        let place = self.allocate(self.pool[ring.newest]);
        self.pool[ring.newest].next = place;
        self.rings[index as usize] = Ring { newest: place, length: ring.length + 1, ..ring };
        place
    }

    fn allocate(&mut self, version: Version) -> Place {
        let Some(place) = self.free else { return self.pool.push(version) };
        self.free = Some(self.pool[place].next).filter(|&next| next != place);
        self.pool[place] = version;
        place
    }

    /// Looks at a few of the grown rings, and frees the old states of entities that rest or that nobody sees.
    pub fn trim(&mut self, round: u64, is_watched: impl Fn(u32) -> bool) {
        for _ in 0..self.grown.len().div_ceil(64) {
            self.sweep = (self.sweep + 1) % self.grown.len();
            let index = self.grown[self.sweep];
            if is_watched(index) && round - self.newest(index).round < IDLE_ROUNDS {
                continue;
            }
            self.grown.swap_remove(self.sweep);
            let ring = &mut self.rings[index as usize];
            let mut place = std::mem::replace(&mut self.pool[ring.newest].next, ring.newest);
            while place != ring.newest {
                let link = self.free.replace(place).unwrap_or(place);
                place = std::mem::replace(&mut self.pool[place].next, link);
            }
            ring.length = 1;
        }
    }
}

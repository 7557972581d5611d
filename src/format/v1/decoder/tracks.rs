//! The states that a binary stream's packets may build on.

use crate::format::binary::Removals;
use crate::format::v1::packet::{Baseline, Baselines, Found, RETENTION};
use crate::format::v1::pool::Pool;
use crate::state::{EntityId, SparseMap, Timestamp};
use crate::world::Tombstones;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default)]
struct Record {
    sequence: u64,
    /// The entity's next newer record.
    next: u32,
}

/// All that has come under one entity number. It outlives its entity for a while, so that a late packet is
/// still read correctly, and then ignored.
#[derive(Clone, Copy, Debug)]
pub(super) struct Track {
    /// The newest packet that mentioned the number.
    pub latest: Option<u64>,
    pub entity: Option<EntityId>,
    oldest: u32,
    newest: u32,
    /// The last baseline used, from which the next is rarely more than a step.
    cursor: u32,
    /// How many records are older than that one.
    passed: u16,
    length: u16,
    /// From then on, a state older than all records could be mistaken for the one that is gone.
    has_dropped: bool,
}

impl Track {
    const EMPTY: Self = Self {
        latest: None,
        entity: None,
        oldest: NONE,
        newest: NONE,
        cursor: NONE,
        passed: 0,
        length: 0,
        has_dropped: false,
    };

    /// Whether one more state takes more memory, rather than the place of the oldest.
    pub fn grows(&self, is_outgrown: bool) -> bool {
        self.length < RETENTION && !is_outgrown
    }
}

/// Records share one pool, in the order of arrival, so that those of one packet lie next to each other.
#[derive(Debug, Default)]
pub(super) struct Tracks {
    /// By entity number.
    tracks: SparseMap<Track>,
    pool: Pool<Record>,
    /// The state of each record, kept apart so that following the links touches little memory.
    states: Pool<Baseline>,
    free: Vec<u32>,
    pub removals: Removals,
}

impl Tracks {
    /// The memory of a track without states, with the slack of its table, and of each state.
    pub const TRACK_BYTES: usize = 2 * size_of::<Track>() + Removals::ENTRY_BYTES;
    pub const STATE_BYTES: usize = size_of::<Record>() + size_of::<Baseline>();

    pub fn bytes_held(&self) -> usize {
        self.tracks.len() * Self::TRACK_BYTES + (self.pool.len() - self.free.len()) * Self::STATE_BYTES
    }

    pub fn get(&self, index: u32) -> Option<&Track> {
        self.tracks.get(index)
    }

    #[inline(always)]
    pub fn track(&mut self, index: u32) -> &mut Track {
        self.tracks.get_or_insert_with(index, || Track::EMPTY)
    }

    /// Drops the tracks of entities that were removed a while ago, and has the packets before that ignored.
    pub fn expire(&mut self, now: Timestamp, tombstones: &mut Tombstones) {
        while let Some((index, sequence)) = self.removals.pop_expired(now, self.tracks.len()) {
            if self.tracks.get(index).is_some_and(|track| track.latest == Some(sequence)) {
                let mut place = self.tracks.remove(index).map_or(NONE, |track| track.oldest);
                while let Some(record) = self.pool.get(place) {
                    self.free.push(std::mem::replace(&mut place, record.next));
                }
                tombstones.raise_floor(sequence);
            }
        }
        if self.free.len() > 1024 + self.pool.len() / 2 {
            self.compact();
        }
    }

    /// Moves the records into pools of their own size.
    #[cold]
    fn compact(&mut self) {
        let (pool, states) = (std::mem::take(&mut self.pool), std::mem::take(&mut self.states));
        for (_, track) in self.tracks.iter_mut().filter(|(_, track)| track.length > 0) {
            let mut place = std::mem::replace(&mut track.oldest, self.pool.len() as u32);
            while let Some(record) = pool.get(place) {
                let next = if record.next == NONE { NONE } else { self.pool.len() as u32 + 1 };
                track.newest = self.pool.push(Record { next, ..*record });
                self.states.push(states[place]);
                place = record.next;
            }
            track.cursor = track.oldest;
            track.passed = 0;
        }
        self.free = Vec::new();
        self.removals.shrink_to_fit();
    }

    /// Keeps a state, in place of the entity's oldest if it has enough or that one `is_outgrown`.
    #[inline(always)]
    pub fn keep(&mut self, index: u32, sequence: u64, baseline: &Baseline, is_outgrown: bool) {
        let track = self.tracks.get_or_insert_with(index, || Track::EMPTY);
        if track.grows(is_outgrown) || track.latest > Some(sequence) {
            return self.keep_anywhere(index, sequence, baseline);
        }
        let reused = track.oldest;
        (track.oldest, track.has_dropped) = (self.pool[reused].next, true);
        if track.cursor == reused {
            track.cursor = track.oldest;
        }
        track.passed = track.passed.saturating_sub(1);
        self.pool[reused] = Record { sequence, next: NONE };
        self.states[reused] = *baseline;
        self.pool[track.newest].next = reused;
        track.newest = reused;
    }

    fn keep_anywhere(&mut self, index: u32, sequence: u64, baseline: &Baseline) {
        let (track, pool) = (&mut self.tracks[index], &mut self.pool);
        let is_full = track.length == RETENTION;
        if (is_full || track.has_dropped) && sequence < pool[track.oldest].sequence {
            return;
        }
        let mut record = Record { sequence, next: NONE };
        let at = if is_full {
            let reused = track.oldest;
            track.oldest = pool[reused].next;
            reused
        } else {
            track.length += 1;
            self.free.pop().unwrap_or_else(|| {
                self.states.push(*baseline);
                pool.push(record)
            })
        };
        let is_older = |other: u32| pool.get(other).is_some_and(|other| other.sequence < sequence);
        let (mut before, mut after) =
            if is_older(track.newest) { (track.newest, NONE) } else { (NONE, track.oldest) };
        while is_older(after) {
            (before, after) = (after, pool[after].next);
        }
        record.next = after;
        pool[at] = record;
        self.states[at] = *baseline;
        *pool.get_mut(before).map_or(&mut track.oldest, |before| &mut before.next) = at;
        if after == NONE {
            track.newest = at;
        }
        (track.cursor, track.passed) = (track.oldest, 0);
    }
}

impl Baselines for Tracks {
    #[inline(always)]
    fn find(&mut self, index: u32, sequence: u64) -> Option<Found> {
        let track = self.tracks.get_mut(index)?;
        let old_enough = |at: u32| self.pool.get(at).filter(|record| record.sequence <= sequence);
        let mut found = match old_enough(track.cursor) {
            Some(record) => record,
            None => {
                (track.cursor, track.passed) = (track.oldest, 0);
                old_enough(track.oldest)?
            }
        };
        while let Some(newer) = old_enough(found.next) {
            (track.cursor, track.passed, found) = (found.next, track.passed + 1, newer);
        }
        Some(Found { place: track.cursor, sequence: found.sequence, older: track.passed })
    }

    #[inline(always)]
    fn at(&self, place: u32) -> &Baseline {
        &self.states[place]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_straggler_never_stands_in_for_a_dropped_baseline() {
        let mut tracks = Tracks::default();
        for sequence in 2..10 {
            tracks.keep(0, sequence, &Baseline::default(), sequence == 9);
            tracks.track(0).latest = Some(sequence);
        }
        tracks.keep(0, 1, &Baseline::default(), false);
        assert_eq!(
            [2, 3].map(|horizon| tracks.find(0, horizon).map(|found| found.sequence)),
            [None, Some(3)]
        );
    }
}

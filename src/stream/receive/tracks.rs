//! The states that a binary stream's packets may build on.

use crate::binary::{Anchor, Baseline, Baselines, Listed, RETENTION, SHORT_REACH};
use crate::state::EntityId;
use crate::stream::make_room;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Record {
    sequence: u64,
    /// The entity's next newer record.
    next: u32,
}

/// All that has come under one entity number. It outlives the entities that have had the number, so that
/// a late packet is still read correctly, and then ignored.
#[derive(Clone, Copy, Debug)]
pub(super) struct Track {
    /// The newest packet that mentioned the number.
    pub latest: Option<u64>,
    pub entity: Option<EntityId>,
    oldest: u32,
    newest: u32,
    /// The last baseline used, from which the next is rarely more than a step.
    cursor: u32,
    length: u16,
}

/// Records share one pool, in the order of arrival, so that those of one packet lie next to each other.
#[derive(Debug, Default)]
pub(super) struct Tracks {
    /// The track of each entity number. Only this is as long as the highest number.
    places: Vec<u32>,
    tracks: Vec<Track>,
    pool: Vec<Record>,
    /// The state of each record, kept apart so that following the links touches little memory.
    states: Vec<Baseline>,
}

impl Tracks {
    #[inline(always)]
    pub fn place(&mut self, index: u32) -> usize {
        match self.places.get(index as usize) {
            Some(&place) if place != NONE => place as usize,
            _ => self.add(index as usize),
        }
    }

    #[cold]
    fn add(&mut self, index: usize) -> usize {
        if index >= self.places.len() {
            self.places.resize(index + 1, NONE);
        }
        self.places[index] = self.tracks.len() as u32;
        self.tracks.push(Track {
            latest: None,
            entity: None,
            oldest: NONE,
            newest: NONE,
            cursor: NONE,
            length: 0,
        });
        self.tracks.len() - 1
    }

    #[inline(always)]
    pub fn track(&mut self, place: usize) -> &mut Track {
        &mut self.tracks[place]
    }

    pub fn entity(&self, index: u32) -> Option<EntityId> {
        self.tracks.get(*self.places.get(index as usize)? as usize)?.entity
    }

    /// Keeps a state, in place of the entity's oldest if it has enough.
    #[inline(always)]
    pub fn keep(&mut self, place: usize, sequence: u64, baseline: &Baseline) {
        let track = &mut self.tracks[place];
        if track.length < RETENTION || track.latest > Some(sequence) {
            return self.keep_anywhere(place, sequence, baseline);
        }
        let reused = track.oldest;
        track.oldest = self.pool[reused as usize].next;
        if track.cursor == reused {
            track.cursor = track.oldest;
        }
        self.pool[reused as usize] = Record { sequence, next: NONE };
        self.states[reused as usize] = *baseline;
        self.pool[track.newest as usize].next = reused;
        track.newest = reused;
    }

    fn keep_anywhere(&mut self, place: usize, sequence: u64, baseline: &Baseline) {
        let (track, pool) = (&mut self.tracks[place], &mut self.pool);
        let mut record = Record { sequence, next: NONE };
        let at = if track.length < RETENTION {
            make_room(pool);
            pool.push(record);
            make_room(&mut self.states);
            self.states.push(*baseline);
            track.length += 1;
            pool.len() as u32 - 1
        } else if pool[track.oldest as usize].sequence < sequence {
            let reused = track.oldest;
            track.oldest = pool[reused as usize].next;
            reused
        } else {
            return;
        };
        let is_older = |other: u32| pool.get(other as usize).is_some_and(|other| other.sequence < sequence);
        let (mut before, mut after) =
            if is_older(track.newest) { (track.newest, NONE) } else { (NONE, track.oldest) };
        while is_older(after) {
            (before, after) = (after, pool[after as usize].next);
        }
        record.next = after;
        pool[at as usize] = record;
        self.states[at as usize] = *baseline;
        *pool.get_mut(before as usize).map_or(&mut track.oldest, |before| &mut before.next) = at;
        if after == NONE {
            track.newest = at;
        }
        if track.cursor == NONE || track.cursor == at {
            track.cursor = track.oldest;
        }
    }
}

impl Baselines for Tracks {
    #[inline(always)]
    fn find(&mut self, index: u32, sequence: u64) -> Option<(u64, &Baseline)> {
        let track = self.tracks.get_mut(*self.places.get(index as usize)? as usize)?;
        let old_enough = |at: u32| self.pool.get(at as usize).filter(|record| record.sequence <= sequence);
        let mut found = match old_enough(track.cursor) {
            Some(record) => record,
            None => {
                track.cursor = track.oldest;
                old_enough(track.oldest)?
            }
        };
        while let Some(newer) = old_enough(found.next) {
            (track.cursor, found) = (found.next, newer);
        }
        Some((found.sequence, self.states.get(track.cursor as usize)?))
    }
}

/// Twice a short header's reach leaves room for its list and for reordering.
const PACKETS: u64 = 2 * SHORT_REACH;

/// The recent packets that a short header may refer to, with their lists of entities.
#[derive(Debug, Default)]
pub(super) struct Anchors {
    ring: Vec<(Option<Anchor>, Vec<Listed>)>,
    /// Every list is given room for the longest, or each place in the ring would grow in its own time.
    longest: usize,
}

impl Anchors {
    /// The packet whose sequence number ends in these bits.
    pub fn find(&self, low: u64, bits: u32) -> Option<Anchor> {
        self.ring.get((low % PACKETS) as usize)?.0.filter(|anchor| anchor.sequence % (1 << bits) == low)
    }

    pub fn list(&self, sequence: u64) -> Option<&[Listed]> {
        let (anchor, list) = self.ring.get((sequence % PACKETS) as usize)?;
        anchor.is_some_and(|anchor| anchor.sequence == sequence).then_some(list)
    }

    pub fn keep(&mut self, anchor: Anchor, list: impl Iterator<Item = Listed>) {
        self.ring.resize_with(PACKETS as usize, Default::default);
        let (old, old_list) = &mut self.ring[(anchor.sequence % PACKETS) as usize];
        if old.is_none_or(|old| old.sequence < anchor.sequence) {
            *old = Some(anchor);
            old_list.clear();
            old_list.reserve_exact(self.longest);
            old_list.extend(list);
            self.longest = self.longest.max(old_list.len());
        }
    }
}

//! The states that a binary stream's packets may build on.

use crate::format::v1::packet::{Baseline, Baselines, Found, RETENTION};
use crate::format::v1::pool::Pool;
use crate::state::EntityId;

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default)]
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
    /// How many records are older than that one.
    passed: u16,
    length: u16,
    /// From then on, a state older than all records could be mistaken for the one that is gone.
    has_dropped: bool,
}

/// Records share one pool, in the order of arrival, so that those of one packet lie next to each other.
#[derive(Debug, Default)]
pub(super) struct Tracks {
    /// The track of each entity number. Only this is as long as the highest number.
    places: Vec<u32>,
    tracks: Vec<Track>,
    pool: Pool<Record>,
    /// The state of each record, kept apart so that following the links touches little memory.
    states: Pool<Baseline>,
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
            passed: 0,
            length: 0,
            has_dropped: false,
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

    /// Keeps a state, in place of the entity's oldest if it has enough or that one `is_outgrown`.
    #[inline(always)]
    pub fn keep(&mut self, place: usize, sequence: u64, baseline: &Baseline, is_outgrown: bool) {
        let track = &mut self.tracks[place];
        if track.length < RETENTION && !is_outgrown || track.latest > Some(sequence) {
            return self.keep_anywhere(place, sequence, baseline);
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

    fn keep_anywhere(&mut self, place: usize, sequence: u64, baseline: &Baseline) {
        let (track, pool) = (&mut self.tracks[place], &mut self.pool);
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
            self.states.push(*baseline);
            pool.push(record)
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
        let track = self.tracks.get_mut(*self.places.get(index as usize)? as usize)?;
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
        let place = tracks.place(0);
        for sequence in 2..10 {
            tracks.keep(place, sequence, &Baseline::default(), sequence == 9);
            tracks.track(place).latest = Some(sequence);
        }
        tracks.keep(place, 1, &Baseline::default(), false);
        assert_eq!(
            [2, 3].map(|horizon| tracks.find(0, horizon).map(|found| found.sequence)),
            [None, Some(3)]
        );
    }
}

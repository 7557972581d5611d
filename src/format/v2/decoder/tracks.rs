//! The states that a stream's packets may build on.

use crate::delivery::IncomingTransfers;
use crate::format::binary::Removals;
use crate::format::quantise::{Quantised, WireTime};
use crate::format::v2::fields::FieldsDecoder;
use crate::format::v2::motion::{Baseline, Sample};
use crate::format::v2::packet::{RETENTION, TREND_STATES};
use crate::format::v2::ring::Ring;
use crate::state::{EntityId, SparseMap, Timestamp};
use crate::world::Tombstones;

/// How many states before an entity's baseline are kept, for its trend and for packets that come late.
const SPARE_STATES: usize = TREND_STATES + 3;

/// A state, and the packets from the first to the last that brought it. Repeats take no further space, so a
/// sender need not count them.
#[derive(Clone, Copy, Debug, Default)]
struct Record {
    first: u64,
    sample: Sample,
    last: u64,
}

/// All that has come under one entity number. It outlives its entity for a while, so that a late packet is
/// still read correctly, and then ignored.
#[derive(Debug, Default)]
pub(super) struct Track {
    /// The newest packet that mentioned the number.
    pub latest: Option<u64>,
    pub entity: Option<EntityId>,
    records: Ring<Record>,
    /// The age of the last baseline, which is most likely that of the next.
    usual_age: u8,
    /// From then on, a state older than all records could be mistaken for the one that is gone.
    has_dropped: bool,
}

/// A baseline, and where it is in its track.
#[derive(Clone, Copy, Debug)]
pub(super) struct Found<'a> {
    pub baseline: Baseline<'a>,
    pub age: u8,
    pub sequence: u64,
}

impl Track {
    /// The newest state that came in this packet or an earlier one.
    #[inline(always)]
    pub fn find(&self, sequence: u64, with_trend: bool) -> Option<Found<'_>> {
        let mut age = usize::from(self.usual_age).min(self.records.len());
        while age > 0 && self.records[age - 1].first <= sequence {
            age -= 1;
        }
        while self.records.get(age)?.first > sequence {
            age += 1;
        }
        let record = &self.records[age];
        let earlier = self.records.get(age + TREND_STATES).filter(|_| with_trend).unwrap_or(record);
        let baseline = Baseline { latest: &record.sample, earlier: &earlier.sample };
        Some(Found { baseline, age: age as u8, sequence: record.last.min(sequence) })
    }

    /// Starts to load the records that the next update will most likely look at and overwrite.
    #[inline(always)]
    pub fn prefetch(&self) {
        let baseline = isize::from(self.usual_age);
        [baseline, baseline - 1, 0, -1].into_iter().for_each(|age| self.records.prefetch(age));
    }

    /// The bytes that one more state may take.
    pub fn growth(&self) -> usize {
        (self.records.next_capacity().min(RETENTION) - self.records.capacity()) * size_of::<Record>()
    }

    /// Keeps a state that was coded against the one at `baseline_age`. Returns how many more bytes are held.
    #[inline]
    pub fn keep(&mut self, sequence: u64, sample: Sample, baseline_age: Option<u8>) -> usize {
        let capacity = self.records.capacity();
        if self.is_news(sequence, sample.time) {
            self.append(sequence, &sample.state, sample.time, baseline_age);
        } else {
            self.keep_anywhere(sequence, &sample);
        }
        (self.records.capacity() - capacity) * size_of::<Record>()
    }

    /// Does what [`Self::keep`] does for the usual state, if this is one: the newest, in a ring that has space.
    #[inline(always)]
    pub fn keep_quickly(
        &mut self,
        sequence: u64,
        state: &Quantised,
        time: WireTime,
        baseline_age: u8,
    ) -> bool {
        let has_space =
            self.records.len().min(usize::from(baseline_age) + 1 + SPARE_STATES) < self.records.capacity();
        let is_usual = has_space && self.is_news(sequence, time);
        if is_usual {
            self.append(sequence, state, time, Some(baseline_age));
        }
        is_usual
    }

    #[inline(always)]
    fn is_news(&self, sequence: u64, time: WireTime) -> bool {
        self.records.get(0).is_none_or(|newest| newest.last <= sequence && newest.sample.time != time)
    }

    #[inline(always)]
    fn append(&mut self, sequence: u64, state: &Quantised, time: WireTime, baseline_age: Option<u8>) {
        self.usual_age = baseline_age.unwrap_or(0);
        self.drop_beyond(baseline_age.map_or(RETENTION, |age| usize::from(age) + 1 + SPARE_STATES));
        let record = self.records.push();
        record.sample.state = *state;
        (record.first, record.last, record.sample.time) = (sequence, sequence, time);
    }

    /// Keeps at most `count` states, and makes space for one more.
    #[inline(always)]
    fn drop_beyond(&mut self, count: usize) {
        let count = count.min(RETENTION - 1);
        self.has_dropped |= self.records.len() > count;
        self.records.truncate(count);
    }

    /// How many records are newer than a packet.
    fn place_of(&self, sequence: u64) -> usize {
        (0..self.records.len()).take_while(|&age| self.records[age].first > sequence).count()
    }

    /// Whether a late state would split a run of repeats, so that it cannot be kept in its place. Only a state
    /// that comes back with its old capture time leads to this.
    pub fn is_hidden(&self, sequence: u64, sample: &Sample) -> bool {
        self.records
            .get(self.place_of(sequence))
            .is_some_and(|older| older.last > sequence && older.sample != *sample)
    }

    #[inline(never)]
    fn keep_anywhere(&mut self, sequence: u64, sample: &Sample) {
        let place = self.place_of(sequence);
        if place == self.records.len() && (self.has_dropped || place == RETENTION) {
            return;
        }
        let mut neighbours = (place.saturating_sub(1)..self.records.len().min(place + 1)).rev();
        if let Some(same) = neighbours.find(|&age| self.records[age].sample == *sample) {
            let record = &mut self.records[same];
            (record.first, record.last) = (record.first.min(sequence), record.last.max(sequence));
            return;
        }
        self.drop_beyond(RETENTION);
        self.records.push();
        (0..place).for_each(|age| self.records[age] = self.records[age + 1]);
        self.records[place] = Record { first: sequence, sample: *sample, last: sequence };
    }
}

#[derive(Debug, Default)]
pub(super) struct Tracks {
    /// By entity number.
    pub tracks: SparseMap<Track>,
    pub record_bytes: usize,
    pub removals: Removals,
    /// The same for the game's fields, if the stream has any.
    pub fields: Option<Box<FieldsDecoder>>,
    /// The large payloads that packets may refer to.
    pub transfers: IncomingTransfers,
}

impl Tracks {
    /// The memory of a track without states, with the slack of its table.
    pub const TRACK_BYTES: usize = 2 * size_of::<Track>() + Removals::ENTRY_BYTES;

    pub fn bytes_held(&self) -> usize {
        self.tracks.len() * Self::TRACK_BYTES
            + self.record_bytes
            + self.fields.as_ref().map_or(0, |fields| fields.bytes_held())
            + self.transfers.bytes_held()
    }

    /// Drops the tracks of entities that were removed a while ago, and has the packets before that ignored.
    #[inline]
    pub fn expire(&mut self, now: Timestamp, tombstones: &mut Tombstones) {
        while let Some((index, sequence)) = self.removals.pop_expired(now, self.tracks.len()) {
            if self.tracks.get(index).is_some_and(|track| track.latest == Some(sequence)) {
                let capacity = self.tracks.remove(index).map_or(0, |track| track.records.capacity());
                self.record_bytes -= capacity * size_of::<Record>();
                self.fields.iter_mut().for_each(|fields| fields.forget(index));
                tombstones.raise_floor(sequence);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: i64) -> Sample {
        Sample { time: WireTime(time), ..Sample::default() }
    }

    fn time_of(track: &Track, sequence: u64) -> Option<i64> {
        track.find(sequence, false).map(|found| found.baseline.latest.time.0)
    }

    #[test]
    fn a_straggler_never_stands_in_for_a_dropped_baseline() {
        let mut track = Track::default();
        (2..20).for_each(|sequence| _ = track.keep(sequence, at(sequence as i64), Some(0)));
        track.keep(1, at(1), None);
        assert_eq!([5, 19].map(|sequence| time_of(&track, sequence)), [None, Some(19)]);
    }

    #[test]
    fn repeats_never_push_a_baseline_out() {
        let mut track = Track::default();
        track.keep(1, at(1), None);
        (2..200).rev().chain(200..400).for_each(|sequence| _ = track.keep(sequence, at(2), None));
        assert_eq!([1, 2, 399].map(|sequence| time_of(&track, sequence)), [Some(1), Some(2), Some(2)]);
    }

    #[test]
    fn a_late_state_between_two_equal_ones_is_found_out() {
        let mut track = Track::default();
        [1, 5].into_iter().for_each(|sequence| _ = track.keep(sequence, at(1), None));
        assert!(track.is_hidden(3, &at(2)) && !track.is_hidden(3, &at(1)) && !track.is_hidden(6, &at(2)));
    }
}

//! Applies a packet that has been read whole.

use super::body::Body;
use super::tracks::{Track, Tracks};
use crate::delivery::Stream;
use crate::format::binary::{apply_change, remove_replica, replica_growth};
use crate::format::quantise::{Flags, Quantiser};
use crate::format::receive_error::ReceiveError;
use crate::format::shortcut::Shortcut;
use crate::format::target::Target;
use crate::format::v2::packet::Header;
use crate::state::NetState;
use crate::state::limits::MAX_PACKET_BYTES;
use crate::world::{Replicas, Snapshot};

pub(super) struct Packet<'a> {
    pub quantiser: &'a Quantiser,
    pub header: &'a Header,
    pub body: &'a mut Body,
    /// The memory that the game's fields add.
    pub field_growth: usize,
}

impl Packet<'_> {
    /// Refuses a packet that would take the receiver past its limit in bytes. It may have `opened` a stream.
    #[inline]
    pub fn check_memory(
        &self,
        target: &Target,
        tracks: &Tracks,
        opened: Option<&Stream>,
    ) -> Result<(), ReceiveError> {
        /// More than an update and a change can add, but for payloads, which are within a packet's size.
        const MOST_PER_UPDATE: usize = 4096;
        let held = if opened.is_some() { 0 } else { target.bytes_held() + tracks.bytes_held() };
        let most = self.body.updates.len() * MOST_PER_UPDATE + MAX_PACKET_BYTES + self.field_growth;
        let has_large_payloads = self.body.parcel.is_some() || !tracks.transfers.is_empty();
        if !has_large_payloads && held + most <= target.max_bytes {
            return Ok(());
        }
        let growth = match opened {
            Some(stream) => self.growth(&Replicas::default(), &Tracks::default(), &stream.sender),
            None => self.growth(&target.replicas, tracks, target.inbound.sender_name().unwrap_or_default()),
        };
        target.check_growth(held, growth + self.field_growth as isize)
    }

    #[cold]
    fn growth(&self, replicas: &Replicas, tracks: &Tracks, sender: &str) -> isize {
        let (mut growth, fresh) = (0, Track::default());
        growth += self.body.parcel.as_ref().map_or(0, |it| tracks.transfers.growth(self.header.sequence, it));
        for update in &self.body.updates {
            let (track, mark) =
                (tracks.tracks.get(update.index), update.mark.map(|at| &self.body.marks[usize::from(at)]));
            let is_removal = mark.is_some_and(|mark| mark.removal.is_some());
            growth += if track.is_none() { Tracks::TRACK_BYTES as isize } else { 0 };
            growth += if is_removal { 0 } else { track.unwrap_or(&fresh).growth() as isize };
            if track.is_none_or(|track| track.latest <= Some(self.header.sequence)) {
                let known = track.and_then(|track| replicas.get(track.entity?));
                growth +=
                    replica_growth(known, mark.and_then(|mark| mark.change.as_ref()), is_removal, sender);
            }
        }
        growth
    }

    /// Whether a packet that came late has a state that could not serve as a baseline.
    pub fn has_hidden_state(&self, tracks: &Tracks) -> bool {
        self.body.updates.iter().any(|update| {
            let known = tracks.tracks.get(update.index).zip(self.body.sample(update, self.header.time));
            known.is_some_and(|(track, sample)| track.is_hidden(self.header.sequence, &sample))
        })
    }

    /// Keeps every state as a baseline, and applies those that are the newest. Returns whether any was.
    #[inline(always)]
    pub fn apply(&mut self, target: &mut Target, tracks: &mut Tracks) -> bool {
        let mut has_applied = false;
        if let Some(parcel) = self.body.parcel.take() {
            tracks.transfers.add(self.header.sequence, &parcel);
            has_applied = true;
        }
        let mut place = 0;
        while place < self.body.updates.len() {
            let applied = self.apply_usual(place, target, tracks);
            place += applied;
            has_applied |= applied > 0;
            if place < self.body.updates.len() {
                has_applied |= self.apply_any(place, target, tracks);
                place += 1;
            }
        }
        if tracks.fields.is_some() {
            apply_fields(self.header, target, tracks);
        }
        has_applied
    }

    /// Does what [`Self::apply_any`] does, in few instructions, for as many updates from `first` on as have
    /// nothing but the newest motion of the usual body. Returns how many those are.
    #[inline(always)]
    fn apply_usual(&self, first: usize, target: &mut Target, tracks: &mut Tracks) -> usize {
        let (sequence, received_at, motions) = (self.header.sequence, target.now, self.body.motions());
        let updates = &self.body.updates[first..];
        for (count, update) in updates.iter().enumerate() {
            let (None, Some((at, age)), Some(track)) =
                (update.mark, update.motion, tracks.tracks.get_mut(update.index))
            else {
                return count;
            };
            let (state, time) = (&motions[usize::from(at)], update.settings.time);
            let is_usual = self.quantiser.restores_quickly(state) && track.latest <= Some(sequence);
            if !is_usual || !Shortcut::Apply.is_open() || !track.keep_quickly(sequence, state, time, age) {
                return count;
            }
            track.latest = Some(sequence);
            if let Some(id) = track.entity {
                let state = NetState::Body3(self.quantiser.restore_quickly(state));
                target
                    .replicas
                    .set_state(id, Snapshot { state, captured_at: time.timestamp(), received_at, sequence });
            }
        }
        updates.len()
    }

    /// Returns whether the update was the newest of its entity.
    #[inline(always)]
    fn apply_any(&mut self, place: usize, target: &mut Target, tracks: &mut Tracks) -> bool {
        let (Header { sequence, time, .. }, update) = (*self.header, self.body.updates[place]);
        let track = tracks.tracks.get_or_insert_with(update.index, Track::default);
        let sample = self.body.sample(&update, time);
        if let Some(sample) = sample.filter(|sample| sample.state.flags != Flags::EMPTY) {
            tracks.record_bytes += track.keep(sequence, sample, update.motion.map(|(_, age)| age));
        }
        if track.latest > Some(sequence) {
            return false;
        }
        track.latest = Some(sequence);
        if let Some(mark) = update.mark.map(|at| &mut self.body.marks[usize::from(at)]) {
            if let Some(reason) = mark.removal {
                remove_replica(target, track.entity.take(), reason);
                if !target.inbound.replays {
                    tracks.removals.push(update.index, sequence, target.now);
                }
            } else if let Some(change) = &mut mark.change {
                track.entity = apply_change(target, track.entity, change, sequence);
            }
        }
        if let Some((id, sample)) = track.entity.zip(sample) {
            let (state, captured_at) = (self.quantiser.restore(&sample.state), sample.time.timestamp());
            target.replicas.set_state(id, Snapshot { state, captured_at, received_at: target.now, sequence });
        }
        true
    }
}

/// Keeps the game's fields as baselines, and applies those of the updates that were the newest.
fn apply_fields(header: &Header, target: &mut Target, tracks: &mut Tracks) {
    let Some(fields) = &mut tracks.fields else { return };
    fields.keep(header.sequence);
    for (number, row) in fields.changes() {
        let track = tracks.tracks.get(number).filter(|track| track.latest == Some(header.sequence));
        if let Some(id) = track.and_then(|track| track.entity) {
            target.replicas.set_fields(id, &fields.schema, header.time.timestamp(), row);
        }
    }
}

//! Applies a packet that has been read whole.

use super::tracks::Tracks;
use crate::delivery::Stream;
use crate::format::binary::{apply_change, remove_replica, replica_growth};
use crate::format::receive_error::ReceiveError;
use crate::format::target::Target;
use crate::format::v1::model::Model;
use crate::format::v1::packet::{Decoded, Header};
use crate::state::limits::MAX_PACKET_BYTES;
use crate::world::{AttributeSet, RemovalReason, Replicas, Snapshot};

pub(super) struct Packet<'a> {
    pub model: &'a Model,
    pub header: &'a Header,
    pub decoded: &'a mut Decoded,
}

impl Packet<'_> {
    /// Refuses a packet that would take the receiver past its limit in bytes. It may have `opened` a stream.
    pub fn check_memory(
        &self,
        target: &Target,
        tracks: &Tracks,
        opened: Option<&Stream>,
    ) -> Result<(), ReceiveError> {
        /// More than an update and a change can add, but for payloads, which are within a packet's size.
        const MOST_PER_UPDATE: usize = 4096;
        let held = if opened.is_some() { 0 } else { target.bytes_held() + tracks.bytes_held() };
        let most = self.decoded.updates.len() * MOST_PER_UPDATE + MAX_PACKET_BYTES;
        if held + most <= target.max_bytes {
            return Ok(());
        }
        let growth = match opened {
            Some(stream) => self.growth(&Replicas::default(), &Tracks::default(), &stream.sender),
            None => self.growth(&target.replicas, tracks, target.inbound.sender_name().unwrap_or_default()),
        };
        target.check_growth(held, growth)
    }

    #[cold]
    fn growth(&self, replicas: &Replicas, tracks: &Tracks, sender: &str) -> isize {
        let (mut added, mut grown) = (0, 0);
        for update in &self.decoded.updates {
            let track = tracks.get(update.listed.index());
            added += if track.is_none() { Tracks::TRACK_BYTES } else { 0 };
            let grows = !update.is_removal && track.is_none_or(|track| track.grows(update.outgrows_oldest));
            added += if grows { Tracks::STATE_BYTES } else { 0 };
            if track.is_some_and(|track| track.latest > Some(self.header.sequence)) {
                continue;
            }
            let known = track.and_then(|track| replicas.get(track.entity?));
            let change = update.change.map(|at| &self.decoded.changes[usize::from(at)]);
            grown += replica_growth(known, change, update.is_removal, sender);
        }
        added as isize + grown
    }

    /// Keeps every state as a baseline, and applies those that are the newest. Returns whether any was.
    #[inline(always)]
    pub fn apply(&mut self, target: &mut Target, tracks: &mut Tracks) -> bool {
        let (Decoded { updates, states, changes, .. }, sequence) = (&mut *self.decoded, self.header.sequence);
        let updates = || updates.iter().zip(&*states);
        // In a short loop of its own, the cache misses of several entities overlap.
        for (update, baseline) in updates().filter(|(update, _)| !update.is_removal) {
            tracks.keep(update.listed.index(), sequence, baseline, update.outgrows_oldest);
        }
        let mut has_applied = false;
        for (update, baseline) in updates() {
            let track = tracks.track(update.listed.index());
            if track.latest > Some(sequence) {
                continue;
            }
            track.latest = Some(sequence);
            has_applied = true;
            if update.is_removal {
                let reason = if self.header.is_out_of_range {
                    RemovalReason::OutOfRange
                } else {
                    RemovalReason::Despawned
                };
                remove_replica(target, track.entity.take(), reason);
                if !target.inbound.replays {
                    tracks.removals.push(update.listed.index(), sequence, target.now);
                }
                continue;
            }
            if let Some(at) = update.change {
                let change = &mut changes[usize::from(at)];
                let has_data = change.introduction.is_some() || change.fields.contains(AttributeSet::DATA);
                track.entity = apply_change(target, track.entity, change, sequence);
                if let Some(id) = track.entity.filter(|_| has_data) {
                    target.replicas.lift_fields(id, self.header.time.timestamp());
                }
            }
            if let Some(id) = track.entity {
                let (state, captured_at) = (self.model.restore(&baseline.state), update.time.timestamp());
                target
                    .replicas
                    .set_state(id, Snapshot { state, captured_at, received_at: target.now, sequence });
            }
        }
        has_applied
    }
}

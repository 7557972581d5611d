//! Applies a packet that has been read whole.

use super::tracks::Tracks;
use crate::delivery::Stream;
use crate::format::receive_error::ReceiveError;
use crate::format::target::Target;
use crate::format::v1::model::Model;
use crate::format::v1::packet::{Change, Decoded, Header};
use crate::state::limits::MAX_PACKET_BYTES;
use crate::state::{Attributes, EntityId};
use crate::world::{AttributeSet, Inputs, RemovalReason, Replica, Replicas, Snapshot, attribute_bytes};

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
        let (mut added, mut freed, fresh) = (0, 0, Attributes::new(sender));
        for update in &self.decoded.updates {
            let track = tracks.get(update.listed.index());
            added += if track.is_none() { Tracks::TRACK_BYTES } else { 0 };
            let grows = !update.is_removal && track.is_none_or(|track| track.grows(update.outgrows_oldest));
            added += if grows { Tracks::STATE_BYTES } else { 0 };
            if track.is_some_and(|track| track.latest > Some(self.header.sequence)) {
                continue;
            }
            let known = track.and_then(|track| replicas.get(track.entity?));
            match update.change.map(|at| &self.decoded.changes[usize::from(at)]) {
                Some(change @ Change { introduction: Some((name, _)), .. }) => {
                    added += Replica::bytes_for(name) + attribute_bytes(&fresh) + change.growth(&fresh);
                    freed += known.map_or(0, Replica::bytes);
                }
                Some(change) => added += known.map_or(0, |known| change.growth(&known.details.attributes)),
                None if update.is_removal => freed += known.map_or(0, Replica::bytes),
                None => {}
            }
        }
        added as isize - freed as isize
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
                remove(target, track.entity.take(), reason);
                if !target.inbound.replays {
                    tracks.note_removal(update.listed.index(), sequence, target.now);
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

/// Removes a replica. When it was last heard of, every earlier entity of its name had gone.
fn remove(target: &mut Target, entity: Option<EntityId>, reason: RemovalReason) {
    if let Some(replica) = entity.and_then(|id| target.replicas.get(id)) {
        target.tombstones.add(&replica.details.name, replica.sequence, target.now);
        target.replicas.remove(replica.id, reason);
    }
}

/// Returns the entity that now has the number.
fn apply_change(
    target: &mut Target,
    mut entity: Option<EntityId>,
    change: &mut Change,
    sequence: u64,
) -> Option<EntityId> {
    let introduction = change.introduction.take();
    let is_introduced = introduction.is_some();
    if let Some((name, incarnation)) = introduction {
        let known = entity.and_then(|id| target.replicas.get(id));
        if !known.is_some_and(|known| known.details.name == name && known.details.incarnation == incarnation)
        {
            remove(target, entity, RemovalReason::Despawned);
            // The name may have passed to another number since this packet was sent.
            let is_taken = target.replicas.find(&name).is_some_and(|other| other.sequence >= sequence);
            if is_taken || target.tombstones.buries(&name, sequence) {
                return None;
            }
            entity = Some(target.replicas.spawn(name, incarnation));
        }
    }
    let trail = change.fields.contains(AttributeSet::INPUT).then(|| std::mem::take(&mut change.inputs));
    let sender = target.inbound.sender_name().unwrap_or_default();
    target.replicas.edit(entity?, trail.as_ref().map_or(Inputs::Unchanged, Inputs::Counted), |attributes| {
        if is_introduced {
            *attributes = Attributes::new(sender);
        }
        change.apply(attributes);
    });
    entity
}

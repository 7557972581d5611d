//! Reads a packet, and applies it once all of it is known to be sound.

use super::anchors::Anchors;
use super::tracks::Tracks;
use crate::delivery::{Arrival, Feedback, Pong, Relation, Stream};
use crate::format::bits::BitReader;
use crate::format::cpu::accelerated;
use crate::format::inspection::Inspection;
use crate::format::interface::{Decoder, Outcome, PacketKind, Target};
use crate::format::packet_error::PacketError;
use crate::format::receive_error::ReceiveError;
use crate::format::v1::model::Model;
use crate::format::v1::packet::{
    Change, Control, Decoded, Lead, Meter, PacketContext, StreamRef, read_control, read_header, read_updates,
    write_feedback, write_ping,
};
use crate::state::{Attributes, EntityId, Profile, Timestamp};
use crate::world::{AttributeSet, Replicas, Snapshot};

/// After this many new packets in a row that build on states that are not here, the stream starts over.
const MAX_MISSING: u8 = 3;

#[derive(Debug)]
pub(crate) struct V1Decoder {
    model: Model,
    tracks: Tracks,
    anchors: Anchors,
    decoded: Decoded,
    /// The packet with the padding that reading it needs.
    padded: Vec<u8>,
    missing: u8,
}

impl Decoder for V1Decoder {
    fn read(
        &mut self,
        packet: &[u8],
        target: &mut Target,
        inspection: Option<&mut Inspection>,
    ) -> Result<Outcome, ReceiveError> {
        let Some(inspection) = inspection else { return self.read_metered(packet, target, &mut ()) };
        let outcome = self.read_metered(packet, target, inspection)?;
        for update in &mut inspection.updates {
            let replica = self.tracks.entity(update.index).and_then(|id| target.replicas.get(id));
            update.name = replica.map(|replica| replica.details.name.clone());
        }
        Ok(outcome)
    }

    fn write_feedback(&self, feedback: &Feedback, out: &mut Vec<u8>) {
        write_feedback(out, feedback);
    }

    fn write_ping(&self, id: u8, _: Timestamp, out: &mut Vec<u8>) {
        write_ping(out, id);
    }
}

impl V1Decoder {
    pub fn new(profile: Profile) -> Self {
        Self {
            model: Model::new(profile),
            tracks: Tracks::default(),
            anchors: Anchors::default(),
            decoded: Decoded::default(),
            padded: Vec::new(),
            missing: 0,
        }
    }

    fn read_metered(
        &mut self,
        packet: &[u8],
        target: &mut Target,
        meter: &mut impl Meter,
    ) -> Result<Outcome, ReceiveError> {
        match Lead::of(packet) {
            Some(lead @ (Lead::Opening | Lead::Long | Lead::Short)) => {
                self.read_states(packet, lead, target, meter)
            }
            Some(Lead::Pong) => {
                let control = read_control(packet, Lead::Pong, &mut self.padded, &mut Vec::new())?;
                let Control::Pong { id, received, held } = control else {
                    return Err(ReceiveError::WrongRecipient);
                };
                meter.spent("clock", packet.len() * 8);
                let replied = Timestamp::from_micros(received.as_micros() + held as i64);
                target.inbound.clock.hear_pong(
                    target.now,
                    |other, _| other == id,
                    Pong { received, replied },
                );
                Ok(Outcome::unnumbered(PacketKind::Pong))
            }
            _ => Err(ReceiveError::WrongRecipient),
        }
    }

    fn read_states(
        &mut self,
        packet: &[u8],
        lead: Lead,
        target: &mut Target,
        meter: &mut impl Meter,
    ) -> Result<Outcome, ReceiveError> {
        let inbound = &mut target.inbound;
        let mut reader = BitReader::new(packet, &mut self.padded);
        let find_anchor = |tag, low, bits| self.anchors.find(low, bits).filter(|_| inbound.has_tag(tag));
        let (named, header) = read_header(&mut reader, lead, &self.model.profile, find_anchor)?;
        let (relation, stream) = match &named {
            StreamRef::Opening(opening) => (inbound.relate_nonce(opening.nonce, true), opening.nonce),
            StreamRef::Tag(tag) => (inbound.relate_tag(*tag), u32::from(*tag)),
        };
        // A horizon that never came here was acknowledged by an earlier receiver, which had the same tag.
        let horizon = header.ok().and_then(|(header, _)| header.horizon);
        if relation == Relation::Unknown || horizon.is_some_and(|horizon| inbound.window.lacks(horizon)) {
            inbound.request_reset(stream, header.map_or_else(|low| low, |(header, _)| header.sequence));
            return Ok(Outcome::unnumbered(PacketKind::Stale));
        }
        let Ok((header, anchor)) = header else { return Ok(Outcome::unnumbered(PacketKind::Stale)) };
        let (sequence, arrival) = (header.sequence, inbound.classify(relation, header.sequence));
        if let Some(outcome) = target.turn_away(arrival, stream, sequence) {
            return outcome;
        }

        let stale = Outcome::numbered(PacketKind::Stale, sequence);
        let list = header.list.map(|list| self.anchors.list(list));
        if list.is_some_and(|list| list.is_none()) {
            return Ok(stale);
        }
        let context = PacketContext {
            model: &self.model,
            sender: match &named {
                StreamRef::Opening(opening) => &opening.sender,
                StreamRef::Tag(_) => target.inbound.sender_name().unwrap_or_default(),
            },
            max_entities: target.max_entities,
            header: &header,
            list: list.flatten(),
        };
        match read_updates(reader, context, &mut self.tracks, &mut self.decoded, meter) {
            Ok(()) => self.missing = 0,
            Err(PacketError::MissingBaseline(_)) if arrival == Arrival::Late => return Ok(stale),
            Err(error) => {
                let is_missing = matches!(error, PacketError::MissingBaseline(_));
                self.missing = self.missing.saturating_add(is_missing.into());
                if self.missing >= MAX_MISSING {
                    target.inbound.request_reset(stream, sequence);
                }
                return Err(error.into());
            }
        }
        meter.spent("padding", packet.len() * 8);

        if let (Relation::New, StreamRef::Opening(opening)) = (relation, named) {
            self.tracks = Tracks::default();
            self.anchors = Anchors::default();
            target.open(Stream { nonce: opening.nonce, sender: opening.sender });
        }
        target.inbound.accept(target.now, arrival, sequence, header.time.timestamp());
        self.anchors.keep(anchor, self.decoded.updates.iter().map(|update| update.listed));
        let has_applied = accelerated(
            #[inline(always)]
            || self.apply_updates(target, sequence),
        );
        Ok(Outcome::of_states(has_applied || arrival == Arrival::Newest, Some(sequence)))
    }

    /// Keeps every state as a baseline, and applies those that are the newest. Returns whether any was.
    #[inline(always)]
    fn apply_updates(&mut self, target: &mut Target, sequence: u64) -> bool {
        let Self { model, tracks, decoded, .. } = self;
        let (sender, replicas) = (target.inbound.sender_name().unwrap_or_default(), &mut target.replicas);
        let updates = || decoded.updates.iter().zip(&decoded.states);
        // In a short loop of its own, the cache misses of several entities overlap.
        for (update, baseline) in updates().filter(|(update, _)| !update.is_removal) {
            let place = tracks.place(update.listed.index());
            tracks.keep(place, sequence, baseline, update.outgrows_oldest);
        }
        let mut has_applied = false;
        for (update, baseline) in updates() {
            let place = tracks.place(update.listed.index());
            let track = tracks.track(place);
            if track.latest > Some(sequence) {
                continue;
            }
            track.latest = Some(sequence);
            has_applied = true;
            if update.is_removal {
                track.entity.take().into_iter().for_each(|id| replicas.remove(id));
                continue;
            }
            if let Some(at) = update.change {
                let change = &mut decoded.changes[usize::from(at)];
                track.entity = apply_change(replicas, track.entity, change, sender, sequence);
            }
            if let Some(id) = track.entity {
                let (state, captured_at) = (model.restore(&baseline.state), update.time.timestamp());
                replicas.set_state(id, Snapshot { state, captured_at, received_at: target.now, sequence });
            }
        }
        has_applied
    }
}

/// Returns the entity that now has the number.
fn apply_change(
    replicas: &mut Replicas,
    mut entity: Option<EntityId>,
    change: &mut Change,
    sender: &str,
    sequence: u64,
) -> Option<EntityId> {
    let introduction = change.introduction.take();
    let introduced = introduction.is_some();
    if let Some((name, incarnation)) = introduction {
        let known = entity.and_then(|id| replicas.get(id));
        if !known.is_some_and(|known| known.details.name == name && known.details.incarnation == incarnation)
        {
            entity.into_iter().for_each(|id| replicas.remove(id));
            // The name may have passed to another number since this packet was sent.
            if replicas.find(&name).is_some_and(|other| other.sequence >= sequence) {
                return None;
            }
            entity = Some(replicas.spawn(name, incarnation));
        }
    }
    let inputs = change.fields.contains(AttributeSet::INPUT).then(|| std::mem::take(&mut change.inputs));
    replicas.edit(entity?, inputs.as_ref(), |attributes| {
        if introduced {
            *attributes = Attributes::new(sender);
        }
        change.apply(attributes);
    });
    entity
}

//! Applies binary packets.

use super::replicas::Replicas;
use super::session::{Relation, Stream};
use super::tracks::{Anchors, Tracks};
use super::window::Arrival;
use super::{Outcome, PacketKind, Receiver};
use crate::format::v1::{
    BitReader, Change, Control, Decoded, Fields, Lead, Meter, Model, PacketError, StreamRef, accelerated,
    read_control, read_header, read_updates,
};
use crate::state::{Attributes, EntityId, Timestamp};
use crate::stream::ReceiveError;

/// After this many new packets in a row that build on states that are not here, the stream starts over.
const MAX_MISSING: u8 = 3;

#[derive(Debug)]
pub(super) struct BinaryStream {
    model: Model,
    pub tracks: Tracks,
    anchors: Anchors,
    decoded: Decoded,
    buffers: [Vec<u8>; 2],
    missing: u8,
}

impl BinaryStream {
    pub fn new(model: Model) -> Self {
        Self {
            model,
            tracks: Tracks::default(),
            anchors: Anchors::default(),
            decoded: Decoded::default(),
            buffers: Default::default(),
            missing: 0,
        }
    }
}

impl Receiver {
    pub(super) fn receive_binary(
        &mut self,
        now: Timestamp,
        (packet, lead): (&[u8], Lead),
        meter: &mut impl Meter,
    ) -> Result<Outcome, ReceiveError> {
        match lead {
            Lead::Opening | Lead::Long | Lead::Short => self.receive_states(now, packet, lead, meter),
            Lead::Ack | Lead::Reset | Lead::Ping => Err(ReceiveError::WrongRecipient),
            Lead::Pong => {
                let Control::Pong { id, received, held } =
                    read_control(packet, lead, &mut self.binary.buffers)?
                else {
                    return Err(ReceiveError::WrongRecipient);
                };
                meter.spent("clock", packet.len() * 8);
                let replied = Timestamp::from_micros(received.as_micros() + held as i64);
                self.clock.hear_pong(now, |other, _| other == id, (received, replied));
                Ok((PacketKind::Pong, None))
            }
        }
    }

    fn receive_states(
        &mut self,
        now: Timestamp,
        packet: &[u8],
        lead: Lead,
        meter: &mut impl Meter,
    ) -> Result<Outcome, ReceiveError> {
        let (session, stream) = (&mut self.session, &mut self.binary);
        let mut reader = BitReader::new(packet, &mut stream.buffers[0]);
        let find_anchor = |tag, low, bits| stream.anchors.find(low, bits).filter(|_| session.has_tag(tag));
        let (named, header) = read_header(&mut reader, lead, &stream.model.profile, find_anchor)?;
        let (relation, name) = match &named {
            StreamRef::Opening(opening) => (session.relate_nonce(opening.nonce, true), opening.nonce),
            StreamRef::Tag(tag) => (session.relate_tag(*tag), u32::from(*tag)),
        };
        // A horizon that never came here was acknowledged by an earlier receiver, which had the same tag.
        let horizon = header.ok().and_then(|(header, _)| header.horizon);
        if relation == Relation::Unknown || horizon.is_some_and(|horizon| session.window.lacks(horizon)) {
            session.request_reset(name, header.map_or_else(|low| low, |(header, _)| header.sequence));
            return Ok((PacketKind::Stale, None));
        }
        let Ok((header, anchor)) = header else { return Ok((PacketKind::Stale, None)) };
        let (sequence, arrival) = (header.sequence, session.classify(relation, header.sequence));
        if let Some(outcome) = session.turn_away(arrival, name, sequence) {
            return outcome;
        }

        let list = header.list.map(|list| stream.anchors.list(list));
        if list.is_some_and(|list| list.is_none()) {
            return Ok((PacketKind::Stale, Some(sequence)));
        }
        let sender = match &named {
            StreamRef::Opening(opening) => &opening.sender,
            StreamRef::Tag(_) => session.current.as_ref().map_or("", |stream| &stream.sender),
        };
        let settings = (&stream.model, sender, self.config.max_entities);
        match read_updates(
            reader,
            settings,
            (&header, list.flatten()),
            &mut stream.tracks,
            &mut stream.decoded,
            meter,
        ) {
            Ok(()) => stream.missing = 0,
            Err(PacketError::MissingBaseline(_)) if arrival == Arrival::Late => {
                return Ok((PacketKind::Stale, Some(sequence)));
            }
            Err(error) => {
                stream.missing =
                    stream.missing.saturating_add(matches!(error, PacketError::MissingBaseline(_)).into());
                if stream.missing >= MAX_MISSING {
                    session.request_reset(name, sequence);
                }
                return Err(error.into());
            }
        }
        meter.spent("padding", packet.len() * 8);

        if let (Relation::New, StreamRef::Opening(opening)) = (relation, named) {
            (stream.tracks, stream.anchors) = Default::default();
            self.open(Stream { nonce: opening.nonce, sender: opening.sender });
        }
        self.accept(now, arrival, sequence, header.time.timestamp());
        self.binary.anchors.keep(anchor, self.binary.decoded.updates.iter().map(|update| update.listed));
        let applied = accelerated(
            #[inline(always)]
            || self.apply_updates(now, sequence),
        );
        let is_news = applied || arrival == Arrival::Newest;
        Ok((if is_news { PacketKind::State } else { PacketKind::Stale }, Some(sequence)))
    }

    /// Keeps every state as a baseline, and applies those that are the newest. Returns whether any was.
    #[inline(always)]
    fn apply_updates(&mut self, now: Timestamp, sequence: u64) -> bool {
        let BinaryStream { model, tracks, decoded, .. } = &mut self.binary;
        let sender = self.session.current.as_ref().map_or("", |stream| &stream.sender);
        let updates = || decoded.updates.iter().zip(&decoded.states);
        // In a short loop of its own, the cache misses of several entities overlap.
        for (update, baseline) in updates().filter(|(update, _)| !update.is_removal) {
            let place = tracks.place(update.listed.index());
            tracks.keep(place, sequence, baseline, update.outgrows_oldest);
        }
        let mut any = false;
        for (update, baseline) in updates() {
            let place = tracks.place(update.listed.index());
            let track = tracks.track(place);
            if track.latest > Some(sequence) {
                continue;
            }
            (track.latest, any) = (Some(sequence), true);
            if update.is_removal {
                track.entity.take().into_iter().for_each(|id| self.replicas.remove(id));
                continue;
            }
            if let Some(at) = update.change {
                let change = &mut decoded.changes[usize::from(at)];
                track.entity = apply_change(&mut self.replicas, track.entity, change, sender, sequence);
            }
            if let Some(id) = track.entity {
                let state = model.restore(&baseline.state);
                self.replicas.set_state(id, state, update.time.timestamp(), (now, sequence));
            }
        }
        any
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
    let inputs = change.fields.contains(Fields::INPUT).then(|| std::mem::take(&mut change.inputs));
    replicas.edit(entity?, inputs.as_ref(), |attributes| {
        if introduced {
            *attributes = Attributes::new(sender);
        }
        change.apply(attributes);
    });
    entity
}

//! Reads a packet, and applies it once all of it is known to be sound.

use super::anchors::Anchors;
use super::applying::Packet;
use super::tracks::Tracks;
use crate::delivery::{Arrival, Relation, Stream};
use crate::format::binary::Lead;
use crate::format::bits::BitReader;
use crate::format::cpu::accelerated;
use crate::format::inspection::Inspection;
use crate::format::packet_error::PacketError;
use crate::format::receive_error::ReceiveError;
use crate::format::target::{Outcome, PacketKind, Target};
use crate::format::v1::model::Model;
use crate::format::v1::packet::{
    Decoded, Meter, PacketContext, StreamRef, VERSION, read_header, read_updates,
};
use crate::state::Profile;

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

    /// Applies a state packet whole, or not at all.
    pub fn read(&mut self, packet: &[u8], lead: Lead, target: &mut Target) -> Result<Outcome, ReceiveError> {
        self.read_states(packet, lead, target, &mut ())
    }

    /// The same, and notes where the bits went.
    pub fn inspect(
        &mut self,
        packet: &[u8],
        lead: Lead,
        target: &mut Target,
        inspection: &mut Inspection,
    ) -> Result<Outcome, ReceiveError> {
        let outcome = self.read_states(packet, lead, target, inspection)?;
        for update in &mut inspection.updates {
            let replica = self.tracks.get(update.index).and_then(|track| target.replicas.get(track.entity?));
            update.name = replica.map(|replica| replica.details.name.clone());
        }
        Ok(outcome)
    }

    fn read_states(
        &mut self,
        packet: &[u8],
        lead: Lead,
        target: &mut Target,
        meter: &mut impl Meter,
    ) -> Result<Outcome, ReceiveError> {
        // A recording keeps everything, because its receiver may have read packets however late.
        let forgets = !target.inbound.replays;
        if forgets {
            self.tracks.expire(target.now, &mut target.tombstones);
        }
        let inbound = &mut target.inbound;
        let mut reader = BitReader::new(packet, &mut self.padded);
        let find_anchor = |tag, low, bits| self.anchors.find(low, bits).filter(|_| inbound.has_tag(tag));
        let (named, header) = read_header(&mut reader, lead, &self.model.profile, find_anchor)?;
        let (relation, stream) = match &named {
            StreamRef::Opening(opening) => {
                (inbound.relate_nonce(opening.nonce, Some(VERSION), true), opening.nonce)
            }
            StreamRef::Tag(tag) => (inbound.relate_tag(*tag), u32::from(*tag)),
        };
        // A horizon that never came here was acknowledged by an earlier receiver, which had the same tag.
        let horizon = header.ok().and_then(|(header, _)| header.horizon);
        if relation == Relation::Unknown || horizon.is_some_and(|horizon| inbound.window.lacks(horizon)) {
            if relation == Relation::Unknown || !inbound.is_live(target.now) {
                inbound.request_reset(stream, header.map_or_else(|low| low, |(header, _)| header.sequence));
            }
            return Ok(Outcome::unnumbered(PacketKind::Stale));
        }
        let Ok((header, anchor)) = header else { return Ok(Outcome::unnumbered(PacketKind::Stale)) };
        let sequence = header.sequence;
        let arrival = match inbound.classify(relation, sequence) {
            Arrival::Late if forgets && target.tombstones.is_below_floor(sequence) => Arrival::TooOld,
            arrival => arrival,
        };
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

        let opened = match named {
            StreamRef::Opening(opening) if relation == Relation::New => {
                Some(Stream { nonce: opening.nonce, sender: opening.sender, version: Some(VERSION) })
            }
            _ => None,
        };
        let mut packet = Packet { model: &self.model, header: &header, decoded: &mut self.decoded };
        packet.check_memory(target, &self.tracks, opened.as_ref())?;
        if let Some(stream) = opened {
            if !target.admits(&stream, sequence, header.time.timestamp())? {
                return Ok(Outcome::unnumbered(PacketKind::Stale));
            }
            self.tracks = Tracks::default();
            self.anchors = Anchors::default();
            target.open(stream);
        }
        target.inbound.accept(target.now, arrival, sequence, header.time.timestamp());
        self.anchors.keep(anchor, packet.decoded.updates.iter().map(|update| update.listed));
        let has_applied = accelerated(
            #[inline(always)]
            || packet.apply(target, &mut self.tracks),
        );
        Ok(Outcome::of_states(has_applied || arrival == Arrival::Newest, Some(sequence)))
    }
}

//! Checks and reads a packet, and applies it once all of it is known to be sound.

use super::anchors::Anchors;
use super::applying::Packet;
use super::body::{Body, Context};
use super::observer::{Inspector, Observer};
use super::revisions::Revisions;
use super::tracks::Tracks;
use crate::delivery::{Arrival, IncomingTransfers, Relation, Stream};
use crate::format::binary::{Check, Lead};
use crate::format::bits::BitReader;
use crate::format::cpu::accelerated;
use crate::format::inspection::Inspection;
use crate::format::packet_error::PacketError;
use crate::format::quantise::Quantiser;
use crate::format::receive_error::ReceiveError;
use crate::format::target::{Outcome, PacketKind, Target};
use crate::format::v2::fields::FieldsDecoder;
use crate::format::v2::packet::{
    Block, Contents, Header, MAX_UPDATES, Opening, ReadHeader, RosterError, RosterReader, VERSION, is_intact,
    read_header,
};
use crate::state::Profile;

/// After this many new packets in a row that build on states that are not here, the stream starts over.
const MAX_MISSING: u8 = 3;

#[derive(Debug)]
pub(crate) struct V2Decoder {
    quantiser: Quantiser,
    revisions: Revisions,
    tracks: Tracks,
    anchors: Anchors,
    rosters: RosterReader,
    body: Body,
    /// The packet with the padding that reading it needs.
    padded: Vec<u8>,
    missing: u8,
}

impl V2Decoder {
    pub fn new(profile: Profile) -> Self {
        Self {
            quantiser: Quantiser::new(profile),
            revisions: Revisions::default(),
            tracks: Tracks::default(),
            anchors: Anchors::default(),
            rosters: RosterReader::default(),
            body: Body::default(),
            padded: Vec::new(),
            missing: 0,
        }
    }

    /// Applies a state packet whole, or not at all.
    pub fn read(&mut self, packet: &[u8], lead: Lead, target: &mut Target) -> Result<Outcome, ReceiveError> {
        accelerated(
            #[inline(always)]
            || self.read_states(packet, lead, target, &mut ()),
        )
    }

    /// The same, and notes where the bits went.
    pub fn inspect(
        &mut self,
        packet: &[u8],
        lead: Lead,
        target: &mut Target,
        inspection: &mut Inspection,
    ) -> Result<Outcome, ReceiveError> {
        let mut inspector = Inspector::new(inspection);
        let outcome = self.read_states(packet, lead, target, &mut inspector)?;
        inspector.finish(|index| {
            let replica = target.replicas.get(self.tracks.tracks.get(index)?.entity?)?;
            Some(replica.details.name.clone())
        });
        Ok(outcome)
    }

    #[inline(always)]
    fn read_states(
        &mut self,
        packet: &[u8],
        lead: Lead,
        target: &mut Target,
        meter: &mut impl Observer,
    ) -> Result<Outcome, ReceiveError> {
        // A recording keeps everything, because its receiver may have read packets however late.
        let forgets = !target.inbound.replays;
        if forgets {
            self.tracks.expire(target.now, &mut target.tombstones);
        }
        let (packet, trailer) =
            packet.split_at(packet.len() - if packet.len() > Check::REACH { 2 } else { 0 });
        let mut reader = BitReader::new(packet, &mut self.padded);
        let find_anchor = |low| self.anchors.find(low).map(|kept| (kept.sequence, &kept.anchor));
        let read = read_header(&mut reader, lead, find_anchor)?;
        let current = target.inbound.current.as_ref().map_or(0, |stream| stream.nonce);
        let intact =
            read.filter(|it| is_intact(packet, trailer, it.nonce.unwrap_or(current), it.header.sequence));
        let Some(ReadHeader { header, anchor, nonce }) = intact else {
            return turn_away_unchecked(lead);
        };
        let (Header { sequence, horizon, .. }, nonce) = (header, nonce.unwrap_or(current));
        let opening = (lead == Lead::Opening)
            .then(|| Opening::read(&mut reader, &self.quantiser.profile))
            .transpose()?;
        opening.iter().try_for_each(|opening| target.check_schema(opening.schema.as_ref()))?;

        let inbound = &mut target.inbound;
        let relation = inbound.relate_nonce(nonce, Some(VERSION), opening.is_some());
        // A horizon that never came here was acknowledged by an earlier receiver.
        if relation == Relation::Unknown || horizon.is_some_and(|horizon| inbound.window.lacks(horizon)) {
            if relation == Relation::Unknown || !inbound.is_live(target.now) {
                inbound.request_reset(nonce, sequence);
            }
            return Ok(Outcome::unnumbered(PacketKind::Stale));
        }
        let arrival = match inbound.classify(relation, sequence) {
            Arrival::Late if forgets && target.tombstones.is_below_floor(sequence) => Arrival::TooOld,
            arrival => arrival,
        };
        if let Some(outcome) = target.turn_away(arrival, nonce, sequence) {
            return outcome;
        }

        let stale = Outcome::numbered(PacketKind::Stale, sequence);
        let kept =
            |distance| self.anchors.get(horizon.filter(|_| lead == Lead::Short)?.checked_sub(distance)?);
        let contents = Contents::read(&mut reader);
        meter.spent("header", reader.position());
        let has_model = match horizon {
            _ if contents.has_parameters => {
                self.revisions.read(&mut reader, &self.quantiser).map(|()| true)?
            }
            Some(horizon) => self.revisions.recall(horizon, &self.quantiser),
            None => false,
        };
        meter.spent("parameters", reader.position());
        match self.rosters.read(&mut reader, &anchor.cast, |distance| kept(distance).map(|it| &it.roster[..]))
        {
            Ok(()) => meter.spent("roster", reader.position()),
            Err(RosterError::MissingReference) => return Ok(stale),
            Err(RosterError::Packet(error)) => return Err(error.into()),
        }
        let roster = &self.rosters.roster;
        let entities = count_entities(roster, target.max_entities)?;
        let sender =
            opening.as_ref().map_or(target.inbound.sender_name().unwrap_or_default(), |it| &it.sender);
        let context = Context {
            quantiser: &self.quantiser,
            model: has_model.then_some(&self.revisions.model),
            sender,
            header: &header,
            contents: &contents,
            roster,
            tracks: &self.tracks,
            transfers: if relation == Relation::New {
                IncomingTransfers::NONE
            } else {
                &self.tracks.transfers
            },
        };
        let rest = self.body.read(reader, &context, entities, meter);
        let opened = opening.filter(|_| relation == Relation::New);
        let mut new_fields =
            opened.as_ref().and_then(|it| Some(Box::new(FieldsDecoder::new(it.schema.as_ref()?))));
        let fields = if opened.is_some() { &mut new_fields } else { &mut self.tracks.fields };
        match rest.and_then(|rest| read_end(rest, fields.as_deref_mut(), &self.body, &header, meter)) {
            Ok(()) => self.missing = 0,
            Err(error) if error.lacks_basis() && arrival == Arrival::Late => return Ok(stale),
            Err(error) => {
                self.missing = self.missing.saturating_add(error.lacks_basis().into());
                if self.missing >= MAX_MISSING {
                    target.inbound.request_reset(nonce, sequence);
                }
                return Err(error.into());
            }
        }
        meter.spent("padding", packet.len() * 8);

        let field_growth = fields.as_ref().map_or(0, |fields| fields.growth());
        let opened = opened.map(|Opening { sender, .. }| Stream { nonce, sender, version: Some(VERSION) });
        let mut packet =
            Packet { quantiser: &self.quantiser, header: &header, body: &mut self.body, field_growth };
        if arrival == Arrival::Late && packet.has_hidden_state(&self.tracks) {
            return Ok(stale);
        }
        packet.check_memory(target, &self.tracks, opened.as_ref())?;
        if let Some(stream) = opened {
            if !target.admits(&stream, sequence, header.time.timestamp())? {
                return Ok(Outcome::unnumbered(PacketKind::Stale));
            }
            self.tracks = Tracks { fields: new_fields, ..Tracks::default() };
            self.anchors = Anchors::default();
            self.revisions.clear();
            target.open(stream);
            target.replicas.adopted_schema = self.tracks.fields.as_ref().map(|fields| fields.schema.clone());
        }
        target.inbound.accept(target.now, arrival, sequence, header.time.timestamp());
        self.anchors.keep(sequence, anchor, roster);
        if contents.has_parameters {
            self.revisions.keep(sequence);
        }
        let has_applied = packet.apply(target, &mut self.tracks);
        Ok(Outcome::of_states(has_applied || arrival == Arrival::Newest, Some(sequence)))
    }
}

/// Reads what follows the motion: the game's fields if the stream has any, and the padding.
#[inline(always)]
fn read_end(
    mut reader: BitReader,
    fields: Option<&mut FieldsDecoder>,
    body: &Body,
    header: &Header,
    meter: &mut impl Observer,
) -> Result<(), PacketError> {
    if let Some(fields) = fields {
        let subject = |place| body.subject(place, header.horizon);
        reader.aside(|reader| fields.read(reader, header.sequence, body.updates.len(), subject, meter))?;
        meter.spent("fields", reader.position());
    }
    reader.finish()
}

/// A short header that fails its check cannot be told from one that is very late, or of another stream. It is
/// no reason to start over: a sender that cannot be followed gets no acks, and then writes long headers.
#[cold]
fn turn_away_unchecked(lead: Lead) -> Result<Outcome, ReceiveError> {
    if lead == Lead::Short {
        Ok(Outcome::unnumbered(PacketKind::Stale))
    } else {
        Err(PacketError::Damaged.into())
    }
}

#[inline(always)]
fn count_entities(roster: &[Block], max_entities: usize) -> Result<usize, PacketError> {
    let count: usize = roster.iter().map(|block| block.members.count_ones() as usize).sum();
    if count > MAX_UPDATES {
        return Err(PacketError::Limit { what: "updates", limit: MAX_UPDATES });
    }
    if roster.last().is_some_and(|last| (last.first + last.members.ilog2()) as usize >= max_entities) {
        return Err(PacketError::Limit { what: "entities", limit: max_entities });
    }
    Ok(count)
}

//! Puts one packet together from coded pieces.

use super::cache::Cache;
use super::piece::Piece;
use super::source::Source;
use crate::format::binary::ChangeRef;
use crate::format::bits::BitWriter;
use crate::format::interface::PacketPlan;
use crate::format::quantise::{Flags, WireTime};
use crate::format::shortcut::Shortcut;
use crate::format::v2::fields::{FieldsEncoder, Section, SectionBuffers};
use crate::format::v2::packet::{
    Anchor, Block, Contents, Header, MAX_UPDATES, MarkWriter, Outgoing, Reference, RosterWriter,
    SPLIT_MOTIONS, SPLIT_ORDER, Settings, seal_bytes, write_sections,
};
use crate::world::Views;

/// The most that a roster takes for each entity, and that parameters, a mark and a split take besides.
const ROSTER_BYTES: usize = 8;
const SPARE_BYTES: usize = 256;
const MIN_USUAL_BITS: usize = 16;

/// The memory that packets are made in. It is no peer's own, so it can be generous.
#[derive(Debug, Default)]
pub(super) struct Workspace {
    cache: Cache,
    /// One for each entity that was looked at.
    pieces: Vec<Piece>,
    /// What an update took in the last packet, which tells how many to code for the next.
    usual_bits: usize,
    marks: Vec<u8>,
    /// Where each mark begins, for when its entity has to be left out after all.
    mark_starts: Vec<MarkStart>,
    rosters: RosterWriter,
    fields: SectionBuffers,
    pub reference: Vec<Block>,
    /// The packet, and its entities.
    pub bytes: Vec<u8>,
    pub roster: Vec<Block>,
}

#[derive(Clone, Copy, Debug)]
struct MarkStart {
    place: usize,
    bit: usize,
}

/// What a peer's acks allow its next packet to build on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Footing {
    pub horizon: Option<u64>,
    /// The horizon's, if the header can be short.
    pub anchor: Option<Anchor>,
    pub knows_parameters: bool,
    /// How far before the horizon the roster in [`Workspace::reference`] is.
    pub reference: Option<u64>,
}

/// A packet that lacks only its check.
#[derive(Clone, Copy, Debug)]
pub(super) struct Assembled {
    pub entities: usize,
    pub bytes: usize,
    pub anchor: Anchor,
    pub has_parameters: bool,
}

/// What goes into one packet.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub source: &'a Source,
    pub plan: &'a PacketPlan<'a>,
    pub views: &'a Views,
    pub footing: Footing,
}

/// The entities that are in the packet so far.
#[derive(Clone, Copy, Debug, Default)]
struct Load {
    entities: usize,
    motions: usize,
    motion_bits: usize,
}

impl Workspace {
    /// Makes a packet of as many of the entities as fit. There is none if not even an empty one does.
    #[inline(always)]
    pub fn assemble(
        &mut self,
        job: Job,
        fields: Option<&mut FieldsEncoder>,
        entities: &[u32],
    ) -> Option<Assembled> {
        let Job { source, plan, footing, .. } = job;
        let entities = &entities[..entities.len().min(MAX_UPDATES)];
        // An update is written first, and only then checked against the limit.
        for (buffer, length) in
            [(&mut self.bytes, ROSTER_BYTES * entities.len()), (&mut self.marks, plan.mtu)]
        {
            buffer.resize(buffer.len().max(length + plan.mtu + SPARE_BYTES), 0);
        }
        let header =
            Header { sequence: plan.sequence, horizon: footing.horizon, time: WireTime::nearest(plan.time) };
        let mut packet = BitWriter::new(&mut self.bytes);
        let mut anchor = match footing.horizon.zip(footing.anchor) {
            Some((horizon, anchor)) => header.write_short(&mut packet, horizon, &anchor),
            None if plan.stream.partner.is_some() => header.write_long(&mut packet, plan.stream.nonce),
            None => header.write_opening(
                &mut packet,
                plan.stream.nonce,
                &plan.world.name,
                &source.quantiser.profile,
                source.schema.as_ref(),
            ),
        };
        let (header_bits, limit) = (packet.bits(), 8 * (plan.limit - seal_bytes(plan.limit)));

        self.cache.refresh(source);
        self.pieces.clear();
        self.mark_starts.clear();
        let mut marks = MarkWriter::new(&mut self.marks, header.time);
        let (mut load, space) = (Load::default(), limit.checked_sub(header_bits)?);
        let mut has_usual_settings = true;
        while load.entities < entities.len() && load.motion_bits + marks.bits.bits() < space {
            let left = space - load.motion_bits - marks.bits.bits();
            let fitting = (left / self.usual_bits.max(MIN_USUAL_BITS) + 1).next_multiple_of(8);
            let wanted = load.entities..entities.len().min(load.entities + fitting);
            self.pieces.resize(wanted.end, Piece::NONE);
            self.cache.fetch(source, plan, job.views, &entities[wanted.clone()], &mut self.pieces[wanted]);
            let mut motion_space = space - marks.bits.bits();
            for &piece in &self.pieces[load.entities..] {
                if !(piece.is_plain() & has_usual_settings & Shortcut::Write.is_open()) {
                    let start = MarkStart { place: load.entities, bit: marks.bits.bits() };
                    job.mark(&mut marks, start.place, entities[start.place], piece);
                    self.mark_starts.extend((marks.bits.bits() > start.bit).then_some(start));
                    has_usual_settings =
                        marks.settings == Settings { baseline_distance: 0, time: header.time };
                    motion_space = space.saturating_sub(marks.bits.bits());
                }
                load.add(piece);
                if load.motion_bits >= motion_space {
                    break;
                }
            }
        }
        self.usual_bits =
            (load.motion_bits + marks.bits.bits()).checked_div(load.entities).unwrap_or(self.usual_bits);

        let mut fields = fields.map(|fields| fields.begin(&mut self.fields, plan.sequence, footing.horizon));
        if let Some(fields) = &mut fields {
            job.add_fields(fields, &entities[..load.entities], &self.pieces, space);
        }

        Block::list(&mut self.roster, &entities[..load.entities]);
        let reference = footing.reference.map(|distance| Reference { distance, roster: &self.reference });
        let mut mark_bits = marks.bits.bits();
        // The roster's size is known only once its entities are, so those at the end may have to make way for it.
        loop {
            let contents = Contents {
                has_parameters: !footing.knows_parameters && load.motions > 0,
                has_marks: mark_bits > 0,
                has_sections: plan.parcel.is_some(),
            };
            contents.write(&mut packet);
            if contents.has_parameters {
                source.parameters.write(&mut packet);
            }
            let roster_start = packet.bits();
            self.rosters.write(&mut packet, &self.roster, reference, &anchor.cast);
            let (roster_end, roster_bits) =
                (packet.bits(), (packet.bits() - roster_start) / (load.entities + 16));
            let size = |load: &Load, mark_bits: usize, fields: &Option<Section>| {
                let field_bits = fields.as_ref().map_or(0, Section::max_bits);
                roster_end + mark_bits + usize::from(mark_bits > 0) + load.bits() + field_bits
            };
            if size(&load, mark_bits, &fields) <= limit {
                break;
            }
            let before = load.entities;
            while size(&load, mark_bits, &fields) > limit + (before - load.entities) * roster_bits {
                load.remove(self.pieces[load.entities.checked_sub(1)?]);
                mark_bits = self
                    .mark_starts
                    .pop_if(|last| last.place == load.entities)
                    .map_or(mark_bits, |it| it.bit);
                fields.iter_mut().for_each(|fields| fields.truncate(load.entities));
                Block::remove_last(&mut self.roster);
                if load.entities == 0 {
                    break;
                }
            }
            packet.rewind(header_bits);
        }

        if mark_bits > 0 {
            packet.put_run(marks.bits.into_buffer(), mark_bits);
            packet.put_flag(false);
        }
        if let Some(parcel) = plan.parcel {
            packet.aside(|packet| write_sections(packet, parcel));
        }
        write_motions(&mut packet, &self.cache, &mut self.pieces, load);
        if let Some(fields) = fields {
            fields.finish(&mut packet, load.entities);
        }
        anchor.cast.note(&self.roster);
        let has_parameters = !footing.knows_parameters && load.motions > 0;
        Some(Assembled { entities: load.entities, bytes: packet.finish().len(), anchor, has_parameters })
    }
}

#[inline(always)]
fn write_motions(packet: &mut BitWriter, cache: &Cache, pieces: &mut Vec<Piece>, load: Load) {
    pieces.truncate(load.entities);
    if load.motions < load.entities {
        pieces.retain(|piece| piece.bits() > 0);
    }
    packet.aside(
        #[inline(always)]
        |packet| {
            if load.motions < SPLIT_MOTIONS {
                return cache.copy(pieces, 1, packet);
            }
            let first_run: usize = pieces.iter().step_by(2).map(|piece| piece.bits()).sum();
            packet.put_number(first_run as u64, SPLIT_ORDER);
            cache.copy(pieces, 2, packet);
            cache.copy(&pieces[1..], 2, packet);
        },
    );
}

impl Load {
    #[inline(always)]
    fn add(&mut self, piece: Piece) {
        self.entities += 1;
        self.motions += usize::from(piece.bits() > 0);
        self.motion_bits += piece.bits();
    }

    fn remove(&mut self, piece: Piece) {
        self.entities -= 1;
        self.motions -= usize::from(piece.bits() > 0);
        self.motion_bits -= piece.bits();
    }

    /// The most that the motions take, with the length of their first run.
    fn bits(&self) -> usize {
        let width = (self.motion_bits + (1 << SPLIT_ORDER)).ilog2();
        self.motion_bits
            + if self.motions >= SPLIT_MOTIONS { (2 * width + 1 - SPLIT_ORDER) as usize } else { 0 }
    }
}

impl<'a> Job<'a> {
    /// Adds the game's fields of these entities. It stops at one that is sure not to fit, and so is left out.
    fn add_fields(&self, section: &mut Section, entities: &[u32], pieces: &[Piece], space: usize) {
        let mut motion_bits = 0;
        for (place, (&index, piece)) in entities.iter().zip(pieces).enumerate() {
            motion_bits += piece.bits();
            if let Some(fields) = self.plan.world.fields(index)
                && let Some(view) = self.views.get(index).filter(|view| view.is_wanted())
            {
                section.add(self.plan, place, fields, view.acked_round());
                if motion_bits + section.max_bits() > space {
                    return;
                }
            }
        }
    }

    /// Writes whatever an update needs besides its piece.
    #[inline(never)]
    fn mark(&self, marks: &mut MarkWriter<'a>, place: usize, index: u32, piece: Piece) {
        let (world, newest) = (self.plan.world, self.source.entities[index as usize].newest());
        let view = match self.views.get(index) {
            Some(view) if view.is_wanted() => view,
            unwanted => return marks.write_removal(place, unwanted.and_then(|view| view.removal)),
        };
        let mut settings = marks.settings;
        if newest.state.flags != Flags::EMPTY {
            settings.time = newest.time;
        }
        if let Some(horizon) = self.footing.horizon.filter(|_| view.acked_round() > 0) {
            // Any packet from the acknowledged one on will do, unless one between may have arrived unheard.
            let distance = view.acked_before(horizon);
            if view.is_uncertain() || distance < settings.baseline_distance {
                settings.baseline_distance = if view.is_uncertain() { distance } else { 0 };
            }
        }
        let lacks_attributes = world.status[index as usize].attributes_changed > view.acked_round();
        let mut change = (lacks_attributes | view.refers()).then(|| ChangeRef::of(world, index, self.views));
        let apart = change.as_ref().and_then(|_| self.views.apart(index));
        if let Some((change, apart)) = change.as_mut().zip(apart) {
            change.fields = change.fields.without(apart.withheld);
        }
        let update = Outgoing {
            settings,
            change,
            referred: apart.filter(|_| view.refers()),
            full: (piece.bits() == 0).then_some(&newest.state),
        };
        marks.write(place, &update, &self.source.quantiser, &world.name);
    }
}

//! Fills a peer's next packet, in either format.

use super::flights::Flights;
use super::peer::{Pass, Peer};
use super::view::View;
use super::world::World;
use crate::format::v1::{
    Anchor, ChangeRef, Fields, Flags, Header, LANES, Listed, Memo, MotionWriter, Outgoing, RETENTION,
    SHORT_REACH, Tick, UpdateWriter, accelerated,
};
use crate::json::{ItemRef, PacketWriter, StreamHeader};
use crate::state::InputTrail;
use crate::stream::Format;

/// Buffers that are kept from one packet to the next.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    pub chosen: Vec<u32>,
    pub control: Vec<u8>,
    bits: (Vec<u8>, Box<MotionWriter>),
    list: Vec<Listed>,
    text: PacketWriter,
    sender: Option<String>,
    inputs: InputTrail,
}

impl Peer {
    /// Appends to the output a packet of at most `limit` bytes with the first of `rest`, and returns its
    /// length. A packet with nothing in it is made only if it `must` be.
    pub(super) fn pack(
        &mut self,
        world: &World,
        pass: Pass,
        rest: &mut &[u32],
        limit: usize,
        must: bool,
    ) -> Option<usize> {
        let before = self.out.len();
        let anchor = match world.config.format {
            Format::Binary => self.pack_binary(world, pass, rest, limit, must)?,
            Format::Json => self.pack_json(world, pass, rest, limit, must)?,
        };
        self.flights.launch(anchor, pass.round, pass.now);
        self.next_sequence += 1;
        Some(self.out.len() - before)
    }

    /// The bytes of an empty packet, and about how many more this entity takes; never fewer if it is alone.
    pub(super) fn measure(&mut self, world: &World, pass: Pass, index: u32) -> (usize, usize) {
        let (view, mtu) = (self.views[index as usize], world.config.mtu);
        if world.config.format == Format::Json {
            self.begin_json(world, pass, mtu);
            let empty = self.scratch.text.len();
            push_item(&mut self.scratch, world, index, &view, self.next_sequence, u8::MAX);
            return (empty, self.scratch.text.len() - empty);
        }
        let (header, anchor) = self.header(world, pass);
        let mut writer = begin(
            &mut self.scratch.bits,
            world,
            (self.nonce, self.partner),
            mtu,
            (&header, anchor.as_ref(), None),
        );
        let empty = writer.len();
        let update = |index| outgoing(world, index, &view, header.time);
        writer.clear();
        update(index).inspect(|update| writer.load(0, update));
        writer.write(&[index], update);
        (empty, writer.len() - empty)
    }

    /// The next header, and its anchor if it can be a short one.
    fn header(&self, world: &World, pass: Pass) -> (Header, Option<Anchor>) {
        let (sequence, horizon) = (self.next_sequence, self.flights.horizon());
        let header = Header {
            sequence,
            horizon: horizon.map(|anchor| anchor.sequence),
            time: Tick::nearest(pass.time),
            physics: world.estimator.physics,
            list: None,
        };
        // A peer that has stopped answering may lack the anchor, which only a long header lets it find out.
        let in_reach = |anchor: &&Anchor| sequence - anchor.sequence < SHORT_REACH && self.answers(pass.now);
        (header, horizon.filter(in_reach).copied())
    }

    fn pack_binary(
        &mut self,
        world: &World,
        pass: Pass,
        rest: &mut &[u32],
        limit: usize,
        must: bool,
    ) -> Option<Anchor> {
        let (mut header, anchor) = self.header(world, pass);
        header.list = anchor.and_then(|_| self.flights.list_for(rest, &mut self.scratch.list));
        let list = header.list.map(|_| &self.scratch.list[..]);
        let mut writer = begin(
            &mut self.scratch.bits,
            world,
            (self.nonce, self.partner),
            limit,
            (&header, anchor.as_ref(), list),
        );
        if writer.len() > limit {
            return None;
        }
        let (views, flights) = (&mut self.views[..], &mut self.flights);
        let taken = accelerated(
            #[inline(always)]
            || fill(&mut writer, world, &header, rest, views, flights),
        );
        *rest = &rest[taken..];
        (taken > 0 || must).then(|| {
            self.out.extend_from_slice(writer.finish());
            Anchor::new(&header, anchor.as_ref())
        })
    }

    fn begin_json(&mut self, world: &World, pass: Pass, limit: usize) {
        let opening = self.partner.is_none();
        let header = StreamHeader {
            nonce: self.nonce,
            opening,
            time: pass.time,
            sender: opening.then(|| self.scratch.sender.take().unwrap_or_else(|| world.name.clone())),
        };
        self.scratch.text.begin(&header, self.next_sequence, limit, world.config.profile.as_ref());
        self.scratch.sender = header.sender;
    }

    fn pack_json(
        &mut self,
        world: &World,
        pass: Pass,
        rest: &mut &[u32],
        limit: usize,
        must: bool,
    ) -> Option<Anchor> {
        let sequence = self.next_sequence;
        self.begin_json(world, pass, limit);
        if self.scratch.text.len() > limit {
            return None;
        }
        // Removals go first, here and on arrival, since a new entity may have taken the name.
        let removed = self.farewells.send(sequence, |name| self.scratch.text.push_removal(name));
        let mut taken = 0;
        for &index in *rest {
            let view = &mut self.views[index as usize];
            let name = &world.details[index as usize].name;
            let incarnation =
                if view.shown { view.incarnation } else { self.farewells.next_incarnation(name) };
            if !push_item(&mut self.scratch, world, index, view, sequence, incarnation) {
                break;
            }
            if !view.shown {
                self.farewells.cancel(name);
            }
            view.incarnation = incarnation;
            self.flights.push(view.send(sequence, Listed::plain(index), 0, Memo::default()));
            taken += 1;
        }
        *rest = &rest[taken..];
        (taken > 0 || removed || must).then(|| {
            self.out.extend_from_slice(self.scratch.text.finish());
            Anchor::new(&Header { sequence, ..Header::default() }, None)
        })
    }
}

/// Writes as many of the entities as fit, and returns how many that is.
#[inline(always)]
fn fill<'a>(
    writer: &mut UpdateWriter<'a>,
    world: &'a World,
    header: &Header,
    entities: &[u32],
    views: &mut [View],
    flights: &mut Flights,
) -> usize {
    let mut taken = 0;
    for batch in entities.chunks(LANES) {
        writer.clear();
        for (lane, &index) in batch.iter().enumerate() {
            if let Some(update) = outgoing(world, index, &views[index as usize], header.time) {
                writer.load(lane, &update);
            }
        }
        let count = writer.write(batch, |index| outgoing(world, index, &views[index as usize], header.time));
        for (lane, &index) in batch[..count].iter().enumerate() {
            let (view, slot) = (&mut views[index as usize], &world.slots[index as usize]);
            let (listed, memo) = writer.written(lane, index);
            flights.push(if view.wants(slot) {
                view.send(header.sequence, listed, slot.ring.newest, memo)
            } else {
                view.send_removal(header.sequence, listed)
            });
        }
        taken += count;
        if count < batch.len() {
            break;
        }
    }
    taken
}

fn begin<'a>(
    (buffer, motion): &'a mut (Vec<u8>, Box<MotionWriter>),
    world: &'a World,
    (nonce, partner): (u32, Option<(u32, u8)>),
    limit: usize,
    header: (&Header, Option<&Anchor>, Option<&'a [Listed]>),
) -> UpdateWriter<'a> {
    buffer.resize(UpdateWriter::buffer_size(world.config.mtu), 0);
    UpdateWriter::new(
        (buffer, motion),
        limit,
        (&world.model, &world.name),
        (nonce, partner.map(|(_, tag)| tag)),
        header,
    )
}

/// Nothing if the entity is to be removed.
#[inline(always)]
fn outgoing<'a, 'b>(
    world: &'a World,
    index: u32,
    view: &'b View,
    packet_time: Tick,
) -> Option<Outgoing<'a, 'b>> {
    let slot = Some(&world.slots[index as usize]).filter(|slot| view.wants(slot))?;
    let (newest, acked) = (world.history.get(slot.ring.newest), world.history.get(view.acked_place));
    // Both ends must still hold the baseline: its place here not reused, and the peer's ring not overrun.
    // An empty state went out with its packet's time, which is not kept here, so it is no baseline.
    let usable = acked.round <= view.acked_round
        && view.sends_since_ack() < RETENTION
        && acked.state.flags != Flags::EMPTY;
    let change = (slot.attributes_changed > view.acked_round).then(|| {
        let details = &world.details[index as usize];
        ChangeRef {
            introduction: (view.acked_round == 0).then_some((&details.name, view.incarnation)),
            fields: Fields::from_fn(|field| details.field_rounds[field] > view.acked_round),
            attributes: &details.attributes,
            input_count: details.inputs.count,
            earlier_inputs: details.inputs_after(view.acked_round),
        }
    });
    Some(Outgoing {
        state: &newest.state,
        time: if newest.state.flags == Flags::EMPTY { packet_time } else { newest.time },
        baseline: usable.then_some((&acked.state, &view.acked_memo, acked.time)),
        baseline_sequence: (usable && view.shadowed).then_some(view.acked_sequence),
        change,
    })
}

fn push_item(
    scratch: &mut Scratch,
    world: &World,
    index: u32,
    view: &View,
    sequence: u64,
    incarnation: u8,
) -> bool {
    let details = &world.details[index as usize];
    scratch.inputs.count = details.inputs.count;
    details.inputs_after(view.acked_round).clone_into(&mut scratch.inputs.earlier);
    scratch.text.push(&ItemRef {
        id: &details.name,
        sequence,
        captured_at: details.captured_at,
        state: &details.state,
        attributes: &details.attributes,
        incarnation,
        inputs: &scratch.inputs,
    })
}

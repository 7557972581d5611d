//! Fills a peer's next packet.

use bytes::BytesMut;

use super::baselines::Baselines;
use super::store::V1Store;
use crate::delivery::Pong;
use crate::format::binary::{ChangeRef, Seal, read_request, write_pong};
use crate::format::cpu::accelerated;
use crate::format::interface::{Encoder, PacketPlan, PacketSize, Ping, Request};
use crate::format::quantise::{Flags, WireTime};
use crate::format::receive_error::ReceiveError;
use crate::format::v1::model::LANES;
use crate::format::v1::packet::{
    Anchor, Header, Listed, Outgoing, PacketStart, RETENTION, SHORT_REACH, UpdateWriter, WriterBuffers,
};
use crate::world::{AttributeSet, Views, World};

#[derive(Debug, Default)]
pub(crate) struct V1Encoder {
    baselines: Baselines,
    buffers: WriterBuffers,
    list: Vec<Listed>,
    /// A request with the padding that reading it needs.
    padded: Vec<u8>,
}

impl Encoder for V1Encoder {
    type Store = V1Store;

    fn write(
        &mut self,
        store: &V1Store,
        plan: &PacketPlan,
        views: &mut Views,
        entities: &[u32],
        out: &mut BytesMut,
    ) -> Option<usize> {
        let mut start = packet_start(store, plan, &self.baselines);
        start.header.list = start.anchor.and_then(|_| self.baselines.list_for(entities, &mut self.list));
        start.list = start.header.list.map(|_| &self.list[..]);
        let anchor = Anchor::new(&start.header, start.anchor.as_ref());
        let source = Source::new(store, plan, start.header.time);
        let mut writer = UpdateWriter::new(&mut self.buffers, start);
        if writer.len() > plan.limit {
            return None;
        }
        let baselines = &mut self.baselines;
        let taken = accelerated(
            #[inline(always)]
            || source.fill(&mut writer, plan.sequence, entities, views, baselines),
        );
        (taken > 0 || plan.is_keep_alive).then(|| {
            out.extend_from_slice(writer.finish());
            baselines.close_packet(anchor, plan.world.closed_round());
            taken
        })
    }

    fn measure(
        &mut self,
        store: &V1Store,
        plan: &PacketPlan,
        views: &Views,
        index: u32,
        _: Option<u32>,
    ) -> PacketSize {
        let start = packet_start(store, plan, &self.baselines);
        let source = Source::new(store, plan, start.header.time);
        let mut writer = UpdateWriter::new(&mut self.buffers, start);
        let header = writer.len();
        source.write_batch(&mut writer, &[index], views, &self.baselines);
        PacketSize { header, update: writer.len() - header }
    }

    fn on_acked(&mut self, sequence: u64, round: u64, views: &mut Views) {
        self.baselines.on_acked(sequence, round, views);
    }

    fn on_lost(&mut self, sequence: u64, views: &mut Views) {
        self.baselines.on_lost(sequence, views);
    }

    fn on_forgotten(&mut self, sequence: u64, _: &mut Views) {
        self.baselines.on_forgotten(sequence);
    }

    fn bytes_held(&self) -> usize {
        self.baselines.bytes_held()
    }

    fn restart(&mut self) {
        self.baselines = Baselines::default();
    }

    fn small_packet_bytes(&self) -> usize {
        40
    }

    fn read_request(&mut self, packet: &[u8], bitmap: &mut Vec<u8>) -> Result<Request, ReceiveError> {
        read_request(packet, Seal::Open, &mut self.padded, bitmap)
    }

    fn write_pong(&self, ping: Ping, pong: Pong, out: &mut Vec<u8>) {
        write_pong(out, Seal::Open, ping, pong);
    }
}

/// The start of a packet that has no list.
fn packet_start<'a>(store: &'a V1Store, plan: &PacketPlan<'a>, baselines: &Baselines) -> PacketStart<'a> {
    let horizon = baselines.horizon();
    // A peer that has stopped answering may lack the anchor, which only a long header lets it find out.
    let anchor = horizon.filter(|anchor| plan.sequence - anchor.sequence < SHORT_REACH && plan.is_answered);
    let is_out_of_range = plan.is_out_of_range;
    let header = Header {
        sequence: plan.sequence,
        horizon: horizon.map(|anchor| anchor.sequence),
        time: WireTime::nearest(plan.time),
        physics: if is_out_of_range {
            Header::unchanged_physics(anchor.as_ref())
        } else {
            store.estimator.physics
        },
        list: None,
        is_out_of_range,
    };
    PacketStart {
        model: &store.model,
        sender: &plan.world.name,
        nonce: plan.stream.nonce,
        tag: plan.stream.partner.map(|partner| partner.tag),
        header,
        anchor,
        list: None,
        limit: plan.limit,
        mtu: plan.mtu,
    }
}

/// Where a packet's updates come from.
#[derive(Clone, Copy)]
struct Source<'a> {
    store: &'a V1Store,
    world: &'a World,
    peer: Option<&'a str>,
    /// The packet's time.
    time: WireTime,
}

impl<'a> Source<'a> {
    fn new(store: &'a V1Store, plan: &PacketPlan<'a>, time: WireTime) -> Self {
        Self { store, world: plan.world, peer: plan.stream.peer_name.as_deref(), time }
    }

    /// Writes and logs as many of the entities as fit, and returns how many that is.
    #[inline(always)]
    fn fill(
        self,
        writer: &mut UpdateWriter<'a>,
        sequence: u64,
        entities: &[u32],
        views: &mut Views,
        baselines: &mut Baselines,
    ) -> usize {
        let mut taken = 0;
        for batch in entities.chunks(LANES) {
            let count = self.write_batch(writer, batch, views, baselines);
            for (lane, &index) in batch[..count].iter().enumerate() {
                let (listed, memo) = writer.written(lane, index);
                if views.note_sent(index, sequence) {
                    baselines.log_update(listed, self.store.rings.of(index).newest, memo);
                } else {
                    baselines.log_removal(listed);
                }
            }
            taken += count;
            if count < batch.len() {
                break;
            }
        }
        taken
    }

    #[inline(always)]
    fn write_batch(
        self,
        writer: &mut UpdateWriter<'a>,
        batch: &[u32],
        views: &Views,
        baselines: &Baselines,
    ) -> usize {
        writer.clear();
        for (lane, &index) in batch.iter().enumerate() {
            if let Some(update) = self.update(index, views, baselines) {
                writer.load(lane, &update);
            }
        }
        writer.write(batch, |index| self.update(index, views, baselines))
    }

    /// Nothing if the entity is to be removed.
    #[inline(always)]
    fn update<'b>(self, index: u32, views: &Views, baselines: &'b Baselines) -> Option<Outgoing<'a, 'b>> {
        let view = views.get(index).filter(|view| view.is_wanted())?;
        let newest = self.store.rings.newest(index);
        // Both ends must still hold the baseline: its place here not reused, and the peer's ring not overrun.
        // An empty state went out with its packet's time, which is not kept here, so it is no baseline.
        let usable = baselines.get(index).and_then(|baseline| {
            let acked = self.store.rings.get(baseline.place);
            let is_held = acked.round <= view.acked_round() && baseline.age() < RETENTION;
            (is_held && acked.state.flags != Flags::EMPTY).then_some((baseline, acked))
        });
        Some(Outgoing {
            state: &newest.state,
            time: if newest.state.flags == Flags::EMPTY { self.time } else { newest.time },
            baseline: usable.map(|(baseline, acked)| (&acked.state, &baseline.memo, acked.time)),
            baseline_sequence: usable
                .and_then(|(baseline, _)| baseline.is_ambiguous.then_some(baseline.sequence)),
            change: self.change(index, views, view.acked_round()),
        })
    }

    /// The attributes that the peer lacks. The game's fields go as keys of the data.
    #[inline(always)]
    fn change(self, index: u32, views: &Views, acked_round: u64) -> Option<ChangeRef<'a>> {
        let lacks_fields =
            self.world.fields(index).is_some_and(|fields| fields.changed_for(self.peer) > acked_round);
        (lacks_fields || self.world.status[index as usize].attributes_changed > acked_round).then(|| {
            let change = ChangeRef::of(self.world, index, views);
            ChangeRef {
                fields: if lacks_fields { change.fields.with(AttributeSet::DATA) } else { change.fields },
                attributes: self.world.details[index as usize].attributes_with_fields(self.peer),
                ..change
            }
        })
    }
}

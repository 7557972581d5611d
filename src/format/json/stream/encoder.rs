//! Fills a peer's next message.

use bytes::BytesMut;

use super::removals::PendingRemovals;
use super::store::JsonStore;
use crate::delivery::Pong;
use crate::format::interface::{Encoder, OwnRemovals, PacketPlan, PacketSize, Ping, Request, Withdrawn};
use crate::format::json::{
    ItemRef, Kind, Message, PacketWriter, Reader, StreamHeader, kind, read_feedback, write_pong,
};
use crate::format::packet_log::PacketLog;
use crate::format::receive_error::ReceiveError;
use crate::state::InputTrail;
use crate::world::{Presence, Views};

#[derive(Debug, Default)]
pub(crate) struct JsonEncoder {
    /// The indices of each message's entities.
    log: PacketLog<(), u32>,
    removals: PendingRemovals,
    writer: PacketWriter,
    /// Buffers that are kept from one message to the next.
    sender: Option<String>,
    inputs: InputTrail,
}

impl Encoder for JsonEncoder {
    type Store = JsonStore;

    fn write(
        &mut self,
        store: &JsonStore,
        plan: &PacketPlan,
        views: &mut Views,
        entities: &[u32],
        out: &mut BytesMut,
    ) -> Option<usize> {
        let is_out_of_range = self.removals.are_next_out_of_range();
        self.begin(store, plan, is_out_of_range);
        if self.writer.len() > plan.limit {
            return None;
        }
        // Removals go first, here and on arrival, since a new entity may have taken the name.
        let has_removals = self.removals.send(plan.sequence, |name| self.writer.push_removal(name));
        let mut taken = 0;
        for &index in entities {
            let (view, name) = (views.of(index), &plan.world.details[index as usize].name);
            let is_new = view.presence != Presence::Shown;
            if is_new {
                view.incarnation = self.removals.next_incarnation(name);
            }
            if !self.push_item(store, plan, index, views, views[index].incarnation) {
                break;
            }
            if is_new {
                self.removals.cancel(name);
            }
            views.note_sent(index, plan.sequence);
            self.log.push(index);
            taken += 1;
        }
        (taken > 0 || has_removals || plan.is_keep_alive).then(|| {
            out.extend_from_slice(self.writer.finish());
            self.log.close(plan.sequence, ());
            taken
        })
    }

    fn measure(
        &mut self,
        store: &JsonStore,
        plan: &PacketPlan,
        views: &Views,
        index: u32,
        _: Option<u32>,
    ) -> PacketSize {
        self.begin(store, plan, false);
        let header = self.writer.len();
        self.push_item(store, plan, index, views, u8::MAX);
        PacketSize { header, update: self.writer.len() - header }
    }

    fn on_acked(&mut self, sequence: u64, round: u64, views: &mut Views) {
        for &index in self.log.entries_of(&self.log.get(sequence)) {
            views.on_update_acked(index, sequence, round, true);
        }
        self.removals.arrived(sequence);
    }

    fn on_lost(&mut self, sequence: u64, views: &mut Views) {
        self.log.entries_of(&self.log.get(sequence)).for_each(|&index| views.on_lost(index, sequence));
        self.removals.lost(sequence);
    }

    fn on_forgotten(&mut self, _: u64, _: &mut Views) {
        self.log.drop_oldest();
    }

    fn on_withdrawn(&mut self, entity: Withdrawn, views: &mut Views) {
        views.end_removal(entity.index);
        self.removals.add(entity.name, entity.incarnation, entity.reason);
    }

    fn holds_back(&self, name: &str) -> bool {
        self.removals.is_leaving(name)
    }

    fn bytes_held(&self) -> usize {
        const REMOVAL_BYTES: usize = 256;
        self.log.bytes_held() + self.removals.len() * REMOVAL_BYTES
    }

    fn own_removals(&self) -> OwnRemovals {
        OwnRemovals { unacknowledged: self.removals.len(), are_waiting: self.removals.are_waiting() }
    }

    fn restart(&mut self) {
        self.log = PacketLog::default();
        self.removals = PendingRemovals::default();
    }

    fn small_packet_bytes(&self) -> usize {
        320
    }

    fn acks_are_optional(&self) -> bool {
        true
    }

    fn read_request(&mut self, packet: &[u8], bitmap: &mut Vec<u8>) -> Result<Request, ReceiveError> {
        if kind(packet) == Kind::Feedback {
            return read_feedback(packet, bitmap)?.map(Request::Feedback).ok_or(ReceiveError::WrongRecipient);
        }
        match Reader::new().read(packet)? {
            Message::Ping { t0 } => Ok(Request::Ping(Ping(t0.to_bits()))),
            _ => Err(ReceiveError::WrongRecipient),
        }
    }

    fn write_pong(&self, Ping(t0): Ping, Pong { received, replied }: Pong, out: &mut Vec<u8>) {
        out.clear();
        write_pong(out, f64::from_bits(t0), received.as_millis_f64(), replied.as_millis_f64());
    }
}

impl JsonEncoder {
    fn begin(&mut self, store: &JsonStore, plan: &PacketPlan, is_out_of_range: bool) {
        let opening = plan.stream.partner.is_none();
        let header = StreamHeader {
            nonce: plan.stream.nonce,
            opening,
            time: plan.time,
            is_out_of_range,
            sender: opening.then(|| self.sender.take().unwrap_or_else(|| plan.world.name.clone())),
        };
        self.writer.begin(&header, plan.sequence, plan.limit, store.rounding.as_ref());
        self.sender = header.sender;
    }

    /// Returns whether it fits.
    fn push_item(
        &mut self,
        store: &JsonStore,
        plan: &PacketPlan,
        index: u32,
        views: &Views,
        incarnation: u8,
    ) -> bool {
        let (details, latest) = (&plan.world.details[index as usize], &store.latest[index as usize]);
        let inputs = details.inputs_for(views[index].acked_round(), views.old_inputs(index));
        self.inputs.count = inputs.count;
        inputs.earlier.clone_into(&mut self.inputs.earlier);
        self.writer.push(&ItemRef {
            id: &details.name,
            sequence: plan.sequence,
            captured_at: latest.captured_at,
            state: &latest.state,
            attributes: details.attributes_with_fields(plan.stream.peer_name.as_deref()),
            incarnation,
            inputs: &self.inputs,
        })
    }
}

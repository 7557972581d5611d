//! The encoder of one peer. It holds no states: only which packets the peer has had.

use bytes::BytesMut;

use super::acks::{Acks, Packet};
use super::assembly::{Assembled, Footing, Job, Workspace};
use super::store::V2Store;
use crate::delivery::{Feedback, Parcel, Pong, Reset};
use crate::format::binary::{Seal, read_request, write_pong};
use crate::format::cpu::accelerated;
use crate::format::interface::{Encoder, PacketPlan, PacketSize, Ping, Request};
use crate::format::receive_error::ReceiveError;
use crate::format::v2::fields::FieldsEncoder;
use crate::format::v2::packet::{SHORT_REACH, echo_of, parcel_overhead, seal, seal_bytes};
use crate::world::Views;

#[derive(Debug, Default)]
pub(crate) struct V2Encoder {
    acks: Acks,
    nonce: u32,
    fields: Option<Box<FieldsEncoder>>,
    /// A request with the padding that reading it needs.
    padded: Vec<u8>,
}

impl V2Encoder {
    #[inline(always)]
    fn footing(
        &self,
        store: &V2Store,
        plan: &PacketPlan,
        entities: &[u32],
        workspace: &mut Workspace,
    ) -> Footing {
        // A peer that has stopped answering may lack the anchor, which only a long header lets it find out.
        let near = self
            .acks
            .horizon
            .filter(|(horizon, _)| plan.sequence - horizon < SHORT_REACH && plan.is_answered);
        Footing {
            horizon: self.acks.horizon.map(|(horizon, _)| horizon),
            anchor: near.map(|(_, packet)| packet.anchor),
            knows_parameters: self.acks.revision == Some(store.source.parameters.revision),
            reference: near.and_then(|_| self.acks.reference_for(entities, &mut workspace.reference)),
        }
    }

    fn assemble(
        &mut self,
        store: &V2Store,
        plan: &PacketPlan,
        views: &Views,
        entities: &[u32],
        workspace: &mut Workspace,
    ) -> Option<Assembled> {
        if let (None, Some(schema)) = (&self.fields, &store.source.schema) {
            self.fields = Some(Box::new(FieldsEncoder::new(schema)));
        }
        accelerated(
            #[inline(always)]
            || {
                let footing = self.footing(store, plan, entities, workspace);
                let job = Job { source: &store.source, plan, views, footing };
                workspace.assemble(job, self.fields.as_deref_mut(), entities)
            },
        )
    }
}

impl Encoder for V2Encoder {
    type Store = V2Store;

    fn write(
        &mut self,
        store: &V2Store,
        plan: &PacketPlan,
        views: &mut Views,
        entities: &[u32],
        out: &mut BytesMut,
    ) -> Option<usize> {
        store.workspaces.with(|workspace| {
            let assembled = self.assemble(store, plan, views, entities, workspace);
            let Assembled { entities, bytes, anchor, has_parameters } =
                assembled.filter(|it| it.entities > 0 || plan.is_keep_alive)?;
            let bytes = &mut workspace.bytes[..bytes];
            let trailer = seal(bytes, plan.stream.nonce, plan.sequence);
            out.extend_from_slice(bytes);
            if let Some(trailer) = trailer {
                out.extend_from_slice(&trailer);
            }

            self.nonce = plan.stream.nonce;
            let packet = Packet {
                anchor,
                echo: echo_of(bytes),
                round: plan.world.closed_round() as u16,
                revision: has_parameters.then_some(store.source.parameters.revision),
                follows_trends: store.source.model.follows_trends(),
                is_acked: false,
            };
            self.acks.on_sent(plan.sequence, packet, &workspace.roster, views);
            Some(entities)
        })
    }

    fn measure(
        &mut self,
        store: &V2Store,
        plan: &PacketPlan,
        views: &Views,
        index: u32,
        beside: Option<u32>,
    ) -> PacketSize {
        store.workspaces.with(|workspace| {
            let small_packet_bytes = self.small_packet_bytes();
            let mut size_of = |entities: &[u32]| {
                let assembled = self.assemble(store, plan, views, entities, workspace);
                assembled.filter(|it| it.entities == entities.len()).map(|it| it.bytes + seal_bytes(it.bytes))
            };
            // Updates share the parameters, the roster and much of their marks, which only the first pays for.
            if let Some(other) = beside
                && let Some(both) = size_of(&[index.min(other), index.max(other)])
                && let Some(without) = size_of(&[other])
            {
                let update = both.saturating_sub(without);
                return PacketSize { header: without.saturating_sub(update).min(small_packet_bytes), update };
            }
            let [header, whole] = [&[][..], &[index]].map(|entities| size_of(entities).unwrap_or(plan.limit));
            PacketSize { header, update: whole.saturating_sub(header) }
        })
    }

    fn fragment_space(
        &mut self,
        store: &V2Store,
        plan: &PacketPlan,
        views: &Views,
        parcel: &Parcel,
    ) -> Option<usize> {
        let empty = store.workspaces.with(|workspace| self.assemble(store, plan, views, &[], workspace))?;
        let overhead = empty.bytes + parcel_overhead(parcel) + seal_bytes(plan.limit);
        plan.limit.checked_sub(overhead).filter(|&space| space > 0)
    }

    fn on_acked(&mut self, sequence: u64, round: u64, views: &mut Views) {
        self.acks.on_acked(sequence, round, views);
    }

    fn on_lost(&mut self, sequence: u64, views: &mut Views) {
        self.acks.on_lost(sequence, views);
    }

    fn on_forgotten(&mut self, sequence: u64, views: &mut Views) {
        self.acks.on_forgotten(sequence, views);
    }

    fn bytes_held(&self) -> usize {
        self.acks.bytes_held()
    }

    fn shrink_to_fit(&mut self) {
        self.acks.shrink_to_fit();
    }

    fn restart(&mut self) {
        self.acks = Acks::default();
        self.fields = None;
    }

    fn small_packet_bytes(&self) -> usize {
        40
    }

    fn read_request(&mut self, packet: &[u8], bitmap: &mut Vec<u8>) -> Result<Request, ReceiveError> {
        Ok(match read_request(packet, Seal::Sealed, &mut self.padded, bitmap)? {
            Request::Feedback(Feedback::Reset(reset)) if reset.stream != self.nonce => {
                let named =
                    self.acks.echoed_by(&reset).map(|sequence| Reset { stream: self.nonce, sequence });
                named.map_or(Request::Stale, |reset| Request::Feedback(Feedback::Reset(reset)))
            }
            request => request,
        })
    }

    fn write_pong(&self, ping: Ping, pong: Pong, out: &mut Vec<u8>) {
        write_pong(out, Seal::Sealed, ping, pong);
    }
}

//! Makes the packets of one channel, under the budget and the congestion controller of its link's stream.

use std::collections::VecDeque;

use bytes::Bytes;

use super::channel::Channel;
use crate::format::room_messages::MessagePacket;
use crate::state::PeerId;
use crate::stream::{Carrier, Format};

/// One poll's packets to one peer.
pub struct Shipment<'a> {
    pub peer: PeerId,
    pub channel: &'a mut Channel,
    /// What its packets are marked with.
    pub mark: u32,
    pub format: Format,
    pub outbox: &'a mut VecDeque<(PeerId, Bytes)>,
}

impl Shipment<'_> {
    pub fn send(mut self, mut carrier: Carrier<'_>) {
        if self.channel.outgoing.is_waiting() {
            self.channel.outgoing.refill(carrier.conditions());
            while self.send_frame(&mut carrier).is_some() {}
        }
        carrier.close();
        // Like the stream's acks, this one is outside the budget. A full link could otherwise stall the other way.
        if self.channel.incoming.owes_ack() {
            let ack = self.channel.incoming.take_ack();
            self.dispatch(&MessagePacket { channel: self.mark, ack, ..MessagePacket::default() });
        }
    }

    fn send_frame(&mut self, carrier: &mut Carrier<'_>) -> Option<()> {
        let Channel { outgoing, incoming, .. } = &mut *self.channel;
        let (limit, has_ack) = (carrier.space().min(carrier.conditions().mtu), incoming.owes_ack());
        let space_beside =
            |escort_bytes| MessagePacket::frame_space(self.format, limit, escort_bytes, has_ack);
        let escort = outgoing.has_frame(space_beside(usual_escort_bytes(self.format)));
        let escort = escort.then(|| carrier.empty_packet())??;
        let escort_bytes = escort.len();
        let Some(frame) = outgoing.take_frame(space_beside(escort_bytes)) else {
            // The stream counts it as sent.
            self.outbox.push_back((self.peer, escort));
            return None;
        };
        let ack = has_ack.then(|| incoming.take_ack()).flatten();
        let bytes = self.dispatch(&MessagePacket {
            channel: self.mark,
            escort: Some(escort),
            ack,
            frame: Some(frame),
        });
        debug_assert!(bytes <= limit);
        carrier.charge(bytes - escort_bytes);
        Some(())
    }

    /// Returns the packet's length.
    fn dispatch(&mut self, packet: &MessagePacket) -> usize {
        let packet = packet.write(self.format);
        let length = packet.len();
        self.outbox.push_back((self.peer, packet));
        length
    }
}

/// What a stream's packet without states usually takes at most.
fn usual_escort_bytes(format: Format) -> usize {
    if format == Format::Json { 96 } else { 24 }
}

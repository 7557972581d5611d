//! The methods of a room that concern messages.

use super::Room;
use crate::format::room_messages::MessagePacket;
use crate::room::error::RoomError;
use crate::state::{Message, PeerId, Timestamp};

impl Room {
    /// Sends a message to the peer of this name: one of the [`members`](Self::members), or one that was added and
    /// is still to be heard. It gets an [`Event::Message`](crate::room::Event::Message).
    ///
    /// A reliable message that is accepted arrives once and in order, or else
    /// [`Event::Undelivered`](crate::room::Event::Undelivered) follows here.
    pub fn send(&mut self, to: &str, message: &Message) -> Result<(), RoomError> {
        self.messages.send(&mut self.session, &self.ownership.table, Some(to), message)
    }

    /// Like [`send`](Self::send), to every other peer. A spoke sends it once, and the relay passes it on.
    ///
    /// A peer that it cannot reach is no error, but is reported by
    /// [`Event::Undelivered`](crate::room::Event::Undelivered).
    pub fn broadcast(&mut self, message: &Message) -> Result<(), RoomError> {
        self.messages.send(&mut self.session, &self.ownership.table, None, message)
    }

    pub(super) fn receive_messages(
        &mut self,
        peer: PeerId,
        now: Timestamp,
        packet: &[u8],
    ) -> Result<(), RoomError> {
        let packet = MessagePacket::read(packet, self.session.config.stream.format())?;
        let states = packet.escort.as_ref().map_or(Ok(()), |escort| self.receive_states(peer, now, escort));
        states.and(self.messages.receive(&mut self.session, &mut self.ownership.table, peer, now, &packet))
    }
}

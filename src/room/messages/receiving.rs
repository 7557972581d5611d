//! Takes in a packet's acknowledgement and its frame, and sorts the records that it completes.

use super::channel::Arrival;
use super::inbox::{Inbox, Undelivered};
use super::link::Links;
use super::record::{Record, Route};
use super::relaying::Relay;
use crate::delivery::{self, FrameFault, queued_bytes};
use crate::format::room_messages::MessagePacket;
use crate::room::config::Role;
use crate::room::entities::Table;
use crate::room::error::RoomError;
use crate::room::session::Session;
use crate::state::limits::MAX_QUEUED_BYTES;
use crate::state::{PeerId, Timestamp};
use crate::stream::{PacketError, ReceiveError};

/// The parts of a room that a packet from one peer involves.
pub struct Reception<'a> {
    pub links: &'a mut Links,
    pub inbox: &'a mut Inbox,
    pub session: &'a mut Session,
    pub table: &'a mut Table,
    pub peer: PeerId,
}

impl Reception<'_> {
    /// A packet of another channel is a stray or a replay, and does nothing. A bad record costs only itself.
    pub fn receive(&mut self, now: Timestamp, packet: &MessagePacket) -> Result<(), RoomError> {
        let Self { links, inbox, session, peer, .. } = self;
        let link = links.by_peer.get_mut(peer).filter(|_| session.membership[*peer].is_heard());
        let Some(channel) = link.and_then(|link| link.admit(packet.channel)) else { return Ok(()) };
        if packet.ack.as_ref().is_some_and(|ack| !channel.acknowledge(now, ack, session.clock.uptime())) {
            return Err(malformed("it acknowledges messages that were never sent"));
        }
        let Some(frame) = &packet.frame else { return Ok(()) };

        // The count is the room's and not the channel's, which a peer could otherwise reset by starting another.
        let unread = match session.role() {
            Role::Spoke => inbox.bytes(),
            Role::Mesh | Role::Relay => inbox.bytes_from(&session.membership[*peer].name),
        };
        let (mut next_number, mut records) = (channel.incoming.delivered(), Vec::new());
        let taken = match unread + channel.transit.held_bytes {
            MAX_QUEUED_BYTES.. => Err(FrameFault::InboxFull),
            _ => channel.incoming.receive(frame, &mut records),
        };
        taken.map_err(|fault| match fault {
            FrameFault::InboxFull => RoomError::QueueFull(vec![session.name().to_owned()]),
            FrameFault::Malformed(reason) => malformed(reason),
        })?;
        records.iter().for_each(|record| channel.incoming.release(record.bytes.len()));

        let mut outcome = Ok(());
        for record in records {
            let number = record.is_reliable.then_some(next_number);
            next_number += u64::from(record.is_reliable);
            outcome = outcome.and(self.sort(record, number));
        }
        outcome
    }

    fn sort(&mut self, record: delivery::Record, number: Option<u64>) -> Result<(), RoomError> {
        let Self { links, inbox, session, table, peer } = self;
        let (cost, arrived_at) = (queued_bytes(record.bytes.len()), session.clock.uptime());
        match (Record::read(record.bytes).map_err(ReceiveError::from)?, session.role()) {
            (Record::Letter(letter), Role::Relay) => Relay { links, inbox, session, table }
                .accept(*peer, Arrival { letter, number, cost, arrived_at }),
            (Record::Letter(letter), role) => {
                let sender = match &letter.route {
                    Route::Direct => session.membership[*peer].name.clone(),
                    Route::Via(sender) if role == Role::Spoke && sender != session.name() => sender.clone(),
                    _ => return Err(malformed("a message has a route that its sender may not use")),
                };
                inbox.push(table, &sender, *peer, Arrival { letter, number, cost, arrived_at });
                Ok(())
            }
            (Record::Settled { count }, Role::Spoke) => {
                let is_sound = links.channel(session, *peer).note_settled(count);
                is_sound.then_some(()).ok_or_else(|| malformed("it settles messages that were never sent"))
            }
            (Record::Failed { number, to, reason }, Role::Spoke) => {
                let most = session.config.max_peers;
                let message = links.channel(session, *peer).note_failed(number, most);
                let message =
                    message.ok_or_else(|| malformed("it fails a message that is not on its way"))?;
                inbox.report(Undelivered { to, message, reason });
                Ok(())
            }
            _ => Err(malformed("it has a receipt, which only a relay may send")),
        }
    }
}

fn malformed(reason: &'static str) -> RoomError {
    ReceiveError::from(PacketError::Malformed(reason)).into()
}

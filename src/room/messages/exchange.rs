//! All of a room's messages, and the order in which the parts run.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;

use super::channel::Channel;
use super::inbox::Inbox;
use super::link::Links;
use super::receiving::Reception;
use super::relaying::Relay;
use super::sending;
use super::transmit::Shipment;
use crate::format::room_messages::MessagePacket;
use crate::room::config::Role;
use crate::room::entities::Table;
use crate::room::error::RoomError;
use crate::room::ownership::{Ownership, takeover, withholding};
use crate::room::session::Session;
use crate::state::{Message, PeerId, Timestamp};

/// How long a peer may take to acknowledge a frame, beyond the round trips that were measured.
const ACK_DELAY: Duration = Duration::from_millis(40);
/// How often a loop that sleeps between events is woken while messages are on their way.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Debug, Default)]
pub struct Exchange {
    links: Links,
    pub inbox: Inbox,
    outbox: VecDeque<(PeerId, Bytes)>,
    /// A message was queued, or a packet of them has come, since packets were last made.
    has_news: bool,
}

impl Exchange {
    /// Queues a message for the peer of this name, or for all.
    pub fn send(
        &mut self,
        session: &mut Session,
        table: &Table,
        to: Option<&str>,
        message: &Message,
    ) -> Result<(), RoomError> {
        self.has_news = true;
        match to {
            Some(to) => sending::send(&mut self.links, session, table, to, message),
            None => sending::broadcast(&mut self.links, &mut self.inbox, session, table, message),
        }
    }

    /// Takes in all of a packet but its escort.
    pub fn receive(
        &mut self,
        session: &mut Session,
        table: &mut Table,
        peer: PeerId,
        now: Timestamp,
        packet: &MessagePacket,
    ) -> Result<(), RoomError> {
        self.has_news = true;
        let Self { links, inbox, .. } = self;
        Reception { links, inbox, session, table, peer }.receive(now, packet)
    }

    /// Call it after a packet of a peer's stream. A channel that the peer has given up has to end at once, or
    /// messages that are sent before the next poll would fail with it.
    pub fn review_link(&mut self, session: &mut Session, peer: PeerId) {
        self.links.review(session, &mut self.inbox, peer);
    }

    pub fn remove_peer(&mut self, session: &mut Session, peer: PeerId) {
        self.links.remove(session, &mut self.inbox, peer);
        self.outbox.retain(|&(to, _)| to != peer);
    }

    /// Whether no message is on its way from or through this peer.
    pub fn is_idle(&self) -> bool {
        self.links.by_peer.values().all(|link| link.channel.is_idle())
    }

    /// Settles what has arrived or failed, passes messages on, and lets out the removals and the goodbye that
    /// have waited for them.
    pub fn settle(&mut self, ownership: &mut Ownership, session: &mut Session) {
        let Self { links, inbox, .. } = self;
        for peer in links.by_peer.keys().copied().collect::<Vec<_>>() {
            links.review(session, inbox, peer);
        }
        if session.role() == Role::Relay {
            let mut relay = Relay { links, inbox, session, table: &mut ownership.table };
            relay.forward_held();
            relay.report_settled();
        }
        withholding::disclose_due(ownership, session);
        if session.membership.has_last_words && self.is_idle() && !session.mentions.is_withholding() {
            session.membership.has_last_words = false;
            takeover::update_greetings(ownership, session);
        }
    }

    /// Makes the packets of messages that are due. If there may be any, the streams' packets are made first,
    /// since messages get what those leave and should not arrive ahead of their entities. Returns whether they were.
    pub fn load(&mut self, session: &mut Session, now: Timestamp) -> bool {
        self.has_news = false;
        let Session { membership, publisher, config, .. } = session;
        let mut due = Vec::new();
        for (&peer, link) in &mut self.links.by_peer {
            let (partner, channel) = (link.open_partner(&membership[peer]), &mut link.channel);
            channel.outgoing.repair_losses(now.within_wire(), ACK_DELAY);
            let has_cargo = partner.is_some() && channel.outgoing.is_waiting();
            publisher.expect_cargo(peer, has_cargo);
            if let Some(partner) = partner.filter(|_| has_cargo || channel.incoming.owes_ack()) {
                due.push((peer, Channel::id(channel.token, partner), channel));
            }
        }
        if due.is_empty() {
            return false;
        }
        self.outbox.extend(std::iter::from_fn(|| publisher.poll_transmit(now)));
        for (peer, mark, channel) in due {
            let carrier = publisher.carrier(peer).expect("a link is removed with its peer");
            Shipment { peer, channel, mark, format: config.stream.format(), outbox: &mut self.outbox }
                .send(carrier);
        }
        true
    }

    pub fn pop_packet(&mut self) -> Option<(PeerId, Bytes)> {
        self.outbox.pop_front()
    }

    pub fn poll_timeout(&self, session: &Session) -> Option<Timestamp> {
        let now = session.clock.now();
        if self.has_news || !self.outbox.is_empty() {
            return Some(now);
        }
        let is_busy = !self.is_idle() || !self.inbox.is_empty() || session.mentions.is_withholding();
        is_busy.then(|| now + POLL_INTERVAL)
    }
}

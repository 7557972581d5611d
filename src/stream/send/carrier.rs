//! Lets a layer above send cargo under a stream's budget and congestion control.
//!
//! The layer asks for [space](crate::Sender::request_cargo_space), polls the sender, puts its cargo with the
//! packets that it got or with [empty ones](Carrier::empty_packet), and [charges](Carrier::charge) for it.

use bytes::Bytes;

use super::cargo::LastBudget;
use super::connection::Purpose;
use super::peer::Peer;
use super::shared::Shared;
use crate::delivery::Conditions;
use crate::state::EntityId;

/// The stream to one peer.
#[derive(Debug)]
pub(crate) struct Carrier<'a> {
    pub(super) shared: &'a Shared,
    pub(super) peer: &'a mut Peer,
}

/// What a peer has of an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sight {
    /// It does not see the entity, and is not about to.
    None,
    Coming,
    Acknowledged,
}

impl Carrier<'_> {
    /// Sets this many bytes of the budget aside with each packet, until they are charged for.
    pub fn set_framing(&mut self, bytes: usize) {
        self.peer.connection.hold.framing = bytes;
    }

    /// Keeps states out of this many bytes of the budget, which they could otherwise leave too full for cargo.
    pub fn keep_space(&mut self, bytes: usize) {
        self.peer.connection.hold.kept = bytes;
    }

    /// The number of the next packet.
    pub fn next_sequence(&self) -> u64 {
        self.peer.connection.next_sequence()
    }

    /// Whether space was asked for, and the poll fell on a beat of the peer's send rate.
    pub fn is_beat(&self) -> bool {
        self.peer.connection.hold.chance.is_some_and(|chance| chance.pass.is_beat)
    }

    /// The bytes that the link and the budget have left for cargo in this poll, besides the framing.
    pub fn space(&self) -> usize {
        let connection = &self.peer.connection;
        connection.hold.chance.map_or(0, |chance| connection.bytes_left(chance.byte_limit))
    }

    pub fn conditions(&self) -> Conditions {
        let (connection, mut conditions) =
            (&self.peer.connection, self.peer.connection.conditions(self.shared));
        conditions.has_queue &= connection.congestion.suspects_queue_despite_frames();
        conditions
    }

    /// Takes the budget from a stream that is about to end, for the cargo that is left.
    pub fn take_budget(&mut self) -> Option<LastBudget> {
        Some(LastBudget { budget: self.peer.connection.budget.take()?, clock: self.shared.clock.clone() })
    }

    /// A packet without states, whose acknowledgement tells the congestion controller of the cargo's fate.
    pub fn empty_packet(&mut self) -> Option<Bytes> {
        let limit = self.space();
        let Peer { connection, views, .. } = &mut *self.peer;
        debug_assert!(!connection.has_packets());
        let pass = connection.hold.chance?.pass;
        connection.send(self.shared, pass, views, Purpose::KeepAlive, &[], limit)?;
        connection.pop()
    }

    /// Counts the framing and the cargo that have gone with the packets since the last call.
    pub fn charge(&mut self, bytes: usize) {
        self.peer.connection.charge(self.shared.clock.now(), bytes);
    }

    /// Ends this poll's chance to send cargo.
    pub fn close(&mut self) {
        self.peer.connection.hold.chance = None;
    }

    /// Whether the peer will see an entity after the next states are sent, as things stand.
    pub fn will_see(&self, entity: EntityId) -> bool {
        let (Shared { world, store, .. }, Peer { relevance, views, .. }) = (self.shared, &*self.peer);
        world.ids.contains(entity)
            && relevance
                .will_include(world, entity.index, views.is_relevant(entity.index), |it| store.state(it))
    }

    pub fn sight(&self, entity: EntityId) -> Sight {
        let is_live = self.shared.world.ids.contains(entity);
        match self
            .peer
            .views
            .get(entity.index)
            .filter(|_| is_live && self.peer.views.is_relevant(entity.index))
        {
            Some(view) if view.is_wanted() && view.acked_round() > 0 => Sight::Acknowledged,
            Some(_) => Sight::Coming,
            None if self.will_see(entity) => Sight::Coming,
            None => Sight::None,
        }
    }
}

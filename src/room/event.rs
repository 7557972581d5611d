//! Events are the differences between the room and what the application was last told, so that
//! other peers cannot pile them up, however seldom they are polled. Messages have a limit of their own.

use std::collections::{BTreeSet, VecDeque};
use std::mem;

use super::entities::Table;
use super::error::DeliveryFailure;
use super::membership::Membership;
use super::messages::{Inbox, Undelivered};
use super::session::Session;
use crate::state::fields::FieldSet;
use crate::state::{EntityId, Message};

/// Something that the application has to apply to its world. See [`Room::poll_event`](super::Room::poll_event).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The peer of this name is in the room, for the first time or again.
    PeerJoined(String),
    /// The peer of this name has left, was removed or has fallen silent.
    PeerLeft(String),
    /// Another peer or a saved room brought this entity. Create it, hidden, from its description.
    Spawned(EntityId),
    /// Destroy this entity.
    Removed {
        /// Its handle, which is no longer valid.
        id: EntityId,
        /// Its name.
        name: String,
    },
    /// The entity has changed owner, possibly back to the same one. Reset its corrector.
    OwnerChanged(EntityId),
    /// Make this body kinematic.
    MakeKinematic(EntityId),
    /// Make this body dynamic, keeping its velocities.
    MakeDynamic(EntityId),
    /// Draw this entity from now on, and let it take part in physics.
    Show(EntityId),
    /// Another peer or a saved room has set, changed or unset some of the entity's [fields](crate::fields).
    #[non_exhaustive]
    Fields {
        /// The entity.
        id: EntityId,
        /// The fields that have changed since the last such event, possibly back to the same value.
        changed: FieldSet,
    },
    /// Another peer has [sent](super::Room::send) this.
    #[non_exhaustive]
    Message {
        /// That peer's name.
        from: String,
        /// The message, with this room's handle of the entity that it is about.
        message: Message,
    },
    /// The room has given up on a reliable message that this peer sent. The message may still have arrived.
    #[non_exhaustive]
    Undelivered {
        /// The peer that it was for. For a spoke's broadcast, the relay's name stands for every peer.
        to: String,
        /// The message, as it was sent.
        message: Message,
        /// Why.
        reason: DeliveryFailure,
    },
}

#[derive(Debug, Default)]
pub(super) struct EventQueue {
    queue: VecDeque<Event>,
    /// The peers that the application believes to be in the room.
    announced_members: BTreeSet<String>,
}

impl EventQueue {
    pub fn poll(&mut self, table: &mut Table, session: &mut Session, inbox: &mut Inbox) -> Option<Event> {
        self.queue.extend(table.drain_removed().map(|(id, name)| Event::Removed { id, name }));
        // The last messages of a peer come before the news that it has left.
        let has_left =
            |name: &str| self.announced_members.contains(name) && !session.membership.is_member(name);
        if self.queue.is_empty() && !inbox.senders().any(has_left) && session.membership.take_changed() {
            self.announce_members(&session.membership);
        }
        while self.queue.is_empty() {
            // An entity that lingers for its messages has to go before its namesake comes.
            if table.has_superseded() && self.announce_message(table, session, inbox) {
                continue;
            }
            if let Some(id) = table.pop_changed() {
                self.announce(table, id);
            } else if !self.announce_message(table, session, inbox) {
                let Undelivered { to, message, reason } = inbox.pop_undelivered()?;
                return Some(Event::Undelivered { to, message, reason });
            }
        }
        self.queue.pop_front()
    }

    /// Queues the next message that is due, or first the news of its entity. Returns false if none is due.
    fn announce_message(&mut self, table: &mut Table, session: &Session, inbox: &mut Inbox) -> bool {
        let Some(due) = inbox.next_due(table, session, &self.announced_members) else { return false };
        match due.entity.filter(|&id| table.take_changed(id)) {
            Some(id) => self.announce(table, id),
            None => {
                let message = inbox.take(&due, table);
                self.queue.push_back(Event::Message { from: due.from, message });
            }
        }
        true
    }

    fn announce_members(&mut self, membership: &Membership) {
        let members: BTreeSet<String> = membership.names().map(str::to_owned).collect();
        self.queue.extend(self.announced_members.difference(&members).cloned().map(Event::PeerLeft));
        self.queue.extend(members.difference(&self.announced_members).cloned().map(Event::PeerJoined));
        self.announced_members = members;
    }

    fn announce(&mut self, table: &mut Table, id: EntityId) {
        let is_placed = table.world_state(id).is_some();
        let entry = &mut table[id];
        if !mem::replace(&mut entry.announced.exists, true) {
            self.queue.push_back(Event::Spawned(id));
        }
        if mem::take(&mut entry.announced.owner_is_outdated) {
            self.queue.push_back(Event::OwnerChanged(id));
        }
        let changed = entry.fields.take_unannounced();
        if !changed.is_empty() {
            self.queue.push_back(Event::Fields { id, changed });
        }
        if !is_placed && !entry.announced.shown {
            return;
        }
        let kinematic = entry.is_kinematic();
        if !entry.is_body() {
            entry.announced.kinematic = None;
        } else if entry.announced.kinematic.replace(kinematic) != Some(kinematic) {
            self.queue.push_back(if kinematic { Event::MakeKinematic(id) } else { Event::MakeDynamic(id) });
        }
        if !mem::replace(&mut entry.announced.shown, true) {
            self.queue.push_back(Event::Show(id));
        }
    }
}

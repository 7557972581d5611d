//! Events are the differences between the room and what the application was last told, so that
//! other peers cannot pile them up, however seldom they are polled.

use std::collections::{BTreeSet, VecDeque};

use super::Room;
use crate::{EntityId, NetState, Timestamp};

/// Something that the application has to apply to its world. See [`Room::poll_event`].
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
    /// The entity has changed hands, perhaps there and back. Reset its corrector.
    OwnerChanged(EntityId),
    /// Make this body kinematic.
    MakeKinematic(EntityId),
    /// Make this body dynamic, keeping its velocities.
    MakeDynamic(EntityId),
    /// Draw this entity from now on, and let it take part in physics.
    Show(EntityId),
}

/// What the application was told of one entity.
#[derive(Debug, Default)]
pub(super) struct Announced {
    pub exists: bool,
    pub shown: bool,
    pub kinematic: Option<bool>,
    pub owes_handover: bool,
}

/// What the application was told of the peers, and what it is about to be told.
#[derive(Debug, Default)]
pub(super) struct Bulletin {
    pub queue: VecDeque<Event>,
    pub members: BTreeSet<String>,
    pub members_changed: bool,
}

impl Room {
    /// Runs the room's timers and gives the next event. Call it until `None` on every tick, after
    /// receiving and before [`tick`](Self::tick).
    ///
    /// Bodies are claimed and taken over here alone, so that the new owner can set their states before any are sent.
    /// The ownership timers start at the first call that passes the time, so add the known peers before it.
    pub fn poll_event(&mut self, now: Timestamp) -> Option<Event> {
        self.run_timers(now);
        self.run_claim_timers(now);
        if self.bulletin.queue.is_empty() && std::mem::take(&mut self.bulletin.members_changed) {
            self.announce_members();
        }
        while self.bulletin.queue.is_empty() {
            let id = self.table.changed.pop_first()?;
            self.announce(id);
        }
        self.bulletin.queue.pop_front()
    }

    fn announce_members(&mut self) {
        let members: BTreeSet<String> = self.members().map(str::to_owned).collect();
        let told = &self.bulletin.members;
        self.bulletin.queue.extend(told.difference(&members).cloned().map(Event::PeerLeft));
        self.bulletin.queue.extend(members.difference(told).cloned().map(Event::PeerJoined));
        self.bulletin.members = members;
    }

    fn announce(&mut self, id: EntityId) {
        let is_placed = self.table.in_world(id).is_some();
        let (entry, queue) = (&mut self.table[id], &mut self.bulletin.queue);
        if !std::mem::replace(&mut entry.announced.exists, true) {
            queue.push_back(Event::Spawned(id));
        }
        if std::mem::take(&mut entry.announced.owes_handover) {
            queue.push_back(Event::OwnerChanged(id));
        }
        if !is_placed && !entry.announced.shown {
            return;
        }
        let kinematic = entry.is_kinematic();
        if matches!(entry.state, NetState::Body2(_) | NetState::Body3(_))
            && entry.announced.kinematic.replace(kinematic) != Some(kinematic)
        {
            queue.push_back(if kinematic { Event::MakeKinematic(id) } else { Event::MakeDynamic(id) });
        }
        if !std::mem::replace(&mut entry.announced.shown, true) {
            queue.push_back(Event::Show(id));
        }
    }
}

//! What the application reads of a room's entities.

use std::fmt;
use std::time::Duration;

use super::Room;
use super::table::{Custody, Entry};
use crate::{
    Dim, EntityId, MoverNetState, NetState, NetworkApplyContext, Payload, RigidBodyNetState, Timestamp,
};

/// A view of one entity in a [`Room`].
#[derive(Clone, Copy)]
pub struct Entity<'a> {
    room: &'a Room,
    id: EntityId,
    entry: &'a Entry,
}

impl<'a> Entity<'a> {
    /// Its handle in this room.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// Its name, which is the same on every peer.
    pub fn name(&self) -> &'a str {
        &self.entry.name
    }

    /// Its latest state in the world, or `None` while it waits for its first owner or its parent.
    pub fn state(&self) -> Option<NetState> {
        Some(self.room.table.in_world(self.id)?.0)
    }

    /// Its [`state`](Self::state), if it is a rigid body of dimension `D`.
    pub fn body<D: Dim>(&self) -> Option<RigidBodyNetState<D>> {
        self.state()?.body()
    }

    /// Its [`state`](Self::state), if it is a character of dimension `D`.
    pub fn mover<D: Dim>(&self) -> Option<MoverNetState<D>> {
        self.state()?.mover()
    }

    /// The entity that it is attached to, once that is known, and its state relative to it.
    pub fn attachment(&self) -> Option<(EntityId, NetState)> {
        Some((self.room.table.parent(self.id)?, self.entry.state))
    }

    /// The peer that simulates it, or `None` before the first does and until one that has gone is replaced.
    pub fn owner(&self) -> Option<&'a str> {
        self.entry.owner(&self.room.name)
    }

    /// Whether this peer simulates it.
    pub fn is_mine(&self) -> bool {
        self.entry.custody.is_local()
    }

    /// The epoch of the best claim to it, or −1 before the first.
    pub fn epoch(&self) -> i64 {
        self.entry.attributes.epoch
    }

    /// Whether its owner has grabbed it and not let go.
    pub fn is_held(&self) -> bool {
        self.entry.attributes.holder.is_some()
    }

    /// Whether its owner has locked it against the other peers.
    pub fn is_locked(&self) -> bool {
        self.entry.record.locked
    }

    /// Whether it outlives its owner's stay in the room.
    pub fn is_persistent(&self) -> bool {
        !self.entry.record.transient
    }

    /// Whether [`Event::Show`](super::Event::Show) has been given for it.
    pub fn is_shown(&self) -> bool {
        self.entry.announced.shown
    }

    /// Whether its body should be kinematic on this peer.
    pub fn is_kinematic(&self) -> bool {
        self.entry.is_kinematic()
    }

    /// What the application needs in order to create it.
    pub fn description(&self) -> Option<&'a Payload> {
        self.entry.attributes.description.as_ref()
    }

    /// The application's own fields.
    pub fn data(&self) -> Option<&'a Payload> {
        self.entry.attributes.data.as_ref()
    }

    /// Its owner's latest input. It goes when the owner does.
    pub fn input(&self) -> Option<&'a Payload> {
        self.entry.attributes.input.as_ref()
    }
}

impl fmt::Debug for Entity<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Entry { name, state, attributes, .. } = self.entry;
        f.debug_struct("Entity")
            .field("name", name)
            .field("owner", &self.owner())
            .field("epoch", &attributes.epoch)
            .field("state", state)
            .finish_non_exhaustive()
    }
}

impl Room {
    /// The entity with this handle, unless it was removed.
    pub fn entity(&self, id: EntityId) -> Option<Entity<'_>> {
        Some(Entity { room: self, id, entry: self.table.get(id)? })
    }

    /// The entity of this name.
    pub fn find(&self, name: &str) -> Option<Entity<'_>> {
        self.entity(self.table.find(name)?)
    }

    /// Every entity, hidden ones included.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        self.table.iter().map(|(id, entry)| Entity { room: self, id, entry })
    }

    /// The entities that a corrector should move on this tick, each with a ready context.
    ///
    /// They are the shown replicas whose owner is heard. An entity that has just become this peer's also
    /// comes once, with `snap` set, if its body was not being simulated here. Give that one to
    /// [`correct_rigid_body`](crate::correct::correct_rigid_body), which hands it both velocities.
    pub fn tick(
        &mut self,
        now: Timestamp,
        dt: Duration,
    ) -> impl Iterator<Item = (Entity<'_>, NetworkApplyContext)> {
        self.clock.advance(now);
        self.table.entries_mut().for_each(|entry| entry.context = None);
        self.take_stream_contexts(now, dt);
        let default_tuning = self.config.stream.tuning;
        for entry in self.table.entries_mut() {
            let snap = entry.announced.shown && entry.snap;
            if snap && entry.context.is_none() {
                entry.context = Some(NetworkApplyContext::new(Duration::ZERO, dt));
            }
            if let Some(context) = &mut entry.context {
                (context.snap, context.tuning) = (snap, entry.tuning.unwrap_or(default_tuning));
                entry.snap &= !snap;
            }
            if !entry.announced.shown || entry.context.is_some_and(|context| runs_free(entry, &context)) {
                entry.context = None;
            }
        }
        self.time_children(now);
        self.entities().filter_map(|entity| Some((entity, entity.entry.context?)))
    }

    fn take_stream_contexts(&mut self, now: Timestamp, dt: Duration) {
        for peer in self.peers.iter_mut() {
            for (offer, context) in peer.receiver.tick(now, dt) {
                let Some(id) = self.table.find(offer.name()) else { continue };
                let entry = &mut self.table[id];
                if entry.custody == (Custody::Followed { peer: peer.id, offer: offer.id() }) {
                    entry.context = Some(context);
                }
            }
        }
    }

    /// A child's state in the world is as fresh as the freshest of its ancestors'.
    fn time_children(&mut self, now: Timestamp) {
        let attached = std::mem::take(&mut self.table.attached);
        for &id in &attached {
            let captured_at = self.table.in_world(id).map(|(_, captured_at)| captured_at);
            let entry = &mut self.table[id];
            match (captured_at, &mut entry.context) {
                (Some(at), Some(context)) => (context.age, context.captured_at) = (now.since(at), Some(at)),
                (None, context) => entry.snap |= context.take().is_some_and(|context| context.snap),
                (Some(_), None) => {}
            }
        }
        self.table.attached = attached;
    }
}

/// Once it has coasted, a body would be pulled back to where its silent owner last saw it, and be taken
/// over hanging in the air. Left alone, it is taken over where the local simulation brought it.
fn runs_free(entry: &Entry, context: &NetworkApplyContext) -> bool {
    let coast_max = context.tuning.coast_max();
    let has_coasted =
        !coast_max.is_zero() && context.since_received.is_some_and(|silence| silence > coast_max);
    let is_body = matches!(entry.state, NetState::Body2(_) | NetState::Body3(_));
    has_coasted && is_body && !context.snap && !entry.is_kinematic() && !entry.state.is_at_rest()
}

//! What the application reads of a room's entities.

use std::fmt;

use super::config::Following;
use super::entities::{Entry, Table};
use crate::state::fields::Fields;
use crate::state::{
    Dim, EntityId, MoverNetState, NetState, NetworkApplyContext, Payload, RigidBodyNetState, Timestamp,
};

/// A view of one entity in a [`Room`](super::Room).
#[derive(Clone, Copy)]
pub struct Entity<'a> {
    table: &'a Table,
    local_peer: &'a str,
    id: EntityId,
    entry: &'a Entry,
}

impl<'a> Entity<'a> {
    pub(super) fn new(table: &'a Table, local_peer: &'a str, id: EntityId) -> Option<Self> {
        Some(Self { table, local_peer, id, entry: table.view(id)? })
    }

    /// What the last tick handed out for it.
    pub(crate) fn context(&self) -> Option<NetworkApplyContext> {
        self.entry.context
    }

    /// The same for its state relative to its parent.
    pub(crate) fn relative_context(&self) -> Option<NetworkApplyContext> {
        self.entry.context.and(self.entry.relative_context)
    }

    /// When the latest state that came from another peer was captured.
    pub(crate) fn heard_captured_at(&self) -> Timestamp {
        self.entry.heard_captured_at
    }

    pub(crate) fn following(&self) -> Following {
        self.entry.following
    }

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
        self.table.world_state(self.id)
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
        Some((self.table.parent(self.id)?, self.entry.state))
    }

    /// The peer that simulates it. It is `None` before the first owner claims it, and after an owner has gone until
    /// another takes over.
    pub fn owner(&self) -> Option<&'a str> {
        self.entry.owner(self.local_peer)
    }

    /// Whether this peer simulates it.
    pub fn is_mine(&self) -> bool {
        self.entry.status.is_local()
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

    /// Whether it stays in the room when its owner leaves.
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

    /// Its [fields](crate::fields).
    pub fn fields(&self) -> Fields<'a> {
        self.entry.fields.read()
    }

    /// The application's own data.
    pub fn data(&self) -> Option<&'a Payload> {
        self.entry.attributes.data.as_ref()
    }

    /// Its owner's latest input. It is cleared when the owner leaves.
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

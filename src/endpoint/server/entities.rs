//! What a server does to its entities. Most of it is its sender's work.

use std::hash::Hash;

use super::facade::{Server, Tracked};
use super::rewind::PoseHistory;
use crate::correct::Pose;
use crate::endpoint::error::RewindError;
use crate::state::fields::{FieldType, Lookup};
use crate::state::{Attributes, Dim, EntityId, NetState, Payload, PeerId, Timestamp};
use crate::stream::{Interest, SendError, Visibility};

/// What a player's own entities count for on a link that is too thin for all. Prediction needs them most.
const OWN_PRIORITY: f32 = 8.0;
/// An entity with more ancestors than this, or in a circle of them, has no pose.
const MAX_ANCESTORS: usize = 16;

impl<A: Clone + Eq + Hash> Server<A> {
    /// Adds an entity; see [`Sender::spawn`](crate::Sender::spawn). Each entity gets a different `epoch`.
    pub fn spawn(&mut self, name: &str) -> Result<EntityId, SendError> {
        let (id, serial) = (self.sender.spawn(name)?, self.next_serial);
        if let Err(error) = self.edit(id, |attributes| attributes.epoch = serial as i64) {
            self.sender.despawn(id)?;
            return Err(error);
        }
        self.next_serial += 1;
        self.serials.insert(serial, id);
        self.entities.resize_with(self.entities.len().max(id.index() + 1), || None);
        self.entities[id.index()] =
            Some(Tracked { id, serial, controller: None, parent: None, history: PoseHistory::default() });
        Ok(id)
    }

    /// Adds an entity that a client [controls](Self::set_controller).
    pub fn spawn_for(&mut self, peer: PeerId, name: &str) -> Result<EntityId, SendError> {
        let entity = self.spawn(name)?;
        self.set_controller(entity, Some(peer))
            .map(|()| entity)
            .or_else(|error| self.despawn(entity).and(Err(error)))
    }

    /// Removes an entity, here and on every client.
    pub fn despawn(&mut self, entity: EntityId) -> Result<(), SendError> {
        self.set_controller(entity, None)?;
        self.sender.despawn(entity)?;
        if let Some(tracked) = self.entities[entity.index()].take() {
            self.serials.remove(&tracked.serial);
        }
        Ok(())
    }

    /// Gives an entity's state at the end of the present tick. Set it on every tick on which it has changed, as
    /// clients compare their predictions with it. See [`Sender::set_state`](crate::Sender::set_state).
    pub fn set_state(&mut self, entity: EntityId, state: impl Into<NetState>) -> Result<(), SendError> {
        let (state, time, reach) = (state.into(), self.ticker.time, self.config.max_rewind);
        self.sender.set_state(entity, time, state)?;
        if let Some(tracked) = self.tracked_mut(entity) {
            tracked.history.record(time, &state, tracked.parent, reach);
        }
        Ok(())
    }

    /// Lets a client's commands drive an entity, or nobody's with `None`. That client becomes the entity's holder,
    /// so it is sent the holder-only fields. The entity is also [relevant](Self::set_relevant) to it at any
    /// distance, with a priority of 8.
    pub fn set_controller(&mut self, entity: EntityId, peer: Option<PeerId>) -> Result<(), SendError> {
        let before = self.tracked(entity).ok_or(SendError::UnknownEntity)?.controller;
        let player = peer.map(|peer| self.roster.get(peer).ok_or(SendError::UnknownPeer)).transpose()?;
        if before == peer {
            return Ok(());
        }
        self.sender.set_holder(entity, player.map(|player| player.number.to_string()).as_deref())?;
        if let Some(player) = before.and_then(|before| self.roster.get_mut(before)) {
            player.entities.retain(|&other| other != entity);
            self.sender.set_peer_priority(player.id, entity, None)?;
            self.sender.reset_relevant(player.id, entity)?;
        }
        if let Some(player) = peer.and_then(|peer| self.roster.get_mut(peer)) {
            player.entities.push(entity);
            self.sender.set_peer_priority(player.id, entity, Some(OWN_PRIORITY))?;
            self.sender.set_relevant(player.id, entity, true)?;
        }
        self.tracked_mut(entity).into_iter().for_each(|tracked| tracked.controller = peer);
        Ok(())
    }

    /// Where an entity was at a recent time, in world space. Judge a shot against the poses at the shooter's
    /// [`view_time`](Self::view_time). The pose is interpolated between the two nearest ticks, except across a
    /// teleport.
    pub fn pose_at<D: Dim>(&self, entity: EntityId, time: Timestamp) -> Result<Pose<D>, RewindError> {
        let tracked = self.tracked(entity).ok_or(RewindError::UnknownEntity)?;
        if time > self.ticker.time {
            return Err(RewindError::Future);
        }
        if self.ticker.time.since(time) > self.config.max_rewind {
            return Err(RewindError::TooOld(self.config.max_rewind));
        }
        let then = |tracked: &Tracked| tracked.history.at(time, self.config.tick_length());
        let mut placement = then(tracked).ok_or(RewindError::NoPose)?;
        for _ in 0..=MAX_ANCESTORS {
            let Some(parent) = placement.parent else {
                return Ok(Pose::lower(placement.position, placement.rotation));
            };
            let frame = self.tracked(parent).and_then(then).ok_or(RewindError::NoPose)?;
            placement.position = frame.position + frame.rotation * placement.position;
            placement.rotation = frame.rotation * placement.rotation;
            placement.parent = frame.parent;
        }
        Err(RewindError::NoPose)
    }

    /// Makes the states that are set from now on relative to another entity, or to the world again.
    pub fn set_parent(&mut self, entity: EntityId, parent: Option<EntityId>) -> Result<(), SendError> {
        let name =
            parent.map(|parent| self.sender.name(parent).ok_or(SendError::UnknownEntity)).transpose()?;
        let name = name.map(str::to_owned);
        self.edit(entity, |attributes| attributes.parent = name)?;
        self.tracked_mut(entity).into_iter().for_each(|tracked| tracked.parent = parent);
        Ok(())
    }

    /// The entity that this one's states are relative to, unless that is gone.
    pub(crate) fn parent(&self, entity: EntityId) -> Option<EntityId> {
        self.tracked(entity)?.parent.filter(|&parent| self.tracked(parent).is_some())
    }

    /// Sets what a client needs in order to create the entity, such as its shape.
    pub fn set_description(
        &mut self,
        entity: EntityId,
        description: Option<Payload>,
    ) -> Result<(), SendError> {
        self.edit(entity, |attributes| attributes.description = description)
    }

    fn edit(&mut self, entity: EntityId, edit: impl FnOnce(&mut Attributes)) -> Result<(), SendError> {
        let mut attributes = self.sender.attributes(entity).ok_or(SendError::UnknownEntity)?.clone();
        edit(&mut attributes);
        self.sender.set_attributes(entity, &attributes)
    }

    /// See [`Sender::teleport`](crate::Sender::teleport).
    pub fn teleport(&mut self, entity: EntityId) -> Result<(), SendError> {
        self.sender.teleport(entity)?;
        let time = self.ticker.time;
        self.tracked_mut(entity).into_iter().for_each(|tracked| tracked.history.teleport(time));
        Ok(())
    }

    /// See [`Sender::set_data`](crate::Sender::set_data).
    pub fn set_data(&mut self, entity: EntityId, data: Option<Payload>) -> Result<(), SendError> {
        self.sender.set_data(entity, data)
    }

    /// See [`Sender::set_field`](crate::Sender::set_field).
    pub fn set_field<K: Lookup>(
        &mut self,
        entity: EntityId,
        key: K,
        value: <K::Type as FieldType>::Ref<'_>,
    ) -> Result<(), SendError> {
        self.sender.set_field(entity, key, value)
    }

    /// A field's value, as clients will get it.
    pub fn field<K: Lookup>(&self, entity: EntityId, key: K) -> Option<<K::Type as FieldType>::Ref<'_>> {
        self.sender.fields(entity)?.get(key)
    }

    /// See [`Sender::unset_field`](crate::Sender::unset_field).
    pub fn unset_field(&mut self, entity: EntityId, key: impl Lookup) -> Result<(), SendError> {
        self.sender.unset_field(entity, key)
    }

    /// See [`Sender::set_priority`](crate::Sender::set_priority).
    pub fn set_priority(&mut self, entity: EntityId, priority: f32) -> Result<(), SendError> {
        self.sender.set_priority(entity, priority)
    }

    /// See [`Sender::set_peer_priority`](crate::Sender::set_peer_priority).
    pub fn set_peer_priority(
        &mut self,
        peer: PeerId,
        entity: EntityId,
        priority: Option<f32>,
    ) -> Result<(), SendError> {
        self.sender.set_peer_priority(peer, entity, priority)
    }

    /// See [`Sender::set_interest`](crate::Sender::set_interest).
    pub fn set_interest(&mut self, peer: PeerId, interest: Option<Interest>) -> Result<(), SendError> {
        self.sender.set_interest(peer, interest)
    }

    /// See [`Sender::set_visibility`](crate::Sender::set_visibility).
    pub fn set_visibility(&mut self, entity: EntityId, visibility: Visibility) -> Result<(), SendError> {
        self.sender.set_visibility(entity, visibility)
    }

    /// See [`Sender::set_relevant`](crate::Sender::set_relevant).
    pub fn set_relevant(&mut self, peer: PeerId, entity: EntityId, relevant: bool) -> Result<(), SendError> {
        self.sender.set_relevant(peer, entity, relevant)
    }

    /// See [`Sender::reset_relevant`](crate::Sender::reset_relevant).
    pub fn reset_relevant(&mut self, peer: PeerId, entity: EntityId) -> Result<(), SendError> {
        self.sender.reset_relevant(peer, entity)
    }
}

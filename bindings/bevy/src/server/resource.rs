use std::collections::BTreeMap;

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use snapwire::endpoint::{RewindError, Server};
use snapwire::{D3, EntityId, PeerId, Stats};

use crate::packets::Address;

/// A resource that exists while this app is a server. Most games need it only to judge shots.
#[derive(Resource, Debug)]
pub struct NetServer {
    pub(crate) endpoint: Server<Address>,
    pub(crate) entities: EntityHashMap<Published>,
    /// The remote peers, both ways.
    pub(super) peers: BTreeMap<PeerId, Entity>,
    pub(super) peer_ids: EntityHashMap<PeerId>,
    /// A host's own player.
    pub(super) local_peer: Option<Entity>,
    /// The peers that the game has despawned and that are still to leave, with the entities that they controlled.
    pub(super) dismissed: EntityHashMap<Vec<Entity>>,
}

/// An entity that the endpoint has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Published {
    pub id: EntityId,
    /// It was spawned after this tick, so all of it has to be set.
    pub is_new: bool,
    pub is_always_relevant: bool,
}

impl NetServer {
    pub(super) fn new(endpoint: Server<Address>) -> Self {
        Self {
            endpoint,
            entities: default(),
            peers: default(),
            peer_ids: default(),
            local_peer: None,
            dismissed: default(),
        }
    }

    /// Where a peer was drawing a body when it gave this tick's command, to judge its shot by. For a host's own
    /// player, that is where the last tick left the body.
    pub fn seen_by(&self, peer: Entity, body: Entity) -> Result<Transform, RewindError> {
        let id = self.entity_id(body).ok_or(RewindError::UnknownEntity)?;
        let view_time = self.peer_id(peer).and_then(|peer| self.endpoint.view_time(peer));
        // The rules run before this tick's states are set, so the present holds the last tick's poses.
        let pose = self.endpoint.pose_at::<D3>(id, view_time.unwrap_or(self.endpoint.tick_time()))?;
        Ok(Transform::from_translation(pose.position.into()).with_rotation(Quat::from_array(pose.rotation)))
    }

    /// How the link to a remote peer is doing.
    pub fn stats(&self, peer: Entity) -> Option<Stats> {
        self.endpoint.stats(self.peer_id(peer)?)
    }

    /// The underlying [`Server`], for settings that the plugin has no component for, such as priorities and
    /// relevance per peer. Leave its ticks, packets, events, spawns and messages to the plugin.
    pub fn endpoint_mut(&mut self) -> &mut Server<Address> {
        &mut self.endpoint
    }

    /// A replicated entity's id in the underlying server. It has one from the end of its first tick.
    pub fn entity_id(&self, entity: Entity) -> Option<EntityId> {
        Some(self.entities.get(&entity)?.id)
    }

    /// A remote peer's id in the underlying server.
    pub fn peer_id(&self, peer: Entity) -> Option<PeerId> {
        self.peer_ids.get(&peer).copied()
    }

    /// A host's own [`Peer`](crate::Peer).
    pub fn local_peer(&self) -> Option<Entity> {
        self.local_peer
    }

    /// A client may name only what is replicated.
    pub(super) fn vet(&self, entity: Entity) -> Entity {
        if self.entities.contains_key(&entity) { entity } else { Entity::PLACEHOLDER }
    }
}

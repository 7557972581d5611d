//! The players, as entities.

use bevy::prelude::*;
use snapwire::PeerId;
use snapwire::endpoint::DisconnectReason;

use super::resource::NetServer;
use crate::markers::{Gone, put};
use crate::packets::Address;

/// On a server, an entity for each player. Give it the game's own components, and despawn it to send the player away.
#[derive(Component, Debug)]
pub struct Peer {
    address: Option<Address>,
}

impl Peer {
    /// Its address in the transport. A host's own player has none.
    pub fn address(&self) -> Option<Address> {
        self.address
    }
}

/// On a server, the [`Peer`] whose commands drive this entity. That peer always sees it, and predicts it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[relationship(relationship_target = Controls)]
pub struct ControlledBy(pub Entity);

/// The entities that a [`Peer`] controls.
#[derive(Component, Debug, Deref)]
#[relationship_target(relationship = ControlledBy)]
pub struct Controls(Vec<Entity>);

/// A Bevy message on a server: a player has joined.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PeerJoined {
    /// Its new [`Peer`] entity.
    pub peer: Entity,
}

/// A Bevy message on a server: a player is gone.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PeerLeft {
    /// Its [`Peer`] entity, which is despawned at the end of the frame.
    pub peer: Entity,
    /// Why it went.
    pub reason: DisconnectReason,
    /// The entities that it controlled. They stay until the game despawns them.
    pub controlled: Vec<Entity>,
    /// How many reliable messages to it are not known to have arrived.
    pub undelivered: usize,
}

/// The game's observers of `Peer` can use the server, and find the peer in it.
pub(super) fn admit(world: &mut World, id: Option<PeerId>) {
    let peer = world.spawn_empty().id();
    let mut server = world.resource_mut::<NetServer>();
    let address = id.and_then(|id| server.endpoint.address(id).copied());
    match id {
        Some(id) => {
            server.peers.insert(id, peer);
            server.peer_ids.insert(peer, id);
        }
        None => server.local_peer = Some(peer),
    }
    put(world, peer, Some(Peer { address }));
    world.write_message(PeerJoined { peer });
}

pub(super) fn see_off(world: &mut World, id: PeerId, reason: DisconnectReason, undelivered: usize) {
    let mut server = world.resource_mut::<NetServer>();
    if let Some(peer) = server.peers.remove(&id) {
        server.peer_ids.remove(&peer);
        report(world, peer, reason, undelivered);
    }
}

pub(super) fn see_off_local(world: &mut World) {
    if let Some(peer) = world.resource_mut::<NetServer>().local_peer.take() {
        report(world, peer, DisconnectReason::ClosedLocally, 0);
    }
}

fn report(world: &mut World, peer: Entity, reason: DisconnectReason, undelivered: usize) {
    let noted = world.resource_mut::<NetServer>().dismissed.remove(&peer);
    let mut controlled = noted.unwrap_or_else(|| controlled_by(world.get(peer)));
    controlled.retain(|&entity| world.get_entity(entity).is_ok());
    put(world, peer, Some(Gone));
    world.write_message(PeerLeft { peer, reason, controlled, undelivered });
}

fn controlled_by(controls: Option<&Controls>) -> Vec<Entity> {
    controls.map_or(Vec::new(), |controls| controls.to_vec())
}

/// Notes a peer that the game despawns, while it is still known what that controls.
pub(super) fn note_dismissal(
    removal: On<Remove, Peer>,
    server: Option<ResMut<NetServer>>,
    controls: Query<&Controls>,
) {
    let peer = removal.entity;
    if let Some(mut server) = server.filter(|it| it.peer_id(peer).is_some() || it.local_peer == Some(peer)) {
        server.dismissed.insert(peer, controlled_by(controls.get(peer).ok()));
    }
}

pub(super) fn dismiss(mut server: ResMut<NetServer>, mut commands: Commands) {
    let NetServer { endpoint, peer_ids, dismissed, .. } = &mut *server;
    for peer in dismissed.keys() {
        match peer_ids.get(peer) {
            // It fails only for a peer that has just left, and whose event is still to be read.
            Some(&id) => _ = endpoint.disconnect(id),
            None => commands.queue(see_off_local),
        }
    }
}

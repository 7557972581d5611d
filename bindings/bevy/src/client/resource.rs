use std::collections::BTreeSet;

use bevy::prelude::*;
use snapwire::EntityId;
use snapwire::endpoint::Client;

use super::rules::Rules;
use crate::packets::Address;

/// It is out of the world while the game's systems and observers run, so it is private.
#[derive(Resource)]
pub(super) struct NetClient {
    pub endpoint: Client,
    pub server: Address,
    pub phase: Phase,
    pub rules: Rules,
    pub bodies: Box<dyn ReplicaBodies>,
    /// The replicas whose fields hold entities, which have to be mapped again when one comes or goes.
    pub referrers: BTreeSet<EntityId>,
    /// The fraction of a tick that the last frame was drawn at.
    pub drawn_fraction: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase {
    Active,
    Leaving,
    /// It stays until the next session, as the server's goodbye may need another ack.
    Over,
}

/// The part of a client that depends on the dimension.
pub(crate) trait ReplicaBodies: Send + Sync {
    /// Runs the client's present tick, with any replay before it.
    fn step(&mut self, world: &mut World, client: &mut Client, rules: &mut Rules);

    /// Gives every replica that is being followed the `Transform` to draw it with.
    fn draw(&self, world: &mut World, fraction: f32);

    /// Gives a replica that has no body yet the `Transform` of its latest snapshot.
    fn show_latest(&self, world: &mut World, replica: Entity, entity: snapwire::Entity);

    /// Whether a replica's body is being followed, and so is removed only when playback is done with it.
    fn follows(&self, id: EntityId) -> bool;
}

//! The components that say what is replicated, and how.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::Allow;
use bevy::prelude::*;
use snapwire::EntityId;
use snapwire::correct::{ForecastSettings, HistorySettings, InterpolationSettings};

/// A server sends this entity: its Avian body if it has one, and its [fields](crate::NetAppExt::add_field).
///
/// A replica gets it after its first fields. So one observer of `On<Add, Replicated>` can add the body and the
/// collider on both ends.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Replicated;

/// A client's copy of one of the server's entities. The plugin spawns and despawns it.
#[derive(Component, Debug)]
pub struct Replica {
    pub(crate) id: EntityId,
    pub(crate) server_entity: Entity,
}

impl Replica {
    /// The entity that it copies, in the server's world.
    pub fn server_entity(&self) -> Entity {
        self.server_entity
    }
}

/// How a replica's body follows the server's. Insert it on a client, at any time.
///
/// Without it, the entities that the client controls are predicted, and the rest use the [plugin's
/// default](crate::SnapwirePlugin::with_follow). Settings are in metres, whatever the `PhysicsLengthUnit`.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable)]
#[non_exhaustive]
pub enum Follow {
    /// It runs ahead of the server by the game's rules, and is replayed when the server disagrees.
    Predict,
    /// It is simulated here, and put right by each snapshot. This suits most bodies.
    History(HistorySettings),
    /// It is steered toward the extrapolated snapshot, so that its physics does not jump.
    Forecast(ForecastSettings),
    /// It is kinematic, and follows the server's exact path a little late. This suits the targets of shots.
    Interpolation(InterpolationSettings),
    /// It is pulled steadily toward the snapshot.
    Blend,
}

impl Default for Follow {
    fn default() -> Self {
        Self::History(default())
    }
}

/// The plugin keeps this on the replicas that it is predicting. [`Follow::Predict`] asks for that.
#[derive(Component, Debug)]
pub struct Predicted;

/// A query filter for the entities that the rules should change. It leaves out replicas that are not predicted.
pub type Simulated = Or<(Without<Replica>, With<Predicted>)>;

/// The plugin keeps this on the entities that this app's player controls, on a client or a host.
#[derive(Component, Debug)]
pub struct LocallyControlled;

/// The plugin keeps this on an interpolated replica until playback reaches its spawn. It is out of the physics
/// meanwhile, and the game should hide it.
#[derive(Component, Debug)]
pub struct Pending;

/// Insert it on a server when moving a body by hand, so that replicas jump rather than glide. The plugin removes it.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Teleported;

/// Every peer is sent this entity, however far outside its [`InterestRadius`](crate::InterestRadius).
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct AlwaysRelevant;

/// A replica or a peer that is despawned at the end of the frame, so that the last messages about it still find it.
#[derive(Component, Debug)]
pub(crate) struct Gone;

pub(crate) fn despawn_gone(mut commands: Commands, gone: Query<Entity, (With<Gone>, Allow<Disabled>)>) {
    for entity in gone {
        commands.entity(entity).try_despawn();
    }
}

/// Inserts or removes a component, unless the game has despawned the entity.
pub(crate) fn put<C: Component>(world: &mut World, entity: Entity, component: Option<C>) {
    let Ok(mut entity) = world.get_entity_mut(entity) else { return };
    match component {
        Some(component) => entity.insert(component),
        None => entity.remove::<C>(),
    };
}

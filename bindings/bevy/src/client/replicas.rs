//! The map between the server's entities and this world's.

use std::collections::BTreeMap;

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use snapwire::EntityId;

#[derive(Debug, Default)]
pub(super) struct Replicas {
    by_id: BTreeMap<EntityId, Entity>,
    by_server_entity: EntityHashMap<Entity>,
    server_entities: EntityHashMap<Entity>,
}

impl Replicas {
    pub fn insert(&mut self, id: EntityId, server_entity: Entity, replica: Entity) {
        self.by_id.insert(id, replica);
        self.by_server_entity.insert(server_entity, replica);
        self.server_entities.insert(replica, server_entity);
    }

    pub fn remove(&mut self, id: EntityId) -> Option<Entity> {
        let replica = self.by_id.remove(&id)?;
        let server_entity = self.server_entities.remove(&replica)?;
        // An entity that comes back into sight may have its new replica before the old one goes.
        if self.to_local(server_entity) == replica {
            self.by_server_entity.remove(&server_entity);
        }
        Some(replica)
    }

    pub fn get(&self, id: EntityId) -> Option<Entity> {
        self.by_id.get(&id).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (EntityId, Entity)> {
        self.by_id.iter().map(|(&id, &replica)| (id, replica))
    }

    pub fn to_local(&self, server_entity: Entity) -> Entity {
        self.by_server_entity.get(&server_entity).copied().unwrap_or(Entity::PLACEHOLDER)
    }

    pub fn to_server(&self, replica: Entity) -> Entity {
        self.server_entities.get(&replica).copied().unwrap_or(Entity::PLACEHOLDER)
    }
}

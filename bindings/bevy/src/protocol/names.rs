//! On the wire an entity is named as the server's Bevy prints it, such as `12v0`. Fields and messages hold the
//! server's entities too, so only clients have to map them.

use bevy::ecs::entity::{EntityGeneration, EntityIndex};
use bevy::prelude::*;

pub(crate) fn name_of(entity: Entity) -> String {
    format!("{}v{}", entity.index_u32(), entity.generation().to_bits())
}

pub(crate) fn entity_named(name: &str) -> Option<Entity> {
    let (index, generation) = name.split_once('v')?;
    let index = EntityIndex::from_raw_u32(index.parse().ok()?)?;
    Some(Entity::from_index_and_generation(index, EntityGeneration::from_bits(generation.parse().ok()?)))
}

//! A whole value as bytes, with the entities in it mapped to the other world's.

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Gives the entity of one world that stands for an entity of the other.
pub(crate) type Mapping<'a> = &'a mut dyn FnMut(Entity) -> Entity;

pub(crate) struct Serialized<T> {
    write: fn(&T) -> postcard::Result<Vec<u8>>,
    read: fn(&[u8]) -> Result<T, String>,
    map: fn(&mut T, &mut Mapper),
}

impl<T: Serialize + DeserializeOwned> Serialized<T> {
    pub fn plain() -> Self {
        let read = |bytes: &[u8]| match postcard::take_from_bytes(bytes) {
            Ok((value, [])) => Ok(value),
            Ok((_, rest)) => Err(format!("{} bytes are left over", rest.len())),
            Err(error) => Err(error.to_string()),
        };
        Self { write: postcard::to_allocvec, read, map: |_, _| {} }
    }

    pub fn mapped() -> Self
    where
        T: MapEntities,
    {
        Self { map: |value, mapper| value.map_entities(mapper), ..Self::plain() }
    }

    pub fn component() -> Self
    where
        T: Component,
    {
        Self { map: |value, mapper| Component::map_entities(value, mapper), ..Self::plain() }
    }
}

impl<T: Clone> Serialized<T> {
    pub fn encode(&self, value: &T, mapping: Mapping) -> Result<Vec<u8>, String> {
        (self.write)(&self.map(value.clone(), mapping)).map_err(|error| error.to_string())
    }

    pub fn decode(&self, bytes: &[u8], mapping: Mapping) -> Result<T, String> {
        (self.read)(bytes).map(|value| self.map(value, mapping))
    }

    fn map(&self, mut value: T, mapping: Mapping) -> T {
        (self.map)(&mut value, &mut Mapper(mapping));
        value
    }
}

struct Mapper<'a>(Mapping<'a>);

impl EntityMapper for Mapper<'_> {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        (self.0)(source)
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

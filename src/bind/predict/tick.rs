//! One step of a game, as its rules see it on either end.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::time::Duration;

use super::track::Track;
use crate::endpoint::{Client, Command, Server};
use crate::state::fields::{Declaration, FieldFault, FieldType, Fields, Lookup, Schema, Value};
use crate::state::{Dim, EntityId};
use crate::stream::{Entity, SendError};

/// A [`Server`] for any kind of address.
pub(super) trait AnyServer {
    fn schema(&self) -> Option<&Schema>;
    fn name(&self, entity: EntityId) -> Option<&str>;
    fn command_for(&self, entity: EntityId) -> Option<Command<'_>>;
    fn fields(&self, entity: EntityId) -> Option<Fields<'_>>;
    fn put_field(&mut self, entity: EntityId, name: &str, value: Option<Value>) -> Result<(), SendError>;
}

impl<A: Clone + Eq + Hash> AnyServer for Server<A> {
    fn schema(&self) -> Option<&Schema> {
        self.config().schema()
    }

    fn name(&self, entity: EntityId) -> Option<&str> {
        self.sender().name(entity)
    }

    fn command_for(&self, entity: EntityId) -> Option<Command<'_>> {
        self.command_for(entity)
    }

    fn fields(&self, entity: EntityId) -> Option<Fields<'_>> {
        self.sender().fields(entity)
    }

    fn put_field(&mut self, entity: EntityId, name: &str, value: Option<Value>) -> Result<(), SendError> {
        match value {
            Some(value) => self.set_field(entity, name, value),
            None => self.unset_field(entity, name),
        }
    }
}

pub(super) enum End<'a, D: Dim, H> {
    Server {
        server: &'a mut dyn AnyServer,
        bodies: &'a BTreeMap<EntityId, Option<H>>,
    },
    Client {
        client: &'a Client,
        tracks: &'a mut BTreeMap<EntityId, Track<D, H>>,
        /// Whether the characters that it follows take this step too.
        steps_followed: bool,
    },
}

/// One tick of a [`Simulation`](super::Simulation), on the server or on a client.
pub struct Tick<'a, D: Dim, H> {
    pub(super) end: End<'a, D, H>,
    pub(super) number: u64,
    pub(super) length: Duration,
}

impl<D: Dim, H: Copy> Tick<'_, D, H> {
    /// The server's number for this tick.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// How long to step for.
    pub fn length(&self) -> Duration {
        self.length
    }

    /// Whether this is the server, which alone should decide what cannot be foreseen.
    pub fn is_server(&self) -> bool {
        matches!(self.end, End::Server { .. })
    }

    /// Whether a client is running this tick again, after a rollback.
    pub fn is_replay(&self) -> bool {
        matches!(self.end, End::Client { client, .. } if self.number < client.tick_number())
    }

    /// The entities that the rules should move: on the server all those of its binding, and on a client those that
    /// it predicts.
    pub fn simulated(&self) -> Vec<EntityId> {
        match &self.end {
            End::Server { bodies, .. } => bodies.keys().copied().collect(),
            End::Client { tracks, .. } => tracks.keys().copied().collect(),
        }
    }

    /// Whether an entity is one of [those](Self::simulated).
    pub fn is_simulated(&self, entity: EntityId) -> bool {
        match &self.end {
            End::Server { bodies, .. } => bodies.contains_key(&entity),
            End::Client { tracks, .. } => tracks.contains_key(&entity),
        }
    }

    /// Whether to step this character. It is false for a character that a client does not predict, during a replay
    /// or if the character is interpolated.
    pub fn should_move(&self, entity: EntityId) -> bool {
        let steps_followed = matches!(self.end, End::Client { steps_followed: true, .. });
        self.is_simulated(entity) || steps_followed && self.name(entity).is_some()
    }

    /// The body of a simulated entity, unless it is a character.
    pub fn handle(&self, entity: EntityId) -> Option<H> {
        match &self.end {
            End::Server { bodies, .. } => *bodies.get(&entity)?,
            End::Client { tracks, .. } => tracks.get(&entity)?.handle,
        }
    }

    /// An entity's name, which is the same on every end, unless the entity is gone.
    pub fn name(&self, entity: EntityId) -> Option<&str> {
        match &self.end {
            End::Server { server, .. } => server.name(entity),
            End::Client { client, .. } => client.entity(entity).map(Entity::name),
        }
    }

    /// The command that drives an entity on this tick; see [`Server::command_for`] and [`Client::command_for`].
    pub fn command_for(&self, entity: EntityId) -> Option<Command<'_>> {
        match &self.end {
            End::Server { server, .. } => server.command_for(entity),
            End::Client { client, .. } => client.command_at(entity, self.number),
        }
    }

    /// A field's value as of this tick if the entity is simulated, and otherwise the latest that the server sent.
    pub fn field<K: Lookup>(&self, entity: EntityId, key: K) -> Option<<K::Type as FieldType>::Ref<'_>> {
        match &self.end {
            End::Server { server, .. } => server.fields(entity)?.get(key),
            End::Client { client, tracks, .. } => match tracks.get(&entity) {
                Some(track) => track.fields(client).get(key),
                None => client.entity(entity)?.fields().get(key),
            },
        }
    }

    /// Sets a field. A client predicts the value, and restores it for a replay. On a client, an entity that is not
    /// predicted counts as unknown.
    ///
    /// The value is rounded to its step each time, so a change of under half a step per tick is lost. Count time in
    /// ticks.
    pub fn set_field<K: Lookup>(
        &mut self,
        entity: EntityId,
        key: K,
        value: <K::Type as FieldType>::Ref<'_>,
    ) -> Result<(), SendError> {
        self.put_field(entity, key, Some(K::Type::to_value(value)))
    }

    /// Makes a field read as `None`. A client predicts that as it does [a value](Self::set_field).
    pub fn unset_field(&mut self, entity: EntityId, key: impl Lookup) -> Result<(), SendError> {
        self.put_field(entity, key, None)
    }

    fn put_field(
        &mut self,
        entity: EntityId,
        key: impl Lookup,
        value: Option<Value>,
    ) -> Result<(), SendError> {
        match &mut self.end {
            End::Server { server, .. } => {
                let (name, schema) =
                    (server.name(entity).ok_or(SendError::UnknownEntity)?, server.schema().cloned());
                let field = declaration(schema.as_ref(), key).map_err(|fault| fault.of(name))?;
                server.put_field(entity, field.name(), value)
            }
            End::Client { client, tracks, .. } => {
                let (track, entity) =
                    tracks.get_mut(&entity).zip(client.entity(entity)).ok_or(SendError::UnknownEntity)?;
                let named = |fault: FieldFault| fault.of(entity.name());
                let field = declaration(client.receiver().schema(), key).map_err(named)?;
                track.fields.put(field, value.map(|value| field.store(value)).transpose().map_err(named)?);
                track.predicted_fields = track.predicted_fields.with(field.index);
                Ok(())
            }
        }
    }
}

fn declaration(schema: Option<&Schema>, key: impl Lookup) -> Result<&Declaration, FieldFault> {
    Schema::resolve(schema, key).map(|(_, field)| field)
}

impl<D: Dim, H> Debug for Tick<'_, D, H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tick").field("number", &self.number).finish_non_exhaustive()
    }
}

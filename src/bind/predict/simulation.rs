//! What a game gives to a prediction, and what it is given for each step.

use std::collections::BTreeMap;
use std::time::Duration;

use super::track::Track;
use crate::bind::engine::{BodySource, Engine};
use crate::correct::Mover;
use crate::endpoint::{Client, Command};
use crate::state::fields::{FieldError, FieldFault, FieldType, Fields, Lookup, Schema};
use crate::state::{Dim, EntityId, Problem};
use crate::stream::Entity;

pub(super) type DimOf<S> = <<S as Simulation>::Engine as BodySource>::Dim;
pub(super) type HandleOf<S> = <<S as Simulation>::Engine as BodySource>::Handle;

/// A client's copy of the game, as a [`Prediction`](super::Prediction) runs it.
#[allow(unused_variables)]
pub trait Simulation {
    /// The physics engine.
    type Engine: Engine;

    /// The world that the bodies are in.
    fn engine(&mut self) -> &mut Self::Engine;

    /// Makes the body of a new rigid-body entity, as in [`StreamBinding::follow`](crate::bind::StreamBinding::follow).
    fn create(&mut self, entity: Entity<'_>) -> Option<HandleOf<Self>>;

    /// Applies the tick's commands and steps the world, as the server does. It is called again for the ticks that
    /// are replayed, so leave out sounds and the like [on those](Tick::is_replay).
    ///
    /// A replay restores states and [fields](Tick::set_field). Whatever else the step remembers stays as it is.
    fn step(&mut self, tick: &mut Tick<'_, DimOf<Self>, HandleOf<Self>>);

    /// The character of a mover entity, which the game makes when it is first asked for, and drops when the
    /// entity is [removed](crate::endpoint::ClientEvent::Removed). The default has none.
    fn mover(&mut self, entity: Entity<'_>) -> Option<&mut dyn Mover<Dim = DimOf<Self>>> {
        None
    }

    /// Whether to predict an entity. The default predicts those that this client controls.
    ///
    /// It is asked on each tick while the entity moves or is predicted, and for a while after. Predict what the
    /// player pushes or rides too. An entity with a parent is never predicted.
    fn is_predicted(&self, entity: Entity<'_>, is_controlled: bool) -> bool {
        is_controlled
    }
}

/// One step of a [`Simulation`].
#[derive(Debug)]
pub struct Tick<'a, D: Dim, H> {
    pub(super) client: &'a Client,
    pub(super) tracks: &'a mut BTreeMap<EntityId, Track<D, H>>,
    pub(super) number: u64,
}

impl<'a, D: Dim, H: Copy> Tick<'a, D, H> {
    /// The server's number for this tick.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// How long to step for.
    pub fn length(&self) -> Duration {
        self.client.config().tick_length()
    }

    /// Whether this tick has been stepped before. Characters that are not predicted should then stay as they are.
    pub fn is_replay(&self) -> bool {
        self.number < self.client.tick_number()
    }

    /// The entities that are predicted.
    pub fn predicted(&self) -> Vec<EntityId> {
        self.tracks.keys().copied().collect()
    }

    /// Whether an entity is predicted.
    pub fn is_predicted(&self, entity: EntityId) -> bool {
        self.tracks.contains_key(&entity)
    }

    /// The body of a predicted entity, unless it is a character.
    pub fn handle(&self, entity: EntityId) -> Option<H> {
        self.tracks.get(&entity)?.handle
    }

    /// The command that drives an entity on this tick; see [`Client::command_for`].
    pub fn command_for(&self, entity: EntityId) -> Option<Command<'a>> {
        self.client.command_at(entity, self.number)
    }

    /// A field as of this tick if its entity is predicted, and else its latest value.
    pub fn field<K: Lookup>(&self, entity: EntityId, key: K) -> Option<<K::Type as FieldType>::Ref<'_>> {
        match self.tracks.get(&entity).zip(self.client.receiver().schema()) {
            Some((track, schema)) => Fields::current(schema, track.fields.row()).get(key),
            None => self.client.entity(entity)?.fields().get(key),
        }
    }

    /// Predicts a field of a predicted entity. It is quantised as on the server, and restored for a replay.
    pub fn set_field<K: Lookup>(
        &mut self,
        entity: EntityId,
        key: K,
        value: <K::Type as FieldType>::Ref<'_>,
    ) -> Result<(), FieldError> {
        let named = |fault: FieldFault| fault.of(self.client.entity(entity).map_or("", Entity::name));
        let (_, field) = Schema::resolve(self.client.receiver().schema(), key).map_err(named)?;
        let value = field.store(K::Type::to_value(value)).map_err(named)?;
        let track = self.tracks.get_mut(&entity);
        let track = track.ok_or_else(|| named(FieldFault::new(field.name(), Problem::NotPredicted)))?;
        track.fields.put(field, Some(value));
        track.predicted_fields = track.predicted_fields.with(field.index);
        Ok(())
    }
}

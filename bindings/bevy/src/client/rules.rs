//! Runs the game's fixed schedules as one step of the prediction, with the fields and commands of that tick.

use std::collections::BTreeMap;

use bevy::prelude::*;
use snapwire::bind::Tick;
use snapwire::{Dim, EntityId};

use super::commands::CommandTypes;
use super::fields::{FieldTypes, Load};
use super::replicas::Replicas;
use crate::clock::{self, NetTick};
use crate::markers::{Predicted, put};

pub(crate) struct Rules {
    pub(super) fields: FieldTypes,
    pub(super) commands: CommandTypes,
    pub(super) replicas: Replicas,
    pub(super) predicted: BTreeMap<EntityId, Entity>,
}

impl Rules {
    pub(super) fn new(world: &World) -> Self {
        let (fields, commands) =
            (world.resource::<FieldTypes>().clone(), world.resource::<CommandTypes>().clone());
        Self { fields, commands, replicas: default(), predicted: default() }
    }

    pub fn replica(&self, id: EntityId) -> Option<Entity> {
        self.replicas.get(id)
    }

    pub fn step<D: Dim>(&mut self, world: &mut World, tick: &mut Tick<D, Entity>) {
        self.mark_predicted(world, tick);
        for (&id, &replica) in &self.predicted {
            self.load(world, tick, id, replica, Load::Changes);
            for command in &self.commands.0 {
                command.hand_out(world, replica, tick.command_for(id), &self.replicas);
            }
        }
        clock::run_fixed_schedules(world, NetTick { number: tick.number(), is_replay: tick.is_replay() });
        for (&id, &replica) in &self.predicted {
            self.store(world, tick, id, replica);
        }
    }

    fn mark_predicted<D: Dim>(&mut self, world: &mut World, tick: &Tick<D, Entity>) {
        let ended: Vec<_> = self.predicted.extract_if(.., |&id, _| !tick.is_simulated(id)).collect();
        for (id, replica) in ended {
            put::<Predicted>(world, replica, None);
            self.commands.0.iter().for_each(|command| command.hand_out(world, replica, None, &self.replicas));
            // An entity that is gone keeps its last fields for the rest of the frame.
            if tick.name(id).is_some() {
                self.load(world, tick, id, replica, Load::Overwrite);
            }
        }
        for id in tick.simulated() {
            if let Some(replica) = tick.handle(id)
                && self.predicted.insert(id, replica).is_none()
            {
                put(world, replica, Some(Predicted));
            }
        }
    }

    fn load<D: Dim>(
        &self,
        world: &mut World,
        tick: &Tick<D, Entity>,
        id: EntityId,
        replica: Entity,
        how: Load,
    ) {
        for field in &self.fields.0 {
            field.load(world, replica, &|key| tick.field(id, key), &mut |it| self.replicas.to_local(it), how);
        }
    }

    fn store<D: Dim>(&self, world: &mut World, tick: &mut Tick<D, Entity>, id: EntityId, replica: Entity) {
        let mut has_changed = false;
        for field in &self.fields.0 {
            has_changed |= field.store(
                world,
                replica,
                &mut |key, value| match value {
                    Some(value) => tick.set_field(id, key, value),
                    None => tick.unset_field(id, key),
                },
                &mut |it| self.replicas.to_server(it),
            );
        }
        if has_changed {
            self.load(world, tick, id, replica, Load::Note);
        }
    }
}

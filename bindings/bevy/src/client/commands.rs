//! Sends the player's command, and gives the predicted entities theirs.

use std::sync::Arc;

use bevy::prelude::*;
use snapwire::endpoint::{Client, Command};

use super::replicas::Replicas;
use crate::error::NetError;
use crate::markers::put;
use crate::protocol::{Declared, LocalCommand, PlayerCommand};

#[derive(Resource, Clone, Default)]
pub(super) struct CommandTypes(pub Vec<Arc<dyn AnyCommand>>);

pub(crate) fn add_command<T: Clone + Default + Send + Sync + 'static>(
    app: &mut App,
    declared: Arc<Declared<T>>,
) {
    app.world_mut().get_resource_or_init::<CommandTypes>().0.push(declared);
}

pub(super) trait AnyCommand: Send + Sync {
    fn send(&self, world: &mut World, client: &mut Client, replicas: &Replicas);
    fn hand_out(&self, world: &mut World, replica: Entity, command: Option<Command>, replicas: &Replicas);
}

impl<T: Clone + Default + Send + Sync + 'static> AnyCommand for Declared<T> {
    fn send(&self, world: &mut World, client: &mut Client, replicas: &Replicas) {
        let Some(LocalCommand(command)) = world.get_resource::<LocalCommand<T>>() else { return };
        let outcome = self
            .encode(command, &mut |it| replicas.to_server(it), |key, value| client.set_command(key, value));
        if let Err(reason) = outcome {
            NetError::unsent::<T>(reason).report(world);
        }
    }

    fn hand_out(&self, world: &mut World, replica: Entity, command: Option<Command>, replicas: &Replicas) {
        let decoded =
            command.map(|command| PlayerCommand::decode(self, command, &mut |it| replicas.to_local(it)));
        let command = decoded.transpose().unwrap_or_else(|reason| {
            NetError::unreadable::<T>(None, reason).report(world);
            None
        });
        put(world, replica, command);
    }
}

//! Gives each controlled entity its player's command.

use std::sync::Arc;

use bevy::prelude::*;

use super::peers::{ControlledBy, Peer};
use super::resource::NetServer;
use super::schedules::BeforeTick;
use crate::error::NetError;
use crate::markers::LocallyControlled;
use crate::protocol::{Declared, LocalCommand, PlayerCommand};

pub(crate) fn add_command<T: Clone + Default + Send + Sync + 'static>(
    app: &mut App,
    declared: Arc<Declared<T>>,
) {
    let hand_out = move |server: Res<NetServer>,
                         local: Res<LocalCommand<T>>,
                         controlled: Query<(Entity, &ControlledBy)>,
                         mut commands: Commands,
                         mut errors: MessageWriter<NetError>| {
        for (entity, &ControlledBy(peer)) in controlled {
            let sent = server.peer_id(peer).and_then(|id| server.endpoint.command(id));
            let decoded = sent.map(|sent| PlayerCommand::decode(&declared, sent, &mut |it| server.vet(it)));
            let command = match decoded {
                Some(Ok(command)) => Some(command),
                Some(Err(reason)) => {
                    errors.write(NetError::unreadable::<T>(Some(peer), reason));
                    None
                }
                None => (server.local_peer == Some(peer)).then(|| PlayerCommand::local(local.0.clone())),
            };
            match command {
                Some(command) => commands.entity(entity).try_insert(command),
                None => commands.entity(entity).try_remove::<PlayerCommand<T>>(),
            };
        }
    };
    let take_back = |removal: On<Remove, ControlledBy>, mut commands: Commands| {
        commands.entity(removal.entity).try_remove::<PlayerCommand<T>>();
    };
    app.add_systems(BeforeTick, hand_out).add_observer(take_back);
}

pub(super) fn take_control(
    insertion: On<Insert, ControlledBy>,
    server: Option<Res<NetServer>>,
    controlled: Query<&ControlledBy>,
    peers: Query<(), With<Peer>>,
    mut commands: Commands,
    mut errors: MessageWriter<NetError>,
) {
    let entity = insertion.entity;
    let Ok(&ControlledBy(peer)) = controlled.get(entity) else { return };
    if !peers.contains(peer) {
        errors.write(NetError::unsent::<ControlledBy>(format_args!(
            "{peer}, the controller of {entity}, is not a peer"
        )));
    } else if server.is_some_and(|server| server.local_peer == Some(peer)) {
        commands.entity(entity).try_insert(LocallyControlled);
    }
}

pub(super) fn release_control(removal: On<Discard, ControlledBy>, mut commands: Commands) {
    commands.entity(removal.entity).try_remove::<LocallyControlled>();
}

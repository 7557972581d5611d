//! The game's messages, to and from a player.

use std::collections::HashMap;

use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;

use super::replicas::Replicas;
use super::resource::NetClient;
use crate::error::NetError;
use crate::protocol::{FromClient, FromServer, MessageCodec, Tag, ToServer, untag};
use crate::server::NetServer;

type Reader = fn(&mut World, &Replicas, &[u8]);

#[derive(Resource, Default)]
pub(super) struct Readers(HashMap<Tag, Reader>);

/// Takes the [`ToServer`] messages: on each frame, and before a goodbye.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct SendToServer;

pub(crate) fn add_message<M: Clone + Send + Sync + 'static>(app: &mut App, tag: Tag) {
    app.world_mut().get_resource_or_init::<Readers>().0.insert(tag, read::<M>);
    app.add_systems(SendToServer, send::<M>);
}

pub(super) fn deliver(world: &mut World, replicas: &Replicas, message: &snapwire::Message) {
    match untag(message, None, |tag| world.resource::<Readers>().0.get(tag).copied()) {
        Ok((read, bytes)) => read(world, replicas, bytes),
        Err(error) => error.report(world),
    }
}

fn read<M: Clone + Send + Sync + 'static>(world: &mut World, replicas: &Replicas, bytes: &[u8]) {
    match world.resource::<MessageCodec<M>>().serialized.decode(bytes, &mut |it| replicas.to_local(it)) {
        Ok(message) => _ = world.write_message(FromServer(message)),
        Err(reason) => NetError::unreadable::<M>(None, reason).report(world),
    }
}

fn send<M: Clone + Send + Sync + 'static>(
    mut client: Option<ResMut<NetClient>>,
    host: Option<Res<NetServer>>,
    codec: Res<MessageCodec<M>>,
    mut outgoing: ResMut<Messages<ToServer<M>>>,
    mut local: MessageWriter<FromClient<M>>,
    mut errors: MessageWriter<NetError>,
) {
    for ToServer { message, is_reliable } in outgoing.drain() {
        if let Some(peer) = host.as_ref().and_then(|host| host.local_peer()) {
            local.write(FromClient { peer, message });
            continue;
        }
        let client = client.as_deref_mut().ok_or("only a client or a host can write `ToServer`".to_owned());
        let outcome = client.and_then(|client| {
            let message =
                codec.encode(&message, is_reliable, &mut |it| client.rules.replicas.to_server(it))?;
            client.endpoint.send(&message).map_err(|error| error.to_string())
        });
        if let Err(reason) = outcome {
            errors.write(NetError::unsent::<M>(reason));
        }
    }
}

//! The game's messages, to and from a server. Those of a host's own player never leave the app.

use std::collections::HashMap;

use bevy::prelude::*;
use snapwire::MessageError;

use super::resource::NetServer;
use super::schedules::{AfterTick, Publish};
use crate::error::NetError;
use crate::protocol::{FromClient, FromServer, MessageCodec, Recipients, Tag, ToClients, untag};

type Reader = fn(&mut World, Entity, &[u8]);

#[derive(Resource, Default)]
pub(super) struct Readers(HashMap<Tag, Reader>);

pub(crate) fn add_message<M: Clone + Send + Sync + 'static>(app: &mut App, tag: Tag) {
    app.world_mut().get_resource_or_init::<Readers>().0.insert(tag, read::<M>);
    app.add_systems(AfterTick, send::<M>.in_set(Publish::Messages))
        .add_systems(Last, refuse::<M>.run_if(not(resource_exists::<NetServer>)));
}

pub(super) fn deliver(world: &mut World, peer: Entity, message: &snapwire::Message) {
    match untag(message, Some(peer), |tag| world.resource::<Readers>().0.get(tag).copied()) {
        Ok((read, bytes)) => read(world, peer, bytes),
        Err(error) => error.report(world),
    }
}

fn read<M: Clone + Send + Sync + 'static>(world: &mut World, peer: Entity, bytes: &[u8]) {
    let (codec, server) = (world.resource::<MessageCodec<M>>(), world.resource::<NetServer>());
    match codec.serialized.decode(bytes, &mut |entity| server.vet(entity)) {
        Ok(message) => _ = world.write_message(FromClient { peer, message }),
        Err(reason) => NetError::unreadable::<M>(Some(peer), reason).report(world),
    }
}

fn send<M: Clone + Send + Sync + 'static>(
    mut server: ResMut<NetServer>,
    codec: Res<MessageCodec<M>>,
    mut outgoing: ResMut<Messages<ToClients<M>>>,
    mut local: MessageWriter<FromServer<M>>,
    mut errors: MessageWriter<NetError>,
) {
    for letter in outgoing.drain() {
        if let Err(reason) = post(&mut server, &codec, &letter) {
            errors.write(NetError::unsent::<M>(reason));
        }
        if server.local_peer.is_some_and(|peer| letter.recipients.include(peer)) {
            local.write(FromServer(letter.message));
        }
    }
}

fn post<M: Clone + Send + Sync + 'static>(
    server: &mut NetServer,
    codec: &MessageCodec<M>,
    letter: &ToClients<M>,
) -> Result<(), String> {
    let mut message = codec.encode(&letter.message, letter.is_reliable, &mut |entity| entity)?;
    if let Some(subject) = letter.subject {
        let id = server.entity_id(subject);
        message = message.about(id.ok_or_else(|| format!("it is about {subject}, which is not replicated"))?);
    }
    if letter.waits_for_playback {
        message = message.at_playback();
    }
    if let Recipients::One(peer) = letter.recipients {
        return match server.peer_id(peer) {
            Some(id) => server.endpoint.send(id, &message).map_err(|error| format!("to {peer}: {error}")),
            None if server.local_peer == Some(peer) => Ok(()),
            None => Err(format!("{peer} is not a connected peer")),
        };
    }
    let mut outcome = Ok(());
    for (&id, peer) in server.peers.iter().filter(|&(_, &peer)| letter.recipients.include(peer)) {
        match server.endpoint.send(id, &message) {
            Ok(()) | Err(MessageError::NotVisible | MessageError::NotConnected) => {}
            Err(error) => outcome = Err(format!("to {peer}: {error}")),
        }
    }
    outcome
}

fn refuse<M: Send + Sync + 'static>(
    mut outgoing: ResMut<Messages<ToClients<M>>>,
    mut errors: MessageWriter<NetError>,
) {
    errors
        .write_batch(outgoing.drain().map(|_| NetError::unsent::<M>("only a server can write `ToClients`")));
}

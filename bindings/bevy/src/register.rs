//! Registers the game's types with both ends.

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::protocol::{
    Codec, FromClient, FromServer, LocalCommand, MessageCodec, Schemas, Serialized, ToClients, ToServer,
};
use crate::{client, server};

/// Says which of the game's types go over the network. Every end has to register the same fields and commands, in
/// the same order, or the server refuses the client and says why.
///
/// A type is known by its name without its path. A fault, such as a name that is taken, is a
/// [`NetError::Setup`](crate::NetError::Setup) when a session is to begin.
pub trait NetAppExt {
    /// A server sends this component of every [`Replicated`](crate::Replicated) entity, and its changes and its
    /// removal. A client predicts what the rules do to it on a [`Predicted`](crate::Predicted) one.
    fn add_field<C: Component + Clone + PartialEq>(&mut self, codec: Codec<C>) -> &mut Self;

    /// A client sends its [`LocalCommand<T>`] on each tick, and the rules read a
    /// [`PlayerCommand<T>`](crate::PlayerCommand).
    fn add_command<T: Clone + Default + Send + Sync + 'static>(&mut self, codec: Codec<T>) -> &mut Self;

    /// Adds the Bevy messages [`ToServer<M>`], [`FromClient<M>`], [`ToClients<M>`] and [`FromServer<M>`].
    fn add_net_message<M>(&mut self) -> &mut Self
    where
        M: Serialize + DeserializeOwned + Clone + Send + Sync + 'static;

    /// The same for a message that holds entities. One that the other end does not have arrives as
    /// `Entity::PLACEHOLDER`.
    fn add_mapped_net_message<M>(&mut self) -> &mut Self
    where
        M: MapEntities + Serialize + DeserializeOwned + Clone + Send + Sync + 'static;
}

impl NetAppExt for App {
    fn add_field<C: Component + Clone + PartialEq>(&mut self, codec: Codec<C>) -> &mut Self {
        if let Some(declared) = schemas(self).add_field(codec) {
            server::add_field(self, declared.clone());
            client::add_field(self, declared);
        }
        self
    }

    fn add_command<T: Clone + Default + Send + Sync + 'static>(&mut self, codec: Codec<T>) -> &mut Self {
        if let Some(declared) = schemas(self).add_command(codec) {
            server::add_command(self, declared.clone());
            client::add_command(self, declared);
        }
        self.init_resource::<LocalCommand<T>>()
    }

    fn add_net_message<M>(&mut self) -> &mut Self
    where
        M: Serialize + DeserializeOwned + Clone + Send + Sync + 'static,
    {
        add_message(self, Serialized::<M>::plain())
    }

    fn add_mapped_net_message<M>(&mut self) -> &mut Self
    where
        M: MapEntities + Serialize + DeserializeOwned + Clone + Send + Sync + 'static,
    {
        add_message(self, Serialized::<M>::mapped())
    }
}

fn schemas(app: &mut App) -> Mut<'_, Schemas> {
    app.world_mut().get_resource_or_init()
}

fn add_message<M: Clone + Send + Sync + 'static>(app: &mut App, serialized: Serialized<M>) -> &mut App {
    if let Some(tag) = schemas(app).add_message::<M>() {
        app.insert_resource(MessageCodec { tag, serialized });
        server::add_message::<M>(app, tag);
        client::add_message::<M>(app, tag);
    }
    app.add_message::<ToServer<M>>()
        .add_message::<FromClient<M>>()
        .add_message::<ToClients<M>>()
        .add_message::<FromServer<M>>()
}

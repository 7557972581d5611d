//! What goes over the network.

use bevy::prelude::*;
use bevy_snapwire::prelude::*;

use crate::game::{self, Chat, Health, Input, Thing};

pub fn plugin(app: &mut App) {
    let walk = Codec::member("walk", Kind::Vector2 { step: 0.01 }, |input: &mut Input| &mut input.walk);
    app.add_plugins(SnapwirePlugin::new_3d(EndpointConfig::default().with_send_rate(20.0)))
        .add_field(Codec::<Thing>::serde())
        .add_field(Codec::member("points", Kind::Integer { min: 0, max: 100 }, |it: &mut Health| &mut it.0))
        .add_command(walk.and("shots", Kind::Integer { min: 0, max: 60_000 }, |input| &mut input.shots))
        .add_net_message::<Chat>()
        .add_systems(Update, (seat, relay_chat));
}

fn seat(mut joins: MessageReader<PeerJoined>, mut leaves: MessageReader<PeerLeft>, mut commands: Commands) {
    joins.read().for_each(|it| _ = commands.spawn((game::player(), ControlledBy(it.peer))));
    leaves.read().flat_map(|it| &it.controlled).for_each(|&player| commands.entity(player).despawn());
}

fn relay_chat(mut said: MessageReader<FromClient<Chat>>, mut relay: MessageWriter<ToClients<Chat>>) {
    relay.write_batch(said.read().map(|said| ToClients::all_but(said.peer, said.message.clone())));
}

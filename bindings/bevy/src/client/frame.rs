//! A client's life, and its part of each frame.

use bevy::prelude::*;
use snapwire::endpoint::{Client, DatagramError, EndpointConfig};
use snapwire::{SettingError, Timestamp};

use super::commands::CommandTypes;
use super::events::{Connected, Connection, Disconnected};
use super::fields::FieldTypes;
use super::messages::{Readers, SendToServer};
use super::resource::{NetClient, Phase, ReplicaBodies};
use super::rules::Rules;
use crate::clock;
use crate::packets::{Address, Packet, Packets};

pub(crate) fn install(app: &mut App) {
    app.init_resource::<FieldTypes>()
        .init_resource::<CommandTypes>()
        .init_resource::<Readers>()
        .init_schedule(SendToServer)
        .add_message::<Connected>()
        .add_message::<Disconnected>();
}

pub(crate) fn start(
    world: &mut World,
    config: &EndpointConfig,
    server: Address,
    bodies: Box<dyn ReplicaBodies>,
) -> Result<(), SettingError> {
    let (endpoint, rules) = (Client::new(config)?, Rules::new(world));
    let client = NetClient {
        endpoint,
        server,
        phase: Phase::Active,
        rules,
        bodies,
        referrers: default(),
        drawn_fraction: 1.0,
    };
    world.insert_resource(client);
    Ok(())
}

pub(crate) fn send_messages(world: &mut World) {
    world.run_schedule(SendToServer);
}

pub(crate) fn leave(world: &mut World) {
    world.try_resource_scope(|world, mut client: Mut<NetClient>| {
        if client.phase == Phase::Active {
            client.phase = Phase::Leaving;
            client.endpoint.leave();
            client.remove_all(world);
        }
    });
}

pub(crate) fn is_leaving(world: &World) -> bool {
    world.get_resource::<NetClient>().is_some_and(|client| client.phase == Phase::Leaving)
}

/// Drops a client whose session is over.
pub(crate) fn forget(world: &mut World) {
    let client = world.remove_resource::<NetClient>();
    debug_assert!(client.is_none_or(|client| client.phase == Phase::Over));
}

/// It is `None` unless the packet is from this client's server.
pub(crate) fn receive(
    world: &mut World,
    now: Timestamp,
    packet: &Packet,
) -> Option<Result<(), DatagramError>> {
    let mut client =
        world.get_resource_mut::<NetClient>().filter(|client| client.server == packet.address)?;
    Some(client.endpoint.receive(now, &packet.bytes))
}

pub(crate) fn handle_events(world: &mut World) {
    world.try_resource_scope(|world, mut client: Mut<NetClient>| {
        client.handle_events(world);
        client.rules.replicas.iter().for_each(|(id, replica)| client.mark_control(world, id, replica));
        if client.endpoint.is_connected() {
            world.get_resource_or_init::<Connection>().stats = client.endpoint.stats();
        } else {
            world.remove_resource::<Connection>();
        }
    });
}

pub(crate) fn run_ticks(world: &mut World) {
    world.try_resource_scope(|world, client: Mut<NetClient>| {
        let (client, now) = (client.into_inner(), clock::now(world));
        if !client.endpoint.is_connected() {
            return;
        }
        // The player aimed at the last frame, and the first tick carries that aim.
        let mut aimed_at = Some(client.drawn_fraction);
        while client.endpoint.tick(now) {
            client.handle_events(world);
            let NetClient { endpoint, rules, bodies, .. } = client;
            rules.commands.0.iter().for_each(|command| command.send(world, endpoint, &rules.replicas));
            let outcome = aimed_at.take().map(|fraction| endpoint.set_view_fraction(fraction));
            debug_assert!(outcome.is_none_or(|outcome| outcome.is_ok()), "a tick's fraction is from 0 to 1");
            clock::begin_tick(world);
            bodies.step(world, endpoint, rules);
        }
        client.drawn_fraction = client.endpoint.tick_fraction(now);
        client.bodies.draw(world, client.drawn_fraction);
        for (id, replica) in client.rules.replicas.iter().filter(|&(id, _)| !client.bodies.follows(id)) {
            if let Some(entity) = client.endpoint.entity(id) {
                client.bodies.show_latest(world, replica, entity);
            }
        }
        clock::set_overstep(world, client.drawn_fraction);
    });
}

pub(crate) fn transmit(world: &mut World) {
    world.try_resource_scope(|world, mut client: Mut<NetClient>| {
        let (now, address) = (clock::now(world), client.server);
        let packets = std::iter::from_fn(|| client.endpoint.poll_transmit(now));
        world.resource_mut::<Packets>().outgoing.extend(packets.map(|bytes| Packet::new(address, bytes)));
    });
}

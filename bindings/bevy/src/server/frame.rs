//! A server's life, and its part of each frame.

use bevy::prelude::*;
use snapwire::endpoint::{DatagramError, EndpointConfig, Server, ServerEvent};
use snapwire::{SettingError, Timestamp};

use super::messages::{self, Readers};
use super::peers::{self, PeerJoined, PeerLeft};
use super::resource::NetServer;
use super::schedules::{AfterTick, BeforeTick, Publish};
use super::{commands, entities};
use crate::clock::{self, NetTick};
use crate::packets::{Address, Packet, Packets};

/// A server that the game is done with, until its goodbyes are through.
#[derive(Resource)]
pub(crate) struct Closing(Server<Address>);

pub(crate) fn install(app: &mut App) {
    app.init_resource::<Readers>()
        .add_message::<PeerJoined>()
        .add_message::<PeerLeft>()
        .add_observer(commands::take_control)
        .add_observer(commands::release_control)
        .add_observer(peers::note_dismissal)
        .init_schedule(BeforeTick)
        .configure_sets(
            AfterTick,
            (Publish::Spawns, Publish::States, Publish::Messages, Publish::Despawns).chain(),
        )
        .add_systems(AfterTick, entities::spawn.in_set(Publish::Spawns))
        .add_systems(AfterTick, (entities::despawn, peers::dismiss).chain().in_set(Publish::Despawns));
}

pub(crate) fn start(
    world: &mut World,
    config: &EndpointConfig,
    has_player: bool,
) -> Result<(), SettingError> {
    world.insert_resource(NetServer::new(Server::new(config)?));
    if has_player {
        peers::admit(world, None);
    }
    Ok(())
}

/// The last messages go out before the goodbye.
pub(crate) fn close(world: &mut World) {
    if !world.contains_resource::<NetServer>() {
        return;
    }
    world.run_schedule(AfterTick);
    world.resource_mut::<NetServer>().endpoint.close();
    handle_events(world);
    peers::see_off_local(world);
    if let Some(server) = world.remove_resource::<NetServer>() {
        world.insert_resource(Closing(server.endpoint));
    }
}

fn endpoint(world: &mut World) -> Option<&mut Server<Address>> {
    if world.contains_resource::<NetServer>() {
        return Some(&mut world.resource_mut::<NetServer>().into_inner().endpoint);
    }
    Some(&mut world.get_resource_mut::<Closing>()?.into_inner().0)
}

/// It is `None` if there is no server.
pub(crate) fn receive(
    world: &mut World,
    now: Timestamp,
    packet: &Packet,
) -> Option<Result<(), DatagramError>> {
    Some(endpoint(world)?.receive(packet.address, now, &packet.bytes))
}

pub(crate) fn handle_events(world: &mut World) {
    while let Some(event) = world.get_resource_mut::<NetServer>().and_then(|mut it| it.endpoint.poll_event())
    {
        match event {
            ServerEvent::Joined(id) => peers::admit(world, Some(id)),
            ServerEvent::Message { peer, message, .. } => {
                if let Some(&peer) = world.resource::<NetServer>().peers.get(&peer) {
                    messages::deliver(world, peer, &message);
                }
            }
            ServerEvent::Left { peer, reason, undelivered, .. } => {
                peers::see_off(world, peer, reason, undelivered.len());
            }
            _ => {}
        }
    }
}

pub(crate) fn run_ticks(world: &mut World) {
    let now = clock::now(world);
    while let Some(mut server) = world.get_resource_mut::<NetServer>() {
        if !server.endpoint.tick(now) {
            let fraction = server.endpoint.tick_fraction(now);
            return clock::set_overstep(world, fraction);
        }
        let tick = NetTick { number: server.endpoint.tick_number(), is_replay: false };
        world.run_schedule(BeforeTick);
        clock::begin_tick(world);
        clock::run_fixed_schedules(world, tick);
        if world.contains_resource::<NetServer>() {
            world.run_schedule(AfterTick);
        }
    }
}

pub(crate) fn transmit(world: &mut World) {
    let now = clock::now(world);
    while let Some((address, bytes)) = endpoint(world).and_then(|server| server.poll_transmit(now)) {
        world.resource_mut::<Packets>().outgoing.push_back(Packet::new(address, bytes));
    }
    if world.get_resource::<Closing>().is_some_and(|closing| closing.0.is_closed()) {
        world.remove_resource::<Closing>();
    }
}

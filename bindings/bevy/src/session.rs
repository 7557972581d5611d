//! Begins and ends sessions as the [`Role`] asks, and gives them their packets.

use bevy::prelude::*;
use snapwire::endpoint::DatagramError;

use crate::avian::Physics;
use crate::client::{self, Connection};
use crate::clock::{self, NetTick};
use crate::error::NetError;
use crate::packets::Packets;
use crate::protocol::Schemas;
use crate::role::{self, Role, Running};
use crate::server::{self, NetServer};
use crate::settings::Settings;

pub(crate) fn end(world: &mut World) {
    let running = world.resource::<Running>().0;
    if running != Role::Offline && running != *world.resource::<Role>() {
        client::send_messages(world);
        server::close(world);
        client::leave(world);
        world.resource_mut::<Running>().0 = Role::Offline;
    }
}

pub(crate) fn begin(world: &mut World) {
    let role = *world.resource::<Role>();
    let is_saying_goodbye = world.contains_resource::<server::Closing>() || client::is_leaving(world);
    if role == Role::Offline || world.resource::<Running>().0 != Role::Offline || is_saying_goodbye {
        return;
    }
    client::forget(world);
    world.resource_mut::<Running>().0 = role;
    if let Err(reason) = start(world, role) {
        role::go_offline(world);
        NetError::Setup(reason).report(world);
    }
}

fn start(world: &mut World, role: Role) -> Result<(), String> {
    if !world.contains_resource::<Time<Real>>() {
        return Err("the app has no `TimePlugin`".to_owned());
    }
    let (physics, settings) = (*world.resource::<Physics>(), world.resource::<Settings>());
    (physics.check)(world)?;
    let config = world.resource::<Schemas>().complete(&settings.config)?;
    // A server that does not draw gains by early ticks, as its states go out sooner.
    let config = config.with_early_ticks(role == Role::Server);
    let started = match role {
        Role::Client(server) => {
            (physics.replica_bodies)(world).and_then(|bodies| client::start(world, &config, server, bodies))
        }
        _ => server::start(world, &config, role == Role::Host),
    };
    started.map_err(|error| error.to_string())?;
    world.resource_mut::<Time<Fixed>>().set_timestep(config.tick_length());
    world.insert_resource(NetTick::default());
    Ok(())
}

pub(crate) fn receive(world: &mut World) {
    let frame = clock::now(world);
    // An endpoint's clock must not go back: not behind the last frame, nor behind the packet before.
    let mut now = frame - world.get_resource::<Time<Real>>().map_or(default(), Time::delta);
    while let Some(packet) = world.resource_mut::<Packets>().incoming.pop_front() {
        now = now.max(frame - packet.waited);
        let outcome = server::receive(world, now, &packet).or_else(|| client::receive(world, now, &packet));
        if let Err(error) = outcome.unwrap_or(Err(DatagramError::NotConnected)) {
            NetError::BadPacket { from: packet.address, error }.report(world);
        }
    }
}

/// Whether the network's ticks take the place of Bevy's fixed loop.
pub(crate) fn has_ticks(server: Option<Res<NetServer>>, connection: Option<Res<Connection>>) -> bool {
    server.is_some() || connection.is_some()
}

//! The protocol and its two ends.

use std::error::Error;
use std::iter::from_fn;
use std::net::UdpSocket;
use std::sync::LazyLock;

use snapwire::Message;
use snapwire::bind::{ClientBinding, ServerBinding};
use snapwire::correct::History;
use snapwire::endpoint::{Client, ClientEvent, EndpointConfig, Server, ServerEvent};
use snapwire::fields::{Key, Kind, Schema};

use crate::game::Yard;
use crate::player::Player;
use crate::system::{frames, log};

/// The settings, the command's one field and the heroes' one.
pub static PROTOCOL: LazyLock<(EndpointConfig, Key<[f32; 2]>, Key<u8>)> = LazyLock::new(|| {
    let (mut commands, mut fields) = (Schema::new(), Schema::new());
    let walk = commands.add("walk", Kind::Vector2 { step: 0.01 }).expect("it is valid");
    let health = fields.add("health", Kind::Integer { min: 0, max: 100 }).expect("it is valid");
    (EndpointConfig::default().with_send_rate(30.0).with_fields(fields).with_commands(commands), walk, health)
});

pub fn serve(socket: &UdpSocket, yard: &mut Yard) -> Result<(), Box<dyn Error>> {
    let (mut server, mut binding, mut buffer) = (Server::new(&PROTOCOL.0)?, ServerBinding::new(), [0; 1500]);
    yard.stack_crates(|name, body| server.spawn(name).map(|entity| binding.add_body(entity, body)))?;
    for now in frames() {
        // A datagram that is refused, or cannot be sent, is only one more that is lost.
        while let Ok((length, from)) = socket.recv_from(&mut buffer) {
            server.receive(from, now, &buffer[..length]).ok();
        }
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Joined(peer) => binding.add_mover(server.spawn_for(peer, &yard.next_name())?),
                ServerEvent::Message { message, .. } => _ = server.broadcast(&message).inspect_err(log),
                ServerEvent::Left { entities, .. } => server.despawn(entities[0])?,
                _ => {}
            }
        }
        while server.tick(now) {
            binding.step(&mut server, yard)?;
        }
        from_fn(|| server.poll_transmit(now)).for_each(|(to, datagram)| _ = socket.send_to(&datagram, to));
    }
    Ok(())
}

pub fn play(socket: &UdpSocket, yard: &mut Yard, player: &mut Player) -> Result<(), Box<dyn Error>> {
    let (mut client, mut buffer) = (Client::new(&PROTOCOL.0)?, [0; 1500]);
    let mut prediction = ClientBinding::new(History::new(yard.world.gravity.into()));
    client.send(&Message::from_bytes(player.greeting.clone())?)?;
    for now in frames() {
        while let Ok(length) = socket.recv(&mut buffer) {
            client.receive(now, &buffer[..length]).ok();
        }
        while client.tick(now) {
            client.set_command(PROTOCOL.1, player.steer())?;
            prediction.step(&mut client, yard);
        }
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Message(line) => player.hear(line.as_bytes()),
                ClientEvent::Left { reason, .. } => return player.go_home(reason),
                _ => {}
            }
        }
        player.draw(&client, &prediction);
        player.is_done().then(|| client.leave());
        from_fn(|| client.poll_transmit(now)).for_each(|datagram| _ = socket.send(&datagram));
    }
    Ok(())
}

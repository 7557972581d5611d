//! A server and two clients, with commands, forwarded commands and messages.

use snapwire::endpoint::{Client, ClientEvent, Command, EndpointConfig, Server, ServerEvent};
use snapwire::fields::{Schema, Value};
use snapwire::link::{Conditions, Link};
use snapwire::{Config, D3, RigidBodyNetState, Timestamp};

use crate::digest::Digest;
use crate::world::Random;
use crate::{TICKS, fields, time_of};

struct Player {
    client: Client,
    up: Link,
    down: Link,
}

struct Game {
    server: Server<usize>,
    players: [Player; 2],
    commands: Schema,
    random: Random,
    digest: Digest,
    /// How many commands and messages the server has had, and then the clients.
    arrived: [[u32; 2]; 2],
}

pub fn run(case: &str, stream: &Config, conditions: &Conditions, text: &mut String) {
    let mut commands = Schema::new();
    // The longest command has to fit half of a datagram, which leaves out the texts.
    for field in &fields::schema().fields()[..7] {
        commands.add::<Value>(field.name(), field.kind()).unwrap();
    }
    let config = |nonce| {
        let config = EndpointConfig::new(stream.clone().with_nonce(nonce));
        config.with_commands(commands.clone()).with_forwarded_commands(true)
    };
    let players = [1, 2].map(|seed| {
        let [up, down] = [0, 10].map(|more| Link::new(conditions, u64::from(seed + more)).unwrap());
        Player { client: Client::new(&config(seed)).unwrap(), up, down }
    });
    let server = Server::new(&config(7)).unwrap();
    let mut game = Game {
        server,
        players,
        commands,
        random: Random(3),
        digest: Digest::default(),
        arrived: [[0; 2]; 2],
    };
    for tick in 0..TICKS {
        game.serve(time_of(tick));
        (0..game.players.len()).for_each(|index| game.play(index, time_of(tick)));
        if tick == TICKS - 20 {
            game.players[0].client.leave();
        }
        std::mem::take(&mut game.digest).write_line(case, tick, text);
    }
    assert!(game.arrived.as_flattened().iter().all(|&count| count > 3), "{case}: only {:?}", game.arrived);
}

fn describe<'a>(command: Command<'a>, schema: &Schema) -> (Vec<Option<Value<'a>>>, bool) {
    (schema.fields().iter().map(|field| command.get(field.name())).collect(), command.is_repeat())
}

impl Game {
    fn serve(&mut self, now: Timestamp) {
        let Self { server, players, commands, random, digest, arrived } = self;
        for (address, player) in players.iter_mut().enumerate() {
            while let Some((_, datagram)) = player.up.poll(now) {
                digest.decoded(server.receive(address, now, &datagram));
            }
        }
        while server.tick(now) {
            while let Some(event) = server.poll_event() {
                digest.decoded(&event);
                match event {
                    ServerEvent::Joined(peer) => {
                        server.spawn_for(peer, &server.address(peer).unwrap().to_string()).unwrap();
                    }
                    ServerEvent::Message { .. } => arrived[0][1] += 1,
                    _ => {}
                }
            }
            for peer in server.peers().collect::<Vec<_>>() {
                digest
                    .decoded((server.command(peer).map(|it| describe(it, commands)), server.view_time(peer)));
                arrived[0][0] += u32::from(server.command(peer).is_some());
                let id = server.sender().find(&server.address(peer).unwrap().to_string()).unwrap();
                let (body, velocity) = (
                    RigidBodyNetState::<D3>::new(random.vector(0.2), [0.0, 0.0, 0.0, 1.0]),
                    random.vector(3.0),
                );
                server.set_state(id, body.with_velocities(velocity, [0.0; 3])).unwrap();
                fields::set(velocity, velocity[0], random.next(), |name, value| match value {
                    Some(value) => server.set_field(id, name, value).unwrap(),
                    None => server.unset_field(id, name).unwrap(),
                });
                random.message(Some(id)).iter().for_each(|message| server.send(peer, message).unwrap());
            }
        }
        while let Some((address, datagram)) = server.poll_transmit(now) {
            digest.sent(&datagram);
            players[address].down.send(now, datagram);
        }
    }

    fn play(&mut self, index: usize, now: Timestamp) {
        let Self { players, commands, random, digest, arrived, .. } = self;
        let Player { client, up, down } = &mut players[index];
        while let Some((_, datagram)) = down.poll(now) {
            digest.decoded(client.receive(now, &datagram));
        }
        while client.tick(now) {
            fields::set(random.vector(8.0), random.vector(9.0)[0], 0, |name, value| {
                if let Some(value) = value.filter(|_| commands.key::<Value>(name).is_ok()) {
                    client.set_command(name, value).unwrap();
                }
            });
            let own = client.receiver().find(&index.to_string()).map(|entity| entity.id());
            random.message(own).iter().for_each(|message| client.send(message).unwrap());
            digest.decoded((client.tick_number(), client.tick_time(), client.tick_speed()));
            for entity in client.receiver().entities() {
                let command = client.command_for(entity.id()).map(|command| describe(command, commands));
                arrived[1][0] += u32::from(command.is_some() && !client.controls(entity.id()));
                digest.decoded((entity.name(), entity.state(), entity.fields(), command));
            }
        }
        while let Some(event) = client.poll_event() {
            arrived[1][1] += u32::from(matches!(event, ClientEvent::Message(_)));
            digest.decoded(event);
        }
        while let Some(datagram) = client.poll_transmit(now) {
            digest.sent(&datagram);
            up.send(now, datagram);
        }
    }
}

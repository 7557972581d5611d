//! What the server and the clients do in each golden conversation.

use std::time::Duration;

use snapwire::endpoint::{Client, EndpointConfig, Server};
use snapwire::fields::{Schema, Value};
use snapwire::link::Conditions;
use snapwire::{Config, D2, Message, Profile, RigidBodyNetState, Timestamp};

pub type Host = Server<&'static str>;

pub struct Game {
    pub name: &'static str,
    /// When it begins, in seconds. That is so far on that views have wrapped.
    start: i64,
    pub frames: u64,
    /// A replay multiplies each datagram's number by this, to reach those that do not fit a header.
    pub number_scale: u64,
    pub clients: &'static [&'static str],
    /// The schemas of commands and of fields.
    schemas: [&'static str; 2],
    /// Each is called once a frame, after the ticks.
    pub serve: fn(&mut Host, u64),
    pub play: fn(&mut Client, &str, u64),
}

pub const ALL: [Game; 3] = [EXAMPLE, SESSION, OLD_SERVER];

/// One client steers, says "hi", and leaves.
pub const EXAMPLE: Game = Game {
    name: "example-session",
    start: 100,
    frames: 14,
    number_scale: 7001,
    clients: &["bob"],
    schemas: [r#"{"jump":"bool","steer":{"int":[-100,100]}}"#, "{}"],
    serve: |_, _| {},
    play: |client, _, frame| {
        client.set_command("steer", Value::Integer(10 * frame.min(3) as i64)).unwrap();
        client.set_command("jump", Value::Bool(frame >= 3)).unwrap();
        match frame {
            7 => client.send(&Message::from_bytes("hi").unwrap()).unwrap(),
            10 => client.leave(),
            _ => {}
        }
    },
};

/// Ann has a bad link and is sent away at last, Bob leaves, and Eve is refused.
const SESSION: Game = Game {
    name: "session",
    start: 100,
    frames: 64,
    number_scale: 1,
    clients: &["ann", "bob", "eve"],
    schemas: [
        r#"{"fire":"bool","slot":{"int":[1,5]},"steer":{"int":[-32000,32000]},"gas":0.01,"yaw":{"angle":0.05},
            "move":{"vec2":0.1},"aim":{"vec3":0.5},"say":"text","key":"bytes","at":"entity"}"#,
        r#"{"ammo":{"holder_only":{"int":[0,99]}}}"#,
    ],
    serve,
    play,
};

/// Its serial numbers and times outgrow the shortest form of their codes, in which the order does not show.
const OLD_SERVER: Game = Game {
    name: "old-server",
    start: 200,
    frames: 20,
    number_scale: 1,
    clients: &["bob"],
    schemas: [r#"{"jump":"bool"}"#, "{}"],
    serve: |server, frame| match frame {
        0 => {
            for _ in 0..1500 {
                let spark = server.spawn("spark").unwrap();
                server.despawn(spark).unwrap();
            }
            server.spawn("mine").unwrap();
        }
        6 => {
            let (mine, spark) = (server.sender().find("mine").unwrap(), server.spawn("spark").unwrap());
            server.broadcast(&message("tick").about(mine).at_playback()).unwrap();
            server.broadcast(&message("boom").about(spark)).unwrap();
            server.despawn(spark).unwrap();
        }
        _ => {}
    },
    play: |_, _, _| {},
};

impl Game {
    /// There is a frame for each tick.
    pub fn time(&self, frame: u64) -> Timestamp {
        Timestamp::from_millis(1000 * self.start + 20 * frame as i64)
    }

    pub fn commands(&self) -> Schema {
        serde_json::from_str(self.schemas[0]).unwrap()
    }

    /// The settings of a client, or of "server".
    pub fn config(&self, end: &str) -> EndpointConfig {
        let stream = Config::binary_v2(Profile::default()).with_nonce(crc32fast::hash(end.as_bytes()));
        let fields: Schema = serde_json::from_str(self.schemas[1]).unwrap();
        let stream = if fields.fields().is_empty() { stream } else { stream.with_fields(fields) };
        EndpointConfig::new(stream.with_mtu(1800))
            .with_tick_rate(if end == "eve" { 30.0 } else { 50.0 })
            .with_send_rate(25.0)
            .with_commands(self.commands())
            .with_forwarded_commands(true)
    }
}

pub fn conditions(client: &str) -> Conditions {
    let bad = Conditions::default().with_loss(0.15).with_duplication(0.05);
    if client == "ann" { bad.with_reordering(0.15, Duration::from_millis(50)) } else { Conditions::default() }
}

fn message(bytes: impl Into<Vec<u8>>) -> Message {
    Message::from_bytes(bytes.into()).unwrap()
}

pub fn long_message(length: usize) -> Message {
    message((0..length).map(|at| (at * at / 7) as u8).collect::<Vec<_>>())
}

fn serve(server: &mut Host, frame: u64) {
    for peer in server.peers().collect::<Vec<_>>() {
        let name = *server.address(peer).unwrap();
        let avatar = server.sender().find(name).unwrap_or_else(|| {
            server.set_mtu(peer, 440).unwrap();
            server.spawn_for(peer, name).unwrap()
        });
        let state = RigidBodyNetState::<D2>::new([0.04 * frame as f32, 1.0], 0.0);
        server.set_state(avatar, state.with_velocities([2.0, 0.0], 0.0)).unwrap();
        server.set_field(avatar, "ammo", Value::Integer(99 - frame as i64 / 8)).unwrap();
        match (name, frame) {
            ("ann", 14) => server.send(peer, &long_message(600)).unwrap(),
            ("bob", 14) => server.send(peer, &long_message(450).unreliable()).unwrap(),
            ("ann", 50) => server.disconnect(peer).unwrap(),
            _ => {}
        }
    }
    let farewell = |server: &mut Host, entity| {
        server.broadcast(&message("boom").about(entity)).unwrap();
        server.despawn(entity).unwrap();
    };
    match frame {
        0 => _ = server.spawn("mine").unwrap(),
        10 => ["one", "two"].into_iter().for_each(|text| server.broadcast(&message(text)).unwrap()),
        12 => server.broadcast(&message("puff").unreliable()).unwrap(),
        20 => server.broadcast(&message("goal").at_playback()).unwrap(),
        24 => farewell(server, server.sender().find("mine").unwrap()),
        26 => {
            let spark = server.spawn("spark").unwrap();
            farewell(server, spark);
        }
        _ => {}
    }
}

fn play(client: &mut Client, name: &str, frame: u64) {
    let time = frame as f64;
    let (field, value) = match frame % 12 {
        0 => ("fire", Value::Bool(frame.is_multiple_of(24))),
        1 => ("slot", Value::Integer(1 + frame as i64 % 5)),
        2 => ("steer", Value::Integer(9000 - 400 * frame as i64)),
        3 => ("gas", Value::Float(0.03 * time)),
        4 | 5 => ("yaw", Value::Float(if frame.is_multiple_of(2) { 3.0 } else { -3.0 })),
        6 => ("move", Value::Vector2([0.1 * time, -1.0])),
        7 => ("aim", Value::Vector3([1.0, -time, 0.0])),
        8 => ("say", Value::Text(if frame < 12 { "é" } else { "" })),
        9 => ("key", Value::Bytes(&[255, frame as u8])),
        _ => ("at", Value::Text("mine")),
    };
    client.set_command(field, value).unwrap();
    let mine = client.receiver().find("mine").map(|entity| entity.id());
    match (name, frame) {
        ("ann", 0) => client.send(&message("early")).unwrap(),
        ("ann", 16) => {
            client.set_view_fraction(0.5).unwrap();
            client.send(&long_message(1900)).unwrap();
        }
        ("bob", 12) => client.send(&message("ping").unreliable()).unwrap(),
        ("bob", 16) => client.send(&message("mine?").about(mine.unwrap())).unwrap(),
        ("bob", 36) => client.leave(),
        _ => {}
    }
}

//! Records streams, and writes the golden files of version 1 that do not exist yet.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};
use snapwire::link::{Conditions, Link};
use snapwire::recording::{Header, Record, Writer};
use snapwire::{Bytes, Config, D3, PeerId, Receiver, RigidBodyNetState, Sender, Timestamp};

use crate::{RECORDINGS, path, scenes, values};

pub const SENDER_NONCE: u32 = 0x1122_3344;
pub const RECEIVER_NONCE: u32 = 0x5566_7705;

/// A sender and a receiver on two links, with a recorder at the receiver.
pub struct Studio {
    pub sender: Sender,
    pub now: Timestamp,
    pub up: Link,
    pub down: Link,
    pub peer: PeerId,
    config: Config,
    receiver: Receiver,
    writer: Writer,
    recording: Vec<u8>,
    values: String,
}

impl Studio {
    pub fn new(config: Config, conditions: &Conditions) -> Self {
        let (sender, peer) = start(&config, SENDER_NONCE);
        let mut recording = Vec::new();
        Self {
            sender,
            peer,
            now: Timestamp::from_millis(-100),
            up: Link::new(conditions, 1).unwrap(),
            down: Link::new(conditions, 2).unwrap(),
            receiver: Receiver::new(&config.clone().with_nonce(RECEIVER_NONCE)).unwrap(),
            writer: Writer::new(&Header::new(config.profile()), &mut recording),
            config,
            recording,
            values: String::new(),
        }
    }

    pub fn restart_sender(&mut self) {
        (self.sender, self.peer) = start(&self.config, !SENDER_NONCE);
    }

    /// Exchanges packets, and then lets this many microseconds pass.
    pub fn tick(&mut self, micros: u64) {
        while let Some((arrival, reply)) = self.up.poll(self.now) {
            self.sender.receive(self.peer, arrival, &reply).unwrap();
        }
        while let Some((_, packet)) = self.sender.poll_transmit(self.now) {
            self.down.send(self.now, packet);
        }
        while let Some((arrival, packet)) = self.down.poll(self.now) {
            self.writer.write(&Record::new(arrival, 7, &packet), &mut self.recording).unwrap();
            self.values += &(values::decode(&mut self.receiver, arrival, &packet) + "\n");
        }
        while let Some(reply) = self.receiver.poll_transmit(self.now) {
            self.up.send(self.now, reply);
        }
        self.now += Duration::from_micros(micros);
    }

    /// Writes the recording and its values.
    pub fn save(mut self, stem: &str) {
        self.writer.finish(&mut self.recording);
        create(&format!("{stem}.jsonl"), self.values.as_bytes());
        create(&format!("{stem}.snw"), &self.recording);
    }
}

/// A sender named "host", with one peer named "ann".
pub fn start(config: &Config, nonce: u32) -> (Sender, PeerId) {
    let mut sender = Sender::new("host", &config.clone().with_nonce(nonce)).unwrap();
    let peer = sender.add_named_peer("ann").unwrap();
    (sender, peer)
}

pub fn create(name: &str, bytes: &[u8]) {
    let mut file = File::create_new(path(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
    file.write_all(bytes).unwrap();
}

/// One packet of each kind, with the fields that follow from how it was brought about.
fn packets() -> String {
    let config = Config::default().with_nonce(RECEIVER_NONCE);
    let (mut sender, peer) = start(&config, SENDER_NONCE);
    let (mut receiver, mut stranger) = (Receiver::new(&config).unwrap(), Receiver::new(&config).unwrap());
    let ball = sender.spawn("ball").unwrap();
    let send = |sender: &mut Sender, millis, x: f32, speed: f32| {
        let state = RigidBodyNetState::<D3>::new([x, 2.0, 0.0], [0.0, 0.0, 0.0, 1.0]);
        let now = Timestamp::from_millis(millis);
        sender.set_state(ball, now, state.with_velocities([speed, 0.0, 0.0], [0.0; 3])).unwrap();
        (now, std::iter::from_fn(|| sender.poll_transmit(now)).map(|(_, packet)| packet).collect::<Vec<_>>())
    };
    let replies = |receiver: &mut Receiver, now| -> Vec<Bytes> {
        std::iter::from_fn(|| receiver.poll_transmit(now)).collect()
    };
    let pick = |packets: &[Bytes], first| packets.iter().find(|packet| packet[0] == first).unwrap().clone();
    let mut text = String::new();
    let mut add = |kind: &str, packet: &[u8], fields: Value, values: Option<String>| {
        let values = values.map_or(String::new(), |values| format!(r#","values":{values}"#));
        text += &format!(r#"{{"kind":"{kind}","hex":"{}","fields":{fields}{values}}}"#, values::hex(packet));
        text.push('\n');
    };

    let (now, sent) = send(&mut sender, 1000, 1.0, 3.0);
    let opening = pick(&sent, 1);
    let nonce = u32::from_le_bytes(opening[2..6].try_into().unwrap());
    let decoded = values::decode(&mut receiver, now, &opening);
    let first = serde_json::from_str::<Value>(&decoded).unwrap()["sequence"].as_u64().unwrap();
    add("opening", &opening, json!({"nonce": nonce, "sender": "host", "time": 4000}), Some(decoded));
    let answers = replies(&mut receiver, now);
    let (ack, ping) = (pick(&answers, 3), pick(&answers, 5));
    sender.receive(peer, now, &ack).unwrap();

    let (now, sent) = send(&mut sender, 1050, 1.153, 3.05);
    let tag = sent[0][0] >> 4 & 7;
    let fields = json!({"stream": nonce, "receiver": RECEIVER_NONCE, "tag": tag, "received": [first]});
    add("ack", &ack, fields, None);
    let decoded = values::decode(&mut receiver, now, &sent[0]);
    add("short", &sent[0], json!({"tag": tag, "horizon": first, "time": 4200}), Some(decoded));
    stranger.receive(now, &sent[0]).ok();
    add("reset", &pick(&replies(&mut stranger, now), 4), json!({"stream": tag, "sequence": first}), None);

    sender.receive(peer, now, &ping).unwrap();
    add("ping", &ping, json!({"id": ping[1]}), None);
    let (now, sent) = send(&mut sender, 1100, 1.3, 3.0);
    let pong = pick(&sent, 6);
    let decoded = values::decode(&mut receiver, now, &pong);
    add("pong", &pong, json!({"id": ping[1], "arrival": 1_050_000, "wait": 50_000}), Some(decoded));

    let (now, long) = (23..200)
        .map(|tick| send(&mut sender, 50 * tick, 0.15 * tick as f32, 3.0))
        .find(|(_, sent)| sent[0][0] == 2)
        .unwrap();
    let fields = json!({"tag": tag, "horizon": first, "time": now.as_micros() / 250});
    add("long", &long[0], fields, Some(values::decode(&mut receiver, now, &long[0])));
    text
}

#[test]
#[ignore = "writes golden files, which never change once they are committed"]
fn write_the_missing_files() {
    for name in RECORDINGS.into_iter().filter(|name| !path(&format!("{name}-v1.snw")).exists()) {
        scenes::play(name, Config::binary).save(&format!("{name}-v1"));
    }
    if !path("packets-v1.jsonl").exists() {
        create("packets-v1.jsonl", packets().as_bytes());
    }
}

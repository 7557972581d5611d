//! Records the conversations of a server and its clients, and replays each side to today's reader.
//!
//! An end picks its own nonce or ticket, so a stored datagram is given those, and a new check. Stored acks may be
//! for packets and frames that today's end has not sent, which is the only error that a replay allows.

use std::collections::BTreeMap;
use std::iter::from_fn;

use serde_json::{Value, json};
use snapwire::endpoint::{Client, ClientEvent, Command, DatagramError, DisconnectReason, ServerEvent};
use snapwire::fields::{Kind, Schema, Value as FieldValue};
use snapwire::link::Link;
use snapwire::{Config, Message, PacketError, ReceiveError, Receiver, Timestamp};

use super::datagram::{Dissector, Key, check, push};
use super::games::{self, Game, Host};
use super::lines;
use crate::values::{self, hex};
use crate::{bytes_of, decode, unhex};

/// At 50 ticks a second, in microseconds.
const SUBTICK: i64 = 1250;

pub fn items(array: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// Describes the datagrams of one client and its server.
struct Scribe {
    client: &'static str,
    dissector: Dissector,
    receiver: Receiver,
}

impl Scribe {
    fn new(client: &'static str) -> Self {
        let receiver = Receiver::replaying(&Config::default()).unwrap();
        Self { client, dissector: Dissector::default(), receiver }
    }

    fn line(&mut self, now: Timestamp, from: &str, datagram: &[u8]) -> Value {
        let (parts, _) = self.dissector.read(from == "server", datagram);
        let mut line =
            json!({"at": now.as_micros(), "client": self.client, "from": from, "hex": hex(datagram)});
        for packet in items(&parts["packets"]).filter(|_| from == "server") {
            push(&mut line["values"], decode(&mut self.receiver, now, &unhex(packet)));
        }
        line["parts"] = parts;
        line
    }
}

pub fn make(game: &Game) -> Vec<Value> {
    let mut server = Host::new(&game.config("server")).unwrap();
    let seat = |&name: &&'static str| {
        let [up, down] = [3, 4].map(|seed| Link::new(&games::conditions(name), seed).unwrap());
        (name, (Client::new(&game.config(name)).unwrap(), Scribe::new(name), up, down))
    };
    let (mut seats, mut lines) = (game.clients.iter().map(seat).collect::<BTreeMap<_, _>>(), Vec::new());
    for (frame, now) in (0..game.frames).map(|frame| (frame, game.time(frame))) {
        for (&name, (_, scribe, up, _)) in &mut seats {
            while let Some((_, datagram)) = up.poll(now) {
                lines.push(scribe.line(now, "client", &datagram));
                assert_eq!(server.receive(name, now, &datagram).is_err(), name == "eve");
            }
        }
        assert!(server.tick(now));
        while server.poll_event().is_some() {}
        (game.serve)(&mut server, frame);
        while let Some((name, datagram)) = server.poll_transmit(now) {
            seats.get_mut(name).unwrap().3.send(now, datagram);
        }
        for (name, (client, scribe, up, down)) in &mut seats {
            while let Some((_, datagram)) = down.poll(now) {
                lines.push(scribe.line(now, "server", &datagram));
                client.receive(now, &datagram).unwrap();
            }
            while client.tick(now) {}
            while client.poll_event().is_some() {}
            (game.play)(client, name, frame);
            from_fn(|| client.poll_transmit(now)).for_each(|datagram| up.send(now, datagram));
        }
    }
    lines
}

#[test]
fn the_conversations_have_their_committed_parts() {
    for game in &games::ALL {
        let mut scribes: BTreeMap<_, _> =
            game.clients.iter().map(|&name| (name, Scribe::new(name))).collect();
        for line in lines(game.name) {
            let scribe = scribes.get_mut(line["client"].as_str().unwrap()).unwrap();
            let now = Timestamp::from_micros(line["at"].as_i64().unwrap());
            assert_eq!(scribe.line(now, line["from"].as_str().unwrap(), &bytes_of(&line)), line);
        }
    }
}

/// A stored datagram, as it would be in a session with this key.
fn rekeyed(game: &Game, line: &Value, key: Key) -> Vec<u8> {
    let (mut bytes, parts) = (bytes_of(line), &line["parts"]);
    if parts["kind"] == "session" {
        let number = parts["number"].as_u64().unwrap() * game.number_scale;
        let check = check(key, line["from"] == "server", number, &bytes);
        (bytes[0], bytes[1]) = (0x80 | number as u8, (number >> 7) as u8);
        bytes[2..5].copy_from_slice(&check.to_le_bytes()[..3]);
        return bytes;
    }
    bytes[2..6].copy_from_slice(&key[0].to_le_bytes());
    if parts["ticket"].as_u64().is_some_and(|ticket| ticket != 0) {
        bytes[6..10].copy_from_slice(&key[1].to_le_bytes());
    }
    bytes.truncate(bytes.len() - 4);
    [&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat()
}

#[track_caller]
fn assert_read(outcome: Result<(), DatagramError>, line: &Value) {
    match outcome {
        Ok(()) | Err(DatagramError::Stream(ReceiveError::NeverSent(_))) => {}
        Err(DatagramError::Packet(PacketError::Malformed(reason))) if reason.contains("never sent") => {}
        Err(error) => panic!("{error}: {line}"),
    }
}

/// A command as the files have it, with its numbers in steps.
fn in_steps(command: Command, schema: &Schema) -> Value {
    let value = |field: &snapwire::fields::Declaration| {
        let steps = |number: f64| match field.kind() {
            Kind::Float { step } | Kind::Angle { step } | Kind::Vector2 { step } | Kind::Vector3 { step } => {
                (number / step).round() as i64
            }
            other => panic!("{other:?} has no step"),
        };
        match command.get(field.name()).unwrap() {
            FieldValue::Bool(flag) => json!(flag),
            FieldValue::Integer(number) => json!(number),
            FieldValue::Float(number) => json!(steps(number)),
            FieldValue::Vector2(vector) => json!(vector.map(steps)),
            FieldValue::Vector3(vector) => json!(vector.map(steps)),
            FieldValue::Text(text) => json!(text),
            FieldValue::Bytes(bytes) => json!({"hex": hex(bytes)}),
            other => panic!("the golden files have no {other:?}"),
        }
    };
    schema.fields().iter().map(value).collect()
}

/// What an end has been told besides states and commands.
#[derive(Debug, Default, PartialEq)]
struct Heard {
    has_joined: bool,
    /// The unreliable messages and the reliable ones, each as its entity's name and its bytes.
    messages: [Vec<Value>; 2],
    /// Unless this end left by itself.
    departure: Option<DisconnectReason>,
}

impl Heard {
    /// What the stored datagrams from one end say.
    fn stored(all: &[Value], client: &str, from: &str) -> Self {
        let mut names = BTreeMap::new();
        for update in all.iter().flat_map(|line| items(&line["values"])).flat_map(|it| items(&it["updates"]))
        {
            names.insert(update[4]["epoch"].as_u64(), update[0].clone());
        }
        let lines = || all.iter().filter(|line| line["client"] == client && line["from"] == from);
        let records = || lines().flat_map(|line| items(&line["parts"]["records"]));
        for unseen in records().filter(|record| record["kind"] == "unseen") {
            names.insert(unseen["serial"].as_u64(), String::from_utf8(bytes_of(unseen)).unwrap().into());
        }
        let reason = lines().find_map(|line| line["parts"]["reason"].as_str());
        let mut heard = Self {
            has_joined: lines().any(|line| line["parts"]["kind"] == "session"),
            departure: reason.map(|reason| DisconnectReason::Refused(reason.into())),
            ..Self::default()
        };
        for record in records() {
            if record["kind"] == "message" {
                let entity = record["serial"].as_u64().map(|serial| &names[&Some(serial)]);
                heard.messages[usize::from(record["reliable"] == true)].push(json!([entity, record["hex"]]));
            } else if record["kind"] == "goodbye" {
                heard.departure = Some(DisconnectReason::ClosedByPeer);
            }
        }
        heard
    }

    fn message(&mut self, message: &Message, entity: Option<&str>) {
        self.messages[usize::from(message.is_reliable())].push(json!([entity, hex(message.as_bytes())]));
    }
}

/// The commands of a run, each with its tick.
fn by_tick(run: &Value) -> impl Iterator<Item = (u64, (usize, &Value))> {
    (run["first_tick"].as_u64().unwrap_or(0)..).zip(items(&run["values"]).enumerate())
}

#[test]
fn a_server_reads_the_golden_clients() {
    for game in &games::ALL {
        let (all, schema) = (lines(game.name), game.commands());
        let mut server = Host::new(&game.config("server")).unwrap();
        let (mut keys, mut names) = (BTreeMap::<&str, Key>::new(), Vec::new());
        let mut heard: BTreeMap<_, _> = game.clients.iter().map(|&name| (name, Heard::default())).collect();
        let (mut commands, mut compared) = (BTreeMap::new(), 0);
        for (frame, now) in (0..game.frames).map(|frame| (frame, game.time(frame))) {
            for line in all.iter().filter(|line| line["at"] == now.as_micros() && line["from"] == "client") {
                let name = *game.clients.iter().find(|&&name| line["client"] == name).unwrap();
                let key =
                    keys.entry(name).or_insert_with(|| [line["parts"]["nonce"].as_u64().unwrap() as u32, 0]);
                match server.receive(name, now, &rekeyed(game, line, *key)) {
                    Err(DatagramError::Refused(_)) if name == "eve" => {}
                    outcome => assert_read(outcome, line),
                }
                let run = &line["parts"]["commands"];
                for (tick, (index, values)) in by_tick(run) {
                    commands.entry((name, tick)).or_insert(json!([values, run["views"][index]]));
                }
            }
            assert!(server.tick(now));
            while let Some(event) = server.poll_event() {
                let name =
                    |peer| names.iter().find(|(known, _)| *known == peer).map(|&(_, name)| name).unwrap();
                match event {
                    ServerEvent::Joined(peer) => {
                        names.push((peer, *server.address(peer).unwrap()));
                        heard.get_mut(server.address(peer).unwrap()).unwrap().has_joined = true;
                    }
                    ServerEvent::Message { peer, message, .. } => {
                        let entity = message.entity().and_then(|id| server.sender().name(id));
                        heard.get_mut(name(peer)).unwrap().message(&message, entity);
                    }
                    ServerEvent::Left { reason: DisconnectReason::ClosedLocally, .. } => {}
                    ServerEvent::Left { peer, reason, .. } => {
                        heard.get_mut(name(peer)).unwrap().departure = Some(reason);
                    }
                    other => panic!("the golden files have no {other:?}"),
                }
            }
            for peer in server.peers() {
                let command = server.command(peer).filter(|command| !command.is_repeat());
                let view = server.view_time(peer).map(|time| time.as_micros() / SUBTICK % (1 << 16));
                let stored = commands.get(&(*server.address(peer).unwrap(), server.tick_number()));
                assert_eq!(command.map(|it| json!([in_steps(it, &schema), view])).as_ref(), stored);
                compared += usize::from(stored.is_some());
            }
            (game.serve)(&mut server, frame);
            for (name, datagram) in from_fn(|| server.poll_transmit(now)).filter(|it| it.1[..2] == [0x0f, 0])
            {
                keys.get_mut(name).unwrap()[1] = u32::from_le_bytes(datagram[6..10].try_into().unwrap());
            }
        }
        assert!(compared > 0);
        heard
            .iter()
            .for_each(|(name, heard)| assert_eq!(*heard, Heard::stored(&all, name, "client"), "{name}"));
    }
}

/// What came of replaying a server's datagrams to a client.
#[derive(Default)]
struct Replay {
    heard: Heard,
    /// How many forwarded commands were found to be as stored.
    forwarded: usize,
    /// How many of its own messages the client gave up on, once it had left.
    undelivered: Option<usize>,
}

fn replay_to_client(game: &Game, name: &str, all: &[Value]) -> Replay {
    let (mut client, schema) = (Client::new(&game.config(name)).unwrap(), game.commands());
    let hello = client.poll_transmit(game.time(0)).unwrap();
    let mut key = [u32::from_le_bytes(hello[2..6].try_into().unwrap()), 0];
    let (mut replay, mut forwarded) = (Replay::default(), BTreeMap::new());
    let from_server: Vec<_> =
        all.iter().filter(|it| it["client"] == name && it["from"] == "server").collect();
    for (frame, now) in (0..game.frames).map(|frame| (frame, game.time(frame))) {
        for line in from_server.iter().filter(|line| line["at"] == now.as_micros()) {
            let parts = &line["parts"];
            key[1] = parts["ticket"].as_u64().map_or(key[1], |ticket| ticket as u32);
            assert_read(client.receive(now, &rekeyed(game, line, key)), line);
            if !client.is_connected() {
                continue;
            }
            let updates = items(&line["values"]).flat_map(|values| items(&values["updates"]));
            for (name, update) in updates.map(|it| (it[0].as_str().unwrap(), it)).collect::<BTreeMap<_, _>>()
            {
                let receiver = client.receiver();
                assert_eq!(&values::entity(receiver, receiver.find(name).unwrap().id()), update);
            }
            for run in items(&parts["forwarded"]) {
                forwarded.extend(by_tick(run).map(|(tick, (_, it))| ((run["player"].to_string(), tick), it)));
            }
        }
        while client.tick(now) {
            for entity in client.receiver().entities().filter(|entity| !client.controls(entity.id())) {
                let Some(player) = entity.attributes().holder.clone() else { continue };
                let stored =
                    forwarded.range((player.clone(), 0)..=(player, client.tick_number())).next_back();
                let command = client.command_for(entity.id()).map(|command| in_steps(command, &schema));
                assert_eq!(command.as_ref(), stored.map(|(_, &values)| values));
                replay.forwarded += usize::from(stored.is_some());
            }
        }
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Joined => replay.heard.has_joined = true,
                ClientEvent::Message(message) => {
                    replay
                        .heard
                        .message(&message, message.entity().map(|id| client.entity(id).unwrap().name()));
                }
                ClientEvent::Left { reason: DisconnectReason::ClosedLocally, undelivered, .. } => {
                    replay.undelivered = Some(undelivered.len());
                }
                ClientEvent::Left { reason, .. } => replay.heard.departure = Some(reason),
                _ => {}
            }
        }
        (game.play)(&mut client, name, frame);
        while client.poll_transmit(now).is_some() {}
    }
    replay
}

#[test]
fn a_client_reads_the_golden_server() {
    let mut forwarded = 0;
    for game in &games::ALL {
        let all = lines(game.name);
        for name in game.clients {
            let replay = replay_to_client(game, name, &all);
            assert_eq!(replay.heard, Heard::stored(&all, name, "server"), "{name}");
            forwarded += replay.forwarded;
        }
    }
    assert!(forwarded > 0);
}

#[test]
fn the_golden_acks_of_frames_let_a_client_finish_leaving() {
    let mut all = lines(games::EXAMPLE.name);
    assert_eq!(replay_to_client(&games::EXAMPLE, "bob", &all).undelivered, Some(0));
    all.retain(|line| line["parts"]["frame_ack"].is_null());
    assert_eq!(replay_to_client(&games::EXAMPLE, "bob", &all).undelivered, None);
}

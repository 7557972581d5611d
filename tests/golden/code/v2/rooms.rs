//! Records the packets of rooms that exchange messages, and replays them to today's rooms.
//!
//! A room draws the tokens of its channels itself. So a replay runs today's rooms, lets their streams agree on
//! channels, and puts the stored frames in the place of their own.

use std::collections::{BTreeMap, VecDeque};
use std::iter::from_fn;
use std::time::Duration;

use serde_json::{Value, json};
use snapwire::room::{DeliveryFailure, Event, Room, RoomConfig, Spawn};
use snapwire::{Config, D2, Message, Profile, Receiver, Recipient, RigidBodyNetState, Timestamp};

use super::frames::Frames;
use super::games::long_message;
use super::sessions::items;
use super::{lines, room_packet, scenes};
use crate::values::{self, hex};
use crate::{bytes_of, decode, unhex};

pub struct Scene {
    pub name: &'static str,
    stream: fn() -> Config,
    /// Those of a star whose relay is "r".
    spokes: &'static [&'static str],
    frames: i64,
}

pub const ALL: [Scene; 2] =
    [STAR, Scene { name: "json-room", stream: Config::json, spokes: &["a"], frames: 13 }];

pub const STAR: Scene = Scene {
    name: "room",
    stream: || Config::binary_v2(Profile::default()).with_fields(scenes::schema()),
    spokes: &["a", "b"],
    frames: 44,
};

fn time(frame: i64) -> Timestamp {
    Timestamp::from_millis(20 * frame)
}

fn resting(x: f32) -> RigidBodyNetState<D2> {
    RigidBodyNetState::new([x, 0.5], 0.0)
}

impl Scene {
    fn room(&self, name: &str) -> Room {
        let stream = (self.stream)().with_nonce(crc32fast::hash(name.as_bytes()));
        let mut room = Room::new(name, &RoomConfig::star(stream, "r")).unwrap();
        for peer in if name == "r" { self.spokes } else { &["r"] } {
            room.add_peer(peer).unwrap();
        }
        let timer = Duration::from_secs(if name == "a" { 0 } else { 9 });
        room.spawn(time(0), Spawn::scene("box", resting(4.0)).with_ownership_timer(timer)).unwrap();
        room
    }
}

/// What a peer does in a frame. At last the relay drops "b" while a message for it is on its way.
fn act(room: &mut Room, frame: i64) {
    let text = |text: &'static str| Message::from_bytes(text).unwrap();
    let id = room.find("box").unwrap().id();
    match (room.name(), frame) {
        ("a", 6) => room.send("r", &text("hi")).unwrap(),
        ("a", 13) => room.grab(id).unwrap(),
        ("a", 14..18) => {
            room.set_state(id, time(frame), resting(0.3 * frame as f32)).unwrap();
            scenes::set_fields(frame, |name, value| room.set_field(id, name, value).unwrap());
        }
        ("a", 18) => {
            room.send("b", &text("yours").about(id)).unwrap();
            room.broadcast(&text("goal").at_playback()).unwrap();
        }
        ("b", 19) => room.send("r", &long_message(1300)).unwrap(),
        ("r", 24) => room.broadcast(&text("puff").unreliable()).unwrap(),
        ("a", 35) => room.send("b", &text("too late")).unwrap(),
        ("r", 35) => room.remove_peer(room.find_peer("b").unwrap()).unwrap(),
        _ => {}
    }
}

/// The sender and the recipient of a packet.
type Route = (String, String);

fn route(line: &Value) -> Route {
    (line["from"].as_str().unwrap().into(), line["to"].as_str().unwrap().into())
}

/// Describes a room's packets, and checks each channel id against the tokens in the streams.
struct Scribe {
    stream: Config,
    links: BTreeMap<Route, (Receiver, Frames)>,
    tokens: BTreeMap<Route, u32>,
}

impl Scribe {
    fn new(scene: &Scene) -> Self {
        Self { stream: (scene.stream)(), links: BTreeMap::new(), tokens: BTreeMap::new() }
    }

    fn line(&mut self, now: Timestamp, (from, to): Route, packet: &[u8]) -> Value {
        let mut line = json!({"at": now.as_micros(), "from": from, "to": to, "hex": hex(packet)});
        let fresh = || (Receiver::replaying(&self.stream).unwrap(), Frames::default());
        let (receiver, frames) = self.links.entry(route(&line)).or_insert_with(fresh);
        if let Some(bytes) = room_packet::binary(packet) {
            line["parts"] = room_packet::read(&bytes, frames).parts;
            let tokens = [route(&line), (to, from)].map(|route| self.tokens[&route].to_le_bytes());
            assert_eq!(line["parts"]["channel"], crc32fast::hash(tokens.as_flattened()));
            if line["parts"]["escort"].is_string() {
                line["values"] = decode(receiver, now, &unhex(&line["parts"]["escort"]));
            }
        } else if Recipient::of(packet) == Recipient::Receiver {
            line["values"] = decode(receiver, now, packet);
        }
        let notice = format!("$channel:{}", route(&line).1);
        for update in items(&line["values"]["updates"]).filter(|update| update[0] == notice) {
            let payload: Value = serde_json::from_str(update[4]["room"]["json"].as_str().unwrap()).unwrap();
            self.tokens.insert(route(&line), payload["token"].as_u64().unwrap() as u32);
        }
        line
    }
}

/// Runs a scene. `deliver` turns the lines of each frame's packets into what arrives in the next frame.
/// Returns what each peer heard: the unreliable messages, and the reliable ones with the failures.
fn run(
    scene: &Scene,
    frames: i64,
    mut deliver: impl FnMut(Timestamp, Vec<Value>) -> Vec<(Route, Vec<u8>)>,
) -> BTreeMap<(String, bool), Vec<Value>> {
    let mut rooms: Vec<Room> = scene.spokes.iter().chain(&["r"]).map(|name| scene.room(name)).collect();
    let (mut scribe, mut arriving, mut heard) =
        (Scribe::new(scene), Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (frame, now) in (0..frames).map(|frame| (frame, time(frame))) {
        let mut sent = Vec::new();
        for room in &mut rooms {
            let name = room.name().to_owned();
            for ((from, _), packet) in arriving.iter().filter(|((_, to), _): &&(Route, Vec<u8>)| *to == name)
            {
                room.find_peer(from)
                    .into_iter()
                    .for_each(|peer| _ = room.receive(peer, now, packet).unwrap());
            }
            while let Some(event) = room.poll_event(now) {
                let (is_reliable, told) = match event {
                    Event::Message { from, message, .. } => {
                        let entity = message.entity().map(|id| room.entity(id).unwrap().name());
                        (message.is_reliable(), json!([from, entity, hex(message.as_bytes())]))
                    }
                    Event::Undelivered { to, reason: DeliveryFailure::Disconnected, .. } => {
                        (true, json!([to, 0]))
                    }
                    _ => continue,
                };
                heard.entry((name.clone(), is_reliable)).or_default().push(told);
            }
            if frame < scene.frames {
                act(room, frame);
            }
            for (peer, packet) in from_fn(|| room.poll_transmit(now)).collect::<Vec<_>>() {
                let route = (name.clone(), room.peer_name(peer).unwrap().into());
                sent.push(scribe.line(time(frame + 1), route, &packet));
            }
        }
        arriving = deliver(time(frame + 1), sent);
    }
    heard
}

pub fn make(scene: &Scene) -> Vec<Value> {
    let mut lines = Vec::new();
    run(scene, scene.frames, |_, sent| {
        lines.extend(sent.clone());
        sent.iter().map(|line| (route(line), bytes_of(line))).collect()
    });
    lines
}

#[test]
fn the_packets_of_rooms_have_their_committed_parts_and_values() {
    for scene in &ALL {
        let mut scribe = Scribe::new(scene);
        for line in lines(scene.name) {
            let now = Timestamp::from_micros(line["at"].as_i64().unwrap());
            assert_eq!(scribe.line(now, route(&line), &bytes_of(&line)), line);
        }
    }
}

/// What the stored records have to tell each peer, in the form that [`run`] gives.
fn stored(all: &[Value]) -> BTreeMap<(String, bool), Vec<Value>> {
    let mut heard = BTreeMap::<_, Vec<_>>::new();
    for (line, record) in
        all.iter().flat_map(|it| items(&it["parts"]["records"]).map(move |record| (it, record)))
    {
        let told = match (record["kind"].as_str().unwrap(), record["route"] == 1) {
            ("message", false) => json!([line["from"], record["entity"][1], record["hex"]]),
            ("message", true) if line["from"] == "r" => {
                json!([record["peer"], record["entity"][1], record["hex"]])
            }
            ("failed", _) => json!([record["peer"], record["reason"]]),
            _ => continue,
        };
        heard.entry((route(line).1, record["reliable"] == true)).or_default().push(told);
    }
    heard
}

#[test]
fn rooms_read_the_golden_messages() {
    for scene in &ALL {
        let all = lines(scene.name);
        let mut waiting: VecDeque<_> = all.iter().filter(|line| line["parts"].is_object()).collect();
        // Of today's rooms: the id of each channel, and the highest frame that was sent in it.
        let (mut channels, mut highest) = (BTreeMap::new(), BTreeMap::new());
        let heard = run(scene, scene.frames + 10, |now, sent| {
            let mut arriving = Vec::new();
            for line in &sent {
                let Some(channel) = line["parts"]["channel"].as_u64() else {
                    arriving.push((route(line), bytes_of(line)));
                    continue;
                };
                channels.insert(route(line), channel as u32);
                if let Some(number) = line["parts"]["frame"]["number"].as_u64() {
                    highest.insert(route(line), number);
                    arriving.push((route(line), unhex(&line["parts"]["escort"])));
                }
            }
            let is_due = |line: &mut &Value| {
                line["at"].as_i64() <= Some(now.as_micros()) && channels.contains_key(&route(line))
            };
            while let Some(line) = waiting.pop_front_if(is_due) {
                let (from, to) = route(line);
                let is_sent =
                    line["parts"]["frame_ack"]["highest"].as_u64() <= highest.get(&(to, from)).copied();
                arriving.push((
                    route(line),
                    room_packet::moved(&bytes_of(line), channels[&route(line)], is_sent),
                ));
            }
            arriving
        });
        assert!(waiting.is_empty() && !heard.is_empty());
        assert_eq!(heard, stored(&all), "{}", scene.name);
    }
}

#[test]
fn a_spoke_follows_the_golden_stream_of_its_relay() {
    let (mut room, mut last) = (STAR.room("b"), None);
    let (relay, all) = (room.find_peer("r").unwrap(), lines(STAR.name));
    for line in all.iter().filter(|line| line["to"] == "b" && line["values"].is_object()) {
        room.receive(relay, Timestamp::from_micros(line["at"].as_i64().unwrap()), &bytes_of(line)).unwrap();
        last = items(&line["values"]["updates"]).find(|update| update[0] == "box").or(last);
    }
    let (entity, last) = (room.find("box").unwrap(), last.unwrap());
    let found = json!([entity.owner(), entity.epoch(), entity.is_held(), values::fields(entity.fields())]);
    assert_eq!(found, json!([last[4]["owner"], last[4]["epoch"], true, last[4]["fields"]]));
    assert_eq!(entity.body::<D2>().unwrap().position[0], last[3][0][0].as_f64().unwrap() as f32);
}

//! A peer in the style of gg-web-engine: plain JSON, pings and pongs, and no acks.

use std::collections::HashMap;

use serde_json::{Value, json};
use snapwire::{Config, NetState, PacketKind, Timestamp};

use crate::support::*;

fn item(name: &str, sequence: u64, millis: f64, x: f32) -> Value {
    let zero = json!({"x": 0, "y": 0, "z": 0});
    let (position, rotation) = (json!({"x": x, "y": 0, "z": 0}), json!({"x": 0, "y": 0, "z": 0, "w": 1}));
    let state = json!({"p": position, "r": rotation, "lv": zero, "av": zero, "s": false});
    json!({"id": name, "owner": "browser", "epoch": 0, "seq": sequence, "ts": millis, "s": state})
}

fn tell(pair: &mut Pair, message: Value) -> PacketKind {
    pair.deliver(message.to_string().as_bytes())
}

fn tell_state(pair: &mut Pair, name: &str, sequence: u64, x: f32) -> PacketKind {
    tell(pair, json!({"t": "state", "n": sequence, "items": [item(name, sequence, 0.0, x)]}))
}

fn parse(packet: &[u8]) -> Value {
    serde_json::from_slice(packet).unwrap()
}

/// What the engine keeps of an entity.
#[derive(Debug, Default)]
struct Remote {
    epoch: i64,
    sequence: u64,
    possessor: Option<String>,
    input: Value,
    x: f64,
}

/// The engine's rules for the items of one peer, which the transport calls "host".
#[derive(Default)]
struct Engine {
    entities: HashMap<String, Remote>,
    next_ping: Timestamp,
}

impl Engine {
    /// Pings every 2 s, and takes all that the sender has, for this many ticks.
    fn run(&mut self, pair: &mut Pair, ticks: usize) {
        for _ in 0..ticks {
            if pair.now >= self.next_ping {
                pair.sender.receive(pair.peer, pair.now, br#"{"t":"ping","t0":1}"#).unwrap();
                self.next_ping = pair.now + ms(2000);
            }
            for message in pair.transmit().iter().map(|packet| parse(packet)) {
                message["items"].as_array().into_iter().flatten().for_each(|item| self.take(item));
            }
        }
    }

    fn take(&mut self, item: &Value) {
        let unknown = Remote { epoch: -1, ..Remote::default() };
        let known = self.entities.entry(item["id"].as_str().unwrap().to_owned()).or_insert(unknown);
        let (epoch, sequence) = (item["epoch"].as_i64().unwrap(), item["seq"].as_u64().unwrap());
        if item["owner"] != "host" || epoch < known.epoch {
            return;
        }
        if epoch > known.epoch {
            known.epoch = epoch;
            known.possessor = item["pp"].as_str().map(str::to_owned);
        }
        if sequence > known.sequence {
            known.sequence = sequence;
            known.x = item["s"]["p"]["x"].as_f64().unwrap();
            if known.possessor.is_some() && !item["i"].is_null() {
                known.input = item["i"].clone();
            }
        }
    }
}

#[test]
fn its_sequence_is_checked_for_each_entity() {
    let mut pair = Pair::new(&Config::json());
    assert_eq!(tell_state(&mut pair, "a", 10, 1.0), PacketKind::State);
    assert_eq!(tell_state(&mut pair, "b", 9, 2.0), PacketKind::State);
    assert_eq!(tell_state(&mut pair, "a", 9, 3.0), PacketKind::Stale);
    assert_eq!((pair.x("a"), pair.x("b")), (1.0, 2.0));
    assert_eq!(tell(&mut pair, json!({"t": "heartbeat", "pos": null})), PacketKind::Application);
}

#[test]
fn its_counter_may_start_again_after_a_silence() {
    let mut pair = Pair::new(&Config::json());
    for sequence in [u64::MAX, u64::MAX, 20_000, 1] {
        pair.now += ms(2100);
        tell_state(&mut pair, "a", sequence, (sequence % 1000) as f32);
        assert_eq!(pair.x("a"), (sequence % 1000) as f32);
        assert_eq!(pair.receiver.stats().loss, 0.0);
    }
}

#[test]
fn it_may_follow_a_snapwire_sender_on_the_same_connection() {
    let (mut pair, _) = Pair::with_entity(&Config::json(), standing(1.0));
    assert_eq!(tell_state(&mut pair, "b", 1, 2.0), PacketKind::Stale);
    pair.now += ms(2100);
    tell_state(&mut pair, "b", 2, 2.0);
    assert_eq!(pair.seen, [Seen::Restarted, Seen::Removed("a".into()), Seen::Spawned("b".into())]);
}

#[test]
fn a_bad_item_is_named_and_the_others_apply() {
    let (mut pair, mut bad) = (Pair::new(&Config::json()), item("bad", 1, 0.0, 1.0));
    bad["s"]["p"]["x"] = Value::Null;
    let message = json!({"t": "state", "items": [bad, item("good", 1, 0.0, 2.0)]}).to_string();
    let received = pair.receiver.receive(pair.now, message.as_bytes()).unwrap();
    assert!(matches!(received.refused(), [error] if error.to_string().contains("bad")));
    assert_eq!((pair.receiver.entities().count(), pair.x("good")), (1, 2.0));
}

#[test]
fn it_gets_only_pings_and_its_pongs_set_the_clock() {
    let mut pair = Pair::new(&Config::json());
    for sequence in 1..20 {
        tell_state(&mut pair, "a", sequence, 1.0);
        for ping in pair.replies().iter().map(|packet| parse(packet)) {
            assert_eq!(ping["t"], "ping");
            let theirs = ping["t0"].as_f64().unwrap() + 60_000.5 + 40.0;
            pair.now += ms(80);
            tell(&mut pair, json!({"t": "pong", "t0": ping["t0"], "t1": theirs, "t2": theirs}));
        }
        pair.now += ms(33);
    }
    assert_eq!(pair.receiver.to_local(Timestamp::from_micros(60_000_500)), Timestamp::ZERO);
    assert_eq!(pair.receiver.stats().round_trip, Some(ms(80)));
}

#[test]
fn its_pings_are_answered() {
    let mut pair = Pair::new(&Config::json());
    pair.sender.receive(pair.peer, Timestamp::from_millis(5), br#"{"t":"ping","t0":1234.5678}"#).unwrap();
    pair.now = Timestamp::from_millis(7);
    let pong = parse(&pair.transmit()[0]);
    assert_eq!(pong["t"], "pong");
    assert_eq!(["t0", "t1", "t2"].map(|key| pong[key].as_f64().unwrap()), [1234.5678, 5.0, 7.0]);
}

#[test]
fn without_acks_a_resting_entity_is_repeated_twice_a_second_with_a_rising_sequence() {
    let mut pair = Pair::new(&Config::json());
    pair.spawn("a", standing(1.0));
    let messages: Vec<_> = (0..625).flat_map(|_| pair.transmit()).map(|packet| parse(&packet)).collect();
    let sequences: Vec<_> =
        messages.iter().map(|message| message["items"][0]["seq"].as_u64().unwrap()).collect();
    assert!(sequences.len() == 20 && sequences.is_sorted_by(|a, b| a < b), "{sequences:?}");
}

#[test]
fn without_acks_removals_do_not_pile_up() {
    let mut pair = Pair::new(&Config::json());
    let mut bytes = [0; 4];
    for tick in 0..4000 {
        let entity = pair.spawn(&format!("bullet {tick:04}"), moving(1.0));
        bytes[tick / 1000] += pair.transmit().iter().map(|packet| packet.len()).sum::<usize>();
        pair.sender.despawn(entity).unwrap();
    }
    assert!(bytes[3] < bytes[0] * 5 / 4, "{bytes:?}");
}

#[test]
fn an_entity_that_it_despawns_can_be_forgotten() {
    let mut pair = Pair::new(&Config::json());
    tell_state(&mut pair, "a", 1, 1.0);
    let id = pair.receiver.find("a").unwrap().id();
    assert_eq!([pair.receiver.forget(id), pair.receiver.forget(id)], [true, false]);
    assert_eq!(tell_state(&mut pair, "a", 2, 2.0), PacketKind::Stale);
    assert_eq!(pair.receiver.entities().count(), 0);
    pair.now += std::time::Duration::from_secs(3);
    tell_state(&mut pair, "a", 3, 3.0);
    assert_eq!(pair.x("a"), 3.0);
}

#[test]
fn a_forgotten_name_can_be_used_again_at_once() {
    let mut pair = Pair::new(&Config::json());
    let tell_captured = |pair: &mut Pair, sequence: u64, millis: f64| {
        tell(pair, json!({"t": "state", "items": [item("a", sequence, 60_000.0 + millis, sequence as f32)]}))
    };
    tell_captured(&mut pair, 1, 0.0);
    pair.now += ms(50);
    tell(&mut pair, json!({"t": "despawn", "entityId": "a", "epoch": 0}));
    assert!(pair.receiver.forget(pair.receiver.find("a").unwrap().id()));
    pair.now += ms(20);
    assert_eq!(tell_captured(&mut pair, 2, 33.0), PacketKind::Stale);
    assert_eq!(tell_captured(&mut pair, 3, 66.0), PacketKind::State);
    assert_eq!(tell_captured(&mut pair, 2, 33.0), PacketKind::Stale);
    assert_eq!(pair.x("a"), 3.0);
}

#[test]
fn an_entity_of_a_stream_cannot_be_forgotten() {
    in_every_format(|config| {
        let (mut pair, _) = Pair::with_entity(&config, standing(1.0));
        assert!(!pair.receiver.forget(pair.receiver.find("a").unwrap().id()));
        assert_eq!(pair.x("a"), 1.0);
    });
}

#[test]
fn its_removals_apply_and_make_room() {
    let mut pair = Pair::new(&Config::json().with_max_entities(1));
    tell_state(&mut pair, "a", 1, 1.0);
    tell(&mut pair, json!({"t": "state", "items": [item("b", 2, 0.0, 2.0)], "gone": ["a"]}));
    assert_eq!(pair.receiver.entities().map(|entity| entity.name()).collect::<Vec<_>>(), ["b"]);
}

#[test]
fn a_games_own_ack_or_reset_is_left_to_it() {
    let mut pair = Pair::new(&Config::json());
    for kind in ["ack", "reset"] {
        assert_eq!(tell(&mut pair, json!({"t": kind, "level": 2})), PacketKind::Application);
    }
}

#[test]
fn it_takes_states_at_once_after_a_reconnect() {
    let (mut pair, mut engine) = (Pair::new(&Config::json()), Engine::default());
    let entity = pair.spawn("a", moving(0.0));
    for tick in 0..300 {
        pair.set(entity, moving(tick as f32));
        engine.run(&mut pair, 1);
    }
    pair.sender.remove_peer(pair.peer).unwrap();
    pair.peer = pair.sender.add_peer().unwrap();
    pair.set(entity, moving(-1.0));
    engine.run(&mut pair, 1);
    assert_eq!(engine.entities["a"].x, -1.0);
}

#[test]
fn it_learns_of_each_holder_and_applies_the_input() {
    let (mut pair, mut engine) = (Pair::new(&Config::json()), Engine::default());
    let entity = pair.spawn("car", standing(0.0));
    engine.run(&mut pair, 5);
    pair.sender.set_holder(entity, Some("host")).unwrap();
    pair.sender.set_input(entity, number(7)).unwrap();
    engine.run(&mut pair, 1);
    let car = &engine.entities["car"];
    assert_eq!((car.epoch, car.possessor.as_deref(), &car.input), (1, Some("host"), &json!(7)));
    pair.sender.set_holder(entity, None).unwrap();
    engine.run(&mut pair, 1);
    assert_eq!((engine.entities["car"].epoch, &engine.entities["car"].possessor), (2, &None));
}

#[test]
fn a_holder_leaves_the_epoch_alone_if_every_peer_acknowledges() {
    in_every_format(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(1.0));
        pair.wait(3.0);
        pair.sender.set_holder(entity, Some("host")).unwrap();
        assert_eq!(pair.sender.attributes(entity).unwrap().epoch, 0);
    });
}

#[test]
fn any_state_of_its_own_arrives_as_data() {
    let mut pair = Pair::new(&Config::json());
    for (sequence, state) in (1..).zip([json!({"open": true}), json!([1, 2]), json!(0.5), json!("ajar")]) {
        let mut door = item("door", sequence, 0.0, 0.0);
        door["s"] = state.clone();
        tell(&mut pair, json!({"t": "state", "items": [door]}));
        let door = pair.receiver.find("door").unwrap();
        assert_eq!(*door.state(), NetState::Empty);
        assert_eq!(parse(door.attributes().data.as_ref().unwrap().as_bytes()), state);
    }
}

#[test]
fn its_input_outlasts_one_lost_repeat_but_not_two() {
    let (mut pair, mut car) = (Pair::new(&Config::json()), item("car", 1, 0.0, 1.0));
    (car["pp"], car["i"]) = (json!("browser"), json!(7));
    tell(&mut pair, json!({"t": "state", "items": [car]}));
    for (millis, input) in [(1190, number(7)), (1210, None)] {
        pair.now = Timestamp::from_millis(millis);
        pair.context("car");
        assert_eq!(pair.receiver.find("car").unwrap().input(), input.as_ref());
    }
}

#[test]
fn a_resting_entity_that_it_stops_repeating_is_no_longer_current() {
    let (mut pair, mut claimed) = (Pair::new(&Config::json()), item("claimed", 1, 0.0, 1.0));
    claimed["s"]["s"] = json!(true);
    tell(&mut pair, json!({"t": "state", "items": [claimed]}));
    for (sequence, since_current) in [(2, 0), (3, 0), (4, 1500), (5, 2000)] {
        pair.now += ms(500);
        tell_state(&mut pair, "kept", sequence, 2.0);
        assert_eq!(pair.context("claimed").since_received, Some(ms(since_current)));
    }
}

#[test]
fn missing_acks_are_not_counted_as_loss() {
    let (mut pair, mut engine) = (Pair::new(&Config::json()), Engine::default());
    pair.spawn("a", standing(1.0));
    engine.run(&mut pair, 600);
    let stats = pair.sender.stats(pair.peer).unwrap();
    assert_eq!((stats.loss, stats.bytes_in_flight), (0.0, 0));
}

#[test]
fn a_peer_that_pings_is_sent_every_change() {
    let (mut pair, mut engine) = (Pair::new(&Config::json()), Engine::default());
    let entities = pair.spawn_many(100);
    for tick in 0..200 {
        entities.iter().for_each(|&entity| pair.set(entity, moving(tick as f32)));
        engine.run(&mut pair, 1);
        assert_eq!(engine.entities.values().filter(|known| known.x == f64::from(tick)).count(), 100);
    }
}

#[test]
fn a_wholly_silent_peer_is_sent_a_limited_rate() {
    let mut pair = Pair::new(&Config::json());
    let entities = pair.spawn_many(100);
    for tick in 0..375 {
        entities.iter().for_each(|&entity| pair.set(entity, moving(tick as f32)));
        pair.transmit();
    }
    let later = pair.sent.iter().filter(|(at, _)| *at >= Timestamp::from_millis(2000));
    let rate = later.map(|(_, length)| length).sum::<usize>() / 4;
    assert!((64_000..=128_000 + 1200).contains(&rate), "{rate} bytes a second");
}

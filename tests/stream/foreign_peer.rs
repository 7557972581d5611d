//! A peer in the style of gg-web-engine: plain JSON, pings and pongs, and no acks.

use serde_json::{Value, json};
use snapwire::{Config, PacketKind, Timestamp};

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
fn an_entity_of_a_stream_cannot_be_forgotten() {
    in_both_formats(|config| {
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

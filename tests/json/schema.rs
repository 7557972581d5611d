//! The JSON Schemas against real output and the vectors.

use std::collections::BTreeSet;

use proptest::test_runner::TestRunner;
use serde_json::Value;
use snapwire::{Config, Payload, Profile, Receiver, Sender, Timestamp};

use crate::plain_data::{BROKEN_STATES, PLAIN_VALUES, door};
use crate::support::{items, read, seeded, vector, write};

const MESSAGE: &str = include_str!("../../schema/message.schema.json");

fn validator(schema: &str) -> impl Fn(&str) -> bool {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("urn:schema", serde_json::from_str(schema).unwrap()).unwrap();
    let index = compiler.compile("urn:schema", &mut schemas).unwrap();
    move |text| schemas.validate(&serde_json::from_str(text).unwrap(), index).is_ok()
}

#[test]
fn the_vectors_are_valid_but_for_null_and_overflow() {
    let is_valid = validator(MESSAGE);
    // A schema cannot see the zero quaternion of line 12, and serde_json cannot load the last two.
    for line in (1..=34).filter(|line| *line != 12) {
        assert_eq!(is_valid(vector(line)), !matches!(line, 10 | 11), "line {line}");
    }
}

#[test]
fn the_schema_tells_the_applications_state_from_a_broken_body() {
    let is_valid = validator(MESSAGE);
    for state in PLAIN_VALUES {
        assert!(is_valid(&door(state)), "{state}");
    }
    for (state, _) in BROKEN_STATES {
        assert!(!is_valid(&door(state)), "{state}");
    }
}

#[test]
fn all_that_the_writer_writes_is_valid() {
    let is_valid = validator(MESSAGE);
    let result = TestRunner::new(seeded()).run(&items(), |items| {
        assert!(is_valid(&write(&items)));
        Ok(())
    });
    result.unwrap();
}

#[test]
fn all_that_a_stream_sends_is_valid() {
    let (is_valid, config) = (validator(MESSAGE), Config::json().with_nonce(1));
    let (mut sender, mut receiver) = (Sender::new("a", &config).unwrap(), Receiver::new(&config).unwrap());
    let peer = sender.add_peer().unwrap();
    let [car, score] = ["car", "score"].map(|name| sender.spawn(name).unwrap());
    let mut seen = BTreeSet::new();
    let mut check = |packet: &[u8]| {
        let text = str::from_utf8(packet).unwrap();
        assert!(is_valid(text), "{text}");
        let message: Value = serde_json::from_str(text).unwrap();
        seen.extend(message.as_object().unwrap().keys().cloned());
        seen.insert(message["t"].as_str().unwrap().to_owned());
    };
    for tick in 0..30u8 {
        let now = Timestamp::from_millis(33 * i64::from(tick));
        sender.set_state(car, now, read(vector(1 + usize::from(tick % 8))).0[0].state).unwrap();
        sender.set_input(car, Some(Payload::from_bytes(vec![tick]).unwrap())).unwrap();
        if tick == 10 {
            sender.despawn(score).unwrap();
        }
        while let Some((_, packet)) = sender.poll_transmit(now) {
            check(&packet);
            receiver.receive(now, &packet).unwrap();
        }
        while let Some(packet) = receiver.poll_transmit(now) {
            check(&packet);
            sender.receive(peer, now, &packet).unwrap();
        }
    }
    for expected in ["state", "sw-ack", "ping", "pong", "sw", "bare", "gone"] {
        assert!(seen.contains(expected), "no {expected} among {seen:?}");
    }
}

#[test]
fn the_profile_schema_agrees_with_the_parser() {
    let (is_valid, default) =
        (validator(include_str!("../../schema/profile.schema.json")), Profile::default().to_string());
    let cases = [
        ("", "", true),
        ("0.01,", "\"f16\",", true),
        ("0.01}", "null}", true),
        ("0.001", "1e9", true),
        ("0.001", "0", false),
        ("0.001", "null", false),
        ("0.01,", "\"f32\",", false),
        ("position", "positon", false),
        ("\"rotation\":0.001", "\"rotation\":0.6", false),
        (",\"angular_velocity\":0.01", "", false),
    ];
    for (old, new, valid) in cases {
        let text = default.replacen(old, new, 1);
        assert_eq!(
            (is_valid(&text), serde_json::from_str::<Profile>(&text).is_ok()),
            (valid, valid),
            "{text}"
        );
    }
}

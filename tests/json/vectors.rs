//! Every row of the table in `tests/vectors/messages.md`.

use serde_json::Value;
use snapwire::json::{Fault, Message, Reader};
use snapwire::{Config, D3, Problem, Sender};

use crate::support::{narrowed, read, vector, write};

#[test]
fn accepted_lines_are_written_back_with_the_same_keys_and_values() {
    let items = |text: &str| narrowed(&serde_json::from_str::<Value>(text).unwrap()["items"]);
    for line in 1..=9 {
        let (accepted, refused) = read(vector(line));
        assert_eq!(refused, []);
        assert_eq!(items(&write(&accepted)), items(vector(line)), "line {line}");
    }
}

#[test]
fn a_car_keeps_its_own_keys_apart_from_its_state() {
    let car = &read(vector(6)).0[0];
    assert_eq!(car.state.body::<D3>().unwrap().linear_velocity, [-21.3, 8.28, 0.004]);
    assert_eq!((car.sequence, car.captured_at.as_micros()), (46, 16_536_500));
    assert_eq!((car.attributes.epoch, car.attributes.holder.as_deref()), (1, Some("a")));
    let data = r#"{"gear":3,"shiftMs":83.4,"steering":-0.25,"accel":1,"brake":0,"handBrake":false}"#;
    assert_eq!(car.attributes.data.as_ref().unwrap().as_json_text(), Some(data));
}

#[test]
fn the_binary_codec_refuses_huge_values_by_name() {
    let item = &read(vector(9)).0[0];
    let mut sender = Sender::new("a", &Config::default()).unwrap();
    let entity = sender.spawn(&item.name).unwrap();
    let error = sender.set_state(entity, item.captured_at, item.state).unwrap_err().to_string();
    assert!(error.contains("\"gone\"") && error.contains("position"), "{error}");
}

#[test]
fn bad_items_are_refused_by_entity_and_key_while_the_others_apply() {
    for (line, entity, key, applied) in
        [(10, "nan", "p", &["crate"][..]), (11, "big", "p", &[]), (12, "zeroq", "r", &[])]
    {
        let (items, refused) = read(vector(line));
        assert_eq!(items.iter().map(|item| &item.name).collect::<Vec<_>>(), applied);
        assert_eq!((refused.len(), refused[0].entity.as_deref(), refused[0].key), (1, Some(entity), key));
    }
    assert_eq!(read(vector(12)).1[0].fault, Fault::Value(Problem::NotARotation));
}

#[test]
fn clock_messages_are_exact_and_other_kinds_are_handed_on() {
    const T0: f64 = 1520.3000000000466;
    let mut reader = Reader::new();
    assert!(matches!(reader.read(vector(29).as_bytes()), Ok(Message::Ping { t0: T0, .. })));
    assert!(matches!(
        reader.read(vector(30).as_bytes()),
        Ok(Message::Pong { t0: T0, t1: 61561.0, t2: 61561.0, .. })
    ));
    for line in (13..=28).chain(31..=36) {
        assert!(matches!(reader.read(vector(line).as_bytes()), Ok(Message::Other)), "line {line}");
    }
}

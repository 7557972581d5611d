//! Items whose `s` is the application's own JSON, such as a door's.

use proptest::prelude::*;
use snapwire::json::{Fault, Item, write_state_with_plain_data};
use snapwire::{Config, NetState, Payload, PayloadError, Receiver, Timestamp};

use crate::support::{items, read, seeded, vector, write};

pub const PLAIN_VALUES: [&str; 11] = [
    r#"{"open":true}"#,
    r#"{"z":1.50,"a":{"lv":[1]}}"#,
    r#"{"r":255,"g":0,"b":0}"#,
    r#"{"p":{"x":1,"y":2},"s":"on","v":3,"crouch":1}"#,
    r#"{"kin":1,"locks":["a"]}"#,
    "{}",
    "[1,2]",
    r#""open""#,
    "0.50",
    "false",
    "null",
];

/// Each of these is meant as a body or a mover, and is given with the key that it is refused for.
pub const BROKEN_STATES: [(&str, &str); 5] = [
    (r#"{"p":{"x":1,"y":2},"r":0}"#, "lv"),
    (r#"{"p":{"x":1,"y":2},"r":0,"crouch":true}"#, "fv"),
    (r#"{"lv":{"x":1,"y":2},"open":true}"#, "p"),
    (r#"{"av":0,"crouch":true}"#, "p"),
    (r#"{"p":null,"r":null}"#, "p"),
];

/// A message as gg-web-engine sends it, with this as its only item's `s`.
pub fn door(state: &str) -> String {
    format!(
        r#"{{"t":"state","items":[{{"id":"door","owner":"a","epoch":0,"seq":1,"ts":5,"s":{state}}}],"n":7}}"#
    )
}

fn write_plain(items: &[Item]) -> String {
    let mut text = Vec::new();
    write_state_with_plain_data(&mut text, items, Some(7), None).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn any_json_arrives_as_data_and_can_be_written_back() {
    for value in PLAIN_VALUES {
        let (items, refused) = read(&door(&format!(" {value} ")));
        assert_eq!((refused.len(), items[0].state), (0, NetState::Empty), "{value}");
        assert_eq!(items[0].attributes.data.as_ref().unwrap().as_json_text(), Some(value));
        assert_eq!(write_plain(&items), door(value));
    }
}

#[test]
fn write_state_still_wraps_the_data_for_peers_of_the_first_release() {
    let expected = concat!(
        r#"{"t":"state","items":[],"bare":[{"id":"door","owner":"a","epoch":0,"seq":1,"ts":5,"#,
        r#""data":{"json":{"open":true}}}],"n":7}"#
    );
    assert_eq!(write(&read(&door(PLAIN_VALUES[0])).0), expected);
}

#[test]
fn a_receiver_follows_a_door() {
    let mut receiver = Receiver::new(&Config::json()).unwrap();
    for (sequence, state) in [(1, r#"{"open":true}"#), (2, r#"{"open":false}"#)] {
        let packet = door(state).replace(r#""seq":1"#, &format!(r#""seq":{sequence}"#));
        receiver.receive(Timestamp::from_millis(sequence), packet.as_bytes()).unwrap();
        let entity = receiver.entities().next().unwrap();
        assert_eq!(entity.attributes().data, Payload::from_json_text(state).ok());
    }
}

#[test]
fn a_broken_body_or_mover_is_still_refused_by_key() {
    for (state, key) in BROKEN_STATES {
        let (items, refused) = read(&door(state));
        assert_eq!((items.len(), refused[0].key), (0, key), "{state}");
    }
    for (line, keys) in [(2, ["p", "r", "lv", "av", "s"]), (4, ["p", "r", "fv", "ahv", "crouch"])] {
        for key in keys {
            let mut message: serde_json::Value = serde_json::from_str(vector(line)).unwrap();
            message["items"][0]["s"].as_object_mut().unwrap().remove(key);
            let refused = read(&message.to_string()).1;
            assert_eq!((refused[0].key, &refused[0].fault), (key, &Fault::Missing));
        }
    }
}

#[test]
fn plain_data_has_the_limits_of_a_payload() {
    let refused = read(&door(&("[".repeat(33) + &"]".repeat(33)))).1;
    assert_eq!((refused[0].key, &refused[0].fault), ("s", &Fault::Payload(PayloadError::TooDeep)));
    assert_eq!(read(&door(r#"1,"data":{"json":2}"#)).1[0].key, "data");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_item_comes_back_when_written_with_plain_data(items in items()) {
        for item in items.chunks(1) {
            prop_assert_eq!(read(&write_plain(item)), (item.to_vec(), vec![]));
        }
    }
}

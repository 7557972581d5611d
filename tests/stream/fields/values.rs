//! Setting fields, and reading them at the other end.

use std::f64::consts::{PI, TAU};

use snapwire::fields::Value;
use snapwire::{NetState, Receiver};

use super::*;
use crate::support::*;

const ALL_SET: &str = r#"{"alive":true,"health":80,"score":-123456789012345,"fuel":0.07,"aim":-3.1,"stick":{"x":0.5,"y":-1},"goal":{"x":1,"y":2.25,"z":-0.03},"title":"a \"b\"\né","key":"AP8=","target":"ball"}"#;

#[test]
fn every_kind_arrives_typed() {
    in_every_format_with_fields(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, moving(0.0));
        macro_rules! arrives {
            ($name:literal as $type:ty, $set:expr, $read:expr) => {
                let key = schema().key::<$type>($name).unwrap();
                assert_eq!(replica(&pair).get(key), None);
                pair.sender.set_field(entity, key, $set).unwrap();
                pair.settle();
                assert_eq!(replica(&pair).get(key), Some($read));
                assert_eq!(pair.sender.fields(entity).unwrap().get(key), Some($read));
            };
        }
        arrives!("alive" as bool, true, true);
        arrives!("health" as u8, 80, 80);
        arrives!("score" as i64, -123_456_789_012_345, -123_456_789_012_345);
        arrives!("fuel" as f32, 0.0704, 0.07);
        arrives!("aim" as f64, TAU - 3.1, -3.1);
        arrives!("stick" as [f32; 2], [0.51, -1.0], [0.5, -1.0]);
        arrives!("goal" as [f32; 3], [1.0, 2.25, -0.03], [1.0, 2.25, -0.03]);
        arrives!("title" as str, "a \"b\"\né", "a \"b\"\né");
        arrives!("key" as [u8], &[0, 255], &[0, 255][..]);
        arrives!("target" as str, "ball", "ball");
        assert_eq!(replica(&pair).to_json(), ALL_SET);
        assert_eq!(replica(&pair).get("health"), Some(Value::Integer(80)));
        assert_eq!(pair.receiver.find("a").unwrap().attributes().data, None);
    });
}

#[test]
fn an_object_sets_fields_and_data_and_comes_back_the_same() {
    in_every_format_with_fields(|config| {
        for state in [NetState::Empty, moving(0.0).into()] {
            let (mut pair, entity) = Pair::with_entity(&config, state);
            let with_rest = ALL_SET.replace(r#""ball"}"#, r#""ball","mood":[1.50,{}]}"#);
            for object in
                [json(&with_rest), json(r#"{"health":3}"#), filler(3), json(ALL_SET), number(7), None]
            {
                pair.sender.set_fields_and_data(entity, object.as_ref()).unwrap();
                pair.settle();
                let data = pair.receiver.find("a").unwrap().attributes().data.as_ref();
                assert_eq!(data, pair.sender.attributes(entity).unwrap().data.as_ref());
                assert_eq!(replica(&pair).merged_with(data), Ok(object));
            }
        }
    });
}

#[test]
fn a_replica_is_told_which_fields_changed() {
    in_every_format_with_fields(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        for object in [r#"{"health":9,"fuel":1}"#, r#"{"health":9,"fuel":2}"#, r#"{"fuel":2.001,"other":1}"#]
        {
            pair.sender.set_fields_and_data(entity, json(object).as_ref()).unwrap();
            pair.settle();
        }
        let changed = |names: &[&str]| Seen::Fields(names.iter().map(|&name| name.to_owned()).collect());
        assert_eq!(pair.seen, [changed(&["health", "fuel"]), changed(&["fuel"]), changed(&["health"])]);
    });
}

#[test]
fn a_value_that_is_the_same_sends_nothing() {
    in_every_format_with_fields(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        pair.sender.set_field(entity, "fuel", Value::Float(1.0)).unwrap();
        pair.settle();
        pair.updates.clear();
        pair.run(1.0, |pair| {
            pair.sender.set_field(entity, "fuel", Value::Float(1.004)).unwrap();
            pair.sender.unset_field(entity, "health").unwrap();
        });
        assert_eq!(pair.updates, []);
    });
}

#[test]
fn a_change_is_sent_whatever_the_tolerance() {
    in_every_format_with_fields(|config| {
        let (mut pair, entity) = Pair::with_entity(&config.with_tolerance(1.0, 1.0), standing(0.0));
        for health in 0..5 {
            pair.sender.set_field(entity, "health", Value::Integer(health)).unwrap();
            pair.step();
            assert_eq!(replica(&pair).get("health"), Some(Value::Integer(health)));
        }
    });
}

#[test]
fn an_entity_does_not_inherit_the_fields_of_the_one_before() {
    in_every_format_with_fields(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        pair.sender.set_fields_and_data(entity, json(ALL_SET).as_ref()).unwrap();
        pair.settle();
        pair.sender.despawn(entity).unwrap();
        let entity = pair.spawn("a", standing(1.0));
        pair.settle();
        assert_eq!(replica(&pair).to_json(), "{}");
        pair.sender.set_field(entity, "health", Value::Integer(1)).unwrap();
        pair.settle();
        assert_eq!(replica(&pair).to_json(), r#"{"health":1}"#);
    });
}

#[test]
fn an_angle_comes_back_within_half_a_step_and_then_stays() {
    for step in [0.4, 0.1, 0.001, TAU / 256.0, PI] {
        let config = version_2()
            .with_fields(serde_json::from_str(&format!(r#"{{"aim":{{"angle":{step}}}}}"#)).unwrap());
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        let key = config.fields().unwrap().key::<f64>("aim").unwrap();
        let mut round = |angle| {
            pair.sender.set_field(entity, key, angle).unwrap();
            pair.settle();
            replica(&pair).get(key).unwrap()
        };
        for angle in (-100..100).map(|tenth| f64::from(tenth) * 0.1).chain([PI, -PI, 1e6]) {
            let read = round(angle);
            assert!(((read - angle + PI).rem_euclid(TAU) - PI).abs() <= 0.5 * step + 1e-9, "{angle} {read}");
            assert_eq!(round(read), read);
        }
    }
}

#[test]
fn a_receiver_without_a_schema_has_the_fields_as_data_in_the_older_formats() {
    for config in [Config::default(), Config::json()] {
        let mut pair = Pair::new(&config.clone().with_fields(schema()));
        pair.receiver = Receiver::new(&config).unwrap();
        let entity = pair.spawn("a", standing(0.0));
        pair.sender.set_data(entity, json(r#"{"mood":1}"#)).unwrap();
        pair.sender.set_field(entity, "score", Value::Integer(127)).unwrap();
        pair.settle();
        assert_eq!(pair.receiver.find("a").unwrap().attributes().data, json(r#"{"score":127,"mood":1}"#));
    }
}

#[test]
fn in_json_fields_are_plain_keys_of_the_state() {
    let mut pair = Pair::new(&Config::json().with_fields(schema()));
    let entity = pair.sender.spawn("a").unwrap();
    pair.sender.set_fields_and_data(entity, json(r#"{"score":-128.0,"alive":false}"#).as_ref()).unwrap();
    let packet = pair.packet_of(entity, standing(0.0));
    assert!(str::from_utf8(&packet).unwrap().contains(r#""s":false,"alive":false,"score":-128}"#));
}

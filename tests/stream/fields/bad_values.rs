//! What cannot be set or read is an error that names its entity and field, and costs nothing else.

use snapwire::fields::{Kind, Value};
use snapwire::{Problem, Receiver, SendError};

use super::*;
use crate::support::*;

#[track_caller]
fn problem(outcome: Result<(), SendError>, field: &str) -> Problem {
    let Err(SendError::Field(error)) = outcome else { panic!("{outcome:?}") };
    assert_eq!((&*error.entity, &*error.field), ("a", field));
    error.problem
}

#[test]
fn a_bad_value_leaves_the_one_before() {
    in_every_format_with_fields(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        let before = r#"{"health":5,"fuel":1}"#;
        pair.sender.set_fields_and_data(entity, json(before).as_ref()).unwrap();
        let mut set = |field, value| problem(pair.sender.set_field(entity, field, value), field);
        assert_eq!(set("health", Value::Integer(101)), Problem::OutOfRange { limit: 100.0 });
        assert_eq!(set("health", Value::Integer(i64::MIN)), Problem::OutOfRange { limit: 0.0 });
        assert_eq!(set("health", Value::Float(0.5)), Problem::WrongType { expected: "a whole number" });
        assert_eq!(set("fuel", Value::Bool(true)), Problem::WrongType { expected: "a number" });
        assert_eq!(set("fuel", Value::Float(f64::NAN)), Problem::NotFinite);
        assert!(matches!(set("fuel", Value::Float(1e300)), Problem::OutOfRange { .. }));
        assert_eq!(set("goal", Value::Vector3([0.0, f64::INFINITY, 0.0])), Problem::NotFinite);
        assert_eq!(set("key", Value::Bytes(&[0; 256])), Problem::TooLong { bytes: 256, limit: 255 });
        assert_eq!(set("mana", Value::Integer(1)), Problem::Undeclared);
        pair.settle();
        assert_eq!(replica(&pair).to_json(), before);
    });
}

#[test]
fn the_rest_of_an_object_with_a_bad_value_goes_out() {
    in_every_format_with_fields(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        pair.sender.set_field(entity, "health", Value::Integer(5)).unwrap();
        let object =
            json(r#"{"health":"full","goal":{"x":1,"y":2},"key":"!","fuel":2,"alive":null,"mood":1}"#);
        let error = pair.sender.set_fields_and_data(entity, object.as_ref()).unwrap_err();
        assert_eq!(error.to_string(), r#"entity "a": field "health" is not a whole number"#);
        pair.settle();
        assert_eq!(replica(&pair).to_json(), r#"{"health":5,"fuel":2}"#);
        assert_eq!(pair.receiver.find("a").unwrap().attributes().data, json(r#"{"mood":1}"#));
    });
}

#[test]
fn a_key_of_another_schema_is_refused() {
    let (mut pair, entity) = Pair::with_entity(&version_2().with_fields(schema()), standing(0.0));
    let foreign = Schema::new().add::<bool>("dead", Kind::Bool).unwrap();
    pair.sender.set_field(entity, "alive", Value::Bool(true)).unwrap();
    assert!(matches!(pair.sender.set_field(entity, foreign, false), Err(SendError::Field(_))));
    assert_eq!(pair.sender.fields(entity).unwrap().get(foreign), None);
}

#[test]
fn data_that_cannot_go_beside_fields_is_refused_in_either_order() {
    in_every_format_with_fields(|config| {
        let (mut pair, entity) = Pair::with_entity(&config, standing(0.0));
        let sender = &mut pair.sender;
        assert_eq!(problem(sender.set_data(entity, json(r#"{"fuel":1}"#)), "fuel"), Problem::AlsoInData);
        sender.set_data(entity, filler(4)).unwrap();
        let outcome = sender.set_field(entity, "fuel", Value::Float(1.0));
        assert_eq!(problem(outcome, "fuel"), Problem::BesideOpaqueData);
        sender.set_data(entity, None).unwrap();
        sender.set_field(entity, "fuel", Value::Float(1.0)).unwrap();
        assert_eq!(problem(sender.set_data(entity, number(1)), "fuel"), Problem::BesideOpaqueData);
    });
}

#[test]
fn fields_that_are_accepted_fit_a_packet_whatever_their_numbers_become() {
    in_every_format_with_fields(|config| {
        let mut schema = Schema::new();
        let keys: Vec<_> = (0..40)
            .map(|index| schema.add::<f64>(&format!("f{index}"), Kind::Float { step: 0.3 }).unwrap())
            .collect();
        let texts: Vec<_> =
            (0..8).map(|index| schema.add::<str>(&format!("t{index}"), Kind::Text).unwrap()).collect();
        let (mut pair, entity) = Pair::with_entity(&config.with_fields(schema), moving(0.0));
        let text = "\"".repeat(200);
        pair.sender.set_field(entity, texts[0], &text[..100]).unwrap();
        let taken = keys.iter().take_while(|&&key| pair.sender.set_field(entity, key, 0.0).is_ok()).count();
        let refusal = texts[1..].iter().find_map(|&key| pair.sender.set_field(entity, key, &text).err());
        assert!(
            matches!(refusal, Some(SendError::Field(error)) if matches!(error.problem, Problem::TooLong { .. }))
        );
        keys[..taken]
            .iter()
            .for_each(|&key| pair.sender.set_field(entity, key, -99_999_999_999_999.9).unwrap());
        pair.settle();
        assert_eq!(replica(&pair).to_json(), pair.sender.fields(entity).unwrap().to_json());
        assert!(taken > 0 && pair.sent.iter().all(|&(_, bytes)| bytes <= 1200));
    });
}

#[test]
fn a_bad_value_from_a_sender_without_a_schema_is_reported_and_the_rest_applies() {
    for config in [Config::default(), Config::json()] {
        let mut pair = Pair::new(&config);
        pair.receiver = Receiver::new(&config.with_fields(schema())).unwrap();
        let entity = pair.spawn("a", standing(0.0));
        pair.sender.set_data(entity, json(r#"{"health":5}"#)).unwrap();
        pair.settle();
        pair.sender.set_data(entity, json(r#"{"health":500,"fuel":0.123}"#)).unwrap();
        let packet = pair.packet_of(entity, standing(1.0));
        let refused = pair.receiver.receive(pair.now, &packet).unwrap().refused_fields().to_vec();
        assert!(matches!(&refused[..], [error] if error.entity == "a" && error.field == "health"));
        assert_eq!((replica(&pair).to_json(), pair.x("a")), (r#"{"health":5,"fuel":0.12}"#.to_owned(), 1.0));
    }
}

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proptest::{option, sample};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use snapwire::json::{Item, ItemError, Message, Reader, write_state};
use snapwire::{
    Attributes, AxisLocks, D2, D3, Dim, MoverNetState, NetState, Payload, RigidBodyNetState, Timestamp,
};

/// A line of gg-web-engine's messages, counted from 1.
pub fn vector(line: usize) -> &'static str {
    include_str!("../vectors/messages.jsonl").lines().nth(line - 1).unwrap()
}

pub fn read(text: &str) -> (Vec<Item>, Vec<ItemError>) {
    match Reader::new().read(text.as_bytes()) {
        Ok(Message::State(message)) => (message.items().to_vec(), message.refused().to_vec()),
        other => panic!("{text} gave {other:?}"),
    }
}

pub fn write(items: &[Item]) -> String {
    let mut text = Vec::new();
    write_state(&mut text, items, Some(7), None).unwrap();
    String::from_utf8(text).unwrap()
}

/// The same document with every number as the `f32` that it stands for.
pub fn narrowed(value: &Value) -> Value {
    match value {
        Value::Number(number) => (number.as_f64().unwrap() as f32).into(),
        Value::Array(all) => all.iter().map(narrowed).collect(),
        Value::Object(all) => all.iter().map(|(key, value)| (key.clone(), narrowed(value))).collect(),
        other => other.clone(),
    }
}

/// Checks that the value comes back from JSON text, a JSON reader, a `Value` and postcard.
pub fn assert_serde_round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) {
    assert_json_round_trip(value);
    let bytes = postcard::to_allocvec(value).unwrap();
    let (back, rest) = postcard::take_from_bytes::<T>(&bytes).unwrap();
    assert_eq!((&back, rest.len()), (value, 0));
}

pub fn assert_json_round_trip<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) {
    let text = serde_json::to_string(value).unwrap();
    assert_eq!(&serde_json::from_str::<T>(&text).unwrap(), value);
    assert_eq!(&serde_json::from_reader::<_, T>(text.as_bytes()).unwrap(), value);
    assert_eq!(&serde_json::from_value::<T>(serde_json::from_str(&text).unwrap()).unwrap(), value);
    assert_eq!(&serde_json::from_value::<T>(serde_json::to_value(value).unwrap()).unwrap(), value);
}

/// The message with which serde_json refuses to read this text as a `T`.
pub fn serde_error<T: DeserializeOwned + Debug>(text: &str) -> String {
    serde_json::from_str::<T>(text).expect_err(text).to_string()
}

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Items of every kind, with those that have no motion last, as a reader gives them.
pub fn items() -> impl Strategy<Value = Vec<Item>> {
    let time = (-(1i64 << 52)..=1 << 52).prop_map(Timestamp::from_micros);
    let item = (name(), any::<u64>(), time, state(), attributes())
        .prop_map(|(id, sequence, time, state, attributes)| Item::new(id, sequence, time, state, attributes));
    prop::collection::vec(item, 0..5).prop_map(|mut items| {
        items.sort_by_key(|item| item.state == NetState::Empty);
        items
    })
}

fn name() -> impl Strategy<Value = String> {
    prop::collection::vec(any::<char>(), 0..8).prop_map(String::from_iter)
}

pub fn attributes() -> impl Strategy<Value = Attributes> {
    let names = (name(), option::of(name()), option::of(name()));
    (names, -1i64..1 << 53, any::<u32>(), [payload(), payload(), payload()]).prop_map(
        |((owner, holder, parent), epoch, teleports, [data, input, description])| {
            let mut all = Attributes::new(owner);
            (all.epoch, all.holder, all.parent, all.teleports) = (epoch, holder, parent, teleports);
            (all.data, all.input, all.description) = (data, input, description);
            all
        },
    )
}

fn payload() -> impl Strategy<Value = Option<Payload>> {
    const TEXTS: &[&str] = &[
        r#"{"gear":3,"é\n":[1.50,{"p":null}]}"#,
        r#"{"v":1,"crouch":"no"}"#,
        r#"{"s":1,"av":2}"#,
        r#"{"lv":0}"#,
        r#"{"\u0070":0}"#,
        r#"{"json":1}"#,
        "{}",
        "null",
        "[1]",
        r#""text""#,
    ];
    let json = sample::select(TEXTS).prop_map(|text| Payload::from_json_text(text).unwrap());
    let bytes = any::<Vec<u8>>().prop_map(|bytes| Payload::from_bytes(bytes).unwrap());
    option::weighted(0.7, prop_oneof![3 => json, 1 => bytes])
}

pub fn state() -> impl Strategy<Value = NetState> {
    use prop::num::f32::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
    let float = || prop_oneof![POSITIVE | NEGATIVE | NORMAL | SUBNORMAL | ZERO, -100f32..100.0].boxed();
    let quaternion = [-0.7f32..0.7, -0.7f32..0.7, -0.7f32..0.7, 0.6f32..1.0];
    let vector3 = [float(), float(), float()].boxed();
    prop_oneof![
        1 => Just(NetState::Empty),
        2 => moving::<D2>([float(), float()].boxed(), float(), float()),
        2 => moving::<D3>(vector3.clone(), quaternion.boxed(), vector3),
    ]
}

fn moving<D: Dim>(
    vector: BoxedStrategy<D::Vector>,
    rotation: BoxedStrategy<D::Rotation>,
    angular: BoxedStrategy<D::Angular>,
) -> impl Strategy<Value = NetState> {
    let vectors = [vector.clone(), vector.clone(), vector.clone(), vector];
    (vectors, rotation, angular, any::<[[bool; 3]; 3]>()).prop_map(
        |([p, a, b, c], r, spin, [flags, along, about])| {
            if flags[0] {
                let mut body =
                    RigidBodyNetState::<D>::new(p, r).with_velocities(a, spin).with_asleep(flags[1]);
                (body.kinematic, body.locks) = (flags[2], AxisLocks::new(along, about));
                return body.into();
            }
            let mut mover = MoverNetState::<D>::new(p, r);
            (mover.fall_velocity, mover.air_velocity) = (a, b);
            (mover.crouching, mover.velocity) = (flags[1], flags[2].then_some(c));
            mover.into()
        },
    )
}

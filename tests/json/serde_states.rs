//! Bodies, movers and `NetState` through serde.

use std::fmt::Debug;

use proptest::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use snapwire::{AxisLocks, D2, D3, Dim, MoverNetState, NetState, RigidBodyNetState};

use crate::plain_data::{BROKEN_STATES, PLAIN_VALUES};
use crate::support::*;

type Body2 = RigidBodyNetState<D2>;
type Body3 = RigidBodyNetState<D3>;

const BALL: &str = r#"{"p":{"x":1.0,"y":2.0},"r":0.5,"lv":{"x":0.0,"y":0.0},"av":0.0,"s":false}"#;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Scene<D: Dim> {
    body: Option<RigidBodyNetState<D>>,
    movers: Vec<MoverNetState<D>>,
    tick: u8,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Car<S> {
    #[serde(flatten)]
    state: S,
    gear: i8,
}

fn assert_comes_back<S: Serialize + DeserializeOwned + PartialEq + Debug>(state: S) {
    assert_serde_round_trip(&state);
    assert_json_round_trip(&Car { state, gear: -1 });
}

fn assert_comes_back_in<D: Dim + Serialize + DeserializeOwned>(state: NetState) {
    state.body::<D>().into_iter().for_each(assert_comes_back);
    state.mover::<D>().into_iter().for_each(assert_comes_back);
    assert_serde_round_trip(&Scene::<D> {
        body: state.body(),
        movers: Vec::from_iter(state.mover()),
        tick: 9,
    });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_state_comes_back_alone_nested_and_flattened(state in state()) {
        assert_comes_back(state);
        assert_comes_back_in::<D2>(state);
        assert_comes_back_in::<D3>(state);
    }
}

#[test]
fn the_engines_states_are_read_as_the_reader_reads_them_and_written_back() {
    fn typed<S: DeserializeOwned + Into<NetState>>(text: &str) -> Option<NetState> {
        serde_json::from_str::<S>(text).ok().map(Into::into)
    }
    for line in 1..=9 {
        let message: Value = serde_json::from_str(vector(line)).unwrap();
        for (index, item) in read(vector(line)).0.iter().enumerate() {
            let mut sent = message["items"][index]["s"].clone();
            let readers = [
                typed::<NetState>,
                typed::<Body2>,
                typed::<Body3>,
                typed::<MoverNetState<D2>>,
                typed::<MoverNetState<D3>>,
            ];
            let states: Vec<_> = readers.iter().filter_map(|read| read(&sent.to_string())).collect();
            assert_eq!(states, [item.state; 2], "`NetState` and just one other type read line {line}");

            let data: Value =
                item.attributes.data.as_ref().map_or(Value::Null, |data| data.to_json().unwrap());
            sent.as_object_mut().unwrap().retain(|key, _| data.get(key).is_none());
            assert_eq!(narrowed(&serde_json::to_value(item.state).unwrap()), narrowed(&sent));
        }
    }
}

#[test]
fn the_written_forms_are_fixed() {
    let mut ball = Body2::new([1.0, 2.0], 0.5);
    assert_eq!(serde_json::to_string(&ball).unwrap(), BALL);
    assert_eq!(serde_json::to_string(&NetState::Empty).unwrap(), "{}");
    ball.kinematic = true;
    ball.locks = AxisLocks::new([true, false, false], [false, false, true]);
    assert_eq!(
        serde_json::to_string(&ball).unwrap(),
        BALL.replace("false", r#"false,"kin":true,"locks":33"#)
    );

    let floats = [1f32, 2.0, 0.5, 0.0, 0.0, 0.0].map(f32::to_le_bytes).concat();
    let bytes = [&[1][..], &floats, &[0, 1, 33]].concat();
    assert_eq!(postcard::to_allocvec(&ball).unwrap(), bytes[1..]);
    assert_eq!(postcard::to_allocvec(&NetState::from(ball)).unwrap(), bytes);
}

#[test]
fn a_number_that_passes_through_f64_is_not_rounded_twice() {
    let ball = Body2::new([7.038531e-26, 0.0], 7.038531e-26);
    assert_comes_back(ball);
    assert_comes_back(NetState::from(ball));
}

#[test]
fn the_applications_keys_are_ignored_even_if_the_other_kind_has_them() {
    let text = BALL.replace("false", r#"false,"v":[{"x":"fast"}],"crouch":{"x":null},"gear":[]"#);
    let ball: Body2 = serde_json::from_str(BALL).unwrap();
    assert_eq!(serde_json::from_str::<Body2>(&text).unwrap(), ball);
    assert_eq!(serde_json::from_str::<NetState>(&text).unwrap(), ball.into());
    for text in PLAIN_VALUES.iter().filter(|text| text.starts_with('{')) {
        assert_eq!(serde_json::from_str::<NetState>(text).unwrap(), NetState::Empty);
    }
}

#[test]
fn a_bad_state_is_refused_by_key() {
    let cases = [
        ("1.0", "null", "p"),
        (r#","y":2.0"#, "", "p"),
        ("0.5", r#""0.5""#, "r"),
        (r#""y":0.0"#, r#""y":0,"z":0"#, "lv"),
        (r#""av""#, r#""spin""#, "av"),
        ("false", "0", "s"),
        ("false", r#"false,"kin":1"#, "kin"),
        ("false", r#"false,"locks":64"#, "locks"),
        ("false", r#"false,"locks":1.5"#, "locks"),
    ];
    let assert_names = |error: String, key: &str| assert!(error.contains(&format!("key {key:?}")), "{error}");
    for (good, bad, key) in cases {
        let text = BALL.replacen(good, bad, 1);
        assert_names(serde_error::<Body2>(&text), key);
        assert_names(serde_error::<NetState>(&text), key);
    }
    for (text, key) in BROKEN_STATES {
        assert_names(serde_error::<NetState>(text), key);
    }
    // Line 10 has `null` in both `p` and `lv`, and a `Value` sorts its keys.
    for (line, key) in [(10, "lv"), (11, "p"), (12, "r")] {
        let state = serde_json::from_str::<Value>(vector(line)).unwrap()["items"][0]["s"].take();
        assert_names(serde_json::from_value::<Body3>(state).unwrap_err().to_string(), key);
    }
    let spatial = serde_json::to_string(&Body3::default()).unwrap();
    assert_names(serde_error::<Body2>(&spatial), "r");
    assert_names(serde_error::<Body3>(BALL), "r");
}

#[test]
fn bad_bytes_are_refused() {
    let bytes = postcard::to_allocvec(&NetState::from(Body2::default())).unwrap();
    let is_refused = |bytes: &[u8]| postcard::from_bytes::<NetState>(bytes).is_err();
    assert!((0..bytes.len()).all(|length| is_refused(&bytes[..length])));
    assert!(is_refused(&[&[5], &bytes[1..]].concat()));
    assert!(is_refused(&[&[1][..], &f32::NAN.to_le_bytes(), &bytes[5..]].concat()));
}

#[test]
fn a_state_that_could_not_be_read_back_is_not_written() {
    let mut mover = MoverNetState::<D3>::default();
    mover.velocity = Some([0.0, f32::INFINITY, 0.0]);
    let cases: [(NetState, _); 3] = [
        (Body2::new([0.0; 2], f32::NAN).into(), "rotation (r) is not finite"),
        (Body3::new([0.0; 3], [0.0; 4]).into(), "rotation (r) is not a unit quaternion"),
        (mover.into(), "velocity (v) is not finite"),
    ];
    for (state, message) in cases {
        assert_eq!(serde_json::to_string(&state).unwrap_err().to_string(), message);
        assert!(postcard::to_allocvec(&state).is_err());
    }
    assert!(serde_json::to_value(mover).is_err());
}

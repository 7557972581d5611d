use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde::de::IgnoredAny;
use snapwire::json::{Error, Reader, write_state};
use snapwire::{D2, Field, RigidBodyNetState};

use crate::support::{read, seeded, vector};

fn error(text: &str) -> Error {
    Reader::new().read(text.as_bytes()).unwrap_err()
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn one_bad_value_costs_only_its_item_and_is_named() {
    let with = |member: &str| format!("{member},\"seq\"");
    let cases = [
        ("1.2339999675750732", "1e999".into(), "p", "out of range"),
        ("\"z\":-0.16349999606609344", "\"q\":0".into(), "lv", "{x,y,z}"),
        ("\"s\":false", "\"s\":0".into(), "s", "true or false"),
        ("\"epoch\":0", "\"epoch\":-2".into(), "epoch", "out of range"),
        ("41", "1.5".into(), "seq", "whole number"),
        ("16369.5", "1e13".into(), "ts", "out of range"),
        ("\"owner\"", "\"ownr\"".into(), "owner", "missing"),
        ("a.box", "x".repeat(256), "id", "limit of 255"),
        ("a.box", r"\ud83d".into(), "id", "surrogate"),
        ("\"seq\"", with(&format!("\"i\":{}", nested(33))), "i", "limit of 32"),
        ("\"seq\"", with(&format!("\"i\":\"{}\"", "x".repeat(16_383))), "i", "limit of 16384"),
        ("\"seq\"", with(r#""data":{"bytes":"!"}"#), "data", "base64"),
        ("\"seq\"", with(r#""trail":[null,null,null,null]"#), "trail", "at most three"),
    ];
    for (good, bad, key, cause) in cases {
        let (items, refused) = read(&vector(1).replacen(good, &bad, 1));
        assert_eq!(items, read(vector(1)).0[1..]);
        assert_eq!((refused[0].key, refused[0].entity.as_deref()), (key, (key != "id").then_some("a.box")));
        assert!(refused[0].to_string().contains(cause), "{}", refused[0]);
    }
}

#[test]
fn a_bad_message_is_refused_whole() {
    assert_eq!(error(&" ".repeat(65_536)), Error::TooLong { bytes: 65_536, limit: 65_535 });
    assert!(matches!(error(&format!(r#"{{"t":"app","data":{}}}"#, nested(30_000))), Error::TooDeep { .. }));
    assert!(matches!(
        error(&format!(r#"{{"t":"state","items":[{}0]}}"#, "0,".repeat(1024))),
        Error::TooManyRefused(_)
    ));
    for (text, named) in [("{}", "t"), (r#"{"t":"state"}"#, "items"), (r#"{"t":"ping","t0":1e999}"#, "t0")] {
        assert!(matches!(error(text), Error::Key { key, .. } if key == named), "{text}");
    }
    for length in 0..vector(3).len() {
        assert!(matches!(error(&vector(3)[..length]), Error::Syntax { .. }), "cut at {length}");
    }
}

#[test]
fn the_writer_refuses_nan_by_name_and_writes_nothing() {
    let (mut items, mut text) = (read(vector(1)).0, Vec::new());
    items[1].state = RigidBodyNetState::<D2>::default().with_velocities([0.0; 2], f32::NAN).into();
    let error = write_state(&mut text, &items, None, None).unwrap_err();
    assert_eq!((error.entity.as_str(), error.field, text.len()), ("crate", Field::AngularVelocity, 0));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, ..seeded() })]

    #[test]
    fn the_reader_agrees_with_serde_json_on_what_is_well_formed(
        line in 1usize..=36,
        edits in prop::collection::vec((any::<Index>(), select(&b"{}[]\",:\\u01.e-+ \n\0tn"[..])), 1..3),
    ) {
        let mut text = vector(line).as_bytes().to_vec();
        for (place, byte) in edits {
            *place.get_mut(&mut text) = byte;
        }
        let well_formed = str::from_utf8(&text).is_ok() && serde_json::from_slice::<IgnoredAny>(&text).is_ok();
        match Reader::new().read(&text) {
            Ok(_) => prop_assert!(well_formed),
            Err(Error::Syntax { .. }) => prop_assert!(!well_formed),
            Err(other) => prop_assert!(matches!(other, Error::Key { .. }), "{other}"),
        }
    }
}

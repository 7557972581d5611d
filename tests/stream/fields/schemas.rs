//! Declaring fields.

use snapwire::fields::{Kind, Schema, Value};
use snapwire::limits::MAX_FIELDS;

use super::*;

#[test]
fn a_schema_is_written_as_it_was_read() {
    assert_eq!(serde_json::to_string(&schema()).unwrap(), EVERY_KIND);
}

#[test]
fn a_bad_declaration_names_its_field() {
    for spelling in [
        r#""boolean""#,
        "0",
        "-1",
        "1e10",
        "null",
        r#"{"angle":4}"#,
        r#"{"int":[5,1]}"#,
        r#"{"int":[0,9007199254740992]}"#,
        r#"{"holder_only":"x"}"#,
        r#"1,"bad":1"#,
    ] {
        let error = serde_json::from_str::<Schema>(&format!(r#"{{"good":1,"bad":{spelling}}}"#)).unwrap_err();
        assert!(error.to_string().starts_with(r#"field "bad" "#), "{spelling}: {error}");
    }
}

#[test]
fn names_and_counts_have_limits() {
    let mut schema = Schema::new();
    assert!(schema.add::<bool>("", Kind::Bool).is_err());
    assert!(schema.add::<bool>(&"x".repeat(65), Kind::Bool).is_err());
    assert!(schema.add::<f32>("x", Kind::Float { step: f64::NAN }).is_err());
    (0..MAX_FIELDS).for_each(|index| _ = schema.add::<bool>(&index.to_string(), Kind::Bool).unwrap());
    assert_eq!(schema.add::<bool>("more", Kind::Bool).unwrap_err().field, "more");
    assert_eq!(schema.fields().len(), MAX_FIELDS);
}

#[test]
fn a_key_has_a_type_that_holds_every_value() {
    let schema = schema();
    assert!(schema.key::<u8>("health").is_ok() && schema.key::<Value>("health").is_ok());
    assert!(schema.key::<i64>("score").is_ok() && schema.key::<f32>("score").is_ok());
    assert_eq!(schema.key::<u8>("ammo").unwrap_err().field, "ammo");
    assert!(schema.key::<i32>("score").is_err());
    assert!(schema.key::<i64>("fuel").is_err());
    assert!(schema.key::<bool>("health").is_err());
    assert!(schema.key::<[f32; 2]>("goal").is_err());
    assert_eq!(schema.key::<bool>("dead").unwrap_err().to_string(), r#"field "dead" is not declared"#);
}

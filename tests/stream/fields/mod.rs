//! The game's own fields, in every format.

mod bad_values;
mod chaos;
mod drawing;
mod holders;
mod schemas;
mod values;
mod version_2;

use snapwire::fields::{Fields, Schema};
use snapwire::{Config, Payload};

use crate::support::{Pair, version_2};

const EVERY_KIND: &str = r#"{"alive":"bool","health":{"int":[0,100]},"score":1,"fuel":0.01,"aim":{"angle":0.001},"stick":{"vec2":0.125},"goal":{"vec3":0.01},"title":"text","key":"bytes","target":"entity","ammo":{"holder_only":{"int":[0,999]}},"orders":{"holder_only":"text"}}"#;

fn schema() -> Schema {
    serde_json::from_str(EVERY_KIND).unwrap()
}

/// Runs a test in each format, with fields of every kind.
fn in_every_format_with_fields(test: impl Fn(Config)) {
    for config in [version_2(), Config::default(), Config::json()] {
        println!("in {:?}", config.format());
        test(config.with_nonce(1).with_fields(schema()));
    }
}

fn json(text: &str) -> Option<Payload> {
    Some(Payload::from_json_text(text).unwrap())
}

/// The fields of the replica named "a".
fn replica(pair: &Pair) -> Fields<'_> {
    pair.receiver.find("a").expect("the replica exists").fields()
}

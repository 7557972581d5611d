//! Payloads and messages, read as JSON and as bitcode.

use serde_json::Value;
use snapwire::limits::MAX_JSON_DEPTH;
use snapwire::{Message, Payload, PayloadError};

use crate::watch::Allowance;

/// It has no collections, as the documentation advises for bytes from a stranger.
pub type Fixed = (u8, Option<i64>, [u16; 3], bool, Result<char, u32>);

pub fn check(input: &[u8]) {
    let (Ok(payload), Ok(message)) =
        (Payload::from_bytes(input.to_vec()), Message::from_bytes(input.to_vec()))
    else {
        return;
    };
    let value = serde_json::from_slice::<Value>(input).ok();
    assert_eq!(payload.to_json().ok(), value);
    assert_eq!(message.to_json().ok(), value);

    let fixed = Allowance::default().spend(input, || payload.to_bitcode::<Fixed>().ok());
    assert_eq!(message.to_bitcode().ok(), fixed);
    if let Some(fixed) = fixed {
        assert_eq!(Payload::from_bitcode(&fixed).unwrap().to_bitcode(), Ok(fixed));
    }
    if let Ok(text) = str::from_utf8(input) {
        check_text(text, value);
    }
}

/// Dropping white space has to keep the meaning, and only depth is a reason to refuse valid JSON of this length.
fn check_text(text: &str, value: Option<Value>) {
    match Allowance::default().spend(text.as_bytes(), || Payload::from_json_text(text)) {
        Ok(payload) => {
            assert_eq!(payload.to_json().ok(), value);
            assert!(value.is_none_or(|value| depth(&value) <= MAX_JSON_DEPTH), "{text} is too deep");
            let compact = payload.as_json_text().expect("text stays text");
            assert_eq!(Payload::from_json_text(compact).as_ref(), Ok(&payload));
        }
        // A key that comes twice hides its first value, so only the brackets show how deep the text may be.
        Err(PayloadError::TooDeep) => assert!(text.matches(['[', '{']).count() > MAX_JSON_DEPTH),
        Err(error) => assert_eq!(value, None, "{error}"),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

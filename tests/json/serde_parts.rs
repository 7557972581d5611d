//! Times, locks, payloads and attributes through serde.

use proptest::prelude::*;
use serde::{Deserialize, Serialize};
use snapwire::{Attributes, AxisLocks, Payload, Timestamp};

use crate::support::{assert_json_round_trip, assert_serde_round_trip, attributes, seeded, serde_error};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Saved {
    ts: Timestamp,
    #[serde(flatten)]
    attributes: Attributes,
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn all_come_back_exactly(micros in -(1i64 << 52)..=1 << 52, axes: [[bool; 3]; 2], attributes in attributes()) {
        let ts = Timestamp::from_micros(micros);
        assert_serde_round_trip(&(ts, AxisLocks::new(axes[0], axes[1]), attributes.clone()));
        assert_json_round_trip(&Saved { ts, attributes });
    }
}

#[test]
fn the_written_forms_are_fixed() {
    let mut attributes = Attributes::new("a");
    attributes.data = Payload::from_json_text(r#"{"z":1.50}"#).ok();
    attributes.input = Payload::from_bytes(vec![1, 2]).ok();
    let expected = concat!(
        r#"{"ts":16369.5,"owner":"a","epoch":0,"pp":null,"parent":null,"tp":0,"#,
        r#""data":{"text":"{\"z\":1.50}"},"input":{"bytes":"AQI="},"desc":null,"room":null}"#
    );
    let saved = Saved { ts: Timestamp::from_micros(16_369_500), attributes };
    assert_eq!(serde_json::to_string(&saved).unwrap(), expected);
    assert_eq!(serde_json::from_str(r#"{"owner":"a","epoch":0}"#).ok(), Some(Attributes::new("a")));
}

#[test]
fn values_beyond_a_limit_are_refused_with_the_cause() {
    let deep = format!(r#"{{"text":"{}{}"}}"#, "[".repeat(33), "]".repeat(33));
    let cases = [
        (serde_error::<AxisLocks>("64"), "from 0 to 63"),
        (serde_error::<Timestamp>("1e300"), "out of range"),
        (serde_error::<Payload>(&deep), "limit of 32"),
        (serde_error::<Payload>(r#"{"text":"{"}"#), "invalid"),
        (serde_error::<Payload>(r#"{"bytes":"!"}"#), "base64"),
        (serde_error::<Attributes>(r#"{"owner":"a","epoch":-2}"#), "epoch is out of range"),
        (serde_json::to_string(&Timestamp::from_micros(i64::MAX)).unwrap_err().to_string(), "out of range"),
        (serde_json::to_string(&Attributes::new("x".repeat(256))).unwrap_err().to_string(), "limit of 255"),
    ];
    for (error, cause) in cases {
        assert!(error.contains(cause), "{error}");
    }
    assert!(postcard::from_bytes::<Timestamp>(&f64::NAN.to_le_bytes()).is_err());
}

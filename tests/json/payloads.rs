//! The game's own values, as payloads and messages.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use snapwire::{Message, Payload};

#[derive(Serialize)]
struct Metres(f32);

#[derive(Serialize)]
struct Span(u8, f64);

#[derive(Serialize)]
struct Vitals {
    health: f64,
}

#[derive(Serialize)]
enum Shape {
    Point,
    Ball(f64),
    Slab(u8, f64),
    Rod {
        length: f64,
    },
    Single(f32),
    Wrapped(Metres),
    Spanned(Span),
    Alive(Vitals),
    Maybe(Option<f64>),
    Listed(Vec<f64>),
    Paired((u8, f64)),
    Named(BTreeMap<&'static str, f64>),
    Flat {
        #[serde(flatten)]
        vitals: Vitals,
    },
}

/// The number in each kind of place that serde has.
fn places(number: f64) -> [Shape; 12] {
    [
        Shape::Ball(number),
        Shape::Slab(1, number),
        Shape::Rod { length: number },
        Shape::Single(number as f32),
        Shape::Wrapped(Metres(number as f32)),
        Shape::Spanned(Span(1, number)),
        Shape::Alive(Vitals { health: number }),
        Shape::Maybe(Some(number)),
        Shape::Listed(vec![0.0, number]),
        Shape::Paired((1, number)),
        Shape::Named([("x", number)].into()),
        Shape::Flat { vitals: Vitals { health: number } },
    ]
}

#[test]
fn a_number_that_is_not_finite_is_an_error_wherever_it_is() {
    for number in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let cause = format!("{number} is not finite");
        assert!(Payload::from_json(&number).unwrap_err().to_string().contains(&cause));
        for value in places(number) {
            assert!(Payload::from_json(&value).unwrap_err().to_string().contains(&cause));
            assert!(Message::from_json(&value).unwrap_err().to_string().contains(&cause));
        }
    }
}

#[test]
fn all_else_is_written_as_serde_json_writes_it() {
    let raw = RawValue::from_string("1.50".into()).unwrap();
    let keyed = BTreeMap::from([(7, 'x')]);
    let value =
        (places(0.1), Shape::Point, None::<f32>, (), u128::MAX, i128::MIN, "null", raw, keyed, f64::MAX);
    let expected = serde_json::to_string(&value).unwrap();
    assert_eq!(Payload::from_json(&value).unwrap().as_json_text(), Some(&*expected));
    assert_eq!(Message::from_json(&value).unwrap().as_bytes(), expected.as_bytes());
}

#[cfg(feature = "bitcode")]
mod with_bitcode {
    use snapwire::limits::{MAX_MESSAGE_BYTES, MAX_PAYLOAD_BYTES};
    use snapwire::{
        Config, Message, MessageError, Payload, PayloadError, Profile, Receiver, Sender, Timestamp,
    };

    #[derive(Debug, PartialEq, bitcode::Encode, bitcode::Decode)]
    struct Loadout {
        name: String,
        ammo: [u16; 3],
        heat: Option<f32>,
    }

    fn loadout() -> Loadout {
        Loadout { name: "zoë".into(), ammo: [0, 300, 65_535], heat: Some(0.1) }
    }

    #[test]
    fn a_value_comes_back_through_every_format() {
        for config in
            [Config::json(), Config::binary(Profile::default()), Config::binary_v2(Profile::default())]
        {
            let (mut sender, mut receiver) =
                (Sender::new("host", &config).unwrap(), Receiver::new(&config).unwrap());
            sender.add_peer().unwrap();
            let hero = sender.spawn("hero").unwrap();
            sender.set_data(hero, Some(Payload::from_bitcode(&loadout()).unwrap())).unwrap();
            while let Some((_, packet)) = sender.poll_transmit(Timestamp::ZERO) {
                receiver.receive(Timestamp::ZERO, &packet).unwrap();
            }
            let data = receiver.find("hero").unwrap().attributes().data.clone().unwrap();
            assert_eq!((data.to_bitcode(), data.as_json_text()), (Ok(loadout()), None));
        }
        assert_eq!(Message::from_bitcode(&loadout()).unwrap().to_bitcode(), Ok(loadout()));
    }

    #[test]
    fn bytes_that_are_cut_short_or_run_on_are_refused() {
        let whole = Payload::from_bitcode(&loadout()).unwrap().as_bytes().to_vec();
        let cuts = (0..whole.len()).map(|length| whole[..length].to_vec());
        for bytes in cuts.chain([[&whole[..], &[0]].concat()]) {
            let payload = Payload::from_bytes(bytes.clone()).unwrap().to_bitcode::<Loadout>();
            assert!(matches!(payload, Err(PayloadError::Invalid(_))), "{bytes:?}");
            let message = Message::from_bytes(bytes.clone()).unwrap().to_bitcode::<Loadout>();
            assert!(matches!(message, Err(MessageError::Invalid(_))), "{bytes:?}");
        }
    }

    #[test]
    fn a_value_over_the_limit_is_refused() {
        let text = |bytes| "x".repeat(bytes);
        assert!(matches!(Payload::from_bitcode(&text(MAX_PAYLOAD_BYTES)), Err(PayloadError::TooLong(_))));
        assert!(matches!(Message::from_bitcode(&text(MAX_MESSAGE_BYTES)), Err(MessageError::TooLong(_))));
    }
}

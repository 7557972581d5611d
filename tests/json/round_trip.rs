use proptest::prelude::*;
use serde_json::Value;
use snapwire::json::{Message, Reader, write_state};
use snapwire::{D2, Profile};

use crate::support::{items, read, seeded, vector, write};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn items_come_back_exactly_from_a_reader_that_is_used_again(messages in [items(), items(), items()]) {
        let mut reader = Reader::new();
        for items in messages {
            let text = write(&items);
            let Ok(Message::State(message)) = reader.read(text.as_bytes()) else { panic!("{text}") };
            prop_assert_eq!((message.items(), message.number()), (&items[..], Some(7)));
        }
    }

    #[test]
    fn decimals_are_rounded_as_the_standard_library_does(digits: i64, shift in 0u32..63, places in 0usize..20) {
        let digits = format!("{:01$}", (digits >> shift).unsigned_abs(), places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        assert_rounds_right(format!("-{whole}.{fraction}").trim_end_matches('.'));
    }
}

fn assert_rounds_right(text: &str) {
    let item = &read(&vector(2).replace("640.25", text)).0[0];
    assert_eq!(
        item.state.body::<D2>().unwrap().position[0].to_bits(),
        text.parse::<f32>().unwrap().to_bits(),
        "{text}"
    );
}

#[test]
fn numbers_between_two_floats_are_rounded_once() {
    for text in ["16777217", "16777217.00000001", "8.000000476837159", "7.038531e-26", "-0", "1E+2"] {
        assert_rounds_right(text);
    }
}

#[test]
fn times_are_exact_however_they_are_spelt() {
    let cases = [
        ("-0.05", -50),
        ("7", 7000),
        ("1.5e3", 1_500_000),
        ("0.0016", 2),
        ("-4503599627370.495", 1 - (1 << 52)),
    ];
    for (text, micros) in cases {
        assert_eq!(read(&vector(2).replace("16402.9", text)).0[0].captured_at.as_micros(), micros, "{text}");
    }
}

#[test]
fn key_order_white_space_and_spelling_change_nothing() {
    for line in [1, 2, 5, 8] {
        // This sorts the keys, which puts `t` after `items`.
        let sorted =
            serde_json::to_string_pretty(&serde_json::from_str::<Value>(vector(line)).unwrap()).unwrap();
        let respelt =
            sorted.replace("\"p\"", r#""\u0070""#).replace("\"epoch\": 0", r#""pp":null,"epoch" : 0.0e1"#);
        assert_eq!(read(&respelt), read(vector(line)));
    }
    assert_eq!(read(&vector(2).replace("ball", r"\ud83d\ude97\u00e9\/")).0[0].name, "🚗é/");
}

#[test]
fn rounding_to_a_profile_leaves_few_digits() {
    let mut text = Vec::new();
    write_state(&mut text, &read(vector(1)).0[..1], None, Some(&Profile::default())).unwrap();
    let expected = concat!(
        r#"{"t":"state","items":[{"id":"a.box","owner":"a","epoch":0,"seq":41,"ts":16369.5,"s":{"#,
        r#""p":{"x":1.234,"y":-7.1,"z":0.499},"r":{"x":0,"y":0,"z":0.1494,"w":0.9888},"#,
        r#""lv":{"x":2.1,"y":0,"z":-0.16},"av":{"x":0.01,"y":-0.4,"z":1.7},"s":false}}]}"#
    );
    assert_eq!(String::from_utf8(text).unwrap(), expected);
}

//! A trace's further keys of `s`, declared or not, through every command.

use serde_json::{Value, json};

use crate::support::{CODECS, Folder, car_with, item, items, line, with_keys};

const EVERY_KIND: &str = r#"{"gear":{"int":[-1,6]},"steer":1,"fuel":0.25,"turret":{"angle":0.5},"stick":{"vec2":0.5},
    "aim":{"vec3":0.01},"horn":"bool","label":"text","key":"bytes","target":"entity","ammo":{"holder_only":1}}"#;

/// Values on the steps of [`EVERY_KIND`], of which some come and go, and keys that it does not declare.
fn every_kind(tick: i32) -> Value {
    let mut keys = json!({
        "gear": tick / 4 % 8 - 1,
        "steer": tick * 37 % 256 - 128,
        "fuel": 100.0 - f64::from(tick) * 0.25,
        "turret": f64::from(tick % 13 - 6) * 0.5,
        "stick": {"x": f64::from(tick) * 0.5, "y": -1},
        "aim": {"x": f64::from(tick) / 100.0, "y": 0, "z": 1e6},
        "horn": tick % 3 == 0,
        "label": format!("=\"zoë\" {:03}", tick / 5),
        "key": if tick < 9 { "AAEC" } else { "/w==" },
        "ammo": 100_000 - tick * tick,
        "wheels": [{"spin": f64::from(tick) / 7.0}, null, true, "007", 0.1],
    });
    if tick % 10 > 3 {
        keys["target"] = json!("ball");
    }
    keys
}

fn bytes(report: &Value, codec: &str) -> u64 {
    report["codecs"][codec]["bytes"].as_u64().unwrap()
}

#[test]
fn declared_and_undeclared_keys_come_back_as_keys_of_the_state() {
    let trace = car_with((0..40).map(every_kind));
    let folder = Folder::with_trace(&trace);
    folder.declare(EVERY_KIND);
    for options in ["--profile profile", "--profile profile --format v2", "--format v2", "--format v1"] {
        assert_eq!(items(&folder.round_trip(options)), items(&trace), "{options}");
    }
    let (sent, decoded) = (items(&trace), items(&folder.round_trip("--profile profile --loss 40")));
    assert!(decoded.len() < sent.len() && decoded.iter().all(|item| sent.contains(item)));
    assert_eq!(decoded.last(), sent.last());
}

#[test]
fn a_declared_key_is_rounded_to_its_step_and_an_undeclared_one_keeps_its_digits() {
    let trace = car_with([json!({"fuel": 0.30001, "odometer": 0.30001, "horn": null})]);
    let folder = Folder::with_trace(trace);
    folder.declare(r#"{"fuel":0.1,"horn":"bool"}"#);
    let decoded = folder.round_trip("--profile profile");
    assert!(decoded.contains(r#""s":false,"fuel":0.3,"odometer":0.30001}"#), "{decoded}");
}

#[test]
fn a_field_that_changes_on_a_resting_body_comes_back_with_its_time() {
    let parked = |tick: u32| {
        line(&[with_keys(item("car", "a", f64::from(tick) * 20.0, 0, 1.0), json!({"gear": tick / 2}))])
    };
    let trace: String = (0..8).map(parked).collect();
    let folder = Folder::with_trace(&trace);
    folder.declare(r#"{"gear":1}"#);
    let decoded = items(&folder.round_trip("--profile profile"));
    assert!(items(&trace).iter().step_by(2).all(|item| decoded.contains(item)), "{decoded:?}");
    folder.succeed("compare trace --profile profile");
}

#[test]
fn a_bad_value_gives_its_line_entity_and_field_and_leaves_no_recording() {
    for (field, value, cause) in [
        ("gear", json!(7), "out of range"),
        ("gear", json!(1.5), "whole number"),
        ("fuel", json!("12"), "number"),
        ("fuel", json!(1e300), "out of range"),
        ("horn", json!(1), "true or false"),
        ("aim", json!({"x": 1, "y": 2}), "x, y and z"),
        ("stick", json!([1, 2]), "x and y"),
        ("label", json!("x".repeat(256)), "255"),
        ("key", json!("not base64"), "base64"),
        ("target", json!(3), "name"),
    ] {
        let folder = Folder::with_trace(car_with([every_kind(0), every_kind(1), json!({field: value})]));
        folder.declare(EVERY_KIND);
        for command in ["encode trace -o recording", "compare trace"] {
            let words = ["trace:3:", "entity \"car\"", &format!("field {field:?}"), cause];
            folder.fail(&format!("{command} --profile profile"), &words);
        }
        assert_eq!(folder.file_count(), 2);
    }
}

#[test]
fn every_codec_pays_for_fields_whether_declared_or_not() {
    let mut random = fastrand::Rng::with_seed(1);
    let folder =
        Folder::with_trace(car_with((0..100).map(|_| json!({"a": random.u8(..), "b": random.i8(..)}))));
    folder.write("plain", car_with((0..100).map(|_| json!({}))));
    folder.declare(r#"{"a":1,"b":1}"#);
    let plain = folder.json("compare plain");
    for report in [folder.json("compare trace"), folder.json("compare trace --profile profile")] {
        for codec in CODECS {
            assert!(bytes(&report, codec) > bytes(&plain, codec) + 190, "{codec}: {report}");
        }
    }
}

#[test]
fn the_rivals_spend_a_byte_on_a_small_number_and_bits_on_flags_and_on_what_is_unchanged() {
    const UPDATES: u64 = 60 * 40;
    let fleet = |keys: &mut dyn FnMut() -> Value| -> String {
        let mut car =
            |tick: f64, car| with_keys(item(&format!("car{car}"), "a", tick * 20.0, 0, tick), keys());
        (0..60)
            .map(|tick| line(&(0..40).map(|number| car(tick.into(), number)).collect::<Vec<_>>()))
            .collect()
    };
    let mut random = fastrand::Rng::with_seed(1);
    let folder = Folder::with_trace(fleet(
        &mut || json!({"throttle": random.i8(..), "boost": random.u8(..), "horn": random.bool(), "lamp": random.bool()}),
    ));
    folder
        .write("steady", fleet(&mut || json!({"throttle": -100, "boost": 200, "horn": true, "lamp": false})));
    folder.write("plain", fleet(&mut || json!({})));
    let [busy, steady, plain] =
        ["trace", "steady", "plain"].map(|name| folder.json(&format!("compare {name}")));
    let extra = |report, codec| (bytes(report, codec) - bytes(&plain, codec)) as f64 / UPDATES as f64;
    assert!(extra(&busy, "bitcode") < 3.0, "{}", extra(&busy, "bitcode"));
    assert!(extra(&busy, "bitcode-delta") < 3.7, "{}", extra(&busy, "bitcode-delta"));
    assert!(extra(&steady, "bitcode-delta") < 0.7, "{}", extra(&steady, "bitcode-delta"));
}

/// `compare` fails unless every codec delivers each entity's fields and data.
#[test]
fn every_codec_delivers_data_of_any_form_as_entities_come_and_go() {
    let odd = [
        json!({"big": u64::MAX, "tiny": 5e-324, "huge": -1e300, "zero": -0.0}),
        json!({"big": 1, "tiny": 0.1, "huge": 16_777_217, "zero": 2.5}),
        json!({"big": [], "": {}, "gear": 2}),
        json!({}),
    ];
    let tick = |tick: i32| {
        let (ts, x) = (f64::from(tick) * 20.0, f64::from(tick));
        let door = [json!({"gear": 1}), json!("ajar"), json!({"gear": 2, "open": true}), json!([1, 2])];
        let mut sealed = item("sealed", "a", ts, 1, x);
        sealed["data"] = json!({"bytes": if tick < 20 { "AAEC" } else { "/w==" }});
        let passing = item(&format!("passing{}", tick / 7), "a", ts, 0, 1.0);
        let items = [
            with_keys(
                item("car", if tick < 30 { "a" } else { "b" }, ts, tick as usize / 15, x),
                every_kind(tick),
            ),
            with_keys(item("odd", "a", ts, 2, 1.0), odd[tick as usize / 3 % 4].clone()),
            json!({"id": "door", "owner": "a", "epoch": 0, "seq": 1, "ts": ts, "s": door[tick as usize / 4 % 4]}),
            with_keys(passing, if tick / 7 % 2 == 0 { json!({"gear": 3}) } else { json!({}) }),
            sealed,
        ];
        format!("{}\n", json!({"t": "state", "items": items, "gone": [format!("passing{}", tick / 7 - 1)]}))
    };
    let folder = Folder::with_trace((0..60).map(tick).collect::<String>());
    folder.declare(EVERY_KIND);
    for options in ["", " --loss 30", " --profile profile", " --profile profile --loss 30 --seed 2"] {
        assert_eq!(folder.json(&format!("compare trace{options}"))["updates"], 300);
    }
}

#[test]
fn data_whose_keys_never_repeat_is_still_delivered() {
    let keys = |tick| json!({format!("{tick}{}", "k".repeat(15_000)): tick});
    let report = Folder::with_trace(car_with((0..300).map(keys))).json("compare trace --mtu 60000");
    // The rivals know the first 4 MiB of keys for free, and send the others.
    assert!((100_000..1_000_000).contains(&bytes(&report, "bitcode")), "{}", report["codecs"]);
}

#[test]
fn inspect_shows_the_bits_of_each_field() {
    let mut random = fastrand::Rng::with_seed(1);
    let keys = |tick| json!({"noise": random.u16(..), "horn": tick / 20 % 2 == 0, "team": 7});
    let folder = Folder::with_trace(car_with((0..100).map(keys)));
    folder.declare(r#"{"team":1,"noise":1,"horn":"bool"}"#);
    folder.succeed("encode trace -o recording --profile profile");
    let report = folder.json("inspect recording");
    let total = &report["total"];
    let [noise, horn, team] = ["noise", "horn", "team"].map(|field| {
        let packets = report["packets"].as_array().unwrap();
        let bits: u64 = packets.iter().filter_map(|packet| packet["field_bits"][field].as_u64()).sum();
        assert_eq!(total["field_bits"][field], bits);
        bits
    });
    assert!(noise > 1500 && horn < 400 && team < 400, "{total}");
    assert!(noise + horn + team <= total["bits"]["fields"].as_u64().unwrap(), "{total}");
    let all: u64 = total["bits"].as_object().unwrap().values().filter_map(Value::as_u64).sum();
    assert_eq!(total["bytes"], all / 8);

    let table = folder.succeed("inspect recording");
    let row = table.lines().find(|row| row.starts_with("\"noise\"")).unwrap();
    assert!(row.contains(&format!(" {noise} ")) && table.contains("fields: \"horn\" "), "{table}");
}

#[test]
fn declared_fields_take_a_fraction_of_what_data_does() {
    let folder = Folder::with_trace(car_with((0..100).map(|tick| json!({"boost": tick, "boosting": true}))));
    folder.declare(r#"{"boost":1,"boosting":"bool"}"#);
    let report = folder.json("compare trace --profile profile");
    let motion = Folder::with_trace(car_with((0..100).map(|_| json!({})))).json("compare trace");
    let [as_fields, as_data] =
        ["binary-v2", "binary"].map(|codec| bytes(&report, codec) - bytes(&motion, codec));
    assert!(as_fields * 8 < as_data, "{as_fields} and {as_data} bytes");
    assert_eq!(
        folder.json("encode trace -o recording --profile profile")["bytes"],
        bytes(&report, "binary-v2")
    );
}

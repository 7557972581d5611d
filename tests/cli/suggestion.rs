//! The `fields` block that `compare` suggests.

use serde_json::{Value, json};

use crate::support::{Folder, car_with, trace};

fn keys(tick: i32) -> Value {
    let real = f64::from(tick) / 7.0;
    json!({
        "gear": tick - 1, "fuel": f64::from(tick) / 10.0, "heat": real * 100.0, "slip": real / 1000.0,
        "horn": if tick == 0 { Value::Null } else { json!(tick > 2) },
        "stick": {"x": 0.5, "y": tick}, "aim": {"x": 1, "y": 2, "z": real},
        "label": format!("00{tick}"), "leader": "car",
        "wheels": [1, 2], "mixed": if tick < 3 { json!(1) } else { json!("1") }, "serial": 1e17,
        "size": {"w": 1, "h": 2}, "story": "x".repeat(256),
    })
}

#[test]
fn each_key_gets_a_kind_that_suits_all_its_values() {
    let report = Folder::with_trace(car_with((0..6).map(keys))).json("compare trace");
    let fields = json!({
        "gear": 1, "fuel": 0.1, "heat": 0.001, "slip": 1e-6, "horn": "bool", "stick": {"vec2": 0.1},
        "aim": {"vec3": 0.001}, "label": "text", "leader": "entity",
    });
    let left_as_data = ["mixed", "serial", "size", "story", "wheels"];
    assert_eq!(report["suggestion"], json!({"fields": fields, "left_as_data": left_as_data}));
}

#[test]
fn the_printed_block_keeps_what_is_declared_and_can_be_pasted() {
    let folder =
        Folder::with_trace(car_with((0..6).map(|tick| json!({"gear": tick, "h\"é": true, "ammo": 3}))));
    folder.declare(r#"{"ammo":{"holder_only":{"int":[0,9]}}}"#);
    let table = folder.succeed("compare trace --profile profile");
    let block = table.lines().find_map(|line| line.strip_prefix("\"fields\": ")).unwrap();
    assert_eq!(block, r#"{"ammo":{"holder_only":{"int":[0,9]}},"gear":1,"h\"é":"bool"}"#);
    folder.declare(block);
    assert!(folder.json("compare trace --profile profile")["suggestion"].is_null());
}

#[test]
fn keys_beyond_the_limit_of_a_profile_stay_data() {
    let keys = Value::from_iter((0..66).map(|number| (format!("f{number:02}"), number)));
    let suggestion = &Folder::with_trace(car_with([keys])).json("compare trace")["suggestion"];
    assert_eq!(suggestion["fields"].as_object().unwrap().len(), 64);
    assert_eq!(suggestion["left_as_data"], json!(["f64", "f65"]));
}

#[test]
fn a_trace_without_further_keys_gets_none() {
    assert!(Folder::with_trace(trace(3, 1.0)).json("compare trace")["suggestion"].is_null());
}

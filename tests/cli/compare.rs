use crate::support::{CODECS, Folder, trace};

#[test]
fn every_codec_decodes_a_scene_within_its_bounds_and_binary_is_smallest() {
    let folder = Folder::with_trace("");
    folder.succeed("record --scene debris --seconds 0.5 trace");
    let codecs = &folder.json("compare trace")["codecs"];
    for (index, name) in CODECS.into_iter().enumerate() {
        assert!(
            codecs[name]["encode_ns"].as_f64() > Some(0.0) && codecs[name]["decode_ns"].as_f64() > Some(0.0)
        );
        for (quantity, bound) in [
            ("position", 0.00051),
            ("rotation", 0.00175),
            ("linear_velocity", 0.0051),
            ("angular_velocity", 0.0051),
        ] {
            let error = codecs[name]["worst_error"][quantity].as_f64().unwrap();
            let expected = if index < 3 { 0.0..=0.0 } else { bound / 3.0..=bound };
            assert!(expected.contains(&error), "{name}: {quantity} is off by {error}");
        }
    }
    let sizes = CODECS.map(|name| codecs[name]["bytes_per_update"].as_f64().unwrap());
    let [rivals @ .., v1, v2] = sizes;
    assert!(rivals.is_sorted_by(|a, b| a > b) && rivals.iter().all(|&size| size > v1.max(v2)), "{sizes:?}");
    assert_eq!(codecs["binary-v2"]["bytes"], folder.json("encode trace -o recording --format v2")["bytes"]);
    assert_eq!(codecs["binary"]["bytes"], folder.json("encode trace -o recording")["bytes"]);
}

#[test]
fn all_kinds_of_state_and_profile_are_compared_under_loss() {
    let folder = Folder::with_trace(trace(40, 0.3717));
    // The fastest axis reaches 14.5, where 16-bit floats are 1/128 apart.
    for (velocity, worst) in [("0.1", 0.04..0.0501), ("\"f16\"", 0.001..0.004), ("null", 13.0..14.5)] {
        let profile = format!(
            r#"{{"position":0.01,"rotation":0.01,"linear_velocity":{velocity},"angular_velocity":{velocity}}}"#
        );
        folder.write("profile", profile);
        let codecs = &folder.json("compare - --profile profile --loss 20")["codecs"];
        for name in &CODECS[3..] {
            let error = |quantity: &str| codecs[name]["worst_error"][quantity].as_f64().unwrap();
            assert!(
                error("position") < 0.00501 && worst.contains(&error("linear_velocity")),
                "{}",
                codecs[name]
            );
        }
    }
}

#[test]
fn the_table_has_a_row_for_each_codec_even_for_one_tick() {
    let table = Folder::with_trace(trace(1, 1.0)).succeed("compare trace");
    assert_eq!(table.lines().skip(4).filter_map(|row| row.split(' ').next()).collect::<Vec<_>>(), CODECS);
}

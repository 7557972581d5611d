use serde_json::{Value, json};

use crate::support::{FORMATS, Folder, item, items, line, trace};

fn assert_comes_back(trace: &str) -> String {
    let [v1, v2] = FORMATS.map(|format| Folder::with_trace(trace).round_trip(format));
    assert_eq!(items(&v1), items(trace));
    assert_eq!(v2, v1);
    v1
}

#[test]
fn every_kind_comes_back_a_tick_to_a_line() {
    assert_eq!(assert_comes_back(&trace(30, 1.0)).lines().count(), 30);
}

#[test]
fn a_tick_of_many_packets_is_one_line_again() {
    let crowd: Vec<_> =
        (0..1000).map(|index| item(&format!("b{index}"), "a", 5.0, 0, index.into())).collect();
    assert_eq!(assert_comes_back(&line(&crowd)).lines().count(), 1);
}

#[test]
fn each_update_keeps_its_own_time() {
    let at = |id, ts| item(id, "a", ts, 0, 1.0 + ts % 997.0);
    let lines = [
        line(&[at("a", -40.0), at("b", -7.0)]),
        line(&[at("a", 10.0), at("a", 20.0)]),
        line(&[at("b", 20.0)]),
        line(&[at("c", 15.0)]),
        line(&[at("a", 9000.0)]),
        line(&[at("b", 2_592_000_000.0)]),
    ];
    assert_comes_back(&lines.concat());
}

#[test]
fn attributes_come_back_even_when_only_they_change() {
    let car = |tick: u32| {
        let mut car = item("car", "a", f64::from(tick) * 20.0, 0, 1.0);
        (car["s"]["gear"], car["i"], car["pp"], car["epoch"]) =
            (json!(tick), json!({"brake": tick / 3}), json!("b"), json!(tick / 5));
        line(&[car])
    };
    assert_comes_back(&(0..12).map(car).collect::<String>());
}

#[test]
fn an_entity_that_changes_owner_is_never_gone_until_the_trace_says_so() {
    let owned = |(tick, owner): (u32, &str)| line(&[item("ball", owner, f64::from(tick) * 20.0, 0, 1.0)]);
    let trace = (0..).zip(["a", "b", "a", "c"]).map(owned).collect::<String>();
    let gone = r#"{"t":"state","items":[],"gone":["ball"],"n":5}"#;
    let decoded = assert_comes_back(&format!("{trace}{gone}"));
    assert_eq!(decoded.lines().skip(4).collect::<Vec<_>>(), [gone]);
}

#[test]
fn under_loss_what_arrives_is_right_the_end_is_repaired_and_the_seed_decides() {
    let (folder, sent) = (Folder::with_trace(trace(60, 1.0)), items(&trace(60, 1.0)));
    for format in FORMATS {
        let [first, again, other] =
            [1, 1, 2].map(|seed| folder.round_trip(&format!("{format} --loss 60 --seed {seed}")));
        assert!(first == again && first != other);
        for decoded in [items(&first), items(&other)] {
            assert!(decoded.len() < sent.len() * 2 / 3 && decoded.iter().all(|item| sent.contains(item)));
            assert!(decoded.ends_with(&sent[sent.len() - 4..]));
        }
    }
}

#[test]
fn a_packet_is_a_baseline_from_exactly_the_ack_delay_on() {
    let folder = Folder::with_trace(trace(30, 1.0));
    for format in FORMATS {
        for (delay, first_with_baseline) in [("100", 5), ("100.001", 6), ("0", 1)] {
            folder.succeed(&format!("encode trace -o recording {format} --ack-delay {delay}"));
            let report = folder.json("inspect recording");
            let mut states =
                report["packets"].as_array().unwrap().iter().filter(|packet| packet["kind"] == "state");
            assert_eq!(states.position(|packet| packet["baselines"] != json!([])), Some(first_with_baseline));
        }
    }
}

#[test]
fn encode_and_inspect_account_for_every_bit() {
    let folder = Folder::with_trace(trace(30, 0.37));
    for format in FORMATS {
        let sent = folder.json(&format!("encode trace -o recording {format}"));
        let total = &folder.json("inspect recording --total")["total"];
        assert_eq!((&sent["packets"], &sent["bytes"]), (&total["packets"], &total["bytes"]));
        assert_eq!((&total["updates"], &total["entities"]), (&json!(120), &json!(4)));
        let bits: u64 = total["bits"].as_object().unwrap().values().filter_map(Value::as_u64).sum();
        assert_eq!(json!(bits / 8), sent["bytes"]);
        let table = folder.succeed("inspect recording --updates");
        assert!(
            table.contains("\"é3\": baseline 1, bits") && table.contains(&format!(" {bits} ")),
            "{table}"
        );
    }
}

#[test]
fn a_name_that_is_gone_and_listed_in_one_line_is_a_new_entity() {
    let replaced = json!({"t": "state", "items": [item("ball", "a", 20.0, 0, 2.0)], "gone": ["ball"]});
    let decoded = assert_comes_back(&format!("{}{replaced}", line(&[item("ball", "a", 0.0, 0, 1.0)])));
    assert!(!decoded.lines().last().unwrap().contains("gone"), "{decoded}");
}

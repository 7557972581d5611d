//! `snapwire simulate --scene sandbox`.

use std::process::{Command, Output};

use serde_json::Value;

fn simulate(flags: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_snapwire"))
        .args(["simulate", "--json"])
        .args(flags.split(' '))
        .output()
        .unwrap()
}

#[track_caller]
fn assert_settles(flags: &str) {
    let output = simulate(&format!("--scene sandbox --latency 50 --loss 20 {flags}"));
    assert!(output.status.success(), "{flags}: {}", String::from_utf8_lossy(&output.stderr));
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    let settled = &summary["settled"];
    println!("{flags}: {settled}");
    assert!(
        settled["unowned"] == 0 && settled["disputed"] == 0 && settled["owner_awake"] == 0,
        "{flags}: {settled}"
    );
    assert!(settled["awake"] == 0, "{flags}: {settled}");
    assert!(settled["max_error_m"].as_f64().unwrap() < 0.05, "{flags}: {settled}");
    assert!(summary["error_m"]["mean"].as_f64().unwrap() > 0.0, "nothing moved");
}

#[test]
fn four_peers_settle_on_each_of_ten_seeds() {
    (1..=10).for_each(|seed| assert_settles(&format!("--peers 4 --seed {seed}")));
}

#[test]
fn other_formats_shapes_and_correctors_settle() {
    for flags in [
        "--format json",
        "--star",
        "--peers 2",
        "--corrector interpolate",
        "--corrector blend",
        "--corrector forecast",
    ] {
        assert_settles(&format!("--seconds 8 {flags}"));
    }
}

#[test]
fn peers_that_never_hear_each_other_are_reported() {
    let output = simulate("--scene sandbox --peers 2 --loss 100 --seconds 1");
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(summary["settled"]["disputed"].as_u64().unwrap() >= 32, "{summary}");
}

#[test]
fn flags_that_do_not_fit_are_refused() {
    for flags in ["--scene sandbox --peers 1", "--scene sandbox --peers 17", "--scene balls --peers 3"] {
        let output = simulate(flags);
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains("--peers"),
            "{flags}"
        );
    }
}

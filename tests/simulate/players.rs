//! Four players' car soccer. `scripts/player_targets.py` checks whole matches against their targets.

use serde_json::Value;
use snapwire::D3;
use tempfile::NamedTempFile;

use crate::record::record;
use crate::report::simulate_with_report;
use crate::{figure, simulate, snapwire, stdout};

fn play(flags: &str) -> Value {
    simulate(&format!("--scene cars --rate 30 --latency 60 {flags}"))
}

#[test]
fn players_see_no_lag_and_little_error_and_hear_of_every_goal() {
    let summary = play("--seconds 20");
    let limits = [
        ("input_lag_ms", 0.0),
        ("own_error_m", 0.02),
        ("hit_error_m", 0.15),
        ("missed_commands", 0.005),
        ("messages_lost", 0.0),
        ("up_packets_per_second", 62.0),
        ("up_bytes_per_second", 1500.0),
        ("down_packets_per_second", 32.0),
    ];
    assert_eq!(summary["players"].as_object().unwrap().len(), limits.len());
    for (key, limit) in limits {
        assert!((0.0..=limit).contains(&figure(&summary["players"], key)), "{key}: {summary}");
    }
    let game = &summary["game"];
    assert!(figure(game, "goals") > 0.0 && game["goals_heard"] == game["goals"], "{game}");
    assert!(figure(game, "messages") > 600.0 && figure(game, "steps_per_tick") > 1.0, "{game}");
}

#[test]
fn the_seed_decides_the_match() {
    let [first, again, other] = [1, 1, 2].map(|seed| play(&format!("--seconds 5.5 --seed {seed}")));
    assert!(first == again && first != other);
}

#[test]
fn a_figure_without_samples_is_null() {
    let (short, cut_off) = (play("--seconds 1"), play("--seconds 6 --loss 100"));
    for key in ["input_lag_ms", "own_error_m", "hit_error_m"] {
        assert!(short["players"][key].is_null() && cut_off["players"][key].is_null(), "{short} {cut_off}");
    }
    assert!(short["players"]["missed_commands"].is_null(), "{short}");
    assert!(cut_off["players"]["messages_lost"].is_null(), "{cut_off}");
    assert_eq!(figure(&cut_off, "players/missed_commands"), 1.0);
}

#[test]
fn an_outage_costs_commands_and_accuracy_but_no_message() {
    let players = &play("--seconds 9 --outage 1000 --outage-at 6")["players"];
    assert!((0.2..0.4).contains(&figure(players, "missed_commands")), "{players}");
    assert!(figure(players, "own_error_m") > 0.05, "{players}");
    assert_eq!(figure(players, "messages_lost"), 0.0);
}

#[test]
fn forwarded_commands_predict_the_other_cars() {
    let [with, without] = ["", "--no-input"]
        .map(|flag| figure(&play(&format!("--seconds 7 {flag}")), "game/others_error_m/mean"));
    assert!(3.0 * with < without, "{with} against {without}");
}

#[test]
fn a_budget_and_a_bottleneck_apply_to_each_link() {
    let summary = play("--seconds 6 --budget 16 --bottleneck 2500");
    assert!(figure(&summary, "game/down_bytes_per_second") <= 2000.0, "{summary}");
    assert!(figure(&summary, "queue/offered") > 0.0, "{summary}");
    assert_eq!(figure(&summary, "players/messages_lost"), 0.0);
}

#[test]
fn a_profile_sets_the_precision_and_the_game_keeps_its_own_fields() {
    let profile = NamedTempFile::new().unwrap();
    let coarse = r#"{"position":0.05,"rotation":0.02,"linear_velocity":0.2,"angular_velocity":0.2,"fields":{"gear":1}}"#;
    std::fs::write(&profile, coarse).unwrap();
    let flags = "--scene cars --seconds 5";
    let printed = stdout(snapwire(&format!("simulate --json {flags} --profile")).arg(profile.path()));
    let [coarse, usual] = [serde_json::from_str(&printed).unwrap(), simulate(flags)]
        .map(|summary| figure(&summary, "game/down_bytes_per_second"));
    assert!(coarse < usual, "{coarse} against {usual}");
}

#[test]
fn a_profile_without_velocities_is_refused() {
    let profile = NamedTempFile::new().unwrap();
    let poses = r#"{"position":0.001,"rotation":0.001,"linear_velocity":null,"angular_velocity":null}"#;
    std::fs::write(&profile, poses).unwrap();
    let refused = snapwire("simulate --scene cars --profile").arg(profile.path()).output().unwrap();
    let complaint = String::from_utf8_lossy(&refused.stderr);
    assert!(refused.status.code() == Some(1) && complaint.contains("velocities"), "{complaint}");
}

#[test]
fn the_table_and_the_report_show_the_players() {
    let table = stdout(&mut snapwire("simulate --scene cars --seconds 4"));
    assert!(table.lines().any(|line| line.starts_with("input lag") && line.ends_with(" 0.00")), "{table}");
    let (_, run) = simulate_with_report("--scene cars --seconds 1");
    assert_eq!(run["predicted"], true);
    assert_eq!(run["views"].as_array().unwrap().len(), 4);
}

#[test]
fn a_recording_has_the_match_without_a_network_and_marks_each_restart_as_a_teleport() {
    let lines = record("--scene cars --seconds 30");
    assert_eq!(lines[0].len(), 5);
    let ball: Vec<_> = lines.iter().flatten().filter(|item| item.name == "b0").collect();
    let mut restarts = 0;
    for pair in ball.windows(2) {
        let [from, to] = [0, 1].map(|end| glam::Vec3::from(pair[end].state.body::<D3>().unwrap().position));
        let is_teleport = pair[0].attributes.teleports != pair[1].attributes.teleports;
        assert_eq!(from.distance(to) > 5.0, is_teleport);
        restarts += u32::from(is_teleport);
    }
    assert!(restarts > 0);
}

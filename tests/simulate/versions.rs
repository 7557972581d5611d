//! Version 2 of the binary format, and the profiles that imply it.

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::{assert_settled, figure, simulate, snapwire, stdout};

const WITH_FIELDS: &str = r#"{"position":0.001,"rotation":0.001,"linear_velocity":0.01,"angular_velocity":0.01,"fields":{"gear":1}}"#;

#[test]
fn version_2_follows_as_closely_as_version_1_for_about_the_same_bytes() {
    for scene in ["balls", "pit2d", "walkers", "derby"] {
        let [v1, v2] = ["v1", "v2"]
            .map(|format| simulate(&format!("--scene {scene} --seconds 4 --loss 0 --format {format}")));
        for path in ["error_m/mean", "kbits_per_second"] {
            assert!(figure(&v2, path) < 1.3 * figure(&v1, path), "{v1} {v2}");
        }
        assert_settled(&v2);
    }
}

#[test]
fn version_2_settles_over_a_bad_link_and_in_a_room() {
    for scene in ["stack", "sandbox"] {
        assert_settled(&simulate(&format!(
            "--scene {scene} --format v2 --seconds 5 --latency 100 --jitter 30 --loss 20"
        )));
    }
}

#[test]
fn the_default_is_version_1() {
    assert_eq!(simulate("--seconds 1"), simulate("--seconds 1 --format v1"));
}

#[test]
fn a_profile_with_fields_implies_version_2_and_is_refused_with_version_1() {
    let profile = NamedTempFile::new().unwrap();
    std::fs::write(&profile, WITH_FIELDS).unwrap();
    let command = |flags: &str| {
        let mut command = snapwire(&format!("simulate --json --seconds 1 {flags} --profile"));
        command.arg(profile.path());
        command
    };
    let run = |flags| serde_json::from_str::<Value>(&stdout(&mut command(flags))).unwrap();
    assert_eq!(run(""), run("--format v2"));
    assert_settled(&run("--format json"));

    let refused = command("--format binary").output().unwrap();
    let complaint = String::from_utf8_lossy(&refused.stderr);
    assert!(refused.status.code() == Some(1) && complaint.contains("--format v2"), "{complaint}");
}

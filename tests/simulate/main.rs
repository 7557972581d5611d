//! `snapwire simulate` and `snapwire record`, through the real binary.
#![cfg(feature = "cli")]

mod bad_settings;
mod bottleneck;
mod derby;
mod following;
mod outage;
mod platforms;
mod players;
mod ragdolls;
mod record;
mod report;
mod sending;
mod settling;
mod versions;

use std::process::{Command, Output};

use serde_json::Value;

const CORRECTORS: [&str; 4] = ["blend", "forecast", "history", "interpolate"];

/// The command with the words of `line` as its arguments.
fn snapwire(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_snapwire"));
    command.args(line.split_whitespace());
    command
}

fn stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

fn simulate(flags: &str) -> Value {
    serde_json::from_str(&stdout(&mut snapwire(&format!("simulate --json {flags}")))).unwrap()
}

/// The number at a path such as "error_m/mean".
fn figure(summary: &Value, path: &str) -> f64 {
    let number = summary.pointer(&format!("/{path}")).and_then(Value::as_f64);
    number.unwrap_or_else(|| panic!("no number at {path} in {summary}"))
}

fn assert_settled(summary: &Value) {
    assert_eq!(figure(summary, "settled/owner_awake"), 0.0, "{summary}");
    assert_eq!(figure(summary, "settled/awake"), 0.0, "{summary}");
    assert!(figure(summary, "settled/max_error_m") <= 0.05, "{summary}");
}

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Child, Command, Output};
use std::sync::LazyLock;

use serde_json::Value;

/// The file of each example and library, by name. Cargo tells a test nothing of them, and `--test examples`
/// alone does not build the examples.
pub static BUILT: LazyLock<HashMap<String, PathBuf>> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args(["build", "--examples", "--features", "cli", "--message-format=json-render-diagnostics"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    // Some build scripts run again if they see the variables that Cargo has set for this test.
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let file = |line| {
        let message: Value = serde_json::from_str(line).ok()?;
        Some((message["target"]["name"].as_str()?.to_owned(), message["filenames"][0].as_str()?.into()))
    };
    succeed(cargo.output().unwrap()).lines().filter_map(file).collect()
});

pub fn example(name: &str) -> Command {
    Command::new(&BUILT[name])
}

pub fn succeed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Servers and replicas run until they are stopped.
pub struct KillOnDrop(pub Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

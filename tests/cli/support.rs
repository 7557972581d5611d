use std::fmt::Display;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const CODECS: [&str; 7] =
    ["json", "json+zstd", "bitcode", "bitcode-delta", "bitcode-delta+zstd", "binary", "binary-v2"];
pub const FORMATS: [&str; 2] = ["--format v1", "--format v2"];

/// A scratch folder to run the command in.
pub struct Folder(TempDir);

impl Folder {
    /// A folder with this trace in the file `trace`.
    pub fn with_trace(trace: impl AsRef<[u8]>) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("trace", trace);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Writes the default profile with these fields to the file `profile`.
    pub fn declare(&self, fields: impl Display) {
        self.write("profile", profile_with(fields));
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn file_count(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }

    /// The command with these arguments, and the trace on its standard input.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_snapwire"));
        command
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .stdin(File::open(self.path("trace")).unwrap());
        command
    }

    pub fn succeed(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        assert!(status.success(), "{arguments}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.succeed(&format!("{arguments} --json"))).unwrap()
    }

    /// Expects an error, not a panic, whose message has all these words.
    pub fn fail(&self, arguments: &str, words: &[&str]) {
        let Output { status, stderr, .. } = self.command(arguments).output().unwrap();
        let message = String::from_utf8(stderr).unwrap();
        assert!(matches!(status.code(), Some(1 | 2)), "{arguments}: {status}: {message}");
        assert!(words.iter().all(|word| message.contains(word)), "{arguments}: {words:?} not in {message}");
    }

    /// The trace after encoding with these options and decoding.
    pub fn round_trip(&self, options: &str) -> String {
        self.succeed(format!("encode trace -o recording {options}").trim());
        self.succeed("decode recording")
    }
}

pub fn profile_with(fields: impl Display) -> String {
    format!(
        r#"{{"position":0.001,"rotation":0.001,"linear_velocity":0.01,"angular_velocity":0.01,"fields":{fields}}}"#
    )
}

/// A trace of a body called `car`, which moves every 20 ms and has these further keys of `s`.
pub fn car_with(keys: impl IntoIterator<Item = Value>) -> String {
    let tick = |(tick, keys): (u32, Value)| {
        line(&[with_keys(item("car", "a", f64::from(tick) * 20.0, 0, tick.into()), keys)])
    };
    (0..).zip(keys).map(tick).collect()
}

pub fn with_keys(mut item: Value, keys: Value) -> Value {
    item["s"].as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    item
}

/// An update whose numbers follow from `x`, and lie on the default profile's grid if `x` is whole.
/// Kinds 0 to 3 are a body in 3D and 2D, and a mover in 3D and 2D.
pub fn item(id: &str, owner: &str, ts: f64, kind: usize, x: f64) -> Value {
    let planar = kind % 2 == 1;
    let vector = |y: f64| if planar { json!({"x": x, "y": y}) } else { json!({"x": x, "y": y, "z": -2}) };
    let (r, av) =
        if planar { (json!(0), json!(x)) } else { (json!({"x": 0, "y": 0, "z": 0, "w": 1}), vector(4.0)) };
    let s = match kind {
        0 | 1 => json!({"p": vector(1.0), "r": r, "lv": vector(2.0), "av": av, "s": false}),
        _ => {
            json!({"p": vector(1.0), "r": r, "fv": vector(2.0), "ahv": vector(3.0), "crouch": true, "v": vector(5.0)})
        }
    };
    json!({"id": id, "owner": owner, "epoch": 0, "seq": 1, "ts": ts, "s": s})
}

pub fn line(items: &[Value]) -> String {
    format!("{}\n", json!({"t": "state", "items": items}))
}

/// Four entities, one of each kind, that move by `step` every 20 ms.
pub fn trace(ticks: u32, step: f64) -> String {
    let tick =
        |tick: f64| [0, 1, 2, 3].map(|kind| item(&format!("é{kind}"), "zoë", tick * 20.0, kind, tick * step));
    (0..ticks).map(|number| line(&tick(number.into()))).collect()
}

/// All items of a trace by time and name, without their counters, and with every number as a float.
pub fn items(trace: &str) -> Vec<Value> {
    let lines = trace.lines().map(|line| floats(&serde_json::from_str(line).unwrap()));
    let mut items: Vec<_> = lines.flat_map(|line| line["items"].as_array().unwrap().clone()).collect();
    items.iter_mut().for_each(|item| item["seq"] = Value::Null);
    items.sort_by_key(|item| (item["ts"].as_f64().unwrap() as i64, item["id"].to_string()));
    items
}

fn floats(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(all) => all.iter().map(floats).collect(),
        Value::Object(all) => all.iter().map(|(key, value)| (key.clone(), floats(value))).collect(),
        other => other.clone(),
    }
}

//! What `snapwire compare` times, on the cubes and debris scenes; and the JSON format against derived serde_json.

#[path = "../src/bin/snapwire/codec/lab/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the command uses more of it")]
mod lab;

use std::hint::black_box;
use std::process::Command;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};
use serde::{Deserialize, Serialize};
use snapwire::fields::Schema;
use snapwire::json::{Item, Message, Reader, write_state};
use snapwire::{Config, Profile};

use lab::{Batch, Conditions, Score, Script, Settings, Shapes, Trial};

struct Scene {
    name: &'static str,
    lines: Vec<String>,
    ticks: Vec<Vec<Item>>,
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for scene in ["cubes", "debris"].map(Scene::record) {
        codecs(&mut criterion, &scene);
        json_format(&mut criterion, &scene);
    }
    criterion.final_summary();
}

impl Scene {
    fn record(name: &'static str) -> Self {
        let output =
            Command::new(env!("CARGO_BIN_EXE_snapwire")).args(["record", "--scene", name]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let lines: Vec<String> = String::from_utf8(output.stdout).unwrap().lines().map(Into::into).collect();
        let mut reader = Reader::new().with_max_bytes(usize::MAX);
        let ticks = lines.iter().map(|line| read(&mut reader, line).to_vec()).collect();
        Self { name, lines, ticks }
    }

    /// A group whose throughput is in updates.
    fn group<'a>(&self, criterion: &'a mut Criterion, topic: &str) -> BenchmarkGroup<'a, WallTime> {
        let mut group = criterion.benchmark_group(format!("{topic}/{}", self.name));
        group.throughput(Throughput::Elements(self.ticks.iter().map(|items| items.len() as u64).sum()));
        group.sampling_mode(SamplingMode::Flat).sample_size(10);
        group.warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
        group
    }

    fn batches(&self) -> Vec<Batch> {
        let (mut script, mut batches, mut batch) =
            (Script::new(&Schema::new()).unwrap(), Vec::new(), Batch::default());
        for (line, items) in (1..).zip(&self.ticks) {
            script.push(items, &[], line, &mut batch.ticks).unwrap();
            if batch.is_full() {
                batches.push(std::mem::take(&mut batch));
            }
        }
        batches.push(Batch { is_last: true, ..batch });
        batches
    }
}

fn read<'a>(reader: &'a mut Reader, line: &str) -> &'a [Item] {
    let Ok(Message::State(message)) = reader.read(line.as_bytes()) else { panic!("not a state message") };
    message.items()
}

fn trials() -> Vec<Box<dyn Trial>> {
    let conditions = Conditions { ack_delay: Duration::from_millis(100), loss_percent: 0.0, seed: 1 };
    let profile = Profile::default();
    lab::trials(&Settings {
        profile,
        binary: Config::binary(profile).with_nonce(conditions.nonce()),
        binary_v2: Config::binary_v2(profile).with_nonce(conditions.nonce()),
        shapes: Shapes::default(),
        conditions,
        timings: 1,
    })
}

fn codecs(criterion: &mut Criterion, scene: &Scene) {
    let (batches, mut group) = (scene.batches(), scene.group(criterion, "codecs"));
    for (index, name) in trials().iter().map(|trial| trial.name()).enumerate() {
        let run = || {
            let mut trial = trials().swap_remove(index);
            batches.iter().for_each(|batch| trial.run(scene.name, batch).unwrap());
            trial.score()
        };
        let mut bench = |end: &str, time: fn(Score) -> Duration| {
            group.bench_function(format!("{name}/{end}"), |bencher| {
                bencher.iter_custom(|runs| (0..runs).map(|_| time(run())).sum());
            });
        };
        bench("encode", |score| score.encoding);
        bench("decode", |score| score.decoding);
    }
}

fn json_format(criterion: &mut Criterion, scene: &Scene) {
    let (mut group, mut text) = (scene.group(criterion, "json-format"), Vec::new());
    let mut reader = Reader::new().with_max_bytes(usize::MAX);
    let derived: Vec<DerivedMessage> =
        scene.lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut bench = |name: &str, each_tick: &mut dyn FnMut(usize)| {
        group.bench_function(name, |bencher| {
            bencher.iter(|| (0..scene.ticks.len()).for_each(&mut *each_tick))
        });
    };
    bench("snapwire/write", &mut |tick| {
        text.clear();
        write_state(black_box(&mut text), &scene.ticks[tick], Some(tick as u64), None).unwrap();
    });
    bench("serde_json/write", &mut |tick| {
        text.clear();
        serde_json::to_writer(black_box(&mut text), &derived[tick]).unwrap();
    });
    bench("snapwire/read", &mut |tick| {
        black_box(read(&mut reader, &scene.lines[tick]));
    });
    bench("serde_json/read", &mut |tick| {
        black_box(serde_json::from_str::<DerivedMessage>(&scene.lines[tick]).unwrap());
    });
}

/// The fastest plain derive: it borrows its names, and knows only 3D bodies.
#[derive(Serialize, Deserialize)]
struct DerivedMessage<'a> {
    t: &'a str,
    items: Vec<DerivedItem<'a>>,
    n: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct DerivedItem<'a> {
    id: &'a str,
    owner: &'a str,
    epoch: i64,
    seq: u64,
    ts: f64,
    s: DerivedBody,
}

#[derive(Serialize, Deserialize)]
struct DerivedBody {
    p: Vector,
    r: Quaternion,
    lv: Vector,
    av: Vector,
    s: bool,
}

#[derive(Serialize, Deserialize)]
struct Vector {
    x: f32,
    y: f32,
    z: f32,
}

#[derive(Serialize, Deserialize)]
struct Quaternion {
    x: f32,
    y: f32,
    z: f32,
    w: f32,
}
